//! Traces of the PyTorch profiler and of Ascend's, simulated and real.

mod cases;
mod clock_steps;
mod recordings;
mod windows;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use swimlane_capture::{ReadOptions, discover};
use swimlane_model::{Capture, TaskId};
use swimlane_sim::{TorchJob, TorchTruth};
use tempfile::TempDir;

use crate::support::{
    each, edit_json, files, int, list, merge, perfetto, public, read_json, report, run, scratch,
};

fn simulate(job: &TorchJob) -> (TempDir, TorchTruth) {
    let folder = scratch();
    let truth = job.write(folder.path()).unwrap();
    (folder, truth)
}

/// A job in which each rank has one event.
fn write_ranks(events: [Value; 2], host: Option<&str>) -> TempDir {
    let folder = scratch();
    for (rank, event) in events.into_iter().enumerate() {
        let trace =
            json!({"distributedInfo": {"rank": rank}, "host_name": host, "traceEvents": [event]});
        std::fs::write(folder.path().join(format!("{rank}.json")), trace.to_string()).unwrap();
    }
    folder
}

fn bound(dispatch: &Value) -> i64 {
    int(&dispatch["uncertainty_ns"]["with_links"])
}

fn spread(values: impl Iterator<Item = i64> + Clone) -> i64 {
    values.clone().max().unwrap() - values.min().unwrap()
}

fn corrections(dispatch: &Value) -> Vec<i64> {
    list(&dispatch["ranks"]).iter().map(|rank| int(&rank["correction_ns"])).collect()
}

/// When each all-reduce kernel is drawn to start, by rank, in nanoseconds.
#[expect(clippy::cast_possible_truncation, reason = "these times are under a minute")]
fn drawn_arrivals(chrome_json: &Path) -> Vec<Vec<i64>> {
    let mut by_process: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for event in list(&read_json(chrome_json)["traceEvents"]) {
        if event["ph"] == "X" && event["name"].as_str().unwrap().starts_with("ncclDevKernel") {
            let start = (event["ts"].as_f64().unwrap() * 1000.0).round() as i64;
            by_process.entry(int(&event["pid"])).or_default().push(start);
        }
    }
    by_process.values_mut().for_each(|starts| starts.sort_unstable());
    by_process.into_values().collect()
}

#[test]
fn drifting_clocks_are_placed_within_the_bound() {
    let job = TorchJob::drifting();
    let most_steps: Vec<_> = (0..job.steps).filter(|step| step % 5 != 0).collect();
    // A rank that is last by 5 ms at every link may be up to 5 ms earlier for all that they show.
    for (seq, late_in, limit) in [
        (true, &most_steps[..], 2_500_000),
        (false, &most_steps, 2_500_000),
        (true, &[], 7_000_000),
    ] {
        let straggler = job.straggler.clone().map(|straggler| straggler.only_in(late_in));
        let (input, truth) = simulate(&TorchJob { seq, straggler, ..job.clone() });
        let out = scratch();
        let trace = out.path().join("merged.json");
        let dispatch = run(&[&input.path(), &"-o", &trace, &"--json"]).exits(0).dispatch();
        assert_eq!(dispatch["late_rank"], 2);
        assert_eq!(each(&dispatch["links"], "basis"), [if seq { "recorded" } else { "inferred" }]);
        let drawn = drawn_arrivals(&trace);
        for (nth, link) in truth.links.iter().enumerate() {
            let errors = link.members.iter().map(|it| drawn[it.rank][nth] - it.wait_start_ns);
            assert!(spread(errors) <= bound(&dispatch), "collective {nth}");
        }
        assert!(bound(&dispatch) <= limit, "{}", bound(&dispatch));
    }
}

#[test]
fn links_that_are_not_used_bring_no_assumptions() {
    for (seq, expected) in [(false, &[][..]), (true, &["device_clock"])] {
        let (input, _) = simulate(&TorchJob { seq, ..TorchJob::default() });
        let dispatch = report(&input, &["--no-infer"]).exits(0).dispatch();
        assert_eq!(each(&dispatch["assumptions"], "code"), expected);
    }
}

