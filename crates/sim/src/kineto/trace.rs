//! One rank's `.pt.trace.json`, laid out as Kineto lays it out.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::ops::Range;

use super::layer::{ISSUE_NS, LAUNCH_NS, OPS};
use super::{ALL_REDUCE, Plan, START_NS};
use crate::Clock;

/// Kineto floors the wall clock to a multiple of this, and counts `ts` from there.
const BASE_PERIOD_NS: i64 = 7_889_238 * 1_000_000_000;
const BASE_NS: i64 = START_NS / BASE_PERIOD_NS * BASE_PERIOD_NS;
const COMPUTE_STREAM: usize = 7;
const NCCL_STREAM: usize = 20;
/// Kineto cuts a list of ranks after this many.
const MAX_LISTED_RANKS: usize = 30;
const OP_ARGS: &str = r#""Sequence number": 0, "Fwd thread id": 0, "Input Dims": [[4096, 4096]], "#;
const KERNEL_ARGS: &str = "\"registers per thread\": 168, \"shared memory\": 49152, \
     \"blocks per SM\": 9.481482, \"warps per SM\": 75.851852, \"grid\": [32, 32, 1], \
     \"block\": [256, 1, 1], \"est. achieved occupancy %\": 13";

/// Returns the number of events written.
pub(super) fn write<W: Write>(out: &mut W, plan: &Plan, rank: usize) -> io::Result<usize> {
    let job = plan.job;
    let per_host = job.ranks / job.hosts;
    let group = Group::new(plan, rank);
    let (pid, device) = (88_100 + rank % per_host, rank % per_host);
    write_header(out, plan, rank, &group)?;
    let mut trace =
        Trace { out, clock: plan.clocks[rank], pid, device, events: 0, op: 0, correlation: 0 };
    for step in job.window(rank) {
        let layers = step * job.layers..(step + 1) * job.layers;
        let span = plan.free[layers.start][rank] - 1_000..plan.free[layers.end][rank] - 2_000;
        if job.step_marks {
            trace.cpu("user_annotation", format_args!("ProfilerStep#{step}"), span, "")?;
        }
        for index in layers {
            trace.layer(plan, rank, index, &group)?;
        }
    }
    trace.names()?;
    write!(trace.out, "\n  ],\n  \"traceName\": \"rank{rank}.pt.trace.json\"\n}}\n")?;
    Ok(trace.events)
}

