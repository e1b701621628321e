//! A rank's calls, its candidates for waits, and the groups that they name.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use swimlane_model::{
    Capture, CommCall, Group, Members, Operation, Peers, RankList, Runner, SequenceKey, Shares,
    Totals, WaitCandidate, WaitEnd,
};

use super::notes::phrase;
use super::symbols::Symbols;
use super::{
    Checked, Invalid, MISSING_FIELD, OUT_OF_RANGE, UNKNOWN_KIND, id, numbered, row, ticks,
};
use crate::discover::identity::MAX_WORLD_SIZE;

#[derive(Clone, PartialEq, prost::Message)]
pub(super) struct Communication {
    #[prost(message, repeated, tag = "1")]
    groups: Vec<StoredGroup>,
    #[prost(message, repeated, tag = "2")]
    calls: Vec<StoredCall>,
    #[prost(uint64, repeated, tag = "3")]
    worker_groups: Vec<u64>,
    #[prost(message, repeated, tag = "4")]
    candidates: Vec<StoredCandidate>,
    #[prost(message, repeated, tag = "5")]
    candidate_groups: Vec<StoredRanks>,
}

#[derive(Clone, PartialEq, prost::Message)]
struct StoredCall {
    #[prost(int64, tag = "1")]
    name: i64,
    #[prost(uint32, optional, tag = "2")]
    operation: Option<u32>,
    #[prost(message, required, tag = "3")]
    peers: StoredPeers,
    #[prost(uint32, tag = "4")]
    turn_kind: u32,
    #[prost(uint64, tag = "5")]
    turn: u64,
    #[prost(int64, optional, tag = "6")]
    sends: Option<i64>,
    #[prost(int64, optional, tag = "7")]
    waits: Option<i64>,
    #[prost(uint32, tag = "8")]
    wait_end: u32,
    #[prost(sint64, optional, tag = "9")]
    issued: Option<i64>,
    #[prost(uint32, optional, tag = "10")]
    root: Option<u32>,
    #[prost(uint64, optional, tag = "11")]
    elements: Option<u64>,
    #[prost(uint64, optional, tag = "12")]
    bytes: Option<u64>,
    #[prost(uint32, tag = "13")]
    shares_kind: u32,
    #[prost(uint64, repeated, tag = "14")]
    shares: Vec<u64>,
    #[prost(bool, tag = "15")]
    may_be_swapped: bool,
    #[prost(string, optional, tag = "16")]
    unlinkable: Option<String>,
    #[prost(uint64, optional, tag = "17")]
    sent: Option<u64>,
    #[prost(uint64, optional, tag = "18")]
    received: Option<u64>,
}

#[derive(Clone, PartialEq, prost::Message)]
struct StoredPeers {
    #[prost(uint32, tag = "1")]
    kind: u32,
    #[prost(uint64, tag = "2")]
    group: u64,
    /// The device, the thread, the peer's rank or the tag, by `kind`.
    #[prost(uint32, tag = "3")]
    number: u32,
    #[prost(uint32, optional, tag = "4")]
    position: Option<u32>,
    #[prost(uint64, optional, tag = "5")]
    group_size: Option<u64>,
}

#[derive(Clone, PartialEq, prost::Message)]
struct StoredGroup {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(uint32, tag = "2")]
    members_kind: u32,
    #[prost(message, optional, tag = "3")]
    ranks: Option<StoredRanks>,
    #[prost(uint64, optional, tag = "4")]
    count: Option<u64>,
    #[prost(uint32, tag = "5")]
    runner_kind: u32,
    #[prost(string, tag = "6")]
    program: String,
    #[prost(uint64, tag = "7")]
    variant: u64,
}

/// Evenly spaced ranks if `stride` is not 0, and otherwise those `listed`.
#[derive(Clone, PartialEq, prost::Message)]
struct StoredRanks {
    #[prost(uint32, tag = "1")]
    first: u32,
    #[prost(uint32, tag = "2")]
    stride: u32,
    #[prost(uint32, tag = "3")]
    count: u32,
    #[prost(uint32, repeated, tag = "4")]
    listed: Vec<u32>,
}

#[derive(Clone, PartialEq, prost::Message)]
struct StoredCandidate {
    #[prost(int64, tag = "1")]
    sends: i64,
    #[prost(int64, tag = "2")]
    waits: i64,
    #[prost(uint32, optional, tag = "3")]
    ranks: Option<u32>,
    #[prost(bool, tag = "4")]
    is_barrier: bool,
}

numbered!(operation_number, operation, Operation {
    AllReduce = 0, AllGather = 1, ReduceScatter = 2, AllToAll = 3, Barrier = 4, Broadcast = 5,
    Scatter = 6, Gather = 7, Reduce = 8, Send = 9, Receive = 10
});
numbered!(wait_end_number, wait_end, WaitEnd { OwnEnd = 0, FirstSuccessor = 1, Unrecorded = 2 });

