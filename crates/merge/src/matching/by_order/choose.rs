//! Choosing among the pairings of two ranks' calls.
//!
//! Counting from the start is right unless the ranks began at different calls, and that looks much
//! like a clock that is off by those calls. Two things tell them apart: which pairing is steadier,
//! and which needs less correction of the clocks. A *rival* is a shift that needs less correction
//! than the count and is not plainly less steady.
//!
//! For example, steps take exactly 10 ms, and by the count rank 1's barriers end 10.04 ms after
//! rank 0's. A shift of one call leaves 0.04 ms, and is just as steady. On one host, whose clock
//! both share, that rival is taken. Between hosts the choice is [`Support::Contested`].

use super::candidates::CandidateShifts;
use super::fit::{CallTimes, Fit};

/// Two standard errors, squared: enough where other evidence agrees.
const LIKELY: f64 = 4.0;
/// Three standard errors, squared: enough alone.
const SURE: f64 = 9.0;
/// What the best of twice as many pairings gains by chance: 2 ln 2.
const PENALTY_PER_DOUBLING: f64 = 1.4;
/// A correction is far smaller than another if it is at most this fraction of it.
const FAR_SMALLER_DIVISOR: i64 = 4;
/// Some pairing always lies within half the calls' spacing. Within this fraction it is close.
const CLOSE_DIVISOR: i64 = 8;

/// What is known before the times are looked at.
#[derive(Clone, Copy)]
pub(super) struct Prior {
    /// Step numbers say where the ranks began.
    pub(super) has_steps: bool,
    /// The clocks are known to agree, better than the ranks are known to have begun together.
    pub(super) trusts_clocks: bool,
    /// How many ranks are weighed in the channel, each with its own chance of a fluke.
    pub(super) ranks: usize,
}

/// How far a pairing can be relied on, the most first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Support {
    /// The times bear it out.
    Shown,
    /// It was counted, and the times say nothing against it.
    Presumed,
    /// Another is as good.
    Contested,
}

/// Chooses among the shifts of one rank's calls against another's.
pub(super) struct ShiftChooser {
    candidates: CandidateShifts,
    spacing: Option<i64>,
    prior: Prior,
}

