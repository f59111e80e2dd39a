//! What was settled when a job was submitted.

use std::{path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    Authority, JobId, LaneId, ProductId, Timestamp,
    job::{group::Group, text::Text},
    model::{CheckPlan, Grants, ModelOptions, Product, Project, TurnOptions},
};

/// Where and how a job runs. Only a move to another tier changes this.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct JobSpec {
    /// The lane that runs it.
    pub lane: LaneId,
    /// Who does the work.
    #[serde(rename = "product")]
    pub executor: Executor,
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

/// What a job was given to work on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct JobInput {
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
    /// The project that the job works on.
    #[serde(default)]
    pub project: Option<Box<Project>>,
    /// How the job's answers are checked.
    #[serde(rename = "plan", default)]
    pub check_plan: Option<Box<CheckPlan>>,
    /// The jobs that were given the same task with it.
    #[serde(default)]
    pub group: Option<Box<Group>>,
    /// The caller's words.
    pub task: Text,
    /// What the worker is told.
    pub packet: Text,
}

/// Who does a job's work.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Executor {
    /// The host of the job's owner, with a subagent. A routed job that has no tier yet has this too.
    #[serde(rename = "dsh")]
    Host,
    /// A worker of this product.
    #[serde(untagged)]
    Product(ProductId),
}

impl Executor {
    /// The product, unless the host does the work.
    pub fn product(&self) -> Option<&ProductId> {
        if let Self::Product(product) = self { Some(product) } else { None }
    }

    /// The other machine that does the work, if one does.
    pub fn machine(&self) -> Option<&str> {
        self.product()?.machine()
    }

    /// The name that users see in place of a product's.
    pub fn name(&self) -> ProductId {
        self.product().cloned().unwrap_or_else(|| Product::none().id)
    }
}
