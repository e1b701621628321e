//! One capture, without its drawing and its arguments.

use std::collections::BTreeMap;

use itertools::Itertools;
use swimlane_model::{Capture, Kernel, MissingNames, Source};

use super::call_log::StoredLog;
use super::calls::Communication;
use super::clock::StoredClock;
use super::notes::{StoredCounts, StoredNote, phrase};
use super::symbols::Symbols;
use super::work::{Edges, Executions, HostEvents, Tasks};
use super::{Checked, OUT_OF_RANGE, StoredSpan, numbered};

#[derive(Clone, PartialEq, prost::Message)]
pub(in crate::digest) struct StoredCapture {
    #[prost(string, repeated, tag = "1")]
    names: Vec<String>,
    #[prost(uint32, optional, tag = "2")]
    node: Option<u32>,
    #[prost(string, optional, tag = "3")]
    host: Option<String>,
    #[prost(message, required, tag = "4")]
    clock: StoredClock,
    #[prost(uint32, optional, tag = "5")]
    level: Option<u32>,
    #[prost(message, repeated, tag = "6")]
    kernels: Vec<StoredKernel>,
    #[prost(message, required, tag = "7")]
    tasks: Tasks,
    #[prost(uint32, optional, tag = "8")]
    missing_names: Option<u32>,
    #[prost(message, required, tag = "9")]
    edges: Edges,
    #[prost(message, required, tag = "10")]
    executions: Executions,
    #[prost(message, required, tag = "11")]
    host_events: HostEvents,
    #[prost(message, required, tag = "12")]
    communication: Communication,
    #[prost(btree_map = "uint64, message", tag = "13")]
    steps: BTreeMap<u64, StoredSpan>,
    #[prost(message, repeated, tag = "14")]
    launch_phases: Vec<StoredPhase>,
    #[prost(message, repeated, tag = "15")]
    unrecorded: Vec<StoredSpan>,
    #[prost(message, required, tag = "16")]
    kernel_rows: StoredCounts,
    #[prost(message, required, tag = "17")]
    records: StoredCounts,
    #[prost(message, repeated, tag = "18")]
    facts: Vec<StoredFact>,
    #[prost(message, repeated, tag = "19")]
    notes: Vec<StoredNote>,
    #[prost(string, optional, tag = "20")]
    hint: Option<String>,
    #[prost(message, optional, tag = "21")]
    call_log: Option<StoredLog>,
}

#[derive(Clone, PartialEq, prost::Message)]
struct StoredKernel {
    #[prost(int64, tag = "1")]
    name: i64,
    #[prost(uint32, optional, tag = "2")]
    func_id: Option<u32>,
}

#[derive(Clone, PartialEq, prost::Message)]
struct StoredPhase {
    #[prost(int64, tag = "1")]
    name: i64,
    #[prost(sint64, tag = "2")]
    length_ns: i64,
}

#[derive(Clone, PartialEq, prost::Message)]
struct StoredFact {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, tag = "2")]
    value: String,
}

numbered!(missing_number, missing_names, MissingNames { Graph = 0, NameMap = 1 });

impl StoredCapture {
    pub(in crate::digest) fn of(capture: &Capture) -> Self {
        let Capture {
            // The source gives these.
            rank: _,
            path: _,
            // These are only drawn.
            args: _,
            drawing: _,
            // These have messages of their own.
            executions: _,
            calls: _,
            worker_groups: _,
            candidates: _,
            candidate_groups: _,
            node,
            host,
            clock,
            level,
            strings,
            kernels,
            tasks,
            missing_names,
            edges,
            host_events,
            steps,
            launch_phases,
            unrecorded,
            kernel_rows,
            records,
            facts,
            notes,
            hint,
            call_log,
        } = capture;
        let symbols = Symbols::used_in(capture);
        let kernel = |&Kernel { name, func_id }: &Kernel| StoredKernel {
            name: symbols.number(name),
            func_id,
        };
        let phase = |&(name, length_ns): &_| StoredPhase { name: symbols.number(name), length_ns };
        let fact = |(name, value): (&str, _)| StoredFact { name: name.to_owned(), value };
        Self {
            names: symbols.names(strings),
            node: *node,
            host: host.clone(),
            clock: StoredClock::of(clock),
            level: level.map(u32::from),
            kernels: kernels.iter().map(kernel).collect(),
            tasks: Tasks::of(tasks, &symbols),
            missing_names: missing_names.map(|it| missing_number(it).into()),
            edges: Edges::of(edges),
            executions: Executions::of(capture),
            host_events: HostEvents::of(host_events, &symbols),
            communication: Communication::of(capture, &symbols),
            steps: steps.iter().map(|(&number, &span)| (number, StoredSpan::of(span))).collect(),
            launch_phases: launch_phases.iter().map(phase).collect(),
            unrecorded: unrecorded.iter().copied().map(StoredSpan::of).collect(),
            kernel_rows: StoredCounts::of(kernel_rows),
            records: StoredCounts::of(records),
            facts: facts.iter().cloned().map(fact).collect(),
            notes: StoredNote::all_of(notes),
            hint: hint.map(str::to_owned),
            call_log: call_log.as_ref().map(|log| StoredLog::of(log, &symbols)),
        }
    }

    /// The capture of `source`. Its rank may have become known only beside the other digests.
    pub(in crate::digest) fn restore(self, source: &Source) -> Checked<Capture> {
        let steps = self.steps.into_iter().map(|(number, span)| Ok((number, span.restore()?)));
        let mut capture = Capture {
            rank: Some(source.rank.unwrap_or_default()),
            path: source.path.clone(),
            node: self.node,
            host: self.host,
            clock: self.clock.restore()?,
            level: self.level.map(u8::try_from).transpose().map_err(|_| OUT_OF_RANGE)?,
            missing_names: self.missing_names.map(missing_names).transpose()?,
            steps: steps.collect::<Checked<_>>()?,
            unrecorded: self.unrecorded.into_iter().map(StoredSpan::restore).try_collect()?,
            kernel_rows: self.kernel_rows.restore()?,
            records: self.records.restore()?,
            facts: self.facts.into_iter().map(|it| (phrase(&it.name), it.value)).collect(),
            notes: StoredNote::restore_all(&self.notes)?,
            hint: self.hint.as_deref().map(phrase),
            ..Capture::default()
        };
        capture.facts.extend(source.rank_from.map(|basis| ("rank from", basis.to_owned())));
        let symbols = Symbols::restore(&self.names, &mut capture.strings);
        for StoredKernel { name, func_id } in self.kernels {
            capture.kernels.push(Kernel { name: symbols.get(name)?, func_id });
        }
        for StoredPhase { name, length_ns } in self.launch_phases {
            capture.launch_phases.push((symbols.get(name)?, length_ns));
        }
        self.tasks.restore(&symbols, &mut capture)?;
        self.executions.restore(&mut capture)?;
        self.edges.restore(&mut capture)?;
        self.host_events.restore(&symbols, &mut capture)?;
        self.communication.restore(&symbols, &mut capture)?;
        capture.call_log = self.call_log.map(|log| log.restore(&symbols, &capture)).transpose()?;
        Ok(capture)
    }
}