impl ShiftChooser {
    pub(super) fn new(members: [&CallTimes<'_>; 2], prior: Prior) -> Self {
        Self { candidates: CandidateShifts::new(members), spacing: members[0].spacing(), prior }
    }

    /// The pairing of barriers that the times show, where counting gives none.
    pub(super) fn find(&self) -> Option<Fit> {
        let CandidateShifts { nearest, steadiest, .. } = &self.candidates;
        if let [best, next, ..] = steadiest.as_slice()
            && best.lead_over(next) >= SURE + self.multiple_test_penalty()
        {
            return Some(*best);
        }
        nearest.filter(|nearest| {
            (nearest.is_simultaneous() || self.prior.trusts_clocks && self.is_close(nearest))
                && steadiest.first().is_none_or(|best| {
                    best.lead_over(nearest) < SURE + self.multiple_test_penalty()
                })
        })
    }

    /// A pairing of barriers to take instead of `counted`, if there is one, and the support of
    /// whichever is taken.
    pub(super) fn challenge(&self, counted: &Fit) -> (Option<Fit>, Support) {
        let mut others = self.others(counted);
        let (best, next) = (others.next(), others.next());
        let lead = best.map_or(0.0, |best| best.lead_over(counted));
        let stands_out = best.zip(next).is_none_or(|(best, next)| best.lead_over(next) >= LIKELY);
        if let Some(best) = best.filter(|_| lead >= SURE + self.multiple_test_penalty()) {
            let is_nearest = self.candidates.nearest.is_some_and(|it| it.shift == best.shift);
            let support =
                if stands_out || is_nearest { Support::Shown } else { Support::Contested };
            return (Some(*best), support);
        }
        let rival = self.far_nearer(counted);
        if self.confirms(counted) {
            let is_contested = rival.is_some_and(|rival| rival.is_simultaneous());
            return (None, if is_contested { Support::Contested } else { Support::Shown });
        }
        if let Some(rival) = rival.filter(|rival| self.is_close(rival)) {
            return self.by_clocks(counted, rival);
        }
        // Clocks that should agree are surprising enough that any nearer pairing casts doubt.
        let has_rival =
            rival.is_some() || (self.prior.trusts_clocks && self.nearer(counted).is_some());
        if self.prior.has_steps || (!has_rival && lead < LIKELY) {
            return (None, Support::Presumed);
        }
        (best.copied().filter(|_| stands_out && lead >= LIKELY), Support::Contested)
    }

    /// Decides between `counted` and a `rival` that needs the clocks to be nearly right, where
    /// steadiness alone cannot.
    fn by_clocks(&self, counted: &Fit, rival: Fit) -> (Option<Fit>, Support) {
        let Prior { has_steps, trusts_clocks, .. } = self.prior;
        let is_steadier = rival.lead_over(counted) >= LIKELY;
        let is_simultaneous = rival.is_simultaneous();
        let has_both_signs = is_simultaneous && is_steadier;
        if trusts_clocks || (has_both_signs && !has_steps) {
            return (Some(rival), Support::Shown);
        }
        // Without step numbers nothing speaks for the count, and either sign outweighs it.
        let is_likelier = has_both_signs || (!has_steps && (is_simultaneous || is_steadier));
        (is_likelier.then_some(rival), Support::Contested)
    }

    /// The pairing in which the calls end together by the clocks, if there is one.
    pub(super) fn simultaneous(&self) -> Option<Fit> {
        self.candidates.nearest.filter(Fit::is_simultaneous)
    }

    /// Whether the times speak against `counted`, a pairing of calls that need not end together:
    /// in another they do, or it breaks the clocks by about as much as a miscount would.
    pub(super) fn suspects(&self, counted: &Fit) -> bool {
        let rival = self.far_nearer(counted);
        rival.is_some_and(|rival| rival.is_simultaneous())
            || (counted.max_violation() > self.spacing.unwrap_or(i64::MAX) / 2
                && !self.confirms(counted))
    }

    /// Whether `counted` is steadier than every other pairing. A wrong one would be like the rest.
    fn confirms(&self, counted: &Fit) -> bool {
        self.others(counted).next().is_some_and(|best| counted.lead_over(best) >= LIKELY)
    }

    fn others(&self, counted: &Fit) -> impl Iterator<Item = &Fit> {
        let counted = *counted;
        let steadiest = self.candidates.steadiest.iter();
        steadiest.filter(move |fit| fit.shift != counted.shift && !counted.rules_out(fit))
    }

    /// Another pairing that needs less correction than `counted`, and is not plainly less steady.
    fn nearer(&self, counted: &Fit) -> Option<Fit> {
        let nearest = self.candidates.nearest.filter(|it| !counted.rules_out(it));
        nearest.filter(|rival| rival.shift != counted.shift && counted.lead_over(rival) < LIKELY)
    }

    fn far_nearer(&self, counted: &Fit) -> Option<Fit> {
        let most = counted.correction() / FAR_SMALLER_DIVISOR;
        self.nearer(counted).filter(|rival| rival.correction() <= most)
    }

    fn is_close(&self, fit: &Fit) -> bool {
        self.spacing.map_or(fit.holds(), |spacing| fit.correction() <= spacing / CLOSE_DIVISOR)
    }

    /// The lead that the best of so many shifts and ranks has by chance alone.
    fn multiple_test_penalty(&self) -> f64 {
        let tries = self.candidates.tried.saturating_mul(self.prior.ranks);
        PENALTY_PER_DOUBLING * f64::from(tries.checked_ilog2().unwrap_or(0))
    }
}
