//! What mending some nodes would save, and how far that is open.

use crate::graph::{EdgeKind, Kind, Node};
use crate::numbers::{most, ns, sums};
use crate::replay::Replay;
use crate::results::{Cause, Finding};
use crate::thresholds::{ALL_IN_TURN, MINOR};

/// For each node, whether it goes at its usual pace. A start at its usual pace is an even one.
#[derive(Clone)]
pub(super) struct Mended(Vec<bool>);

impl Mended {
    pub(super) fn with(&self, nodes: impl IntoIterator<Item = usize>) -> Self {
        let mut more = self.clone();
        nodes.into_iter().for_each(|node| more.0[node] = true);
        more
    }
}

pub(super) struct Pricing<'a> {
    pub(super) replay: &'a Replay<'a>,
    pub(super) nothing: Mended,
    /// Every node but the starts.
    pub(super) every_rank: Mended,
    pub(super) recorded: f64,
    /// The length once those are mended.
    pub(super) at_usual_pace: f64,
    /// The length with an even start and every node at its usual pace.
    pub(super) balanced: f64,
    /// The length if, besides, every all-to-all had even shares.
    pub(super) evened: f64,
    /// The recorded length without the calls that have no link, if those matter.
    pub(super) without_unlinked: Option<f64>,
}

impl<'a> Pricing<'a> {
    pub(super) fn new(replay: &'a Replay<'a>) -> Self {
        let (nodes, recorded) = (&replay.graph.nodes, replay.recorded);
        let is_start = |node: &Node| node.kind == Kind::Start;
        let unless_start = |id, node: &Node| if is_start(node) { 0.0 } else { replay.excess(id) };
        let (balanced, at_usual_pace) = match replay.job.ranks {
            [_] => (recorded, recorded),
            _ => rayon::join(
                || replay.length(|id, _| replay.excess(id)).min(recorded),
                || replay.length(unless_start),
            ),
        };
        let evened = match replay.pace.surplus[..] {
            [] => balanced,
            _ => replay.length(|id, _| replay.imbalance(id)).min(balanced),
        };
        let mut pricing = Self {
            replay,
            nothing: Mended(vec![false; nodes.len()]),
            every_rank: Mended(nodes.iter().map(|node| !is_start(node)).collect()),
            at_usual_pace,
            recorded,
            balanced,
            evened,
            without_unlinked: None,
        };
        if nodes.iter().any(|node| node.kind == Kind::Unlinked) {
            let [as_recorded, mended] = [&pricing.nothing, &pricing.every_rank]
                .map(|mended| pricing.length_without(mended, &[Kind::Unlinked]));
            let matters = pricing.matters(at_usual_pace - mended)
                || pricing.matters(pricing.recorded - as_recorded)
                || pricing.longest_unlinked() > ALL_IN_TURN * recorded;
            pricing.without_unlinked = matters.then_some(as_recorded);
        }
        pricing
    }

    /// The most time that any rank spent in calls with no link.
    pub(super) fn longest_unlinked(&self) -> f64 {
        let unlinked = self.replay.graph.nodes.iter().filter(|node| node.kind == Kind::Unlinked);
        sums(unlinked.map(|node| (node.rank(), node.length))).first().map_or(0.0, |&(_, time)| time)
    }

    pub(super) fn matters(&self, saving: f64) -> bool {
        saving > MINOR * self.recorded
    }

    pub(super) fn length(&self, mended: &Mended) -> f64 {
        self.length_without(mended, &[])
    }

    /// The length if, besides, the nodes of some `kinds` took no time at all.
    pub(super) fn length_without(&self, mended: &Mended, kinds: &[Kind]) -> f64 {
        self.replay.length(|id, node| self.saved(mended, kinds, id, node))
    }

    #[inline(always)]
    pub(super) fn saved(&self, mended: &Mended, kinds: &[Kind], id: usize, node: &Node) -> f64 {
        match mended.0[id] {
            _ if kinds.contains(&node.kind) => node.length,
            true => self.replay.excess(id),
            false => 0.0,
        }
    }

    /// What `mended` saves if the calls with no link are all transfer, and if they are all waiting.
    pub(super) fn savings(&self, mended: &Mended) -> [f64; 2] {
        let saving = self.recorded - self.length(mended);
        let if_waiting = |length| length - self.length_without(mended, &[Kind::Unlinked]);
        [saving, self.without_unlinked.map_or(saving, if_waiting)]
    }

    /// What `mended` saves if the gaps that are taken for unrecorded waits are no waits.
    fn saving_if_gaps_are_own(&self, mended: &Mended) -> Option<f64> {
        let graph = self.replay.graph;
        graph.has_edges(EdgeKind::Unrecorded).then_some(())?;
        let holds = |edge: &crate::graph::Edge| edge.kind != EdgeKind::Unrecorded;
        let saved = |id, node: &Node| {
            let ready = graph.edges_to(id).filter(holds).map(|edge| edge.at);
            let regained = ready.reduce(f64::max).map_or(0.0, |at| node.end - node.length - at);
            self.saved(mended, &[], id, node) - regained
        };
        Some(self.recorded - self.replay.length_with_edges(holds, saved))
    }

    /// A finding with the price of `mended`. Ordinary scatter moves the job's length by `scatter`.
    pub(super) fn priced(&self, cause: Cause, mended: &Mended, scatter: f64) -> Finding {
        // The usual pace is itself that of some noisy peer, however well the ranks seem to agree.
        let (savings, scatter) = (self.savings(mended), scatter.max(MINOR / 2.0 * self.recorded));
        // How much of a late start was carried over from before the recording is a guess.
        let carried = self.replay.carried.iter().copied().filter(|_| cause == Cause::LaunchSkew);
        let scatter = scatter + most(carried);
        let all = || savings.into_iter().chain(self.saving_if_gaps_are_own(mended));
        let (least, most) =
            all().fold((savings[0], savings[0]), |(a, b), it| (a.min(it), b.max(it)));
        let mut finding = self.finding(cause, savings[0]);
        let [below, above] = [least - savings[0] - scatter, most - savings[0] + scatter].map(ns);
        let [low, high] = finding.saves_range_ns;
        finding.saves_range_ns = [low.saturating_add(below).max(0), high.saturating_add(above)];
        finding
    }

    /// A finding whose pace is not the usual one, so that the ranks' scatter says nothing of it.
    pub(super) fn roughly(&self, cause: Cause, saving: f64) -> Finding {
        let mut finding = self.finding(cause, saving);
        let ([low, high], scatter) = (finding.saves_range_ns, ns(MINOR * self.recorded));
        finding.saves_range_ns = [low.saturating_sub(scatter).max(0), high.saturating_add(scatter)];
        finding
    }

    /// A finding on every rank that saves `saving`, give or take the clocks' bound.
    pub(super) fn finding(&self, cause: Cause, saving: f64) -> Finding {
        let job = self.replay.job;
        let bound = job.bound_ns.unwrap_or(0) as f64;
        let handed_on = if cause == Cause::Compute { self.replay.pace.loads.open } else { 0.0 };
        Finding {
            cause,
            ranks: (0..job.ranks.len()).map(|rank| job.id(rank)).collect(),
            set: None,
            names: Vec::new(),
            nested: 0,
            longer_ns: None,
            steps: Some(self.replay.pace.periods.numbers.clone()).filter(|it| !it.is_empty()),
            pattern: None,
            is_mixed: false,
            saves_ns: ns(saving),
            saves_range_ns: [(saving - bound - handed_on).max(0.0), saving + bound].map(ns),
        }
    }
}
