//! Links from the user's rules.

use std::collections::{BTreeMap, BTreeSet};

use swimlane_model::{Capture, Code, LinkKind, Note, Sym, TaskId};

use super::family::{Family, Matched, link};
use super::rules::{Pattern, Peers, Rule};
use super::wait::{Wait, first_successors};
use crate::{Basis, Link, Member, wording};

/// One rank's parts in a series of links, in order, each with the link's name.
type Parts<'a> = Vec<(&'a str, Member)>;

/// Adds the links that `rule` declares.
pub(super) fn apply(rule: &Rule, ranks: &[Capture], size: usize, matched: &mut Matched) {
    // A barrier's glob may cover several barriers, which need not be in one order on all ranks.
    let mut series = BTreeMap::<&str, BTreeMap<usize, Parts<'_>>>::new();
    for (at, capture) in ranks.iter().enumerate() {
        let successors = if rule.deferred { first_successors(capture) } else { Vec::new() };
        for (name, member) in parts(rule, at, capture) {
            let key = if rule.sender.is_some() { "" } else { name };
            series.entry(key).or_default().entry(at).or_default().push((name, member));
            if let Some(task) = member.waits.filter(|_| member.waiting(capture).is_some()) {
                let wait = matched.waits[at].entry(task).or_insert(Wait { task, over_by: None });
                wait.over_by = wait.over_by.or(successors.get(task.index()).copied().flatten());
            }
        }
    }
    let on_nodes = ranks.iter().any(|capture| capture.rank.is_some_and(|it| it.node.is_some()));
    if on_nodes && size > ranks.len() && (rule.groups.is_some() || rule.peers != Peers::All) {
        let message = format!(
            "{} is not used: it counts through the ranks of all nodes, and only {} of the {size} \
             are here",
            rule.title,
            ranks.len()
        );
        return matched.notes.push(Note::warning(Code::RuleUnmatched, message));
    }
    let mut links = Vec::new();
    let mut uneven = BTreeSet::new();
    let groups = groups(rule, ranks, size);
    for group in &groups {
        for parts in series.values() {
            let seats: Vec<_> = group.iter().map(|&at| parts.get(&at?)).collect();
            let counts: BTreeSet<_> = seats.iter().flatten().map(|parts| parts.len()).collect();
            match counts.first() {
                Some(&count) if counts.len() == 1 => {
                    links.extend((0..count).flat_map(|turn| links_of(rule, &seats, turn, ranks)));
                }
                _ => uneven.extend(counts),
            }
        }
    }
    let title = &rule.title;
    if let (Some(fewest), Some(most)) = (uneven.first(), uneven.last()) {
        let message = format!(
            "{title} matches a task {fewest} times on one rank and {most} times on another, so \
             those are not linked; narrow the rule, or give its rank groups"
        );
        matched.notes.push(Note::warning(Code::RuleUneven, message));
    } else if series.is_empty() || (links.is_empty() && ranks.len() > 1) {
        let cause = if series.is_empty() { "matches no task" } else { "links no two ranks" };
        let message = format!(
            "{title} {cause}; the tasks here are {}{}",
            sample_names(ranks),
            wording::missing_names(ranks)
        );
        matched.notes.push(Note::warning(Code::RuleUnmatched, message));
    } else if !links.is_empty() {
        matched.notes.extend(note_on_absent(title, &groups, &links, ranks));
        matched.notes.extend(note_on_endless(rule, &links, &matched.waits, ranks));
    }
    let family = Family::new(title, Basis::Declared, links);
    matched.families.push(Family { may_defer: rule.deferred, ..family });
}

/// Tells of the ranks that a rule is said to hold for, although they are in none of its links.
fn note_on_absent(
    title: &str,
    groups: &[Vec<Option<usize>>],
    links: &[Link],
    ranks: &[Capture],
) -> Option<Note> {
    let linked: BTreeSet<_> =
        links.iter().flat_map(|it| &it.members).map(|it| it.capture).collect();
    let with_peers = groups.iter().filter(|group| group.iter().flatten().count() > 1);
    let absent = with_peers.flatten().flatten().filter(|at| !linked.contains(at));
    let absent: Vec<_> = absent.map(|&at| &ranks[at]).collect();
    (!absent.is_empty()).then(|| {
        let message = format!(
            "{title} matches nothing that ran on {}, so the late rank may be missed. If that is \
             meant, give the rule its rank groups{}",
            wording::ranks(&Vec::from_iter(absent.iter().filter_map(|capture| capture.rank))),
            wording::missing_names(absent.iter().copied()),
        );
        Note::warning(Code::MissingMember, message)
    })
}

/// Tells of the ranks on which nothing shows when any of a rule's deferred waits was over.
fn note_on_endless(
    rule: &Rule,
    links: &[Link],
    waits: &[BTreeMap<TaskId, Wait>],
    ranks: &[Capture],
) -> Option<Note> {
    let mut has_end = BTreeMap::<usize, bool>::new();
    for member in links.iter().filter(|_| rule.deferred).flat_map(|link| &link.members) {
        if let Some(wait) = member.waits.and_then(|task| waits[member.capture].get(&task)) {
            *has_end.entry(member.capture).or_default() |= wait.over_by.is_some();
        }
    }
    let endless = has_end.into_iter().filter(|&(_, has_end)| !has_end);
    let endless: Vec<_> = endless.filter_map(|(at, _)| ranks[at].rank).collect();
    (!endless.is_empty()).then(|| {
        let message = format!(
            "{} is deferred, but on {} no task is known to follow its waits, so nothing shows \
             when they ended. Give every rank its graph, or remove `deferred` if the waits block",
            rule.title,
            wording::ranks(&endless)
        );
        Note::warning(Code::NoSuccessor, message)
    })
}

