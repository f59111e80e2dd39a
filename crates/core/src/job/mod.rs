//! A job's record. [`life`] holds the rules by which it changes.

mod blockers;
pub mod layout;
pub mod life;
mod text;

use std::{
    path::{Path, PathBuf},
    str::FromStr,
    time::Duration,
};

use serde::{Deserialize, Serialize};

pub use self::text::{Text, TextKind};
use crate::{
    AttemptId, Authority, Error, Failure, JobId, LaneId, ProductId, Timestamp,
    callback::Contact,
    change::Change,
    check::{Evidence, Plan},
    driver::Tuning,
    event::{Progress, Usage},
    grants::Grants,
    ladder::routing::Routing,
    opinions::Group,
    project::Project,
    quota::{Account, Consent, Reading},
    text::listed,
    worktree::Worktree,
};

/// One task, and all that came of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    /// Its id.
    pub id: JobId,
    /// When it was submitted.
    pub created_at: Timestamp,
    /// The directory that the worker works in.
    pub cwd: PathBuf,
    /// The directory of its packet and its `out/`.
    pub dir: PathBuf,
    /// The workspace of the session that owns it, whose ledger its worker shares.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workspace: Option<PathBuf>,
    /// The job that it follows up.
    pub parent: Option<JobId>,
    /// What the worker may change.
    pub authority: Authority,
    /// The rest of what was settled at submission.
    pub order: Order,
    /// Its way down the ladder, if it is a child's.
    pub routing: Option<Box<Routing>>,
    /// The project that it works on.
    #[serde(default)]
    pub project: Option<Box<Project>>,
    /// How its answers are checked.
    #[serde(default)]
    pub plan: Option<Box<Plan>>,
    /// The worktree that it works in.
    #[serde(default)]
    pub worktree: Option<Box<Worktree>>,
    /// The jobs that were given the same task with it.
    #[serde(default)]
    pub group: Option<Box<Group>>,
    /// The caller's words.
    pub task: Text,
    /// What the worker is told.
    pub packet: Text,

    /// Where it stands.
    pub state: State,
    /// How many attempts have been started.
    pub attempts: u32,
    /// The retries that it has used.
    pub retries: Retries,
    /// How far the task has got, over all attempts.
    pub progress: Progress,
    /// Whose login its worker uses, as last seen.
    #[serde(default, skip_serializing_if = "Account::is_unknown")]
    pub account: Account,
    /// What a person has allowed.
    pub consents: Vec<Consent>,
    /// When a person last told it to try in spite of a spent plan.
    pub urged_at: Option<Timestamp>,
    /// It has stayed queued through a stall of its product, and will stay queued through more.
    pub kept: bool,
    /// The job whose turn in their checkout it waits for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waits_for: Option<JobId>,
    /// Whether a person is attached to its lane, so that it cannot start.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lane_is_held: bool,
    /// The status that its owner last heard of.
    pub announced: Option<Status>,
    /// How many notices it has caused.
    pub notices: u32,
    /// What its running worker has asked and reported.
    #[serde(default, skip_serializing_if = "Contact::is_empty")]
    pub contact: Contact,

    /// The thread that it works in.
    pub session: Option<String>,
    /// The thread that it was first sent to, if it did not start one.
    pub joined: Option<String>,
    /// Whether its prompt carried a re-brief.
    pub rebriefed: bool,
    /// The answer, whole or partial.
    pub result: Option<Text>,
    /// What its worker's last answer says that it is blocked by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blockers: Option<String>,
    /// What the checks found in its last answer.
    #[serde(default)]
    pub evidence: Vec<Evidence>,
    /// Whether its worktree has changed since then.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_stale: bool,
    /// What it has changed in its checkout, if it had no worktree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<Box<Change>>,
    /// The jobs that wrote to its directory while it ran there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_writers: Vec<JobId>,
    /// What it has changed, in its worktree or in place, as a patch.
    #[serde(default)]
    pub diff: Option<Text>,
    /// Why the last attempt failed, or why none can start.
    pub failure: Option<Failure>,
    /// The reading that it is held by, or else the last that it saw.
    pub quota: Option<Reading>,
    /// The files in its `out/`.
    pub artifacts: Vec<PathBuf>,
    /// Refused tool calls.
    pub denials: Vec<String>,
    /// What its user should know besides.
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
    /// The end of its stderr.
    pub stderr: String,
    /// When the first attempt started.
    pub started_at: Option<Timestamp>,
    /// When it ended.
    pub finished_at: Option<Timestamp>,
    /// The time that its finished attempts took.
    pub worked: Duration,
}

