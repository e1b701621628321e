//! The dispatch as the replay sees it: one time line, counted from its first kernel.

use std::collections::BTreeMap;
use std::ops::Deref;

use rustc_hash::FxHashMap;
use swimlane_clock::{Span, Ticks, Time};
use swimlane_model::{CommCall, Link, Operation, Rank, RunsOn, TaskId};

use crate::inputs::Inputs;
use crate::numbers::ns;
use crate::offsets::offsets;
use crate::thresholds::MAX_STEPS;

pub(crate) struct Job<'a> {
    inputs: &'a Inputs<'a>,
    /// From the first kernel's start to the last one's end.
    pub(crate) length: f64,
    /// Whether the captures hold a whole task graph, and not a window cut from a longer job.
    pub(crate) is_whole: bool,
    /// Whether ranks hand data to single other ranks, as the stages of a pipeline do.
    pub(crate) has_stages: bool,
    /// For each rank, its stage, counted from 0.
    pub(crate) stages: Vec<usize>,
    /// Whether ranks leave some link together. That shows who waited, however loose the clocks are.
    pub(crate) has_mutual_links: bool,
    first_start: Option<Time>,
    /// For each rank, how much too late it is drawn, on the best estimate.
    offsets: Vec<f64>,
    /// For each rank, the call that each of its communicating tasks belongs to.
    calls: Vec<FxHashMap<TaskId, &'a CommCall>>,
    /// The stretches of which some rank's records are lost, sorted and disjoint.
    pub(crate) lost: Vec<[f64; 2]>,
}

impl<'a> Deref for Job<'a> {
    type Target = Inputs<'a>;

    fn deref(&self) -> &Self::Target {
        self.inputs
    }
}

impl<'a> Job<'a> {
    pub(crate) fn new(inputs: &'a Inputs<'a>) -> Self {
        let spans = inputs.ranks.iter().filter_map(|rank| Some(rank.mapping.span(rank.span()?)));
        let whole = spans.reduce(Span::hull);
        let tasks_of = |call: &'a CommCall| call.sends.into_iter().chain(call.waits);
        let calls = inputs.ranks.iter().map(|rank| {
            let calls = rank.capture.calls.iter();
            calls.flat_map(|call| tasks_of(call).map(move |task| (task, call))).collect()
        });
        let mut first_tasks = inputs.ranks.iter().filter_map(|rank| rank.capture.tasks.first());
        let mut job = Self {
            inputs,
            length: whole.map_or(0, Span::length) as f64,
            is_whole: first_tasks.all(|task| task.runs_on == RunsOn::Cores),
            has_stages: inputs
                .links
                .iter()
                .filter_map(|it| it.operation)
                .any(Operation::is_transfer),
            stages: stages(inputs),
            has_mutual_links: inputs.links.iter().any(Link::is_mutual),
            first_start: whole.map(|whole| whole.start),
            offsets: offsets(inputs),
            calls: calls.collect(),
            lost: Vec::new(),
        };
        for (rank, input) in inputs.ranks.iter().enumerate() {
            for span in &input.capture.unrecorded {
                job.lost.push([span.start, span.end].map(|ticks| job.time(rank, ticks)));
            }
        }
        job.lost.sort_by(|a, b| a[0].total_cmp(&b[0]));
        job.lost.dedup_by(|next, known| {
            let overlaps = next[0] <= known[1];
            known[1] = if overlaps { known[1].max(next[1]) } else { known[1] };
            overlaps
        });
        job
    }

    /// Whether some rank's records are lost for the time just before `end`.
    pub(crate) fn is_lost(&self, end: f64) -> bool {
        let begun = self.lost.partition_point(|&[start, _]| start < end);
        self.lost[..begun].last().is_some_and(|&[_, until]| end <= until)
    }

    /// Where a reading of `rank`'s own clock lies.
    pub(crate) fn time(&self, rank: usize, ticks: Ticks) -> f64 {
        let time = self.ranks[rank].mapping.time(ticks);
        (time - self.first_start.unwrap_or(time)) as f64 - self.offsets[rank]
    }

    /// Where a [`time`](Self::time) of `rank` is drawn.
    pub(crate) fn drawn(&self, rank: usize, time: f64) -> Option<Time> {
        Some(self.first_start?.plus(ns(time + self.offsets[rank])))
    }

    pub(crate) fn id(&self, rank: usize) -> Rank {
        self.ranks[rank].capture.rank.unwrap_or_default()
    }

    pub(crate) fn call(&self, rank: usize, task: TaskId) -> Option<&'a CommCall> {
        self.calls[rank].get(&task).copied()
    }

    /// When the host asked for `task`, if that is recorded.
    pub(crate) fn launched(&self, rank: usize, task: TaskId) -> Option<Ticks> {
        self.ranks[rank].capture.tasks[task].launched.or_else(|| self.call(rank, task)?.issued)
    }
}

/// A rank's stage is the number of other ranks through which its first data came.
fn stages(inputs: &Inputs<'_>) -> Vec<usize> {
    let mut first_transfers = BTreeMap::new();
    for link in
        inputs.links.iter().filter(|link| link.operation.is_some_and(Operation::is_transfer))
    {
        let sender = link.members.iter().find(|it| it.sends.is_some()).map(|it| it.capture);
        for member in &link.members {
            let this = (member.sends.or(member.waits), sender.filter(|&it| it != member.capture));
            let first = first_transfers.entry(member.capture).or_insert(this);
            *first = this.min(*first);
        }
    }
    let before = |rank: &usize| first_transfers.get(rank)?.1;
    let stage = |rank| std::iter::successors(before(&rank), before).take(MAX_STEPS).count();
    (0..inputs.ranks.len()).map(stage).collect()
}
