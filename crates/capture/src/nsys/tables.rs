//! The tables that hold events, as far as they are of one process.

use rusqlite::Row;
use swimlane_model::{Code, Note};

use super::nccl::{self, Payloads};
use super::session::{GRAPHS, KERNELS, NVTX, RUNTIME, Session, pid_in};
use crate::ReadError;
use crate::events::table_rows::Event;
use crate::events::trace::{Class, Layer, RawId, Thread, Trace};
use crate::sqlite::{Database, Names, Queried, text};

const COPIES: &str = "CUPTI_ACTIVITY_KIND_MEMCPY";
const FILLS: &str = "CUPTI_ACTIVITY_KIND_MEMSET";
const SYNCHRONIZATIONS: &str = "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION";
const READ: [&str; 7] = [KERNELS, COPIES, FILLS, SYNCHRONIZATIONS, GRAPHS, RUNTIME, NVTX];

/// The `eventType`s of NVTX: an instant, a range on one thread, and one that may end on another.
const MARK: i64 = 34;
const NESTED_RANGE: i64 = 59;
const FREE_RANGE: i64 = 60;

const WHOLE_GRAPHS: &str = "CUDA graphs were traced as a whole, which hides their kernels and \
                            collectives. Profile with `--cuda-graph-trace=node`";

/// The events of process `pid`. The first rank also accounts for the rows that are no rank's.
pub(super) fn read(
    database: &Database<'_>,
    session: &Session,
    pid: i64,
) -> Result<Trace, ReadError> {
    let names = database.strings("StringIds", "value")?;
    let mut reader = Reader { database, session, pid, names: &names, trace: Trace::default() };
    reader.device_tables()?;
    reader.runtime_calls()?;
    reader.ranges()?;
    if reader.is_first() {
        let others = database.other_timed_rows(&READ, &["start", "timestamp"])?;
        reader.trace.pass_over("table_not_read", others);
    }
    reader.trace.warn_of_invalid_times();
    Ok(reader.trace)
}

struct Reader<'a> {
    database: &'a Database<'a>,
    session: &'a Session,
    pid: i64,
    names: &'a Names,
    trace: Trace,
}

