//! Jobs whose shortest paths change clock at every link.

use swimlane_clock::{Clock, ClockId, Evidence, Origin, Rate, Span, Ticks};

const PERIOD_NS: i64 = 1_000_000;

/// What a clock gains before its turn. Its drift bound allows 100.
const GAIN_NS: i64 = 90;

/// Clocks that take turns to be last, at links a millisecond apart that release at once. Whichever
/// is next runs fast until its turn, so a limit is tightest if it is handed on at every link.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Relay {
    pub(crate) clocks: usize,
    pub(crate) links: usize,
    /// Barriers of all the clocks, or else signals round a ring.
    pub(crate) has_barriers: bool,
}

impl Relay {
    /// The clocks, and the links labelled with their indices.
    pub(crate) fn evidence(self) -> (Vec<ClockId>, Evidence<usize>) {
        let mut evidence = Evidence::new();
        let clocks: Vec<_> = (0..self.clocks).map(|_| evidence.add_clock(self.clock())).collect();
        let mut gained = vec![0; self.clocks];
        for (link, time) in (0..self.links).zip((1..).map(|link| link * PERIOD_NS)) {
            // Neither up nor down the order of the clocks, which a search might happen to follow.
            let [last, next] = [link, link + 1].map(|turn| turn * 5 % self.clocks);
            gained[last] += GAIN_NS;
            let at = |clock: usize, wait| clocks[clock].at(Ticks(time + gained[clock] - wait));
            if self.has_barriers {
                let wait = |clock| if clock == last { 0 } else { PERIOD_NS / 4 };
                let starts: Vec<_> = (0..self.clocks).map(|c| at(c, wait(c))).collect();
                let ends: Vec<_> = (0..self.clocks).map(|clock| at(clock, 0)).collect();
                evidence.link(&starts, &ends, &ends, link);
            } else {
                evidence.link(&[at(last, 0)], &[at(next, 0)], &[], link);
            }
        }
        (clocks, evidence)
    }

    /// With a host by which the job took `ppm` too little time. Any one clock's drift bound allows
    /// up to 100, so only a long run of links can contradict less.
    pub(crate) fn hurried(self, ppm: i64) -> Evidence<usize> {
        let (clocks, mut evidence) = self.evidence();
        let host = evidence.add_clock(Clock { origin: Origin::Reference, ..self.clock() });
        let Span { start, end } = self.clock().extent;
        evidence.order(host.at(start), clocks[0].at(start), self.links);
        evidence.order(
            clocks[0].at(end),
            host.at(end.plus(-end.0 / 1_000_000 * ppm)),
            self.links + 1,
        );
        evidence
    }

    fn clock(self) -> Clock {
        let extent = Span::new(Ticks(0), Ticks(i64::try_from(self.links).unwrap() * PERIOD_NS));
        Clock { rate: Rate::NANOSECONDS, max_drift_ppm: 100, extent, origin: Origin::Unknown }
    }
}
