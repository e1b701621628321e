//! HCCL collectives, which Ascend's profiler names `hcom_<op>_<group>_<number>_<iteration>`.

use super::args::{Splits, operation};
use super::call::{Call, Group, Library, RankCalls};
use crate::collective::Operation;
use crate::kineto::convert::Analysed;
use crate::kineto::trace::{RecordId, Trace};

/// The parts of a collective's name.
pub(in crate::kineto) struct HcclName<'a> {
    /// Without the numbers.
    pub(in crate::kineto) kernel: &'a str,
    /// The last digits of a hash of the group's name.
    group: &'a str,
    number: u64,
}

/// Only the communication process shows a collective's whole interval. Streams repeat the name.
pub(in crate::kineto) fn hccl_name(trace: &Trace, record: RecordId) -> Option<HcclName<'_>> {
    let name = Some(trace.name(record)).filter(|name| name.starts_with("hcom_"))?;
    let process = trace.process_name(trace.row(record).thread.pid);
    let mut parts = name.rsplitn(4, '_');
    let (iteration, number): (u32, u32) =
        (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    let (group, kernel) = (parts.next()?, parts.next()?.trim_end_matches('_'));
    let number = u64::from(iteration) << 32 | u64::from(number);
    matches!(process, "HCCL" | "Communication").then_some(HcclName { kernel, group, number })
}

pub(super) fn add_calls(of: &Analysed<'_>, calls: &mut RankCalls) {
    use Operation::{AllGather, AllReduce, AllToAll, Barrier, ReduceScatter};
    for &record in of.tasks.records() {
        let Some(name) = hccl_name(of.trace, record) else { continue };
        let task = of.tasks.task(record);
        calls.waits.extend(task);
        let function = name.kernel.split('_').nth(1).unwrap_or_default();
        // Neither roots, nor peers, nor the shares of an `alltoallv` are recorded.
        let known = operation(function).filter(|operation| {
            matches!(operation, AllReduce | AllGather | ReduceScatter | AllToAll | Barrier)
                && !function.ends_with(['v', 'V'])
        });
        let Some(operation) = known else {
            calls.give_up("the trace does not say who sent data to whom");
            continue;
        };
        let issued = of.trace.records[of.arrows.launch(record).unwrap_or(record)].span.start;
        let group =
            Group { library: Library::Hccl, name: Some(name.group.to_owned()), ranks: None };
        calls.collectives.entry(group).or_default().push(Call {
            number: Some(name.number),
            elements: of.trace.call_args.get(&record).and_then(|args| args.elements),
            splits: Splits::NoneEmpty,
            ..Call::new(operation, task, issued)
        });
    }
}
