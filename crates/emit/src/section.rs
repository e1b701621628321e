//! The tracks, bars and arrows of one section of the trace, before they are ordered and encoded.

use std::cmp::Reverse;
use std::iter;

use swimlane_clock::Span;
use swimlane_model::{Args, ArgsId, Id, SliceId, Strings, Sym, Table, Value};

use crate::selection::Selection;

pub(crate) type TrackId = Id<Track>;
pub(crate) type BarId = Id<Bar>;

/// One section's share of the ids that are global to a trace.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct IdSpace {
    section: u64,
    sections: u64,
}

impl IdSpace {
    pub(crate) fn new(section: usize, sections: usize) -> Self {
        Self { section: section as u64, sections: sections as u64 }
    }

    /// The section's `n`-th id. Ids are interleaved, so the first of three sections has 2, 5, 8 and
    /// so on. That keeps them small, which matters because every event repeats one.
    /// 0 is reserved by Perfetto, and 1 for [`Track::ROOT`].
    pub(crate) fn nth(self, n: usize) -> u64 {
        2 + n as u64 * self.sections + self.section
    }
}

/// A row of the trace, or a group of rows.
#[derive(Clone, Debug)]
pub(crate) struct Track {
    pub(crate) uuid: u64,
    pub(crate) parent: Option<u64>,
    /// Its place among its siblings.
    pub(crate) order: usize,
    pub(crate) name: String,
    /// The text behind its help button.
    pub(crate) description: String,
    pub(crate) kind: TrackKind,
}

impl Track {
    /// The uuid of the group above the dispatches, in a trace that has several.
    pub(crate) const ROOT: u64 = 1;
}

#[derive(Clone, Debug)]
pub(crate) enum TrackKind {
    /// A parent of other tracks. Its own bars are drawn on its header row.
    Group,
    /// A row whose bars may nest.
    Lane,
    /// A row whose bars have nothing to do with each other, and so never nest.
    Packed,
    /// A value over time. Siblings that name the same scale share it.
    Counter { scale: String },
}

/// A slice, or an instant if it has no length.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bar {
    pub(crate) span: Span<i64>,
    pub(crate) track: TrackId,
    pub(crate) content: Content,
    /// Its newest entry in [`Section::attachments`], counted from 1.
    attached: u32,
}

impl Bar {
    pub(crate) fn new(track: TrackId, span: Span<i64>, content: Content) -> Self {
        Self { span, track, content, attached: 0 }
    }

    /// Bars begin in this order in the file: by time, and on one track from outer to inner.
    pub(crate) fn order(&self) -> impl Ord + use<> {
        (self.span.start, self.track, Reverse(self.span.end), self.content)
    }
}

/// Where a bar's name and arguments are. No two bars of a section have the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Content {
    /// In the capture.
    Slice(SliceId),
    /// In the section.
    Synthetic(Id<SyntheticSlice>),
}

/// The content of a bar that the writer adds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SyntheticSlice {
    pub(crate) name: Sym,
    pub(crate) category: Sym,
    pub(crate) args: ArgsId,
    /// Slices with the same value here get the same colour, whatever their names.
    pub(crate) colour: Option<u64>,
}

/// Something extra on a bar. Few bars have any, so these are stored apart from them.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Attachment {
    /// The start of the arrow with this id.
    Source(u64),
    /// The end of the arrow with this id.
    Target(u64),
    /// More arguments, in the section.
    Args(ArgsId),
    /// This instant belongs in that bar, wherever layout puts it.
    Inside(Content),
}

