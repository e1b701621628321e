//! Which GPU kernels are collectives, by their names, and what each guarantees.
//!
//! No name says who the members are, so these kernels are linked only where the times confirm it.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use self::Guarantee::{Barrier, Communicates, MayWait};

/// What is known of a kernel from its library's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Guarantee {
    /// No member ends it before all have started it.
    Barrier,
    /// It exchanges data with other ranks, but need not hold each of them until all have come.
    Communicates,
    /// It computes, and in some setups waits for other ranks first.
    MayWait,
}

/// A part of each kernel's name. Where only the name is known, it is given as [`Communicates`].
const KERNELS: &[(&str, Guarantee)] = &[
    // NCCL. A name's algorithm and protocol are those of a stand-in, but its operation is true.
    ("Kernel_AllReduce_", Barrier),
    ("Kernel_AllGather_", Barrier),
    ("Kernel_ReduceScatter_", Barrier),
    // vLLM, and the copies in SGLang and FlashInfer. The first two open by exchanging flags.
    ("cross_device_reduce_1stage", Barrier),
    ("cross_device_reduce_2stage", Barrier),
    ("cross_device_reduce_scatter", Communicates),
    ("cross_device_all_gather", Communicates),
    ("mnnvl_lamport_all_gather", Communicates),
    ("mnnvl_lamport_reduce_scatter_kernel", Communicates),
    ("mnnvl_multimem_reduce_scatter_kernel", Communicates),
    // TensorRT-LLM and FlashInfer.
    ("allreduce_fusion_kernel_oneshot_lamport", Barrier),
    ("allreduce_fusion_kernel_twoshot_sync", Barrier),
    ("moereduce_allreduce_fusion_kernel", Communicates),
    ("moefinalize_allreduce_fusion_kernel", Communicates),
    ("oneShotAllReduceKernel", Barrier),
    ("twoShotAllReduceKernel", Barrier),
    ("one_shot_all_reduce_norm_kernel", Barrier),
    ("one_shot_prenorm_all_reduce_norm_kernel", Barrier),
    ("oneshotAllreduceFusionKernel", Communicates),
    ("ulysses_a2a_kernel", Communicates),
    // With a fused norm, a rank that owns no token leaves the first at once and waits in the second.
    ("twoshotAllreduceKernel", Communicates),
    ("rmsNormLamport", MayWait),
    // A rank that is masked out of these holds nobody.
    ("moeA2ADispatchKernel", Communicates),
    ("moeA2ACombineKernel", Communicates),
    // SGLang.
    ("all_reduce_1shot_push_kernel", Barrier),
    ("all_reduce_1shot_pull_kernel", Barrier),
    ("all_reduce_2shot_pull_kernel", Barrier),
    ("all_reduce_2shot_push_", Communicates),
    ("all_reduce_1shot_inbox_kernel", Communicates),
    ("all_reduce_2shot_inbox_kernel", Communicates),
    ("all_gather_inbox_kernel", Communicates),
    ("all_reduce_rmsnorm_1shot_push_kernel", Communicates),
    ("all_reduce_rmsnorm_2shot_push_kernel", Communicates),
    ("all_reduce_ring_simple_kernel", Communicates),
    ("all_reduce_hier_ring_kernel", Communicates),
    ("fused_all_reduce_pull", Communicates),
    ("fused_all_reduce_1shot", Communicates),
    // DeepEP. `dispatch` and `combine` rely on the notify before them.
    ("intranode::barrier", Barrier),
    ("intranode::notify_dispatch", Barrier),
    ("intranode::cached_notify", Barrier),
    ("intranode::dispatch", Communicates),
    ("intranode::combine", Communicates),
    ("internode::notify_dispatch", Barrier),
    ("internode::cached_notify", Barrier),
    ("internode::dispatch", Communicates),
    ("internode::combine", Communicates),
    // With a receive hook each of these is launched twice, and the first launch only sends.
    ("internode_ll::dispatch", Communicates),
    ("internode_ll::combine", Communicates),
    ("elastic::barrier_impl", Barrier),
    ("elastic::dispatch_impl", Barrier),
    ("elastic::combine_impl", Barrier),
    ("elastic::hybrid_dispatch_impl", Barrier),
    ("elastic::hybrid_combine_impl", Barrier),
    // PyTorch's symmetric memory.
    ("one_shot_all_reduce_kernel", Communicates),
    ("two_shot_all_reduce_kernel", Communicates),
    ("multimem_all_reduce_kernel", Communicates),
    ("multimem_all_gather_kernel", Communicates),
    ("multimem_one_shot_reduce_kernel", Communicates),
    ("multimem_barrier_kernel", Communicates),
    ("symmetric_memory::barrier_kernel", Communicates),
];

/// What the GPU kernel `name` guarantees, if it has to do with other ranks.
pub(crate) fn guarantee(name: &str) -> Option<Guarantee> {
    static SEARCH: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
        let mut builder = AhoCorasick::builder();
        let parts = KERNELS.iter().map(|(part, _)| part);
        builder.match_kind(aho_corasick::MatchKind::LeftmostLongest).build(parts).ok()
    });
    // A template argument may name another kernel.
    let function = name.split('<').next()?;
    let listed = SEARCH.as_ref()?.find(function).map(|found| KERNELS[found.pattern()].1);
    listed.or(is_nccl_kernel(name).then_some(Communicates))
}

/// Whether a GPU kernel's time is spent on other ranks, and not in computing.
pub(crate) fn is_collective_kernel(name: &str) -> bool {
    guarantee(name).is_some_and(|guarantee| guarantee != MayWait)
}

/// Whether a GPU kernel is one of NCCL's or RCCL's.
pub(crate) fn is_nccl_kernel(name: &str) -> bool {
    let name = name.strip_prefix("void ").unwrap_or(name);
    ["nccl", "rccl", "msccl"].iter().any(|library| name.starts_with(library))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_gives_only_what_its_source_guarantees() {
        for (name, expected) in [
            ("void vllm::cross_device_reduce_1stage<half, 2>(vllm::RankData*)", Some(Barrier)),
            ("_ZN4vllm26cross_device_reduce_2stageIDF16bLi8EEEvPNS_8RankDataE", Some(Barrier)),
            ("void moereduce_allreduce_fusion_kernel_oneshot_lamport<half>()", Some(Communicates)),
            ("void deep_ep::legacy::intranode::cached_notify_combine<8>(void**)", Some(Barrier)),
            ("void deep_ep::internode_ll::dispatch<true, 7168>(void*)", Some(Communicates)),
            ("void flashinfer::trtllm_mnnvl_allreduce::rmsNormLamport<half>()", Some(MayWait)),
            ("ncclSymkDevKernel_AllReduce_AGxLL_R_sum_bf16(ncclSymkDevWorkArgs4K)", Some(Barrier)),
            ("ncclDevKernel_AllGatherV_RING_LL(ncclDevKernelArgs)", Some(Communicates)),
            ("ncclDevKernel_Generic_1(ncclDevKernelArgsStorage<4096ul>)", Some(Communicates)),
            ("void deep_ep::elastic::dispatch_copy_epilogue_impl<8>(void*)", None),
            ("void deep_ep::layout::get_dispatch_layout<256>(long const*)", None),
            ("void at::native::reduce_kernel<512, one_shot_all_reduce_kernel>(int)", None),
        ] {
            assert_eq!(guarantee(name), expected, "{name}");
        }
    }
}
