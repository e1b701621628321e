//! The few kilobytes of a capture by which it is compared with thousands of others.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap};
use swimlane_clock::{Span, Ticks};
use swimlane_model::{Capture, Operation, Peers, SequenceKey};

/// Which call, in hashes that are equal on all its members.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct CallKey {
    pub(super) group: u64,
    turn: u64,
}

pub(super) struct Sketch {
    pub(super) rank: u32,
    pub(super) host: Option<String>,
    /// From its first task's start to its last one's end.
    pub(super) length_ns: i64,
    /// For how long its device's records are lost.
    pub(super) lost_ns: i64,
    /// How long it stayed in each call in which all members wait for each other.
    pub(super) stays: Vec<(CallKey, i64)>,
    /// The hashes of the groups of those calls.
    pub(super) groups: BTreeSet<u64>,
    /// The ranks that it sends to or receives from.
    pub(super) partners: BTreeSet<u32>,
}

impl Sketch {
    /// There is none of a capture whose calls do not show how late it came.
    pub(super) fn of(capture: &Capture) -> Option<Self> {
        let ns = |span: Span| capture.clock.rate.ns(span.length());
        let whole = capture.span_of_tasks()?;
        let mut sketch = Self {
            rank: capture.rank.filter(|_| capture.call_log.is_none())?.number,
            host: capture.host.clone(),
            length_ns: ns(whole),
            lost_ns: capture.unrecorded.iter().map(|&it| ns(it)).fold(0, i64::saturating_add),
            stays: Vec::new(),
            groups: BTreeSet::new(),
            partners: BTreeSet::new(),
        };
        let steps = Vec::from_iter(capture.steps.iter());
        let step_at = |time: Ticks| steps[..steps.partition_point(|it| it.1.start <= time)].last();
        let (mut counts, mut last) = (FxHashMap::<_, u64>::default(), None);
        for call in &capture.calls {
            let group = match &call.peers {
                Peers::Group(group) => hash((&group.name, group.rank(0))),
                Peers::Rank(_, partner) => {
                    sketch.partners.insert(*partner);
                    continue;
                }
                // Only matching can tell who is in these, and that needs every rank.
                _ => return None,
            };
            let span = |task: Option<_>| capture.tasks[task?].span;
            let Some((sending, waiting)) = span(call.sends).zip(span(call.waits)) else { continue };
            let step = step_at(call.issued.unwrap_or(sending.start)).map(|it| *it.0);
            let nth = counts.entry((group, step)).or_default();
            *nth += 1;
            if call.operation.is_none_or(Operation::is_barrier) {
                let turn = match call.turn {
                    SequenceKey::Recorded(number) => number,
                    _ => hash((step, *nth)),
                };
                sketch.stays.push((CallKey { group, turn }, ns(sending.hull(waiting))));
                sketch.groups.insert(group);
                last = last.max(Some((waiting.end, group)));
            }
        }
        // The job's end is like one more call, which a rank with more work left comes to later.
        let (left_at, group) = last?;
        sketch.stays.push((CallKey { group, turn: u64::MAX }, -ns(Span::new(left_at, whole.end))));
        Some(sketch)
    }
}

fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}
