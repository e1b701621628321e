//! Who takes part in a collective with whom.

use std::ops::Range;

/// Real meshes have a handful.
const MAX_DIMENSIONS: usize = 32;

/// The replica groups of a collective. Its members are logical ids, not device numbers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Groups {
    /// One group of all that run the program.
    All,
    /// (id, seat), sorted. In a permute each pair is a group, so an id can have two seats.
    Listed(Vec<(u64, Seat)>),
    /// `[count,size]<=[dimensions]T(order)`: the ids from 0 up, reshaped to `dimensions`, transposed
    /// by `order`, and cut into groups of `size`. It is never expanded.
    Iota { size: u64, dimensions: Vec<u64>, order: Vec<usize> },
    /// In a form that this version cannot read.
    Unknown,
}

/// Where an id stands in the groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Seat {
    pub(crate) group: u64,
    pub(crate) group_size: u64,
    /// The first of a group is the root of a broadcast, or the source of a permute.
    pub(crate) is_first: bool,
}

impl Groups {
    pub(super) fn listed(groups: impl IntoIterator<Item = Vec<u64>>) -> Self {
        let mut seats = Vec::new();
        for (ids, group) in groups.into_iter().zip(0..) {
            let seat = |is_first| Seat { group, group_size: ids.len() as u64, is_first };
            seats.extend(ids.iter().enumerate().map(|(position, &id)| (id, seat(position == 0))));
        }
        seats.sort_unstable();
        let is_repeated = seats.windows(3).any(|three| three[0].0 == three[2].0);
        match seats.len() {
            0 => Self::All,
            _ if is_repeated => Self::Unknown,
            _ => Self::Listed(seats),
        }
    }

    /// An empty `order` is no transposition.
    pub(super) fn iota(count: u64, size: u64, dimensions: Vec<u64>, order: &[u64]) -> Self {
        let axes: Range<usize> = 0..dimensions.len();
        let mut order: Vec<_> = order.iter().filter_map(|&axis| axis.try_into().ok()).collect();
        if order.is_empty() {
            order.extend(axes.clone());
        }
        let total = dimensions.iter().try_fold(1, |total: u64, &length| total.checked_mul(length));
        let is_valid = axes.len() <= MAX_DIMENSIONS
            && order.len() == axes.len()
            && axes.into_iter().all(|axis| order.contains(&axis))
            && total.is_some_and(|total| total > 0 && Some(total) == count.checked_mul(size));
        if is_valid { Self::Iota { size, dimensions, order } } else { Self::Unknown }
    }

    /// How many ids the groups hold, where they say.
    pub(crate) fn ids(&self) -> Option<u64> {
        match self {
            Self::Listed(seats) => Some(seats.chunk_by(|a, b| a.0 == b.0).count() as u64),
            Self::Iota { dimensions, .. } => Some(dimensions.iter().product()),
            Self::All | Self::Unknown => None,
        }
    }

    /// Whether there is one group only.
    pub(crate) fn is_single(&self) -> bool {
        match self {
            Self::All => true,
            Self::Listed(seats) => seats.iter().all(|(_, seat)| seat.group == 0),
            Self::Iota { size, .. } => self.ids() == Some(*size),
            Self::Unknown => false,
        }
    }

    pub(crate) fn seats(&self, id: u64) -> Vec<Seat> {
        match self {
            Self::Listed(seats) => {
                let from = seats.partition_point(|seat| seat.0 < id);
                seats[from..].iter().take_while(|seat| seat.0 == id).map(|seat| seat.1).collect()
            }
            Self::Iota { size, dimensions, order } if Some(id) < self.ids() => {
                let position = order.iter().fold(0, |position, &axis| {
                    let stride: u64 = dimensions[axis + 1..].iter().product();
                    position * dimensions[axis] + id / stride % dimensions[axis]
                });
                let is_first = position.is_multiple_of(*size);
                vec![Seat { group: position / size, group_size: *size, is_first }]
            }
            _ => Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn same_seats(iota: &Groups, listed: &[&[u64]]) {
        let listed = Groups::listed(listed.iter().map(|group| group.to_vec()));
        assert_eq!(iota.ids(), listed.ids());
        for id in 0..20 {
            assert_eq!(iota.seats(id), listed.seats(id), "id {id}");
        }
    }

    #[test]
    fn the_iota_form_equals_its_expansion() {
        same_seats(&Groups::iota(2, 3, vec![6], &[]), &[&[0, 1, 2], &[3, 4, 5]]);
        same_seats(&Groups::iota(4, 2, vec![2, 4], &[1, 0]), &[&[0, 4], &[1, 5], &[2, 6], &[3, 7]]);
        // This order is not its own inverse.
        same_seats(
            &Groups::iota(3, 4, vec![2, 3, 2], &[1, 2, 0]),
            &[&[0, 6, 1, 7], &[2, 8, 3, 9], &[4, 10, 5, 11]],
        );
    }

    #[test]
    fn an_iota_form_that_does_not_add_up_is_unknown() {
        for groups in [
            Groups::iota(2, 2, vec![8], &[]),
            Groups::iota(0, 0, vec![0], &[]),
            Groups::iota(2, 2, vec![2, 2], &[0, 0]),
            Groups::iota(2, 2, vec![2, 2], &[0, 1, 2]),
            Groups::iota(u64::MAX, 2, vec![u64::MAX, 2], &[]),
        ] {
            assert_eq!(groups, Groups::Unknown);
        }
    }
}
