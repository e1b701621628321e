//! Calls across ranks.

use serde_json::json;
use swimlane_model::{Members, SequenceKey, TaskId};
use swimlane_timeline::{Basis, Link, Unjudged};

use super::*;

/// A job's captures, with their links and all notes.
pub(super) struct Linked {
    pub(super) captures: Vec<swimlane_model::Capture>,
    pub(super) links: Vec<Link>,
    pub(super) waits: Vec<Vec<TaskId>>,
    pub(super) notes: Vec<swimlane_model::Note>,
}

pub(super) fn link(dir: &TempDir) -> Linked {
    let DispatchCaptures { captures, notes: on_reading, .. } = load(dir).unwrap();
    let Unjudged { links, waits, notes } = Unjudged::of(&captures);
    Linked { captures, links, waits, notes: [notes, on_reading].concat() }
}

/// Reads a job in which rank `n` has `events[n]` and is in those of `groups` that list it.
pub(super) fn job(backend: &str, groups: &[&[u32]], events: Vec<Vec<Value>>) -> Linked {
    let world_size = u32::try_from(events.len()).unwrap();
    let files = events.into_iter().zip(0..).map(|(events, rank)| {
        let own = groups.iter().enumerate().filter(|(_, ranks)| ranks.contains(&rank));
        let config = |(name, ranks): (usize, _)| json!({"pg_name": name.to_string(), "backend_config": backend, "ranks": ranks});
        let mut file = trace(rank, world_size, &events);
        file["distributedInfo"]["pg_config"] = own.map(config).collect();
        (format!("{rank}.json"), file)
    });
    link(&folder(files))
}

/// Each link of `rank` as `group: name`, with `>` and the start of the task that sends, and `<` and
/// the start of the one that waits, in microseconds.
pub(super) fn links_of(loaded: &Linked, rank: usize) -> Vec<String> {
    let capture = &loaded.captures[rank];
    let start = |mark, task: Option<TaskId>| {
        let at = |task| (capture.tasks[task].span.unwrap().start.0 - BASE_NS) / 1000;
        task.map_or(String::new(), |task: TaskId| format!(" {mark}{}", at(task)))
    };
    let describe = |link: &Link| {
        let it = link.members.iter().find(|member| member.capture == rank)?;
        let (group, name) = (&link.group.as_ref()?.name, &link.name);
        Some(format!("{group}: {name}{}{}", start('>', it.sends), start('<', it.waits)))
    };
    loaded.links.iter().filter_map(describe).collect()
}

/// An NCCL call at `at` whose kernel starts 20 µs later. `inputs` are those of its operator.
pub(super) fn nccl(at: i64, name: &str, mut args: Value, inputs: &[&str]) -> Vec<Value> {
    args["correlation"] = at.into();
    vec![
        cpu(
            "cpu_op",
            &format!("c10d::{name}_"),
            1,
            (at, at + 9),
            json!({"Concrete Inputs": inputs}),
        ),
        cpu("cpu_op", "record_param_comms", 1, (at + 1, at + 8), args.clone()),
        cpu("user_annotation", &format!("nccl:{name}"), 1, (at + 2, at + 7), json!({})),
        cpu("cuda_runtime", "cudaLaunchKernel", 1, (at + 3, at + 4), json!({"correlation": at})),
        kernel("ncclKernel_SendRecv", 20, (at + 20, at + 50), args),
    ]
}

pub(super) fn in_group(group: &str, mut args: Value) -> Value {
    args["Process Group Name"] = group.into();
    args
}

/// A gloo collective of `size` elements that is queued at `at` and runs on `thread`.
pub(super) fn gloo(at: i64, thread: u32, span: (i64, i64), size: u32) -> Vec<Value> {
    vec![
        cpu("cpu_op", "c10d::allreduce_", 1, (at, at + 1), json!({"Input Dims": [[[size]]]})),
        cpu("user_annotation", "gloo:all_reduce", thread, span, json!({"Input Dims": [[size]]})),
    ]
}

#[test]
fn numbered_collectives_are_recorded_links_of_their_own_group() {
    let call = |group| nccl(100, "allreduce", in_group(group, json!({"Seq": 7})), &[]);
    let loaded = job("nccl", &[&[0, 2], &[1, 3]], vec![call("0"), call("1"), call("0"), call("1")]);
    assert_eq!(links_of(&loaded, 3), ["NCCL group 1: all_reduce >120 <120"]);
    assert_eq!(loaded.captures[3].calls[0].turn, SequenceKey::Recorded(7));
    let Link { basis, group, .. } = &loaded.links[1];
    assert_eq!(*basis, Basis::Recorded);
    assert_eq!(group.as_ref().unwrap().members, Members::Ranks([1, 3][..].into()));
    assert_eq!(codes(&loaded.notes), ["device_clock"]);
}