fn write_header(out: &mut impl Write, plan: &Plan, rank: usize, group: &Group) -> io::Result<()> {
    let (job, world) = (plan.job, Group::world(plan));
    let per_host = job.ranks / job.hosts;
    let groups = [world.config()].into_iter().chain(job.group_size.map(|_| group.config()));
    let groups: Vec<_> = groups.collect();
    write!(
        out,
        r#"
{{
  "schemaVersion": 1,
  "deviceProperties": [
    {{
      "id": {}, "name": "NVIDIA A100-SXM4-80GB", "totalGlobalMem": 85097971712,
      "computeMajor": 8, "computeMinor": 0, "warpSize": 32, "numSms": 108
    }}
  ],
  "distributedInfo": {{"backend": "nccl", "rank": {rank}, "world_size": {}, "pg_count": {}, "pg_config": [{}], "nccl_version": "2.27.5"}},
"#,
        rank % per_host,
        job.ranks,
        groups.len(),
        groups.join(", "),
    )?;
    if job.host_name {
        writeln!(out, r#"  "host_name": "gpu-node-{}","#, rank / per_host)?;
    }
    write!(
        out,
        "  \"displayTimeUnit\": \"ms\",\n  \"baseTimeNanoseconds\": {BASE_NS},\n  \"traceEvents\": ["
    )
}

/// A process group.
struct Group {
    name: usize,
    description: &'static str,
    ranks: Vec<usize>,
}

impl Group {
    fn world(plan: &Plan) -> Self {
        Self { name: 0, description: "default_pg", ranks: (0..plan.job.ranks).collect() }
    }

    /// The group in which `rank` runs its collectives.
    fn new(plan: &Plan, rank: usize) -> Self {
        let Some(size) = plan.job.group_size else { return Self::world(plan) };
        let nth = rank / size;
        Self {
            name: nth + 1,
            description: "tensor_parallel",
            ranks: (nth * size..(nth + 1) * size).collect(),
        }
    }

    fn config(&self) -> String {
        let Self { name, description, ranks } = self;
        format!(
            "{{\"pg_name\": \"{name}\", \"pg_desc\": \"{description}\", \
             \"backend_config\": \"cuda:nccl\", \"pg_size\": {}, \"ranks\": {ranks:?}}}",
            ranks.len()
        )
    }

    /// The arguments that an all-reduce's operator and its kernel share.
    fn args(&self, seq: Option<usize>) -> String {
        let Self { name, description, ranks } = self;
        let mut listed = format!("{:?}", &ranks[..ranks.len().min(MAX_LISTED_RANKS)]);
        if ranks.len() > MAX_LISTED_RANKS {
            listed = listed.replace(']', ", ...]");
        }
        let seq = seq.map_or(String::new(), |seq| format!(r#""Seq": {seq}, "#));
        format!(
            "\"Collective name\": \"allreduce\", \"In msg nelems\": 1048576, \
             \"Out msg nelems\": 1048576, \"Group size\": {}, \"dtype\": \"BFloat16\", \
             \"In split size\": \"[]\", \"Out split size\": \"[]\", \
             \"Process Group Name\": \"{name}\", \
             \"Process Group Description\": \"{description}\", \
             \"Process Group Ranks\": \"{listed}\", {seq}",
            ranks.len()
        )
    }
}

/// Nanoseconds, shown as microseconds with three decimals.
#[derive(Clone, Copy)]
struct Micros(i64);

impl Display for Micros {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}

/// A kernel, and the arguments that it inherits from its operator.
struct Kernel<'a> {
    name: &'a str,
    stream: usize,
    span: Range<i64>,
    args: &'a str,
}

struct Trace<'a, W> {
    out: &'a mut W,
    clock: Clock,
    pid: usize,
    device: usize,
    events: usize,
    /// The `External id` of the latest operator.
    op: usize,
    correlation: usize,
}

impl<W: Write> Trace<'_, W> {
    fn layer(&mut self, plan: &Plan, rank: usize, index: usize, group: &Group) -> io::Result<()> {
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
            let args = &group.args(plan.job.seq.then_some(index + 1));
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
        self.slice(category, name, (self.pid, self.pid), span, args)
    }

    fn runtime(&mut self, name: &str, callback: u16, span: Range<i64>) -> io::Result<()> {
        self.correlation += 1;
        let (op, id) = (self.op, self.correlation);
        let args = format_args!(r#""External id": {op}, "cbid": {callback}, "correlation": {id}"#);
        self.slice("cuda_runtime", name, (self.pid, self.pid), span, args)
    }

    /// The launch call in the operator issued at `issue`, its kernel, and the flow between them.
    fn launch(&mut self, issue: i64, kernel: Kernel) -> io::Result<()> {
        let Kernel { name, stream, span, args } = kernel;
        let call = issue + LAUNCH_NS.start..issue + LAUNCH_NS.end;
        self.runtime("cudaLaunchKernel", 211, call.clone())?;
        self.flow("s", (self.pid, self.pid), call.start, "")?;
        let (op, id, device) = (self.op, self.correlation, self.device);
        let args = format_args!(
            "\"External id\": {op}, \"queued\": 0, \"device\": {device}, \"context\": 1, \
             \"stream\": {stream}, \"correlation\": {id}, {args}{KERNEL_ARGS}"
        );
        self.slice("kernel", name, (device, stream), span.clone(), args)?;
        self.flow("f", (device, stream), span.start, r#", "bp": "e""#)
    }

    fn slice(
        &mut self,
        category: &str,
        name: impl Display,
        (pid, tid): (usize, usize),
        span: Range<i64>,
        args: impl Display,
    ) -> io::Result<()> {
        let ts = self.ts(span.start);
        let dur = Micros(self.ts(span.end).0 - ts.0);
        self.event(format_args!(
            r#""ph": "X", "cat": "{category}", "name": "{name}", "pid": {pid}, "tid": {tid},
    "ts": {ts}, "dur": {dur},
    "args": {{
      {args}
    }}"#
        ))
    }

    fn flow(
        &mut self,
        phase: &str,
        (pid, tid): (usize, usize),
        at: i64,
        binding: &str,
    ) -> io::Result<()> {
        let (id, ts) = (self.correlation, self.ts(at));
        self.event(format_args!(
            r#""ph": "{phase}", "id": {id}, "pid": {pid}, "tid": {tid}, "ts": {ts},
    "cat": "ac2g", "name": "ac2g"{binding}"#
        ))
    }

    fn names(&mut self) -> io::Result<()> {
        let (process, device, ts) = (self.pid, self.device, self.ts(START_NS));
        let names = [
            ("process_name", process, 0, "name", "python3".to_owned()),
            ("process_labels", process, 0, "labels", "CPU".to_owned()),
            ("process_name", device, 0, "name", "python3".to_owned()),
            ("process_labels", device, 0, "labels", format!("GPU {device}")),
            ("thread_name", process, process, "name", format!("thread {process} (python3)")),
            ("thread_name", device, COMPUTE_STREAM, "name", format!("stream {COMPUTE_STREAM} ")),
            ("thread_name", device, NCCL_STREAM, "name", format!("stream {NCCL_STREAM} ")),
        ];
        names.into_iter().try_for_each(|(name, pid, tid, key, value)| {
            self.event(format_args!(
                r#""name": "{name}", "ph": "M", "ts": {ts}, "pid": {pid}, "tid": {tid},
    "args": {{
      "{key}": "{value}"
    }}"#
            ))
        })
    }

    fn event(&mut self, fields: fmt::Arguments) -> io::Result<()> {
        let separator = if self.events == 0 { "" } else { "," };
        self.events += 1;
        write!(self.out, "{separator}\n  {{\n    {fields}\n  }}")
    }

    fn ts(&self, true_ns: i64) -> Micros {
        Micros(self.clock.ticks(true_ns) - BASE_NS)
    }
}
