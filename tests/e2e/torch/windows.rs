//! Ranks whose windows begin at different steps.

use serde_json::Value;
use swimlane_sim::{Straggler, TorchJob};

use super::{bound, corrections, simulate, spread};
use crate::support::{each, report};

/// An on-demand capture of an unnumbered job with one all-reduce a step.
fn on_demand(first_step: usize, ahead_ns: i64) -> TorchJob {
    TorchJob {
        steps: 7,
        layers: 1,
        seq: false,
        step_marks: false,
        first_step: vec![0, first_step],
        wall_offset_ns: vec![0, ahead_ns],
        ..TorchJob::default()
    }
}

/// By how much the ranks are misplaced against each other.
fn misplacement(job: &TorchJob, dispatch: &Value) -> i64 {
    let offsets = job.wall_offset_ns.iter().chain(std::iter::repeat(&0));
    spread(corrections(dispatch).into_iter().zip(offsets).map(|(moved, off)| moved + off))
}

#[test]
fn a_window_that_began_a_step_late_is_not_taken_for_a_clock_error() {
    let once = Straggler::delayed(2, "up_gemm", 600_000).only_in(&[3]);
    for ahead_ns in [0, 30_000, -100_000] {
        let late = on_demand(1, ahead_ns);
        for job in [
            TorchJob { steps: 4, ..late.clone() },
            TorchJob { straggler: Some(once.clone()), ..late.clone() },
            TorchJob { straggler: Some(once.clone()), host_name: false, ..late.clone() },
        ] {
            let dispatch = report(simulate(&job).0, &[]).exits(0).dispatch();
            assert!(misplacement(&job, &dispatch) <= bound(&dispatch), "{job:?}");
            assert_eq!(dispatch["links"][0]["count"], job.steps - 2);
            assert_eq!(each(&dispatch["assumptions"], "code"), ["same_time", "device_clock"]);
            assert!(dispatch["uncertainty_ns"]["proven"].is_null());
        }
    }
}

#[test]
fn steps_of_varying_length_tell_a_late_window_from_any_clock_offset() {
    for (seed, ahead_ns) in (0..).zip([700_000, -1_600_000, 3_200_000, -9_000_000]) {
        for (first_step, step_marks) in [(0, true), (0, false), (2, false)] {
            let varying =
                TorchJob { steps: 24, jitter_ns: 400_000, ..on_demand(first_step, ahead_ns) };
            let job = TorchJob { seed, step_marks, ..varying };
            let dispatch = report(simulate(&job).0, &[]).exits(0).dispatch();
            assert!(misplacement(&job, &dispatch) <= bound(&dispatch), "{job:?}");
            let expected = Vec::from_iter((first_step > 0).then_some("unlinked_calls"));
            assert_eq!(each(&dispatch["warnings"], "code"), expected, "{job:?}");
        }
    }
}
