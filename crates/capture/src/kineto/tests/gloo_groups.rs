//! Which process group gloo's threads serve.

use std::collections::BTreeSet;

use super::linking::{Linked, gloo, job, links_of};
use super::*;

const MESH: [&[u32]; 5] = [&[0, 1, 2, 3], &[0, 2], &[1, 3], &[0, 1], &[2, 3]];

/// All-reduces on two threads in turn, each from `starts[n]` to `ends[n]` of step n.
fn steps(starts: [i64; 4], ends: [i64; 4]) -> Vec<Value> {
    let call = |(nth, (start, end)): (u32, (i64, i64))| {
        let at = i64::from(nth) * 10_000;
        gloo(at + start - 2, 2 + nth % 2, (at + start, at + end), 8)
    };
    (0..).zip(starts.into_iter().zip(ends)).flat_map(call).collect()
}

fn linked_groups(loaded: &Linked) -> Vec<String> {
    let names = loaded.links.iter().map(|link| link.group.as_ref().unwrap().name.clone());
    BTreeSet::from_iter(names).into_iter().collect()
}

#[test]
fn the_other_members_show_how_many_threads_a_group_has() {
    let on = |threads: &[u32]| {
        let call = |(&thread, at)| gloo(at, thread, (at + 2, at + 5), 8);
        threads.iter().zip((10..).step_by(10)).flat_map(call).collect::<Vec<_>>()
    };
    // Rank 2 is only in the first group, and so shows how many calls are that group's.
    let loaded =
        job("gloo", &[&[0, 1, 2], &[0, 1]], vec![on(&[2, 3, 8]), on(&[2, 3, 9]), on(&[2, 3])]);
    assert_eq!(links_of(&loaded, 0)[2], "gloo group 1: all_reduce >32 <32");
}

#[test]
fn thread_ids_may_run_out_and_begin_again() {
    let on =
        |[first, second]: [u32; 2]| [gloo(10, first, (12, 15), 8), gloo(20, second, (22, 25), 9)];
    let [wrapped, other] = [[32_767, 2], [32_000, 32_001]].map(on);
    let ranks = vec![wrapped.concat(), other.concat(), other[0].clone()];
    let loaded = job("gloo", &[&[0, 1, 2], &[0, 1]], ranks);
    assert_eq!(linked_groups(&loaded), ["gloo group 0", "gloo group 1"]);
}

#[test]
fn groups_whose_barriers_cannot_hold_are_ruled_out() {
    let (a, b) = ([100, 900, 100, 900], [900, 100, 900, 100]);
    let rank = |starts: [i64; 4]| steps(starts, starts.map(|start| start + 50));
    for (starts, groups) in [([a, a, b, b], ["3", "4"]), ([a, b, a, b], ["1", "2"])] {
        let loaded = job("gloo", &MESH, starts.map(rank).into());
        assert_eq!(linked_groups(&loaded), groups.map(|name| format!("gloo group {name}")));
        assert_eq!(loaded.links.len(), 8);
    }
}

#[test]
fn a_group_is_preferred_to_its_parts_only_if_they_leave_together() {
    let (early, late) = (steps([100; 4], [2000; 4]), steps([900, 1900, 1700, 1950], [2000; 4]));
    let others = steps([300, 100, 700, 200], [2000; 4]);
    let waited = vec![early.clone(), others.clone(), others, late.clone()];
    let halves = [MESH[0], MESH[3], MESH[4]];
    for groups in [&MESH[..], &halves] {
        let loaded = job("gloo", groups, waited.clone());
        assert_eq!(linked_groups(&loaded), ["gloo group 0"]);
        assert_eq!(codes(&loaded.notes), ["same_order", "group_from_times"]);
    }
    // The whole fits here too, but only the members of a half leave together.
    let (a, b) = (steps([100; 4], [900, 2000, 500, 1500]), steps([100; 4], [2000, 400, 1800, 700]));
    let loaded = job("gloo", &halves, vec![a.clone(), a, b.clone(), b]);
    assert_eq!(linked_groups(&loaded), ["gloo group 1", "gloo group 2"]);
}

#[test]
fn a_group_is_ruled_out_by_any_two_of_its_members() {
    // Rank 0 is in each call for as long as any other, but rank 1 once leaves before 2 and 3 come.
    let throughout = steps([100; 4], [2000; 4]);
    let left_early = steps([100, 1900, 100, 100], [2000, 2000, 1000, 2000]);
    let came_late = steps([1900, 100, 1500, 100], [2000; 4]);
    let ranks = vec![throughout, left_early, came_late.clone(), came_late];
    let loaded = job("gloo", &[MESH[0], MESH[3], MESH[4]], ranks);
    assert_eq!(linked_groups(&loaded), ["gloo group 1", "gloo group 2"]);
}

#[test]
fn threads_that_fit_several_axes_alike_are_not_linked() {
    let loaded = job("gloo", &MESH, vec![steps([100; 4], [200; 4]); 4]);
    assert!(loaded.links.is_empty());
    assert_eq!(codes(&loaded.notes), ["unlinked_calls"]);
}

#[test]
fn a_blocked_send_is_waiting() {
    let transfer = |name: &str, peer, span: (i64, i64)| {
        let inputs = json!({"Concrete Inputs": ["", "", peer, "0"]});
        vec![
            cpu("cpu_op", &format!("c10d::{name}"), 1, (span.0 - 5, span.0 + 5), inputs),
            cpu("user_annotation", &format!("gloo:{name}"), 1, span, json!({})),
        ]
    };
    let ends = vec![transfer("send", "1", (15, 900)), transfer("recv", "0", (880, 900))];
    let loaded = job("gloo", &[&[0, 1]], ends);
    let waits = loaded.waits[0].iter().map(|&task| loaded.captures[0].task_name(task));
    assert_eq!(Vec::from_iter(waits), ["gloo:send"]);
}

#[test]
fn a_call_that_outlasts_its_profiler_only_sends() {
    let whole = gloo(10, 2, (12, 50), 8);
    let mut cut = gloo(10, 2, (15, 20), 8);
    cut[1]["args"]["finished"] = false.into();
    let loaded = job("gloo", &[&[0, 1]], vec![whole, cut.clone()]);
    assert_eq!(links_of(&loaded, 0), ["gloo group 0: all_reduce >12 <12"]);
    assert_eq!(links_of(&loaded, 1), ["gloo group 0: all_reduce >15"]);
    assert_eq!(codes(&job("gloo", &[&[0, 1]], vec![cut; 2]).notes), ["unlinked_calls"]);
}
