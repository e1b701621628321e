//! Chrome trace JSON, laid out as upstream does it.

mod arrows;
mod counters;
mod json;
mod labels;
mod metadata;
mod packing;
mod sheet;
mod slices;
mod threads;

use std::io::{self, BufWriter, Write};

use swimlane_model::Rank;
use swimlane_timeline::Timeline;

use self::json::Events;
use self::sheet::{Seat, Sheet};

/// The pids of one capture's views lie in one block of this many.
const PID_BLOCK: u64 = 100;
const BUFFER_BYTES: usize = 1 << 16;

/// Writes `timelines`, which must share a clock, as one trace.
pub fn write_chrome_json(timelines: &[Timeline], out: &mut dyn Write) -> io::Result<()> {
    let mut events = Events::begin(BufWriter::with_capacity(BUFFER_BYTES, out))?;
    let seats = seats(timelines);
    let starts = timelines.iter().zip(&seats).flat_map(|(timeline, seats)| {
        timeline.captures.iter().zip(seats).filter_map(|(aligned, seat)| seat.first_ns(aligned))
    });
    let zero_ns = starts.min().unwrap_or(0);

    let mut first_id = 0;
    for (timeline, seats) in timelines.iter().zip(seats) {
        let mut sheets = Vec::new();
        for (aligned, seat) in timeline.captures.iter().zip(seats) {
            let sheet = Sheet::new(aligned, seat, zero_ns, first_id);
            first_id += aligned.capture.drawing.slices.len();
            sheet.threads.write(&mut events, &sheet)?;
            slices::write(&mut events, &sheet)?;
            counters::write(&mut events, &sheet)?;
            arrows::write_local(&mut events, &sheet)?;
            sheets.push(sheet);
        }
        arrows::write_between(&mut events, timeline, &sheets)?;
    }
    events.end(&metadata::describe(timelines, zero_ns))
}

/// Where each capture of each timeline goes. Rank N of the first has the pids from 100 × (N + 1).
fn seats(timelines: &[Timeline]) -> Vec<Vec<Seat>> {
    if let [timeline] = timelines
        && timeline.ranks().count() == 1
    {
        return vec![timeline.captures.iter().map(|_| Seat::Alone).collect()];
    }
    let mut last_block = 0;
    let seat_all = |timeline: &Timeline| {
        let dispatch =
            if timelines.len() > 1 { format!("{} / ", timeline.name) } else { String::new() };
        let first_block = last_block + 1;
        let seats = timeline.captures.iter().map(|aligned| {
            let rank = aligned.capture.rank;
            let wanted = rank.map_or(0, |rank| first_block + u64::from(rank.number));
            last_block = wanted.max(last_block + 1);
            let node =
                aligned.capture.node.map(|node| format!("node{node} / ")).unwrap_or_default();
            let who =
                rank.map_or("parent".to_owned(), |Rank { number, .. }| format!("rank{number}"));
            Seat::Among {
                first_pid: last_block * PID_BLOCK,
                prefix: format!("{dispatch}{node}{who} / "),
            }
        });
        seats.collect()
    };
    timelines.iter().map(seat_all).collect()
}
