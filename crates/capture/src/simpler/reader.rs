//! Reading the captures of one dispatch.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use itertools::{Itertools, izip};
use swimlane_clock::Span;
use swimlane_model::{Capture, Code, Note};

use super::borrow;
use super::census::{self, OnHost, RankFolders};
use super::clock::{Pairing, anchors};
use super::host::{self, Child};
use super::log::{HostLog, LogFiles};
use super::member::MemberFiles;
use super::pairing::{self, Neighbour, PairingInput};
use super::unpaired::{UnpairedCapture, read_neighbour};
use crate::{DispatchCaptures, ReadError, ReadOptions, parallel};

/// How many of a rank's dispatches, on each side of one in doubt, are read to settle its process.
const NEIGHBOURS_A_SIDE: usize = 8;

/// One run's captures, and the logs that its dispatches share.
#[derive(Default)]
pub(super) struct RunReader {
    /// One for each of the job's sources.
    pub(super) members: Vec<MemberFiles>,
    pub(super) folders: RankFolders,
    hosts: BTreeMap<Option<u32>, LazyLog>,
    /// What each member says of its process, once another dispatch has asked.
    neighbours: OnceLock<Vec<OnceLock<Option<Neighbour>>>>,
    pub(super) options: ReadOptions,
}

struct LazyLog {
    files: LogFiles,
    log: OnceLock<Result<HostLog, ReadError>>,
}

impl RunReader {
    pub(super) fn new(options: ReadOptions) -> Self {
        Self { options, ..Self::default() }
    }

    pub(super) fn add_host(&mut self, node: Option<u32>, files: LogFiles) {
        self.hosts.insert(node, LazyLog { files, log: OnceLock::new() });
    }

    /// Reads one dispatch. Its ranks are paired with their logs host by host.
    pub(super) fn read(&self, indexes: &[usize]) -> Result<DispatchCaptures, ReadError> {
        let options = &self.options;
        if let Some(&first) = indexes.first() {
            let path = &self.members[first].path;
            pairing::check_pins(&options.pins, &self.members, self.hosts.len(), path)?;
        }
        let mut members = Vec::new();
        for member in indexes.iter().map(|&index| &self.members[index]) {
            member.sidecar.as_ref().map_err(Clone::clone)?;
            members.push((member, self.log(member.node)?));
        }
        let mut captures = parallel::read_all(
            &members,
            |(member, _)| &member.path,
            |&(member, log)| UnpairedCapture::read(member, &member.context, log, options),
        )?;
        borrow::fill_gaps(&members, &mut captures, options)?;

        let mut loaded = DispatchCaptures { notes: differences(&captures), ..Default::default() };
        let mut by_node = BTreeMap::<_, Vec<_>>::new();
        for (position, UnpairedCapture { capture, input, .. }) in captures.into_iter().enumerate() {
            loaded.captures.push(capture);
            by_node.entry(input.member.node).or_default().push((position, input));
        }
        let mut hosts = Vec::new();
        for (node, here) in by_node {
            let log = self.log(node)?;
            loaded.notes.extend_from_slice(&log.spans.notes);
            let (positions, inputs): (Vec<_>, Vec<_>) = here.into_iter().unzip();
            let neighbours = |input: usize| self.neighbours(indexes[positions[input]], log);
            let pairings = pairing::pair(&inputs, neighbours, log, options.max_drift_ppm);
            let windows = pairings.iter().filter_map(|(pairing, _)| match pairing {
                Pairing::Paired { invocation, .. } => Some(invocation.window.span),
                _ => None,
            });
            let during = windows.reduce(Span::hull);
            let members = inputs.iter().map(|input| input.member).collect();

            let mut children = Vec::new();
            for (position, input, (pairing, guess)) in izip!(positions, inputs, pairings) {
                let capture = &mut loaded.captures[position];
                capture.notes.extend(guess);
                children.extend(self.place((position, capture), input, &pairing, log));
            }
            host::require_one_parent(&mut loaded.captures, &children);
            host::add_parents(&mut loaded, &children, node, log, options.draw);
            hosts.push(OnHost { node, members, children, during, log });
        }
        loaded.census = census::count(&hosts, &self.folders);
        Ok(loaded)
    }

    /// The logs of the host `node`, which are read on first use.
    fn log(&self, node: Option<u32>) -> Result<&HostLog, ReadError> {
        let LazyLog { files, log } = &self.hosts[&node];
        let log = log.get_or_init(|| HostLog::read(files, &self.options.host_logs));
        log.as_ref().map_err(Clone::clone)
    }

    /// The same rank's other dispatches, the nearest to member `index` first.
    fn neighbours(&self, index: usize, log: &HostLog) -> impl Iterator<Item = &Neighbour> {
        let near =
            (1..=NEIGHBOURS_A_SIDE).flat_map(move |n| [index.checked_sub(n), Some(index + n)]);
        let rank = self.members[index].rank;
        near.flatten().filter_map(move |other| {
            let member = self.members.get(other).filter(|it| rank.is_some() && it.rank == rank)?;
            let cells = || self.members.iter().map(|_| OnceLock::new()).collect();
            let cell = &self.neighbours.get_or_init(cells)[other];
            cell.get_or_init(|| read_neighbour(member, log, &self.options)).as_ref()
        })
    }

    /// Calibrates a capture and adds its Host view. Gives its tie to the parent, if it has one.
    fn place<'a>(
        &self,
        (index, capture): (usize, &mut Capture),
        PairingInput { member, evidence, .. }: PairingInput<'_>,
        pairing: &Pairing<'_>,
        log: &'a HostLog,
    ) -> Option<Child<'a>> {
        let (mut invocation, mut run) = (None, None);
        if let Pairing::Paired { invocation: paired, fit } = *pairing {
            let placed = evidence.extents.zip(fit);
            let file = log.spans.file(&paired.window).display();
            capture.facts.push(("host log", format!("{file}, invocation {}", paired.label())));
            run = host::add_invocation(capture, paired, placed, log, self.options.draw);
            host::add_launch_phases(capture, paired, log);
            invocation = Some(paired);
        }
        let anchored = evidence.usable_anchors().and_then(anchors::best);
        let host_time = anchored.map(|(opening, closing)| opening.host.hull(closing.host));
        let setting = (member.path.as_path(), self.options.max_drift_ppm);
        capture.clock.calibration = evidence.calibrate(pairing, log, setting, &mut capture.notes);
        let dispatched = host::find_parent_dispatch(member, invocation, host_time, log)?;
        Some(Child { dispatched, capture: index, run })
    }
}

/// Warnings about what the ranks of one dispatch should have in common.
fn differences(captures: &[UnpairedCapture<'_>]) -> Vec<Note> {
    let mut notes = Vec::new();
    let runtimes: BTreeSet<_> =
        captures.iter().filter_map(|unpaired| unpaired.runtime.as_deref()).collect();
    if runtimes.len() > 1 {
        let message = format!("the ranks ran different runtimes ({})", runtimes.iter().join(", "));
        notes.push(Note::warning(Code::MixedRuntimes, message));
    }
    if !captures.iter().map(|unpaired| unpaired.input.member.retained).all_equal() {
        let message =
            "some ranks have only retained records, and the others' are of the fixed form";
        notes.push(Note::warning(Code::MixedForms, message));
    }
    notes
}
