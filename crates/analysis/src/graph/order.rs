//! Putting the nodes in an order that a replay can follow, and measuring them.

use super::types::{Edge, Graph};

impl Graph {
    /// Orders the nodes and works out their lengths. It is called again after adding edges.
    pub(crate) fn settle(&mut self) {
        self.order = self.sorted();
        let mut positions = vec![0; self.nodes.len()];
        self.order.iter().enumerate().for_each(|(position, &node)| positions[node] = position);
        self.edges.retain(|edge| positions[edge.from] < positions[edge.to]);
        (self.first_edges, self.edges) = grouped(&self.edges, self.nodes.len(), |edge| edge.to);

        let starts = self.ranks.iter().map(|rank| self.nodes[rank.nodes.start].end);
        let first_start = starts.fold(f64::INFINITY, f64::min);
        for node in 0..self.nodes.len() {
            let ready = self.edges_to(node).iter().map(|edge| edge.at).reduce(f64::max);
            self.nodes[node].length = self.nodes[node].end - ready.unwrap_or(first_start);
        }
    }

    /// Each node after all that it has edges from. Guesses and faulty records can make a circle.
    /// That is broken at the node that ended first, since nothing later can have held it up.
    fn sorted(&self) -> Vec<usize> {
        let count = self.nodes.len();
        let (firsts, outward) = grouped(&self.edges, count, |edge| edge.from);
        let mut awaited = vec![0_usize; count];
        self.edges.iter().for_each(|edge| awaited[edge.to] += 1);
        let mut ready = Vec::from_iter((0..count).rev().filter(|&node| awaited[node] == 0));
        let (mut order, mut by_end) = (Vec::with_capacity(count), None);
        loop {
            while let Some(node) = ready.pop() {
                order.push(node);
                for &Edge { to, .. } in &outward[firsts[node]..firsts[node + 1]] {
                    ready.extend((awaited[to] == 1).then_some(to));
                    awaited[to] = awaited[to].saturating_sub(1);
                }
            }
            let by_end = by_end.get_or_insert_with(|| {
                let mut left = Vec::from_iter((0..count).filter(|&node| awaited[node] > 0));
                left.sort_by(|&a, &b| self.nodes[a].end.total_cmp(&self.nodes[b].end));
                left.into_iter()
            });
            let Some(first) = by_end.find(|&node| awaited[node] > 0) else { return order };
            awaited[first] = 0;
            ready.push(first);
        }
    }
}

/// `edges` sorted by `node`, and for each of `count` nodes the index of its first one.
fn grouped(edges: &[Edge], count: usize, node: fn(&Edge) -> usize) -> (Vec<usize>, Vec<Edge>) {
    let mut firsts = vec![0; count + 1];
    edges.iter().for_each(|edge| firsts[node(edge)] += 1);
    (1..=count).for_each(|at| firsts[at] += firsts[at - 1]);
    let mut sorted = edges.to_vec();
    for edge in edges.iter().rev() {
        firsts[node(edge)] -= 1;
        sorted[firsts[node(edge)]] = *edge;
    }
    (firsts, sorted)
}
