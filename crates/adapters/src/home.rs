//! The directory that holds a runtime's config, store, logs and sockets.

use std::{
    fs,
    path::{Path, PathBuf},
};

use laneway_core::{Error, environment::Vars};

use crate::{os, paths};

/// Where the homes of other machines' jobs are.
pub(crate) const GUESTS: &str = "guests";
/// The directory that holds what Laneway writes for each running worker.
pub(crate) const WORKER_FILES: &str = "agents";

/// A home that exists, and that only its user can enter.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Home(PathBuf);

impl Home {
    /// Where the home is: `$LANEWAY_HOME`, else `$DSH_HOME/laneway`, else `~/.dsh/laneway`.
    pub fn locate(env: &Vars) -> Result<PathBuf, Error> {
        let named = env.get("LANEWAY_HOME").map(|path| paths::expand(path, env));
        let home = named.or_else(|| Some(paths::dsh_home(env)?.join("laneway")));
        home.ok_or_else(|| Error::Usage("this user has no home directory; set LANEWAY_HOME".into()))
    }

    /// Opens the home at `path`, making it if need be.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let make =
            |directory: &Path| fs::create_dir_all(directory).and_then(|()| os::make_private(directory));
        let root =
            make(path).and_then(|()| dunce::canonicalize(path)).map_err(Error::io("use the home", path))?;
        let home = Self(root);
        // A sandbox around the home can guard only what is in it when a worker starts.
        for directory in
            [home.store(), home.logs(), home.run(), home.periods(), home.guarded().join(WORKER_FILES)]
        {
            make(&directory).map_err(Error::io("make", &directory))?;
        }
        Ok(home)
    }

    /// The home itself.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The home, inside this one, of the jobs that another machine's home `id` runs here.
    pub(crate) fn guest(&self, id: &str) -> Result<Self, Error> {
        Self::open(&self.0.join(GUESTS).join(id))
    }

    /// What no worker may write to: the home, or the one that it is a guest of.
    pub fn guarded(&self) -> &Path {
        self.0.parent().filter(|parent| parent.ends_with(GUESTS)).and_then(Path::parent).unwrap_or(&self.0)
    }

    /// The config file.
    pub fn config(&self) -> PathBuf {
        self.0.join("config.json")
    }

    /// The store's directory.
    pub fn store(&self) -> PathBuf {
        self.0.join("store")
    }

    /// Where the attempts' logs are.
    pub fn logs(&self) -> PathBuf {
        self.0.join("logs")
    }

    /// Where the periods in which workers could write are noted. Guests share it with their host.
    pub(crate) fn periods(&self) -> PathBuf {
        self.guarded().join("periods")
    }

    /// Where sockets and the keepers' markers are.
    pub fn run(&self) -> PathBuf {
        self.0.join("run")
    }

    /// Where the daemon and the keepers write about their own troubles.
    pub fn service_log(&self) -> PathBuf {
        self.0.join("daemon.log")
    }
}
