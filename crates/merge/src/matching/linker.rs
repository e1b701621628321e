//! From the calls of one channel that belong together to their links.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use swimlane_model::{
    Capture, CommCall, LinkKind, Members, Operation, Runner, SequenceKey, WaitEnd,
};

use super::by_order::{Method, Pairing};
use super::channel::{Channel, MatchedCall, agrees, in_order};
use super::family::{Assumption, Family, link};
use super::roles::{self, Roles, lacks_shares};
use super::unlinked::{Cause, Unlinked};
use super::{by_sequence, swapped};
use crate::{Basis, Link, Member, wording};

pub(super) struct Linker<'a> {
    channel: &'a Channel<'a>,
    pairing: &'a Pairing<'a>,
    ranks: &'a [Capture],
    pub(super) basis: Basis,
}

impl<'a> Linker<'a> {
    pub(super) fn new(
        channel: &'a Channel<'a>,
        pairing: &'a Pairing<'a>,
        ranks: &'a [Capture],
    ) -> Self {
        let is_recorded = pairing.method == Method::Number
            && channel.calls().all(|(_, call)| !matches!(call.turn, SequenceKey::Inferred(_)));
        let basis = if is_recorded { Basis::Recorded } else { Basis::Inferred };
        Self { channel, pairing, ranks, basis }
    }

    /// The channel's links, or how the ranks' records of it differ. Calls that are in no link are
    /// added to `unlinked`.
    pub(super) fn family(&self, unlinked: &mut Unlinked) -> Result<Family, String> {
        let Self { channel, ranks, basis, .. } = *self;
        let mut family = Family::new(&channel.title, basis, Vec::new());
        family.may_defer = channel.calls().any(|(_, it)| it.wait_end == WaitEnd::FirstSuccessor);
        let (matched, cause_for_rest) = self.matched_calls()?;
        let taken: FxHashSet<_> =
            matched.iter().flatten().map(|&(_, call)| &raw const *call).collect();
        let rest = channel.calls().filter(|&(_, call)| !taken.contains(&&raw const *call));
        unlinked.add_all(cause_for_rest, (channel, ranks), rest);
        let mut in_doubt = Vec::new();
        // A burst is one call, or several that may have been taken for each other.
        for burst in matched.chunk_by(swapped::may_be_confused) {
            let roles = match self.roles(burst) {
                Ok(roles) => roles,
                Err(cause) => {
                    let calls = burst.iter().flatten().map(|&(it, call)| (it.capture, call));
                    unlinked.add_all(cause, (channel, ranks), calls);
                    continue;
                }
            };
            for calls in burst.iter().filter(|_| !roles.is_empty()) {
                family.assumptions.extend(self.assumptions(calls));
                let links =
                    if swapped::is_in_doubt(calls) { &mut in_doubt } else { &mut family.links };
                links.extend(roles.iter().filter_map(|roles| self.link(calls, roles)));
            }
        }
        swapped::order_by_time(&mut in_doubt, ranks);
        family.links.append(&mut in_doubt);
        self.forget_unrecorded_ends(&mut family.links);
        Ok(family)
    }

    /// The calls that are the same on all members, and why the others are not.
    fn matched_calls(&self) -> Result<(Vec<MatchedCall<'a>>, Cause), String> {
        let (matched, if_they_differ) = match self.pairing.method {
            Method::None => return Ok((Vec::new(), Cause::BeganApart)),
            Method::Number => {
                (by_sequence::matched_calls(&self.channel.members), Cause::NumbersDisagree)
            }
            Method::Order | Method::Time => {
                self.check_names()?;
                (in_order(&self.pairing.overlap).collect(), Cause::SizesDisagree)
            }
        };
        let all_agree = matched.iter().all(agrees);
        Ok(if all_agree {
            (matched, Cause::NotOnEveryMember)
        } else {
            (Vec::new(), if_they_differ)
        })
    }

    /// Matching by order needs the same names in the same order on every member.
    fn check_names(&self) -> Result<(), String> {
        let mut orders = self.pairing.overlap.iter().map(|member| {
            let capture = &self.ranks[member.capture];
            let names = member.calls.iter().map(|call| &capture.strings[call.name]);
            (capture.rank.unwrap_or_default(), Vec::from_iter(names))
        });
        let Some((first, expected)) = orders.next() else { return Ok(()) };
        let Some((other, found)) = orders.find(|(_, names)| *names != expected) else {
            return Ok(());
        };
        Err(match expected.iter().zip(&found).zip(1..).find(|((a, b), _)| a != b) {
            Some(((a, b), nth)) => format!("number {nth} is {a} on {first} but {b} on {other}"),
            None => format!(
                "{first} has {} ({}) but {other} has {}",
                expected.len(),
                wording::list(BTreeSet::from_iter(&expected), ", "),
                found.len()
            ),
        })
    }

