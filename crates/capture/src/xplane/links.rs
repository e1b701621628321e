//! Matches the collectives of one window's processes, which carry no sequence number.
//!
//! A link needs two things to be known: which devices share a group, and which of their executions
//! are the same one. Where either is not, there is no link, and a warning says why.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use swimlane_model::{
    Capture, Code, CommCall, LinkKind, Members, Note, SequenceKey, TaskId, WaitEnd,
};

use super::hlo::{Collective, Seat};
use super::ops::{Collectives, Execution, Site};
use super::party::{self, Matching, Member, Player, Unlinked};
use crate::DispatchCaptures;
use crate::collective::{Call, Operation, Part, add_unlinked_waits};

/// Adds the exchanges to the captures, and their notes. `collectives` runs parallel to them.
pub(super) fn link(loaded: &mut DispatchCaptures, collectives: &[Collectives]) {
    let DispatchCaptures { captures, notes, premises, .. } = loaded;
    let mut sites = BTreeMap::<&Site, Vec<Player<'_>>>::new();
    for (file, own) in collectives.iter().enumerate() {
        for (site, devices) in &own.sites {
            let players = devices.iter().map(|(&(device, place), executions)| Player {
                file,
                device,
                place,
                executions,
            });
            sites.entry(site).or_default().extend(players);
        }
    }
    let sites: Vec<_> = sites.into_iter().collect();
    let waits = collectives.iter().map(|own| own.unidentified_kernels.clone()).collect();
    let mut linker = Linker {
        captures,
        waits,
        remarks: BTreeMap::new(),
        titles: BTreeMap::new(),
        in_order: premises.entry(Code::SameSteps).or_default(),
    };
    for program in sites.chunk_by(|a, b| a.0.module == b.0.module) {
        let in_step = party::in_step(program.iter().map(|(_, players)| players.as_slice()));
        for (site, players) in program.iter().filter(|(site, _)| !site.collective.is_empty) {
            if let Err(why) = linker.site(site, players, in_step) {
                linker.remark(Remark::Unlinked(why), site);
                players.iter().for_each(|player| linker.add_waits(player));
            }
        }
    }
    for (capture, waits) in linker.captures.iter_mut().zip(&linker.waits) {
        add_unlinked_waits(capture, waits);
        capture.calls.sort_by_key(|exchange| exchange.sends.or(exchange.waits));
    }
    // A lone process has nobody to be linked with.
    if collectives.len() < 2 {
        return;
    }
    for (capture, own) in linker.captures.iter_mut().zip(collectives) {
        capture.notes.extend(unidentified(own.unidentified));
    }
    notes.extend(linker.remarks.into_iter().map(|(remark, ops)| remark.note(&ops)));
}

struct Linker<'a> {
    captures: &'a mut [Capture],
    /// By process, the tasks that may have needed another, linked or not.
    waits: Vec<Vec<TaskId>>,
    /// The ops to which each remark applies.
    remarks: BTreeMap<Remark, BTreeSet<String>>,
    /// How many sites have had each title: programs of one name can differ in their groups.
    titles: BTreeMap<String, u32>,
    /// The channels that are matched by order.
    in_order: &'a mut BTreeSet<String>,
}

