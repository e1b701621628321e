//! Letting evidence in by its strength: recorded, then declared, then inferred.

use std::collections::BTreeSet;

use swimlane_clock::{Contradiction, Evidence, Solution};

use super::clock_steps::can_step;
use super::clocks::Label;
use super::explain::Conflict;
use super::link_reader::LinkReader;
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
pub(super) struct Judged {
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

pub(super) struct Judge<'a> {
    pub(super) reader: LinkReader<'a>,
    pub(super) families: &'a [Family],
}

impl Judge<'_> {
    pub(super) fn judge(&self, calibrated: Evidence<Label>) -> Result<Judged, Refusal> {
        let solve_or_refuse = |evidence: &Evidence<Label>| {
            evidence.solve().map_err(|found| self.refusal(&found, evidence))
        };
        let recorded = self.extend(calibrated, self.of_basis(Basis::Recorded));
        let proven = solve_or_refuse(&recorded)?;
        let declared = self.extend(recorded, self.of_basis(Basis::Declared));
        let any_declared = self.of_basis(Basis::Declared).next().is_some();
        let with_links = any_declared.then(|| solve_or_refuse(&declared)).transpose()?;

        let (dropped, reasons) = Default::default();
        let mut judged = Judged { proven, with_links, dropped, reasons, unexplained_ns: 0 };
        let mut inferred: BTreeSet<_> = self.of_basis(Basis::Inferred).collect();
        while !inferred.is_empty() {
            let all = self.extend(declared.clone(), inferred.iter().copied());
            let found = match all.solve() {
                Ok(solution) => {
                    judged.with_links = Some(solution);
                    break;
                }
                Err(found) => found,
            };
            if can_step(self.reader.ranks) {
                // A time service that is slewing a clock makes true links miss.
                if judged.reasons.is_empty() && all.holds_with_drift(SLEWED_PPM) {
                    return Err(self.refusal(&found, &all));
                }
                judged.unexplained_ns = judged.unexplained_ns.max(found.by_ns);
            }
            let mut reason = self.conflict(&found).summary();
            let mut culprits = self.culprits(&found, &declared, &inferred);
            if culprits.is_empty() || judged.reasons.len() + 1 == MOST_CONTRADICTIONS {
                culprits.clone_from(&inferred);
            }
            reason.extend(self.discredit_all_peers(&mut culprits, &inferred));
            judged.reasons.push(reason);
            inferred.retain(|family| !culprits.contains(family));
            judged.dropped.extend(culprits);
        }
        Ok(judged)
    }

    /// The refusal of `found`, with the drift bound under which all of `evidence` would hold.
    fn refusal(&self, found: &Contradiction<Label>, evidence: &Evidence<Label>) -> Refusal {
        let too_tight = DRIFT_BOUNDS_PPM.partition_point(|&ppm| !evidence.holds_with_drift(ppm));
        self.conflict(found).refusal(DRIFT_BOUNDS_PPM.get(too_tight).copied())
    }

    /// The inferred families in a contradiction that are false even alone. If none is, there is no
    /// telling which to believe, and all go.
    fn culprits(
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
        let guilty: BTreeSet<_> = suspects.iter().copied().filter(false_alone).collect();
        if guilty.is_empty() { suspects } else { guilty }
    }

    /// If a culprit assumes `all_peers`, adds every family that does, and says so. A ring's other
    /// steps are no truer for happening to fit, and would pull the ranks apart to do so.
    fn discredit_all_peers(
        &self,
        culprits: &mut BTreeSet<usize>,
        inferred: &BTreeSet<usize>,
    ) -> Option<String> {
        let assumes = |family: &usize| self.families[*family].assumes_all_peers;
        if !culprits.iter().any(assumes) {
            return None;
        }
        culprits.extend(inferred.iter().copied().filter(assumes));
        let dropped = culprits.iter().copied().filter(assumes);
        Some(format!(
            ". So not every rank waits for all the others, and no link that assumes it is used \
             ({}). Say who waits for whom in a [[signal]] rule, with `peers` or `groups`",
            wording::list(dropped.map(|family| self.families[family].title.clone()), ", ")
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
            self.reader.add(&mut evidence, at, &self.families[at]);
        }
        evidence
    }

    fn conflict<'a>(&'a self, found: &'a Contradiction<Label>) -> Conflict<'a> {
        let clocks: BTreeSet<_> = found.clocks.iter().collect();
        let own = self.reader.own;
        let involved = (0..own.len()).filter(|&at| clocks.contains(&own[at])).collect();
        Conflict { found, ranks: self.reader.ranks, families: self.families, involved }
    }
}
