//! Instants that are known only by what they must follow.
//!
//! A rank's program is written down from start to end without knowing when its peers will answer.
//! Once all are written, each instant is put as early as what it follows allows.

use std::ops::{Index, Range};

/// A moment in the job, such as the start of a kernel.
#[derive(Clone, Copy, Debug)]
pub(super) struct Instant(usize);

/// For each instant, those that must follow it, and by how many nanoseconds.
#[derive(Default)]
pub(super) struct Timing(Vec<Vec<(Instant, i64)>>);

impl Timing {
    /// An instant that follows nothing yet, and so lies at the job's start.
    pub(super) fn instant(&mut self) -> Instant {
        self.0.push(Vec::new());
        Instant(self.0.len() - 1)
    }

    /// An instant that is at least `ns` after `earlier`.
    pub(super) fn after(&mut self, earlier: Instant, ns: i64) -> Instant {
        let later = self.instant();
        self.order(earlier, ns, later);
        later
    }

    /// Keeps `later` at least `ns` after `earlier`.
    pub(super) fn order(&mut self, earlier: Instant, ns: i64, later: Instant) {
        self.0[earlier.0].push((later, ns));
    }

    /// The time of every instant, unless some must follow each other in a circle.
    pub(super) fn solve(&self, start_ns: i64) -> Option<Times> {
        let mut times = vec![start_ns; self.0.len()];
        let mut awaited = vec![0_usize; self.0.len()];
        self.0.iter().flatten().for_each(|(later, _)| awaited[later.0] += 1);
        let mut ready: Vec<_> = (0..self.0.len()).filter(|&it| awaited[it] == 0).collect();
        while let Some(earlier) = ready.pop() {
            for &(Instant(later), ns) in &self.0[earlier] {
                times[later] = times[later].max(times[earlier] + ns);
                awaited[later] -= 1;
                ready.extend((awaited[later] == 0).then_some(later));
            }
        }
        awaited.iter().all(|&count| count == 0).then_some(Times(times))
    }
}

/// The true time of each instant.
pub(super) struct Times(Vec<i64>);

impl Times {
    pub(super) fn span(&self, span: &Range<Instant>) -> Range<i64> {
        self[span.start]..self[span.end]
    }
}

impl Index<Instant> for Times {
    type Output = i64;

    fn index(&self, instant: Instant) -> &i64 {
        &self.0[instant.0]
    }
}
