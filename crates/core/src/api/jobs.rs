//! Starting, reading, awaiting and controlling jobs.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};

use crate::{
    Entry, JobId, Status,
    model::{Consent, Task, WorkerQuestion},
    ports::{Cursor, LogPage},
    rules::{Access, JobAccess, TerminalCommand},
    view::{Filter, JobView},
};

operations! {
    /// Stores a task as a job in its lane's queue. Once this returns, no crash loses the job.
    "submit" Submit(Task) -> JobView, for DELEGATORS, |op| Access::task(&op.0);
    /// Stores a task as one job on each of `lanes`: all of them, or none. Those that can write get a worktree each,
    /// and their owner gets one notice.
    "submitEach" SubmitEach { task: Task, lanes: Vec<String> } -> Vec<JobView>, for DELEGATORS, |op| Access::task(&op.task);
    /// Gives a job whole, after a look at whether its worktree has been edited since its checks ran.
    "job" GetJob { job: JobId } -> JobView, for DELEGATORS, |op| Access::read(op.job);
    /// Gives a job whole, as it is stored.
    "storedJob" GetStoredJob { job: JobId } -> JobView, for DELEGATORS, |op| Access::read(op.job);
    /// Gives a job with its long texts shortened.
    "jobSummary" GetJobSummary { job: JobId } -> JobView, for DELEGATORS, |op| Access::read(op.job);
    /// Gives the newest jobs that match, with long texts shortened.
    "jobs" ListJobs(Filter) -> Vec<JobView>, for PERSON_OR_PAGE;
    /// Gives the newest jobs that match among those that the session reads, with totals.
    "overview" GetOverview(Filter) -> JobsOverview, for DELEGATING_SESSIONS;
    /// Gives a session's unfinished jobs, oldest first.
    "openJobs" ListOpenJobs { session: String } -> Vec<JobView>, for PERSON;
    /// Gives a few lines that remind a session of its unfinished jobs, if it has any.
    "rebrief" Rebrief { session: String } -> Option<String>, for PERSON;
    /// Gives a job once it has ended or needs a person.
    "wait" Wait { job: JobId } -> JobView, for DELEGATORS, |op| Access::read(op.job);
    /// Gives a job once it has ended, needs a person, or has another open question than `seen`.
    "attend" WaitForQuestion { job: JobId, seen: Option<WorkerQuestion> } -> JobView, for DELEGATORS, |op| Access::read(op.job);
    /// Gives a job once it has ended, however long a person takes.
    "waitForEnd" WaitForEnd { job: JobId } -> JobView, for DELEGATORS, |op| Access::read(op.job);
    /// Gives the next entries of a job's log. With `follow`, it waits for some, and gives none only once the job has
    /// ended or needs a person.
    "log" ReadLog { job: JobId, cursor: Cursor, follow: bool } -> LogEntries, for PERSON_OR_PAGE;
    /// Gives the last few entries of a job's log from `start` on, and before `end` if there is one.
    "logBack" ReadLogBack { job: JobId, #[serde(default)] start: Cursor, end: Option<Cursor> } -> LogPage, for PERSON_OR_PAGE;
    /// Gives a file in a job's directory, named as in [`JobView::artifacts`], in Base64.
    "artifact" ReadArtifact { job: JobId, path: PathBuf } -> String, for PERSON_OR_PAGE;
    /// Adds a message to a job's running turn, and returns once the worker has it. It answers an open question.
    "steer" Steer { job: JobId, text: String } -> JobView, for DELEGATORS, |op| Access::job(op.job, JobAccess::Control);
    /// Cancels a job. A running one has ended a moment later, and one that has ended stays as it is.
    "cancel" Cancel { job: JobId } -> JobView, for DELEGATORS, |op| Access::job(op.job, JobAccess::Cancel);
    /// Cancels every unfinished job, and names them.
    "cancelAll" CancelAll {} -> Vec<JobId>, for PERSON;
    /// Records a person's yes to `consents`. With none named, it is a yes to all that the job is held for but paid
    /// credits.
    "approve" Approve { job: JobId, consents: Vec<Consent> } -> JobView, for PERSON_OR_PAGE;
    /// If the session already has this task as a held job, asks its person again and gives that job. A second job
    /// would do the work twice.
    "askAgain" AskConsentAgain(Task) -> Option<JobView>, for DELEGATING_SESSIONS;
    /// Frees a job's thread for a person who has locked the job and its lane, and says how to open it in a terminal.
    /// This waits for the attempt that the lane is running, and ends the lane's worker.
    "attach" Attach { job: JobId } -> TerminalCommand, for PERSON;
}

/// A part of a job's log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LogEntries {
    /// The entries. An empty list means that there are no more.
    pub entries: Vec<Entry>,
    /// Where to go on from.
    pub cursor: Cursor,
}

/// The jobs that a session reads.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct JobsOverview {
    /// How many jobs have each status.
    pub counts: BTreeMap<Status, u64>,
    /// The newest jobs that match.
    pub jobs: Vec<JobView>,
    /// How many other sessions are connected.
    pub other_sessions: usize,
    /// Whether the store has lost records. They may be another project's, so only a person is told more.
    pub has_losses: bool,
}
