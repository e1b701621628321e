//! NCCL's calls, which are NVTX ranges on the host.
//!
//! A call launches its own kernel, unless it is made between `ncclGroupStart` and `ncclGroupEnd`.
//! The outermost `ncclGroupEnd` then launches one for all. A range's *payload* names its
//! communicator, but is exported only on request, as JSON or as bytes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use rusqlite::Row;
use rusqlite::types::ValueRef;
use serde::Deserialize;
use swimlane_model::{Code, Note, Operation, Shares, Totals};

use super::session::NVTX;
use crate::ReadError;
use crate::call_names::operation;
use crate::events::call_args::CallArgs;
use crate::events::trace::{RecordId, Trace};
use crate::sqlite::{Database, Queried, text};

const NO_PAYLOADS: &str = "the export does not name NCCL's communicators, so calls are matched as if \
                           there were only one. Export with `--include-json true`, from NCCL 2.26 on";

#[derive(Clone, Copy, Default, Deserialize)]
pub(super) struct Payload {
    #[serde(rename = "NCCL communicator ID")]
    communicator: Option<u64>,
    #[serde(rename = "Message size [bytes]")]
    bytes: Option<u64>,
    /// A position in the communicator.
    #[serde(rename = "Peer rank", alias = "Root")]
    peer_or_root: Option<u32>,
}

/// How to read the payloads of a file.
pub(super) struct Payloads {
    /// The two columns that may hold one.
    pub(super) columns: String,
    /// Where each field lies in the bytes, by the id of their schema and the field's name.
    offsets: BTreeMap<(u64, String), usize>,
}

impl Payloads {
    pub(super) fn read(database: &Database<'_>) -> Result<Self, ReadError> {
        let columns = ["jsonText", "binaryData"]
            .map(|column| if database.has_column(NVTX, column) { column } else { "NULL" });
        let fields = "schemaId, name, ifnull(offset, 0)";
        let offsets = database.collect("NVTX_PAYLOAD_SCHEMA_ENTRIES", fields, |row| {
            Ok(row.get(0).ok().zip(text(row, 1)?).zip(row.get(2).ok()))
        })?;
        Ok(Self { columns: columns.join(", "), offsets })
    }

    /// The payload of `row`, whose two columns begin at `first`.
    pub(super) fn of(&self, row: &Row<'_>, first: usize) -> Queried<Payload> {
        let payload = match (row.get_ref(first)?, row.get_ref(first + 1)?) {
            (ValueRef::Text(json), _) => serde_json::from_slice(json).ok(),
            (_, ValueRef::Blob(bytes)) => self.decode(bytes),
            _ => None,
        };
        Ok(payload.unwrap_or_default())
    }

    /// The bytes begin with four numbers: a domain, a schema, the fields' size and where they start.
    fn decode(&self, bytes: &[u8]) -> Option<Payload> {
        let number = |at: usize| Some(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
        let (schema, start) = (number(8)?, usize::try_from(number(24)?).ok()?);
        let place = |name: &str| start.checked_add(*self.offsets.get(&(schema, name.to_owned()))?);
        let position = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
        Some(Payload {
            communicator: place("NCCL communicator ID").and_then(number),
            bytes: place("Message size [bytes]").and_then(number),
            peer_or_root: place("Peer rank").or_else(|| place("Root")).and_then(position),
        })
    }
}

/// What one thread has begun and not yet launched.
#[derive(Default)]
struct Batch {
    depth: usize,
    items: Vec<(RecordId, CallArgs)>,
    /// PyTorch's last mark of an all-to-all, which it carries out as sends and receives.
    all_to_all: Option<RecordId>,
}

/// Gives `trace` the arguments of the calls among `ranges`.
pub(super) fn add_calls(trace: &mut Trace, mut ranges: Vec<(RecordId, Payload)>) {
    let span = |record: RecordId| trace.records[record].span;
    ranges.sort_by_key(|&(record, _)| (span(record).start, Reverse(span(record).end)));
    let (mut batches, mut calls) = (BTreeMap::<_, Batch>::new(), Vec::new());
    for (record, payload) in ranges {
        let batch = batches.entry(trace.records[record].row).or_default();
        match trace.name(record) {
            "nccl:all_to_all" => batch.all_to_all = Some(record),
            "ncclGroupStart" => batch.depth += 1,
            "ncclGroupEnd" if batch.depth > 1 => batch.depth -= 1,
            "ncclGroupEnd" => {
                let Batch { items, all_to_all, .. } = std::mem::take(batch);
                let is_marked = all_to_all.is_some_and(|mark| span(mark).contains(span(record)));
                match as_all_to_all(&items, is_marked) {
                    Some(whole) => calls.push((record, whole)),
                    None if items.is_empty() => {}
                    None => {
                        let closer =
                            CallArgs { is_batch: true, is_from_nccl: true, ..CallArgs::default() };
                        calls.extend(items.into_iter().chain([(record, closer)]));
                    }
                }
            }
            name => {
                let call = arguments(name, payload).map(|args| (record, args));
                if batch.depth > 0 { batch.items.extend(call) } else { calls.extend(call) }
            }
        }
    }
    if calls.iter().any(|(_, args)| args.operation.is_some() && args.group.is_none()) {
        trace.notes.push(Note::warning(Code::NoCommunicators, NO_PAYLOADS));
    }
    trace.call_args.extend(calls);
}

fn arguments(name: &str, payload: Payload) -> Option<CallArgs> {
    let function = name.strip_prefix("nccl")?;
    let operation = operation(if function == "Bcast" { "broadcast" } else { function })?;
    Some(CallArgs {
        operation: Some(operation),
        is_from_nccl: true,
        group: payload.communicator.map(|id| format!("{id:x}")),
        elements: payload.bytes,
        bytes: payload.bytes,
        // A position names a rank only together with the communicator's members, which no payload has.
        root: payload.peer_or_root.filter(|_| payload.communicator.is_some()),
        shares: Shares::Even,
        ..CallArgs::default()
    })
}

/// The one call that `items` make, if they send to every member and receive from every member.
fn as_all_to_all(items: &[(RecordId, CallArgs)], is_marked: bool) -> Option<CallArgs> {
    let (_, first) = items.first()?;
    let of_kind = |kind| {
        let own = items.iter().map(|(_, args)| args).filter(|args| args.operation == Some(kind));
        own.sorted_by_key(|args| args.root).collect_vec()
    };
    let [sends, receives] = [Operation::Send, Operation::Receive].map(of_kind);
    let reaches_all = |calls: &[&CallArgs]| {
        calls.len() * 2 == items.len()
            && calls.iter().zip(0..).all(|(args, position)| {
                args.root == Some(position) && args.bytes > Some(0) && args.group == first.group
            })
    };
    let shares = match sends.iter().map(|args| args.bytes).collect::<Option<_>>() {
        Some(sent) if sends.len() > 1 && reaches_all(&sends) && reaches_all(&receives) => {
            Shares::Sent(sent)
        }
        None if is_marked => Shares::Unknown,
        _ => return None,
    };
    let total =
        |calls: &[&CallArgs]| calls.iter().try_fold(0, |sum, it| it.bytes?.checked_add(sum));
    Some(CallArgs {
        operation: Some(Operation::AllToAll),
        is_from_nccl: true,
        group: first.group.clone(),
        bytes: total(&sends),
        shares,
        totals: Totals::of(total(&sends), total(&receives)).filter(|_| !receives.is_empty()),
        ..CallArgs::default()
    })
}
