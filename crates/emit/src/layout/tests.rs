use proptest::prelude::*;
use swimlane_clock::Span;

use super::*;
use crate::section::{ArgValue, IdSpace};

/// A section with one track of `kind` that holds `spans`.
fn section(kind: TrackKind, spans: impl IntoIterator<Item = (i64, i64)>) -> Section<'static> {
    let mut section = Section::new(IdSpace::new(0, 1), None);
    let track = section.track_at(None, 0, "lane", kind);
    for (start, end) in spans {
        let content = section.synthetic("bar", "", None, None::<(&str, ArgValue)>);
        section.bar(track, Span::new(start, end), content);
    }
    section
}

/// Reads the events as Perfetto does, checks that each bar gets its own end, and returns the
/// greatest depth and the number of levels.
fn replay(mut section: Section<'_>) -> (usize, usize) {
    sort(&mut section);
    let (mut stacks, mut events) = (FxHashMap::<u64, Vec<Span<i64>>>::default(), Vec::new());
    for chunk in lay_out(&section, 5) {
        stacks.extend(chunk.new_levels.iter().map(|&(_, uuid)| (uuid, Vec::new())));
        assert!(chunk.events.iter().all(|event| stacks.contains_key(&event.level)));
        events.extend(chunk.events);
    }
    let (mut now, mut begun, mut deepest) = (i64::MIN, 0, 0);
    for event in events {
        let span = section.bars[event.bar].span;
        let at = if event.ends { span.end } else { span.start };
        assert!(now <= at, "time went back");
        now = at;
        let stack = stacks.get_mut(&event.level).unwrap();
        // Only another instant of the same time nests in an instant.
        while stack.pop_if(|top| top.length() == 0 && (event.ends || *top != span)).is_some() {}
        if event.ends {
            assert_eq!(stack.pop().map(|innermost| innermost.end), Some(at));
        } else {
            stack.push(span);
            begun += 1;
            deepest = deepest.max(stack.len());
        }
    }
    assert_eq!(begun, section.bars.len());
    assert!(stacks.values().flatten().all(|open| open.length() == 0), "a bar is left open");
    (deepest, stacks.len())
}

#[test]
fn bars_that_nest_or_touch_share_a_level() {
    let spans = [(100, 200), (200, 300), (200, 250), (200, 200), (250, 300), (300, 300)];
    assert_eq!(replay(section(TrackKind::Lane, spans)), (3, 1));
}

#[test]
fn bars_that_cross_do_not() {
    assert_eq!(replay(section(TrackKind::Lane, [(100, 300), (200, 400), (300, 500)])), (1, 2));
}

#[test]
fn a_packed_track_never_nests_and_reuses_its_levels() {
    let spans = [(0, 100), (10, 20), (20, 30), (25, 26), (100, 110)];
    assert_eq!(replay(section(TrackKind::Packed, spans)), (1, 3));
}

#[test]
fn deep_nesting_and_crowds_of_instants_spill_over() {
    assert_eq!(replay(section(TrackKind::Lane, (0..1200).map(|n| (n, 9000 - n)))), (MAX_DEPTH, 3));
    assert_eq!(replay(section(TrackKind::Lane, [(7, 7); 1200])), (MAX_DEPTH, 3));
}

#[test]
fn an_instant_follows_its_container_to_an_overflow_level() {
    let mut section = section(TrackKind::Lane, [(100, 300), (200, 400), (250, 250)]);
    let bars: Vec<_> = section.bars.ids().collect();
    section.attach(bars[2], Attachment::Inside(section.bars[bars[1]].content));
    let events = lay_out(&section, 1).flat_map(|chunk| chunk.events);
    let levels: Vec<_> = events.map(|event| event.level).collect();
    assert_eq!(levels, [0, 1, 1, 0, 1].map(|nth| section.ids.nth(nth)));
}

proptest! {
    #[test]
    fn any_bars_are_read_back_whole(spans in prop::collection::vec((0..40_i64, 0..30_i64), 0..120)) {
        for kind in [TrackKind::Lane, TrackKind::Packed] {
            replay(section(kind, spans.iter().map(|&(start, length)| (start, start + length))));
        }
    }
}
