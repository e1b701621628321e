//! The parent process's spans: submitting a task, dispatching it to a chip, and seeing it complete.

use rustc_hash::FxHashMap;
use swimlane_clock::Span;

use super::spans::{LoggedSpan, LoggedSpans, tidy_by};

/// What the process above the chips has been called.
const LEVELS: [&str; 3] = ["node", "host", "l3"];

/// One dispatch to one chip process, as the parent saw it.
#[derive(Clone, Copy, Debug)]
pub(in crate::simpler) struct ParentDispatch {
    pub(in crate::simpler) run_id: u64,
    pub(in crate::simpler) task_slot: u64,
    pub(in crate::simpler) submit: Option<LoggedSpan>,
    pub(in crate::simpler) dispatch: LoggedSpan,
    pub(in crate::simpler) complete: Option<LoggedSpan>,
    /// Zero for success.
    pub(in crate::simpler) outcome: u64,
}

impl ParentDispatch {
    /// The host time in which the chip process did the work, if its end was logged.
    pub(in crate::simpler) fn span(&self) -> Option<Span> {
        Some(Span::new(self.dispatch.span.start, self.complete?.span.end))
    }
}

/// The parents' spans, indexed.
#[derive(Debug, Default)]
pub(in crate::simpler) struct Parents {
    /// By (pid, run id, task slot), in time order. Those of the whole run have no slot.
    spans: FxHashMap<(u64, u64, Option<u64>), Vec<LoggedSpan>>,
    /// By (worker, run id, dispatch id).
    by_identity: FxHashMap<(u64, u64, u64), Vec<ParentDispatch>>,
    /// By worker, in time order.
    by_worker: FxHashMap<u64, Vec<ParentDispatch>>,
}

impl Parents {
    pub(super) fn new(log: &LoggedSpans) -> Self {
        let mut parents = Self::default();
        for span in log.all.iter().filter(|it| it.inv > 0 && leaf(log, it).is_some()) {
            let key = (span.pid, span.inv, log.number(span, "task_slot"));
            parents.spans.entry(key).or_default().push(*span);
        }
        for spans in parents.spans.values_mut() {
            tidy_by(spans, |span| log.number(span, "worker_id"));
        }
        for (&(_, run_id, task_slot), spans) in &parents.spans {
            let Some(task_slot) = task_slot else { continue };
            for ((worker, dispatch_id), it) in dispatches(spans, run_id, task_slot, log) {
                parents.by_identity.entry((worker, run_id, dispatch_id)).or_default().push(it);
                parents.by_worker.entry(worker).or_default().push(it);
            }
        }
        for list in parents.by_identity.values_mut().chain(parents.by_worker.values_mut()) {
            list.sort_by_key(|it| (it.dispatch.span, it.dispatch.pid));
        }
        parents
    }

    /// The dispatches with these numbers: one, unless the logs cover several parents.
    pub(in crate::simpler) fn numbered(&self, worker: u32, run: u64, id: u64) -> &[ParentDispatch] {
        self.by_identity.get(&(worker.into(), run, id)).map_or(&[], Vec::as_slice)
    }

    /// The dispatch to `worker` that was under way throughout `span`.
    pub(in crate::simpler) fn around(&self, worker: u32, span: Span) -> Option<&ParentDispatch> {
        let list = self.by_worker.get(&worker.into())?;
        let begun = &list[..list.partition_point(|it| it.dispatch.span.start <= span.start)];
        begun.last().filter(|it| it.span().is_some_and(|whole| whole.contains(span)))
    }

    /// The workers to which the parent of `beside` had given work at some time in `span`.
    pub(in crate::simpler) fn busy_workers(
        &self,
        beside: &ParentDispatch,
        span: Span,
    ) -> impl Iterator<Item = u32> {
        self.by_worker.iter().filter_map(move |(&worker, list)| {
            let last =
                list[..list.partition_point(|it| it.dispatch.span.start <= span.end)].last()?;
            // One that never completed may be what a crash left long ago.
            let busy = last.span().map_or(last.run_id == beside.run_id, |it| it.end >= span.start);
            u32::try_from(worker).ok().filter(|_| busy && last.dispatch.pid == beside.dispatch.pid)
        })
    }

