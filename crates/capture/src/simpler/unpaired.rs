//! All that can be done for one capture without looking at the other ranks.

use swimlane_clock::{Span, Ticks};
use swimlane_model::{Capture, Note, Rank, Uncalibrated};

use super::clock::{self, ClockEvidence, RecordExtents, SavedAlignment, anchors};
use super::collection::Collection;
use super::content::{self, CoreRow, Graph, ProgramFiles, Records};
use super::log::HostLog;
use super::member::MemberFiles;
use super::pairing::{Neighbour, PairingInput, Shortlist};
use super::stale;
use crate::json::parse_json;
use crate::{ReadError, ReadOptions};

/// A capture that has been read, with what is needed to find its invocation and to place it in time.
pub(super) struct UnpairedCapture<'a> {
    pub(super) capture: Capture,
    pub(super) input: PairingInput<'a>,
    pub(super) runtime: Option<String>,
}

impl<'a> UnpairedCapture<'a> {
    /// Reads one member, with the graph and names that `context` gives.
    pub(super) fn read(
        member: &'a MemberFiles,
        context: &ProgramFiles,
        log: &HostLog,
        options: &ReadOptions,
    ) -> Result<Self, ReadError> {
        let shortlist = Shortlist::new(member, &options.pins, log)?;
        let (mut records, program) = content::read(&member.path, context, options)?;
        let graph = program.graph.as_ref();
        let (evidence, notes) = examine(member, &mut records, graph, &shortlist, log, options)?;

        let host = records.metadata.host_clock_domain_id.clone().filter(|id| !id.is_empty());
        let runtime = records.metadata.runtime.clone();
        let mut capture = content::build(records, program, options);
        capture.rank = Some(Rank { node: member.node, number: member.number() });
        (capture.node, capture.host, capture.path) = (member.node, host, member.path.clone());
        capture.notes.extend(notes);
        Ok(Self { capture, input: PairingInput { member, shortlist, evidence }, runtime })
    }
}

/// Reads just enough of a member to tell which processes can have run it. Its faults are told when
/// its own dispatch is read.
pub(super) fn read_neighbour(
    member: &MemberFiles,
    log: &HostLog,
    options: &ReadOptions,
) -> Option<Neighbour> {
    let shortlist =
        Shortlist::new(member, &options.pins, log).ok().filter(Shortlist::is_numbered)?;
    let (mut records, program) = content::read(&member.path, &member.context, options).ok()?;
    let graph = program.graph.as_ref();
    let (evidence, _) = examine(member, &mut records, graph, &shortlist, log, options).ok()?;
    Neighbour::new(shortlist, &evidence, log, options.max_drift_ppm)
}

/// Takes the stale rows out of `records`, and gathers what the rest say of their place in time.
fn examine(
    member: &MemberFiles,
    records: &mut Records,
    graph: Option<&Graph>,
    shortlist: &Shortlist,
    log: &HostLog,
    options: &ReadOptions,
) -> Result<(ClockEvidence, Vec<Note>), ReadError> {
    let collection = collection(member, records)?;
    let mut notes = Vec::from_iter(collection.loss());
    let mut evidence = ClockEvidence {
        anchors: anchors::read(&records.metadata, records.rate),
        saved: SavedAlignment::read(&records.metadata),
        host_records: records.host_extent(),
        unplaceable: unplaceable(records, &collection),
        ..ClockEvidence::default()
    };
    if evidence.unplaceable.is_none() {
        let epoch = stale::leave_out_old_epochs(records, collection.epoch(), &mut notes);
        evidence.epoch = epoch.filter(|&epoch| epoch > 0);
        // An epoch is stamped on a whole buffer, so it does not rule out old rows in one.
        let earliest = extents(records).and_then(|it| {
            anchored_start(&evidence, &it)
                .or_else(|| shortlist.earliest(&it, log, options.max_drift_ppm))
        });
        let rate = records.rate;
        let fills = |kernels: Span| shortlist.is_filled_by(rate.ns(kernels.length()), log);
        evidence.maybe_stale =
            stale::leave_out_earlier_runs(records, earliest, fills, graph, &mut notes);
    }
    evidence.extents = extents(records);
    notes.extend(evidence.check_coverage());
    Ok((evidence, notes))
}

/// The reading of the first anchor, if the anchors are those of the newest records.
fn anchored_start(evidence: &ClockEvidence, records: &RecordExtents) -> Option<Ticks> {
    let covered = anchors::coverage(evidence.usable_anchors()?)?;
    let near = covered.start..=covered.end.plus(covered.length());
    near.contains(&records.extent.end).then_some(covered.start)
}

/// The file's `collection`, checked against the sidecar.
fn collection(member: &MemberFiles, records: &Records) -> Result<Collection, ReadError> {
    let Some(raw) = &records.metadata.collection else { return Ok(Collection::default()) };
    let collection: Collection = parse_json(&member.path, raw.get(), "a retained run")?;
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

fn extents(records: &Records) -> Option<RecordExtents> {
    let kernels = records.rows.iter().map(CoreRow::on_core);
    Some(RecordExtents {
        rate: records.rate,
        extent: records.extent()?,
        sched: kernels.chain(records.sched_range()).reduce(Span::hull),
        orch: records.orch_range(),
    })
}
