//! Why an input could not be read.

use std::io;
use std::path::{Path, PathBuf};

/// An input that could not be read: the file, the cause and the remedy.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}: {cause}. {remedy}.", path.display())]
pub struct ReadError {
    /// The file or folder at fault.
    pub path: PathBuf,
    /// What is wrong with it: a clause with no full stop.
    pub cause: String,
    /// What to do about it: a sentence with no full stop.
    pub remedy: String,
    /// The other files of the same dispatch that could not be read either.
    pub also_unreadable: Vec<PathBuf>,
}

impl ReadError {
    /// An error in `path`.
    pub fn new(path: &Path, cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            path: path.to_owned(),
            cause: cause.into(),
            remedy: remedy.into(),
            also_unreadable: Vec::new(),
        }
    }

    /// The system's refusal to open or read `path`.
    pub fn io(path: &Path, error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::new(path, "no such file or folder", "Check the path"),
            io::ErrorKind::PermissionDenied => {
                Self::new(path, "permission denied", "Make it readable, or work on a copy")
            }
            io::ErrorKind::OutOfMemory => Self::new(
                path,
                "it does not fit in memory",
                "Capture a shorter stretch, or work on a machine with more",
            ),
            _ => Self::new(path, error.to_string(), "Check that it can be read"),
        }
    }
}
