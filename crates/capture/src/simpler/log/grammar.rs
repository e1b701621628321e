//! The `[STRACE]` records in a log, whatever else is mixed in with them.

use std::borrow::Cow;

use memchr::{memchr, memchr3, memmem};
use percent_encoding::percent_decode_str;
use swimlane_clock::{Span, Ticks};

const MARKER: &[u8] = b"[STRACE]";
const DROPS_MARKER: &[u8] = b"[HOSTLOG_DROPS]";
const ESCAPE: u8 = 0x1b;
/// The writer's limits keep a record under 500 bytes.
const MAX_RECORD_BYTES: usize = 4096;

/// One span, as a process logged it.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Record<'a> {
    pub(super) pid: u64,
    pub(super) tid: u64,
    pub(super) inv: u64,
    pub(super) name: Cow<'a, str>,
    pub(super) span: Span,
    /// `key=value` pairs, split by spaces and still escaped.
    pub(super) attributes: &'a str,
}

/// Calls `visit` with each whole record of `text`, and gives the number of torn ones.
pub(super) fn for_each_record(text: &[u8], mut visit: impl FnMut(Record<'_>)) -> u64 {
    let mut torn = 0;
    for at in memmem::find_iter(text, MARKER) {
        match body(&text[at + MARKER.len()..]).as_deref().and_then(parse) {
            Some(record) => visit(record),
            None => torn += 1,
        }
    }
    torn
}

/// Whether the logger says that it dropped lines.
pub(super) fn reports_drops(text: &[u8]) -> bool {
    memmem::find(text, DROPS_MARKER).is_some()
}

/// The text up to the end of the line or the next record's prefix, without colour codes. The
/// writer escapes brackets, so a bare one always begins something else.
fn body(rest: &[u8]) -> Option<Cow<'_, str>> {
    let mut rest = &rest[..rest.len().min(MAX_RECORD_BYTES)];
    let mut kept = Vec::new();
    loop {
        let line = &rest[..memchr3(b'\n', b'\r', b'[', rest).unwrap_or(rest.len())];
        let Some(before) = line.strip_suffix(&[ESCAPE]) else {
            // Where the text just stops, the last number may have lost digits.
            if line.len() == rest.len() && !is_whole(line) {
                return None;
            }
            if kept.is_empty() {
                return Some(String::from_utf8_lossy(line));
            }
            kept.extend_from_slice(line);
            return Some(String::from_utf8_lossy(&kept).into_owned().into());
        };
        kept.extend_from_slice(before);
        let code = &rest[line.len()..];
        rest = &code[code.iter().position(u8::is_ascii_alphabetic)? + 1..];
    }
}

/// Whether something follows the duration, which is the last of the fixed keys.
fn is_whole(line: &[u8]) -> bool {
    memmem::find(line, b" dur=").is_some_and(|at| memchr(b' ', &line[at + 1..]).is_some())
}

fn parse(body: &str) -> Option<Record<'_>> {
    let mut rest = body;
    let mut field = |key: &str| {
        let after = rest.trim_ascii_start().strip_prefix(key)?;
        let end = after.find([' ', '\t']).unwrap_or(after.len());
        rest = &after[end..];
        Some(&after[..end])
    };
    let number = |text: Option<&str>| text?.parse::<u64>().ok();
    field("v=").filter(|version| *version == "1")?;
    let (pid, tid, inv) = (number(field("pid="))?, number(field("tid="))?, number(field("inv="))?);
    field("hid=")?;
    field("depth=")?;
    let name = unescape(field("name=")?);
    let (start, length) = (number(field("ts="))?, number(field("dur="))?);
    let span = Span::new(Ticks::checked(start)?, Ticks::checked(start.checked_add(length)?)?);
    Some(Record { pid, tid, inv, name, span, attributes: rest.trim_ascii() })
}

/// The pairs in `attributes`. One that the writer cut short, as its final `~` shows, is left out.
pub(in crate::simpler) fn attributes(text: &str) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
    let whole = match text.strip_suffix('~') {
        Some(cut) => cut.rsplit_once(' ').map_or("", |(whole, _)| whole),
        None => text,
    };
    let pairs = whole.split_ascii_whitespace().filter_map(|pair| pair.split_once('='));
    pairs.map(|(key, value)| (key, unescape(value)))
}

fn unescape(text: &str) -> Cow<'_, str> {
    if text.contains('%') { percent_decode_str(text).decode_utf8_lossy() } else { text.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEAD: &str = "[STRACE] v=1 pid=8 tid=9 inv=3 hid=5c depth=1";

    /// Each record as (name, start, length, attributes), and the number of torn ones.
    fn read(text: impl AsRef<[u8]>) -> (Vec<(String, i64, i64, String)>, u64) {
        let mut records = Vec::new();
        let torn = for_each_record(text.as_ref(), |it| {
            assert_eq!((it.pid, it.tid, it.inv), (8, 9, 3));
            records.push((it.name.into(), it.span.start.0, it.span.length(), it.attributes.into()));
        });
        (records, torn)
    }

    #[test]
    fn decoration_changes_nothing() {
        let expected = (vec![("a".to_owned(), 5, 70, "k=1".to_owned())], 0);
        for text in [
            format!("{HEAD} name=a ts=5 dur=70 k=1"),
            format!("12:00:01 [mono_ns=1][T0x7f][TIMING] emit: {HEAD} name=a ts=5 dur=70 k=1\r\n"),
            format!("\x1b[1;32m{HEAD} name=\x1b[31ma\x1b[0m ts=5 dur=70 k=1\x1b[0m\n"),
            format!("{HEAD} name=a ts=5 dur=70 k=1[mono_ns=2][WARN] other: x=2\n"),
        ] {
            assert_eq!(read(&text), expected, "{text:?}");
            assert_eq!(read([b"\xff\xfd", text.as_bytes()].concat()), expected);
        }
    }

    #[test]
    fn two_records_can_share_a_line() {
        let (records, torn) =
            read(format!("{HEAD} name=a ts=5 dur=7 {HEAD} name=b%20%5B ts=6 dur=8 \n"));
        assert_eq!((records[0].0.as_str(), records[1].0.as_str(), torn), ("a", "b [", 0));
    }

    #[test]
    fn torn_records_are_counted() {
        for text in [
            format!("{HEAD} name=a ts=5\n"),
            format!("{HEAD} name=a ts=5 dur=7"),
            format!("{HEAD} name=a ts=5 dur=7Traceback\n"),
            format!("{HEAD} name=a ts=18446744073709551615 dur=7 \n"),
        ] {
            assert_eq!(read(&text), (Vec::new(), 1), "{text:?}");
        }
    }

    #[test]
    fn a_cut_attribute_is_left_out() {
        let keys = |text| attributes(text).map(|(key, _)| key).collect::<Vec<_>>();
        assert_eq!(keys("run_id=12 dispatch_id=1~"), ["run_id"]);
        assert_eq!(keys("run_id=12 dispatch_id=1"), ["run_id", "dispatch_id"]);
    }
}
