//! What a format gives to be checked, whatever its own records look like.

use swimlane_clock::{Span, Ticks};

/// The profiler aligns the device's clock with the host's to about this. An idle device also starts
/// a kernel within this time of its launch.
pub(super) const HOST_DEVICE_SLACK_NS: i64 = 50_000;

/// A kernel, a copy or a fill. All times here are nanoseconds.
pub(crate) struct DeviceRecord<'a> {
    pub(crate) name: &'a str,
    pub(crate) span: Span,
    /// Equal for the records of one stream.
    pub(crate) stream: usize,
    pub(crate) is_collective: bool,
    /// The id of the call that launched it. The kernels of a CUDA graph share one.
    pub(crate) correlation: Option<u64>,
    /// When that call began, if it was recorded.
    pub(crate) launched: Option<Ticks>,
}

impl DeviceRecord<'_> {
    /// From its launch to its start.
    pub(super) fn delay_ns(&self) -> Option<i64> {
        Some(self.span.start - self.launched?)
    }

    pub(super) fn launch(&self) -> Option<Launch> {
        Some(Launch { at: self.launched?, id: self.correlation? })
    }
}

/// A call with which the host queued work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Launch {
    pub(crate) at: Ticks,
    pub(crate) id: u64,
}

/// What the host's threads recorded of their dealings with the device.
#[derive(Default)]
pub(crate) struct HostCalls {
    /// The launches that must have run a kernel, in time order.
    pub(crate) launches: Vec<Launch>,
    /// The calls that waited for all the work launched before them, in time order.
    pub(crate) synchronizations: Vec<Span>,
}
