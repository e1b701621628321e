//! Boiling a timeline down to a [`Dispatch`].

mod blame;
mod rank;

use chrono::{DateTime, SecondsFormat};
use swimlane_clock::Span;
use swimlane_model::NoteKind;
use swimlane_timeline::{TimeBase, Timeline};

use crate::{Dispatch, Note, Rank, RankId, Refusal, Status, Uncertainty};

impl Dispatch {
    /// A dispatch whose ranks are on one clock.
    pub fn merged(timeline: &Timeline) -> Self {
        let analysis = &timeline.analysis;
        let ids: Vec<RankId> = timeline.ranks().map(|(rank, _)| rank.into()).collect();
        let span = analysis.ranks.iter().filter_map(|rank| rank.span).reduce(Span::hull);
        let start_ns = span.map(|span| span.start.ns());
        let late = analysis.late_rank.map(|late| ids[late]);
        let ranks = rank::all(timeline);
        Self {
            name: timeline.name.clone(),
            status: Status::Merged,
            id: timeline.id.map(|(run, slot)| format!("{run}:{slot}")),
            time_base: Some(base_name(timeline.base).into()),
            start_ns,
            started_at: start_ns.filter(|_| timeline.base == TimeBase::Wall).map(utc),
            makespan_ns: span.map(Span::length),
            uncertainty_ns: Uncertainty {
                proven: timeline.uncertainty.proven_ns,
                with_links: timeline.uncertainty.with_links_ns,
            },
            assumptions: notes(timeline, NoteKind::Assumption),
            warnings: notes(timeline, NoteKind::Warning),
            late_rank: late.map(|late| late.rank),
            late_node: late.and_then(|late| late.node),
            verdict: blame::verdict(timeline),
            start_skew: blame::start_skew(timeline, &ids),
            fastest_rank_ns: Self::fastest_of(&ranks),
            ranks,
            absent_ranks: timeline.absent_ranks,
            links: blame::links(timeline, &ids),
            critical_path: blame::critical_path(timeline, &ids),
            ..Self::default()
        }
    }

    /// A dispatch that was refused. `alone` has each rank that could be read, on its own clock.
    pub fn refused(name: &str, refusal: &swimlane_timeline::Refusal, alone: &[Timeline]) -> Self {
        let unplaced = |rank| Rank {
            clock: None,
            evidence: Vec::new(),
            correction_ns: None,
            start_ns: None,
            ..rank
        };
        let ranks: Vec<_> = alone.iter().flat_map(rank::all).map(unplaced).collect();
        Self {
            name: name.into(),
            status: Status::Refused,
            refusal: Some(Refusal {
                code: refusal.code.name().into(),
                ranks: refusal.ranks.iter().map(|rank| rank.number).collect(),
                nodes: refusal.ranks.iter().filter_map(|rank| rank.node).collect(),
                message: refusal.message.clone(),
            }),
            fastest_rank_ns: Self::fastest_of(&ranks),
            ranks,
            ..Self::default()
        }
    }

    /// A dispatch that could not be read or written.
    pub fn failed(name: &str, error: &str) -> Self {
        Self {
            name: name.into(),
            status: Status::Failed,
            error: Some(error.into()),
            ..Self::default()
        }
    }
}

fn base_name(base: TimeBase) -> &'static str {
    match base {
        TimeBase::HostMonotonic => "host_monotonic",
        TimeBase::Wall => "wall",
        TimeBase::Device => "device",
    }
}

fn utc(ns: i64) -> String {
    DateTime::from_timestamp_nanos(ns).to_rfc3339_opts(SecondsFormat::Micros, true)
}

fn notes(timeline: &Timeline, kind: NoteKind) -> Vec<Note> {
    let notes = timeline.notes(kind);
    notes.map(|note| Note { code: note.code.to_string(), message: note.message.clone() }).collect()
}
