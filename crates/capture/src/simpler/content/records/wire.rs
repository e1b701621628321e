//! The records file as it is written: the keys of every generation, each of them optional.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde::de::{self, Deserializer, IgnoredAny, SeqAccess, Visitor};
use serde_json::value::RawValue;
use swimlane_clock::Span;

use swimlane_model::RecordCounts;

use super::{CoreRow, Metadata, SchedulerRow};
use crate::events::trace::INVALID_TIME;
use crate::simpler::content::number::Number;

/// The largest chip has 108 cores and a handful of AICPU threads. The limit keeps a stray number
/// from sizing an array.
const MAX_UNITS: u32 = 4096;

#[derive(Deserialize)]
pub(super) struct File<'a> {
    pub(super) chip_swimlane_level: Option<Number>,
    pub(super) l2_swimlane_level: Option<Number>,
    pub(super) l2_perf_level: Option<Number>,
    #[serde(borrow)]
    pub(super) version: Option<&'a RawValue>,
    pub(super) metadata: Option<Metadata>,
    pub(super) aicore_tasks: Option<Vec<Checked<CoreRow>>>,
    pub(super) aicpu_tasks: Option<Vec<Checked<SchedulerRow>>>,
    pub(super) scheduler_tasks: Option<SchedulerTasks>,
    pub(super) aicpu_scheduler_phases: Option<Vec<Vec<Phase<'a>>>>,
    pub(super) scheduler_records: Option<SchedulerRecords<'a>>,
    pub(super) aicpu_orchestrator_phases: Option<Vec<Vec<Step<'a>>>>,
    pub(super) host_orchestrator_phases: Option<Vec<Vec<Step<'a>>>>,
    pub(super) host_device_uploads: Option<Vec<Step<'a>>>,
    pub(super) aicpu_lifecycle_records: Option<Vec<Lifecycle>>,
    /// The rows of the oldest files, which count microseconds.
    pub(super) tasks: Option<&'a RawValue>,
    pub(super) core_to_thread: Option<Vec<Number>>,
}

impl File<'_> {
    /// The file that has the keys of both, unless they share one.
    pub(super) fn join(self, other: Self) -> Option<Self> {
        fn either<T>(a: Option<T>, b: Option<T>) -> Option<Option<T>> {
            (a.is_none() || b.is_none()).then(|| a.or(b))
        }
        macro_rules! join {
            ($($key:ident)*) => { Self { $($key: either(self.$key, other.$key)?),* } };
        }
        Some(join!(
            chip_swimlane_level l2_swimlane_level l2_perf_level version metadata core_to_thread
            aicore_tasks aicpu_tasks scheduler_tasks tasks aicpu_scheduler_phases scheduler_records
            aicpu_orchestrator_phases host_orchestrator_phases host_device_uploads
            aicpu_lifecycle_records
        ))
    }
}

pub(super) type Lifecycle = BTreeMap<String, serde_json::Value>;

#[derive(Deserialize)]
pub(super) struct SchedulerTasks {
    pub(super) schema_version: Option<Number>,
    pub(super) records: Vec<Checked<SchedulerRow>>,
}

#[derive(Deserialize)]
pub(super) struct SchedulerRecords<'a> {
    pub(super) schema_version: Option<Number>,
    #[serde(borrow)]
    pub(super) streams: Vec<Stream<'a>>,
}

#[derive(Deserialize)]
pub(super) struct Stream<'a> {
    pub(super) runtime: Option<String>,
    pub(super) producer: Option<String>,
    pub(super) scheduler_id: Number,
    pub(super) worker_id: Option<Number>,
    pub(super) capture: Option<StreamCapture>,
    #[serde(borrow)]
    pub(super) records: Vec<Phase<'a>>,
    pub(super) metrics: Option<Vec<Metric>>,
}

#[derive(Deserialize)]
pub(super) struct StreamCapture {
    pub(super) committed: Option<Number>,
    pub(super) dropped: Option<Number>,
    pub(super) truncated: Option<bool>,
}

#[derive(Deserialize)]
pub(super) struct Phase<'a> {
    #[serde(borrow, alias = "phase")]
    pub(super) kind: Cow<'a, str>,
    #[serde(default)]
    pub(super) start_cycles: Number,
    #[serde(default)]
    pub(super) end_cycles: Number,
    pub(super) start_time_us: Option<f64>,
    pub(super) end_time_us: Option<f64>,
    pub(super) run_epoch: Option<Number>,
    #[serde(default)]
    pub(super) loop_iter: Number,
    #[serde(default)]
    pub(super) tasks_processed: Number,
    pub(super) task_id: Option<Number>,
    pub(super) pop_hit: Option<Number>,
    pub(super) pop_miss: Option<Number>,
    pub(super) shared_at_start: Option<[Number; 3]>,
    pub(super) shared_at_end: Option<[Number; 3]>,
}

