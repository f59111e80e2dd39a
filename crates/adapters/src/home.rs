//! The directory that holds a runtime's config, store, logs and sockets.

use std::{
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use laneway_core::{Error, Result, base::id::fingerprint, model::Vars};
use serde::{Deserialize, Serialize};

use crate::{attach_locks, disk, os, paths};

/// The directory that holds a home for each other machine's home that runs jobs here.
pub(crate) const REMOTE_HOMES: &str = "guests";
/// The directory that holds what Laneway writes for each running worker.
pub(crate) const WORKER_FILES: &str = "agents";
/// The directory for confined agents' mirrors of their own directories, in which they may save a login.
pub(crate) const HOME_MIRRORS: &str = "agents/mirrors";

/// The directory of what running jobs' settings held when they began. A setting may have a key in it.
const WATCHES: &str = "watches";
/// How the names start of what a home holds about jobs, which no job may read. The config may have keys in it.
pub(crate) const HIDDEN_PREFIXES: [&str; 7] =
    ["config.json", "daemon.log", REMOTE_HOMES, "logs", "plugin.log", "store", WATCHES];

/// A home that exists, and that only its user can enter.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Home(PathBuf);

/// Tells a home from a copy of it, and from another that has taken its place.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct HomeIdentity {
    pub path: PathBuf,
    inode: u64,
    made_at: Option<SystemTime>,
}

impl HomeIdentity {
    /// The identity of the home at `path`, if there is one.
    pub fn at(path: &Path) -> Option<Self> {
        let directory = path.metadata().ok()?;
        let (inode, made_at) = (os::files::inode(&directory), directory.created().ok());
        Some(Self { path: path.to_owned(), inode, made_at })
    }

    /// Whether the home is still where it was.
    pub fn is_still_there(&self) -> bool {
        Self::at(&self.path).as_ref() == Some(self)
    }

    /// Whether `other` is another home that exists too. One directory can be mounted at two paths.
    pub fn is_other_live_home(&self, other: &Self) -> bool {
        (self.inode, self.made_at) != (other.inode, other.made_at) && other.is_still_there()
    }
}

impl Home {
    /// Where the home is: `$LANEWAY_HOME`, else `$DSH_HOME/laneway`, else `~/.dsh/laneway`.
    pub fn locate(env: &Vars) -> Result<PathBuf> {
        let named = env.get("LANEWAY_HOME").map(|path| paths::expand(path, env));
        let home = named.or_else(|| Some(paths::dsh_home(env)?.join("laneway")));
        home.ok_or_else(|| Error::Usage("this user has no home directory; set LANEWAY_HOME".into()))
    }

    /// Opens the home at `path`, making it if need be.
    pub fn open(path: &Path) -> Result<Self> {
        let make =
            |directory: &Path| fs::create_dir_all(directory).and_then(|()| os::make_private(directory));
        let root =
            make(path).and_then(|()| dunce::canonicalize(path)).map_err(Error::io("use the home", path))?;
        let home = Self(root);
        // A sandbox around the home can guard only what is in it when a worker starts.
        let mirrors = home.outermost_home().join(HOME_MIRRORS);
        for directory in [home.store(), home.logs(), home.run(), home.periods(), home.watches(), mirrors] {
            make(&directory).map_err(Error::io("make", &directory))?;
        }
        Ok(home)
    }

    /// The home itself.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The home's identity, unless it has been deleted.
    pub(crate) fn identity(&self) -> Option<HomeIdentity> {
        HomeIdentity::at(&self.0)
    }

    /// The home, inside this one, of the jobs that another machine's home `id` runs here.
    pub(crate) fn for_remote_jobs(&self, id: &str) -> Result<Self> {
        Self::open(&self.0.join(REMOTE_HOMES).join(id))
    }

    /// What no worker may write to: the home, or the one around it if it is for another machine's jobs.
    pub fn outermost_home(&self) -> &Path {
        let remote_homes = self.0.parent().filter(|parent| parent.ends_with(REMOTE_HOMES));
        remote_homes.and_then(Path::parent).unwrap_or(&self.0)
    }

    /// A name for this home's keeper or job `name` that no other home on the machine gives out.
    pub(crate) fn unique_name(&self, name: &str) -> String {
        fingerprint([&*self.0.to_string_lossy(), name])
    }

    /// The config file.
    pub fn config(&self) -> PathBuf {
        self.0.join("config.json")
    }

    /// Makes an empty config file unless there is one, and says whether the file sets nothing. A vendor's sandbox
    /// guards only the files that exist, so a worker in this home could otherwise write one.
    pub fn make_config_and_is_empty(&self) -> Result<bool> {
        let path = self.config();
        if path.symlink_metadata().is_err() {
            disk::write_atomically(&path, b"{}\n").map_err(Error::io("write", &path))?;
        }
        Ok(fs::read(&path).is_ok_and(|bytes| bytes.trim_ascii() == b"{}"))
    }

    /// The store's directory.
    pub fn store(&self) -> PathBuf {
        self.0.join("store")
    }

    /// Whether a process has the store open. sled locks this file.
    pub fn is_store_in_use(&self) -> bool {
        attach_locks::is_locked(&self.store().join("sled/db"))
    }

    /// Where the attempts' logs are.
    pub fn logs(&self) -> PathBuf {
        self.0.join("logs")
    }

    /// Where the periods in which workers could write are noted. All machines' jobs share it.
    pub(crate) fn periods(&self) -> PathBuf {
        self.outermost_home().join("periods")
    }

    /// Where the settings that running jobs could change are noted. All machines' jobs share it.
    pub(crate) fn watches(&self) -> PathBuf {
        self.outermost_home().join(WATCHES)
    }

    /// Where sockets and the keepers' locks are.
    pub fn run(&self) -> PathBuf {
        self.0.join("run")
    }

    /// Where the daemon and the keepers write about their own troubles.
    pub fn service_log(&self) -> PathBuf {
        self.0.join("daemon.log")
    }
}
