//! Reports that are very large, hostile or from another version.

use swimlane_report::{
    Dispatch, Grade, Kernel, Length, Link, Note, Rank, RankId, Report, Rows, Status, Verdict,
};

fn dispatch(name: &str, ranks: u32, kernel: &str) -> Dispatch {
    let rank = |rank| Rank {
        id: RankId { node: None, rank },
        kernel_rows: Rows { read: 6, drawn: 3, left_out: [("stale".into(), 3)].into() },
        kernels: vec![Kernel { name: kernel.into(), count: 3, ..Kernel::default() }],
        ..Rank::default()
    };
    let note = |n| Note { code: format!("code_{n}"), message: format!("{kernel} ").repeat(99) };
    Dispatch {
        name: name.into(),
        status: Status::Merged,
        output: Some(format!("swimlane_{name}.pftrace")),
        makespan_ns: Some(1_000_000),
        assumptions: (0..9).map(note).collect(),
        warnings: (0..99).map(note).collect(),
        late_rank: Some(ranks - 1),
        verdict: Some(Verdict { cost_ns: 400_000, link: kernel.into(), ..Verdict::default() }),
        ranks: (0..ranks).map(rank).collect(),
        links: vec![Link { name: kernel.into(), ..Link::default() }],
        ..Dispatch::default()
    }
}

#[test]
fn a_summary_fits_one_screen() {
    let wide = vec![dispatch("d0", 1024, "gemm")];
    let mut long: Vec<_> = (0..500).map(|n| dispatch(&format!("d{n}"), 4, "gemm")).collect();
    long[250] = Dispatch::failed("d250", "it is cut short");
    for (dispatches, expected) in [(wide, "3072 of 6144 kernel rows"), (long, "d250")] {
        let summary = Report::new(dispatches, vec![("a.json".into(), "why".into())]).summary();
        assert!(summary.lines().count() <= 24 && summary.contains(expected), "{summary}");
    }
}

#[test]
fn a_short_report_keeps_the_late_rank_and_says_what_it_cut() {
    let report = Report::new(vec![dispatch("d0", 1024, "gemm")], Vec::new());
    let text = report.text(Length::Short);
    assert!(text.contains("\nrank 1023 ") && text.contains("Showing 8 of 1024 ranks"), "{text}");
    assert!(text.lines().count() < 100 && report.text(Length::Full).contains("\nrank 512 "));
}

/// The answer for three ranks' waits and charges and their link's cost, in µs of a 1,000.
fn answer(waits: [i64; 3], costs: [i64; 3], link_cost: i64, is_decided: bool) -> String {
    let mut dispatch = dispatch("d0", 3, "gemm");
    for ((rank, wait), cost) in dispatch.ranks.iter_mut().zip(waits).zip(costs) {
        (rank.exposed_wait_ns, rank.cost_ns) = (Some(wait * 1_000), Some(cost * 1_000));
    }
    dispatch.links[0].cost_ns = link_cost * 1_000;
    if !is_decided {
        (dispatch.late_rank, dispatch.verdict) = (None, None);
    }
    Report::new(vec![dispatch], Vec::new()).summary().replace('\n', " ")
}

#[test]
fn waiting_that_nobody_is_charged_for_is_told() {
    assert!(!answer([420, 400, 0], [0, 0, 400], 400, true).contains("Still"));
    let together = answer([800, 50, 40], [0, 0, 50], 50, true);
    let told =
        "Still, rank 0 waited 800 µs (80% of the dispatch), and rank 2 only 40.0 µs: several";
    assert!(together.contains(told), "{together}");
    let pipeline = answer([400, 400, 400], [0; 3], 900, false);
    assert!(pipeline.contains("dispatch): those that came last had waited"), "{pipeline}");
}

#[test]
fn an_undecided_answer_says_why() {
    for (costs, link_cost, why) in [
        ([0; 3], 0, "No rank was late"),
        ([0; 3], 400, "undecided: no rank that came last to a link took longer"),
        ([0, 400, 0], 400, "undecided: rank 1 cost the others 400 µs on the estimate"),
    ] {
        let answer = answer([0; 3], costs, link_cost, false);
        assert!(answer.contains(why), "{answer}");
    }
}

#[test]
fn names_from_inputs_stay_text() {
    let name = "\x1b[2J<script>|\n# [x](y)";
    let both = vec![dispatch(name, 2, name), Dispatch::failed(name, name)];
    let report = Report::new(both, vec![(name.into(), name.into())]);
    let markdown = report.markdown(Length::Full);
    for output in [&report.summary(), &report.text(Length::Full), &markdown] {
        assert!(output.contains("script") && !output.contains('\x1b') && !output.contains("\n# "));
    }
    assert!(!markdown.contains("<script>") && !markdown.contains("[x]("), "{markdown}");
}

#[test]
fn a_report_from_another_version_opens() {
    let json = r#"{"schema_version": 1, "new": 1, "dispatches": [{"name": "d0", "status": "merged",
        "ranks": [{"rank": 3, "node": 1, "new": []}], "links": [{"grade": "new"}]}]}"#;
    let dispatch = serde_json::from_str::<Report>(json).unwrap().dispatches.remove(0);
    assert_eq!(dispatch.ranks[0].id, RankId { node: Some(1), rank: 3 });
    assert_eq!((dispatch.links[0].grade, dispatch.makespan_ns), (Grade::Undecided, None));
}
