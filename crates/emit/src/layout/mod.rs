//! Turns a sheet's bars into begin and end events that Perfetto cannot misread.
//!
//! An end closes the innermost open slice of its track, so bars that cross would silently swap
//! their ends. Each track is therefore a stack of *levels*: Perfetto tracks that the UI shows as
//! one row. A bar goes to a level where it nests.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use swimlane_capture::{Id, Table};

use crate::sheet::{Attachment, Bar, BarId, Content, Sheet, TrackId, TrackKind};

/// Perfetto garbles slices that lie more than 512 deep.
const MAX_DEPTH: usize = 500;
/// Only a track's first levels are searched for a place to nest, which keeps layout linear.
const NESTING_LEVELS: usize = 8;

pub(crate) type LevelId = Id<Level>;

/// One Perfetto track.
#[derive(Debug)]
pub(crate) struct Level {
    pub(crate) track: TrackId,
    pub(crate) uuid: u64,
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
    /// Twice the level's index, plus one for an end. A trace has two of these a slice.
    place: u32,
}

impl Event {
    fn new(bar: BarId, level: LevelId, ends: bool) -> Self {
        // Memory ends long before two billion levels.
        Self { bar, place: u32::try_from(2 * level.index() + usize::from(ends)).unwrap_or(0) }
    }

    /// The position of its level in [`Layout::levels`].
    pub(crate) fn level(self) -> usize {
        self.place as usize / 2
    }

    pub(crate) fn ends(self) -> bool {
        self.place % 2 == 1
    }
}

/// A sheet's events in time order, and the levels that they are on.
#[derive(Debug, Default)]
pub(crate) struct Layout {
    /// Every track has at least one.
    pub(crate) levels: Table<Level>,
    pub(crate) events: Vec<Event>,
}

/// Sorts the bars and samples of `sheet`, which voids its earlier [`BarId`]s, and lays them out.
pub(crate) fn lay_out(sheet: &mut Sheet<'_>) -> Layout {
    sheet.bars.par_sort_unstable_by_key(Bar::order);
    sheet.samples.par_sort_by_key(|sample| sample.at);
    let mut sweep = Sweep::new(sheet);
    for (id, bar) in sheet.bars.entries() {
        sweep.close_until(bar.span.start);
        sweep.open(id, bar);
    }
    sweep.close_until(i64::MAX);
    sweep.layout
}

/// The levels of one track.
#[derive(Default)]
struct Row {
    nesting: Vec<LevelId>,
    /// Those that take one bar at a time, and have none now.
    free: BinaryHeap<Reverse<LevelId>>,
}

struct Sweep<'a> {
    sheet: &'a Sheet<'a>,
    layout: Layout,
    rows: Vec<Row>,
    /// The open bars, by when they are over.
    open: BinaryHeap<Reverse<(i64, LevelId, BarId)>>,
    /// The level of each bar that has an instant inside it, once it is known.
    holders: FxHashMap<Content, Option<LevelId>>,
}

impl<'a> Sweep<'a> {
    fn new(sheet: &'a Sheet<'a>) -> Self {
        let held = sheet.bars.iter().filter_map(|bar| holder(sheet, bar));
        let mut sweep = Self {
            sheet,
            layout: Layout::default(),
            rows: sheet.tracks.iter().map(|_| Row::default()).collect(),
            open: BinaryHeap::new(),
            holders: held.map(|holder| (holder, None)).collect(),
        };
        sweep.layout.events.reserve_exact(2 * sheet.bars.len());
        for (id, track) in sheet.tracks.entries() {
            let level = sweep.add_level(id, track.uuid);
            sweep.release(level);
        }
        sweep
    }

    fn add_level(&mut self, track: TrackId, uuid: u64) -> LevelId {
        let row = &mut self.rows[track.index()];
        let packed = matches!(self.sheet.tracks[track].kind, TrackKind::Packed);
        let nests = !packed && row.nesting.len() < NESTING_LEVELS;
        let level = self.layout.levels.push(Level { track, uuid, open: Vec::new(), nests });
        if nests {
            row.nesting.push(level);
        }
        level
    }

    fn release(&mut self, id: LevelId) {
        let level = &self.layout.levels[id];
        if !level.nests && level.open.is_empty() {
            self.rows[level.track.index()].free.push(Reverse(id));
        }
    }

    fn open(&mut self, id: BarId, bar: &Bar) {
        // Perfetto nests the instants of one nanosecond in each other, so they count as open.
        let until = bar.span.end.max(bar.span.start.saturating_add(1));
        let level = self.find_level(bar, until);
        if let Some(known) = self.holders.get_mut(&bar.content) {
            *known = Some(level);
        }
        self.layout.levels[level].open.push(until);
        self.open.push(Reverse((until, level, id)));
        self.layout.events.push(Event::new(id, level, false));
    }

    fn find_level(&mut self, bar: &Bar, until: i64) -> LevelId {
        let levels = &self.layout.levels;
        let row = &mut self.rows[bar.track.index()];
        let of_holder = holder(self.sheet, bar)
            .and_then(|holder| *self.holders.get(&holder)?)
            .filter(|&level| !levels[level].open.is_empty());
        let mut candidates = of_holder.into_iter().chain(row.nesting.iter().copied());
        candidates
            .find(|&level| levels[level].takes(until))
            .or_else(|| row.free.pop().map(|Reverse(level)| level))
            .unwrap_or_else(|| {
                self.add_level(bar.track, self.sheet.ids.nth(self.layout.levels.len()))
            })
    }

    fn close_until(&mut self, now: i64) {
        while let Some(&Reverse((until, level, bar))) = self.open.peek()
            && until <= now
        {
            self.open.pop();
            self.layout.levels[level].open.pop();
            self.release(level);
            let span = self.sheet.bars[bar].span;
            if span.start < span.end {
                self.layout.events.push(Event::new(bar, level, true));
            }
        }
    }
}

/// The bar that `bar` belongs in.
fn holder(sheet: &Sheet<'_>, bar: &Bar) -> Option<Content> {
    sheet.attachments(bar).find_map(|attachment| match attachment {
        Attachment::Inside(holder) => Some(holder),
        _ => None,
    })
}

#[cfg(test)]
mod tests;
