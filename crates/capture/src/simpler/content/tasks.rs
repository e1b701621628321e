//! The capture's kernels, tasks, edges and runs.

use std::fmt::Write;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use swimlane_model::PARALLEL_ROWS;
use swimlane_model::{Capture, Kernel, KernelExecution, KernelId, Task, TaskId};

use super::ids::Layout;
use super::join::Joined;
use super::program::{Names, Program};
use super::records::{CoreRow, Engine, Records};

/// What the views need to know beyond the capture's tables.
pub(super) struct Work {
    pub(super) layout: Layout,
    /// Runs parallel to the capture's tasks.
    pub(super) tasks: Vec<Details>,
    /// The core of each of the capture's runs.
    pub(super) cores: Vec<u32>,
    by_id: FxHashMap<u64, TaskId>,
}

/// What is known of one task.
#[derive(Clone, Copy, Default)]
pub(super) struct Details {
    /// The runtime's id.
    pub(super) id: u64,
    /// Its func ids, if it is in the graph: for the matrix core and the two vector cores.
    pub(super) kernels: Option<[Option<u32>; 3]>,
    /// Its blocks, by the graph.
    blocks: Option<u32>,
    /// Its rows on matrix and on vector cores.
    pub(super) rows: [u32; 2],
    /// What a scheduler did instead of running it.
    pub(super) marker: Option<Marker>,
}

/// Why a task finished without running a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Marker {
    /// It has none.
    Dummy,
    /// Its predicate was false.
    Skipped,
}

impl Marker {
    /// The marker that a scheduler phase of this kind is.
    pub(super) fn of(kind: &str) -> Option<Self> {
        match kind {
            "dummy_task" => Some(Self::Dummy),
            "predicated_skip" => Some(Self::Skipped),
            _ => None,
        }
    }
}

impl Details {
    pub(super) fn runs(&self) -> u64 {
        self.rows.iter().map(|&rows| u64::from(rows)).sum()
    }

    /// The number of blocks of a task that has several. Without the graph's word, several rows on
    /// one kind of core are taken for blocks.
    pub(super) fn spmd_blocks(&self) -> Option<u32> {
        let counted = match self.rows {
            [rows, 0] | [0, rows] => rows,
            _ => 1,
        };
        let by_graph = self.blocks.or(self.kernels.map(|_| 1));
        Some(by_graph.unwrap_or(counted)).filter(|&blocks| blocks > 1)
    }

    pub(super) fn first_kernel(&self) -> Option<u32> {
        self.kernels?.into_iter().flatten().next()
    }

    fn lacks_executions(&self) -> bool {
        let kernels = self.kernels.iter().flatten().flatten().count() as u64;
        self.marker.is_none() && self.runs() < kernels * u64::from(self.blocks.unwrap_or(1))
    }

    /// The func id that this task ran on a core in `slot` of its cluster.
    fn func_id(&self, slot: usize) -> Option<u32> {
        let kernels = self.kernels?;
        // A task with one vector kernel can be given either vector core.
        if slot == 0 { kernels[0] } else { kernels[slot].or(kernels[3 - slot]) }
    }
}

impl Work {
    /// Fills the capture's tables.
    pub(super) fn fill(
        capture: &mut Capture,
        records: &Records,
        joined: Joined,
        program: &Program,
    ) -> Self {
        let mut work = Self {
            layout: Layout::of(records.metadata.runtime.as_deref()),
            tasks: Vec::new(),
            cores: Vec::with_capacity(joined.rows.len()),
            by_id: FxHashMap::default(),
        };
        for node in program.graph.iter().flat_map(|graph| &graph.tasks) {
            let task = work.add(capture, node.task_id.0);
            let details = &mut work.tasks[task.index()];
            (details.kernels, details.blocks) = (node.kernels(), node.blocks());
        }
        work.add_recorded(capture, records, &joined.rows);
        work.add_runs(capture, records, joined, &program.names);
        let in_graph = program.graph.iter().flat_map(|graph| &graph.edges);
        let edges = in_graph.filter(|edge| edge.orders()).map(|edge| (edge.pred.0, edge.succ.0));
        work.add_edges(capture, edges.chain(records.edges.iter().copied()));
        work.name_tasks(capture, &program.names);
        work
    }

    /// The task with the runtime's `id`.
    pub(super) fn task(&self, id: u64) -> Option<TaskId> {
        self.by_id.get(&id).copied()
    }

