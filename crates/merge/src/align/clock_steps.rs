//! Finds where a host's wall clock was stepped during the capture, and takes the step out.
//!
//! The members of a barrier exit together, so the difference between two hosts' exit times is the
//! offset between their clocks. Drift changes it slowly. If it reads 3, 5, 4, 484, 482 and 485 µs,
//! one of the clocks was stepped by 480 µs between the third barrier and the fourth.
//!
//! A clock that steps forward skips some readings, so nothing starts or ends on that host for at
//! least the length of the step. Such a *quiet* stretch shows which host stepped, and where. A
//! backward step leaves no such mark, and is put halfway between the two barriers. Either way a
//! record between them may be on the wrong side, so every bound grows by the length of the step.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use swimlane_clock::words::duration;
use swimlane_clock::{Span, Ticks, lower_median};
use swimlane_model::{Capture, ClockKind, ClockStep, Code, LinkKind, Note, grouped};

use super::rank;
use crate::{Basis, Link, wording};

/// The offset is judged by up to this many barriers on each side of a step, and at least three.
const BARRIERS_A_SIDE: usize = 16;
const FEWEST_BARRIERS_A_SIDE: usize = 3;
/// A step is at least this many times the scatter of the offset on both sides together.
const TIMES_THE_SCATTER: i64 = 4;
/// One algorithm's exits differ from another's by less than this.
const SMALLEST_STEP_NS: i64 = 50_000;
/// A clock that seems to step more often than this is broken in some other way.
const MOST_STEPS: usize = 16;

/// When two hosts left one barrier, each by its own clock.
#[derive(Clone, Copy)]
struct Exits {
    times: [Ticks; 2],
    is_recorded: bool,
}

impl Exits {
    fn offset_ns(&self) -> i64 {
        self.times[1] - self.times[0]
    }
}

/// A sudden change in the offset between two hosts.
struct Jump {
    hosts: [usize; 2],
    before: Exits,
    after: Exits,
    /// What the second host's clock gained on the first one's.
    by_ns: i64,
    /// Whether it cannot be calls that are paired one off, which shifts the offset by a whole call.
    rules_out_mispairing: bool,
    /// Whether no barrier nearby has the other side's offset. If one has, the cause may be a
    /// collective that has two ways of ending, and not a clock.
    is_clean: bool,
}

impl Jump {
    /// The readings of `host` between the two barriers, if it is one of the two hosts.
    fn window_of(&self, host: usize) -> Option<Span> {
        let side = self.hosts.iter().position(|&it| it == host)?;
        let (from, to) = (self.before.times[side], self.after.times[side]);
        Some(Span::new(from.min(to), from.max(to)))
    }
}

/// Whether `ranks` are on the wall clocks of several hosts. One host's ranks step together.
pub(super) fn can_step(ranks: &[Capture]) -> bool {
    ranks.iter().all(|capture| capture.clock.kind == ClockKind::Wall) && by_host(ranks).len() > 1
}

/// Takes the steps that `links` show out of `ranks`, and gives a warning for each. If the links
/// `contradict` each other, less evidence will do, which finds steps that follow close together.
pub(super) fn take_out(
    ranks: &mut [Capture],
    links: &[Link],
    contradict: bool,
    max_drift_ppm: u32,
) -> Vec<Note> {
    let largest = |(pair, exits): (_, Vec<_>)| {
        let judged_by = |barriers| {
            largest_jump(pair, &exits, barriers, max_drift_ppm)
                .filter(|jump| contradict || jump.is_clean)
        };
        judged_by(BARRIERS_A_SIDE)
            .or_else(|| contradict.then(|| judged_by(FEWEST_BARRIERS_A_SIDE + 1))?)
    };
    let hosts = by_host(ranks);
    let mut notes = Vec::new();
    while notes.len() < MOST_STEPS {
        let series = exits_by_hosts(ranks, &hosts, links);
        let mut partners = vec![0; hosts.len()];
        series.keys().flatten().for_each(|&host| partners[host] += 1);
        let mut jumps: Vec<_> = series.into_iter().filter_map(largest).collect();
        jumps.sort_by_key(|jump| Reverse(jump.by_ns.unsigned_abs()));
        // A host that stepped jumps against all its partners at once, and any other against one.
        let support = |host: usize, between: Span| {
            let windows = jumps.iter().filter_map(|jump| jump.window_of(host));
            let agreeing = windows.filter(|&window| overlap(window, between));
            2 * agreeing.fold(0_i64, |count, _| count + 1) - partners[host]
        };
        let explained = jumps.iter().find_map(|jump| {
            let steps = [0, 1].into_iter().filter_map(|side| {
                let (host, between) = (jump.hosts[side], jump.window_of(jump.hosts[side])?);
                let (step, cut) = step_of(jump, side, hosts[host].iter().map(|&at| &ranks[at]))?;
                // A jump that is still there after its step was taken out has another cause.
                let mut taken = ranks[hosts[host][0]].clock.steps.iter();
                if taken.any(|known| overlap(known.within, between)) {
                    return None;
                }
                // A quiet stretch speaks for a step forward, and nothing speaks for one back.
                Some(((support(host, between), step.by_ns > 0), (host, step, cut)))
            });
            steps.max_by_key(|&(merit, _)| merit)
        });
        let Some((_, (host, step, cut))) = explained else { break };
        notes.push(note(ranks, &hosts[host], step, cut));
        for &at in &hosts[host] {
            correct(&mut ranks[at], step, cut);
        }
    }
    notes
}

