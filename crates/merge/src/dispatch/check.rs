//! Whether a group is whole, and what is assumed in taking it for a dispatch.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use itertools::Itertools;
use swimlane_capture::{Coverage, Source};
use swimlane_model::{Code, Note, Rank};

use super::conflict::{different_programs, different_sizes, duplicated};
use super::group::{GroupedBy, RunKey, SourceGroup, indexes_differ, run_key};
use super::{Dispatch, RankSet, RunSources, describe, group_position, rank, without};
use crate::wording::{self, explain};
use crate::{Refusal, RefusalCode};

/// A group size or a range of ranks may be anything, so a refusal names no more than this.
const MOST_NAMED: usize = 4096;
/// So may a world size. The absent ranks of a larger job are only counted.
const LARGEST_NAMED_WORLD: u32 = 1 << 18;

/// Turns groups into dispatches, knowing what the whole job holds.
pub(super) struct DispatchBuilder<'a> {
    run: &'a RunSources<'a>,
    chosen: Option<&'a RankSet>,
    /// Every rank of the job, with its folder.
    folders: BTreeMap<Rank, &'a Path>,
    /// The ranks that have some capture of each run.
    took_part: BTreeSet<(RunKey<'a>, Rank)>,
}

impl<'a> DispatchBuilder<'a> {
    pub(super) fn new(run: &'a RunSources<'a>, chosen: Option<&'a RankSet>) -> Self {
        let mut folders: BTreeMap<_, _> =
            run.empty_ranks.iter().map(|(rank, path)| (*rank, path.as_path())).collect();
        let mut took_part = BTreeSet::new();
        for source in run.sources {
            let Some(rank) = source.rank else { continue };
            let above = source.path.ancestors().nth(1 + usize::from(source.index.is_some()));
            folders.insert(rank, above.unwrap_or(run.root));
            took_part.extend(source.submission.as_ref().map(|id| (run_key(source, id), rank)));
        }
        Self { run, chosen, folders, took_part }
    }

    /// The dispatch that `group` makes, unless it has none of the chosen ranks.
    pub(super) fn dispatch(&self, group: &SourceGroup, name: String) -> Option<Dispatch> {
        let source = |&member: &usize| &self.run.sources[member];
        let all: Vec<_> = group.members.iter().map(source).collect();
        let mut members = group.members.clone();
        members.retain(|member| self.is_chosen(rank(source(member))));
        let chosen: Vec<_> = members.iter().map(source).collect();
        if chosen.is_empty() {
            return None;
        }
        members.retain(|member| source(member).missing.is_none());

        let absent = self.absent(group, &all);
        let ids = chosen.iter().filter_map(|source| source.submission.as_ref());
        let others = self.others(&all, &absent);
        let refusal = duplicated(&chosen)
            .or_else(|| self.missing_digests(&chosen, &others))
            .or_else(|| different_sizes(&chosen))
            .or_else(|| self.missing_ranks(group, &all, &chosen, &absent))
            .or_else(|| different_programs(&chosen));
        let size = match group.grouped_by {
            GroupedBy::Submitted => group_sizes(&all).values().sum::<u64>(),
            _ => all.iter().filter_map(|source| source.world_size).max().unwrap_or(0).into(),
        };
        let size = usize::try_from(size).unwrap_or(usize::MAX).max(all.len() + absent.len());
        let notes = self.notes(group, &chosen, &absent, &others, size);
        Some(Dispatch {
            name,
            ids: ids.map(|id| (id.run_id, id.task_slot)).collect(),
            indexes: chosen.iter().map(|source| source.index.unwrap_or(0)).collect(),
            members,
            ranks: chosen.iter().copied().map(rank).collect(),
            refusal,
            size,
            is_stated_subset: self.chosen.is_some()
                || (chosen.len() == 1 && self.run.coverage != Coverage::EveryRank),
            absent: others,
            unreplayed: Default::default(),
            stand_ins: Vec::new(),
            notes,
        })
    }

    fn is_chosen(&self, rank: Rank) -> bool {
        self.chosen.is_none_or(|chosen| chosen.contains(rank.number))
    }

    /// The job's ranks that have no capture in `group`, although they may have run it.
    fn absent(&self, group: &SourceGroup, all: &[&Source]) -> Vec<Rank> {
        let whole = match group.grouped_by {
            GroupedBy::Alone => true,
            GroupedBy::Submitted => lacking_from_group(all).is_none(),
            GroupedBy::SameRun | GroupedBy::SameFolder => false,
        };
        let present = |wanted: &Rank| all.binary_search_by_key(wanted, |s| rank(s)).is_ok();
        if whole {
            Vec::new()
        } else {
            self.folders.keys().copied().filter(|r| !present(r)).collect()
        }
    }

