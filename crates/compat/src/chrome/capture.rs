//! One capture as the JSON shows it: which of its slices, and at what times.

use swimlane_clock::{Span, Ticks};
use swimlane_model::{Capture, Domain, Slice, SliceId, Subject, View};
use swimlane_timeline::AlignedCapture;

/// The converter draws a task that ran no kernel this wide at least, so that it can be clicked.
const MARKER_NS: i64 = 20;

/// One capture with its place and its times in the trace.
pub(super) struct ChromeCapture<'a> {
    aligned: &'a AlignedCapture,
    pub(super) capture: &'a Capture,
    /// What is added to the converter's pids. In a trace of several ranks, each has a block of them.
    pub(super) first_pid: u64,
    /// What comes before the converter's names for processes.
    pub(super) prefix: String,
    /// The id of its first slice.
    pub(super) first_id: usize,
    /// The time from which the trace counts.
    pub(super) zero_ns: i64,
    /// Whether the trace is of one rank.
    is_alone: bool,
    /// A reading and its time, if the rest follow from it at the nominal rate.
    origin: Option<(Ticks, i64)>,
}

impl<'a> ChromeCapture<'a> {
    /// A capture with the converter's pids and names as they are, in a trace that counts from 0.
    ///
    /// Scripts take `dur` for the kernel's time, so a lone rank is drawn at its nominal rate,
    /// unless its measured drift is more than the uncertainty of its place.
    pub(super) fn new(aligned: &'a AlignedCapture, is_alone: bool) -> Self {
        let (capture, own) = (&aligned.capture, aligned.mapping(Domain::Own));
        let fits = |extent: &Span| {
            let stretch =
                own.span(*extent).length().abs_diff(capture.clock.rate.ns(extent.length()));
            aligned.bound.is_none_or(|b| stretch <= b.earlier_ns.saturating_add(b.later_ns))
        };
        let extent = capture.clock.extent.filter(|extent| is_alone && fits(extent));
        let origin = extent.map(|span| (span.start, own.time(span.start).ns()));
        let (first_pid, prefix, first_id, zero_ns) = Default::default();
        Self { aligned, capture, first_pid, prefix, first_id, zero_ns, is_alone, origin }
    }

    /// Whether the converter's labels and thread ids apply.
    pub(super) fn has_converter_layout(&self) -> bool {
        self.capture.drawing.has_converter_layout
    }

    /// The converter's trace of one chip has no host log, which would begin before its time zero.
    pub(super) fn shows(&self, view: View) -> bool {
        let of_one_chip =
            self.is_alone && (self.has_converter_layout() || self.capture.rank.is_none());
        !(of_one_chip && view == View::Host)
    }

    /// The earliest time that the trace shows of it.
    pub(super) fn first_ns(&self) -> Option<i64> {
        let drawing = &self.capture.drawing;
        let slices = drawing.slices.iter().filter(|slice| self.shows(self.view(slice)));
        let starts = slices.map(|slice| (drawing.lanes[slice.lane].domain, slice.span.start));
        let counters = drawing.counters.iter().filter(|counter| self.shows(counter.view));
        let samples =
            counters.filter_map(|counter| Some((counter.domain, counter.samples.first()?.0)));
        starts.chain(samples).map(|(domain, at)| self.ns(domain, at)).min()
    }

    pub(super) fn view(&self, slice: &Slice) -> View {
        self.capture.drawing.lanes[slice.lane].view
    }

    /// Nanoseconds from the trace's zero.
    pub(super) fn ns(&self, domain: Domain, at: Ticks) -> i64 {
        let ns = match self.origin.filter(|_| domain == Domain::Own) {
            Some((origin, ns)) => ns.saturating_add(self.capture.clock.rate.ns(at - origin)),
            None => self.aligned.mapping(domain).time(at).ns(),
        };
        ns.saturating_sub(self.zero_ns)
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
        self.has_converter_layout()
            && self.view(slice) == View::Worker
            && !matches!(slice.subject, Subject::Execution(_))
    }

    /// An id that no other slice of the trace has.
    pub(super) fn id(&self, slice: SliceId) -> usize {
        self.first_id + slice.index()
    }

    /// The rank's number, in a trace of several.
    pub(super) fn rank(&self) -> Option<u32> {
        self.capture.rank.filter(|_| !self.is_alone).map(|rank| rank.number)
    }
}
