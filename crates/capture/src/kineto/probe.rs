//! What a file says about itself, found by searching its text instead of parsing its events.

use std::path::Path;

use memchr::memmem;
use swimlane_clock::{Span, Ticks};

use super::json::{self, RawJson};
use super::names;
use crate::discover::identity::{Identity, Probe, Process};
use crate::discover::path_hints::{name, run_folder};
use crate::discover::walk::Search;
use crate::events::distributed::DistributedInfo;
use crate::input::{TextStream, text_head};

/// Top-level keys that only Kineto writes.
const KINETO_KEYS: [&str; 3] = ["deviceProperties", "distributedInfo", "baseTimeNanoseconds"];
/// Categories that only PyTorch's profilers write.
const CATEGORIES: [&str; 8] = [
    "cpu_op",
    "cuda_runtime",
    "enqueue",
    "gpu_memcpy",
    "kernel",
    "Operator",
    "python_function",
    "user_annotation",
];
/// The category of kernels, as it is and as it was until 2022, and an argument of Ascend's.
const DEVICE_WORK: [&str; 3] = ["\"kernel\"", "\"Kernel\"", "\"Task Type\""];
/// A whole file is searched in pieces of this size.
const PIECE_BYTES: usize = 16 << 20;
/// More than the `distributedInfo` of any job takes.
const OVERLAP_BYTES: usize = 2 << 20;

/// Who wrote a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    Kineto,
    /// `trace_view.json`: a bare array, whose device events have no category.
    Ascend,
    /// The JSON that JAX writes beside an XSpace file. Its times count from the profiler's start.
    Jax,
}

/// What the start of a file shows it to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum FileKind {
    Trace(Dialect),
    /// Events with quoted times and no sign of PyTorch. Ascend's lower-level tool writes these too.
    MaybeAscend,
    /// The output of this tool or of simpler's converter.
    Converted,
    Other,
}

pub(super) fn probe(path: &Path, search: &Search<'_>) -> Probe {
    let (is_given, is_named_as_trace) = (search.is_given(path), names::is_named_as_trace(path));
    let folder = path.parent().unwrap_or(path);
    let has_xplane =
        |prefix: &str| search.files_in(folder, prefix).any(|it| name(it).ends_with(".xplane.pb"));
    // JAX writes each capture a second time as JSON, with less in it.
    if name(path)
        .strip_suffix(".trace.json")
        .is_some_and(|stem| has_xplane(&format!("{stem}.xplane.pb")))
    {
        return Probe::Unusable("it repeats the xplane file beside it, which is read instead");
    }
    let head = text_head(path);
    match kind(&head) {
        FileKind::Trace(Dialect::Jax) if has_xplane("") => {
            return Probe::Unusable(
                "it cannot be merged with the xplane files beside it, and has none",
            );
        }
        FileKind::Converted if is_given => {
            return Probe::Unusable("it is a converted trace, not a capture");
        }
        FileKind::Trace(_) => {}
        FileKind::MaybeAscend if is_given || is_named_as_trace => {}
        // To pass over a damaged trace would silently leave out its rank.
        FileKind::Other if is_named_as_trace => {}
        FileKind::Converted if is_own_output(&head) => return Probe::Other,
        FileKind::Other if values(&head, "ph").next().is_none() => return Probe::Other,
        _ => {
            return Probe::Unusable(
                "it holds trace events, but not as a supported profiler writes them",
            );
        }
    }
    let mut file = Identity { path: path.to_owned(), is_partial: true, ..Identity::default() };
    let mut signs = Signs::default();
    signs.add(&head, path);
    let (dialect, mut distributed) = (dialect(&head), signs.describe(&mut file));
    // On-demand captures write `distributedInfo` after the events.
    if dialect == Dialect::Kineto && distributed.is_none() && !search.is_glance {
        distributed = scan(&mut file);
    }
    let rank = distributed.and_then(|info| info.rank).or_else(|| names::rank(path, search));
    file.process = match dialect {
        Dialect::Jax => Process::Alone,
        _ => rank.map_or(Process::Unknown, Process::Rank),
    };
    // SGLang's merge puts each rank's coordinates before its pids, as in `[TP00] 4711`.
    file.is_merged = names::is_named_as_merged(path)
        || scalars(&head, "pid").any(|pid| pid.bare().starts_with("[TP"));
    file.run_folder = run_folder(path, |name| names::is_rank_folder(name, file.rank())).to_owned();
    Probe::Captures(vec![file])
}

/// Describes `file` from the whole of its text. One that cannot be read keeps what is known of it,
/// and fails when its window is read.
pub(super) fn scan(file: &mut Identity) -> Option<DistributedInfo> {
    file.is_partial = false;
    let path = file.path.clone();
    let (mut stream, mut text) = (TextStream::open(&path).ok()?, String::new());
    let mut signs = Signs::default();
    loop {
        // Each piece begins with the end of the one before, so nothing is lost at their seam.
        text.drain(..text.floor_char_boundary(text.len().saturating_sub(OVERLAP_BYTES)));
        let has_more = stream.append(&mut text, PIECE_BYTES).ok()?;
        signs.add(&text, &path);
        if !has_more {
            return signs.describe(file);
        }
    }
}

/// Who wrote the trace that begins with `head`.
pub(super) fn dialect(head: &str) -> Dialect {
    match kind(head) {
        FileKind::Trace(dialect) => dialect,
        FileKind::MaybeAscend => Dialect::Ascend,
        FileKind::Converted | FileKind::Other => Dialect::Kineto,
    }
}

