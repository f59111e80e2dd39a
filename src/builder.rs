//! Wires the adapters to the actors.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use laneway_actors::{Ports, Supervisor};
use laneway_adapters::{
    SystemClock, config::ConfigFile, drivers::Drivers, files::LocalFiles, home::Home,
    keeper::pool::KeeperPool, ledger_files::LedgerFiles, logs::LogFiles, process_env, remote::Machines,
    store::SledStore, workdir::LocalWorkdirs,
};
use laneway_core::{
    Error, ProductId,
    model::{environment::Vars, origin::Origin},
    ports::{Store, driver::Driver},
};

use crate::Runtime;

/// Sets up a [`Runtime`]. Made by [`Runtime::builder`].
#[must_use]
pub struct Builder {
    home: PathBuf,
    env: Option<Vars>,
    drivers: Vec<(String, Arc<dyn Driver>)>,
    store: Option<Arc<dyn Store>>,
    keeper_binary: Option<PathBuf>,
}

impl Builder {
    pub(crate) fn new(home: PathBuf) -> Self {
        Self { home, env: None, drivers: Vec::new(), store: None, keeper_binary: None }
    }

    /// Adds a product called `id`. Unless the config declares lanes, it gets one of the same name.
    pub fn driver(mut self, id: &str, driver: impl Driver + 'static) -> Self {
        self.drivers.push((id.to_owned(), Arc::new(driver)));
        self
    }

    /// Keeps the records in `store`, instead of in the home.
    pub fn store(mut self, store: Arc<dyn Store>) -> Self {
        self.store = Some(store);
        self
    }

    /// Runs workers under the `laneway` binary at `path`, so that they outlive this process and their results
    /// are collected on the next start. Without it they end with this process, and are resumed then.
    pub fn keeper_binary(mut self, path: impl Into<PathBuf>) -> Self {
        self.keeper_binary = Some(path.into());
        self
    }

    /// The environment that workers start from, instead of this process's. Secrets are withheld from either.
    pub fn env<K: Into<String>, V: Into<String>>(mut self, vars: impl IntoIterator<Item = (K, V)>) -> Self {
        self.env = Some(vars.into_iter().collect());
        self
    }

    /// Opens the home, and picks up every job that is unfinished there. Needs a tokio runtime with time and
    /// I/O enabled.
    pub async fn open(self) -> Result<Runtime, Error> {
        let runtime = self.open_held().await?;
        runtime.supervisor.client_connected(&runtime.origin.env).await;
        Ok(runtime)
    }

    /// The same, but no attempt starts until the supervisor has met a host.
    pub(crate) async fn open_held(self) -> Result<Runtime, Error> {
        let home = Home::open(&self.home)?;
        let env = self.env.unwrap_or_else(process_env);
        let custom = self.drivers.into_iter().map(|(id, driver)| Ok((id.parse()?, driver)));
        let custom = custom.collect::<Result<BTreeMap<ProductId, _>, Error>>()?;
        let custom_ids: Vec<_> = custom.keys().cloned().collect();
        let drivers = Arc::new(Drivers::new(home.path().to_owned(), custom));
        let cwd = std::env::current_dir().unwrap_or_else(|_| home.path().to_owned());
        // Keepers start in the home, where a relative path would mean something else. A bare name is for `PATH`.
        let binary =
            self.keeper_binary.map(|path| if path.components().count() > 1 { cwd.join(path) } else { path });

        let (store, sled): (Arc<dyn Store>, _) = match self.store {
            Some(store) => (store, None),
            None => {
                let directory = home.store();
                let opened = tokio::task::spawn_blocking(move || SledStore::open(&directory)).await;
                let sled = Arc::new(opened.map_err(Error::io("open", &home.store()))??);
                (sled.clone(), Some(sled))
            }
        };
        let settings = Arc::new(ConfigFile::new(home.config(), custom_ids.clone()).with_drivers(&drivers));
        let keepers = KeeperPool::new(home.clone(), drivers.clone(), binary, custom_ids);
        let machines = Arc::new(Machines::new(home.clone(), env.clone(), settings.clone(), keepers, drivers));
        let ports = Ports {
            store,
            settings,
            keepers: machines.clone(),
            products: machines,
            files: Arc::new(LocalFiles::new(home.clone(), env.clone())),
            ledgers: Arc::new(LedgerFiles),
            logs: Arc::new(LogFiles::new(&home)),
            workdirs: Arc::new(LocalWorkdirs::new(home.clone())),
            clock: Arc::new(SystemClock),
        };
        let supervisor = Supervisor::start(ports, &env).await?;
        Ok(Runtime { supervisor, origin: Origin::person(cwd, env.into()), sled })
    }
}
