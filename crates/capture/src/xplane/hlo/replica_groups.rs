//! Who takes part in a collective with whom.

use std::ops::Range;

/// Real meshes have a handful.
pub(super) const MAX_DIMENSIONS: usize = 32;

/// The replica groups of a collective. Its members are logical ids, not device numbers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum ReplicaGroups {
    /// One group of all that run the program.
    All,
    /// (id, position), sorted. In a permute each pair is a group, so an id can have two positions.
    Listed(Vec<(u64, GroupPosition)>),
    /// `[count,size]<=[dimensions]T(order)`: the ids from 0 up, reshaped to `dimensions`, transposed
    /// by `order`, and cut into groups of `size`. It is never expanded.
    Iota { size: u64, dimensions: Vec<u64>, order: Vec<usize> },
    /// Groups along the axes of a mesh. `layout` is one group, which gives each id its position in
    /// the mesh, and `by_position` groups those positions.
    Mesh { layout: Box<ReplicaGroups>, by_position: Box<ReplicaGroups> },
    /// In a form that this version cannot read.
    Unknown,
}

/// Where an id stands in the groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct GroupPosition {
    pub(crate) group: u64,
    pub(crate) group_size: u64,
    pub(crate) position: u64,
}

impl ReplicaGroups {
    pub(super) fn listed(groups: impl IntoIterator<Item = Vec<u64>>) -> Self {
        let mut positions = Vec::new();
        for (ids, group) in groups.into_iter().zip(0..) {
            let at = |position| GroupPosition { group, group_size: ids.len() as u64, position };
            positions.extend(ids.iter().zip(0..).map(|(&id, position)| (id, at(position))));
        }
        positions.sort_unstable();
        let is_repeated = positions.windows(3).any(|three| three[0].0 == three[2].0);
        match positions.len() {
            0 => Self::All,
            _ if is_repeated => Self::Unknown,
            _ => Self::Listed(positions),
        }
    }

    /// An empty `order` is no transposition.
    pub(super) fn iota(count: u64, size: u64, dimensions: Vec<u64>, order: &[u64]) -> Self {
        let axes: Range<usize> = 0..dimensions.len();
        let mut order: Vec<_> = order.iter().filter_map(|&axis| axis.try_into().ok()).collect();
        if order.is_empty() {
            order.extend(axes.clone());
        }
        let total = product(dimensions.iter().copied());
        let is_valid = axes.len() <= MAX_DIMENSIONS
            && order.len() == axes.len()
            && axes.into_iter().all(|axis| order.contains(&axis))
            && total.is_some_and(|total| total > 0 && Some(total) == count.checked_mul(size));
        if is_valid { Self::Iota { size, dimensions, order } } else { Self::Unknown }
    }

    /// One group of the ids from 0 up, reshaped to `dimensions` and transposed by `order`.
    pub(super) fn transposed(dimensions: Vec<u64>, order: &[u64]) -> Self {
        Self::iota(1, product(dimensions.iter().copied()).unwrap_or(0), dimensions, order)
    }

    /// How many ids the groups hold, where they say.
    pub(crate) fn ids(&self) -> Option<u64> {
        match self {
            Self::Listed(positions) => Some(positions.chunk_by(|a, b| a.0 == b.0).count() as u64),
            Self::Iota { dimensions, .. } => Some(dimensions.iter().product()),
            Self::Mesh { by_position, .. } => by_position.ids(),
            Self::All | Self::Unknown => None,
        }
    }

    /// Whether there is one group only.
    pub(crate) fn is_single(&self) -> bool {
        match self {
            Self::All => true,
            Self::Listed(positions) => positions.iter().all(|(_, it)| it.group == 0),
            Self::Iota { size, .. } => self.ids() == Some(*size),
            Self::Mesh { by_position, .. } => by_position.is_single(),
            Self::Unknown => false,
        }
    }

    pub(crate) fn positions(&self, id: u64) -> Vec<GroupPosition> {
        match self {
            Self::Listed(positions) => {
                let from = positions.partition_point(|it| it.0 < id);
                positions[from..].iter().take_while(|it| it.0 == id).map(|it| it.1).collect()
            }
            Self::Iota { size, dimensions, order } if Some(id) < self.ids() => {
                let position = order.iter().fold(0, |position, &axis| {
                    let stride: u64 = dimensions[axis + 1..].iter().product();
                    position * dimensions[axis] + id / stride % dimensions[axis]
                });
                vec![GroupPosition {
                    group: position / size,
                    group_size: *size,
                    position: position % size,
                }]
            }
            Self::Mesh { layout, by_position } => {
                let in_mesh = layout.positions(id).into_iter();
                in_mesh.flat_map(|it| by_position.positions(it.position)).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// `None` if it overflows.
pub(super) fn product(lengths: impl IntoIterator<Item = u64>) -> Option<u64> {
    lengths.into_iter().try_fold(1, u64::checked_mul)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn same_positions(iota: &ReplicaGroups, listed: &[&[u64]]) {
        let listed = ReplicaGroups::listed(listed.iter().map(|group| group.to_vec()));
        assert_eq!(iota.ids(), listed.ids());
        for id in 0..20 {
            assert_eq!(iota.positions(id), listed.positions(id), "id {id}");
        }
    }

    #[test]
    fn the_iota_form_equals_its_expansion() {
        same_positions(&ReplicaGroups::iota(2, 3, vec![6], &[]), &[&[0, 1, 2], &[3, 4, 5]]);
        same_positions(
            &ReplicaGroups::iota(4, 2, vec![2, 4], &[1, 0]),
            &[&[0, 4], &[1, 5], &[2, 6], &[3, 7]],
        );
        // This order is not its own inverse.
        same_positions(
            &ReplicaGroups::iota(3, 4, vec![2, 3, 2], &[1, 2, 0]),
            &[&[0, 6, 1, 7], &[2, 8, 3, 9], &[4, 10, 5, 11]],
        );
    }

    #[test]
    fn an_iota_form_that_does_not_add_up_is_unknown() {
        for groups in [
            ReplicaGroups::iota(2, 2, vec![8], &[]),
            ReplicaGroups::iota(0, 0, vec![0], &[]),
            ReplicaGroups::iota(2, 2, vec![2, 2], &[0, 0]),
            ReplicaGroups::iota(2, 2, vec![2, 2], &[0, 1, 2]),
            ReplicaGroups::iota(u64::MAX, 2, vec![u64::MAX, 2], &[]),
        ] {
            assert_eq!(groups, ReplicaGroups::Unknown);
        }
    }
}
