//! A job's own git worktree: where it came from, what was done in it, and what may become of that.

use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{
    Authority, Error, Job, JobId, Timestamp, admission, authority::Caller, check::Verdict, event::Progress,
    job::layout, text::listed,
};

/// Ends the name under which a rebase leaves a job's version of a file that can hold no conflict markers.
pub const OWN_VERSION: &str = "~job";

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
    /// A commit of its files, less those that are ignored, and untracked ones that are large.
    pub commit: String,
    /// When it was begun. A file that has not changed since is as the commit has it.
    #[serde(default)]
    pub taken_at: Timestamp,
}

/// A worktree, as one of the jobs that work in it knows it. Follow-ups share their parent's.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Worktree {
    /// The job that it was made for.
    pub opener: JobId,
    /// Its name among the repository's refs, which other homes share.
    pub name: String,
    /// The name of its top directory in its lane's. It is a link to where the files are.
    pub path: PathBuf,
    /// Where its project keeps the files of its worktrees, if not beside `path`.
    #[serde(default)]
    pub pool: Option<PathBuf>,
    /// What it started from, or was last moved onto.
    pub base: Snapshot,
    /// Its work as that move left it.
    #[serde(default)]
    pub rebased: Option<Rebased>,
    /// What has become of it.
    pub fate: Fate,
    /// How this job left it.
    pub capture: Option<Capture>,
}

/// A worktree's work, merged onto a newer base.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rebased {
    /// A commit of the result, on top of that base.
    pub commit: String,
    /// The files that could not be merged.
    pub conflicts: Vec<String>,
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

/// A job's files, as its worker or a person left them.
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
    /// The files in which a rebase's conflicts are left.
    #[serde(default)]
    pub unresolved: Vec<String>,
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
    /// Whether `apply` would refuse the work, because it was refuted or still holds conflict markers.
    #[serde(default)]
    pub is_faulty: bool,
}

/// Where a job that is isolated will work.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Isolation {
    /// In a worktree of its own.
    New(Snapshot),
    /// In that of the job that it follows up.
    Shared(Box<Worktree>),
}

impl Snapshot {
    /// The directory that the caller named.
    pub fn source(&self) -> PathBuf {
        below(&self.root, &self.inner)
    }
}

impl Capture {
    /// The capture of files that are still as in `commit`.
    pub fn empty(commit: String) -> Self {
        Self { commit, summary: String::new(), files: Vec::new(), unresolved: Vec::new() }
    }

    /// Git's name for the commit that it differs from.
    pub fn parent(&self) -> String {
        format!("{}^", self.commit)
    }
}

