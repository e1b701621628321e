//! One capture as the JSON shows it: which of its slices, and at what times.

use swimlane_clock::{Span, Ticks};
use swimlane_model::{Capture, Domain, Slice, SliceId, Subject, View};
use swimlane_timeline::AlignedCapture;

/// The converter draws a task that ran no kernel this wide at least, so that it can be clicked.
const MARKER_NS: i64 = 20;

/// How a capture's processes are numbered and named.
pub(super) enum Numbering {
    /// The trace is of one rank, and has the converter's pids and names as they are.
    SingleRank,
    /// The trace is of several ranks, so each gets a block of pids and a prefix to its names.
    MultiRank { first_pid: u64, prefix: String },
}

impl Numbering {
    /// The converter's trace of one chip has no host log, which would begin before its time zero.
    fn shows(&self, capture: &Capture, view: View) -> bool {
        let of_one_chip = matches!(self, Self::SingleRank)
            && (capture.drawing.has_converter_layout || capture.rank.is_none());
        !(of_one_chip && view == View::Host)
    }

    /// The earliest time that the trace shows of `aligned`.
    pub(super) fn first_ns(&self, aligned: &AlignedCapture) -> Option<i64> {
        let (capture, clock) = (&aligned.capture, TimeConverter::new(aligned, self));
        let slices = capture
            .drawing
            .slices
            .iter()
            .map(|slice| (capture.drawing.lanes[slice.lane], slice.span.start));
        let counters = capture.drawing.counters.iter();
        (slices.map(|(lane, start)| (lane.view, lane.domain, start)))
            .chain(counters.filter_map(|c| Some((c.view, c.domain, c.samples.first()?.0))))
            .filter(|&(view, ..)| self.shows(capture, view))
            .map(|(_, domain, start)| clock.ns(domain, start))
            .min()
    }
}

/// Takes a capture's readings to the timeline.
#[derive(Clone, Copy)]
struct TimeConverter<'a> {
    aligned: &'a AlignedCapture,
    /// A reading and its time, if the rest follow from it at the nominal rate.
    origin: Option<(Ticks, i64)>,
}

impl<'a> TimeConverter<'a> {
    /// Scripts take `dur` for the kernel's time, so a lone rank is drawn at its nominal rate,
    /// unless its measured drift is more than the uncertainty of its place.
    fn new(aligned: &'a AlignedCapture, numbering: &Numbering) -> Self {
        let (own, rate) = (aligned.mapping(Domain::Own), aligned.capture.clock.rate);
        let fits = |extent: &Span| {
            let stretch = own.span(*extent).length().abs_diff(rate.ns(extent.length()));
            aligned.bound.is_none_or(|b| stretch <= b.earlier_ns.saturating_add(b.later_ns))
        };
        let extent =
            aligned.capture.clock.extent.filter(|_| matches!(numbering, Numbering::SingleRank));
        Self {
            aligned,
            origin: extent.filter(fits).map(|span| (span.start, own.time(span.start).ns())),
        }
    }

    fn ns(self, domain: Domain, at: Ticks) -> i64 {
        match self.origin.filter(|_| domain == Domain::Own) {
            Some((origin, ns)) => {
                ns.saturating_add(self.aligned.capture.clock.rate.ns(at - origin))
            }
            None => self.aligned.mapping(domain).time(at).ns(),
        }
    }
}

/// One capture with its place and its times in the trace.
pub(super) struct ChromeCapture<'a> {
    pub(super) capture: &'a Capture,
    pub(super) numbering: Numbering,
    /// Whether the converter's labels and thread ids apply.
    pub(super) has_converter_layout: bool,
    clock: TimeConverter<'a>,
    zero_ns: i64,
    first_id: usize,
}

impl<'a> ChromeCapture<'a> {
    pub(super) fn new(
        aligned: &'a AlignedCapture,
        numbering: Numbering,
        zero_ns: i64,
        first_id: usize,
    ) -> Self {
        let (capture, clock) = (&aligned.capture, TimeConverter::new(aligned, &numbering));
        let has_converter_layout = capture.drawing.has_converter_layout;
        Self { capture, numbering, has_converter_layout, clock, zero_ns, first_id }
    }

    pub(super) fn shows(&self, view: View) -> bool {
        self.numbering.shows(self.capture, view)
    }

    pub(super) fn view(&self, slice: &Slice) -> View {
        self.capture.drawing.lanes[slice.lane].view
    }

    /// Nanoseconds from the trace's zero.
    pub(super) fn ns(&self, domain: Domain, at: Ticks) -> i64 {
        self.clock.ns(domain, at).saturating_sub(self.zero_ns)
    }

    /// Where `slice` is drawn, in nanoseconds from the trace's zero.
    pub(super) fn span(&self, slice: &Slice) -> Span<i64> {
        let domain = self.capture.drawing.lanes[slice.lane].domain;
        let (start, end) = (self.ns(domain, slice.span.start), self.ns(domain, slice.span.end));
        let least = if self.is_marker(slice) { MARKER_NS } else { 0 };
        Span::new(start, end.max(start.saturating_add(least)))
    }

    /// Whether `slice` stands for a task that ran no kernel.
    pub(super) fn is_marker(&self, slice: &Slice) -> bool {
        self.has_converter_layout
            && self.view(slice) == View::Worker
            && !matches!(slice.subject, Subject::Execution(_))
    }

    /// An id that no other slice of the trace has.
    pub(super) fn id(&self, slice: SliceId) -> usize {
        self.first_id + slice.index()
    }

    /// The rank's number, in a trace of several.
    pub(super) fn rank(&self) -> Option<u32> {
        self.capture
            .rank
            .filter(|_| !matches!(self.numbering, Numbering::SingleRank))
            .map(|rank| rank.number)
    }
}
