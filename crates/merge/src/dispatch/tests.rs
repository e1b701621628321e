use swimlane_capture::Submission;

use super::*;
use crate::RefusalCode;

fn plain(rank: u32, index: u32) -> Source {
    Source {
        path: format!("run/rank{rank}/d{index}/records.json").into(),
        rank: Some(Rank::new(rank)),
        index: Some(index),
        ..Source::default()
    }
}

/// Member `place` of `size`, submitted as (run id, task slot).
fn member(rank: u32, index: u32, id: (u64, u64), place: u64, size: u64) -> Source {
    let submission = Submission {
        owner: None,
        run_id: id.0,
        task_slot: id.1,
        group_index: place,
        group_size: size,
        capture_index: index.into(),
    };
    Source { submission: Some(submission), program: Some("a".into()), ..plain(rank, index) }
}

fn solo(rank: u32, index: u32, run_id: u64, program: &str) -> Source {
    let slot = u64::from(index * 10 + rank);
    Source { program: Some(program.into()), ..member(rank, index, (run_id, slot), 0, 1) }
}

fn group_as(sources: &[Source], coverage: Coverage, ranks: Option<&str>) -> Vec<Dispatch> {
    let run =
        RunSources { root: Path::new("run"), sources, empty_ranks: &[], coverage, lacking: None };
    run.dispatches(ranks.map(|ranks| ranks.parse().unwrap()).as_ref())
}

fn group(sources: &[Source]) -> Vec<Dispatch> {
    group_as(sources, Coverage::EveryRank, None)
}

fn shape(dispatches: &[Dispatch]) -> Vec<(&str, &[usize])> {
    dispatches.iter().map(|d| (d.name.as_str(), d.members.as_slice())).collect()
}

fn refusal(dispatch: &Dispatch) -> Option<(RefusalCode, Vec<u32>)> {
    let refusal = dispatch.refusal.as_ref()?;
    Some((refusal.code, refusal.ranks.iter().map(|rank| rank.number).collect()))
}

fn codes(dispatch: &Dispatch) -> Vec<&str> {
    dispatch.notes.iter().map(|note| note.code.name()).collect()
}

fn two_domains() -> [Source; 4] {
    [
        member(0, 0, (1, 0), 0, 2),
        member(1, 0, (1, 0), 1, 2),
        member(1, 1, (2, 0), 0, 2),
        member(2, 0, (2, 0), 1, 2),
    ]
}

#[test]
fn identity_beats_folder_names() {
    let found = group(&two_domains());
    assert_eq!(shape(&found), [("run1_task0", &[0, 1][..]), ("run2_task0", &[2, 3])]);
    assert!(found.iter().all(|dispatch| dispatch.refusal.is_none() && dispatch.notes.is_empty()));
    assert_eq!(Selector::Index(1).pick(found.clone()).unwrap().members, [2, 3]);
    assert_eq!(Selector::Id(1, 0).pick(found.clone()).unwrap().members, [0, 1]);
    assert_eq!(Selector::Name("run2_task0".into()).pick(found.clone()).unwrap().members, [2, 3]);
    assert!(Selector::Index(2).pick(found).is_none());
}

#[test]
fn a_folder_name_of_several_dispatches_is_refused_with_their_ids() {
    let picked = Selector::Index(0).pick(group(&two_domains())).unwrap();
    assert_eq!(refusal(&picked), Some((RefusalCode::AmbiguousDispatch, vec![0, 1, 2])));
    let message = picked.refusal.unwrap().message;
    assert!(message.starts_with("d0 stands for 2 different dispatches"), "{message}");
    assert!(message.contains("--dispatch-id 1:0") && message.contains("--dispatch-id 2:0"));
}

#[test]
fn dispatches_are_in_numeric_order() {
    let sources = [plain(0, 10), plain(1, 10), plain(1, 2), plain(0, 2)];
    let found = group(&sources);
    assert_eq!(shape(&found), [("d2", &[3, 2][..]), ("d10", &[0, 1])]);
    assert_eq!(codes(&found[0]), ["paired_by_folder"]);
}

#[test]
fn ranks_submitted_alone_pair_by_run_and_program() {
    let sources = [
        solo(0, 0, 1, "a"),
        solo(0, 1, 1, "b"),
        solo(0, 2, 1, "a"),
        solo(1, 0, 1, "b"),
        solo(1, 1, 1, "a"),
        solo(1, 2, 1, "a"),
    ];
    let found = group(&sources);
    let expected = [("run1_task0", &[0, 4][..]), ("run1_task10", &[1, 3]), ("d2", &[2, 5])];
    assert_eq!(shape(&found), expected);
    assert!(found.iter().all(|dispatch| dispatch.refusal.is_none() && dispatch.notes.is_empty()));
}

