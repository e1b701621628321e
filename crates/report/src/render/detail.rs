//! One dispatch, section by section.

use itertools::Itertools;

use super::{Medium, Page, answer, heaviest, summary};
use crate::document::Table;
use crate::words::{at_most, capital, count, duration, share};
use crate::{CriticalPath, Dispatch, Link, Note, Rank, RankId, Verdict};

const RANKS: usize = 8;
const UNAVAILABLE: &str = "unavailable";

/// How long `dispatch` took, as far as the clocks show.
pub(super) fn length(dispatch: &Dispatch) -> Option<String> {
    let (noun, makespan) = (capital(&dispatch.noun()), duration(dispatch.makespan_ns?));
    let (name, when) = (&dispatch.name, dispatch.started_at.as_ref());
    let when = when.map(|at| format!(", from {at}")).unwrap_or_default();
    Some(match (dispatch.too_wide_bound(), dispatch.steps.len()) {
        (None, 0) => format!("{noun} {name} took {makespan}{when}."),
        (None, steps) => format!("{noun} {name} has {} in {makespan}{when}.", count(steps, "step")),
        (Some(bound), _) => format!(
            "{noun} {name} is drawn over {makespan}, but a rank may be {} off, so its length and \
             its critical path are not known.",
            at_most(bound)
        ),
    })
}

/// What a reader must know of the ranks' compute, wait and idle times.
pub(super) fn cautions(dispatch: &Dispatch) -> impl Iterator<Item = String> {
    let unaligned = (!dispatch.is_merged())
        .then_some("These durations are each rank's own, and need no alignment.");
    let no_waits = (dispatch.ranks.len() > 1 && dispatch.ranks.iter().all(|rank| rank.waits == 0))
        .then_some("No task is known to be a wait, so any waiting counts as compute.");
    unaligned.into_iter().chain(no_waits).map(str::to_owned)
}

impl Page {
    pub(super) fn dispatch(&mut self, dispatch: &Dispatch) {
        self.answer(dispatch);
        if !dispatch.has_measured_times() {
            return self.small_print(dispatch);
        }
        self.findings(dispatch);
        self.communication(dispatch);
        self.tables(dispatch);
        self.trust(dispatch);
    }

    pub(super) fn answer(&mut self, dispatch: &Dispatch) {
        if !dispatch.is_merged() && self.medium == Medium::Terminal {
            self.document.line(answer::stopped(dispatch) + ". The reason is on stderr.");
        } else {
            self.document.lines(answer::with_command(dispatch));
        }
    }

    /// The figures behind the findings.
    pub(super) fn tables(&mut self, dispatch: &Dispatch) {
        let ranks = self.telling_ranks(dispatch, RANKS);
        self.steps(&dispatch.steps);
        self.document.heading("Ranks");
        // Without links, the answer has said who started last already.
        let start = answer::start(dispatch).filter(|_| !dispatch.links.is_empty());
        let left_out = summary::left_out(dispatch.ranks.iter()).map(|s| format!("Left out: {s}."));
        let lines = length(dispatch).into_iter().chain(cautions(dispatch));
        self.document.lines(lines.chain(start).chain(left_out));
        self.ranks(dispatch, &ranks);
        if !dispatch.links.is_empty() {
            self.links(&dispatch.links);
        }
        let verdict = dispatch.verdict.as_ref().filter(|verdict| !verdict.minor);
        if let Some((late, verdict)) = dispatch.late().zip(verdict) {
            self.losses(late, verdict);
        }
        match (&dispatch.one_card, &dispatch.critical_path) {
            (Some(card), _) => self.one_card(card),
            (None, Some(path)) => self.critical_path(path),
            (None, None) => {}
        }
        self.kernels(dispatch, &ranks);
    }

    /// How far the answer can be trusted: the clocks, the assumptions and the warnings.
    pub(super) fn trust(&mut self, dispatch: &Dispatch) {
        if dispatch.is_merged() && dispatch.ranks.len() > 1 {
            self.clocks(dispatch, &self.telling_ranks(dispatch, RANKS));
        }
        self.small_print(dispatch);
    }

    pub(super) fn small_print(&mut self, dispatch: &Dispatch) {
        self.notes("Assumptions", "assumption", &dispatch.assumptions);
        self.notes("Warnings", "warning", &dispatch.warnings);
    }