fn kind(head: &str) -> FileKind {
    let has = |key| values(head, key).next().is_some();
    let has_torch_events = || scalars(head, "cat").any(|cat| CATEGORIES.contains(&cat.bare()));
    match head.trim_ascii_start().bytes().next() {
        Some(b'{') if KINETO_KEYS.into_iter().any(has) => FileKind::Trace(Dialect::Kineto),
        Some(b'{') if !has("traceEvents") => FileKind::Other,
        Some(b'{') if scalars(head, "name").any(|name| is_view(name.bare())) => FileKind::Converted,
        Some(b'{') if has("highres-ticks") => FileKind::Trace(Dialect::Jax),
        Some(b'{') if has("schemaVersion") || has_torch_events() => {
            FileKind::Trace(Dialect::Kineto)
        }
        Some(b'[') if !has("ph") => FileKind::Other,
        Some(b'[') if has_torch_events() => FileKind::Trace(Dialect::Ascend),
        Some(b'[') if values(head, "ts").any(|ts| ts.starts_with('"')) => FileKind::MaybeAscend,
        _ => FileKind::Other,
    }
}

/// Whether `name` is that of a process in a converted trace, such as `rank0 / Host`.
fn is_view(name: &str) -> bool {
    let (owner, view) = name.rsplit_once(" / ").unwrap_or(("", name));
    owner.contains("rank") || swimlane_model::View::ALL.iter().any(|known| known.name() == view)
}

/// This tool and simpler's converter name their processes in a category that no other tool uses.
fn is_own_output(head: &str) -> bool {
    scalars(head, "cat").any(|category| category.bare() == "__metadata")
}

/// What the pieces of a file that have been searched show. Searching one twice changes nothing.
#[derive(Default)]
struct Signs {
    stated_host: Option<String>,
    host_from_path: Option<String>,
    base: Option<i64>,
    /// The range of the events' starts, without the base.
    starts: Option<Span<i64>>,
    steps: Option<Span<i64>>,
    has_device_work: bool,
    distributed: Option<DistributedInfo>,
}

impl Signs {
    fn add(&mut self, text: &str, path: &Path) {
        let has_pid = |pid| scalars(text, "pid").any(|own| own.integer() == Some(pid));
        let stated_host = || scalars(text, "host_name").next().and_then(json::host_name);
        self.stated_host = self.stated_host.take().or_else(stated_host);
        self.host_from_path = self.host_from_path.take().or_else(|| names::host(path, has_pid));
        self.base =
            self.base.or_else(|| scalars(text, "baseTimeNanoseconds").find_map(RawJson::whole));

        let point = |at| Span::new(at, at);
        let starts = scalars(text, "ts").filter_map(RawJson::nanoseconds).filter(|&ts| ts > 0);
        self.starts = starts.map(point).chain(self.starts).reduce(Span::hull);
        let step = |at| scalar(&text[at..])?.bare().split_once('#')?.1.parse::<i64>().ok();
        let steps = memmem::find_iter(text.as_bytes(), b"\"ProfilerStep#").filter_map(step);
        self.steps = steps.map(point).chain(self.steps).reduce(Span::hull);

        self.has_device_work = self.has_device_work
            || DEVICE_WORK
                .iter()
                .any(|sign| memmem::find(text.as_bytes(), sign.as_bytes()).is_some());
        let distributed = || values(text, "distributedInfo").next().and_then(place_in_job);
        self.distributed = self.distributed.take().or_else(distributed);
    }

    fn describe(self, file: &mut Identity) -> Option<DistributedInfo> {
        file.times = self.starts.map(|Span { start, end }| {
            let base = json::base_to_add(Ticks(start), self.base.unwrap_or(0).max(0));
            Span::new(Ticks(start.saturating_add(base)), Ticks(end.saturating_add(base)))
        });
        file.host = self.stated_host.or(self.host_from_path);
        file.has_device_work = self.has_device_work;
        file.steps = self.steps.map(|steps| steps.start..=steps.end);
        file.world_size = self.distributed.as_ref().and_then(|info| info.world_size);
        file.backend = self.distributed.as_ref().and_then(|info| info.backend.clone());
        self.distributed
    }
}

/// The `distributedInfo` at the start of `text`. Its groups are passed over if they come last: in a
/// large job they list every rank, and each shard of a digest probes every file.
fn place_in_job(text: &str) -> Option<DistributedInfo> {
    let before_groups = text.split_once("\"pg_config\"").map(|(before, _)| before);
    let short =
        before_groups.and_then(|it| json::leading_value(&format!("{it}\"pg_config\": []}}")));
    let is_enough =
        |it: &DistributedInfo| it.rank.and(it.world_size).is_some() && it.backend.is_some();
    short.filter(is_enough).or_else(|| json::leading_value(text))
}

/// The rest of the text after each `"key":`, at any depth.
fn values<'a>(text: &'a str, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let quoted = format!("\"{key}\"");
    let length = quoted.len();
    memmem::find_iter(text.as_bytes(), &quoted).into_owned().filter_map(move |at| {
        Some(text[at + length..].trim_ascii_start().strip_prefix(':')?.trim_ascii_start())
    })
}

fn scalars<'a>(text: &'a str, key: &str) -> impl Iterator<Item = RawJson<'a>> + use<'a> {
    values(text, key).filter_map(scalar)
}

/// The short value at the start of `text`, unless it may have been cut.
fn scalar(text: &str) -> Option<RawJson<'_>> {
    const MAX_LENGTH: usize = 300;
    json::leading(&text[..text.floor_char_boundary(MAX_LENGTH)])
}