impl Attachment {
    pub(crate) fn container(self) -> Option<Content> {
        if let Self::Inside(container) = self { Some(container) } else { None }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sample {
    pub(crate) at: i64,
    pub(crate) track: TrackId,
    pub(crate) value: f64,
}

/// The value of an argument that the writer adds.
#[derive(Clone, Debug)]
pub(crate) enum ArgValue {
    Int(i64),
    Uint(u64),
    Text(String),
}

impl ArgValue {
    pub(crate) fn text(text: impl ToString) -> Self {
        Self::Text(text.to_string())
    }
}

/// One section of the trace.
#[derive(Default)]
pub(crate) struct Section<'a> {
    /// The capture that [`Content::Slice`] points into.
    pub(crate) selection: Option<&'a Selection<'a>>,
    pub(crate) ids: IdSpace,
    /// Parents come before their children.
    pub(crate) tracks: Table<Track>,
    pub(crate) bars: Table<Bar>,
    pub(crate) samples: Vec<Sample>,
    pub(crate) synthetics: Table<SyntheticSlice>,
    pub(crate) strings: Strings,
    pub(crate) args: Args,
    /// Rows for Perfetto's `metadata` table.
    pub(crate) attributes: Vec<(String, ArgValue)>,
    /// How many arrows end here.
    pub(crate) flows: u64,
    /// A linked list for each bar: every entry has the number of the same bar's previous one.
    attachments: Vec<(Attachment, u32)>,
}

impl<'a> Section<'a> {
    pub(crate) fn new(ids: IdSpace, selection: Option<&'a Selection<'a>>) -> Self {
        Self { selection, ids, ..Self::default() }
    }

    /// Adds a track to a group that may be in another section.
    pub(crate) fn track_at(
        &mut self,
        parent: Option<u64>,
        order: usize,
        name: &str,
        kind: TrackKind,
    ) -> TrackId {
        let (uuid, name) = (self.ids.nth(self.tracks.len()), name.to_owned());
        self.tracks.push(Track { uuid, parent, order, name, description: String::new(), kind })
    }

    /// Adds a track after the other children of `parent`.
    pub(crate) fn track(&mut self, parent: TrackId, name: &str, kind: TrackKind) -> TrackId {
        self.track_at(Some(self.tracks[parent].uuid), self.tracks.len(), name, kind)
    }

    pub(crate) fn bar(&mut self, track: TrackId, span: Span<i64>, content: Content) -> BarId {
        self.bars.push(Bar::new(track, span, content))
    }

    /// Stores the content of a bar that is not in the capture.
    pub(crate) fn synthetic<K: AsRef<str>>(
        &mut self,
        name: &str,
        category: &str,
        colour: Option<u64>,
        args: impl IntoIterator<Item = (K, ArgValue)>,
    ) -> Content {
        let (name, category) = (self.strings.intern(name), self.strings.intern(category));
        let args = self.add_args(args);
        Content::Synthetic(self.synthetics.push(SyntheticSlice { name, category, args, colour }))
    }

    /// Stores a list of arguments.
    pub(crate) fn add_args<K: AsRef<str>>(
        &mut self,
        args: impl IntoIterator<Item = (K, ArgValue)>,
    ) -> ArgsId {
        self.args.add(args.into_iter().map(|(name, value)| {
            let value = match value {
                ArgValue::Int(value) => Value::Int(value),
                ArgValue::Uint(value) => Value::Uint(value),
                ArgValue::Text(text) => Value::Text(self.strings.intern(&text)),
            };
            (self.strings.intern(name.as_ref()), value)
        }))
    }

    /// Makes room for both ends of `arrows` arrows.
    pub(crate) fn reserve_arrows(&mut self, arrows: usize) {
        self.attachments.reserve(2 * arrows);
    }

    pub(crate) fn attach(&mut self, bar: BarId, attachment: Attachment) {
        self.flows += u64::from(matches!(attachment, Attachment::Target(_)));
        self.attachments.push((attachment, self.bars[bar].attached));
        // Memory ends long before four billion attachments.
        self.bars[bar].attached = u32::try_from(self.attachments.len()).unwrap_or(0);
    }

    /// The bars that have an instant inside them.
    pub(crate) fn containers(&self) -> impl Iterator<Item = Content> {
        self.attachments.iter().filter_map(|(attachment, _)| attachment.container())
    }

    /// What is attached to `bar`, newest first.
    pub(crate) fn attachments(&self, bar: &Bar) -> impl Iterator<Item = Attachment> + use<'_> {
        let entry = |number: u32| self.attachments.get((number as usize).checked_sub(1)?);
        iter::successors(entry(bar.attached), move |&&(_, previous)| entry(previous))
            .map(|&(attachment, _)| attachment)
    }
}
