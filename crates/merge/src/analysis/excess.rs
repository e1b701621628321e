//! How much longer a rank took than a typical one, over the whole dispatch.
//!
//! This is coarser than comparing the stretch before each link, since ranks that are slow in turn
//! cancel out. But it needs no two ranks to be at the same place in their programs.

use swimlane_clock::{Span, Time, lower_median};

use super::history::History;
use super::profile::Profile;
use super::window::Window;
use super::{IN_STEP_NS, Loss, StartSkew};
use crate::Lead;

/// A rank overlaps its waits if compute hides more than this fraction of what shows.
const HIDDEN_DIVISOR: i64 = 10;

/// One rank against the typical one. A part is negative where it gained.
#[derive(Default)]
pub(super) struct Excess {
    /// Against the rank that started second-last, since ranks that are late together have no lead.
    pub(super) launch_ns: i64,
    pub(super) compute_ns: i64,
    pub(super) idle_ns: i64,
}

/// The typical rank, and the time over which the others are compared with it.
pub(super) struct Yardstick<'a> {
    pub(super) history: &'a History<'a>,
    pub(super) profiles: &'a [Profile<'a>],
    window: Window,
    typical: Option<usize>,
    /// The rank that started last, and by how much.
    late_start: Option<(usize, i64)>,
    overlaps: Vec<bool>,
}

impl<'a> Yardstick<'a> {
    pub(super) fn new(
        history: &'a History<'a>,
        profiles: &'a [Profile<'a>],
        start: Option<&StartSkew>,
    ) -> Self {
        let overlaps = (profiles.iter().zip(history.times)).map(|(profile, time)| {
            let hidden_ns = time.span.map_or(0, |span| profile.hidden_wait(span));
            hidden_ns > IN_STEP_NS.max(time.exposed_wait_ns / HIDDEN_DIVISOR)
        });
        let window = Window::new(history, profiles);
        // Where ranks are loosely placed, a drawn lead alone is no evidence.
        let is_borne_out = |lead: Lead| lead.bounds.min_ns > Some(lead.estimate_ns / 2);
        let late_start = start.filter(|start| is_borne_out(start.lead));
        let late_start = late_start.map(|start| (start.last, start.lead.estimate_ns));
        let overlaps = overlaps.collect();
        let this = Self { history, profiles, window, typical: None, late_start, overlaps };
        let busy = |rank: usize| Some((profiles[rank].own(this.window(rank)?).busy(), rank));
        let typical = lower_median((0..profiles.len()).filter_map(busy)).map(|(_, rank)| rank);
        Self { typical, ..this }
    }

    /// Whether `rank` goes on computing while it waits, so that a link does not show where in its
    /// program it is.
    pub(super) fn overlaps(&self, rank: usize) -> bool {
        self.overlaps[rank]
    }

    /// Whether the stages of a pipeline can be compared.
    pub(super) fn fits_stages(&self) -> bool {
        !matches!(self.window, Window::Shared(_))
    }

    /// Whether a rank's first kernel is its launch, and not just the first that it recorded.
    pub(super) fn shows_launch(&self) -> bool {
        matches!(self.window, Window::Whole)
    }

    /// `is_alike` says that `rank` runs the same kernels as its peers.
    pub(super) fn excess(&self, rank: usize, is_alike: bool) -> Excess {
        let spent = |rank: usize| Some(self.profiles[rank].own(self.window(rank)?));
        let Some((own, typical)) = spent(rank).zip(self.typical.and_then(spent)) else {
            return Excess::default();
        };
        let more = own.less(typical);
        // A side kernel can keep a waiting peer as busy as the rank that it waits for.
        let losses = if is_alike { self.losses(rank) } else { Vec::new() };
        let worst_ns = losses.first().map(|loss| loss.late_ns - loss.peer_ns);
        let late_start = self.late_start.filter(|&(last, _)| last == rank && self.shows_launch());
        Excess {
            launch_ns: late_start.map_or(0, |(_, ns)| ns),
            compute_ns: worst_ns.map_or(more.compute, |worst| worst.max(more.compute)),
            idle_ns: more.idle,
        }
    }

    /// The kernels that took longer on `rank`, the worst first.
    pub(super) fn losses(&self, rank: usize) -> Vec<Loss> {
        let kernels = |rank: usize| Some(self.profiles[rank].kernels(self.window(rank)?));
        let both = kernels(rank).zip(self.typical.and_then(kernels));
        both.map(|(own, typical)| Loss::between(&own, &typical)).unwrap_or_default()
    }

    fn window(&self, rank: usize) -> Option<Span<Time>> {
        self.history.times[rank].span.map(|whole| match self.window {
            Window::Whole => whole,
            Window::Aligned(part) | Window::Shared(part) => part,
        })
    }
}
