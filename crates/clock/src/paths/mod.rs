//! Shortest paths: how limits on some points limit all the others.

mod search;

use search::Search;

use crate::fine::{Drift, Fine};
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

/// A limit for each point, [signed](Side::signed), or [`UNBOUNDED`](crate::fine::UNBOUNDED).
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
        known: impl IntoIterator<Item = usize>,
    ) -> Result<Limits, Cycle> {
        let mut search = Search::new(*self, side);
        known.into_iter().for_each(|clock| search.seed(clock, self.positions));
        search.run()
    }

    /// The limits that follow if `hub` is at time zero.
    pub(crate) fn limits_from_hub(&self, side: Side, hub: usize) -> Result<Limits, Cycle> {
        let mut search = Search::new(*self, side);
        self.graph.edges(side).1.of_hub[hub]
            .iter()
            .for_each(|&member| search.enter(member, 0, None));
        search.run()
    }

    /// The legal times that are nearest to `times` without passing them toward `side`.
    pub(crate) fn tighten(&self, side: Side, times: &[Fine]) -> Result<Limits, Cycle> {
        let mut search = Search::new(*self, side);
        self.graph.clocks().for_each(|clock| search.seed(clock, times));
        search.run()
    }

    /// A short cycle of negative length, if there is any.
    pub(crate) fn negative_cycle(&self) -> Option<Cycle> {
        let mut search = Search::new(*self, Side::Latest);
        search.wants_short_cycles = true;
        self.graph.clocks().for_each(|clock| search.seed(clock, self.positions));
        search.run().err()
    }

    #[inline]
    pub(crate) fn uses(&self, clock: usize, hub: usize) -> bool {
        self.within.is_none_or(|groups| groups.joins(clock, hub))
    }
}
