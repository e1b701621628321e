//! Matching each rank's communication with its peers', whatever format it was read from.
//!
//! ```text
//! the user's rules --> declared ------------------------------------------+
//!                                                                         v
//! each rank's calls -> peers -> channels -> by_sequence or by_order -> families of links
//!                                                                         ^
//! the kernels' times -> by_time ------------------------------------------+
//! ```
//!
//! A *call* is one rank's record of communication. A *channel* holds the calls that can only be
//! matched with each other, such as those of one process group. A *link* is one call matched on all
//! members, and a *family* is the links of one rule or channel, which stand or fall together.

mod assumptions;
mod by_order;
mod by_sequence;
mod by_time;
mod channel;
mod declared;
mod family;
mod linker;
mod missing_members;
mod peers;
mod programs;
mod recognised;
mod roles;
mod rules;
mod steps;
mod swapped;
mod unlinked;
mod wait;

use std::collections::BTreeMap;

use swimlane_model::{Capture, Code, Note, TaskId};

pub(crate) use self::assumptions::notes_on;
pub(crate) use self::family::{Family, Matched};
pub use self::rules::{Align, Rule, Rules};
use self::unlinked::Unlinked;
pub(crate) use self::wait::Wait;
use crate::Link;
use crate::dispatch::Roster;

/// Two clocks that are each off by 100 ppm drift apart by this fraction of the time that passes.
const DRIFT_DIVISOR: i64 = 5_000;

/// What matching alone finds, before the clocks have had their say. A format is tested by it.
#[derive(Debug)]
pub struct Unjudged {
    /// The links, channel by channel.
    pub links: Vec<Link>,
    /// Each rank's tasks that wait for other ranks, linked or not.
    pub waits: Vec<Vec<TaskId>>,
    /// What was assumed, and what was left unlinked.
    pub notes: Vec<Note>,
}

impl Unjudged {
    /// Matches the calls of `ranks`, with no rules.
    pub fn of(ranks: &[Capture]) -> Self {
        let roster = Roster { size: ranks.len(), ..Roster::default() };
        let Matched { families, waits, unlinked, .. } =
            match_links(ranks, roster, &Rules::default());
        Self {
            notes: notes_on_calls(&families, &unlinked, ranks),
            links: families.into_iter().flat_map(|family| family.links).collect(),
            waits: waits.into_iter().map(|waits| waits.into_keys().collect()).collect(),
        }
    }
}

/// Matches the communication of `ranks`, which are some of the `roster`.
pub(crate) fn match_links(ranks: &[Capture], roster: Roster, rules: &Rules) -> Matched {
    let mut matched = Matched { waits: vec![BTreeMap::new(); ranks.len()], ..Matched::default() };
    for rule in &rules.declared {
        declared::apply(rule, ranks, roster.size, &mut matched);
    }
    recognised::apply(ranks, roster, rules.no_infer, &mut matched);
    matched.families.retain(|family| !family.links.is_empty());
    if !rules.no_infer {
        by_time::apply(ranks, roster, &mut matched);
    }
    matched
}

/// What the matching of calls assumed for the `families` that were kept, and what it left out.
pub(crate) fn notes_on_calls(
    families: &[Family],
    unlinked: &Unlinked,
    ranks: &[Capture],
) -> Vec<Note> {
    // A lone rank has nobody to be linked with, and what logs of calls show rests on no link.
    if ranks.len() < 2 || ranks.iter().all(|rank| rank.call_log.is_some()) {
        return Vec::new();
    }
    let links = families.iter().flat_map(|family| &family.links);
    let different_steps = steps::shared_steps(ranks).map(|_| {
        let message = "the ranks did not all record the same ProfilerStep numbers";
        Note::warning(Code::DifferentSteps, message)
    });
    assumptions::notes(families).chain(unlinked.notes(links)).chain(different_steps).collect()
}
