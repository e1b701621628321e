//! Why ranks cannot be placed, in words.

use std::collections::BTreeSet;

use swimlane_clock::Contradiction;
use swimlane_clock::words::duration;
use swimlane_model::{Capture, Note, NoteKind, Rank};

use super::clocks::Label;
use super::rank;
use crate::matching::Family;
use crate::wording::{self, explain, explain_with_notes};
use crate::{Basis, Refusal, RefusalCode};

/// A contradiction with the things that its labels point to.
pub(super) struct ExplainedContradiction<'a> {
    pub(super) found: &'a Contradiction<Label>,
    pub(super) ranks: &'a [Capture],
    pub(super) families: &'a [Family],
    /// The ranks whose clocks it passes through.
    pub(super) involved: Vec<usize>,
}

impl ExplainedContradiction<'_> {
    /// The statements that cannot all hold.
    fn statements(&self) -> impl Iterator<Item = String> {
        let labels: BTreeSet<_> = self.found.labels.iter().collect();
        labels.into_iter().map(|&label| match label {
            Label::Anchors { capture } => {
                let capture = &self.ranks[capture];
                format!("{}: the clock anchors in {}", rank(capture), capture.path.display())
            }
            Label::Statement { capture, nth } => {
                let capture = &self.ranks[capture];
                format!("{}: {}", rank(capture), capture.clock.calibration.statements[nth].claim)
            }
            Label::Link { family, nth } => {
                let Family { title, basis, links, .. } = &self.families[family];
                let (name, kind, basis) = (&links[nth].name, links[nth].kind.name(), basis.name());
                format!("{name} is a {kind} ({basis}, link {} of {title})", nth + 1)
            }
        })
    }

    fn involved_ranks(&self) -> Vec<Rank> {
        self.involved.iter().map(|&at| rank(&self.ranks[at])).collect()
    }

    /// One line, for a conflict that is survived.
    pub(super) fn summary(&self) -> String {
        let (by, ranks) = (duration(self.found.by_ns), wording::ranks(&self.involved_ranks()));
        format!("on {ranks} these miss by {by}: {}", wording::list(self.statements(), "; "))
    }

    /// The refusal of evidence that may not be dropped, and that would hold with `drift_ppm`.
    pub(super) fn refusal(&self, drift_ppm: Option<u32>) -> Refusal {
        let declared = self.found.labels.iter().filter_map(|label| match label {
            Label::Link { family, .. } => Some(&self.families[*family]),
            _ => None,
        });
        let declared = declared.filter(|family| family.basis == Basis::Declared);
        let rules: BTreeSet<_> = declared.map(|family| &family.title).collect();
        let remedy = if rules.is_empty() {
            let check = "Check that the files are all of one run and one host";
            match drift_ppm {
                Some(ppm) => format!(
                    "{check}. If a clock really strays this far, give `--max-drift-ppm {ppm}`, \
                     under which all of the evidence holds"
                ),
                None => {
                    format!("{check}. No drift can explain it, though a clock that was set could")
                }
            }
        } else {
            format!(
                "The captures disprove {}: correct or remove it. If its wait may be deferred, \
                 say `deferred = true` in a rules file",
                wording::list(rules, " or ")
            )
        };
        let problem = format!(
            "the evidence on {} contradicts itself by {}; these cannot all be true",
            wording::ranks(&self.involved_ranks()),
            duration(self.found.by_ns),
        );
        let files = self.involved.iter().map(|&at| self.ranks[at].path.display());
        let remedy = format!("Read from {}.\n{remedy}", wording::list(files, ", "));
        let message = explain(&problem, self.statements(), &remedy);
        Refusal::new(RefusalCode::ContradictoryEvidence, self.involved_ranks(), message)
    }
}

/// Refuses the ranks whose own files do not place them. With `causal`, only those that links
/// cannot place either.
pub(super) fn require_calibration(ranks: &[Capture], causal: bool) -> Result<(), Refusal> {
    let problems = ranks.iter().filter_map(|c| Some((c, c.clock.calibration.problem.as_ref()?)));
    let problems: Vec<_> = problems.filter(|(_, problem)| problem.alone_only || !causal).collect();
    let Some((first, _)) = problems.first() else { return Ok(()) };
    let remedies: BTreeSet<_> = problems.iter().map(|(_, problem)| &problem.remedy).collect();
    let mut remedy = wording::list(remedies, ".\n");
    let alone = wording::choosing([(rank(first), &*first.path)]);
    remedy.push_str(&format!(".\nOne rank alone always converts: {alone}"));
    let unplaced: Vec<_> = problems.iter().map(|(capture, _)| rank(capture)).collect();
    let message = explain(
        &format!("{} cannot be placed on the host's clock", wording::ranks(&unplaced)),
        problems
            .iter()
            .map(|(c, problem)| format!("{}: {}: {}", rank(c), c.path.display(), problem.cause)),
        &remedy,
    );
    Err(Refusal::new(RefusalCode::UncalibratedRank, unplaced, message))
}

/// The refusal of ranks that nothing bounds against `fixed`. `dropped` tells of the inferred links
/// that might have, and the reader's warnings of those that it could not make.
pub(super) fn unplaced(
    unbounded: &[&Capture],
    fixed: Rank,
    dropped: &[String],
    earlier_notes: &[Note],
) -> Refusal {
    let ranks: Vec<_> = unbounded.iter().copied().map(rank).collect();
    let named = wording::ranks(&ranks);
    let files =
        unbounded.iter().map(|capture| format!("{}: {}", rank(capture), capture.path.display()));
    if dropped.is_empty() {
        let warnings = earlier_notes.iter().filter(|note| note.kind == NoteKind::Warning);
        let message = explain_with_notes(
            &format!(
                "no links bound {named} against {fixed} on both sides, nor does a shared clock"
            ),
            warnings.map(|note| note.message.clone()),
            files,
            "Capture a step that has a collective, name the tasks that communicate with \
             `--barrier` or `--signal`, or convert one rank with `--ranks`",
        );
        return Refusal::new(RefusalCode::UncalibratedRank, ranks, message);
    }
    let message = explain(
        &format!("the links that would place {named} against {fixed} contradict each other"),
        dropped.iter().cloned().chain(files),
        "The captures do not hold the same operations. Capture the same steps on every rank, with \
         no records dropped, or convert one rank with `--ranks`",
    );
    Refusal::new(RefusalCode::ContradictoryEvidence, ranks.into_iter().chain([fixed]), message)
}
