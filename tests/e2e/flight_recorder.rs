//! PyTorch's Flight Recorder dumps.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{
    each, files, int, list, merge, perfetto, public, report, repository, run, scratch,
};

/// The group's name and its ranks.
type Group = (&'static str, &'static str);
const WORLD: Group = ("0", "[0, 1, 2, 3]");
const PAIR: Group = ("1", "[1, 3]");

/// Call `number` of `group`, which is `scheduled`, `started` or `completed`.
fn call(group: Group, number: u64, state: &str) -> Value {
    let (made, has_ended) = (1_700_000_000_000_000_000 + number * 1_000_000, state == "completed");
    json!({
        "pg_id": group.0.parse::<u64>().unwrap(), "process_group": [group.0, "a group"],
        "collective_seq_id": number, "p2p_seq_id": 0, "is_p2p": false,
        "profiling_name": "nccl:all_reduce", "input_sizes": [[2, 8]], "input_dtypes": ["Float"],
        "state": state, "retired": has_ended, "time_created_ns": made,
        "time_discovered_completed_ns": if has_ended { made + 900_000 } else { 0 },
    })
}

fn open(group: Group, number: u64) -> Value {
    call(group, number, "scheduled")
}

fn ended(group: Group, number: u64) -> Value {
    call(group, number, "completed")
}

fn with(mut call: Value, changes: &Value) -> Value {
    call.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    call
}

/// The dumps of four ranks that all ended one call, and then made the calls that `rest` gives.
fn dumps(rest: impl Fn(u32) -> Vec<Value>) -> TempDir {
    let folder = scratch();
    for rank in 0..4 {
        let dump = json!({
            "version": "2.10",
            "pg_config": {WORLD.0: {"ranks": WORLD.1}, PAIR.0: {"ranks": PAIR.1}},
            "entries": ([vec![ended(WORLD, 1)], rest(rank)].concat()),
        });
        fs::write(folder.path().join(format!("dump_{rank}.json")), dump.to_string()).unwrap();
    }
    folder
}

/// The ranks and the detail of the one finding of a job that hung.
#[track_caller]
fn blamed(folder: impl AsRef<std::path::Path>) -> Value {
    let dispatch = report(folder, &[]).exits(0).dispatch();
    assert_eq!((&dispatch["answer"], list(&dispatch["findings"]).len()), (&json!("hung"), 1));
    json!([dispatch["findings"][0]["ranks"], dispatch["findings"][0]["detail"]])
}

#[track_caller]
fn assert_not_hung(folder: impl AsRef<std::path::Path>) {
    let dispatch = report(folder, &[]).exits(0).dispatch();
    assert_eq!(dispatch["doubt"]["reason"], "calls_only", "{}", dispatch["findings"]);
}

#[test]
fn a_wait_is_followed_through_groups_to_the_rank_that_never_came() {
    let folder = dumps(|rank| match rank {
        1 => vec![open(PAIR, 1)],
        3 => vec![],
        _ => vec![open(WORLD, 2)],
    });
    assert_eq!(blamed(&folder), json!([[3], null]));
    let text = run(&[&"report", &folder.path()]).exits(0).stdout;
    assert!(text.contains("rank 3 never joined all_reduce 2 of group 0"), "{text}");
}

#[test]
fn of_calls_that_timed_out_together_the_first_is_named() {
    let failed = |number| with(open(WORLD, number), &json!({"retired": true}));
    let folder = dumps(|rank| if rank == 2 { vec![] } else { vec![failed(2), failed(3)] });
    let text = run(&[&"report", &folder.path()]).exits(0).stdout;
    assert!(text.contains("rank 2 never joined all_reduce 2 of group 0"), "{text}");
}

#[test]
fn a_rank_that_gave_up_on_a_call_does_not_show_that_all_joined_it() {
    let failed = |number| with(open(WORLD, number), &json!({"retired": true}));
    let folder = dumps(|rank| match rank {
        1 => vec![],
        2 => vec![open(WORLD, 2), failed(3)],
        _ => vec![failed(2), failed(3)],
    });
    assert_eq!(blamed(&folder), json!([[1], null]));
}

#[test]
fn a_rank_that_is_still_in_a_call_that_its_peers_ended_has_stalled() {
    let first = |rank| if rank == 2 { open(WORLD, 2) } else { ended(WORLD, 2) };
    assert_eq!(blamed(dumps(|rank| vec![first(rank), open(WORLD, 3)])), json!([[2], "stalled"]));
    // With nobody left waiting, its dump was just written a moment before the others.
    assert_not_hung(dumps(|rank| vec![first(rank)]));
}

