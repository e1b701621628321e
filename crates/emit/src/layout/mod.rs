//! Turns a sheet's bars into begin and end events that Perfetto cannot misread.
//!
//! An end closes the innermost open slice of its track, so bars that cross would silently swap
//! their ends. Each track is therefore a stack of *levels*: Perfetto tracks that the UI shows as
//! one row. A bar goes to a level where it nests.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::mem::take;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use swimlane_model::{Id, Table};

use crate::sheet::{Attachment, Bar, BarId, Content, Sheet, TrackId, TrackKind};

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

/// Some of a sheet's events, in time order.
#[derive(Debug, Default)]
pub(crate) struct Stretch {
    /// The track and uuid of each level that no earlier stretch had. The first has one for each track.
    pub(crate) new_levels: Vec<(TrackId, u64)>,
    pub(crate) events: Vec<Event>,
}

/// Sorts the bars and samples of `sheet`, which voids its earlier [`BarId`]s.
pub(crate) fn sort(sheet: &mut Sheet<'_>) {
    sheet.bars.par_sort_unstable_by_key(Bar::order);
    sheet.samples.par_sort_by_key(|sample| sample.at);
}

/// Lays out a sorted sheet, `bars` bars at a time. There is at least one stretch.
pub(crate) fn lay_out<'a>(sheet: &'a Sheet<'a>, bars: usize) -> impl Iterator<Item = Stretch> {
    let mut sweep = Sweep::new(sheet);
    let mut rest = sheet.bars.entries();
    (0..sheet.bars.len().div_ceil(bars).max(1)).map(move |_| {
        sweep.stretch.events.reserve(2 * bars.min(rest.len()));
        for (id, bar) in rest.by_ref().take(bars) {
            sweep.close_until(bar.span.start);
            sweep.open(id, bar);
        }
        if rest.len() == 0 {
            sweep.close_until(i64::MAX);
        }
        take(&mut sweep.stretch)
    })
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
    levels: Table<Level>,
    /// What is not yet handed out.
    stretch: Stretch,
    rows: Vec<Row>,
    /// The open bars, by when they are over.
    open: BinaryHeap<Reverse<(i64, LevelId, BarId)>>,
    /// The level of each bar that has an instant inside it, once it is known.
    holders: FxHashMap<Content, Option<LevelId>>,
}

impl<'a> Sweep<'a> {
    fn new(sheet: &'a Sheet<'a>) -> Self {
        let held = sheet.holders();
        let mut sweep = Self {
            sheet,
            levels: Table::default(),
            stretch: Stretch::default(),
            rows: sheet.tracks.iter().map(|_| Row::default()).collect(),
            open: BinaryHeap::new(),
            holders: held.map(|holder| (holder, None)).collect(),
        };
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
        let level = self.levels.push(Level { track, uuid, open: Vec::new(), nests });
        self.stretch.new_levels.push((track, uuid));
        if nests {
            row.nesting.push(level);
        }
        level
    }

    fn release(&mut self, id: LevelId) {
        let level = &self.levels[id];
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
        self.levels[level].open.push(until);
        self.open.push(Reverse((until, level, id)));
        self.stretch.events.push(Event { bar: id, ends: false, level: self.levels[level].uuid });
    }

    fn find_level(&mut self, bar: &Bar, until: i64) -> LevelId {
        let levels = &self.levels;
        let row = &mut self.rows[bar.track.index()];
        let of_holder = self
            .sheet
            .attachments(bar)
            .find_map(Attachment::holder)
            .and_then(|holder| *self.holders.get(&holder)?)
            .filter(|&level| !levels[level].open.is_empty());
        let mut candidates = of_holder.into_iter().chain(row.nesting.iter().copied());
        candidates
            .find(|&level| levels[level].takes(until))
            .or_else(|| row.free.pop().map(|Reverse(level)| level))
            .unwrap_or_else(|| self.add_level(bar.track, self.sheet.ids.nth(self.levels.len())))
    }

    fn close_until(&mut self, now: i64) {
        while let Some(&Reverse((until, level, bar))) = self.open.peek()
            && until <= now
        {
            self.open.pop();
            self.levels[level].open.pop();
            self.release(level);
            let span = self.sheet.bars[bar].span;
            if span.start < span.end {
                self.stretch.events.push(Event { bar, ends: true, level: self.levels[level].uuid });
            }
        }
    }
}

#[cfg(test)]
mod tests;
