//! Perfetto has no colour field: it hashes a slice's name, or its correlation id if it has one. By
//! name, `idle` would be red and `wait` green. These ids were picked for what they hash to in v52;
//! under another hash the bars of one kind would still match.

pub(super) const GREEN: u64 = 199;
pub(super) const RED: u64 = 370;
pub(super) const PALE_BLUE: u64 = 13791;
pub(super) const AMBER: u64 = 561;

/// Blue, violet, teal, orange, pink, olive, lavender and dark green.
const RANKS: [u64; 8] = [1216, 291, 253, 2478, 600, 1916, 577, 2683];

/// A colour that differs from those of the rank's neighbours.
pub(super) fn of_rank(capture: usize) -> u64 {
    RANKS[capture % RANKS.len()]
}
