//! `chip_swimlane_records.json`, laid out as the runtime lays it out.

use std::io::{self, Write};

use super::execute::KernelRow;
use super::invocation::AnchorSample;
use super::phases::{self, Phase, PhaseKind};
use super::plan::CardActivity;
use super::program::task_id;
use super::setup::{SECOND, TICK_NS};
use super::{RankDispatch, Schema};
use crate::int;
use crate::text::list;

const TICKS_PER_US: i64 = 1000 / TICK_NS;

pub(super) fn write<W: Write>(
    out: &mut W,
    capture: &RankDispatch,
    activity: &CardActivity,
    stale: &[KernelRow],
) -> io::Result<()> {
    let job = capture.setup.job;
    let epoch = (job.schema == Schema::New).then_some(int(capture.run_id));
    let epoch_field = epoch.map_or(String::new(), |epoch| format!(r#", "run_epoch": {epoch}"#));
    let mut file = RecordsWriter { out, capture, epoch, epoch_field };
    let fresh = by_core(&activity.rows, job.cores);

    write!(file.out, "{{\n  \"chip_swimlane_level\": {},\n", job.level)?;
    file.metadata()?;
    file.core_rows(&by_core(stale, job.cores), &fresh)?;
    file.scheduler_rows(&fresh)?;
    if job.level >= 3 {
        let card = &capture.setup.card;
        let threads = (0..card.threads).map(|thread| phases::of_thread(card, activity, thread));
        match job.schema {
            Schema::Old => file.phase_lists(threads)?,
            Schema::New => file.phase_streams(threads)?,
        }
    }
    if job.level >= 4 {
        file.submits()?;
    }
    writeln!(file.out, "\n}}")
}

fn by_core(rows: &[KernelRow], cores: usize) -> Vec<Vec<&KernelRow>> {
    let mut lanes = vec![Vec::new(); cores];
    for row in rows {
        lanes[row.core].push(row);
    }
    lanes
}

/// A core's rows with their `reg_task_id`, which counts from 1 in every run.
fn numbered<'a>(lane: &'a [&'a KernelRow]) -> impl Iterator<Item = (&'a KernelRow, i64)> {
    lane.iter().copied().zip(1..)
}

struct RecordsWriter<'a, W> {
    out: &'a mut W,
    capture: &'a RankDispatch<'a>,
    epoch: Option<i64>,
    /// The epoch as a field of a phase record; empty in the old schema.
    epoch_field: String,
}

impl<W: Write> RecordsWriter<'_, W> {
    fn metadata(&mut self) -> io::Result<()> {
        let RankDispatch { setup, host, .. } = self.capture;
        let (job, card) = (setup.job, &setup.card);
        writeln!(self.out, r#"  "metadata": {{"#)?;
        if job.schema == Schema::New {
            writeln!(self.out, r#"    "runtime": "tensormap_and_ringbuffer","#)?;
        }
        writeln!(self.out, r#"    "clock_freq_hz": {},"#, SECOND / TICK_NS)?;
        write!(self.out, "    \"num_cores\": {},\n    \"core_types\": [", job.cores)?;
        list(self.out, 0..job.cores, ", ", |out, core| {
            write!(out, r#""{}""#, if card.is_matrix(core) { "aic" } else { "aiv" })
        })?;
        write!(self.out, "]")?;
        if job.host_id {
            write!(
                self.out,
                ",\n    \"host_clock_domain_id\": \"linux-boot-id:{}\"",
                host.boot_id
            )?;
        }
        if job.has_anchors() {
            self.anchors()?;
        }
        if job.level >= 3 {
            let threads: Vec<_> = (0..job.cores).map(|core| card.thread(core)).collect();
            write!(self.out, ",\n    \"core_to_thread\": {threads:?}")?;
        }
        write!(self.out, "\n  }}")
    }

    fn anchors(&mut self) -> io::Result<()> {
        let RankDispatch { host, rank, invocation, .. } = self.capture;
        let first = &invocation.opening[0].call;
        let origin = first.start.midpoint(first.end) + host.offset_ns;
        write!(
            self.out,
            r#",
    "host_timeline_origin_ns": {origin},
    "clock_anchors": {{
      "provider": "acl_event",
      "device_timestamp_unit": "syscnt_cycles",
      "raw_device_timestamp_unit": "device_uptime_us",
      "samples_per_position": 3,
      "samples": ["#
        )?;
        let opening = invocation.opening.iter().enumerate().map(|s| ("pre_host_orchestration", s));
        let closing = invocation.closing.iter().enumerate().map(|s| ("post_device_execution", s));
        list(self.out, opening.chain(closing), ",", |out, (position, (index, sample))| {
            let AnchorSample { call, read_at } = sample;
            let (before, after) = (call.start + host.offset_ns, call.end + host.offset_ns);
            let us = rank.clock.ticks(*read_at) / TICKS_PER_US;
            let (cycles, rtt) = (us * TICKS_PER_US, after - before);
            let uncertainty = (rtt + 1) / 2;
            write!(
                out,
                "\n        {{\"position\": \"{position}\", \"sample_idx\": {index}, \
                 \"host_before_ns\": {before}, \"raw_device_timestamp\": {us}, \
                 \"device_cycles\": {cycles}, \"host_after_ns\": {after}, \"rtt_ns\": {rtt}, \
                 \"uncertainty_ns\": {uncertainty}, \"error\": null}}"
            )
        })?;
        write!(self.out, "\n      ]\n    }}")
    }

    fn core_rows(
        &mut self,
        stale: &[Vec<&KernelRow>],
        fresh: &[Vec<&KernelRow>],
    ) -> io::Result<()> {
        let (clock, epoch) = (&self.capture.rank.clock, self.epoch);
        let stale_epoch = epoch.map(|_| 1);
        let rows = stale.iter().zip(fresh).flat_map(|(stale, fresh)| {
            let stale = numbered(stale).map(move |row| (row, stale_epoch));
            stale.chain(numbered(fresh).map(move |row| (row, epoch)))
        });
        write!(self.out, ",\n  \"aicore_tasks\": [")?;
        list(self.out, rows, ",", |out, ((row, reg), epoch)| {
            let [receive, start, end] =
                [row.receive(), row.start(), row.end].map(|t| clock.ticks(t));
            columns(
                out,
                &[int(row.core), task_id(row.task), reg, start, end, start - receive],
                epoch,
            )
        })?;
        write!(self.out, "\n  ]")
    }

    fn scheduler_rows(&mut self, lanes: &[Vec<&KernelRow>]) -> io::Result<()> {
        let (job, clock, epoch) = (self.capture.setup.job, &self.capture.rank.clock, self.epoch);
        let (open, close) = match (job.schema, job.level) {
            (Schema::New, 1) => return Ok(()),
            (Schema::Old, 1) => return write!(self.out, ",\n  \"aicpu_tasks\": []"),
            (Schema::Old, _) => (r#""aicpu_tasks": ["#, "]"),
            (Schema::New, _) => (
                "\"scheduler_tasks\": {\n    \"producer\": \"aicpu\",\n    \"records\": [",
                "  ]\n  }",
            ),
        };
        write!(self.out, ",\n  {open}")?;
        list(self.out, lanes.iter().flat_map(|lane| numbered(lane)), ",", |out, (row, reg)| {
            columns(
                out,
                &[int(row.core), reg, clock.ticks(row.dispatch), clock.ticks(row.finish())],
                epoch,
            )
        })?;
        write!(self.out, "\n  {close}")
    }

    fn phase_lists(&mut self, threads: impl Iterator<Item = Vec<Phase>>) -> io::Result<()> {
        let clock = &self.capture.rank.clock;
        write!(self.out, ",\n  \"aicpu_scheduler_phases\": [")?;
        // The last thread is the orchestrator's, which schedules nothing.
        list(self.out, threads.chain([Vec::new()]), ",", |out, phases| {
            write!(out, "\n    [")?;
            list(out, phases.iter().zip(1..), ",", |out, (phase, iteration)| {
                let (start, end) = (clock.ticks(phase.start), clock.ticks(phase.end));
                let (kind, tasks) = (phase.kind.name(), phase.tasks);
                write!(
                    out,
                    "\n      {{\"kind\": \"{kind}\", \"start_cycles\": {start}, \"end_cycles\": {end}, \
                     \"loop_iter\": {iteration}, \"tasks_processed\": {tasks}, "
                )?;
                metrics(out, phase)
            })?;
            write!(out, "{}]", if phases.is_empty() { "" } else { "\n    " })
        })?;
        write!(self.out, "\n  ]")
    }

    fn phase_streams(&mut self, threads: impl Iterator<Item = Vec<Phase>>) -> io::Result<()> {
        let (clock, epoch) = (&self.capture.rank.clock, &self.epoch_field);
        let busy = threads.enumerate().filter(|(_, phases)| !phases.is_empty());
        write!(self.out, ",\n  \"scheduler_records\": {{\n    \"streams\": [")?;
        list(self.out, busy, ",", |out, (thread, phases)| {
            write!(
                out,
                "\n      {{\"platform\": \"a2a3\", \"producer\": \"aicpu\", \"scheduler_id\": {thread}, \
                 \"worker_id\": {thread}, \"core_type\": \"aicpu\", \"physical_core_id\": null, \
                 \"capture\": {{\"committed\": {}, \"dropped\": 0, \"truncated\": false}}, \"records\": [",
                phases.len()
            )?;
            list(out, phases.iter().zip(1..), ",", |out, (phase, iteration)| {
                let (start, end) = (clock.ticks(phase.start), clock.ticks(phase.end));
                let (kind, tasks) = (phase.kind.name(), phase.tasks);
                write!(
                    out,
                    "\n        {{\"start_cycles\": {start}, \"end_cycles\": {end}{epoch}, \
                     \"loop_iter\": {iteration}, \"kind\": \"{kind}\", \"tasks_processed\": {tasks}, \
                     \"task_id\": null}}"
                )
            })?;
            write!(out, "\n      ], \"metrics\": [")?;
            list(out, phases.iter().enumerate(), ",", |out, (index, phase)| {
                write!(out, "\n        {{\"record_index\": {index}, ")?;
                metrics(out, phase)
            })?;
            write!(out, "\n      ]}}")
        })?;
        write!(self.out, "\n    ]\n  }}")
    }

    fn submits(&mut self) -> io::Result<()> {
        let RankDispatch { setup, rank, invocation, .. } = self.capture;
        let epoch = &self.epoch_field;
        write!(self.out, ",\n  \"aicpu_orchestrator_phases\": [\n    [")?;
        list(self.out, 0..setup.program.tasks().count(), ",", |out, task| {
            let (id, submit) = (task_id(task), invocation.submit(task));
            let (start, end) = (rank.clock.ticks(submit.start), rank.clock.ticks(submit.end));
            write!(
                out,
                "\n      {{\"submit_idx\": {task}, \"task_id\": {id}, \"start_cycles\": {start}, \
                 \"end_cycles\": {end}{epoch}}}"
            )
        })?;
        write!(self.out, "\n    ]\n  ]")
    }
}

/// One row. Rows are most of a file, so they bypass the formatting machinery.
fn columns(out: &mut impl Write, values: &[i64], epoch: Option<i64>) -> io::Result<()> {
    let mut digits = itoa::Buffer::new();
    out.write_all(b"\n    [")?;
    list(out, values.iter().chain(&epoch), ", ", |out, &value| {
        out.write_all(digits.format(value).as_bytes())
    })?;
    out.write_all(b"]")
}

/// The queue statistics that close a phase's object.
fn metrics(out: &mut impl Write, phase: &Phase) -> io::Result<()> {
    let mut depths = [0; 3];
    if let PhaseKind::Dispatch(unit) = phase.kind {
        depths[unit as usize] = 1;
        write!(out, r#""pop_hit": 1, "pop_miss": {}, "#, 2 + phase.start % 7)?;
    }
    let [aic, aiv, mix] = depths;
    write!(out, r#""shared_at_start": [{aic},{aiv},{mix}], "shared_at_end": [0,0,0]}}"#)
}