    /// Every rank that ran beside the chosen ones of `all`: those that were not chosen, those that
    /// are `absent`, and those that only the recorded world size shows.
    fn others(&self, all: &[&Source], absent: &[Rank]) -> Vec<Rank> {
        let (present, unchosen): (Vec<_>, Vec<_>) =
            all.iter().copied().map(rank).partition(|&rank| self.is_chosen(rank));
        let numbered_alike =
            all.iter().all(|source| source.rank.is_some_and(|it| it.node.is_none()));
        let world_size = all.iter().filter_map(|source| source.world_size).max();
        let world = 0..world_size
            .filter(|&size| numbered_alike && size <= LARGEST_NAMED_WORLD)
            .unwrap_or(0);
        let unseen = world.map(Rank::new).filter(|rank| present.binary_search(rank).is_err());
        unseen.chain(unchosen).chain(absent.iter().copied()).sorted_unstable().dedup().collect()
    }

    /// Whether `absent` was given other work in the run, so that its absence is no fault.
    fn ran_something_else(&self, group: &SourceGroup, first: &Source, absent: Rank) -> bool {
        let run = first.submission.as_ref().filter(|_| group.grouped_by == GroupedBy::SameRun);
        run.is_some_and(|id| self.took_part.contains(&(run_key(first, id), absent)))
    }

    fn missing_ranks(
        &self,
        group: &SourceGroup,
        all: &[&Source],
        chosen: &[&Source],
        absent: &[Rank],
    ) -> Option<Refusal> {
        let mut cases: Vec<_> = chosen
            .iter()
            .filter_map(|source| Some((rank(source), describe(source, source.missing.as_ref()?))))
            .collect();
        cases.extend(self.chosen_but_unknown());
        let mut problem = "not every rank has records".to_owned();
        if self.run.coverage == Coverage::EveryRank {
            let lost = absent.iter().copied().filter(|&absent| {
                self.is_chosen(absent) && !self.ran_something_else(group, all[0], absent)
            });
            cases.extend(lost.map(|lost| {
                let folder = self.folders[&lost].display();
                (lost, format!("{lost}: {folder} holds no capture of this dispatch"))
            }));
            // A stated subset is whole if the ranks that it names are there.
            let lacking =
                lacking_from_group(all).filter(|_| group.grouped_by == GroupedBy::Submitted);
            if let Some(lacking) = lacking.filter(|_| self.chosen.is_none() || !cases.is_empty()) {
                problem = lacking;
                if cases.is_empty() {
                    cases = self.without_folder(all);
                }
            }
        }
        if cases.is_empty() {
            return None;
        }
        cases.sort();
        let whole = chosen.iter().filter(|source| source.missing.is_none());
        let whole: Vec<_> = whole.map(|source| (rank(source), &*source.path)).collect();
        let remedy = if whole.is_empty() {
            "Capture again with the swimlane on, and check that the run finished".to_owned()
        } else {
            let subset = wording::choosing(whole);
            format!("Copy or capture what is missing, or merge the rest with {subset}")
        };
        let (ranks, cases): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
        Some(Refusal::new(RefusalCode::MissingRank, ranks, explain(&problem, cases, &remedy)))
    }

    /// A shard that failed must not pass for ranks that nobody profiled.
    fn missing_digests(&self, present: &[&Source], absent: &[Rank]) -> Option<Refusal> {
        let lacking = self.run.lacking.filter(|_| self.chosen.is_none())?;
        let rest = wording::choosing(present.iter().map(|it| (rank(it), &*it.path)));
        let remedy = format!(
            "Run the same `swimlane-merge digest` again, which makes only those, or go on with {rest}"
        );
        let cases =
            (!absent.is_empty()).then(|| format!("there is none of {}", wording::ranks(absent)));
        let named = absent.iter().copied().take(MOST_NAMED);
        Some(Refusal::new(RefusalCode::MissingRank, named, explain(lacking, cases, &remedy)))
    }

