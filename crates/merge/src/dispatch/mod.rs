//! Which captures belong together, judged by their identities alone, before any is parsed.
//!
//! `group` sorts a run's sources into groups. `check` makes a [`Dispatch`] of each, which carries a
//! refusal if a rank is missing or if `conflict` finds that its captures are of different runs.
//! `select` applies the user's choice, and `roster` counts the ranks again once the files are read.

mod check;
mod conflict;
mod group;
mod roster;
mod select;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use swimlane_capture::{Coverage, Run, Source};
use swimlane_model::{Note, Rank};

use self::group::{GroupedBy, SourceGroup};
pub(crate) use self::roster::{Roster, Unreplayed};
pub use self::select::{RankSet, Selector};
use crate::{Refusal, wording};

/// The captures that were one step of a job.
#[derive(Clone, Debug, Default)]
pub struct Dispatch {
    /// `dN`; `run<R>_task<S>` when that would be ambiguous; or a window's or a lone capture's
    /// own name.
    pub name: String,
    /// The parent's (run id, task slot) of each submission: one for a group, else one a rank.
    pub ids: BTreeSet<(u64, u64)>,
    /// The `N` of the `dN` folders that its chosen ranks are in.
    pub indexes: BTreeSet<u32>,
    /// The chosen captures that have records, in rank order, as indexes into the job's sources.
    pub members: Vec<usize>,
    /// The chosen ranks, with or without records.
    pub ranks: Vec<Rank>,
    /// Why it cannot be merged, where its identities already show that.
    pub refusal: Option<Refusal>,
    /// How many ranks took part, chosen or not.
    pub(crate) size: usize,
    /// The ranks that took part but are not among `ranks`, in order, as far as their numbers are
    /// known.
    pub(crate) absent: Vec<Rank>,
    /// Whether the user chose its ranks, and so knows that there may be others.
    pub(crate) is_stated_subset: bool,
    pub(crate) unreplayed: Unreplayed,
    /// The ranks of a sample that stand for those, in order.
    pub(crate) stand_ins: Vec<Rank>,
    pub(crate) notes: Vec<Note>,
}

/// What grouping needs of a [`Run`].
struct RunSources<'a> {
    root: &'a Path,
    sources: &'a [Source],
    empty_ranks: &'a [(Rank, PathBuf)],
    coverage: Coverage,
    /// Which of its digests are missing, if it is read from those.
    lacking: Option<&'a str>,
}

/// The dispatches of `run` in the order in which they ran, cut down to the `chosen` ranks.
pub fn dispatches(run: &Run, chosen: Option<&RankSet>) -> Vec<Dispatch> {
    let Run { root, sources, empty_ranks, coverage, digested, .. } = run;
    // The sources of digests keep the paths of their traces.
    let root = digested.as_ref().map_or(root, |digested| &digested.original_root);
    let lacking = digested.as_ref().and_then(|digested| digested.lacking.as_deref());
    RunSources { root, sources, empty_ranks, coverage: *coverage, lacking }.dispatches(chosen)
}

impl RunSources<'_> {
    fn dispatches(&self, chosen: Option<&RankSet>) -> Vec<Dispatch> {
        let groups = group::by_identity(self.sources);
        let builder = check::DispatchBuilder::new(self, chosen);
        let named = groups.iter().zip(self.names(&groups));
        named.filter_map(|(group, name)| builder.dispatch(group, name)).collect()
    }

    /// Names do not depend on the chosen ranks, so that a dispatch always has the same one.
    fn names(&self, groups: &[SourceGroup]) -> Vec<String> {
        let indexes = |group: &SourceGroup| -> BTreeSet<_> {
            group.members.iter().map(|&member| self.sources[member].index).collect()
        };
        let users = groups.iter().flat_map(indexes).counts();
        let mut taken = HashMap::<_, usize>::new();
        let name = |group: &SourceGroup| {
            let first = &self.sources[group.members[0]];
            let own_folder = indexes(group).len() == 1 && users[&first.index] == 1;
            let name = match (&first.submission, first.index) {
                (Some(id), _) if !own_folder => format!("run{}_task{}", id.run_id, id.task_slot),
                (_, Some(index)) => {
                    first.window_name.clone().unwrap_or_else(|| format!("d{index}"))
                }
                _ if group.grouped_by == GroupedBy::Alone || self.sources.len() == 1 => {
                    self.own_name(first)
                }
                _ => "d0".to_owned(),
            };
            let count = taken.entry(name.clone()).or_default();
            *count += 1;
            if *count == 1 { name } else { format!("{name}_{count}") }
        };
        groups.iter().map(name).collect()
    }

    /// The file's name without its endings, after the folders that lead to it from the root.
    fn own_name(&self, source: &Source) -> String {
        let relative = source.path.strip_prefix(self.root).unwrap_or(&source.path);
        let parts: Vec<_> = relative.iter().map(|part| part.to_string_lossy()).collect();
        let mut name = parts.join("_");
        for ending in [".gz", ".zst", ".json", ".pb", ".xplane", ".trace", ".pt"] {
            name.truncate(name.strip_suffix(ending).map_or(name.len(), str::len));
        }
        name.replace('/', "")
    }
}

fn rank(source: &Source) -> Rank {
    source.rank.unwrap_or_default()
}

/// A clause that names the `absent` ranks, if any are known by number.
fn without(absent: &[Rank]) -> String {
    if absent.is_empty() { String::new() } else { format!(", without {}", wording::ranks(absent)) }
}

fn describe(source: &Source, fact: &str) -> String {
    format!("{}: {}: {fact}", rank(source), source.path.display())
}

/// A capture's node, and its place in the group that the node's parent submitted.
fn group_position(source: &Source) -> Option<(Option<u32>, u64)> {
    Some((rank(source).node, source.submission.as_ref()?.group_index))
}
