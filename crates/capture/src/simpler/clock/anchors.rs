//! `metadata.clock_anchors`: readings of the device's counter, each bracketed by the host's clock.

use serde_json::Value;
use swimlane_clock::words::precisely;
use swimlane_clock::{Anchor, Rate, Span, Ticks};
use swimlane_model::{Anchors, Uncalibrated};

use super::{problem, ticks_up};
use crate::simpler::content::{Metadata, Number};

const OPENING: &str = "pre_host_orchestration";
const CLOSING: &str = "post_device_execution";
const AGAIN: &str = "Capture again";

fn fail<T>(cause: impl Into<String>, remedy: &str) -> Result<T, Uncalibrated> {
    Err(problem(cause, remedy))
}

/// The usable samples, or nothing if the runtime took none.
pub(in crate::simpler) fn read(
    metadata: &Metadata,
    rate: Rate,
) -> Option<Result<Anchors, Uncalibrated>> {
    let object = serde_json::from_str(metadata.clock_anchors.as_ref()?.get()).unwrap_or_default();
    let host_step = metadata.host_timestamp_quantization_ns.unwrap_or_default();
    Some(parse(&object, host_step.0.cast_signed(), rate))
}

fn parse(object: &Value, host_step: i64, rate: Rate) -> Result<Anchors, Uncalibrated> {
    const RESTORE: &str = "Restore the file as it was written";
    const UPGRADE: &str = "Upgrade swimlane-merge";
    if host_step < 0 {
        return fail(format!("its host_timestamp_quantization_ns is {host_step}"), RESTORE);
    }
    if !object.is_object() {
        return fail("its clock_anchors is not an object", RESTORE);
    }
    let Some(samples) = object["samples"].as_array() else {
        return fail("its clock_anchors has no list of samples", RESTORE);
    };
    let unit = &object["device_timestamp_unit"];
    if unit != "syscnt_cycles" {
        return fail(format!("its anchors have the unknown device_timestamp_unit {unit}"), UPGRADE);
    }
    let device_step = match &object["raw_device_timestamp_unit"] {
        unit if unit.is_null() || unit == "syscnt_cycles" => 0,
        unit if unit == "device_uptime_us" => ticks_up(rate, 1000),
        unit => {
            let cause = format!("its anchors have the unknown raw_device_timestamp_unit {unit}");
            return fail(cause, UPGRADE);
        }
    };
    let usable_at = |position: &str, role: &str| {
        let taken = || samples.iter().filter(|sample| sample["position"] == position);
        let usable: Vec<_> = taken().filter_map(|it| sample(it, host_step, device_step)).collect();
        if usable.is_empty() {
            let stage = taken().find_map(|sample| sample["error"]["stage"].as_str());
            let why = stage.map(|stage| format!(": {stage} failed")).unwrap_or_default();
            return fail(format!("it has no usable {role} anchor ({position}{why})"), AGAIN);
        }
        Ok(usable)
    };
    let (opening, closing) = (usable_at(OPENING, "opening")?, usable_at(CLOSING, "closing")?);
    let anchors = Anchors { opening, closing };
    if let Some((first, last)) = best(&anchors) {
        let middle = |span: Span| span.start.plus(span.length() / 2);
        if middle(last.host) <= middle(first.host) {
            return fail("its closing anchor is not after its opening one on the host", AGAIN);
        }
        if last.device.start <= first.device.start {
            return fail("its closing anchor is not after its opening one on the device", AGAIN);
        }
    }
    Ok(anchors)
}

/// The sample as an anchor, if it is usable. Each clock may have been cut to its step.
fn sample(sample: &Value, host_step: i64, device_step: i64) -> Option<Anchor> {
    let number = |key: &str| serde_json::from_value::<Number>(sample[key].clone()).ok();
    let succeeded = match &sample["error"] {
        Value::Object(error) => error.is_empty(),
        error => error.is_null() || error == 0 || error == "",
    };
    let numbered = number("sample_idx").is_none_or(|index| index.0.cast_signed() >= 0);
    let (before, after) = (number("host_before_ns")?.stamp()?, number("host_after_ns")?.stamp()?);
    let reading = number("device_cycles")?.stamp()?;
    let widen = |start: Ticks, end: Ticks, step: i64| {
        Span::new(start.plus(-step).max(Ticks(0)), end.plus(step).min(Ticks::MAX))
    };
    (succeeded && numbered && before <= after).then(|| Anchor {
        host: widen(before, after, host_step),
        device: widen(reading, reading, device_step).hull(Span::new(reading, reading.plus(1))),
    })
}

/// The opening and the closing sample with the shortest round trips.
pub(in crate::simpler) fn best(anchors: &Anchors) -> Option<(Anchor, Anchor)> {
    let best = |samples: &[Anchor]| samples.iter().min_by_key(|it| it.host.length()).copied();
    best(&anchors.opening).zip(best(&anchors.closing))
}

/// The readings from the first sample to the last.
pub(in crate::simpler) fn coverage(anchors: &Anchors) -> Option<Span> {
    anchors.opening.iter().chain(&anchors.closing).map(|it| it.device).reduce(Span::hull)
}

/// By how many ticks the records at `extent` stick out of the anchors, unless that is so far that
/// the anchors cannot be of the same run.
pub(in crate::simpler) fn overhang(
    anchors: &Anchors,
    extent: Span,
    rate: Rate,
) -> Result<i64, Uncalibrated> {
    let Some(covered) = coverage(anchors) else { return Ok(0) };
    let overhang = (covered.start - extent.start).max(extent.end - covered.end).max(0);
    if extent.end < covered.start || covered.end < extent.start || overhang > covered.length() {
        let cause = format!(
            "its records lie up to {} outside its anchors, which span {}",
            precisely(rate.ns(overhang)),
            precisely(rate.ns(covered.length())),
        );
        return fail(cause, AGAIN);
    }
    Ok(overhang)
}
