//! Putting the nodes in an order that a replay can follow, and measuring them.

use rayon::prelude::*;

use super::types::Graph;

impl Graph {
    /// Orders the nodes and works out their lengths. It is called again after adding edges.
    pub(crate) fn settle(&mut self) {
        self.order = self.sorted();
        let mut positions = vec![0; self.nodes.len()];
        self.order.iter().enumerate().for_each(|(position, &node)| positions[node] = position);
        self.edges.retain(|edge| positions[edge.from] < positions[edge.to]);
        self.edges.par_sort_unstable_by_key(|edge| (edge.to, edge.from, edge.kind));
        self.first_edges = firsts(self.edges.iter().map(|edge| edge.to), self.nodes.len());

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
        let firsts = firsts(self.edges.iter().map(|edge| edge.from), count);
        let (mut outward, mut free) = (vec![0; self.edges.len()], firsts.clone());
        for edge in &self.edges {
            outward[free[edge.from]] = edge.to;
            free[edge.from] += 1;
        }
        let mut awaited = vec![0_usize; count];
        self.edges.iter().for_each(|edge| awaited[edge.to] += 1);
        let mut ready = Vec::from_iter((0..count).rev().filter(|&node| awaited[node] == 0));
        let (mut order, mut by_end) = (Vec::with_capacity(count), None);
        loop {
            while let Some(node) = ready.pop() {
                order.push(node);
                for &to in &outward[firsts[node]..firsts[node + 1]] {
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

/// For each of `count` nodes and one more, how many of `nodes` come before it.
fn firsts(nodes: impl Iterator<Item = usize>, count: usize) -> Vec<usize> {
    let mut firsts = vec![0; count + 1];
    nodes.for_each(|node| firsts[node + 1] += 1);
    (1..=count).for_each(|at| firsts[at] += firsts[at - 1]);
    firsts
}
