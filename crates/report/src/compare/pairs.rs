//! Which program of one side is compared with which of the other.

use std::collections::BTreeSet;

use super::metrics::Metrics;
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
    let mut sides: Vec<_> = before
        .programs()
        .iter()
        .zip(&places)
        .map(|(one, place)| (Some(one), place.map(|it| &after.programs()[it])))
        .collect();
    let claimed: BTreeSet<_> = places.iter().flatten().collect();
    let new = after.programs().iter().enumerate().filter(|(place, _)| !claimed.contains(place));
    sides.extend(new.map(|(_, one)| (None, Some(one))));

    let (mut pairs, mut notes) = (Vec::new(), Vec::new());
    for &(before, after) in &sides {
        notes.extend(
            before.zip(after).and_then(|(before, after)| rebuilt(before.program.as_deref(), after)),
        );
        let program = after.or(before).filter(|_| sides.len() > 1).map(Metrics::identity);
        pairs.push(Pair {
            program,
            before: before.unwrap_or(Metrics::NONE),
            after: after.unwrap_or(Metrics::NONE),
        });
    }
    (pairs, notes)
}

/// Says so if the program of `after` is compared with an `earlier` one of another identity.
pub(super) fn rebuilt(earlier: Option<&str>, after: &Metrics) -> Option<String> {
    let (earlier, later) = earlier.zip(after.program.as_deref()).filter(|(a, b)| a != b)?;
    let [earlier, later] = [earlier, later].map(|program| short_name(Some(program)));
    Some(format!("Program {later} is taken to be a new build of {earlier}."))
}