    /// The late rank and the one that waited most are kept whatever else is cut.
    pub(super) fn telling_ranks<'a>(&self, dispatch: &'a Dispatch, limit: usize) -> Vec<&'a Rank> {
        let most_wait = dispatch.ranks.iter().max_by_key(|rank| rank.wait_ns).map(|rank| rank.id);
        heaviest(&dispatch.ranks, self.length.limit(limit), |rank| {
            let is = |id: Option<RankId>| id == Some(rank.id);
            (is(dispatch.late()), is(most_wait), rank.cost_ns, rank.compute_ns)
        })
    }

    pub(super) fn ranks(&mut self, dispatch: &Dispatch, ranks: &[&Rank]) {
        let known = |ns: Option<i64>| ns.map_or_else(|| UNAVAILABLE.into(), duration);
        let table = Table::of(ranks)
            .left("rank", |rank| rank.id.to_string())
            .right("starts at", |rank| known(dispatch.start_of(rank)))
            .right("span", |rank| known(rank.span_ns))
            .right("compute", |rank| known(rank.compute_alone_ns()))
            .right("communication", |rank| rank.collective_ns.filter(|&ns| ns > 0).map(duration))
            .unless_blank()
            .right("wait", |rank| known(rank.exposed_wait_ns.filter(|_| rank.waits > 0)))
            .right("idle", |rank| known(rank.idle_ns))
            .right("held others up", |rank| (rank.cost_ns != Some(0)).then(|| known(rank.cost_ns)));
        self.document.table_out_of(table, dispatch.ranks.len(), "rank");
    }

    fn links(&mut self, links: &[Link]) {
        self.document.heading("Links");
        let table = Table::of(heaviest(links, self.length.limit(8), |link| link.cost_ns))
            .left("link", |link| self.name(&link.name))
            .left("basis", |link| link.basis.clone())
            .right("count", |link| link.count.to_string())
            .left("who came last, at worst", |link| match (link.late(), link.late_by_ns) {
                (Some(late), Some(by)) => answer::latecomer(late, link.grade, by),
                _ if link.cost_ns == 0 => "nobody waited for it".into(),
                _ => "undecided".into(),
            })
            .left("who waited most", |link| self.waiters(link));
        self.document.table_out_of(table, links.len(), "link");
    }

    fn waiters(&self, link: &Link) -> String {
        let waiters: Vec<_> = link.ranks.iter().filter(|member| member.wait_ns > 0).collect();
        let shown = heaviest(&waiters, self.length.limit(2), |member| member.wait_ns);
        // A rank can be in several calls at once, so a sum of its waits could outlast the job.
        let cells = shown.iter().map(|member| match link.count {
            1 => format!("{}: {}", member.id, duration(member.wait_ns)),
            _ => member.id.to_string(),
        });
        let more = waiters.len() - shown.len();
        cells.chain((more > 0).then(|| format!("{more} more"))).join(", ")
    }

    fn losses(&mut self, late: RankId, verdict: &Verdict) {
        self.document.heading(format!("Where {late} lost its time"));
        let parts = [
            ("launch skew", verdict.launch_ns),
            ("slower compute", verdict.compute_ns),
            ("idle", verdict.idle_ns),
            ("leaving a link later", verdict.upstream_ns),
        ];
        let parts: Vec<_> = (parts.iter().filter(|(_, ns)| *ns > verdict.cost_ns / 100))
            .map(|(part, ns)| format!("{part} {}", duration(*ns)))
            .collect();
        self.document.line(if parts.is_empty() {
            "The capture does not show.".into()
        } else {
            format!("Against its peers: {}.", parts.join(", "))
        });
        if !verdict.kernels.is_empty() {
            let table = Table::of(self.first(&verdict.kernels, 3))
                .left("kernel", |loss| self.name(&loss.name))
                .right("lost", |loss| duration(loss.lost_ns))
                .right("late rank", |loss| duration(loss.late_ns))
                .right("peer", |loss| duration(loss.peer_ns));
            self.document.table_out_of(table, verdict.kernels.len(), "kernel");
        }
    }

    fn critical_path(&mut self, path: &CriticalPath) {
        self.document.heading("Critical path");
        let crossings = match path.crossings {
            0 => String::new(),
            1 => " It crosses between ranks once.".into(),
            crossings => format!(" It crosses between ranks {crossings} times."),
        };
        let (length, compute) = (duration(path.length_ns), duration(path.compute_ns));
        let tasks = count(path.tasks, "task");
        let mut lines =
            vec![format!("{length} long, with {compute} of work in {tasks}.{crossings}")];
        if path.host_ns > 0 {
            lines.push(format!("It is on the host for {}.", duration(path.host_ns)));
        }
        if !path.from_graph {
            lines.push("With no task graph, some of its edges are guessed from the times.".into());
        }
        self.document.lines(lines);
        let table = Table::of(self.first(&path.kernels, 5))
            .left("rank", |part| part.id.to_string())
            .left("kernel", |part| self.name(&part.name))
            .right("tasks", |part| part.tasks.to_string())
            .right("time", |part| duration(part.total_ns))
            .right("share", |part| share(part.total_ns, path.length_ns));
        self.document.table_out_of(table, path.kernels.len(), "row");
    }

    fn kernels(&mut self, dispatch: &Dispatch, ranks: &[&Rank]) {
        let each = (12 / ranks.len().max(1)).max(2);
        let mut rows = Vec::new();
        for rank in ranks {
            rows.extend(self.first(&rank.kernels, each).iter().map(|kernel| (rank.id, kernel)));
        }
        if rows.is_empty() {
            return;
        }
        let noun = if dispatch.is_window { "kernel or operator" } else { "kernel" };
        let table = Table::of(&rows)
            .left("rank", |(rank, _)| rank.to_string())
            .left(noun, |(_, it)| self.name(&it.name) + if it.waits { " (waits)" } else { "" })
            .right("count", |(_, it)| it.count.to_string())
            .right("mean", |(_, it)| duration(it.mean_exec_ns))
            .right("stddev", |(_, it)| (it.count > 1).then(|| duration(it.stddev_exec_ns)))
            // Waits can overlap, so their sum could outlast the job.
            .right("total", |(_, it)| (!it.waits).then(|| duration(it.total_exec_ns)));
        self.document.heading("Kernels");
        let all = dispatch.ranks.iter().map(|rank| rank.kernels.len()).sum();
        self.document.table_out_of(table, all, "row");
    }

    fn clocks(&mut self, dispatch: &Dispatch, ranks: &[&Rank]) {
        self.document.heading("Clocks");
        self.document.line(format!("The ranks are aligned {}.", answer::bounds(dispatch)));
        if dispatch.is_on_one_clock() && dispatch.uncertainty_ns.proven.is_none() {
            let bound = dispatch.uncertainty_ns.with_links.map(at_most);
            let check = bound.map(|bound| format!(" The links rule out one of more than {bound}."));
            let check = check.unwrap_or_default();
            return self.document.line(format!("The captures state no error for it.{check}"));
        }
        if dispatch.ranks.iter().all(|rank| rank.correction_ns == Some(0) && rank.clock.is_none()) {
            return self.document.line("Each is drawn by its wall clock, as recorded.");
        }
        let table = Table::of(ranks)
            .left("rank", |rank| rank.id.to_string())
            .left("placed by", |rank| rank.evidence.join(", "))
            .left("true time against drawn", |rank| match (rank.clock, rank.correction_ns) {
                (Some(clock), _) => {
                    format!("-{} to +{}", at_most(clock.earlier_ns), at_most(clock.later_ns))
                }
                (None, Some(0)) => "unavailable; drawn as recorded".into(),
                (None, Some(ns)) => format!("unavailable; wall clock moved by {}", duration(ns)),
                (None, None) => UNAVAILABLE.into(),
            });
        self.document.table_out_of(table, dispatch.ranks.len(), "rank");
    }

    fn notes(&mut self, heading: &str, noun: &str, notes: &[Note]) {
        if !notes.is_empty() {
            let shown = self.first(notes, 6);
            self.document.heading(heading);
            let message = |note: &Note| note.message.replace('\n', " ");
            self.document
                .list(shown.iter().map(|note| format!("{}: {}", note.code, message(note))));
            self.document.cut(shown.len(), notes.len(), noun);
        }
    }
}
