//! Every span of a host's logs, in one flat list.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use swimlane_clock::Span;
use swimlane_model::{Code, Note, Strings, Sym};

use super::grammar::{self, attributes};
use crate::simpler::content::Number;
use crate::{ReadError, read_text};

/// The root of a chip process's spans, and the names that it had before.
const ROOTS: [&str; 3] = ["chip.run", "simpler_run", "run_prepared"];

/// One span. Its times are the host's, or for a device phase count from the first such phase.
#[derive(Clone, Copy, Debug)]
pub(in crate::simpler) struct LoggedSpan {
    pub(in crate::simpler) pid: u64,
    pub(in crate::simpler) tid: u64,
    pub(in crate::simpler) inv: u64,
    pub(in crate::simpler) span: Span,
    pub(super) name: Sym,
    pub(super) attributes: Sym,
    pub(super) file: usize,
}

/// The spans of the files read so far, in the order in which they were written.
#[derive(Debug, Default)]
pub(in crate::simpler) struct LoggedSpans {
    pub(super) all: Vec<LoggedSpan>,
    /// The host orchestrator's phases, which come from a file of their own.
    pub(super) phases: Vec<LoggedSpan>,
    /// Warnings about the logs themselves.
    pub(in crate::simpler) notes: Vec<Note>,
    strings: Strings,
    pub(super) files: Vec<PathBuf>,
    seen: HashSet<PathBuf>,
}

#[derive(Deserialize)]
struct PhaseLine {
    pid: Number,
    inv: Number,
    dropped: Option<Number>,
    records: Vec<PhaseRecord>,
}

#[derive(Deserialize)]
struct PhaseRecord {
    phase: String,
    start_ns: Number,
    end_ns: Number,
    detail: Option<Number>,
    tid: Option<Number>,
}

impl LoggedSpans {
    pub(in crate::simpler) fn name(&self, span: &LoggedSpan) -> &str {
        &self.strings[span.name]
    }

    /// What follows the root in the name of a chip process's span, such as `.runner_run`.
    pub(in crate::simpler) fn below_root(&self, span: &LoggedSpan) -> Option<&str> {
        let name = self.name(span);
        let rest = ROOTS.iter().find_map(|root| name.strip_prefix(root))?;
        (rest.is_empty() || rest.starts_with('.')).then_some(rest)
    }

    pub(in crate::simpler) fn attributes(&self, span: &LoggedSpan) -> &str {
        &self.strings[span.attributes]
    }

    pub(super) fn number(&self, span: &LoggedSpan, key: &str) -> Option<u64> {
        attributes(self.attributes(span)).find(|(name, _)| *name == key)?.1.parse().ok()
    }

    /// Whether the span's times are the device's.
    pub(in crate::simpler) fn is_on_device(&self, span: &LoggedSpan) -> bool {
        let name = self.name(span);
        let tagged = || self.attributes(span).split(' ').any(|pair| pair == "clk=dev");
        // A torn line can lose the tag, and some builds tag the boundaries by mistake.
        name.contains(".device_wall") || tagged() && !name.ends_with(".device_boundaries")
    }

    pub(in crate::simpler) fn file(&self, span: &LoggedSpan) -> &Path {
        &self.files[span.file]
    }

    /// Adds the spans of a log, and gives the number of records in it, whole or torn.
    pub(super) fn read_log(&mut self, path: &Path) -> Result<u64, ReadError> {
        let Some(text) = self.open(path)? else { return Ok(0) };
        let (file, mut whole) = (self.files.len() - 1, 0);
        let torn = grammar::for_each_record(&text, |record| {
            let name = self.strings.intern(&record.name);
            let attributes = self.strings.intern(record.attributes);
            let grammar::Record { pid, tid, inv, span, .. } = record;
            self.all.push(LoggedSpan { pid, tid, inv, span, name, attributes, file });
            whole += 1;
        });
        self.warn_of_loss(path, torn, "torn or unknown spans were skipped");
        if grammar::reports_drops(&text) {
            let message = format!("{} says that the logger dropped lines", path.display());
            self.notes.push(Note::warning(Code::LostHostSpans, message));
        }
        Ok(whole + torn)
    }

    /// Adds the phases in a `host_phase_records.jsonl`.
    pub(super) fn read_phases(&mut self, path: &Path) -> Result<(), ReadError> {
        let Some(text) = self.open(path)? else { return Ok(()) };
        let (file, mut lost) = (self.files.len() - 1, 0_u64);
        for line in text.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty()) {
            let Ok(line) = serde_json::from_slice::<PhaseLine>(line) else {
                lost = lost.saturating_add(1);
                continue;
            };
            lost = lost.saturating_add(line.dropped.unwrap_or_default().0);
            for record in line.records {
                let times = record.start_ns.stamp().zip(record.end_ns.stamp());
                let Some((start, end)) = times.filter(|(start, end)| start <= end) else {
                    lost = lost.saturating_add(1);
                    continue;
                };
                let detail = record.detail.map(|detail| format!("detail={}", detail.0));
                self.phases.push(LoggedSpan {
                    pid: line.pid.0,
                    tid: record.tid.unwrap_or(line.pid).0,
                    inv: line.inv.0,
                    span: Span::new(start, end),
                    name: self.strings.intern(&record.phase),
                    attributes: self.strings.intern(&detail.unwrap_or_default()),
                    file,
                });
            }
        }
        self.warn_of_loss(path, lost, "host phases or lines of them were dropped or unreadable");
        Ok(())
    }

    /// The text of `path`, unless it has been read already.
    fn open(&mut self, path: &Path) -> Result<Option<Vec<u8>>, ReadError> {
        let real = path.canonicalize().map_err(|error| ReadError::io(path, &error))?;
        if !self.seen.insert(real) {
            return Ok(None);
        }
        self.files.push(path.to_owned());
        Ok(Some(read_text(path)?.into_bytes()))
    }

    fn warn_of_loss(&mut self, path: &Path, count: u64, what: &str) {
        if count > 0 {
            let message = format!("{}: {count} {what}", path.display());
            self.notes.push(Note::warning(Code::LostHostSpans, message));
        }
    }
}

/// Sorts `spans`, parents first, and removes those that several files repeat.
pub(super) fn tidy(spans: &mut Vec<LoggedSpan>) {
    tidy_by(spans, |_| ());
}

/// As [`tidy`], where spans with the same name and times are still different if their `subject` is.
pub(super) fn tidy_by<T: Ord>(spans: &mut Vec<LoggedSpan>, subject: impl Fn(&LoggedSpan) -> T) {
    let key = |it: &LoggedSpan| {
        (it.span.start, std::cmp::Reverse(it.span.end), it.name, it.tid, subject(it))
    };
    // A copy that kept its attributes wins over one that lost them.
    spans.sort_by_cached_key(|it| (key(it), it.attributes == Sym::default()));
    spans.dedup_by_key(|it| key(it));
}
