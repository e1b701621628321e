//! Chrome trace JSON, laid out as the converter does it.

mod arrows;
mod capture;
mod counters;
mod json;
mod labels;
mod metadata;
mod slices;
mod threads;

use std::io::{self, BufWriter, Write};

use swimlane_timeline::Timeline;

use self::capture::ChromeCapture;
use self::json::Events;
use self::threads::Threads;

/// The pids of one capture's views lie in one block of this many.
const PID_BLOCK: u64 = 100;
const BUFFER_BYTES: usize = 1 << 16;

/// Writes `timelines`, which must share a clock, as one trace. Returns the time that it counts from.
pub fn write_chrome_json(timelines: &[Timeline], out: &mut dyn Write) -> io::Result<i64> {
    let mut events = Events::begin(BufWriter::with_capacity(BUFFER_BYTES, out))?;
    let placed = place(timelines);
    let zero_ns = placed.iter().flatten().filter_map(ChromeCapture::first_ns).min().unwrap_or(0);
    for (timeline, placed) in timelines.iter().zip(placed) {
        let mut captures = Vec::new();
        for mut chrome in placed {
            chrome.zero_ns = zero_ns;
            let threads = Threads::new(chrome);
            threads.write(&mut events)?;
            slices::write(&mut events, &threads)?;
            counters::write(&mut events, &threads.chrome)?;
            arrows::write_local(&mut events, &threads)?;
            captures.push(threads);
        }
        arrows::write_between(&mut events, timeline, &captures)?;
    }
    let metadata = metadata::describe(timelines, zero_ns, events.arrows_left_out);
    events.end(&metadata).map(|()| zero_ns)
}

/// Where each capture of each timeline goes. Rank N of the first has the pids from 100 × (N + 1).
fn place(timelines: &[Timeline]) -> Vec<Vec<ChromeCapture<'_>>> {
    let is_alone = matches!(timelines, [only] if only.ranks().count() == 1);
    let (mut placed, mut last_block, mut first_id) = (Vec::new(), 0, 0);
    for timeline in timelines {
        let dispatch =
            if timelines.len() > 1 { format!("{} / ", timeline.name) } else { String::new() };
        let first_block = last_block + 1;
        let captures = timeline.captures.iter().map(|aligned| {
            let (capture, mut chrome) = (&aligned.capture, ChromeCapture::new(aligned, is_alone));
            chrome.first_id = first_id;
            first_id += capture.drawing.slices.len();
            if !is_alone {
                let wanted = capture.rank.map_or(0, |rank| first_block + u64::from(rank.number));
                last_block = wanted.max(last_block + 1);
                chrome.first_pid = last_block * PID_BLOCK;
                let node = capture.node.map(|node| format!("node{node} / ")).unwrap_or_default();
                let who = capture.rank.map_or("parent".into(), |it| format!("rank{}", it.number));
                chrome.prefix = format!("{dispatch}{node}{who} / ");
            }
            chrome
        });
        placed.push(captures.collect());
    }
    placed
}
