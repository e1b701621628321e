//! Internal to `swimlane-merge`: the Perfetto writer.
//!
//! A trace is written in *sections*: one for each dispatch's summary, and one for each capture.
//! Sections share nothing but ids, so they are built in parallel and few are in memory at once.
//!
//! 1. `selection` works out what the user's options keep of each capture.
//! 2. `plan` settles what sections must agree on: ids, shared tracks, and arrows between captures.
//! 3. `draw` fills a `Section` with tracks and *bars*. A bar is one of the trace's slices. It shows
//!    a slice of the capture, or a *synthetic* one that the writer adds, such as the answer.
//! 4. `layout` turns bars into begin and end events that Perfetto cannot misread.
//! 5. `encode` turns events into protobuf packets.
//!
//! `stream` runs the last three steps and writes the file.

mod draw;
mod encode;
mod layout;
mod options;
mod plan;
mod proto;
mod section;
mod selection;
mod stream;

use std::collections::BTreeMap;
use std::io::{self, Write};

use swimlane_clock::Span;
use swimlane_timeline::Timeline;

pub use options::{Detail, TraceOptions};

use plan::TracePlan;

/// What a trace holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Written {
    /// The rows of Perfetto's `slice` table.
    pub slices: u64,
    /// The rows of Perfetto's `flow` table.
    pub flows: u64,
    /// The time that Perfetto shows first, in the trace's nanoseconds. It lies inside the trace.
    pub first_view: Option<Span<i64>>,
    /// For each timeline, and each of its captures, what the options left out.
    pub captures: Vec<Vec<Omitted>>,
}

/// What the [`TraceOptions`] left out of one capture. The reasons are `view_not_selected`,
/// `outside_window`, and `folded_into_task` for all but one of the blocks that share a task's bar.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Omitted {
    /// Kernel rows that have no Worker View bar of their own, by reason.
    pub kernel_rows: BTreeMap<&'static str, u64>,
    /// Slices of all views, the kernel rows' included, by reason.
    pub slices: BTreeMap<&'static str, u64>,
    /// Counter samples, by reason.
    pub samples: BTreeMap<&'static str, u64>,
    /// Arrows inside the capture that lost an end.
    pub flows: u64,
}

/// Writes one trace that shows all of `timelines`. The bytes do not depend on the thread count.
///
/// # Errors
///
/// Those of `out`; and if the timelines are on different kinds of clock, or their times do not fit
/// a trace.
pub fn write_perfetto(
    timelines: &[Timeline],
    options: &TraceOptions,
    out: &mut (dyn Write + Send),
) -> io::Result<Written> {
    if let Some([a, b]) = timelines.array_windows().find(|[a, b]| a.base != b.base) {
        let (first, second) = (a.base.name(), b.base.name());
        let message = format!(
            "{} is on {first} and {} on {second}, so they cannot share a trace; write one for each",
            a.name, b.name
        );
        return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
    }
    let plan = TracePlan::new(timelines, options);
    let (slices, flows) = stream::write(&plan, out)?;
    Ok(Written { slices, flows, first_view: plan.first_view(), captures: plan.into_omitted() })
}

/// How many slices [`write_perfetto`] would write, apart from the instants on which some arrows
/// end. It sorts and encodes nothing.
pub fn count_slices(timelines: &[Timeline], options: &TraceOptions) -> u64 {
    let plan = TracePlan::new(timelines, options);
    plan.sections().map(|id| draw::count(&plan, id) as u64).sum()
}
