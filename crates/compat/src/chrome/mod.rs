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

use swimlane_model::Rank;
use swimlane_timeline::Timeline;

use self::capture::{ChromeCapture, Numbering};
use self::json::Events;
use self::threads::Threads;

/// The pids of one capture's views lie in one block of this many.
const PID_BLOCK: u64 = 100;
const BUFFER_BYTES: usize = 1 << 16;

/// Writes `timelines`, which must share a clock, as one trace. Returns the time that it counts from.
pub fn write_chrome_json(timelines: &[Timeline], out: &mut dyn Write) -> io::Result<i64> {
    let mut events = Events::begin(BufWriter::with_capacity(BUFFER_BYTES, out))?;
    let numberings = numberings(timelines);
    let starts = timelines.iter().zip(&numberings).flat_map(|(timeline, numberings)| {
        timeline
            .captures
            .iter()
            .zip(numberings)
            .filter_map(|(aligned, numbering)| numbering.first_ns(aligned))
    });
    let zero_ns = starts.min().unwrap_or(0);

    let mut first_id = 0;
    for (timeline, numberings) in timelines.iter().zip(numberings) {
        let mut captures = Vec::new();
        for (aligned, numbering) in timeline.captures.iter().zip(numberings) {
            let chrome = ChromeCapture::new(aligned, numbering, zero_ns, first_id);
            first_id += aligned.capture.drawing.slices.len();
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
fn numberings(timelines: &[Timeline]) -> Vec<Vec<Numbering>> {
    if let [timeline] = timelines
        && timeline.ranks().count() == 1
    {
        return vec![timeline.captures.iter().map(|_| Numbering::SingleRank).collect()];
    }
    let mut last_block = 0;
    let of_timeline = |timeline: &Timeline| {
        let dispatch =
            if timelines.len() > 1 { format!("{} / ", timeline.name) } else { String::new() };
        let first_block = last_block + 1;
        let numberings = timeline.captures.iter().map(|aligned| {
            let rank = aligned.capture.rank;
            let wanted = rank.map_or(0, |rank| first_block + u64::from(rank.number));
            last_block = wanted.max(last_block + 1);
            let node =
                aligned.capture.node.map(|node| format!("node{node} / ")).unwrap_or_default();
            let who =
                rank.map_or("parent".to_owned(), |Rank { number, .. }| format!("rank{number}"));
            Numbering::MultiRank {
                first_pid: last_block * PID_BLOCK,
                prefix: format!("{dispatch}{node}{who} / "),
            }
        });
        numberings.collect()
    };
    timelines.iter().map(of_timeline).collect()
}
