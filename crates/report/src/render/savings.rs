//! The tables of what could be mended: the findings, the steps, the communication and one card.

use swimlane_model::text::first_few;

use super::{Page, findings, heaviest};
use crate::document::Table;
use crate::words::{bytes, duration, interval, share};
use crate::{Dispatch, OneCard, PathStep, Step};

/// What mending all that blames ranks would leave.
pub(super) fn balanced(dispatch: &Dispatch) -> Option<String> {
    let balanced = duration(dispatch.balanced_ns.filter(|_| dispatch.blame().is_some())?);
    let work = dispatch.work();
    Some(format!("Each saving is for that finding alone. Balanced, {work} would take {balanced}."))
}

impl Page {
    pub(super) fn findings(&mut self, dispatch: &Dispatch) {
        if dispatch.findings.is_empty() {
            return;
        }
        let whole = dispatch.makespan_ns.unwrap_or_default();
        let table = Table::of(&dispatch.findings)
            .left("finding", |it| findings::what(it).to_owned())
            .left("on", |it| findings::who(dispatch, it))
            .right("saves", |it| duration(it.saves_ns))
            .right("share", |it| share(it.saves_ns, whole))
            .left("range", |it| interval(it.saves_range_ns))
            .left("most in", findings::place);
        self.heading("Findings");
        self.document.table(table);
        if !self.is_one_screen() {
            self.document.lines(balanced(dispatch));
        }
    }

    pub(super) fn steps(&mut self, steps: &[Step]) {
        if steps.len() < 2 {
            return;
        }
        let table = Table::of(heaviest(steps, self.length.limit(4), |step| step.span_ns))
            .right("step", |step| step.number.to_string())
            .right("took", |step| duration(step.span_ns))
            .left("late ranks", |step| {
                (!step.late_ranks.is_empty()).then(|| first_few(&step.late_ranks, 8, ", "))
            });
        self.heading("Steps");
        self.document.table_out_of(table, steps.len(), "step");
    }

    pub(super) fn communication(&mut self, dispatch: &Dispatch) {
        let all = &dispatch.communication;
        if all.is_empty() {
            return;
        }
        let group = if dispatch.is_window { "process group" } else { "group" };
        let table = Table::of(self.first(all, 4))
            .left("operation", |it| self.name(&it.name))
            .left(group, |it| it.group.as_ref().map(|group| self.name(group)))
            .unless_blank()
            .left("ranks", |it| first_few(&it.ranks, 4, ", "))
            .right("calls", |it| it.count.to_string())
            .right("transfer", |it| duration(it.transfer_ns))
            .right("size", |it| it.bytes.map(bytes))
            .unless_blank()
            .right("rate", |it| it.bytes_per_second.map(|rate| bytes(rate) + "/s"))
            .unless_blank()
            .left("uneven", |it| {
                it.greatest_share.map(|most| format!("rank {} gets {}%", most.rank, most.percent))
            })
            .unless_blank();
        self.heading("Communication");
        self.document.table_out_of(table, all.len(), "row");
    }

    pub(super) fn one_card(&mut self, card: &OneCard) {
        if card.path.is_empty() {
            return;
        }
        let weight = |step: &PathStep| step.length_ns.saturating_add(step.gap_ns);
        let limit = self.length.limit(if self.is_one_screen() { 5 } else { 8 });
        let table = Table::of(heaviest(&card.path, limit, weight))
            .right("at", |step| duration(step.at_ns))
            .left("kernel", |step| self.name(&step.name))
            .right("time", |step| duration(step.length_ns))
            .left("gap before", |step| {
                let kind = step.gap.as_ref().map(|kind| format!(" {}", kind.replace('_', " ")));
                (step.gap_ns > 0).then(|| duration(step.gap_ns) + &kind.unwrap_or_default())
            });
        self.heading("Critical path, in order");
        self.document.table_out_of(table, card.path.len(), "step");
        if !card.speedups.is_empty() {
            let table = Table::of(self.first(&card.speedups, 4))
                .left("kernel", |it| self.name(&it.name))
                .right("saves if twice as fast", |it| duration(it.saves_ns));
            self.document.table_out_of(table, card.speedups.len(), "kernel");
        }
    }
}
