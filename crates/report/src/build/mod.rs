//! Boiling a timeline down to a [`Dispatch`].

mod blame;
mod excerpt;
mod findings;
mod rank;

use chrono::{DateTime, SecondsFormat};
use swimlane_clock::Span;
use swimlane_model::{NoteKind, RunsOn};
use swimlane_timeline::{Advice, TimeBase, Timeline};

use crate::{
    Answer, Dispatch, Note, Rank, RankId, Refusal, Status, Suggestion, Uncertainty, plain,
};

impl Dispatch {
    /// A dispatch whose ranks are on one clock.
    pub fn merged(timeline: &Timeline) -> Self {
        let analysis = &timeline.analysis;
        let ids: Vec<RankId> = timeline.ranks().map(|(rank, _)| rank.into()).collect();
        let span = timeline.kernels_span();
        let start_ns = span.map(|span| span.start.ns());
        let late = analysis.late_rank.map(|late| ids[late]);
        let ranks = rank::all(timeline);
        let (answer, doubt) = findings::answer(analysis.answer);
        let mut dispatch = Self {
            name: timeline.name.clone(),
            status: Status::Merged,
            is_window: is_window(timeline),
            answer: Some(answer),
            doubt,
            suspected_waits: timeline.suspected.iter().map(|wait| wait.name.clone()).collect(),
            findings: analysis.findings.iter().map(findings::finding).collect(),
            balanced_ns: analysis.balanced_ns,
            steps: findings::steps(timeline),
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
            calls_only: timeline.captures.iter().any(|it| it.capture.call_log.is_some()),
            absent_ranks: timeline.absent_ranks,
            unreplayed_ranks: Some(timeline.unreplayed_ranks).filter(|&count| count > 0),
            absent: timeline.absent.iter().map(|&rank| rank.into()).collect(),
            links: blame::links(timeline, &ids),
            communication: analysis.traffic.iter().map(findings::traffic).collect(),
            one_card: findings::one_card(timeline),
            ..Self::default()
        };
        if dispatch.too_wide_bound().is_none() {
            dispatch.critical_path = blame::critical_path(timeline, &ids);
            dispatch.excerpt = span.map(|whole| excerpt::of(timeline, &ids, whole));
        }
        dispatch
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
            is_window: alone.iter().any(is_window),
            answer: Some(Answer::Undecided),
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

    /// Adds `advice`. `command` is the whole command that follows it, and a refusal opens with that.
    pub fn advise(&mut self, advice: &Advice, command: String) {
        let finds = advice.finds.join(" ");
        if let Some(refusal) = &mut self.refusal {
            let (command, finds, why) = (plain(&command), plain(&finds), &refusal.message);
            refusal.message = format!("this works: {command}\n{finds}\nAs it is, {why}");
        }
        self.suggested_flags.clone_from(&advice.flags);
        self.suggestion = Some(Suggestion { command, finds });
    }

    /// A dispatch that could not be read or written.
    pub fn failed(name: &str, error: &str) -> Self {
        Self {
            name: name.into(),
            status: Status::Failed,
            answer: Some(Answer::Undecided),
            error: Some(error.into()),
            ..Self::default()
        }
    }
}

/// Only a task graph is handed to cores. All else runs on streams or threads, before and after too.
fn is_window(timeline: &Timeline) -> bool {
    let mut first_tasks = timeline.ranks().filter_map(|(_, rank)| rank.capture.tasks.first());
    first_tasks.any(|task| task.runs_on != RunsOn::Cores)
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
