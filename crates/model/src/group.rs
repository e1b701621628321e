//! The sets of ranks that communicate together.

use std::sync::Arc;

/// The ranks that make the same calls in the same order, such as a PyTorch process group.
///
/// Every member describes the group in the same way, so equal groups of two ranks are one group.
/// A rank's calls share one `Arc` of it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Group {
    /// Its name in messages and reports, such as `NCCL group 3`.
    pub name: String,
    /// Who is in it.
    pub members: Members,
    /// What carries out its calls.
    pub runner: Runner,
}

/// Who is in a [`Group`]. A member's *position* is its number within the group.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Members {
    /// Every rank of the dispatch.
    Everyone,
    /// The capture names no group, so every rank is taken to be in it.
    PresumablyEveryone,
    /// These ranks. Some may not have been captured.
    Ranks(RankList),
    /// Whichever ranks make calls in it: the capture names the group, but does not list them.
    Unlisted,
    /// This many ranks, with no record of which. It makes a link only if that is all of them.
    Count(u32),
    /// This many devices, if that is known. One rank may drive several of them.
    Devices(Option<u64>),
}

/// What carries out a group's calls.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Runner {
    /// Tasks of a graph that is recorded whole, so no rank can have missed the first calls.
    TaskGraph,
    /// Kernels that the host queues on a device's stream.
    Stream,
    /// Threads of the host.
    HostThreads,
    /// One instruction of a compiled program that every device runs.
    Program {
        /// The program's name.
        name: Arc<str>,
        /// Tells apart instructions of one name that differ in their operation or groups.
        variant: u64,
    },
}

impl Group {
    /// The position of `rank` in the group.
    pub fn position(&self, rank: u32) -> Option<u32> {
        match &self.members {
            Members::Everyone | Members::PresumablyEveryone | Members::Count(_) => Some(rank),
            Members::Ranks(ranks) => ranks.position(rank),
            Members::Unlisted | Members::Devices(_) => None,
        }
    }

    /// The rank at `position` in the group.
    pub fn rank(&self, position: u32) -> Option<u32> {
        match &self.members {
            Members::Everyone | Members::PresumablyEveryone | Members::Count(_) => Some(position),
            Members::Ranks(ranks) => ranks.get(position),
            Members::Unlisted | Members::Devices(_) => None,
        }
    }
}

/// Rank numbers, by their position in a group.
///
/// The whole job, and each axis of a device mesh, is evenly spaced. Such a list is kept as three
/// numbers, so that 16,000 ranks do not each build and compare a list of 16,000.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RankList(Spacing);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Spacing {
    Even { first: u32, stride: u32, count: u32 },
    Uneven(Arc<[u32]>),
}

impl RankList {
    /// The ranks from 0 to `count - 1`.
    pub fn all(count: u32) -> Self {
        Self(Spacing::Even { first: 0, stride: 1, count })
    }

    /// `count` ranks from `first` on, `stride` apart, unless they are not all different numbers.
    pub fn evenly_spaced(first: u32, stride: u32, count: u32) -> Option<Self> {
        first.checked_add(count.saturating_sub(1).checked_mul(stride)?)?;
        (stride > 0).then_some(Self(Spacing::Even { first, stride, count }))
    }

    /// The first rank and the stride, if the list is kept as those.
    pub fn even_spacing(&self) -> Option<(u32, u32)> {
        match self.0 {
            Spacing::Even { first, stride, .. } => Some((first, stride)),
            Spacing::Uneven(_) => None,
        }
    }

    /// How many ranks there are.
    pub fn count(&self) -> u32 {
        match &self.0 {
            Spacing::Even { count, .. } => *count,
            Spacing::Uneven(ranks) => ranks.len().try_into().unwrap_or(u32::MAX),
        }
    }

    /// The ranks, in the order of their positions.
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        (0..).map_while(|position| self.get(position))
    }

    fn get(&self, position: u32) -> Option<u32> {
        match self.0 {
            Spacing::Even { first, stride, count } => {
                (position < count).then(|| first + position * stride)
            }
            Spacing::Uneven(ref ranks) => ranks.get(position as usize).copied(),
        }
    }

    /// The position of `rank`, if it is in the list.
    pub fn position(&self, rank: u32) -> Option<u32> {
        let position = match self.0 {
            Spacing::Even { first, stride, .. } => rank.checked_sub(first)? / stride,
            Spacing::Uneven(ref ranks) => {
                ranks.iter().position(|&it| it == rank)?.try_into().ok()?
            }
        };
        (self.get(position) == Some(rank)).then_some(position)
    }
}

impl From<&[u32]> for RankList {
    fn from(ranks: &[u32]) -> Self {
        let mut strides = ranks.windows(2).map(|pair| pair[1].saturating_sub(pair[0]));
        let stride = strides.next().unwrap_or(1);
        Self(match (ranks.first(), u32::try_from(ranks.len())) {
            (Some(&first), Ok(count)) if stride > 0 && strides.all(|next| next == stride) => {
                Spacing::Even { first, stride, count }
            }
            _ => Spacing::Uneven(ranks.into()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_keeps_its_ranks_and_positions_however_it_is_stored() {
        for ranks in [&[][..], &[5], &[0, 1, 2], &[1, 4, 7], &[3, 1], &[0, 1, 3], &[2, u32::MAX]] {
            let list = RankList::from(ranks);
            assert_eq!(Vec::from_iter(list.iter()), ranks);
            for rank in (0..12).chain([u32::MAX]) {
                let position = list.position(rank).map(|position| position as usize);
                assert_eq!(position, ranks.iter().position(|&it| it == rank), "{ranks:?}");
            }
        }
        assert_eq!(RankList::all(3), RankList::from(&[0, 1, 2][..]));
    }
}
