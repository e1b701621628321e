//! Which GPU kernels are collectives, by their names.

/// Whether a GPU kernel is one of NCCL's or RCCL's.
pub(crate) fn is_collective_kernel(name: &str) -> bool {
    let name = name.strip_prefix("void ").unwrap_or(name);
    ["nccl", "rccl", "msccl"].iter().any(|library| name.starts_with(library))
}
