//! `host.<pid>.log`: the spans of a chip process and of its parent.

use std::fmt::Display;
use std::io::{self, Write};
use std::ops::Range;

use super::identity::Slot;
use super::setup::{HostSetup, SECOND, Setup, TICK_NS};
use super::{RankDispatch, Submission};
use crate::int;

/// The parent's time for each submit, dispatch and completion.
const PARENT_STEP_NS: i64 = 12_000;
/// The wall clock when a job starts: 2026-09-14 09:30 UTC.
const WALL_START_NS: i64 = 1_789_378_200 * SECOND;
const DEVICE_WALL: &str = "chip.run.runner_run.device_wall";

/// How long the parent needs to hand a dispatch to all its ranks.
pub(super) fn handover_ns(setup: &Setup) -> i64 {
    PARENT_STEP_NS * int(setup.job.ranks_per_host() + 2)
}

/// When the parent has seen each run end, given when they did. It sees them one at a time.
pub(super) fn completions(run_ends: &[i64]) -> Vec<(usize, Range<i64>)> {
    let mut order: Vec<_> = run_ends.iter().copied().zip(0..).collect();
    order.sort_unstable();
    let mut free = i64::MIN;
    let complete = |(end, local): (i64, usize)| {
        let start = free.max(end + 2 * PARENT_STEP_NS);
        free = start + PARENT_STEP_NS / 2;
        (local, start..start + PARENT_STEP_NS / 3)
    };
    order.into_iter().map(complete).collect()
}

/// The line with which a process begins its log.
pub(super) fn write_header(
    out: &mut impl Write,
    setup: &Setup,
    host: &HostSetup,
    pid: usize,
) -> io::Result<()> {
    let (mono, wall) = (setup.start + host.offset_ns - SECOND, WALL_START_NS - SECOND);
    write_prefix(out, mono + 200, pid)?;
    writeln!(out, "clock_anchor: [CLOCK_ANCHOR] v=1 pid={pid} mono_ns={mono} wall_ns={wall}")
}

/// One invocation of a chip process. A span is logged when it ends, so children come first.
pub(super) fn write_child(out: &mut impl Write, capture: &RankDispatch) -> io::Result<()> {
    let RankDispatch { setup, host, rank, run_id, invocation: steps, .. } = capture;
    let mut log = LogWriter::new(out, setup, host, rank.pid, *run_id);
    let Range { start, end } = steps.bind;
    log.span(2, "chip.run.bind.args", &(start + 2_000..end - 8_000), "")?;
    log.span(2, "chip.run.bind.prebuilt", &(end - 5_000..end - 2_000), "")?;
    log.span(1, "chip.run.bind", &steps.bind, "")?;
    if setup.job.launch_marker {
        log.span(2, "chip.run.runner_run.aicpu_launch", &(steps.launch..steps.launch), "")?;
    }
    log.span(1, "chip.run.runner_run", &steps.runner_run, "")?;
    log.span(1, "chip.run.validate", &steps.validate, "")?;
    write_device_phases(&mut log, capture)?;
    let release = steps.run.end - 3_000;
    log.span(1, "chip.run.claim_release", &(release..release + 400), "")?;
    let identity = format!(
        "run_id={run_id} dispatch_id={run_id} slot_id=0 generation={run_id} run_epoch={run_id}"
    );
    log.span(0, "chip.run", &steps.run, identity)
}

/// The device measures these on its own counter, and gives them as offsets from the first.
fn write_device_phases(log: &mut LogWriter<impl Write>, capture: &RankDispatch) -> io::Result<()> {
    let RankDispatch { setup, rank, invocation: steps, .. } = capture;
    let ticks = |span: &Range<i64>| rank.clock.ticks(span.start)..rank.clock.ticks(span.end);
    let Range { start, end } = ticks(&steps.device_wall);
    let mut attributes = String::from("clk=dev");
    if setup.job.device_cycles {
        let (id, hz) = (rank.local, SECOND / TICK_NS);
        attributes +=
            &format!(" dev_id={id} dev_start_cycle={start} dev_end_cycle={end} dev_cnt_hz={hz}");
    }
    log.line(2, DEVICE_WALL, 0..(end - start) * TICK_NS, attributes)?;

    let (orch, exit) = (steps.orch.start, steps.device_wall.end - 10_000);
    let phases = [
        ("preamble", steps.preamble.clone()),
        ("graph_build", orch - 3_000..exit),
        ("config_validate", orch - 2_800..orch - 2_000),
        ("arena_wire", orch - 1_900..orch - 1_500),
        ("sm_reset", orch - 1_400..orch - 600),
        ("post_orch", exit..steps.device_wall.end - 200),
        ("orch", steps.orch.clone()),
        ("sched", steps.sched.clone()),
    ];
    let zero = rank.clock.ticks(steps.preamble.start);
    phases.iter().try_for_each(|(name, span)| {
        let Range { start, end } = ticks(span);
        let offsets = (start - zero) * TICK_NS..(end - zero) * TICK_NS;
        log.line(3, format_args!("{DEVICE_WALL}.{name}"), offsets, "clk=dev")
    })
}

