//! Instructions from a program's `Hlo Proto` stat: the fields in use of XLA's `hlo.proto`.

use std::collections::BTreeMap;

use prost::Message;
use prost::bytes::Bytes;
use swimlane_model::Operation;

use super::mesh::{self, AxisRef};
use super::replica_groups::ReplicaGroups;
use super::role::{Collective, InstructionRole};
use crate::xplane::devices::LogicalDevice;

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Hlo {
    #[prost(message, required, tag = "1")]
    pub(crate) module: Module,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Module {
    #[prost(message, repeated, tag = "3")]
    pub(crate) computations: Vec<Computation>,
    #[prost(message, required, tag = "15")]
    pub(crate) device_assignment: DeviceAssignment,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct DeviceAssignment {
    /// For each partition, the global id of the device of each replica.
    #[prost(message, repeated, tag = "3")]
    pub(crate) partitions: Vec<ReplicaGroup>,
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
    #[prost(message, optional, tag = "93")]
    pub(crate) mesh_axes: Option<MeshAxes>,
    #[prost(bool, tag = "100")]
    pub(crate) has_dynamic_root: bool,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct MeshAxes {
    #[prost(message, required, tag = "1")]
    pub(crate) mesh: Mesh,
    #[prost(message, repeated, tag = "2")]
    pub(crate) axes: Vec<NamedAxis>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Mesh {
    #[prost(message, repeated, tag = "1")]
    pub(crate) axes: Vec<MeshAxis>,
    #[prost(uint64, repeated, tag = "2")]
    pub(crate) device_ids: Vec<u64>,
    #[prost(message, optional, tag = "3")]
    pub(crate) iota_transform: Option<IotaTransform>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct MeshAxis {
    #[prost(uint64, tag = "2")]
    pub(crate) size: u64,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct IotaTransform {
    #[prost(uint64, repeated, tag = "1")]
    pub(crate) dimensions: Vec<u64>,
    #[prost(uint64, repeated, tag = "2")]
    pub(crate) order: Vec<u64>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct NamedAxis {
    #[prost(uint32, tag = "1")]
    pub(crate) index: u32,
    #[prost(message, optional, tag = "2")]
    pub(crate) sub_axis: Option<SubAxis>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct SubAxis {
    #[prost(uint64, tag = "1")]
    pub(crate) size_before: u64,
    #[prost(uint64, tag = "2")]
    pub(crate) size: u64,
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

/// What is kept of a program.
pub(super) struct Program {
    /// The roles of its instructions by name, apart from the plain ones.
    pub(super) roles: BTreeMap<String, InstructionRole>,
    /// The devices that run it, by their global ids.
    pub(super) assignment: BTreeMap<u64, LogicalDevice>,
}

pub(super) fn decode(encoded: Bytes) -> Option<Program> {
    let Module { computations, device_assignment } = Hlo::decode(encoded).ok()?.module;
    let devices = device_assignment.partitions.into_iter().zip(0..).flat_map(|(it, partition)| {
        let device = move |replica| LogicalDevice { replica, partition: Some(partition) };
        it.ids.into_iter().zip((0..).map(device))
    });
    Some(Program { roles: roles(computations), assignment: devices.collect() })
}

fn roles(computations: Vec<Computation>) -> BTreeMap<String, InstructionRole> {
    let mut roles = BTreeMap::new();
    // A computation comes before its callers.
    let mut roots = BTreeMap::new();
    for computation in computations {
        let instructions = &computation.instructions;
        let names: BTreeMap<_, _> = instructions.iter().map(|op| (op.id, &op.name)).collect();
        for op in instructions {
            let operand = || Some((*names.get(op.operand_ids.first()?)?).clone());
            let callee = op.called_computation_ids.first().and_then(|id| roots.get(id)).cloned();
            let role = match callee {
                Some(wrapped) if op.opcode == "async-start" => InstructionRole::Start(wrapped),
                // A GPU can compile a collective into a kernel of its own.
                Some(wrapped) if op.opcode == "fusion" => InstructionRole::Whole(wrapped),
                _ => InstructionRole::of(&op.opcode, |operation| op.collective(operation), operand),
            };
            if let InstructionRole::Whole(collective) = &role
                && op.id == computation.root_id
            {
                roots.insert(computation.id, collective.clone());
            }
            if role != InstructionRole::Plain {
                roles.insert(op.name.clone(), role);
            }
        }
    }
    roles
}

impl Instruction {
    fn collective(&self, operation: Operation) -> Collective {
        let pairs = self.source_target_pairs.iter().map(|pair| vec![pair.source, pair.target]);
        let groups =
            if operation == Operation::Send { ReplicaGroups::listed(pairs) } else { self.groups() };
        Collective {
            operation,
            groups,
            has_channel: self.channel_id > 0,
            is_empty: self.shape.has_empty_array(),
            has_dynamic_root: self.has_dynamic_root,
        }
    }

    fn groups(&self) -> ReplicaGroups {
        if let Some(mesh_axes) = &self.mesh_axes {
            return mesh_axes.groups().unwrap_or(ReplicaGroups::Unknown);
        }
        let list = self.collective_device_list.as_ref();
        let iota = self.iota_collective_device_list.as_ref().or_else(|| list?.iota.as_ref());
        let listed =
            |groups: &[ReplicaGroup]| ReplicaGroups::listed(groups.iter().map(|g| g.ids.clone()));
        match (iota, list) {
            (Some(iota), _) => {
                ReplicaGroups::iota(iota.count, iota.size, iota.dimensions.clone(), &iota.order)
            }
            _ if !self.replica_groups.is_empty() => listed(&self.replica_groups),
            (None, Some(list)) => listed(&list.replica_groups),
            // An empty list means everyone only where the groups cannot be in another field.
            (None, None) => ReplicaGroups::Unknown,
        }
    }
}

impl MeshAxes {
    fn groups(&self) -> Option<ReplicaGroups> {
        let Mesh { axes, device_ids, iota_transform } = &self.mesh;
        let layout = match iota_transform {
            _ if !device_ids.is_empty() => Some(ReplicaGroups::listed([device_ids.clone()])),
            Some(iota) => Some(ReplicaGroups::transposed(iota.dimensions.clone(), &iota.order)),
            None => None,
        };
        let named = self.axes.iter().map(|it| AxisRef {
            axis: it.index as usize,
            part: it.sub_axis.as_ref().map(|part| (part.size_before, part.size)),
        });
        mesh::groups(&Vec::from_iter(axes.iter().map(|it| it.size)), layout, &Vec::from_iter(named))
    }
}

impl Shape {
    /// The decoder bounds the depth.
    fn has_empty_array(&self) -> bool {
        self.dimensions.contains(&0) || self.tuple_shapes.iter().any(Self::has_empty_array)
    }
}
