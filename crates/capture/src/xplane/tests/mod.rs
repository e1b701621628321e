//! Tests on files built to the schema, and on the public captures.

mod build;
mod events;
mod finding;
mod linking;
mod public;

use std::path::{Path, PathBuf};

use swimlane_model::{Capture, Note};

use crate::{DispatchCaptures, Inventory, ReadError, ReadOptions, discover};
use build::SpaceBuilder;

fn inventory(paths: &[PathBuf]) -> Inventory {
    discover(paths, &ReadOptions::default()).unwrap()
}

/// Reads all that is at `path` as one dispatch.
fn read_all(path: &Path, options: &ReadOptions) -> Result<DispatchCaptures, ReadError> {
    let runs = discover(&[path.to_owned()], options)?.runs;
    assert_eq!(runs.len(), 1);
    runs[0].read(&Vec::from_iter(0..runs[0].sources.len()))
}

/// Reads `spaces` as processes 0, 1... of one run.
fn load(spaces: impl IntoIterator<Item = SpaceBuilder>) -> DispatchCaptures {
    let folder = tempfile::tempdir().unwrap();
    for (process, space) in spaces.into_iter().enumerate() {
        let space = space.host(&format!("host-{process}"));
        space.write(&folder.path().join(format!("proc{process}/a.xplane.pb")));
    }
    read_all(folder.path(), &ReadOptions::default()).unwrap()
}

fn load_one(space: SpaceBuilder) -> Capture {
    load([space]).captures.remove(0)
}

fn codes(notes: &[Note]) -> Vec<&str> {
    notes.iter().map(|note| note.code.name()).collect()
}