/// Each distinct group once, numbered as they are met.
#[derive(Default)]
struct GroupTable<'a> {
    numbers: BTreeMap<&'a Group, u64>,
    stored: Vec<StoredGroup>,
}

impl<'a> GroupTable<'a> {
    fn number(&mut self, group: &'a Group) -> u64 {
        *self.numbers.entry(group).or_insert_with(|| {
            self.stored.push(StoredGroup::of(group));
            self.stored.len() as u64 - 1
        })
    }
}

fn group(groups: &[Arc<Group>], number: u64) -> Checked<Arc<Group>> {
    let group = usize::try_from(number).ok().and_then(|at| groups.get(at));
    group.cloned().ok_or(Invalid("it refers to a group that it does not hold"))
}

impl Communication {
    pub(super) fn of(capture: &Capture, symbols: &Symbols) -> Self {
        let mut groups = GroupTable::default();
        let candidate = |&WaitCandidate { sends, waits, ranks, is_barrier }: &WaitCandidate| {
            StoredCandidate { sends: row(sends), waits: row(waits), ranks, is_barrier }
        };
        let calls = capture.calls.iter().map(|it| StoredCall::of(it, symbols, &mut groups));
        Self {
            calls: calls.collect(),
            worker_groups: capture.worker_groups.iter().map(|it| groups.number(it)).collect(),
            groups: groups.stored,
            candidates: capture.candidates.iter().map(candidate).collect(),
            candidate_groups: capture.candidate_groups.iter().map(StoredRanks::of).collect(),
        }
    }

    pub(super) fn restore(self, symbols: &Symbols, capture: &mut Capture) -> Checked<()> {
        let groups = self.groups.into_iter().map(|group| group.restore().map(Arc::new));
        let groups = groups.collect::<Checked<Vec<_>>>()?;
        capture.calls.reserve_exact(self.calls.len());
        for call in self.calls {
            let call = call.restore(symbols, &groups, capture)?;
            capture.calls.push(call);
        }
        capture.worker_groups =
            self.worker_groups.iter().map(|&it| group(&groups, it)).try_collect()?;
        for StoredCandidate { sends, waits, ranks, is_barrier } in self.candidates {
            let (sends, waits) = (id(&capture.tasks, sends)?, id(&capture.tasks, waits)?);
            capture.candidates.push(WaitCandidate { sends, waits, ranks, is_barrier });
        }
        capture.candidate_groups =
            self.candidate_groups.into_iter().map(StoredRanks::restore).try_collect()?;
        Ok(())
    }
}

impl StoredCall {
    fn of<'a>(call: &'a CommCall, symbols: &Symbols, groups: &mut GroupTable<'a>) -> Self {
        let (shares_kind, shares) = match &call.shares {
            Shares::Unknown => (0, Vec::new()),
            Shares::Even => (1, Vec::new()),
            Shares::Sent(shares) => (2, shares.to_vec()),
            Shares::Sparse(None) => (3, Vec::new()),
            Shares::Sparse(Some(shares)) => (4, shares.to_vec()),
        };
        Self {
            name: symbols.number(call.name),
            operation: call.operation.map(|it| operation_number(it).into()),
            peers: StoredPeers::of(&call.peers, groups),
            turn_kind: match call.turn {
                SequenceKey::InOrder => 0,
                SequenceKey::Recorded(_) => 1,
                SequenceKey::Inferred(_) => 2,
                SequenceKey::SinceRecordingBegan(_) => 3,
                SequenceKey::OwnCount(_) => 4,
            },
            turn: call.turn.number().unwrap_or(0),
            sends: call.sends.map(row),
            waits: call.waits.map(row),
            wait_end: wait_end_number(call.wait_end).into(),
            issued: call.issued.map(|at| at.0),
            root: call.root,
            elements: call.elements,
            bytes: call.bytes,
            shares_kind,
            shares,
            sent: call.totals.map(|it| it.sent),
            received: call.totals.map(|it| it.received),
            may_be_swapped: call.may_be_swapped,
            unlinkable: call.unlinkable.map(str::to_owned),
        }
    }

    fn restore(self, symbols: &Symbols, groups: &[Arc<Group>], of: &Capture) -> Checked<CommCall> {
        let task = |number: Option<i64>| number.map(|it| id(&of.tasks, it)).transpose();
        Ok(CommCall {
            name: symbols.get(self.name)?,
            operation: self.operation.map(operation).transpose()?,
            peers: self.peers.restore(groups, of)?,
            turn: match self.turn_kind {
                0 => SequenceKey::InOrder,
                1 => SequenceKey::Recorded(self.turn),
                2 => SequenceKey::Inferred(self.turn),
                3 => SequenceKey::SinceRecordingBegan(self.turn),
                4 => SequenceKey::OwnCount(self.turn),
                _ => return Err(UNKNOWN_KIND),
            },
            sends: task(self.sends)?,
            waits: task(self.waits)?,
            wait_end: wait_end(self.wait_end)?,
            issued: self.issued.map(ticks).transpose()?,
            root: self.root,
            elements: self.elements,
            bytes: self.bytes,
            shares: match self.shares_kind {
                0 => Shares::Unknown,
                1 => Shares::Even,
                2 => Shares::Sent(self.shares.into()),
                3 => Shares::Sparse(None),
                4 => Shares::Sparse(Some(self.shares.into())),
                _ => return Err(UNKNOWN_KIND),
            },
            totals: Totals::of(self.sent, self.received),
            may_be_swapped: self.may_be_swapped,
            unlinkable: self.unlinkable.as_deref().map(phrase),
        })
    }
}

