//! Turns a time for every point into a curve with few corners.
//!
//! It tries a straight line from the last corner to a point far ahead, and halves the distance
//! until the line passes through every point between. A clock that was only shifted needs no corner
//! at all.

use crate::curve::{Curve, Knot};
use crate::fixed::{FixedNs, floor_ns};

/// A curve that draws each of the `nominal` times in the same nanosecond as `times` does, so that
/// every statement that holds in `times` holds in the placement.
pub(super) fn curve(nominal: &[FixedNs], times: &[FixedNs]) -> Curve {
    let knot = |point: usize| Knot { at: nominal[point], offset: times[point] - nominal[point] };
    let is_straight = |from: usize, to: usize| {
        let line = knot(from).toward(knot(to));
        (from + 1..to).all(|point| {
            let at = nominal[point];
            floor_ns(at + line.offset(at)) == floor_ns(times[point])
        })
    };
    let Some(last) = nominal.len().checked_sub(1) else { return Curve::default() };
    let mut knots = vec![knot(0)];
    let mut from = 0;
    // The stride grows while lines fit and shrinks when they do not, so the work stays linear.
    let mut stride = last;
    while from < last {
        let to = last.min(from + stride);
        if is_straight(from, to) {
            knots.push(knot(to));
            (from, stride) = (to, 2 * (to - from));
        } else {
            stride = (to - from) / 2;
        }
    }
    Curve::through(knots)
}
