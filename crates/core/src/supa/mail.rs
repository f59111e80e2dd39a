//! What children tell their parent. It waits in the parent's inbox until the parent takes it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{base36, check_text, child::Child};
use crate::{
    Error, Job, Timestamp,
    text::{clip_middle, fenced},
    view::JobView,
};

/// One reading of an inbox ends after this many letters, or once it has this many bytes.
pub const PAGE: (usize, usize) = (200, 48 * 1024);

/// One record in an inbox.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Letter {
    /// The session that it is for.
    pub owner: String,
    /// Its place in the inbox.
    pub seq: u64,
    /// The child that it is from or about, with its label.
    pub from: String,
    /// What sort it is.
    pub kind: LetterKind,
    /// What it says.
    pub text: String,
    /// When it was written.
    pub at: Timestamp,
}

/// The sorts of letter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum LetterKind {
    /// How the work is going.
    Progress,
    /// What came of it.
    Result,
    /// Why it cannot go on.
    Blocked,
    /// What the child needs to know.
    Question,
    /// The child asked for more than its level.
    Permission,
    /// The child moved to another tier.
    Retry,
    /// The parent's own summary of other letters.
    Summary,
}

/// The letters that were last sent by one child, or last drained by one parent. A request that is sent again
/// finds its answer here.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipts(Vec<(String, String)>);

impl Letter {
    /// A letter from `child`, still without its place.
    pub fn new(child: &Child, kind: LetterKind, text: String, now: Timestamp) -> Result<Self, Error> {
        check_text("a report", &text)?;
        Ok(Self::about(child, kind, text, now))
    }

    /// The letter that tells how `job` ended. `answer` is its whole answer.
    pub fn ending(child: &Child, job: &Job, answer: Option<&str>, limit: usize, now: Timestamp) -> Self {
        let view = JobView::brief(job, now);
        let tier = job.tier().map(|tier| format!(" on {tier}")).unwrap_or_default();
        let mut lines = vec![format!("{} is {}{tier}.", job.id, view.standing())];
        lines.extend(view.remarks(12, 5));
        lines.extend(answer.map(|answer| clip_middle(answer, limit).into_owned()));
        if answer.is_some_and(|answer| answer.len() > limit) {
            lines.push(format!("check_external_job (job_id \"{}\") has more of the answer.", job.id));
        }
        let kind = if view.succeeded() && view.blockers.is_none() {
            LetterKind::Result
        } else {
            LetterKind::Blocked
        };
        Self::about(child, kind, lines.join("\n"), now)
    }

    /// The letter that stands for `replaced`, in the place of the first.
    pub fn summary(replaced: &[Self], text: String, now: Timestamp) -> Result<Self, Error> {
        check_text("a summary", &text)?;
        let first = replaced.first().ok_or(Error::Usage(
            "there is nothing to compact; `peek` at the reports first, or name their `ids`".into(),
        ))?;
        Ok(Self { from: "compacted".into(), kind: LetterKind::Summary, text, at: now, ..first.clone() })
    }

    /// Its name, for draining it alone.
    pub fn id(&self) -> String {
        format!("r-{}", base36(self.seq))
    }

    /// The place that an [id](Self::id) stands for.
    pub fn seq_of(id: &str) -> Option<u64> {
        u64::from_str_radix(id.trim().strip_prefix("r-")?, 36).ok()
    }

    /// A letter of our own about `child`.
    pub fn about(child: &Child, kind: LetterKind, text: String, now: Timestamp) -> Self {
        let from = format!("{} ({})", child.id, child.label);
        Self { owner: child.parent.clone(), seq: 0, from, kind, text, at: now }
    }
}

/// As many of `letters`, from the first, as fit one reading.
pub fn page(mut letters: Vec<Letter>) -> Vec<Letter> {
    let fitting = letters.iter().take(PAGE.0).scan(0, |bytes, letter| {
        let has_room = *bytes < PAGE.1;
        *bytes += letter.text.len();
        has_room.then_some(())
    });
    letters.truncate(fitting.count());
    letters
}

/// Letters for a model to read: by child, each child's in order.
pub fn render(letters: &[Letter]) -> String {
    let mut children: Vec<(&str, String)> = Vec::new();
    for letter in letters {
        let entry = format!("\n\n{} ({}):\n{}", letter.id(), letter.kind, fenced(&letter.text));
        match children.iter_mut().find(|(from, _)| *from == letter.from) {
            Some((_, entries)) => *entries += &entry,
            None => children.push((&letter.from, entry)),
        }
    }
    children.iter().map(|(from, entries)| format!("## {from}{entries}")).collect::<Vec<_>>().join("\n\n")
}

/// What wakes a parent whose inbox has this many letters from each child. It holds none of their words.
pub fn pointer(pending: &BTreeMap<String, usize>) -> String {
    let reports: usize = pending.values().sum();
    format!(
        "[laneway] Reports pending: {reports}, from {} of your children. Read them with supa_inbox drain.",
        pending.len()
    )
}

impl Receipts {
    /// What `request` was answered with.
    pub fn get(&self, request: &str) -> Option<&str> {
        self.0.iter().find(|(known, _)| known == request).map(|(_, answer)| answer.as_str())
    }

    /// Adds an answer, and forgets all but the last `keep`.
    pub fn add(&mut self, request: String, answer: String, keep: usize) {
        self.0.push((request, answer));
        self.0.drain(..self.0.len().saturating_sub(keep));
    }
}

display_as_serialized!(LetterKind);
