//! Matching each rank's communication with its peers'.

mod declared;
mod recognised;
mod rules;
mod unlinked;
mod wait;

use std::collections::{BTreeMap, BTreeSet};

use swimlane_clock::Span;
use swimlane_model::{Capture, Code, LinkKind, Note, TaskId};

pub use self::rules::{Rule, Rules};
pub(crate) use self::wait::Wait;
use crate::dispatch::Roster;
use crate::{Basis, Link, Member, wording};

/// The links of one dispatch, before the solver has judged them.
#[derive(Debug, Default)]
pub(crate) struct Matched {
    /// The links, by what they rest on.
    pub(crate) families: Vec<Family>,
    /// Each rank's waits in task order, whether or not they became part of a link.
    pub(crate) waits: Vec<BTreeMap<TaskId, Wait>>,
    /// Inferred families that the records themselves disprove, in words.
    pub(crate) disproved: Vec<String>,
    pub(crate) notes: Vec<Note>,
}

/// The links that rest on one rule or one channel, and so stand or fall together.
#[derive(Debug)]
pub(crate) struct Family {
    /// What they rest on, for messages.
    pub(crate) title: String,
    pub(crate) basis: Basis,
    /// Whether it takes each rank to wait for all the others, with no record of that.
    pub(crate) assumes_all_peers: bool,
    /// Whether its waits are known to be over only when a successor starts.
    pub(crate) may_defer: bool,
    pub(crate) links: Vec<Link>,
}

/// Matches the communication of `ranks`, which are some of the `roster`.
pub(crate) fn match_links(ranks: &[Capture], roster: Roster, rules: &Rules) -> Matched {
    let mut matched = Matched { waits: vec![BTreeMap::new(); ranks.len()], ..Matched::default() };
    for rule in &rules.declared {
        declared::apply(rule, ranks, roster.size, &mut matched);
    }
    recognised::apply(ranks, roster, rules.no_infer, &mut matched);
    matched.families.retain(|family| !family.links.is_empty());
    matched
}

/// What the user must know about the families that were kept.
pub(crate) fn notes_on(families: &[Family], ranks: &[Capture]) -> Vec<Note> {
    let mut notes = Vec::new();
    let names = |wanted: fn(&Family) -> bool| {
        let links = families.iter().filter(|family| wanted(family)).flat_map(|f| &f.links);
        let names: BTreeSet<_> = links.map(|link| &link.name).collect();
        (!names.is_empty()).then(|| wording::list(names.into_iter().cloned(), ", "))
    };
    if let Some(names) = names(|family| family.assumes_all_peers) {
        let message = format!(
            "at {names}, each rank is taken to wait for all the others; nothing records that, and \
             a ring looks the same"
        );
        notes.push(Note::assumption(Code::AllPeers, message));
    }
    let mut partial = BTreeSet::new();
    for family in families {
        for member in family.links.iter().flat_map(|link| &link.members) {
            let capture = &ranks[member.capture];
            let relied_on =
                member.sends.into_iter().chain(member.waits.filter(|_| !family.may_defer));
            let tasks =
                relied_on.map(|task| &capture.tasks[task]).filter(|task| task.lacks_executions);
            partial.extend(tasks.map(|task| &capture.strings[task.name]));
        }
    }
    if !partial.is_empty() {
        let message = format!(
            "some rows of {} are missing; if the first one is among them, `with_links` is too tight",
            wording::list(partial.into_iter().map(str::to_owned), ", ")
        );
        notes.push(Note::warning(Code::PartialSender, message));
    }
    notes
}

impl Member {
    /// The span of its sending task.
    pub(crate) fn sending(&self, capture: &Capture) -> Option<Span> {
        capture.tasks[self.sends?].span
    }

    /// The span of its waiting task.
    pub(crate) fn waiting(&self, capture: &Capture) -> Option<Span> {
        capture.tasks[self.waits?].span
    }
}

/// A link of those `members` that left a record, if some rank still waits for another.
fn link(
    (name, kind, basis): (&str, LinkKind, Basis),
    members: impl IntoIterator<Item = Member>,
    ranks: &[Capture],
) -> Option<Link> {
    let recorded = |member: Member| {
        let capture = &ranks[member.capture];
        let sends = member.sending(capture).and(member.sends);
        let waits = member.waiting(capture).and(member.waits);
        sends.or(waits).map(|_| Member { sends, waits, ..member })
    };
    let mut members: Vec<_> = members.into_iter().filter_map(recorded).collect();
    members.sort_by_key(|member| member.capture);
    let connects = members.len() > 1
        && members.iter().any(|member| member.sends.is_some())
        && members.iter().any(|member| member.waits.is_some());
    connects.then(|| Link { name: name.to_owned(), kind, basis, members })
}
