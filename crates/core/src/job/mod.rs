//! A job's record. [`lifecycle`] holds the rules by which it changes.

mod blockers;
mod callbacks;
mod changes;
mod check_plan;
mod checks;
mod damage;
mod gate;
mod group;
pub mod lifecycle;
mod notices;
mod project;
mod routing;
mod text;
mod worktree;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use crate::{
    AttemptId, Authority, Failure, JobId, LaneId, ProductId, Status, Timestamp,
    base::layout,
    model::{
        attempt::Progress,
        callback::Callbacks,
        changes::Change,
        check::{CheckPlan, Evidence},
        event::Usage,
        grants::Grants,
        ladder::routing::Routing,
        project::Project,
        quota::{Account, Consent, QuotaReading},
        task::TurnOptions,
        turn::ModelOptions,
        worktree::Worktree,
    },
};

pub use self::{
    gate::{Readiness, StartConditions},
    group::Group,
    routing::Blame,
    text::{Text, TextKind},
};

/// One task, and all that came of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    /// The job's id.
    pub id: JobId,
    /// When the job was submitted.
    pub created_at: Timestamp,
    /// The directory that the worker works in.
    pub cwd: PathBuf,
    /// The directory of the job's packet and its `out/`.
    pub dir: PathBuf,
    /// The workspace of the session that owns it, whose ledger its worker shares.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workspace: Option<PathBuf>,
    /// The job that the job follows up.
    pub parent: Option<JobId>,
    /// What the worker may change.
    pub authority: Authority,
    /// The rest of what was settled at submission.
    pub order: JobSpec,
    /// The job's way down the ladder, if it is a child's.
    pub routing: Option<Box<Routing>>,
    /// The project that the job works on.
    #[serde(default)]
    pub project: Option<Box<Project>>,
    /// How the job's answers are checked.
    #[serde(default)]
    pub plan: Option<Box<CheckPlan>>,
    /// The worktree that the job works in.
    #[serde(default)]
    pub worktree: Option<Box<Worktree>>,
    /// The jobs that were given the same task with it.
    #[serde(default)]
    pub group: Option<Box<Group>>,
    /// The caller's words.
    pub task: Text,
    /// What the worker is told.
    pub packet: Text,

    /// Where the job stands.
    pub state: State,
    /// How many attempts have been started.
    pub attempts: u32,
    /// The retries that the job has used.
    pub retries: Retries,
    /// How far the task has got, over all attempts.
    pub progress: Progress,
    /// Whose login its worker uses, as last seen.
    #[serde(default, skip_serializing_if = "Account::is_unknown")]
    pub account: Account,
    /// What a person has allowed.
    pub consents: Vec<Consent>,
    /// When a person last told it to try in spite of a spent plan.
    #[serde(rename = "urgedAt")]
    pub quota_override_at: Option<Timestamp>,
    /// The job has stayed queued through a stall of its product, and will stay queued through more.
    pub kept: bool,
    /// The job whose turn in their checkout it waits for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waits_for: Option<JobId>,
    /// Whether a person is attached to its lane, so that it cannot start.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lane_is_held: bool,
    /// The status that the job's owner last heard of.
    pub announced: Option<Status>,
    /// How many notices it has caused.
    pub notices: u32,
    /// What the job's running worker has asked and reported.
    #[serde(default, skip_serializing_if = "Callbacks::is_empty")]
    pub contact: Callbacks,

    /// The thread that the job works in.
    pub session: Option<String>,
    /// The thread that the job was first sent to, if it did not start one.
    pub joined: Option<String>,
    /// Whether the job's prompt carried a re-brief.
    pub rebriefed: bool,
    /// The answer, whole or partial.
    pub result: Option<Text>,
    /// What the job's worker's last answer says that it is blocked by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blockers: Option<String>,
    /// What the checks found in its last answer.
    #[serde(default)]
    pub evidence: Vec<Evidence>,
    /// Whether the job's worktree has changed since then.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_stale: bool,
    /// What the job has changed in its checkout, if it had no worktree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<Box<Change>>,
    /// The jobs that wrote to its directory while it ran there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_writers: Vec<JobId>,
    /// What the job has changed, in its worktree or in place, as a patch.
    #[serde(default)]
    pub diff: Option<Text>,
    /// Why the last attempt failed, or why none can start.
    pub failure: Option<Failure>,
    /// The reading that the job is held by, or else the last that it saw.
    pub quota: Option<QuotaReading>,
    /// The files in the job's `out/`.
    pub artifacts: Vec<PathBuf>,
    /// Refused tool calls.
    pub denials: Vec<String>,
    /// What the job's user should know besides.
    pub warnings: Vec<String>,
    /// The model that really answered.
    pub actual_model: Option<String>,
    /// Tokens and cost, over all attempts.
    pub usage: Usage,
    /// The fall in the credit balance while it ran.
    pub credits_spent: f64,
    /// Whether any of it ran on credits or overage.
    pub on_credits: bool,
    /// The last worker's process.
    pub pid: Option<u32>,
    /// How that worker exited, if it did.
    pub exit_code: Option<i32>,
    /// The end of the job's stderr.
    pub stderr: String,
    /// When the first attempt started.
    pub started_at: Option<Timestamp>,
    /// When the job ended.
    pub finished_at: Option<Timestamp>,
    /// The time that the job's finished attempts took.
    pub worked: Duration,
}

