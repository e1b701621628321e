//! Whether the digests of a run are all there, and belong together.
//!
//! The digests that one command writes of a run, in all its shards, are a *set*. A run may be made
//! of many sets, as when each host digests its own disk. But they must then be of different ranks,
//! unless each is a single file, like the windows that a rank digests as the job runs.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use swimlane_model::Rank;
use swimlane_model::text::first_few;

use super::stored::Membership;
use crate::ReadError;
use crate::discover::identity::Process;

/// So many missing shards are named, and the rest are counted.
const MOST_NAMED: usize = 8;

/// A digest's claims.
pub(super) struct Claims<'a> {
    pub(super) path: &'a Path,
    pub(super) membership: Membership,
    /// Whose captures it holds, each with the name of the file that was digested.
    pub(super) owners: Vec<(Owner, &'a Path)>,
}

/// A process of the job.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Owner {
    OfTrace(Process),
    OnHost(Option<Rank>),
}

impl Owner {
    /// Each format has its own way to tell processes apart.
    fn format(&self) -> u8 {
        match self {
            Self::OfTrace(Process::Named(_)) => 0,
            Self::OfTrace(_) => 1,
            Self::OnHost(_) => 2,
        }
    }
}

/// Refuses digests of different formats, or of different runs of the same ranks.
pub(super) fn require_unmixed(digests: &[Claims<'_>]) -> Result<(), ReadError> {
    let owners = || digests.iter().flat_map(|it| it.owners.iter().map(move |owner| (it, owner)));
    let Some((first, (first_owner, _))) = owners().next() else { return Ok(()) };
    let (mut by_owner, mut by_file) = (HashMap::new(), HashMap::new());
    for (digest, (owner, file)) in owners() {
        if owner.format() != first_owner.format() {
            return Err(mixed(digest, first, "are of different profilers"));
        }
        if matches!(owner, Owner::OfTrace(Process::Unknown | Process::Alone)) {
            continue;
        }
        let same_owner = *by_owner.entry(owner).or_insert(digest);
        let same_file = *by_file.entry((owner, file)).or_insert(digest);
        let are_windows = [digest, same_owner].iter().all(|it| it.membership.count == 1)
            && matches!(owner, Owner::OfTrace(_));
        if same_owner.membership.set != digest.membership.set && !are_windows {
            return Err(mixed(digest, same_owner, "are of the same rank, from different runs"));
        }
        if same_file.path != digest.path {
            return Err(mixed(digest, same_file, "were made from files of the same name"));
        }
    }
    // A digest that has taken the place of another run's leaves both sets short.
    let mut short = sets(digests).into_values().filter(|set| !missing(set).is_empty());
    match short.next().zip(short.find(|set| set[0].membership.count > 1)) {
        Some((one, other)) if fill_each_other(&one, &other) => {
            Err(mixed(other[0], one[0], "were made from different runs"))
        }
        _ => Ok(()),
    }
}

fn fill_each_other(one: &[&Claims<'_>], other: &[&Claims<'_>]) -> bool {
    let gaps = missing(one);
    one[0].membership.count == other[0].membership.count
        && other.iter().all(|it| gaps.binary_search(&it.membership.position).is_ok())
}

fn mixed(one: &Claims<'_>, other: &Claims<'_>, how: &str) -> ReadError {
    ReadError::new(
        one.path,
        format!("the digests are mixed: this one and {} {how}", other.path.display()),
        "Digest each run into a folder of its own",
    )
}

fn sets<'a>(digests: &'a [Claims<'a>]) -> BTreeMap<u64, Vec<&'a Claims<'a>>> {
    let mut sets = BTreeMap::<_, Vec<_>>::new();
    digests.iter().for_each(|it| sets.entry(it.membership.set).or_default().push(it));
    sets
}

/// The positions that `set` lacks, in order.
fn missing(set: &[&Claims<'_>]) -> Vec<u32> {
    let present: BTreeSet<_> = set.iter().map(|it| it.membership.position).collect();
    (0..set[0].membership.count).filter(|position| !present.contains(position)).collect()
}

/// Which digests are missing, as a clause that names their shards. The first short set is told of.
pub(super) fn lacking(digests: &[Claims<'_>]) -> Option<String> {
    let sets = sets(digests).into_values();
    let (gaps, set) = sets.map(|set| (missing(&set), set)).find(|(gaps, _)| !gaps.is_empty())?;
    let Membership { count, shards, .. } = set[0].membership;
    let clause =
        format!("the set of {} lacks {} of its {count} digests", set[0].path.display(), gaps.len());
    if shards <= 1 || set.iter().any(|it| it.membership.shards != shards) {
        return Some(clause);
    }
    let absent: BTreeSet<_> = gaps.iter().map(|position| position % shards).collect();
    let named = absent.iter().map(|it| format!("shard {it}/{shards}"));
    Some(format!("{clause}, from {}", first_few(named, MOST_NAMED, ", ")))
}