impl Reader<'_> {
    fn is_first(&self) -> bool {
        self.session.ranks.first() == Some(&self.pid)
    }

    /// Passes to `read` this process's rows of `table`, with their times. The `columns` begin at 3.
    fn own_rows(
        &mut self,
        (table, global_id): (&str, &str),
        columns: &str,
        mut read: impl FnMut(&mut Trace, [Option<i64>; 2], &Row<'_>) -> Queried<()>,
    ) -> Result<(), ReadError> {
        let columns = format!("{}, start, end, {columns}", pid_in(global_id));
        self.database.each_row(table, &columns, |row| {
            let pid = row.get(0)?;
            if pid == self.pid {
                let time = |since: Option<i64>| since?.checked_add(self.session.start_ns);
                return read(&mut self.trace, [row.get(1)?, row.get(2)?].map(time), row);
            }
            let is_stray = self.is_first() && !self.session.ranks.contains(&pid);
            self.trace.pass_over("other_process", is_stray.into());
            Ok(())
        })
    }

    fn device_tables(&mut self) -> Result<(), ReadError> {
        let copies = self.database.strings("ENUM_CUDA_MEMCPY_OPER", "label")?;
        let waits = self.database.strings("ENUM_CUPTI_SYNC_TYPE", "label")?;
        let work = (Class::DeviceWork, Layer::Device);
        let shown = (Class::Other, Layer::DeviceAnnotations);
        for (table, (class, layer), category, prefix, names, columns) in [
            (KERNELS, work, "kernel", "", self.names, "demangledName, NULL"),
            (COPIES, work, "gpu_memcpy", "Memcpy ", &copies, "copyKind, bytes"),
            (FILLS, work, "gpu_memset", "Memset", &copies, "NULL, bytes"),
            (SYNCHRONIZATIONS, shown, "cuda_sync", "", &waits, "syncType, NULL"),
            (GRAPHS, shown, "cuda_graph", "CUDA graph", &waits, "NULL, NULL"),
        ] {
            let before = self.trace.records.len();
            let columns = format!("deviceId, streamId, correlationId, {columns}");
            self.own_rows((table, "globalPid"), &columns, |trace, times, row| {
                let [pid, tid] = [row.get(3)?, row.get(4)?].map(RawId::Number);
                let name = format!("{prefix}{}", names.of(row, 6)?.unwrap_or_default());
                trace.add(&Event {
                    class,
                    correlation: row.get(5).ok().filter(|_| class == Class::DeviceWork),
                    numbers: &[("bytes", row.get(7)?)],
                    ..Event::new(times, (Thread { pid, tid }, layer), name.trim_end(), category)
                });
                Ok(())
            })?;
            if table == GRAPHS && self.trace.records.len() > before {
                self.trace.notes.push(Note::warning(Code::LostRecords, WHOLE_GRAPHS));
            }
        }
        Ok(())
    }

    fn runtime_calls(&mut self) -> Result<(), ReadError> {
        let (names, pid) = (self.names, RawId::Number(self.pid));
        let columns = "globalTid & 0xffffff, correlationId, nameId";
        self.own_rows((RUNTIME, "globalTid"), columns, |trace, times, row| {
            let thread = Thread { pid, tid: RawId::Number(row.get(3)?) };
            // A name ends in the version of the call, as `cudaLaunchKernel_v7000` does.
            let name =
                names.of(row, 5)?.and_then(|name| name.split("_v").next()).unwrap_or_default();
            let event = Event::new(times, (thread, Layer::Host), name, "cuda_runtime");
            trace.add(&Event { class: Class::Runtime, correlation: row.get(4).ok(), ..event });
            Ok(())
        })
    }

    fn ranges(&mut self) -> Result<(), ReadError> {
        let (names, pid) = (self.names, RawId::Number(self.pid));
        let (are_work, payloads) = (self.session.has_only_ranges, Payloads::read(self.database)?);
        let mut calls = Vec::new();
        let columns =
            format!("globalTid & 0xffffff, eventType, textId, text, {}", payloads.columns);
        self.own_rows((NVTX, "globalTid"), &columns, |trace, [start, end], row| {
            let (end, layer) = match row.get(4)? {
                MARK => (start, Layer::Host),
                NESTED_RANGE => (end, Layer::Host),
                FREE_RANGE => (end, Layer::Unknown),
                _ => {
                    trace.pass_over("metadata", 1);
                    return Ok(());
                }
            };
            let own = text(row, 6)?;
            let whole = own.as_deref().or(names.of(row, 5)?).unwrap_or_default();
            let name = without_counters(whole);
            let is_operator = (are_work && end > start || name != whole)
                && !["ProfilerStep#", "nccl", "gloo:"].iter().any(|it| name.starts_with(it));
            let thread = Thread { pid, tid: RawId::Number(row.get(3)?) };
            let range = trace.add(&Event {
                class: if is_operator { Class::Operator } else { Class::Other },
                ..Event::new([start, end], (thread, layer), name, "nvtx")
            });
            if let Some(range) = range.filter(|_| name.starts_with("nccl")) {
                calls.push((range, payloads.of(row, 7)?));
            }
            Ok(())
        })?;
        nccl::add_calls(&mut self.trace, calls);
        Ok(())
    }
}

/// PyTorch's `emit_nvtx` writes `aten::mm, seq = 7, op_id = 9`, which differs between ranks.
fn without_counters(name: &str) -> &str {
    let starts = [", seq = ", ", op_id = ", ", sizes = "].map(|counter| name.find(counter));
    &name[..starts.into_iter().flatten().min().unwrap_or(name.len())]
}
