//! Verdicts on recorded runs whose answers are known.

use std::path::Path;

use swimlane_report::{Cause, Dispatch, Grade};
use swimlane_timeline::Rule;

fn only_dispatch(capture: &str, rules: Vec<Rule>) -> Dispatch {
    let root = std::env::var("SWIMLANE_CAPTURES").expect("SWIMLANE_CAPTURES is not set");
    let mut all = crate::report(&Path::new(&root).join(capture), rules).dispatches;
    assert_eq!(all.len(), 1);
    all.remove(0)
}

#[test]
#[ignore = "needs the public captures"]
fn deepseek_s_rank_1_started_late() {
    let dispatch = only_dispatch("simpler/hw-dsv4-csa-2rank-excerpt", Vec::new());
    let waits: Vec<_> = (dispatch.links.iter())
        .map(|link| (link.name.as_str(), link.ranks[0].wait_ns, link.ranks[1].wait_ns))
        .collect();
    let expected = [
        ("cp_token_allgather_payload_wait", 1_056_060, 880),
        ("cp_token_allgather_readback_wait", 46_660, 1_000),
        ("o_group_a2a_wait", 662_540, 840),
        ("tp_o_rs_wait", 920, 3_720),
    ];
    assert_eq!((waits.as_slice(), dispatch.ranks[0].wait_ns), (expected.as_slice(), 1_766_180));

    let verdict = dispatch.verdict.unwrap();
    let [least, most] = verdict.late_by_ns.unwrap();
    assert_eq!((dispatch.late_rank, verdict.link.as_str()), (Some(1), expected[0].0));
    assert_eq!((verdict.grade, verdict.cause), (Grade::Certain, Cause::LaunchSkew));
    assert!((least..=most).contains(&1_070_000), "{verdict:?}");
}

#[test]
#[ignore = "needs the public captures"]
fn one_barrier_makes_rank_3_likely_last() {
    let dispatch =
        only_dispatch("simpler/hw-alltoallv-4rank", vec![Rule::barrier("r1t1").unwrap()]);
    let verdict = dispatch.verdict.unwrap();
    assert_eq!((dispatch.late_rank, verdict.grade), (Some(3), Grade::Likely));
    assert!((14_000..17_000).contains(&verdict.margin_ns), "{verdict:?}");
}

#[test]
#[ignore = "needs the public captures"]
fn gloo_s_sleeping_rank_is_named_whatever_the_wall_clocks_say() {
    for capture in ["torch/gloo4_offset", "torch/gloo4_same_clock"] {
        let dispatch = only_dispatch(capture, Vec::new());
        let verdict = dispatch.verdict.unwrap();
        assert_eq!((dispatch.late_rank, verdict.minor), (Some(2), false), "{capture}");
    }
}
