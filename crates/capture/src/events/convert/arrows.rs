//! The arrows inside one trace, and which call launched each piece of device work.

use swimlane_model::Cursor;

use super::nesting::Nesting;
use crate::events::trace::{Class, Correlation, FlowEnd, Layer, RecordId, ThreadLayer, Trace};

/// The recorded arrows whose two ends are both on a record.
pub(super) struct Arrows {
    /// As (cause, effect), sorted and distinct.
    pub(super) pairs: Vec<(RecordId, RecordId)>,
    /// How many flow events are part of one.
    pub(super) paired_ends: u64,
    /// How many are not.
    pub(super) loose_ends: u64,
    causes: Vec<Option<RecordId>>,
}

impl Arrows {
    pub(super) fn new(trace: &Trace, nesting: &Nesting<'_>, mut flow_ends: Vec<FlowEnd>) -> Self {
        flow_ends.sort_unstable();
        let layers = [Layer::Device, Layer::Host, Layer::Unknown, Layer::DeviceAnnotations];
        let rows_of = |&thread| layers.map(|layer| trace.find_row(ThreadLayer { thread, layer }));
        let rows = Vec::from_iter(trace.flow_threads.iter().map(rows_of));
        let mut cursors = vec![Cursor::default(); trace.rows.len()];
        let mut bind = |end: &FlowEnd| {
            let correlation =
                u64::try_from(end.id).ok().filter(|_| !end.is_named).map(Correlation::new);
            // An arrow does not start in a kernel.
            let mut rows = rows[end.thread.index()].into_iter().skip(usize::from(!end.is_finish));
            rows.find_map(|row| nesting.at(row?, end.at, correlation, &mut cursors[row?.index()]))
        };
        let (mut pairs, mut used_ends) = (Vec::new(), 0);
        let flow = |end: &FlowEnd| (end.category, end.is_named, end.id);
        for ends in flow_ends.chunk_by(|a, b| flow(a) == flow(b)) {
            // A kernel can be recorded as starting before its launch.
            let Some(mut start) = ends.iter().find(|end| !end.is_finish) else { continue };
            let mut counted = None;
            for end in ends {
                if !end.is_finish {
                    start = end;
                } else if let Some(pair) = bind(start).zip(bind(end)).filter(|(a, b)| a != b) {
                    pairs.push(pair);
                    used_ends += 1 + usize::from(counted.replace(start) != Some(start));
                }
            }
        }
        let loose_ends = (flow_ends.len() - used_ends) as u64;
        drop(flow_ends);
        let mut causes = vec![None; trace.records.len()];
        // Some tools drop the flow events. Where both exist they agree, and the id is the surer.
        pairs.extend(correlated(trace).chain(trace.launches.iter().copied()));
        for &(cause, effect) in &pairs {
            causes[effect.index()] = Some(cause);
        }
        pairs.sort_unstable();
        pairs.dedup();
        Self { pairs, paired_ends: used_ends as u64, loose_ends, causes }
    }

    /// The call that launched `work`.
    pub(super) fn launch(&self, work: RecordId) -> Option<RecordId> {
        self.causes[work.index()]
    }
}

fn correlated(trace: &Trace) -> impl Iterator<Item = (RecordId, RecordId)> {
    let mut cursor = Cursor::default();
    let work = trace.records.entries().filter(|(_, record)| record.class == Class::DeviceWork);
    work.filter_map(move |(id, it)| Some((trace.runtime_call(it.correlation?, &mut cursor)?, id)))
}
