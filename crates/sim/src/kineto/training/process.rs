//! One rank's host threads and GPU streams, as PyTorch, CUDA and NCCL run them.
//!
//! - A launch returns at once. Its work starts when the stream has finished all that came before.
//! - A stream can be made to wait for an event on another. The host does not wait with it.
//! - An NCCL kernel spins until the kernels of all its peers have started, and then moves the data.

use std::collections::BTreeMap;

use super::fault::{Fault, Slowdown};
use super::job::TrainingJob;
use super::recording::{Event, Place, Recording};
use super::timing::{Instant, Timing};
use crate::dice::Dice;

/// The stream on which PyTorch computes.
pub(super) const COMPUTE: usize = 7;

const LAUNCH_TO_START_NS: i64 = 4_000;
const KERNEL_GAP_NS: i64 = 1_500;
/// From the end of a stream's work until a thread that waited for it runs again.
const WAKE_NS: i64 = 6_000;
/// From one thread's signal until another runs.
const HANDOVER_NS: i64 = 40_000;
/// How far apart the members of a call can end.
const EXIT_SPREAD_NS: i64 = 3_000;
/// How many times as much as a kernel's length that of a transfer varies, and that of host work.
const TRANSFER_JITTER: i64 = 3;
const HOST_JITTER: i64 = 8;
/// This share of host work is interrupted, and takes so many times as long.
const INTERRUPTED_PERCENT: i64 = 1;
const INTERRUPTED_FACTOR: i64 = 6;

/// What the ranks of a job share.
#[derive(Default)]
pub(super) struct Cluster {
    pub(super) timing: Timing,
    /// When the last member of each call has started.
    meetings: BTreeMap<CallId, Instant>,
}

/// What the members of one call agree on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct CallId {
    pub(super) group: usize,
    /// The sending rank, for a send and its receive.
    pub(super) sender: Option<usize>,
    pub(super) nth: usize,
}

/// What a stream does once it is its turn.
#[derive(Clone, Copy)]
pub(super) enum Work {
    /// A kernel, with its length on a healthy GPU.
    Kernel(i64),
    Copy,
    /// A member of an NCCL call, with the usual length of its transfer.
    Call(CallId, i64),
}

pub(super) struct Process<'a> {
    pub(super) job: &'a TrainingJob,
    pub(super) rank: usize,
    /// The recorded step that it is in, or none while it warms up.
    step: Option<usize>,
    faults: &'a [Fault],
    cluster: &'a mut Cluster,
    /// The thread that is running, and how far it has come.
    thread: Place,
    now: Instant,
    /// When each stream will have done all that is queued on it.
    streams: BTreeMap<usize, Instant>,
    events: Vec<Event>,
    /// The `External id` of the innermost operator, and the `Python id` of the innermost frame.
    operator: usize,
    frame: Option<usize>,
    /// How many random numbers it has used.
    draws: usize,
}

impl<'a> Process<'a> {
    pub(super) fn new(
        job: &'a TrainingJob,
        faults: &'a [Fault],
        rank: usize,
        cluster: &'a mut Cluster,
    ) -> Self {
        let start = cluster.timing.instant();
        let late = Dice::new(job.seed).of("start").at(rank).between(0, job.start_spread_ns);
        Self {
            job,
            rank,
            step: None,
            faults,
            thread: Place::MainThread,
            now: cluster.timing.after(start, late),
            cluster,
            streams: BTreeMap::new(),
            events: Vec::new(),
            operator: 0,
            frame: None,
            draws: 0,
        }
    }

    /// Begins a recorded step. What came before the first is forgotten.
    pub(super) fn begin_step(&mut self, step: usize) {
        if self.step.replace(step).is_none() {
            self.events.clear();
        }
    }

    pub(super) fn finish(self) -> Recording {
        Recording { rank: self.rank, events: self.events }
    }

    /// What `pick` finds in each fault that strikes this rank in this step.
    pub(super) fn planted(
        &self,
        pick: impl Fn(&Slowdown) -> Option<i64>,
    ) -> impl Iterator<Item = i64> {
        let striking = self.faults.iter().filter(|fault| fault.strikes(self.rank, self.step));
        striking.filter_map(move |fault| pick(&fault.slowdown))
    }

