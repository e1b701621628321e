//! How much of a timeline goes into the trace, and whether Perfetto can open that.

use std::str::FromStr;

use swimlane_clock::{Span, Time};
use swimlane_emit::{Detail, count_slices};
use swimlane_model::{Code, Note, View};
use swimlane_timeline::Timeline;

/// Perfetto's UI takes about 11 s and 340 MiB for each million slices.
const COMFORTABLE_SLICES: u64 = 3_000_000;
/// A graph with more edges than this, and this many for each slice, is too dense to read.
const COMFORTABLE_ARROWS: usize = 100_000;
const ARROWS_PER_SLICE: usize = 10;

/// One end of `--from` and `--to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TimeArg {
    /// Nanoseconds on the timeline, as in a host log or in Perfetto's SQL.
    Absolute(i64),
    /// Nanoseconds after the first kernel starts.
    Offset(i64),
}

impl FromStr for TimeArg {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const UNITS: [(&str, usize); 5] = [("ns", 0), ("us", 3), ("µs", 3), ("ms", 6), ("s", 9)];
        let offset = |(unit, digits): (&str, usize)| {
            let number = text.strip_suffix(unit)?.trim_end();
            let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
            let valid = number.contains(|c: char| c.is_ascii_digit())
                && fraction.bytes().all(|byte| byte.is_ascii_digit());
            format!("{whole}{fraction:0<digits$.digits$}").parse().ok().filter(|_| valid)
        };
        match text.parse() {
            Ok(0) => Ok(Self::Offset(0)),
            Ok(ns) => Ok(Self::Absolute(ns)),
            Err(_) => UNITS.into_iter().find_map(offset).map(Self::Offset).ok_or(
                "expected a time after the first kernel, such as 2.5ms, or a timestamp in nanoseconds",
            ),
        }
    }
}

/// The part of a timeline that the user wants drawn.
#[derive(Clone, Debug, Default)]
pub(crate) struct TraceFilter {
    pub(crate) from: Option<TimeArg>,
    pub(crate) to: Option<TimeArg>,
    pub(crate) views: Option<Vec<View>>,
    pub(crate) detail: Detail,
}

impl TraceFilter {
    /// The writer's options for `timelines`.
    pub(crate) fn emit_options(&self, timelines: &[Timeline]) -> swimlane_emit::TraceOptions {
        let origin = kernels_span(timelines).map_or(0, |span| span.start.ns());
        let ns = |instant| match instant {
            TimeArg::Absolute(ns) => ns,
            TimeArg::Offset(ns) => origin.saturating_add(ns),
        };
        swimlane_emit::TraceOptions {
            from_ns: self.from.map(ns),
            to_ns: self.to.map(ns),
            views: self.views.clone(),
            detail: self.detail,
            answers: Vec::new(),
        }
    }

    /// A warning if the filter keeps no kernel, or keeps too much to open comfortably.
    pub(crate) fn warning(&self, timelines: &[Timeline]) -> Option<Note> {
        self.misses_kernels(timelines)
            .or_else(|| self.too_large(timelines, COMFORTABLE_SLICES))
            .or_else(|| too_many_arrows(timelines))
    }

    fn misses_kernels(&self, timelines: &[Timeline]) -> Option<Note> {
        let (options, kernels) = (self.emit_options(timelines), kernels_span(timelines)?);
        let (first, last) = (kernels.start.ns(), kernels.end.ns());
        let (from, to) = (options.from_ns.unwrap_or(first), options.to_ns.unwrap_or(last));
        (from.max(first) > to.min(last)).then(|| {
            let message = format!(
                "`--from` and `--to` hold no kernel; those run from {first} to {last}. A bare number \
                 is such a timestamp, and one with a unit, like 2ms, counts from the first kernel"
            );
            Note::warning(Code::EmptyWindow, message)
        })
    }

