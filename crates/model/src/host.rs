//! What the host did on the threads that run the program and launch its work.

use swimlane_clock::Span;

use crate::strings::Sym;
use crate::table::Id;

/// The index of a [`HostEvent`].
pub type HostEventId = Id<HostEvent>;

/// An operator, a call or a stretch of the program, on the capture's own clock.
#[derive(Clone, Copy, Debug)]
pub struct HostEvent {
    /// Its name, without what differs between ranks, such as an address.
    pub name: Sym,
    /// When it ran.
    pub span: Span,
    /// What it is.
    pub kind: HostEventKind,
}

/// What a [`HostEvent`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostEventKind {
    /// An operator of the framework.
    Operator,
    /// A stretch that the program or a library marked with a name.
    Annotation,
    /// A Python function.
    Frame,
    /// A call into the device's runtime, such as a launch.
    Runtime,
    /// A call that returns only when a device or a worker thread is done.
    Synchronize,
}