#[test]
fn ranks_are_said_to_stand_by_their_clock_only_if_they_do() {
    for (ahead_ns, words) in [(0, "stand where"), (300_000, "moved rank")] {
        let wall_offset_ns = vec![0, ahead_ns];
        let job = TorchJob { group_size: Some(2), wall_offset_ns, ..TorchJob::default() };
        let dispatch = report(simulate(&job).0, &[]).exits(0).says(&[words]).dispatch();
        assert_eq!(each(&dispatch["warnings"], "code"), ["wall_clock_only"]);
        assert_eq!(corrections(&dispatch) == [0; 4], ahead_ns == 0);
    }
}

#[test]
fn guesses_do_not_overrule_the_one_clock_when_others_proved_false() {
    for (ahead_ns, exit) in [(0, 0), (300_000, 3)] {
        let wall_offset_ns = vec![0, ahead_ns];
        let job =
            TorchJob { group_size: Some(2), seq: false, wall_offset_ns, ..TorchJob::default() };
        let (input, _) = simulate(&job);
        edit_json(input.path().join("rank3.pt.trace.json"), |trace| {
            let mut events = trace["traceEvents"].as_array_mut().unwrap().iter_mut();
            let is_collective = |it: &Value| it["cat"] == "kernel" && it["tid"] == 20;
            let kernel = events.find(|event| is_collective(event)).unwrap();
            kernel["ts"] = (kernel["ts"].as_f64().unwrap() - 500.0).into();
        });
        report(&input, &[]).exits(exit).says(&["miss by"]);
    }
}

#[test]
fn every_simulated_event_and_wait_is_accounted_for() {
    let (input, truth) = simulate(&TorchJob::default());
    let dispatch = report(&input, &[]).exits(0).dispatch();
    assert_eq!(corrections(&dispatch), [0; 4]);
    // The least time that any member spent in a collective is its work, not waiting.
    let least = truth.links.iter().map(|link| link.members.iter().map(|it| it.wait_ns()).min());
    let work_ns: i64 = least.flatten().sum();
    for (rank, truth) in list(&dispatch["ranks"]).iter().zip(&truth.ranks) {
        assert_eq!(rank["records"]["read"], truth.events);
        assert_eq!(rank["kernel_rows"]["drawn"], truth.kernels);
        assert_eq!(rank["wait_ns"], truth.wait_ns - work_ns);
        assert_eq!(rank["collective_ns"], work_ns);
    }
}

#[test]
fn a_sender_that_is_kept_waiting_is_not_computing() {
    let kernel = |call, (key, peer): (&str, u32), start| {
        json!({"ph": "X", "cat": "kernel", "name": "ncclDevKernel_SendRecv", "pid": 0, "tid": 7,
            "ts": start, "dur": 1000 - start,
            "args": {"Collective name": call, "Process Group Name": "0", key: peer}})
    };
    let ends = [kernel("send", ("Dst Rank", 1), 100), kernel("recv", ("Src Rank", 0), 990)];
    let input = write_ranks(ends, Some("gpu1"));
    let dispatch = report(&input, &[]).exits(0).dispatch();
    let all = |key| Vec::from_iter(list(&dispatch["ranks"]).iter().map(|rank| int(&rank[key])));
    assert_eq!((all("wait_ns"), all("collective_ns")), (vec![890_000, 0], vec![10_000; 2]));
}

#[test]
fn several_hosts_merge_only_when_asked() {
    let off = 600_000_000_000;
    let job = TorchJob { hosts: 2, wall_offset_ns: vec![0, 0, off, off], ..TorchJob::default() };
    let (input, _) = simulate(&job);
    assert_eq!(merge(&input, &[]).0.exits(3).dispatch()["refusal"]["code"], "mixed_hosts");
    let dispatch = merge(&input, &["--align", "causal"]).0.exits(0).dispatch();
    let errors = corrections(&dispatch).into_iter().zip(job.wall_offset_ns).map(|(a, b)| a + b);
    assert!(spread(errors) <= bound(&dispatch));
}

#[test]
fn ranks_with_no_links_merge_only_if_they_name_one_host() {
    let unlinked = |host_name| TorchJob { collectives: false, host_name, ..TorchJob::default() };
    let dispatch = merge(&simulate(&unlinked(true)).0, &[]).0.exits(0).dispatch();
    assert!(dispatch["uncertainty_ns"]["with_links"].is_null());
    merge(&simulate(&unlinked(false)).0, &[]).0.exits(3);
}

