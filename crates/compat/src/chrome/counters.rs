//! Counters. The series of one counter share an event wherever they share a time.

use std::io;

use swimlane_model::Counter;

use super::capture::ChromeCapture;
use super::json::{Events, Thread};
use super::threads::pid;

pub(super) fn write(events: &mut Events<'_>, chrome: &ChromeCapture<'_>) -> io::Result<()> {
    let strings = &chrome.capture.strings;
    for series in chrome.capture.drawing.counters.chunk_by(are_in_step) {
        let counter = &series[0];
        if !chrome.shows(counter.view) {
            continue;
        }
        let own_name = &strings[counter.name];
        let (category, tid) = category_and_tid(own_name);
        let thread = Thread { pid: pid(chrome, counter.view), tid };
        let group =
            counter.group.map(|group| format!("{} / ", &strings[group])).unwrap_or_default();
        for (sample, &(at, _)) in counter.samples.iter().enumerate() {
            events.event('C', thread, |event| {
                event.field("name", format_args!("{group}{own_name}"))?.field("cat", category)?;
                event.time("ts", chrome.ns(counter.domain, at))?.args(|args| {
                    for one in series {
                        let (key, value) = (one.series.unwrap_or(one.name), one.samples[sample].1);
                        // Unlike JSON's writer, `Display` gives a whole number no fraction.
                        args.raw(&strings[key], if value.is_finite() { value } else { 0.0 })?;
                    }
                    Ok(())
                })
            })?;
        }
    }
    Ok(())
}

fn are_in_step(a: &Counter, b: &Counter) -> bool {
    (a.view, a.group, a.name, a.domain) == (b.view, b.group, b.name, b.domain)
        && a.samples.iter().map(|sample| sample.0).eq(b.samples.iter().map(|sample| sample.0))
}

fn category_and_tid(name: &str) -> (&'static str, u64) {
    let overhead = |tid| ("overhead", tid);
    match name {
        "shared_ready_queue" => ("queue", 3999),
        "oh_aic_idle" => overhead(9101),
        "oh_aic_ready" => overhead(9102),
        "oh_aic_overhead" => overhead(9103),
        "oh_aiv_idle" => overhead(9111),
        "oh_aiv_ready" => overhead(9112),
        "oh_aiv_overhead" => overhead(9113),
        "oh_all_overhead" => overhead(9121),
        "oh_has_overhead" => overhead(9122),
        _ => ("counter", 0),
    }
}
