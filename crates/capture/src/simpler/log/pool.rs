//! Some invocations of one process, and ways to find the few that can suit a capture.
//!
//! A long job has a capture for each of thousands of invocations, so no capture may try them all.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use swimlane_clock::{Span, Ticks};

use super::invocation::Invocation;

/// This many invocations are quickly tried one by one.
pub(in crate::simpler) const FEW: usize = 64;

/// Something that both a capture and its invocation may have recorded.
#[derive(Clone, Copy)]
pub(in crate::simpler) enum SearchKey {
    HostTime,
    Epoch,
    Cycles,
}

impl SearchKey {
    const ALL: [Self; 3] = [Self::HostTime, Self::Epoch, Self::Cycles];

    fn range(self, invocation: &Invocation) -> Option<Span> {
        match self {
            Self::HostTime => invocation.root.map(|root| root.span.hull(invocation.window.span)),
            Self::Epoch => invocation.epoch.and_then(Ticks::checked).map(|it| Span::new(it, it)),
            Self::Cycles => invocation.cycles.map(|(cycles, _)| cycles),
        }
    }
}

/// Indexes into a log's invocations, which every method is given. Never empty.
#[derive(Debug)]
pub(in crate::simpler) struct InvocationPool {
    pub(in crate::simpler) pid: u64,
    /// In the order of their windows' starts.
    pub(in crate::simpler) members: Vec<usize>,
    by_key: OnceLock<[Ranges; 3]>,
    by_room: OnceLock<Vec<usize>>,
}

impl InvocationPool {
    /// A pool for each process among `indexes`, by pid.
    pub(in crate::simpler) fn split(
        indexes: impl IntoIterator<Item = usize>,
        all: &[Invocation],
    ) -> Vec<Arc<Self>> {
        let mut processes = BTreeMap::<u64, Vec<usize>>::new();
        for index in indexes {
            processes.entry(all[index].pid()).or_default().push(index);
        }
        let pool = |(pid, mut members): (u64, Vec<usize>)| {
            members.sort_unstable();
            members.dedup();
            Arc::new(Self { pid, members, by_key: OnceLock::new(), by_room: OnceLock::new() })
        };
        processes.into_iter().map(pool).collect()
    }

    /// The members whose windows start inside `span`.
    pub(in crate::simpler) fn starting_in(&self, span: Span, all: &[Invocation]) -> &[usize] {
        let start = |&index: &usize| all[index].window.span.start;
        let rest = &self.members[self.members.partition_point(|it| start(it) < span.start)..];
        &rest[..rest.partition_point(|it| start(it) <= span.end)]
    }

    /// A short list of members that includes every one whose logged ranges overlap all of `keys`.
    /// Gives nothing if no single key narrows the pool down to [`FEW`].
    pub(in crate::simpler) fn narrow_down(
        &self,
        keys: &[(SearchKey, Span)],
        all: &[Invocation],
    ) -> Option<Vec<usize>> {
        if self.members.len() <= FEW {
            return Some(self.members.clone());
        }
        let index = || SearchKey::ALL.map(|key| Ranges::new(key, &self.members, all));
        keys.iter()
            .find_map(|&(key, span)| self.by_key.get_or_init(index)[key as usize].narrow_down(span))
    }

    /// The members with at least `least` nanoseconds of room, tightest first, or else the roomiest.
    pub(in crate::simpler) fn with_room(&self, least: i64, all: &[Invocation]) -> &[usize] {
        let sorted = self.by_room.get_or_init(|| {
            let mut members = self.members.clone();
            members.sort_by_key(|&index| all[index].room());
            members
        });
        &sorted[sorted.partition_point(|&index| all[index].room() < least).min(sorted.len() - 1)..]
    }
}

/// Invocations by the range that they logged for one key.
#[derive(Debug, Default)]
struct Ranges {
    /// Each range's start, in order.
    starts: Vec<(Ticks, usize)>,
    longest: i64,
    /// Those that logged none.
    unknown: Vec<usize>,
}

impl Ranges {
    fn new(key: SearchKey, members: &[usize], all: &[Invocation]) -> Self {
        let mut ranges = Self::default();
        for &index in members {
            match key.range(&all[index]) {
                Some(range) => {
                    ranges.starts.push((range.start, index));
                    ranges.longest = ranges.longest.max(range.length());
                }
                None => ranges.unknown.push(index),
            }
        }
        ranges.starts.sort_unstable();
        ranges
    }

    /// Those that may overlap `span`, if they are few.
    fn narrow_down(&self, span: Span) -> Option<Vec<usize>> {
        let earliest = span.start.plus(-self.longest);
        let rest = &self.starts[self.starts.partition_point(|&(start, _)| start < earliest)..];
        let near = &rest[..rest.partition_point(|&(start, _)| start <= span.end)];
        let indexes = near.iter().map(|(_, index)| index).chain(&self.unknown);
        (near.len() + self.unknown.len() <= FEW).then(|| indexes.copied().collect())
    }
}