#[test]
fn a_refusal_for_want_of_links_says_why_there_are_none() {
    let kernel = json!({"ph": "X", "cat": "kernel", "name": "ncclDevKernel_Generic", "pid": 0,
        "tid": 7, "ts": 100, "dur": 10});
    let input = write_ranks([kernel.clone(), kernel], None);
    report(&input, &[]).exits(3).says(&["the trace does not give their operation or group"]);
}

#[test]
fn our_own_chrome_json_is_not_taken_as_input() {
    let (input, _) = simulate(&TorchJob::default());
    let [lone, all] = ["lone.json", "rank9.pt.trace.json"].map(|name| input.path().join(name));
    run(&[&input.path().join("rank0.pt.trace.json"), &"-o", &lone]).exits(0);
    run(&[&input.path(), &"-o", &all]).exits(0);
    assert_eq!(list(&report(&input, &[]).exits(0).dispatch()["ranks"]).len(), 4);
}

fn public_traces() -> Vec<PathBuf> {
    let mut traces = files(public("torch"));
    traces.retain(|path| !path.parent().unwrap().to_str().unwrap().ends_with(".reference"));
    // Ascend's profiler leaves its summaries beside the trace.
    let is_ascend = |path: &PathBuf| path.to_str().unwrap().contains("_ascend_pt/");
    traces.retain(|path| !is_ascend(path) || path.ends_with("trace_view.json"));
    assert!(traces.len() >= 31);
    traces
}

/// How many events a file has, and how many of them are slices or instants that Kineto did not
/// add to mark its own window.
fn count_events(path: &Path) -> (usize, usize) {
    #[derive(serde::Deserialize)]
    struct Event {
        ph: String,
        cat: Option<String>,
    }
    #[derive(serde::Deserialize)]
    struct File {
        #[serde(rename = "traceEvents")]
        events: Vec<Event>,
    }
    let text = swimlane_capture::read_text(path).unwrap();
    let bare = serde_json::from_str::<Vec<Event>>(&text);
    let events = bare.unwrap_or_else(|_| serde_json::from_str::<File>(&text).unwrap().events);
    let is_slice = |event: &&Event| match event.ph.as_str() {
        "X" => event.cat.as_deref() != Some("Trace"),
        phase => phase == "i" && event.cat.is_some(),
    };
    (events.len(), events.iter().filter(is_slice).count())
}

#[test]
#[ignore = "needs the public captures and Perfetto"]
fn every_public_trace_converts_alone_with_all_its_events() {
    for path in public_traces() {
        let (events, slices) = count_events(&path);
        let (ran, out) = merge(&path, &[]);
        let dispatch = ran.exits(0).dispatch();
        assert_eq!(dispatch["ranks"][0]["records"]["read"], events, "{}", path.display());
        let query = "WITH RECURSIVE lanes AS (
                SELECT id FROM track WHERE name IN ('Host', 'Worker View')
                UNION SELECT track.id FROM track JOIN lanes ON track.parent_id = lanes.id)
            SELECT count(*) AS slices FROM slice WHERE track_id IN lanes";
        let rows = perfetto(&files(&out)[0], &[query]);
        assert_eq!(rows[0][0]["slices"], slices, "{}", path.display());
    }
}

#[test]
#[ignore = "needs the public captures"]
fn unrelated_runs_in_one_folder_are_converted_one_by_one() {
    let json = report(public("torch/kineto_single_rank"), &[]).exits(0).json();
    let sizes = list(&json["dispatches"]).iter().map(|dispatch| list(&dispatch["ranks"]).len());
    assert_eq!(sizes.collect::<Vec<_>>(), [1; 9]);
}

#[test]
#[ignore = "needs the public captures"]
fn eight_gpus_of_2023_merge_by_their_all_to_alls() {
    let dispatch = merge(public("torch/param_dlrm_8rank"), &[]).0.exits(0).dispatch();
    assert!((130_000..=300_000).contains(&bound(&dispatch)), "{}", bound(&dispatch));
    assert_eq!(list(&dispatch["links"]).iter().map(|link| int(&link["count"])).sum::<i64>(), 8);
    assert_eq!((&dispatch["late_rank"], corrections(&dispatch)), (&7.into(), vec![0; 8]));
}

