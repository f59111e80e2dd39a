//! Has the system start a home's daemon at login, so that its jobs go on after a reboot.

mod launchd;
mod run_key;
mod systemd;

use std::{
    fs, io,
    path::{Path, PathBuf},
    process::{Output, Stdio},
};

use laneway_core::{
    base::{id::fingerprint, text},
    model::Vars,
};

use crate::{disk, home::Home, os, paths};

/// Why the start at login could not be set up or taken back.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum AutostartError {
    #[error("`{0}` is not on PATH; have this system run `laneway daemon start` at login in its own way")]
    NoManager(&'static str),
    #[error(
        "`{command}` failed: {reason}; mend that, or have `laneway daemon start` run at login in another way"
    )]
    Refused { command: String, reason: String },
    #[error("{0:?} is not plain text on one line, so no service can name it; use another path")]
    NotPlainText(PathBuf),
    #[error("this user has no home directory; set HOME")]
    NoUserHome,
    #[error("cannot change {}: {source}", path.display())]
    File { path: PathBuf, source: io::Error },
}

type Result<T> = std::result::Result<T, AutostartError>;

/// A home's entry with the system's service manager, which need not exist.
pub struct Autostart<'a> {
    home: &'a Home,
    env: &'a Vars,
    /// The entry's name, which no other home has.
    name: String,
}

/// What an entry starts. No text in it has a control character.
struct DaemonStart {
    program: String,
    home: String,
    /// The `PATH` of whoever installed the entry. A service manager's own lacks most of a user's programs.
    path: String,
}

impl<'a> Autostart<'a> {
    /// The entry of `home`, for the user whose environment is `env`.
    pub fn new(home: &'a Home, env: &'a Vars) -> Self {
        let hash = fingerprint([&*home.path().to_string_lossy()]);
        Self { home, env, name: format!("laneway-{}", text::head(&hash, 12)) }
    }

    /// Makes or replaces the entry, which starts `program`. Says where the entry is.
    pub async fn install(&self, program: &Path) -> Result<String> {
        let directories = std::env::split_paths(self.env.get("PATH").unwrap_or_default());
        let path = std::env::join_paths(directories.filter(|it| it.is_absolute())).unwrap_or_default();
        let start = DaemonStart {
            program: plain_text(&self.lasting_path(program))?,
            home: plain_text(self.home.path())?,
            path: plain_text(path.as_ref())?,
        };
        match std::env::consts::OS {
            "macos" => launchd::install(self, &start),
            "windows" => run_key::install(self, &start).await,
            _ => systemd::install(self, &start).await,
        }
    }

    /// Removes the entry, and says where it was if there was one. A daemon that runs is left alone.
    pub async fn uninstall(&self) -> Result<Option<String>> {
        match std::env::consts::OS {
            "macos" => launchd::uninstall(self),
            "windows" => run_key::uninstall(self).await,
            _ => systemd::uninstall(self).await,
        }
    }

    /// The link to `program` on `PATH` if there is one, since package managers keep that when they move its target.
    fn lasting_path(&self, program: &Path) -> PathBuf {
        let is_same = |link: &PathBuf| paths::resolve(link) == paths::resolve(program);
        paths::on_path("laneway".as_ref(), self.env).filter(is_same).unwrap_or_else(|| program.to_owned())
    }

    fn user_home(&self) -> Result<PathBuf> {
        paths::user_home(self.env).ok_or(AutostartError::NoUserHome)
    }

    /// Runs the service manager's program `name`, and fails if that does.
    async fn run(&self, name: &'static str, args: &[&str]) -> Result<()> {
        let output = self.output(name, args).await?;
        if output.status.success() {
            return Ok(());
        }
        let stderr = text::one_line(&String::from_utf8_lossy(&output.stderr), 400);
        Err(refused(name, args, if stderr.is_empty() { output.status.to_string() } else { stderr }))
    }

    async fn output(&self, name: &'static str, args: &[&str]) -> Result<Output> {
        let program = paths::on_path(name.as_ref(), self.env).ok_or(AutostartError::NoManager(name))?;
        let output = os::command(&program, self.env).args(args).stdin(Stdio::null()).output().await;
        output.map_err(|error| refused(name, args, error.to_string()))
    }
}

fn refused(name: &str, args: &[&str], reason: String) -> AutostartError {
    AutostartError::Refused { command: format!("{name} {}", args.join(" ")), reason }
}

fn plain_text(path: &Path) -> Result<String> {
    let text = path.to_str().filter(|text| !text.contains(char::is_control));
    text.map(str::to_owned).ok_or_else(|| AutostartError::NotPlainText(path.to_owned()))
}

fn write_file(path: &Path, contents: &str) -> Result<()> {
    let made = path.parent().map_or(Ok(()), fs::create_dir_all);
    let written = made.and_then(|()| disk::write_atomically(path, contents.as_bytes()));
    written.map_err(|source| AutostartError::File { path: path.to_owned(), source })
}

/// Removes the file at `path`, and gives that path if there was one.
fn remove_file(path: &Path) -> Result<Option<String>> {
    match disk::if_found(fs::remove_file(path)) {
        Ok(removed) => Ok(removed.map(|()| path.display().to_string())),
        Err(source) => Err(AutostartError::File { path: path.to_owned(), source }),
    }
}
