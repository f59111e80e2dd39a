//! A job's own git worktree: where it came from, what was done in it, and what may become of that.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Error, Job, JobId, admission, authority::Caller, event::Progress, job::layout};

/// A checkout at one moment, uncommitted changes included.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    /// The checkout's top directory.
    pub root: PathBuf,
    /// The directory that the caller named, relative to that.
    pub inner: PathBuf,
    /// The checkout's own git directory.
    pub git_dir: PathBuf,
    /// The one that all of the repository's worktrees share.
    pub common_dir: PathBuf,
    /// A commit of its files.
    pub commit: String,
}

/// A worktree, as one of the jobs that work in it knows it. Follow-ups share their parent's.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Worktree {
    /// The job that it was made for.
    pub opener: JobId,
    /// Its name among the repository's refs, which other homes share.
    pub name: String,
    /// Its top directory.
    pub path: PathBuf,
    /// What it started from.
    pub base: Snapshot,
    /// What has become of it.
    pub fate: Fate,
    /// How this job left it.
    pub capture: Option<Capture>,
}

/// What has become of a worktree.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    /// Nothing yet.
    Open,
    /// Its changes are being written to the checkout. That is finished after a crash.
    Applying,
    /// They are in the checkout.
    Applied,
    /// They were thrown away.
    Discarded,
}

/// A worktree as a worker left it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Capture {
    /// A commit of its files, on top of the base.
    pub commit: String,
    /// How much differs from the base, such as `2 files changed, 5 insertions(+)`. Empty if nothing does.
    pub summary: String,
    /// The first of those files, as `A new`, `M changed`, `D gone` or `R old -> new`.
    pub files: Vec<String>,
}

/// A job's worktree, as users see it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct WorktreeView {
    /// What has become of it.
    pub state: Fate,
    /// Its top directory.
    pub path: PathBuf,
    /// The checkout that it came from, and that its changes are applied to.
    pub checkout: PathBuf,
    /// How much the job changed, once it has worked there. Empty if it changed nothing.
    pub summary: Option<String>,
    /// The first changed files, as `A new`, `M changed`, `D gone` or `R old -> new`.
    pub files: Vec<String>,
}

/// Where a job that is isolated will work.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Isolation {
    /// In a worktree of its own.
    New(Snapshot),
    /// In that of the job that it follows up.
    Shared(Worktree),
}

impl Snapshot {
    /// The directory that the caller named.
    pub fn source(&self) -> PathBuf {
        below(&self.root, &self.inner)
    }
}

impl Isolation {
    /// Moves a new job into its worktree.
    pub(crate) fn place(&self, job: &mut Job) {
        let worktree = match self {
            Self::Shared(worktree) => Worktree { capture: None, ..worktree.clone() },
            Self::New(base) => Worktree {
                opener: job.id,
                name: job.order.request.clone(),
                path: job.lane_directory().join(layout::worktree(job.id)),
                base: base.clone(),
                fate: Fate::Open,
                capture: None,
            },
        };
        job.cwd = below(&worktree.path, &worktree.base.inner);
        job.worktree = Some(worktree.into());
    }
}

impl Job {
    /// The directory that its work is meant for: its own, or the one that its worktree is a copy of.
    pub fn source(&self) -> PathBuf {
        self.worktree.as_ref().map_or_else(|| self.cwd.clone(), |worktree| worktree.base.source())
    }

    /// Its worktree, while that has not been applied or discarded.
    pub fn open_worktree(&self) -> Option<&Worktree> {
        self.worktree.as_deref().filter(|worktree| matches!(worktree.fate, Fate::Open | Fate::Applying))
    }

    /// Its worktree, for a caller that needs one.
    pub fn own_worktree(&self) -> Result<&Worktree, Error> {
        self.worktree.as_deref().ok_or_else(|| {
            let (id, cwd) = (self.id, self.cwd.display());
            Error::Usage(format!("{id} had no worktree: it worked in {cwd}, and its changes are there"))
        })
    }