fn overlap(a: Span, b: Span) -> bool {
    a.start < b.end && b.start < a.end
}

/// The most by which the steps that were taken out can misplace two of `ranks` against each other.
pub(super) fn total_ns(ranks: &[Capture]) -> u64 {
    let steps = by_host(ranks).into_iter().flat_map(|of_host| &ranks[of_host[0]].clock.steps);
    steps.fold(0, |sum, step| sum.saturating_add(step.by_ns.unsigned_abs()))
}

/// The ranks of each host. A rank that names no host is taken to have one of its own.
fn by_host(ranks: &[Capture]) -> Vec<Vec<usize>> {
    let hosts = ranks.iter().enumerate().map(|(at, it)| (it.host.as_ref().ok_or(at), at));
    grouped(hosts).into_values().sorted_unstable().collect()
}

/// The exits of each barrier's first host with each of its others, in time order.
fn exits_by_hosts(
    ranks: &[Capture],
    hosts: &[Vec<usize>],
    links: &[Link],
) -> BTreeMap<[usize; 2], Vec<Exits>> {
    let mut host_of = vec![0; ranks.len()];
    for (host, members) in hosts.iter().enumerate() {
        members.iter().for_each(|&at| host_of[at] = host);
    }
    let mut series = BTreeMap::<_, Vec<_>>::new();
    for link in links.iter().filter(|link| link.kind == LinkKind::Barrier) {
        let ends = link.members.iter().filter_map(|member| {
            Some((host_of[member.capture], member.waiting(&ranks[member.capture])?.end))
        });
        let ends = Vec::from_iter(ends.sorted_unstable());
        let mut medians = ends.chunk_by(|a, b| a.0 == b.0).map(|ends| ends[(ends.len() - 1) / 2]);
        let Some((first, first_end)) = medians.next() else { continue };
        for (other, end) in medians {
            let exit =
                Exits { times: [first_end, end], is_recorded: link.basis == Basis::Recorded };
            series.entry([first, other]).or_default().push(exit);
        }
    }
    // Around a backward step one clock's readings are out of order, and the sum less so.
    let sum = |exit: &Exits| exit.times[0].plus(exit.times[1].0);
    series.values_mut().for_each(|exits| exits.sort_by_key(sum));
    series
}

/// The largest step in `exits`, judged by up to so many `barriers` on each side.
fn largest_jump(
    hosts: [usize; 2],
    exits: &[Exits],
    barriers: usize,
    max_drift_ppm: u32,
) -> Option<Jump> {
    let jump_at = |at: usize| {
        let (before, after) = (exits[at - 1], exits[at]);
        let elapsed_ns = (after.times[0] - before.times[0]).min(after.times[1] - before.times[1]);
        let drift_ns =
            (elapsed_ns.max(0) / 1000).saturating_mul(2 * i64::from(max_drift_ppm)) / 1000;
        let least_ns = SMALLEST_STEP_NS.saturating_add(drift_ns);
        let sudden_ns = after.offset_ns().saturating_sub(before.offset_ns());
        if sudden_ns.saturating_abs() < least_ns {
            return None;
        }
        let window = at.saturating_sub(barriers)..exits.len().min(at + barriers);
        let (old_ns, old_scatter) = level(&exits[window.start..at])?;
        let (new_ns, new_scatter) = level(&exits[at..window.end])?;
        let by_ns = new_ns.saturating_sub(old_ns);
        let noise_ns = old_scatter.saturating_add(new_scatter).saturating_mul(TIMES_THE_SCATTER);
        let is_step = by_ns.saturating_abs() > least_ns.saturating_add(noise_ns)
            && sudden_ns.abs_diff(by_ns) < by_ns.unsigned_abs() / 2;
        let is_new = |at: usize| {
            let offset_ns = exits[at].offset_ns();
            offset_ns.abs_diff(new_ns) < offset_ns.abs_diff(old_ns)
        };
        let is_clean = window.clone().all(|other| is_new(other) == (other >= at));
        let spacings = exits[window].windows(2).map(|pair| pair[1].times[0] - pair[0].times[0]);
        // Barriers of several groups may come close together, so the longer spacings count.
        let spacings = Vec::from_iter(spacings.sorted_unstable());
        let rules_out_mispairing = before.is_recorded && after.is_recorded
            || by_ns.saturating_abs() < spacings[spacings.len() * 3 / 4] / 2;
        is_step.then_some(Jump { hosts, before, after, by_ns, rules_out_mispairing, is_clean })
    };
    (1..exits.len()).filter_map(jump_at).max_by_key(|jump| jump.by_ns.unsigned_abs())
}

