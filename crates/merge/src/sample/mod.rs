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

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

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
/// The latest ranks are one part in so many of the sample. The usual pace is a median, and so needs
/// most ranks to be ordinary.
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
        let is_kept = choose(blocks, &lateness.by_rank, size);
        let length_ns = sketches.iter().map(|sketch| sketch.length_ns).max().unwrap_or(0);
        let is_minor = |ns: i64| ns as f64 <= MINOR * length_ns as f64;
        let could_cost_ns = lateness.left_open(&sketches, &is_kept);
        let unreplayed = Unreplayed {
            count: is_kept.iter().filter(|&&is_kept| !is_kept).count(),
            could_cost_ns: Some(could_cost_ns).filter(|&ns| !is_minor(ns)),
        };

        let left_out = |at: &usize| !is_kept[*at];
        let also_late = (0..sketches.len()).filter(left_out);
        let also_late = also_late.filter(|&at| !is_minor(lateness.beyond_usual(at)));
        let also_late = Vec::from_iter(also_late.map(|at| self.ranks[at]));
        let mut sample = Self { unreplayed, ..self.clone() };
        sample.notes.push(self.note(unreplayed, could_cost_ns, &also_late));
        sample.notes.extend(notes_of_ranks(&those(warned, &is_kept, false)));
        if unreplayed.could_cost_ns.is_some() {
            let absent = those(self.ranks.clone(), &is_kept, false).into_iter();
            sample.absent = Vec::from_iter(BTreeSet::from_iter(absent.chain(sample.absent)));
        }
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

    fn note(&self, unreplayed: Unreplayed, could_cost_ns: i64, also_late: &[Rank]) -> Note {
        let (all, open) = (self.members.len(), duration(could_cost_ns));
        let others = match (unreplayed.could_cost_ns, also_late) {
            (None, _) => format!("The others held up the calls by about {open}, which is minor"),
            (Some(_), []) => format!("The others held up the calls by about {open}, each in turn"),
            (Some(_), _) => {
                format!(
                    "Among the others, {} came late too, by up to {open}",
                    wording::ranks(also_late)
                )
            }
        };
        let message = format!(
            "all {all} ranks were compared by their time in calls. The report replays and lists {} \
             of them: the latest, and an even spread of the rest. {others}. `--replay all` replays \
             every rank, if the memory allows",
            all - unreplayed.count,
        );
        Note::warning(Code::SampledRanks, message)
    }
}

/// For each rank, whether it is in a sample of about `size` that is made of whole `blocks`.
fn choose(mut blocks: Vec<Vec<usize>>, lateness: &[i64], size: usize) -> Vec<bool> {
    blocks
        .sort_by_cached_key(|block| std::cmp::Reverse(block.iter().map(|&it| lateness[it]).max()));
    let count = (size * blocks.len() / lateness.len()).max(PARTS).min(blocks.len());
    let (latest, others) = blocks.split_at(count / PARTS);
    let wanted = count - latest.len();
    let spread = (0..wanted).map(|nth| &others[(2 * nth + 1) * others.len() / (2 * wanted)]);
    let mut is_kept = vec![false; lateness.len()];
    latest.iter().chain(spread).flatten().for_each(|&rank| is_kept[rank] = true);
    is_kept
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
