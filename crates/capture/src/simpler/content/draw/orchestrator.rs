//! The submission of tasks, on the AICPU or on the host, and the host's uploads.

use swimlane_model::{ArgsId, Domain, SliceId, Subject, Sym, View};

use super::{Canvas, subject, uint};
use crate::simpler::content::records::{Records, Submit};
use crate::simpler::content::tasks::Work;

/// The place of the uploads' lane, after the orchestrator's threads.
const UPLOADS: u32 = 100;

/// Draws the view, and gives the slice of each task's first submission.
pub(super) fn draw(
    canvas: &mut Canvas<'_>,
    records: &Records,
    work: &Work,
) -> Vec<Option<SliceId>> {
    // The AICPU's threads are numbered schedulers first.
    let busy = records.schedulers.iter().filter(|s| s.on_core.is_none() && !s.phases.is_empty());
    let schedulers = busy.map(|s| s.id).chain(records.core_to_thread.iter().flatten().copied());
    let first_thread = schedulers.max().map_or(0, |last| last.saturating_add(1));

    let mut first = vec![None; work.tasks.len()];
    for (domain, submits) in
        [(Domain::Own, &records.submits), (Domain::Host, &records.host_submits)]
    {
        for submit in submits {
            let subject = subject(work, submit.task);
            let slice = draw_submit(canvas, domain, submit, subject);
            let Subject::Task(task) = subject else { continue };
            first[task.index()].get_or_insert(slice);
            // A submission that never becomes a task for the scheduler only allocates tensors.
            let details = &work.tasks[task.index()];
            let is_task =
                details.kernels.is_some() || details.marker.is_some() || details.runs() > 0;
            if !is_task && submit.step == Sym::default() {
                let lane = canvas.aicpu_lane(domain, first_thread.saturating_add(submit.thread));
                let title = (canvas.symbol("alloc"), canvas.symbol("event"));
                canvas.slice((lane, submit.span), title, ArgsId::default(), subject);
            }
        }
    }
    for upload in &records.uploads {
        let lane = canvas.lane(View::Orchestrator, Domain::Host, UPLOADS, format_args!("H2D"));
        let (category, args) =
            (canvas.symbol("host_h2d"), canvas.args([("bytes", uint(upload.bytes))]));
        canvas.slice((lane, upload.span), (upload.name, category), args, Subject::None);
    }
    first
}

fn draw_submit(
    canvas: &mut Canvas<'_>,
    domain: Domain,
    submit: &Submit,
    subject: Subject,
) -> SliceId {
    let (place, thread) = (if domain == Domain::Host { "Host" } else { "Orch" }, submit.thread);
    let lane = canvas.lane(View::Orchestrator, domain, thread, format_args!("{place}_{thread}"));
    let name = if submit.step == Sym::default() { canvas.symbol("submit") } else { submit.step };
    let args = canvas.args([("submit_idx", uint(submit.index))]);
    let category = canvas.symbol("orchestrator");
    canvas.slice((lane, submit.span), (name, category), args, subject)
}
