//! Draws, encodes and writes a trace in parallel, holding only a small part of it at a time.

use std::io::{self, Write};
use std::iter;

use rayon::prelude::*;

use crate::draw;
use crate::encode::{self, Encoder, PLAIN_SEQUENCE};
use crate::layout::{self, Stretch};
use crate::plan::{Page, Plan};
use crate::sheet::{Sample, Sheet};

/// Bars or samples in one sequence. Each repeats the strings that it uses, so it should not be short.
const SEQUENCE_BARS: usize = 1 << 15;
/// Pages are drawn together until they hold this many bars.
const WAVE_BARS: usize = 1 << 19;
/// Sequences are encoded together until they hold this many events for each thread.
const BATCH_EVENTS: usize = 3 * SEQUENCE_BARS;

/// A part of the file that can be encoded alone.
enum Piece<'a> {
    Attributes,
    Events(Stretch),
    Samples(&'a [Sample]),
}

impl Piece<'_> {
    fn weight(&self) -> usize {
        match self {
            Self::Attributes => 0,
            Self::Events(stretch) => stretch.events.len(),
            Self::Samples(samples) => samples.len(),
        }
    }

    fn encode(self, encoder: Encoder<'_>, sequence: u64) -> io::Result<Vec<u8>> {
        match self {
            Self::Attributes => Ok(encode::attributes(encoder.sheet)),
            Self::Events(stretch) => encoder.events(sequence, &stretch),
            Self::Samples(samples) => encoder.samples(sequence, samples),
        }
    }
}

/// Writes the trace, and returns how many slices and flows it holds.
pub(crate) fn write(plan: &Plan<'_>, out: &mut (dyn Write + Send)) -> io::Result<(u64, u64)> {
    let mut output = Output { out, pending: vec![encode::preamble()] };
    let mut sequences = PLAIN_SEQUENCE + 1..;
    let (mut slices, mut flows) = (0, 0);
    for wave in groups(plan.pages(), WAVE_BARS, |&page| plan.weight(page)) {
        let sheets: Vec<_> =
            output.write_while(|| wave.par_iter().map(|&page| prepare(plan, page)).collect())?;
        slices += sheets.iter().map(|sheet| sheet.bars.len() as u64).sum::<u64>();
        flows += sheets.iter().map(|sheet| sheet.flows).sum::<u64>();

        let encoders = sheets.iter().map(|sheet| Encoder { sheet, shift_ns: plan.shift_ns });
        let pieces = encoders.flat_map(|encoder| cut(encoder.sheet).zip(iter::repeat(encoder)));
        let limit = BATCH_EVENTS * rayon::current_num_threads();
        let mut batches =
            groups(pieces.zip(&mut sequences), limit, |((piece, _), _)| piece.weight());
        // One batch is laid out, the one before it encoded and the one before that written at once.
        let mut next = batches.next();
        while let Some(batch) = next {
            let pieces = batch.into_par_iter().with_max_len(1);
            let encode =
                || pieces.map(|((piece, encoder), id)| piece.encode(encoder, id)).collect();
            let encoded: io::Result<_>;
            (next, encoded) = output.write_while(|| rayon::join(|| batches.next(), encode))?;
            output.pending = encoded?;
        }
    }
    output.write_while(|| ())?;
    Ok((slices, flows))
}

fn prepare<'a>(plan: &'a Plan<'a>, page: Page) -> Sheet<'a> {
    let mut sheet = draw::draw(plan, page);
    layout::sort(&mut sheet);
    sheet
}

/// Perfetto keeps the file's order among events of one time, so a cut may fall anywhere.
fn cut<'a>(sheet: &'a Sheet<'a>) -> impl Iterator<Item = Piece<'a>> {
    let events = layout::lay_out(sheet, SEQUENCE_BARS).map(Piece::Events);
    let samples = sheet.samples.chunks(SEQUENCE_BARS).map(Piece::Samples);
    iter::once(Piece::Attributes).chain(events).chain(samples)
}

/// Cuts `items` into runs, each of which ends as soon as it weighs `limit`.
fn groups<T>(
    items: impl Iterator<Item = T>,
    limit: usize,
    weight: impl Fn(&T) -> usize,
) -> impl Iterator<Item = Vec<T>> {
    let mut items = items.fuse();
    iter::from_fn(move || {
        let (mut group, mut total) = (Vec::new(), 0);
        while total < limit
            && let Some(item) = items.next()
        {
            total += weight(&item);
            group.push(item);
        }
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
