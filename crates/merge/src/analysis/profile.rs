//! What one rank spent any stretch of time on.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};
use swimlane_clock::{Span, Time};

use super::activity::{Division, union};
use super::{Activity, Rank};

/// One rank's time, indexed so that a stretch costs no more than the tasks in it.
pub(super) struct Profile<'a> {
    rank: &'a Rank<'a>,
    /// When a kernel other than a wait or a collective was at work.
    work: Cover,
    idle: Cover,
    exposed: Cover,
    waits: Cover,
    /// Most ranks are never asked about their kernels.
    kernels: OnceCell<Kernels<'a>>,
}

/// The nanoseconds of a stretch, by what they went on.
#[derive(Clone, Copy, Default)]
pub(super) struct Spent {
    pub(super) compute: i64,
    pub(super) idle: i64,
}

impl Spent {
    /// The time that was the rank's own to spend.
    pub(super) fn busy(self) -> i64 {
        self.compute.saturating_add(self.idle)
    }

    pub(super) fn less(self, other: Self) -> Self {
        Self {
            compute: self.compute.saturating_sub(other.compute),
            idle: self.idle.saturating_sub(other.idle),
        }
    }
}

impl<'a> Profile<'a> {
    pub(super) fn new(rank: &'a Rank<'a>, division: &Division) -> Self {
        let Division { pieces, own_work } = division;
        let of_kind = |wanted| {
            Cover::new(pieces.iter().filter(|(kind, _)| *kind == wanted).map(|&(_, span)| span))
        };
        Self {
            rank,
            work: Cover::new(own_work.iter().copied()),
            idle: of_kind(Activity::Idle),
            exposed: of_kind(Activity::Wait),
            waits: Cover::new(rank.waiting.stays.iter().map(|stay| rank.own().span(stay.waited))),
            kernels: OnceCell::new(),
        }
    }

    pub(super) fn spent(&self, stretch: Span<Time>) -> Spent {
        let (idle, exposed) = (self.idle.within(stretch), self.exposed.within(stretch));
        Spent { compute: stretch.length() - idle - exposed, idle }
    }

    /// The same without transfers, which a late rank overlaps more of than those that wait for it.
    pub(super) fn own(&self, stretch: Span<Time>) -> Spent {
        Spent { compute: self.work.within(stretch), idle: self.idle.within(stretch) }
    }

    /// Whether a kernel of its own ran up to `time`, or through it.
    pub(super) fn is_at_work_before(&self, time: Time) -> bool {
        self.work.last_before(time).is_some_and(|last| self.work.spans[last].end >= time)
    }

    /// The waiting during which it also computed.
    pub(super) fn hidden_wait(&self, stretch: Span<Time>) -> i64 {
        self.waits.within(stretch) - self.exposed.within(stretch)
    }

    /// The wall time of each kernel that starts or ends in `stretch`. Tasks of one name that
    /// overlap count once.
    pub(super) fn kernels(&self, stretch: Span<Time>) -> FxHashMap<&'a str, i64> {
        let Kernels { edges, covers } = self.kernels.get_or_init(|| Kernels::new(self.rank));
        let edges = &edges[edges.partition_point(|&(time, _)| time < stretch.start)..];
        let inside = edges.iter().take_while(|&&(time, _)| time <= stretch.end);
        let seen: FxHashSet<_> = inside.map(|&(_, kernel)| kernel).collect();
        seen.into_iter().map(|at| (covers[at].0, covers[at].1.within(stretch))).collect()
    }
}

/// The tasks that are not waits, by name.
struct Kernels<'a> {
    covers: Vec<(&'a str, Cover)>,
    /// In order, each time at which one of `covers` starts or ends.
    edges: Vec<(Time, usize)>,
}

impl<'a> Kernels<'a> {
    fn new(rank: &'a Rank<'a>) -> Self {
        let mut spans = FxHashMap::<_, Vec<_>>::default();
        let tasks = rank.placed.capture.tasks.ids();
        for task in tasks.filter(|&task| rank.waiting.stay(task).is_none()) {
            spans.entry(rank.name(task)).or_default().extend(rank.placed.task_span(task));
        }
        let covers = spans.into_iter().map(|(name, spans)| (name, Cover::new(spans.into_iter())));
        let covers: Vec<_> = covers.collect();
        let mut edges = Vec::new();
        for (at, (_, cover)) in covers.iter().enumerate() {
            edges.extend(cover.spans.iter().flat_map(|span| [(span.start, at), (span.end, at)]));
        }
        edges.sort_unstable();
        Self { covers, edges }
    }
}

/// A set of instants.
struct Cover {
    /// In order, with no overlap.
    spans: Vec<Span<Time>>,
    /// For each span, the length of those before it.
    before: Vec<i64>,
}

impl Cover {
    fn new(spans: impl Iterator<Item = Span<Time>>) -> Self {
        let spans = union(spans);
        let before = spans.iter().scan(0_i64, |sum, span| {
            Some(std::mem::replace(sum, sum.saturating_add(span.length())))
        });
        Self { before: before.collect(), spans }
    }

    fn within(&self, stretch: Span<Time>) -> i64 {
        self.until(stretch.end) - self.until(stretch.start)
    }

    /// The last span that starts before `time`.
    fn last_before(&self, time: Time) -> Option<usize> {
        self.spans.partition_point(|span| span.start < time).checked_sub(1)
    }

    fn until(&self, time: Time) -> i64 {
        self.last_before(time).map_or(0, |last| {
            let span = self.spans[last];
            self.before[last].saturating_add(span.end.min(time) - span.start)
        })
    }
}
