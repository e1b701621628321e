//! Shortest paths: how limits on some points limit all the others.

mod hubs;
mod pin;
mod search;

use pin::Entry;
pub(crate) use pin::Pin;
use search::{Pace, Search};

use crate::fine::{Drift, Fine, UNBOUNDED};
use crate::graph::Graph;
use crate::groups::Groups;

/// Which limit on a time is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Latest,
    Earliest,
}

impl Side {
    pub(crate) const BOTH: [Self; 2] = [Self::Latest, Self::Earliest];

    /// Mirrors time for [`Side::Earliest`], so that on either side less is tighter.
    #[inline]
    pub(crate) fn signed(self, value: Fine) -> Fine {
        match self {
            Self::Latest => value,
            Self::Earliest => -value,
        }
    }

    /// What a limit grows by on the way from one time on a clock to another.
    #[inline]
    pub(crate) fn step(self, drift: Drift, from: Fine, to: Fine) -> Fine {
        self.signed(to - from) + drift.over(to - from)
    }
}

/// A limit for each point, [signed](Side::signed), or [`UNBOUNDED`].
pub(crate) type Limits = Vec<Fine>;

/// A part of a path that stays on one clock, and the hub that it leads to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Leg {
    pub(crate) clock: usize,
    pub(crate) from: usize,
    pub(crate) to: usize,
    pub(crate) hub: usize,
}

/// A cycle of negative length: each leg leaves from the hub of the one after it.
pub(crate) type Cycle = Vec<Leg>;

/// The graph with lengths on its chains.
#[derive(Clone, Copy)]
pub(crate) struct Network<'a> {
    pub(crate) graph: &'a Graph,
    /// Where each point would be if its clock did not drift.
    pub(crate) positions: &'a [Fine],
    pub(crate) drifts: &'a [Drift],
    /// If given, only edges inside these groups count.
    pub(crate) within: Option<&'a Groups>,
}

impl Network<'_> {
    /// The limits that follow if the `known` clocks are at their positions.
    pub(crate) fn limits_from(
        &self,
        side: Side,
        known: impl Iterator<Item = usize> + Clone,
    ) -> Result<Limits, Cycle> {
        let entries = self.search_from(side, known.clone()).run(Pace::Fast)?;
        let mut limits = vec![UNBOUNDED; self.positions.len()];
        for point in known.flat_map(|clock| self.graph.points(clock)) {
            limits[point] = side.signed(self.positions[point]);
        }
        Ok(self.lowered(side, limits, &entries))
    }

    /// For each clock, the pins that its hubs put on it if the `known` ones are at their positions.
    pub(crate) fn pins_from(&self, side: Side, known: &[usize]) -> Result<Vec<Vec<Pin>>, Cycle> {
        let entries = self.search_from(side, known.iter().copied()).run(Pace::Fast)?;
        Ok(entries.into_iter().map(|list| list.iter().map(|entry| entry.pin).collect()).collect())
    }

    /// The limits that follow if `hub` is at time zero.
    pub(crate) fn limits_from_hub(&self, side: Side, hub: usize) -> Result<Limits, Cycle> {
        let mut search = Search::new(*self, side);
        search.hubs.seed(hub, 0);
        Ok(self.lowered(side, vec![UNBOUNDED; self.positions.len()], &search.run(Pace::Fast)?))
    }

    /// The legal times that are nearest to `times` without passing them toward `side`.
    pub(crate) fn tighten(&self, side: Side, times: &[Fine]) -> Result<Limits, Cycle> {
        let mut limits: Limits = times.iter().map(|&time| side.signed(time)).collect();
        let mut search = Search::new(*self, side);
        for clock in self.graph.clocks() {
            let mut pass = |from: usize, to: usize| {
                let step = side.step(self.drifts[clock], self.positions[from], self.positions[to]);
                limits[to] = limits[to].min(limits[from] + step);
            };
            let points = self.graph.points(clock);
            let later = points.start + 1..points.end;
            later.clone().for_each(|point| pass(point - 1, point));
            later.rev().for_each(|point| pass(point, point - 1));
            search.seed(clock, |point| limits[point]);
        }
        Ok(self.lowered(side, limits, &search.run(Pace::Fast)?))
    }

    /// Whether there are any legal times.
    pub(crate) fn is_feasible(&self) -> bool {
        self.search_from(Side::Latest, self.graph.clocks()).run(Pace::Fast).is_ok()
    }

    /// A short cycle of negative length, if there is any.
    pub(crate) fn negative_cycle(&self) -> Option<Cycle> {
        if self.is_feasible() {
            return None;
        }
        self.search_from(Side::Latest, self.graph.clocks()).run(Pace::Steady).err()
    }

    fn search_from(&self, side: Side, known: impl Iterator<Item = usize>) -> Search<'_> {
        let mut search = Search::new(*self, side);
        known.for_each(|clock| search.seed(clock, |point| side.signed(self.positions[point])));
        search
    }

    /// `limits`, tightened by each clock's `entries`.
    fn lowered(&self, side: Side, mut limits: Limits, entries: &[Vec<Entry>]) -> Limits {
        for (clock, entries) in entries.iter().enumerate() {
            for (entry, points) in pin::reaches(entries, self.graph.points(clock)) {
                for (limit, &at) in limits[points.clone()].iter_mut().zip(&self.positions[points]) {
                    *limit = entry.pin.limit_at(side, self.drifts[clock], at).min(*limit);
                }
            }
        }
        limits
    }

    #[inline]
    pub(crate) fn uses(&self, clock: usize, hub: usize) -> bool {
        self.within.is_none_or(|groups| groups.joins(clock, hub))
    }
}
