//! Filling a [`Trace`] from the rows of a database.

use swimlane_clock::{Span, Ticks};
use swimlane_model::{Code, Note, Value};

use super::trace::{
    Class, Correlation, INVALID_TIME, Layer, RecordId, Shown, Thread, ThreadLayer, Trace,
};

/// One row, as an event.
pub(crate) struct Event<'a> {
    /// Its start and its end in Unix nanoseconds, as far as the row has them.
    pub(crate) times: [Option<i64>; 2],
    pub(crate) row: ThreadLayer,
    pub(crate) class: Class,
    pub(crate) name: &'a str,
    pub(crate) category: &'a str,
    pub(crate) correlation: Option<u64>,
    /// Its arguments that are numbers.
    pub(crate) numbers: &'a [(&'static str, Option<i64>)],
}

impl<'a> Event<'a> {
    /// An event of [`Class::Other`], with no correlation and no arguments.
    pub(crate) fn new(
        times: [Option<i64>; 2],
        (thread, layer): (Thread, Layer),
        name: &'a str,
        category: &'a str,
    ) -> Self {
        let row = ThreadLayer { thread, layer };
        Self { times, row, class: Class::Other, name, category, correlation: None, numbers: &[] }
    }
}

impl Trace {
    /// Adds `event`, or counts it as left out if it has no usable time.
    pub(crate) fn add(&mut self, event: &Event<'_>) -> Option<RecordId> {
        let [start, end] = event.times.map(|time| Ticks::checked(time?.try_into().ok()?));
        let Some((start, end)) =
            start.zip(end).filter(|(start, end)| Ticks(0) < *start && start <= end)
        else {
            self.lost_work.leave_out(INVALID_TIME, (event.class == Class::DeviceWork).into());
            self.pass_over(INVALID_TIME, 1);
            return None;
        };
        self.counts.read += 1;
        let numbers = event.numbers.iter().filter_map(|&(name, number)| {
            number.map(|number| (self.strings.intern(name), Value::Int(number)))
        });
        let args = self.args.add(numbers);
        self.shown.push(Shown { category: self.strings.intern(event.category), args });
        let (place, correlation) = ((Span::new(start, end), event.row), event.correlation);
        Some(self.push(place, event.name, event.class, correlation.map(Correlation::new)))
    }

    /// Counts rows that make no event.
    pub(crate) fn pass_over(&mut self, reason: &'static str, count: u64) {
        self.counts.read += count;
        self.counts.leave_out(reason, count);
    }

    pub(crate) fn warn_of_invalid_times(&mut self) {
        if let Some(count) = self.counts.left_out.get(INVALID_TIME) {
            let message = format!("events left out for lack of a usable time: {count}");
            self.notes.push(Note::warning(Code::InvalidTime, message));
        }
    }
}
