//! Scalar events as TensorBoard stores them, which is how OpenXLA's platform takes metrics.

use prost::Message;

use super::Metrics;
use crate::programs::short_name;

#[derive(Message)]
struct Event {
    #[prost(double, tag = "1")]
    wall_time: f64,
    #[prost(int64, tag = "2")]
    step: i64,
    #[prost(string, optional, tag = "3")]
    file_version: Option<String>,
    #[prost(message, optional, tag = "5")]
    summary: Option<Summary>,
}

#[derive(Message)]
struct Summary {
    #[prost(message, repeated, tag = "1")]
    values: Vec<Scalar>,
}

#[derive(Message)]
struct Scalar {
    #[prost(string, tag = "1")]
    tag: String,
    /// Optional, so that a zero is written too.
    #[prost(float, optional, tag = "2")]
    simple_value: Option<f32>,
}

impl Metrics {
    /// An event file with one event for each sample, all at `wall_time` seconds since the epoch.
    pub fn tensorboard_events(&self, wall_time: f64) -> Vec<u8> {
        let mut file = Vec::new();
        let version = Some("brain.Event:2".to_owned());
        append(&mut file, &Event { wall_time, step: 0, file_version: version, summary: None });
        let all = self.programs().iter().flat_map(|one| one.series.iter().map(move |it| (one, it)));
        for (one, (name, series)) in all {
            let tag = match self.by_program[..] {
                [] => name.text.clone(),
                _ => format!("{}/{}", short_name(one.program.as_deref()), name.text),
            };
            for (step, &value) in (0..).zip(&series.samples) {
                #[expect(clippy::cast_possible_truncation, reason = "the format has seven digits")]
                let scalar = Scalar { tag: tag.clone(), simple_value: Some(value as f32) };
                let summary = Some(Summary { values: vec![scalar] });
                append(&mut file, &Event { wall_time, step, file_version: None, summary });
            }
        }
        file
    }
}

/// Appends a record: the length and the payload, each followed by its masked checksum.
fn append(file: &mut Vec<u8>, event: &Event) {
    let payload = event.encode_to_vec();
    for part in [&(payload.len() as u64).to_le_bytes()[..], &payload] {
        let checksum = crc32c::crc32c(part).rotate_right(15).wrapping_add(0xa282_ead8);
        file.extend_from_slice(part);
        file.extend_from_slice(&checksum.to_le_bytes());
    }
}
