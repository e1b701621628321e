//! Reading the captures of one dispatch.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::OnceLock;

use rayon::prelude::*;
use swimlane_clock::Span;

use super::clock::{self, Evidence, Footprint, Saved, anchors};
use super::collection::Collection;
use super::content::{self, Context, CoreRow, Records};
use super::host::{self, Child};
use super::log::{HostLog, LogFiles};
use super::pairing::{self, Claim, Pairing, Shortlist, bad_pin};
use super::sidecar::Sidecar;
use super::stale;
use crate::file::parse_json;
use crate::job::Reader;
use crate::{Capture, Loaded, Note, Rank, ReadError, ReadOptions, Uncalibrated};

/// One run's captures, and the logs that its dispatches share.
pub(super) struct Run {
    /// One for each of the job's sources.
    pub(super) members: Vec<Member>,
    hosts: BTreeMap<Option<u32>, Host>,
    options: ReadOptions,
}

struct Host {
    files: LogFiles,
    log: OnceLock<Result<HostLog, ReadError>>,
}

/// Where the parts of one capture are.
pub(super) struct Member {
    /// The records file.
    pub(super) path: PathBuf,
    pub(super) retained: bool,
    pub(super) rank: Option<Rank>,
    pub(super) node: Option<u32>,
    /// Its folder and those above that, below the run's. A log in one is this rank's own.
    pub(super) folders: Vec<PathBuf>,
    pub(super) sidecar: Result<Option<Sidecar>, ReadError>,
    pub(super) context: Context,
}

impl Member {
    pub(super) fn identity(&self) -> Option<&Sidecar> {
        self.sidecar.as_ref().ok()?.as_ref()
    }
}

/// A capture whose raw records are gone, with what is still needed to pair and place it.
struct Draft {
    capture: Capture,
    shortlist: Shortlist,
    evidence: Evidence,
    runtime: Option<String>,
}

impl Reader for Run {
    fn read(&self, members: &[usize]) -> Result<Loaded, ReadError> {
        let members: Vec<_> = members.iter().map(|&index| &self.members[index]).collect();
        self.check_pins(&members)?;
        let mut logs = BTreeMap::new();
        for member in &members {
            member.sidecar.as_ref().map_err(Clone::clone)?;
            logs.extend(self.log(member.node).transpose()?.map(|log| (member.node, log)));
        }
        // Each rank's raw records live only while it is drafted. The first error in order wins.
        let drafts = members.par_iter().with_max_len(1).map(|it| self.draft(it, logs[&it.node]));
        let drafts: Vec<_> = drafts.collect::<Vec<_>>().into_iter().collect::<Result<_, _>>()?;

        let mut loaded = Loaded { notes: differences(&members, &drafts), ..Loaded::default() };
        let mut clues = Vec::new();
        for Draft { capture, shortlist, evidence, .. } in drafts {
            loaded.captures.push(capture);
            clues.push((shortlist, evidence));
        }
        for (node, log) in logs {
            loaded.notes.extend_from_slice(log.notes());
            let here: Vec<_> = (0..members.len()).filter(|&it| members[it].node == node).collect();
            let claim = |&it: &usize| Claim {
                member: members[it],
                shortlist: &clues[it].0,
                evidence: &clues[it].1,
            };
            let claims: Vec<_> = here.iter().map(claim).collect();
            let pairings = pairing::pair(&claims, log, self.options.max_drift_ppm);

            let mut children = Vec::new();
            for (index, (pairing, guess)) in here.into_iter().zip(pairings) {
                let (capture, evidence) =
                    (&mut loaded.captures[index], std::mem::take(&mut clues[index].1));
                capture.notes.extend(guess);
                children.extend(self.place(
                    members[index],
                    (index, capture),
                    evidence,
                    &pairing,
                    log,
                ));
            }
            host::add_parents(&mut loaded, &children, node, log, self.options.draw);
        }
        Ok(loaded)
    }
}

impl Run {
    pub(super) fn new(options: ReadOptions) -> Self {
        Self { members: Vec::new(), hosts: BTreeMap::new(), options }
    }

    pub(super) fn add_host(&mut self, node: Option<u32>, files: LogFiles) {
        self.hosts.insert(node, Host { files, log: OnceLock::new() });
    }

    fn log(&self, node: Option<u32>) -> Option<Result<&HostLog, ReadError>> {
        let Host { files, log } = self.hosts.get(&node)?;
        let log = log.get_or_init(|| HostLog::read(files, &self.options.host_logs));
        Some(log.as_ref().map_err(Clone::clone))
    }

    fn check_pins(&self, members: &[&Member]) -> Result<(), ReadError> {
        let Some(first) = members.first() else { return Ok(()) };
        let (mut ranks, mut pids) = (BTreeMap::new(), BTreeMap::new());
        for pin in &self.options.pins {
            let known = |member: &Member| member.rank.unwrap_or_default().number == pin.rank;
            let why = if self.hosts.len() > 1 {
                "the run spans several nodes, so give one node's folder"
            } else if ranks.insert(pin.rank, pin).is_some_and(|other| other != pin) {
                "that rank is pinned twice"
            } else if pids.insert(pin.pid, pin.rank).is_some_and(|other| other != pin.rank) {
                "that process is pinned to two ranks"
            } else if !members.iter().copied().chain(&self.members).any(known) {
                "the run has no such rank"
            } else {
                continue;
            };
            return Err(bad_pin(&first.path, pin, why));
        }
        Ok(())
    }

