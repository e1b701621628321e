//! Who waited for whom.
//!
//! How long a rank waited is read off its own clock. Only the question of who came last compares
//! clocks, and its answer carries the solver's bounds.

mod activity;
mod blame;
mod charge;
mod collective;
mod excess;
mod findings;
mod history;
mod lead;
mod linger;
mod loss;
mod outcome;
mod parts;
mod path;
mod profile;
#[cfg(test)]
mod tests;
mod window;

use rayon::prelude::*;
use swimlane_clock::{ClockId, Mapping, Reading, Solution, Span, Ticks, Time};
use swimlane_model::{Domain, TaskId};

use crate::waiting::Waiting;
use crate::{AlignedCapture, Link};
use excess::Yardstick;
pub use findings::{
    Activity, Analysis, Cause, Grade, Loss, Losses, Outcome, RankTime, StartSkew, Step, Verdict,
};
use history::History;
use profile::Profile;

/// A wait whose signal has already come still takes about a microsecond. Less than this is no wait.
const NOTICEABLE_NS: i64 = 2_000;
/// Ranks that are within this of each other are in step, and a shorter wait changes no pace.
const IN_STEP_NS: i64 = 10_000;

/// What [`analyse`] works from.
pub(crate) struct Inputs<'a> {
    /// The ranks, without the parents.
    pub(crate) ranks: &'a [AlignedCapture],
    /// Each rank's own clock in `solution`.
    pub(crate) clocks: &'a [ClockId],
    pub(crate) links: &'a [Link],
    /// How many ranks took part besides `ranks`.
    pub(crate) absent_ranks: usize,
    /// All the evidence, the links included.
    pub(crate) solution: &'a Solution,
}

/// `waiting` has each rank's waits, whether or not they became part of a link.
pub(crate) fn analyse(inputs: &Inputs<'_>, waiting: Vec<Waiting>) -> Analysis {
    let work = collective::link_work(inputs);
    let ranks: Vec<_> = (inputs.ranks.iter().zip(inputs.clocks).zip(waiting).zip(work))
        .map(|(((placed, &clock), mut waiting), work)| {
            waiting.take_out_work(&placed.capture, work);
            Rank { placed, clock, waiting }
        })
        .collect();
    let (divisions, mut times): (Vec<_>, Vec<_>) = ranks.par_iter().map(activity::divide).unzip();
    let judged: Vec<_> =
        inputs.links.par_iter().map(|link| outcome::judge(link, &ranks, inputs)).collect();

    let profiles: Vec<_> =
        ranks.iter().zip(&divisions).map(|(rank, division)| Profile::new(rank, division)).collect();
    let activity = divisions.into_iter().map(|division| division.pieces).collect();
    let history = History::new(&ranks, inputs, &judged, &times);
    let start = lead::start_skew(&ranks, inputs);
    let yardstick = Yardstick::new(&history, &profiles, start.as_ref());
    let charges = charge::all(&yardstick);
    let (late_rank, verdict) = blame::verdict(&charges, &yardstick).unzip();
    for (time, charges) in times.iter_mut().zip(&charges) {
        time.cost_ns = charge::total(charges);
    }

    let outcomes: Vec<_> = judged.iter().map(|judged| judged.outcome).collect();
    let critical_path = path::walk(&ranks, inputs.links, &outcomes);
    Analysis { activity, ranks: times, outcomes, critical_path, start, late_rank, verdict }
}

/// One rank, as every part of the analysis sees it.
struct Rank<'a> {
    placed: &'a AlignedCapture,
    clock: ClockId,
    waiting: Waiting,
}

/// A reading of one rank's clock, and where it is drawn.
#[derive(Clone, Copy, Debug)]
struct Moment {
    rank: usize,
    reading: Reading,
    time: Time,
}

impl<'a> Rank<'a> {
    fn own(&self) -> &Mapping {
        self.placed.mapping(Domain::Own)
    }

    fn ns(&self, span: Span) -> i64 {
        self.placed.capture.clock.rate.ns(span.length())
    }

    fn moment(&self, rank: usize, ticks: Ticks) -> Moment {
        Moment { rank, reading: Reading { clock: self.clock, ticks }, time: self.own().time(ticks) }
    }

    /// The bar of a task of a link, which always left a record.
    fn bar(&self, task: TaskId) -> Span {
        self.placed.capture.tasks[task].span.unwrap_or(Span::new(Ticks(0), Ticks(0)))
    }

    fn name(&self, task: TaskId) -> &'a str {
        self.placed.capture.task_name(task)
    }

    /// From its first kernel's start to its last one's end.
    fn span(&self) -> Option<Span> {
        self.placed.capture.tasks.iter().filter_map(|task| task.span).reduce(Span::hull)
    }
}
