//! The host's and the device's steps around one rank's work, in true time.

use std::ops::Range;

use super::phases::MARGIN_NS;
use super::setup::Setup;
use crate::dice::Dice;
use crate::int;

/// No invocation begins longer than this before its first task is ready.
pub(super) const LEAD_NS: i64 = 560_000;
/// Room for three anchor samples.
const ANCHORS_NS: i64 = 3 * (MAX_RTT_NS + SAMPLE_GAP_NS);
const MAX_RTT_NS: i64 = 60_000;
const SAMPLE_GAP_NS: i64 = 1_000;
/// Shorter than the quickest task, so the orchestrator stays ahead of the cores.
const SUBMIT_EVERY_NS: i64 = 900;

/// One reading of the device's clock, taken at some instant of a host call.
#[derive(Debug)]
pub(super) struct AnchorSample {
    pub(super) call: Range<i64>,
    pub(super) read_at: i64,
}

#[derive(Debug)]
pub(super) struct Invocation {
    pub(super) run: Range<i64>,
    pub(super) bind: Range<i64>,
    pub(super) runner_run: Range<i64>,
    pub(super) validate: Range<i64>,
    pub(super) launch: i64,
    pub(super) opening: [AnchorSample; 3],
    pub(super) closing: [AnchorSample; 3],
    /// Begins a little before `preamble`, which is time zero for the other device phases.
    pub(super) device_wall: Range<i64>,
    pub(super) preamble: Range<i64>,
    pub(super) orch: Range<i64>,
    pub(super) sched: Range<i64>,
    dice: Dice,
}

impl Invocation {
    /// Builds outward from the work, so that none of this noise reaches the kernels.
    pub(super) fn new(setup: &Setup, dispatch: usize, rank: usize, work: Range<i64>) -> Self {
        let dice = setup.dice.of("invocation").at(dispatch).at(rank);
        let draw = |purpose, min, max| dice.of(purpose).between(min, max);

        let sched = work.start - draw("sched", 400, 1_400)
            ..work.end + MARGIN_NS + draw("drain", 400, 1_400);
        let orch_start = sched.start - draw("orch", 2_000, 4_000);
        let orch =
            orch_start..orch_start + SUBMIT_EVERY_NS * int(setup.program.tasks().count() + 1);
        let preamble = sched.start - draw("preamble", 120_000, 200_000)..sched.start - 400;
        let device_wall =
            preamble.start - draw("wake", 0, 8_000)..sched.end + draw("exit", 20_000, 30_000);
        let launch = device_wall.start - draw("launch", 30_000, 60_000);

        let closing_start = device_wall.end + draw("sync", 15_000, 40_000);
        let teardown =
            setup.job.teardown_ns + draw("teardown", -50, 50) * setup.job.teardown_ns / 1000;
        let runner_run = launch - ANCHORS_NS - draw("setup", 5_000, 30_000)
            ..closing_start + ANCHORS_NS + teardown;
        let bind = runner_run.start - draw("bind", 30_000, 60_000)..runner_run.start - 4_000;
        let validate = runner_run.end + 6_000..runner_run.end + draw("validate", 20_000, 60_000);
        Self {
            run: bind.start - 8_000..validate.end + 30_000,
            bind,
            runner_run,
            validate,
            launch,
            opening: samples(launch - ANCHORS_NS, dice.of("opening")),
            closing: samples(closing_start, dice.of("closing")),
            device_wall,
            preamble,
            orch,
            sched,
            dice: dice.of("submit"),
        }
    }

    /// When the orchestrator submits a task.
    pub(super) fn submit(&self, task: usize) -> Range<i64> {
        let start = self.orch.start + 200 + SUBMIT_EVERY_NS * int(task);
        start..start + self.dice.at(task).between(300, 800)
    }
}

fn samples(mut now: i64, dice: Dice) -> [AnchorSample; 3] {
    [0, 1, 2].map(|index| {
        let call = now..now + dice.at(index).between(20_000, MAX_RTT_NS);
        now = call.end + SAMPLE_GAP_NS;
        AnchorSample { read_at: dice.at(index).of("read").between(call.start, call.end), call }
    })
}
