//! Which captures share a host clock.

use std::collections::{BTreeMap, BTreeSet};

use swimlane_clock::{Span, Ticks};
use swimlane_model::{Capture, ClockKind, Code, Note, grouped};

use super::rank;
use crate::wording::{self, explain};
use crate::{Refusal, RefusalCode};

/// One dispatch's ranks on one host never run further apart than this.
const FAR_APART_NS: i64 = 60_000_000_000;

/// Refuses ranks that are not on one host. Where that cannot be told, gives the assumption; and
/// ranks of one host that lie far apart get a warning.
pub(super) fn require_one(ranks: &[Capture]) -> Result<Option<Note>, Refusal> {
    let nodes = by_key(ranks, |capture| capture.node.map(|node| format!("node {node}")));
    let hosts = by_key(ranks, |capture| capture.host.as_ref().map(|host| format!("host {host}")));
    if let Some(different) = [hosts, nodes].into_iter().find(|found| found.len() > 1) {
        let problem = "the ranks ran on different hosts, whose clocks are unrelated";
        return Err(mixed_hosts(problem, different, ranks));
    }
    let unknown: Vec<_> = ranks.iter().filter(|capture| capture.host.is_none()).collect();
    if ranks.iter().all(|capture| capture.clock.kind == ClockKind::Wall) {
        return Ok(None);
    }
    let windows = || ranks.iter().filter_map(|capture| Some((host_window(capture)?, capture)));
    let first_over = windows().min_by_key(|(window, _)| window.end);
    let last_begun = windows().max_by_key(|(window, _)| window.start);
    if let (Some((early, first)), Some((late, last))) = (first_over, last_begun)
        && late.start - early.end > FAR_APART_NS
    {
        let gap = swimlane_clock::words::duration(late.start - early.end);
        if unknown.is_empty() {
            let (first, last) = (rank(first), rank(last));
            let message =
                format!("{last} began {gap} after {first} ended, so they may be of different runs");
            return Ok(Some(Note::warning(Code::MixedRuns, message)));
        }
        let problem = format!(
            "the ranks' host times lie {gap} apart, so they are of different hosts or different runs"
        );
        let at = |time: Ticks, capture| (format!("at {} ns", time.0), vec![capture]);
        return Err(mixed_hosts(&problem, vec![at(early.end, first), at(late.start, last)], ranks));
    }
    if unknown.is_empty() {
        return Ok(None);
    }
    let message = if unknown.len() == ranks.len() {
        "the captures record no host id, so they are taken to be from one host".to_owned()
    } else {
        let unknown: Vec<_> = unknown.into_iter().map(rank).collect();
        format!(
            "no host id is recorded for {}, taken to be on the others' host",
            wording::ranks(&unknown)
        )
    };
    Ok(Some(Note::assumption(Code::SameHost, message)))
}

/// For each capture, the number of its host, where only what is recorded puts two on one: an id, a
/// node folder, or a parent's log that shows both. `cross_flows` are pairs of capture indexes.
pub(super) fn recorded_hosts(
    captures: &[Capture],
    cross_flows: impl IntoIterator<Item = [usize; 2]>,
) -> Vec<usize> {
    let mut hosts = petgraph::unionfind::UnionFind::new(captures.len());
    let mut first = BTreeMap::new();
    for (at, capture) in captures.iter().enumerate() {
        if capture.host.is_some() || capture.node.is_some() {
            hosts.union(at, *first.entry((capture.node, &capture.host)).or_insert(at));
        }
    }
    let ids: BTreeSet<_> = captures.iter().filter_map(|capture| capture.host.as_ref()).collect();
    for [from, to] in cross_flows {
        let node = captures[from].node;
        if ids.len() < 2 || node.is_some() && node == captures[to].node {
            hosts.union(from, to);
        }
    }
    hosts.into_labeling()
}

