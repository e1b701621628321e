//! What a rank is compared with.

use super::*;

/// Ranks that each run their kernels, given as names and lengths, and then meet in an all-reduce.
fn analysed(ranks: &[Vec<(&str, i64)>]) -> Analysis {
    let total = |kernels: &Vec<(&str, i64)>| kernels.iter().map(|(_, us)| us).sum::<i64>();
    let end = ranks.iter().map(total).max().unwrap() + 10;
    let card = |kernels: &Vec<(&str, i64)>| {
        let (mut tasks, mut now) = (Vec::new(), 0);
        for &(name, us) in kernels {
            tasks.push((name, now, now + us));
            now += us;
        }
        tasks.push(("allreduce", now, end));
        Card::new(&tasks).barrier(kernels.len())
    };
    timeline(ranks.iter().map(card)).analysis
}

/// Each of four ranks has its one long microbatch at another turn.
fn microbatches(percent: [i64; 4]) -> Analysis {
    let of_rank = |rank: usize| {
        let us = |nth| percent[rank] * if nth == rank { 50 } else { 10 };
        Vec::from_iter((0..4).map(|nth| ("forward", us(nth))))
    };
    analysed(&[0, 1, 2, 3].map(of_rank))
}

#[test]
fn long_microbatches_that_add_up_to_the_same_make_nobody_late() {
    let analysis = microbatches([100; 4]);
    assert_eq!(analysis.answer, Answer::Balanced);
    assert!(analysis.balanced_ns.unwrap() > 8_000 * US, "{:?}", analysis.balanced_ns);
}

#[test]
fn a_slow_card_shows_among_microbatches_of_many_lengths() {
    assert_eq!(costs(&microbatches([100, 100, 120, 100])), [0, 0, 1_600, 0]);
}

#[test]
fn what_most_ranks_run_and_the_quickest_does_not_is_no_all_clear() {
    let quick = vec![("forward", 1_000), ("backward", 2_000)];
    let slow = [quick.clone(), vec![("recompute", 900)]].concat();
    let analysis = analysed(&[slow.clone(), slow.clone(), quick, slow]);
    assert_eq!(costs(&analysis), [300, 300, 0, 300]);
    assert_eq!(analysis.findings[0].names, ["recompute"]);
}

#[test]
fn a_rank_with_another_program_does_not_set_the_pace_of_most() {
    let worker = vec![("forward", 1_000), ("backward", 2_000)];
    let analysis = analysed(&[vec![("serve", 100)], worker.clone(), worker.clone(), worker]);
    assert_eq!(analysis.answer, Answer::Balanced);
}

#[test]
fn a_profile_without_steps_carries_a_lag_in_as_it_carries_one_out() {
    let card = |lag: i64| {
        let tasks = [
            ("forward", lag, lag + 1_000),
            ("allreduce", lag + 1_000, 1_510),
            ("save", 1_510, 1_520 + lag),
            ("forward", 1_520 + lag, 2_520 + lag),
            ("allreduce", 2_520 + lag, 3_030),
            ("save", 3_030, 3_040 + lag),
        ];
        let mut card = Card::new(&tasks).edges(&[]).barrier(1).barrier(4);
        card.0.tasks.iter_mut().for_each(|task| task.runs_on = swimlane_model::RunsOn::Stream(0));
        card
    };
    let findings = timeline([card(500), card(0)]).analysis.findings;
    assert_eq!(Vec::from_iter(findings.iter().map(|it| it.cause)), [Cause::Compute]);
}

#[test]
fn a_rank_with_fewer_batches_does_not_make_the_others_slow() {
    let batches = |count| vec![("forward", 1_000); count];
    assert_eq!(analysed(&[3, 3, 1, 3].map(batches)).answer, Answer::Balanced);
}
