//! One capture as the JSON shows it: which slices, when, and on which threads.

use swimlane_clock::{Span, Ticks};
use swimlane_model::{Capture, Domain, Slice, SliceId, Subject, View};
use swimlane_timeline::AlignedCapture;

use super::threads::Threads;

/// Upstream draws a task that ran no kernel this wide at least, so that it can be clicked.
const MARKER_NS: i64 = 20;

/// A capture's place in the trace.
pub(super) enum Seat {
    /// The trace is of one rank, and has upstream's pids and names as they are.
    Alone,
    /// The trace is of several.
    Among { first_pid: u64, prefix: String },
}

impl Seat {
    /// Upstream's trace of one chip has no host log, which would begin before its time zero.
    fn shows(&self, capture: &Capture, view: View) -> bool {
        let of_one_chip =
            matches!(self, Self::Alone) && (is_simpler(capture) || capture.rank.is_none());
        !(of_one_chip && view == View::Host)
    }

    /// The earliest time that the trace shows of `aligned`.
    pub(super) fn first_ns(&self, aligned: &AlignedCapture) -> Option<i64> {
        let (capture, clock) = (&aligned.capture, Clock::new(aligned, self));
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

fn is_simpler(capture: &Capture) -> bool {
    fact(capture, "format") == Some("simpler")
}

pub(super) fn fact<'a>(capture: &'a Capture, name: &str) -> Option<&'a str> {
    capture.facts.iter().find(|(key, _)| *key == name).map(|(_, value)| value.as_str())
}

/// Takes a capture's readings to the timeline.
#[derive(Clone, Copy)]
struct Clock<'a> {
    aligned: &'a AlignedCapture,
    /// A reading and its time, if the rest follow from it at the nominal rate.
    pivot: Option<(Ticks, i64)>,
}

impl<'a> Clock<'a> {
    /// Scripts take `dur` for the kernel's time, so a lone rank is drawn at its nominal rate, unless
    /// its measured drift is more than the uncertainty of its place.
    fn new(aligned: &'a AlignedCapture, seat: &Seat) -> Self {
        let (own, rate) = (aligned.mapping(Domain::Own), aligned.capture.clock.rate);
        let fits = |extent: &Span| {
            let stretch = own.span(*extent).length().abs_diff(rate.ns(extent.length()));
            aligned.bound.is_none_or(|b| stretch <= b.earlier_ns.saturating_add(b.later_ns))
        };
        let extent = aligned.capture.clock.extent.filter(|_| matches!(seat, Seat::Alone));
        Self {
            aligned,
            pivot: extent.filter(fits).map(|span| (span.start, own.time(span.start).ns())),
        }
    }

    fn ns(self, domain: Domain, at: Ticks) -> i64 {
        match self.pivot.filter(|_| domain == Domain::Own) {
            Some((pivot, ns)) => ns.saturating_add(self.aligned.capture.clock.rate.ns(at - pivot)),
            None => self.aligned.mapping(domain).time(at).ns(),
        }
    }
}

pub(super) struct Sheet<'a> {
    pub(super) capture: &'a Capture,
    pub(super) seat: Seat,
    /// Whether simpler wrote it, so that upstream's labels and thread ids apply.
    pub(super) is_simpler: bool,
    pub(super) threads: Threads,
    clock: Clock<'a>,
    zero_ns: i64,
    first_id: usize,
}

impl<'a> Sheet<'a> {
    pub(super) fn new(
        aligned: &'a AlignedCapture,
        seat: Seat,
        zero_ns: i64,
        first_id: usize,
    ) -> Self {
        let (capture, clock) = (&aligned.capture, Clock::new(aligned, &seat));
        let (is_simpler, threads) = (is_simpler(capture), Threads::default());
        let mut sheet = Self { capture, seat, is_simpler, threads, clock, zero_ns, first_id };
        sheet.threads = Threads::new(&sheet);
        sheet
    }

    pub(super) fn shows(&self, view: View) -> bool {
        self.seat.shows(self.capture, view)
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
        self.is_simpler
            && self.view(slice) == View::Worker
            && !matches!(slice.subject, Subject::Execution(_))
    }

    /// An id that no other slice of the trace has.
    pub(super) fn id(&self, slice: SliceId) -> usize {
        self.first_id + slice.index()
    }

    /// The rank's number, in a trace of several.
    pub(super) fn rank(&self) -> Option<u32> {
        self.capture.rank.filter(|_| !matches!(self.seat, Seat::Alone)).map(|rank| rank.number)
    }
}
