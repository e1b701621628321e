//! The text of a `.pt.trace.json`, laid out as Kineto lays it out.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::ops::Range;

use super::group::Group;
use crate::Clock;

/// Unix time when a job starts: 2026-09-14 09:30 UTC.
pub(super) const START_NS: i64 = 1_789_378_200_000_000_000;
/// Kineto floors the wall clock to a multiple of this, and counts `ts` from there.
const BASE_PERIOD_NS: i64 = 7_889_238 * 1_000_000_000;
const BASE_NS: i64 = START_NS / BASE_PERIOD_NS * BASE_PERIOD_NS;

/// A thread as (pid, tid), or a stream as (device, stream).
pub(super) type Lane = (usize, usize);

/// What a trace says about the process that wrote it.
#[derive(Clone, Copy)]
pub(super) struct Header<'a> {
    pub(super) rank: usize,
    pub(super) ranks_per_host: usize,
    pub(super) names_host: bool,
    /// The rank's groups. The first is the world.
    pub(super) groups: &'a [Group],
}

impl Header<'_> {
    pub(super) fn device(&self) -> usize {
        self.rank % self.ranks_per_host
    }

    pub(super) fn pid(&self) -> usize {
        88_100 + self.device()
    }
}

/// The name of a rank's trace.
pub(super) fn file_name(rank: usize) -> String {
    format!("rank{rank}.pt.trace.json")
}

/// A trace that is being written. It is given true times, and writes what its clock read.
pub(super) struct TraceFile<'a, W> {
    out: &'a mut W,
    header: Header<'a>,
    clock: Clock,
    events: usize,
}

impl<'a, W: Write> TraceFile<'a, W> {
    pub(super) fn begin(out: &'a mut W, header: Header<'a>, clock: Clock) -> io::Result<Self> {
        let Header { rank, groups, .. } = header;
        write!(
            out,
            r#"
{{
  "schemaVersion": 1,
  "deviceProperties": [
    {{
      "id": {}, "name": "NVIDIA A100-SXM4-80GB", "totalGlobalMem": 85097971712,
      "computeMajor": 8, "computeMinor": 0, "warpSize": 32, "numSms": 108
    }}
  ],
  "distributedInfo": {{"backend": "nccl", "rank": {rank}, "world_size": {}, "pg_count": {}, "pg_config": [{}], "nccl_version": "2.27.5"}},
"#,
            header.device(),
            groups[0].ranks.len(),
            groups.len(),
            Vec::from_iter(groups.iter().map(Group::config)).join(", "),
        )?;
        if header.names_host {
            writeln!(out, r#"  "host_name": "gpu-node-{}","#, rank / header.ranks_per_host)?;
        }
        write!(
            out,
            "  \"displayTimeUnit\": \"ms\",\n  \"baseTimeNanoseconds\": {BASE_NS},\n  \"traceEvents\": ["
        )?;
        Ok(Self { out, header, clock, events: 0 })
    }

    pub(super) fn slice(
        &mut self,
        category: &str,
        name: impl Display,
        (pid, tid): Lane,
        span: Range<i64>,
        args: impl Display,
    ) -> io::Result<()> {
        let ts = self.ts(span.start);
        let dur = Micros(self.ts(span.end).0 - ts.0);
        self.event(format_args!(
            r#""ph": "X", "cat": "{category}", "name": "{name}", "pid": {pid}, "tid": {tid},
    "ts": {ts}, "dur": {dur},
    "args": {{
      {args}
    }}"#
        ))
    }

    /// One end of the arrow from a launch call to its kernel: "s" for the start, "f" for the finish.
    pub(super) fn flow(
        &mut self,
        phase: &str,
        id: usize,
        (pid, tid): Lane,
        at: i64,
    ) -> io::Result<()> {
        let (ts, binding) = (self.ts(at), if phase == "f" { r#", "bp": "e""# } else { "" });
        self.event(format_args!(
            r#""ph": "{phase}", "id": {id}, "pid": {pid}, "tid": {tid}, "ts": {ts},
    "cat": "ac2g", "name": "ac2g"{binding}"#
        ))
    }

    /// Names the threads and the streams, and ends the file. Returns the number of its events.
    pub(super) fn finish(
        mut self,
        threads: &[(usize, &str)],
        streams: &[usize],
    ) -> io::Result<usize> {
        let (process, device, ts) = (self.header.pid(), self.header.device(), self.ts(START_NS));
        let mut names = vec![
            ("process_name", process, 0, "name", "python3".to_owned()),
            ("process_labels", process, 0, "labels", "CPU".to_owned()),
            ("process_name", device, 0, "name", "python3".to_owned()),
            ("process_labels", device, 0, "labels", format!("GPU {device}")),
        ];
        for &(tid, name) in threads {
            names.push(("thread_name", process, tid, "name", format!("thread {tid} ({name})")));
        }
        for &stream in streams {
            names.push(("thread_name", device, stream, "name", format!("stream {stream} ")));
        }
        for (name, pid, tid, key, value) in names {
            self.event(format_args!(
                r#""name": "{name}", "ph": "M", "ts": {ts}, "pid": {pid}, "tid": {tid},
    "args": {{
      "{key}": "{value}"
    }}"#
            ))?;
        }
        write!(self.out, "\n  ],\n  \"traceName\": \"{}\"\n}}\n", file_name(self.header.rank))?;
        Ok(self.events)
    }

    fn event(&mut self, fields: fmt::Arguments) -> io::Result<()> {
        let separator = if self.events == 0 { "" } else { "," };
        self.events += 1;
        write!(self.out, "{separator}\n  {{\n    {fields}\n  }}")
    }

    fn ts(&self, true_ns: i64) -> Micros {
        Micros(self.clock.ticks(true_ns) - BASE_NS)
    }
}

/// Nanoseconds, shown as microseconds with three decimals.
#[derive(Clone, Copy)]
struct Micros(i64);

impl Display for Micros {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}
