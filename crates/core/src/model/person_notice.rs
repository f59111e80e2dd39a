//! What a person is told through the config's `notify`, and how a delivery that fails is tried again.

use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{JobId, Timestamp};

/// How often a notice is tried before it is given up.
const TRIES: u32 = 7;
/// The daemon stays for a notice that is to be tried again, so the config cannot make a pause longer than this.
const LONGEST_PAUSE: Duration = Duration::from_hours(2);

/// News for a person. Its JSON is what `notify` gets.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PersonNotice {
    /// An id that is the same for every delivery, and unlike that of any other notice in any home.
    pub id: String,
    /// What sort of news it is.
    pub kind: PersonNoticeKind,
    /// When it happened.
    pub at: Timestamp,
    /// The job that the notice is about, unless it is about a whole plan.
    pub job: Option<JobId>,
    /// The other jobs that had the same news at the same moment, and get no notice of their own.
    pub others: Vec<JobId>,
    /// The file of the plan that the notice is about, or that its job is a part of.
    pub plan: Option<String>,
    /// The status of the job or the plan then.
    pub status: String,
    /// One short line.
    pub summary: String,
    /// A few lines, which may quote a worker.
    pub text: String,
    /// The command that settles the matter, or else shows more.
    pub command: String,
    /// What has come of the tasks, if a plan has ended.
    pub counts: Option<PlanCounts>,
    /// The first tasks that have failed, if a plan has ended.
    pub failed: Vec<FailedTask>,
}

/// How many tasks a plan has, and how many have each outcome.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PlanCounts {
    /// All of the plan's tasks.
    pub tasks: usize,
    /// The tasks that have succeeded.
    pub succeeded: usize,
    /// The tasks that have ended with no success.
    pub failed: usize,
    /// The tasks that need a person, themselves or for their review.
    pub needs_person: usize,
    /// The tasks that wait behind a job which has failed or needs a person.
    pub behind: usize,
}

/// A task of a plan that has ended with no success.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailedTask {
    /// The task's newest job.
    pub job: JobId,
    /// The task's heading.
    pub task: String,
    /// How that job has ended, in a few words.
    pub outcome: String,
}

/// The sorts of news that a person gets.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PersonNoticeKind {
    /// A job waits for a person.
    NeedsPerson,
    /// A person's detached job has ended.
    JobEnded,
    /// No job of a plan goes on by itself any more.
    PlanEnded,
}

/// A notice in the outbox, where it stays until it is delivered or given up.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OutgoingNotice {
    /// The notice.
    pub notice: PersonNotice,
    /// The notice's place among those that are due at the same time.
    pub seq: u64,
    /// When the notice is tried next. Zero before its first try, so that no retry delays it.
    pub due_at: Timestamp,
    /// How many tries have failed.
    pub failures: u32,
}

impl OutgoingNotice {
    /// A notice that is due at once.
    pub fn new(notice: PersonNotice, seq: u64) -> Self {
        Self { notice, seq, due_at: Timestamp(0), failures: 0 }
    }

    /// The notice after one more failed try, unless that was its last. Each pause is four times the one before.
    pub fn after_failure(&self, first_pause: Duration, now: Timestamp) -> Option<Self> {
        let failures = self.failures.saturating_add(1);
        if failures >= TRIES {
            return None;
        }
        let pause = first_pause.saturating_mul(4u32.pow(self.failures)).min(LONGEST_PAUSE);
        Some(Self { due_at: now + pause, failures, ..self.clone() })
    }
}

/// Why one try at a delivery failed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{cause}")]
pub struct DeliveryError {
    /// The cause. It quotes neither the notice nor the command or URL, so it may be logged.
    pub cause: String,
    /// The end of the command's stderr, which may quote them.
    pub stderr: String,
}

impl DeliveryError {
    /// An error with no output of a command.
    pub fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), stderr: String::new() }
    }
}

/// The tries that have failed since a notice was last delivered.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DeliveryFailures {
    /// How many tries have failed.
    pub tries: u32,
    /// How many notices were given up.
    pub given_up: u32,
    /// When the last try failed.
    pub last_at: Timestamp,
    /// Why the last try failed.
    pub last_error: DeliveryError,
}

impl fmt::Display for DeliveryFailures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tries, given_up, last_at, last_error: DeliveryError { cause, stderr } } = self;
        write!(
            f,
            "delivery is failing (tries: {tries}, notices given up: {given_up}). At {last_at}, {cause}"
        )?;
        if !stderr.is_empty() {
            write!(f, ": {stderr}")?;
        }
        write!(f, ". Check `notify` in the config")
    }
}