/// What was settled when a job was submitted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Order {
    /// The lane that runs it.
    pub lane: LaneId,
    /// That lane's product.
    pub product: ProductId,
    /// The submission's id, as a fingerprint.
    pub request: String,
    /// The session that gets its notices.
    pub owner: Option<String>,
    /// Whether its owner is told when it ends.
    pub notify: bool,
    /// Whether its directory is outside its owner's workspace.
    pub outside_workspace: bool,
    /// The stored environment's fingerprint.
    pub environment: String,
    /// Model, effort and speed.
    pub tuning: Tuning,
    /// The part of those that differs from the lane's.
    pub overrides: Tuning,
    /// Images to attach.
    pub images: Vec<PathBuf>,
    /// Whether it starts a new thread.
    pub new_session: bool,
    /// Whether its caller waits for it.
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
    /// It waits for its turn.
    Queued,
    /// It stays in the queue while its product needs a person.
    Stalled,
    /// It follows up a job that needs a person.
    Behind,
    /// It waits for a host that has a secret that it was submitted with.
    NeedsSecret,
    /// It waits for a person to allow each of these.
    Held(Vec<Consent>),
    /// It goes on by itself at this time.
    Waiting(Timestamp),
    /// An attempt is running.
    Running,
    /// The same, and its keeper is being told to stop it.
    Canceling,
    /// It is over, with this status.
    Ended(Status),
}

/// A job's status, as users see it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// It waits for its turn.
    Queued,
    /// A worker has it.
    Running,
    /// It waits for a person's yes.
    Held,
    /// It goes on by itself at a known time.
    Waiting,
    /// It has an answer.
    Completed,
    /// It went wrong, and would go wrong again.
    Failed,
    /// A person must sign in, install something, supply a secret or let a check run.
    Blocked,
    /// It was cut short. Resuming it may well work.
    Retryable,
    /// Someone cancelled it.
    Canceled,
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
    pub fn new(id: JobId, order: Order, cwd: PathBuf, dir: PathBuf, now: Timestamp) -> Self {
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
            urged_at: None,
            kept: false,
            waits_for: None,
            lane_is_held: false,
            announced: None,
            notices: 0,
            contact: Contact::default(),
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

    /// Its status, as users see it.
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

    /// What its worker says that it is blocked by, once its answer is the final one.
    pub fn final_blockers(&self) -> Option<&str> {
        self.blockers.as_deref().filter(|_| self.has_ended())
    }

    /// Whether it is over. Nothing changes it after that.
    pub fn has_ended(&self) -> bool {
        matches!(self.state, State::Ended(_))
    }

    /// Whether it is unfinished, and cannot go on until a person acts.
    pub fn needs_person(&self) -> bool {
        matches!(self.state, State::Stalled | State::Behind | State::NeedsSecret | State::Held(_))
    }

    /// The attempt that is running.
    pub fn running(&self) -> Option<AttemptId> {
        (self.status() == Status::Running).then_some(AttemptId { job: self.id, number: self.attempts })
    }

    /// Its lane's own directory.
    pub fn lane_directory(&self) -> &Path {
        self.dir.ancestors().nth(2).unwrap_or(&self.dir)
    }

    /// Where its deliverables go.
    pub fn out_dir(&self) -> PathBuf {
        layout::out(&self.dir)
    }

    /// Where its packet is saved for the worker.
    pub fn packet_path(&self) -> PathBuf {
        self.dir.join(PACKET_FILE)
    }

    /// One of its texts, if it has that one.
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

impl Status {
    /// All of them.
    pub const ALL: [Self; 9] = [
        Self::Queued,
        Self::Running,
        Self::Held,
        Self::Waiting,
        Self::Completed,
        Self::Failed,
        Self::Blocked,
        Self::Retryable,
        Self::Canceled,
    ];

    /// Its name in a sentence or a table, for a job whose worker reports these `blockers`.
    pub fn describe(self, blockers: Option<&str>) -> String {
        match (self, blockers) {
            (Self::Completed, Some(_)) => format!("{self} with blockers"),
            _ => self.to_string(),
        }
    }
}

display_as_serialized!(Status);

impl FromStr for Status {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = Self::ALL.into_iter().find(|status| status.to_string().eq_ignore_ascii_case(name.trim()));
        found.ok_or_else(|| {
            Error::Usage(format!("`{name}` is not a status; use one of {}", listed(Self::ALL)))
        })
    }
}