#[test]
fn a_lost_capture_does_not_shift_the_later_steps() {
    for lost in [&[(1, 0)][..], &[(1, 1)], &[(0, 1), (1, 2)]] {
        let all = (0..2).flat_map(|rank| (0..4).map(move |index| (rank, index)));
        let present = all.filter(|capture| !lost.contains(capture));
        let sources: Vec<_> = present.map(|(rank, index)| solo(rank, index, 1, "a")).collect();
        let found = group(&sources);
        for index in 0..4 {
            let dispatch = Selector::Index(index).pick(found.clone()).unwrap();
            let lacking = lost.iter().find(|lost| lost.1 == index);
            let expected = lacking.map(|&(rank, _)| (RefusalCode::MissingRank, vec![rank]));
            assert_eq!((dispatch.indexes.len(), refusal(&dispatch)), (1, expected), "{lost:?}");
        }
    }
}

#[test]
fn named_captures_with_different_numbers_are_paired_on_an_assumption() {
    let sources = [solo(0, 1, 1, "a"), solo(1, 2, 1, "a")];
    assert_eq!(codes(&group_as(&sources, Coverage::Chosen, None)[0]), ["paired_by_order"]);
    assert!(group(&sources)[0].notes.is_empty());
    let in_step = [solo(0, 1, 1, "a"), solo(1, 1, 1, "a")];
    assert!(group_as(&in_step, Coverage::Chosen, None)[0].notes.is_empty());
}

#[test]
fn nodes_are_paired_on_an_assumption_and_an_absent_one_is_noted() {
    let on = |node, number, index: u32| Source {
        rank: Some(Rank { node: Some(node), number }),
        ..member(number, index, (u64::from(index) + 1, 0), number.into(), 2)
    };
    let found =
        group(&[on(0, 0, 0), on(0, 1, 0), on(1, 0, 0), on(1, 1, 0), on(0, 0, 1), on(0, 1, 1)]);
    assert_eq!(
        found.iter().map(codes).collect::<Vec<_>>(),
        [["paired_across_nodes"], ["partial_ranks"]]
    );
    assert!(found.iter().all(|dispatch| dispatch.refusal.is_none()));
}

#[test]
fn equal_folders_of_different_runs_are_not_merged() {
    let found = group(&[solo(0, 0, 1, "a"), solo(1, 0, 2, "a")]);
    assert_eq!(refusal(&found[0]), Some((RefusalCode::MissingRank, vec![1])));
    assert_eq!(refusal(&found[1]), Some((RefusalCode::MissingRank, vec![0])));
}

#[test]
fn a_rank_that_was_given_other_work_is_only_noted() {
    let found = group(&[solo(0, 0, 1, "a"), solo(1, 0, 1, "a"), solo(0, 1, 1, "b")]);
    assert_eq!((refusal(&found[1]), codes(&found[1])), (None, vec!["partial_ranks"]));
    assert_eq!(found[1].size, 2);
}

#[test]
fn different_programs_are_refused() {
    let found = group(&[solo(0, 0, 1, "a"), solo(1, 0, 1, "b")]);
    assert_eq!(refusal(&found[0]), Some((RefusalCode::DifferentPrograms, vec![1])));

    let mut sources = [0, 1, 2].map(|rank| member(rank, 0, (1, 0), rank.into(), 3));
    sources[0].program = Some("b".into());
    assert_eq!(refusal(&group(&sources)[0]), Some((RefusalCode::DifferentPrograms, vec![0])));
    assert_eq!(refusal(&group_as(&sources, Coverage::EveryRank, Some("1-2"))[0]), None);
}

#[test]
fn one_odd_program_among_ranks_submitted_alone_is_refused() {
    let found = group(&[solo(0, 0, 1, "a"), solo(1, 0, 1, "b"), solo(2, 0, 1, "a")]);
    assert_eq!(shape(&found), [("d0", &[0, 1, 2][..])]);
    assert_eq!(refusal(&found[0]), Some((RefusalCode::DifferentPrograms, vec![1])));
}

#[test]
fn an_incomplete_group_is_refused_unless_the_subset_is_stated() {
    let sources = [member(0, 0, (1, 0), 0, 3), member(2, 0, (1, 0), 2, 3)];
    let found = group(&sources);
    assert_eq!(refusal(&found[0]), Some((RefusalCode::MissingRank, vec![1])));
    assert!(found[0].refusal.as_ref().unwrap().message.contains("--ranks 0,2"));
    let stated = &group_as(&sources, Coverage::EveryRank, Some("0,2"))[0];
    assert_eq!((refusal(stated), stated.size, codes(stated)), (None, 3, vec![]));
    // A shell's `rank*` names the folders that exist, which need not be all that ran.
    let named = &group_as(&sources, Coverage::Chosen, None)[0];
    assert_eq!((refusal(named), named.size, codes(named)), (None, 3, vec!["partial_ranks"]));
}

#[test]
fn a_chosen_rank_that_does_not_exist_is_refused() {
    let found = group_as(&[plain(0, 0), plain(1, 0)], Coverage::EveryRank, Some("0-2"));
    assert_eq!(refusal(&found[0]), Some((RefusalCode::MissingRank, vec![2])));
}

