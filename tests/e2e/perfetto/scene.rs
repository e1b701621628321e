//! Timelines made by hand, with shapes that no simulated job has.

use swimlane_capture::DispatchCaptures;
use swimlane_clock::{Span, Ticks};
use swimlane_model::{
    ArgsId, Capture, ClockKind, Domain, Flow, FlowKind, Kernel, KernelExecution, Lane, LaneId,
    Rank, Slice, SliceId, Subject, Task, TaskId, View,
};
use swimlane_timeline::{Dispatch, Timeline};

/// A capture on one host's wall clock, so that it is drawn at the times that it is given.
pub(super) struct Scene(pub(super) Capture);

impl Scene {
    pub(super) fn new(rank: Rank) -> Self {
        let mut capture =
            Capture { rank: Some(rank), host: Some("host".to_owned()), ..Capture::default() };
        capture.clock.kind = ClockKind::Wall;
        Self(capture)
    }

    pub(super) fn lane(&mut self, view: View, name: &str, order: u32) -> LaneId {
        let name = self.0.strings.intern(name);
        self.0.drawing.lanes.push(Lane { view, group: None, name, order, domain: Domain::Own })
    }

    pub(super) fn slice(&mut self, lane: LaneId, name: &str, start: i64, end: i64) -> SliceId {
        self.0.drawing.slices.push(Slice {
            span: Span::new(Ticks(start), Ticks(end)),
            lane,
            name: self.0.strings.intern(name),
            category: self.0.strings.intern("test"),
            args: ArgsId::default(),
            subject: Subject::None,
        })
    }

    /// Adds a task with one block for each (lane, start, end). Returns it and the blocks' slices.
    pub(super) fn task(
        &mut self,
        name: &str,
        blocks: &[(LaneId, i64, i64)],
    ) -> (TaskId, Vec<SliceId>) {
        let label = self.0.strings.intern(&format!("t{}", self.0.tasks.len()));
        let sym = self.0.strings.intern(name);
        let kernel = self.0.kernels.push(Kernel { name: sym, func_id: Some(7) });
        let task = self.0.tasks.push(Task { label, name: sym, ..Task::default() });
        let block = |&(lane, start, end)| {
            let slice = self.slice(lane, name, start, end);
            let span = self.0.drawing.slices[slice].span;
            let run = self.0.executions.push(KernelExecution {
                task,
                kernel,
                span,
                received: None,
                scheduled: None,
            });
            self.0.drawing.slices[slice].subject = Subject::Execution(run);
            self.0.kernel_rows.read += 1;
            self.0.kernel_rows.drawn += 1;
            let task = &mut self.0.tasks[task];
            task.span = Some(task.span.map_or(span, |so_far| so_far.hull(span)));
            task.slice.get_or_insert(slice);
            slice
        };
        (task, blocks.iter().map(block).collect())
    }

    pub(super) fn flow(&mut self, from: SliceId, to: SliceId) {
        self.0.drawing.flows.push(Flow { from, to, kind: FlowKind::Launch });
    }
}

pub(super) fn timeline(name: &str, scenes: impl IntoIterator<Item = Scene>) -> Timeline {
    let mut dispatch = Dispatch::default();
    name.clone_into(&mut dispatch.name);
    let captures = scenes.into_iter().map(|scene| scene.0).collect();
    let loaded = DispatchCaptures { captures, ..DispatchCaptures::default() };
    swimlane_timeline::merge(&dispatch, loaded, &swimlane_timeline::Options::default()).unwrap()
}
