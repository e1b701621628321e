use swimlane_sim::{self as sim, Evidence, Schema, Submission};

use super::*;

/// Each bit of `case` switches one feature of the runtime.
fn job(case: u64) -> sim::Job {
    let bit = |place: u32| case >> place & 1 == 1;
    sim::Job {
        seed: case,
        ranks: 2,
        dispatches: 2,
        steps: 1,
        hosts: if bit(0) && bit(1) { 2 } else { 1 },
        level: if bit(0) { 1 } else { 4 },
        schema: if bit(1) { Schema::New } else { Schema::Old },
        stale_rows: bit(2),
        device_cycles: bit(3),
        launch_marker: bit(4),
        submission: if bit(4) { Submission::Group } else { Submission::OneByOne },
        evidence: match (bit(0), bit(3) && bit(4)) {
            (true, _) => Evidence::Logs,
            (false, false) => Evidence::Both,
            (false, true) => Evidence::Anchors,
        },
        max_drift_ppm: 90,
        ..sim::Job::default()
    }
}

#[test]
fn all_evidence_is_true_and_does_not_depend_on_drawing() {
    for case in 0..32 {
        let (tree, simulated) = (Tree::new(), job(case));
        let truth = simulated.write(tree.path(".")).unwrap();
        let undrawn = only_job(&tree.path("."), &ReadOptions { draw: false, ..Default::default() });
        let job = tree.job(".");
        for (index, truth) in (0..).zip(&truth.dispatches) {
            let members = dispatch(&job, index);
            let (loaded, undrawn) = (job.read(&members).unwrap(), undrawn.read(&members).unwrap());
            for ((capture, undrawn), truth) in
                loaded.captures.iter().zip(&undrawn.captures).zip(&truth.ranks)
            {
                assert_evidence_holds(capture, |ticks| truth.host_ns(ticks));
                assert_eq!(
                    (capture.executions.len(), stale_rows(capture)),
                    (truth.rows, truth.stale_rows as u64),
                    "case {case}"
                );
                assert_eq!(format!("{:?}", capture.clock), format!("{:?}", undrawn.clock));
            }
            let arrows = if simulated.evidence == Evidence::Anchors { 0 } else { 4 };
            assert_eq!(loaded.cross_flows.len(), arrows, "case {case}");
        }
    }
}

#[test]
fn stale_rows_are_found_with_no_evidence_at_all() {
    for seed in 0..8 {
        let tree = Tree::new();
        let job = sim::Job { seed, evidence: Evidence::None, stale_rows: true, ..job(seed & 1) };
        let truth = sim::Job { dispatches: 1, ..job }.write(tree.path(".")).unwrap();
        for (capture, truth) in tree.read().captures.iter().zip(&truth.dispatches[0].ranks) {
            assert_eq!(stale_rows(capture), truth.stale_rows as u64, "seed {seed}");
        }
    }
}
