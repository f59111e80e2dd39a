//! What is done around a worker's turn: its worktree is made, its change is recorded, and its answer is checked.

use super::{AttemptEnd, CheckEnv, CheckPlan, Evidence, Project, RecordedDiff, Worktree};
use crate::{Authority, JobId};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// All that is needed around a worker's turn, with no supervisor there.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "`JobView` describes the other fields")]
pub struct WorkdirSpec {
    pub job: JobId,
    pub cwd: PathBuf,
    pub out_dir: PathBuf,
    /// What the job's worker may change, and so its checks.
    pub authority: Authority,
    /// What the job's checks get. They run what the worker wrote, and have no use for its login.
    pub env: CheckEnv,
    pub project: Project,
    pub plan: Option<CheckPlan>,
    pub worktree: Option<Worktree>,
    /// Whether what it changes in its checkout is recorded, when it has no worktree.
    pub records_in_place: bool,
    /// Whether the job's worktree gets what has changed among the checkout's ignored files, such as a new package.
    #[serde(rename = "renews_ignored")]
    pub recopies_ignored: bool,
    /// Whether the job is on its way onto its branch. No new file is then anybody's work.
    #[serde(default)]
    pub is_landing: bool,
    /// The workspace of the session that owns it. A job inside that writes no output outside it.
    pub workspace: Option<PathBuf>,
}

/// What was found in a job's directory after its turn.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct WorkdirResults {
    /// What the checks made of the answer.
    pub evidence: Vec<Evidence>,
    /// What has changed.
    pub recording: Option<RecordedDiff>,
    /// Whether the checks have changed the work, as a formatter does.
    pub is_rewritten: bool,
    /// What the job's user should know besides.
    pub warnings: Vec<String>,
}

impl WorkdirResults {
    /// Adds them to the end of the attempt that they are about.
    pub fn put_on(self, end: &mut AttemptEnd) {
        end.evidence = self.evidence;
        if let Some(RecordedDiff { capture, diff }) = self.recording {
            (end.capture, end.diff) = (Some(capture), diff);
        }
        self.warnings.iter().for_each(|text| end.summary.warn(text));
    }
}
