//! The oldest files, whose rows are objects that count microseconds from the file's own start.

use serde::Deserialize;
use serde_json::value::RawValue;
use swimlane_clock::{Span, Ticks};

use super::{CoreRow, Engine, Records, SchedulerRow, wire};
use crate::ReadError;
use crate::events::trace::INVALID_TIME;
use crate::json::{parse_json, wrong_shape};
use crate::simpler::content::number::Number;

#[derive(Deserialize)]
struct Row {
    task_id: Number,
    func_id: Option<Number>,
    core_id: Number,
    core_type: Option<String>,
    start_time_us: f64,
    end_time_us: f64,
    #[serde(default)]
    dispatch_time_us: f64,
    #[serde(default)]
    finish_time_us: f64,
    #[serde(default)]
    fanout: Vec<Number>,
}

/// Adds the rows of `tasks`, each as a core row and a scheduler row that share a join key.
pub(super) fn add_tasks(records: &mut Records, tasks: &RawValue) -> Result<(), ReadError> {
    const WHAT: &str = "a list of `tasks`";
    let rows: Vec<Row> = parse_json(&records.path, tasks.get(), WHAT)?;
    records.kernel_rows.read = rows.len() as u64;
    for (reg_task_id, row) in (0..).zip(rows) {
        let core =
            wire::unit("core", row.core_id).map_err(|e| wrong_shape(&records.path, WHAT, &e))?;
        let Some(kernel) = span(row.start_time_us, row.end_time_us) else {
            records.kernel_rows.leave_out(INVALID_TIME, 1);
            continue;
        };
        let (task, epoch) = (row.task_id.0, None);
        records.rows.push(CoreRow { core, task, reg_task_id, span: kernel, received: None, epoch });
        if row.finish_time_us > 0.0 {
            records.others.read += 1;
            match span(row.dispatch_time_us, row.finish_time_us) {
                Some(span) => {
                    records.scheduler_rows.push(SchedulerRow { core, reg_task_id, span, epoch });
                }
                None => records.others.leave_out(INVALID_TIME, 1),
            }
        }
        if let Some(core_type) = row.core_type {
            let cores = records.engines.len().max(core as usize + 1);
            records.engines.resize(cores, Engine::Vector);
            records.engines[core as usize] = Engine::named(&core_type);
        }
        records.func_ids.extend(row.func_id.and_then(Number::small).map(|id| (reg_task_id, id)));
        records.edges.extend(row.fanout.iter().map(|successor| (task, successor.0)));
    }
    Ok(())
}

/// The span in nanoseconds, if the two times are in range and in order.
pub(super) fn span(start_us: f64, end_us: f64) -> Option<Span> {
    Some(Span::new(nanoseconds(start_us)?, nanoseconds(end_us)?)).filter(|s| s.start <= s.end)
}

#[expect(clippy::cast_possible_truncation, reason = "the cast saturates, and is then checked")]
fn nanoseconds(us: f64) -> Option<Ticks> {
    Ticks::checked(u64::try_from((us * 1000.0).round() as i64).ok()?)
}
