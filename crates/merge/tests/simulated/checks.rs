//! What must be true of every merged job.

use swimlane_clock::{Span, Ticks, Time};
use swimlane_model::{Domain, TaskId};
use swimlane_sim::Comm;
use swimlane_timeline::{Answer, Cause, Doubt, Grade, Link, Outcome};

use crate::scenario::{Run, Scenario};

/// True times are rounded to whole nanoseconds, once on each side of a difference.
const ROUNDING_NS: i64 = 2;

type Checked = Result<(), String>;

macro_rules! require {
    ($holds:expr, $($problem:tt)+) => {
        if !$holds {
            return Err(format!($($problem)+));
        }
    };
}

pub(crate) fn all(scenario: &Scenario, run: &Run) -> Checked {
    truth_is_within_each_rank_s_bound(run)?;
    let proven = run.timeline.uncertainty.proven_ns.ok_or("there is no proven bound")?;
    ranks_are_within(run, proven, "proven")?;
    time_is_accounted_for(run)?;

    let has_note = |code| run.timeline.notes.iter().any(|note| note.code.name() == code);
    match scenario.job.comm {
        Comm::Groups(_) if !scenario.declared => {
            require!(run.timeline.links.is_empty(), "the groups were guessed");
            require!(run.timeline.analysis.late_rank.is_none(), "a rank is blamed with no links");
            waits_are_true(scenario, run)
        }
        Comm::Ring if !scenario.declared && scenario.job.ranks > 2 => {
            require!(
                run.timeline.links.is_empty() || has_note("all_peers"),
                "a ring is unlabelled"
            );
            Ok(())
        }
        _ => {
            links_are_the_true_ones(scenario, run)?;
            let bound = run.timeline.uncertainty.with_links_ns.ok_or("links give no bound")?;
            ranks_are_within(run, bound, "with_links")?;
            waits_are_true(scenario, run)?;
            let mut links = run.timeline.links.iter().zip(&run.timeline.analysis.outcomes);
            links.try_for_each(|(link, outcome)| lead_holds_the_truth(run, link, outcome))?;
            straggler_is_named(run)
        }
    }
}

impl Run {
    fn true_ns(&self, rank: usize, ticks: Ticks) -> i64 {
        self.truth.ranks[rank].clock.true_ns(ticks.0)
    }

    fn drawn(&self, rank: usize, ticks: Ticks) -> Time {
        self.timeline.captures[rank].mapping(Domain::Own).time(ticks)
    }

    fn bar(&self, rank: usize, task: TaskId) -> Span {
        self.timeline.captures[rank].capture.tasks[task].span.unwrap()
    }

    fn bars(&self, rank: usize) -> impl Iterator<Item = Span> {
        self.timeline.captures[rank].capture.tasks.iter().filter_map(|task| task.span)
    }

    /// True less drawn time of the reading that is drawn at `time`, if the rank was running then.
    fn error_at(&self, rank: usize, time: Time) -> Option<i64> {
        let Span { start: mut low, end: mut high } = self.bars(rank).reduce(Span::hull)?;
        if time < self.drawn(rank, low) || self.drawn(rank, high) < time {
            return None;
        }
        while high - low > 1 {
            let middle = low.plus((high - low) / 2);
            *(if self.drawn(rank, middle) <= time { &mut low } else { &mut high }) = middle;
        }
        Some(self.true_ns(rank, low) - self.drawn(rank, low).ns())
    }
}

fn truth_is_within_each_rank_s_bound(run: &Run) -> Checked {
    require!(run.timeline.ranks().count() == run.truth.ranks.len(), "a rank is missing");
    for (rank, (_, placed)) in run.timeline.ranks().enumerate() {
        let bound = placed.bound.ok_or("a rank has no bound")?;
        let allowed = -bound.earlier_ns.cast_signed()..=bound.later_ns.cast_signed() + ROUNDING_NS;
        for ticks in run.bars(rank).flat_map(|bar| [bar.start, bar.end]) {
            let error = run.true_ns(rank, ticks) - run.drawn(rank, ticks).ns();
            require!(
                allowed.contains(&error),
                "rank {rank} is off by {error} ns, beyond {bound:?}"
            );
        }
    }
    Ok(())
}

fn ranks_are_within(run: &Run, bound_ns: u64, name: &str) -> Checked {
    let stride = run.bars(0).count().div_ceil(50);
    for bar in run.bars(0).step_by(stride) {
        let time = run.drawn(0, bar.end);
        let errors: Vec<_> =
            (0..run.truth.ranks.len()).filter_map(|r| run.error_at(r, time)).collect();
        let spread = errors.iter().max().unwrap() - errors.iter().min().unwrap();
        let holds = spread <= bound_ns.cast_signed() + ROUNDING_NS;
        require!(holds, "ranks are {spread} ns apart, beyond {name} = {bound_ns}");
    }
    Ok(())
}

