//! Where a trace goes, and getting it there whole or not at all.

mod file;
mod guard;
mod names;

use std::path::Path;

pub(crate) use self::file::{detach, write};
pub(crate) use self::guard::OverwriteGuard;
pub(crate) use self::names::{combined_path, paths};

/// The encoding of a trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TraceFormat {
    Perfetto,
    ChromeJson,
}

impl TraceFormat {
    /// Chrome JSON for `.json` and `.json.gz`, else Perfetto.
    pub(crate) fn of(path: &Path) -> Self {
        let name =
            if ends_in(path, "gz") { path.file_stem().map_or(path, Path::new) } else { path };
        if ends_in(name, "json") { Self::ChromeJson } else { Self::Perfetto }
    }
}

fn ends_in(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(ending))
}
