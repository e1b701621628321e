//! The rows of a chart of ranks. There are few, however many ranks there are.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};

use crate::render::findings::in_words;
use crate::words::clip;
use crate::{Rank, RankId, plain};

/// With more ranks than this, neighbours share a row.
const ROWS: usize = 64;
/// A chart with more rows than this has thin ones, and names only some.
const ROOMY_ROWS: usize = 16;
/// Up to this many late ranks have a row and a name of their own.
const SINGLED_OUT: usize = 16;
/// More hosts or stages than this could not be told apart.
const GROUPS: usize = 32;
/// Of thin rows, one in this many is named.
const NAMED_EVERY: usize = 8;

/// All rows of a chart.
pub(super) struct Rows<'a> {
    /// Each host or stage, with its rows. Ranks that are not grouped are in one with no name.
    groups: Vec<(String, Vec<Row<'a>>)>,
}

/// Some neighbouring ranks.
struct Row<'a> {
    ranks: Vec<&'a Rank>,
    is_singled_out: bool,
}

impl<'a> Rows<'a> {
    pub(super) fn new(ranks: &'a [Rank], late: &BTreeSet<RankId>) -> Self {
        let is_singled_out = |rank: &Rank| late.len() <= SINGLED_OUT && late.contains(&rank.id);
        let each = ranks.len().div_ceil(ROWS).max(1);
        let rows = |ranks: Vec<&'a Rank>| {
            let runs = ranks.chunk_by(|a, b| !is_singled_out(a) && !is_singled_out(b));
            let row = |ranks: &[&'a Rank]| Row {
                ranks: ranks.to_vec(),
                is_singled_out: is_singled_out(ranks[0]),
            };
            runs.flat_map(|run| run.chunks(each)).map(row).collect()
        };
        let groups = grouped(ranks, |rank| rank.stage.map(|stage| format!("stage {stage}")))
            .or_else(|| grouped(ranks, |rank| Some(format!("host {}", rank.host.as_ref()?))))
            .or_else(|| grouped(ranks, |rank| rank.id.node.map(|node| format!("node {node}"))))
            .unwrap_or_else(|| vec![(String::new(), ranks.iter().collect())]);
        Self { groups: groups.into_iter().map(|(name, ranks)| (name, rows(ranks))).collect() }
    }

    fn all(&self) -> impl Iterator<Item = &Row<'a>> {
        self.groups.iter().flat_map(|(_, rows)| rows)
    }

    pub(super) fn are_thin(&self) -> bool {
        self.all().count() > ROOMY_ROWS
    }

    pub(super) fn are_shared(&self) -> bool {
        self.all().any(|row| row.ranks.len() > 1)
    }

    /// A table under the `titles`, in which `cells` draws the ranks of each row.
    pub(super) fn table(&self, titles: &Markup, cells: impl Fn(&[&Rank]) -> Markup) -> Markup {
        let are_thin = self.are_thin();
        html! {
            table.ranks.thin[are_thin] {
                thead { tr { th colspan="2" {} (titles) } }
                @for (group, rows) in &self.groups { tbody {
                    @for (nth, row) in rows.iter().enumerate() {
                        @let name = name(&row.ranks);
                        tr.late[row.is_singled_out] title=(name) {
                            @if nth == 0 {
                                th.group rowspan=(rows.len()) { (plain(&clip(group, 24))) }
                            }
                            @let is_named = nth % NAMED_EVERY == 0 && !are_near_late(rows, nth);
                            th { @if !are_thin || is_named || row.is_singled_out { span { (name) } } }
                            (cells(&row.ranks))
                        }
                    }
                } }
            }
        }
    }
}

/// Whether the name of thin row `nth`, which hangs over the next, would run into a late rank's.
fn are_near_late(rows: &[Row<'_>], nth: usize) -> bool {
    rows.iter().skip(nth).take(3).any(|row| row.is_singled_out)
}

fn name(ranks: &[&Rank]) -> String {
    match ranks {
        [first, _, .., last] if first.id.node != last.id.node || !are_consecutive(ranks) => {
            format!("{} ranks from {}", ranks.len(), first.id)
        }
        _ => in_words(ranks.iter().map(|rank| rank.id)),
    }
}

fn are_consecutive(ranks: &[&Rank]) -> bool {
    ranks.array_windows().all(|[a, b]| a.id.rank.checked_add(1) == Some(b.id.rank))
}

/// The ranks by their `name`, in the order of each name's first rank, if that divides them usefully.
fn grouped(
    ranks: &[Rank],
    name: impl Fn(&Rank) -> Option<String>,
) -> Option<Vec<(String, Vec<&Rank>)>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for rank in ranks {
        groups.entry(name(rank)?).or_default().push(rank);
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, ranks)| ranks[0].id);
    (2..=GROUPS).contains(&groups.len()).then_some(groups)
}
