//! Tasks that may wait for other ranks.

use super::TaskId;

/// A task whose arguments or name suggest that it waits for other ranks, without proving it.
///
/// The n-th candidate of one name on each rank are taken together. They become a link only if
/// their times confirm that, since a local kernel can have the same arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitCandidate {
    /// The task that would notify the other ranks. In a barrier it is the waiting task itself.
    pub sends: TaskId,
    /// The task that would wait.
    pub waits: TaskId,
    /// How many ranks would take part, where anything says.
    pub ranks: Option<u32>,
    /// Whether it is known to be a barrier, so that only its members are in question.
    pub is_barrier: bool,
}
