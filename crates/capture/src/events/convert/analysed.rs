//! A trace with its structure worked out.

use super::arrows::Arrows;
use super::nesting::Nesting;
use super::tasks::Tasks;
use crate::events::trace::Trace;

/// A trace, what lies inside what, which launch made which kernel, and which records are tasks.
pub(super) struct Analysed<'t> {
    pub(super) trace: &'t Trace,
    pub(super) nesting: Nesting<'t>,
    pub(super) arrows: Arrows,
    pub(super) tasks: Tasks,
}
