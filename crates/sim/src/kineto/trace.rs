//! The events of one rank of a [`TorchJob`].

use std::fmt::Display;
use std::io::{self, Write};
use std::ops::Range;

use super::file::{Header, TraceFile};
use super::group::Group;
use super::layer::{ISSUE_NS, LAUNCH_NS, OPS};
use super::{ALL_REDUCE, LayerPlan, TorchJob};

const COMPUTE_STREAM: usize = 7;
const NCCL_STREAM: usize = 20;
const ALL_REDUCE_ELEMENTS: usize = 1 << 20;
const OP_ARGS: &str = r#""Sequence number": 0, "Fwd thread id": 0, "Input Dims": [[4096, 4096]], "#;
const KERNEL_ARGS: &str = "\"registers per thread\": 168, \"shared memory\": 49152, \
     \"blocks per SM\": 9.481482, \"warps per SM\": 75.851852, \"grid\": [32, 32, 1], \
     \"block\": [256, 1, 1], \"est. achieved occupancy %\": 13";

/// Returns the number of events written.
pub(super) fn write<W: Write>(out: &mut W, plan: &LayerPlan, rank: usize) -> io::Result<usize> {
    let job = plan.job;
    let groups = groups_of(job, rank);
    let header = Header {
        rank,
        ranks_per_host: job.ranks / job.hosts,
        names_host: job.host_name,
        groups: &groups,
    };
    let (pid, device) = (header.pid(), header.device());
    let file = TraceFile::begin(out, header, plan.clocks[rank])?;
    let mut trace = Trace { file, pid, device, op: 0, correlation: 0 };
    for step in job.window(rank) {
        let layers = step * job.layers..(step + 1) * job.layers;
        let span = plan.free[layers.start][rank] - 1_000..plan.free[layers.end][rank] - 2_000;
        if job.step_marks {
            trace.cpu("user_annotation", format_args!("ProfilerStep#{step}"), span, "")?;
        }
        for index in layers {
            trace.layer(plan, rank, index, &groups[groups.len() - 1])?;
        }
    }
    trace.file.finish(&[(pid, "python3")], &[COMPUTE_STREAM, NCCL_STREAM])
}

/// The groups of `rank`. It runs its collectives in the last.
fn groups_of(job: &TorchJob, rank: usize) -> Vec<Group> {
    let subgroup = job.group_size.map(|size| {
        let nth = rank / size;
        let ranks = (nth * size..(nth + 1) * size).collect();
        Group { name: nth + 1, description: "tensor_parallel", ranks }
    });
    [Group::world(job.ranks)].into_iter().chain(subgroup).collect()
}

/// A kernel, and the arguments that it inherits from its operator.
struct Kernel<'a> {
    name: &'a str,
    stream: usize,
    span: Range<i64>,
    args: &'a str,
}

struct Trace<'a, W> {
    file: TraceFile<'a, W>,
    pid: usize,
    device: usize,
    /// The `External id` of the latest operator.
    op: usize,
    correlation: usize,
}

impl<W: Write> Trace<'_, W> {
    fn layer(
        &mut self,
        plan: &LayerPlan,
        rank: usize,
        index: usize,
        group: &Group,
    ) -> io::Result<()> {
        let (layer, exit) = (plan.layer(rank, index), plan.exit(rank, index));
        let nested =
            |issue: i64, depth: i64| issue + 2_000 * depth..issue + ISSUE_NS - 1_500 * (depth + 1);
        for (place, (op, span)) in OPS.iter().zip(layer.kernels.clone()).enumerate() {
            let issue = layer.issue(place);
            for (name, depth) in op.stack.iter().zip(0..) {
                self.cpu("cpu_op", name, nested(issue, depth), OP_ARGS)?;
            }
            self.launch(issue, Kernel { name: op.kernel, stream: COMPUTE_STREAM, span, args: "" })?;
        }
        let issue = layer.issue(OPS.len());
        if plan.job.collectives {
            let seq = plan.job.seq.then_some(index + 1);
            let args = &group.args("allreduce", [ALL_REDUCE_ELEMENTS; 2], seq);
            self.cpu("cpu_op", "c10d::allreduce_", nested(issue, 0), "")?;
            self.cpu("cpu_op", "record_param_comms", nested(issue, 1), args)?;
            self.cpu("user_annotation", "nccl:all_reduce", nested(issue, 2), "")?;
            let span = layer.arrival.sender_start..exit;
            self.launch(issue, Kernel { name: ALL_REDUCE, stream: NCCL_STREAM, span, args })?;
        }
        self.runtime("cudaDeviceSynchronize", 165, issue + ISSUE_NS..exit + 4_000)
    }

    /// An operator or an annotation. `args` is empty or ends in a comma.
    fn cpu(
        &mut self,
        category: &str,
        name: impl Display,
        span: Range<i64>,
        args: &str,
    ) -> io::Result<()> {
        self.op += 1;
        let (op, index) = (self.op, self.op - 1);
        let args =
            format_args!(r#""External id": {op},"Record function id": 0, {args}"Ev Idx": {index}"#);
        self.file.slice(category, name, (self.pid, self.pid), span, args)
    }

    fn runtime(&mut self, name: &str, callback: u16, span: Range<i64>) -> io::Result<()> {
        self.correlation += 1;
        let (op, id) = (self.op, self.correlation);
        let args = format_args!(r#""External id": {op}, "cbid": {callback}, "correlation": {id}"#);
        self.file.slice("cuda_runtime", name, (self.pid, self.pid), span, args)
    }

    /// The launch call in the operator issued at `issue`, its kernel, and the flow between them.
    fn launch(&mut self, issue: i64, kernel: Kernel) -> io::Result<()> {
        let Kernel { name, stream, span, args } = kernel;
        let call = issue + LAUNCH_NS.start..issue + LAUNCH_NS.end;
        self.runtime("cudaLaunchKernel", 211, call.clone())?;
        let (op, id, device) = (self.op, self.correlation, self.device);
        self.file.flow("s", id, (self.pid, self.pid), call.start)?;
        let args = format_args!(
            "\"External id\": {op}, \"queued\": 0, \"device\": {device}, \"context\": 1, \
             \"stream\": {stream}, \"correlation\": {id}, {args}{KERNEL_ARGS}"
        );
        self.file.slice("kernel", name, (device, stream), span.clone(), args)?;
        self.file.flow("f", id, (device, stream), span.start)
    }
}