    /// Does what only a fault makes it do, and leaves the noise of all that follows as it was.
    pub(super) fn on_top(&mut self, body: impl FnOnce(&mut Self)) {
        let draws = self.draws;
        body(self);
        self.draws = draws;
    }

    /// Keeps the thread for exactly this long.
    pub(super) fn stall(&mut self, ns: i64) {
        self.now = self.cluster.timing.after(self.now, ns);
    }

    /// Keeps the thread busy for about this many hundredths of the job's `operator_ns`.
    pub(super) fn busy(&mut self, percent: i64) {
        let dice = self.draw();
        let mut ns = dice
            .vary(self.job.operator_ns * percent / 100, HOST_JITTER * self.job.jitter_per_mille);
        if self.job.jitter_per_mille > 0 && dice.of("interrupt").chance(INTERRUPTED_PERCENT) {
            ns *= INTERRUPTED_FACTOR;
        }
        let slower = self
            .planted(|it| if let &Slowdown::Host { percent } = it { Some(percent) } else { None });
        self.stall(ns + slower.map(|percent| ns * (percent - 100) / 100).sum::<i64>());
    }

    /// An operator around `body`. `args` is empty or ends in a comma.
    pub(super) fn operator(&mut self, name: &str, args: &str, body: impl FnOnce(&mut Self)) {
        let id = self.events.len() + 1;
        let outer = std::mem::replace(&mut self.operator, id);
        self.enclose("cpu_op", name, format!(r#"{args}"External id": {id}"#), |this| {
            this.busy(20);
            body(this);
            this.busy(10);
        });
        self.operator = outer;
    }

