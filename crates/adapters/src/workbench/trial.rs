//! Runs checks in a worktree that no worker has touched.

use laneway_core::{
    Failure,
    check::Check,
    inspection::Inspection,
    job::layout,
    worktree::{Fate, Snapshot, Worktree},
};

use super::{
    inspector::Log,
    prepare,
    shell::{self, Run},
    worktree::{self, TRIAL},
};
use crate::home::Home;

/// Runs `checks` on `base`, as the job of `inspection` would.
pub(super) async fn run(
    home: &Home,
    inspection: &Inspection,
    base: Snapshot,
    checks: &[Check],
    log: Log<'_>,
) -> Result<Vec<Run>, Failure> {
    let (name, pool) =
        (format!("{TRIAL}{}", uuid::Uuid::new_v4().simple()), inspection.project.store.join(layout::POOL));
    let worktree = Worktree {
        opener: inspection.job,
        path: pool.join(&name),
        name,
        pool: Some(pool),
        base,
        rebased: None,
        fate: Fate::Open,
        capture: None,
    };
    let _release = Release { home, worktree: &worktree };
    let inspection = Inspection { worktree: Some(worktree.clone()), ..inspection.clone() };
    let place = prepare::open(home, &inspection, log).await?;
    let mut runs = Vec::new();
    for check in checks {
        runs.push(shell::run(&place, check, inspection.authority).await);
    }
    Ok(runs)
}

/// Gives the trial's slot back, also when the trial is cancelled.
struct Release<'a> {
    home: &'a Home,
    worktree: &'a Worktree,
}

impl Drop for Release<'_> {
    fn drop(&mut self) {
        if let Err(error) = worktree::release(self.home, self.worktree) {
            tracing::warn!("a worktree that only tried checks is left: {error}");
        }
    }
}
