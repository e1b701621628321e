//! The progress bar.

use std::cell::Cell;
use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use swimlane_report::plain;
use swimlane_timeline::wording;

use crate::plan::{DispatchWork, Plan};

/// A bar that appears on a terminal once the work has taken a second, and goes when it is dropped.
pub(super) struct Progress {
    bar: ProgressBar,
    /// The size of the dispatch that is being merged.
    current_bytes: Cell<u64>,
    timer: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

impl Progress {
    pub(super) fn start() -> Self {
        let template = "{spinner} [{bar:30}] {bytes}/{total_bytes} {elapsed} {wide_msg}";
        let style = ProgressStyle::with_template(template).map(|style| style.progress_chars("=> "));
        let bar = ProgressBar::hidden().with_message("finding captures");
        bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        let (done, waiting) = mpsc::channel();
        let shown = bar.clone();
        let show = move || {
            if waiting.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout) {
                shown.set_draw_target(ProgressDrawTarget::stderr());
                shown.enable_steady_tick(Duration::from_millis(100));
            }
        };
        let timer = io::stderr().is_terminal().then(|| thread::Builder::new().spawn(show).ok());
        Self { bar, current_bytes: 0.into(), timer: timer.flatten().map(|thread| (done, thread)) }
    }

    pub(super) fn set_total(&self, plan: &Plan) {
        if self.timer.is_some() {
            self.bar.set_length(plan.work().map(DispatchWork::bytes).sum());
        }
    }

    pub(super) fn begin(&self, work: DispatchWork<'_>) {
        if self.timer.is_some() {
            self.bar.inc(self.current_bytes.replace(work.bytes()));
            let message =
                format!("{}, {}", work.dispatch.name, wording::ranks(&work.dispatch.ranks));
            self.bar.set_message(plain(&message).into_owned());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((done, thread)) = self.timer.take() {
            drop(done);
            // Joined first, so that it cannot show the bar after it has been cleared.
            let _ = thread.join();
        }
        self.bar.finish_and_clear();
    }
}