#[test]
fn a_root_is_a_rank_of_its_group() {
    let call = nccl(100, "broadcast", in_group("0", json!({})), &["", "", "1"]);
    let loaded = job("nccl", &[&[1, 2]], vec![vec![], call.clone(), call]);
    assert_eq!(links_of(&loaded, 1), ["NCCL group 0: broadcast <120"]);
    assert_eq!(links_of(&loaded, 2), ["NCCL group 0: broadcast >120"]);
}

#[test]
fn a_call_that_guarantees_nothing_on_one_rank_is_linked_on_none() {
    let with = |first: Vec<Value>| [first, nccl(200, "allreduce", json!({}), &[])].concat();
    let shares =
        |list| nccl(100, "alltoall", json!({"In split size": list, "Out split size": "[]"}), &[]);
    let whole = nccl(100, "allgather", json!({}), &[]);
    let rootless = nccl(100, "broadcast", json!({}), &[]);
    for (first, second) in [
        (shares("[4, 4]"), shares("[0, ..., 8]")),
        (whole.clone(), whole[..4].to_vec()),
        (rootless.clone(), rootless),
    ] {
        let loaded = job("nccl", &[], vec![with(first), with(second)]);
        for rank in 0..2 {
            assert_eq!(links_of(&loaded, rank), ["NCCL collectives: all_reduce >220 <220"]);
        }
        assert_eq!(
            codes(&loaded.notes),
            ["same_order", "device_clock", "one_process_group", "unlinked_calls"]
        );
        assert_eq!(loaded.waits[0].len(), 2);
    }
}

#[test]
fn a_call_with_no_group_is_not_linked_in_a_job_with_subgroups() {
    let call = nccl(100, "allreduce", json!({}), &[]);
    let loaded = job("nccl", &[&[0, 1, 2], &[0, 1]], vec![call.clone(), call, vec![]]);
    assert!(links_of(&loaded, 0).is_empty());
    assert_eq!(codes(&loaded.notes), ["unlinked_calls"]);
}

#[test]
fn sizes_that_differ_disprove_an_order() {
    let call = |size| {
        nccl(100, "allreduce", json!({"Collective name": "allreduce", "In msg nelems": size}), &[])
    };
    let loaded = job("nccl", &[], vec![call(8), call(16)]);
    assert!(links_of(&loaded, 0).is_empty());
}

#[test]
fn order_is_counted_in_the_steps_that_all_ranks_recorded() {
    let steps = |numbers: [u32; 2]| {
        let one = |number: u32| {
            let at = i64::from(number) * 100;
            [vec![step(number, (at - 1, at + 90))], nccl(at, "allreduce", json!({}), &[])].concat()
        };
        numbers.map(one).concat()
    };
    let loaded = job("nccl", &[], vec![steps([1, 2]), steps([2, 3])]);
    for rank in 0..2 {
        assert_eq!(links_of(&loaded, rank), ["NCCL collectives: all_reduce >220 <220"]);
    }
}

/// All-reduces at these times. Their kernels run from 20 to 50 µs later.
pub(super) fn all_reduces(times: &[i64]) -> Vec<Value> {
    times.iter().flat_map(|&at| nccl(at, "allreduce", json!({}), &[])).collect()
}

/// When the kernels start that each rank has in links.
pub(super) fn linked_starts(loaded: &Linked) -> Vec<Vec<i64>> {
    let start = |line: &String| line.rsplit(['<', '>']).next().unwrap().parse().unwrap();
    (0..loaded.captures.len())
        .map(|rank| links_of(loaded, rank).iter().map(start).collect())
        .collect()
}

#[test]
fn a_numbered_call_that_one_rank_lacks_is_linked_on_none() {
    let call = |seq: i64| nccl(seq * 100, "allreduce", in_group("0", json!({"Seq": seq})), &[]);
    let both = [call(1), call(2)].concat();
    let loaded = job("nccl", &[&[0, 1, 2]], vec![both.clone(), both, call(2)]);
    assert_eq!(linked_starts(&loaded), [[220]; 3]);
}

