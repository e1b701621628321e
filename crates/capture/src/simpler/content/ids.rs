//! What the bits of a task id mean. The value does not say, so the runtime must.

use std::fmt;

const LOW_WORD: u64 = 0xffff_ffff;

/// How a runtime packs its task ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Layout {
    /// Both runtimes, before files named theirs: a ring and a local id. `host_build_graph` keeps
    /// the nodes of a graph on ring 1, as parent × 1024 + node.
    Early,
    /// `tensormap_and_ringbuffer`: a ring and a local id.
    Rings,
    /// `host_build_graph`: a space in bits 63:62, a parent in 51:32 and a local id.
    Spaces,
    /// A runtime whose packing we do not know.
    Opaque,
}

impl Layout {
    /// The layout of a file whose metadata names `runtime`.
    pub(super) fn of(runtime: Option<&str>) -> Self {
        match runtime {
            None => Self::Early,
            Some("tensormap_and_ringbuffer") => Self::Rings,
            Some("host_build_graph") => Self::Spaces,
            Some(_) => Self::Opaque,
        }
    }

    /// The name that the runtime's own tools give the task, such as `r2t11`.
    pub(super) fn label(self, id: u64) -> impl fmt::Display {
        let (high, local) = (id >> 32, id & LOW_WORD);
        fmt::from_fn(move |f| match (self, self.graph_node(id)) {
            (Self::Early, _) if high == 0 => write!(f, "t{local}"),
            (Self::Early | Self::Rings, _) => write!(f, "r{high}t{local}"),
            (Self::Spaces, Some((parent, node))) => write!(f, "g{parent}t{node}"),
            (Self::Spaces, _) if high == 2 << 30 => write!(f, "p{local}"),
            (Self::Spaces | Self::Opaque, _) => write!(f, "t{id}"),
        })
    }

    /// The (parent task, node number) of `id`, were it a node of a `host_build_graph` graph.
    pub(super) fn graph_node(self, id: u64) -> Option<(u64, u64)> {
        let local = id & LOW_WORD;
        match self {
            Self::Early if id >> 32 == 1 => Some((local >> 10, local & 0x3ff)),
            Self::Spaces if id >> 52 == 1 << 10 => Some(((id >> 32) & 0xf_ffff, local)),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runtime_has_its_own_labels() {
        let (rings, spaces) = (Some("tensormap_and_ringbuffer"), Some("host_build_graph"));
        for (runtime, id, label) in [
            (None, 5, "t5"),
            (None, 8_589_934_603, "r2t11"),
            (rings, 5, "r0t5"),
            (spaces, 5, "t5"),
            (spaces, 1 << 62 | 7 << 32 | 3, "g7t3"),
            (spaces, 2 << 62 | 4, "p4"),
            (spaces, u64::MAX, "t18446744073709551615"),
            (Some("percounter"), 1 << 32, "t4294967296"),
        ] {
            assert_eq!(Layout::of(runtime).label(id).to_string(), label);
        }
        assert_eq!(Layout::Early.graph_node(1 << 32 | 2 << 10 | 9), Some((2, 9)));
    }
}
