//! The report for people.

mod answer;
mod detail;
pub(crate) mod findings;
pub(crate) mod html;
mod overview;
mod savings;
mod screen;
mod summary;
mod verdict;

use std::cmp::Reverse;

use itertools::Itertools;
use swimlane_model::names::short;

use crate::document::Document;
use crate::{Dispatch, Report};

/// How much of a report to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    /// The rows that matter most. Every cut is announced.
    Short,
    /// Everything.
    Full,
}

impl Length {
    /// How many of something to show, if a short report shows `short`.
    pub(crate) fn limit(self, short: usize) -> usize {
        if self == Self::Short { short } else { usize::MAX }
    }
}

/// Where a report goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Medium {
    /// A short report must fit the screen, on which stderr shows refusals and warnings already.
    Terminal,
    /// It is read alone.
    File,
}

impl Dispatch {
    /// The answer and the other findings in sentences, which do not depend on how it was asked for.
    pub fn headlines(&self) -> Vec<String> {
        answer::dispatch(self).into_iter().chain(answer::other_findings(self)).collect()
    }

    /// Tables and charts would pass the bars of a call log off as measurements.
    fn has_measured_times(&self) -> bool {
        !self.ranks.is_empty() && !self.calls_only
    }

    /// What its users call it.
    fn noun(&self) -> &'static str {
        if self.is_window { "profile" } else { "dispatch" }
    }

    /// What its users call the work whose time it measures.
    fn work(&self) -> &'static str {
        if self.is_window { "the job" } else { "the dispatch" }
    }
}

impl Report {
    /// What a merge did, on one screen however many ranks and dispatches it had.
    pub fn summary(&self) -> String {
        summary::document(self).text()
    }

    /// What its users call a dispatch.
    fn noun(&self) -> &'static str {
        let known = self.dispatches.iter().find(|dispatch| !dispatch.ranks.is_empty());
        known.map_or("dispatch", Dispatch::noun)
    }

    /// A dispatch's name, with its run's if there are several runs.
    fn labeller(&self) -> impl Fn(&Dispatch) -> String + use<> {
        let several = !self.dispatches.iter().map(|dispatch| &dispatch.run).all_equal();
        move |dispatch| match &dispatch.run {
            Some(run) if several => format!("{} in {run}", dispatch.name),
            _ => dispatch.name.clone(),
        }
    }
}

/// The report as text or Markdown would show it.
pub(crate) fn document(report: &Report, length: Length, medium: Medium) -> Document {
    let mut page = Page { document: Document::default(), length, medium };
    match report.dispatches.as_slice() {
        [] => page.document.line("There are no dispatches."),
        _ if page.is_one_screen() => page.screen(report),
        [only] => page.dispatch(only),
        _ => page.dispatches(report),
    }
    if !page.is_one_screen() {
        page.unused(report);
    }
    page.document
}

/// A document that is being written at some length.
struct Page {
    document: Document,
    length: Length,
    medium: Medium,
}

impl Page {
    fn is_one_screen(&self) -> bool {
        self.length == Length::Short && self.medium == Medium::Terminal
    }

    fn unused(&mut self, report: &Report) {
        if !report.unused.is_empty() {
            self.document.heading("Files not used");
            let shown = self.first(&report.unused, 5);
            self.document.list(shown.iter().map(|file| format!("{}: {}", file.path, file.reason)));
            self.document.cut(shown.len(), report.unused.len(), "file");
        }
    }

    /// One screen has no room for headings, and its tables' titles say enough.
    fn heading(&mut self, text: impl Into<String>) {
        if !self.is_one_screen() {
            self.document.heading(text);
        }
    }

    fn first<'a, T>(&self, items: &'a [T], short: usize) -> &'a [T] {
        &items[..items.len().min(self.length.limit(short))]
    }

    /// A name from an input. A C++ kernel's can run to thousands of characters.
    fn name(&self, name: &str) -> String {
        if self.length == Length::Short { short(name) } else { name.to_owned() }
    }
}

const NAME_LIMIT: usize = 60;

/// The `limit` items of greatest weight, in their own order.
fn heaviest<T, W: Ord>(items: &[T], limit: usize, weight: impl Fn(&T) -> W) -> Vec<&T> {
    let order = (0..items.len()).sorted_by_cached_key(|&index| Reverse(weight(&items[index])));
    order.take(limit).sorted().map(|index| &items[index]).collect()
}

/// How much a dispatch deserves to be looked at.
fn interest(dispatch: &Dispatch) -> (bool, bool, bool, i64) {
    let cost_ns = dispatch.verdict.as_ref().map_or(0, |verdict| verdict.cost_ns);
    let cost_ns = dispatch.blame().map_or(cost_ns, |finding| finding.saves_ns);
    (!dispatch.is_merged(), dispatch.has_straggler(), dispatch.doubt.is_some(), cost_ns)
}