    /// A call that outlasted its profiler only sends, since its bar may end before it did.
    fn forget_unrecorded_ends(&self, links: &mut Vec<Link>) {
        let cut = self.channel.calls().filter(|(_, call)| call.wait_end == WaitEnd::Unrecorded);
        let cut: FxHashSet<_> = cut.map(|(at, call)| (at, call.waits)).collect();
        for member in links.iter_mut().flat_map(|link| &mut link.members) {
            if cut.contains(&(member.capture, member.waits)) {
                member.waits = None;
            }
        }
        links.retain(|link| link.members.iter().any(|member| member.waits.is_some()));
    }

    /// The roles in the links that each call of `burst` makes. They must be the same for all.
    fn roles(&self, burst: &[MatchedCall<'_>]) -> Result<Vec<Roles>, Cause> {
        let is_solitary =
            matches!(&self.channel.group.members, Members::Ranks(it) if it.count() == 1);
        if burst[0].len() == 1 && self.channel.is_of_a_library() && !is_solitary {
            return Err(Cause::NotOnEveryMember);
        }
        let each = burst.iter().map(|calls| roles::of(calls, self.basis));
        let each: Vec<_> = each.try_collect()?;
        each.into_iter().all_equal_value().or(Err(Cause::OrderInDoubt))
    }

    fn assumptions(&self, calls: &MatchedCall<'_>) -> impl Iterator<Item = Assumption> + use<> {
        let (group, method) = (&self.channel.group, self.pairing.method);
        let any = |test: fn(&CommCall) -> bool| calls.iter().any(|(_, call)| test(call));
        let (on_stream, on_host) =
            (group.runner == Runner::Stream, group.runner == Runner::HostThreads);
        let in_program = matches!(group.runner, Runner::Program { .. });
        let is_collective = !any(|call| call.operation.is_some_and(Operation::is_transfer));
        let lacks_size =
            any(|it| it.elements.is_none() && it.operation != Some(Operation::Barrier));
        let each = [
            (Assumption::SameOrder, method == Method::Order && (on_stream || on_host)),
            (Assumption::SameSteps, method == Method::Order && in_program),
            (Assumption::SameTime, method == Method::Time),
            (Assumption::DeviceClock, on_stream),
            (Assumption::OneGroup, is_collective && group.members == Members::PresumablyEveryone),
            (Assumption::GroupFromTimes, self.channel.is_presumed),
            (Assumption::DenseAllToAll, any(lacks_shares)),
            // A device runs no kernel for an empty call, but a host thread records one.
            (Assumption::NotEmpty, lacks_size && on_host),
            (Assumption::NoOtherPairing, self.pairing.is_contested()),
        ];
        each.into_iter().filter_map(|(assumption, is_needed)| is_needed.then_some(assumption))
    }

    fn link(&self, calls: &MatchedCall<'_>, roles: &Roles) -> Option<Link> {
        let mut members = Vec::<Member>::new();
        for (&(member, call), role) in calls.iter().zip(roles) {
            let (sends, waits) =
                (call.sends.filter(|_| role.sends), call.waits.filter(|_| role.waits));
            let new = Member { capture: member.capture, sends, waits };
            match members.last_mut().filter(|known| known.capture == new.capture) {
                Some(known) => *known = tighter(*known, new, &self.ranks[new.capture]),
                None => members.push(new),
            }
        }
        let &(first, call) = calls.first()?;
        let name = &self.ranks[first.capture].strings[call.name];
        let is_barrier = calls.iter().all(|(_, call)| call.kind() == LinkKind::Barrier)
            && roles.iter().all(|role| role.sends && role.waits);
        let kind = if is_barrier { LinkKind::Barrier } else { LinkKind::Signal };
        Some(Link {
            operation: call.operation.map(|it| if it.is_transfer() { Operation::Send } else { it }),
            bytes: calls.iter().filter_map(|(_, call)| call.bytes).max(),
            group: Some(Arc::clone(&self.channel.group)),
            ..link((name, kind, self.basis), members, self.ranks)?
        })
    }
}

/// One member for two devices of a rank: the later send and the earlier release.
fn tighter(a: Member, b: Member, capture: &Capture) -> Member {
    let start = |member: &Member| member.sending(capture).map(|span| span.start);
    let end = |member: &Member| member.waiting(capture).map_or(i64::MAX, |span| span.end.0);
    Member {
        capture: a.capture,
        sends: std::cmp::max_by_key(a, b, start).sends,
        waits: std::cmp::min_by_key(a, b, end).waits,
    }
}
