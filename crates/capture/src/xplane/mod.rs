//! XSpace files (`*.xplane.pb`) from JAX, TensorFlow and XProf.
//!
//! A file is one process, and so one rank. It has a plane for the host and one for each device; a
//! plane has a line for each thread or stream. `find` sorts files into profiling windows, and
//! `convert` turns one file into a capture.

mod calls;
mod catalog;
mod clock;
mod convert;
mod counters;
mod find;
mod flows;
mod hlo;
mod layout;
mod lines;
mod ops;
mod peek;
mod places;
mod reader;
#[cfg(test)]
mod tests;
mod wire;

pub(crate) use find::find;
