//! What a file says about itself, found by searching its text instead of parsing its events.

use std::ops::RangeInclusive;
use std::path::Path;

use memchr::memmem;

use crate::kineto::distributed::Distributed;
use crate::kineto::json::{self, Raw};
use crate::kineto::{Dialect, paths};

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

/// What the start of a file shows it to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Trace(Dialect),
    /// Events with quoted times and no sign of PyTorch. Ascend's lower-level tool writes these too.
    MaybeAscend,
    /// The output of this tool or of simpler's converter.
    Converted,
    Other,
}

pub(super) fn kind(head: &[u8]) -> Kind {
    let has = |key| values(head, key).next().is_some();
    let has_torch_events = || scalars(head, "cat").any(|cat| CATEGORIES.contains(&cat.bare()));
    match head.trim_ascii_start().first() {
        Some(b'{') if KINETO_KEYS.into_iter().any(has) => Kind::Trace(Dialect::Kineto),
        Some(b'{') if !has("traceEvents") => Kind::Other,
        Some(b'{') if scalars(head, "name").any(|name| is_view(name.bare())) => Kind::Converted,
        Some(b'{') if has("highres-ticks") => Kind::Trace(Dialect::Jax),
        Some(b'{') if has("schemaVersion") || has_torch_events() => Kind::Trace(Dialect::Kineto),
        Some(b'[') if !has("ph") => Kind::Other,
        Some(b'[') if has_torch_events() => Kind::Trace(Dialect::Ascend),
        Some(b'[') if values(head, "ts").any(|ts| ts.starts_with(b"\"")) => Kind::MaybeAscend,
        _ => Kind::Other,
    }
}

/// Whether `name` is that of a process in a converted trace, such as `rank0 / Host`.
fn is_view(name: &str) -> bool {
    let (owner, view) = name.rsplit_once(" / ").unwrap_or(("", name));
    owner.contains("rank") || swimlane_model::View::ALL.iter().any(|known| known.name() == view)
}

/// The identity of a trace, as far as the text that was searched shows it.
#[derive(Clone, Debug, Default)]
pub(super) struct Header {
    pub(super) distributed: Option<Distributed>,
    pub(super) host: Option<String>,
    /// The first and last start of an event, in nanoseconds.
    pub(super) times: Option<RangeInclusive<i64>>,
    /// The least and greatest `N` of `ProfilerStep#N`.
    pub(super) steps: Option<RangeInclusive<i64>>,
}

impl Header {
    pub(super) fn of(path: &Path, text: &[u8]) -> Self {
        let has_pid = |pid| scalars(text, "pid").any(|own| own.integer() == Some(pid));
        let host = scalars(text, "host_name").next().and_then(json::host_name);
        let base = scalars(text, "baseTimeNanoseconds").find_map(Raw::whole).unwrap_or(0);
        let times = scalars(text, "ts").filter_map(Raw::nanoseconds).filter(|&ts| ts > 0);
        let step = |at| scalar(&text[at..])?.bare().split_once('#')?.1.parse().ok();
        Self {
            distributed: values(text, "distributedInfo").next().and_then(json::leading_value),
            host: host.or_else(|| paths::host(path, has_pid)),
            times: range(times.map(|ts| ts.saturating_add(base.max(0)))),
            steps: range(memmem::find_iter(text, b"\"ProfilerStep#").filter_map(step)),
        }
    }
}

fn range(values: impl Iterator<Item = i64>) -> Option<RangeInclusive<i64>> {
    let ends = values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    ends.map(|(least, greatest)| least..=greatest)
}

/// The rest of the text after each `"key":`, at any depth.
fn values<'a>(text: &'a [u8], key: &str) -> impl Iterator<Item = &'a [u8]> + use<'a> {
    let quoted = format!("\"{key}\"");
    let length = quoted.len();
    memmem::find_iter(text, &quoted).into_owned().filter_map(move |at| {
        Some(text[at + length..].trim_ascii_start().strip_prefix(b":")?.trim_ascii_start())
    })
}

fn scalars<'a>(text: &'a [u8], key: &str) -> impl Iterator<Item = Raw<'a>> + use<'a> {
    values(text, key).filter_map(scalar)
}

/// The short value at the start of `text`. One that ends with the text may have been cut.
fn scalar(text: &[u8]) -> Option<Raw<'_>> {
    const MAX_LENGTH: usize = 300;
    let text = &text[..text.len().min(MAX_LENGTH)];
    let mut stream = serde_json::Deserializer::from_slice(text).into_iter();
    stream.next()?.ok().filter(|_| stream.byte_offset() < text.len())
}