/// The host times that a capture's calibration mentions.
pub(super) fn host_window(capture: &Capture) -> Option<Span> {
    let calibration = &capture.clock.calibration;
    let anchors = calibration.anchors.iter().flat_map(|a| a.opening.iter().chain(&a.closing));
    let statements = calibration.statements.iter().map(|s| Span::new(s.host, s.host));
    anchors.map(|anchor| anchor.host).chain(statements).reduce(Span::hull)
}

/// The captures that have each key, the commonest key first.
fn by_key(ranks: &[Capture], key: fn(&Capture) -> Option<String>) -> Vec<(String, Vec<&Capture>)> {
    let keyed = ranks.iter().filter_map(|capture| Some((key(capture)?, capture)));
    let mut found = Vec::from_iter(grouped(keyed));
    found.sort_by_key(|(_, captures)| (std::cmp::Reverse(captures.len()), rank(captures[0])));
    found
}

fn mixed_hosts(problem: &str, sides: Vec<(String, Vec<&Capture>)>, all: &[Capture]) -> Refusal {
    let cases = sides.iter().map(|(side, captures)| {
        let ranks: Vec<_> = captures.iter().copied().map(rank).collect();
        format!("{}: {side}, by {}", wording::ranks(&ranks), captures[0].path.display())
    });
    // `--ranks` takes a number on every node, so it cannot choose among them.
    let how = match all.iter().find_map(|capture| rank(capture).node) {
        Some(node) => format!("name its folder alone, such as node{node}"),
        None => "name its files, or give `--ranks`".to_owned(),
    };
    let remedy = format!("To merge the ranks of one host, {how}");
    let message = explain(problem, cases, &remedy);
    let ranks = sides.into_iter().flat_map(|(_, captures)| captures).map(rank);
    Refusal::new(RefusalCode::MixedHosts, ranks, message)
}

#[cfg(test)]
mod tests {
    use swimlane_model::Rank;

    use super::*;

    fn capture(number: u32, node: Option<u32>, host: Option<&str>) -> Capture {
        let (rank, host) = (Some(Rank::new(number)), host.map(Into::into));
        Capture { rank, node, host, ..Capture::default() }
    }

    /// Whether each capture shares the clock of the first, which handed work to the second.
    fn with_first(places: &[(Option<u32>, Option<&str>)]) -> Vec<bool> {
        let captures = Vec::from_iter(places.iter().map(|&(node, host)| capture(0, node, host)));
        let hosts = recorded_hosts(&captures, [[0, 1]]);
        hosts[1..].iter().map(|&host| host == hosts[0]).collect()
    }

    #[test]
    fn an_id_or_a_node_puts_captures_on_one_host() {
        let (unknown, a, b) = ((None, None), (None, Some("a")), (None, Some("b")));
        assert_eq!(with_first(&[a, a, a, b, unknown]), [true, true, false, false]);
        let (first, second) = ((Some(0), None), (Some(1), None));
        assert_eq!(with_first(&[first, first, first, second]), [true, true, false]);
    }

    #[test]
    fn an_arrow_does_so_unless_it_may_have_crossed_hosts() {
        let (unknown, a, b) = ((None, None), (None, Some("a")), (None, Some("b")));
        assert_eq!(with_first(&[unknown, unknown, unknown]), [true, false]);
        assert_eq!(with_first(&[unknown, a]), [true]);
        assert_eq!(with_first(&[unknown, a, b]), [false, false]);
        let (parent, a, b) = ((Some(0), None), (Some(0), Some("a")), (Some(1), Some("b")));
        assert_eq!(with_first(&[parent, a, b]), [true, false]);
        assert_eq!(with_first(&[parent, b, a]), [false, false]);
    }

    #[test]
    fn the_assumption_names_the_ranks_that_have_no_id() {
        let message = |first| {
            let ranks = [capture(0, None, first), capture(1, None, None)];
            require_one(&ranks).unwrap().unwrap().message
        };
        assert!(message(None).starts_with("the captures record no host id"));
        assert!(message(Some("a")).starts_with("no host id is recorded for rank 1,"));
    }
}
