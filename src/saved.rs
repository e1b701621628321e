//! Reports that were saved as JSON, as inputs.

use std::fs;
use std::path::{Path, PathBuf};

use swimlane_capture::{ReadError, read_text, text_head};
use swimlane_report::{Report, SCHEMA_VERSION};

/// The saved reports at `path`: that file, or those directly in that folder.
pub(crate) fn reports_at(path: &Path) -> Vec<PathBuf> {
    if path.is_file() {
        return Vec::from_iter(is_report(path).then(|| path.to_owned()));
    }
    let entries = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    entries.filter(|file| is_report(file)).collect()
}

/// A report is told by its `dispatches`, since sidecars have a `schema_version` too.
fn is_report(path: &Path) -> bool {
    let head = text_head(path);
    head.trim_start().starts_with('{') && head.contains("\"dispatches\"")
}

pub(crate) fn read(path: &Path) -> Result<Report, ReadError> {
    let remedy = "Save it again with `swimlane-merge report --format json`";
    let report: Report = serde_json::from_str(&read_text(path)?)
        .map_err(|error| ReadError::new(path, format!("not a whole report: {error}"), remedy))?;
    if report.schema_version > SCHEMA_VERSION {
        let cause = format!("the report has schema version {}", report.schema_version);
        return Err(ReadError::new(path, cause, "Upgrade swimlane-merge"));
    }
    Ok(report)
}
