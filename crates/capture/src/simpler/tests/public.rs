use super::*;

fn captures() -> PathBuf {
    PathBuf::from(std::env::var_os("SWIMLANE_CAPTURES").expect("SWIMLANE_CAPTURES")).join("simpler")
}

/// The folders whose names begin with `prefix`.
fn folders(prefix: &str) -> Vec<PathBuf> {
    let all = captures().read_dir().unwrap().map(|entry| entry.unwrap().path());
    let named = all.filter(|dir| dir.file_name().unwrap().to_str().unwrap().starts_with(prefix));
    named.filter(|dir| dir.is_dir() && dir.extension().is_none()).collect()
}

fn read_alone(job: &Run, member: usize) -> Capture {
    job.read(&[member]).unwrap().captures.swap_remove(0)
}

#[test]
#[ignore = "needs the public captures"]
fn simulator_captures_pair_and_their_evidence_is_true() {
    let mut checked = 0;
    for dir in folders("sim-") {
        let truth = fs::read(dir.with_extension("reference").join("truth.json")).ok();
        let truth: Option<Value> = truth.map(|text| serde_json::from_slice(&text).unwrap());
        let job = only_job(&dir, &ReadOptions::default());
        for (member, source) in job.sources.iter().enumerate() {
            let capture = read_alone(&job, member);
            assert!(
                paired(&capture).is_some(),
                "{}: {:?}",
                source.path.display(),
                problem(&capture)
            );
            assert_eq!((stale_rows(&capture), note(&capture, "log_pairing")), (0, None));
            if let Some(truth) = &truth {
                let base = &truth["base_cycles"][format!("rank{}", source.rank.unwrap().number)];
                assert_evidence_holds(&capture, |ticks| (ticks - base.as_i64().unwrap()) * 20);
                checked += 1;
            }
        }
    }
    assert!(checked >= 40, "{checked}");
}

#[test]
#[ignore = "needs the public captures"]
fn the_all_to_all_ranks_find_their_logs_under_any_pids() {
    let source = captures().join("hw-alltoallv-4rank");
    let tree = Tree::new();
    for rank in 0..4 {
        for name in [RECORDS, "dispatch_identity.json"] {
            let file = format!("rank{rank}/d21/{name}");
            tree.write(&file, fs::read_to_string(source.join(&file)).unwrap());
        }
    }
    let counts = |capture: &Capture| (capture.executions.len(), stale_rows(capture));
    let expected = [(3, 3), (3, 3), (3, 3), (3, 5)];
    assert_eq!(Vec::from_iter(tree.read().captures.iter().map(counts)), expected);

    for (old, new) in [("2395110", "3"), ("2395113", "1"), ("2395116", "4"), ("2395119", "2")] {
        let log = fs::read_to_string(source.join(format!("host.{old}.log"))).unwrap();
        tree.write(&format!("host.{new}.log"), log.replace(old, new));
    }
    let (loaded, right) = (tree.read(), ["3:22", "1:22", "4:22", "2:22"].map(Some));
    assert_eq!(pairs(&loaded), right);
    assert_eq!(Vec::from_iter(loaded.captures.iter().map(counts)), expected);
    let job = tree.job(".");
    for rank in 0..4 {
        let alone = read_alone(&job, rank);
        assert_eq!((paired(&alone), counts(&alone)), (right[rank], expected[rank]));
    }
}

#[test]
#[ignore = "needs the public captures"]
fn one_dispatch_settles_the_other_and_without_logs_their_stale_rows_still_go() {
    let source = captures().join("hw-alltoallv-2rank-host");
    let job = only_job(&source, &ReadOptions::default());
    let loaded = job.read(&dispatch(&job, 64)).unwrap();
    assert_eq!(pairs(&loaded), [Some("2054662:86"), Some("2054677:86")]);

    for (dir, stale) in [("rank0/d64", 5), ("rank0/d65", 5), ("rank1/d64", 6), ("rank1/d65", 6)] {
        let records = fs::read_to_string(source.join(dir).join(RECORDS)).unwrap();
        let capture = Tree::new().write(RECORDS, records).read_one();
        assert_eq!((capture.executions.len(), stale_rows(&capture)), (1, stale), "{dir}");
    }
}

#[test]
#[ignore = "needs the public captures"]
fn the_deepseek_rows_belong_to_the_timing_pass() {
    let job = only_job(&captures().join("hw-dsv4-csa-2rank-excerpt"), &ReadOptions::default());
    let right = [Some("2263908:2"), Some("2263922:2")];
    assert_eq!(pairs(&job.read(&[0, 1]).unwrap()), right);
    assert_eq!(paired(&read_alone(&job, 0)), right[0]);
}

#[test]
#[ignore = "needs the public captures"]
fn the_partial_run_says_what_it_holds() {
    let job = only_job(&captures().join("hw-moe-2rank-partial"), &ReadOptions::default());
    let held = "it is missing, and its folder holds only dispatch_identity.json, dispatch_identity.timing.json";
    assert_eq!(job.sources[1].missing.as_deref(), Some(held));
}
