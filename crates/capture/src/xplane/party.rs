//! The devices that ran one collective instruction: who is with whom, and in which execution.

use std::collections::{BTreeMap, BTreeSet};

use super::hlo::{Collective, Groups, Seat};
use super::ops::Execution;
use super::places::{Device, Place};
use crate::collective::Operation;

/// JAX 0.8 starts a program's run ids at a hash of the program, so they agree between processes.
/// An id nearer to zero than this may be a count of one process's runs, which need not.
const LEAST_HASHED_RUN_ID: u64 = 1 << 24;

/// One device's executions of an instruction.
pub(super) struct Player<'a> {
    /// The position of its process in the dispatch.
    pub(super) file: usize,
    pub(super) device: Device,
    pub(super) place: Option<Place>,
    pub(super) executions: &'a [Execution],
}

/// A player in one replica group.
pub(super) type Member<'a> = (&'a Player<'a>, Seat);

/// How the executions of different devices are paired.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Matching {
    /// By the run of the program, and by order within it.
    ByRun,
    InOrder,
}

/// Why an instruction makes no link.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Unlinked {
    UnreadableGroups,
    UnknownPlaces,
    OutOfStep,
}

impl Unlinked {
    pub(super) fn cause(self) -> &'static str {
        match self {
            Self::UnreadableGroups => {
                "the replica groups are in a form that this version cannot read"
            }
            Self::UnknownPlaces => "the files do not say which device is in which replica group",
            Self::OutOfStep => {
                "the devices did not record the same steps, and nothing says which execution is \
                 which; start and stop the profiler at the same step in every process"
            }
        }
    }
}

/// The members of each replica group that has any, by the group's number.
pub(super) fn groups<'a>(
    collective: &Collective,
    players: &'a [Player<'a>],
) -> Result<BTreeMap<u64, Vec<Member<'a>>>, Unlinked> {
    let (groups, ids) = (&collective.groups, collective.groups.ids());
    let mut members = BTreeMap::<_, Vec<_>>::new();
    if *groups == Groups::Unknown {
        return Err(Unlinked::UnreadableGroups);
    }
    let count = players.len() as u64;
    let is_symmetric = !matches!(collective.operation, Operation::Broadcast | Operation::Send);
    if is_symmetric && groups.is_single() && ids.is_none_or(|ids| count <= ids) {
        let seat = Seat { group: 0, group_size: ids.unwrap_or(count), is_first: false };
        members.insert(0, players.iter().map(|player| (player, seat)).collect());
        return Ok(members);
    }
    let Some(logical_ids) = logical_ids(collective, players) else {
        // If each process has a whole mesh to itself, there was nothing to link.
        let mut processes = players.chunk_by(|a, b| a.file == b.file);
        let is_local = is_symmetric && processes.all(|own| Some(own.len() as u64) == ids);
        return if is_local { Ok(members) } else { Err(Unlinked::UnknownPlaces) };
    };
    for (player, id) in players.iter().zip(logical_ids) {
        for seat in groups.seats(id) {
            members.entry(seat.group).or_default().push((player, seat));
        }
    }
    Ok(members)
}

/// The id by which the groups know each player. JAX spreads a program over partitions (`jit`) or
/// over replicas (`pmap`); with both, the ids would depend on counts that no file records.
fn logical_ids(collective: &Collective, players: &[Player<'_>]) -> Option<Vec<u64>> {
    let places: Vec<Place> = players.iter().map(|player| player.place).collect::<Option<_>>()?;
    let ids: Vec<u64> = if places.iter().all(|place| place.replica == 0) {
        let partitions = places.iter().map(|place| place.partition);
        partitions.collect::<Option<_>>().filter(|_| collective.has_channel)?
    } else {
        // A TPU records no partition, and a collective with a channel may span them.
        let unpartitioned =
            |place: &Place| place.partition.map_or(!collective.has_channel, |p| p == 0);
        let replicas = places.iter().map(|place| unpartitioned(place).then_some(place.replica));
        replicas.collect::<Option<_>>()?
    };
    (ids.iter().collect::<BTreeSet<_>>().len() == ids.len()).then_some(ids)
}

/// Whether every device began at the same one of a program's collectives, and ran each equally
/// often. If a window cuts one of them, equal counts of another are chance.
pub(super) fn in_step<'a>(program: impl Iterator<Item = &'a [Player<'a>]>) -> bool {
    let mut openings = BTreeMap::new();
    for (site, players) in program.enumerate() {
        for player in players {
            let Some(first) = player.executions.first() else { return false };
            if player.executions.len() != players[0].executions.len() {
                return false;
            }
            let opening =
                openings.entry((player.file, player.device)).or_insert((first.start, site));
            *opening = (first.start, site).min(*opening);
        }
    }
    openings.values().map(|&(_, site)| site).collect::<BTreeSet<_>>().len() == 1
}

pub(super) fn matching(players: &[Player<'_>], in_step: bool) -> Result<Matching, Unlinked> {
    let is_hashed = |run: u64| run.cast_signed().unsigned_abs() >= LEAST_HASHED_RUN_ID;
    let mut executions = players.iter().flat_map(|player| player.executions);
    if executions.all(|execution| execution.run.is_some_and(is_hashed)) {
        return Ok(Matching::ByRun);
    }
    // An id that two devices have at different turns speaks against the order.
    let mut first_turns = BTreeMap::new();
    let agrees = players.iter().all(|player| {
        let mut seen = BTreeSet::new();
        let runs = player.executions.iter().enumerate();
        runs.filter_map(|(turn, execution)| Some((turn, execution.run?)))
            .filter(|&(_, run)| seen.insert(run))
            .all(|(turn, run)| *first_turns.entry(run).or_insert(turn) == turn)
    });
    if in_step && agrees { Ok(Matching::InOrder) } else { Err(Unlinked::OutOfStep) }
}
