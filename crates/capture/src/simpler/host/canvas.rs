//! Logged spans as slices of the Host view.

use rustc_hash::FxHashMap;
use swimlane_clock::Span;
use swimlane_model::{
    Capture, Domain, Drawing, Lane, LaneId, Slice, SliceId, Subject, Value, View,
};

use crate::simpler::log::{LoggedSpan, LoggedSpans, attributes};

/// Adds slices to a capture, and a lane for each name that they ask for.
pub(super) struct HostCanvas<'a> {
    capture: &'a mut Capture,
    log: &'a LoggedSpans,
    lanes: FxHashMap<String, LaneId>,
}

impl<'a> HostCanvas<'a> {
    pub(super) fn new(capture: &'a mut Capture, log: &'a LoggedSpans) -> Self {
        Self { capture, log, lanes: FxHashMap::default() }
    }

    /// Draws a span of the host on its thread's lane.
    pub(super) fn on_thread(&mut self, logged: &LoggedSpan, extra: &[(&str, i64)]) -> SliceId {
        let lane = if logged.tid == logged.pid {
            format!("process {}", logged.pid)
        } else {
            format!("thread {}", logged.tid)
        };
        self.draw(logged, self.log.name(logged), (lane, Domain::Host), logged.span, extra)
    }

    /// Draws a phase of the device at `span` of the capture's own clock.
    pub(super) fn on_device(&mut self, logged: &LoggedSpan, span: Span, doubt_ns: i64) {
        let name = self.log.name(logged);
        let leaf = name.rsplit('.').next().unwrap_or(name);
        let extra = [("may_be_earlier_by_ns", doubt_ns)];
        self.draw(logged, leaf, ("device phases".to_owned(), Domain::Own), span, &extra);
    }

    fn draw(
        &mut self,
        logged: &LoggedSpan,
        name: &str,
        (lane, domain): (String, Domain),
        span: Span,
        extra: &[(&str, i64)],
    ) -> SliceId {
        let Capture { strings, args, drawing: Drawing { lanes, slices, .. }, .. } = self.capture;
        let order = u32::try_from(self.lanes.len()).unwrap_or(u32::MAX);
        let lane = *self.lanes.entry(lane).or_insert_with_key(|name| {
            lanes.push(Lane {
                view: View::Host,
                group: None,
                name: strings.intern(name),
                order,
                domain,
            })
        });
        let mut list = Vec::new();
        for (key, value) in [("pid", logged.pid), ("inv", logged.inv)] {
            list.push((strings.intern(key), Value::Uint(value)));
        }
        for (key, text) in attributes(self.log.attributes(logged)).filter(|(key, _)| *key != "clk")
        {
            let number = text.parse().map(Value::Int).or_else(|_| text.parse().map(Value::Uint));
            let value = number.unwrap_or_else(|_| Value::Text(strings.intern(&text)));
            list.push((strings.intern(key), value));
        }
        list.extend(extra.iter().map(|&(key, value)| (strings.intern(key), Value::Int(value))));
        let (name, category) = (strings.intern(name), strings.intern("host"));
        slices.push(Slice {
            span,
            lane,
            name,
            category,
            args: args.add(list),
            subject: Subject::None,
        })
    }
}
