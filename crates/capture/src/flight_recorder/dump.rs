//! The parts of a dump that are in use, as version 2 of the format has them.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;
use swimlane_model::RankList;

use super::pickle;
use crate::ReadError;
use crate::discover::identity::MAX_WORLD_SIZE;
use crate::input::{decode, read_bytes};
use crate::json::parse_json;

#[derive(Deserialize)]
pub(super) struct Dump {
    version: String,
    /// The groups by name. gloo writes only one, with no name and with positions in place of ranks.
    #[serde(default)]
    pg_config: BTreeMap<String, GroupConfig>,
    /// By the group's `pg_id`, in digits.
    #[serde(default)]
    pg_status: BTreeMap<String, GroupStatus>,
    /// The last calls in the order in which they were made, or only those that had not ended.
    #[serde(default)]
    pub(super) entries: Vec<Entry>,
}

#[derive(Deserialize)]
struct GroupConfig {
    /// A JSON list, as text.
    ranks: String,
}

#[derive(Deserialize)]
struct GroupStatus {
    /// A number in a pickle, and its digits in JSON. It is -1 if no call has ended.
    last_completed_collective: Value,
}

/// One call.
#[derive(Deserialize)]
pub(super) struct Entry {
    /// This rank's own number for the group.
    pub(super) pg_id: u64,
    /// The group's name, which all members share, and its description.
    pub(super) process_group: (String, String),
    pub(super) collective_seq_id: u64,
    /// Counts this rank's sends and receives in the group, so its peers' numbers differ.
    pub(super) p2p_seq_id: u64,
    /// Such as `nccl:all_reduce` or `nccl:send 0->3`.
    pub(super) profiling_name: String,
    pub(super) is_p2p: bool,
    pub(super) input_sizes: Vec<Vec<u64>>,
    pub(super) input_dtypes: Vec<String>,
    /// `scheduled`, `started` or `completed`. gloo leaves it at `scheduled`.
    pub(super) state: String,
    /// Whether the library has let go of the call.
    pub(super) retired: bool,
    /// When the host made the call, which is before it began.
    pub(super) time_created_ns: i64,
    /// When a poll noticed its end, which is after that. JSON has 0 if none has.
    pub(super) time_discovered_completed_ns: Option<i64>,
    pub(super) duration_ms: Option<f64>,
    /// The Python stack, the innermost frame first.
    #[serde(default)]
    pub(super) frames: Vec<Frame>,
}

#[derive(Deserialize)]
pub(super) struct Frame {
    pub(super) name: String,
    pub(super) filename: String,
    pub(super) line: i64,
}

impl Dump {
    pub(super) fn read(path: &Path) -> Result<Self, ReadError> {
        let bytes = read_bytes(path)?;
        let dump: Self = if bytes.first() == Some(&pickle::PROTOCOL) {
            let remedy = "Copy it again as it was written, or go on without this rank";
            pickle::parse(&bytes).map_err(|cause| ReadError::new(path, cause, remedy))?
        } else {
            parse_json(path, &decode(bytes), "a Flight Recorder dump")?
        };
        if !dump.version.starts_with("2.") {
            let cause = format!("it is a dump of version {}, and only 2 is read", dump.version);
            return Err(ReadError::new(path, cause, "Upgrade swimlane-merge"));
        }
        Ok(dump)
    }

    /// The ranks of the group called `name`, if they are listed.
    pub(super) fn members(&self, name: &str) -> Option<RankList> {
        let ranks: Vec<u32> = serde_json::from_str(&self.pg_config.get(name)?.ranks).ok()?;
        let is_sound = !ranks.is_empty() && ranks.iter().all(|&rank| rank < MAX_WORLD_SIZE);
        is_sound.then(|| RankList::from(&*ranks))
    }

    pub(super) fn least_world_size(&self) -> Option<u32> {
        self.pg_config.keys().filter_map(|name| Some(self.members(name)?.iter().max()? + 1)).max()
    }

    /// The number of the last call that ended in each group, by the group's name.
    pub(super) fn last_ended(&self) -> impl Iterator<Item = (&str, u64)> {
        let ids = self.names_by_id();
        self.pg_status.iter().filter_map(move |(id, status)| {
            let last = &status.last_completed_collective;
            let last = last.as_u64().or_else(|| last.as_str()?.parse().ok())?;
            Some((*ids.get(&id.parse().ok()?)?, last))
        })
    }

    /// Only entries state which id a group has. But ids and numeric names are both given out in
    /// the order in which the groups were made, so if the two lists are equally long they line up.
    fn names_by_id(&self) -> BTreeMap<u64, &str> {
        let stated = self.entries.iter().map(|entry| (entry.pg_id, &*entry.process_group.0));
        let stated = BTreeMap::from_iter(stated);
        let (ids, names) = (by_number(&self.pg_status), by_number(&self.pg_config));
        let lined_up = BTreeMap::from_iter(ids.keys().copied().zip(names.values().copied()));
        let is_whole = ids.len() == names.len() && names.len() == self.pg_config.len();
        let agrees = stated.iter().all(|(id, name)| lined_up.get(id) == Some(name));
        if is_whole && agrees { lined_up } else { stated }
    }
}

/// The keys of `map` that are numbers, in the order of those.
fn by_number<T>(map: &BTreeMap<String, T>) -> BTreeMap<u64, &str> {
    map.keys().filter_map(|key| Some((key.parse().ok()?, &**key))).collect()
}

impl Entry {
    /// The function and, for a transfer, its two ends: the `send` and `0->3` of `nccl:send 0->3`.
    pub(super) fn function_and_ends(&self) -> (&str, &str) {
        let name = &*self.profiling_name;
        let call = name.split_once(':').map_or(name, |(_library, call)| call);
        call.split_once(' ').unwrap_or((call, ""))
    }

    /// How many elements its inputs have together.
    pub(super) fn elements(&self) -> u64 {
        let of_one = |shape: &Vec<u64>| shape.iter().copied().fold(1, u64::saturating_mul);
        self.input_sizes.iter().map(of_one).fold(0, u64::saturating_add)
    }
}
