//! Whether every rank is bounded against the rest, and what follows if not.
//!
//! Ranks 0 and 1 may share barriers, and ranks 2 and 3 too, with nothing between the two pairs. If
//! all four read one host's wall clock, that places them, with a warning. Otherwise they are
//! refused.

use swimlane_clock::words::duration;
use swimlane_clock::{ClockId, Placement, Solution};
use swimlane_model::{Capture, ClockKind, Code, Note};

use super::{explain, rank};
use crate::{Refusal, wording};

pub(super) struct BoundCheck<'a> {
    pub(super) ranks: &'a [Capture],
    pub(super) own: &'a [ClockId],
    pub(super) solution: &'a Solution,
    pub(super) placement: &'a Placement,
}

impl BoundCheck<'_> {
    /// Refuses ranks that are not bounded against the rest. Wall clocks of one host need no bound,
    /// and get a warning. `uses_unrecorded_links` says that some links are not recorded facts.
    pub(super) fn require(
        &self,
        disproved: &[String],
        uses_unrecorded_links: bool,
        earlier_notes: &[Note],
    ) -> Result<Option<Note>, Refusal> {
        let Self { ranks, own, solution, .. } = *self;
        let tied_to = |fixed: usize| {
            (0..own.len()).filter(move |&at| at == fixed || solution.tied(own[fixed], own[at]))
        };
        // If the first rank is the odd one out, blame it and not all the others.
        let Some(fixed) = (0..own.len().min(2)).rev().max_by_key(|&at| tied_to(at).count()) else {
            return Ok(None);
        };
        let tied: Vec<_> = tied_to(fixed).collect();
        if tied.len() == ranks.len() {
            return Ok(None);
        }
        // What logs of calls show rests on no clock, and a job that hung may have left no link.
        if ranks.iter().all(|capture| capture.call_log.is_some()) {
            let message = "no links bound every rank, and the captures name no host. The ranks are \
                           drawn by their wall clocks, which may be any distance apart; the \
                           answer does not depend on that";
            return Ok(Some(Note::warning(Code::WallClockOnly, message)));
        }
        let on_one_wall_clock = |capture: &Capture| {
            capture.clock.kind == ClockKind::Wall
                && capture.host.is_some()
                && capture.host == ranks[0].host
        };
        if ranks.iter().all(on_one_wall_clock) {
            let moves: Vec<_> = (0..ranks.len()).map(|at| self.moved_ns(at)).collect();
            // If some inferred links proved false and the rest contradict the host's one clock,
            // the rest are likely false too, and must not move a rank.
            if !uses_unrecorded_links || disproved.is_empty() || moves.iter().all(|&ns| ns == 0) {
                return Ok(Some(self.wall_clock_only(&moves)));
            }
        }
        let unbounded = ranks.iter().enumerate().filter(|(at, _)| tied.binary_search(at).is_err());
        let unbounded: Vec<_> = unbounded.map(|(_, capture)| capture).collect();
        Err(explain::unplaced(&unbounded, rank(&ranks[fixed]), disproved, earlier_notes))
    }

    /// The most by which a rank is drawn away from its own wall clock.
    fn moved_ns(&self, at: usize) -> u64 {
        let (capture, mapping) = (&self.ranks[at], self.placement.mapping(self.own[at]));
        let spans = capture.tasks.iter().filter_map(|task| task.span).chain(capture.clock.extent);
        let times = spans.flat_map(|span| [span.start, span.end]);
        let moves = times.map(|it| mapping.time(it).ns().abs_diff(capture.clock.rate.ns(it.0)));
        moves.max().unwrap_or(0)
    }

    fn wall_clock_only(&self, moves: &[u64]) -> Note {
        let moved = self.ranks.iter().zip(moves).filter(|&(_, &ns)| ns > 0);
        let moved: Vec<_> = moved.map(|(capture, _)| rank(capture)).collect();
        let message = match moves.iter().max().filter(|_| !moved.is_empty()) {
            None => "no links bound every rank, so the ranks stand where their host's wall clock \
                     put them; that states no error, and neither can we"
                .to_owned(),
            Some(&most) => format!(
                "no links bound every rank, so their host's wall clock places them, and that \
                 states no error. The links that there are contradict it, and moved {} by up to \
                 {}; ranks with no link between them may be misplaced by as much or more",
                wording::ranks(&moved),
                duration(most),
            ),
        };
        Note::warning(Code::WallClockOnly, message)
    }
}
