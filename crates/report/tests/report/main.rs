//! Reports on real files, and on data that no capture is needed for.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, missing_docs)]

mod captures;
mod fixture;
mod rendering;

use std::path::Path;

use swimlane_capture::{ReadOptions, discover};
use swimlane_report::{Dispatch, Report};
use swimlane_timeline::{Options, Rule, Rules, dispatches, merge};

/// The report on the one run under `path`.
fn report(path: &Path, declared: Vec<Rule>) -> Report {
    let options = Options { rules: Rules { declared, ..Rules::default() }, ..Options::default() };
    let read = ReadOptions { draw: false, ..ReadOptions::default() };
    let job = discover(&[path.into()], &read).unwrap().runs.remove(0);
    let all = dispatches(&job, None).into_iter().map(|dispatch| {
        match merge(&dispatch, job.read(&dispatch.members).unwrap(), &options) {
            Ok(timeline) => Dispatch::merged(&timeline),
            Err(refused) => Dispatch::refused(&dispatch.name, &refused.refusal, &refused.alone),
        }
    });
    Report::new(all.collect(), Vec::new())
}
