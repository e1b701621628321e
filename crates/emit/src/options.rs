//! What a trace says first, and what the user can leave out of it.

use swimlane_clock::{Span, Time};
use swimlane_model::View;

/// What to draw. The default is everything.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TraceOptions {
    /// The start of the window, in timeline nanoseconds. Slices that touch it are kept whole.
    pub from_ns: Option<i64>,
    /// The end of the window.
    pub to_ns: Option<i64>,
    /// The views to keep, if not all.
    pub views: Option<Vec<View>>,
    /// What one kernel bar stands for.
    pub detail: Detail,
    /// For each timeline, the report's sentences on it. They head its tracks.
    pub answers: Vec<Vec<String>>,
}

/// What one kernel bar stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Detail {
    /// One block, on the lane of the core that ran it.
    #[default]
    Blocks,
    /// One logical task, from its first block to its last, packed into few lanes.
    Tasks,
}

impl TraceOptions {
    pub(crate) fn shows_everything(&self) -> bool {
        self.from_ns.or(self.to_ns).is_none()
            && self.views.is_none()
            && self.detail == Detail::Blocks
    }

    pub(crate) fn shows(&self, view: View) -> bool {
        self.views.as_ref().is_none_or(|views| views.contains(&view))
    }

    pub(crate) fn overlaps(&self, span: Span<i64>) -> bool {
        self.from_ns.is_none_or(|from| from <= span.end)
            && self.to_ns.is_none_or(|to| span.start <= to)
    }

    /// The part of `span` inside the window; if there is none, the window's nearest instant.
    pub(crate) fn clip(&self, span: Span<i64>) -> Span<i64> {
        let (from, to) = (self.from_ns.unwrap_or(i64::MIN), self.to_ns.unwrap_or(i64::MAX));
        Span::new(span.start.max(from).min(to), span.end.max(from).min(to))
    }
}

/// A span in plain nanoseconds, in which the window is given.
pub(crate) fn ns(span: Span<Time>) -> Span<i64> {
    Span::new(span.start.ns(), span.end.ns())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_leaves_nothing_out() {
        let answered = TraceOptions { answers: vec![vec!["Late.".into()]], ..Default::default() };
        assert!(answered.shows_everything());
        assert!(!TraceOptions { to_ns: Some(0), ..answered }.shows_everything());
    }
}
