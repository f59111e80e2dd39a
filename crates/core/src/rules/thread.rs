//! A lane's lasting threads: which one a job works in, and what that thread has to be told.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{
    FailureKind, Job, JobId, LaneId, ProductId,
    base::id::fingerprint,
    model::{AttemptEnd, Ending, Progress},
};

/// How many jobs a re-brief goes back.
pub const RECENT_JOBS: usize = 10;

/// The conversation that a lane keeps for one directory and model.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Thread {
    /// The [profile](crate::model::quota::Account::profile) that it belongs to, if that is known.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub profile: String,
    /// The product's id for it.
    #[serde(rename = "session")]
    pub id: Option<String>,
    /// The thread was lost or compacted, so the next prompt needs a re-brief.
    #[serde(rename = "forgetful")]
    pub needs_rebrief: bool,
    /// The last jobs that worked in it, oldest first.
    pub recent: Vec<JobId>,
}

/// Where a job's next attempt runs, and what it must be told besides.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ThreadPlan {
    /// The thread to continue, or `None` for a new one.
    pub thread: Option<String>,
    /// The jobs to re-brief it on.
    pub rebrief: Vec<JobId>,
    /// Whether the thread needs the packet of the job that this one follows up.
    pub needs_parent_packet: bool,
}

impl Thread {
    /// The name under which `job`'s thread is stored.
    pub fn key(job: &Job) -> String {
        let spec = job.spec();
        // A review starts afresh, and must not take the place of its lane's thread in that directory.
        let lane = if job.input().reviewed.is_some() { job.queue() } else { &spec.lane };
        Self::key_of(lane, &spec.executor.name(), &job.input().cwd, spec.overrides.model.as_deref())
    }

    /// The name of a lane's thread in `cwd`, on its own model or on another.
    pub fn key_of(lane: &LaneId, product: &ProductId, cwd: &Path, model: Option<&str>) -> String {
        let name = fingerprint([product.as_str(), &cwd.to_string_lossy(), model.unwrap_or_default()]);
        format!("{lane}/{name}")
    }

    /// Chooses the thread for `job`'s next attempt. A follow-up goes to its parent's, even if the lane
    /// has moved on.
    pub fn plan_for(&self, job: &Job, parent: Option<&Job>) -> ThreadPlan {
        let (spec, run) = (job.spec(), job.run());
        let lost = run.retries.threads > 0;
        let parent_worked = parent.is_some_and(|parent| parent.run().progress == Progress::Underway);
        // A thread belongs to one product, model and account.
        let is_alike = |parent: &&Job| {
            (&parent.spec().executor, &parent.spec().overrides.model)
                == (&spec.executor, &spec.overrides.model)
                && allows_account_of(&parent.run().account.profile, job)
        };
        let was_handed_over = job.routing().is_some_and(|routing| !routing.handover.is_empty());
        let thread = match parent {
            _ if run.thread.is_some() => run.thread.clone(),
            _ if lost || was_handed_over || spec.new_session => None,
            Some(parent) if parent_worked => {
                Some(parent).filter(is_alike).and_then(|parent| parent.run().thread.clone())
            }
            Some(parent) if parent.spec().new_session => None,
            _ => self.id.clone(),
        };
        let is_lanes = thread == self.id && !spec.new_session;
        let orphaned = parent_worked && thread.is_none();
        let rebrief = match parent {
            _ if is_lanes && self.needs_rebrief => {
                self.recent.iter().copied().filter(|id| *id != job.id).collect()
            }
            Some(parent) if orphaned => vec![parent.id],
            _ => Vec::new(),
        };
        let needs_parent_packet =
            parent.is_some_and(|parent| parent.has_ended() && (orphaned || !parent_worked));
        ThreadPlan { thread, rebrief, needs_parent_packet }
    }

    /// Takes in an attempt of `job` that has just ended. Call it before the job itself is finished.
    pub fn absorb(&mut self, job: &Job, end: &AttemptEnd) {
        let is_lanes = job.run().initial_thread == self.id || job.run().thread == self.id;
        if matches!(&end.ending, Ending::Failed(failure) if failure.kind == FailureKind::ThreadLost) {
            if job.run().thread == self.id {
                (self.id, self.needs_rebrief) = (None, true);
            }
            return;
        }
        // Until something has happened in it, a new thread is not worth more than the one that it replaces.
        let Some(thread) = end.summary.thread.as_ref().or(job.run().thread.as_ref()) else { return };
        if end.summary.progress < Progress::Underway {
            self.needs_rebrief |= is_lanes && end.summary.compacted;
            return;
        }
        if !(is_lanes || job.spec().new_session || self.id.is_none()) {
            return;
        }
        if job.spec().new_session && self.id.as_ref() != Some(thread) {
            self.recent.clear();
        }
        self.id = Some(thread.clone());
        self.profile.clone_from(&job.run().account.profile);
        self.needs_rebrief = end.summary.compacted;
        self.recent.retain(|id| *id != job.id);
        self.recent.push(job.id);
        self.recent.drain(..self.recent.len().saturating_sub(RECENT_JOBS));
    }
}

/// Whether `job` may work in a thread of this profile: its account's, or nobody's yet.
pub(crate) fn allows_account_of(profile: &str, job: &Job) -> bool {
    profile.is_empty() || job.run().account.is_unknown() || profile == job.run().account.profile
}
