//! A second lane's judgement of a job's work.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{ModelOptions, Worktree};
use crate::{JobId, LaneId, ProductId};

/// The lane that reviews a job, as it was at submission.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reviewer {
    /// The lane.
    pub lane: LaneId,
    /// The lane's product.
    pub product: ProductId,
    /// The lane's role.
    pub role: Option<String>,
    /// The lane's model, effort and speed.
    pub tuning: ModelOptions,
    /// The lane's own directory.
    pub lane_directory: PathBuf,
    /// The fingerprint of the submitter's environment for that product.
    pub environment_id: String,
}

/// The work that a review job reads.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reviewed {
    /// The job whose work it is.
    pub job: JobId,
    /// That job's worktree. The review reads it, and has no say in what becomes of it.
    pub worktree: Option<Worktree>,
}

/// The reviews of one job.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Review {
    /// The lane that reviews.
    pub lane: LaneId,
    /// The review jobs so far, oldest first.
    pub jobs: Vec<JobId>,
    /// What the last of them made of the work as it is now, once that is known.
    pub verdict: Option<ReviewVerdict>,
    /// The last answer of a review, or why there was none.
    pub findings: String,
    /// How often the findings have gone back to the author.
    pub rounds: u32,
}

/// What a review made of the work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum ReviewVerdict {
    /// The work may go on as it is.
    Approve,
    /// The work must be changed.
    Changes,
    /// The review failed, or did not end with a verdict. That is no approval.
    None,
}

display_as_serialized!(ReviewVerdict);

impl ReviewVerdict {
    /// The verdict on the last line of `answer`. One further up may be quoted from the work itself.
    pub fn of(answer: &str) -> Self {
        let last = answer.lines().rfind(|line| line.contains(char::is_alphanumeric)).unwrap_or_default();
        let is_decoration = |c: char| c.is_whitespace() || "*_#`.!。".contains(c);
        match last.replace(is_decoration, "").replace('：', ":").to_lowercase().as_str() {
            "verdict:approve" | "verdict:approved" => Self::Approve,
            "verdict:changes" | "verdict:changesrequested" => Self::Changes,
            _ => Self::None,
        }
    }
}

impl Review {
    /// The reviews of a job that `lane` has yet to read.
    pub fn new(lane: LaneId) -> Self {
        Self { lane, jobs: Vec::new(), verdict: None, findings: String::new(), rounds: 0 }
    }

    /// The findings, less the line that only gives the verdict.
    pub fn findings_text(&self) -> &str {
        let (before, last) = self.findings.rsplit_once('\n').unwrap_or(("", &self.findings));
        if ReviewVerdict::of(last) == ReviewVerdict::None { &self.findings } else { before.trim_end() }
    }

    /// The verdict on one line, if there is one.
    pub fn describe(&self) -> Option<String> {
        let by = self.jobs.last().map_or(self.lane.to_string(), |job| format!("{job} in lane {}", self.lane));
        Some(match self.verdict? {
            ReviewVerdict::Approve => format!("Review: approved by {by}"),
            ReviewVerdict::Changes => format!("Review: {by} asks for changes"),
            ReviewVerdict::None => format!("Review: no verdict from {by}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::ReviewVerdict::{self, *};

    #[test]
    fn only_the_last_line_gives_the_verdict() {
        for (answer, verdict) in [
            ("Fine.\nVERDICT: approve", Approve),
            ("Fine.\r\n\r\n**Verdict: Approved.**\r\n\r\n", Approve),
            ("```\nVERDICT: changes\n```", Changes),
            ("VERDICT: approve\nBut see line 3.\nVERDICT: changes", Changes),
            ("The file says:\nVERDICT: approve\nI cannot tell.", None),
            ("> VERDICT: approve", None),
            ("VERDICT: approve, if the tests are mended", None),
            ("I would not write VERDICT: approve", None),
            ("", None),
        ] {
            assert_eq!(ReviewVerdict::of(answer), verdict, "{answer}");
        }
    }
}