    /// The spans of the task that `dispatched` is part of, and those of its run as a whole.
    pub(in crate::simpler) fn spans<'a>(
        &'a self,
        dispatched: &'a ParentDispatch,
        log: &'a LoggedSpans,
    ) -> impl Iterator<Item = &'a LoggedSpan> {
        // One process can use the same numbers again: each of its workers counts runs from one.
        let parts = [(None, "graph_build"), (Some(dispatched.task_slot), "submit")];
        parts.into_iter().flat_map(move |(task_slot, opener)| {
            let key = (dispatched.dispatch.pid, dispatched.run_id, task_slot);
            let all = self.spans.get(&key).map_or(&[][..], Vec::as_slice);
            let opens = |it: &LoggedSpan| leaf(log, it) == Some(opener);
            let at = all.partition_point(|it| it.span.start <= dispatched.dispatch.span.start);
            let from = all[..at].iter().rposition(opens).unwrap_or(0);
            &all[from..all[at..].iter().position(opens).map_or(all.len(), |next| at + next)]
        })
    }
}

fn leaf<'a>(log: &'a LoggedSpans, span: &LoggedSpan) -> Option<&'a str> {
    let (level, leaf) = log.name(span).split_once('.')?;
    LEVELS.contains(&level).then_some(leaf)
}

/// The dispatches among one task's `spans`, each with its worker and dispatch id.
fn dispatches(
    spans: &[LoggedSpan],
    run_id: u64,
    task_slot: u64,
    log: &LoggedSpans,
) -> Vec<((u64, u64), ParentDispatch)> {
    let mut dispatches: Vec<(_, ParentDispatch)> = Vec::new();
    let mut open = FxHashMap::default();
    let mut submit = None;
    for span in spans {
        let key = || {
            let dispatch_id = log.number(span, "dispatch_id").unwrap_or_default();
            Some((log.number(span, "worker_id")?, dispatch_id))
        };
        match leaf(log, span).map(|leaf| (leaf, key())) {
            Some(("submit", _)) => {
                // What is still open belongs to an earlier use of these numbers, and never ended.
                open.clear();
                submit = Some(*span);
            }
            Some(("dispatch", Some(key))) => {
                // A prepared dispatch may be sent again; the chip's work can begin with the first.
                open.entry(key).or_insert_with(|| {
                    let (dispatch, complete) = (*span, None);
                    let it = ParentDispatch {
                        run_id,
                        task_slot,
                        submit,
                        dispatch,
                        complete,
                        outcome: 0,
                    };
                    dispatches.push((key, it));
                    dispatches.len() - 1
                });
            }
            Some(("complete", Some(key))) => {
                if let Some(index) = open.remove(&key) {
                    dispatches[index].1.complete = Some(*span);
                    dispatches[index].1.outcome = log.number(span, "outcome").unwrap_or_default();
                }
            }
            _ => {}
        }
    }
    dispatches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dispatches_to_two_workers_at_one_instant_are_not_copies() {
        let line = |worker: u32| {
            format!(
                "[STRACE] v=1 pid=5 tid=5 inv=1 hid=0 depth=0 name=node.dispatch ts=100 dur=9 \
                 run_id=1 task_slot=0 worker_id={worker} dispatch_id=1\n"
            )
        };
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, [0, 1, 0].map(line).concat()).unwrap();
        let mut log = LoggedSpans::default();
        log.read_log(file.path()).unwrap();
        let parents = Parents::new(&log);
        assert_eq!(parents.spans(&parents.numbered(0, 1, 1)[0], &log).count(), 2);
        assert_eq!([0, 1].map(|worker| parents.numbered(worker, 1, 1).len()), [1, 1]);
    }
}
