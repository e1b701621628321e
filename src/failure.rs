//! What stops the work, and the exit codes.

use std::io;
use std::path::{Path, PathBuf};

use swimlane_capture::ReadError;
use swimlane_report::{Judgement, Report, Status, plain};

/// Something that stops the work before or outside any one dispatch.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    NoCaptures(ReadError),
    #[error("cannot write {}: {cause}. {remedy}.", path.display())]
    Write { path: PathBuf, cause: String, remedy: &'static str },
    #[error("cannot open {}: {cause}. Drag the file into https://ui.perfetto.dev instead.", path.display())]
    Serve { path: PathBuf, cause: String },
    #[error("{0}")]
    Usage(String),
}

impl Failure {
    /// The system's refusal to write `path`.
    pub(crate) fn write(path: &Path, error: &io::Error) -> Self {
        let remedy = match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                "Free some space, or write elsewhere with `-o FILE`; a `.gz` ending compresses"
            }
            io::ErrorKind::NotFound => "Create its folder, or write elsewhere with `-o FILE`",
            _ => "Write elsewhere with `-o FILE` or `-o DIR/`",
        };
        Self::Write { path: path.to_owned(), cause: error.to_string(), remedy }
    }

    pub(crate) fn exit(&self) -> Exit {
        match self {
            Self::Read(_) | Self::NoCaptures(_) | Self::Write { .. } | Self::Serve { .. } => {
                Exit::Unreadable
            }
            Self::Usage(_) => Exit::Usage,
        }
    }
}

/// Sets what the command says if memory runs out while it works on `path` and `others` more files.
pub(crate) fn blame_memory_on(path: &Path, others: usize) {
    let cause = match others {
        0 => "it does not fit in memory".to_owned(),
        _ => format!("it does not fit in memory, as the largest of {} files", others + 1),
    };
    let remedy = "Allow more memory, choose fewer `--ranks`, or capture a shorter stretch";
    swimlane_memory::working_on(
        plain(&ReadError::new(path, cause, remedy).to_string()).into_owned(),
    );
}

/// How the command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exit {
    Done = 0,
    Unreadable = 1,
    Usage = 2,
    Refused = 3,
    Regressed = 4,
}

impl Exit {
    /// The lowest code of any dispatch that did not merge.
    pub(crate) fn of(report: &Report) -> Self {
        let codes = report.dispatches.iter().map(|dispatch| match dispatch.status {
            Status::Merged => Self::Done,
            Status::Refused => Self::Refused,
            Status::Failed => Self::Unreadable,
        });
        codes.fold(Self::Done, Self::and)
    }

    pub(crate) fn of_gate(judgement: &Judgement) -> Self {
        if judgement.passed() { Self::Done } else { Self::Regressed }
    }

    /// Of two outcomes, the lowest that is not success.
    pub(crate) fn and(self, other: Self) -> Self {
        if self == Self::Done || other == Self::Done { self.max(other) } else { self.min(other) }
    }
}
