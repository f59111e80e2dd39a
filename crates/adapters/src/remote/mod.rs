//! Lanes on other machines: the same keeper, reached through `ssh`.
//!
//! The daemon runs `laneway relay` there. That passes the keeper's protocol on, with paths translated, and carries
//! the log, artifacts and worktree back. It holds nothing, so a lost connection costs only another.

mod attempt;
mod origin_home;
mod relay;
mod ssh;
mod wire;

use std::collections::BTreeSet;
use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
    sync::{Arc, Weak},
    time::Duration,
};

use async_trait::async_trait;
use futures_util::future::OptionFuture;
use laneway_core::{
    Error, Failure, FailureKind, LaneId, ProductId,
    model::{
        check::Evidence,
        config::Product,
        environment::{SSH_AGENT, Vars},
        quota::{Account, QuotaReading},
        workdir::WorkdirSpec,
        worktree::Worktree,
    },
    ports::{KeeperLine, Keepers, Products, Settings},
    view::{Model, ProductStatus},
};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

pub use self::relay::relay;
use self::{
    ssh::Link,
    wire::{RelayReply, RelayRequest},
};
use crate::{
    drivers::Drivers,
    files,
    home::Home,
    keeper::pool::KeeperPool,
    os,
    workdir::transfer::{Origin, TreeManifest},
};

/// How long a connection is kept for the next job. A relay waits a little longer.
const IDLE: Duration = Duration::from_mins(10);
/// How long another machine may take to answer a question.
const ANSWER: Duration = Duration::from_mins(2);

/// The keepers and products of this machine, and of those that lanes are on.
pub struct Machines {
    keepers: KeeperPool,
    drivers: Arc<Drivers>,
    links: Arc<Links>,
}

/// Opens connections, and keeps those that are done with.
struct Links {
    home: Home,
    /// What `ssh` and git get.
    env: Vars,
    /// The ssh agent of the last host that had one.
    latest_agent: Mutex<Option<String>>,
    settings: Arc<dyn Settings>,
    idle: Mutex<Vec<(String, Instant, Link)>>,
}

impl Machines {
    /// `keepers` and `drivers` are this machine's.
    pub fn new(
        home: Home,
        env: Vars,
        settings: Arc<dyn Settings>,
        keepers: KeeperPool,
        drivers: Arc<Drivers>,
    ) -> Self {
        Self {
            keepers,
            drivers,
            links: Arc::new(Links {
                home,
                env,
                latest_agent: Mutex::default(),
                settings,
                idle: Mutex::default(),
            }),
        }
    }
}

#[async_trait]
impl Keepers for Machines {
    async fn connect(
        &self,
        lane: &LaneId,
        product: &ProductId,
        env: &Vars,
    ) -> Result<Box<dyn KeeperLine>, Failure> {
        match product.machine() {
            Some(machine) => {
                Ok(attempt::line(&self.links, self.links.take(machine, env).await?, lane, product))
            }
            None => self.keepers.connect(lane, product, env).await,
        }
    }

    fn meet(&self, env: &Vars) {
        if let Some(agent) = env.get(SSH_AGENT) {
            *self.links.latest_agent.lock() = Some(agent.to_owned());
        }
    }

    async fn remove_copy(
        &self,
        lane: &LaneId,
        product: &ProductId,
        worktree: &Worktree,
        spare_work: bool,
    ) -> Result<(), Failure> {
        let Some(machine) = product.machine() else { return Ok(()) };
        let tree_manifest =
            async { Origin::open(&self.links.home, worktree, &self.links.env)?.tree_manifest().await };
        let tree_manifest = tree_manifest.await.map_err(failed)?;
        let order = RelayRequest::Remove {
            lane: lane.clone(),
            worktree: worktree.clone().into(),
            tree_manifest,
            spare_work,
        };
        match self.links.ask(machine, &order, &Vars::default()).await?.1 {
            RelayReply::Removed(outcome) => outcome,
            _ => Err(confused(machine)),
        }
    }

