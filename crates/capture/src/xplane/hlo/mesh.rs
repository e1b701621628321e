//! Replica groups that are given by the axes of a device mesh, as JAX writes them since 0.10.
//!
//! The members of a group differ only along the named axes. So moving those axes to the end, and
//! cutting the ids into pieces as large as their product, gives the groups: that is the iota form.
//! In `mesh['x'=2,'y'=3] {'x'}` the ids 0 to 5 become 0 3 1 4 2 5, and the groups {0,3} {1,4} {2,5}.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::replica_groups::{MAX_DIMENSIONS, ReplicaGroups, product};

/// An axis of the mesh, or a part of one.
pub(super) struct AxisRef {
    pub(super) axis: usize,
    /// `(before, size)` names the middle one of the axes `[before, size, rest]` into which the
    /// whole is split.
    pub(super) part: Option<(u64, u64)>,
}

/// The groups along the `named` axes of a mesh with axes of `sizes`. `layout` is one group of the
/// mesh's ids in their order, unless they just count up.
pub(super) fn groups(
    sizes: &[u64],
    layout: Option<ReplicaGroups>,
    named: &[AxisRef],
) -> Option<ReplicaGroups> {
    if sizes.is_empty() || named.is_empty() || sizes.len().max(named.len()) > MAX_DIMENSIONS {
        return None;
    }
    // A part reaches from one divisor of its axis's size to another.
    let reach = |it: &AxisRef| {
        let (before, size) = it.part.unwrap_or((1, *sizes.get(it.axis)?));
        Some(((it.axis, before), (it.axis, before.checked_mul(size)?)))
    };
    let named: Vec<_> = named.iter().map(reach).collect::<Option<_>>()?;
    let ends = sizes.iter().enumerate().flat_map(|(axis, &size)| [(axis, 1), (axis, size)]);
    let cuts: BTreeSet<_> = ends.chain(named.iter().flat_map(|&(from, to)| [from, to])).collect();

    // Each piece between two cuts of one axis is a dimension. Those that are named come last.
    let (mut dimensions, mut order) = (Vec::new(), Vec::new());
    for (&from, &to) in cuts.iter().tuple_windows().filter(|(from, to)| from.0 == to.0) {
        let turn = named.iter().position(|&(first, last)| first <= from && to <= last);
        order.push((turn, dimensions.len() as u64));
        dimensions.push(to.1.checked_div(from.1)?);
    }
    order.sort_unstable();
    let order = Vec::from_iter(order.into_iter().map(|(_, dimension)| dimension));
    let size = product(named.iter().map(|(from, to)| to.1.checked_div(from.1).unwrap_or(0)))?;
    let ids = product(sizes.iter().copied())?;
    // Parts that do not divide their axis leave dimensions that do not multiply to `ids`.
    let by_position = ReplicaGroups::iota(ids.checked_div(size)?, size, dimensions, &order);
    match layout {
        _ if by_position.ids() != Some(ids) => None,
        None => Some(by_position),
        Some(layout) => (layout.ids() == Some(ids)).then(|| ReplicaGroups::Mesh {
            layout: Box::new(layout),
            by_position: Box::new(by_position),
        }),
    }
}
