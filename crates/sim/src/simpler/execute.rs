//! Running one segment on one card.
//!
//! Every rank puts the same block on the same core, and a block's work depends on the dispatch but
//! not on the rank. So ranks differ only by what is added on purpose, which keeps the jitter a
//! bound.

use super::program::{Role, Segment, Task, Unit};
use super::setup::Setup;
use crate::dice::Dice;
use crate::int;
use crate::link::Arrival;

const READY_TO_DISPATCH_NS: i64 = 300;
/// A scheduler hands out blocks one after another.
const NEXT_BLOCK_NS: i64 = 40;
const DISPATCH_TO_RECEIVE_NS: i64 = 400;
const RECEIVE_TO_START_NS: i64 = 640;
pub(super) const END_TO_FINISH_NS: i64 = 900;
/// The length of a wait whose signals have already come.
const SATISFIED_WAIT_NS: i64 = 880;

/// One block on one core, in true time.
#[derive(Clone, Copy, Debug)]
pub(super) struct KernelRow {
    pub(super) core: usize,
    pub(super) task: usize,
    pub(super) unit: Unit,
    pub(super) dispatch: i64,
    pub(super) end: i64,
}

impl KernelRow {
    pub(super) fn receive(&self) -> i64 {
        self.dispatch + DISPATCH_TO_RECEIVE_NS
    }

    pub(super) fn start(&self) -> i64 {
        self.receive() + RECEIVE_TO_START_NS
    }

    pub(super) fn finish(&self) -> i64 {
        self.end + END_TO_FINISH_NS
    }
}

/// One rank in one dispatch.
pub(super) struct Executor<'a> {
    pub(super) setup: &'a Setup<'a>,
    pub(super) dispatch: usize,
    pub(super) rank: usize,
}

impl Executor<'_> {
    /// Adds the segment's rows, with any wait unhindered, and returns how the rank reaches its
    /// link. Without a link, only `unhindered_end` has a meaning: the end of the last task.
    pub(super) fn run(&self, segment: Segment, start: i64, rows: &mut Vec<KernelRow>) -> Arrival {
        let card = &self.setup.card;
        let work = self.setup.dice.of("work").at(self.dispatch).at(segment.index);
        let noise = self.setup.dice.of("noise").at(self.dispatch).at(self.rank).at(segment.index);
        // Most noise is common to a rank's blocks; independent draws would average out.
        let allowance =
            self.setup.noise.work_ns / segment.tasks.iter().map(|t| self.waves(t)).sum::<i64>();
        let (common_noise, own_noise) = (noise.between(0, allowance * 3 / 4), allowance / 4);

        let mut core_free = vec![start; card.cores()];
        let mut placed = [0; 3];
        let mut finishes = Vec::with_capacity(segment.tasks.len());
        let mut arrival = Arrival::default();
        for (place, task) in segment.tasks.iter().enumerate() {
            let preds = task.after.iter().filter_map(|&back| place.checked_sub(back));
            let ready = preds.map(|pred| finishes[pred]).fold(start, i64::max);
            let block_ns = self.block_ns(task) + self.turn_ns(segment, place) + common_noise;
            let (mut first_start, mut last_end) = (i64::MAX, start);
            for block in 0..task.blocks {
                let cores = card.place(task.unit, placed[task.unit as usize]);
                placed[task.unit as usize] += 1;
                let turn = ready + NEXT_BLOCK_NS * int(block);
                let free = cores.clone().map(|core| core_free[core]).fold(turn, i64::max);
                for core in cores {
                    let dispatch = free + READY_TO_DISPATCH_NS;
                    let index = segment.first + place;
                    let mut row =
                        KernelRow { core, task: index, unit: task.unit, dispatch, end: 0 };
                    let key = |dice: Dice| dice.at(place).at(block).at(core);
                    let busy_ns = block_ns
                        + self.unevenness_ns(task, key(work))
                        + key(noise).between(0, own_noise);
                    row.end = row.start()
                        + if task.role == Role::Wait { SATISFIED_WAIT_NS } else { busy_ns };
                    core_free[core] = row.finish();
                    first_start = first_start.min(row.start());
                    last_end = last_end.max(row.end);
                    rows.push(row);
                }
            }
            finishes.push(last_end + END_TO_FINISH_NS);
            if matches!(task.role, Role::Send | Role::Collective) {
                arrival.sender_start = first_start;
            }
            arrival.wait_start = first_start;
            arrival.unhindered_end = last_end;
        }
        arrival
    }

    /// How many of a task's blocks one core may have to run in a row.
    fn waves(&self, task: &Task) -> i64 {
        int(task.blocks.div_ceil(self.setup.card.width(task.unit)))
    }

    fn usual_ns(&self, task: &Task) -> i64 {
        let job = self.setup.job;
        let regression = job.regression.as_ref().filter(|slow| slow.kernel == task.name);
        job.task_ns * task.weight / 100 * regression.map_or(100, |slow| slow.percent) / 100
    }

    /// A block's duration on this rank, before noise.
    fn block_ns(&self, task: &Task) -> i64 {
        let (usual, waves) = (self.usual_ns(task), self.waves(task));
        let straggler = self.setup.job.straggler.as_ref().filter(|late| {
            late.rank == self.rank
                && late.strikes_in(self.dispatch)
                && late.kernel() == Some(&task.name)
        });
        usual + straggler.map_or(0, |late| late.extra_ns(usual * waves) / waves)
    }

    /// How much more or less data a block has than its siblings.
    fn unevenness_ns(&self, task: &Task, dice: Dice) -> i64 {
        let most = self.usual_ns(task) / 25;
        dice.between(-most, most)
    }

    /// What a block of the segment's first task loses when it is this rank's turn to be last.
    fn turn_ns(&self, segment: Segment, place: usize) -> i64 {
        let job = self.setup.job;
        let size = job.group_size();
        let has_turn = place == 0 && segment.index % size == self.rank % size;
        if has_turn { job.take_turns_ns / self.waves(&segment.tasks[0]) } else { 0 }
    }
}
