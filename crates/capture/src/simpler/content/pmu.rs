//! `pmu.csv`: the hardware counters of each execution of a kernel, which become its arguments.
//!
//! A row names its core and its task, but has no time. A core runs one kernel at a time and reports
//! them in order, so the n-th row of a task on a core belongs to its n-th execution there. If the
//! two counts differ, nothing shows which row is whose, and none of those is used.

use std::path::Path;

use rustc_hash::FxHashMap;
use swimlane_model::{ArgsId, Capture, Code, ExecutionId, Note, Value};

use super::tasks::Work;
use crate::input::read_text;

const FILE_NAMES: [&str; 2] = ["pmu.csv", "pmu.csv.gz"];
/// The columns that say whose row it is. All others are shown.
const IDENTIFYING: [&str; 6] =
    ["thread_id", "core_id", "task_id", "func_id", "core_type", "run_epoch"];

struct CounterTable {
    /// The place and the name of each column that is shown.
    counters: Vec<(usize, String)>,
    /// The rows in file order, by core and task id.
    rows: FxHashMap<(u64, u64), Vec<CounterRow>>,
}

struct CounterRow {
    func_id: Option<u64>,
    epoch: Option<u64>,
    /// A value for each of the counters, unless its cell is empty.
    values: Vec<Option<u64>>,
}

/// The arguments of each execution that has a row in the file beside `records`, if there is such a
/// file. `epoch` is the run's.
pub(super) fn read(
    records: &Path,
    capture: &mut Capture,
    work: &Work,
    epoch: Option<u64>,
) -> FxHashMap<ExecutionId, ArgsId> {
    let mut assigned = FxHashMap::default();
    let files = FILE_NAMES.map(|name| records.with_file_name(name));
    let Some(file) = files.iter().find(|file| file.is_file()) else { return assigned };
    let (path, text) = (file.display(), read_text(file).map_err(|error| error.cause));
    let mut table = match text.and_then(|text| CounterTable::parse(&text)) {
        Ok(table) => table,
        Err(cause) => {
            let message = format!("{path} is not used: {cause}. Restore it as it was written");
            capture.notes.push(Note::warning(Code::UnusablePmu, message));
            return assigned;
        }
    };
    let names = Vec::from_iter(table.counters.iter().map(|(_, it)| capture.strings.intern(it)));
    let mut executions = FxHashMap::<_, Vec<_>>::default();
    for ((id, execution), &core) in capture.executions.entries().zip(&work.cores) {
        let func_id = capture.kernels[execution.kernel].func_id.map(u64::from);
        let key = (core.into(), work.tasks[execution.task.index()].id);
        executions.entry(key).or_default().push((id, func_id));
    }
    let read: usize = table.rows.values().map(Vec::len).sum();
    let agree = |a: Option<u64>, b: Option<u64>| a.zip(b).is_none_or(|(a, b)| a == b);
    for (key, executions) in executions {
        let mut rows = table.rows.remove(&key).unwrap_or_default();
        rows.retain(|row| agree(row.epoch, epoch));
        if rows.len() != executions.len() {
            continue;
        }
        for ((id, func_id), row) in executions.into_iter().zip(rows) {
            if agree(row.func_id, func_id) {
                let values = names.iter().zip(row.values);
                let args = values.filter_map(|(&name, value)| Some((name, Value::Uint(value?))));
                assigned.insert(id, capture.args.add(args));
            }
        }
    }
    capture.facts.push(("hardware counters", path.to_string()));
    if assigned.len() < read {
        let message = format!(
            "{} of the {read} rows of {path} are left out, because they match no single \
                 kernel row; they may be another run's, or rows may have been dropped",
            read - assigned.len()
        );
        capture.notes.push(Note::warning(Code::UnusablePmu, message));
    }
    assigned
}

impl CounterTable {
    fn parse(text: &str) -> Result<Self, String> {
        let mut reader =
            csv::ReaderBuilder::new().trim(csv::Trim::All).from_reader(text.as_bytes());
        let header = reader.headers().map_err(|error| error.to_string())?.clone();
        let column = |name: &str| header.iter().position(|it| it == name);
        let required = |name| column(name).ok_or_else(|| format!("it has no column {name}"));
        let (core, task) = (required("core_id")?, required("task_id")?);
        let (func_id, epoch) = (column("func_id"), column("run_epoch"));
        let shown = header.iter().enumerate().filter(|(_, name)| !IDENTIFYING.contains(name));
        let counters = shown.map(|(place, name)| (place, name.to_owned())).collect();

        let mut table = Self { counters, rows: FxHashMap::default() };
        for record in reader.records() {
            let record = record.map_err(|error| error.to_string())?;
            // A spreadsheet saves an empty line as a row of empty cells.
            if record.iter().all(str::is_empty) {
                continue;
            }
            let cell = |place: usize| record.get(place).and_then(number);
            let whole = |place: usize| {
                let line = record.position().map_or(0, csv::Position::line);
                cell(place)
                    .ok_or_else(|| format!("{} is not a number in line {line}", &header[place]))
            };
            let value = |&(place, _): &(usize, _)| match record.get(place) {
                None | Some("") => Ok(None),
                Some(_) => whole(place).map(Some),
            };
            let values = table.counters.iter().map(value).collect::<Result<_, _>>()?;
            let row =
                CounterRow { func_id: func_id.and_then(cell), epoch: epoch.and_then(cell), values };
            table.rows.entry((whole(core)?, whole(task)?)).or_default().push(row);
        }
        Ok(table)
    }
}

/// A decimal number, or a hexadecimal one after `0x`.
fn number(cell: &str) -> Option<u64> {
    match cell.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => cell.parse().ok(),
    }
}
