//! Folders as servers and restarted jobs leave them.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Ran, command, each, list, public, report, scratch};

const SECOND_US: i64 = 1_000_000;

/// One rank's trace: five steps of a `gemm` and an all-reduce, from `start` in microseconds.
#[derive(Clone, Copy)]
struct Trace {
    rank: u32,
    world_size: u32,
    is_slow: bool,
    host: &'static str,
    start: i64,
}

/// Rank `rank` of two, of which `slow` is the slow one.
fn rank(rank: u32, slow: u32) -> Trace {
    Trace { rank, world_size: 2, is_slow: rank == slow, host: "a", start: SECOND_US }
}

impl Trace {
    fn json(self) -> Value {
        let kernel = |name: &str, start: i64, end: i64, args: Value| {
            json!({"ph": "X", "cat": "kernel", "name": name, "pid": 0, "tid": 7, "ts": start,
                   "dur": end - start, "args": args})
        };
        let events = (0..5).flat_map(|step| {
            let start = self.start + step * 3000;
            let arrival = start + if self.is_slow { 2000 } else { 1000 };
            let call = json!({"Collective name": "allreduce", "In msg nelems": 8, "Out msg nelems": 8,
                              "Group size": self.world_size, "Process Group Name": "0", "Seq": step});
            let all_reduce = kernel("ncclDevKernel_AllReduce", arrival, start + 2100, call);
            [kernel("gemm", start, arrival, json!({})), all_reduce]
        });
        json!({"baseTimeNanoseconds": 1_790_000_000_000_000_000_i64, "host_name": self.host,
               "distributedInfo": {"rank": self.rank, "world_size": self.world_size},
               "traceEvents": Vec::from_iter(events)})
    }
}

fn folder<N: AsRef<Path>>(traces: impl IntoIterator<Item = (N, Trace)>) -> TempDir {
    let folder = scratch();
    for (name, trace) in traces {
        fs::write(folder.path().join(name), trace.json().to_string()).unwrap();
    }
    folder
}

fn two_ranks() -> TempDir {
    folder([("rank0.json", rank(0, 1)), ("rank1.json", rank(1, 1))])
}

/// Each dispatch as `name: ranks, late rank`.
fn summary(ran: &Ran) -> Vec<String> {
    let line = |it: &Value| {
        format!(
            "{}: {} ranks, {}",
            it["name"].as_str().unwrap(),
            list(&it["ranks"]).len(),
            it["late_rank"]
        )
    };
    list(&ran.json()["dispatches"]).iter().map(line).collect()
}

fn unused(ran: &Ran) -> Vec<String> {
    let name = |path: &str| path.rsplit('/').next().unwrap().to_owned();
    each(&ran.json()["unused"], "path").into_iter().map(name).collect()
}

