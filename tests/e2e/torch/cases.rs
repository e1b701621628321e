//! Small jobs on one true clock, each with one way of recording its calls.

use serde_json::Value;

use super::corrections;
use crate::support::{each, int, list, public, report};

/// The report on a case, in which no rank may be moved.
fn case(name: &str, flags: &[&str]) -> Value {
    let dispatch = report(public(&format!("../cases/{name}")), flags).exits(0).dispatch();
    assert!(corrections(&dispatch).iter().all(|&ns| ns == 0), "{name}");
    dispatch
}

fn is_all_linked(dispatch: &Value) -> bool {
    !each(&dispatch["warnings"], "code").contains(&"unlinked_calls")
}

#[test]
#[ignore = "needs the public captures"]
fn each_way_of_recording_calls_is_linked_and_names_the_late_rank() {
    for (name, links, late_rank) in [
        ("torch215-all-to-all", 5, 0),
        ("torch215-send", 5, 0),
        ("torch216-coalesced", 10, 0),
        ("torch216-send-no-shapes", 5, 0),
        ("torch216-sparse-all-to-all", 25, 2),
        ("several-kernels-per-call", 6, 1),
        ("custom-allreduce-blame", 20, 1),
        ("rccl-generic-in-graph", 318, 2),
    ] {
        let dispatch = case(name, &[]);
        let count: i64 = list(&dispatch["links"]).iter().map(|link| int(&link["count"])).sum();
        assert_eq!((count, &dispatch["late_rank"]), (links, &late_rank.into()), "{name}");
        assert!(is_all_linked(&dispatch), "{name}");
    }
}

#[test]
#[ignore = "needs the public captures"]
fn a_sparse_all_to_all_is_no_barrier() {
    let dispatch = case("torch216-sparse-all-to-all", &[]);
    let links = list(&dispatch["links"]).iter().filter(|link| link["name"] == "all_to_all");
    assert_eq!(Vec::from_iter(links.map(|link| &link["kind"])), ["signal"]);
}

#[test]
#[ignore = "needs the public captures"]
fn a_rule_that_links_a_call_leaves_no_warning() {
    let dispatch = case("rule-keeps-warning", &["--barrier", "ncclDevKernel_AllGather*"]);
    assert_eq!(each(&dispatch["links"], "basis"), ["declared"]);
    assert!(list(&dispatch["warnings"]).is_empty());
    assert_eq!(dispatch["late_rank"], 1);
}

#[test]
#[ignore = "needs the public captures"]
fn sends_with_no_peers_are_counted_and_blame_no_victim() {
    let dispatch = case("batched-sends", &[]);
    assert!(each(&dispatch["warnings"], "message").iter().any(|it| it.starts_with("180 comm")));
    assert!(dispatch["late_rank"] == 2 || dispatch["answer"] == "undecided");
}
