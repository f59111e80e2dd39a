//! A job's record, and every transition by which it changes.

mod after;
mod blockers;
mod budget;
mod callbacks;
mod checks;
mod gate;
mod landing;
pub mod lifecycle;
mod notices;
mod parts;
mod person_news;
mod project;
mod review;
mod routing;
mod spec;
mod text;
mod worktree;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use self::parts::{NoticeState, StoredJob};
use crate::{
    AttemptId, Error, JobId, LaneId, Result, Status, Timestamp,
    base::{LaneAddress, layout},
    model::{Consent, Routing, Worktree},
};

pub use self::{
    after::Standing,
    gate::{Readiness, StartConditions},
    landing::LandingAction,
    parts::{JobInput, JobOutput, JobRun, Retries, Rework},
    person_news::{Need, PersonNews},
    routing::FailureBlame,
    spec::{Executor, Group, JobSpec},
    text::{TextHead, TextKind},
};

/// One task, and all that came of it. Anyone can read its parts, and only its own methods change them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredJob")]
pub struct Job {
    /// The job's id.
    pub id: JobId,
    #[serde(rename = "order")]
    spec: JobSpec,
    #[serde(flatten)]
    input: JobInput,
    routing: Option<Box<Routing>>,
    worktree: Option<Box<Worktree>>,
    state: State,
    #[serde(flatten)]
    run: JobRun,
    #[serde(flatten)]
    output: JobOutput,
    #[serde(flatten)]
    notice_state: NoticeState,
}

impl Job {
    /// Where and how the job runs.
    pub fn spec(&self) -> &JobSpec {
        &self.spec
    }

    /// What the job was given to work on.
    pub fn input(&self) -> &JobInput {
        &self.input
    }

    /// The job's way down the ladder, if it is routed.
    pub fn routing(&self) -> Option<&Routing> {
        self.routing.as_deref()
    }

    /// The worktree that the job works in, if it has one.
    pub fn worktree(&self) -> Option<&Worktree> {
        self.worktree.as_deref()
    }

    /// Where the job stands.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// How far the job has got.
    pub fn run(&self) -> &JobRun {
        &self.run
    }

    /// What has come of the job.
    pub fn output(&self) -> &JobOutput {
        &self.output
    }

    /// The job's status, as users see it.
    pub fn status(&self) -> Status {
        self.state.status()
    }

    /// The job's lane, with what sort it is.
    pub fn address(&self) -> LaneAddress {
        LaneAddress::new(&self.spec.lane, self.routing.is_some(), self.input.side_queue.as_ref())
    }

    /// The name of the queue that the job runs in, and of its keeper.
    pub fn queue(&self) -> &LaneId {
        self.input.side_queue.as_ref().unwrap_or(&self.spec.lane)
    }

    /// Whether the job's next attempt is the first in a new worktree with a queue of its own, and nobody waits for it.
    pub fn opens_side_queue(&self) -> bool {
        let is_opener = self.worktree().is_some_and(|worktree| worktree.opener == self.id);
        self.input.side_queue.is_some() && is_opener && self.run.attempts == 0 && !self.spec.foreground
    }

    /// The fingerprints of the stored environments that the job may still need.
    pub fn environment_ids(&self) -> impl Iterator<Item = &String> {
        let routed = self.routing.iter().flat_map(|routing| routing.environments.values());
        let reviewer = self.input.reviewer.as_ref().map(|reviewer| &reviewer.environment_id);
        routed.chain(reviewer).chain(&self.input.git_environment_id).chain([&self.spec.environment_id])
    }

    /// What the job's worker says that it is blocked by, once its answer is the final one.
    pub(crate) fn final_blockers(&self) -> Option<&str> {
        self.output.blockers.as_deref().filter(|_| self.has_ended())
    }

    /// Whether the job is over. It never runs again, though its work can still be checked, applied or undone.
    pub fn has_ended(&self) -> bool {
        matches!(self.state, State::Ended(_))
    }

    /// Refuses a job that is unfinished.
    fn check_has_ended(&self) -> Result<()> {
        if self.has_ended() {
            return Ok(());
        }
        Err(Error::WrongState(format!("{} is {}; wait for it, or cancel it", self.id, self.status())))
    }

