//! The clock solver, on any evidence at all.

#![no_main]

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use swimlane_clock::{
    Anchor, Clock, ClockId, Evidence, Origin, Rate, Reading, Solution, Span, Ticks,
};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let _ = solve(&mut Unstructured::new(input));
});

/// No reading of the second list came before any of the first.
type Link = [Vec<Reading>; 2];

fn solve(input: &mut Unstructured<'_>) -> Result<()> {
    let mut evidence = Evidence::new();
    // Past 16 clocks, pair bounds are worked out in another way.
    let count = *input.choose(&[1, 2, 2, 3, 3, 4, 5, 18])?;
    let clocks = list(count, || Ok(evidence.add_clock(clock(input)?)))?;
    let mut links = Vec::new();
    while !input.is_empty() {
        if input.ratio(1, 4)? {
            let (host, device) = (*input.choose(&clocks)?, *input.choose(&clocks)?);
            evidence.anchors(host, device, &anchors(input)?, &anchors(input)?, ());
        } else {
            let link = [readings(input, &clocks)?, readings(input, &clocks)?];
            let leaves = readings(input, &clocks)?;
            // Repeats with a steady period make the large graphs that few bytes could not.
            let (repeats, period) =
                if input.ratio(1, 64)? { (300, ticks(input)?.0) } else { (1, 0) };
            for by in (0..repeats).map(|repeat| period.saturating_mul(repeat)) {
                let link = link.each_ref().map(|readings| later(readings, by));
                evidence.link(&link[0], &link[1], &later(&leaves, by), ());
                links.push(link);
            }
        }
    }
    match evidence.solve() {
        Ok(solution) => check(&solution, &clocks, &links),
        Err(contradiction) => assert!(!contradiction.labels.is_empty() && contradiction.by_ns > 0),
    }
    Ok(())
}

fn check(solution: &Solution, clocks: &[ClockId], links: &[Link]) {
    let drawing = solution.place();
    let drawn = |reading: &Reading| drawing.mapping(reading.clock).time(reading.ticks);
    let mut pairs = Vec::new();
    for [starts, ends] in links {
        let last_start = starts.iter().copied().max_by_key(drawn);
        pairs.extend(last_start.zip(ends.iter().copied().min_by_key(drawn)));
    }
    for ((start, end), gap) in pairs.iter().zip(solution.gaps(&pairs)) {
        assert!(drawn(start) <= drawn(end), "a link is drawn backwards");
        assert!(gap.min_ns.zip(gap.max_ns).is_none_or(|(min, max)| min <= max), "{gap:?}");
    }
    for &clock in clocks {
        solution.bound(&drawing, clock);
    }
    solution.pair_bound(&drawing, clocks);
    solution.pair_bound(&drawing, &clocks[1..]);
}

fn clock(input: &mut Unstructured<'_>) -> Result<Clock> {
    let hz = *input.choose(&[1_000_000_000, 50_000_000, 1_650_000_000, 1, 3, u64::MAX])?;
    Ok(Clock {
        rate: Rate::from_hz(hz).unwrap_or(Rate::NANOSECONDS),
        max_drift_ppm: *input.choose(&[100, 0, 1, 100_000, 1_000_000, u32::MAX])?,
        extent: span(input)?,
        origin: *input.choose(&[Origin::Unknown, Origin::Reference, Origin::Wall])?,
    })
}

fn anchors(input: &mut Unstructured<'_>) -> Result<Vec<Anchor>> {
    list(input.int_in_range(0..=2)?, || Ok(Anchor { host: span(input)?, device: span(input)? }))
}

fn readings(input: &mut Unstructured<'_>, clocks: &[ClockId]) -> Result<Vec<Reading>> {
    match input.int_in_range(0..=4)? {
        4 => ticks(input).map(|ticks| clocks.iter().map(|clock| clock.at(ticks)).collect()),
        count => list(count, || Ok(input.choose(clocks)?.at(ticks(input)?))),
    }
}

fn later(readings: &[Reading], by: i64) -> Vec<Reading> {
    readings.iter().map(|reading| reading.clock.at(reading.ticks.plus(by))).collect()
}

fn span(input: &mut Unstructured<'_>) -> Result<Span> {
    let start = ticks(input)?;
    Ok(Span::new(start, start.plus(ticks(input)?.0)))
}

/// Mostly near zero, where statements interact, and otherwise near an end of the range.
fn ticks(input: &mut Unstructured<'_>) -> Result<Ticks> {
    let near = [0, 0, 0, 0, 1 << 20, 1 << 40, Ticks::MAX.0, -Ticks::MAX.0, i64::MAX, i64::MIN];
    Ok(Ticks(*input.choose(&near)?).plus(input.arbitrary::<i16>()?.into()))
}

fn list<T>(count: usize, make: impl FnMut() -> Result<T>) -> Result<Vec<T>> {
    std::iter::repeat_with(make).take(count).collect()
}
