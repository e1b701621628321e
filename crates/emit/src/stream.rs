//! Draws, encodes and writes a trace in parallel, holding only a small part of it at a time.

use std::io::{self, Write};
use std::iter;

use rayon::prelude::*;

use crate::draw;
use crate::encode::{self, Encoder, PLAIN_SEQUENCE};
use crate::layout::{self, EventChunk};
use crate::plan::{SectionId, TracePlan};
use crate::section::{Sample, Section};

/// Bars or samples in one sequence. Each repeats the strings that it uses, so it should not be
/// short.
const SEQUENCE_BARS: usize = 1 << 15;
/// Sections are drawn together until they hold this many bars.
const DRAWN_TOGETHER_BARS: usize = 1 << 19;
/// Sequences are encoded together until they hold this many events for each thread.
const BATCH_EVENTS: usize = 3 * SEQUENCE_BARS;

/// A part of the file that can be encoded alone.
enum Part<'a> {
    Attributes,
    Events(EventChunk),
    Samples(&'a [Sample]),
}

impl Part<'_> {
    fn size(&self) -> usize {
        match self {
            Self::Attributes => 0,
            Self::Events(chunk) => chunk.events.len(),
            Self::Samples(samples) => samples.len(),
        }
    }

    fn encode(self, encoder: Encoder<'_>, sequence: u64) -> io::Result<Vec<u8>> {
        match self {
            Self::Attributes => Ok(encode::attributes(encoder.section)),
            Self::Events(chunk) => encoder.events(sequence, &chunk),
            Self::Samples(samples) => encoder.samples(sequence, samples),
        }
    }
}

/// Writes the trace, and returns how many slices and flows it holds.
pub(crate) fn write(plan: &TracePlan<'_>, out: &mut (dyn Write + Send)) -> io::Result<(u64, u64)> {
    let mut output = Output { out, pending: vec![encode::preamble()] };
    output.pending.extend(plan.first_view().map(encode::first_view));
    let mut sequences = PLAIN_SEQUENCE + 1..;
    let (mut slices, mut flows) = (0, 0);
    for together in batches_of(plan.sections(), DRAWN_TOGETHER_BARS, |&id| plan.bar_count(id)) {
        let sections: Vec<_> =
            output.write_while(|| together.par_iter().map(|&id| prepare(plan, id)).collect())?;
        slices += sections.iter().map(|section| section.bars.len() as u64).sum::<u64>();
        flows += sections.iter().map(|section| section.flows).sum::<u64>();

        let encoders = sections.iter().map(|section| Encoder { section, shift_ns: plan.shift_ns });
        let parts =
            encoders.flat_map(|encoder| parts_of(encoder.section).zip(iter::repeat(encoder)));
        let limit = BATCH_EVENTS * rayon::current_num_threads();
        let mut batches =
            batches_of(parts.zip(&mut sequences), limit, |((part, _), _)| part.size());
        // One batch is laid out, the one before it encoded and the one before that written at once.
        let mut next = batches.next();
        while let Some(batch) = next {
            let parts = batch.into_par_iter().with_max_len(1);
            let encode = || parts.map(|((part, encoder), id)| part.encode(encoder, id)).collect();
            let encoded: io::Result<_>;
            (next, encoded) = output.write_while(|| rayon::join(|| batches.next(), encode))?;
            output.pending = encoded?;
        }
    }
    output.write_while(|| ())?;
    Ok((slices, flows))
}

fn prepare<'a>(plan: &'a TracePlan<'a>, id: SectionId) -> Section<'a> {
    let mut section = draw::draw(plan, id);
    layout::sort(&mut section);
    section
}

/// Perfetto keeps the file's order among events of one time, so a cut may fall anywhere.
fn parts_of<'a>(section: &'a Section<'a>) -> impl Iterator<Item = Part<'a>> {
    let events = layout::lay_out(section, SEQUENCE_BARS).map(Part::Events);
    let samples = section.samples.chunks(SEQUENCE_BARS).map(Part::Samples);
    iter::once(Part::Attributes).chain(events).chain(samples)
}

/// Cuts `items` into batches, each of which ends as soon as its total size reaches `limit`.
fn batches_of<T>(
    items: impl Iterator<Item = T>,
    limit: usize,
    size: impl Fn(&T) -> usize,
) -> impl Iterator<Item = Vec<T>> {
    let mut items = items.fuse();
    iter::from_fn(move || {
        let (mut group, mut total) = (Vec::new(), 0);
        while total < limit
            && let Some(item) = items.next()
        {
            total += size(&item);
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
