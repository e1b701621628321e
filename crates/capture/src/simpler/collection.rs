//! `metadata.collection`: what a retained run says about itself.

use memchr::memmem;
use serde::Deserialize;
use swimlane_model::{Code, Note};

use super::content::Number;
use super::sidecar::{Sidecar, stated_owner};

/// A retained run's identity and its account of lost records.
#[derive(Debug, Default, Deserialize)]
pub(super) struct Collection {
    run_epoch: Option<Number>,
    verdict: Option<String>,
    recorded_window: Option<bool>,
    processing_complete: Option<bool>,
    metadata_complete: Option<bool>,
    not_received_buffers: Option<Number>,
    unpublished_loss: Option<Number>,
    transport_retired: Option<Number>,
    transport_retired_records: Option<Number>,
    unattributable_handoffs: Option<Number>,
    cut_failed_queues: Option<Number>,
    dispatch: Option<StatedDispatch>,
}

#[derive(Debug, Deserialize)]
struct StatedDispatch {
    owner_instance_id: Option<String>,
    chip_rank: Option<Number>,
    run_id: Option<Number>,
    endpoint_dispatch_id: Option<Number>,
}

impl Collection {
    /// Picks the object out of a records file's text, without parsing the records around it.
    pub(super) fn peek(text: &[u8]) -> Option<Self> {
        const KEY: &[u8] = b"\"collection\"";
        let after = &text[memmem::find(text, KEY)? + KEY.len()..];
        let object = after.trim_ascii_start().strip_prefix(b":")?;
        Self::deserialize(&mut serde_json::Deserializer::from_slice(object)).ok()
    }

    /// The epoch of the run's records.
    pub(super) fn epoch(&self) -> Option<u64> {
        self.run_epoch.map(|epoch| epoch.0)
    }

    /// Whether the file covers replays of a recorded graph, and not one invocation.
    pub(super) fn is_replay(&self) -> bool {
        self.recorded_window == Some(true)
    }

    /// Whether these are the records that `sidecar` describes, if they name a dispatch at all.
    pub(super) fn belongs_to(&self, sidecar: &Sidecar) -> Option<bool> {
        let dispatch = self.dispatch.as_ref()?;
        Some(
            dispatch.run_id?.0 == sidecar.submission.run_id
                && dispatch.chip_rank?.0 == u64::from(sidecar.rank)
                && dispatch.endpoint_dispatch_id?.0 == sidecar.dispatch_id
                && stated_owner(dispatch.owner_instance_id.clone()) == sidecar.submission.owner,
        )
    }

    /// A warning, if the runtime says that the file is not whole.
    pub(super) fn loss(&self) -> Option<Note> {
        let verdict = self.verdict.iter().filter(|verdict| *verdict != "published");
        let flags = [
            ("processing_complete", self.processing_complete),
            ("metadata_complete", self.metadata_complete),
        ];
        let unset = flags.into_iter().filter(|(_, flag)| *flag == Some(false));
        let counts = [
            ("not_received_buffers", self.not_received_buffers),
            ("unpublished_loss", self.unpublished_loss),
            ("transport_retired", self.transport_retired),
            ("transport_retired_records", self.transport_retired_records),
            ("unattributable_handoffs", self.unattributable_handoffs),
            ("cut_failed_queues", self.cut_failed_queues),
        ];
        let lost = counts.into_iter().map(|(name, count)| (name, count.unwrap_or_default().0));
        let signs: Vec<_> = (verdict.map(|verdict| format!("verdict={verdict}")))
            .chain(unset.map(|(name, _)| format!("{name}=false")))
            .chain(lost.filter(|&(_, count)| count > 0).map(|(name, n)| format!("{name}={n}")))
            .collect();
        (!signs.is_empty()).then(|| {
            let signs = signs.join(", ");
            Note::warning(Code::LostRecords, format!("the runtime may have lost records ({signs})"))
        })
    }
}