    fn add(&mut self, capture: &mut Capture, id: u64) -> TaskId {
        *self.by_id.entry(id).or_insert_with(|| {
            self.tasks.push(Details { id, ..Details::default() });
            capture.tasks.push(Task::default())
        })
    }

    /// Adds the tasks that only the records know of: as submitted, and then as they first ran.
    fn add_recorded(&mut self, capture: &mut Capture, records: &Records, rows: &[CoreRow]) {
        let submits = records.host_submits.iter().chain(&records.submits);
        let is_new = |(_, _, id): &(u8, _, u64)| !self.by_id.contains_key(id);
        let mut unknown: Vec<_> = (submits.filter_map(|s| Some((0, s.span.start, s.task?))))
            .chain(records.phases().filter_map(|phase| Some((1, phase.span.start, phase.task?))))
            .filter(is_new)
            .collect();
        unknown.par_extend(
            rows.par_iter()
                .with_min_len(PARALLEL_ROWS)
                .map(|row| (1, row.span.start, row.task))
                .filter(is_new),
        );
        unknown.sort_unstable();
        for (_, _, id) in unknown {
            self.add(capture, id);
        }
        for phase in records.phases() {
            let marker = Marker::of(&capture.strings[phase.kind]);
            if let Some(task) = marker.and(phase.task).and_then(|id| self.task(id)) {
                self.tasks[task.index()].marker = marker;
            }
        }
    }

    fn add_runs(
        &mut self,
        capture: &mut Capture,
        records: &Records,
        joined: Joined,
        names: &Names,
    ) {
        let matrix_cores = records.engines.iter().filter(|&&kind| kind == Engine::Matrix).count();
        let mut kernels = FxHashMap::<Option<u32>, KernelId>::default();
        capture.executions.reserve(joined.rows.len());
        let mut last_on_core = vec![None; records.engines.len()];
        for (row, scheduled) in joined.in_time_order() {
            let task = self.add(capture, row.task);
            let details = &mut self.tasks[task.index()];
            let engine = records.engine(row.core);
            details.rows[engine as usize] += 1;
            // The matrix cores come first, and then each cluster's two vector cores in turn.
            let slot = match engine {
                Engine::Matrix => 0,
                Engine::Vector => 1 + (row.core as usize + matrix_cores) % 2,
            };
            let func_id = records.func_ids.get(&row.reg_task_id).copied().or(details.func_id(slot));
            let kernel = *kernels.entry(func_id).or_insert_with(|| {
                let name = capture.strings.intern(&names.of(func_id));
                capture.kernels.push(Kernel { name, func_id })
            });
            let entry = &mut capture.tasks[task];
            if entry.span.is_none() {
                entry.name = capture.kernels[kernel].name;
            }
            let on_core = last_on_core.get_mut(row.core as usize);
            let before = on_core.and_then(|last| last.replace((task, row.span.end)));
            if entry.span.is_none_or(|span| row.span.start < span.start) {
                entry.core_freed = before.filter(|&(other, _)| other != task);
            }
            entry.span = Some(entry.span.map_or(row.span, |span| span.hull(row.span)));
            let CoreRow { core, span, received, .. } = row;
            self.cores.push(core);
            capture.executions.push(KernelExecution { task, kernel, span, received, scheduled });
        }
    }

    fn add_edges(&mut self, capture: &mut Capture, edges: impl Iterator<Item = (u64, u64)>) {
        let mut edges: Vec<_> = edges.filter(|(before, after)| before != after).collect();
        edges.sort_unstable();
        edges.dedup();
        let ends = |(before, after)| (self.add(capture, before), self.add(capture, after));
        capture.edges = edges.into_iter().map(ends).collect();
        capture.edges.sort_unstable();
    }

    fn name_tasks(&self, capture: &mut Capture, names: &Names) {
        let mut label = String::new();
        let mut symbols = FxHashMap::default();
        capture.strings.reserve(self.tasks.len());
        for (task, details) in capture.tasks.iter_mut().zip(&self.tasks) {
            label.clear();
            let _infallible = write!(label, "{}", self.layout.label(details.id));
            task.label = capture.strings.intern(&label);
            task.lacks_executions = details.lacks_executions();
            let func_id = details.first_kernel();
            let is_dummy = details.kernels.is_some() || details.marker == Some(Marker::Dummy);
            if func_id.is_none() && task.span.is_none() && is_dummy {
                task.name = capture.strings.intern("dummy");
            } else if func_id.is_some() || task.span.is_none() {
                let name = || capture.strings.intern(&names.of(func_id));
                task.name = *symbols.entry(func_id).or_insert_with(name);
            }
        }
    }
}
