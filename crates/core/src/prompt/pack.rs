//! What a parent chooses to tell a child, cut to size with the least important first.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Attachments, Excerpt, ExcerptPart};
use crate::{
    base::text::{clip, fenced, head, listed},
    model::{FoundNotes, InlineLimits, PackLimits, Task},
};

/// How many notes can be chosen.
pub const MAX_NOTES: usize = 20;
/// How many notes the digest has.
pub const DIGEST_NOTES: usize = 12;

/// A parent's request for a child.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct ChildRequest {
    /// The brief, its files, its difficulty and so on.
    pub task: Task,
    /// The child's name for people.
    pub label: Option<String>,
    /// Ids and tags of ledger notes.
    pub notes: Vec<String>,
    /// Whether the child gets the ledger's digest.
    pub include_ledger: bool,
    /// The parent's last messages, oldest first.
    pub messages: Vec<String>,
    /// Anything else.
    pub extra: Option<String>,
}

impl From<Task> for ChildRequest {
    fn from(task: Task) -> Self {
        Self { task, ..Self::default() }
    }
}

/// A pack that is being put together. The order of importance is: the brief, chosen notes, extra text, files,
/// the digest, the parent's messages.
#[derive(Debug)]
pub struct ContextPack {
    limits: PackLimits,
    room: usize,
    cuts: Vec<String>,
    notes: String,
    extra: String,
}

impl ContextPack {
    /// Starts with all that matters more than files, and takes the files that are too many off `spawn`.
    pub fn new(spawn: &mut ChildRequest, chosen: &FoundNotes, limits: PackLimits) -> Self {
        let task = &mut spawn.task;
        let brief = task.text.len() + task.acceptance.iter().map(String::len).sum::<usize>();
        let room = limits.bytes.saturating_sub(brief);
        let mut pack = Self { limits, room, cuts: Vec::new(), notes: String::new(), extra: String::new() };
        let surplus: Vec<PathBuf> = task.files.split_off(task.files.len().min(limits.files));
        if !surplus.is_empty() {
            let paths = listed(surplus.iter().map(|path| path.display()));
            pack.cuts.push(format!("these files, which you can read yourself: {paths}"));
        }
        let is_found = |name: &str| {
            chosen.notes.iter().any(|note| note.id == name || note.tags.iter().any(|tag| tag == name))
        };
        let missing = listed(spawn.notes.iter().filter(|name| !is_found(name.trim())));
        if !missing.is_empty() {
            pack.cuts.push(format!("notes that were not found: {}", clip(&missing, 400)));
        }
        let notes: Vec<_> = chosen.notes.iter().map(|note| note.render()).collect();
        pack.notes = pack.fit("the chosen notes", notes.join("\n\n"));
        pack.extra = pack.fit("the extra text", spawn.extra.clone().unwrap_or_default());
        pack
    }

    /// What is left for files.
    pub fn inline_limits(&self) -> InlineLimits {
        InlineLimits { file_bytes: self.limits.file_bytes, total_bytes: self.room, log_lines: 0 }
    }

    /// Adds the pack's sections to the files that were read, and says what was cut.
    pub fn finish(
        mut self,
        attachments: &mut Attachments,
        digest: Option<&FoundNotes>,
        messages: &[String],
    ) -> Vec<String> {
        self.room = self.room.saturating_sub(attachments.files.iter().map(|file| file.text.len()).sum());
        let is_cut = |file: &&Excerpt| matches!(file.part, ExcerptPart::Start(_) | ExcerptPart::OverBudget);
        let cut_files = attachments.files.iter().filter(is_cut);
        self.cuts.extend(cut_files.map(|file| format!("the end of {}", file.path.display())));
        let digest = self.fit("the digest", digest.map(FoundNotes::digest).unwrap_or_default());

        let mut kept = Vec::new();
        for message in messages.iter().rev().take(self.limits.messages) {
            let message = fenced(&clip(message, self.limits.message_bytes));
            let Some(room) = self.room.checked_sub(message.len()) else { break };
            self.room = room;
            kept.insert(0, message);
        }
        if kept.len() < messages.len() {
            self.cuts.push(format!("{} older messages", messages.len() - kept.len()));
        }

        let left_out = self.cuts.iter().map(|cut| format!("- {cut}")).collect::<Vec<_>>().join("\n");
        attachments.sections = vec![
            ("Ledger notes", self.notes),
            ("Ledger digest", digest),
            ("Your parent's last messages", kept.join("\n\n")),
            ("Extra context", self.extra),
            ("Left out of this pack", left_out),
        ];
        self.cuts
    }

    fn fit(&mut self, what: &str, mut text: String) -> String {
        if text.len() > self.room {
            self.cuts.push(if self.room == 0 { what.to_owned() } else { format!("the end of {what}") });
            text.truncate(head(&text, self.room).len());
        }
        self.room -= text.len();
        text
    }
}
