//! Text for messages.

use std::fmt::Display;

/// The first `limit` of `items`, and how many more there are: `a, b, and 3 more`.
pub fn first_few(
    items: impl IntoIterator<Item = impl Display>,
    limit: usize,
    separator: &str,
) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<_> = items.by_ref().take(limit).map(|item| item.to_string()).collect();
    match items.count() {
        0 => {}
        more => shown.push(format!("and {more} more")),
    }
    shown.join(separator)
}