#[test]
#[ignore = "needs the public captures"]
fn thinned_traces_are_refused_with_the_collectives_named() {
    let ran = merge(public("torch/hta_sampled_2rank"), &[]).0.exits(3);
    let dispatch = ran.says(&["all_to_all", "all_reduce"]).dispatch();
    assert_eq!(dispatch["refusal"]["code"], "contradictory_evidence");
}

#[test]
#[ignore = "needs the public captures"]
fn both_ascend_runs_merge_by_their_numbered_collectives() {
    let json = merge(public("torch/ascend_msinsight_2rank"), &[]).0.exits(0).json();
    assert_eq!(list(&json["dispatches"]).len(), 2);
    for dispatch in list(&json["dispatches"]) {
        assert_eq!(each(&dispatch["links"], "basis"), ["recorded"]);
        assert_eq!(dispatch["links"][0]["count"], 4);
    }
}

/// How far each rank's wall clock was set ahead.
fn true_offsets(name: &str) -> Vec<i64> {
    let truths = files(public(&format!("torch/{name}.reference")));
    truths.iter().map(|path| int(&read_json(path)["skew_ns"])).collect()
}

#[test]
#[ignore = "needs the public captures"]
fn gloo_clocks_are_corrected_only_if_they_are_off() {
    let dispatch = merge(public("torch/gloo4_offset"), &[]).0.exits(0).dispatch();
    let errors = corrections(&dispatch).into_iter().zip(true_offsets("gloo4_offset"));
    assert!(spread(errors.map(|(moved, off)| moved + off)) <= bound(&dispatch));
    assert!(bound(&dispatch) <= 2_500_000);
    assert_eq!(dispatch["late_rank"], 2);
    let verdict = &dispatch["verdict"];
    assert_eq!([&verdict["link"], &verdict["cause"]], ["all_reduce", "idle"]);

    let dispatch = merge(public("torch/gloo4_same_clock"), &[]).0.exits(0).dispatch();
    assert_eq!(corrections(&dispatch), [0; 4]);
}

/// The `truth:<op>:<step>` annotation, which the product never reads, in which `task` began.
fn true_call(capture: &Capture, task: TaskId) -> &str {
    let start = capture.tasks[task].span.unwrap().start;
    let around =
        capture.drawing.slices.iter().filter(|it| it.span.start <= start && start <= it.span.end);
    around.map(|it| &capture.strings[it.name]).find(|name| name.starts_with("truth:")).unwrap()
}

#[test]
#[ignore = "needs the public captures"]
fn gloo_links_join_the_same_call_and_hold_in_true_time() {
    for name in ["gloo4_offset", "gloo4_same_clock"] {
        let found = discover(&[public(&format!("torch/{name}"))], &ReadOptions::default()).unwrap();
        let captures = found.runs[0].read(&[0, 1, 2, 3]).unwrap().captures;
        let offsets = true_offsets(name);
        let links = swimlane_timeline::Unjudged::of(&captures).links;
        let in_true_time = |member: &swimlane_timeline::Member| {
            let (capture, offset) = (&captures[member.capture], offsets[member.capture]);
            let span = |task: TaskId| capture.tasks[task].span.unwrap();
            (
                true_call(capture, member.sends.or(member.waits).unwrap()),
                member.sends.map(|task| span(task).start.0 - offset),
                member.waits.map(|task| span(task).end.0 - offset),
            )
        };
        // Each of 10 steps has 16 collectives of all ranks with data, 2 of subgroups and 4 sends.
        assert_eq!(links.len(), 220);
        for link in links {
            let members = Vec::from_iter(link.members.iter().map(in_true_time));
            assert!(members.iter().all(|member| member.0 == members[0].0), "{link:?}");
            let last_start = members.iter().filter_map(|member| member.1).max().unwrap();
            let first_end = members.iter().filter_map(|member| member.2).min().unwrap();
            assert!(last_start <= first_end, "{link:?}");
        }
    }
}
