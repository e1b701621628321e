//! Kernels that are known only by their names, whose members the times must show.

use std::collections::BTreeSet;

use super::linking::{Linked, link};
use super::*;

const ALL_REDUCE: &str = "void vllm::cross_device_reduce_1stage<half, 2>(vllm::RankData*)";
const GENERIC: &str = "ncclDevKernel_Generic_1(ncclDevKernelArgsStorage<4096ul>)";
const LAYERS: i64 = 12;

/// Four ranks of one host that replay a graph. `span` gives the start and the end of the kernel
/// `name` by rank and layer, counted from the start of the layer.
fn replay(name: &str, groups: &[&[u32]], span: impl Fn(u32, i64) -> (i64, i64)) -> Linked {
    let file = |rank| {
        let mut events =
            vec![cpu("cuda_runtime", "cudaGraphLaunch", 1, (0, 5), json!({"correlation": 1}))];
        for layer in 0..LAYERS {
            let ((start, end), at) = (span(rank, layer), 10 + layer * 2000);
            events.push(kernel(name, 7, (at + start, at + end), json!({"correlation": 1})));
        }
        let own = groups.iter().enumerate().filter(|(_, ranks)| ranks.contains(&rank));
        let mut file = trace(rank, 4, &events);
        file["host_name"] = "gpu1".into();
        file["distributedInfo"]["pg_config"] =
            own.map(|(name, ranks)| json!({"pg_name": name, "ranks": ranks})).collect();
        (format!("{rank}.json"), file)
    };
    link(&folder((0..4).map(file)))
}

fn member_sets(loaded: &Linked) -> Vec<Vec<usize>> {
    let sets = loaded.links.iter().map(|link| link.members.iter().map(|it| it.capture).collect());
    BTreeSet::from_iter(sets).into_iter().collect()
}

#[test]
fn the_times_show_which_listed_group_a_kernel_is_among() {
    let mesh: [&[u32]; 5] = [&[0, 1, 2, 3], &[0, 2], &[1, 3], &[0, 1], &[2, 3]];
    // Two replicas of two ranks go at their own pace, and each has a late rank.
    let span = |rank: u32, layer: i64| {
        let end = if rank < 2 { 400 + layer % 3 * 50 } else { 1500 - layer % 4 * 70 };
        (end - if rank.is_multiple_of(2) { 200 + layer * 7 } else { 20 }, end)
    };
    for name in [ALL_REDUCE, GENERIC, "ncclDevKernel_AllReduce_Sum_bf16_RING_LL(a)"] {
        let loaded = replay(name, &mesh, span);
        assert_eq!(member_sets(&loaded), [[0, 1], [2, 3]], "{name}");
        assert_eq!((loaded.links.len(), codes(&loaded.notes)), (24, vec!["wait_from_times"]));
        // With no such groups listed, nothing says that the kernels are among all ranks.
        if name == ALL_REDUCE {
            let loaded = replay(name, &mesh[..1], span);
            assert_eq!((loaded.links.len(), codes(&loaded.notes)), (0, vec!["unlinked_calls"]));
        }
    }
}

#[test]
fn only_a_known_barrier_is_linked_where_nobody_waited() {
    let loaded = replay(ALL_REDUCE, &[], |_, _| (100, 130));
    assert_eq!(member_sets(&loaded), [[0, 1, 2, 3]]);

    for name in [GENERIC, "void deep_ep::internode_ll::dispatch<true>(void*)"] {
        let loaded = replay(name, &[], |_, _| (100, 130));
        assert_eq!((loaded.links.len(), codes(&loaded.notes)), (0, vec!["unlinked_calls"]));
        assert_eq!(loaded.waits[0].len(), 12, "{name}");
    }
}

#[test]
fn slow_compute_that_ends_with_its_peers_by_coincidence_is_no_wait() {
    // Rank 2 starts 300 µs before the others, give or take, and takes about that much longer.
    let job = |follows: bool| {
        let span = |rank, layer: i64| match (rank, layer % 3 * 10) {
            (2, late) => (100, if follows { 500 + late } else { 500 }),
            (_, late) => (400 + late, 500 + late),
        };
        replay("acme::mix", &[], span)
    };
    assert_eq!(job(true).links.len(), 12);
    assert!(job(false).waits.iter().all(|waits| waits.is_empty()));
}

#[test]
fn a_norm_that_may_wait_is_compute_until_the_times_confirm_it() {
    let name = "void flashinfer::rmsNormLamport<half>()";
    let loaded = replay(name, &[], |_, _| (100, 130));
    assert!(loaded.waits[0].is_empty() && loaded.notes.is_empty());

    let loaded = replay(name, &[], |rank, _| (if rank == 2 { 480 } else { 100 }, 500));
    assert_eq!(member_sets(&loaded), [[0, 1, 2, 3]]);
}