    /// Whether its worktree has yet to meet `fate`, which `caller` asks for. `sharers` are all the jobs in it.
    pub fn may_finish(&self, fate: Fate, sharers: &[Self], caller: &Caller) -> Result<bool, Error> {
        let (id, worktree) = (self.id, self.own_worktree()?);
        let refuse = |reason: String| Err(Error::Usage(reason));
        caller.check_writes("apply or discard a worktree")?;
        admission::check_control(caller, self)?;
        if fate == Fate::Applied {
            check_reach(caller, &self.source())?;
        }
        if let Some(busy) = sharers.iter().find(|job| !job.has_ended()) {
            return refuse(format!(
                "{} is {} in that worktree; wait for it, or cancel it",
                busy.id,
                busy.status()
            ));
        }
        let has_worked = |job: &&Self| job.progress == Progress::Underway;
        let later = sharers.iter().filter(has_worked).map(|job| job.id).max().filter(|last| *last > id);
        match (worktree.fate, fate, later) {
            // What an apply had to leave behind can still be thrown away.
            (_, Fate::Discarded, _) => Ok(true),
            (Fate::Applied, ..) => Ok(false),
            (Fate::Discarded, ..) => {
                refuse(format!("the worktree of {id} was discarded; its diff is still on record"))
            }
            (_, _, Some(later)) => {
                refuse(format!("{later} went on from {id} in the same worktree; apply {later}"))
            }
            _ if worktree.capture.is_none() => refuse(format!(
                "{id} has no diff on record; resume it, or look in {}",
                worktree.path.display()
            )),
            _ => Ok(true),
        }
    }
}

/// Refuses a model that would copy or change a checkout which is not its own.
pub fn check_reach(caller: &Caller, directory: &Path) -> Result<(), Error> {
    caller.check_writes("make a worktree")?;
    match caller.session().filter(|session| !directory.starts_with(&session.workspace)) {
        Some(_) => Err(Error::Forbidden(format!(
            "{} is outside this session's workspace, so only a person can make or apply a worktree of it",
            directory.display()
        ))),
        None => Ok(()),
    }
}

/// Why `directory` can have no worktree.
pub fn no_checkout(directory: &Path) -> Error {
    Error::Usage(format!(
        "{} is in no git checkout, or git ignores it, so it can have no worktree; name another directory, or run `git init`",
        directory.display()
    ))
}

/// `patch` without the encoded contents of binary files, which tell a reader nothing.
pub fn readable(patch: &str) -> String {
    let mut is_binary = false;
    let keep = |line: &&str| {
        let was_binary = is_binary && !line.starts_with("diff --git ");
        is_binary = was_binary || *line == "GIT binary patch\n";
        !was_binary
    };
    patch.split_inclusive('\n').filter(keep).collect()
}

impl WorktreeView {
    pub(crate) fn of(worktree: &Worktree) -> Self {
        let capture = worktree.capture.as_ref();
        Self {
            state: worktree.fate,
            path: worktree.path.clone(),
            checkout: worktree.base.root.clone(),
            summary: capture.map(|capture| capture.summary.clone()),
            files: capture.map(|capture| capture.files.clone()).unwrap_or_default(),
        }
    }

    /// Where it stands, on one line.
    pub fn describe(&self) -> Option<String> {
        let summary = self.summary.as_deref()?;
        let (changes, checkout) =
            (if summary.is_empty() { "no changes" } else { summary }, self.checkout.display());
        Some(match self.state {
            Fate::Open if summary.is_empty() => "Worktree: no changes; discard it to free its space".into(),
            Fate::Open => format!("Worktree: {changes}, not yet in {checkout}; apply or discard it"),
            Fate::Applying => format!("Worktree: {changes}, being applied to {checkout}"),
            Fate::Applied => format!("Worktree: {changes}, applied to {checkout}"),
            Fate::Discarded => format!("Worktree: {changes}, discarded"),
        })
    }
}

/// Joining an empty path would add a slash.
fn below(top: &Path, inner: &Path) -> PathBuf {
    top.components().chain(inner.components()).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_contents_of_binary_files_are_left_out() {
        let (binary, text) =
            ("diff --git a/p b/p\nGIT binary patch\n", "diff --git a/t b/t\n+GIT binary patch\n+x\n");
        assert_eq!(
            super::readable(&format!("{binary}literal 3\nKcmZQz\n\n{text}")),
            format!("{binary}{text}")
        );
    }
}