impl StoredPeers {
    fn of<'a>(peers: &'a Peers, groups: &mut GroupTable<'a>) -> Self {
        let none = Self::default();
        match *peers {
            Peers::Unknown => none,
            Peers::Group(ref group) => Self { kind: 1, group: groups.number(group), ..none },
            Peers::Devices { ref group, device, position } => {
                Self { kind: 2, group: groups.number(group), number: device, position, ..none }
            }
            Peers::OfWorkerThread { thread, group_size } => {
                Self { kind: 3, number: thread.try_into().unwrap_or(u32::MAX), group_size, ..none }
            }
            Peers::Rank(ref group, rank) => {
                Self { kind: 4, group: groups.number(group), number: rank, ..none }
            }
            Peers::Position { position, tag } => {
                Self { kind: 5, number: tag, position: Some(position), ..none }
            }
        }
    }

    fn restore(self, groups: &[Arc<Group>], of: &Capture) -> Checked<Peers> {
        let Self { kind, number, position, group_size, .. } = self;
        let group = || group(groups, self.group);
        Ok(match kind {
            0 => Peers::Unknown,
            1 => Peers::Group(group()?),
            2 => Peers::Devices { group: group()?, device: number, position },
            // The number sizes a table of threads, and each thread has run a task.
            3 if number as usize >= of.tasks.len() => return Err(OUT_OF_RANGE),
            3 => Peers::OfWorkerThread { thread: number as usize, group_size },
            4 => Peers::Rank(group()?, number),
            5 => Peers::Position { position: position.ok_or(MISSING_FIELD)?, tag: number },
            _ => return Err(UNKNOWN_KIND),
        })
    }
}

impl StoredGroup {
    fn of(Group { name, members, runner }: &Group) -> Self {
        let (members_kind, ranks, count) = match members {
            Members::Everyone => (0, None, None),
            Members::PresumablyEveryone => (1, None, None),
            Members::Ranks(ranks) => (2, Some(StoredRanks::of(ranks)), None),
            Members::Unlisted => (3, None, None),
            Members::Count(count) => (4, None, Some(u64::from(*count))),
            Members::Devices(count) => (5, None, *count),
        };
        let (runner_kind, program, variant) = match runner {
            Runner::TaskGraph => (0, "", 0),
            Runner::Stream => (1, "", 0),
            Runner::HostThreads => (2, "", 0),
            Runner::Program { name, variant } => (3, &**name, *variant),
        };
        let (name, program) = (name.clone(), program.to_owned());
        Self { name, members_kind, ranks, count, runner_kind, program, variant }
    }

    fn restore(self) -> Checked<Group> {
        let members = match self.members_kind {
            0 => Members::Everyone,
            1 => Members::PresumablyEveryone,
            2 => Members::Ranks(self.ranks.ok_or(MISSING_FIELD)?.restore()?),
            3 => Members::Unlisted,
            4 => Members::Count(self.count.and_then(|it| it.try_into().ok()).ok_or(OUT_OF_RANGE)?),
            5 => Members::Devices(self.count),
            _ => return Err(UNKNOWN_KIND),
        };
        let runner = match self.runner_kind {
            0 => Runner::TaskGraph,
            1 => Runner::Stream,
            2 => Runner::HostThreads,
            3 => Runner::Program { name: self.program.into(), variant: self.variant },
            _ => return Err(UNKNOWN_KIND),
        };
        Ok(Group { name: self.name, members, runner })
    }
}

impl StoredRanks {
    fn of(ranks: &RankList) -> Self {
        match ranks.even_spacing() {
            Some((first, stride)) => {
                Self { first, stride, count: ranks.count(), listed: Vec::new() }
            }
            None => Self { listed: ranks.iter().collect(), ..Self::default() },
        }
    }

    fn restore(self) -> Checked<RankList> {
        if self.stride == 0 {
            return Ok(RankList::from(self.listed.as_slice()));
        }
        let ranks = RankList::evenly_spaced(self.first, self.stride, self.count);
        ranks.filter(|ranks| ranks.count() <= MAX_WORLD_SIZE).ok_or(OUT_OF_RANGE)
    }
}
