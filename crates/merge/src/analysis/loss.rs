//! Where the late rank lost its time.
//!
//! Its lead at a link built up since the ranks were last in step: at the previous link where
//! somebody waited, or at launch. That stretch is compared with the same stretch on the rank that
//! came second-last, so the differences add up to the lead.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use swimlane_capture::TaskId;
use swimlane_clock::{Span, Time};

use super::blame::Charge;
use super::history::History;
use super::outcome::Judged;
use super::{Activity, Analysis, Loss, Losses, Moment, Rank};

/// `charges` are those of one rank, in time order.
pub(super) fn explain(charges: &[Charge], history: &History<'_>, analysis: &Analysis) -> Losses {
    let mut readers = FxHashMap::default();
    let (mut own, mut peers) = (Tally::default(), Tally::default());
    let (mut launch_ns, mut later_exit_ns) = (0, 0_i64);
    for (turn, charge) in charges.iter().enumerate() {
        let Judged { last, runner_up, lead_ns, .. } = history.judged[charge.link];
        let launch = |at: Moment| analysis.ranks[at.rank].span.map_or(at.time, |span| span.start);
        let exits = (history.start_of(charge.link))
            .map(|exit| (exit.time, history.peer_start_of(charge.link).unwrap_or(exit).time));
        let (from, peer_from) = exits.unwrap_or((launch(last), launch(runner_up)));
        // The part of the lead that was there before the stretch began.
        let longer_ns = (last.time - from).saturating_sub(runner_up.time - peer_from);
        let head_ns = lead_ns.saturating_sub(longer_ns).saturating_sub(charge.inherited_ns);
        if exits.is_some() {
            later_exit_ns = later_exit_ns.saturating_add(head_ns);
        } else if turn == 0 {
            launch_ns = head_ns.clamp(0, charge.ns);
        }
        for (to, from, tally) in [(last, from, &mut own), (runner_up, peer_from, &mut peers)] {
            let new = || Reader::new(&history.ranks[to.rank], &analysis.activity[to.rank]);
            readers.entry(to.rank).or_insert_with(new).read(Span::new(from, to.time), tally);
        }
    }

    let lost =
        |activity: Activity| own.activity[activity as usize] - peers.activity[activity as usize];
    let loss = |(&name, &late_ns): (&&str, &i64)| {
        let peer_ns = peers.kernels.get(name).copied().unwrap_or(0);
        (late_ns > peer_ns).then(|| Loss { name: name.to_owned(), late_ns, peer_ns })
    };
    let mut kernels: Vec<_> = own.kernels.iter().filter_map(loss).collect();
    kernels.sort_by_cached_key(|loss| (Reverse(loss.late_ns - loss.peer_ns), loss.name.clone()));
    Losses {
        launch_ns,
        compute_ns: lost(Activity::Compute),
        idle_ns: lost(Activity::Idle),
        upstream_ns: lost(Activity::Wait).saturating_add(later_exit_ns),
        kernels,
    }
}

/// Wall time by activity and by kernel name.
#[derive(Default)]
struct Tally<'a> {
    activity: [i64; 3],
    kernels: FxHashMap<&'a str, i64>,
}

/// Goes through one rank's time once, from left to right, so that nothing is counted twice.
struct Reader<'a> {
    rank: &'a Rank<'a>,
    activity: &'a [(Activity, Span<Time>)],
    /// The tasks that are not waits, by start.
    tasks: Vec<(Span<Time>, TaskId)>,
    read_until: Option<Time>,
    /// By name, how far it has been counted. Tasks of one name that overlap count once.
    counted_until: FxHashMap<&'a str, Time>,
}

impl<'a> Reader<'a> {
    fn new(rank: &'a Rank<'a>, activity: &'a [(Activity, Span<Time>)]) -> Self {
        let work =
            rank.placed.capture.tasks.ids().filter(|&task| rank.waiting.stay(task).is_none());
        let mut tasks: Vec<_> =
            work.filter_map(|task| Some((rank.placed.task_span(task)?, task))).collect();
        tasks.sort_unstable();

        Self { rank, activity, tasks, read_until: None, counted_until: FxHashMap::default() }
    }

    fn read(&mut self, stretch: Span<Time>, tally: &mut Tally<'a>) {
        let from = self.read_until.map_or(stretch.start, |until| until.max(stretch.start));
        let to = stretch.end.max(from);
        self.read_until = Some(to);
        let add = |sum: &mut i64, start: Time, end: Time| {
            *sum = sum.saturating_add((end.min(to) - start.max(from)).max(0));
        };

        let pieces = &self.activity[self.activity.partition_point(|(_, span)| span.end <= from)..];
        for (activity, span) in pieces.iter().take_while(|(_, span)| span.start < to) {
            add(&mut tally.activity[*activity as usize], span.start, span.end);
        }
        let tasks = &self.tasks[self.tasks.partition_point(|(span, _)| span.start < from)..];
        for &(span, task) in tasks.iter().take_while(|(span, _)| span.start < to) {
            let name = self.rank.name(task);
            let counted = self.counted_until.entry(name).or_insert(span.start);
            add(tally.kernels.entry(name).or_default(), span.start.max(*counted), span.end);
            *counted = span.end.min(to).max(*counted);
        }
    }
}