    fn too_large(&self, timelines: &[Timeline], limit: u64) -> Option<Note> {
        let count = |filter: &Self| count_slices(timelines, &filter.emit_options(timelines));
        let slices = Some(count(self)).filter(|&slices| slices > limit)?;
        let workers = Some(vec![View::Worker]);
        let mut choices = vec![
            ("--detail tasks".to_owned(), Self { detail: Detail::Tasks, ..self.clone() }),
            ("--views worker".to_owned(), Self { views: workers.clone(), ..self.clone() }),
            (
                "--detail tasks --views worker".to_owned(),
                Self { detail: Detail::Tasks, views: workers, ..self.clone() },
            ),
        ];
        if let Some(span) = kernels_span(timelines) {
            // Half of the even share, since work is not spread evenly.
            let us = (span.length().unsigned_abs() / 2000 / slices.div_ceil(limit)).max(1);
            let to = i64::try_from(us * 1000).ok().map(TimeArg::Offset);
            choices.push((format!("--to {us}us"), Self { from: None, to, ..self.clone() }));
        }
        let counted = choices.iter().map(|(flags, filter)| (flags, count(filter)));
        let fitting = counted.filter(|&(_, slices)| slices <= limit);
        let mut advice: Vec<_> =
            fitting.map(|(flags, n)| format!("`{flags}` ({n} slices)")).collect();
        advice.push("fewer `--ranks`".to_owned());
        let message = format!(
            "the trace has {slices} slices, and Perfetto's UI is slow beyond {limit} and may fail \
             beyond 12 million. Nothing was thinned; for a smaller one use {}",
            advice.join(", or ")
        );
        Some(Note::warning(Code::LargeTrace, message))
    }
}

fn too_many_arrows(timelines: &[Timeline]) -> Option<Note> {
    let drawings = timelines.iter().flat_map(|it| &it.captures).map(|it| &it.capture.drawing);
    let arrows: usize = drawings.clone().map(|drawing| drawing.flows.len()).sum();
    let slices: usize = drawings.map(|drawing| drawing.slices.len()).sum();
    (arrows > COMFORTABLE_ARROWS.max(ARROWS_PER_SLICE * slices)).then(|| {
        let message = format!(
            "the captures have {arrows} arrows among {slices} slices, so arrows are most of the \
             trace's size. Nothing was thinned; for a smaller one use `--flows none`"
        );
        Note::warning(Code::LargeTrace, message)
    })
}

/// From the first kernel's start to the last one's end.
pub(crate) fn kernels_span(timelines: &[Timeline]) -> Option<Span<Time>> {
    timelines.iter().filter_map(Timeline::kernels_span).reduce(Span::hull)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::{Plan, Request};

    #[test]
    fn a_unit_makes_an_offset() {
        let offsets =
            [("2.5ms", 2_500_000), ("-3us", -3000), ("-0.5 µs", -500), ("1s", 1_000_000_000)];
        for (text, ns) in offsets.into_iter().chain([("7ns", 7), (".1us", 100), ("0", 0)]) {
            assert_eq!(text.parse(), Ok(TimeArg::Offset(ns)), "{text}");
        }
        assert_eq!("1326633419721".parse(), Ok(TimeArg::Absolute(1_326_633_419_721)));
        for bad in ["", "ms", "1.5", "1.-5ms", "1e3us", "99999999999s"] {
            assert!(bad.parse::<TimeArg>().is_err(), "{bad}");
        }
    }

    #[test]
    fn a_large_trace_names_only_flags_that_fit() {
        let request = Request { paths: vec!["fixtures/dfx_outputs".into()], ..Request::default() };
        let timelines = [Plan::new(&request).unwrap().work().next().unwrap().merge().unwrap()];
        let count =
            |filter: &TraceFilter| count_slices(&timelines, &filter.emit_options(&timelines));
        let all = TraceFilter::default();
        let least =
            TraceFilter { detail: Detail::Tasks, views: Some(vec![View::Worker]), ..all.clone() };

        assert_eq!(all.too_large(&timelines, count(&all)), None);
        let message = all.too_large(&timelines, count(&least)).unwrap().message;
        assert!(message.contains("`--detail tasks --views worker`"), "{message}");
        assert!(!message.contains("`--views worker`"), "{message}");
    }
}
