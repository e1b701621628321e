//! From the user's paths to runs and their profiling windows, for every format.
//!
//! [`walk`] lists the files, and a format's probe gives each capture an [`identity`], with the help
//! of [`path_hints`]. [`runs`] sorts the captures into runs by their folders. Within a run, [`group`]
//! leaves out copies, asks [`windows`] and [`replicas`] which files were recorded together, and has
//! [`ranks`] number those that record no rank. [`leftovers`] explains the files that no format took.

pub(crate) mod group;
pub(crate) mod identity;
pub(crate) mod leftovers;
pub(crate) mod order;
pub(crate) mod path_hints;
mod ranks;
mod replicas;
pub(crate) mod runs;
pub(crate) mod walk;
mod windows;
