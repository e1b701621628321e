//! The files of one capture, as `layout` found them.

use std::path::PathBuf;

use swimlane_model::Rank;

use super::content::ProgramFiles;
use super::sidecar::Sidecar;
use crate::ReadError;

/// Where the parts of one capture are.
pub(super) struct MemberFiles {
    /// The records file.
    pub(super) path: PathBuf,
    pub(super) retained: bool,
    pub(super) rank: Option<Rank>,
    pub(super) node: Option<u32>,
    /// Its folder and those above that, below the run's. A log in one is this rank's own.
    pub(super) folders: Vec<PathBuf>,
    pub(super) sidecar: Result<Option<Sidecar>, ReadError>,
    /// The hash of its program, or failing that the name.
    pub(super) program: Option<String>,
    pub(super) context: ProgramFiles,
}

impl MemberFiles {
    pub(super) fn identity(&self) -> Option<&Sidecar> {
        self.sidecar.as_ref().ok()?.as_ref()
    }

    /// Its rank's number. A capture with no rank counts as rank 0.
    pub(super) fn number(&self) -> u32 {
        self.rank.unwrap_or_default().number
    }
}
