//! One file's events, parsed but not yet interpreted.

use std::num::NonZeroU64;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use swimlane_clock::{Span, Ticks};
use swimlane_model::{Args, ArgsId, Cursor, Id, Note, RecordCounts, Strings, Sym, Table};

use super::call_args::CallArgs;
use super::distributed::DistributedInfo;
use crate::collective_kernels::is_collective_kernel;

pub(crate) type RecordId = Id<Record>;
pub(crate) type ThreadLayerId = Id<ThreadLayer>;

/// The reason given for a record with a time that is missing, out of range or out of order.
pub(crate) const INVALID_TIME: &str = "invalid_time";

/// A process, thread or flow id. Most are numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum RawId {
    Number(i64),
    Text(Sym),
}

/// A thread or a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Thread {
    pub(crate) pid: RawId,
    pub(crate) tid: RawId,
}

/// The events of one thread that nest in each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ThreadLayer {
    pub(crate) thread: Thread,
    pub(crate) layer: Layer,
}

/// Keeps apart events that share ids but do not nest. In a container a process can even have the
/// pid of a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Layer {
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    Operator,
    /// A call into the device's runtime or driver.
    Runtime,
    /// A kernel, a copy or a fill.
    DeviceWork,
    Other,
}

/// A slice or an instant.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Record {
    pub(crate) span: Span,
    pub(crate) row: ThreadLayerId,
    pub(crate) name: Sym,
    pub(crate) class: Class,
    /// Whether it is a kernel whose name says that its time is spent on other ranks.
    pub(crate) is_collective: bool,
    pub(crate) correlation: Option<Correlation>,
}

/// What is only drawn of a [`Record`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shown {
    pub(crate) category: Sym,
    pub(crate) args: ArgsId,
}

/// The id that a launch call shares with the work that it launched. It is kept as one more than the
/// profiler's, so that a record is no larger for having none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Correlation(NonZeroU64);

impl Correlation {
    pub(crate) fn new(id: u64) -> Self {
        Self(NonZeroU64::MIN.saturating_add(id))
    }

    pub(crate) fn id(self) -> u64 {
        self.0.get() - 1
    }
}

/// That a stream was told to wait for an event of another stream.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StreamWait {
    pub(crate) stream: Thread,
    pub(crate) awaited_stream: i64,
    /// The correlation of the call that recorded the event.
    pub(crate) record_call: Correlation,
    /// The correlation of the call that told the stream to wait.
    pub(crate) wait_call: Correlation,
}

/// One end of an arrow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FlowEnd {
    pub(crate) category: Sym,
    /// Whether `id` is the index of a name, and not a number.
    pub(crate) is_named: bool,
    pub(crate) id: i64,
    pub(crate) at: Ticks,
    pub(crate) is_finish: bool,
    pub(crate) thread: Id<Thread>,
}

/// Tells one counter from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct CounterKey {
    pub(crate) pid: RawId,
    pub(crate) name: Sym,
    pub(crate) series: Sym,
}

/// What the metadata events call processes and threads.
#[derive(Debug, Default)]
pub(crate) struct DisplayNames {
    pub(crate) processes: FxHashMap<RawId, String>,
    /// Such as `GPU 0`, for the processes that stand for a device.
    pub(crate) devices: FxHashMap<RawId, String>,
    pub(crate) threads: FxHashMap<Thread, String>,
}

/// Everything in one file. Times are nanoseconds, with the file's base added.
#[derive(Debug, Default)]
pub(crate) struct Trace {
    pub(crate) distributed: DistributedInfo,
    pub(crate) host: Option<String>,
    /// By how many nanoseconds the way in which times were written may have moved them.
    pub(crate) imprecision: i64,

    pub(crate) strings: Strings,
    pub(crate) args: Args,
    pub(crate) names: DisplayNames,
    pub(crate) rows: Table<ThreadLayer>,
    row_ids: FxHashMap<ThreadLayer, ThreadLayerId>,
    pub(crate) records: Table<Record>,
    /// One for each record, unless nothing will be drawn.
    pub(crate) shown: Vec<Shown>,
    collective_names: FxHashMap<Sym, bool>,
    /// The records of [`Class::Runtime`], sorted by their correlations.
    runtime_calls: Vec<RecordId>,
    /// The arguments of the records that have to do with communication. There can be millions, so
    /// they lie in one block of memory.
    pub(crate) call_args: IndexMap<RecordId, CallArgs, FxBuildHasher>,
    /// Whether any row is of [`Layer::Transfers`].
    pub(crate) has_gloo_transfers: bool,
    pub(crate) stream_waits: Vec<StreamWait>,
    /// Which record launched which, in a format that says so without flow events or correlations.
    pub(crate) launches: Vec<(RecordId, RecordId)>,
    pub(crate) flow_ends: Vec<FlowEnd>,
    /// The threads on which those lie.
    pub(crate) flow_threads: Table<Thread>,
    pub(crate) counters: FxHashMap<CounterKey, Vec<(Ticks, f64)>>,

