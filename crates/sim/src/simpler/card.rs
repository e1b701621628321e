//! The cores of a card, and the scheduler threads that own them.

use super::program::Unit;

/// With C clusters, cluster i is matrix core i with vector cores C + 2i and C + 2i + 1.
#[derive(Debug)]
pub(super) struct Card {
    /// The clusters in the order in which they get work: thread by thread.
    order: Vec<usize>,
    pub(super) threads: usize,
}

impl Card {
    pub(super) fn new(cores: usize) -> Self {
        let clusters = cores / 3;
        let threads = clusters.div_ceil(2).min(3);
        let mut order: Vec<_> = (0..clusters).collect();
        order.sort_by_key(|cluster| cluster % threads);
        Self { order, threads }
    }

    pub(super) fn cores(&self) -> usize {
        3 * self.order.len()
    }

    pub(super) fn is_matrix(&self, core: usize) -> bool {
        core < self.order.len()
    }

    pub(super) fn thread(&self, core: usize) -> usize {
        let cluster = if self.is_matrix(core) { core } else { (core - self.order.len()) / 2 };
        cluster % self.threads
    }

    /// How many blocks of a kind can run at once.
    pub(super) fn width(&self, unit: Unit) -> usize {
        if unit == Unit::Aiv { 2 * self.order.len() } else { self.order.len() }
    }

    /// The cores of the nth block of a kind.
    pub(super) fn place(
        &self,
        unit: Unit,
        nth: usize,
    ) -> impl Iterator<Item = usize> + Clone + use<> {
        let clusters = self.order.len();
        let cluster = self.order[if unit == Unit::Aiv { nth / 2 } else { nth } % clusters];
        let cores = [cluster, clusters + 2 * cluster, clusters + 2 * cluster + 1];
        let (skip, take) = match unit {
            Unit::Aic => (0, 1),
            Unit::Aiv => (1 + nth % 2, 1),
            Unit::Mix => (0, 3),
        };
        cores.into_iter().skip(skip).take(take)
    }
}
