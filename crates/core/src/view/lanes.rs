//! Lanes as users see them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{
    Failure, FailureKind, Job, JobId, LaneId, ProductId,
    model::{Lane, ModelOptions},
};

/// A lane at one moment.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct LaneView {
    /// The lane's name.
    pub id: LaneId,
    /// The lane's product.
    pub worker: ProductId,
    /// What the lane is for.
    pub role: Option<String>,
    /// The lane's model, effort and speed.
    #[serde(flatten)]
    pub tuning: ModelOptions,
    /// Whether the lane can take jobs.
    pub state: LaneState,
    /// Why not, and the fix.
    pub last_error: Option<String>,
    /// The job that the lane runs.
    pub running: Option<JobId>,
    /// How many other unfinished jobs it has.
    pub queued: usize,
    /// The last job that the lane started.
    pub last_job_id: Option<JobId>,
    /// The last job's thread.
    pub session_id: Option<String>,
    /// The last job's directory.
    pub cwd: Option<PathBuf>,
    /// The model that answered it.
    pub last_model: Option<String>,
    /// The product's program.
    pub cli_path: Option<PathBuf>,
}

/// Whether a lane can take jobs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum LaneState {
    /// The lane has never run one.
    #[serde(rename = "idle")]
    Unused,
    /// The lane can take a job.
    Ready,
    /// The lane is running one.
    Busy,
    /// The lane's product is not signed in.
    NeedsLogin,
    /// The lane's product is not installed.
    CliMissing,
    /// The lane's actor kept crashing.
    Degraded,
    /// Something else is in the way.
    Error,
}

impl LaneView {
    /// The view of a lane, from its `last` started job, how many are `unfinished` and which are `running`, the result of looking for its
    /// program, and whatever else is in its way.
    #[doc(hidden)]
    pub fn new(
        lane: &Lane,
        last: Option<Job>,
        (unfinished, running): (usize, &[JobId]),
        program: Result<Option<PathBuf>, Failure>,
        problem: Option<(LaneState, String)>,
    ) -> Self {
        let (queued, running) = (unfinished.saturating_sub(running.len()), running.iter().max().copied());
        let problem =
            program.as_ref().err().map(|failure| (failure.into(), failure.message.clone())).or(problem);
        let state = match (&problem, running, &last) {
            (_, Some(_), _) => LaneState::Busy,
            (Some((state, _)), ..) => *state,
            (_, _, Some(_)) => LaneState::Ready,
            _ => LaneState::Unused,
        };
        Self {
            id: lane.id.clone(),
            worker: lane.product.clone(),
            role: lane.role.clone(),
            tuning: lane.tuning.clone(),
            state,
            last_error: problem.map(|(_, message)| message),
            running,
            queued,
            last_job_id: last.as_ref().map(|job| job.id),
            session_id: last.as_ref().and_then(|job| job.run().thread.clone()),
            cwd: last.as_ref().map(|job| job.input().cwd.clone()),
            last_model: last.and_then(|job| job.output().actual_model.clone()),
            cli_path: program.ok().flatten(),
        }
    }
}

impl From<&Failure> for LaneState {
    fn from(failure: &Failure) -> Self {
        match failure.kind {
            FailureKind::NeedsLogin => Self::NeedsLogin,
            FailureKind::CliMissing => Self::CliMissing,
            _ => Self::Error,
        }
    }
}

display_as_serialized!(LaneState);
