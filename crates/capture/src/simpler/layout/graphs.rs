//! Which graph pass serves which timing pass. On hardware pypto runs a program twice, and some
//! versions leave the two passes in different folders.

use std::collections::{BTreeMap, HashMap};

use super::folder::Folder;

/// For each of one rank's folders, the other folder that holds its graph.
pub(super) fn graph_folders(folders: &[Folder]) -> Vec<Option<usize>> {
    let mut graph_folders = vec![None; folders.len()];
    let mut runs = BTreeMap::<_, Vec<_>>::new();
    let mut without_sidecar = Vec::new();
    for (index, folder) in folders.iter().enumerate() {
        match folder.identity().map(|sidecar| &sidecar.submission) {
            Some(it) => {
                runs.entry((it.run_id, &it.owner)).or_default().push((it.capture_index, index))
            }
            None if folder.has_records() || folder.graph().is_some() => without_sidecar.push(index),
            None => {}
        }
    }

    // Without sidecars, only one graph and one timing capture are known to belong together.
    if let [first, second] = without_sidecar[..] {
        for (graph, timing) in [(first, second), (second, first)] {
            if is_graph_pass(&folders[graph]) && lacks_graph(&folders[timing]) {
                graph_folders[timing] = Some(graph);
            }
        }
    }

    let mut runs: Vec<_> = runs.into_values().collect();
    runs.iter_mut().for_each(|run| run.sort_unstable());
    let programs = |run: &[(u64, usize)]| -> Option<Vec<&str>> {
        run.iter().map(|&(_, index)| folders[index].identity()?.digest.as_deref()).collect()
    };
    let mut graph_runs = HashMap::<_, Vec<_>>::new();
    for (order, run) in runs.iter().enumerate() {
        if run.iter().all(|&(_, index)| is_graph_pass(&folders[index])) {
            graph_runs.entry(programs(run)).or_default().push(order);
        }
    }
    graph_runs.remove(&None);
    for (order, run) in runs.iter().enumerate() {
        let Some(alike) = graph_runs.get(&programs(run)) else { continue };
        // The nearest earlier run of the same programs, or else the first later one.
        let nearest = alike[alike.partition_point(|&other| other < order).saturating_sub(1)];
        for (&(_, timing), &(_, graph)) in run.iter().zip(&runs[nearest]) {
            if lacks_graph(&folders[timing]) {
                graph_folders[timing] = Some(graph);
            }
        }
    }
    graph_folders
}

fn is_graph_pass(folder: &Folder) -> bool {
    folder.graph().is_some() && !folder.has_records()
}

pub(super) fn lacks_graph(folder: &Folder) -> bool {
    folder.graph().is_none() && folder.has_records()
}
