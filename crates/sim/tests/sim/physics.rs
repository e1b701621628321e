//! What must hold in every simpler job.

use std::collections::BTreeMap;

use swimlane_sim::{Comm, Job, LinkKind, Model, Schema, Straggler, Submission};

use crate::files::{Capture, Run, Span, cycles, encloses, int, items, spread};

const COMMS: [Comm; 5] =
    [Comm::AllPeers, Comm::Groups(2), Comm::Ring, Comm::Collective, Comm::None];

/// Jobs that mix the options, with no rank made late on purpose.
fn healthy(n: usize) -> Job {
    Job {
        seed: n as u64,
        ranks: [4, 2, 6][n % 3],
        comm: COMMS[n % 5],
        cores: [12, 3, 24, 72][n % 4],
        blocks: [4, 1, 9][n / 2 % 3],
        task_ns: [40_000, 1_000, 900_000_000][n / 3 % 3],
        jitter_ns: [20_000, 0, 700_000, 3_000][n / 2 % 4],
        model: if n % 7 == 6 { Model::Uniform } else { Model::Transformer },
        schema: [Schema::Old, Schema::New][n % 2],
        submission: [Submission::Group, Submission::OneByOne][n / 2 % 2],
        deferred_waits: n % 4 == 1,
        decoys: n % 3 == 1,
        max_drift_ppm: 100,
        ..Job::default()
    }
}

/// Checks every capture of jobs that mix the options, with ranks out of step.
fn for_each_capture(check: impl Fn(&Run, &Capture)) {
    for n in 0..10 {
        let run = Run::new(Job {
            dispatches: 1 + usize::from(n == 0),
            hosts: 1 + usize::from(n == 3),
            take_turns_ns: if n % 2 == 0 { 90_000 } else { 0 },
            launch_skew_ns: vec![0, 1_600_000],
            straggler: Some(Straggler::delayed(0, "residual_add", 50_000)),
            ..healthy(n)
        });
        run.captures().for_each(|capture| check(&run, &capture));
    }
}

/// By task, from its first dispatch to its last finish, and from its first start to its last end.
fn extents(capture: &Capture) -> BTreeMap<i64, (Span, Span)> {
    let hull = |a: &Span, b: Span| *a.start().min(b.start())..=*a.end().max(b.end());
    let mut extents = BTreeMap::new();
    for row in capture.rows() {
        let (outer, inner) = (row.dispatch..=row.finish, row.start..=row.end);
        let known = extents.entry(row.task).or_insert((outer.clone(), inner.clone()));
        *known = (hull(&known.0, outer), hull(&known.1, inner));
    }
    extents
}

#[test]
fn a_core_runs_one_block_at_a_time() {
    for_each_capture(|_, capture| {
        let rows = capture.rows();
        assert_eq!(rows.len(), capture.truth.rows);
        for row in &rows {
            assert!(
                [row.dispatch, row.receive, row.start, row.end, row.finish].is_sorted(),
                "{row:?}"
            );
        }
        for pair in rows.windows(2).filter(|pair| pair[0].core == pair[1].core) {
            assert!(pair[0].end <= pair[1].receive, "{pair:?}");
        }
    });
}

#[test]
fn a_task_follows_its_submit_and_its_predecessors() {
    for_each_capture(|_, capture| {
        let extents = extents(capture);
        let (edges, submits) = (
            items(&capture.deps["edges"]),
            items(&capture.records["aicpu_orchestrator_phases"][0]),
        );
        assert!(edges.len() >= extents.len() - 1);
        assert_eq!(submits.len(), extents.len());
        for edge in edges {
            assert!(extents[&int(&edge["pred"])].0.end() <= extents[&int(&edge["succ"])].0.start());
        }
        for submit in submits {
            assert!(cycles(submit).end() <= extents[&int(&submit["task_id"])].0.start());
        }
    });
}

#[test]
fn phases_are_disjoint_and_enclose_each_dispatch_and_finish() {
    for_each_capture(|_, capture| {
        let threads: Vec<Vec<_>> = (0..3)
            .map(|thread| {
                capture
                    .phases(thread)
                    .iter()
                    .map(|phase| (phase["kind"].as_str().unwrap(), cycles(phase)))
                    .collect()
            })
            .collect();
        for phases in &threads {
            assert!(phases.iter().flat_map(|(_, span)| [span.start(), span.end()]).is_sorted());
        }
        for row in capture.rows() {
            let thread = int(&capture.records["metadata"]["core_to_thread"][row.core]);
            let phases = &threads[usize::try_from(thread).unwrap()];
            for (kind, at) in [("dispatch", row.dispatch), ("complete", row.finish)] {
                assert!(
                    phases.iter().any(|phase| phase.0 == kind && phase.1.contains(&at)),
                    "{row:?}"
                );
            }
        }
    });
}

