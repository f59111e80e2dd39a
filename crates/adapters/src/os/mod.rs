//! Everything that differs between operating systems.

pub mod binary;
#[cfg_attr(unix, path = "foreground_unix.rs")]
#[cfg_attr(windows, path = "foreground_windows.rs")]
pub mod foreground;
pub mod tree;
pub mod unresponsive;

#[cfg_attr(unix, path = "awake_unix.rs")]
#[cfg_attr(windows, path = "awake_windows.rs")]
mod awake;
#[cfg_attr(target_os = "linux", path = "landlock.rs")]
#[cfg_attr(not(target_os = "linux"), path = "unconfined.rs")]
pub(crate) mod confine;
#[cfg_attr(unix, path = "files_unix.rs")]
#[cfg_attr(windows, path = "files_windows.rs")]
pub(crate) mod files;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
mod stamp;

use std::{
    path::{Path, PathBuf},
    process::Stdio,
};

use laneway_core::model::Vars;
use tokio::process::Command;

pub use self::awake::keep_awake;
#[cfg(feature = "chat")]
pub(crate) use self::platform::with_tls;
pub(crate) use self::platform::{
    SHELL, is_listening, link_in, make_private, pass_to_shell, peer_of, socket_address, sync_directory,
    sync_files, user_id, with_socket_name,
};
pub use self::platform::{detach, leave_terminal, terminated};
pub(crate) use self::stamp::FileStamp;

#[cfg(target_os = "linux")]
mod mounts;

/// A change to the directories that one program sees.
#[derive(Debug, Clone)]
pub(crate) enum Mount {
    /// What is at `from` is at `to` as well, in place of what was there.
    Bind { from: PathBuf, to: PathBuf },
    /// This file, or all in this directory, cannot be changed.
    ReadOnly(PathBuf),
    /// This file or directory can be neither read nor changed.
    Hide(PathBuf),
}

/// A command that runs `program` with exactly `env`.
pub fn command(program: &Path, env: &Vars) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(&env.0);
    command
}

/// A command that has the system's shell run `line`, with exactly `env`.
pub(crate) fn shell(line: &str, env: &Vars) -> Command {
    let mut command = command(SHELL.as_ref(), env);
    pass_to_shell(&mut command, line);
    command
}

/// What git prints in `top`, if it succeeds. The repository may be a job's, so `args` must run nothing that a config
/// names.
pub(crate) fn run_git(top: &Path, args: &[&str], env: &Vars) -> Option<Vec<u8>> {
    let mut git = command(&crate::paths::on_path("git".as_ref(), env)?, env).into_std();
    // A partial clone would fetch what it lacks.
    git.env("GIT_ALLOW_PROTOCOL", "").args(["-c", "core.fsmonitor=false"]).args(args);
    let output = git.current_dir(top).stdin(Stdio::null()).output().ok()?;
    output.status.success().then_some(output.stdout)
}
