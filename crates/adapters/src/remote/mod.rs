//! Lanes on other machines: the same keeper, reached through `ssh`.
//!
//! The daemon runs `laneway relay` there. That passes the keeper's protocol on, with paths translated, and carries
//! the log, artifacts and worktree back. It holds nothing, so a lost connection costs only another.

mod attempt;
mod pool;
mod protocol;
mod relay;
mod remote_jobs;
mod ssh;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use futures_util::future::OptionFuture;
use laneway_core::{
    Failure, FailureKind, LaneId, ProductId,
    model::{Account, Evidence, Product, QuotaReading, Vars, WorkdirSpec, Worktree, environment::SSH_AGENT},
    ports::{ConfigSource, KeeperConnection, Keepers, Products, driver::GatewayCheck},
    view::{Model, ProductStatus},
};
use tokio::time::timeout;

pub use self::relay::relay;
use self::{
    pool::ConnectionPool,
    protocol::{RelayReply, RelayRequest},
    ssh::SshConnection,
};
use crate::{drivers::Drivers, home::Home, keeper::pool::KeeperPool, workdir::not_ready};

/// How long a connection is kept for the next job. A relay waits a little longer.
const IDLE_TIME: Duration = Duration::from_mins(10);

/// The keepers and products of this machine, and of those that lanes are on.
pub struct AllMachines {
    keepers: KeeperPool,
    drivers: Arc<Drivers>,
    pool: Arc<ConnectionPool>,
}

impl AllMachines {
    /// `keepers` and `drivers` are this machine's.
    pub fn new(
        home: Home,
        env: Vars,
        settings: Arc<dyn ConfigSource>,
        keepers: KeeperPool,
        drivers: Arc<Drivers>,
    ) -> Self {
        let (latest_ssh_agent, idle) = Default::default();
        let pool = ConnectionPool { home, env, settings, latest_ssh_agent, idle };
        Self { keepers, drivers, pool: Arc::new(pool) }
    }
}

#[async_trait]
impl Keepers for AllMachines {
    async fn connect(
        &self,
        lane: &LaneId,
        product: &ProductId,
        env: &Vars,
    ) -> Result<Box<dyn KeeperConnection>, Failure> {
        let Some(machine) = product.machine() else { return self.keepers.connect(lane, product, env).await };
        Ok(attempt::connect(&self.pool, self.pool.take(machine, env).await?, lane, product))
    }

    fn note_client_env(&self, env: &Vars) {
        if let Some(agent) = env.get(SSH_AGENT) {
            *self.pool.latest_ssh_agent.lock() = Some(agent.to_owned());
        }
    }

    async fn remove_remote(
        &self,
        lane: &LaneId,
        product: &ProductId,
        worktree: &Worktree,
        keep_if_dirty: bool,
    ) -> Result<(), Failure> {
        let Some(machine) = product.machine() else { return Ok(()) };
        let origin = self.pool.repository(worktree).map_err(not_ready)?;
        let (trees, worktree) = (origin.trees().await.map_err(not_ready)?, worktree.clone().into());
        let request = RelayRequest::Remove { lane: lane.clone(), worktree, trees, keep_if_dirty };
        match self.pool.ask(machine, request, &Vars::default()).await?.1 {
            RelayReply::Removed(outcome) => outcome,
            _ => Err(connection_lost(machine)),
        }
    }

    async fn run_remote_checks(
        &self,
        lane: &LaneId,
        product: &Product,
        spec: &WorkdirSpec,
    ) -> Result<Vec<Evidence>, Failure> {
        let (pool, machine) = (&self.pool, product.id.machine().unwrap_or_default());
        let mut ssh = pool.take(machine, &Vars::default()).await?;
        let packed =
            spec.worktree.as_ref().map(|it| async { pool.repository(it)?.pack(&ssh.hello.trees).await });
        let (trees, pack) = OptionFuture::from(packed).await.transpose().map_err(not_ready)?.unzip();
        let (product, spec) = (product.clone().into(), spec.clone().into());
        let request = RelayRequest::Check { lane: lane.clone(), product, spec, trees };
        // Each check has its own time, and ssh notices a connection that has died.
        let Ok(RelayReply::Checked(evidence)) = ssh.ask(request, pack).await else {
            return Err(connection_lost(machine));
        };
        pool.keep(machine, ssh);
        evidence
    }

    async fn retire_one(&self, lane: &LaneId, product: &ProductId) -> Result<(), Failure> {
        self.keepers.retire_one(lane, product).await
    }

    async fn remove_old_locks(&self, keep: BTreeSet<LaneId>) {
        self.keepers.remove_old_locks(keep).await;
    }

    async fn retire(&self) {
        let retire = async |(_, _, mut ssh): (_, _, SshConnection)| ssh.ask(RelayRequest::Retire, None).await;
        let idle = std::mem::take(&mut *self.pool.idle.lock());
        let elsewhere = futures_util::future::join_all(idle.into_iter().map(retire));
        let _ = tokio::join!(self.keepers.retire(), timeout(Duration::from_secs(5), elsewhere));
    }
}

#[async_trait]
impl Products for AllMachines {
    fn locate(&self, product: &Product, env: &Vars) -> Result<Option<PathBuf>, Failure> {
        product.id.machine().map_or_else(|| self.drivers.locate(product, env), |_| Ok(None))
    }

    async fn check(&self, product: &Product, env: &Vars) -> ProductStatus {
        let Some(machine) = product.id.machine() else { return self.drivers.check(product, env).await };
        let failure = match self.pool.ask(machine, RelayRequest::Status(product.clone().into()), env).await {
            Ok((laneway, RelayReply::Status(status))) => {
                let own = status.version.as_ref().map(|version| format!("{version}, ")).unwrap_or_default();
                let version = Some(format!("{own}Laneway {laneway}"));
                return ProductStatus { product: product.id.clone(), version, ..status };
            }
            Ok(_) => connection_lost(machine),
            Err(failure) => failure,
        };
        ProductStatus { problems: vec![failure.message], ..ProductStatus::unknown(product.id.clone()) }
    }

    async fn models(&self, product: &Product, env: &Vars) -> Result<Vec<Model>, Failure> {
        let Some(machine) = product.id.machine() else { return self.drivers.models(product, env).await };
        match self.pool.ask(machine, RelayRequest::Models(product.clone().into()), env).await?.1 {
            RelayReply::Models(models) => models,
            _ => Err(connection_lost(machine)),
        }
    }

    async fn terminal_args(&self, product: &Product, env: &Vars, cwd: &Path) -> Result<Vec<String>, Failure> {
        self.drivers.terminal_args(product, env, cwd).await
    }

    fn check_gateway(&self, start: GatewayCheck<'_>) -> Result<(), Failure> {
        self.drivers.check_gateway(start)
    }

    fn account(&self, product: &Product, env: &Vars) -> Account {
        product.id.machine().map_or_else(|| self.drivers.account(product, env), |_| Account::default())
    }

    fn quota(&self, product: &Product, env: &Vars) -> Option<QuotaReading> {
        product.id.machine().is_none().then(|| self.drivers.quota(product, env)).flatten()
    }
}

fn connection_lost(machine: &str) -> Failure {
    Failure::new(FailureKind::Unreachable, format!("the connection to {machine} was lost; try again"))
}
