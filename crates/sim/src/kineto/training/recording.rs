//! The events that one rank's profiler would record.

use std::io::{self, Write};
use std::ops::Range;

use super::job::TrainingJob;
use super::timing::{Instant, Times};
use crate::Clock;
use crate::kineto::file::{Header, TraceFile};

/// Where an event happens.
#[derive(Clone, Copy, Debug)]
pub(super) enum Place {
    MainThread,
    /// PyTorch runs a GPU's backward pass on a thread of its own, while the main thread waits.
    AutogradThread,
    Stream(usize),
}

pub(super) struct Event {
    pub(super) category: &'static str,
    pub(super) name: String,
    pub(super) place: Place,
    pub(super) span: Range<Instant>,
    pub(super) args: String,
    /// The number that a launch call shares with the work that it queued.
    pub(super) launch: Option<usize>,
}

pub(super) struct Recording {
    pub(super) rank: usize,
    pub(super) events: Vec<Event>,
}

impl Recording {
    /// When each kernel and copy ran.
    pub(super) fn device_work(&self, times: &Times) -> impl Iterator<Item = Range<i64>> {
        let work = self.events.iter().filter(|event| matches!(event.place, Place::Stream(_)));
        work.map(|event| times.span(&event.span))
    }

    pub(super) fn write(
        &self,
        out: &mut impl Write,
        job: &TrainingJob,
        clock: Clock,
        times: &Times,
    ) -> io::Result<()> {
        let groups = &job.listed_groups(self.rank);
        let (ranks_per_host, names_host) = (job.ranks_per_host(), job.host_name);
        let header = Header { rank: self.rank, ranks_per_host, names_host, groups };
        let (pid, autograd) = (header.pid(), header.pid() + 2_000);
        let mut file = TraceFile::begin(out, header, clock)?;
        let mut streams = Vec::new();
        for event in &self.events {
            let (lane, phase) = match event.place {
                Place::MainThread => ((pid, pid), "s"),
                Place::AutogradThread => ((pid, autograd), "s"),
                Place::Stream(stream) => {
                    streams.push(stream);
                    ((header.device(), stream), "f")
                }
            };
            let span = times.span(&event.span);
            file.slice(event.category, &event.name, lane, span.clone(), &event.args)?;
            if let Some(id) = event.launch {
                file.flow(phase, id, lane, span.start)?;
            }
        }
        streams.sort_unstable();
        streams.dedup();
        file.finish(&[(pid, "python3"), (autograd, "pt_autograd_0")], &streams).map(drop)
    }
}
