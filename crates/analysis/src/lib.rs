//! Internal to `swimlane-merge`: what held a job up, and what mending that would save.
//!
//! The job is turned into a graph in which every stretch of time follows what it had to wait for.
//! Ranks are compared to find each stretch's usual length. A suspect is then priced by replaying
//! the graph with its stretches at their usual lengths. `docs/report.md` has a worked example.
//!
//! ```text
//! ranks, links -> graph -> pace -> findings (each priced by a replay) -> answer
//!                   +----> critical path, activity, communication
//! ranks, links -> arrival (who came last to each link)
//! ```

mod activity;
mod arrival;
mod call_logs;
mod communication;
mod critical_path;
mod exchanges;
mod findings;
mod graph;
mod inputs;
mod job;
mod loads;
mod numbers;
mod offsets;
mod pace;
mod periods;
mod replay;
mod results;
mod thresholds;
mod unrecorded_waits;

use rayon::prelude::*;

use crate::graph::Graph;
pub use crate::inputs::{Inputs, RankInput, Stay};
use crate::job::Job;
use crate::pace::Pace;
use crate::periods::Periods;
use crate::replay::Replay;
pub use crate::results::{
    Activity, Analysis, Answer, Cause, Doubt, Finding, GapKind, Grade, GroupTraffic, Lead, Limits,
    Loss, Losses, Outcome, PathStep, Pattern, RankTime, StartSkew, StepTime, Verdict,
};
pub use crate::thresholds::MINOR;

/// Analyses one dispatch.
pub fn analyse(inputs: &Inputs<'_>) -> Analysis {
    let job = Job::new(inputs);
    let without_graph = || {
        let outcomes = inputs.links.par_iter().map(|link| arrival::judge(link, inputs)).collect();
        Analysis { outcomes, ..Analysis::default() }
    };
    if inputs.ranks.iter().any(|rank| rank.capture.call_log.is_some()) {
        let mut analysis = without_graph();
        (analysis.activity, analysis.ranks) =
            inputs.ranks.par_iter().map(|rank| activity::divide(rank, &[])).unzip();
        call_logs::conclude(&job, &mut analysis);
        return analysis;
    }

    let (mut graph, mut analysis) = rayon::join(|| Graph::new(&job), without_graph);
    let periods = Periods::new(&job, &graph);
    let series = pace::line_up(&graph, &periods);
    unrecorded_waits::add(&mut graph, &series, job.length);
    let describe = || {
        let ranks = inputs.ranks.par_iter().zip(&graph.ranks);
        (analysis.activity, analysis.ranks) =
            ranks.map(|(rank, nodes)| activity::divide(rank, &nodes.blocked)).unzip();
        analysis.start = arrival::start_skew(inputs);
        analysis.steps = periods.steps(&graph);
        analysis.traffic = communication::by_group(&job, &graph);
        critical_path::nodes(&job, &graph)
    };
    let (pace, path) = rayon::join(|| Pace::new(&job, &graph, &periods, &series), describe);
    drop(series);

    let replay = Replay::new(&job, &graph, &pace);
    analysis.limits = critical_path::limits(&replay, &path);
    findings::conclude(&replay, &path, &mut analysis);
    // This is large, and so comes after the replays have freed their memory.
    analysis.critical_path = critical_path::steps(&job, &graph, &path);
    analysis
}
