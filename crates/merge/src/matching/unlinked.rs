//! The account of the calls that are in no link, so that none is dropped in silence.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashSet};
use swimlane_model::{Capture, Code, CommCall, Group, Note, Runner, TaskId};

use super::channel::Channel;
use crate::{Link, wording};

/// Why a call is in no link, or in one that is not whole. It prints as a clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, thiserror::Error)]
pub(super) enum Cause {
    #[error("some of their devices are in no file")]
    DevicesNotCaptured,
    #[error("not every rank recorded them")]
    NotOnEveryMember,
    /// A reason that the call itself gives.
    #[error("{0}")]
    Stated(&'static str),
    #[error("gloo's threads do not show which process group they serve")]
    UnknownThreadGroup,
    #[error("their other end was not captured, or is in doubt")]
    NoOtherEnd,
    #[error("the files do not say which device is in which replica group")]
    UnknownDeviceGroups,
    #[error(
        "the ranks began profiling at different calls, and the times do not show which \
         belong together"
    )]
    BeganApart,
    #[error("the ranks did not record the same calls in the same order")]
    OrdersDiffer,
    #[error("calls with equal numbers differ in operation or size")]
    NumbersDisagree,
    #[error("taken in order, their sizes differ between ranks")]
    SizesDisagree,
    #[error("the profiler stopped before they ended")]
    Unfinished,
    #[error("calls that differ may have begun in either order")]
    OrderInDoubt,
    #[error("their root is not recorded (use record_shapes=True)")]
    UnknownRoot,
    #[error("some member passed no data, so it need not have waited")]
    EmptyShare,
    #[error("the shares of an all-to-all are not all recorded (use record_shapes=True)")]
    UnknownShares,
}

/// The calls that are in no link.
#[derive(Debug, Default)]
pub(crate) struct Unlinked {
    /// Each with its capture and its task. The user is told how many there are.
    calls: Vec<(Cause, usize, Option<TaskId>)>,
    /// Those of compiled programs, where the user is told the instructions' names.
    instructions: BTreeMap<Cause, BTreeSet<String>>,
}

impl Unlinked {
    /// Adds a call of capture `at` that is on no channel.
    pub(super) fn add(&mut self, cause: Cause, at: usize, call: &CommCall) {
        self.calls.push((cause, at, call.waits));
    }

    /// Adds some `calls` of `channel`, each with its capture.
    pub(super) fn add_all<'a>(
        &mut self,
        cause: Cause,
        (channel, ranks): (&Channel<'_>, &[Capture]),
        calls: impl IntoIterator<Item = (usize, &'a CommCall)>,
    ) {
        for (at, call) in calls {
            if let Some(title) = instruction_title(&channel.group, &ranks[at].strings[call.name]) {
                self.instructions.entry(cause).or_default().insert(title);
                return;
            }
            // A call that ran no kernel took no time on the device, so nothing is missing there.
            if call.waits.is_some() || channel.group.runner != Runner::Stream {
                self.add(cause, at, call);
            }
        }
    }

    /// The warnings. A call needs none if one of `links` that rests on no group, such as a rule's,
    /// covers its task.
    pub(super) fn notes<'a>(&self, links: impl Iterator<Item = &'a Link>) -> Vec<Note> {
        let members = links.filter(|link| link.group.is_none()).flat_map(|link| &link.members);
        let covered: FxHashSet<_> =
            members.flat_map(|it| [it.sends, it.waits].map(|task| (it.capture, task))).collect();
        let is_covered = |at, task: Option<TaskId>| task.is_some() && covered.contains(&(at, task));
        let uncovered = self.calls.iter().filter(|&&(_, at, task)| !is_covered(at, task));
        let counts = uncovered.map(|&(cause, ..)| cause).counts_with_hasher(FxBuildHasher);
        let by_clause =
            counts.into_iter().map(|(cause, count)| (cause.to_string(), count)).sorted();
        let on_calls = by_clause.map(|(why, count)| {
            let message = format!("{count} communication calls are not linked: {why}");
            Note::warning(Code::UnlinkedCalls, message)
        });
        let on_instructions = self
            .instructions
            .iter()
            .map(|(&cause, titles)| note_on_instructions(cause, &wording::list(titles, ", ")));
        on_calls.chain(on_instructions).collect()
    }
}

/// What to call the instruction `name` in messages, if `group` is that of a compiled program.
pub(super) fn instruction_title(group: &Group, name: &str) -> Option<String> {
    let Runner::Program { name: program, .. } = &group.runner else { return None };
    Some(format!("{program}/{name}"))
}

fn note_on_instructions(cause: Cause, list: &str) -> Note {
    let (code, message) = match cause {
        Cause::DevicesNotCaptured => (
            Code::DevicesNotCaptured,
            format!("some devices that take part in {list} are in no file, and may have come last"),
        ),
        Cause::NotOnEveryMember => (
            Code::UnmatchedRuns,
            format!("some runs of {list} are not whole in every file, and make no link"),
        ),
        Cause::BeganApart => (
            Code::UnlinkedCollectives,
            format!(
                "no link for {list}: the devices did not record the same steps, and nothing says \
                 which execution is which; start and stop the profiler at the same step in every \
                 process"
            ),
        ),
        _ => (Code::UnlinkedCollectives, format!("no link for {list}: {cause}")),
    };
    Note::warning(code, message)
}
