//! Instructions from a program's `Hlo Proto` stat: the fields in use of XLA's `hlo.proto`.

use std::collections::BTreeMap;

use prost::Message;
use prost::bytes::Bytes;

use super::{Collective, Groups, Role};
use swimlane_model::Operation;

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Hlo {
    #[prost(message, required, tag = "1")]
    pub(crate) module: Module,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Module {
    #[prost(message, repeated, tag = "3")]
    pub(crate) computations: Vec<Computation>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Computation {
    #[prost(message, repeated, tag = "2")]
    pub(crate) instructions: Vec<Instruction>,
    #[prost(int64, tag = "5")]
    pub(crate) id: i64,
    #[prost(int64, tag = "6")]
    pub(crate) root_id: i64,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Instruction {
    #[prost(string, tag = "1")]
    pub(crate) name: String,
    #[prost(string, tag = "2")]
    pub(crate) opcode: String,
    #[prost(message, required, tag = "3")]
    pub(crate) shape: Shape,
    #[prost(int64, tag = "26")]
    pub(crate) channel_id: i64,
    /// Past 32 bits since JAX 0.8.
    #[prost(int64, tag = "35")]
    pub(crate) id: i64,
    #[prost(int64, repeated, tag = "36")]
    pub(crate) operand_ids: Vec<i64>,
    #[prost(int64, repeated, tag = "38")]
    pub(crate) called_computation_ids: Vec<i64>,
    /// The oldest of the places for the groups.
    #[prost(message, repeated, tag = "49")]
    pub(crate) replica_groups: Vec<ReplicaGroup>,
    #[prost(message, repeated, tag = "52")]
    pub(crate) source_target_pairs: Vec<SourceTarget>,
    #[prost(message, optional, tag = "87")]
    pub(crate) collective_device_list: Option<DeviceList>,
    #[prost(message, optional, tag = "92")]
    pub(crate) iota_collective_device_list: Option<IotaList>,
    /// Groups given by the axes of a mesh, which are not read.
    #[prost(bytes = "bytes", optional, tag = "93")]
    pub(crate) mesh_axes: Option<Bytes>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Shape {
    #[prost(int64, repeated, tag = "3")]
    pub(crate) dimensions: Vec<i64>,
    #[prost(message, repeated, tag = "4")]
    pub(crate) tuple_shapes: Vec<Shape>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct DeviceList {
    #[prost(message, repeated, tag = "1")]
    pub(crate) replica_groups: Vec<ReplicaGroup>,
    #[prost(message, optional, tag = "2")]
    pub(crate) iota: Option<IotaList>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct ReplicaGroup {
    #[prost(uint64, repeated, tag = "1")]
    pub(crate) ids: Vec<u64>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct IotaList {
    #[prost(uint64, tag = "1")]
    pub(crate) count: u64,
    #[prost(uint64, tag = "2")]
    pub(crate) size: u64,
    #[prost(uint64, repeated, tag = "3")]
    pub(crate) dimensions: Vec<u64>,
    #[prost(uint64, repeated, tag = "4")]
    pub(crate) order: Vec<u64>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct SourceTarget {
    #[prost(uint64, tag = "1")]
    pub(crate) source: u64,
    #[prost(uint64, tag = "2")]
    pub(crate) target: u64,
}

/// The roles of a program's instructions by name, apart from the plain ones.
pub(super) fn roles(encoded: Bytes) -> Option<BTreeMap<String, Role>> {
    let mut roles = BTreeMap::new();
    // A computation comes before its callers.
    let mut roots = BTreeMap::new();
    for computation in Hlo::decode(encoded).ok()?.module.computations {
        let instructions = &computation.instructions;
        let names: BTreeMap<_, _> = instructions.iter().map(|op| (op.id, &op.name)).collect();
        for op in instructions {
            let operand = || Some((*names.get(op.operand_ids.first()?)?).clone());
            let callee = op.called_computation_ids.first().and_then(|id| roots.get(id));
            let role = match callee {
                Some(wrapped) if op.opcode == "async-start" => Role::Start(Clone::clone(wrapped)),
                _ => Role::of(&op.opcode, |operation| op.collective(operation), operand),
            };
            if let Role::Whole(collective) = &role
                && op.id == computation.root_id
            {
                roots.insert(computation.id, collective.clone());
            }
            if role != Role::Plain {
                roles.insert(op.name.clone(), role);
            }
        }
    }
    Some(roles)
}

impl Instruction {
    fn collective(&self, operation: Operation) -> Collective {
        let pairs = self.source_target_pairs.iter().map(|pair| vec![pair.source, pair.target]);
        let groups =
            if operation == Operation::Send { Groups::listed(pairs) } else { self.groups() };
        let has_channel = self.channel_id > 0;
        Collective { operation, groups, has_channel, is_empty: self.shape.has_empty_array() }
    }

    fn groups(&self) -> Groups {
        let list = self.collective_device_list.as_ref();
        let iota = self.iota_collective_device_list.as_ref().or_else(|| list?.iota.as_ref());
        let listed = |groups: &[ReplicaGroup]| Groups::listed(groups.iter().map(|g| g.ids.clone()));
        match (iota, list) {
            (Some(iota), _) => {
                Groups::iota(iota.count, iota.size, iota.dimensions.clone(), &iota.order)
            }
            _ if !self.replica_groups.is_empty() => listed(&self.replica_groups),
            (None, Some(list)) if self.mesh_axes.is_none() => listed(&list.replica_groups),
            // An empty list means everyone only where the groups cannot be in another field.
            (None, _) => Groups::Unknown,
        }
    }
}

impl Shape {
    /// The decoder bounds the depth.
    fn has_empty_array(&self) -> bool {
        self.dimensions.contains(&0) || self.tuple_shapes.iter().any(Self::has_empty_array)
    }
}