fn time_is_accounted_for(run: &Run) -> Checked {
    let analysis = &run.timeline.analysis;
    for (pieces, time) in analysis.activity.iter().zip(&analysis.ranks) {
        let whole = Span::new(pieces[0].1.start, pieces[pieces.len() - 1].1.end);
        let is_seamless = pieces.windows(2).all(|pair| pair[0].1.end == pair[1].1.start);
        require!(is_seamless && time.span == Some(whole), "activities do not partition a rank");
    }
    let path = &analysis.critical_path;
    let end = analysis.ranks.iter().filter_map(|time| Some(time.span?.end)).max();
    require!(path.last().map(|step| step.span.end) == end, "the path misses the dispatch's end");
    let in_order = path.windows(2).all(|pair| pair[0].span.end <= pair[1].span.start);
    require!(in_order, "steps of the path overlap");
    let spins = path_names(run).find(|(_, name)| name.ends_with("allreduce_wait"));
    require!(spins.is_none(), "a wait is on the path: {spins:?}");
    Ok(())
}

fn path_names(run: &Run) -> impl Iterator<Item = (usize, &str)> {
    run.timeline.analysis.critical_path.iter().map(|step| {
        let capture = &run.timeline.captures[step.capture].capture;
        (step.capture, &capture.strings[step.name])
    })
}

fn links_are_the_true_ones(scenario: &Scenario, run: &Run) -> Checked {
    // A declared ring is one link for each pair.
    let is_paired = scenario.job.comm == Comm::Ring && scenario.declared;
    let each = if is_paired { scenario.job.ranks } else { 1 };
    let mut found: Vec<_> = run.timeline.links.iter().map(|link| &link.name).collect();
    let mut real: Vec<_> = run.truth.links.iter().flat_map(|link| vec![&link.name; each]).collect();
    found.sort();
    real.sort();
    require!(found == real, "the links are {found:?}, and not {real:?}");
    Ok(())
}

fn waits_are_true(scenario: &Scenario, run: &Run) -> Checked {
    if scenario.job.comm == Comm::Collective {
        return Ok(());
    }
    // A deferred wait shorter than the scheduler's latency cannot be seen.
    let each_ns = if scenario.job.deferred_waits { 10_000 } else { 40 };
    for (rank, (time, truth)) in
        run.timeline.analysis.ranks.iter().zip(&run.truth.ranks).enumerate()
    {
        let waited: i64 = time.waits.iter().map(|&(_, ns)| ns).sum();
        let allowed = each_ns * i64::try_from(time.waits.len()).unwrap() + truth.wait_ns / 10_000;
        let holds = (waited - truth.wait_ns).abs() <= allowed;
        require!(holds, "rank {rank} waited {} ns, and not {waited}", truth.wait_ns);
    }
    Ok(())
}

/// The lower end also says that no rank arrived after a blamed one by more than the margin.
fn lead_holds_the_truth(run: &Run, link: &Link, outcome: &Outcome) -> Checked {
    let arrival = |is_last: bool| {
        let members = link.members.iter().filter(|m| (m.capture == outcome.last) == is_last);
        let start = |rank, task: Option<_>| run.true_ns(rank, run.bar(rank, task.unwrap()).start);
        members.map(|m| start(m.capture, m.sends.or(m.waits))).max().unwrap()
    };
    let lead = arrival(true) - arrival(false);
    let (least, most) = (outcome.lead.bounds.min_ns.unwrap(), outcome.lead.bounds.max_ns.unwrap());
    let holds = (least - ROUNDING_NS..=most + ROUNDING_NS).contains(&lead);
    require!(holds, "the true lead at {} is {lead} ns: {outcome:?}", link.name);
    require!(outcome.grade != Grade::Certain || lead > 0, "falsely certain: {outcome:?}");
    Ok(())
}

fn straggler_is_named(run: &Run) -> Checked {
    let Some(straggler) = &run.truth.straggler else { return Ok(()) };
    let analysis = &run.timeline.analysis;
    // In a ring, a delay reaches few ranks, and with loose clocks any other may have ended last.
    let is_loose = run.timeline.uncertainty.with_links_ns > Some(30_000);
    if is_loose && analysis.answer == Answer::Undecided(Doubt::Clocks) {
        return Ok(());
    }
    let costs: Vec<_> = analysis.ranks.iter().map(|rank| rank.cost_ns).collect();
    let late = analysis.late_rank;
    require!(
        late == Some(straggler.rank),
        "{:?}: the late rank is {late:?}; the costs are {costs:?}",
        analysis.answer
    );
    let verdict = analysis.verdict.as_ref().unwrap();
    let worst = verdict.losses.kernels.first().map(|loss| loss.name.as_str());
    let is_named = match straggler.kernel() {
        Some(kernel) => verdict.cause == Some(Cause::Compute) && worst == Some(kernel),
        None => verdict.cause == Some(Cause::LaunchSkew),
    };
    require!(is_named, "the cause is not named: {verdict:?}");
    Ok(())
}
