//! Which records are the intervals in which a rank communicates.

use super::trace::{Class, Layer, RecordId, Trace};

/// Whether `record` is the interval in which a rank communicates.
pub(super) fn is_communication(trace: &Trace, record: RecordId) -> bool {
    let name = trace.name(record);
    match (trace.records[record].class, trace.row(record).layer) {
        (Class::DeviceWork, _) => trace.records[record].is_collective,
        (_, Layer::Host | Layer::Transfers) => {
            name.starts_with("gloo:") || (name == "c10d::send" && trace.has_gloo_transfers)
        }
        _ => hccl_name(trace, record).is_some(),
    }
}

/// The parts of an HCCL collective's name, `hcom_<op>_<group>_<number>_<iteration>`.
pub(super) struct HcclName<'a> {
    /// Without the numbers.
    pub(super) kernel: &'a str,
    /// The last digits of a hash of the group's name.
    pub(super) group: &'a str,
    pub(super) number: u64,
}

/// Only the communication process shows a collective's whole interval. Streams repeat the name.
pub(super) fn hccl_name(trace: &Trace, record: RecordId) -> Option<HcclName<'_>> {
    let name = Some(trace.name(record)).filter(|name| name.starts_with("hcom_"))?;
    let process = trace.process_name(trace.row(record).thread.pid);
    let mut parts = name.rsplitn(4, '_');
    let (iteration, number): (u32, u32) =
        (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    let (group, kernel) = (parts.next()?, parts.next()?.trim_end_matches('_'));
    let number = u64::from(iteration) << 32 | u64::from(number);
    matches!(process, "HCCL" | "Communication").then_some(HcclName { kernel, group, number })
}
