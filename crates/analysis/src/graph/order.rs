//! Putting the nodes in an order that a replay can follow, and measuring them.

use super::types::Graph;
use crate::numbers::Index;

impl Graph {
    /// Orders the nodes and works out their lengths. It is called again after adding edges.
    pub(crate) fn settle(&mut self) {
        let has_circles;
        (self.order, has_circles) = self.sorted();
        if has_circles {
            self.drop_backward_edges();
        }
        self.edges.sort_by_key(|edge| edge.to);
        self.first_edges = ends(self.edges.iter().map(|edge| edge.to.get() + 1), self.nodes.len());

        let starts = self.ranks.iter().map(|rank| self.nodes[rank.nodes.start].end);
        let first_start = starts.fold(f64::INFINITY, f64::min);
        for node in 0..self.nodes.len() {
            let ready =
                Some(self.latest(node, f64::MIN, |edge| edge.at)).filter(|&it| it > f64::MIN);
            self.nodes[node].length = self.nodes[node].end - ready.unwrap_or(first_start);
        }
    }

    /// Each node after all that it has edges from. Guesses and faulty records can make a circle.
    /// That is broken at the node that ended first, since nothing later can have held it up.
    fn sorted(&self) -> (Vec<Index>, bool) {
        let count = self.nodes.len();
        let mut firsts = ends(self.edges.iter().map(|edge| edge.from.get()), count);
        let mut outward = vec![Index::new(0); self.edges.len()];
        let mut awaited =
            Vec::from_iter(self.nodes.iter().map(|it| u32::from(it.follows_previous)));
        let is_followed = Vec::from_iter(awaited.iter().skip(1).map(|&it| it == 1).chain([false]));
        for edge in &self.edges {
            firsts[edge.from.get()] -= 1;
            outward[firsts[edge.from.get()] as usize] = edge.to;
            awaited[edge.to.get()] += 1;
        }
        let mut ready = Vec::from_iter((0..count).rev().filter(|&node| awaited[node] == 0));
        let (mut order, mut by_end, mut has_circles) = (Vec::with_capacity(count), None, false);
        loop {
            while let Some(node) = ready.pop() {
                order.push(Index::new(node));
                let stored = &outward[firsts[node] as usize..firsts[node + 1] as usize];
                let next = is_followed[node].then_some(node + 1);
                stored.iter().map(|to| to.get()).chain(next).for_each(|to| {
                    if awaited[to] == 1 {
                        ready.push(to);
                    }
                    awaited[to] = awaited[to].saturating_sub(1);
                });
            }
            let by_end = by_end.get_or_insert_with(|| {
                let mut left = Vec::from_iter((0..count).filter(|&node| awaited[node] > 0));
                left.sort_by(|&a, &b| self.nodes[a].end.total_cmp(&self.nodes[b].end));
                left.into_iter()
            });
            let Some(first) = by_end.find(|&it| awaited[it] > 0) else {
                return (order, has_circles);
            };
            (awaited[first], has_circles) = (0, true);
            ready.push(first);
        }
    }

    fn drop_backward_edges(&mut self) {
        let mut positions = vec![Index::new(0); self.nodes.len()];
        for (position, node) in self.order.iter().enumerate() {
            positions[node.get()] = Index::new(position);
        }
        self.edges.retain(|edge| positions[edge.from.get()] < positions[edge.to.get()]);
        for (node, pair) in self.nodes.iter_mut().skip(1).zip(positions.windows(2)) {
            node.follows_previous &= pair[0] < pair[1];
        }
    }
}

/// For each number from 0 to `count`, how many of `numbers` are no greater.
fn ends(numbers: impl Iterator<Item = usize>, count: usize) -> Vec<u32> {
    let mut ends = vec![0; count + 1];
    numbers.for_each(|number| ends[number] += 1);
    (1..=count).for_each(|at| ends[at] += ends[at - 1]);
    ends
}