    /// Chosen ranks that the job does not have.
    fn chosen_but_unknown(&self) -> Vec<(Rank, String)> {
        let Some(chosen) = self.chosen else { return Vec::new() };
        let known: BTreeSet<_> = self.folders.keys().map(|rank| rank.number).collect();
        let unknown =
            chosen.numbers().filter(|number| !known.is_empty() && !known.contains(number));
        let root = self.run.root.display();
        let case = |rank| (rank, format!("{rank}: {root} holds no capture of it"));
        unknown.take(MOST_NAMED).map(Rank::new).map(case).collect()
    }

    /// Members of a group that have no folder at all. Their place in the group is all that is
    /// known of them, and it is their rank unless the group is a sub-domain.
    fn without_folder(&self, all: &[&Source]) -> Vec<(Rank, String)> {
        let root = self.run.root.display();
        let taken: BTreeSet<_> = all.iter().filter_map(|source| group_position(source)).collect();
        let places = group_sizes(all).into_iter().flat_map(|(node, size)| {
            (0..size).map(move |index| (node, index)).filter(|place| !taken.contains(place))
        });
        let case = |(node, index): (Option<u32>, u64)| {
            let rank = Rank { node, number: u32::try_from(index).unwrap_or(u32::MAX) };
            (rank, format!("member {index}, presumably {rank}, has no capture in {root}"))
        };
        places.take(MOST_NAMED).map(case).collect()
    }

    /// What is assumed in taking `chosen` for one dispatch.
    fn pairing_assumption(&self, group: &SourceGroup, chosen: &[&Source]) -> Option<Note> {
        let RunSources { coverage, sources, .. } = *self.run;
        let [first, .., last] = chosen else { return None };
        let (code, message) = match group.grouped_by {
            GroupedBy::SameFolder if coverage != Coverage::AnySubset => (
                Code::PairedByFolder,
                "no recorded identity pairs the captures, so equal folder names are taken to be \
                 one dispatch",
            ),
            GroupedBy::Submitted | GroupedBy::SameRun if rank(first).node != rank(last).node => (
                Code::PairedAcrossNodes,
                "each node counts its own runs, and equal numbers are taken to be one dispatch",
            ),
            GroupedBy::SameRun
                if coverage == Coverage::Chosen && indexes_differ(sources, &group.members) =>
            {
                (
                    Code::PairedByOrder,
                    "the captures that were named have different numbers, and are taken to be one \
                     step of their run",
                )
            }
            _ => return None,
        };
        Some(Note::assumption(code, message))
    }

    /// The ranks of the nodes on which `chosen` has no capture. A group is whole without them.
    fn on_other_nodes(&self, chosen: &[&Source]) -> Vec<Rank> {
        let nodes: BTreeSet<_> = chosen.iter().filter_map(|source| rank(source).node).collect();
        if nodes.is_empty() {
            return Vec::new();
        }
        let elsewhere = |rank: &Rank| rank.node.is_some_and(|node| !nodes.contains(&node));
        self.folders.keys().copied().filter(elsewhere).collect()
    }

    fn notes(
        &self,
        group: &SourceGroup,
        chosen: &[&Source],
        absent: &[Rank],
        others: &[Rank],
        size: usize,
    ) -> Vec<Note> {
        let mut notes = Vec::from_iter(self.pairing_assumption(group, chosen));
        let mut absent =
            if absent.is_empty() { self.on_other_nodes(chosen) } else { absent.into() };
        absent.retain(|&rank| self.is_chosen(rank));
        if !absent.is_empty() {
            let message = format!("this dispatch has no capture of {}", wording::ranks(&absent));
            notes.push(Note::warning(Code::PartialRanks, message));
        } else if self.chosen.is_none() && chosen.len() > 1 && size > chosen.len() {
            let message = format!(
                "only {} of the {size} ranks are here{}; the late one may be among the others",
                chosen.len(),
                without(others),
            );
            notes.push(Note::warning(Code::PartialRanks, message));
        }
        notes
    }
}

/// The size of the group on each node; the greatest, if the members disagree.
fn group_sizes(all: &[&Source]) -> BTreeMap<Option<u32>, u64> {
    let mut sizes = BTreeMap::new();
    for source in all {
        let size = source.submission.as_ref().map_or(1, |id| id.group_size.min(u32::MAX.into()));
        let greatest = sizes.entry(rank(source).node).or_default();
        *greatest = size.max(*greatest);
    }
    sizes
}

/// Says so if fewer captures were found than were submitted.
fn lacking_from_group(all: &[&Source]) -> Option<String> {
    let submitted: u64 = group_sizes(all).values().sum();
    let found = all.len() as u64;
    (found < submitted)
        .then(|| format!("the group has {submitted} members, but {found} were found"))
}
