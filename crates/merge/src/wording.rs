//! Phrases that messages share.

use swimlane_model::Rank;
use swimlane_model::text::first_few;

use crate::RankSet;

/// How many items a message spells out before it counts the rest.
const SPELLED_OUT: usize = 8;

/// Sorted ranks in few words: `rank 2`, `ranks 0-3, 7`, `node 1 rank 0 and node 2 rank 0`.
pub fn ranks(ranks: &[Rank]) -> String {
    let nodes = ranks.chunk_by(|a, b| a.node == b.node).map(|ranks| {
        let runs = ranks.chunk_by(|a, b| a.number.checked_add(1) == Some(b.number));
        let runs = runs.map(|run| match run {
            [first, _, .., last] => format!("{}-{}", first.number, last.number),
            _ => list(run.iter().map(|rank| rank.number.to_string()), ", "),
        });
        let node = ranks[0].node.map(|node| format!("node {node} ")).unwrap_or_default();
        format!("{node}{} {}", if ranks.len() == 1 { "rank" } else { "ranks" }, list(runs, ", "))
    });
    list(nodes, " and ")
}

/// What to give to merge `ranks` alone. `--ranks` would take their numbers on every node.
pub(crate) fn choosing(ranks: &[Rank]) -> String {
    let folder = |rank: &Rank| Some(format!("node{}/rank{}", rank.node?, rank.number));
    match ranks.iter().map(folder).collect::<Option<Vec<_>>>() {
        Some(folders) => format!("`{}` in place of the run's folder", list(folders, " ")),
        None => format!("`--ranks {}`", RankSet::from_iter(ranks.iter().map(|rank| rank.number))),
    }
}

/// The first few of `items`, and how many more there are.
pub fn list(items: impl IntoIterator<Item = String>, separator: &str) -> String {
    first_few(items, SPELLED_OUT, separator)
}

/// A message of several lines: what is wrong, one line for each case, and what to do.
pub(crate) fn explain(
    problem: &str,
    cases: impl IntoIterator<Item = String>,
    remedy: &str,
) -> String {
    format!("{problem}:\n  {}\n{remedy}.", list(cases, "\n  "))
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
    fn a_long_list_says_that_it_is_cut() {
        assert_eq!(list((0..11).map(|n| n.to_string()), " "), "0 1 2 3 4 5 6 7 and 3 more");
    }
}