    pub(crate) counts: RecordCounts,
    /// The device work that was left out.
    pub(crate) lost_work: RecordCounts,
    pub(crate) notes: Vec<Note>,
}

impl Trace {
    /// Adds a record.
    #[inline]
    pub(crate) fn push(
        &mut self,
        (span, row): (Span, ThreadLayer),
        name: &str,
        class: Class,
        correlation: Option<Correlation>,
    ) -> RecordId {
        let (row, sym) = (self.row_id(row), self.strings.intern(name));
        let is_collective = class == Class::DeviceWork
            && *self.collective_names.entry(sym).or_insert_with(|| is_collective_kernel(name));
        self.records.push(Record { span, row, name: sym, class, is_collective, correlation })
    }

    /// The id of `row`, which is added if it is new.
    #[inline]
    fn row_id(&mut self, row: ThreadLayer) -> ThreadLayerId {
        let same_as_last = self.records.last().map(|it| it.row).filter(|&it| self.rows[it] == row);
        same_as_last
            .unwrap_or_else(|| *self.row_ids.entry(row).or_insert_with(|| self.rows.push(row)))
    }

    /// The id of `row`, if some record is on it.
    pub(crate) fn find_row(&self, row: ThreadLayer) -> Option<ThreadLayerId> {
        self.row_ids.get(&row).copied()
    }

    /// Prepares for [`Self::runtime_call`], once all records are there. Correlations count up as
    /// the program runs, so sorting them takes next to no time.
    pub(super) fn index_runtime_calls(&mut self) {
        let is_call = |&id: &RecordId| self.records[id].class == Class::Runtime;
        self.runtime_calls = self.records.ids().filter(is_call).collect();
        self.runtime_calls.sort_by_key(|&call| self.records[call].correlation);
    }

    /// The call into the device's runtime that has `id`, or the last of several.
    pub(super) fn runtime_call(&self, id: Correlation, cursor: &mut Cursor) -> Option<RecordId> {
        let id_of = |call: &RecordId| self.records[*call].correlation;
        let end = cursor.partition_point(&self.runtime_calls, |call| id_of(call) <= Some(id));
        self.runtime_calls[..end].last().copied().filter(|call| id_of(call) == Some(id))
    }

    /// Removes the `unwanted` records, and counts them under `reason`. The others get new ids.
    pub(crate) fn leave_out(
        &mut self,
        reason: &'static str,
        unwanted: impl Fn(RecordId, &Record) -> bool,
    ) {
        let mut new_ids = vec![None; self.records.len()];
        for (old, record) in std::mem::take(&mut self.records).entries() {
            if unwanted(old, record) {
                self.counts.leave_out(reason, 1);
                self.lost_work.leave_out(reason, (record.class == Class::DeviceWork).into());
            } else {
                new_ids[old.index()] = Some(self.records.push(*record));
            }
        }
        let call_args = std::mem::take(&mut self.call_args).into_iter();
        self.call_args
            .extend(call_args.filter_map(|(old, args)| Some((new_ids[old.index()]?, args))));
        let mut new_id = new_ids.iter();
        self.shown.retain(|_| new_id.next().is_some_and(Option::is_some));
        let renumber =
            |&(from, to): &(RecordId, RecordId)| new_ids[from.index()].zip(new_ids[to.index()]);
        self.launches = self.launches.iter().filter_map(renumber).collect();
        self.runtime_calls =
            self.runtime_calls.iter().filter_map(|it| new_ids[it.index()]).collect();
    }

    #[inline]
    pub(crate) fn name(&self, record: RecordId) -> &str {
        &self.strings[self.records[record].name]
    }

    #[inline]
    pub(crate) fn row(&self, record: RecordId) -> ThreadLayer {
        self.rows[self.records[record].row]
    }

    #[inline]
    pub(crate) fn start(&self, record: RecordId) -> Ticks {
        self.records[record].span.start
    }

    pub(crate) fn process_name(&self, pid: RawId) -> &str {
        self.names.processes.get(&pid).map_or("", String::as_str)
    }

    pub(crate) fn show(&self, id: RawId) -> String {
        match id {
            RawId::Number(number) => number.to_string(),
            RawId::Text(text) => self.strings[text].to_owned(),
        }
    }
}
