//! From one dispatch's captures to its [`Timeline`].

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use swimlane_capture::DispatchCaptures;
use swimlane_clock::Span;
use swimlane_model::{Calibration, Capture, ClockKind, Code, Domain, Note, NoteKind, Rank};

use crate::advice::Trials;
use crate::align::{Alignment, align, align_across_steps};
use crate::dispatch::Roster;
use crate::timeline::Advice;
use crate::wording::{self, explain_with_notes};
use crate::{AlignedCapture, Dispatch, Options, Refusal, RefusalCode, Refused, TimeBase, Timeline};

/// Puts `loaded`, the captures of `dispatch`, on one clock.
pub fn merge(
    dispatch: &Dispatch,
    mut loaded: DispatchCaptures,
    options: &Options,
) -> Result<Timeline, Refused> {
    let (roster, on_dispatch) = dispatch.roster(loaded.census.as_ref());
    let aligned = match &dispatch.refusal {
        Some(refusal) => Err(refusal.clone()),
        None => align_or_stand_alone(&mut loaded, roster, options),
    };
    let on_ranks = notes_of_ranks(&loaded.captures);
    let notes = [on_dispatch, loaded.notes.clone(), on_ranks];
    let trials = Trials { loaded: &loaded, roster, options, notes: &notes };
    let (refusal, advice) = match aligned {
        Ok(mut alignment) => {
            let advice = trials.to_decide(&alignment);
            let [on_dispatch, on_reading, on_ranks] = notes;
            alignment.notes = [on_dispatch, on_reading, alignment.notes, on_ranks].concat();
            match options.strict.as_ref().and_then(|allowed| strict(&alignment.notes, allowed)) {
                Some(refusal) => (refusal, advice),
                None => return Ok(timeline(dispatch, roster, loaded, alignment, advice)),
            }
        }
        Err(refusal) if dispatch.refusal.is_none() && refusal.is_unplaced() => {
            (refusal, trials.to_place())
        }
        Err(refusal) => (refusal, None),
    };
    let alone = |capture| {
        let mut loaded =
            DispatchCaptures { captures: vec![capture], ..DispatchCaptures::default() };
        let alignment = align_or_stand_alone(&mut loaded, roster, options).ok()?;
        Some(timeline(dispatch, roster, loaded, alignment, None))
    };
    let ranks = loaded.captures.into_iter().filter(|capture| capture.rank.is_some());
    Err(Refused { refusal, alone: ranks.filter_map(alone).collect(), advice: advice.map(Box::new) })
}

/// One rank alone always converts: if its calibration contradicts itself, on its own clock.
fn align_or_stand_alone(
    loaded: &mut DispatchCaptures,
    roster: Roster,
    options: &Options,
) -> Result<Alignment, Refusal> {
    match align_across_steps(loaded, roster, options) {
        Err(refusal) if loaded.ranks().len() == 1 => {
            let capture = &mut loaded.captures[0];
            capture.clock.calibration = Calibration::default();
            let message = format!("it is drawn on its own clock, because {refusal}");
            let mut lines = message.trim_end_matches('.').lines();
            let first = lines.next().unwrap_or_default();
            capture.notes.push(Note::warning(Code::OwnClock, first).followed_by(lines));
            align(loaded, roster, options)
        }
        aligned => aligned,
    }
}

/// The captures' notes, each once, after the ranks that it is true of.
pub(crate) fn notes_of_ranks(captures: &[Capture]) -> Vec<Note> {
    let mut ranks = BTreeMap::<_, Vec<Rank>>::new();
    for capture in captures {
        for Note { kind, code, message } in &capture.notes {
            ranks.entry((*kind, *code, message)).or_default().extend(capture.rank);
        }
    }
    // A lone rank has nobody to be linked with.
    ranks.retain(|&(_, code, _), _| captures.len() > 1 || code != Code::UnidentifiedOps);
    let mut notes: Vec<_> = ranks.into_iter().collect();
    notes.sort_by_key(|((kind, code, _), ranks)| (*kind, code.name(), ranks.first().copied()));
    let note = |((kind, code, message), ranks): ((NoteKind, _, &String), Vec<Rank>)| {
        let message = if ranks.is_empty() || captures.len() == 1 {
            message.clone()
        } else {
            format!("{}: {message}", wording::ranks(&ranks))
        };
        Note { kind, code, message }
    };
    notes.into_iter().map(note).collect()
}

