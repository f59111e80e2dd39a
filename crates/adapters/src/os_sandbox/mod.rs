//! Has the operating system hold a program, and all that it starts, to a job's authority.
//!
//! An OS sandbox limits writes, and hides what it is told to. The network stays open, since a worker needs its model.

mod allowed_paths;
#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests;

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use laneway_core::{
    Authority, Event, Failure, FailureKind,
    model::{Turn, Vars},
    ports::driver::Launch,
};
use tempfile::TempDir;
use tokio::process::Command;

use self::allowed_paths::AllowedPaths;
use crate::{
    drivers,
    guards::credentials::is_home_private,
    os::{self, Mount, confine::AccessRules, tree::ProcessTree},
    paths::{self, sockets_at},
};

/// Where a program may write. The default is no OS sandbox at all.
///
/// Keep it for as long as its programs run: it may own their temporary directory.
#[derive(Debug, Clone, Default)]
pub struct OsSandbox {
    rules: Option<Arc<AccessRules>>,
    /// Stands in for a temporary directory that holds something which must not be written.
    scratch: Option<Arc<TempDir>>,
    mounts: Vec<Mount>,
    caveats: Vec<String>,
    /// The paths that the kernel has taken note of and that the user may replace, with their inodes.
    inodes_at_start: Vec<(PathBuf, Option<u64>)>,
    /// The user's home and the names in it, if each of those had to be allowed by itself.
    home_entries: Option<(PathBuf, BTreeSet<PathBuf>)>,
}

/// What an OS sandbox lets a program do.
#[derive(Debug)]
pub(crate) struct SandboxAccess<'a> {
    /// `workspace` allows writes to `cwd`, and `full` needs no sandbox.
    pub authority: Authority,
    pub cwd: &'a Path,
    /// What the program can write to besides temporary files. Missing directories are made.
    pub writable: &'a [PathBuf],
    /// Laneway's home, which the program can never write to.
    pub home: &'a Path,
    /// The real paths that the program can neither read nor write.
    pub hidden: &'a [PathBuf],
    /// What the program can read in the hidden paths all the same.
    pub shown: &'a [PathBuf],
    /// What the program cannot change, where the system allows mounts. A writable directory inside those stays so.
    pub frozen: &'a [PathBuf],
    /// More mounts, which the system must allow.
    pub mounts: &'a [Mount],
}

impl OsSandbox {
    /// A sandbox that allows `access`, for a program with `env`. This fails where the system cannot enforce that.
    pub(crate) fn new(access: &SandboxAccess<'_>, env: &Vars) -> Result<Self, Failure> {
        if access.authority == Authority::Full {
            return Ok(Self { mounts: access.mounts.to_vec(), ..Self::default() });
        }
        Self::check(access.authority)?;
        Self::build(access, env).map_err(|error| {
            let message = format!("could not confine a program to {}: {error}", access.cwd.display());
            Failure::new(FailureKind::Error, message)
        })
    }

    /// The OS sandbox of a worker, which also writes to its job's `out`, to what its launch names, to its product's
    /// state and to `more`.
    pub fn for_worker(launch: &Launch, turn: &Turn, more: &[PathBuf], home: &Path) -> Result<Self, Failure> {
        let Launch { product, env, authority, guards, .. } = launch;
        let named = launch.writable.iter().filter(|_| *authority == Authority::Workspace);
        let mut writable = drivers::state_directories(product, env);
        writable.extend(more.iter().chain([&turn.out_dir]).chain(named).cloned());
        let access = SandboxAccess::new(*authority, &turn.cwd, &writable, home);
        Self::new(&SandboxAccess { hidden: &guards.hidden, frozen: &guards.frozen, ..access }, env)
    }

