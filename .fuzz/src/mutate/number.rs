//! The numbers at which arithmetic goes wrong.

use fastrand::Rng;

/// A number near `old`, or near the end of some integer type's range in some unit of time.
pub(super) fn another(old: i128, rng: &mut Rng) -> i128 {
    let edge = 1_i128 << [12, 16, 20, 31, 32, 53, 61, 62, 62, 63, 63, 64][rng.usize(..12)];
    let step = 1_i128 << rng.u8(..40);
    match rng.u8(..12) {
        0 | 1 => rng.i128(-1..5),
        2 | 3 => old.saturating_add(rng.i128(-2..=2)),
        4 | 5 => old.saturating_add(rng.i128(-step..=step)),
        6 | 7 => edge - rng.i128(0..3),
        8 => edge - rng.i128(0..step),
        9 => edge / [20, 1000, 1_000_000][rng.usize(..3)] - rng.i128(0..step),
        10 => rng.i128(0..step) - edge / [1, 1000][rng.usize(..2)],
        _ => old.saturating_mul(rng.i128(-1..1000)),
    }
}
