//! The rank of each file, also in a format that records none.
//!
//! Such files are numbered by the first rule that gives the files of every window different numbers:
//! their process's folder (`proc1/`), their own name (`t1v-n-5e1f-w-3.xplane.pb`), or their records.
//! If no rule does, they are numbered in the order of their hosts' names, which is a guess. One rule
//! serves all windows, so that a process keeps its number.

use std::collections::{BTreeSet, HashMap};

use super::identity::{Identity, Process};
use super::path_hints::process_number;
use super::windows::Window;

/// What a rank rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RankFrom {
    /// The format's probe gave it.
    Probe,
    Path,
    Records,
    Order,
}

impl RankFrom {
    /// In words for the trace, if discovery had to work the rank out.
    pub(super) fn describe(self) -> Option<&'static str> {
        match self {
            Self::Probe => None,
            Self::Path => Some("the path"),
            Self::Records => Some("the device ordinals"),
            Self::Order => Some("the order of the host names and paths (a guess)"),
        }
    }
}

type Rule<'a> = (RankFrom, &'a dyn Fn(&Identity) -> Option<u32>);

/// The rank of each file of each window. One that is alone has a rank only if its folder says so.
pub(super) fn number(
    windows: &[Window],
    from_records: impl Fn(&Identity) -> Option<u32>,
) -> Vec<Vec<Option<(u32, RankFrom)>>> {
    let shared = windows.iter().filter(|window| window.len() > 1).flatten();
    let in_order: BTreeSet<_> = shared.map(host_order).collect();
    let in_order: HashMap<_, _> = in_order.into_iter().zip(0..).collect();
    let rules: [Rule<'_>; 5] = [
        (RankFrom::Probe, &Identity::rank),
        (RankFrom::Path, &Identity::likely_rank),
        (RankFrom::Path, &|file| process_number(file.process_name()?)),
        (RankFrom::Records, &from_records),
        (RankFrom::Order, &|file| in_order.get(&host_order(file)).copied()),
    ];
    let apply = |(from, rule): &Rule<'_>, window: &Window| {
        let mut taken = BTreeSet::new();
        let ranks = window.iter().map(|file| rule(file).filter(|&rank| taken.insert(rank)));
        ranks.map(|rank| Some(Some((rank?, *from)))).collect::<Option<Vec<_>>>()
    };
    let alone =
        |window| rules[..2].iter().find_map(|rule| apply(rule, window)).unwrap_or(vec![None]);
    let by_rule = rules.iter().find_map(|rule| {
        windows
            .iter()
            .map(|it| if it.len() > 1 { apply(rule, it) } else { Some(alone(it)) })
            .collect()
    });
    // The last rule always holds, since a window has each process once.
    by_rule.unwrap_or_default()
}

/// Shorter names come first, which puts `gpu9` before `gpu10`.
fn host_order(file: &Identity) -> (usize, String, Process) {
    let host = file.host.clone().unwrap_or_default();
    (host.len(), host, file.process.clone())
}