    fn draft(&self, member: &Member, log: &HostLog) -> Result<Draft, ReadError> {
        let number = member.rank.unwrap_or_default().number;
        let pin = self.options.pins.iter().find(|pin| pin.rank == number);
        let shortlist = Shortlist::new(member, pin, log)?;
        let mut records = Records::read(&member.path)?;
        let collection = collection(member, &records)?;
        let mut notes = Vec::from_iter(collection.loss());

        let mut evidence = Evidence {
            anchors: anchors::read(&records.metadata, records.rate),
            saved: Saved::read(&records.metadata),
            host_records: records.host_extent(),
            unplaceable: unplaceable(&records, &collection),
            ..Evidence::default()
        };
        if evidence.unplaceable.is_none() {
            evidence.epoch =
                stale::leave_out_old_epochs(&mut records, collection.epoch(), &mut notes);
        }
        if evidence.unplaceable.is_none() && records.rows.iter().all(|row| row.epoch.is_none()) {
            let by_log = footprint(&records)
                .and_then(|it| shortlist.earliest(&it, log, self.options.max_drift_ppm));
            let by_anchors =
                evidence.usable_anchors().and_then(anchors::coverage).map(|it| it.start);
            let graph = self.options.deps_json.as_deref().or(member.context.deps.as_deref());
            stale::leave_out_repeats(&mut records, by_anchors.or(by_log), graph, &mut notes);
        }
        evidence.footprint = footprint(&records);
        notes.extend(evidence.check_coverage());

        let host = records.metadata.host_clock_domain_id.clone().filter(|id| !id.is_empty());
        let runtime = records.metadata.runtime.clone();
        let mut capture = content::build(records, &member.context, &self.options)?;
        capture.rank = Some(member.rank.unwrap_or(Rank { node: member.node, number }));
        (capture.node, capture.host, capture.path) = (member.node, host, member.path.clone());
        capture.notes.extend(notes);
        Ok(Draft { capture, shortlist, evidence, runtime })
    }

    /// Calibrates a capture and adds its Host view. Gives its tie to the parent, if it has one.
    fn place<'a>(
        &self,
        member: &Member,
        (index, capture): (usize, &mut Capture),
        evidence: Evidence,
        pairing: &Pairing,
        log: &'a HostLog,
    ) -> Option<Child<'a>> {
        let (mut invocation, mut run) = (None, None);
        if let Pairing::Paired { invocation: paired, fit } = *pairing {
            let (paired, placed) = (log.invocation(paired), evidence.footprint.zip(fit));
            let file = log.spans.file(&paired.window).display();
            capture.facts.push(("host log", format!("{file}, invocation {}", paired.label())));
            run = host::add_invocation(capture, paired, placed, log, self.options.draw);
            invocation = Some(paired);
        }
        let anchored = evidence.usable_anchors().and_then(anchors::best);
        let host_time = anchored.map(|(opening, closing)| opening.host.hull(closing.host));
        let setting = (member.path.as_path(), self.options.max_drift_ppm);
        capture.clock.calibration = evidence.calibrate(pairing, log, setting, &mut capture.notes);
        let handover = host::find_handover(member, invocation, host_time, log)?;
        Some(Child { handover, capture: index, run })
    }
}

/// The file's `collection`, checked against the sidecar.
fn collection(member: &Member, records: &Records) -> Result<Collection, ReadError> {
    let Some(raw) = &records.metadata.collection else { return Ok(Collection::default()) };
    let collection: Collection = parse_json(&member.path, raw.get().as_bytes(), "a retained run")?;
    match member.identity().map(|sidecar| collection.belongs_to(sidecar)) {
        Some(belongs) if !belongs.unwrap_or(!member.retained) => Err(ReadError::new(
            &member.path,
            "it does not name the dispatch that its folder's dispatch_identity.json describes",
            "Move it to a folder of its own to convert it alone",
        )),
        _ => Ok(collection),
    }
}

fn unplaceable(records: &Records, collection: &Collection) -> Option<Uncalibrated> {
    let cause = if records.relative {
        "its times count from the file's own start, as the oldest runtimes wrote them"
    } else if collection.is_replay() {
        "it covers replays of a recorded graph, which have no place on the host's clock"
    } else {
        return None;
    };
    let remedy = "Convert each rank's file alone, or capture one plain run with a newer runtime";
    Some(Uncalibrated { alone_only: true, ..clock::problem(cause, remedy) })
}

fn footprint(records: &Records) -> Option<Footprint> {
    let kernels = records.rows.iter().map(CoreRow::on_core);
    Some(Footprint {
        rate: records.rate,
        extent: records.extent()?,
        sched: kernels.chain(records.sched_range()).reduce(Span::hull),
        orch: records.orch_range(),
    })
}

/// Warnings about what the ranks of one dispatch should have in common.
fn differences(members: &[&Member], drafts: &[Draft]) -> Vec<Note> {
    let mut notes = Vec::new();
    let runtimes: BTreeSet<_> =
        drafts.iter().filter_map(|draft| draft.runtime.as_deref()).collect();
    if runtimes.len() > 1 {
        let names = Vec::from_iter(runtimes).join(", ");
        let message = format!("the ranks ran different runtimes ({names})");
        notes.push(Note::warning("mixed_runtimes", message));
    }
    if members.windows(2).any(|pair| pair[0].retained != pair[1].retained) {
        let message =
            "some ranks have only retained records, and the others' are of the fixed form";
        notes.push(Note::warning("mixed_forms", message));
    }
    notes
}
