//! NCCL calls, as `torch.distributed` makes them.

use std::collections::BTreeMap;

use super::process::{COMPUTE, CallId, Process, Work};
use super::timing::Instant;
use crate::kineto::group::Group;

const ELEMENTS: usize = 1 << 20;
/// PyTorch takes the streams for communication from a pool, whose numbers go up by four.
const FIRST_STREAM: usize = 16;

#[derive(Clone, Copy)]
pub(super) enum Call {
    AllReduce,
    AllGather,
    ReduceScatter,
    Send { to: usize },
    Receive { from: usize },
}

impl Call {
    /// The names of its operator, its annotation, its operation and its kernel.
    fn names(self) -> [&'static str; 4] {
        match self {
            Self::AllReduce => {
                ["allreduce_", "all_reduce", "allreduce", "AllReduce_Sum_bf16_RING_LL"]
            }
            Self::AllGather => {
                ["_allgather_base_", "_all_gather_base", "_allgather_base", "AllGather_RING_LL"]
            }
            Self::ReduceScatter => [
                "_reduce_scatter_base_",
                "_reduce_scatter_base",
                "_reduce_scatter_base",
                "ReduceScatter_Sum_bf16_RING_LL",
            ],
            Self::Send { .. } => ["send", "send", "send", "SendRecv"],
            Self::Receive { .. } => ["recv_", "recv", "recv", "SendRecv"],
        }
    }

    /// The length of its transfer, in hundredths of the job's `transfer_ns`.
    fn weight(self) -> i64 {
        match self {
            Self::AllReduce => 200,
            Self::AllGather | Self::ReduceScatter => 100,
            Self::Send { .. } | Self::Receive { .. } => 30,
        }
    }
}

/// One rank's counts of its calls, and the streams that they run on.
#[derive(Default)]
pub(super) struct Calls {
    /// By group and sending rank: the stream, and how many calls were made.
    channels: BTreeMap<(usize, Option<usize>), (usize, usize)>,
    /// `Seq`, by group. A group either sends or runs collectives, so one counter is enough.
    numbers: BTreeMap<usize, usize>,
}

impl Calls {
    /// Queues a call among the kernels that compute.
    pub(super) fn blocking(&mut self, process: &mut Process, group: &Group, call: Call) {
        self.queue(process, group, call, false);
    }

    /// Queues a call on its own stream, to start once all that is now queued to compute has ended.
    /// Gives the event that marks its end.
    pub(super) fn start(&mut self, process: &mut Process, group: &Group, call: Call) -> Instant {
        let stream = self.queue(process, group, call, true);
        process.record_event(stream)
    }

    fn queue(&mut self, process: &mut Process, group: &Group, call: Call, aside: bool) -> usize {
        let (job, rank, share) = (process.job, process.rank, ELEMENTS / group.ranks.len());
        let place = |rank| group.ranks.iter().position(|&it| it == rank).unwrap_or_default();
        let (sender, elements, peer, route) = match call {
            Call::AllReduce => (None, [ELEMENTS; 2], String::new(), String::new()),
            Call::AllGather => {
                (None, [share, share * group.ranks.len()], String::new(), String::new())
            }
            Call::ReduceScatter => {
                (None, [share * group.ranks.len(), share], String::new(), String::new())
            }
            Call::Send { to } => (
                Some(rank),
                [ELEMENTS; 2],
                format!(r#""Dst Rank": {to}, "#),
                format!(" {}->{}", place(rank), place(to)),
            ),
            Call::Receive { from } => (
                Some(from),
                [ELEMENTS; 2],
                format!(r#""Src Rank": {from}, "#),
                format!(" {}<-{}", place(rank), place(from)),
            ),
        };
        let unused = FIRST_STREAM + 4 * self.channels.len();
        let (own_stream, nth) = self.channels.entry((group.name, sender)).or_insert((unused, 0));
        let number = self.numbers.entry(group.name).or_default();
        (*nth, *number) = (*nth + 1, *number + 1);
        let stream = if aside { *own_stream } else { COMPUTE };
        let id = CallId { group: group.name, sender, nth: *nth };

        let [operator, annotation, operation, kernel] = call.names();
        let args = group.args(operation, elements, job.seq.then_some(*number)) + &peer;
        let kernel = format!("ncclDevKernel_{kernel}(ncclDevKernelArgsStorage<4096ul>)");
        process.operator(&format!("c10d::{operator}"), "", |process| {
            process.operator("record_param_comms", &args, |process| {
                if aside {
                    let computed = process.record_event(COMPUTE);
                    process.wait_event(stream, computed);
                }
                process.annotation(&format!("nccl:{annotation}{route}"), |process| {
                    process.launch(
                        stream,
                        &kernel,
                        &args,
                        Work::Call(id, job.transfer_ns * call.weight() / 100),
                    );
                });
            });
        });
        stream
    }
}
