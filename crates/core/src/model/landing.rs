//! The branch that a job's work goes onto, and the steps by which it gets there.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Evidence, RebasedWork, RecordedDiff, Snapshot};
use crate::{Error, Failure};

/// The branch that a job lands on, as it was found at submission.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Onto {
    /// The branch's name, without `refs/heads/`.
    pub branch: String,
    /// The commit that the branch starts at, if it does not exist.
    pub start: String,
    /// Whether there was such a branch. If it goes, it is not made again.
    pub existed: bool,
    /// The user, as git names the author of a commit.
    pub author: Identity,
    /// The user, as git names the committer.
    pub committer: Identity,
}

/// A person in a commit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "their names say it")]
pub struct Identity {
    pub name: String,
    pub email: String,
}

/// A branch as it is now.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BranchTip {
    /// The branch's last commit, or the one that it would start at.
    pub base: Snapshot,
    /// Whether there is such a branch.
    pub exists: bool,
    /// The checkout that has the branch checked out, if any has.
    pub checked_out_in: Option<PathBuf>,
}

/// A move of a branch. It is stored before it is made, so that a restart can tell whether it was.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct BranchMove {
    /// The tip that the branch must still have, unless the move creates it.
    pub from: Option<String>,
    /// The job's commit.
    pub to: String,
}

/// How far a job has got with landing.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LandingProgress {
    /// The move that is being made, and may have been.
    pub pending: Option<BranchMove>,
    /// Whether the job was cancelled while that move was pending.
    pub is_canceled: bool,
    /// How often the work has gone back to its author, since the branch had moved.
    pub reworks: u32,
}

/// One thing that a branch's merge queue has done for a job, or is about to do.
#[derive(Debug, Clone, PartialEq)]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum LandingStep {
    /// The work has been merged onto the tip `base`.
    Rebased { base: Snapshot, work: RebasedWork, recording: RecordedDiff },
    /// The checks have run on the merged work, which they may have changed.
    Checked { evidence: Vec<Evidence>, recording: Option<RecordedDiff> },
    /// The branch is about to be moved.
    Moving(BranchMove),
    /// The pending move was not made.
    NotMoved,
    /// The work is on the branch as this commit, or needed none.
    Landed(Option<String>),
    /// Nothing can be done until a person deals with this.
    Blocked(Failure),
}

impl BranchTip {
    /// The move that puts `commit` on this tip.
    pub fn move_to(&self, commit: String) -> BranchMove {
        BranchMove { from: self.exists.then(|| self.base.commit.clone()), to: commit }
    }

    /// Refuses a branch that is gone. Beginning it again at its old start would lose what had landed there.
    pub fn check_exists(&self) -> Result<(), Error> {
        let Some(branch) = self.base.branch.as_ref().filter(|_| !self.exists) else { return Ok(()) };
        Err(Error::WrongState(format!(
            "the branch `{branch}` has been deleted; if you have merged it, make it again with `git branch {branch}`"
        )))
    }

    /// Refuses a branch that is checked out, since its files there would not follow.
    pub fn check_is_free(&self) -> Result<(), Error> {
        let (Some(checkout), Some(branch)) = (&self.checked_out_in, &self.base.branch) else { return Ok(()) };
        Err(Error::BranchCheckedOut { branch: branch.clone(), checkout: checkout.clone() })
    }
}
