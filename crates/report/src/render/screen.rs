//! The report on one screen: what to change, the figures that show it, and the small print.

use super::{Page, detail, overview, summary};
use crate::{Dispatch, FindingCause, Report};

const RANKS: usize = 5;
const DISPATCHES: usize = 6;

impl Page {
    pub(super) fn screen(&mut self, report: &Report) {
        let mut facts = Vec::new();
        if let [only] = report.dispatches.as_slice() {
            self.answer(only);
            self.figures(only);
            facts.extend(summary::alignment(only));
        } else {
            self.document.lines(overview::opening(report));
            self.list(report, DISPATCHES);
        }
        facts.extend(summary::small_print(report));
        let one = if report.dispatches.len() > 1 { "--dispatch NAME explains one, " } else { "" };
        if report.dispatches.iter().any(Dispatch::has_measured_times) {
            facts.push((
                "more",
                format!("{one}--full prints every table, --format html draws them"),
            ));
        }
        self.document.lines(summary::lines(facts));
    }

    fn figures(&mut self, dispatch: &Dispatch) {
        if !dispatch.has_measured_times() {
            return;
        }
        self.findings(dispatch);
        self.document.lines(detail::length(dispatch).into_iter().chain(detail::cautions(dispatch)));
        let first = dispatch.blame().or(dispatch.findings.first());
        match &dispatch.one_card {
            _ if first.is_some_and(|it| it.cause == FindingCause::Communication)
                && !dispatch.communication.is_empty() =>
            {
                self.communication(dispatch);
            }
            Some(card) if !card.path.is_empty() => self.one_card(card),
            _ => self.ranks(dispatch, &self.telling_ranks(dispatch, RANKS)),
        }
    }
}
