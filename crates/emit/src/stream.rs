//! Draws, encodes and writes a trace in parallel, holding only a small part of it at a time.

use std::io::{self, Write};
use std::iter;

use rayon::prelude::*;

use crate::draw;
use crate::encode::{self, Encoder, PLAIN_SEQUENCE};
use crate::layout::{Event, Layout, lay_out};
use crate::plan::{Page, Plan};
use crate::sheet::{Sample, Sheet};

/// Events in one sequence. Each repeats the strings that it uses, so it should not be short.
const SEQUENCE_EVENTS: usize = 1 << 16;
/// Pages are drawn together until they hold this many bars.
const WAVE_BARS: usize = 1 << 19;
/// Sequences are encoded together until they hold this many events for each thread.
const BATCH_EVENTS: usize = 2 * SEQUENCE_EVENTS;

/// A stretch of the file that can be encoded alone.
#[derive(Clone, Copy)]
enum Piece<'a> {
    Header,
    Events(&'a [Event]),
    Samples(&'a [Sample]),
}

impl Piece<'_> {
    fn weight(self) -> usize {
        match self {
            Self::Header => 0,
            Self::Events(events) => events.len(),
            Self::Samples(samples) => samples.len(),
        }
    }

    fn encode(self, encoder: Encoder<'_>, sequence: u64) -> io::Result<Vec<u8>> {
        match self {
            Self::Header => Ok(encode::header(encoder.sheet, encoder.layout)),
            Self::Events(events) => encoder.events(sequence, events),
            Self::Samples(samples) => encoder.samples(sequence, samples),
        }
    }
}

/// Writes the trace, and returns how many slices and flows it holds.
pub(crate) fn write(plan: &Plan<'_>, out: &mut (dyn Write + Send)) -> io::Result<(u64, u64)> {
    let mut output = Output { out, pending: vec![encode::preamble()] };
    let mut sequences = PLAIN_SEQUENCE + 1..;
    let (mut slices, mut flows) = (0, 0);
    let pages: Vec<_> = plan.pages().collect();
    for wave in groups(&pages, WAVE_BARS, |&page| plan.weight(page)) {
        let drawn: Vec<_> =
            output.write_while(|| wave.par_iter().map(|&page| prepare(plan, page)).collect())?;
        let mut pieces = Vec::new();
        for (sheet, layout) in &drawn {
            slices += sheet.bars.len() as u64;
            flows += sheet.flows;
            let encoder = Encoder { sheet, layout, shift_ns: plan.shift_ns };
            let numbered = cut(sheet, layout).zip(&mut sequences);
            pieces.extend(numbered.map(|(piece, sequence)| (piece, encoder, sequence)));
        }
        let batch_events = BATCH_EVENTS * rayon::current_num_threads();
        for batch in groups(&pieces, batch_events, |(piece, ..)| piece.weight()) {
            let encoded = batch.par_iter().map(|&(piece, encoder, id)| piece.encode(encoder, id));
            output.pending = output.write_while(|| encoded.collect::<io::Result<_>>())??;
        }
    }
    output.write_while(|| ())?;
    Ok((slices, flows))
}

fn prepare<'a>(plan: &'a Plan<'a>, page: Page) -> (Sheet<'a>, Layout) {
    let mut sheet = draw::draw(plan, page);
    let layout = lay_out(&mut sheet);
    (sheet, layout)
}

/// Perfetto keeps the file's order among events of one time, so a cut may fall anywhere.
fn cut<'a>(sheet: &'a Sheet<'_>, layout: &'a Layout) -> impl Iterator<Item = Piece<'a>> {
    let events = layout.events.chunks(SEQUENCE_EVENTS).map(Piece::Events);
    let samples = sheet.samples.chunks(SEQUENCE_EVENTS).map(Piece::Samples);
    iter::once(Piece::Header).chain(events).chain(samples)
}

/// Cuts `items` into runs, each of which ends as soon as it weighs `limit`.
fn groups<T>(
    mut items: &[T],
    limit: usize,
    weight: impl Fn(&T) -> usize,
) -> impl Iterator<Item = &[T]> {
    iter::from_fn(move || {
        let mut total = 0;
        let full = items.iter().position(|item| {
            total += weight(item);
            total >= limit
        });
        let group;
        (group, items) = items.split_at(full.map_or(items.len(), |last| last + 1));
        (!group.is_empty()).then_some(group)
    })
}

/// The file, and what is encoded but not yet written to it.
struct Output<'a> {
    out: &'a mut (dyn Write + Send),
    pending: Vec<Vec<u8>>,
}

impl Output<'_> {
    /// Writes what is pending while `work` runs, since writing may mean compressing.
    fn write_while<T: Send>(&mut self, work: impl FnOnce() -> T + Send) -> io::Result<T> {
        let write = || self.pending.drain(..).try_for_each(|bytes| self.out.write_all(&bytes));
        let (written, result) = rayon::join(write, work);
        written.map(|()| result)
    }
}
