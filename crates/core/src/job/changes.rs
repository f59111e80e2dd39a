//! What a job has changed in place, and whether that can be undone.

use crate::{
    Error, Job, JobId,
    base::text::listed,
    model::{Change, WorktreeState},
};

impl Job {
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
    pub(crate) fn mixed_change(&self) -> Option<String> {
        let has_change = self.output.change.as_ref().is_some_and(|change| !change.capture.summary.is_empty());
        (has_change && !self.run.other_writers.is_empty()).then(|| {
            format!(
                "{} wrote to the same directory meanwhile, so the diff may hold that work too",
                listed(&self.run.other_writers)
            )
        })
    }

    /// Why the job has no diff.
    pub fn no_diff(&self) -> Error {
        let (id, cwd) = (self.id, self.input.cwd.display());
        Error::WrongState(
            if self.worktree.is_none() && self.input.project.as_ref().is_none_or(|it| !it.is_checkout) {
                format!(
                    "{id} has no diff, since it worked in {cwd}, which is in no git checkout; its changes are there"
                )
            } else if self.has_ended() {
                format!("{id} has no diff on record, since it could change nothing or was cut short")
            } else {
                format!("{id} is {}, and has no diff on record yet", self.status())
            },
        )
    }

    /// The change to take back, unless there is nothing left to do.
    pub fn change_to_undo(&self) -> Result<Option<&Change>, Error> {
        let id = self.id;
        let refuse = |reason: String| Err(Error::WrongState(reason));
        let by_hand = format!(
            "`laneway diff {id}` gives the patch, and `git apply --reverse` takes back what you keep of it"
        );
        if let Some(worktree) = &self.worktree {
            let advice = if worktree.state == WorktreeState::Applied { &by_hand } else { "discard it" };
            return refuse(format!("{id} worked in a worktree, and `undo` is for jobs in place; {advice}"));
        }
        if !self.has_ended() {
            return refuse(format!("{id} is {}; wait for it, or cancel it", self.status()));
        }
        if self.products().any(|product| product.machine().is_some()) {
            return refuse(format!("{id} worked on another machine; {by_hand}"));
        }
        let change = self.output.change.as_deref().ok_or_else(|| self.no_diff())?;
        if let Some(reason) = self.mixed_change() {
            return refuse(format!("{id} cannot be undone alone: {reason}; {by_hand}"));
        }
        Ok((!change.undone && !change.capture.summary.is_empty()).then_some(change))
    }
}