#[test]
fn the_work_lies_inside_every_span_around_it() {
    for_each_capture(|_, capture| {
        let phases = (0..3).flat_map(|thread| capture.phases(thread)).map(cycles);
        let times: Vec<_> = phases.flat_map(|span| [*span.start(), *span.end()]).collect();
        let (first, last) = (*times.iter().min().unwrap(), *times.iter().max().unwrap());
        let wall = capture.span("chip.run.runner_run.device_wall");
        let sched = capture.span("chip.run.runner_run.device_wall.sched");
        assert!((0..5_000).contains(&(sched.end() - sched.start() - 20 * (last - first))));
        assert!(encloses(&wall, &sched));

        let work = capture.truth.host_ns(first)..=capture.truth.host_ns(last);
        let launch = *capture.span("chip.run.runner_run.aicpu_launch").start();
        let runner = capture.span("chip.run.runner_run");
        let parent = *capture.span("node.dispatch").end()..=*capture.span("node.complete").start();
        assert!(encloses(&(launch + sched.start()..=*runner.end()), &work));
        assert!(encloses(&runner, &(launch..=launch + wall.end())));
        assert!(encloses(&capture.span("chip.run"), &runner));
        assert!(encloses(&parent, &capture.span("chip.run")));
        assert!(runner.end() - work.end() > 100 * (work.start() - runner.start()));
    });
}

#[test]
fn anchors_bracket_the_truth_and_cover_the_work() {
    for_each_capture(|_, capture| {
        let samples = items(&capture.records["metadata"]["clock_anchors"]["samples"]);
        let truth = capture.truth;
        assert_eq!(samples.len(), 6);
        for sample in samples {
            let (before, after) = (int(&sample["host_before_ns"]), int(&sample["host_after_ns"]));
            let reading = int(&sample["device_cycles"]);
            assert!((20_000..=60_000).contains(&(after - before)));
            assert_eq!(reading, 50 * int(&sample["raw_device_timestamp"]));
            assert!(truth.host_ns(reading) <= after && before < truth.host_ns(reading + 50));
        }
        let covered = int(&samples[2]["device_cycles"])..=int(&samples[3]["device_cycles"]);
        assert!(capture.rows().iter().all(|row| encloses(&covered, &(row.dispatch..=row.finish))));
    });
}

#[test]
fn the_truth_is_what_the_rows_record() {
    for_each_capture(|run, capture| {
        let (extents, clock) = (extents(capture), capture.truth.clock);
        let ran =
            |id| clock.true_ns(*extents[&id].1.start())..=clock.true_ns(*extents[&id].1.end());
        let (first, last) = (*extents.keys().next().unwrap(), *extents.keys().last().unwrap());
        assert_eq!(
            (*ran(first).start(), *ran(last).end()),
            (capture.truth.start_ns, capture.truth.end_ns)
        );

        let (mut seen, mut waited) = (BTreeMap::new(), 0);
        for link in &run.truth.dispatches[capture.dispatch].links {
            let Some(member) = link.members.iter().find(|member| member.rank == capture.rank)
            else {
                continue;
            };
            let nth = *seen.entry(&link.name).and_modify(|nth| *nth += 1).or_insert(0);
            let [sender, wait] =
                [&link.sender, &link.name].map(|name| int(&capture.tasks_of(name)[nth]["task_id"]));
            assert_eq!(*ran(sender).start(), member.sender_start_ns);
            assert_eq!(*ran(wait).start(), member.wait_start_ns);
            if run.job.deferred_waits && link.kind != LinkKind::Barrier {
                assert!(ran(wait).end() - ran(wait).start() < 1_000);
            } else {
                assert_eq!(*ran(wait).end(), member.wait_end_ns);
            }
            assert!((0..5_000).contains(&(ran(wait + 1).start() - member.wait_end_ns)));
            waited += member.wait_ns();
        }
        assert_eq!(waited, capture.truth.wait_ns);
    });
}

#[test]
fn a_wait_ends_after_the_senders_that_it_waits_for_start() {
    for comm in COMMS {
        let run = Run::new(Job { comm, take_turns_ns: 300_000, ..Job::default() });
        let links = &run.truth.dispatches[0].links;
        let expected = match comm {
            Comm::None => 0,
            Comm::Groups(_) => 8,
            _ => 4,
        };
        assert_eq!(links.len(), expected);
        let mut left_early = false;
        for members in links.iter().map(|link| &link.members) {
            for (sender, next) in members.iter().zip(members.iter().cycle().skip(1)) {
                assert!(sender.sender_start_ns < next.wait_end_ns);
                left_early |=
                    members.iter().any(|other| other.wait_end_ns <= sender.sender_start_ns);
            }
        }
        assert_eq!(left_early, comm == Comm::Ring, "{comm:?}");
    }
}

#[test]
fn noise_stays_within_the_jitter_and_uses_much_of_it() {
    let mut widest = 0;
    for n in 0..40 {
        let run = Run::new(Job { steps: 6, level: 1, data_tensors: false, ..healthy(n) });
        for link in &run.truth.dispatches[0].links {
            assert!(spread(link) <= run.job.jitter_ns + 20, "job {n}: {link:?}");
            widest = widest.max(100 * spread(link) / run.job.jitter_ns.max(1_000));
        }
    }
    assert!(widest > 50, "{widest}%");
}
