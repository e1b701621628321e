use super::*;
use crate::{Domain, SliceRef, Value as Argument, View};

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

fn name(loaded: &Loaded, it: SliceRef) -> &str {
    let capture = &loaded.captures[it.capture];
    &capture.strings[capture.slices[it.slice].name]
}

#[test]
fn handoffs_run_from_submit_to_run_to_complete_in_every_generation() {
    for (level, root) in [("node", "chip.run"), ("host", "simpler_run"), ("l3", "run_prepared")] {
        let log = invocation(7, 1, 504, false).replace("chip.run", root) + &parent_log(level);
        let loaded = Tree::new().capture("rank0/d0", 500).write("stderr", log).read();
        let ends = loaded.handoffs.iter().map(|it| [it.from, it.to].map(|end| name(&loaded, end)));
        let (submit, complete) = (format!("{level}.submit"), format!("{level}.complete"));
        assert_eq!(ends.collect::<Vec<_>>(), [[submit.as_str(), root], [root, complete.as_str()]]);

        let [rank, parent] = &loaded.captures[..] else { panic!() };
        assert_eq!(
            (parent.rank, parent.slices.len()),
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
    let sched = capture.slices.iter().find(|it| &capture.strings[it.name] == "sched").unwrap();
    let lane = capture.lanes[sched.lane];
    assert_eq!((lane.view, lane.domain), (View::Host, Domain::Own));
    assert_eq!((sched.span.start.0, sched.span.length()), (50_000_000, 504 * 50));
    let (key, doubt) = capture.args.get(sched.args).last().unwrap();
    assert_eq!((&capture.strings[key], doubt), ("may_be_earlier_by_ns", Argument::Int(4040)));
}

#[test]
fn copies_of_a_log_draw_each_span_once() {
    let tree = Tree::new();
    let log = invocation(7, 1, 504, true) + &parent_log("node");
    let count =
        |loaded: Loaded| loaded.captures.iter().map(|it| it.slices.len()).collect::<Vec<_>>();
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
    assert_eq!(capture.slices.iter().filter(|it| &capture.strings[it.name] == "args").count(), 1);
    assert_eq!(loaded.notes.iter().filter(|note| note.code == "lost_host_spans").count(), 3);
}
