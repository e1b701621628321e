//! Solves the clocks, letting evidence in by its strength: recorded, then declared, then inferred.
//!
//! A contradiction in recorded or declared evidence is a refusal. One that involves inferred links
//! drops the families at fault, and the rest are solved again. Say that families A, B and C are
//! inferred, and a contradiction names links of A and B. If A contradicts the stronger evidence
//! even alone, only A is dropped. If each holds alone, nothing says which is false, and both are.

use std::collections::BTreeSet;

use swimlane_clock::{Contradiction, Evidence, Solution};

use super::clock_steps::can_step;
use super::clocks::Label;
use super::constraints::LinkConstraints;
use super::explain::ExplainedContradiction;
use crate::matching::Family;
use crate::{Basis, Refusal, wording};

/// After this many contradictions the inference is wrong in kind, and all of it is dropped.
const MOST_CONTRADICTIONS: usize = 32;
/// NTP slews a clock by up to 500 ppm, on top of a correction of its frequency that is as large.
const SLEWED_PPM: u32 = 1000;
/// The values of `--max-drift-ppm` that a refusal may suggest, up to the largest that it takes.
const DRIFT_BOUNDS_PPM: [u32; 10] =
    [100, 200, 500, 1000, 2000, 5000, 10_000, 20_000, 50_000, 100_000];

/// The evidence that holds together.
pub(super) struct Solved {
    /// From recorded evidence alone.
    pub(super) proven: Solution,
    /// With the declared and inferred links too, if any are left.
    pub(super) with_links: Option<Solution>,
    /// The inferred families that were disproved.
    pub(super) dropped: BTreeSet<usize>,
    /// Why they were, in words.
    pub(super) reasons: Vec<String>,
    /// By how much dropped links missed, where a wall clock that jumped is as likely a cause as a
    /// false link. Dropping them must not make the bound look narrower.
    pub(super) unexplained_ns: u64,
}

pub(super) struct Solver<'a> {
    pub(super) constraints: LinkConstraints<'a>,
    pub(super) families: &'a [Family],
}

impl Solver<'_> {
    pub(super) fn solve(&self, calibrated: Evidence<Label>) -> Result<Solved, Refusal> {
        let solve_or_refuse = |evidence: &Evidence<Label>| {
            evidence.solve().map_err(|found| self.refusal(&found, evidence))
        };
        let recorded = self.extend(calibrated, self.of_basis(Basis::Recorded));
        let proven = solve_or_refuse(&recorded)?;
        let declared = self.extend(recorded, self.of_basis(Basis::Declared));
        let any_declared = self.of_basis(Basis::Declared).next().is_some();
        let with_links = any_declared.then(|| solve_or_refuse(&declared)).transpose()?;

        let (dropped, reasons) = Default::default();
        let mut solved = Solved { proven, with_links, dropped, reasons, unexplained_ns: 0 };
        let mut inferred: BTreeSet<_> = self.of_basis(Basis::Inferred).collect();
        while !inferred.is_empty() {
            let all = self.extend(declared.clone(), inferred.iter().copied());
            let found = match all.solve() {
                Ok(solution) => {
                    solved.with_links = Some(solution);
                    break;
                }
                Err(found) => found,
            };
            if can_step(self.constraints.ranks) {
                // A time service that is slewing a clock makes true links miss.
                if solved.reasons.is_empty() && all.holds_with_drift(SLEWED_PPM) {
                    return Err(self.refusal(&found, &all));
                }
                solved.unexplained_ns = solved.unexplained_ns.max(found.by_ns);
            }
            let mut reason = self.explained(&found).summary();
            let mut false_families = self.false_families(&found, &declared, &inferred);
            if false_families.is_empty() || solved.reasons.len() + 1 == MOST_CONTRADICTIONS {
                false_families.clone_from(&inferred);
            }
            reason.extend(self.add_all_peers_families(&mut false_families, &inferred));
            solved.reasons.push(reason);
            inferred.retain(|family| !false_families.contains(family));
            solved.dropped.extend(false_families);
        }
        Ok(solved)
    }

    /// The refusal of `found`, with the drift bound under which all of `evidence` would hold.
    fn refusal(&self, found: &Contradiction<Label>, evidence: &Evidence<Label>) -> Refusal {
        let too_tight = DRIFT_BOUNDS_PPM.partition_point(|&ppm| !evidence.holds_with_drift(ppm));
        self.explained(found).refusal(DRIFT_BOUNDS_PPM.get(too_tight).copied())
    }

    /// The inferred families in a contradiction that are false even alone. If none is, there is no
    /// telling which to believe, and all go.
    fn false_families(
        &self,
        found: &Contradiction<Label>,
        stronger: &Evidence<Label>,
        inferred: &BTreeSet<usize>,
    ) -> BTreeSet<usize> {
        let family = |label: &Label| match label {
            Label::Link { family, .. } => inferred.get(family).copied(),
            _ => None,
        };
        let suspects: BTreeSet<_> = found.labels.iter().filter_map(family).collect();
        let false_alone =
            |&family: &usize| self.extend(stronger.clone(), [family]).solve().is_err();
        let false_ones: BTreeSet<_> = suspects.iter().copied().filter(false_alone).collect();
        if false_ones.is_empty() { suspects } else { false_ones }
    }

    /// If a false family assumes `all_peers`, adds every family that does, and says so. The job is
    /// then likely a ring. Its other waits may happen to fit as barriers, but would misplace ranks.
    fn add_all_peers_families(
        &self,
        false_families: &mut BTreeSet<usize>,
        inferred: &BTreeSet<usize>,
    ) -> Option<String> {
        let assumes = |family: &usize| self.families[*family].assumes_all_peers;
        if !false_families.iter().any(assumes) {
            return None;
        }
        false_families.extend(inferred.iter().copied().filter(assumes));
        let dropped = false_families.iter().copied().filter(assumes);
        Some(format!(
            ". So not every rank waits for all the others, and no link that assumes it is used \
             ({}). Say who waits for whom in a [[signal]] rule, with `peers` or `groups`",
            wording::list(dropped.map(|family| &self.families[family].title), ", ")
        ))
    }

    fn of_basis(&self, basis: Basis) -> impl Iterator<Item = usize> {
        (0..self.families.len()).filter(move |&at| self.families[at].basis == basis)
    }

    fn extend(
        &self,
        mut evidence: Evidence<Label>,
        families: impl IntoIterator<Item = usize>,
    ) -> Evidence<Label> {
        for at in families {
            self.constraints.add(&mut evidence, at, &self.families[at]);
        }
        evidence
    }

    fn explained<'a>(&'a self, found: &'a Contradiction<Label>) -> ExplainedContradiction<'a> {
        let clocks: BTreeSet<_> = found.clocks.iter().collect();
        let LinkConstraints { ranks, own, .. } = self.constraints;
        let involved = (0..own.len()).filter(|&at| clocks.contains(&own[at])).collect();
        ExplainedContradiction { found, ranks, families: self.families, involved }
    }
}
