//! Windows that did not begin at the same call, and clocks that look as if they had not.

use serde_json::json;
use swimlane_timeline::Basis;

use super::linking::{Linked, all_reduces, in_group, job, link, linked_starts, nccl};
use super::*;

/// When the steps of a job begin, if their lengths vary as real ones do.
const UNEVEN: [i64; 9] = [1000, 2040, 2990, 4170, 5010, 5980, 7090, 8110, 9000];
const EVEN: [i64; 9] = [1000, 2000, 3000, 4000, 5000, 6000, 7000, 8000, 9000];

/// Reads two ranks, of one named host or of none.
fn two_ranks(host: Option<&str>, events: [Vec<Value>; 2]) -> Linked {
    let files = (0..).zip(events).map(|(rank, events)| {
        let mut file = trace(rank, 2, &events);
        file["host_name"] = host.into();
        (format!("{rank}.json"), file)
    });
    link(&folder(files))
}

fn later(times: &[i64], by: i64) -> Vec<i64> {
    times.iter().map(|at| at + by).collect()
}

/// How much later each linked kernel is on rank 1 than on rank 0.
fn lags(loaded: &Linked) -> Vec<i64> {
    let mut starts = linked_starts(loaded);
    starts.iter_mut().for_each(|starts| starts.sort_unstable());
    assert_eq!(starts[0].len(), starts[1].len());
    starts[1].iter().zip(&starts[0]).map(|(one, zero)| one - zero).collect()
}

fn is_ambiguous(loaded: &Linked) -> bool {
    codes(&loaded.notes).contains(&"ambiguous_order")
}

fn hccl(times: &[i64]) -> Vec<Value> {
    let name = json!({"ph": "M", "name": "process_name", "pid": PID, "args": {"name": "HCCL"}});
    let call = |(n, &at): (usize, &i64)| {
        cpu("", &format!("hcom_allReduce__271_{n}_1"), 1, (at, at + 30), json!({}))
    };
    times.iter().enumerate().map(call).chain([name]).collect()
}

fn is_recorded(loaded: &Linked) -> bool {
    loaded.links.iter().any(|link| link.basis == Basis::Recorded)
}

#[test]
fn windows_with_different_calls_are_lined_up_by_the_clocks() {
    let first = all_reduces(&[100, 200, 300, 400, 500]);
    let loaded = job("nccl", &[], vec![first.clone(), all_reduces(&[302, 401, 500, 600])]);
    assert_eq!(linked_starts(&loaded), [[320, 420, 520], [322, 421, 520]]);
    assert_eq!(
        codes(&loaded.notes),
        ["same_time", "device_clock", "one_process_group", "unlinked_calls"]
    );
    // Too few calls, or calls that overlap without ending together, may be chance.
    for second in [&[400, 500, 600][..], &[320, 420, 520, 620]] {
        let loaded = job("nccl", &[], vec![first.clone(), all_reduces(second)]);
        assert!(!codes(&loaded.notes).contains(&"same_time"));
    }
}

#[test]
fn uneven_steps_show_the_pairing_whatever_the_clocks_say() {
    for calls in [all_reduces, hccl] {
        for host in [None, Some("a")] {
            for ahead in [0, 40, -300, 1000, -1020, 2500] {
                for (zero, one, shared) in [(0..8, 1..9, 7), (2..9, 0..7, 5), (0..9, 0..9, 9)] {
                    let times = [UNEVEN[zero].to_vec(), later(&UNEVEN[one], ahead + 5000)];
                    let loaded =
                        two_ranks(host, [calls(&later(&times[0], 5000)), calls(&times[1])]);
                    assert_eq!(lags(&loaded), vec![ahead; shared], "{host:?} {times:?}");
                    assert!(!is_ambiguous(&loaded) && !is_recorded(&loaded), "{host:?} {times:?}");
                }
            }
        }
    }
}

#[test]
fn with_even_steps_one_host_is_believed_and_others_get_a_warning() {
    for calls in [all_reduces, hccl] {
        for (length, ahead) in [(8, 0), (8, 40), (8, -100), (3, 0), (2, 40)] {
            let events = || [calls(&EVEN[..length]), calls(&later(&EVEN[1..=length], ahead))];
            let named = two_ranks(Some("a"), events());
            assert_eq!((lags(&named), is_ambiguous(&named)), (vec![ahead; length - 1], false));
            let unnamed = two_ranks(None, events());
            let end_together = ahead == 0 && length > 3;
            assert_eq!(lags(&unnamed)[0], if end_together { 0 } else { 1000 + ahead });
            assert!(is_ambiguous(&unnamed) && !is_recorded(&unnamed));
        }
    }
}

#[test]
fn a_clock_that_is_off_by_part_of_a_step_casts_doubt_only_if_it_should_be_right() {
    for host in [None, Some("a")] {
        for ahead in [40, -300, 600] {
            let loaded = two_ranks(host, [all_reduces(&EVEN), all_reduces(&later(&EVEN, ahead))]);
            assert_eq!(lags(&loaded), [ahead; 9]);
            assert_eq!(is_ambiguous(&loaded), host.is_some() && ahead > 500);
        }
    }
}

