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
    os::{self, confine::Rules, tree::Tree},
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
    /// A directory that stays read-only, although it is in one that can be written.
    frozen: Option<PathBuf>,
    caveats: Vec<String>,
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
        if authority == Authority::Full {
            return Ok(Self::default());
        }
        Self::check(authority)?;
        Self::build(authority, cwd, writable, home, env).map_err(|error| {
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

    /// Also keeps `directory` read-only, where the system gives a program mounts of its own.
    #[must_use]
    pub fn freezing(self, directory: &Path) -> Self {
        Self { frozen: Some(directory.to_owned()), ..self }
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
        match (&self.rules, &self.frozen) {
            (None, _) => Tree::spawn(command),
            (Some(rules), None) => rules.around(|| Tree::spawn(command)),
            // The rules forbid mounting, so they must come after that.
            (Some(rules), Some(frozen)) => {
                if frozen.is_dir() {
                    os::confine::freeze(&mut command, frozen);
                }
                rules.impose(&mut command);
                Tree::spawn(command)
            }
        }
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
        let rules = Rules::allowing(grants.paths())?;
        caveats.extend(Rules::shortfall().map(str::to_owned));
        Ok(Self { rules: Some(Arc::new(rules)), scratch: scratch.map(Arc::new), frozen: None, caveats })
    }
}
