//! The `metadata` object of a records file.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::simpler::content::number::Number;

/// What a records file says about itself. The oldest files say nothing.
#[derive(Debug, Default, Deserialize)]
pub(crate) struct Metadata {
    pub(crate) host_clock_domain_id: Option<String>,
    pub(crate) runtime: Option<String>,
    pub(crate) host_timestamp_quantization_ns: Option<Number>,
    pub(crate) clock_anchors: Option<Box<RawValue>>,
    pub(crate) clock_alignment: Option<Box<RawValue>>,
    pub(crate) collection: Option<Box<RawValue>>,

    pub(super) clock_freq_hz: Option<Number>,
    pub(super) core_types: Option<Vec<String>>,
    pub(super) core_to_thread: Option<Vec<Number>>,
    pub(super) orchestrator_source: Option<String>,
    pub(super) host_capture: Option<HostCapture>,
}

/// The host orchestrator's account of its own records.
#[derive(Debug, Deserialize)]
pub(super) struct HostCapture {
    status: Option<String>,
    expected_records: Option<Number>,
    dropped_records: Option<Number>,
    error: Option<String>,
}

impl HostCapture {
    /// What was lost, given that the file holds `present` host submits.
    pub(super) fn loss(&self, present: u64) -> Option<String> {
        let expected = self.expected_records.map_or(present, |count| count.0);
        let dropped = self.dropped_records.unwrap_or_default().0;
        let status = self.status.as_deref().unwrap_or("complete");
        (status != "complete" || dropped > 0 || expected != present).then(|| {
            let cause = self.error.as_deref().unwrap_or(status);
            format!(
                "the host orchestrator kept {present} of {expected} submits and dropped \
                 {dropped} records ({cause})"
            )
        })
    }
}
