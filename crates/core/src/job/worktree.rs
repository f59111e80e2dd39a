//! What may be done with a job's work, in its worktree or in place.

use std::path::PathBuf;

use super::TextHead;
use crate::{
    Authority, Error, Job, JobId, ProductId, Result,
    base::{layout, paths::join_inner, text::listed},
    model::{
        CapturedFiles, InPlaceChange, Isolation, Progress, RebasedWork, Snapshot, Verdict, Worktree,
        WorktreeState,
    },
};

impl Isolation {
    /// Moves a new job into its worktree.
    pub(crate) fn place(&self, job: &mut Job) {
        let worktree = match self {
            Self::Shared(worktree) => Worktree { capture: None, ..Worktree::clone(worktree) },
            Self::New(base) => Worktree {
                opener: job.id,
                name: job.spec.request.clone(),
                path: job.lane_directory().join(layout::worktree(job.id)),
                pool: Some(job.project().data_dir.join(layout::SLOTS)),
                base: base.clone(),
                rebased: None,
                state: WorktreeState::Open,
                capture: None,
            },
        };
        job.input.cwd = join_inner(&worktree.path, &worktree.base.subdir);
        job.worktree = Some(worktree.into());
    }
}

impl Job {
    /// The directory that the job's work is meant for: its own, or the one that its worktree is a copy of.
    pub fn source(&self) -> PathBuf {
        self.worktree_in_use().map_or_else(|| self.input.cwd.clone(), |worktree| worktree.base.source())
    }

    /// The worktree that the job's worker is in: its own, or the one that it reviews.
    pub fn worktree_in_use(&self) -> Option<&Worktree> {
        self.worktree().or_else(|| self.input.reviewed.as_ref()?.worktree.as_ref())
    }

    /// The products on other machines that may have a copy of the job's worktree.
    pub fn remote_products(&self) -> impl Iterator<Item = &ProductId> {
        let reviewer = self.input.reviewer.as_ref().map(|reviewer| &reviewer.product);
        self.products_so_far().chain(reviewer).filter(|product| product.machine().is_some())
    }

    /// Whether the job's work is on its branch, or needed no commit there.
    pub fn has_landed(&self) -> bool {
        self.worktree().is_some_and(|worktree| worktree.state == WorktreeState::Landed)
            && self.output.applied_follow_up.is_none()
    }

    /// The job's worktree, while that has not been applied or discarded.
    pub fn open_worktree(&self) -> Option<&Worktree> {
        self.worktree().filter(|it| matches!(it.state, WorktreeState::Open | WorktreeState::Applying))
    }

    /// The job's worktree, for a caller that needs one.
    pub fn require_worktree(&self) -> Result<&Worktree> {
        self.worktree.as_deref().ok_or_else(|| {
            let (id, cwd) = (self.id, self.input.cwd.display());
            Error::WrongState(format!("{id} had no worktree: it worked in {cwd}, and its changes are there"))
        })
    }

    /// Whether the job's worktree has yet to reach `state`. `sharers` are all the jobs in it.
    pub fn check_needs_closing(&self, state: WorktreeState, sharers: &[Self]) -> Result<bool> {
        let worktree = self.require_worktree()?;
        // What an apply had to leave behind can still be thrown away.
        if state == WorktreeState::Discarded {
            return check_is_idle(sharers).map(|()| true);
        }
        if worktree.state == WorktreeState::Applied {
            let later = self.output.applied_follow_up.or_else(|| self.successor(sharers));
            let (id, Some(later)) = (self.id, later) else { return Ok(false) };
            let message =
                format!("{later} went on from {id} in the same worktree, and was applied in its place");
            return Err(Error::WrongState(message));
        }
        self.check_newest_and_idle(sharers, "apply").map(|()| true)
    }

    /// Refuses to move the job's worktree, unless its work is there to be moved.
    pub fn may_rebase(&self, sharers: &[Self]) -> Result<()> {
        self.require_worktree()?;
        self.check_newest_and_idle(sharers, "rebase")
    }

    /// Whether the job's worktree is open and idle, and no later job has worked there.
    pub fn is_newest_and_idle(&self, sharers: &[Self]) -> bool {
        self.open_worktree().is_some() && check_is_idle(sharers).is_ok() && self.successor(sharers).is_none()
    }

    fn successor(&self, sharers: &[Self]) -> Option<JobId> {
        let workers = sharers.iter().filter(|job| job.run.progress == Progress::Underway);
        workers.map(|job| job.id).max().filter(|last| *last > self.id)
    }

    /// Refuses `command` unless it [is the newest](Self::is_newest_and_idle).
    pub(crate) fn check_newest_and_idle(&self, sharers: &[Self], command: &str) -> Result<()> {
        let (id, worktree) = (self.id, self.require_worktree()?);
        check_is_idle(sharers)?;
        let closed = |how| format!("the worktree of {id} was {how}; its diff is still on record");
        Err(Error::WrongState(match (worktree.state, self.successor(sharers)) {
            (WorktreeState::Applied, _) => closed("applied"),
            (WorktreeState::Discarded, _) => closed("discarded"),
            (WorktreeState::Landed, _) => closed("landed on its branch"),
            (_, Some(later)) => format!("{later} went on from {id} in the same worktree; {command} {later}"),
            (_, None) => return Ok(()),
        }))
    }

    /// The capture of the job's worktree, for a caller that needs one.
    pub fn require_capture(&self) -> Result<&CapturedFiles> {
        let worktree = self.require_worktree()?;
        worktree.capture.as_ref().ok_or_else(|| {
            let (id, path) = (self.id, worktree.path.display());
            Error::WrongState(format!("{id} has no diff on record; resume it, or look in {path}"))
        })
    }

