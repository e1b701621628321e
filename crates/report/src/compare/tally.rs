//! The findings of one side, summed over its dispatches.

use crate::{Answer, Dispatch, Finding};

/// The findings of one side's dispatches, each once however many dispatches have it.
#[derive(Clone, Debug, Default)]
pub(super) struct Findings {
    /// Each as it first appeared, with the sum of its savings.
    pub(super) all: Vec<Finding>,
    dispatches: i64,
    /// Whether some dispatch was decided, so that a finding's absence means something.
    pub(super) is_decided: bool,
}

impl Findings {
    pub(super) fn add(&mut self, dispatch: &Dispatch) {
        let is_decided = is_decided(dispatch);
        self.is_decided |= is_decided;
        self.dispatches += i64::from(is_decided || !dispatch.findings.is_empty());
        for finding in &dispatch.findings {
            match self.all.iter_mut().find(|known| are_the_same(known, finding)) {
                Some(known) => known.saves_ns = known.saves_ns.saturating_add(finding.saves_ns),
                None => self.all.push(finding.clone()),
            }
        }
    }

    /// What the like of `finding` costs a dispatch on this side, on average.
    pub(super) fn cost_ns(&self, finding: &Finding) -> Option<i64> {
        let known = self.all.iter().find(|known| are_the_same(known, finding))?;
        known.saves_ns.checked_div(self.dispatches)
    }
}

/// Whether the report says who held `dispatch` up, or that nobody did.
pub(super) fn is_decided(dispatch: &Dispatch) -> bool {
    dispatch.answer.is_some_and(|answer| answer != Answer::Undecided)
}

/// Two kernels that cost about as much can change places, so the first names need not be equal.
/// What slows every rank is one finding, wherever most of it happens to be.
fn are_the_same(a: &Finding, b: &Finding) -> bool {
    let leads_in = |a: &Finding, b: &Finding| a.names.first().is_none_or(|it| b.names.contains(it));
    let same_place =
        || (&a.ranks, &a.nodes) == (&b.ranks, &b.nodes) && (leads_in(a, b) || leads_in(b, a));
    a.cause == b.cause && if a.blames_ranks() { same_place() } else { a.detail == b.detail }
}