    /// Whether the sandbox keeps a program from writing to the real path `path`.
    pub(crate) fn refuses_write(&self, path: &Path) -> bool {
        let is_frozen = |mount: &Mount| matches!(mount, Mount::ReadOnly(frozen) if path.starts_with(frozen));
        let is_open =
            |mount: &Mount| matches!(mount, Mount::Bind { from, to } if from == to && path.starts_with(to));
        (self.mounts.iter().any(is_frozen) && !self.mounts.iter().any(is_open))
            || self.rules.as_ref().is_some_and(|rules| !rules.allows(path))
    }

    /// Whether a mount hides the real path `path`.
    pub(crate) fn hides_by_mount(&self, path: &Path) -> bool {
        self.mounts.iter().any(|mount| matches!(mount, Mount::Hide(covered) if path.starts_with(covered)))
    }

    /// Whether this system can enforce an OS sandbox.
    pub fn is_available() -> bool {
        AccessRules::is_available()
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

    /// Whether the sandbox still does what it did. A file that is new in the user's home cannot be read, and a frozen
    /// one that the user has replaced can be written.
    pub fn is_current(&self) -> bool {
        let has_same_files = self.inodes_at_start.iter().all(|(path, was)| inode(path) == *was);
        let mut homes = self.home_entries.iter();
        has_same_files && homes.all(|(home, names)| paths::entries(home).all(|it| names.contains(&it)))
    }

    pub(crate) fn spawn(&self, mut command: Command) -> io::Result<ProcessTree> {
        if let Some(scratch) = &self.scratch {
            command.env("TMPDIR", scratch.path());
        }
        if self.mounts.is_empty() {
            return match &self.rules {
                Some(rules) => rules.spawn_restricted(|| ProcessTree::spawn(command)),
                None => ProcessTree::spawn(command),
            };
        }
        // The rules forbid mounting, so they must come after that.
        os::confine::mount(command.as_std_mut(), &self.mounts)?;
        if let Some(rules) = &self.rules {
            rules.impose(&mut command);
        }
        ProcessTree::spawn(command)
    }

    /// What a job should say of the ways in which this OS sandbox differs from its authority.
    pub fn warnings(&self) -> impl Iterator<Item = Event> {
        self.caveats.iter().map(|text| Event::Warning { text: text.clone() })
    }

    /// Whether a program's `complaint` reads like one about this OS sandbox.
    pub fn could_explain(&self, complaint: &str) -> bool {
        self.rules.is_some() && (complaint.contains("ermission denied") || complaint.contains("EACCES"))
    }

    fn build(access: &SandboxAccess<'_>, env: &Vars) -> io::Result<Self> {
        let SandboxAccess { authority, cwd, writable, home, .. } = *access;
        let (cwd, home) = (dunce::canonicalize(cwd)?, dunce::canonicalize(home)?);
        for path in writable {
            // If it cannot be made, the program could not have made it either, and will say so.
            let _ = fs::create_dir_all(path);
        }
        let mut roots: Vec<_> = writable.iter().filter_map(|path| dunce::canonicalize(path).ok()).collect();
        roots.extend((authority == Authority::Workspace).then(|| cwd.clone()));

        // Whatever can be written can be read too. So there, what is hidden is covered, or else left out.
        let can_cover = |path: &&PathBuf| {
            roots.iter().any(|root| path.starts_with(root))
                && !is_home_private(path, &home)
                && os::confine::can_mount()
        };
        let (covered, left_out): (Vec<_>, Vec<_>) = access.hidden.iter().partition(can_cover);
        // Landlock closes no socket.
        let sockets =
            left_out.iter().filter(|path| !path.starts_with(&home)).flat_map(|path| sockets_at(path));
        let sockets: Vec<_> = sockets.filter(|_| os::confine::can_mount()).collect();
        let covered: Vec<_> = covered.into_iter().chain(&sockets).collect();
        let files: Vec<_> =
            access.hidden.iter().filter(|path| !os::files::is_socket(path)).cloned().collect();
        let left_out: Vec<_> = files.iter().filter(|path| left_out.contains(path)).collect();
        let mut grants = AllowedPaths::guarding(&home);
        grants.guarded.extend(left_out.iter().copied().cloned());
        let mut caveats = Vec::new();
        if authority == Authority::ReadOnly {
            grants.guarded.push(cwd.clone());
        } else if !grants.allow(&cwd) {
            let cause = match left_out.iter().find(|path| path.starts_with(&cwd) && !home.starts_with(&cwd)) {
                Some(path) => format!("{} stays unreadable", path.display()),
                None => format!("Laneway's home, {}, stays read-only", home.display()),
            };
            caveats.push(format!(
                "{cause}, so no file can be added to or removed from {} itself; work in another directory",
                cwd.display()
            ));
        }

        let temporary = Path::new(env.get("TMPDIR").filter(|it| it.starts_with('/')).unwrap_or("/tmp"));
        let is_usable = grants.allow_whole(temporary);
        let scratch = (!is_usable).then(|| tempfile::Builder::new().prefix("laneway-").tempdir());
        let scratch = scratch.transpose()?;
        let shared = os::confine::ALWAYS_WRITABLE.iter().map(Path::new);
        for path in shared.chain(scratch.as_ref().map(TempDir::path)) {
            grants.allow_whole(path);
        }
        writable.iter().for_each(|path| grants.allow_unless_redirected(path));

        let readable = access.readable(&files);
        let rules = AccessRules::allowing(&grants.allowed, readable.as_deref())?;
        caveats.extend(AccessRules::limitation().map(str::to_owned));

        let frozen: Vec<_> =
            access.frozen.iter().filter(|path| path.exists() && os::confine::can_mount()).collect();
        let open = roots.iter().filter(|root| frozen.iter().any(|it| root.starts_with(it) && root != it));
        let mounts = open.map(|root| Mount::Bind { from: root.clone(), to: root.clone() });
        let mounts = mounts.chain(frozen.iter().copied().cloned().map(Mount::ReadOnly));
        let mounts = mounts.chain(covered.iter().copied().cloned().map(Mount::Hide));

        let user_home = paths::user_home(env).and_then(|path| paths::resolve(&path)).unwrap_or_default();
        let in_home: Vec<_> =
            readable.iter().flatten().filter(|it| it.parent() == Some(&user_home)).collect();
        let inodes_at_start = in_home.iter().chain(&frozen).chain(&covered).copied().chain([&cwd]);
        Ok(Self {
            rules: Some(Arc::new(rules)),
            scratch: scratch.map(Arc::new),
            mounts: mounts.chain(access.mounts.iter().cloned()).collect(),
            caveats,
            inodes_at_start: inodes_at_start.map(|path| (path.clone(), inode(path))).collect(),
            home_entries: (!in_home.is_empty())
                .then(|| (user_home.clone(), paths::entries(&user_home).collect())),
        })
    }
}

impl<'a> SandboxAccess<'a> {
    /// Access that only limits writes.
    pub fn new(authority: Authority, cwd: &'a Path, writable: &'a [PathBuf], home: &'a Path) -> Self {
        Self { authority, cwd, writable, home, hidden: &[], shown: &[], frozen: &[], mounts: &[] }
    }

    /// All that a program can read, unless that is everything. `files` are the hidden paths that are no sockets.
    fn readable(&self, files: &[PathBuf]) -> Option<Vec<PathBuf>> {
        // Under a mount, the rule for the directory that it covers does not count.
        let bound = self.mounts.iter().filter_map(|mount| match mount {
            Mount::Bind { from, .. } => Some(from),
            Mount::ReadOnly(_) | Mount::Hide(_) => None,
        });
        let bound = bound.filter(|from| !self.hidden.iter().any(|it| it.starts_with(from)));
        let more = self.shown.iter().chain(bound).cloned();

        (!files.is_empty()).then(|| allowed_paths::all_but(files).into_iter().chain(more).collect())
    }
}

fn inode(path: &Path) -> Option<u64> {
    path.symlink_metadata().ok().map(|file| os::files::inode(&file))
}
