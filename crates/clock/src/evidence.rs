//! Clocks, and what is known about the order of their readings.

use crate::contradiction::{self, Contradiction};
use crate::graph::Graph;
use crate::solution::Solution;
use crate::time::{Anchor, Rate, Span, Ticks};

/// Names a clock of the [`Evidence`] that gave it out, and of that evidence's clones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClockId(pub(crate) usize);

impl ClockId {
    /// The instant at which this clock reached `ticks`.
    pub fn at(self, ticks: Ticks) -> Reading {
        Reading { clock: self, ticks }
    }
}

/// The instant at which a clock reached a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reading {
    /// The clock that was read.
    pub clock: ClockId,
    /// What it showed.
    pub ticks: Ticks,
}

/// A counter that runs at nearly a known rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clock {
    /// Its nominal frequency.
    pub rate: Rate,
    /// The most by which a true length differs from the nominal one. Capped at a million.
    pub max_drift_ppm: u32,
    /// The readings that will be drawn. Bounds hold over all of them.
    pub extent: Span,
    /// What is known of its origin.
    pub start: Start,
}

/// What is known of a clock's origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// Its readings are the timeline, so it does not drift. There is at most one: any further
    /// clock that claims this counts as [`Start::Nominal`].
    Reference,
    /// Nothing: a device counter, or another host's monotonic clock.
    Free,
    /// Its nominal time is a starting position, not evidence: a wall clock.
    Nominal,
}

/// One call's worth of evidence. Lists are sorted, so that equal claims compare equal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Claim {
    Anchors { host: ClockId, device: ClockId, opening: Vec<Anchor>, closing: Vec<Anchor> },
    Order { earlier: Reading, later: Reading },
    Link { starts: Vec<Reading>, ends: Vec<Reading>, leaves: Vec<Reading> },
}

/// Clocks and statements about them. `L` labels a statement, to name it in a [`Contradiction`].
#[derive(Clone, Debug)]
pub struct Evidence<L> {
    clocks: Vec<Clock>,
    statements: Vec<(Claim, L)>,
}

impl<L> Default for Evidence<L> {
    fn default() -> Self {
        Self { clocks: Vec::new(), statements: Vec::new() }
    }
}

impl<L: Clone> Evidence<L> {
    /// No clocks and no statements.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a clock that nothing ties to the others yet.
    pub fn add_clock(&mut self, clock: Clock) -> ClockId {
        self.clocks.push(clock);
        ClockId(self.clocks.len() - 1)
    }

    /// States that `earlier` came no later than `later`.
    pub fn order(&mut self, earlier: Reading, later: Reading, label: L) {
        self.statements.push((Claim::Order { earlier, later }, label));
    }

    /// States that `device` was read inside each of these brackets of `host`, and that between
    /// the two groups it kept a steady rate, to within 5 ppm. Either group may be empty.
    pub fn anchors(
        &mut self,
        host: ClockId,
        device: ClockId,
        opening: &[Anchor],
        closing: &[Anchor],
        label: L,
    ) {
        let (opening, closing) = (sorted(opening), sorted(closing));
        self.statements.push((Claim::Anchors { host, device, opening, closing }, label));
    }

    /// States that none of `ends` came before any of `starts`.
    ///
    /// `leaves` are readings that are expected to be simultaneous. They guide the drawing, and no
    /// bound rests on them. A link without starts or without ends says nothing.
    pub fn link(&mut self, starts: &[Reading], ends: &[Reading], leaves: &[Reading], label: L) {
        if !starts.is_empty() && !ends.is_empty() {
            let (starts, ends, leaves) = (sorted(starts), sorted(ends), sorted(leaves));
            self.statements.push((Claim::Link { starts, ends, leaves }, label));
        }
    }

    /// Checks that the statements can all hold. The result does not depend on their order.
    ///
    /// # Errors
    ///
    /// If they cannot, a few statements that are at odds.
    pub fn solve(&self) -> Result<Solution, Contradiction<L>> {
        let mut statements: Vec<_> = self.statements.iter().collect();
        statements.sort_by_key(|(claim, _)| claim);
        let claims: Vec<_> = statements.iter().map(|(claim, _)| claim).collect();
        let graph = Graph::new(&self.clocks, &claims);
        match contradiction::find(&graph) {
            None => Ok(Solution::new(graph)),
            Some(found) => Err(contradiction::shorten(&self.clocks, &claims, found)
                .relabel(|claim| statements[claim].1.clone())),
        }
    }
}

fn sorted<T: Copy + Ord>(items: &[T]) -> Vec<T> {
    let mut items = items.to_vec();
    items.sort_unstable();
    items
}
