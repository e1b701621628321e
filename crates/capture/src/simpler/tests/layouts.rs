use swimlane_model::Rank;

use super::*;
use crate::Form;

const GRAPH: &str = r#"{"tasks": [{"task_id": "0", "kernel_ids": [-1, 0, -1]}], "edges": []}"#;

/// Each source as "rank/index", with a `!` if it has no records.
fn shape(job: &Run) -> Vec<String> {
    let text = |number: Option<u32>| number.map_or("-".to_owned(), |number| number.to_string());
    let each = job.sources.iter().map(|it| {
        let missing = if it.missing.is_some() { "!" } else { "" };
        format!("{}/{}{missing}", text(it.rank.map(|rank| rank.number)), text(it.index))
    });
    let mut shape: Vec<_> = each.collect();
    shape.sort();
    shape
}

fn first_kernel(job: &Run) -> String {
    let member = job.sources.iter().position(|source| source.missing.is_none()).unwrap();
    let capture = job.read(&[member]).unwrap().captures.remove(0);
    capture.strings[capture.kernels.first().unwrap().name].to_owned()
}

#[test]
fn every_folder_layout_gives_ranks_and_indexes() {
    for (dirs, expected) in [
        (&["."][..], &["-/-"][..]),
        (&["rank0", "rank10"], &["0/-", "10/-"]),
        (&["rank0/d7", "rank0/d12", "rank_local/d0"], &["-/0", "0/12", "0/7"]),
        (&["rank4/d1/rank0/d5", "rank5/d1/rank1/d6"], &["4/1", "5/1"]),
    ] {
        let tree = Tree::new();
        dirs.iter().for_each(|dir| _ = tree.capture(dir, 5));
        let job = tree.write("merged_swimlane.json", r#"{"traceEvents": []}"#).job(".");
        assert_eq!(
            (shape(&job), &job.root),
            (Vec::from_iter(expected.iter().map(|it| it.to_string())), &tree.path("."))
        );
        assert_eq!(job.empty_ranks, []);
    }
}

#[test]
fn nodes_are_one_job_and_runs_are_several() {
    let tree = Tree::new();
    tree.capture("a/node0/rank0/d0", 5).capture("a/node1/rank0/d0", 5).capture("b/rank0/d0", 5);
    let jobs = tree.capture("c", 5).find(&["."], &ReadOptions::default()).runs;
    assert_eq!(
        Vec::from_iter(jobs.iter().map(|job| job.root.clone())),
        ["a", "b", "c"].map(|it| tree.path(it))
    );
    assert_eq!(jobs[0].sources[1].rank, Some(Rank { node: Some(1), number: 0 }));
    assert_eq!(tree.job("a/node1").sources[0].rank, Some(Rank::new(0)));
}

#[test]
fn the_nodes_of_all_networks_are_one_run() {
    let nodes = |run: &Run| Vec::from_iter(run.sources.iter().map(|it| it.rank.unwrap().node));
    // Numbers that restart in each network would make two hosts one, so the nodes are counted.
    for (last, expected) in [("network11/node7", [1, 2, 7]), ("network11/node1", [0, 1, 2])] {
        let tree = Tree::new();
        for node in ["network10/node1", "network10/node2", last] {
            tree.capture(&format!("{node}/rank0/d0"), 5);
        }
        let run = tree.job(".");
        assert_eq!((nodes(&run), &run.root), (expected.map(Some).into(), &tree.path(".")));

        let part = tree.job("network10");
        assert_eq!(part.root, tree.path("network10"));
        let absent = part.read(&[0, 1]).unwrap().census.unwrap().absent;
        assert_eq!(absent, [Rank { node: Some(expected[2]), number: 0 }]);
    }
}

#[test]
fn a_part_of_a_run_finds_the_rest_and_keeps_its_trace() {
    let tree = Tree::new();
    for rank in 0..3 {
        let dir = format!("rank{rank}/d0");
        tree.capture(&dir, 500)
            .sidecar(&dir, with(sidecar(rank, 1), json!({ "host_pid": 7 + rank })));
    }
    tree.write("host.8.log", invocation(8, 1, 503, true));
    fs::copy(tree.path(&format!("rank1/d0/{RECORDS}")), tree.path("rank1/d0/renamed")).unwrap();
    let file = format!("rank1/d0/{RECORDS}");
    for (given, root) in [
        ("rank1", "rank1"),
        ("rank1/d0", "rank1/d0"),
        (&file, "rank1/d0"),
        ("rank1/d0/renamed", "rank1/d0"),
    ] {
        let job = tree.job(given);
        assert_eq!((shape(&job), &job.root), (vec!["1/0".to_owned()], &tree.path(root)));
        assert_eq!(pairs(&job.read(&[0]).unwrap()), [Some("8:1")]);
    }
    let [job] = &tree.find(&[&file, "rank2"], &ReadOptions::default()).runs[..] else { panic!() };
    assert_eq!(
        (shape(job), &job.root),
        (vec!["1/0".to_owned(), "2/0".to_owned()], &tree.path("."))
    );
}

#[test]
fn what_has_no_records_says_what_it_holds() {
    let tree = Tree::new();
    tree.sidecar("rank0/d0", sidecar(0, 1))
        .write("rank0/d0/name_map.json", "{}")
        .write("rank1/notes", "");
    let job = tree.job(".");
    let expected = "it is missing, and its folder holds only dispatch_identity.json, name_map.json";
    assert_eq!(job.sources[0].missing.as_deref(), Some(expected));
    assert_eq!(job.empty_ranks, [(Rank::new(1), tree.path("rank1"))]);
}

#[test]
fn copies_and_older_names_are_passed_over_aloud() {
    let tree = Tree::new();
    tree.capture("rank0/d0", 5).capture("rank0/d0.bak", 5).capture("rank0.old/d0", 5);
    let found =
        tree.write("rank0/d0/l2_swimlane_records.json", "").find(&["."], &ReadOptions::default());
    let unused: Vec<_> = found.unused.into_iter().map(|it| it.path).collect();
    let expected = ["rank0/d0/l2_swimlane_records.json", "rank0/d0.bak", "rank0.old/d0"];
    assert_eq!((found.runs.len(), unused), (1, expected.map(|it| tree.path(it)).to_vec()));
}

#[test]
fn the_timing_sidecar_describes_the_records() {
    let tree = Tree::new();
    tree.capture("rank0/d0", 5).sidecar("rank0/d0", sidecar(0, 1));
    let job = tree.write("rank0/d0/dispatch_identity.timing.json", sidecar(0, 2)).job(".");
    assert_eq!(job.sources[0].submission.as_ref().unwrap().run_id, 2);
}

#[test]
fn a_graph_pass_serves_the_timing_pass_of_the_same_program() {
    let tree = Tree::new();
    tree.write("dfx_outputs/rank0/d0/deps.json", GRAPH).capture("dfx_outputs/rank0/d1", 5);
    tree.write("dfx_outputs/rank0/d0/dispatch_program.json", json!({ "program": "second" }));
    for name in ["first", "second"] {
        let config =
            format!("KERNELS = [\n    {{\"func_id\": 0, \"name\": \"{name}_kernel\"}},\n]\n");
        tree.write(&format!("next_levels/{name}/kernel_config.py"), config);
    }
    for given in [".", "dfx_outputs/rank0/d1"] {
        let job = tree.job(given);
        assert_eq!(
            (shape(&job), first_kernel(&job)),
            (vec!["0/1".to_owned()], "second_kernel".to_owned())
        );
    }
    tree.sidecar("dfx_outputs/rank0/d0", sidecar(0, 1))
        .sidecar("dfx_outputs/rank0/d1", sidecar(0, 2));
    assert_eq!(first_kernel(&tree.job(".")), "second_kernel");
    tree.write("dfx_outputs/rank0/d1/dispatch_program.timing.json", json!({ "program": "first" }));
    assert_eq!(first_kernel(&tree.job(".")), "first_kernel");
    tree.sidecar("dfx_outputs/rank0/d0", with(sidecar(0, 1), json!({ "callable_digest": "cd" })));
    assert_eq!(shape(&tree.job(".")), ["0/0!", "0/1"]);
}

#[test]
fn named_paths_cannot_leave_the_run() {
    let tree = Tree::new();
    let capture = "build/dfx_outputs/rank0/d0";
    tree.capture(capture, 500).write(&format!("{capture}/deps.json"), GRAPH);
    tree.write("outside/spans", invocation(7, 1, 503, true));
    tree.write("outside/kernel_config.py", "KERNELS = [{\"func_id\": 0, \"name\": \"secret\"}]\n");
    tree.write("build/next_levels/own/kernel_config.py", "");
    tree.write(&format!("{capture}/dispatch_program.json"), json!({ "program": "../../outside" }));
    assert_ne!(first_kernel(&tree.job("build")), "secret");

    tree.write("build/dfx_outputs/spans", invocation(8, 1, 503, true));
    #[cfg(unix)]
    std::os::unix::fs::symlink(tree.path("outside/spans"), tree.path(&format!("{capture}/link")))
        .unwrap();
    let absolute = tree.path("outside/spans");
    for (named, pair) in [
        ("../../spans", Some("8:1")),
        ("../../../../outside/spans", None),
        (absolute.to_str().unwrap(), None),
        ("link", None),
    ] {
        tree.sidecar(capture, with(sidecar(0, 1), json!({ "host_trace": named })));
        assert_eq!(pairs(&tree.job("build").read(&[0]).unwrap()), [pair], "{named}");
    }
}

#[test]
fn logs_are_sought_above_and_beside_a_run_that_has_none() {
    for log in ["slurm-12.out", "earlier_case/host.7.log"] {
        let tree = Tree::new();
        let sidecar = with(sidecar(0, 1), json!({ "host_pid": 7 }));
        tree.capture("case/rank0/d0", 500).sidecar("case/rank0/d0", sidecar);
        assert_eq!(pairs(&tree.write(log, invocation(7, 1, 503, true)).read()), [Some("7:1")]);
    }
}

#[test]
fn retained_records_are_read_when_asked_for_or_alone() {
    let tree = Tree::new();
    let retain = |epoch: u64, run: u64| {
        let dispatch = json!({ "chip_rank": 0, "run_id": run, "endpoint_dispatch_id": run });
        let collection = json!({ "collection": { "dispatch": dispatch, "unpublished_loss": 2 } });
        let path = format!("rank0/d0/swimlane-0/records_e{epoch}.json");
        tree.write(&path, records(&[row(0, 0, 1, 9, 5)], collection)).path(&path)
    };
    tree.sidecar("rank0/d0", sidecar(0, 1));
    retain(5, 2);
    assert!(tree.read_with(&ReadOptions::default()).unwrap_err().cause.contains("does not name"));
    let own = retain(4, 1);
    let capture = tree.read_one();
    assert!(capture.path == own && note(&capture, "lost_records").unwrap().contains("loss=2"));

    let found = tree.capture("rank0/d0", 5).find(&["."], &ReadOptions::default());
    assert!(found.runs[0].sources[0].path.ends_with(RECORDS) && found.unused.len() == 2);
    let options = ReadOptions { form: Some(Form::Retained), ..ReadOptions::default() };
    assert_eq!(tree.read_with(&options).unwrap().captures[0].path, own);
}

#[test]
fn a_bad_sidecar_fails_its_own_dispatch_only() {
    let tree = Tree::new();
    let member = |rank, run| {
        with(sidecar(rank, run), json!({ "task_slot": 0, "group_index": rank, "group_size": 2 }))
    };
    for (rank, run) in [(0, 1), (1, 1), (0, 2), (1, 2)] {
        let dir = format!("rank{rank}/d{}", run - 1);
        tree.capture(&dir, 5).sidecar(&dir, member(rank, run));
    }
    for (change, cause) in [
        (json!({ "schema_version": 2 }), "schema_version is 2"),
        (json!({ "run_id": 0 }), "run_id is 0"),
        (json!({ "task_slot": -1 }), "task_slot is -1"),
        (json!({ "group_index": 2 }), "outside a group of 2"),
        (json!({ "chip_rank": 0 }), "belongs to rank 0"),
        (json!({ "run_id": true }), "not a dispatch identity"),
    ] {
        let job = tree.sidecar("rank1/d1", with(member(1, 2), change)).job(".");
        assert!(job.read(&dispatch(&job, 0)).is_ok());
        let members = dispatch(&job, 1);
        let adopted = job.sources[members[1]].submission.as_ref().unwrap();
        assert_eq!((adopted.run_id, adopted.group_index), (2, 1));
        let error = job.read(&members).unwrap_err();
        assert!(error.cause.contains(cause), "{error}");
    }
}