    async fn check_copy(
        &self,
        lane: &LaneId,
        product: &Product,
        workdir_spec: &WorkdirSpec,
    ) -> Result<Vec<Evidence>, Failure> {
        let (links, machine) = (&self.links, product.id.machine().unwrap_or_default());
        let mut link = links.take(machine, &Vars::default()).await?;
        let packed = workdir_spec.worktree.as_ref().map(|worktree| links.pack(worktree, &link));
        let (tree_manifest, pack) = OptionFuture::from(packed).await.transpose().map_err(failed)?.unzip();
        let order = RelayRequest::Check {
            lane: lane.clone(),
            product: product.clone().into(),
            workdir_spec: workdir_spec.clone().into(),
            tree_manifest,
        };
        // Each check has its own time, and ssh notices a link that has died.
        let exchange = async {
            link.sender.send(&order).await?;
            if let Some(pack) = pack {
                link.sender.send_file(pack).await?;
            }
            link.receiver.receive().await
        };
        let Ok(RelayReply::Checked(evidence)) = exchange.await else { return Err(confused(machine)) };
        links.keep(machine, link);
        evidence
    }

    async fn retire_one(&self, lane: &LaneId, product: &ProductId) -> Result<(), Failure> {
        self.keepers.retire_one(lane, product).await
    }

    async fn forget_idle(&self, keep: BTreeSet<LaneId>) {
        self.keepers.forget_idle(keep).await;
    }

    async fn retire(&self) {
        let retire = async |(_, _, mut link): (_, _, Link)| {
            link.sender.send(&RelayRequest::Retire).await?;
            link.receiver.line().await
        };
        let idle = std::mem::take(&mut *self.links.idle.lock());
        let elsewhere = futures_util::future::join_all(idle.into_iter().map(retire));
        let _ = tokio::join!(self.keepers.retire(), timeout(Duration::from_secs(5), elsewhere));
    }
}

#[async_trait]
impl Products for Machines {
    fn locate(&self, product: &Product, env: &Vars) -> Result<Option<PathBuf>, Failure> {
        product.id.machine().map_or_else(|| self.drivers.locate(product, env), |_| Ok(None))
    }

    async fn check(&self, product: &Product, env: &Vars) -> ProductStatus {
        let Some(machine) = product.id.machine() else { return self.drivers.check(product, env).await };
        let failure = match self.links.ask(machine, &RelayRequest::Examine(product.clone().into()), env).await
        {
            Ok((laneway, RelayReply::Status(product_status))) => {
                let own =
                    product_status.version.iter().map(|version| format!("{version}, ")).collect::<String>();
                return ProductStatus {
                    product: product.id.clone(),
                    version: Some(format!("{own}Laneway {laneway}")),
                    ..product_status
                };
            }
            Ok(_) => confused(machine),
            Err(failure) => failure,
        };
        ProductStatus { problems: vec![failure.message], ..ProductStatus::unknown(product.id.clone()) }
    }

    async fn models(&self, product: &Product, env: &Vars) -> Result<Vec<Model>, Failure> {
        let Some(machine) = product.id.machine() else { return self.drivers.models(product, env).await };
        match self.links.ask(machine, &RelayRequest::Models(product.clone().into()), env).await?.1 {
            RelayReply::Models(models) => models,
            _ => Err(confused(machine)),
        }
    }

    async fn usual_settings(
        &self,
        product: &Product,
        env: &Vars,
        cwd: &Path,
    ) -> Result<Vec<String>, Failure> {
        self.drivers.usual_settings(product, env, cwd).await
    }

    fn check_gateway(
        &self,
        product: &Product,
        env: &Vars,
        withheld: &[String],
        cwd: Option<&Path>,
    ) -> Result<(), Failure> {
        self.drivers.check_gateway(product, env, withheld, cwd)
    }

