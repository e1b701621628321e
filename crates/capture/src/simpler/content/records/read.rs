//! From the file to [`Records`]. No version number covers a file, so each key is taken on its own.

use std::path::Path;

use swimlane_clock::{Rate, Span};
use swimlane_model::{Code, Note, RecordCounts};

use super::wire::{self, Checked, keep};
use super::{
    Depths, Engine, Phase, Records, Scheduler, Submit, Upload, halves, lifecycle, microseconds,
};
use crate::ReadError;
use crate::input::read_text;
use crate::json::{CHECK_OR_UPGRADE, RESTORE, parse_json};
use crate::simpler::content::number::Number;

/// From this size on, a file is worth two threads.
const LARGE_BYTES: usize = 1 << 20;

impl Records {
    /// Reads the records file at `path`.
    pub(crate) fn read(path: &Path) -> Result<Self, ReadError> {
        let mut text = read_text(path)?.into_bytes();
        let convert = |file: wire::File<'_>| Self::from_file(path, file);
        let halved = (text.len() >= LARGE_BYTES).then(|| halves::parse(&mut text, convert));
        // The text was a string, and `halves` leaves it as it was.
        let whole = || {
            convert(parse_json(path, str::from_utf8(&text).unwrap_or_default(), "a records file")?)
        };
        halved.flatten().unwrap_or_else(whole)
    }

    fn from_file(path: &Path, mut file: wire::File<'_>) -> Result<Self, ReadError> {
        let unknown = |cause| ReadError::new(path, cause, CHECK_OR_UPGRADE);
        check_schema(&file).map_err(unknown)?;
        let mut records = Self::from_header(path, &mut file)?;

        match (file.aicore_tasks, file.tasks) {
            (None, Some(tasks)) => microseconds::add_tasks(&mut records, tasks)?,
            (rows, _) => records.rows = keep(rows.unwrap_or_default(), &mut records.kernel_rows),
        }
        if let Some(rows) = file.scheduler_tasks.map(|tasks| tasks.records).or(file.aicpu_tasks) {
            let mut rows = keep(rows, &mut records.others);
            rows.append(&mut records.scheduler_rows);
            records.scheduler_rows = rows;
        }
        for (id, phases) in (0..).zip(file.aicpu_scheduler_phases.unwrap_or_default()) {
            records.add_scheduler(id, None, phases);
        }
        for stream in file.scheduler_records.into_iter().flat_map(|records| records.streams) {
            records.add_stream(stream).map_err(unknown)?;
        }
        records.submits = records.submits(file.aicpu_orchestrator_phases.unwrap_or_default());
        records.add_host_records(
            file.host_orchestrator_phases.unwrap_or_default(),
            file.host_device_uploads.unwrap_or_default(),
        );
        lifecycle::add(&mut records, &file.aicpu_lifecycle_records.unwrap_or_default());

        if records.rows.is_empty() && records.extent().is_none() {
            let cause = match records.kernel_rows.read {
                0 => "it holds no device record in a form that this version knows".to_owned(),
                rows => format!("none of its {rows} kernel rows has a valid start and end"),
            };
            return Err(ReadError::new(path, cause, "Capture again, or upgrade swimlane-merge"));
        }
        Ok(records)
    }

    fn from_header(path: &Path, file: &mut wire::File<'_>) -> Result<Self, ReadError> {
        let mut metadata = file.metadata.take().unwrap_or_default();
        let relative = file.aicore_tasks.is_none();
        let hz = metadata.clock_freq_hz.and_then(Number::stamp).map(|hz| hz.0.unsigned_abs());
        let rate = if relative { Some(Rate::NANOSECONDS) } else { hz.and_then(Rate::from_hz) };
        let rate = rate.ok_or_else(|| {
            let cause =
                "metadata.clock_freq_hz is missing or not positive, so its cycles have no length";
            ReadError::new(path, cause, RESTORE)
        })?;
        let version = || serde_json::from_str(file.version.filter(|_| relative)?.get()).ok();
        let level = file.chip_swimlane_level.or(file.l2_swimlane_level).or(file.l2_perf_level);
        let core_types = metadata.core_types.take().unwrap_or_default();
        let threads = metadata.core_to_thread.take().or(file.core_to_thread.take());
        let on_host = metadata.orchestrator_source.as_deref() == Some("host");
        Ok(Self {
            level: level.or_else(version).and_then(|level| u8::try_from(level.0).ok()),
            rate,
            relative,
            metadata,
            rows: Vec::new(),
            path: path.to_owned(),
            strings: Default::default(),
            engines: core_types.iter().map(|name| Engine::named(name)).collect(),
            core_to_thread: threads.into_iter().flatten().map(Number::small).collect(),
            implied_runtime: on_host.then(|| "host_build_graph".to_owned()),
            scheduler_rows: Vec::new(),
            schedulers: Vec::new(),
            submits: Vec::new(),
            host_submits: Vec::new(),
            uploads: Vec::new(),
            lifecycle: Vec::new(),
            func_ids: Default::default(),
            edges: Vec::new(),
            kernel_rows: RecordCounts::default(),
            others: RecordCounts::default(),
            notes: Vec::new(),
        })
    }

