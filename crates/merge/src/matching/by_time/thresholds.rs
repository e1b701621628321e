//! Every number that the search for waits depends on.

/// A wait that finds its signals there is over within this time.
pub(super) const SATISFIED_NS: i64 = 5_000;
/// Lengths that differ by less than this are equal.
pub(super) const NOTICEABLE_NS: i64 = 2_000;
/// No two ranks leave a wait more exactly together than this, so agreement beyond it earns nothing.
pub(super) const RESOLUTION_NS: i64 = 250;
/// A wait leaves the ranks at least this many times closer together than it found them.
pub(super) const CLOSER: i64 = 3;

/// The odds against chance that confirm a kernel that is proposed, and varies widely.
pub(super) const ODDS_IF_PROPOSED: f64 = 20.0;
/// Those for any other kernel that varies widely, for each such kernel that is tried.
pub(super) const ODDS_IF_VARYING: f64 = 200.0;
/// Those for a kernel whose variation may be noise, for each kernel that is tried.
pub(super) const ODDS_OTHERWISE: f64 = 1e6;

/// A kernel that nothing proposes is tried if its unevenness is this share of the job, in percent.
pub(super) const TRIED_PERCENT: i64 = 1;
/// An unconfirmed one is suspected if it is this share, which could change the answer.
pub(super) const SUSPECTED_PERCENT: i64 = 3;
/// How many kernels are tried in pairs, which keeps the search linear in the number of tasks.
pub(super) const PAIRED_KERNELS: usize = 8;