    fn account(&self, product: &Product, env: &Vars) -> Account {
        product.id.machine().map_or_else(|| self.drivers.account(product, env), |_| Account::default())
    }

    fn quota(&self, product: &Product, env: &Vars) -> Option<QuotaReading> {
        product.id.machine().is_none().then(|| self.drivers.quota(product, env)).flatten()
    }
}

impl Links {
    /// A connection that has just answered, for a `caller` with these variables.
    async fn take(&self, machine: &str, caller: &Vars) -> Result<Link, Failure> {
        let origin_home = self.origin_home().map_err(failed)?;
        let idle = self.idle.lock().extract_if(.., |(name, ..)| name == machine).next();
        if let Some((.., link)) = idle
            && let Some(link) = link.revive(&origin_home).await
        {
            return Ok(link);
        }
        let program =
            self.settings.load().ok().and_then(|config| config.remote_programs.get(machine).cloned());
        Link::open(machine, program.as_deref(), &origin_home, &self.ssh_env(caller)).await
    }

    /// An agent ends with its user's login, so a job from before that gets the agent of the latest host.
    fn ssh_env(&self, caller: &Vars) -> Vars {
        let (mut env, latest) = (self.env.clone(), self.latest_agent.lock().clone());
        let mut agents =
            [caller.get(SSH_AGENT), latest.as_deref(), self.env.get(SSH_AGENT)].into_iter().flatten();
        let agent = agents.clone().find(|agent| os::is_listening(agent.as_ref())).or_else(|| agents.next());
        env.0.extend(agent.map(|agent| (SSH_AGENT.to_owned(), agent.to_owned())));
        env
    }

    fn keep(self: &Arc<Self>, machine: &str, link: Link) {
        self.idle.lock().push((machine.to_owned(), Instant::now(), link));
        let links = Arc::downgrade(self);
        tokio::spawn(async move {
            tokio::time::sleep(IDLE).await;
            Weak::upgrade(&links)
                .inspect(|links| links.idle.lock().retain(|(_, since, _)| since.elapsed() < IDLE));
        });
    }

    /// `worktree` as another machine is told of it, and what the one behind `link` lacks of its files.
    async fn pack(&self, worktree: &Worktree, link: &Link) -> Result<(TreeManifest, File), Error> {
        let origin = Origin::open(&self.home, worktree, &self.env)?;
        let tree_manifest = origin.tree_manifest().await?;
        origin.pack(&tree_manifest, &link.relay_hello.trees).await.map(|pack| (tree_manifest, pack))
    }

    /// The answer to `order`, with the version of the Laneway that gave it.
    async fn ask(
        self: &Arc<Self>,
        machine: &str,
        order: &RelayRequest,
        caller: &Vars,
    ) -> Result<(String, RelayReply), Failure> {
        let mut link = self.take(machine, caller).await?;
        let exchange = async {
            link.sender.send(order).await?;
            link.receiver.receive().await
        };
        let report =
            timeout(ANSWER, exchange).await.ok().and_then(Result::ok).ok_or_else(|| confused(machine))?;
        let version = link.relay_hello.laneway.clone();
        self.keep(machine, link);
        Ok((version, report))
    }

    /// What tells this home's jobs from those of others on the same machine. It is made once.
    fn origin_home(&self) -> io::Result<String> {
        let path = self.home.path().join("id");
        // The lock keeps two lanes from each making one.
        let _turn = self.idle.lock();
        if !path.exists() {
            files::save_synced(&path, &&uuid::Uuid::new_v4().simple().to_string()[..12])?;
        }
        files::load(&path)
    }
}

fn failed(error: impl ToString) -> Failure {
    Failure::new(FailureKind::Config, error.to_string())
}

fn confused(machine: &str) -> Failure {
    Failure::new(FailureKind::Unreachable, format!("the connection to {machine} was lost; try again"))
}
