//! `metadata.clock_alignment`: the containment that simpler's converter wrote back into a capture.

use std::path::Path;

use serde::Deserialize;
use swimlane_clock::Ticks;
use swimlane_model::{Order, Statement};

use super::{RecordExtents, with_drift};
use crate::simpler::content::{Metadata, Number};

/// A range of host times for the capture's first reading.
#[derive(Clone, Copy, Debug)]
pub(in crate::simpler) struct SavedAlignment {
    reading: Ticks,
    earliest: Ticks,
    latest: Ticks,
}

#[derive(Deserialize)]
struct AlignmentFields {
    status: String,
    device_anchor_cycles: Number,
    host_anchor_ns: Number,
    host_anchor_min_ns: Number,
    host_anchor_max_ns: Number,
}

impl SavedAlignment {
    /// The saved alignment, if there is a valid one.
    pub(in crate::simpler) fn read(metadata: &Metadata) -> Option<Self> {
        let wire: AlignmentFields =
            serde_json::from_str(metadata.clock_alignment.as_ref()?.get()).ok()?;
        let (earliest, latest) =
            (wire.host_anchor_min_ns.stamp()?, wire.host_anchor_max_ns.stamp()?);
        let valid = (earliest..=latest).contains(&wire.host_anchor_ns.stamp()?);
        let saved = Self { reading: wire.device_anchor_cycles.stamp()?, earliest, latest };
        (valid && wire.status == "bounded").then_some(saved)
    }

    /// The range as statements, unless it was worked out for other records than these.
    ///
    /// The converter takes `device_wall` to begin with the first device phase, although it can
    /// begin before. A capture that gets a saved alignment has no such phases, so its range covers
    /// every position of the records inside the wall, and holds. The converter also ignores drift,
    /// so the range is widened by the most that can build up over it and over the records.
    pub(super) fn statements(
        self,
        records: &RecordExtents,
        ppm: u32,
        path: &Path,
    ) -> Option<[Statement; 2]> {
        let extent = records.extent;
        if !(extent.start.plus(-extent.length())..=extent.end).contains(&self.reading) {
            return None;
        }
        let reach =
            (self.latest - self.earliest).saturating_add(records.rate.ns(records.extent.length()));
        let margin = (with_drift(reach, ppm) - reach).saturating_add(1);
        let statement = |host: Ticks, own, order, end: &str| Statement {
            host: host.clamp(Ticks(0), Ticks::MAX),
            own,
            order,
            method: "saved alignment",
            claim: format!("the first record respects host_anchor_{end}_ns in {}", path.display()),
        };
        Some([
            statement(self.earliest.plus(-margin), self.reading.plus(1), Order::HostFirst, "min"),
            statement(self.latest.plus(margin), self.reading, Order::OwnFirst, "max"),
        ])
    }
}
