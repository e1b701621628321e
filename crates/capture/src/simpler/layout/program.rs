//! The files that describe the program of a capture: its graph and its kernels' names.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::folder::Folder;
use super::listing::Disk;
use super::names;
use super::place::stays_inside;
use crate::discover::path_hints::{name, parent, real};
use crate::read_text;
use crate::simpler::content::ProgramFiles;

const KERNEL_CONFIG: &str = "kernel_config.py";

/// pypto's build folder, which holds the run's folder `root` and the programs' sources.
pub(super) fn build_folder(root: &Path) -> Option<PathBuf> {
    let is_pypto = name(root) == "dfx_outputs" || name(&real(root)) == "dfx_outputs";
    Some(parent(root)).filter(|build| is_pypto || build.join("next_levels").is_dir())
}

/// The `kernel_config.py` of `program` in `build`, or of the only program there is.
fn kernel_config(build: &Path, program: Option<&str>, disk: &mut Disk) -> Option<PathBuf> {
    let programs = build.join("next_levels");
    let dir = match (program, &disk.list(&programs).folders[..]) {
        (_, []) => build.to_owned(),
        (Some(program), _) => programs.join(program),
        (None, [only]) => only.clone(),
        (None, _) => return None,
    };
    Some(dir.join(KERNEL_CONFIG)).filter(|path| stays_inside(path, build))
}

/// The program's name and files, for the records in `folder` and the graph pass in `graph_pass`.
pub(super) fn describe(
    folder: &Folder,
    graph_pass: Option<&Folder>,
    build: Option<&Path>,
    disk: &mut Disk,
) -> (Option<String>, ProgramFiles) {
    let place = &folder.place;
    // In a nested layout pypto writes into its own dK, two levels above the runtime's.
    let outer = place.around().nth(2).filter(|dir| *dir != place.root).map(|dir| disk.list(dir));
    let beside =
        [Some(&folder.listing), graph_pass.map(|graph_pass| &graph_pass.listing), outer.as_ref()];
    let nearest = |wanted| beside.iter().flatten().find_map(|listing| listing.file(wanted));

    let marker = folder.listing.file(names::TIMING_PROGRAM).or_else(|| nearest(names::PROGRAM));
    let program = marker.and_then(|path| program_name(path));
    let name_maps = (beside.iter().flatten().map(|listing| listing.name_maps.clone()))
        .chain(place.around().map(|dir| disk.list(dir).name_maps.clone()))
        .find(|maps| !maps.is_empty());
    let context = ProgramFiles {
        rank: place.rank.or(folder.identity().map(|sidecar| sidecar.rank)).unwrap_or_default(),
        deps: nearest(names::GRAPH).cloned(),
        name_maps: name_maps.unwrap_or_default(),
        kernel_config: build.and_then(|build| kernel_config(build, program.as_deref(), disk)),
    };
    (program, context)
}

/// The name of the pypto program that the marker at `path` gives.
fn program_name(path: &Path) -> Option<String> {
    #[derive(Deserialize)]
    struct Marker {
        program: String,
    }
    let marker: Marker = serde_json::from_str(&read_text(path).ok()?).ok()?;
    Some(marker.program)
}
