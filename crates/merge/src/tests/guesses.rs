//! Which inferred links are kept, when the times contradict some.

use swimlane_model::{Calibration, ClockKind};

use super::*;

fn warnings(timeline: &Timeline) -> Vec<&str> {
    timeline.notes.iter().map(|note| note.code.name()).collect()
}

#[test]
fn only_the_channel_that_is_false_is_dropped() {
    for (false_peer, true_peer) in [(1, 2), (2, 1)] {
        let hub = Card::new(&[("first", 0, 100), ("second", 500, 600)]);
        let hub = hub.barrier(0).among(&[0, false_peer], 0).barrier(1).among(&[0, true_peer], 0);
        let peer = |rank| {
            let call = if rank == false_peer { ("first", 200, 300) } else { ("second", 550, 600) };
            Card::new(&[call]).barrier(0).among(&[0, rank], 0)
        };
        let timeline = timeline([hub, peer(1), peer(2)]);
        let members = timeline.links.iter().flat_map(|link| &link.members);
        assert_eq!(Vec::from_iter(members.map(|it| it.capture)), [0, true_peer as usize]);
        assert_eq!(warnings(&timeline), ["link_dropped"]);
    }
}

#[test]
fn guesses_may_move_wall_clocks_while_none_has_proved_false() {
    let on_wall = |mut card: Card| {
        (card.0.clock.kind, card.0.clock.calibration) = (ClockKind::Wall, Calibration::default());
        card
    };
    let linked = |start| Card::new(&[("call", start, start + 100)]).barrier(0).among(&[0, 1], 0);
    let timeline = timeline([linked(0), linked(500), Card::new(&[("gemm", 0, 100)])].map(on_wall));
    assert_eq!(warnings(&timeline), ["wall_clock_only"]);
    assert!(timeline.notes[0].message.contains("contradict it, and moved"), "{:?}", timeline.notes);
}
