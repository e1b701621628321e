//! Real files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use swimlane_model::{ClockKind, LinkKind};
use swimlane_timeline::Unjudged;

use super::read_all;
use crate::ReadOptions;

#[test]
fn a_recorded_run_has_its_barriers_and_one_signal_each_way() {
    let run = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/jax_cpu");
    let loaded = read_all(&run, &ReadOptions::default()).unwrap();
    assert_eq!((loaded.captures.len(), loaded.notes), (2, vec![]));
    let Unjudged { links, notes, .. } = Unjudged::of(&loaded.captures);
    assert_eq!(notes, []);
    for (rank, capture) in loaded.captures.iter().enumerate() {
        let mut counts = BTreeMap::new();
        for link in links.iter().filter(|link| link.members.iter().any(|it| it.capture == rank)) {
            *counts.entry((link.name.as_str(), link.kind)).or_insert(0) += 1;
        }
        // 20 steps; of the ring's four pairs, two cross between the processes.
        let expected = [
            (("all_gather.7", LinkKind::Barrier), 20),
            (("ppermute.3", LinkKind::Signal), 40),
            (("psum_invariant.7", LinkKind::Barrier), 20),
        ];
        assert_eq!((counts, &capture.notes), (expected.into(), &vec![]));
    }
}

#[test]
#[ignore = "needs the public captures"]
fn every_event_of_the_public_files_is_a_slice() {
    let captures = PathBuf::from(std::env::var_os("SWIMLANE_CAPTURES").unwrap()).join("jax");
    for (name, events, clock) in [
        ("xplane_tracelens/jax06_conv", 6_024, ClockKind::Wall),
        ("xplane_tracelens/jax08_conv", 3_650, ClockKind::Wall),
        ("xplane_tracelens/jax08_attention", 4_380, ClockKind::Wall),
        ("xplane_tracelens/te_fused_attn", 1_992, ClockKind::Wall),
        ("xplane_xprof/tpu_inference_2", 26_723, ClockKind::Wall),
        ("xplane_xprof/gpu_multi_worker_6003", 23_128, ClockKind::Counter),
    ] {
        let path = captures.join(format!("{name}.xplane.pb"));
        let capture = read_all(&path, &ReadOptions::default()).unwrap().captures.remove(0);
        let found = (capture.records.read, capture.drawing.slices.len() as u64, capture.clock.kind);
        assert_eq!(found, (events, events, clock), "{name}");
        assert_eq!(capture.kernel_rows.read, capture.executions.len() as u64, "{name}");
        assert!(!capture.executions.is_empty() && !capture.drawing.flows.is_empty(), "{name}");
    }
}
