//! The last edits of the config, by which one that is sent again is recognised.
//!
//! The file and the store cannot be written in one step. So a receipt is committed before the file is written, with
//! the config as it was, and again afterwards.

use serde::{Deserialize, Serialize};

use super::{Batch, Records, Result};
use crate::{base::id::fingerprint, model::Config};

const KEY: &str = "edits";
/// How many edits are remembered.
const KEPT: usize = 64;

/// One edit of the lanes or of a ladder.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct EditReceipt {
    /// The id of the lane or tier that it is about.
    pub subject: String,
    /// The fingerprint of the lanes and ladders before it, until the file is known to have been written.
    before: Option<String>,
}

impl EditReceipt {
    /// The receipt of an edit that is about to be made to `config`.
    pub fn begun(subject: String, config: &Config) -> Self {
        Self { subject, before: Some(editable_fingerprint(config)) }
    }

    /// The receipt of an edit that is in the file.
    pub fn made(subject: String) -> Self {
        Self { subject, before: None }
    }

    /// Whether the edit has reached the file, which holds `config` now.
    pub fn is_made(&self, config: &Config) -> bool {
        self.before.as_ref().is_none_or(|before| *before != editable_fingerprint(config))
    }
}

fn editable_fingerprint(config: &Config) -> String {
    let parts = (config.declared_lanes(), &config.supa.ladder, &config.supa.own_ladders);
    fingerprint([format!("{parts:?}")])
}

impl Records {
    /// The receipt of the edit that `request` asked for.
    pub fn edit_receipt(&self, request: &str) -> Result<Option<EditReceipt>> {
        let receipts: Vec<(String, _)> = self.get(KEY)?.unwrap_or_default();
        Ok(receipts.into_iter().find(|(known, _)| known == request).map(|(_, receipt)| receipt))
    }
}

impl Batch {
    /// Stores the receipt of `request`, or with none forgets it. This reads and then writes, so receipts can be in
    /// one batch at a time.
    pub fn put_edit_receipt(&mut self, request: &str, receipt: Option<EditReceipt>) -> Result<()> {
        let mut receipts: Vec<(String, EditReceipt)> = self.get(KEY)?.unwrap_or_default();
        receipts.retain(|(known, _)| known != request);
        receipts.extend(receipt.map(|receipt| (request.to_owned(), receipt)));
        receipts.drain(..receipts.len().saturating_sub(KEPT));
        self.put(KEY.into(), &receipts);
        Ok(())
    }
}
