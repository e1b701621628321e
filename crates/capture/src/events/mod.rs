//! What the profilers of GPUs and NPUs have in common: events that nest on threads and streams, and
//! launches that lead from the one to the other.
//!
//! A format fills a [`Trace`](trace::Trace) from its own kind of file. [`capture`] then finds the
//! tasks, the calls and the host's events in that, in the same way for all of them.

pub(crate) mod call_args;
mod communication;
mod convert;
pub(crate) mod distributed;
pub(crate) mod table_rows;
pub(crate) mod trace;

pub(crate) use self::convert::capture;
