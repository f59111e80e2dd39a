//! What is where in `workspaceRoot`: a lane's `jobs/<id>/out` and `worktrees/<id>`, and the projects' data.

use std::path::{Path, PathBuf};

use super::id::LaneId;
use crate::JobId;

/// The directory in a lane's that holds its jobs' directories.
pub const JOBS: &str = "jobs";
/// The directory in a lane's that holds the `out/` of its job during a turn of Claude Code or Codex.
pub const LIVE_OUT_DIR: &str = ".out";
/// The directory in `workspaceRoot` that holds each project's data directory.
pub const PROJECT_DIRS: &str = ".projects";
/// The directory in a project's data directory that holds the files of its worktrees.
pub const SLOTS: &str = "worktrees";
/// The one that holds the caches of its tools.
pub const CACHES: &str = "caches";
/// The one that holds the objects of git's that are not for the user's repository.
pub const OBJECTS: &str = "objects";
/// The one that notes how each job in place found the checkout.
pub const START_STATES: &str = "starts";

/// The directory of a lane, relative to `workspaceRoot`. Those with a name that Laneway made up lie together.
pub fn lane(lane: &LaneId) -> PathBuf {
    Path::new(if lane.is_reserved() { LaneId::ALL_CHILDREN } else { "" }).join(lane.as_str())
}

/// The directory of a job, relative to its lane's.
pub fn job(id: JobId) -> PathBuf {
    Path::new(JOBS).join(id.to_string())
}

/// The worktree that was made for a job, relative to its lane's directory.
pub fn worktree(opener: JobId) -> PathBuf {
    Path::new("worktrees").join(opener.to_string())
}

/// Where the job with this directory hands files back.
pub fn out(job_directory: &Path) -> PathBuf {
    job_directory.join("out")
}

/// The directory of the lane that a job's `out` belongs to.
pub fn lane_of_out_dir(out: &Path) -> Option<&Path> {
    out.ancestors().nth(3)
}
