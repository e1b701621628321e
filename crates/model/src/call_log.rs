//! A record of how far a rank's calls had got, with no profile of the work between them.

use std::collections::BTreeMap;

use crate::strings::Sym;

/// What a capture has in place of a profile. Each of its tasks is one call, whose bar holds the
/// call somewhere within it. So the bars can tie clocks together, but cannot be replayed.
#[derive(Clone, Debug, Default)]
pub struct CallLog {
    /// One for each of the capture's [`calls`](crate::Capture::calls), in their order, which is
    /// that of its tasks too.
    pub entries: Vec<LoggedCall>,
    /// The number of the last call that ended, by the name of its group. The log may no longer
    /// hold that call.
    pub last_ended: BTreeMap<String, u64>,
}

/// What the log says of one call.
#[derive(Clone, Copy, Debug)]
pub struct LoggedCall {
    /// How far it had got.
    pub progress: Progress,
    /// How long it ran on the device, if that was timed.
    pub lasted_ns: Option<i64>,
    /// The size and type of its data in words, if all members must pass the same.
    pub data: Option<Sym>,
}

/// How far a call had got when its log was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// The host has made it. It may have started unseen.
    Queued,
    /// It has started on the device.
    Started,
    /// It is over, but may have failed or timed out.
    Dropped,
    /// It has done its work.
    Ended,
}

impl Progress {
    /// Whether the rank is still in the call, or still has to begin it.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Queued | Self::Started)
    }
}
