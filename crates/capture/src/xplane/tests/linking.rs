//! Which collectives make links, and between whom.

use prost::Message;
use swimlane_model::{LinkKind, TaskId};
use swimlane_timeline::{Basis, Link, Member, Unjudged};

use super::build::{PROGRAM, START, SpaceBuilder, id, text};
use super::codes;
use crate::DispatchCaptures;
use crate::xplane::devices::CoreDetails;
use crate::xplane::hlo::proto::{
    Computation, DeviceList, Instruction, IotaList, IotaTransform, Mesh, MeshAxes, MeshAxis,
    NamedAxis, ReplicaGroup, Shape, SourceTarget, SubAxis,
};
use crate::xplane::wire::StatValue;

const HASHED: u64 = 900_000_000;

fn instruction(opcode: &str, groups: &[&[u64]]) -> Instruction {
    let replica_groups = groups.iter().map(|ids| ReplicaGroup { ids: ids.to_vec() }).collect();
    Instruction {
        name: "op".to_owned(),
        opcode: opcode.to_owned(),
        id: 1 << 40,
        channel_id: 1,
        collective_device_list: Some(DeviceList { replica_groups, iota: None }),
        ..Instruction::default()
    }
}

fn only(op: &Instruction) -> Vec<Computation> {
    vec![Computation { instructions: vec![op.clone()], ..Computation::default() }]
}

/// A process of the CPU backend. In run `r` the op of partition `p` starts at `100 * (r % 10) + p`.
fn cpu(op: &Instruction, partitions: &[u64], runs: &[u64]) -> SpaceBuilder {
    let mut space = SpaceBuilder::new().program(only(op)).plane("/host:CPU");
    for (ordinal, &partition) in (0..).zip(partitions) {
        for &run in runs {
            let (start, flow) =
                ((100 * (run % 10) + partition).cast_signed(), id(run * 8 + ordinal));
            let launch = [("run_id", id(run)), ("replica", id(0)), ("partition", id(partition))];
            let stats = [
                ("hlo_op", text("op")),
                ("program_id", id(PROGRAM)),
                ("run_id", id(run)),
                ("device_ordinal", id(ordinal)),
            ];
            space = (space.line("launcher").event("ExecuteHelper", 0, 0, &launch))
                .event("Record", 0, 0, &[("_p", flow.clone())])
                .line("pool")
                .event("StartRegion", start, start, &[("_c", flow)])
                .event("op", start, start + 50, &stats);
        }
    }
    space
}

/// A process with one TPU, whose `ops` start at 0, 100...
fn tpu(replica: u64, ops: &[&str]) -> SpaceBuilder {
    let space = SpaceBuilder::new().plane("/device:TPU:0").line("XLA Ops");
    let space = ops.iter().zip(0..).fold(space, |space, (op, n)| {
        space.event(op, n * 100, n * 100 + 50, &[("program_id", id(PROGRAM))])
    });
    let module = [("replica_id", id(replica)), ("run_id", id(replica + 1))];
    space.line("XLA Modules").event(&format!("step({PROGRAM})"), 0, 999, &module)
}

/// Each link, with its members as `rank: start of the sending task -> start of the waiting one`.
fn links(loaded: &DispatchCaptures) -> Vec<String> {
    let describe = |link: &Link| {
        assert_eq!(link.basis, Basis::Inferred);
        let part = |&Member { capture: rank, sends, waits }: &Member| {
            let start = |task: Option<TaskId>| match task
                .and_then(|it| loaded.captures[rank].tasks[it].span)
            {
                Some(span) => (span.start.0 - START).to_string(),
                None => "_".to_owned(),
            };
            match link.kind {
                LinkKind::Barrier => format!("r{rank}: {}", start(sends)),
                LinkKind::Signal => format!("r{rank}: {} -> {}", start(sends), start(waits)),
            }
        };
        Vec::from_iter(link.members.iter().map(part)).join(", ")
    };
    Unjudged::of(&loaded.captures).links.iter().map(describe).collect()
}

/// How many waits each process has, linked or not.
fn waits(loaded: &DispatchCaptures) -> Vec<usize> {
    Unjudged::of(&loaded.captures).waits.iter().map(Vec::len).collect()
}

