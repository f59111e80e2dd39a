//! Runs checks in a worktree that no worker has touched.

use laneway_core::{
    Failure,
    base::layout,
    model::{
        check::Check,
        workdir::WorkdirSpec,
        worktree::{Snapshot, Worktree, WorktreeState},
    },
};

use super::{
    after_turn::Log,
    prepare,
    shell::{self, Run},
    worktree::{self, TRIAL},
};
use crate::home::Home;

/// Runs `checks` on `base`, as the job of `workdir_spec` would.
pub(super) async fn run(
    home: &Home,
    workdir_spec: &WorkdirSpec,
    base: Snapshot,
    checks: &[Check],
    log: Log<'_>,
) -> Result<Vec<Run>, Failure> {
    let (name, pool) =
        (format!("{TRIAL}{}", uuid::Uuid::new_v4().simple()), workdir_spec.project.store.join(layout::POOL));
    let worktree = Worktree {
        opener: workdir_spec.job,
        path: pool.join(&name),
        name,
        pool: Some(pool),
        base,
        rebased: None,
        state: WorktreeState::Open,
        capture: None,
    };
    let _release = Release { home, worktree: &worktree };
    let workdir_spec = WorkdirSpec { worktree: Some(worktree.clone()), ..workdir_spec.clone() };
    let place = prepare::open(home, &workdir_spec, log).await?;
    let mut runs = Vec::new();
    for check in checks {
        runs.push(shell::run(&place, check, workdir_spec.authority).await);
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
