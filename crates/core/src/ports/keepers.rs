//! The port for the keepers.

use std::collections::BTreeSet;

use async_trait::async_trait;

use super::keeper_protocol::{Reply, Request};
use crate::{
    Failure, FailureKind, LaneId, ProductId,
    model::{Evidence, Product, Vars, WorkdirSpec, Worktree},
};

/// The keepers, one for each lane.
#[async_trait]
pub trait Keepers: Send + Sync {
    /// A line to the lane's keeper, which is started if there is none. It replaces any earlier line. Another machine
    /// is reached with the ssh agent that the job's `env` names.
    async fn connect(
        &self,
        lane: &LaneId,
        product: &ProductId,
        env: &Vars,
    ) -> Result<Box<dyn KeeperConnection>, Failure>;

    /// Takes note of a host that has connected, whose ssh agent serves where no other is at hand.
    fn note_client_env(&self, _env: &Vars) {}

    /// Deletes the copy of a worktree that `product`'s machine has. With `keep_if_dirty`, it stays if it holds more
    /// than its capture.
    async fn remove_remote(
        &self,
        _: &LaneId,
        _: &ProductId,
        _: &Worktree,
        _keep_if_dirty: bool,
    ) -> Result<(), Failure> {
        Ok(())
    }

    /// Runs the checks of a job whose files are on `product`'s machine, with no turn.
    async fn run_remote_checks(
        &self,
        _: &LaneId,
        product: &Product,
        _: &WorkdirSpec,
    ) -> Result<Vec<Evidence>, Failure> {
        Err(Failure::new(FailureKind::Unreachable, format!("there is no way to {}", product.id)))
    }

    /// Ends the keeper of a lane that runs nothing, if it has one, and returns once its worker is gone.
    async fn retire_one(&self, lane: &LaneId, product: &ProductId) -> Result<(), Failure>;

    /// Deletes what the keepers that have ended left behind, except for those of the lanes to `keep`. No job may be
    /// submitted meanwhile.
    async fn remove_old_locks(&self, keep: BTreeSet<LaneId>);

    /// Ends the idle keepers. Those that outlive this process go on with their attempts, and end after them.
    async fn retire(&self);
}

/// A connection to a keeper. Dropping it does not disturb the keeper.
#[async_trait]
pub trait KeeperConnection: Send {
    /// Sends a request. If the keeper is gone, that shows in [`Self::receive`].
    fn send(&mut self, request: Request);

    /// The next reply, or `None` once the keeper is gone. Safe to use in `select!`.
    async fn receive(&mut self) -> Option<Reply>;

    /// Leaves the idle keeper for the lane's next job, as one of at most `warm_workers`.
    fn release(self: Box<Self>, warm_workers: usize);
}
