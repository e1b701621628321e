//! What matching gives: links, in families that stand or fall together.

use std::collections::{BTreeMap, BTreeSet};

use swimlane_model::{Capture, LinkKind, Note, TaskId};

use super::unlinked::Unlinked;
use super::wait::Wait;
use crate::{Basis, Link, Member, SuspectedWait};

/// The links of one dispatch, before the solver has judged them.
#[derive(Debug, Default)]
pub(crate) struct Matched {
    /// The links, by what they rest on.
    pub(crate) families: Vec<Family>,
    /// Each rank's waits in task order, whether or not they became part of a link.
    pub(crate) waits: Vec<BTreeMap<TaskId, Wait>>,
    /// Inferred families that the records themselves disprove, in words.
    pub(crate) disproved: Vec<String>,
    /// The kernels that may be waits, the likeliest first.
    pub(crate) suspected: Vec<SuspectedWait>,
    pub(crate) notes: Vec<Note>,
    /// The calls that are in no link, and why.
    pub(crate) unlinked: Unlinked,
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
    /// What else its links take to be true.
    pub(crate) assumptions: BTreeSet<Assumption>,
    pub(crate) links: Vec<Link>,
}

impl Family {
    /// A family that takes nothing on trust beyond its `basis`.
    pub(super) fn new(title: &str, basis: Basis, links: Vec<Link>) -> Self {
        let (title, assumptions) = (title.to_owned(), BTreeSet::new());
        Self { title, basis, assumes_all_peers: false, may_defer: false, assumptions, links }
    }
}

/// The tasks that wait in one of the links of `families`, with their ranks.
pub(super) fn linked_waits(families: &[Family]) -> impl Iterator<Item = (usize, TaskId)> {
    let members = families.iter().flat_map(|it| &it.links).flat_map(|link| &link.members);
    members.filter_map(|member| Some((member.capture, member.waits?)))
}

/// What links rest on that the captures do not prove.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Assumption {
    /// Each member's n-th call is the same call.
    SameOrder,
    /// Each device's n-th execution of an instruction is the same one.
    SameSteps,
    /// Calls that end together are the same call.
    SameTime,
    /// A rank's host threads are on the same clock as its device.
    DeviceClock,
    /// A collective that names no group is among all ranks.
    OneGroup,
    /// Worker threads serve the group that their times suit best.
    GroupFromTimes,
    /// In an all-to-all every member sends to every other.
    DenseAllToAll,
    /// A call of unknown size moves some data.
    NotEmpty,
    /// The calls are not paired in another way that fits as well.
    NoOtherPairing,
    /// A kernel that ranks enter apart and leave together makes each wait for all the others.
    WaitFromTimes,
}

/// A link of those `members` that left a record, if some rank still waits for another.
pub(super) fn link(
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
    connects.then(|| Link {
        name: name.to_owned(),
        kind,
        basis,
        members,
        operation: None,
        bytes: None,
        group: None,
    })
}