/// The refusal of `notes` under `--strict`, unless all their codes are `allowed`.
pub fn strict(notes: &[Note], allowed: &BTreeSet<Code>) -> Option<Refusal> {
    let unwanted: Vec<_> = notes.iter().filter(|note| !allowed.contains(&note.code)).collect();
    let codes = unwanted.iter().map(|note| note.code.name()).sorted().dedup().join(",");
    (!unwanted.is_empty()).then(|| {
        let message = explain_with_notes(
            "`--strict` accepts no assumption or warning",
            unwanted.iter().map(|note| format!("{}: {}", note.code, note.message)),
            [],
            &format!("Remove the cause, or accept it with `--allow {codes}`"),
        );
        Refusal::new(RefusalCode::Strict, [], message)
    })
}

fn timeline(
    dispatch: &Dispatch,
    mut roster: Roster,
    loaded: DispatchCaptures,
    alignment: Alignment,
    advice: Option<Advice>,
) -> Timeline {
    let DispatchCaptures { captures, mut cross_flows, census, .. } = loaded;
    let counted = census.into_iter().flat_map(|census| census.absent);
    let absent: BTreeSet<_> = dispatch.absent.iter().copied().chain(counted).collect();
    let mut analysis = alignment.analyse(&captures, roster);
    // If a rank that stands for those outside a sample is to blame, some of those likely are too.
    let on_some = analysis.findings.iter().filter(|it| it.ranks.len() < alignment.own.len());
    let stands_in = |rank| dispatch.stand_ins.binary_search(rank).is_ok();
    if roster.unreplayed.are_cleared && on_some.flat_map(|it| &it.ranks).any(stands_in) {
        roster.unreplayed.are_cleared = false;
        analysis = alignment.analyse(&captures, roster);
    }
    let absent_ranks = roster.absent_beside(alignment.own.len());
    let host = &alignment.host;
    cross_flows
        .retain(|h| host[h.from.capture].is_some() && host[h.from.capture] == host[h.to.capture]);
    let mut linked = vec![false; captures.len()];
    for member in alignment.links.iter().flat_map(|link| &link.members) {
        linked[member.capture] = true;
    }
    let captures = captures.into_iter().enumerate();
    let captures: Vec<_> = captures.map(|(at, c)| place(c, at, linked[at], &alignment)).collect();

    let Alignment { base, uncertainty, links, suspected, notes, .. } = alignment;
    let id = dispatch.ids.first().copied().filter(|_| dispatch.ids.len() == 1);
    let name = dispatch.name.clone();
    Timeline {
        name,
        id,
        base,
        captures,
        absent_ranks,
        unreplayed_ranks: roster.unreplayed.count,
        absent: Vec::from_iter(absent),
        cross_flows,
        links,
        suspected,
        uncertainty,
        notes,
        analysis,
        advice,
    }
}

fn place(mut capture: Capture, at: usize, linked: bool, alignment: &Alignment) -> AlignedCapture {
    let Alignment { placement, own, host, .. } = alignment;
    let has_host_clock = host[at].is_some();
    if !has_host_clock && capture.extent(Domain::Host).is_some() {
        capture.leave_out_host_domain();
    }
    // A capture has no readings in a domain whose clock it lacks, so any mapping will do there.
    let own_clock = own.get(at).copied().or(host[at]).unwrap_or(own[0]);
    let own = placement.mapping(own_clock).clone();
    let host = placement.mapping(host[at].unwrap_or(own_clock)).clone();

    let own_extent = capture.extent(Domain::Own);
    let host_extent = capture.extent(Domain::Host).map(|span| host.span(span));
    let extents = own_extent.map(|span| own.span(span)).into_iter().chain(host_extent);
    let on_wall = capture.clock.kind == ClockKind::Wall && alignment.base == TimeBase::Wall;
    let correction_ns = own_extent.filter(|_| on_wall).map(|extent| {
        let middle = extent.start.plus(extent.length() / 2);
        own.time(middle).ns().saturating_sub(capture.clock.rate.ns(middle.0))
    });

    let Calibration { anchors, statements, .. } = &capture.clock.calibration;
    let methods: BTreeSet<_> = statements.iter().map(|statement| statement.method).collect();
    let evidence = (anchors.iter().map(|_| "anchors").chain(methods))
        .chain(on_wall.then_some("wall clock"))
        .chain(linked.then_some("links"))
        .collect();
    AlignedCapture {
        bound: alignment.bounds.get(at).copied().flatten(),
        evidence,
        correction_ns,
        extent: extents.reduce(Span::hull),
        capture,
        own,
        host,
        has_host_clock,
    }
}
