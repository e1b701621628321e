//! Finds the instant between two points at which a clock's error can be greatest.
//!
//! A window is cut into *cells*, inside which every limit is a straight line. The true limit is the
//! lowest of the lines, and its peak can lie in the middle of a cell. For example, one limit rises
//! from 0 to 100 across a cell and another falls from 50 to 0. Both ends are limited to 0, but a
//! third of the way along the lines cross at 33.3.

use crate::fixed::{FixedNs, UNBOUNDED, share};

/// A limit's values at the two ends of a cell.
pub(super) type CellLine = [FixedNs; 2];

/// The ends of the cells that `cuts` make of `window`. There is always at least one cell.
pub(super) fn cell_ends(window: [FixedNs; 2], cuts: impl Iterator<Item = FixedNs>) -> Vec<FixedNs> {
    let mut ends = vec![window[0]];
    ends.extend(cuts.filter(|&cut| window[0] < cut && cut < window[1]));
    ends.sort();
    ends.dedup();
    ends.push(window[1]);
    ends
}

/// The greater of `known` and the highest point that lies under all `lines`, rounded up.
pub(super) fn max_with_peak(known: FixedNs, lines: &[CellLine]) -> FixedNs {
    let mut peak = lines.iter().map(|line| line[0].max(line[1])).min().unwrap_or(UNBOUNDED);
    if peak <= known {
        return known;
    }
    for up in lines.iter().filter(|line| line[0] < line[1]) {
        for down in lines.iter().filter(|line| line[0] > line[1]) {
            let (before, after) = (down[0] - up[0], up[1] - down[1]);
            if before > 0 && after > 0 {
                peak = peak.min(up[0] - share(up[0] - up[1], before, before + after));
            }
        }
    }
    peak.max(known)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_peak_is_where_lines_cross_unless_another_cuts_it_off() {
        assert_eq!(max_with_peak(0, &[[0, 100], [50, 0]]), 34);
        assert_eq!(max_with_peak(0, &[[10, 110], [60, 10]]), 44);
        assert_eq!(max_with_peak(0, &[[0, 100], [50, 0], [20, 20]]), 20);
        assert_eq!(max_with_peak(0, &[[0, 10], [50, 40]]), 10);
        assert_eq!(max_with_peak(70, &[[0, 100], [50, 0]]), 70);
    }
}