    /// A `record_function` around `body`. What it launches belongs to the operator around it.
    pub(super) fn annotation(&mut self, name: &str, body: impl FnOnce(&mut Self)) {
        let args = format!(r#""External id": {}"#, self.events.len() + 1);
        self.enclose("user_annotation", name, args, |this| {
            this.busy(10);
            body(this);
        });
    }

    /// A Python function around `body`. It leaves an event only if stacks are recorded.
    pub(super) fn frame(&mut self, name: &str, body: impl FnOnce(&mut Self)) {
        if !self.job.stacks {
            return body(self);
        }
        let id = self.events.len() + 1;
        let outer = self.frame.replace(id);
        let parent = outer.map_or("null".to_owned(), |outer| outer.to_string());
        let args = format!(r#""Python parent id": {parent}, "Python id": {id}"#);
        self.enclose("python_function", name, args, body);
        self.frame = outer;
    }

    /// Runs `body` on the autograd thread, while the main thread waits.
    pub(super) fn on_autograd_thread(&mut self, body: impl FnOnce(&mut Self)) {
        self.stall(HANDOVER_NS);
        self.thread = Place::AutogradThread;
        body(self);
        self.thread = Place::MainThread;
        self.stall(HANDOVER_NS);
    }

    /// Queues `work` on `stream`. `args` is empty or ends in a comma.
    pub(super) fn launch(&mut self, stream: usize, name: &str, args: &str, work: Work) {
        let (call, category) = match work {
            Work::Kernel(_) => ("cudaLaunchKernel", "kernel"),
            Work::Call(..) => ("cudaLaunchKernelExC", "kernel"),
            Work::Copy => ("cudaMemcpyAsync", "gpu_memcpy"),
        };
        let correlation = self.runtime(call, |this| this.busy(30));
        self.events[correlation - 1].launch = Some(correlation);
        let start = self.cluster.timing.after(self.now, LAUNCH_TO_START_NS);
        if let Some(&free) = self.streams.get(&stream) {
            self.cluster.timing.order(free, KERNEL_GAP_NS, start);
        }
        let end = self.end_of(name, work, start);
        self.streams.insert(stream, end);
        let (operator, device) = (self.operator, self.rank % self.job.ranks_per_host());
        self.events.push(Event {
            category,
            name: name.into(),
            place: Place::Stream(stream),
            span: start..end,
            args: format!(r#"{args}"External id": {operator}, "device": {device}, "stream": {stream}, "correlation": {correlation}"#),
            launch: Some(correlation),
        });
    }

    /// Gives the instant at which `stream` will have done what is queued on it now.
    pub(super) fn record_event(&mut self, stream: usize) -> Instant {
        self.runtime("cudaEventRecord", |this| this.busy(6));
        self.queue_end(stream)
    }

    /// Holds back what is queued on `stream` from now on, until `event`.
    pub(super) fn wait_event(&mut self, stream: usize, event: Instant) {
        self.runtime("cudaStreamWaitEvent", |this| this.busy(6));
        let own = self.queue_end(stream);
        let both = self.cluster.timing.after(own, 0);
        self.cluster.timing.order(event, 0, both);
        self.streams.insert(stream, both);
    }

    /// Keeps the thread until `stream`, or with none every stream, has done its work.
    pub(super) fn synchronize(&mut self, stream: Option<usize>) {
        let name = if stream.is_some() { "cudaStreamSynchronize" } else { "cudaDeviceSynchronize" };
        self.runtime(name, |this| {
            this.busy(10);
            for (_, &done) in
                this.streams.iter().filter(|&(&it, _)| stream.is_none_or(|only| only == it))
            {
                this.cluster.timing.order(done, WAKE_NS, this.now);
            }
        });
    }

    fn queue_end(&self, stream: usize) -> Instant {
        self.streams.get(&stream).copied().unwrap_or(self.now)
    }

    fn end_of(&mut self, kernel: &str, work: Work, start: Instant) -> Instant {
        let (dice, job) = (self.draw(), self.job);
        let (from, ns) = match work {
            Work::Copy => (start, dice.vary(3_000, job.jitter_per_mille)),
            Work::Kernel(usual) => {
                let spread = job.speed_spread_per_mille;
                let per_mille = Dice::new(job.seed).of("speed").at(self.rank).vary(1000, spread);
                let ns = dice.vary(usual * per_mille / 1000, job.jitter_per_mille);
                let slower = self.planted(|slowdown| match slowdown {
                    Slowdown::Kernel { name, percent } if name == kernel => Some(*percent),
                    Slowdown::Device { percent } => Some(*percent),
                    _ => None,
                });
                (start, ns + slower.map(|percent| ns * (percent - 100) / 100).sum::<i64>())
            }
            Work::Call(id, usual) => {
                let Cluster { timing, meetings } = &mut *self.cluster;
                let met = *meetings.entry(id).or_insert_with(|| timing.instant());
                timing.order(start, 0, met);
                let shared = Dice::new(job.seed).of("call").at(id.group).at(id.sender.unwrap_or(0));
                let ns = shared.at(id.nth).vary(usual, TRANSFER_JITTER * job.jitter_per_mille);
                (met, ns + dice.between(0, EXIT_SPREAD_NS.min(ns * job.jitter_per_mille)))
            }
        };
        self.cluster.timing.after(from, ns)
    }

    /// A call into CUDA. Returns its correlation number, which is its place among the events, from 1.
    fn runtime(&mut self, name: &str, body: impl FnOnce(&mut Self)) -> usize {
        let correlation = self.events.len() + 1;
        let args = format!(r#""External id": {}, "correlation": {correlation}"#, self.operator);
        self.enclose("cuda_runtime", name, args, body);
        correlation
    }

    fn enclose(
        &mut self,
        category: &'static str,
        name: &str,
        args: String,
        body: impl FnOnce(&mut Self),
    ) {
        let (index, place, span) = (self.events.len(), self.thread, self.now..self.now);
        self.events.push(Event { category, name: name.into(), place, span, args, launch: None });
        body(self);
        self.events[index].span.end = self.now;
        // Recording an event takes a moment, so the next never begins just as this one ends.
        self.stall(300);
    }

    fn draw(&mut self) -> Dice {
        self.draws += 1;
        Dice::new(self.job.seed).at(self.rank).at(self.draws)
    }
}
