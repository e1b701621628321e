//! Phrases that messages share.

use std::borrow::Cow;
use std::fmt::Display;
use std::path::Path;

use swimlane_model::text::{first_few, plain};
use swimlane_model::{Capture, MissingNames, Rank, grouped};

use crate::RankSet;

/// How many items a message spells out before it counts the rest.
const SPELLED_OUT: usize = 8;

/// Sorted ranks in few words: `rank 2`, `ranks 0-3, 7`, `node 1 rank 0 and node 2 rank 0`.
pub fn ranks(ranks: &[Rank]) -> String {
    let nodes = ranks.chunk_by(|a, b| a.node == b.node).map(|ranks| {
        let runs = ranks.chunk_by(|a, b| a.number.checked_add(1) == Some(b.number));
        let runs = runs.map(|run| match run {
            [first, _, .., last] => format!("{}-{}", first.number, last.number),
            _ => list(run.iter().map(|rank| rank.number), ", "),
        });
        let node = ranks[0].node.map(|node| format!("node {node} ")).unwrap_or_default();
        format!("{node}{} {}", if ranks.len() == 1 { "rank" } else { "ranks" }, list(runs, ", "))
    });
    list(nodes, " and ")
}

/// Which of `captures` lack real kernel names, and for want of what: a sentence for each kind,
/// with a full stop and a space before it.
pub(crate) fn missing_names<'a>(captures: impl IntoIterator<Item = &'a Capture>) -> String {
    let lacking = grouped(captures.into_iter().filter_map(|it| it.missing_names.zip(it.rank)));
    let sentence = |(missing, lacking): (MissingNames, Vec<Rank>)| {
        let (what, remedy) = match missing {
            MissingNames::Graph => {
                ("task graph (deps.json)", "capture with `--enable-dep-gen`, or pass `--deps-json`")
            }
            MissingNames::NameMap => {
                ("name map (name_map.json)", "pass `--func-names` or `--kernel-config`")
            }
        };
        format!(
            ". There is no {what} for {}, so no kernel has its name there: {remedy}",
            ranks(&lacking)
        )
    };
    lacking.into_iter().map(sentence).collect()
}

/// What to give to merge these ranks alone, each with the path of its capture. `--ranks` would take
/// their numbers on every node, so a run with nodes needs their folders.
pub fn choosing<'a>(captures: impl IntoIterator<Item = (Rank, &'a Path)>) -> String {
    let (ranks, paths): (Vec<_>, Vec<_>) = captures.into_iter().unzip();
    let folder = |(rank, path): (&Rank, &Path)| {
        rank.node?;
        let upward = path.iter().rev().map(|name| name.to_string_lossy());
        let from_node = upward.skip_while(|name| !name.starts_with("node"));
        let is_level = |(at, name): &(usize, Cow<'_, str>)| *at == 0 || name.starts_with("network");
        let levels = from_node.enumerate().take_while(is_level);
        let own = format!("rank{}", rank.number);
        Some(levels.fold(own, |below, (_, name)| format!("{name}/{below}")))
    };
    match ranks.iter().zip(paths).map(folder).collect::<Option<Vec<_>>>() {
        Some(folders) => format!("`{}` in place of the run's folder", list(folders, " ")),
        None => format!("`--ranks {}`", RankSet::from_iter(ranks.iter().map(|rank| rank.number))),
    }
}

/// The first few of `items`, and how many more there are. Their control codes are spelled out.
pub fn list(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    let items = items.into_iter().map(|item| plain(&item.to_string()).into_owned());
    first_few(items, SPELLED_OUT, separator)
}

/// A message of several lines: what is wrong, one line for each case, and what to do. The problem
/// and the cases hold names from the inputs, so their own line breaks are spelled out.
pub(crate) fn explain(
    problem: &str,
    cases: impl IntoIterator<Item = String>,
    remedy: &str,
) -> String {
    explain_with_notes(problem, [], cases, remedy)
}

/// As [`explain`], with the messages of `notes` as the first cases. A note may have several lines.
pub(crate) fn explain_with_notes(
    problem: &str,
    notes: impl IntoIterator<Item = String>,
    cases: impl IntoIterator<Item = String>,
    remedy: &str,
) -> String {
    let cases = notes.into_iter().chain(cases.into_iter().map(|case| plain(&case).into_owned()));
    format!("{}:\n  {}\n{remedy}.", plain(problem), first_few(cases, SPELLED_OUT, "\n  "))
}

/// What is wrong with the TOML file `text`, and on which line.
pub fn toml_fault(text: &str, error: &toml::de::Error) -> String {
    let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
    format!("line {}: {}", before.matches('\n').count() + 1, error.message().trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_are_written_as_ranges() {
        assert_eq!(ranks(&[2].map(Rank::new)), "rank 2");
        assert_eq!(ranks(&[0, 1, 2, 3, 7, 8].map(Rank::new)), "ranks 0-3, 7, 8");
        let on = |node, number| Rank { node: Some(node), number };
        assert_eq!(ranks(&[on(1, 0), on(1, 1), on(2, 0)]), "node 1 ranks 0, 1 and node 2 rank 0");
    }

    #[test]
    fn a_rank_on_a_node_is_chosen_by_its_folders() {
        let path = Path::new("run/network11/node0/rank3/d0/records.json");
        let advice = choosing([(Rank { node: Some(2), number: 3 }, path)]);
        assert_eq!(advice, "`network11/node0/rank3` in place of the run's folder");
    }

    #[test]
    fn a_long_list_says_that_it_is_cut() {
        assert_eq!(list((0..11).map(|n| n.to_string()), " "), "0 1 2 3 4 5 6 7 and 3 more");
    }
}