/// The median offset of `exits`, and the range of the middle half.
fn level(exits: &[Exits]) -> Option<(i64, i64)> {
    let mut offsets: Vec<_> = exits.iter().map(Exits::offset_ns).collect();
    offsets.sort_unstable();
    let quarter = offsets.len() / 4;
    let scatter = offsets[offsets.len() - 1 - quarter].saturating_sub(offsets[quarter]);
    Some((lower_median(offsets).filter(|_| exits.len() >= FEWEST_BARRIERS_A_SIDE)?, scatter))
}

/// The step by which the host on one `side` of `jump` would explain it, if the records of its
/// `ranks` allow that, and its last reading before the step.
fn step_of<'a>(
    jump: &Jump,
    side: usize,
    ranks: impl Iterator<Item = &'a Capture>,
) -> Option<(ClockStep, Ticks)> {
    let by_ns = if side == 1 { jump.by_ns } else { jump.by_ns.saturating_neg() };
    let between = jump.window_of(jump.hosts[side])?;
    if by_ns > 0 {
        // The step's length is an estimate, so the stretch may be a little shorter.
        let quiet = longest_quiet(ranks, between);
        let fits = quiet.length() >= by_ns - SMALLEST_STEP_NS;
        return fits.then_some((ClockStep { by_ns, within: between }, quiet.start));
    }
    // The clock showed some readings twice, so those on both sides are in doubt too.
    let within = Span::new(between.start.plus(by_ns), between.end.plus(by_ns.saturating_neg()));
    let cut = between.start.plus(between.length() / 2);
    jump.rules_out_mispairing.then_some((ClockStep { by_ns, within }, cut))
}

/// The longest part of `window` in which no task of `ranks` starts or ends.
fn longest_quiet<'a>(ranks: impl Iterator<Item = &'a Capture>, window: Span) -> Span {
    let spans = ranks.flat_map(|capture| capture.tasks.iter().filter_map(|task| task.span));
    let times = spans.chain([window]).flat_map(|span| [span.start, span.end]);
    let inside = times.filter(|time| (window.start..=window.end).contains(time));
    let gaps = inside.sorted_unstable().tuple_windows().map(|(from, to)| Span::new(from, to));
    gaps.max_by_key(|gap| gap.length()).unwrap_or(window)
}

/// Gives `capture` the readings that its clock would have shown without `step`.
fn correct(capture: &mut Capture, step: ClockStep, cut: Ticks) {
    capture.clock.steps.push(step);
    let unstepped = |time: Ticks| match time <= cut {
        true => time,
        false => time.plus(step.by_ns.saturating_neg()).clamp(cut, Ticks::MAX),
    };
    capture.move_own_times(unstepped);
}

fn note(ranks: &[Capture], of_host: &[usize], step: ClockStep, cut: Ticks) -> Note {
    let first = &ranks[of_host[0]];
    let host = first.host.as_ref().map(|host| format!(" (host {host})")).unwrap_or_default();
    let message = format!(
        "the wall clock of {}{host} stepped {} by about {} against the others', about {} into \
         the trace. The step is taken out of the later times. Records near it may be on its wrong \
         side, so the bound includes its length",
        wording::ranks(&Vec::from_iter(of_host.iter().map(|&at| rank(&ranks[at])))),
        if step.by_ns > 0 { "forward" } else { "back" },
        duration(step.by_ns.unsigned_abs()),
        duration(first.clock.extent.map_or(0, |extent| cut - extent.start)),
    );
    Note::warning(Code::ClockStep, message)
}
