//! Reads the files of one profiling window.

use rayon::prelude::*;
use swimlane_model::{Code, Note, Rank};

use super::convert::convert;
use super::layout::{File, RankFrom};
use crate::run::Reader;
use crate::{DispatchCaptures, ReadError, ReadOptions};

pub(super) struct SpaceReader {
    pub(super) files: Vec<File>,
    /// The rank of each file.
    pub(super) ranks: Vec<Option<RankFrom>>,
    pub(super) options: ReadOptions,
}

impl Reader for SpaceReader {
    fn read(&self, members: &[usize]) -> Result<DispatchCaptures, ReadError> {
        let read = members.par_iter().map(|&member| {
            let (file, rank) = (&self.files[member], self.ranks[member]);
            let mut capture = convert(&file.path, &self.options)?;
            capture.rank = Some(Rank::new(rank.map_or(0, RankFrom::number)));
            capture.host = file.host().map(str::to_owned);
            capture.facts.extend(rank.map(|rank| ("rank from", rank.basis().to_owned())));
            Ok(capture)
        });
        // Two steps, so that the error reported does not depend on which thread was first.
        let read: Vec<Result<_, ReadError>> = read.collect();
        let captures: Vec<_> = read.into_iter().collect::<Result<_, _>>()?;
        let mut notes = Vec::new();
        if members.len() > 1 {
            notes.extend(self.guessed_ranks(members));
            notes.extend(self.windows_apart(members));
        }
        Ok(DispatchCaptures { captures, notes, ..DispatchCaptures::default() })
    }
}

impl SpaceReader {
    fn guessed_ranks(&self, members: &[usize]) -> Option<Note> {
        let guessed = |&member: &usize| matches!(self.ranks[member], Some(RankFrom::Order(_)));
        members.iter().any(guessed).then(|| {
            Note::assumption(
                Code::RankOrder,
                "xplane files record no run or rank, so those recorded together are taken to be \
                 one run and numbered by host name and path; to choose the numbers, put them in \
                 folders rank0, rank1...",
            )
        })
    }

    fn windows_apart(&self, members: &[usize]) -> Option<Note> {
        let windows = members.iter().filter_map(|&member| self.files[member].outline.window);
        let last_start = windows.clone().map(|window| window.start).max()?;
        let gap = last_start.checked_sub(windows.map(|window| window.stop).min()?)?;
        let message = format!(
            "by the recorded clocks one profiler stopped {} ms before another started; the files \
             are taken to be of one run all the same",
            gap / 1_000_000
        );
        (gap > 0).then(|| Note::assumption(Code::SameWindow, message))
    }
}
