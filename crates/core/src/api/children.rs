//! A parent's children, and the reports that they send it. A `child` is named by its id, or the start of that.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    Authority, JobId, LaneId,
    model::{ChildReport, ReportKind, Task},
    prompt::ChildRequest,
    rules::Access,
    view::{ChildView, JobView},
};

operations! {
    /// Spawns a child. It queues if its parent has as many running as it may.
    "spawn" SpawnChild(ChildRequest) -> SpawnedChild, for PARENT, |op| Access::task(&op.0.task);
    /// Gives a child another job, in its thread and on its tier. Only the task is sent.
    "continueChild" ContinueChild { child: String, task: Task } -> SpawnedChild, for PARENT, |op| Access::task(&op.task);
    /// Gives a child context: in its running turn if that takes messages, and otherwise as its next job. `child` can
    /// also name a running job. If the worker has a question open, this answers it.
    "supply" SupplyContext { child: String, text: String } -> JobView, for PARENT;
    /// Cancels the unfinished jobs of one child, or of all, and names them. A child can be continued afterwards.
    "stopChildren" StopChildren { child: Option<String> } -> Vec<JobId>, for PARENT;
    /// Sets a child's level, as far as its parent holds it, and gives the result. It applies to the child's next
    /// request and its next job.
    "authorizeChild" AuthorizeChild { child: String, level: Authority } -> Authority, for PARENT;
    /// Gives the session's children, newest first.
    "children" ListChildren {} -> Vec<ChildView>, for LADDER_ELIGIBLE;
    /// Gives the newest `limit` children of a session, with their reports. This does not count as the session's reading.
    "childCards" GetChildCards { session: String, limit: usize } -> ChildCards, for PERSON_OR_PAGE;
    /// Gives the name for people of the child that a lane is, if it is one.
    "childLabel" GetChildLabel { lane: LaneId } -> Option<String>, for PERSON_OR_PAGE;
    /// Puts a child's report in its parent's inbox, and gives the report's id.
    "report" SendReport { kind: ReportKind, text: String } -> String, for CHILD;
    /// Gives a parent's oldest reports, as many as fit one reading. They stay pending.
    "peekReports" PeekReports {} -> Vec<ChildReport>, for PARENT;
    /// Says how many reports are pending from each sender.
    "countReports" CountReports {} -> BTreeMap<String, usize>, for LADDER_ELIGIBLE;
    /// Takes out the reports with these ids, or else the oldest.
    "drainReports" DrainReports { ids: Vec<String> } -> DrainedReports, for PARENT;
    /// Replaces the reports with these ids by the parent's summary, and says so. With no ids it replaces those that
    /// were peeked at, and all that only tell of progress.
    "compactReports" CompactReports { ids: Vec<String>, summary: String } -> String, for PARENT;
}

/// A child that has just been given a job.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SpawnedChild {
    /// The job. Its lane is the child's id.
    pub job: JobView,
    /// Where the child goes, and why.
    pub route: String,
    /// The size of the child's pack.
    pub pack_bytes: usize,
    /// What was left out of the pack.
    pub cuts: Vec<String>,
}

/// Reports that were taken out of an inbox.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DrainedReports {
    /// The reports. A request that is sent again gets only their text.
    pub reports: Vec<ChildReport>,
    /// The reports as a model reads them.
    pub text: String,
    /// The id of a notice with the same text. A host skips it if the session has this reply for good, so the
    /// reports arrive once whoever dies in between.
    pub notice_id: String,
}

/// A session's newest children.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct ChildCards {
    /// The children, newest first.
    pub children: Vec<ChildCard>,
    /// How many children the session has in all.
    pub total: usize,
}

/// A child, as a person is shown it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct ChildCard {
    /// The child's name for people.
    pub label: String,
    /// The child's newest job, whose lane is the child's id.
    pub job: JobView,
    /// The oldest of the child's reports that the parent has not taken.
    pub reports: Vec<ChildReport>,
    /// How many such reports there are in all.
    pub pending: usize,
}
