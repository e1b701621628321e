//! Random numbers that are looked up by key instead of drawn in turn.
//!
//! A value depends only on the seed and its keys. So a rank can be replayed alone, and changing
//! one option of a job leaves the noise everywhere else as it was.

/// A point in a tree of random values.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dice(u64);

impl Dice {
    pub(crate) fn new(seed: u64) -> Self {
        Self(0).mix(seed)
    }

    /// The branch for a purpose.
    pub(crate) fn of(self, purpose: &str) -> Self {
        purpose.bytes().fold(self, |dice, byte| dice.mix(byte.into()))
    }

    /// The branch for a rank, a task or any other index.
    pub(crate) fn at(self, index: usize) -> Self {
        self.mix(index as u64)
    }

    pub(crate) fn bits(self) -> u64 {
        self.0
    }

    /// A value in `min..=max`.
    pub(crate) fn between(self, min: i64, max: i64) -> i64 {
        min.wrapping_add_unsigned(self.0 % (max.abs_diff(min) + 1))
    }

    /// A count in `min..=max`.
    pub(crate) fn count(self, min: usize, max: usize) -> usize {
        min + usize::try_from(self.0 % (max - min + 1) as u64).unwrap_or_default()
    }

    /// True for this many of a hundred keys.
    pub(crate) fn chance(self, percent: i64) -> bool {
        self.between(1, 100) <= percent
    }

    /// `ns`, changed by up to `per_mille` thousandths of itself either way.
    pub(crate) fn vary(self, ns: i64, per_mille: i64) -> i64 {
        let most = ns * per_mille / 1000;
        ns + self.between(-most, most)
    }

    /// One round of SplitMix64.
    fn mix(self, key: u64) -> Self {
        let z = self.0.wrapping_add(key.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        Self(z ^ (z >> 31))
    }
}