#[test]
fn a_call_that_all_have_made_blames_only_a_rank_that_is_seen_not_to_have_begun_it() {
    let state = |rank| if rank == 1 { "scheduled" } else { "started" };
    assert_eq!(blamed(dumps(|rank| vec![call(WORLD, 2, state(rank))])), json!([[1], null]));
    assert_not_hung(dumps(|_| vec![open(WORLD, 2)]));
}

#[test]
fn calls_that_disagree_are_named() {
    for (changes, words) in [
        (json!({"profiling_name": "nccl:broadcast"}), "broadcast of 16 x Float on rank 2"),
        (json!({"input_sizes": [[17]]}), "all_reduce of 17 x Float on rank 2"),
        (json!({"input_dtypes": ["Half"]}), "all_reduce of 16 x Half on rank 2"),
    ] {
        let odd = with(open(WORLD, 2), &changes);
        let folder = dumps(|rank| vec![if rank == 2 { odd.clone() } else { open(WORLD, 2) }]);
        assert_eq!(blamed(&folder), json!([[2], "mismatch"]));
        assert_eq!(report(&folder, &[]).dispatch()["findings"][0]["names"][1], words);
    }
}

#[test]
fn a_rank_with_no_dump_is_named() {
    let folder = dumps(|_| vec![open(WORLD, 2)]);
    fs::remove_file(folder.path().join("dump_3.json")).unwrap();
    assert_eq!(blamed(&folder), json!([[3], "uncaptured"]));
}

#[test]
fn a_receive_waits_for_its_peer_until_its_batch_has_ended() {
    let transfer = |name, state| {
        let changes = json!({"profiling_name": name, "is_p2p": true, "p2p_seq_id": 1});
        with(call(PAIR, 0, state), &changes)
    };
    let batch =
        |state| vec![transfer("nccl:recv 0<-1", "scheduled"), transfer("nccl:coalesced", state)];
    let job = |state| dumps(|rank| if rank == 1 { batch(state) } else { vec![] });
    assert_eq!(blamed(job("scheduled")), json!([[3], null]));
    assert_not_hung(job("completed"));
}

#[test]
fn a_gloo_call_that_timed_out_is_told_from_one_that_ended() {
    let over = with(open(WORLD, 2), &json!({"profiling_name": "gloo:barrier", "retired": true}));
    let folder = dumps(|rank| if rank == 0 { vec![] } else { vec![over.clone()] });
    assert_eq!(blamed(folder), json!([[0], null]));
    assert_not_hung(dumps(|_| vec![over.clone()]));
}

#[test]
fn dumps_of_a_job_that_went_on_between_them_show_no_hang() {
    assert_not_hung(dumps(
        |rank| if rank == 0 { vec![] } else { vec![ended(WORLD, 2), open(WORLD, 3)] },
    ));
}

#[test]
fn a_recorded_hang_is_read_from_pickles_with_stacks_and_from_json() {
    assert_eq!(blamed(repository().join("fixtures/gloo_hang_dumps")), json!([[2], null]));
}

#[test]
fn a_damaged_dump_is_an_error_and_not_an_absent_rank() {
    let folder = dumps(|_| vec![]);
    fs::remove_file(folder.path().join("dump_3.json")).unwrap();
    fs::write(folder.path().join("nccl_trace_rank_3"), b"\x80\x02}(").unwrap();
    run(&[&"report", &folder.path()]).exits(1).says(&["nccl_trace_rank_3", "cut short"]);
}

#[test]
#[ignore = "needs the public captures and Perfetto"]
fn the_public_hangs_name_their_injected_ranks() {
    for (name, expected) in [
        ("gpu_error_1st", json!([[12, 14], "stalled"])),
        ("gpu_error_2nd", json!([[9, 14], "stalled"])),
        ("lock_gil_1st", json!([[9, 14], null])),
        ("lock_gil_2nd", json!([[10, 15], null])),
    ] {
        let folder = public(&format!("flight-recorder/{name}"));
        assert_eq!(blamed(&folder), expected, "{name}");
        let (ran, traces) = merge(&folder, &[]);
        ran.exits(0).dispatch();
        perfetto(&files(&traces)[0], &[]);
    }
}

#[test]
#[ignore = "needs the public captures"]
fn a_job_that_ran_shows_who_came_last_by_the_lengths_of_its_calls() {
    let folder = public("flight-recorder/nccl_ddp_finished");
    assert_not_hung(&folder);
    let dispatch = report(&folder, &[]).dispatch();
    assert_eq!(each(&dispatch["links"], "name"), ["all_gather", "barrier", "all_reduce"]);
    let was_last = list(&dispatch["links"][2]["ranks"]).iter().map(|it| int(&it["times_last"]) > 0);
    assert_eq!(Vec::from_iter(was_last), [false, true, true, false]);
}
