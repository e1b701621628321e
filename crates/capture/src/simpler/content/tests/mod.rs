//! Small files in, captures out.

mod communication;
mod names;
mod pmu;
mod rows;
mod views;

use serde_json::{Value, json};
use swimlane_model::{Capture, Subject, View};
use tempfile::TempDir;

use super::{ProgramFiles, Records, build, read};
use crate::{ReadError, ReadOptions};

/// A capture's files. Its chip has one cluster, and counts nanoseconds.
struct Files {
    folder: TempDir,
    records: Value,
    context: ProgramFiles,
    options: ReadOptions,
}

impl Files {
    /// `keys` are added to the records file, and replace those that it has.
    fn new(keys: Value) -> Self {
        let mut records = json!({
            "chip_swimlane_level": 1,
            "metadata": {
                "clock_freq_hz": 1_000_000_000,
                "core_types": ["aic", "aiv", "aiv"],
                "core_to_thread": [0, 0, 0],
            },
        });
        for (key, value) in keys.as_object().unwrap() {
            records[key] = value.clone();
        }
        let (context, options) = Default::default();
        Self { folder: TempDir::new().unwrap(), records, context, options }
    }

    fn write(&self, name: &str, content: impl ToString) -> std::path::PathBuf {
        let path = self.folder.path().join(name);
        std::fs::write(&path, content.to_string()).unwrap();
        path
    }

    fn with_graph(mut self, tasks: Value, edges: &[(u64, u64)]) -> Self {
        let edge = |(pred, succ): &(u64, u64)| json!({ "pred": pred.to_string(), "succ": succ });
        let graph = json!({ "tasks": tasks, "edges": edges.iter().map(edge).collect::<Vec<_>>() });
        self.context.deps = Some(self.write("deps.json", graph));
        self
    }

    fn records(&self) -> Result<Records, ReadError> {
        Records::read(&self.write("records.json", &self.records))
    }

    fn try_build(&self) -> Result<Capture, ReadError> {
        let path = self.write("records.json", &self.records);
        let (records, program) = read(&path, &self.context, &self.options)?;
        Ok(build(records, program, &self.options))
    }

    fn build(&self) -> Capture {
        let capture = self.try_build().unwrap();
        assert_eq!(capture.kernel_rows.drawn, capture.executions.len() as u64);
        capture
    }
}

/// The slices of `view`, as "lane name(task) start..end", sorted.
fn slices(capture: &Capture, view: View) -> Vec<String> {
    let in_view = capture
        .drawing
        .slices
        .iter()
        .filter(|slice| capture.drawing.lanes[slice.lane].view == view);
    let mut lines: Vec<_> = in_view
        .map(|slice| {
            let task = match slice.subject {
                Subject::None => "",
                Subject::Task(task) => &capture.strings[capture.tasks[task].label],
                Subject::Execution(run) => {
                    &capture.strings[capture.tasks[capture.executions[run].task].label]
                }
            };
            let lane = &capture.strings[capture.drawing.lanes[slice.lane].name];
            let (name, span) = (&capture.strings[slice.name], slice.span);
            format!("{lane} {name}({task}) {}..{}", span.start.0, span.end.0)
        })
        .collect();
    lines.sort();
    lines
}

fn codes(capture: &Capture) -> Vec<&str> {
    capture.notes.iter().map(|note| note.code.name()).collect()
}

fn node(id: u64, kernel_ids: [i32; 3]) -> Value {
    json!({ "task_id": id.to_string(), "kernel_ids": kernel_ids })
}

fn phase(kind: &str, start: u64, end: u64, task: Option<u64>) -> Value {
    json!({ "kind": kind, "start_cycles": start, "end_cycles": end, "task_id": task })
}
