//! Limiting what a program reads, writes and signals on Linux.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetStatus, Scope, path_beneath_rules,
};
use tokio::process::Command;

pub use super::mounts::{can_mount, mount};

/// Temporary directories and harmless devices, which any program expects to write to.
pub const ALWAYS_WRITABLE: [&str; 10] = [
    "/tmp",
    "/dev/shm",
    "/dev/full",
    "/dev/null",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/random",
    "/dev/tty",
    "/dev/urandom",
    "/dev/zero",
];

/// The first version that covers every way to change a file's contents. Later ones add sockets and `ioctl`.
const WRITES: ABI = ABI::V3;
/// The first version that keeps signals and abstract sockets inside. An older kernel passes over that.
const SCOPES: ABI = ABI::V6;

/// A set of paths that the kernel has taken note of.
#[derive(Debug)]
pub struct AccessRules(RulesetCreated, Vec<PathBuf>);

impl AccessRules {
    pub fn is_available() -> bool {
        supports(ABI::V1)
    }

    /// What this kernel lets through although it should not.
    pub fn limitation() -> Option<&'static str> {
        (!supports(WRITES)).then_some("before Linux 6.2, a confined program can still truncate outside files")
    }

    /// Allows writes below `paths` only. With `readable`, files can be read only below those and below `paths`.
    pub fn allowing(paths: &[PathBuf], readable: Option<&[PathBuf]>) -> io::Result<Self> {
        let mut handled = AccessFs::from_write(WRITES);
        handled.set(AccessFs::ReadFile, readable.is_some());
        // A device of its own making would let root write to the disk under any file.
        let allowed = handled & !(AccessFs::MakeBlock | AccessFs::MakeChar);
        let reads = path_beneath_rules(readable.unwrap_or_default(), AccessFs::ReadFile);
        let rules = || {
            let ruleset =
                Ruleset::default().handle_access(handled)?.scope(Scope::from_all(SCOPES))?.create()?;
            ruleset.add_rules(path_beneath_rules(paths, allowed))?.add_rules(reads)
        };
        Ok(Self(rules().map_err(io::Error::other)?, paths.to_vec()))
    }

    /// Whether they allow writing to the real path `path`.
    pub fn allows(&self, path: &Path) -> bool {
        self.1.iter().any(|allowed| path.starts_with(allowed))
    }

    /// Calls `spawn` on a thread that has taken these rules on, so that its child has them too. Unlike
    /// [`Self::impose`], this does not make the system copy the whole process first.
    pub fn spawn_restricted<T: Send>(&self, spawn: impl FnOnce() -> io::Result<T> + Send) -> io::Result<T> {
        let runtime = tokio::runtime::Handle::current();
        let restricted = || {
            let _runtime = runtime.enter();
            self.restrict().and_then(|()| spawn())
        };
        let ended = std::thread::scope(|scope| {
            std::thread::Builder::new().spawn_scoped(scope, restricted).map(|it| it.join())
        });
        ended?.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    fn restrict(&self) -> io::Result<()> {
        match self.0.try_clone()?.restrict_self() {
            Ok(status) if status.ruleset != RulesetStatus::NotEnforced => Ok(()),
            _ => Err(io::ErrorKind::Unsupported.into()),
        }
    }

    /// Has `command` take these rules on before its program starts, or else fail to start.
    #[expect(
        unsafe_code,
        reason = "only the child may be restricted, so it must happen between fork and exec"
    )]
    pub fn impose(self: &Arc<Self>, command: &mut Command) {
        let rules = Arc::clone(self);
        // SAFETY: the closure makes system calls (fcntl, prctl, landlock_restrict_self, close) and nothing else.
        // It neither allocates nor locks.
        unsafe { command.pre_exec(move || rules.restrict()) };
    }
}

fn supports(abi: ABI) -> bool {
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    strict.handle_access(AccessFs::from_write(abi)).and_then(Ruleset::create).is_ok()
}
