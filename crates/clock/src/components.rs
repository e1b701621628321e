//! Which clocks bound each other on both sides: the graph's strongly connected components.
//!
//! If A sends to B and B sends to A, the two are in one component. If B only sends to C, then C has
//! an earliest time but no latest one, and is a component of its own.

use std::collections::BTreeMap;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::graph::{EdgeIndex, Graph, Hub};
use crate::lists::Lists;

#[derive(Clone, Debug)]
pub(crate) struct Components {
    /// Each component's clocks, ascending. Components are in the order of their first clocks.
    pub(crate) clocks: Lists<usize>,
    pub(crate) of_clock: Vec<usize>,
    /// `None` for a hub that lies on no cycle.
    pub(crate) of_hub: Vec<Option<usize>>,
}

impl Components {
    /// The components that form through the chosen hubs, with the clock `apart` left on its own.
    pub(crate) fn new(graph: &Graph, uses: impl Fn(&Hub) -> bool, apart: Option<usize>) -> Self {
        let mut ties = DiGraph::<(), (), usize>::default();
        graph.clocks().for_each(|_| _ = ties.add_node(()));
        // Thousands of links join the same clocks, and one node does for them all.
        let mut patterns = BTreeMap::new();
        let node_of_hub = |(index, hub)| {
            let clocks = |edges: &EdgeIndex| -> Vec<_> {
                let members = &edges.of_hub[index];
                members.iter().map(|m| m.clock).filter(|&clock| Some(clock) != apart).collect()
            };
            let pattern = uses(hub).then(|| (clocks(&graph.starts), clocks(&graph.ends)))?;
            Some(*patterns.entry(pattern).or_insert_with_key(|(starts, ends)| {
                let node = ties.add_node(());
                ties.extend_with_edges(starts.iter().map(|&clock| (NodeIndex::new(clock), node)));
                ties.extend_with_edges(ends.iter().map(|&clock| (node, NodeIndex::new(clock))));
                node
            }))
        };
        let nodes: Vec<_> = graph.hubs.iter().enumerate().map(node_of_hub).collect();

        let mut components = kosaraju_scc(&ties);
        components.iter_mut().for_each(|component| component.sort_unstable());
        components.retain(|component| graph.clocks().contains(&component[0].index()));
        components.sort_unstable();
        let mut of_node = vec![None; ties.node_count()];
        let mut clocks = Lists::default();
        for (number, component) in components.iter().enumerate() {
            let members = component.iter().map(|node| node.index());
            members.clone().for_each(|node| of_node[node] = Some(number));
            clocks.push(members.filter(|node| graph.clocks().contains(node)));
        }
        Self {
            clocks,
            of_clock: of_node[graph.clocks()].iter().flatten().copied().collect(),
            of_hub: nodes.into_iter().map(|node| of_node[node?.index()]).collect(),
        }
    }

    /// Whether the edge between `clock` and `hub` lies inside a component.
    pub(crate) fn joins(&self, clock: usize, hub: usize) -> bool {
        self.of_hub[hub] == Some(self.of_clock[clock])
    }

    /// The component of `clock`, which includes it.
    pub(crate) fn peers(&self, clock: usize) -> &[usize] {
        &self.clocks[self.of_clock[clock]]
    }

    pub(crate) fn together(&self, a: usize, b: usize) -> bool {
        self.of_clock[a] == self.of_clock[b]
    }
}
