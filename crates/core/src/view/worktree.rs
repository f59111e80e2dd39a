//! A job's worktree as users see it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Error, Job, JobId, model::WorktreeState};

/// The files that list the packages of a project which installs them by a command of its own.
const DEPENDENCY_FILES: [&str; 5] =
    ["Gemfile", "composer.json", "package.json", "pyproject.toml", "requirements.txt"];

/// A job's worktree, as users see it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct WorktreeView {
    /// What has become of it.
    pub state: WorktreeState,
    /// The worktree's top directory.
    pub path: PathBuf,
    /// The checkout that the worktree came from, and that its changes are applied to.
    pub checkout: PathBuf,
    /// How much the job changed, once it has worked there. Empty if it changed nothing.
    pub summary: Option<String>,
    /// The first changed files, as `A new`, `M changed`, `D gone` or `R old -> new`.
    pub files: Vec<String>,
    /// Whether `apply` would refuse the work, because it was refuted or still holds conflict markers.
    #[serde(default)]
    pub is_faulty: bool,
    /// The later job in the same worktree whose work was applied in place of this one's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "typescript", ts(optional))]
    pub applied_follow_up: Option<JobId>,
}

impl WorktreeView {
    pub(crate) fn of(job: &Job) -> Option<Self> {
        let worktree = job.worktree()?;
        let capture = worktree.capture.as_ref();
        Some(Self {
            state: worktree.state,
            path: worktree.path.clone(),
            checkout: worktree.base.root.clone(),
            summary: capture.map(|capture| capture.summary.clone()),
            files: capture.map(|capture| capture.files.clone()).unwrap_or_default(),
            is_faulty: matches!(job.check_can_apply(&[]), Err(Error::Refuted { .. })),
            applied_follow_up: job.output().applied_follow_up,
        })
    }

    /// Where the worktree stands, on one line.
    pub fn describe(&self) -> Option<String> {
        let summary = self.summary.as_deref()?;
        let (changes, checkout) =
            (if summary.is_empty() { "no changes" } else { summary }, self.checkout.display());
        if let Some(later) = self.applied_follow_up {
            let how = if self.state == WorktreeState::Landed { "landed" } else { "was applied" };
            return Some(format!("Worktree: {changes}; {later} went on from this, and {how} in its place"));
        }
        let is_manifest = |file: &String| DEPENDENCY_FILES.iter().any(|name| file.ends_with(name));
        Some(match self.state {
            WorktreeState::Open if summary.is_empty() => {
                "Worktree: no changes; discard it to free its space".into()
            }
            WorktreeState::Open if self.is_faulty => format!("Worktree: {changes}, not in {checkout}"),
            WorktreeState::Open => format!("Worktree: {changes}, not yet in {checkout}; apply or discard it"),
            WorktreeState::Applying => format!("Worktree: {changes}, being applied to {checkout}"),
            // What the worker installed stayed in the worktree.
            WorktreeState::Applied if self.files.iter().any(is_manifest) => format!(
                "Worktree: {changes}, applied to {checkout}; if its dependencies have changed, install them there"
            ),
            WorktreeState::Applied => format!("Worktree: {changes}, applied to {checkout}"),
            WorktreeState::Landed if summary.is_empty() => {
                "Worktree: no changes, so nothing to commit".into()
            }
            WorktreeState::Landed => format!("Worktree: {changes}, landed"),
            WorktreeState::Discarded => format!("Worktree: {changes}, discarded"),
        })
    }
}
