//! Which program of one side is compared with which of the other.

use std::collections::BTreeSet;
use std::iter::zip;

use super::metrics::{Metrics, NOT_RUN};
use crate::programs::{counterparts, short_name};

/// One program's metrics on both sides. A side that did not run it has none.
#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    /// Its name in the result, if there are several pairs to tell apart.
    pub(super) program: Option<&'a str>,
    pub(super) before: &'a Metrics,
    pub(super) after: &'a Metrics,
}

/// The pairs, in the order of `before`'s programs; and what the reader must know about them.
pub(super) fn pairs<'a>(before: &'a Metrics, after: &'a Metrics) -> (Vec<Pair<'a>>, Vec<String>) {
    let (earlier, later) = (before.identities(), after.identities());
    if earlier == [None] || later == [None] {
        let note = (earlier.len() + later.len() > 2).then(|| {
            "One side does not record its programs, so those of the other are pooled. Make its \
             report again, or choose one dispatch with --dispatch."
                .to_owned()
        });
        return (vec![Pair { program: None, before, after }], Vec::from_iter(note));
    }
    let places = counterparts(&earlier, &later);
    let (all_before, all_after) = (before.programs(), after.programs());
    let kept =
        zip(all_before, &places).map(|(one, place)| (Some(one), place.map(|it| &all_after[it])));
    let claimed: BTreeSet<_> = places.iter().flatten().collect();
    let new = all_after.iter().enumerate().filter(|(place, _)| !claimed.contains(place));
    let sides = Vec::from_iter(kept.chain(new.map(|(_, one)| (None, Some(one)))));

    let notes =
        sides.iter().filter_map(|&(before, after)| rebuilt(before?.program.as_deref(), after?));
    let pairs = sides.iter().map(|&(before, after)| Pair {
        program: after.or(before).filter(|_| sides.len() > 1).map(Metrics::identity),
        before: before.unwrap_or(&NOT_RUN),
        after: after.unwrap_or(&NOT_RUN),
    });
    (pairs.collect(), notes.collect())
}

/// Says so if the program of `after` is compared with an `earlier` one of another identity.
pub(super) fn rebuilt(earlier: Option<&str>, after: &Metrics) -> Option<String> {
    let (earlier, later) = earlier.zip(after.program.as_deref()).filter(|(a, b)| a != b)?;
    let [earlier, later] = [earlier, later].map(|program| short_name(Some(program)));
    Some(format!("Program {later} is taken to be a new build of {earlier}."))
}