impl Isolation {
    /// Moves a new job into its worktree.
    pub(crate) fn place(&self, job: &mut Job) {
        let worktree = match self {
            Self::Shared(worktree) => Worktree { capture: None, ..Worktree::clone(worktree) },
            Self::New(base) => Worktree {
                opener: job.id,
                name: job.order.request.clone(),
                path: job.lane_directory().join(layout::worktree(job.id)),
                pool: Some(job.project().store.join(layout::POOL)),
                base: base.clone(),
                rebased: None,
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
        let worktree = self.own_worktree()?;
        caller.check_writes("apply or discard a worktree")?;
        admission::check_control(caller, self)?;
        // What an apply had to leave behind can still be thrown away.
        if fate == Fate::Discarded {
            return check_is_idle(sharers).map(|()| true);
        }
        check_reach(caller, &self.source())?;
        if worktree.fate == Fate::Applied {
            return Ok(false);
        }
        self.check_is_newest(sharers, "apply").map(|()| true)
    }

    /// Refuses to move its worktree for `caller`, unless its work is there to be moved.
    pub fn may_rebase(&self, sharers: &[Self], caller: &Caller) -> Result<(), Error> {
        self.own_worktree()?;
        admission::check_control(caller, self)?;
        check_reach(caller, &self.source())?;
        self.check_is_newest(sharers, "rebase")
    }

    /// Whether its worktree is open and idle, and no later job has worked there.
    pub fn is_newest(&self, sharers: &[Self]) -> bool {
        self.open_worktree().is_some() && check_is_idle(sharers).is_ok() && self.successor(sharers).is_none()
    }

    fn successor(&self, sharers: &[Self]) -> Option<JobId> {
        let workers = sharers.iter().filter(|job| job.progress == Progress::Underway);
        workers.map(|job| job.id).max().filter(|last| *last > self.id)
    }

    /// Refuses `command` unless it [is the newest](Self::is_newest).
    pub(crate) fn check_is_newest(&self, sharers: &[Self], command: &str) -> Result<(), Error> {
        let (id, worktree) = (self.id, self.own_worktree()?);
        check_is_idle(sharers)?;
        Err(Error::Usage(match (worktree.fate, self.successor(sharers)) {
            (Fate::Applied, _) => format!("the worktree of {id} was applied; its diff is still on record"),
            (Fate::Discarded, _) => {
                format!("the worktree of {id} was discarded; its diff is still on record")
            }
            (_, Some(later)) => format!("{later} went on from {id} in the same worktree; {command} {later}"),
            (_, None) => return Ok(()),
        }))
    }

    /// The capture of its worktree, for a caller that needs one.
    pub fn own_capture(&self) -> Result<&Capture, Error> {
        let worktree = self.own_worktree()?;
        worktree.capture.as_ref().ok_or_else(|| {
            let (id, path) = (self.id, worktree.path.display());
            Error::Usage(format!("{id} has no diff on record; resume it, or look in {path}"))
        })
    }

    /// Refuses work that is known to be at fault. A follow-up that could only read has the verdict of the last
    /// of `sharers` that could write.
    pub fn check_is_sound(&self, sharers: &[Self]) -> Result<(), Error> {
        let id = self.id;
        let has_say = |job: &&Self| {
            !job.evidence.is_empty()
                || (job.progress == Progress::Underway && job.authority > Authority::ReadOnly)
        };
        let earlier = sharers.iter().filter(|job| job.id < id);
        let judged = earlier.chain([self]).rfind(has_say).unwrap_or(self);
        let advice = format!("Resume {id}, or mend its worktree and check it again");
        let reason = match &self.own_capture()?.unresolved[..] {
            files @ [_, ..] => format!("conflicts are left in {}. {advice}", listed(files)),
            _ if Verdict::of(&judged.evidence) != Verdict::Refuted => return Ok(()),
            _ if self.is_stale => {
                format!("its checks refuted it, and have not run since it was edited. Check {id} again")
            }
            _ => format!("its checks refuted it. {advice}"),
        };
        Err(Error::Refuted { job: id, reason })
    }

    /// Takes in its worktree as it is now, which is not what its checks ran on.
    pub fn take_capture(&mut self, capture: Capture) {
        if let Some(worktree) = &mut self.worktree {
            (worktree.capture, self.is_stale) = (Some(capture), true);
        }
    }
}

fn check_is_idle(sharers: &[Job]) -> Result<(), Error> {
    match sharers.iter().find(|job| !job.has_ended()) {
        Some(busy) => Err(Error::Usage(format!(
            "{} is {} in that worktree; wait for it, or cancel it",
            busy.id,
            busy.status()
        ))),
        None => Ok(()),
    }
}

/// Refuses a model that would copy or change a checkout which is not its own.
pub fn check_reach(caller: &Caller, directory: &Path) -> Result<(), Error> {
    caller.check_writes("make a worktree")?;
    match caller.session().filter(|session| !directory.starts_with(&session.workspace)) {
        Some(_) => Err(Error::Forbidden(format!(
            "{} is outside this session's workspace, so only a person can copy or change that checkout",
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

/// The files that list the packages of a project which installs them by a command of its own.
const DEPENDENCY_FILES: [&str; 5] =
    ["Gemfile", "composer.json", "package.json", "pyproject.toml", "requirements.txt"];

impl WorktreeView {
    pub(crate) fn of(job: &Job) -> Option<Self> {
        let worktree = job.worktree.as_deref()?;
        let capture = worktree.capture.as_ref();
        Some(Self {
            state: worktree.fate,
            path: worktree.path.clone(),
            checkout: worktree.base.root.clone(),
            summary: capture.map(|capture| capture.summary.clone()),
            files: capture.map(|capture| capture.files.clone()).unwrap_or_default(),
            is_faulty: matches!(job.check_is_sound(&[]), Err(Error::Refuted { .. })),
        })
    }

    /// Where it stands, on one line.
    pub fn describe(&self) -> Option<String> {
        let summary = self.summary.as_deref()?;
        let (changes, checkout) =
            (if summary.is_empty() { "no changes" } else { summary }, self.checkout.display());
        Some(match self.state {
            Fate::Open if summary.is_empty() => "Worktree: no changes; discard it to free its space".into(),
            Fate::Open if self.is_faulty => format!("Worktree: {changes}, not in {checkout}"),
            Fate::Open => format!("Worktree: {changes}, not yet in {checkout}; apply or discard it"),
            Fate::Applying => format!("Worktree: {changes}, being applied to {checkout}"),
            // What the worker installed stayed in the worktree.
            Fate::Applied
                if self.files.iter().any(|file| DEPENDENCY_FILES.iter().any(|name| file.ends_with(name))) =>
            {
                format!(
                    "Worktree: {changes}, applied to {checkout}; if its dependencies have changed, install them there"
                )
            }
            Fate::Applied => format!("Worktree: {changes}, applied to {checkout}"),
            Fate::Discarded => format!("Worktree: {changes}, discarded"),
        })
    }
}

/// `path` with each `..` worked out, whatever the directory before it has become.
pub fn without_parents(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut path, part| {
        match part {
            Component::ParentDir => drop(path.pop()),
            _ => path.push(part),
        }
        path
    })
}

/// The path `inner` below `top`. Joining an empty path would add a slash.
pub fn below(top: &Path, inner: &Path) -> PathBuf {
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
