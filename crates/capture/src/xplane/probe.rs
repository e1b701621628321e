//! What a file is and when it was recorded, found without reading its events.
//!
//! A process writes `<logdir>/plugins/profile/<time>/<host>.xplane.pb` for each profiling window.
//! Processes that share a host need a logdir each, such as `run/proc0`.

use std::fs::File;
use std::io::{BufReader, Cursor, Read, Seek, SeekFrom};
use std::path::Path;

use prost::Message;
use prost::bytes::Bytes;
use swimlane_clock::Span;

use super::clock::{ENVIRONMENT_PLANE, profiling_window};
use super::wire::{Event, Plane, Space, find_stat, is_converted_as_text, text};
use crate::discover::identity::{Identity, Probe, Process};
use crate::discover::path_hints::{name, process_number};
use crate::discover::walk::Search;
use crate::input::{read_bytes, read_head};

const PLANE_TAG: u8 = 0x0a;
const HOSTNAME_TAG: u8 = 0x22;
/// Enough for a plane's length, its id and the start of its name.
const PLANE_HEAD_BYTES: u64 = 64;
/// The fields that are read whole are a few dozen bytes long.
const MAX_SMALL_FIELD: u64 = 1 << 20;
/// JAX numbers the CPU devices of process `p` from `p` times this.
const CPU_DEVICES_PER_PROCESS: u64 = 2048;

/// What the outline of a file says. A damaged file says little here, and fails when it is read.
#[derive(Debug, Default)]
struct Outline {
    window: Option<Span>,
    host: Option<String>,
    has_devices: bool,
}

pub(super) fn probe(path: &Path, search: &Search<'_>) -> Probe {
    let name = name(path);
    // The usual name is enough, so that a damaged file is reported rather than passed over.
    let may_be_renamed = search.is_given(path) || name.ends_with(".pb");
    if !(name.ends_with(".xplane.pb") || may_be_renamed && is_xspace(path)) {
        return Probe::Other;
    }
    let stem = name.split_once(".xplane").map_or(name, |(stem, _)| stem);
    let folder = path.parent().unwrap_or(path);
    let is_session = folder.parent().is_some_and(|above| above.ends_with("plugins/profile"));
    let logdir = folder.ancestors().nth(3).filter(|_| is_session).unwrap_or(folder);
    let Outline { window, host, .. } = Outline::of(path);
    Probe::Captures(vec![Identity {
        session: is_session.then(|| folder.to_owned()),
        process: Process::Named(logdir.join(stem)),
        host: host.or_else(|| is_session.then(|| stem.to_owned())),
        times: window,
        has_exact_times: true,
        ..Identity::new(path, process_number(logdir).and(logdir.parent()).unwrap_or(logdir))
    }])
}

/// Whether `path` begins as an XSpace does: with a plane that has one of the usual names.
fn is_xspace(path: &Path) -> bool {
    let head = read_head(path);
    let Some((&PLANE_TAG, mut rest)) = head.split_first() else { return false };
    let names = ["/host:", "/device:", ENVIRONMENT_PLANE];
    if is_converted_as_text(&head) {
        return names.iter().any(|name| text(&head).contains(name));
    }
    let name = varint(&mut rest).and_then(|_| plane_name(rest));
    name.is_some_and(|name| names.iter().any(|usual| name.starts_with(usual.as_bytes())))
}

impl Outline {
    fn of(path: &Path) -> Self {
        let mut outline = Self::default();
        if let Ok(file) = File::open(path)
            && outline.scan(BufReader::new(file)).is_none()
            && let Ok(unzipped) = read_bytes(path)
        {
            outline.scan(Cursor::new(unzipped));
        }
        outline
    }

    /// Hops over the top-level fields, since a file can be gigabytes and the times come last.
    fn scan(&mut self, mut file: impl Read + Seek) -> Option<()> {
        while let Some(tag) = byte(&mut file) {
            // Every field of an XSpace is length-delimited.
            let length = varint(&mut file).filter(|_| tag & 7 == 2)?;
            let start = file.stream_position().ok()?;
            let mut field = Vec::new();
            let mut read_up_to = |limit: u64, field: &mut Vec<u8>| {
                file.by_ref().take(length.min(limit) - field.len() as u64).read_to_end(field).ok()
            };
            read_up_to(PLANE_HEAD_BYTES, &mut field)?;
            let name = plane_name(&field).filter(|_| tag == PLANE_TAG).unwrap_or_default();
            self.has_devices |= name.starts_with(b"/device:");
            if name.starts_with(ENVIRONMENT_PLANE.as_bytes()) {
                read_up_to(MAX_SMALL_FIELD, &mut field)?;
                self.window = profiling_window(&Plane::decode(Bytes::from(field)).ok()?);
            } else if tag == HOSTNAME_TAG && self.host.is_none() {
                read_up_to(MAX_SMALL_FIELD, &mut field)?;
                self.host = host_name(&text(&field));
            }
            let next = start.checked_add(length)?;
            let gap = next.checked_sub(file.stream_position().ok()?)?;
            file.seek(SeekFrom::Current(i64::try_from(gap).ok()?)).ok()?;
        }
        Some(())
    }
}

/// The process that ran a file's first XLA op on the CPU backend. This reads the whole file.
pub(super) fn cpu_process(path: &Path) -> Option<u32> {
    if Outline::of(path).has_devices {
        return None;
    }
    let ordinal = Space::read(path).ok()?.planes.iter().find_map(|plane| {
        let (op, ordinal) = (plane.stat_id("hlo_op")?, plane.stat_id("device_ordinal")?);
        plane.lines.iter().flat_map(|line| &line.events).find_map(|event| {
            let stats = Event::decode(event.clone()).ok()?.stats;
            find_stat(&stats, op).and(find_stat(&stats, ordinal))?.id()
        })
    })?;
    u32::try_from(ordinal / CPU_DEVICES_PER_PROCESS).ok()
}

/// A recorded host name without its port: two servers on one host share its clock.
fn host_name(recorded: &str) -> Option<String> {
    let host = match recorded.rsplit_once(':') {
        Some((host, port))
            if port.parse::<u16>().is_ok() && (host.ends_with(']') || !host.contains(':')) =>
        {
            host
        }
        _ => recorded,
    };
    (!host.is_empty()).then(|| host.to_owned())
}

/// What follows the header of the name of a plane that begins with `head`.
fn plane_name(mut head: &[u8]) -> Option<&[u8]> {
    const ID_TAG: u8 = 0x08;
    const NAME_TAG: u8 = 0x12;
    let mut tag = byte(&mut head)?;
    if tag == ID_TAG {
        varint(&mut head)?;
        tag = byte(&mut head)?;
    }
    varint(&mut head).filter(|_| tag == NAME_TAG).map(|_| head)
}

fn byte(input: &mut impl Read) -> Option<u8> {
    let mut byte = [0];
    input.read_exact(&mut byte).ok().map(|()| byte[0])
}

fn varint(input: &mut impl Read) -> Option<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = byte(input)?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_no_part_of_a_host_name() {
        for (recorded, host) in [
            ("10.0.0.7:6003", "10.0.0.7"),
            ("[fe80::1]:6003", "[fe80::1]"),
            ("fe80::1", "fe80::1"),
            ("tw003", "tw003"),
        ] {
            assert_eq!(host_name(recorded).as_deref(), Some(host));
        }
        assert_eq!(host_name(""), None);
    }
}
