//! All the work at one glance: what needs a person, what runs, what has come of the rest, and what it cost.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::{JobRow, JobState};
use crate::{
    JobId, Timestamp,
    model::{Budget, Spent, Usage},
};

/// The unfinished jobs, those that ended lately, and the open worktrees.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StatusView {
    /// Jobs that ended before this are left out, unless one holds up another or has an open worktree.
    pub since: Timestamp,
    /// Whether the store has ever had a job.
    pub has_jobs: bool,
    /// What only a person can settle, the most pressing first.
    pub needs_you: Listing<Need>,
    /// The jobs that are working, in review or landing, oldest first.
    pub running: Listing<JobRow>,
    /// How many jobs wait for their turn, or for a job that goes on by itself.
    pub queued: usize,
    /// How many jobs go on by themselves at a known time.
    pub waiting: usize,
    /// The earliest of those times.
    pub resumes_at: Option<Timestamp>,
    /// The jobs that have landed, newest first.
    pub landed: Listing<JobRow>,
    /// The other jobs that have ended and need nobody, newest first, less the successes among the open worktrees.
    pub ended: Listing<JobRow>,
    /// How many of those have each state.
    pub ended_states: BTreeMap<JobState, usize>,
    /// The job to apply or discard for each open worktree. Those with changes come first.
    pub worktrees: Listing<JobRow>,
    /// What the unfinished jobs and those that ended lately have spent.
    pub spent: TotalSpending,
    /// The budgets of those jobs. The unfinished jobs' come first.
    pub budgets: Listing<BudgetView>,
    /// A fingerprint of all the rest, with which to wait for a change.
    pub version: String,
}

/// The start of a list, and its length.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Listing<T> {
    /// How many there are in all.
    pub count: usize,
    /// The first of them.
    pub items: Vec<T>,
}

/// A job that needs a person, with the jobs that would go on with it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Need {
    /// The job. Its commands settle the jobs that are alike too.
    #[serde(flatten)]
    pub job: JobRow,
    /// The other jobs that are stalled, or held, for the same reason.
    pub alike: Vec<JobId>,
    /// How many jobs only wait behind these.
    pub behind: usize,
}

/// What several jobs have spent together.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TotalSpending {
    /// Tokens, and the list price of those that have one.
    pub usage: Usage,
    /// How many of the tokens are from jobs with no known price.
    pub unpriced_tokens: u64,
    /// The fall in credit balances.
    pub credits: f64,
    /// Whether any of the jobs ran on credits or overage.
    pub on_credits: bool,
}

/// A budget, and what has been spent of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct BudgetView {
    /// The budget's limits.
    #[serde(flatten)]
    pub budget: Budget,
    /// What all of its jobs have spent, however long ago.
    pub spent: Spent,
    /// The newest job that counts towards it.
    pub job: JobId,
    /// The file of the plan whose budget it is, unless it is one job's.
    pub plan: Option<PathBuf>,
}

/// Some jobs that a person waits for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct JobsProgress {
    /// The jobs.
    pub jobs: Vec<JobRow>,
    /// Whether each has ended, needs a person, or waits behind a job that will not go on by itself.
    pub is_settled: bool,
    /// A fingerprint of the rest, with which to wait for a change.
    pub version: String,
}

impl<T> Default for Listing<T> {
    fn default() -> Self {
        Self { count: 0, items: Vec::new() }
    }
}

impl<T> Listing<T> {
    /// Counts one more, and makes it unless there are `limit` already.
    pub(crate) fn add(&mut self, limit: usize, make: impl FnOnce() -> T) {
        self.count += 1;
        if self.items.len() < limit {
            self.items.push(make());
        }
    }
}
