use swimlane_model::{Domain, Value as Argument, View};

use super::*;
use crate::SliceRef;

fn parent_log(level: &str) -> String {
    let task = "run_id=1 task_slot=0 group_index=0 worker_id=0 dispatch_id=1";
    [
        line(5, 1, &format!("{level}.graph_build"), (999_000, 500), "run_id=1"),
        line(5, 1, &format!("{level}.submit"), (999_100, 50), "run_id=1 task_slot=0"),
        line(5, 1, &format!("{level}.submit"), (999_200, 50), "run_id=1 task_slot=1"),
        line(5, 1, &format!("{level}.dispatch"), (999_300, 50), task),
        line(5, 1, &format!("{level}.complete"), (1_200_000, 5), &format!("{task} outcome=1")),
    ]
    .concat()
}

fn name(loaded: &DispatchCaptures, it: SliceRef) -> &str {
    let capture = &loaded.captures[it.capture];
    &capture.strings[capture.drawing.slices[it.slice].name]
}

#[test]
fn handoffs_run_from_submit_to_run_to_complete_in_every_generation() {
    for (level, root) in [("node", "chip.run"), ("host", "simpler_run"), ("l3", "run_prepared")] {
        let log = invocation(7, 1, 504, false).replace("chip.run", root) + &parent_log(level);
        let loaded = Tree::new().capture("rank0/d0", 500).write("stderr", log).read();
        let ends =
            loaded.cross_flows.iter().map(|it| [it.from, it.to].map(|end| name(&loaded, end)));
        let (submit, complete) = (format!("{level}.submit"), format!("{level}.complete"));
        assert_eq!(ends.collect::<Vec<_>>(), [[submit.as_str(), root], [root, complete.as_str()]]);

        let [rank, parent] = &loaded.captures[..] else { panic!() };
        assert_eq!(
            (parent.rank, parent.drawing.slices.len()),
            (None, 4),
            "another task's submit stays out"
        );
        assert_eq!((rank.records.read, parent.records.read), (1 + 6, 4));
        assert!(note(rank, "failed_dispatch").is_some());
    }
}

#[test]
fn device_phases_are_drawn_at_their_latest_with_their_doubt() {
    let tree = Tree::new();
    let capture = tree.capture(".", 500).write("a.log", invocation(7, 1, 504, true)).read_one();
    let sched =
        capture.drawing.slices.iter().find(|it| &capture.strings[it.name] == "sched").unwrap();
    let lane = capture.drawing.lanes[sched.lane];
    assert_eq!((lane.view, lane.domain), (View::Host, Domain::Own));
    assert_eq!((sched.span.start.0, sched.span.length()), (50_000_000, 504 * 50));
    let (key, doubt) = capture.args.get(sched.args).last().unwrap();
    assert_eq!((&capture.strings[key], doubt), ("may_be_earlier_by_ns", Argument::Int(4040)));
}

#[test]
fn copies_of_a_log_draw_each_span_once() {
    let tree = Tree::new();
    let log = invocation(7, 1, 504, true) + &parent_log("node");
    let count = |loaded: DispatchCaptures| {
        loaded.captures.iter().map(|it| it.drawing.slices.len()).collect::<Vec<_>>()
    };
    let once = count(tree.capture("rank0/d0", 500).write("host.7.log", &log).read());
    tree.write("rank0/d0/host_clock_alignment.7.log", &log).write("job.out", log.repeat(2));
    assert_eq!(count(tree.read()), once);
}

#[test]
fn host_phases_join_their_invocation_and_losses_are_told() {
    let phase =
        json!({ "phase": "args", "start_ns": 999_995_000, "end_ns": 999_996_000, "tid": 7 });
    let phases = |inv| json!({ "pid": 7, "inv": inv, "dropped": 1, "records": [phase] });
    let log = invocation(7, 1, 504, true) + "[HOSTLOG_DROPS] 3\n[STRACE] v=1 pid=7 t";
    let tree = Tree::new();
    tree.capture(".", 500).write("host.7.log", log);
    let loaded =
        tree.write("host_phase_records.jsonl", format!("{}\n{}", phases(1), phases(2))).read();
    let capture = &loaded.captures[0];
    assert_eq!(
        capture.drawing.slices.iter().filter(|it| &capture.strings[it.name] == "args").count(),
        1
    );
    assert_eq!(loaded.notes.iter().filter(|note| note.code.name() == "lost_host_spans").count(), 3);
}

#[test]
fn a_parent_that_uses_its_numbers_again_shows_only_this_use() {
    let moved = |digit: &str| {
        let log = parent_log("node").replace("ts=999", &format!("ts={digit}999"));
        log.replace("ts=12", &format!("ts={digit}92"))
    };
    let task = "run_id=1 task_slot=0 worker_id=0 dispatch_id=1";
    let crashed = line(5, 1, "node.graph_build", (1000, 500), "run_id=1")
        + &line(5, 1, "node.submit", (1100, 50), "run_id=1 task_slot=0")
        + &line(5, 1, "node.dispatch", (1300, 50), task);
    let tree = Tree::new();
    tree.capture("rank0/d0", 500).sidecar("rank0/d0", sidecar(0, 1));
    let own = invocation(7, 1, 504, true) + &parent_log("node");
    let spans = |log: &str| {
        let loaded = tree.write("stderr", log).read();
        Vec::from_iter(loaded.captures[1].drawing.slices.iter().map(|it| it.span))
    };
    assert_eq!(spans(&(crashed + &own + &moved("7"))), spans(&own));
}

#[test]
fn ranks_that_two_parents_dispatched_are_not_placed_together() {
    let tree = Tree::new();
    for (rank, parent, pid) in [(0, 5, 7), (1, 6, 8)] {
        let dir = format!("rank{rank}/d0");
        tree.capture(&dir, 500).sidecar(&dir, with(sidecar(rank, 1), json!({ "host_pid": pid })));
        let task = format!("run_id=1 task_slot={rank} worker_id={rank} dispatch_id=1");
        let log = invocation(pid, 1, 504, true)
            + &line(parent, 1, "node.dispatch", (999_000 + parent, 5), &task)
            + &line(parent, 1, "node.complete", (1_200_000, 5), &task);
        tree.write(&format!("host.{pid}.log"), log);
    }
    let loaded = tree.read();
    assert!(problem(&loaded.captures[0]).unwrap().contains("process 6 dispatched rank 1"));
    assert_eq!(problem(&loaded.captures[1]), None);
}

#[test]
fn the_launch_phases_are_the_innermost_that_ended_before_the_first_kernel() {
    let phases =
        [("bind", (999_991, 8)), ("bind.args", (999_992, 5)), ("validate", (1_100_001, 4))];
    let lines = phases.map(|(name, span)| line(7, 1, &format!("chip.run.{name}"), span, ""));
    let log = lines.concat() + &invocation(7, 1, 504, true);
    let capture = Tree::new().capture(".", 500).write("a.log", log).read_one();
    let found = capture.launch_phases.iter().map(|&(name, ns)| (&capture.strings[name], ns));
    assert_eq!(Vec::from_iter(found), [("bind.args", 5_000), ("device_wall.preamble", 200_000)]);
}
