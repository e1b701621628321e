//! The dependencies between streams that CUDA's sync records state.
//!
//! The host records an event on one stream, and later tells another stream to wait for that event.
//! So the last task that it had launched on the first stream comes before the next one that it
//! launches on the second.

use rustc_hash::FxHashMap;
use swimlane_model::{Capture, Cursor};

use super::Analysed;
use crate::events::trace::{Correlation, RawId, Thread};

pub(super) fn add(of: &Analysed<'_>, capture: &mut Capture) {
    let trace = of.trace;
    if trace.stream_waits.is_empty() {
        return;
    }
    let mut cursor = Cursor::default();
    // Tasks are in the order of their launches.
    let mut launches = FxHashMap::<_, Vec<_>>::default();
    for (&record, (id, task)) in of.tasks.records().iter().zip(capture.tasks.entries()) {
        launches.entry(trace.row(record).thread).or_default().extend(task.launched.zip(Some(id)));
    }
    let mut split_by_call = |stream: Thread, call: Correlation| {
        let (launches, time) =
            (launches.get(&stream)?, trace.start(trace.runtime_call(call, &mut cursor)?));
        Some(launches.split_at(launches.partition_point(|&(launched, _)| launched < time)))
    };
    capture.edges.extend(trace.stream_waits.iter().filter_map(|wait| {
        let awaited = Thread { tid: RawId::Number(wait.awaited_stream), ..wait.stream };
        let (before, _) = split_by_call(awaited, wait.record_call)?;
        let (_, after) = split_by_call(wait.stream, wait.wait_call)?;
        Some((before.last()?.1, after.first()?.1))
    }));
    capture.edges.sort_unstable();
    capture.edges.dedup();
}
