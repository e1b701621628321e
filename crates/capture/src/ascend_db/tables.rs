//! The tables that hold events.
//!
//! A *connection* leads from the host to the device: a task or a collective has the `connectionId`
//! of the CANN call that launched it, and `CONNECTION_IDS` gives that of PyTorch's operator.

use rusqlite::Row;
use rustc_hash::FxHashMap;

use crate::ReadError;
use crate::events::call_args::{CallArgs, bytes};
use crate::events::table_rows::Event;
use crate::events::trace::{Class, Layer, RawId, RecordId, Thread, Trace};
use crate::sqlite::{Database, Names, Queried};

const READ: [&str; 5] = ["PYTORCH_API", "CANN_API", "TASK", "COMMUNICATION_OP", "STEP_TIME"];
/// Some versions keep times as text.
const TIMES: &str = "CAST(startNs AS INTEGER), CAST(endNs AS INTEGER)";

pub(super) fn read(database: &Database<'_>) -> Result<Trace, ReadError> {
    for table in ["STRING_IDS", "TASK", "COMPUTE_TASK_INFO"] {
        database.require(table)?;
    }
    // Without the collectives, the time spent in them would pass for idle time.
    if database.has("COMMUNICATION_TASK_INFO") {
        database.require("COMMUNICATION_OP")?;
    }
    let names = database.strings("STRING_IDS", "value")?;
    let mut reader =
        Reader { database, names: &names, trace: Trace::default(), launches: FxHashMap::default() };
    reader.cann_calls()?;
    reader.pytorch_calls()?;
    reader.steps()?;
    reader.tasks()?;
    reader.collectives()?;
    let mut trace = reader.trace;
    let others = database.other_timed_rows(&READ, &["startNs", "timestampNs"])?;
    trace.pass_over("table_not_read", others);
    trace.warn_of_invalid_times();
    Ok(trace)
}

struct Reader<'a> {
    database: &'a Database<'a>,
    names: &'a Names,
    trace: Trace,
    /// By connection, the operator that launched it or else the CANN call.
    launches: FxHashMap<i64, RecordId>,
}

