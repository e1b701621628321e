//! How far the calls of a log had got.

use std::collections::BTreeMap;

use swimlane_model::{CallLog, Capture, LoggedCall, Progress};

use super::symbols::Symbols;
use super::{Checked, Invalid, numbered};

#[derive(Clone, PartialEq, prost::Message)]
pub(super) struct StoredLog {
    #[prost(message, repeated, tag = "1")]
    entries: Vec<StoredEntry>,
    #[prost(btree_map = "string, uint64", tag = "2")]
    last_ended: BTreeMap<String, u64>,
}

#[derive(Clone, PartialEq, prost::Message)]
struct StoredEntry {
    #[prost(uint32, tag = "1")]
    progress: u32,
    #[prost(sint64, optional, tag = "2")]
    lasted_ns: Option<i64>,
    #[prost(int64, optional, tag = "3")]
    data: Option<i64>,
}

numbered!(progress_number, restore_progress, Progress {
    Queued = 0, Started = 1, Dropped = 2, Ended = 3
});

impl StoredLog {
    pub(super) fn of(CallLog { entries, last_ended }: &CallLog, symbols: &Symbols) -> Self {
        let store = |&LoggedCall { progress, lasted_ns, data }: &LoggedCall| StoredEntry {
            progress: progress_number(progress).into(),
            lasted_ns,
            data: data.map(|data| symbols.number(data)),
        };
        Self { entries: entries.iter().map(store).collect(), last_ended: last_ended.clone() }
    }

    /// The log of `capture`, which must have its calls already.
    pub(super) fn restore(self, symbols: &Symbols, capture: &Capture) -> Checked<CallLog> {
        if self.entries.len() != capture.calls.len() {
            return Err(Invalid("its log does not fit its calls"));
        }
        let restore = |entry: StoredEntry| {
            Ok(LoggedCall {
                progress: restore_progress(entry.progress)?,
                lasted_ns: entry.lasted_ns.filter(|&lasted| lasted >= 0),
                data: entry.data.map(|data| symbols.get(data)).transpose()?,
            })
        };
        let entries = self.entries.into_iter().map(restore).collect::<Checked<_>>()?;
        Ok(CallLog { entries, last_ended: self.last_ended })
    }
}