#[test]
fn a_member_without_records_is_refused() {
    let mut sources = [member(0, 0, (1, 0), 0, 2), member(1, 0, (1, 0), 1, 2)];
    sources[1].missing = Some("it is missing".into());
    let found = group(&sources);
    assert_eq!(refusal(&found[0]), Some((RefusalCode::MissingRank, vec![1])));
    assert_eq!(found[0].members, [0]);
    let message = &found[0].refusal.as_ref().unwrap().message;
    assert!(message.contains("rank 1: run/rank1/d0/records.json: it is missing"), "{message}");
}

#[test]
fn an_empty_rank_folder_is_refused() {
    let (sources, empty) = ([plain(0, 0), plain(1, 0)], [(Rank::new(2), "run/rank2".into())]);
    let run = RunSources {
        lacking: None,
        root: Path::new("run"),
        sources: &sources,
        empty_ranks: &empty,
        coverage: Coverage::EveryRank,
    };
    assert_eq!(refusal(&run.dispatches(None)[0]), Some((RefusalCode::MissingRank, vec![2])));
}

#[test]
fn two_claims_on_one_rank_or_place_are_refused() {
    let same_rank = [member(0, 0, (1, 0), 0, 2), member(0, 1, (1, 0), 1, 2)];
    let same_place = [member(0, 0, (1, 0), 0, 2), member(1, 0, (1, 0), 0, 2)];
    assert_eq!(refusal(&group(&same_rank)[0]), Some((RefusalCode::AmbiguousDispatch, vec![0])));
    assert_eq!(refusal(&group(&same_place)[0]), Some((RefusalCode::AmbiguousDispatch, vec![0, 1])));
}

#[test]
fn two_parents_with_equal_counters_are_kept_apart() {
    let mut sources = [member(0, 0, (1, 0), 0, 2), member(1, 0, (1, 0), 1, 2)];
    for (source, owner) in sources.iter_mut().zip(["x", "y"]) {
        source.submission.as_mut().unwrap().owner = Some(owner.into());
    }
    let found = group(&sources);
    assert_eq!(shape(&found), [("run1_task0", &[0][..]), ("run1_task0_2", &[1])]);
    assert!(found.iter().all(|dispatch| dispatch.refusal.is_some()));
}

#[test]
fn a_subset_of_a_profiled_job_is_a_warning() {
    let sources = [0, 5].map(|rank| Source { index: None, world_size: Some(8), ..plain(rank, 0) });
    let found = group_as(&sources, Coverage::AnySubset, None);
    assert_eq!((found[0].name.as_str(), found[0].size), ("d0", 8));
    assert_eq!((refusal(&found[0]), codes(&found[0])), (None, vec!["partial_ranks"]));
    // One rank alone blames nobody, so it needs none.
    assert!(group_as(&sources[..1], Coverage::AnySubset, None)[0].notes.is_empty());
}

#[test]
fn captures_without_a_rank_stand_alone() {
    let sources = ["run/b.pt.trace.json.gz", "run/x/a.xplane.pb"]
        .map(|path| Source { path: path.into(), ..Source::default() });
    assert_eq!(shape(&group(&sources)), [("b", &[0][..]), ("x_a", &[1])]);
}

#[test]
fn rank_sets_read_and_write_alike() {
    let set: RankSet = "0, 2-5".parse().unwrap();
    assert_eq!(set.numbers().collect::<Vec<_>>(), [0, 2, 3, 4, 5]);
    assert_eq!(RankSet::from_iter([5, 0, 2, 3, 4, 4]), set);
    assert_eq!(set.to_string(), "0,2-5");
    for bad in ["", "1,", "3-1", "-1", "a"] {
        assert!(bad.parse::<RankSet>().is_err(), "{bad}");
    }
}

#[test]
fn ranks_left_by_a_larger_run_do_not_complete_a_group() {
    let sources = [(0, 2), (1, 2), (2, 4), (3, 4)];
    let sources = sources.map(|(rank, size)| member(rank, 0, (1, 0), rank.into(), size));
    assert_eq!(refusal(&group(&sources)[0]), Some((RefusalCode::AmbiguousDispatch, vec![1, 2])));
}

#[test]
fn a_chosen_rank_that_one_dispatch_lacks_is_noted() {
    let windows = [plain(0, 0), plain(1, 0), plain(2, 0), plain(0, 1)];
    let found = group_as(&windows, Coverage::AnySubset, Some("0,1"));
    assert_eq!((codes(&found[0]), codes(&found[1])), (vec![], vec!["partial_ranks"]));
    assert!(found[1].notes[0].message.ends_with("no capture of rank 1"));

    let other_work = [solo(0, 0, 1, "a"), solo(1, 0, 1, "a"), solo(0, 1, 1, "b")];
    let second = |ranks| group_as(&other_work, Coverage::EveryRank, Some(ranks)).swap_remove(1);
    assert_eq!((codes(&second("0,1")), codes(&second("0"))), (vec!["partial_ranks"], vec![]));
}
