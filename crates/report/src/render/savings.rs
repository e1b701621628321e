//! The tables of what could be mended: the findings, the steps, the communication and one card.

use swimlane_model::text::first_few;

use super::{Page, findings, heaviest};
use crate::document::Column::{Left, Right};
use crate::document::Table;
use crate::words::{bytes, duration, interval, share};
use crate::{Dispatch, Finding, OneCard, PathStep, Step, Traffic};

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
        let row = |finding: &Finding| {
            [
                findings::what(finding).to_owned(),
                findings::who(dispatch, finding),
                duration(finding.saves_ns),
                share(finding.saves_ns, whole),
                interval(finding.saves_range_ns),
                findings::place(finding).unwrap_or_else(|| "-".into()),
            ]
        };
        let columns = [
            Left("finding"),
            Left("on"),
            Right("saves"),
            Right("share"),
            Left("range"),
            Left("most in"),
        ];
        self.heading("Findings");
        self.document.table(Table::new(columns, dispatch.findings.iter().map(row)));
        if !self.is_one_screen() {
            self.document.lines(balanced(dispatch));
        }
    }

    pub(super) fn steps(&mut self, steps: &[Step]) {
        if steps.len() < 2 {
            return;
        }
        let shown = heaviest(steps, self.limit(4), |step| step.span_ns);
        let row = |step: &&Step| {
            let late = Some(first_few(&step.late_ranks, 8, ", ")).filter(|late| !late.is_empty());
            [step.number.to_string(), duration(step.span_ns), late.unwrap_or_else(|| "-".into())]
        };
        self.heading("Steps");
        let columns = [Right("step"), Right("took"), Left("late ranks")];
        self.document.table(Table::new(columns, shown.iter().map(row)));
        self.cut(shown.len(), steps.len(), "step");
    }

    pub(super) fn communication(&mut self, dispatch: &Dispatch) {
        let all = &dispatch.communication;
        if all.is_empty() {
            return;
        }
        let or_dash = |cell: Option<String>| cell.unwrap_or_else(|| "-".into());
        let row = |traffic: &Traffic| {
            let uneven = traffic.greatest_share;
            [
                self.name(&traffic.name),
                or_dash(traffic.group.as_ref().map(|group| self.name(group))),
                first_few(&traffic.ranks, 4, ", "),
                traffic.count.to_string(),
                duration(traffic.transfer_ns),
                or_dash(traffic.bytes.map(bytes)),
                or_dash(traffic.bytes_per_second.map(|rate| bytes(rate) + "/s")),
                or_dash(uneven.map(|it| format!("rank {} gets {}%", it.rank, it.percent))),
            ]
        };
        let group = if dispatch.is_window { "process group" } else { "group" };
        let columns = [
            Left("operation"),
            Left(group),
            Left("ranks"),
            Right("calls"),
            Right("transfer"),
            Right("size"),
            Right("rate"),
            Left("uneven"),
        ];
        let shown = self.first(all, 4);
        let table = Table::new(columns, shown.iter().map(row));
        let table = [group, "size", "rate", "uneven"].into_iter().fold(table, Table::without_blank);
        self.heading("Communication");
        self.document.table(table);
        self.cut(shown.len(), all.len(), "row");
    }

    pub(super) fn one_card(&mut self, card: &OneCard) {
        if card.path.is_empty() {
            return;
        }
        let weight = |step: &PathStep| step.length_ns.saturating_add(step.gap_ns);
        let shown =
            heaviest(&card.path, self.limit(if self.is_one_screen() { 5 } else { 8 }), weight);
        let row = |step: &&PathStep| {
            let kind = step.gap.as_ref().map(|kind| format!(" {}", kind.replace('_', " ")));
            let gap = duration(step.gap_ns) + &kind.unwrap_or_default();
            let gap = if step.gap_ns > 0 { gap } else { "-".into() };
            [duration(step.at_ns), self.name(&step.name), duration(step.length_ns), gap]
        };
        let columns = [Right("at"), Left("kernel"), Right("time"), Left("gap before")];
        let table = Table::new(columns, shown.iter().map(row));
        self.heading("Critical path, in order");
        self.document.table(table);
        self.cut(shown.len(), card.path.len(), "step");
        if !card.speedups.is_empty() {
            let rows = self
                .first(&card.speedups, 4)
                .iter()
                .map(|it| [self.name(&it.name), duration(it.saves_ns)]);
            let table = Table::new([Left("kernel"), Right("saves if twice as fast")], rows);
            self.document.table(table);
            self.cut(self.first(&card.speedups, 4).len(), card.speedups.len(), "kernel");
        }
    }
}
