//! Choosing which ranks of a very large job are replayed.
//!
//! A replay holds every kernel of its ranks in memory, and ten thousand ranks do not fit. But a
//! rank's own clock already shows whether it was late: it then spent less time in a call than the
//! other members did. So one pass takes a `sketch` of each rank, from which `lateness` compares them
//! all. The latest `blocks` of ranks are replayed, beside an even spread of the others. The sketches
//! also say how much the ranks that are left out can have cost.

mod blocks;
mod lateness;
mod sketch;

use std::cmp::Reverse;
use std::num::NonZeroUsize;

use itertools::Itertools;
use rayon::prelude::*;
use swimlane_analysis::MINOR;
use swimlane_capture::{Coverage, ReadError, Run};
use swimlane_clock::words::duration;
use swimlane_model::{Capture, Code, Note, NoteKind, Rank};

use self::lateness::Lateness;
use self::sketch::Sketch;
use crate::assemble::notes_of_ranks;
use crate::dispatch::Unreplayed;
use crate::{Dispatch, wording};

/// A replay of so many tasks and host events takes about a gigabyte.
const ROWS_IN_SAMPLE: usize = 3_000_000;
/// Eight hosts of eight cards.
const FEWEST_RANKS: usize = 64;
/// The latest ranks are at least one part in so many of the sample. They are always under half of it,
/// since the usual pace is a median.
const PARTS: usize = 4;
/// How many ranks are in memory at a time while they are sketched.
const READ_AT_ONCE: usize = 32;

/// How many ranks to replay.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Replayed {
    /// All of them.
    #[default]
    All,
    /// All, unless the job is very large.
    AsManyAsFit,
    /// About this many.
    About(NonZeroUsize),
}

impl Dispatch {
    /// This dispatch of `run` cut down to a sample of its ranks, if it has more than twice as many
    /// as are `wanted` and can be divided.
    pub fn sample(&self, run: &Run, wanted: Replayed) -> Result<Option<Self>, ReadError> {
        let Some(size) = self.sample_size(run, wanted)? else { return Ok(None) };
        let (mut sketches, mut warned) = (Vec::new(), Vec::new());
        for members in self.members.chunks(READ_AT_ONCE) {
            let captures = run.read(members)?.captures;
            let Some(more) = captures.par_iter().map(Sketch::of).collect::<Option<Vec<_>>>() else {
                return Ok(None);
            };
            sketches.extend(more);
            warned.extend(captures.into_iter().map(warnings_alone));
        }
        let Some(blocks) = blocks::of(&sketches, size / PARTS) else { return Ok(None) };
        let lateness = Lateness::of(&sketches);
        let length_ns = sketches.iter().map(|sketch| sketch.length_ns).max().unwrap_or(0);
        let is_minor = |ns: i64| ns as f64 <= MINOR * length_ns as f64;
        let is_late = |rank: usize| !is_minor(lateness.beyond_usual(rank));
        let parts = choose(blocks, &lateness, size, is_late);
        let is_kept = Vec::from_iter(parts.iter().map(|&part| part != Part::LeftOut));
        let could_cost_ns = lateness.left_open(&sketches, &is_kept);
        let ranks_in = |part| {
            let own = self.ranks.iter().zip(&parts).filter(|it| *it.1 == part);
            Vec::from_iter(own.map(|(&rank, _)| rank))
        };
        let unreplayed = Unreplayed {
            count: ranks_in(Part::LeftOut).len(),
            could_cost_ns,
            are_cleared: is_minor(could_cost_ns),
        };

        let also_late = (0..sketches.len()).filter(|&at| !is_kept[at] && is_late(at));
        let also_late = Vec::from_iter(also_late.map(|at| self.ranks[at]));
        let mut sample = Self { unreplayed, stand_ins: ranks_in(Part::StandIn), ..self.clone() };
        sample.notes.push(self.note(unreplayed, &also_late));
        sample.notes.extend(notes_of_ranks(&those(warned, &is_kept, false)));
        sample.members = those(sample.members, &is_kept, true);
        sample.ranks = those(sample.ranks, &is_kept, true);
        Ok(Some(sample))
    }