#[test]
fn windows_of_one_host_with_no_call_in_common_get_a_warning() {
    assert!(is_ambiguous(&two_ranks(Some("a"), [&EVEN[..2], &EVEN[2..4]].map(all_reduces))));
}

#[test]
fn hccl_numbers_are_not_compared_between_windows_that_began_apart() {
    assert_eq!(lags(&two_ranks(None, [hccl(&EVEN[..5]), hccl(&EVEN[2..5])])), [0; 3]);
}

#[test]
fn hccl_numbers_are_facts_only_in_the_same_steps_and_with_no_rival() {
    let marked = |ahead: i64| {
        [hccl(&later(&EVEN, ahead)), vec![step(1, (ahead + 900, ahead + 9900))]].concat()
    };
    for (ahead, is_fact) in [(0, true), (40, true), (1500, true), (1040, false)] {
        let loaded = two_ranks(None, [marked(0), marked(ahead)]);
        assert_eq!(lags(&loaded), [ahead; 9]);
        assert_eq!((is_recorded(&loaded), is_ambiguous(&loaded)), (is_fact, !is_fact));
    }
}

#[test]
fn hccl_numbers_count_past_a_dropped_record() {
    let mut thinned = hccl(&later(&EVEN, 300));
    thinned.remove(4);
    assert_eq!(lags(&two_ranks(None, [hccl(&EVEN), thinned])), [300; 8]);
}

/// Steps in which rank 0 sends to rank 1 and back. A receive comes `lag` after its send.
fn pipeline(rank: u32, steps: &[i64], lag: i64) -> Vec<Value> {
    let transfer = |at: i64, from: u32| {
        let (at, name, peer) =
            if from == rank { (at, "send", "Dst Rank") } else { (at + lag, "recv", "Src Rank") };
        nccl(at, name, in_group("0", json!({"Collective name": name, peer: 1 - rank})), &[])
    };
    steps.iter().flat_map(|at| [transfer(at + 200, 0), transfer(at + 500, 1)].concat()).collect()
}

fn linked_sends(loaded: &Linked) -> usize {
    loaded.links.iter().filter(|link| link.name == "send_recv").count()
}

#[test]
fn sends_are_not_counted_where_the_windows_began_apart() {
    let plain = |nth: usize| all_reduces(&UNEVEN[nth..=nth]);
    let numbered = |nth: usize| nccl(UNEVEN[nth], "allreduce", json!({"Seq": nth}), &[]);
    let none = |_| Vec::new();
    for (barrier, host, ahead) in [
        (&plain as &dyn Fn(usize) -> Vec<Value>, Some("a"), 0),
        (&plain, None, 300),
        (&numbered, None, 300),
        (&none, Some("a"), 0),
    ] {
        let read = |first: usize, lag| {
            let events = |rank, first: usize, ahead: i64| {
                let mut events = pipeline(rank, &UNEVEN[first..first + 8], lag);
                events.extend((first..first + 8).flat_map(barrier));
                events
                    .iter_mut()
                    .for_each(|it| it["ts"] = (it["ts"].as_i64().unwrap() + ahead).into());
                events
            };
            two_ranks(host, [events(0, 0, 0), events(1, first, ahead)])
        };
        let together = read(1, 0);
        assert_eq!(linked_sends(&together), 14);
        assert!(lags(&together).iter().all(|&lag| lag == ahead));
        // Sends that end before their receives start cannot be told apart by time.
        let buffered = read(1, 100);
        assert_eq!(linked_sends(&buffered), 0);
        assert!(codes(&buffered.notes).contains(&"unlinked_calls"));
        let aligned = read(0, 100);
        assert_eq!((linked_sends(&aligned), is_ambiguous(&aligned)), (16, false));
    }
}

#[test]
fn sends_that_alone_would_move_a_rank_by_a_step_get_a_warning() {
    let events = [pipeline(0, &UNEVEN[..8], 100), pipeline(1, &UNEVEN[1..], 100)];
    assert!(is_ambiguous(&two_ranks(None, events)));
}

#[test]
fn step_numbers_outweigh_a_steadier_pairing_that_needs_more_correction() {
    // Rank 1 leaves each call as rank 0 left the one before, as ranks that take turns on a GPU can.
    let linger = |number: u32| i64::from(number * number * 37 % 400);
    let rank = |ahead: i64, lag: u32| {
        let one = |number: u32| {
            let at = ahead + i64::from(number) * 5000;
            let mut call = nccl(at, "allreduce", json!({}), &[]);
            call[4]["dur"] = (500 + linger(number - lag)).into();
            call.push(step(number, (at - 10, at + 4000)));
            call
        };
        (1..=20).flat_map(one).collect()
    };
    let loaded = two_ranks(None, [rank(0, 0), rank(1000, 1)]);
    assert_eq!(lags(&loaded), [1000; 20]);
    assert!(!is_ambiguous(&loaded));
}