/// What the stream form keeps apart from a [`Phase`].
#[derive(Deserialize)]
pub(super) struct Metric {
    pub(super) record_index: Number,
    pub(super) pop_hit: Option<Number>,
    pub(super) pop_miss: Option<Number>,
    pub(super) shared_at_start: Option<[Number; 3]>,
    pub(super) shared_at_end: Option<[Number; 3]>,
}

/// A submit or an upload.
#[derive(Deserialize)]
pub(super) struct Step<'a> {
    #[serde(borrow, default)]
    pub(super) phase: Cow<'a, str>,
    #[serde(default, alias = "start_host_ns")]
    pub(super) start_cycles: Number,
    #[serde(default, alias = "end_host_ns")]
    pub(super) end_cycles: Number,
    pub(super) start_time_us: Option<f64>,
    pub(super) end_time_us: Option<f64>,
    pub(super) run_epoch: Option<Number>,
    #[serde(default)]
    pub(super) submit_idx: Number,
    pub(super) task_id: Option<Number>,
    #[serde(default)]
    pub(super) detail: Number,
}

/// The span between two stamps, if both were taken and are in order.
pub(super) fn stamped(start: Number, end: Number) -> Option<Span> {
    Some(Span::new(start.stamp()?, end.stamp()?)).filter(|span| span.start <= span.end)
}

/// The number of a core or a scheduler, as `what` says, if it is within the limit.
pub(super) fn unit(what: &str, number: Number) -> Result<u32, String> {
    let outside = || format!("{what} {} is outside 0 to {}", number.0.cast_signed(), MAX_UNITS - 1);
    number.small().filter(|&unit| unit < MAX_UNITS).ok_or_else(outside)
}

/// A row, or nothing if its times cannot be true.
pub(super) struct Checked<T>(pub(super) Option<T>);

impl<'de> Deserialize<'de> for Checked<CoreRow> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let columns = Columns { what: "a core row", least: 5 };
        let ([core_id, task, reg_task_id, start, end, setup, epoch], width) =
            deserializer.deserialize_seq(columns)?;
        let core = unit("core", core_id).map_err(de::Error::custom)?;
        let received = start.0.checked_sub(setup.0).filter(|_| width > 5);
        Ok(Self(stamped(start, end).map(|span| CoreRow {
            core,
            task: task.0,
            reg_task_id: reg_task_id.0,
            span,
            received: received.and_then(|cycles| Number(cycles).stamp()),
            epoch: (width > 6).then_some(epoch.0),
        })))
    }
}

impl<'de> Deserialize<'de> for Checked<SchedulerRow> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let columns = Columns { what: "a scheduler row", least: 4 };
        let ([core_id, reg_task_id, dispatch, finish, epoch], width) =
            deserializer.deserialize_seq(columns)?;
        let core = unit("core", core_id).map_err(de::Error::custom)?;
        Ok(Self(stamped(dispatch, finish).map(|span| SchedulerRow {
            core,
            reg_task_id: reg_task_id.0,
            span,
            epoch: (width > 4).then_some(epoch.0),
        })))
    }
}

/// Reads a row of `least` to `MOST` integers. A wider row is of a schema whose columns may have
/// moved, so it is an error.
struct Columns<const MOST: usize> {
    what: &'static str,
    least: usize,
}

impl<'de, const MOST: usize> Visitor<'de> for Columns<MOST> {
    type Value = ([Number; MOST], usize);

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} to {MOST} integers", self.what, self.least)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut row: A) -> Result<Self::Value, A::Error> {
        let mut columns = [Number::default(); MOST];
        for width in 0..MOST {
            match row.next_element()? {
                Some(number) => columns[width] = number,
                None if width >= self.least => return Ok((columns, width)),
                None => return Err(de::Error::invalid_length(width, &self)),
            }
        }
        let mut width = MOST;
        while row.next_element::<IgnoredAny>()?.is_some() {
            width += 1;
        }
        if width > MOST {
            Err(de::Error::invalid_length(width, &self))
        } else {
            Ok((columns, MOST))
        }
    }
}

/// The records that passed their check. All of them are entered in `counts`.
pub(super) fn keep<T>(records: Vec<Checked<T>>, counts: &mut RecordCounts) -> Vec<T> {
    let read = records.len();
    let mut kept: Vec<T> = records.into_iter().filter_map(|record| record.0).collect();
    kept.shrink_to_fit();
    counts.read += read as u64;
    counts.leave_out(INVALID_TIME, (read - kept.len()) as u64);
    kept
}
