//! The scheduler phases that account for a card's dispatches and finishes.

use super::card::Card;
use super::plan::CardActivity;
use super::program::Unit;

/// Events of one kind that follow each other this closely are handled in one phase.
const BATCH_NS: i64 = 8_000;
/// How far a phase reaches past its events where its neighbours leave room.
pub(super) const MARGIN_NS: i64 = 240;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PhaseKind {
    Dispatch(Unit),
    Complete,
    AsyncPoll,
}

impl PhaseKind {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Dispatch(_) => "dispatch",
            Self::Complete => "complete",
            Self::AsyncPoll => "async_poll",
        }
    }
}

/// In true time.
#[derive(Clone, Copy, Debug)]
pub(super) struct Phase {
    pub(super) kind: PhaseKind,
    pub(super) start: i64,
    pub(super) end: i64,
    pub(super) tasks: usize,
}

/// One thread's phases: disjoint, in order, and around each of its events.
pub(super) fn of_thread(card: &Card, activity: &CardActivity, thread: usize) -> Vec<Phase> {
    let rows = activity.rows.iter().filter(|row| card.thread(row.core) == thread);
    let polls = activity.polls.iter().filter(|(core, _)| card.thread(*core) == thread);
    let mut events: Vec<_> = rows
        .flat_map(|row| {
            [(row.dispatch, PhaseKind::Dispatch(row.unit)), (row.finish(), PhaseKind::Complete)]
        })
        .chain(polls.map(|&(_, time)| (time, PhaseKind::AsyncPoll)))
        .collect();
    events.sort_by_key(|&(time, _)| time);

    let mut phases: Vec<Phase> = Vec::new();
    for (time, kind) in events {
        match phases.last_mut() {
            Some(last) if last.kind == kind && time - last.end <= BATCH_NS => {
                last.end = time;
                last.tasks += 1;
            }
            last => {
                let margin = last.map_or(MARGIN_NS, |last| {
                    let margin = MARGIN_NS.min((time - last.end) / 3);
                    last.end += margin;
                    margin
                });
                phases.push(Phase { kind, start: time - margin, end: time, tasks: 1 });
            }
        }
    }
    if let Some(last) = phases.last_mut() {
        last.end += MARGIN_NS;
    }
    phases
}
