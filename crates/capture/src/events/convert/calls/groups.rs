//! The process group of a call on a device, from whatever its version of PyTorch records.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use swimlane_model::{Group, RankList, Runner};

use super::shared::group;
use crate::events::call_args::CallArgs;
use crate::events::convert::Analysed;

/// This rank's process groups.
pub(super) struct Groups {
    /// The members of those that `pg_config` lists, by name.
    configured: HashMap<String, Option<RankList>>,
    /// Those in use, by name and members.
    interned: BTreeMap<(Option<String>, Option<RankList>), Arc<Group>>,
    world_size: u64,
    /// Whether the trace lists an NCCL group that holds only a part of the job.
    has_subgroups: bool,
}

impl Groups {
    pub(super) fn new(of: &Analysed<'_>) -> Self {
        let info = &of.trace.distributed;
        let world_size = info.world_size.map_or(0, u64::from);
        let configured = info.groups.iter().filter(|config| config.may_use_nccl);
        let used = of.trace.call_args.values().filter_map(|args| args.group_ranks.as_ref());
        let mut sizes = (configured.filter_map(|config| config.size).map(u64::from))
            .chain(used.map(|ranks| ranks.count().into()));
        Self {
            configured: info.groups.iter().map(|it| (it.name.clone(), it.ranks.clone())).collect(),
            interned: BTreeMap::new(),
            world_size,
            // A group of one runs no kernel.
            has_subgroups: sizes.any(|size| (2..world_size).contains(&size)),
        }
    }

    /// Each era of PyTorch records more: nothing, the size, the ranks, the name.
    pub(super) fn of(&mut self, args: &CallArgs) -> Option<Arc<Group>> {
        let key = match (&args.group, args.group_ranks.clone()) {
            (Some(name), listed) => {
                (Some(name.clone()), listed.or_else(|| self.configured.get(name)?.clone()))
            }
            (None, Some(ranks)) => {
                (Some(format!("{:?}", Vec::from_iter(ranks.iter()))), Some(ranks))
            }
            (None, None) => {
                let is_whole =
                    args.group_size.map_or(!self.has_subgroups, |size| size >= self.world_size);
                is_whole.then_some((None, None))?
            }
        };
        let new = |(name, ranks): &(Option<String>, Option<RankList>)| {
            group("NCCL", Runner::Stream, name.as_deref(), ranks.clone())
        };
        Some(Arc::clone(self.interned.entry(key).or_insert_with_key(new)))
    }
}
