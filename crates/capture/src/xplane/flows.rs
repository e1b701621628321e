//! Arrows from a call to the work that it launched.

use swimlane_clock::Ticks;
use swimlane_model::{Flow, FlowKind, SliceId};

use super::metadata::KnownStats;

/// What the two ends of an arrow have in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum FlowKey {
    /// The driver's number for a launch on a GPU.
    Correlation(u64),
    /// The profiler's own (type, id).
    Context(u64, u64),
}

impl KnownStats {
    pub(super) fn produces(&self) -> Option<FlowKey> {
        Some(FlowKey::Context(self.producer_type.unwrap_or(0), self.producer?))
    }

    pub(super) fn consumes(&self) -> Option<FlowKey> {
        Some(FlowKey::Context(self.consumer_type.unwrap_or(0), self.consumer?))
    }
}

#[derive(Default)]
pub(super) struct Flows {
    causes: Vec<(FlowKey, Ticks, SliceId)>,
    effects: Vec<(FlowKey, Ticks, SliceId)>,
}

impl Flows {
    pub(super) fn cause(&mut self, key: Option<FlowKey>, start: Ticks, slice: SliceId) {
        self.causes.extend(key.map(|key| (key, start, slice)));
    }

    pub(super) fn effect(&mut self, key: Option<FlowKey>, start: Ticks, slice: SliceId) {
        self.effects.extend(key.map(|key| (key, start, slice)));
    }

    /// Ids are reused, so an effect takes the latest cause before it. Failing that it takes the
    /// first, since a device's clock can be a little behind the host's.
    pub(super) fn finish(mut self) -> Vec<Flow> {
        self.causes.sort_unstable();
        let flows = self.effects.iter().filter_map(|&(key, start, to)| {
            let after = self.causes.partition_point(|cause| (cause.0, cause.1) <= (key, start));
            let mut nearest = self.causes[after.saturating_sub(1)..].iter().take(2);
            let &(_, _, from) = nearest.find(|cause| cause.0 == key)?;
            (from != to).then_some(Flow { from, to, kind: FlowKind::Launch })
        });
        flows.collect()
    }
}