impl Reader<'_> {
    fn cann_calls(&mut self) -> Result<(), ReadError> {
        let (pid, names) = (self.process("CANN"), self.names);
        let columns = format!("{TIMES}, globalTid & 0xffffffff, name, connectionId");
        self.database.each_row("CANN_API", &columns, |row| {
            let thread = Thread { pid, tid: number(row, 2)? };
            let name = names.of(row, 3)?.unwrap_or_default();
            let call =
                self.trace.add(&Event::new(times(row)?, (thread, Layer::Unknown), name, "cann"));
            self.launches.extend(row.get::<_, Option<i64>>(4)?.zip(call));
            Ok(())
        })
    }

    fn pytorch_calls(&mut self) -> Result<(), ReadError> {
        let (pid, names) = (self.process("Python"), self.names);
        let kinds = self.database.strings("ENUM_API_TYPE", "name")?;
        let mut connections = FxHashMap::<i64, Vec<i64>>::default();
        self.database.each_row("CONNECTION_IDS", "id, connectionId", |row| {
            connections.entry(row.get(0)?).or_default().push(row.get(1)?);
            Ok(())
        })?;
        let columns = format!("{TIMES}, globalTid & 0xffffffff, name, type, connectionId");
        self.database.each_row("PYTORCH_API", &columns, |row| {
            let thread = Thread { pid, tid: number(row, 2)? };
            let (name, kind) = (names.of(row, 3)?.unwrap_or_default(), kinds.of(row, 4)?);
            let (class, layer, category) = match kind {
                Some("trace") => (Class::Other, Layer::Python, "python_function"),
                Some("op") | None if !name.starts_with("ProfilerStep#") => {
                    (Class::Operator, Layer::Host, "cpu_op")
                }
                _ => (Class::Other, Layer::Host, kind.unwrap_or_default()),
            };
            let event = Event::new(times(row)?, (thread, layer), name, category);
            let call = self.trace.add(&Event { class, ..event });
            let own = row.get::<_, Option<i64>>(5)?.and_then(|id| connections.remove(&id));
            if let Some((call, own)) = call.zip(own).filter(|_| class == Class::Operator) {
                self.launches.extend(own.into_iter().map(|connection| (connection, call)));
            }
            Ok(())
        })
    }

    /// PyTorch marks the steps too, unless only the device was profiled.
    fn steps(&mut self) -> Result<(), ReadError> {
        let is_step = |it: RecordId| self.trace.name(it).starts_with("ProfilerStep#");
        let are_marked = self.trace.records.ids().any(is_step);
        let pid = self.process("Python");
        self.database.each_row("STEP_TIME", &format!("{TIMES}, id"), |row| {
            let name = format!("ProfilerStep#{}", row.get::<_, i64>(2)?);
            let place = (Thread { pid, tid: RawId::Number(0) }, Layer::Host);
            match are_marked {
                true => self.trace.pass_over("repeated", 1),
                false => drop(self.trace.add(&Event::new(times(row)?, place, &name, "step"))),
            }
            Ok(())
        })
    }

    /// Only the tasks that the profiler lists as compute are work. The others copy data, order the
    /// streams, or are steps of a collective.
    fn tasks(&mut self) -> Result<(), ReadError> {
        let (pid, names) = (self.process("Ascend Hardware"), self.names);
        let kernels: FxHashMap<i64, &str> =
            self.database.collect("COMPUTE_TASK_INFO", "globalTaskId, name", |row| {
                Ok(Some((row.get(0)?, names.of(row, 1)?.unwrap_or_default())))
            })?;
        let columns = format!("{TIMES}, streamId, taskType, globalTaskId, connectionId, taskId");
        self.database.each_row("TASK", &columns, |row| {
            let thread = Thread { pid, tid: number(row, 2)? };
            let kind = names.of(row, 3)?.unwrap_or_default();
            let kernel = row.get::<_, Option<i64>>(4)?.and_then(|id| kernels.get(&id));
            let task = self.trace.add(&Event {
                class: if kernel.is_some() { Class::DeviceWork } else { Class::Other },
                numbers: &[("Task Id", row.get(6)?)],
                ..Event::new(times(row)?, (thread, Layer::Unknown), kernel.unwrap_or(&kind), kind)
            });
            self.launched(row.get(5)?, task.filter(|_| kernel.is_some()));
            Ok(())
        })
    }

    fn collectives(&mut self) -> Result<(), ReadError> {
        let (pid, names) = (self.process("Communication"), self.names);
        let types = self.database.strings("ENUM_HCCL_DATA_TYPE", "name")?;
        let columns = format!("{TIMES}, groupName, opName, connectionId, count, dataType");
        self.database.each_row("COMMUNICATION_OP", &columns, |row| {
            let group = format!("Group {}", names.of(row, 2)?.unwrap_or_default());
            let thread = Thread { pid, tid: RawId::Text(self.trace.strings.intern(&group)) };
            let name = names.of(row, 3)?.unwrap_or_default();
            let call = self.trace.add(&Event {
                numbers: &[("count", row.get(5)?)],
                ..Event::new(times(row)?, (thread, Layer::Unknown), name, "hccl")
            });
            let elements = row.get(5).ok();
            let bytes = elements.zip(types.of(row, 6)?).and_then(|(count, it)| bytes(count, it));
            let args = CallArgs { elements, bytes, ..CallArgs::default() };
            self.trace.call_args.extend(call.zip(Some(args)));
            self.launched(row.get(4)?, call);
            Ok(())
        })
    }

    /// The process called `name`, as in `trace_view.json`.
    fn process(&mut self, name: &str) -> RawId {
        let pid = RawId::Text(self.trace.strings.intern(name));
        self.trace.names.processes.insert(pid, name.to_owned());
        if matches!(name, "Ascend Hardware" | "Communication") {
            self.trace.names.devices.insert(pid, "NPU".to_owned());
        }
        pid
    }

    fn launched(&mut self, connection: Option<i64>, work: Option<RecordId>) {
        let launch = connection.and_then(|id| self.launches.get(&id)).copied();
        self.trace.launches.extend(launch.zip(work));
    }
}

/// The [`TIMES`] in the first two columns of `row`.
fn times(row: &Row<'_>) -> Queried<[Option<i64>; 2]> {
    Ok([row.get(0)?, row.get(1)?])
}

fn number(row: &Row<'_>, column: usize) -> Queried<RawId> {
    Ok(RawId::Number(row.get::<_, Option<i64>>(column)?.unwrap_or_default()))
}
