//! The shifts of one rank's calls against another's that are worth weighing.
//!
//! Two ranks with 1,000 calls each have 1,999 shifts. Each is tried on its first 32 pairs, and only
//! the four steadiest and the one nearest to the clocks are then tried on all of them.

use super::fit::{CallTimes, Fit};

/// Every shift is tried on this many calls, and only the best on all, to keep the time linear.
const PROBE: usize = 32;
/// How many of the best by each measure are tried on all calls.
const FINALISTS: usize = 4;

/// The best shifts by each of the two measures.
pub(super) struct CandidateShifts {
    /// The one that needs the least correction of the clocks.
    pub(super) nearest: Option<Fit>,
    /// Those whose offset changes least, the steadiest first.
    pub(super) steadiest: Vec<Fit>,
    /// How many were tried. The best of many looks good by chance.
    pub(super) tried: usize,
}

impl CandidateShifts {
    pub(super) fn new(members: [&CallTimes<'_>; 2]) -> Self {
        let lengths = members.map(|member| member.all.len());
        let starts = (0..lengths[0]).map(|at| [at, 0]).chain((1..lengths[1]).map(|at| [0, at]));
        let mut probes: Vec<_> =
            starts.filter_map(|from| Some((from, Fit::new(members, from, PROBE)?))).collect();
        let in_full = |&(from, _): &([usize; 2], Fit)| Fit::new(members, from, usize::MAX);
        let by_steadiness = |a: &Fit, b: &Fit| {
            let [a, b] = [a, b].map(|fit| fit.mean_jitter().unwrap_or(f64::INFINITY));
            a.total_cmp(&b)
        };

        probes.sort_by_key(|(_, fit)| fit.correction());
        let nearest = probes.iter().take(FINALISTS).find_map(in_full);

        // The few calls at the edge of a window are often steady by chance.
        let shared = |from: &[usize; 2]| (lengths[0] - from[0]).min(lengths[1] - from[1]);
        probes.retain(|(from, _)| shared(from) >= (shared(&[0, 0]) / 2).min(PROBE));
        probes.sort_by(|(_, a), (_, b)| by_steadiness(a, b));
        let mut steadiest: Vec<_> = probes.iter().take(FINALISTS).filter_map(in_full).collect();
        steadiest.extend(nearest.filter(|it| steadiest.iter().all(|fit| fit.shift != it.shift)));
        steadiest.retain(|fit| fit.mean_jitter().is_some());
        steadiest.sort_by(by_steadiness);
        Self { nearest, steadiest, tried: probes.len() }
    }
}