    /// Whether the job is unfinished, and cannot go on until a person acts.
    pub fn needs_person(&self) -> bool {
        match self.state {
            State::Stalled | State::AwaitsEarlierJob | State::NeedsSecret => true,
            State::Held(_) | State::CannotLand => true,
            State::AwaitsJob { is_stuck, .. } | State::InReview { is_stuck, .. } => is_stuck,
            _ => false,
        }
    }

    /// The other job that this one cannot go on without: one that it starts after or follows up, or its review.
    pub fn waits_for(&self) -> Option<JobId> {
        match self.state {
            State::AwaitsJob { job, .. } | State::InReview { job, .. } => Some(job),
            State::AwaitsEarlierJob => self.input.parent,
            _ => None,
        }
    }

    /// Whether the job's worker has answered, and the work is being reviewed or landed.
    pub fn is_finishing(&self) -> bool {
        matches!(self.state, State::ReviewDue | State::InReview { .. }) || self.is_landing()
    }

    /// The attempt that is running.
    pub fn running(&self) -> Option<AttemptId> {
        let is_running = matches!(self.state, State::Running | State::Canceling);
        is_running.then_some(AttemptId { job: self.id, number: self.run.attempts })
    }

    /// The job's lane's own directory.
    pub fn lane_directory(&self) -> &Path {
        self.input.dir.ancestors().nth(2).unwrap_or(&self.input.dir)
    }

    /// Where the job's deliverables go.
    pub fn out_dir(&self) -> PathBuf {
        layout::out(&self.input.dir)
    }

    /// Where the job's packet is saved for the worker.
    pub fn packet_path(&self) -> PathBuf {
        self.input.dir.join(PACKET_FILE)
    }

    /// One of the job's texts, if it has that one.
    pub fn text(&self, kind: TextKind) -> Option<&TextHead> {
        match kind {
            TextKind::Task => Some(&self.input.task),
            TextKind::Packet => Some(&self.input.packet),
            TextKind::Result => self.output.result.as_ref(),
            TextKind::Diff => self.output.diff.as_ref(),
        }
    }
}

/// The packet's name in a job's directory.
pub const PACKET_FILE: &str = "packet.md";

/// Where a job stands, in more detail than its [`Status`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", rename_all_fields = "camelCase")]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum State {
    /// The job waits for its turn.
    Queued,
    /// The job stays in the queue while its product needs a person.
    Stalled,
    /// The job follows up a job that needs a person.
    #[serde(rename = "behind")]
    AwaitsEarlierJob,
    /// The job starts after this one, which is stuck if it has failed or needs a person.
    AwaitsJob { job: JobId, is_stuck: bool },
    /// The job waits for a host that has a secret that it was submitted with.
    NeedsSecret,
    /// The job waits for a person to allow each of these.
    Held(Vec<Consent>),
    /// The job goes on by itself at this time.
    Waiting(Timestamp),
    /// An attempt is running.
    Running,
    /// An attempt is running, and its keeper is being told to stop it.
    Canceling,
    /// The work has passed its checks, and its lane is to make the job that reviews it.
    ReviewDue,
    /// This job reviews the work. It is stuck if it needs a person.
    InReview { job: JobId, is_stuck: bool },
    /// The work is in its branch's merge queue.
    Landing,
    /// The work lands once a person has dealt with the job's failure.
    CannotLand,
    /// The job is over, with this status.
    Ended(FinalStatus),
}

/// The statuses with which a job can end.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "`Status` describes them")]
pub enum FinalStatus {
    Completed,
    Failed,
    Blocked,
    Retryable,
    Canceled,
}

impl State {
    /// The status that users see for this state.
    pub fn status(&self) -> Status {
        match self {
            Self::Queued | Self::Stalled | Self::AwaitsEarlierJob | Self::AwaitsJob { .. } => Status::Queued,
            Self::Held(_) => Status::Held,
            Self::Waiting(_) => Status::Waiting,
            Self::Running | Self::Canceling => Status::Running,
            Self::ReviewDue | Self::InReview { .. } | Self::Landing => Status::Running,
            Self::Ended(FinalStatus::Completed) => Status::Completed,
            Self::Ended(FinalStatus::Failed) => Status::Failed,
            Self::NeedsSecret | Self::CannotLand | Self::Ended(FinalStatus::Blocked) => Status::Blocked,
            Self::Ended(FinalStatus::Retryable) => Status::Retryable,
            Self::Ended(FinalStatus::Canceled) => Status::Canceled,
        }
    }
}
