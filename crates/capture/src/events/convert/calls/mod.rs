//! One rank's communication calls, from each library's way of recording them.

mod by_name;
mod gloo;
mod groups;
mod hccl;
mod launches;
mod nccl;
mod shared;

use swimlane_model::Capture;

use super::Analysed;
use crate::events::trace::Layer;

/// Gives `capture` its calls, and the steps in which they are counted.
pub(super) fn add(of: &Analysed<'_>, capture: &mut Capture) {
    let on_host = of.trace.records.ids().filter(|&id| of.trace.row(id).layer == Layer::Host);
    capture.steps.extend(on_host.filter_map(|id| {
        let number = of.trace.name(id).strip_prefix("ProfilerStep#")?.parse::<u64>().ok()?;
        Some((number, of.trace.records[id].span))
    }));
    nccl::add_calls(of, capture);
    by_name::add_calls(of, capture);
    hccl::add_calls(of, capture);
    gloo::add_calls(of, capture);
}
