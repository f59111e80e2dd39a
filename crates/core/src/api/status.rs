//! Looking at many jobs at once, and acting on them.

use crate::{
    JobId, Timestamp,
    view::{Filter, JobView, JobsProgress, StatusView},
};

operations! {
    /// Gives what needs a person, what runs, what has ended `since` then, the open worktrees and what was spent, with
    /// at most `limit` entries in each list. With `seen`, it waits until the view has another version than that.
    "workStatus" GetStatus { since: Timestamp, limit: usize, seen: Option<String> } -> StatusView, for PERSON;
    /// Gives what [`ListJobs`](super::ListJobs) gives, without holding up other requests while it searches.
    "findJobs" FindJobs(Filter) -> Vec<JobView>, for PERSON;
    /// Gives how far `jobs` have got. With `seen`, it waits until that has another version.
    "jobsProgress" GetProgress { jobs: Vec<JobId>, seen: Option<String> } -> JobsProgress, for PERSON;
    /// Has those of `jobs` tried again that are stalled or cannot land, as waiting for one does.
    "retryParked" RetryParked { jobs: Vec<JobId> } -> (), for PERSON;
    /// Cancels `jobs` in such an order that none of them starts meanwhile, and names them.
    "cancelEach" CancelEach { jobs: Vec<JobId> } -> Vec<JobId>, for PERSON;
}
