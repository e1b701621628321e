//! The example job, in which rank 2 is slow in `d3`.

use std::path::Path;

use insta::assert_snapshot;
use swimlane_report::{Length, Printable, Report, Status};
use swimlane_sim::{Comm, Evidence, Job, Straggler};

fn example() -> Report {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/dfx_outputs");
    let mut report = crate::report(&root, Vec::new());
    for dispatch in &mut report.dispatches {
        dispatch.output = Some(format!("dfx_outputs/swimlane_{}.pftrace", dispatch.name));
    }
    report
}

fn simulated(job: &Job) -> Report {
    let dir = tempfile::tempdir().unwrap();
    job.write(dir.path()).unwrap();
    crate::report(dir.path(), Vec::new())
}

#[test]
fn one_dispatch() {
    let d3 = Report::new(example().dispatches.split_off(3), Vec::new());
    assert_snapshot!("d3_summary", d3.summary());
    assert_snapshot!("d3_text", d3.text(Length::Short));
    assert_snapshot!("d3_markdown", d3.markdown(Length::Short));
    assert!(!d3.text(Length::Full).contains("Showing"));
}

#[test]
fn all_dispatches() {
    assert_snapshot!("all_summary", example().summary());
}

#[test]
fn a_saved_report_says_all_that_a_fresh_one_does() {
    let report = example();
    assert_eq!(serde_json::from_str::<Report>(&report.to_json()).unwrap(), report);
}

#[test]
fn a_rank_s_span_and_waiting_are_the_simulated_ones() {
    let dir = tempfile::tempdir().unwrap();
    let straggler = Some(Straggler::delayed(1, "o_proj", 200_000));
    let truth = Job { straggler, ..Job::default() }.write(dir.path()).unwrap();
    let report = crate::report(dir.path(), Vec::new());
    for (rank, truth) in report.dispatches[0].ranks.iter().zip(&truth.dispatches[0].ranks) {
        assert!((rank.span_ns.unwrap() - (truth.end_ns - truth.start_ns)).abs() < 200, "{rank:?}");
        assert!((rank.exposed_wait_ns.unwrap() - truth.wait_ns).abs() < 500, "{rank:?}");
    }
}

#[test]
fn a_rank_that_is_always_late_is_called_so() {
    let straggler = Some(Straggler::delayed(1, "o_proj", 200_000));
    let report = simulated(&Job { dispatches: 3, straggler, ..Job::default() });
    let text = report.text(Length::Short);
    assert!(text.starts_with("Rank 1 was the late rank in all 3 dispatches"), "{text}");
}

#[test]
fn ranks_that_are_late_in_turn_share_the_blame() {
    let summary = simulated(&Job { take_turns_ns: 500_000, ..Job::default() }).summary();
    assert!(summary.starts_with("All ranks "), "{summary}");
}

#[test]
fn with_no_links_nothing_unknown_is_shown_as_zero() {
    let job = Job { comm: Comm::None, launch_skew_ns: vec![0, 1_600_000], ..Job::default() };
    let report = simulated(&job);
    assert_snapshot!("unlinked_summary", report.summary());
    let text = report.text(Length::Full);
    assert!(
        text.contains("unavailable") && text.contains("any waiting counts as compute"),
        "{text}"
    );
    assert!(report.dispatches[0].ranks.iter().all(|rank| rank.cost_ns.is_none()));
}

#[test]
fn a_refused_dispatch_keeps_each_rank_s_own_durations() {
    let report = simulated(&Job { evidence: Evidence::None, ..Job::default() });
    let dispatch = &report.dispatches[0];
    assert_eq!((dispatch.status, dispatch.makespan_ns), (Status::Refused, None));
    assert_eq!(dispatch.ranks.len(), 4);
    for rank in &dispatch.ranks {
        assert!(rank.compute_ns > Some(0) && rank.wait_ns > 0 && !rank.kernels.is_empty());
        assert_eq!((rank.start_ns, rank.clock), (None, None));
    }
    assert!(report.text(Length::Short).starts_with("Dispatch d0 was refused (uncalibrated_rank)"));
}
