//! Wires the adapters to the actors.

use std::{collections::BTreeMap, path::Path, path::PathBuf, sync::Arc};

use laneway_actors::{Ports, Supervisor};
#[cfg(feature = "remote")]
use laneway_adapters::remote::AllMachines;
use laneway_adapters::{
    SystemClock, config::ConfigFile, drivers::Drivers, files::LocalFiles, home::Home,
    keeper::pool::KeeperPool, ledger_files::LedgerFiles, logs::LogFiles, notifier::SystemNotifier, paths,
    process_env, store::SledStore, workdir::LocalWorkdirs,
};
use laneway_core::model::{Origin, Vars};
use laneway_core::ports::{ConfigSource, Store, driver::Driver};
use laneway_core::{ProductId, records::Records, view::Filter};

use crate::config::{LaneConfig, TierConfig, Value, json};
use crate::{Error, Result, Runtime};

/// The `workspaceRoot` that belongs to a home, relative to it.
const OWN_ROOT: &str = "workers";
/// The daemon's `workspaceRoot`, which all of a user's homes share.
const SHARED_ROOT: &str = "~/.dsh/workers";

/// Sets up a [`Runtime`]. A top-level key of the home's `config.json` replaces the builder's settings under that key.
#[must_use]
pub struct Builder {
    home: PathBuf,
    settings: Value,
    env: Option<Vars>,
    drivers: Vec<(String, Arc<dyn Driver>)>,
    store: Option<Arc<dyn Store>>,
    keeper_binary: Option<PathBuf>,
}

impl Builder {
    pub(crate) fn new(home: PathBuf) -> Self {
        Self { home, settings: json!({}), env: None, drivers: Vec::new(), store: None, keeper_binary: None }
    }

    /// Declares the lanes. A task that names none goes to the first whose product is installed.
    pub fn lanes(self, lanes: impl IntoIterator<Item = LaneConfig>) -> Self {
        self.setting("lanes", Value::from_iter(lanes.into_iter().map(|lane| lane.0)))
    }

    /// Declares the ladder, strongest tier first. It routes children, and tasks that have a difficulty.
    pub fn ladder(self, tiers: impl IntoIterator<Item = TierConfig>) -> Self {
        self.setting("supa.ladder", Value::from_iter(tiers.into_iter().map(|tier| tier.0)))
    }

    /// Keeps the jobs' files and worktrees in `path`, instead of `workers` in the home. A relative path starts there.
    pub fn workspace_root(self, path: impl AsRef<Path>) -> Self {
        self.setting("workspaceRoot", path.as_ref().to_string_lossy())
    }

    /// Sets any key of `config.json`, with dots between the levels: `.setting("limits.warmMinutes", 2)`.
    pub fn setting(mut self, key: &str, value: impl Into<Value>) -> Self {
        let mut place = &mut self.settings;
        for name in key.split('.') {
            if !place.is_object() {
                *place = json!({});
            }
            place = &mut place[name];
        }
        *place = value.into();
        self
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
    /// I/O enabled. If the home's `config.json` is new or `{}`, a mistake in the builder's settings is an error here.
    pub async fn open(self) -> Result<Runtime> {
        let runtime = self.start(true).await?;
        runtime.supervisor.resume_jobs(&runtime.origin.env).await;
        Ok(runtime)
    }

    /// Opens the home for the daemon. No attempt starts until the daemon resumes the jobs.
    #[cfg(feature = "cli")]
    pub(crate) async fn open_paused(self) -> Result<Runtime> {
        self.start(false).await
    }

    async fn start(self, is_embedded: bool) -> Result<Runtime> {
        let home = Home::open(&self.home)?;
        let env = self.env.unwrap_or_else(process_env);
        let custom = self.drivers.into_iter().map(|(id, driver)| Ok((id.parse()?, driver)));
        let custom = custom.collect::<Result<BTreeMap<ProductId, _>>>()?;
        let custom_ids: Vec<_> = custom.keys().cloned().collect();
        let drivers = Arc::new(Drivers::new(home.path().to_owned(), custom));
        let cwd = std::env::current_dir().unwrap_or_else(|_| home.path().to_owned());
        // Keepers start in the home, where a relative path would mean something else. A bare name is for `PATH`.
        let binary =
            self.keeper_binary.map(|path| if path.components().count() > 1 { cwd.join(path) } else { path });

        let (store, sled): (Arc<dyn Store>, _) = if let Some(store) = self.store {
            (store, None)
        } else {
            let directory = home.store();
            let opened = tokio::task::spawn_blocking(move || SledStore::open(&directory)).await;
            let sled = Arc::new(opened.map_err(Error::io("open", &home.store()))??);
            (sled.clone(), Some(sled))
        };
        let root = if is_embedded { embedded_root(&home, &store, &env)? } else { SHARED_ROOT };
        let file = ConfigFile::new(home.config(), custom_ids.clone()).with_drivers(&drivers);
        let settings = Arc::new(file.with_base(self.settings).with_default_workspace_root(root));
        if is_embedded && home.make_config_and_is_empty()? {
            settings.load()?; // A file can be mended while the runtime is open, and the builder's settings cannot.
        }
        let keepers = KeeperPool::new(home.clone(), drivers.clone(), binary, custom_ids);
        #[cfg(feature = "remote")]
        let machines =
            Arc::new(AllMachines::new(home.clone(), env.clone(), settings.clone(), keepers, drivers));
        #[cfg(feature = "remote")]
        let (keepers, products) = (machines.clone(), machines);
        #[cfg(not(feature = "remote"))]
        let (keepers, products) = (Arc::new(keepers), drivers);
        let ports = Ports {
            store,
            settings,
            keepers,
            products,
            files: Arc::new(LocalFiles::new(home.clone(), env.clone())),
            ledgers: Arc::new(LedgerFiles),
            logs: Arc::new(LogFiles::new(&home)),
            workdirs: Arc::new(LocalWorkdirs::new(home.clone())),
            notifier: Arc::new(SystemNotifier::new(home.clone(), &env)),
            clock: Arc::new(SystemClock),
        };
        let supervisor = Supervisor::start(ports, &env).await?;
        Ok(Runtime { supervisor, origin: Origin::person(cwd, env.into()), sled, stopped: Default::default() })
    }
}

/// An embedder's default `workspaceRoot`. A home that has worked only in the shared one stays with its files there.
fn embedded_root(home: &Home, store: &Arc<dyn Store>, env: &Vars) -> Result<&'static str> {
    let newest = Records::new(store.clone()).jobs(&Filter { limit: 1, ..Filter::default() })?.pop();
    let shared = paths::resolve(&paths::expand(SHARED_ROOT, env));
    let has_shared = newest.zip(shared).is_some_and(|(job, root)| job.lane_directory().starts_with(root));
    Ok(if has_shared && !home.path().join(OWN_ROOT).exists() { SHARED_ROOT } else { OWN_ROOT })
}
