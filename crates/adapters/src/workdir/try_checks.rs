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
    shell::{self, CommandResult},
    worktree::{self, TRIAL},
};
use crate::home::Home;

/// Runs `checks` on `base`, as the job of `spec` would.
pub(super) async fn run(
    home: &Home,
    spec: &WorkdirSpec,
    base: Snapshot,
    checks: &[Check],
    log: Log<'_>,
) -> Result<Vec<CommandResult>, Failure> {
    let (name, pool) =
        (format!("{TRIAL}{}", uuid::Uuid::new_v4().simple()), spec.project.store.join(layout::POOL));
    let worktree = Worktree {
        opener: spec.job,
        path: pool.join(&name),
        name,
        pool: Some(pool),
        base,
        rebased: None,
        state: WorktreeState::Open,
        capture: None,
    };
    let _release = SlotGuard { home, worktree: &worktree };
    let spec = WorkdirSpec { worktree: Some(worktree.clone()), ..spec.clone() };
    let workdir = prepare::open(home, &spec, log).await?;
    let mut runs = Vec::new();
    for check in checks {
        runs.push(shell::run(&workdir, check, spec.authority).await);
    }
    Ok(runs)
}

/// Gives the trial's slot back, also when the trial is cancelled.
struct SlotGuard<'a> {
    home: &'a Home,
    worktree: &'a Worktree,
}

impl Drop for SlotGuard<'_> {
    fn drop(&mut self) {
        if let Err(error) = worktree::release(self.home, self.worktree) {
            tracing::warn!("a worktree that only tried checks is left: {error}");
        }
    }
}