impl Linker<'_> {
    fn site(&mut self, site: &Site, players: &[Player<'_>], in_step: bool) -> Result<(), Unlinked> {
        let mut groups = party::groups(&site.collective, players)?;
        for members in groups.values().filter(|it| spans_files(it) || lacks_devices(it)) {
            members.iter().for_each(|(player, _)| self.add_waits(player));
        }
        groups.retain(|_, members| spans_files(members));
        if groups.is_empty() {
            return Ok(());
        }
        let matching = party::matching(players, in_step)?;
        if matching == Matching::InOrder {
            self.remark(Remark::InOrder, site);
        }
        let mut title = format!("{}/{}", site.module, site.op);
        let uses = self.titles.entry(title.clone()).or_default();
        *uses += 1;
        if *uses > 1 {
            title = format!("{title} (variant {uses})");
        }
        for (number, members) in &groups {
            let channel = format!("{title}, group {number}");
            self.group(site, &channel, members, matching);
            self.in_order.extend((matching == Matching::InOrder).then_some(channel));
        }
        Ok(())
    }

    fn group(&mut self, site: &Site, channel: &str, members: &[Member<'_>], by: Matching) {
        if lacks_devices(members) {
            self.remark(Remark::PartOfGroup, site);
        }
        let has_root = members.iter().any(|(_, seat)| seat.is_first);
        if site.collective.operation == Operation::Broadcast && !has_root {
            return;
        }
        let ranks = members.iter().filter_map(|(player, _)| self.captures[player.file].rank);
        let ranks: BTreeSet<u32> = ranks.map(|rank| rank.number).collect();
        let ranks = Members::Ranks(Arc::from_iter(ranks));

        let mut runs = BTreeMap::<Option<u64>, BTreeMap<usize, Vec<&Execution>>>::new();
        for (member, (player, _)) in members.iter().enumerate() {
            for execution in player.executions {
                let run = execution.run.filter(|_| by == Matching::ByRun);
                runs.entry(run).or_default().entry(member).or_default().push(execution);
            }
        }
        let mut runs: Vec<Vec<Vec<_>>> =
            runs.into_values().map(|run| run.into_values().collect()).collect();
        let recorded = runs.len();
        runs.retain(|run| {
            run.len() == members.len() && run.iter().all(|own| own.len() == run[0].len())
        });
        if runs.len() < recorded {
            self.remark(Remark::PartOfRuns, site);
        }
        // KernelExecution ids wrap, and turns should count up with time.
        runs.sort_by_key(|run| run[0][0].start);

        for (member, &(player, seat)) in members.iter().enumerate() {
            let Some(part) = role(&site.collective, seat) else { continue };
            let capture = &mut self.captures[player.file];
            let (name, channel) =
                (capture.strings.intern(&site.op), capture.strings.intern(channel));
            for (execution, turn) in runs.iter().flat_map(|run| &run[member]).zip(0..) {
                let in_one_task = execution.done == Some(execution.start);
                capture.calls.push(CommCall {
                    name,
                    kind: if in_one_task { part.kind } else { LinkKind::Signal },
                    channel,
                    turn: SequenceKey::Inferred(turn),
                    members: ranks.clone(),
                    sends: part.sends(execution.start),
                    waits: execution.done.and_then(|done| part.waits(done)),
                    wait_end: WaitEnd::OwnEnd,
                });
            }
        }
    }

    fn add_waits(&mut self, player: &Player<'_>) {
        self.waits[player.file].extend(player.executions.iter().filter_map(|it| it.done));
    }

    fn remark(&mut self, remark: Remark, site: &Site) {
        self.remarks.entry(remark).or_default().insert(format!("{}/{}", site.module, site.op));
    }
}

fn spans_files(members: &[Member<'_>]) -> bool {
    members.iter().any(|(player, _)| player.file != members[0].0.file)
}

fn lacks_devices(members: &[Member<'_>]) -> bool {
    members.iter().any(|(_, seat)| seat.group_size > members.len() as u64)
}

fn role(collective: &Collective, seat: Seat) -> Option<Part> {
    let operation = match collective.operation {
        Operation::Send if !seat.is_first => Operation::Receive,
        operation => operation,
    };
    operation.part(Call { is_root: Some(seat.is_first), is_empty: collective.is_empty })
}

/// Something that the user must be told of some collectives.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Remark {
    InOrder,
    PartOfGroup,
    PartOfRuns,
    Unlinked(Unlinked),
}

impl Remark {
    fn note(self, ops: &BTreeSet<String>) -> Note {
        const NAMED: usize = 3;
        let mut list = ops.iter().take(NAMED).map(String::as_str).collect::<Vec<_>>().join(", ");
        if ops.len() > NAMED {
            list = format!("{list} and {} more", ops.len() - NAMED);
        }
        match self {
            Self::InOrder => Note::assumption(
                Code::SameSteps,
                format!("every process profiled the same steps, so {list} can be matched by order"),
            ),
            Self::PartOfGroup => Note::warning(
                Code::DevicesNotCaptured,
                format!(
                    "some devices that take part in {list} are in no file, and may have come last"
                ),
            ),
            Self::PartOfRuns => Note::warning(
                Code::UnmatchedRuns,
                format!("some runs of {list} are not whole in every file, and make no link"),
            ),
            Self::Unlinked(why) => Note::warning(
                Code::UnlinkedCollectives,
                format!("no link for {list}: {}", why.cause()),
            ),
        }
    }
}

fn unidentified(count: u64) -> Option<Note> {
    let message = format!(
        "{count} ops that may be collectives make no link, since the file does not say which HLO \
         instruction they ran"
    );
    (count > 0).then(|| Note::warning(Code::UnidentifiedOps, message))
}