/// One run of a host's parent process.
pub(super) struct ParentRun<'a> {
    pub(super) setup: &'a Setup<'a>,
    pub(super) host: &'a HostSetup,
    pub(super) run_id: usize,
    pub(super) start: i64,
    pub(super) completions: &'a [(usize, Range<i64>)],
}

impl ParentRun<'_> {
    pub(super) fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let Self { setup, host, run_id, start, .. } = *self;
        let ranks = setup.job.ranks_per_host();
        let turn = |nth: usize| {
            let start = start + PARENT_STEP_NS * int(nth);
            start..start + PARENT_STEP_NS * 3 / 4
        };
        let mut log = LogWriter::new(out, setup, host, host.parent_pid, run_id);
        let (facade, scheduler) = (host.parent_pid, host.parent_pid + 95);
        if setup.job.submission == Submission::Group {
            let target = if ranks == 1 { " worker_id=0" } else { "" };
            let group =
                format!("run_id={run_id} task_slot=0 group_index=-1 group_size={ranks}{target}");
            log.span(0, "node.submit", &turn(0), format_args!("{group} role=facade"))?;
        }
        for local in 0..ranks {
            if setup.job.submission == Submission::OneByOne {
                let alone = format!("run_id={run_id} task_slot={local} group_index=0 group_size=1");
                log.tid = facade;
                log.span(
                    0,
                    "node.submit",
                    &turn(local),
                    format_args!("{alone} worker_id={local} role=facade"),
                )?;
            }
            let (keys, span) = (self.keys(local), turn(local + 1));
            log.tid = scheduler;
            let frame = span.start + 1_500..span.end - 3_000;
            log.span(0, "node.frame_submit", &frame, format_args!("{keys} role=worker"))?;
            log.span(
                0,
                "node.dispatch",
                &span,
                format_args!("{keys} role=scheduler slot_id=0 generation={run_id}"),
            )?;
        }
        self.completions.iter().try_for_each(|(local, span)| {
            log.span(
                0,
                "node.complete",
                span,
                format_args!("{} role=worker outcome=0", self.keys(*local)),
            )
        })
    }

    /// The attributes that tie a dispatch to its completion.
    fn keys(&self, local: usize) -> String {
        let (run_id, Slot { task_slot, group_index, .. }) =
            (self.run_id, Slot::new(self.setup, local));
        format!(
            "run_id={run_id} task_slot={task_slot} group_index={group_index} worker_id={local} \
             dispatch_id={run_id} endpoint_kind=local_mailbox prepare_only=0"
        )
    }
}

struct LogWriter<'a, W> {
    out: &'a mut W,
    pid: usize,
    tid: usize,
    inv: usize,
    hid: u64,
    offset_ns: i64,
    /// The host's time at the last line.
    now: i64,
}

impl<'a, W: Write> LogWriter<'a, W> {
    fn new(out: &'a mut W, setup: &Setup, host: &HostSetup, pid: usize, inv: usize) -> Self {
        // The digest's first eight bytes, read little-endian.
        let hid = setup.digest()[0].swap_bytes();
        Self { out, pid, tid: pid, inv, hid, offset_ns: host.offset_ns, now: 0 }
    }

    /// Logs a span that is given in true time.
    fn span(
        &mut self,
        depth: u8,
        name: &str,
        span: &Range<i64>,
        attributes: impl Display,
    ) -> io::Result<()> {
        let span = span.start + self.offset_ns..span.end + self.offset_ns;
        self.now = self.now.max(span.end);
        self.line(depth, name, span, attributes)
    }

    fn line(
        &mut self,
        depth: u8,
        name: impl Display,
        span: Range<i64>,
        attributes: impl Display,
    ) -> io::Result<()> {
        self.now += 1_700;
        let Self { pid, tid, inv, hid, .. } = *self;
        let (ts, dur) = (span.start, span.end - span.start);
        write_prefix(self.out, self.now, tid)?;
        writeln!(
            self.out,
            "emit_host_span: [STRACE] v=1 pid={pid} tid={tid} inv={inv} hid={hid:x} depth={depth} \
             name={name} ts={ts} dur={dur} {attributes}"
        )
    }
}

fn write_prefix(out: &mut impl Write, now: i64, tid: usize) -> io::Result<()> {
    write!(out, "[mono_ns={now}][T0xffff{:05x}020][TIMING] ", 0xa0000 + tid)
}