/// Reads `spaces` as one run, and adds the notes of matching their calls.
fn load(spaces: impl IntoIterator<Item = SpaceBuilder>) -> DispatchCaptures {
    let mut loaded = super::load(spaces);
    loaded.notes.extend(Unjudged::of(&loaded.captures).notes);
    loaded
}

#[test]
fn two_groups_that_share_an_op_make_two_links() {
    let listed = instruction("all-reduce", &[&[0, 2], &[1, 3]]);
    let list = IotaList { count: 2, size: 2, dimensions: vec![2, 2], order: vec![1, 0] };
    let iota = Instruction {
        collective_device_list: None,
        iota_collective_device_list: Some(list),
        ..listed.clone()
    };
    for op in [listed, iota] {
        // The mesh turns the second process's devices round.
        let loaded = load([cpu(&op, &[0, 1], &[HASHED]), cpu(&op, &[3, 2], &[HASHED])]);
        assert_eq!(links(&loaded), ["r0: 0, r1: 2", "r0: 1, r1: 3"]);
        assert_eq!(loaded.notes, []);
        let loaded = load([0, 1, 2, 3].map(|partition| cpu(&op, &[partition], &[HASHED])));
        assert_eq!(links(&loaded), ["r0: 0, r2: 2", "r1: 1, r3: 3"]);
    }
}

#[test]
fn collectives_that_need_no_other_process_make_no_link() {
    let empty = Shape { dimensions: vec![4, 0], ..Shape::default() };
    for (op, second) in [
        (instruction("all-reduce", &[&[0, 1], &[2, 3]]), [2, 3]),
        (instruction("all-reduce", &[&[0, 1]]), [0, 1]),
        (instruction("ragged-all-to-all", &[&[0, 1, 2, 3]]), [2, 3]),
        (Instruction { shape: empty, ..instruction("all-gather", &[&[0, 1, 2, 3]]) }, [2, 3]),
    ] {
        let loaded = load([cpu(&op, &[0, 1], &[HASHED]), cpu(&op, &second, &[HASHED])]);
        assert_eq!((links(&loaded), loaded.notes), (vec![], vec![]), "{op:?}");
    }
}

#[test]
fn a_permute_and_a_broadcast_follow_their_data() {
    let ring = (0..4).map(|source| SourceTarget { source, target: (source + 1) % 4 }).collect();
    let permute =
        Instruction { source_target_pairs: ring, ..instruction("collective-permute", &[]) };
    let both = |op| links(&load([cpu(op, &[0, 1], &[HASHED]), cpu(op, &[2, 3], &[HASHED])]));
    assert_eq!(both(&permute), ["r0: 1 -> _, r1: _ -> 2", "r0: _ -> 0, r1: 3 -> _"]);
    let broadcast = instruction("collective-broadcast", &[&[2, 0]]);
    assert_eq!(both(&broadcast), ["r0: _ -> 0, r1: 2 -> _"]);
}

#[test]
fn shifted_windows_are_matched_by_run_or_not_at_all() {
    let op = instruction("all-reduce", &[&[0, 1]]);
    let shifted = |first| {
        load([cpu(&op, &[0], &[first, first + 1]), cpu(&op, &[1], &[first + 1, first + 2])])
    };
    let hashed = shifted(HASHED);
    assert_eq!(links(&hashed), ["r0: 100, r1: 101"]);
    assert_eq!(codes(&hashed.notes), ["unmatched_runs"]);
    let counted = shifted(1);
    assert_eq!((links(&counted), codes(&counted.notes)), (vec![], vec!["unlinked_collectives"]));
}

#[test]
fn tpus_are_matched_by_order_only_if_they_are_in_step() {
    let a = "%a = f32[2] all-reduce(f32[2] %x), channel_id=1, replica_groups=[1,2]<=[2]";
    let b = "%b = f32[4] all-gather(f32[2] %x), channel_id=2, replica_groups={{0,1}}";
    let loaded = load([tpu(0, &[a, b]), tpu(0, &[a, b])]);
    assert_eq!(links(&loaded), ["r0: 0, r1: 0", "r0: 100, r1: 100"]);
    assert_eq!(codes(&loaded.notes), ["same_steps"]);
    for other in [&[a, b, a][..], &[b, a]] {
        let loaded = load([tpu(0, &[a, b]), tpu(0, other)]);
        assert_eq!((links(&loaded), codes(&loaded.notes)), (vec![], vec!["unlinked_collectives"]));
    }
}

