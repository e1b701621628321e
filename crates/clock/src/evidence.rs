//! Clocks, and what is known about the order of their readings.

use itertools::Itertools;

use crate::contradiction::{self, Contradiction};
use crate::graph::Graph;
use crate::solution::Solution;
use crate::statement::{Clock, ClockId, Reading, Statement};
use crate::time::Anchor;

/// Clocks and statements about them. `L` labels a statement, to name it in a [`Contradiction`].
#[derive(Clone, Debug)]
pub struct Evidence<L> {
    clocks: Vec<Clock>,
    statements: Vec<(Statement, L)>,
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
        self.statements.push((Statement::Order { earlier, later }, label));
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
        self.statements.push((Statement::Anchors { host, device, opening, closing }, label));
    }

    /// States that none of `ends` came before any of `starts`.
    ///
    /// `exits` are readings that are expected to be simultaneous. They guide the placement, and no
    /// bound rests on them. A link without starts or without ends says nothing.
    pub fn link(&mut self, starts: &[Reading], ends: &[Reading], exits: &[Reading], label: L) {
        if !starts.is_empty() && !ends.is_empty() {
            let (starts, ends, exits) = (sorted(starts), sorted(ends), sorted(exits));
            self.statements.push((Statement::Link { starts, ends, exits }, label));
        }
    }

    /// Checks that the statements can all hold. The result does not depend on their order.
    ///
    /// # Errors
    ///
    /// If they cannot, a few statements that are at odds.
    pub fn solve(&self) -> Result<Solution, Contradiction<L>> {
        let statements =
            self.statements.iter().sorted_by_key(|(statement, _)| statement).collect_vec();
        let unlabelled: Vec<_> = statements.iter().map(|(statement, _)| statement).collect();
        let graph = Graph::new(&self.clocks, &unlabelled);
        match contradiction::find(&graph) {
            None => Ok(Solution::new(graph)),
            Some(found) => Err(contradiction::shorten(&self.clocks, &unlabelled, found)
                .relabel(|statement| statements[statement].1.clone())),
        }
    }

    /// Whether the statements could all hold if every clock but the reference might drift this far.
    pub fn holds_with_drift(&self, max_drift_ppm: u32) -> bool {
        let clocks =
            Vec::from_iter(self.clocks.iter().map(|&clock| Clock { max_drift_ppm, ..clock }));
        let statements = Vec::from_iter(self.statements.iter().map(|(statement, _)| statement));
        contradiction::find(&Graph::new(&clocks, &statements)).is_none()
    }
}

fn sorted<T: Copy + Ord>(items: &[T]) -> Vec<T> {
    items.iter().copied().sorted_unstable().collect()
}