/// Two jobs of two ranks at once, with files called `name(job, rank)`. Job `n`'s rank `n` is slow.
/// They start in such an order that pairing the files by their times would mix the jobs.
fn two_jobs(name: impl Fn(u32, u32) -> String, hosts: [&'static str; 2]) -> TempDir {
    folder([(0, 0, 0), (0, 1, 30), (1, 0, 20), (1, 1, 10)].map(|(job, number, delay)| {
        let host = hosts[job as usize];
        (name(job, number), Trace { host, start: SECOND_US + delay, ..rank(number, job) })
    }))
}

#[test]
fn replicas_and_stages_are_dispatches_with_their_own_names() {
    let stage = |job| if job == 0 { "EXTEND" } else { "DECODE" };
    let layouts: [(&dyn Fn(u32, u32) -> String, _); 5] = [
        (&|job, rank| format!("17.5-TP-{rank}-DP-{job}.trace.json"), ["DP-0", "DP-1"]),
        (
            &|job, rank| format!("dp{job}_tp{rank}_rank{rank}.16{rank}.pt.trace.json"),
            ["dp0", "dp1"],
        ),
        (&|job, rank| format!("17.5-TP-{rank}-{}.trace.json", stage(job)), ["EXTEND", "DECODE"]),
        // Data-parallel attention: the coordinate differs between the ranks of one job.
        (
            &|job, rank| format!("17.5-TP-{rank}-DP-{rank}-{}.trace.json", stage(job)),
            ["EXTEND", "DECODE"],
        ),
        (&|job, rank| format!("17.{job}-TP-{rank}.trace.json"), ["d0", "d1"]),
    ];
    for (name, [first, second]) in layouts {
        let folder = two_jobs(name, ["a", "a"]);
        let expected = [format!("{first}: 2 ranks, 0"), format!("{second}: 2 ranks, 1")];
        assert_eq!(summary(&report(&folder, &[]).exits(0)), expected);
        for choice in [second, "d1"] {
            assert_eq!(summary(&report(&folder, &["--dispatch", choice]).exits(0)), expected[1..]);
        }
    }
}

#[test]
fn engines_with_default_names_are_told_apart_by_their_hosts_or_not_at_all() {
    let name = |job, rank| format!("node_{job}{rank}.169.pt.trace.json");
    let ran = report(two_jobs(name, ["a", "b"]), &[]).exits(0);
    assert_eq!(summary(&ran), ["d0: 2 ranks, 0", "d1: 2 ranks, 1"]);
    assert!(each(&ran.json()["dispatches"][0]["assumptions"], "code").contains(&"grouped_by_host"));
    report(two_jobs(name, ["a", "a"]), &[]).exits(1).says(&["both rank 0"]);
}

#[test]
fn a_front_end_is_no_rank_even_where_one_is_missing() {
    for world_size in [2, 4] {
        let ranks = [0, 1].map(|n| (format!("rank{n}.json"), Trace { world_size, ..rank(n, 1) }));
        let folder = folder(ranks);
        let names = ["a_1.async_llm.1.pt.trace.json", "a_2.async_llm.2.pt.trace.json"];
        for (name, pid) in names.iter().zip(1..) {
            let event = json!({"ph": "X", "cat": "cpu_op", "name": "aten::empty", "pid": pid, "tid": 1,
                               "ts": SECOND_US, "dur": 5});
            let trace = json!({"baseTimeNanoseconds": 1_790_000_000_000_000_000_i64, "traceEvents": [event]});
            fs::write(folder.path().join(name), trace.to_string()).unwrap();
        }
        let ran = report(&folder, &[]).exits(0);
        assert_eq!(
            (ran.dispatch()["name"].clone(), unused(&ran)),
            (json!("d0"), names.map(String::from).into())
        );
        report(folder.path().join(names[0]), &[]).exits(0).dispatch();
    }
}

#[test]
fn a_merged_file_beside_the_ranks_is_listed_and_left_out() {
    for (name, pid) in [("all.trace.json", json!("[TP00] 0")), ("merged.json", json!(0))] {
        let (folder, mut merged) = (two_ranks(), rank(0, 0).json());
        merged["traceEvents"][0]["pid"] = pid;
        fs::write(folder.path().join(name), merged.to_string()).unwrap();
        let ran = report(&folder, &[]).exits(0);
        assert_eq!(
            (summary(&ran), unused(&ran)),
            (vec!["d0: 2 ranks, 1".into()], vec![name.into()])
        );
    }
}

#[test]
fn whatever_looks_like_a_trace_and_is_not_used_is_listed() {
    let folder = two_ranks();
    let listed = [
        ("other.json", r#"{"traceEvents": [{"ph": "X", "name": "a", "ts": 1, "dur": 1}]}"#),
        ("rank2.json", ""),
        ("rank3.pt.trace.json.tmp", "{"),
        ("rank4.json.xz", "x"),
        ("report.nsys-rep", "x"),
        ("traces.tar.gz", "x"),
    ];
    let others = [("config.json", "{}"), ("metrics_rank0.json", "{}"), ("model.pt", "PK\x03\x04")];
    for (name, content) in listed.iter().chain(&others) {
        fs::write(folder.path().join(name), content).unwrap();
    }
    // The tool's own traces are no news.
    for output in ["own.json", "own.pftrace"] {
        Ran::of(command().arg(folder.path()).arg("-o").arg(folder.path().join(output))).exits(0);
    }
    assert_eq!(unused(&report(&folder, &[]).exits(0)), listed.map(|(name, _)| name));
    for archive in ["traces.tar.gz", "model.pt"] {
        report(folder.path().join(archive), &[]).exits(1).says(&[archive, "unpack it first"]);
    }
}

#[test]
fn unreadable_ranks_give_the_flag_that_goes_on_without_them() {
    let ranks = (0..5).map(|n| (format!("rank{n}.json"), Trace { world_size: 5, ..rank(n, 2) }));
    let folder = folder(ranks);
    for name in ["rank1.json", "rank4.json"] {
        let whole = fs::read(folder.path().join(name)).unwrap();
        fs::write(folder.path().join(name), &whole[..whole.len() / 2]).unwrap();
    }
    report(&folder, &[]).exits(1).says(&["rank1.json", "without ranks 1, 4, give `--ranks 0,2-3`"]);
    assert_eq!(summary(&report(&folder, &["--ranks", "0,2-3"]).exits(0)), ["d0: 3 ranks, 2"]);
}

#[test]
fn a_file_of_an_earlier_attempt_on_the_same_host_is_not_merged_with_the_others() {
    for hosts in [["a"; 4], ["a", "a", "b", "b"]] {
        let folder = folder((0..4).zip(hosts).map(|(n, host)| {
            let start = if n == 2 { SECOND_US } else { 5 * SECOND_US + i64::from(n) };
            (format!("rank{n}.json"), Trace { world_size: 4, host, start, ..rank(n, 1) })
        }));
        let json = report(&folder, &["--align", "causal"]).exits(0).json();
        let [earlier, later] = list(&json["dispatches"]) else { panic!("{json}") };
        assert_eq!((list(&earlier["ranks"]).len(), list(&later["ranks"]).len()), (1, 3));
        assert!(each(&later["warnings"], "code").contains(&"separate_windows"));
    }
}

#[test]
fn a_pipe_is_called_a_pipe() {
    let ran = Ran::of(command().args(["report", "/dev/stdin"]).stdin(Stdio::piped()));
    ran.exits(1).says(&["it is a pipe", "Save it to a file"]);
}

#[test]
#[ignore = "needs the cases beside the public captures"]
fn the_servers_cases_give_their_right_results() {
    for (case, expected, left_out) in [
        ("replicas-one-folder", &["DP-0: 2 ranks, 1", "DP-1: 2 ranks, 0"][..], 0),
        ("frontend-trace", &["d0: 2 ranks, 1"], 1),
        ("zstd", &["d0: 2 ranks, 0"], 0),
    ] {
        let ran = report(public(&format!("../cases/{case}")), &[]).exits(0);
        assert_eq!(summary(&ran), expected, "{case}");
        assert_eq!(unused(&ran).len(), left_out, "{case}");
    }
}
