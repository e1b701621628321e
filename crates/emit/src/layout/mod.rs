//! Turns a section's bars into begin and end events that Perfetto cannot misread.
//!
//! An end closes the innermost open slice of its track, so bars that cross would silently swap
//! their ends. Each track is therefore a stack of *levels*: Perfetto tracks that the UI shows as
//! one row. A bar goes to the first level where it nests.
//!
//! For example, 100-300 and 200-400 cross, so the second opens a new level. A bar at 150-250 would
//! nest in the first, and stays on its level.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::mem::take;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use swimlane_model::{Id, Table};

use crate::section::{Attachment, Bar, BarId, Content, Section, TrackId, TrackKind};

/// Perfetto garbles slices that lie more than 512 deep.
const MAX_DEPTH: usize = 500;
/// Only a track's first levels are searched for a place to nest, which keeps layout linear.
const NESTING_LEVELS: usize = 8;

type LevelId = Id<Level>;

/// One Perfetto track.
struct Level {
    track: TrackId,
    uuid: u64,
    /// When each open bar is over, from outer to inner.
    open: Vec<i64>,
    nests: bool,
}

impl Level {
    fn takes(&self, until: i64) -> bool {
        self.open.len() < MAX_DEPTH && self.open.last().is_none_or(|&outer| until <= outer)
    }
}

/// The begin or the end of a bar.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Event {
    pub(crate) bar: BarId,
    pub(crate) ends: bool,
    /// The uuid of its level.
    pub(crate) level: u64,
}

/// Some of a section's events, in time order.
#[derive(Debug, Default)]
pub(crate) struct EventChunk {
    /// The track and uuid of each level that no earlier chunk had. The first has one for each
    /// track.
    pub(crate) new_levels: Vec<(TrackId, u64)>,
    pub(crate) events: Vec<Event>,
}

/// Sorts the bars and samples of `section`, which voids its earlier [`BarId`]s.
pub(crate) fn sort(section: &mut Section<'_>) {
    section.bars.par_sort_unstable_by_key(Bar::order);
    section.samples.par_sort_by_key(|sample| sample.at);
}

/// Lays out a sorted section, `bars` bars at a time. There is at least one chunk.
pub(crate) fn lay_out<'a>(
    section: &'a Section<'a>,
    bars: usize,
) -> impl Iterator<Item = EventChunk> {
    let mut sweep = Sweep::new(section);
    let mut rest = section.bars.entries();
    (0..section.bars.len().div_ceil(bars).max(1)).map(move |_| {
        sweep.chunk.events.reserve(2 * bars.min(rest.len()));
        for (id, bar) in rest.by_ref().take(bars) {
            sweep.close_until(bar.span.start);
            sweep.open(id, bar);
        }
        if rest.len() == 0 {
            sweep.close_until(i64::MAX);
        }
        take(&mut sweep.chunk)
    })
}

/// The levels of one track.
#[derive(Default)]
struct TrackLevels {
    nesting: Vec<LevelId>,
    /// Those that take one bar at a time, and have none now.
    free: BinaryHeap<Reverse<LevelId>>,
}

struct Sweep<'a> {
    section: &'a Section<'a>,
    levels: Table<Level>,
    /// What is not yet handed out.
    chunk: EventChunk,
    tracks: Vec<TrackLevels>,
    /// The open bars, by when they are over.
    open: BinaryHeap<Reverse<(i64, LevelId, BarId)>>,
    /// The level of each bar that has an instant inside it, once it is known.
    containers: FxHashMap<Content, Option<LevelId>>,
}

impl<'a> Sweep<'a> {
    fn new(section: &'a Section<'a>) -> Self {
        let held = section.containers();
        let mut sweep = Self {
            section,
            levels: Table::default(),
            chunk: EventChunk::default(),
            tracks: section.tracks.iter().map(|_| TrackLevels::default()).collect(),
            open: BinaryHeap::new(),
            containers: held.map(|container| (container, None)).collect(),
        };
        for (id, track) in section.tracks.entries() {
            let level = sweep.add_level(id, track.uuid);
            sweep.release(level);
        }
        sweep
    }

    fn add_level(&mut self, track: TrackId, uuid: u64) -> LevelId {
        let own_levels = &mut self.tracks[track.index()];
        let packed = matches!(self.section.tracks[track].kind, TrackKind::Packed);
        let nests = !packed && own_levels.nesting.len() < NESTING_LEVELS;
        let level = self.levels.push(Level { track, uuid, open: Vec::new(), nests });
        self.chunk.new_levels.push((track, uuid));
        if nests {
            own_levels.nesting.push(level);
        }
        level
    }

    fn release(&mut self, id: LevelId) {
        let level = &self.levels[id];
        if !level.nests && level.open.is_empty() {
            self.tracks[level.track.index()].free.push(Reverse(id));
        }
    }

    fn open(&mut self, id: BarId, bar: &Bar) {
        // Perfetto nests the instants of one nanosecond in each other, so they count as open.
        let until = bar.span.end.max(bar.span.start.saturating_add(1));
        let level = self.find_level(bar, until);
        if let Some(known) = self.containers.get_mut(&bar.content) {
            *known = Some(level);
        }
        self.levels[level].open.push(until);
        self.open.push(Reverse((until, level, id)));
        self.chunk.events.push(Event { bar: id, ends: false, level: self.levels[level].uuid });
    }

    fn find_level(&mut self, bar: &Bar, until: i64) -> LevelId {
        let levels = &self.levels;
        let own_levels = &mut self.tracks[bar.track.index()];
        let of_container = self
            .section
            .attachments(bar)
            .find_map(Attachment::container)
            .and_then(|container| *self.containers.get(&container)?)
            .filter(|&level| !levels[level].open.is_empty());
        let mut candidates = of_container.into_iter().chain(own_levels.nesting.iter().copied());
        candidates
            .find(|&level| levels[level].takes(until))
            .or_else(|| own_levels.free.pop().map(|Reverse(level)| level))
            .unwrap_or_else(|| self.add_level(bar.track, self.section.ids.nth(self.levels.len())))
    }

    fn close_until(&mut self, now: i64) {
        while let Some(&Reverse((until, level, bar))) = self.open.peek()
            && until <= now
        {
            self.open.pop();
            self.levels[level].open.pop();
            self.release(level);
            let span = self.section.bars[bar].span;
            if span.start < span.end {
                self.chunk.events.push(Event { bar, ends: true, level: self.levels[level].uuid });
            }
        }
    }
}

#[cfg(test)]
mod tests;
