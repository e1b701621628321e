//! The converter's statistics table. Scripts parse its `TOTAL` and `Total Test Time:` lines, so the
//! layout is fixed. All lengths are the device's own.

use std::collections::BTreeMap;
use std::fmt;

use swimlane_clock::{Rate, Span};
use swimlane_model::text::plain;
use swimlane_model::{Capture, KernelExecution};
use swimlane_timeline::Timeline;

const WIDTH: usize = 140;
const CLOSING_WIDTH: usize = 110;

/// The table of each rank. With several ranks, a line before each table says whose it is.
pub fn classic_table(timeline: &Timeline) -> String {
    let several = timeline.ranks().count() > 1;
    let tables = timeline.ranks().map(|(rank, aligned)| {
        let table = KernelTable::new(&aligned.capture);
        if several { format!("{rank}\n{table}") } else { table.to_string() }
    });
    tables.collect::<Vec<_>>().join("\n")
}

/// A sum of lengths in ticks, over the executions that have that length.
#[derive(Clone, Copy, Default)]
struct TickSum {
    ticks: i128,
    count: u64,
}

impl TickSum {
    fn add(&mut self, ticks: Option<i64>) {
        self.ticks += i128::from(ticks.unwrap_or(0));
        self.count += u64::from(ticks.is_some());
    }

    fn total_us(self, rate: Rate) -> Option<f64> {
        (self.count > 0).then(|| microseconds(self.ticks, rate))
    }

    fn mean_us(self, rate: Rate) -> Option<f64> {
        self.total_us(rate).map(|total| total / self.count as f64)
    }
}

fn microseconds(ticks: i128, rate: Rate) -> f64 {
    ticks as f64 * 1e6 / rate.hz() as f64
}

#[derive(Clone, Copy, Default)]
struct KernelRow {
    exec: TickSum,
    /// The exec time of just the executions that have a latency.
    scheduled_exec: TickSum,
    latency: TickSum,
    head: TickSum,
    tail: TickSum,
    propagation: TickSum,
    setup: TickSum,
}

impl KernelRow {
    fn add(&mut self, execution: &KernelExecution) {
        let KernelExecution { span, received, scheduled, .. } = *execution;
        self.exec.add(Some(span.length()));
        self.scheduled_exec.add(scheduled.map(|_| span.length()));
        self.latency.add(scheduled.map(Span::length));
        self.head.add(scheduled.map(|seen| span.start - seen.start));
        self.tail.add(scheduled.map(|seen| seen.end - span.end));
        self.propagation.add(scheduled.zip(received).map(|(seen, received)| received - seen.start));
        self.setup.add(received.map(|received| span.start - received));
    }

    fn exec_percent(&self) -> Option<f64> {
        let latency = self.latency.ticks;
        (latency > 0).then(|| self.scheduled_exec.ticks as f64 / latency as f64 * 100.0)
    }
}

struct KernelTable<'a> {
    capture: &'a Capture,
    /// By func id and name.
    rows: BTreeMap<(Option<u32>, &'a str), KernelRow>,
    total: KernelRow,
}

impl<'a> KernelTable<'a> {
    fn new(capture: &'a Capture) -> Self {
        let mut table = Self { capture, rows: BTreeMap::new(), total: KernelRow::default() };
        for execution in capture.executions.iter() {
            let kernel = capture.kernels[execution.kernel];
            let key = (kernel.func_id, &capture.strings[kernel.name]);
            table.rows.entry(key).or_default().add(execution);
            table.total.add(execution);
        }
        table
    }

    fn write_heading(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = self.capture.level.map_or("unknown".to_owned(), |level| level.to_string());
        let meaning = match self.capture.level {
            Some(1) => "kernel times only",
            Some(2) => "kernel and dispatch times",
            Some(3) => "kernel and dispatch times, scheduler phases",
            Some(4) => "kernel and dispatch times, scheduler and orchestrator phases",
            _ => "unknown",
        };
        writeln!(f, "{:=<WIDTH$}\nTask Statistics by Function", "")?;
        writeln!(f, "  Source chip_swimlane_level: {level} ({meaning})")?;
        writeln!(
            f,
            "  Exec: start to end on the core. Latency: dispatch to finish, which is Head OH + Exec + Tail OH."
        )?;
        writeln!(f, "  Head OH is Prop (dispatch to receive) + Local (receive to start).")?;
        writeln!(f, "{:=<WIDTH$}", "")?;
        writeln!(
            f,
            "Func_ID  Func_Name    Count   Avg Exec(us)  Avg Latency(us)   Exec%   \
             Avg Head OH(us)  Avg Tail OH(us)  Avg Prop(us)  Avg Local(us)"
        )
    }

    fn write_summary(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rate, total, executions) =
            (self.capture.clock.rate, &self.total, &self.capture.executions);
        let [exec, latency] = [total.exec, total.latency].map(|sum| cell(sum.total_us(rate)));
        writeln!(f, "{:<21} {:>5}   {exec:>12}  {latency:>15}", "TOTAL", total.exec.count)?;

        let length = |span: Span| microseconds(span.length().into(), rate);
        let scheduled = executions.iter().filter_map(|execution| execution.scheduled);
        if let Some(span) = scheduled.reduce(Span::hull) {
            let us = length(span);
            writeln!(f, "\nTotal Test Time: {us:.2} us (from earliest dispatch to latest finish)")?;
        } else if let Some(span) = executions.iter().map(KernelExecution::extent).reduce(Span::hull)
        {
            let ends = "from earliest AICore receive to latest AICore end";
            writeln!(f, "\nAICore Observed Span: {:.2} us ({ends})", length(span))?;
        }
        if let Some(percent) = total.exec_percent() {
            let means = [total.scheduled_exec, total.latency];
            let [exec, latency] = means.map(|sum| cell(sum.mean_us(rate)));
            writeln!(f, "\n--- Task execution vs Scheduler overhead ---")?;
            writeln!(
                f,
                "  Per-task (all):  Avg Exec = {exec} us,  \
                 Avg Latency (dispatch->finish) = {latency} us,  Exec/Latency = {percent:.2}%"
            )?;
        }
        writeln!(f, "{:=<CLOSING_WIDTH$}", "")
    }
}

impl fmt::Display for KernelTable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_heading(f)?;
        writeln!(f, "{:-<WIDTH$}", "")?;
        for (&(func_id, name), row) in &self.rows {
            let (func_id, count) = (func_id.map_or(-1, i64::from), row.exec.count);
            let name = plain(name);
            let [exec, latency, head, tail, propagation, setup] =
                [row.exec, row.latency, row.head, row.tail, row.propagation, row.setup]
                    .map(|sum| cell(sum.mean_us(self.capture.clock.rate)));
            let percent = row.exec_percent().map_or("-".to_owned(), |share| format!("{share:.1}%"));
            writeln!(
                f,
                "{func_id:<8} {name:<12} {count:>5}   {exec:>12}  {latency:>15}  {percent:>6}   \
                 {head:>15}  {tail:>15}  {propagation:>12}  {setup:>13}"
            )?;
        }
        writeln!(f, "{:-<WIDTH$}", "")?;
        self.write_summary(f)
    }
}

/// A time that was not recorded is a dash, never a zero.
fn cell(us: Option<f64>) -> String {
    us.map_or("-".to_owned(), |us| format!("{us:.2}"))
}
