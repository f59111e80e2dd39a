//! Has the operating system hold a program, and all that it starts, to a job's authority.
//!
//! A fence limits writes. Reading and the network stay open, since a worker needs its tools and its model.

mod grants;
#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests;

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use laneway_core::{
    Authority, Event, Failure, FailureKind,
    driver::{Launch, Turn},
    environment::Vars,
};
use tempfile::TempDir;
use tokio::process::Command;

use self::grants::Grants;
use crate::{
    os::{self, Mount, confine::Rules, tree::Tree},
    paths,
};

/// Where a program may write. The default is no fence at all.
///
/// Keep it for as long as its programs run: it may own their temporary directory.
#[derive(Debug, Clone, Default)]
pub struct Fence {
    rules: Option<Arc<Rules>>,
    /// Stands in for a temporary directory that holds something which must not be written.
    scratch: Option<Arc<TempDir>>,
    mounts: Vec<Mount>,
    caveats: Vec<String>,
}

/// A directory whose files a program cannot read.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Hidden<'a> {
    pub directory: &'a Path,
    /// What it can read there all the same, relative to the directory.
    pub except: &'a [PathBuf],
}

impl Fence {
    /// Allows writes to `writable`, to temporary files and, with `workspace` authority, to `cwd`, but never to
    /// Laneway's `home`. Missing `writable` directories are made. `full` authority needs no fence.
    ///
    /// It fails where the system cannot enforce that.
    pub fn new(
        authority: Authority,
        cwd: &Path,
        writable: &[PathBuf],
        home: &Path,
        env: &Vars,
    ) -> Result<Self, Failure> {
        Self::hiding(None, authority, cwd, writable, home, env)
    }

    /// A fence as [`Self::new`] makes it, which also keeps a program from reading what is `hidden`.
    pub(crate) fn hiding(
        hidden: Option<Hidden<'_>>,
        authority: Authority,
        cwd: &Path,
        writable: &[PathBuf],
        home: &Path,
        env: &Vars,
    ) -> Result<Self, Failure> {
        if authority == Authority::Full {
            return Ok(Self::default());
        }
        Self::check(authority)?;
        Self::build(hidden, authority, cwd, writable, home, env).map_err(|error| {
            let message = format!("could not confine a program to {}: {error}", cwd.display());
            Failure::new(FailureKind::Error, message)
        })
    }

    /// The fence of a worker, which also writes to its lane's `jobs`, to what its launch names, and to its product's
    /// `state` directories. Those may hold `~` and variables; one with a variable that is not set is passed over.
    pub fn for_worker(launch: &Launch, turn: &Turn, state: &[String], home: &Path) -> Result<Self, Failure> {
        let jobs = turn.out_dir.ancestors().nth(2).map(Path::to_owned);
        let state = state.iter().map(|path| paths::expand(path, &launch.env));
        let more = launch.writable.iter().filter(|_| launch.authority == Authority::Workspace).cloned();
        let writable: Vec<_> = state.filter(|path| path.is_absolute()).chain(jobs).chain(more).collect();
        Self::new(launch.authority, &turn.cwd, &writable, home, &launch.env)
    }

    /// Also gives its programs these mounts, where the system allows that.
    #[must_use]
    pub(crate) fn mounting(self, mounts: Vec<Mount>) -> Self {
        if mounts.is_empty() || !os::confine::can_mount() { self } else { Self { mounts, ..self } }
    }

    /// Whether it keeps a program from writing to the real path `path`.
    pub(crate) fn refuses(&self, path: &Path) -> bool {
        let is_frozen = |mount: &Mount| matches!(mount, Mount::ReadOnly(frozen) if path.starts_with(frozen));
        self.mounts.iter().any(is_frozen) || self.rules.as_ref().is_some_and(|rules| !rules.allows(path))
    }

    /// Whether this system can enforce a fence.
    pub fn is_available() -> bool {
        Rules::is_available()
    }

    /// Fails if this system cannot hold a program to `authority`.
    pub fn check(authority: Authority) -> Result<(), Failure> {
        if authority == Authority::Full || Self::is_available() {
            return Ok(());
        }
        let message = format!(
            "this system cannot hold a program to `{authority}` authority, which takes Linux with Landlock; \
             use a product with a sandbox of its own, or give the job `full` authority"
        );
        Err(Failure::new(FailureKind::Config, message))
    }

    /// Whether it would come out the same if it were made again. One with caveats lists a directory's entries.
    pub fn is_current(&self) -> bool {
        self.caveats.is_empty() && self.rules.as_ref().is_none_or(|rules| rules.is_current())
    }

    /// Starts `command` inside the fence.
    pub(crate) fn spawn(&self, mut command: Command) -> io::Result<Tree> {
        if let Some(scratch) = &self.scratch {
            command.env("TMPDIR", scratch.path());
        }
        if self.mounts.is_empty() {
            return match &self.rules {
                Some(rules) => rules.around(|| Tree::spawn(command)),
                None => Tree::spawn(command),
            };
        }
        // The rules forbid mounting, so they must come after that.
        os::confine::mount(command.as_std_mut(), &self.mounts)?;
        if let Some(rules) = &self.rules {
            rules.impose(&mut command);
        }
        Tree::spawn(command)
    }

    /// What a job should say of the ways in which this fence differs from its authority.
    pub fn warnings(&self) -> impl Iterator<Item = Event> {
        self.caveats.iter().map(|text| Event::Warning { text: text.clone() })
    }

    /// Whether a program's `complaint` reads like one about this fence.
    pub fn could_explain(&self, complaint: &str) -> bool {
        self.rules.is_some() && (complaint.contains("ermission denied") || complaint.contains("EACCES"))
    }

    fn build(
        hidden: Option<Hidden<'_>>,
        authority: Authority,
        cwd: &Path,
        writable: &[PathBuf],
        home: &Path,
        env: &Vars,
    ) -> io::Result<Self> {
        let (cwd, home) = (dunce::canonicalize(cwd)?, dunce::canonicalize(home)?);
        let mut caveats = Vec::new();
        let mut grants = Grants::guarding(&home);
        if authority == Authority::ReadOnly {
            grants.guard(&cwd);
        } else if !grants.allow(&cwd) {
            caveats.push(format!(
                "Laneway's home, {}, stays read-only, so no file can be added to or removed from {} itself; \
                 work in another directory",
                home.display(),
                cwd.display()
            ));
        }

        // Whatever can be written can be read too.
        if let Some(Hidden { directory, .. }) = hidden {
            grants.guard(directory);
        }
        let temporary = Path::new(env.get("TMPDIR").filter(|it| it.starts_with('/')).unwrap_or("/tmp"));
        let is_usable = grants.allow_whole(temporary);
        let scratch = (!is_usable).then(|| tempfile::Builder::new().prefix("laneway-").tempdir());
        let scratch = scratch.transpose()?;
        let shared = os::confine::SHARED.iter().map(Path::new);
        for path in shared.chain(scratch.as_ref().map(TempDir::path)) {
            grants.allow_whole(path);
        }

        for path in writable {
            // If it cannot be made, the program could not have made it either, and will say so.
            let _ = fs::create_dir_all(path);
            grants.allow_unless_redirected(path);
        }
        let readable = hidden.map(|Hidden { directory, except }| grants::all_but(directory, except));
        let rules = Rules::allowing(grants.paths(), readable.as_deref())?;
        caveats.extend(Rules::shortfall().map(str::to_owned));
        Ok(Self { rules: Some(Arc::new(rules)), scratch: scratch.map(Arc::new), mounts: Vec::new(), caveats })
    }
}
