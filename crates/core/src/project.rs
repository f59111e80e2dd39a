//! The project that a job works on, and the user's exceptions for it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Job, grants::Grants, network::Host};

/// A checkout, or a directory that is in none.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Project {
    /// Its top directory.
    pub root: PathBuf,
    /// Whether git can tell what a job changes in it.
    pub is_checkout: bool,
    /// Where Laneway keeps its caches and worktrees.
    pub store: PathBuf,
    /// Its entry under `repos` in the config.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repo: Option<Box<Repo>>,
}

/// One entry under `repos` in the config.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Repo {
    /// Its key, as the user wrote it.
    pub key: String,
    /// Its directory, relative to the project's root. Its commands run there, and its paths start there.
    pub inner: PathBuf,
    /// The checks of a job that can write and names none.
    pub checks: Vec<String>,
    /// What is run in a new worktree, before the prompt.
    pub setup: Option<String>,
    /// Ignored paths that no worktree gets.
    pub omit: Vec<PathBuf>,
    /// What its jobs may write to besides, as the config has it.
    pub write: Vec<String>,
    /// The hosts that its jobs may reach besides the usual registries.
    pub network: Vec<Host>,
    /// Whether its workers get its skills, MCP servers and hooks.
    pub trusted: bool,
    /// Secrets that its jobs do get.
    pub pass_env: Vec<String>,
    /// How many of its jobs are checked at once, if more than one.
    pub parallel_checks: Option<usize>,
}

/// What decides whether a worker gets its project's skills, MCP servers and hooks.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trust {
    /// The project.
    pub project: Project,
    /// The job's directory in the user's own checkout. A product's record of trust knows no worktree of ours.
    pub directory: PathBuf,
    /// What the project has there, or above, that only a trusted worker loads. Each is relative to its root.
    pub settings: Vec<PathBuf>,
    /// When the last of those was changed, in nanoseconds since 1970. A warm worker does not outlast a change.
    pub changed_at: i64,
    /// The files among them that a worker may have written. While there are any, the project is not trusted.
    pub worker_written: Vec<PathBuf>,
}

impl Project {
    /// Gives it the nearest of the config's `repos` around `directory`. `locate` finds a key's real path.
    pub fn choose_repo(
        &mut self,
        directory: &Path,
        repos: &[Repo],
        locate: impl Fn(&str) -> Option<PathBuf>,
    ) {
        let located = repos.iter().filter_map(|repo| Some((locate(&repo.key)?, repo)));
        let around = located.filter(|(path, _)| directory.starts_with(path));
        self.repo = around.max_by_key(|(path, _)| path.components().count()).map(|(path, repo)| {
            let inner = path.strip_prefix(&self.root).unwrap_or(Path::new("")).to_owned();
            Repo { inner, ..repo.clone() }.into()
        });
    }

    /// Adds what a person has allowed one job to its entry.
    pub fn grant(&mut self, grants: &Grants) {
        if grants.is_empty() {
            return;
        }
        let key = || self.root.to_string_lossy().into_owned();
        let repo = self.repo.get_or_insert_with(|| Repo { key: key(), ..Repo::default() }.into());
        repo.network.extend_from_slice(&grants.network);
        repo.write.extend(grants.write.iter().map(|path| path.to_string_lossy().into_owned()));
    }

    /// Whether its entry trusts it.
    pub fn is_trusted(&self) -> bool {
        self.repo.as_ref().is_some_and(|repo| repo.trusted)
    }

    /// The hosts that its entry names.
    pub fn network(&self) -> &[Host] {
        self.repo.as_ref().map_or(&[], |repo| &repo.network)
    }

    /// The secrets that its entry names.
    pub fn pass_env(&self) -> &[String] {
        self.repo.as_ref().map_or(&[], |repo| &repo.pass_env)
    }

    /// The line of the config that gives its entry this `setting`. `value` is JSON.
    pub fn config_line(&self, setting: &str, value: &serde_json::Value) -> String {
        let key = self.repo.as_ref().map_or_else(|| self.root.to_string_lossy(), |repo| (&repo.key).into());
        format!(r#""repos": {{ {}: {{ "{setting}": {value} }} }}"#, serde_json::Value::from(key))
    }
}

impl Job {
    /// Its project. A job from a store that knew of no projects has one to itself.
    pub fn project(&self) -> Project {
        self.project.as_deref().cloned().unwrap_or_else(|| Project {
            root: self.worktree.as_ref().map_or(&self.cwd, |worktree| &worktree.base.root).clone(),
            is_checkout: false,
            store: self.lane_directory().join(".project"),
            repo: None,
        })
    }

    /// What its worker's trust in its project is decided from. The keeper looks at the settings.
    pub fn trust(&self) -> Trust {
        let directory = self.source();
        Trust {
            project: self.project(),
            directory,
            settings: Vec::new(),
            changed_at: 0,
            worker_written: Vec::new(),
        }
    }
}
