//! `distributedInfo`: a trace's rank and its process groups.

use serde::Deserialize;
use serde_json::Value;
use swimlane_model::RankList;

use crate::discover::identity::MAX_WORLD_SIZE;

/// What a trace says of its place in the job. Any of it may be missing.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct DistributedInfo {
    pub(crate) backend: Option<String>,
    pub(crate) rank: Option<u32>,
    pub(crate) world_size: Option<u32>,
    /// The groups that this rank is in, in the order in which they were created.
    pub(crate) groups: Vec<ProcessGroup>,
}

/// One entry of `pg_config`.
#[derive(Clone, Debug)]
pub(crate) struct ProcessGroup {
    pub(crate) name: String,
    pub(crate) uses_gloo: bool,
    pub(crate) may_use_nccl: bool,
    pub(crate) size: Option<u32>,
    /// The global rank of each member, by its position in the group.
    pub(crate) ranks: Option<RankList>,
}

impl TryFrom<Value> for DistributedInfo {
    type Error = String;

    fn try_from(info: Value) -> Result<Self, String> {
        for (key, most) in [("world_size", MAX_WORLD_SIZE), ("rank", u32::MAX)] {
            if text(&info[key]).parse::<f64>().is_ok_and(|stated| stated > most.into()) {
                return Err(format!("its {key} is above the limit of {most}"));
            }
        }
        let world_size = number(&info["world_size"]).filter(|&size| size > 0);
        let group = |config: &Value| {
            // An on-demand capture writes the list inside a string.
            let quoted: Option<Value> = config["ranks"].as_str().and_then(|text| text.parse().ok());
            let listed = quoted
                .as_ref()
                .unwrap_or(&config["ranks"])
                .as_array()
                .filter(|ranks| !ranks.is_empty());
            // Some versions list no ranks for a group that holds them all.
            let size = number(&config["pg_size"]).or_else(|| listed?.len().try_into().ok());
            let whole = world_size.filter(|_| size == world_size);
            let backends = text(&config["backend_config"]);
            ProcessGroup {
                name: text(&config["pg_name"]),
                uses_gloo: backends.contains("gloo"),
                may_use_nccl: !backends.split(',').all(|backend| backend.ends_with("gloo")),
                size,
                ranks: match listed {
                    Some(ranks) => {
                        ranks.iter().map(number).collect::<Option<Vec<_>>>().map(|it| it[..].into())
                    }
                    None => whole.map(RankList::all),
                },
            }
        };
        Ok(Self {
            backend: info["backend"].as_str().map(str::to_owned),
            rank: number(&info["rank"]),
            world_size,
            groups: info["pg_config"].as_array().into_iter().flatten().map(group).collect(),
        })
    }
}

fn number(value: &Value) -> Option<u32> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())?.try_into().ok()
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