    fn add_stream(&mut self, mut stream: wire::Stream<'_>) -> Result<(), String> {
        let number = |number| wire::unit("scheduler", number);
        let id = number(stream.scheduler_id)?;
        let on_core = match stream.producer.as_deref() {
            None | Some("aicpu") => None,
            Some(_) => Some(number(stream.worker_id.unwrap_or(stream.scheduler_id))?),
        };
        if let Some(loss) = stream_loss(&stream) {
            self.notes.push(Note::warning(Code::LostRecords, format!("scheduler {id} {loss}")));
        }
        for metric in stream.metrics.into_iter().flatten() {
            let index = usize::try_from(metric.record_index.0).ok();
            if let Some(phase) = index.and_then(|index| stream.records.get_mut(index)) {
                phase.pop_hit = metric.pop_hit.or(phase.pop_hit);
                phase.pop_miss = metric.pop_miss.or(phase.pop_miss);
                phase.shared_at_start = metric.shared_at_start.or(phase.shared_at_start);
                phase.shared_at_end = metric.shared_at_end.or(phase.shared_at_end);
            }
        }
        self.implied_runtime = stream.runtime.or(self.implied_runtime.take());
        self.add_scheduler(id, on_core, stream.records);
        Ok(())
    }

    fn add_scheduler(&mut self, id: u32, on_core: Option<u32>, phases: Vec<wire::Phase<'_>>) {
        // Taken by value, so that the result reuses the allocation.
        let checked = phases.into_iter().map(|phase| {
            let cycles = (phase.start_cycles, phase.end_cycles);
            Some(Phase {
                span: self.span(cycles, phase.start_time_us.zip(phase.end_time_us))?,
                kind: self.strings.intern(&phase.kind),
                epoch: phase.run_epoch.map(|epoch| epoch.0),
                loop_iter: phase.loop_iter.0,
                tasks_processed: phase.tasks_processed.0,
                task: task(phase.task_id),
                pop_hit: phase.pop_hit.and_then(Number::small),
                pop_miss: phase.pop_miss.and_then(Number::small),
                shared_at_start: phase.shared_at_start.and_then(depths),
                shared_at_end: phase.shared_at_end.and_then(depths),
            })
        });
        let phases = keep(checked.map(Checked).collect(), &mut self.others);
        self.schedulers.push(Scheduler { id, on_core, phases });
    }

    fn submits(&mut self, threads: Vec<Vec<wire::Step<'_>>>) -> Vec<Submit> {
        let steps = (0..).zip(&threads).flat_map(|(id, steps)| steps.iter().map(move |s| (id, s)));
        let checked = steps.map(|(thread, step)| {
            let cycles = (step.start_cycles, step.end_cycles);
            let name = step.phase.strip_prefix("orch_").unwrap_or(&step.phase);
            Some(Submit {
                thread,
                span: self.span(cycles, step.start_time_us.zip(step.end_time_us))?,
                step: self.strings.intern(if name == "submit" { "" } else { name }),
                epoch: step.run_epoch.map(|epoch| epoch.0),
                index: step.submit_idx.0,
                task: task(step.task_id),
            })
        });
        keep(checked.map(Checked).collect(), &mut self.others)
    }

    fn add_host_records(
        &mut self,
        submits: Vec<Vec<wire::Step<'_>>>,
        uploads: Vec<wire::Step<'_>>,
    ) {
        let present = submits.iter().map(|thread| thread.len() as u64).sum();
        let loss = self.metadata.host_capture.as_ref().and_then(|capture| capture.loss(present));
        self.notes.extend(loss.map(|loss| Note::warning(Code::LostRecords, loss)));
        self.host_submits = self.submits(submits);
        let checked = uploads.iter().map(|step| {
            let span = wire::stamped(step.start_cycles, step.end_cycles)?;
            let name = if step.phase.is_empty() { "upload" } else { &step.phase };
            Some(Upload { name: self.strings.intern(name), span, bytes: step.detail.0 })
        });
        self.uploads = keep(checked.map(Checked).collect(), &mut self.others);
    }

    fn span(&self, cycles: (Number, Number), us: Option<(f64, f64)>) -> Option<Span> {
        if self.relative {
            us.and_then(|(start, end)| microseconds::span(start, end))
        } else {
            wire::stamped(cycles.0, cycles.1)
        }
    }
}

impl Engine {
    pub(super) fn named(core_type: &str) -> Self {
        if core_type.eq_ignore_ascii_case("aic") { Self::Matrix } else { Self::Vector }
    }
}

fn check_schema(file: &wire::File<'_>) -> Result<(), String> {
    if file.aicore_tasks.is_none() && file.tasks.is_none() {
        return Err(
            "it has no `aicore_tasks`, so its schema is not one that this version knows".into()
        );
    }
    if file.scheduler_tasks.is_some() && file.aicpu_tasks.as_ref().is_some_and(|r| !r.is_empty()) {
        return Err(
            "it has both `aicpu_tasks` and `scheduler_tasks`, which no runtime writes".into()
        );
    }
    let versions = [
        ("scheduler_tasks", file.scheduler_tasks.as_ref().and_then(|part| part.schema_version)),
        ("scheduler_records", file.scheduler_records.as_ref().and_then(|part| part.schema_version)),
    ];
    for (key, version) in versions {
        if let Some(Number(version @ (0 | 2..))) = version {
            return Err(format!("`{key}` has schema version {version}, and this version reads 1"));
        }
    }
    Ok(())
}

fn stream_loss(stream: &wire::Stream<'_>) -> Option<String> {
    let capture = stream.capture.as_ref()?;
    let missing =
        capture.committed.unwrap_or_default().0.saturating_sub(stream.records.len() as u64);
    match capture.dropped.unwrap_or_default().0.saturating_add(missing) {
        0 if capture.truncated == Some(true) => Some("stopped recording early".to_owned()),
        0 => None,
        lost => Some(format!("lost {lost} of its phase records")),
    }
}

fn depths([aic, aiv, mix]: [Number; 3]) -> Option<Depths> {
    Some([aic.small()?, aiv.small()?, mix.small()?])
}

/// The id of a task; all ones stands for none.
fn task(id: Option<Number>) -> Option<u64> {
    id.map(|id| id.0).filter(|&id| id != u64::MAX)
}