/// What was settled when a job was submitted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct JobSpec {
    /// The lane that runs it.
    pub lane: LaneId,
    /// That lane's product.
    pub product: ProductId,
    /// The submission's id, as a fingerprint.
    pub request: String,
    /// The session that gets its notices.
    pub owner: Option<String>,
    /// Whether the job's owner is told when it ends.
    pub notify: bool,
    /// Whether the job's directory is outside its owner's workspace.
    pub outside_workspace: bool,
    /// The stored environment's fingerprint.
    pub environment: String,
    /// Model, effort and speed.
    pub tuning: ModelOptions,
    /// The part of those that differs from the lane's.
    pub overrides: ModelOptions,
    /// What the task asks of its worker besides.
    #[serde(flatten)]
    pub options: TurnOptions,
    /// Whether the job starts a new thread.
    pub new_session: bool,
    /// Whether the job's caller waits for it.
    pub foreground: bool,
    /// The most working time.
    pub timeout: Option<Duration>,
    /// What a person has allowed it besides.
    #[serde(default, skip_serializing_if = "Grants::is_empty")]
    pub grants: Grants,
}

/// Where a job stands, in more detail than its [`Status`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    /// The job waits for its turn.
    Queued,
    /// The job stays in the queue while its product needs a person.
    Stalled,
    /// The job follows up a job that needs a person.
    Behind,
    /// The job waits for a host that has a secret that it was submitted with.
    NeedsSecret,
    /// The job waits for a person to allow each of these.
    Held(Vec<Consent>),
    /// The job goes on by itself at this time.
    Waiting(Timestamp),
    /// An attempt is running.
    Running,
    /// The same, and its keeper is being told to stop it.
    Canceling,
    /// The job is over, with this status.
    Ended(Status),
}

/// How often a job has been tried again, by cause. Each has its own bound.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retries {
    /// After the worker or the machine died.
    pub crashes: u32,
    /// After a rate limit, a server error or a locked thread.
    pub outages: u32,
    /// After the plan ran out.
    pub resets: u32,
    /// After the thread turned out to be gone.
    pub threads: u32,
    /// After its checks refuted its answer.
    #[serde(default)]
    pub repairs: u32,
    /// How often real work has set `crashes` and `outages` back to zero.
    #[serde(default)]
    pub renewals: u32,
}

impl Job {
    /// A queued job, with its texts still to be filled in.
    pub fn new(id: JobId, order: JobSpec, cwd: PathBuf, dir: PathBuf, now: Timestamp) -> Self {
        Self {
            id,
            created_at: now,
            cwd,
            dir,
            workspace: None,
            parent: None,
            authority: Authority::default(),
            state: if order.outside_workspace {
                State::Held(vec![Consent::Directory])
            } else {
                State::Queued
            },
            order,
            routing: None,
            project: None,
            plan: None,
            worktree: None,
            group: None,
            task: Text::default(),
            packet: Text::default(),
            attempts: 0,
            retries: Retries::default(),
            progress: Progress::Unsent,
            account: Account::default(),
            consents: Vec::new(),
            quota_override_at: None,
            kept: false,
            waits_for: None,
            lane_is_held: false,
            announced: None,
            notices: 0,
            contact: Callbacks::default(),
            session: None,
            joined: None,
            rebriefed: false,
            result: None,
            blockers: None,
            evidence: Vec::new(),
            is_stale: false,
            change: None,
            other_writers: Vec::new(),
            diff: None,
            failure: None,
            quota: None,
            artifacts: Vec::new(),
            denials: Vec::new(),
            warnings: Vec::new(),
            actual_model: None,
            usage: Usage::default(),
            credits_spent: 0.0,
            on_credits: false,
            pid: None,
            exit_code: None,
            stderr: String::new(),
            started_at: None,
            finished_at: None,
            worked: Duration::ZERO,
        }
    }

    /// The job's status, as users see it.
    pub fn status(&self) -> Status {
        match self.state {
            State::Queued | State::Stalled | State::Behind => Status::Queued,
            State::NeedsSecret => Status::Blocked,
            State::Held(_) => Status::Held,
            State::Waiting(_) => Status::Waiting,
            State::Running | State::Canceling => Status::Running,
            State::Ended(status) => status,
        }
    }

    /// What the job's worker says that it is blocked by, once its answer is the final one.
    pub fn final_blockers(&self) -> Option<&str> {
        self.blockers.as_deref().filter(|_| self.has_ended())
    }

    /// Whether the job is over. Nothing changes it after that.
    pub fn has_ended(&self) -> bool {
        matches!(self.state, State::Ended(_))
    }

    /// Whether the job is unfinished, and cannot go on until a person acts.
    pub fn needs_person(&self) -> bool {
        matches!(self.state, State::Stalled | State::Behind | State::NeedsSecret | State::Held(_))
    }

    /// The attempt that is running.
    pub fn running(&self) -> Option<AttemptId> {
        (self.status() == Status::Running).then_some(AttemptId { job: self.id, number: self.attempts })
    }

    /// The job's lane's own directory.
    pub fn lane_directory(&self) -> &Path {
        self.dir.ancestors().nth(2).unwrap_or(&self.dir)
    }

    /// Where the job's deliverables go.
    pub fn out_dir(&self) -> PathBuf {
        layout::out(&self.dir)
    }

    /// Where the job's packet is saved for the worker.
    pub fn packet_path(&self) -> PathBuf {
        self.dir.join(PACKET_FILE)
    }

    /// One of the job's texts, if it has that one.
    pub fn text(&self, kind: TextKind) -> Option<&Text> {
        match kind {
            TextKind::Task => Some(&self.task),
            TextKind::Packet => Some(&self.packet),
            TextKind::Result => self.result.as_ref(),
            TextKind::Diff => self.diff.as_ref(),
        }
    }
}

/// The packet's name in a job's directory.
pub const PACKET_FILE: &str = "packet.md";