#[test]
fn a_tpu_that_began_a_step_late_is_lined_up_by_its_uneven_steps() {
    let op = "%a = f32[2] all-reduce(f32[2] %x), channel_id=1, replica_groups=[1,2]<=[2]";
    let steps = [100, 204, 299, 417, 501, 598, 709, 811, 900].map(|us: i64| us * 1000);
    let device = |steps: &[i64], ahead: i64| {
        let space = SpaceBuilder::new().plane("/device:TPU:0").line("XLA Ops");
        steps.iter().fold(space, |space, at| {
            space.event(op, at + ahead, at + ahead + 3000, &[("program_id", id(PROGRAM))])
        })
    };
    for first in [&steps[..], &steps[..8]] {
        let loaded = load([device(first, 0), device(&steps[1..], 30_000)]);
        let expected = first[1..].iter().map(|at| format!("r0: {at}, r1: {}", at + 30_000));
        assert_eq!(links(&loaded), Vec::from_iter(expected));
        assert_eq!(codes(&loaded.notes), ["same_time", "unmatched_runs"]);
    }
}

#[test]
fn several_groups_need_each_tpus_place() {
    let by_replica = "%a = f32[2] all-reduce(f32[2] %x), replica_groups=[2,2]<=[2,2]T(1,0)";
    let loaded = load([0, 1, 2, 3].map(|replica| tpu(replica, &[by_replica])));
    assert_eq!(links(&loaded), ["r0: 0, r2: 0", "r1: 0, r3: 0"]);

    let by_partition = format!("{by_replica}, channel_id=1, use_global_device_ids=true");
    let loaded = load([0; 4].map(|replica| tpu(replica, &[&by_partition])));
    assert_eq!((links(&loaded), codes(&loaded.notes)), (vec![], vec!["unlinked_collectives"]));
}

#[test]
fn an_asynchronous_collective_sends_at_its_start_and_waits_at_its_done() {
    let start = "%s = (f32[2], f32[8]) all-gather-start(f32[2] %x), replica_groups={{0,1,2,3}}";
    let work = "%f = f32[2] fusion(f32[2] %y)";
    let done = "%d = f32[8] all-gather-done((f32[2], f32[8]) %s)";
    let loaded = load([tpu(0, &[start, work, done, start]), tpu(1, &[start, done, start, done])]);
    assert_eq!(links(&loaded), ["r0: 0 -> 200, r1: 0 -> 100", "r0: 300 -> _, r1: 200 -> 300"]);
    assert_eq!(codes(&loaded.notes), ["same_steps", "devices_not_captured"]);
}

#[test]
fn on_a_gpu_the_collective_is_its_librarys_kernel() {
    let wrapped =
        Instruction { name: "inner".to_owned(), ..instruction("reduce-scatter", &[&[0, 1]]) };
    let start = Instruction { called_computation_ids: vec![5], ..instruction("async-start", &[]) };
    let mut program = vec![Computation { id: 5, root_id: wrapped.id, instructions: vec![wrapped] }];
    program.extend(only(&start));
    let stats = [("hlo_op", text("op")), ("program_id", id(PROGRAM))];
    let gpu = (SpaceBuilder::new().program(program).plane("/device:GPU:0").line("Stream #1"))
        .event("MemcpyD2D", 0, 5, &stats)
        .event("ncclDevKernel_ReduceScatter", 10, 190, &stats)
        .event("ncclDevKernel_AllReduce", 200, 390, &[]);
    let loaded = load([gpu.clone(), gpu]);
    assert_eq!(links(&loaded), ["r0: 10, r1: 10"]);
    assert_eq!(codes(&loaded.captures[0].notes), ["unidentified_ops"]);
    assert_eq!(waits(&loaded), [2, 2]);
}

#[test]
fn groups_in_an_unknown_field_are_not_taken_for_everyone() {
    let everyone = instruction("all-reduce", &[]);
    for op in [
        Instruction { collective_device_list: None, ..everyone.clone() },
        Instruction { mesh_axes: Some(MeshAxes::default()), ..everyone },
    ] {
        let loaded = load([cpu(&op, &[0], &[HASHED]), cpu(&op, &[1], &[HASHED])]);
        assert_eq!((links(&loaded), codes(&loaded.notes)), (vec![], vec!["unlinked_collectives"]));
        assert_eq!(waits(&loaded), [1, 1]);
    }
}

