//! The clock offsets that the barriers paired so far show, by which later channels are judged.

/// Sets of ranks, each with its clocks' offsets from that of one member.
pub(super) struct ClockOffsets {
    /// By rank, its set and how far its clock is ahead there.
    places: Vec<(usize, i64)>,
    sets: Vec<Vec<usize>>,
}

impl ClockOffsets {
    pub(super) fn new(ranks: usize) -> Self {
        Self {
            places: (0..ranks).map(|at| (at, 0)).collect(),
            sets: (0..ranks).map(|at| vec![at]).collect(),
        }
    }

    pub(super) fn ahead(&self, at: usize) -> i64 {
        self.places[at].1
    }

    pub(super) fn are_tied(&self, a: usize, b: usize) -> bool {
        self.places[a].0 == self.places[b].0
    }

    /// Notes that the clock of `b` is `by` ahead of that of `a`, unless their offset is known.
    pub(super) fn tie(&mut self, a: usize, b: usize, by: i64) {
        let ((kept, a_ahead), (moved, b_ahead)) = (self.places[a], self.places[b]);
        if kept == moved {
            return;
        }
        // Moving the smaller set keeps the total work near-linear.
        if self.sets[kept].len() < self.sets[moved].len() {
            return self.tie(b, a, by.saturating_neg());
        }
        let change = a_ahead.saturating_add(by).saturating_sub(b_ahead);
        for at in std::mem::take(&mut self.sets[moved]) {
            self.places[at] = (kept, self.ahead(at).saturating_add(change));
            self.sets[kept].push(at);
        }
    }
}