    /// Refuses work that is known to be at fault. A follow-up that could only read has the verdict of the last
    /// of `sharers` that could write.
    pub fn check_can_apply(&self, sharers: &[Self]) -> Result<()> {
        let id = self.id;
        let has_say = |job: &&Self| {
            !job.output.evidence.is_empty()
                || (job.run.progress == Progress::Underway && job.input.authority > Authority::ReadOnly)
        };
        let earlier = sharers.iter().filter(|job| job.id < id);
        let judged = earlier.chain([self]).rfind(has_say).unwrap_or(self);
        let advice = format!("Resume {id}, or mend its worktree and check it again");
        let reason = match &self.require_capture()?.unresolved[..] {
            files @ [_, ..] => format!("conflicts are left in {}. {advice}", listed(files)),
            _ if Verdict::of(&judged.output.evidence) != Verdict::Refuted => return Ok(()),
            _ if self.output.is_evidence_stale => {
                format!("its checks refuted it, and have not run since it was edited. Check {id} again")
            }
            _ => format!("its checks refuted it. {advice}"),
        };
        Err(Error::Refuted { job: id, reason })
    }

    /// Takes in the job's worktree as it is now, with its `diff`. That is not what its checks ran on.
    pub fn take_capture(&mut self, capture: CapturedFiles, diff: TextHead) {
        self.output.diff = Some(diff);
        if let Some(worktree) = &mut self.worktree {
            (worktree.capture, self.output.is_evidence_stale) = (Some(capture), true);
        }
    }

    /// Notes what has become of the job's worktree, in a request about the job `named`.
    pub fn set_worktree_state(&mut self, state: WorktreeState, named: JobId) {
        if let Some(worktree) = &mut self.worktree {
            let is_applied = worktree.state == WorktreeState::Applying && state == WorktreeState::Applied;
            if is_applied || (state == WorktreeState::Landed && worktree.state != state) {
                self.output.applied_follow_up = (named > self.id).then_some(named);
            }
            worktree.state = state;
        }
    }

    /// Notes that the work in the job's worktree has been moved onto `base`.
    pub fn take_rebase(&mut self, base: &Snapshot, rebased: &RebasedWork) {
        if let Some(worktree) = &mut self.worktree {
            (worktree.base, worktree.rebased) = (base.clone(), Some(rebased.clone()));
        }
    }

    /// Notes other jobs that wrote to its directory while it ran, whose changes cannot be told from its own.
    pub fn note_other_writers(&mut self, jobs: &[JobId]) {
        self.run.other_writers.extend(jobs);
        self.run.other_writers.sort_unstable();
        self.run.other_writers.dedup();
    }

    /// Notes that the job's change has been taken out of its checkout.
    pub fn set_undone(&mut self) {
        if let Some(change) = &mut self.output.change {
            change.undone = true;
        }
    }

    /// Why the job's diff may hold more than its own work, if it may.
    pub(crate) fn other_writers_warning(&self) -> Option<String> {
        let has_change = self.output.change.as_ref().is_some_and(|change| !change.capture.summary.is_empty());
        let writers = listed(&self.run.other_writers);
        (has_change && !writers.is_empty()).then(|| {
            format!("{writers} wrote to the same directory meanwhile, so the diff may hold that work too")
        })
    }

    /// Why the job has no diff.
    pub fn no_diff(&self) -> Error {
        let (id, cwd) = (self.id, self.input.cwd.display());
        let is_checkout = self.input.project.as_ref().is_some_and(|project| project.is_checkout);
        Error::WrongState(if self.worktree.is_none() && !is_checkout {
            format!(
                "{id} has no diff, since it worked in {cwd}, which is in no git checkout; its changes are there"
            )
        } else if self.has_ended() {
            format!("{id} has no diff on record, since it could change nothing or was cut short")
        } else {
            format!("{id} is {}, and has no diff on record yet", self.status())
        })
    }

    /// The change to take back, unless there is nothing left to do.
    pub fn change_to_undo(&self) -> Result<Option<&InPlaceChange>> {
        let id = self.id;
        let refuse = |reason: String| Err(Error::WrongState(reason));
        let by_hand = format!(
            "`laneway diff {id}` gives the patch, and `git apply --reverse` takes back what you keep of it"
        );
        if let Some(worktree) = &self.worktree {
            let advice = match worktree.state {
                WorktreeState::Applied => &by_hand,
                WorktreeState::Landed => "`git revert` takes its commit back",
                _ => "discard it",
            };
            return refuse(format!("{id} worked in a worktree, and `undo` is for jobs in place; {advice}"));
        }
        self.check_has_ended()?;
        if self.products_so_far().any(|product| product.machine().is_some()) {
            return refuse(format!("{id} worked on another machine; {by_hand}"));
        }
        let change = self.output.change.as_deref().ok_or_else(|| self.no_diff())?;
        if let Some(reason) = self.other_writers_warning() {
            return refuse(format!("{id} cannot be undone alone: {reason}; {by_hand}"));
        }
        Ok((!change.undone && !change.capture.summary.is_empty()).then_some(change))
    }
}

fn check_is_idle(sharers: &[Job]) -> Result<()> {
    let Some(busy) = sharers.iter().find(|job| !job.has_ended()) else { return Ok(()) };
    let (id, status) = (busy.id, busy.status());
    Err(Error::WrongState(format!("{id} is {status} in that worktree; wait for it, or cancel it")))
}
