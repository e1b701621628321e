//! One dispatch on one clock. The writers and the report work from this.

use swimlane_analysis::Analysis;
use swimlane_clock::{Bound, Mapping, Span, Time};
use swimlane_model::{
    Capture, CrossCaptureFlow, Domain, Link, Note, NoteKind, Rank, Slice, TaskId,
};

/// The captures of one dispatch, placed on one clock.
#[derive(Debug)]
pub struct Timeline {
    /// The dispatch's name: `d3`, `run3_task1`, or for a lone capture that of its file or folder.
    pub name: String,
    /// The parent's (run id, task slot), for a dispatch that was submitted as a group.
    pub id: Option<(u64, u64)>,
    /// The clock that all times are on.
    pub base: TimeBase,
    /// The ranks in order, then the parent processes. Every field called `capture` is an index into
    /// this.
    pub captures: Vec<AlignedCapture>,
    /// How many more ranks are known or thought to have taken part.
    pub absent_ranks: usize,
    /// Those of them whose numbers are known, in order. Ranks that the user left out are included.
    pub absent: Vec<Rank>,
    /// How many ranks were read but are not in the sample that was replayed. They count as absent
    /// too, unless they are known to have cost little.
    pub unreplayed_ranks: usize,
    /// Recorded arrows between captures.
    pub cross_flows: Vec<CrossCaptureFlow>,
    /// The communication between ranks, in the order of first arrival.
    pub links: Vec<Link>,
    /// The kernels that may be waits, the likeliest first.
    pub suspected: Vec<SuspectedWait>,
    /// How far two ranks can be misplaced against each other.
    pub uncertainty: Uncertainty,
    /// Assumptions and warnings, those of the captures included.
    pub notes: Vec<Note>,
    /// What held the dispatch up.
    pub analysis: Analysis,
    /// The flags that would decide the answer, if it is undecided and some were found to.
    pub advice: Option<Advice>,
}

impl Timeline {
    /// The ranks in order. A rank's position here is its index in [`Timeline::captures`].
    pub fn ranks(&self) -> impl Iterator<Item = (Rank, &AlignedCapture)> {
        self.captures.iter().map_while(|aligned| Some((aligned.capture.rank?, aligned)))
    }

    /// The notes of one kind.
    pub fn notes(&self, kind: NoteKind) -> impl Iterator<Item = &Note> {
        self.notes.iter().filter(move |note| note.kind == kind)
    }

    /// From the first thing drawn to the last.
    pub fn extent(&self) -> Option<Span<Time>> {
        self.captures.iter().filter_map(|aligned| aligned.extent).reduce(Span::hull)
    }

    /// From the first kernel's start to the last one's end.
    pub fn kernels_span(&self) -> Option<Span<Time>> {
        self.analysis.ranks.iter().filter_map(|rank| rank.span).reduce(Span::hull)
    }
}

/// The clock of a timeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeBase {
    /// The host's `CLOCK_MONOTONIC`; with several hosts, that of the first.
    HostMonotonic,
    /// Nanoseconds since the Unix epoch.
    Wall,
    /// The first rank's own counter, in nanoseconds.
    Device,
}

impl TimeBase {
    /// Its name for people.
    pub fn name(self) -> &'static str {
        match self {
            Self::HostMonotonic => "the host's CLOCK_MONOTONIC",
            Self::Wall => "the wall clock",
            Self::Device => "the device's own clock",
        }
    }
}

/// The most by which two ranks can be misplaced against each other at one instant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Uncertainty {
    /// By recorded evidence alone. None with one rank, or if that evidence gives no bound.
    pub proven_ns: Option<u64>,
    /// If the declared and inferred links are true. None if there are no links.
    pub with_links_ns: Option<u64>,
}

/// A capture with the mappings that put it on the timeline.
#[derive(Debug)]
pub struct AlignedCapture {
    /// What was read.
    pub capture: Capture,
    /// Where the true host time can be, by recorded evidence. None with no host clock.
    pub bound: Option<Bound>,
    /// The kinds of evidence that placed it, such as "anchors", "host log" and "links".
    pub evidence: Vec<&'static str>,
    /// How far the links moved it from its recorded wall clock. None for other clocks.
    pub correction_ns: Option<i64>,
    /// From the first thing drawn to the last.
    pub extent: Option<Span<Time>>,
    pub(crate) own: Mapping,
    pub(crate) host: Mapping,
    /// Whether `host` is its own, and no stand-in.
    pub(crate) has_host_clock: bool,
}

impl AlignedCapture {
    /// Puts `drawn`, a second reading of the same file, in place of one that has no drawing. It says
    /// no if the two differ, as they do once a step has been taken out of the clock.
    pub fn redraw(&mut self, mut drawn: Capture) -> bool {
        let [old, new] = [&self.capture, &drawn].map(|it| it.tasks.iter().map(|task| task.span));
        if !old.eq(new) {
            return false;
        }
        if !self.has_host_clock {
            drawn.leave_out_host_domain();
        }
        let extent = |domain| Some(self.mapping(domain).span(drawn.extent(domain)?));
        self.extent = [Domain::Own, Domain::Host].into_iter().filter_map(extent).reduce(Span::hull);
        self.capture = Capture { rank: self.capture.rank, ..drawn };
        true
    }

    /// The mapping for readings in `domain`.
    pub fn mapping(&self, domain: Domain) -> &Mapping {
        match domain {
            Domain::Host => &self.host,
            Domain::Own => &self.own,
        }
    }

    /// Where one of its slices is drawn.
    pub fn slice_span(&self, slice: &Slice) -> Span<Time> {
        self.mapping(self.capture.drawing.lanes[slice.lane].domain).span(slice.span)
    }
}

/// A kernel that may be a wait for other ranks, although the times do not confirm that.
#[derive(Clone, Debug)]
pub struct SuspectedWait {
    /// What a rule would call it.
    pub name: String,
    /// The kernel that would notify the other ranks, if that is not the same one.
    pub sender: Option<String>,
    /// The sum over its places in the program of the longest task less the shortest.
    pub unevenness_ns: i64,
    /// Each of its tasks: the capture index, the task, and how much of it is work even so.
    pub(crate) tasks: Vec<(usize, TaskId, i64)>,
}

/// Flags to add to the same command, and what they were seen to find.
#[derive(Clone, Debug, Default)]
pub struct Advice {
    /// The flags, one argument each.
    pub flags: Vec<String>,
    /// What they find, in sentences.
    pub finds: Vec<String>,
}
