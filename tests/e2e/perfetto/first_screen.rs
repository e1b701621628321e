//! What Perfetto's UI shows of a file before any click.

use std::process::Command;

use crate::support::{Ran, fixture, int, list, perfetto, repository, run, scratch};

#[test]
#[ignore = "needs Perfetto and Chromium"]
fn it_opens_on_the_report_s_answer_the_ranks_and_the_device_s_work() {
    let folder = scratch();
    let (trace, picture) = (folder.path().join("d3.pftrace"), folder.path().join("d3.png"));
    let summary = run(&[&fixture(), &"--dispatch", &"d3", &"-o", &trace]).exits(0).stdout;
    let query = "select slice.name, ts, dur from slice join track on track.id = track_id
                 where track.name = 'Answer' order by depth";
    let header = perfetto(&trace, &[query]).remove(0);
    let (work, sentences) = list(&header).split_last().unwrap();
    let sentences = sentences.iter().map(|bar| bar["name"].as_str().unwrap());
    assert!(sentences.eq(summary.lines().take_while(|line| !line.is_empty())), "{header}");

    let mut shot = Command::new(repository().join("tools/perfetto-shot"));
    let screen = Ran::of(shot.arg(&trace).arg(&picture)).exits(0).json();
    let top_level = list(&screen["tracks"]).iter().filter(|path| list(path).len() == 1);
    let rows = top_level.map(|path| path[0].as_str().unwrap()).filter(|&name| name != "System");
    assert_eq!(
        Vec::from_iter(rows),
        ["Answer", "Critical path", "Host", "rank 0", "rank 1", "rank 2", "rank 3"]
    );
    let [from, to] =
        [0, 1].map(|end| screen["view"][end].as_str().unwrap().parse::<i64>().unwrap());
    let (start, length) = (int(&work["ts"]), int(&work["dur"]));
    assert!(from <= start && start + length <= to && to - from < length + length / 10, "{screen}");
}
