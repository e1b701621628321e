//! Linking calls that some member may have begun in another order than it made them.
//!
//! It is then not known which task is which call. But every call ends on each member after it has
//! started on all, so one member cannot have ended two calls before another has started two. The
//! n-th start can therefore be linked with the n-th end, whichever tasks those belong to.
//!
//! For example, a rank runs two all-reduces from 10 to 90 µs and from 12 to 50 µs. In the first
//! link it sends at 10 and is released at 50. In the second it sends at 12 and is released at 90.

use std::collections::BTreeMap;

use swimlane_model::Capture;

use super::channel::MatchedCall;
use crate::Link;

/// Whether any member's part in `calls` may be that of a neighbouring call.
pub(super) fn is_in_doubt(calls: &MatchedCall<'_>) -> bool {
    calls.iter().any(|(_, call)| call.may_be_swapped)
}

/// Whether two successive calls may have been taken for each other.
pub(super) fn may_be_confused(a: &MatchedCall<'_>, b: &MatchedCall<'_>) -> bool {
    is_in_doubt(a) && is_in_doubt(b) && a[0].1.operation == b[0].1.operation
}

/// Deals each member's tasks out again among the `links` that are alike, in the order of time.
pub(super) fn order_by_time(links: &mut [Link], ranks: &[Capture]) {
    let mut alike = BTreeMap::<_, Vec<&mut Link>>::new();
    for link in links {
        let roles =
            link.members.iter().map(|it| (it.capture, it.sends.is_some(), it.waits.is_some()));
        alike.entry((link.operation, Vec::from_iter(roles))).or_default().push(link);
    }
    for ((_, roles), mut links) in alike {
        for (nth, &(capture, ..)) in roles.iter().enumerate() {
            let capture = &ranks[capture];
            let mut by_start = Vec::from_iter(links.iter().map(|link| link.members[nth]));
            by_start.sort_by_key(|member| member.sending(capture).map(|span| span.start));
            let mut by_end = by_start.clone();
            by_end.sort_by_key(|member| member.waiting(capture).map(|span| span.end));
            for ((link, started), ended) in links.iter_mut().zip(by_start).zip(by_end) {
                (link.members[nth].sends, link.members[nth].waits) = (started.sends, ended.waits);
            }
        }
    }
}
