//! Every number that the analysis depends on. Most are shares of the job's own times.

/// A cost under this share of the job is no finding.
pub const MINOR: f64 = 0.03;
/// Ranks that are all late in turn, and none beyond the others' scatter, must cost this share.
pub(crate) const ALL_IN_TURN: f64 = 0.15;
/// A rank is late if its excess is this many times the ranks' scatter.
pub(crate) const BEYOND_SCATTER: f64 = 4.0;
/// A rank joins a finding if its excess is at least this share of the worst rank's.
pub(crate) const SHARE_OF_WORST: f64 = 0.25;
/// A place counts as a rank's worst if it loses this share of what it loses in the very worst.
pub(crate) const AS_BAD: f64 = 0.75;
/// How many sets of ranks are priced, which keeps the work linear in the number of ranks.
pub(crate) const PRICED_SETS: usize = 6;
/// A transfer that takes this many times as long as its like is slow.
pub(crate) const SLOW_TRANSFER: f64 = 2.0;

/// A wait is over within this share of its length of the thing that it waited for.
pub(crate) const PROMPT: f64 = 0.1;
/// A task may be recorded as starting this share of a length before what it follows has ended.
pub(crate) const OVERLAP: f64 = 0.01;
/// A gap is checked for being an unrecorded wait if it is this share of the job.
pub(crate) const LONG_GAP: f64 = 0.005;
/// How many earlier tasks a guessed edge is looked for among.
pub(crate) const NEIGHBOURS: usize = 4;
/// How many nodes, callers or stages any other search looks at, which keeps the whole linear.
pub(crate) const MAX_STEPS: usize = 128;

/// A wait whose signal has already come still takes about a microsecond. Less than this is no wait.
pub(crate) const NOTICEABLE_NS: i64 = 2_000;
/// Ranks that are within this of each other are in step, and a shorter wait changes no pace.
pub(crate) const IN_STEP_NS: i64 = 10_000;
/// The margin that is still small for a collective whose members' durations point to one rank.
pub(crate) const SMALL_MARGIN_NS: i64 = 50_000;
/// A call on the host that is shorter than this did not block.
pub(crate) const BLOCKED_NS: f64 = 100_000.0;
/// A call that some rank never joins is a hang if it lasts this long, or a tenth and half the job.
pub(crate) const HANG_NS: f64 = 1e10;
