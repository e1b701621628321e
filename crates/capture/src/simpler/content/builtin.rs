//! The collectives that pypto's compiler generates, whose kernels have fixed names and behaviour.

/// One of those collectives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Builtin {
    /// The only rank that is sure to be waited for. Without one, every rank is.
    pub(super) root: Option<u32>,
    /// Which dimension of its signal argument counts the ranks.
    pub(super) rank_dimension: usize,
}

impl Builtin {
    /// The collective whose kernel is `builtin_tensor_<operation>__<variant>_kernel`, or
    /// `__builtin_<operation>__<variant>` where it is compiled into the pipeline.
    pub(super) fn named(kernel: &str) -> Option<Self> {
        let from_host = || kernel.strip_prefix("builtin_tensor_")?.strip_suffix("_kernel");
        let inner = kernel.strip_prefix("__builtin_").or_else(from_host)?;
        let (operation, variant) = inner.split_once("__")?;
        let barrier = Self { root: None, rank_dimension: 0 };
        match operation {
            // Each notifies every peer and then waits for every peer, whatever the data.
            "allgather" | "allreduce" | "all_to_all" | "all_to_all_v" | "barrier"
            | "reduce_scatter" => Some(barrier),
            // Its signal has a row for each round.
            "allreduce_ring" => Some(Self { rank_dimension: 1, ..barrier }),
            "broadcast" => {
                let (root, _dtype) = variant.strip_prefix("root")?.split_once("__")?;
                Some(Self { root: Some(root.parse().ok()?), ..barrier })
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_exact_names_are_collectives() {
        let root = |name| Builtin::named(name).map(|builtin| builtin.root);
        assert_eq!(root("builtin_tensor_allreduce__sum__fp32_kernel"), Some(None));
        assert_eq!(root("builtin_tensor_broadcast__root12__fp32_kernel"), Some(Some(12)));
        assert_eq!(root("__builtin_all_to_all_v__int8"), Some(None));
        assert_eq!(root("__builtin_broadcast__root1__fp32"), Some(Some(1)));
        for name in [
            "__builtin_memcpy__int8",
            "allreduce",
            "down_proj_reduce",
            "my_builtin_tensor_barrier__fp32_kernel",
            "builtin_tensor_allreduce_local__sum__fp32_kernel",
            "builtin_tensor_broadcast__fp32_kernel",
        ] {
            assert_eq!(root(name), None, "{name}");
        }
    }
}