#[test]
fn a_group_with_no_name_is_known_by_its_ranks_or_its_size() {
    let of = |ranks| {
        let args = json!({"Collective name": "allreduce", "Process Group Ranks": ranks});
        nccl(100, "allreduce", args, &[])
    };
    let loaded = job("nccl", &[], ["[0, 2]", "[1, 3]", "[0, 2]", "[1, 3]"].map(of).into());
    assert_eq!(links_of(&loaded, 1), ["NCCL group [1, 3]: all_reduce >120 <120"]);

    let sized = |at, size| {
        nccl(at, "allreduce", json!({"Collective name": "allreduce", "Group size": size}), &[])
    };
    let gather = |at, size: u32| {
        let mut call = nccl(at, "_allgather_base", json!({}), &[]);
        call[0]["args"] = json!({"Input Dims": [[size * 8], [8], []]});
        call
    };
    let linked = |events: Vec<Value>| linked_starts(&job("nccl", &[], vec![events; 4])).remove(0);
    assert_eq!(linked([sized(100, 2), sized(200, 4)].concat()), [220]);
    assert_eq!(linked([gather(100, 4), all_reduces(&[200])].concat()), [120, 220]);

    let mut elsewhere = all_reduces(&[300]);
    elsewhere[4]["tid"] = 21.into();
    assert_eq!(linked([gather(100, 2), all_reduces(&[200]), elsewhere].concat()), [320]);
}

#[test]
fn an_uneven_all_gather_with_an_empty_share_is_no_barrier() {
    let giving = |share| {
        let args =
            json!({"Collective name": "all_gather", "In msg nelems": share, "Out msg nelems": 8});
        nccl(100, "all_gather", args, &[])
    };
    assert!(links_of(&job("nccl", &[], vec![giving(8), giving(0)]), 0).is_empty());
}

#[test]
fn kernels_with_no_call_are_known_by_the_names_that_prove_an_operation() {
    let replayed = |name, at| kernel(name, 20, (at, at + 30), json!({"correlation": 1}));
    let events = vec![
        kernel("ncclDevKernel_AllReduce_Sum_f32_RING_LL(a)", 20, (10, 40), json!({})),
        cpu("cuda_runtime", "cudaGraphLaunch", 1, (50, 60), json!({"correlation": 1})),
        replayed("ncclDevKernel_AllGather_RING_LL(a)", 300),
        replayed("ncclDevKernel_SendRecv(a)", 200),
        replayed("ncclDevKernel_AllReduce_Sum_f32_RING_LL(a)", 100),
    ];
    // Groups of one rank, as an inference server has, leave no doubt about the group.
    let loaded = job("nccl", &[&[0, 1], &[0], &[1]], vec![events; 2]);
    assert_eq!(
        links_of(&loaded, 1),
        ["NCCL collectives: all_reduce >100 <100", "NCCL collectives: all_gather >300 <300"]
    );
}

#[test]
fn a_send_is_matched_with_its_receive_whatever_their_numbers() {
    let send = json!({"Collective name": "send", "Dst Rank": 1, "Seq": 4});
    let receive = json!({"Collective name": "recv", "Src Rank": 0, "Seq": 9});
    let calls = [("send", send), ("recv", receive)];
    let loaded = job(
        "nccl",
        &[],
        calls.map(|(name, args)| nccl(100, name, in_group("0", args), &[])).into(),
    );
    let channel = "NCCL group 0: send_recv";
    assert_eq!(links_of(&loaded, 0), [format!("{channel} >120")]);
    assert_eq!(links_of(&loaded, 1), [format!("{channel} <120")]);
}

#[test]
fn a_gloo_send_starts_with_its_operator() {
    let transfer = |name: &str, peer| {
        vec![
            cpu(
                "cpu_op",
                &format!("c10d::{name}"),
                1,
                (10, 20),
                json!({"Concrete Inputs": ["", "", peer, "0"]}),
            ),
            cpu("user_annotation", &format!("gloo:{name}"), 1, (15, 40), json!({})),
        ]
    };
    let loaded = job("gloo", &[&[0, 1]], vec![transfer("send", "1"), transfer("recv", "0")]);
    assert!(links_of(&loaded, 0)[0].ends_with("send_recv >10"));
    assert!(links_of(&loaded, 1)[0].ends_with("send_recv <15"));
}

#[test]
fn gloo_work_that_began_out_of_order_is_put_right_by_size_or_linked_by_time() {
    let burst = |sizes: [u32; 2], starts: [i64; 2]| {
        [gloo(10, 2, (starts[0], 50), sizes[0]), gloo(12, 3, (starts[1], 50), sizes[1])].concat()
    };
    let loaded = job("gloo", &[&[0, 1]], vec![burst([8, 9], [21, 20]), burst([8, 9], [20, 21])]);
    let expected = ["gloo group 0: all_reduce >21 <21", "gloo group 0: all_reduce >20 <20"];
    assert_eq!(links_of(&loaded, 0), expected);

    // The order is in doubt on rank 0, so on both ranks the first start goes with the first end.
    let crossing = [gloo(10, 2, (11, 60), 8), gloo(12, 3, (21, 40), 8)].concat();
    let loaded = job("gloo", &[&[0, 1]], vec![burst([8, 8], [21, 20]), crossing]);
    let expected = ["gloo group 0: all_reduce >11 <21", "gloo group 0: all_reduce >21 <11"];
    assert_eq!(links_of(&loaded, 1), expected);
}
