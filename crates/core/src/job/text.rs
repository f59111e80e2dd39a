//! A job's texts, which can be longer than its record should be.

use crate::base::text;
use serde::{Deserialize, Serialize};

/// Text of any length. The record holds its start; a longer one is stored whole beside the record.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TextHead {
    /// All of the text, or its first 2 KiB.
    pub start: String,
    /// The length of the whole, in bytes.
    pub len: usize,
}

/// A job's texts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "their names say it")]
pub enum TextKind {
    Task,
    Packet,
    Result,
    Diff,
}

impl TextHead {
    /// What a record holds of `whole`.
    pub fn of(whole: &str) -> Self {
        Self { start: text::head(whole, 2048).to_owned(), len: whole.len() }
    }

    /// Whether the record holds all of it.
    pub fn is_whole(&self) -> bool {
        self.start.len() == self.len
    }
}

display_as_serialized!(TextKind);
