//! How many ranks a dispatch had, once its captures have been read.

use itertools::Itertools;
use swimlane_capture::RankCensus;
use swimlane_model::{Code, Note};

use super::{Dispatch, without};

/// The ranks of a dispatch, captured or not.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Roster {
    pub(crate) size: usize,
    /// Whether some captures seem to be lost, and the user has not chosen to do without them.
    pub(crate) some_lost: bool,
    pub(crate) unreplayed: Unreplayed,
}

/// The ranks that were read, but are not in the sample that is replayed.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Unreplayed {
    pub(crate) count: usize,
    /// How much longer they can have held up the calls than the sample did.
    pub(crate) could_cost_ns: i64,
    /// Whether they cannot change the answer.
    pub(crate) are_cleared: bool,
}

impl Roster {
    /// How many ranks besides the `present` ones may have held the job up.
    pub(crate) fn absent_beside(self, present: usize) -> usize {
        let Unreplayed { count, are_cleared, .. } = self.unreplayed;
        self.size.saturating_sub(present + if are_cleared { count } else { 0 })
    }

    /// The most that those can have cost, which is known if they were all read.
    pub(crate) fn absent_could_cost_ns(self, present: usize) -> Option<i64> {
        (present + self.unreplayed.count >= self.size).then_some(self.unreplayed.could_cost_ns)
    }
}

impl Dispatch {
    /// Its roster and its notes, given the reader's `census`. Ranks that only the census shows need
    /// not be members, since a dispatch may use only some workers, so they cause no refusal.
    pub(crate) fn roster(&self, census: Option<&RankCensus>) -> (Roster, Vec<Note>) {
        let (mut notes, unreplayed) = (self.notes.clone(), self.unreplayed);
        let Some(census) = census.filter(|census| census.ranks > self.size) else {
            return (Roster { size: self.size, some_lost: false, unreplayed }, notes);
        };
        if !self.is_stated_subset {
            notes.retain(|note| note.code != Code::PartialRanks);
            notes.push(self.note_on_absent(census));
        }
        let some_lost = census.some_lost && !self.is_stated_subset;
        (Roster { size: census.ranks, some_lost, unreplayed }, notes)
    }

    fn note_on_absent(&self, census: &RankCensus) -> Note {
        let absent = without(&census.absent);
        let mut message = format!(
            "this dispatch has {} of the {} ranks that may have run it{absent}: {}. The late one \
             may be among the others",
            self.ranks.len(),
            census.ranks,
            census.evidence.iter().join("; "),
        );
        if census.some_lost {
            message.push_str(", so no link is inferred. Links among all of them are, if you state the subset with \
                 `--ranks`");
        }
        Note::warning(Code::PartialRanks, message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_census_replaces_only_the_earlier_note_on_absent_ranks() {
        let notes =
            [Code::PartialRanks, Code::SameHost].map(|code| Note::warning(code, "earlier")).into();
        let dispatch = Dispatch { size: 2, notes, ..Dispatch::default() };
        let (roster, notes) = dispatch.roster(Some(&RankCensus { ranks: 4, ..Default::default() }));
        let codes = Vec::from_iter(notes.iter().map(|note| note.code));
        assert_eq!((roster.size, codes), (4, vec![Code::SameHost, Code::PartialRanks]));
    }
}
