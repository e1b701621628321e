//! Each rank's totals and kernel table.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rayon::prelude::*;
use swimlane_model::{Capture, RecordCounts};
use swimlane_timeline::{AlignedCapture, RankTime, Timeline};

use crate::{Clock, Kernel, Rank, RankId, Rows};

pub(super) fn all(timeline: &Timeline) -> Vec<Rank> {
    let ranks: Vec<_> = timeline.ranks().zip(&timeline.analysis.ranks).collect();
    let linked = !timeline.links.is_empty();
    ranks.into_par_iter().map(|((id, placed), time)| one(id.into(), placed, time, linked)).collect()
}

fn one(id: RankId, placed: &AlignedCapture, time: &RankTime, linked: bool) -> Rank {
    let if_it_ran = |ns: i64| time.span.map(|_| ns);
    let parts = [time.compute_ns, time.exposed_wait_ns, time.idle_ns];
    let unrecorded = placed.capture.unrecorded.iter().map(|span| span.length());
    Rank {
        id,
        file: placed.capture.path.display().to_string(),
        host: placed.capture.host.clone(),
        stage: time.stage,
        hint: placed.capture.hint.map(Into::into),
        clock: placed.bound.map(|b| Clock { earlier_ns: b.earlier_ns, later_ns: b.later_ns }),
        evidence: placed.evidence.iter().map(|&kind| kind.into()).collect(),
        correction_ns: placed.correction_ns,
        kernel_rows: rows(&placed.capture.kernel_rows),
        records: rows(&placed.capture.records),
        start_ns: time.span.map(|span| span.start.ns()),
        span_ns: if_it_ran(parts.into_iter().fold(0, i64::saturating_add)),
        compute_ns: if_it_ran(time.compute_ns),
        collective_ns: if_it_ran(time.collective_ns),
        exposed_wait_ns: if_it_ran(time.exposed_wait_ns),
        idle_ns: if_it_ran(time.idle_ns),
        unrecorded_ns: placed.capture.clock.rate.ns(unrecorded.fold(0, i64::saturating_add)),
        wait_ns: time.waits.iter().map(|&(_, ns)| ns).fold(0, i64::saturating_add),
        waits: time.waits.len() as u64,
        cost_ns: linked.then_some(time.cost_ns),
        excess_ns: time.excess_ns.clone(),
        kernels: kernels(&placed.capture, time),
    }
}

fn rows(counts: &RecordCounts) -> Rows {
    let left_out = counts.left_out.iter().map(|(&reason, &count)| (reason.into(), count));
    Rows { read: counts.read, drawn: counts.drawn, left_out: left_out.collect() }
}

/// One row for each name, since function ids change on recompiling.
fn kernels(capture: &Capture, time: &RankTime) -> Vec<Kernel> {
    let mut is_wait = vec![false; capture.tasks.len()];
    for (task, _) in &time.waits {
        is_wait[task.index()] = true;
    }
    let mut by_id = vec![Durations::default(); capture.kernels.len()];
    for run in capture.executions.iter() {
        let ns = capture.clock.rate.ns(run.span.length());
        by_id[run.kernel.index()].add(Durations::of(ns, is_wait[run.task.index()]));
    }
    let mut by_name = BTreeMap::<_, Durations>::new();
    for (kernel, durations) in capture.kernels.iter().zip(by_id).filter(|(_, d)| d.count > 0) {
        by_name.entry(&capture.strings[kernel.name]).or_default().add(durations);
    }
    let mut kernels: Vec<_> = by_name.into_iter().map(|(name, all)| all.row(name)).collect();
    kernels.sort_by_key(|kernel| Reverse(kernel.total_exec_ns));
    kernels
}

/// Exact sums over some durations, so that the order of rows cannot change a result.
#[derive(Clone, Copy, Default)]
struct Durations {
    count: u64,
    sum: u128,
    squares: u128,
    min: i64,
    max: i64,
    waits: bool,
}

impl Durations {
    fn of(ns: i64, waits: bool) -> Self {
        let sum = u128::from(ns.unsigned_abs());
        Self { count: 1, sum, squares: sum * sum, min: ns, max: ns, waits }
    }

    fn add(&mut self, other: Self) {
        self.min = if self.count == 0 { other.min } else { self.min.min(other.min) };
        self.max = self.max.max(other.max);
        self.count += other.count;
        self.sum += other.sum;
        self.squares = self.squares.saturating_add(other.squares);
        self.waits |= other.waits;
    }

    fn row(self, name: &str) -> Kernel {
        let ns = |value: u128| i64::try_from(value).unwrap_or(i64::MAX);
        let count = u128::from(self.count.max(1));
        let (mean, rest) = (self.sum / count, self.sum % count);
        // The sum of squares about the rounded-down mean, which is off by under a nanosecond.
        let scatter = self.squares.saturating_sub(mean.saturating_mul(self.sum + rest));
        Kernel {
            name: name.into(),
            count: self.count,
            mean_exec_ns: ns((self.sum + count / 2) / count),
            stddev_exec_ns: ns((scatter / count).isqrt()),
            min_exec_ns: self.min,
            max_exec_ns: self.max,
            total_exec_ns: ns(self.sum),
            waits: self.waits,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(durations: &[i64]) -> [i64; 5] {
        let mut all = Durations::default();
        durations.iter().for_each(|&ns| all.add(Durations::of(ns, false)));
        let row = all.row("k");
        [row.mean_exec_ns, row.stddev_exec_ns, row.min_exec_ns, row.max_exec_ns, row.total_exec_ns]
    }

    #[test]
    fn statistics_are_exact_however_long_the_kernels() {
        assert_eq!(row(&[200, 400, 400, 400, 500, 500, 700, 900]), [500, 200, 200, 900, 4000]);
        let hour = 3_600_000_000_000;
        assert_eq!(row(&[hour, hour + 21])[1], 10);
        assert_eq!(row(&[i64::MAX; 8])[4], i64::MAX);
    }
}
