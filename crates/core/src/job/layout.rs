//! What is where in a lane's directory: `jobs/<id>/out`, and `worktrees/<id>`.

use std::path::{Path, PathBuf};

use crate::JobId;

/// The directory of a job, relative to its lane's.
pub fn job(id: JobId) -> PathBuf {
    Path::new("jobs").join(id.to_string())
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
pub fn lane_around(out: &Path) -> Option<&Path> {
    out.ancestors().nth(3)
}