#[test]
fn a_lone_process_waits_only_in_collectives_that_reach_beyond_it() {
    let among = |group| load([cpu(&instruction("all-reduce", &[group]), &[0, 1], &[HASHED])]);
    assert_eq!(waits(&among(&[0, 1])), [0]);
    let part = among(&[0, 1, 2, 3]);
    assert_eq!((waits(&part), part.notes), (vec![2], vec![]));
}

#[test]
fn a_reduce_ends_at_its_first_member_and_a_dynamic_root_gives_no_link() {
    let both = |op: &Instruction| load([cpu(op, &[0], &[HASHED]), cpu(op, &[1], &[HASHED])]);
    assert_eq!(
        links(&both(&instruction("collective-reduce", &[&[1, 0]]))),
        ["r0: 0 -> _, r1: _ -> 1"]
    );
    for opcode in ["collective-reduce", "collective-broadcast"] {
        let op = Instruction { has_dynamic_root: true, ..instruction(opcode, &[&[1, 0]]) };
        let as_text = format!(
            "%a = f32[2] {opcode}(%x, %r), replica_groups={{{{1,0}}}}, has_dynamic_root=true"
        );
        for loaded in [both(&op), load([0, 1].map(|replica| tpu(replica, &[&as_text])))] {
            assert_eq!(
                (links(&loaded), codes(&loaded.notes)),
                (vec![], vec!["unlinked_collectives"])
            );
            assert_eq!(waits(&loaded), [1, 1]);
        }
    }
}

#[test]
fn mesh_axes_give_the_groups_in_each_of_their_forms() {
    let mesh = |sizes: &[u64]| Mesh {
        axes: sizes.iter().map(|&size| MeshAxis { size }).collect(),
        ..Mesh::default()
    };
    let transposed = Some(IotaTransform { dimensions: vec![2, 2], order: vec![1, 0] });
    for (mesh, index, sub_axis) in [
        (mesh(&[2, 2]), 0, None),
        (mesh(&[4]), 0, Some(SubAxis { size_before: 1, size: 2 })),
        (Mesh { device_ids: vec![0, 2, 1, 3], ..mesh(&[2, 2]) }, 1, None),
        (Mesh { iota_transform: transposed, ..mesh(&[2, 2]) }, 1, None),
    ] {
        let mesh_axes = Some(MeshAxes { mesh, axes: vec![NamedAxis { index, sub_axis }] });
        let op = Instruction { mesh_axes, ..instruction("all-reduce", &[]) };
        let loaded = load([0, 1, 2, 3].map(|partition| cpu(&op, &[partition], &[HASHED])));
        assert_eq!(links(&loaded), ["r0: 0, r2: 2", "r1: 1, r3: 3"], "{op:?}");
    }
}

#[test]
fn the_device_assignment_places_a_tpu_whose_chip_has_one_core() {
    let op = "%a = f32[2] all-reduce(%x), channel_id=1, replica_groups=mesh['x'=2,'y'=2] {'y'}";
    let job = |cores_per_chip: u64| {
        load([4, 5, 6, 7].map(|global_chip_id| {
            let global_core_id = global_chip_id * cores_per_chip;
            let details = CoreDetails { global_chip_id, global_core_id, is_sparse_core: false };
            (tpu(0, &[op])
                .plane_stat("core_details", StatValue::Blob(details.encode_to_vec().into())))
            .assigned_program(vec![], &[4, 7, 5, 6])
        }))
    };
    assert_eq!(links(&job(1)), ["r0: 0, r3: 0", "r1: 0, r2: 0"]);
    assert_eq!((links(&job(2)), codes(&job(2).notes)), (vec![], vec!["unlinked_collectives"]));
}

/// A process with one GPU, which is `partition` of `program`. Its `kernels` start at 0, 100...,
/// and each is given as (name, instruction).
fn gpu(program: Vec<Computation>, partition: u64, kernels: &[(&str, &str)]) -> SpaceBuilder {
    let mut space = SpaceBuilder::new().program(program).plane("/device:GPU:0").line("Stream #1");
    for (&(name, op), n) in kernels.iter().zip(0..) {
        let stats = [("hlo_op", text(op)), ("program_id", id(PROGRAM)), ("correlation_id", id(7))];
        space = space.event(name, n * 100, n * 100 + 100, &stats);
    }
    (space.plane("/host:CPU").line("python"))
        .event("Execute", 0, 9, &[("replica", id(0)), ("partition", id(partition))])
        .event("cuLaunchKernel", 1, 2, &[("correlation_id", id(7))])
}

