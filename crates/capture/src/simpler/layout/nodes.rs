//! The folders of a run that spans hosts.
//!
//! Each host writes below a `nodeN` folder. In a larger job those lie inside a `network1N` folder
//! for each group of hosts, and so on up to `network3N`. All of them together are one run.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::listing::Disk;
use crate::discover::order::natural_order;
use crate::discover::path_hints::{numbered, parent, real};

const NETWORK_LEVELS: [&str; 3] = ["network3", "network2", "network1"];

/// The folder of the whole run that the `node` folder is part of.
pub(super) fn run_folder(node: &Path) -> PathBuf {
    NETWORK_LEVELS.iter().rev().fold(parent(node), |dir, level| {
        let is_network = numbered(&dir, level).or_else(|| numbered(&real(&dir), level)).is_some();
        if is_network { parent(&dir) } else { dir }
    })
}

/// The number and the real path of every node folder of the run that `host_folder` is part of;
/// none if that is no node folder. Nodes have the numbers in their names, unless those restart in
/// each network. Then they are counted from 0, in the order of their paths.
pub(super) fn around(host_folder: &Path, disk: &mut Disk) -> Vec<(u32, PathBuf)> {
    let spellings = [host_folder.to_owned(), real(host_folder)];
    let Some(own) = spellings.iter().find(|dir| numbered(dir, "node").is_some()) else {
        return Vec::new();
    };
    let mut folders = disk.list(&run_folder(own)).folders.clone();
    for level in NETWORK_LEVELS {
        let networks: Vec<_> =
            folders.extract_if(.., |dir| numbered(dir, level).is_some()).collect();
        folders.extend(networks.iter().flat_map(|network| disk.list(network).folders.clone()));
    }
    folders.sort_by_cached_key(|dir| natural_order(dir));
    let node = |dir: &PathBuf| Some((numbered(dir, "node")?, real(dir)));
    let mut nodes: Vec<_> = folders.iter().filter_map(node).collect();
    if !nodes.iter().map(|(number, _)| number).all_unique() {
        nodes.iter_mut().zip(0..).for_each(|((number, _), position)| *number = position);
    }
    nodes
}
