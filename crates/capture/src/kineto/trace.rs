//! One file's events, parsed but not yet interpreted.

use rustc_hash::FxHashMap;
use swimlane_clock::{Span, Ticks};
use swimlane_model::{Args, ArgsId, Id, Note, RecordCounts, Strings, Sym, Table};

use super::call_args::CallArgs;
use super::distributed::DistributedInfo;

pub(super) type RecordId = Id<Record>;
pub(super) type ThreadLayerId = Id<ThreadLayer>;

/// Who wrote a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    Kineto,
    /// `trace_view.json`: a bare array, whose device events have no category.
    Ascend,
    /// The JSON that JAX writes beside an XSpace file. Its times count from the profiler's start.
    Jax,
}

/// A process, thread or flow id. Most are numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum RawId {
    Number(i64),
    Text(Sym),
}

/// A thread or a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Thread {
    pub(super) pid: RawId,
    pub(super) tid: RawId,
}

/// The events of one thread that nest in each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ThreadLayer {
    pub(super) thread: Thread,
    pub(super) layer: Layer,
}

/// Keeps apart events that share ids but do not nest. In a container a process can even have the
/// pid of a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Layer {
    Host,
    /// Python frames, which cross operators.
    Python,
    /// gloo's sends and receives, which outlast the operators that start them.
    Transfers,
    Device,
    /// What is shown on a stream without running there.
    DeviceAnnotations,
    /// Only the name of its process says whether it is on the host or a device.
    Unknown,
}

/// What an event's category says that it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Operator,
    /// A call into the device's runtime or driver.
    Runtime,
    /// A kernel, a copy or a fill.
    DeviceWork,
    Other,
}

/// A slice or an instant.
#[derive(Clone, Copy, Debug)]
pub(super) struct Record {
    pub(super) span: Span,
    pub(super) row: ThreadLayerId,
    pub(super) name: Sym,
    pub(super) category: Sym,
    pub(super) args: ArgsId,
    pub(super) class: Class,
    /// Shared by a launch call and the work that it launched.
    pub(super) correlation: Option<u64>,
}

/// That a stream was told to wait for an event of another stream.
#[derive(Clone, Copy, Debug)]
pub(super) struct StreamWait {
    pub(super) stream: Thread,
    pub(super) awaited_stream: i64,
    /// The correlation of the call that recorded the event.
    pub(super) record_call: u64,
    /// The correlation of the call that told the stream to wait.
    pub(super) wait_call: u64,
}

/// One end of an arrow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct FlowEnd {
    pub(super) category: Sym,
    pub(super) id: RawId,
    pub(super) at: Ticks,
    pub(super) is_finish: bool,
    pub(super) thread: Thread,
}

/// Tells one counter from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct CounterKey {
    pub(super) pid: RawId,
    pub(super) name: Sym,
    pub(super) series: Sym,
}

/// What the metadata events call processes and threads.
#[derive(Debug, Default)]
pub(super) struct DisplayNames {
    pub(super) processes: FxHashMap<RawId, String>,
    /// Such as `GPU 0`, for the processes that stand for a device.
    pub(super) devices: FxHashMap<RawId, String>,
    pub(super) threads: FxHashMap<Thread, String>,
}

/// Everything in one file. Times are nanoseconds, with the file's base added.
#[derive(Debug, Default)]
pub(super) struct Trace {
    pub(super) distributed: DistributedInfo,
    pub(super) host: Option<String>,
    /// By how many nanoseconds the way in which times were written may have moved them.
    pub(super) imprecision: i64,

    pub(super) strings: Strings,
    pub(super) args: Args,
    pub(super) names: DisplayNames,
    pub(super) rows: Table<ThreadLayer>,
    pub(super) records: Table<Record>,
    /// The arguments of the records that have to do with communication.
    pub(super) call_args: FxHashMap<RecordId, CallArgs>,
    /// Whether any row is of [`Layer::Transfers`].
    pub(super) has_gloo_transfers: bool,
    pub(super) stream_waits: Vec<StreamWait>,
    pub(super) flow_ends: Vec<FlowEnd>,
    pub(super) counters: FxHashMap<CounterKey, Vec<(Ticks, f64)>>,

    pub(super) counts: RecordCounts,
    /// The device work that was left out.
    pub(super) lost_work: RecordCounts,
    pub(super) notes: Vec<Note>,
}

impl Trace {
    /// Removes the `unwanted` records, and counts them under `reason`. The others get new ids.
    pub(super) fn leave_out(
        &mut self,
        reason: &'static str,
        unwanted: impl Fn(RecordId, &Record) -> bool,
    ) {
        let mut call_args = std::mem::take(&mut self.call_args);
        for (old, record) in std::mem::take(&mut self.records).entries() {
            if unwanted(old, record) {
                self.counts.leave_out(reason, 1);
                self.lost_work.leave_out(reason, (record.class == Class::DeviceWork).into());
            } else {
                let new = self.records.push(*record);
                self.call_args.extend(call_args.remove(&old).map(|args| (new, args)));
            }
        }
    }

    pub(super) fn name(&self, record: RecordId) -> &str {
        &self.strings[self.records[record].name]
    }

    pub(super) fn row(&self, record: RecordId) -> ThreadLayer {
        self.rows[self.records[record].row]
    }

    pub(super) fn process_name(&self, pid: RawId) -> &str {
        self.names.processes.get(&pid).map_or("", String::as_str)
    }

    pub(super) fn show(&self, id: RawId) -> String {
        match id {
            RawId::Number(number) => number.to_string(),
            RawId::Text(text) => self.strings[text].to_owned(),
        }
    }
}