#[test]
fn its_launch_places_a_gpu_in_its_group() {
    let op = instruction("all-reduce", &[&[0, 1], &[2, 3]]);
    let loaded =
        load([0, 2, 3, 1].map(|it| gpu(only(&op), it, &[("ncclDevKernel_AllReduce", "op")])));
    assert_eq!(links(&loaded), ["r0: 0, r3: 0", "r1: 0, r2: 0"]);
}

#[test]
fn xlas_own_kernels_run_a_collective_where_no_library_does() {
    let op = instruction("all-reduce", &[&[0, 1]]);
    let inner = Instruction { name: "inner".to_owned(), ..op.clone() };
    let mut fused = vec![Computation { id: 5, root_id: inner.id, instructions: vec![inner] }];
    fused.extend(only(&Instruction {
        called_computation_ids: vec![5],
        ..instruction("fusion", &[])
    }));
    for (kernels, expected, wait_count) in [
        (
            &["MemcpyD2D", "one_shot", "one_shot"][..],
            &["r0: 100, r1: 100", "r0: 200, r1: 200"][..],
            2,
        ),
        (&["pack", "ncclDevKernel_AllReduce", "unpack"], &["r0: 100, r1: 100"], 1),
        (&["enter", "MemcpyD2D", "sum"], &["r0: 0 -> 200, r1: 0 -> 200"], 2),
    ] {
        let kernels = Vec::from_iter(kernels.iter().map(|&name| (name, "op")));
        for program in [only(&op), fused.clone()] {
            let loaded = load([0, 1].map(|partition| gpu(program.clone(), partition, &kernels)));
            assert_eq!(links(&loaded), expected);
            assert_eq!(waits(&loaded), [wait_count; 2], "{kernels:?}");
        }
    }
    let in_graph = [("all_reduce_start_2", "command_buffer"), ("gemm", "command_buffer")];
    let loaded = load([0, 1].map(|partition| gpu(only(&op), partition, &in_graph)));
    assert_eq!(
        (waits(&loaded), codes(&loaded.captures[0].notes)),
        (vec![1, 1], vec!["unidentified_ops"])
    );
}

#[test]
fn dropped_events_are_a_warning_and_end_the_counting() {
    let op = "%a = f32[2] all-reduce(f32[2] %x), channel_id=1, replica_groups=[1,2]<=[2]";
    let marked = tpu(0, &[op; 3]).line("XLA TraceMe").event("Trace Buffers Dropped", 160, 190, &[]);
    let loaded = load([marked.clone(), marked]);
    assert_eq!(links(&loaded), ["r0: 0, r1: 0", "r0: 100, r1: 100"]);
    assert!(codes(&loaded.notes).contains(&"unlinked_calls"), "{:?}", loaded.notes);
    assert_eq!(
        (waits(&loaded), codes(&loaded.captures[0].notes)),
        (vec![3, 3], vec!["lost_records"])
    );
    assert_eq!(Vec::from_iter(loaded.captures[0].unrecorded.iter().map(|it| it.length())), [30]);
    for (count, expected) in [(0, &[][..]), (9, &["lost_records"])] {
        let loaded = load([tpu(0, &[op]).plane_stat("dropped_traces", id(count))]);
        assert_eq!(codes(&loaded.captures[0].notes), expected);
    }
}

#[test]
fn a_gpu_kernel_that_cannot_be_true_is_no_work_and_no_evidence() {
    let stats = [("hlo_op", text("op")), ("program_id", id(PROGRAM))];
    let program = only(&instruction("all-reduce", &[&[0, 1]]));
    let gpu = (SpaceBuilder::new().program(program).plane("/device:GPU:0").line("Stream #1"))
        .event("overrunning", 0, 900_000, &[])
        .event("gemm", 1000, 2000, &[])
        .event("ncclDevKernel_AllReduce", 3000, 3000, &stats)
        .event("gemm", 4000, 5000, &[]);
    let loaded = load([gpu.clone(), gpu]);
    let capture = &loaded.captures[0];
    assert_eq!((links(&loaded), capture.executions.len()), (vec![], 2));
    assert_eq!((capture.kernel_rows.left_out["impossible_time"], capture.notes.len()), (2, 2));
}