/// The tasks that `pattern` matches, each with the name by which it matched.
fn matching<'a>(pattern: &Pattern, capture: &'a Capture) -> Vec<(&'a str, TaskId)> {
    let mut known = vec![None; capture.strings.count()];
    let mut matches = |sym: &Sym| {
        *known[sym.index()].get_or_insert_with(|| pattern.matches(&capture.strings[*sym]))
    };
    // A task has its first kernel's name, but the trace shows its other kernels too.
    let runs = capture.executions.iter().map(|run| (run.task, capture.kernels[run.kernel].name));
    let others: BTreeMap<_, _> =
        runs.filter(|(task, name)| *name != capture.tasks[*task].name && matches(name)).collect();
    let tasks = capture.tasks.entries().filter_map(|(id, task)| {
        let own = [task.name, task.label].into_iter().find(&mut matches);
        let name = own.or_else(|| others.get(&id).copied())?;
        Some((&capture.strings[name], id))
    });
    tasks.collect()
}

fn parts<'a>(rule: &Rule, at: usize, capture: &'a Capture) -> Parts<'a> {
    let member = |sends, waits| Member { capture: at, sends, waits };
    let waits = matching(&rule.wait, capture);
    let Some(sender) = &rule.sender else {
        return waits.into_iter().map(|(name, id)| (name, member(Some(id), Some(id)))).collect();
    };
    let senders = matching(sender, capture);
    if waits.is_empty() {
        return senders.into_iter().map(|(name, id)| (name, member(Some(id), None))).collect();
    }
    let part = |(nth, &(name, wait)): (usize, &(&'a str, TaskId))| {
        // With one sender a wait, either may be submitted first. Else the nearest earlier counts.
        let nearest = || senders.partition_point(|&(_, sender)| sender <= wait).checked_sub(1);
        let sender = if senders.len() == waits.len() { Some(nth) } else { nearest() };
        (name, member(sender.map(|nth| senders[nth].1), Some(wait)))
    };
    waits.iter().enumerate().map(part).collect()
}

/// The capture index of each rank, by the number that a rule gives it.
pub(super) fn by_number(ranks: &[Capture]) -> BTreeMap<usize, usize> {
    // Numbers restart on each node, so there a rule counts through all ranks in order.
    let number = |(at, capture): (usize, &Capture)| match capture.rank {
        Some(rank) if rank.node.is_none() => (rank.number as usize, at),
        _ => (at, at),
    };
    ranks.iter().enumerate().map(number).collect()
}

/// The rule's groups as capture indexes. A rank that is not here keeps its seat, empty, so that
/// its two neighbours in a ring are not taken for each other's.
fn groups(rule: &Rule, ranks: &[Capture], size: usize) -> Vec<Vec<Option<usize>>> {
    let here = by_number(ranks);
    if let Some(groups) = &rule.groups {
        let seats =
            |group: &Vec<u32>| group.iter().map(|&n| here.get(&(n as usize)).copied()).collect();
        return groups.iter().map(seats).collect();
    }
    let mut seats = Vec::new();
    let mut next = 0;
    for (&number, &at) in &here {
        if number != next && size > ranks.len() {
            seats.push(None);
        }
        seats.push(Some(at));
        next = number + 1;
    }
    if next < size {
        seats.push(None);
    }
    vec![seats]
}

/// The links that one turn of a series makes in one group.
fn links_of(
    rule: &Rule,
    seats: &[Option<&Parts<'_>>],
    turn: usize,
    ranks: &[Capture],
) -> Vec<Link> {
    let parts: Vec<_> = seats.iter().map(|parts| parts.map(|parts| parts[turn])).collect();
    let named_by = parts.iter().flatten().min_by_key(|(_, member)| member.waits.is_none());
    let kind = if rule.sender.is_some() { LinkKind::Signal } else { LinkKind::Barrier };
    let head = (named_by.map_or("", |&(name, _)| name), kind, Basis::Declared);
    let count = parts.len();
    let steps = match rule.peers {
        Peers::All => {
            let members = parts.iter().flatten().map(|&(_, member)| member);
            return link(head, members, ranks).into_iter().collect();
        }
        Peers::Previous => BTreeSet::from([count - 1]),
        Peers::Next => BTreeSet::from([1]),
        Peers::Neighbours => BTreeSet::from([1, count - 1]),
    };
    let around = |seat: usize| {
        let (_, receiver) = parts[seat]?;
        let peers = steps.iter().filter_map(|step| parts[(seat + step) % count]);
        let senders = peers.map(|(_, peer)| Member { waits: None, ..peer });
        let senders = senders.filter(|peer| peer.capture != receiver.capture);
        link(head, senders.chain([Member { sends: None, ..receiver }]), ranks)
    };
    (0..count).filter_map(around).collect()
}

/// What a rule could name instead: the kernels, or the labels where the kernels have one name.
fn sample_names(ranks: &[Capture]) -> String {
    let Some(capture) = ranks.first() else { return String::new() };
    let ran = || capture.tasks.iter().filter(|task| task.span.is_some());
    let mut names: BTreeSet<_> = ran().map(|task| &capture.strings[task.name]).collect();
    if names.len() == 1 {
        names.extend(ran().map(|task| &capture.strings[task.label]).filter(|l| !l.is_empty()));
    }
    wording::list(names.into_iter().map(|name| format!("{name:.60}")), ", ")
}
