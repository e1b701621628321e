//! Groups a run's sources by the best identity that they record.
//!
//! That is the key under which their parent submitted them together; or else the same run and
//! program, counted in order; or else the same folder or window number. Folder numbers come last,
//! since each rank counts its own. If rank 1 alone ran an extra program first, then `rank0/d0` and
//! `rank1/d1` are one dispatch.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use swimlane_capture::{Source, Submission};
use swimlane_model::{Rank, grouped};

/// Captures that share an identity, in rank order. Never empty.
pub(super) struct SourceGroup {
    pub(super) grouped_by: GroupedBy,
    pub(super) members: Vec<usize>,
}

/// What holds a [`SourceGroup`] together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum GroupedBy {
    /// The parent submitted them as one group.
    Submitted,
    /// They were submitted one by one in the same run.
    SameRun,
    /// They have the same folder number, and nothing better pairs them.
    SameFolder,
    /// One capture with no rank.
    Alone,
}

/// One parent's run. Each node has a parent of its own, so there the owner tells nothing.
pub(super) type RunKey<'a> = (u64, Option<&'a str>);

pub(super) fn run_key<'a>(source: &Source, submission: &'a Submission) -> RunKey<'a> {
    let one_parent = source.rank.is_none_or(|rank| rank.node.is_none());
    (submission.run_id, submission.owner.as_deref().filter(|_| one_parent))
}

/// Groups `sources`, in the order in which they ran.
pub(super) fn by_identity(sources: &[Source]) -> Vec<SourceGroup> {
    let mut groups = Vec::new();
    let mut submitted = BTreeMap::<_, Vec<_>>::new();
    let mut runs = BTreeMap::<_, Vec<_>>::new();
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    for (member, source) in sources.iter().enumerate() {
        match (source.rank, &source.submission) {
            (None, _) => {
                groups.push(SourceGroup { grouped_by: GroupedBy::Alone, members: vec![member] })
            }
            (_, Some(id)) if id.group_size > 1 => {
                submitted.entry((run_key(source, id), id.task_slot)).or_default().push(member);
            }
            (_, Some(id)) => runs.entry(run_key(source, id)).or_default().push(member),
            (_, None) => folders.entry(source.index).or_default().push(member),
        }
    }
    let with = |grouped_by| move |members| SourceGroup { grouped_by, members };
    groups.extend(submitted.into_values().map(with(GroupedBy::Submitted)));
    let numbered = sources.iter().filter(|source| source.submission.is_some());
    let present = numbered.map(|source| (source.rank, capture_index(source))).collect();
    for run in runs.into_values() {
        let steps = steps_of_run(sources, run.clone());
        let is_shifted = steps.iter().any(|step| indexes_differ(sources, step));
        if is_shifted && may_lack(sources, &run, &present) {
            // Counting would pair every later step with the wrong one.
            let by_index = grouped(run.into_iter().map(|it| (capture_index(&sources[it]), it)));
            groups.extend(by_index.into_values().map(with(GroupedBy::SameFolder)));
        } else {
            groups.extend(steps.into_iter().map(with(GroupedBy::SameRun)));
        }
    }
    groups.extend(folders.into_values().map(with(GroupedBy::SameFolder)));

    for group in &mut groups {
        group.members.sort_by_key(|&member| (sources[member].rank, &sources[member].path));
    }
    groups.sort_by_key(|group| {
        let first = &sources[group.members[0]];
        (first.submission.as_ref().map(|id| (id.run_id, id.task_slot)), first.index, &first.path)
    });
    groups
}

fn capture_index(source: &Source) -> u64 {
    source.submission.as_ref().map_or(0, |id| id.capture_index)
}

/// Whether the ranks had made different numbers of captures before these.
pub(super) fn indexes_differ(sources: &[Source], members: &[usize]) -> bool {
    !members.iter().map(|&member| capture_index(&sources[member])).all_equal()
}

/// Whether a capture of `run` may be lost: a rank's numbers skip one, or it ran a program less often
/// than another rank did. `present` has the rank and the capture index of all that are there.
fn may_lack(sources: &[Source], run: &[usize], present: &BTreeSet<(Option<Rank>, u64)>) -> bool {
    let mut counts = BTreeMap::<_, usize>::new();
    let mut indexes = BTreeSet::new();
    for source in run.iter().map(|&member| &sources[member]) {
        *counts.entry((&source.program, source.rank)).or_default() += 1;
        indexes.insert((source.rank, capture_index(source)));
    }
    let (mut skips, mut pairs) = (indexes.iter().tuple_windows(), counts.iter().tuple_windows());
    skips.any(|(a, b)| a.0 == b.0 && !present.contains(&(a.0, a.1 + 1)))
        || pairs.any(|((a, a_count), (b, b_count))| a.0 == b.0 && a_count != b_count)
}

/// Pairs each rank's n-th run of a program with the others' n-th.
///
/// A capture whose program no other rank ran joins those in folders of the same name. The user
/// will take these for one dispatch, and must be told that they are not.
fn steps_of_run(sources: &[Source], mut run: Vec<usize>) -> Vec<Vec<usize>> {
    run.sort_by_key(|&member| capture_index(&sources[member]));
    let mut seen = BTreeMap::<_, u64>::new();
    let mut steps = BTreeMap::<_, Vec<_>>::new();
    for member in run {
        let Source { rank, program, .. } = &sources[member];
        let nth = seen.entry((rank, program)).or_default();
        steps.entry((program, *nth)).or_default().push(member);
        *nth += 1;
    }
    let (mut shared, single): (Vec<_>, Vec<_>) =
        steps.into_values().partition(|step| step.len() > 1);
    let folder_of = |step: &[usize]| {
        let index = sources[step[0]].index;
        step.iter().all(|&member| sources[member].index == index).then_some(index)
    };
    let mut in_folder: BTreeMap<_, _> =
        shared.iter().enumerate().filter_map(|(at, step)| Some((folder_of(step)?, at))).collect();
    for member in single.into_iter().flatten() {
        let Source { rank, index, .. } = &sources[member];
        let fits = |&at: &usize| shared[at].iter().all(|&other| sources[other].rank != *rank);
        match in_folder.get(index).copied().filter(fits) {
            Some(at) => shared[at].push(member),
            None => {
                in_folder.insert(*index, shared.len());
                shared.push(vec![member]);
            }
        }
    }
    shared
}
