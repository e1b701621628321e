//! Internal to `swimlane-merge`: the Perfetto writer.
//!
//! A [`Selection`](selection::Selection) says what the options keep of a capture. `draw` turns that
//! into a [`Sheet`](sheet::Sheet) of tracks, bars and arrows, `layout` orders a sheet's events so
//! that Perfetto reads them as they were meant, and `stream` encodes them, piece by piece.

mod draw;
mod encode;
mod layout;
mod options;
mod plan;
mod proto;
mod selection;
mod sheet;
mod stream;

use std::collections::BTreeMap;
use std::io::{self, Write};

use swimlane_timeline::Timeline;

pub use options::{Detail, Options};

use plan::Plan;

/// What a trace holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Written {
    /// The rows of Perfetto's `slice` table.
    pub slices: u64,
    /// The rows of Perfetto's `flow` table.
    pub flows: u64,
    /// For each timeline, and each of its captures, what the options left out.
    pub captures: Vec<Vec<Omitted>>,
}

/// What the [`Options`] left out of one capture. The reasons are `view_not_selected`,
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
    options: &Options,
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
    let plan = Plan::new(timelines, options);
    let (slices, flows) = stream::write(&plan, out)?;
    Ok(Written { slices, flows, captures: plan.into_omitted() })
}

/// How many slices [`write_perfetto`] would write, apart from the instants on which some arrows
/// end. It sorts and encodes nothing.
pub fn count_slices(timelines: &[Timeline], options: &Options) -> u64 {
    let plan = Plan::new(timelines, options);
    plan.pages().map(|page| draw::count(&plan, page) as u64).sum()
}