    fn sample_size(&self, run: &Run, wanted: Replayed) -> Result<Option<usize>, ReadError> {
        let count = self.members.len();
        // Ranks that share their host's logs cannot be read a few at a time.
        if self.refusal.is_some()
            || run.coverage != Coverage::AnySubset
            || count != self.ranks.len()
        {
            return Ok(None);
        }
        let size = match wanted {
            Replayed::About(size) => size.get(),
            Replayed::AsManyAsFit if count > 2 * FEWEST_RANKS => {
                let first = run.read(&self.members[..1])?.captures;
                let rows: usize =
                    first.iter().map(|it| it.tasks.len() + it.host_events.len()).sum();
                (ROWS_IN_SAMPLE / rows.max(1)).max(FEWEST_RANKS)
            }
            Replayed::All | Replayed::AsManyAsFit => count,
        };
        Ok((count > size.saturating_mul(2)).then_some(size))
    }

    fn note(&self, unreplayed: Unreplayed, also_late: &[Rank]) -> Note {
        let all = self.members.len();
        let others = match also_late {
            [] => format!(
                "The others can have held up the calls by about {} more",
                duration(unreplayed.could_cost_ns)
            ),
            _ => format!(
                "Of the others, {} came late too, or were held up by a late rank",
                wording::ranks(also_late)
            ),
        };
        let message = format!(
            "all {all} ranks were compared by their time in calls. The report replays and lists {} \
             of them: the latest, the earliest, and an even spread of the rest. {others}. `--replay \
             all` replays every rank, if the memory allows",
            all - unreplayed.count,
        );
        Note::warning(Code::SampledRanks, message)
    }
}

/// A rank's part in the sample.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    /// It is among the latest, or the earliest.
    Extreme,
    /// It stands for the ranks that are left out.
    StandIn,
    LeftOut,
}

/// Each rank's part in a sample that is made of whole `blocks`. It has about `size` ranks, or up to
/// twice as many if that leaves out none that `is_late`.
fn choose(
    mut blocks: Vec<Vec<usize>>,
    lateness: &Lateness,
    size: usize,
    is_late: impl Fn(usize) -> bool,
) -> Vec<Part> {
    let mut parts = vec![Part::LeftOut; lateness.by_rank.len()];
    let usual_count = (size * blocks.len() / parts.len()).max(PARTS);
    // If most ranks are slow, only the earliest show it.
    let last_of = |block: &[usize]| block.iter().map(|&rank| lateness.net[rank]).max();
    let earliest = blocks.iter().position_min_by_key(|it| last_of(it)).map(|at| blocks.remove(at));
    blocks.sort_by_cached_key(|block| Reverse(block.iter().map(|&it| lateness.by_rank[it]).max()));
    let late = blocks.iter().take_while(|block| block.iter().copied().any(&is_late)).count();
    let late = late.clamp(usual_count / PARTS, usual_count - 1).min(blocks.len() / 2);
    let (latest, others) = blocks.split_at(late);
    let wanted = (usual_count - 1 - late).max(late).min(others.len());
    let spread = (0..wanted).map(|nth| &others[(2 * nth + 1) * others.len() / (2 * wanted)]);
    spread.flatten().for_each(|&rank| parts[rank] = Part::StandIn);
    latest.iter().chain(&earliest).flatten().for_each(|&rank| parts[rank] = Part::Extreme);
    parts
}

/// The `items`, one for each rank, of the ranks that are `kept` or of those that are not.
fn those<T>(items: Vec<T>, is_kept: &[bool], kept: bool) -> Vec<T> {
    items.into_iter().zip(is_kept).filter(|it| *it.1 == kept).map(|it| it.0).collect()
}

/// What was wrong with a capture must be said even if it is not replayed.
fn warnings_alone(Capture { rank, mut notes, .. }: Capture) -> Capture {
    notes.retain(|note| note.kind == NoteKind::Warning);
    Capture { rank, notes, ..Capture::default() }
}
