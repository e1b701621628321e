//! Reading the captures of one dispatch.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use swimlane_clock::Span;
use swimlane_model::{Capture, Code, Note};

use super::borrow;
use super::census::{self, OnHost, RankFolders};
use super::clock::{ClockEvidence, Pairing, anchors};
use super::host::{self, Child};
use super::log::{HostLog, LogFiles};
use super::member::MemberFiles;
use super::pairing::{self, Neighbour, PairingInput};
use super::unpaired::{UnpairedCapture, read_neighbour};
use crate::{DispatchCaptures, ReadError, ReadOptions};

/// How many of a rank's dispatches, on each side of one in doubt, are read to settle its process.
const NEIGHBOURS_A_SIDE: usize = 8;

/// One run's captures, and the logs that its dispatches share.
pub(super) struct RunReader {
    /// One for each of the job's sources.
    pub(super) members: Vec<MemberFiles>,
    pub(super) folders: RankFolders,
    hosts: BTreeMap<Option<u32>, LazyLog>,
    /// What each member says of its process, once another dispatch has asked.
    neighbours: OnceLock<Vec<OnceLock<Option<Neighbour>>>>,
    options: ReadOptions,
}

struct LazyLog {
    files: LogFiles,
    log: OnceLock<Result<HostLog, ReadError>>,
}

impl RunReader {
    /// Reads one dispatch. Its ranks are paired with their logs host by host.
    pub(super) fn read(&self, indexes: &[usize]) -> Result<DispatchCaptures, ReadError> {
        let members: Vec<_> = indexes.iter().map(|&index| &self.members[index]).collect();
        if let Some(first) = members.first() {
            pairing::check_pins(&self.options.pins, &self.members, self.hosts.len(), &first.path)?;
        }
        let mut logs = BTreeMap::new();
        let mut work = Vec::new();
        for &member in &members {
            member.sidecar.as_ref().map_err(Clone::clone)?;
            let LazyLog { files, log } = &self.hosts[&member.node];
            let log = log.get_or_init(|| HostLog::read(files, &self.options.host_logs));
            let log = log.as_ref().map_err(Clone::clone)?;
            logs.insert(member.node, log);
            work.push((member, log));
        }
        let mut captures = UnpairedCapture::read_all(&work, &self.options)?;
        borrow::fill_gaps(&work, &mut captures, &self.options)?;

        let mut loaded = DispatchCaptures {
            notes: differences(&members, &captures),
            ..DispatchCaptures::default()
        };
        let mut unplaced = Vec::new();
        for UnpairedCapture { capture, shortlist, evidence, .. } in captures {
            loaded.captures.push(capture);
            unplaced.push((shortlist, evidence));
        }
        let mut hosts = Vec::new();
        for (node, log) in logs {
            loaded.notes.extend_from_slice(&log.spans.notes);
            let here: Vec<_> = (0..members.len()).filter(|&it| members[it].node == node).collect();
            let input = |&it: &usize| PairingInput {
                member: members[it],
                shortlist: &unplaced[it].0,
                evidence: &unplaced[it].1,
            };
            let inputs: Vec<_> = here.iter().map(input).collect();
            let neighbours = |input: usize| self.neighbours(indexes[here[input]], log);
            let pairings = pairing::pair(&inputs, neighbours, log, self.options.max_drift_ppm);

            let windows = pairings.iter().filter_map(|(pairing, _)| match pairing {
                Pairing::Paired { invocation, .. } => {
                    Some(log.invocations[*invocation].window.span)
                }
                _ => None,
            });
            let during = windows.reduce(Span::hull);

            let mut children = Vec::new();
            for (&index, (pairing, guess)) in here.iter().zip(pairings) {
                let (capture, evidence) =
                    (&mut loaded.captures[index], std::mem::take(&mut unplaced[index].1));
                capture.notes.extend(guess);
                children.extend(self.place(
                    members[index],
                    (index, capture),
                    evidence,
                    &pairing,
                    log,
                ));
            }
            host::require_one_parent(&mut loaded.captures, &children);
            host::add_parents(&mut loaded, &children, node, log, self.options.draw);
            let members = here.iter().map(|&index| members[index]).collect();
            hosts.push(OnHost { node, members, children, during, log });
        }
        loaded.census = census::count(&hosts, &self.folders);
        Ok(loaded)
    }

    pub(super) fn new(options: ReadOptions) -> Self {
        Self {
            members: Vec::new(),
            folders: RankFolders::new(),
            hosts: BTreeMap::new(),
            neighbours: OnceLock::new(),
            options,
        }
    }

    pub(super) fn add_host(&mut self, node: Option<u32>, files: LogFiles) {
        self.hosts.insert(node, LazyLog { files, log: OnceLock::new() });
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
        member: &MemberFiles,
        (index, capture): (usize, &mut Capture),
        evidence: ClockEvidence,
        pairing: &Pairing,
        log: &'a HostLog,
    ) -> Option<Child<'a>> {
        let (mut invocation, mut run) = (None, None);
        if let Pairing::Paired { invocation: paired, fit } = *pairing {
            let (paired, placed) = (&log.invocations[paired], evidence.extents.zip(fit));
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
fn differences(members: &[&MemberFiles], captures: &[UnpairedCapture]) -> Vec<Note> {
    let mut notes = Vec::new();
    let runtimes: BTreeSet<_> =
        captures.iter().filter_map(|unpaired| unpaired.runtime.as_deref()).collect();
    if runtimes.len() > 1 {
        let names = Vec::from_iter(runtimes).join(", ");
        let message = format!("the ranks ran different runtimes ({names})");
        notes.push(Note::warning(Code::MixedRuntimes, message));
    }
    if members.windows(2).any(|pair| pair[0].retained != pair[1].retained) {
        let message =
            "some ranks have only retained records, and the others' are of the fixed form";
        notes.push(Note::warning(Code::MixedForms, message));
    }
    notes
}
