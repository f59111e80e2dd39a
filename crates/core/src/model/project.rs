//! The project that a job works on, and the user's exceptions for it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Grants, NetworkHost};
use crate::base::paths::resolve_dot_dots;

/// A checkout, or a directory that is in none.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Project {
    /// The project's top directory.
    pub root: PathBuf,
    /// Whether git can tell what a job changes in it.
    pub is_checkout: bool,
    /// Where Laneway keeps its caches and worktrees.
    #[serde(rename = "store")]
    pub data_dir: PathBuf,
    /// The project's entry under `repos` in the config.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repo: Option<Box<Repo>>,
    /// The credentials that its jobs' environment does not lead to, such as a product's key file.
    #[serde(default, skip_serializing_if = "Vec::is_empty", rename = "credentials")]
    pub extra_hidden: Vec<String>,
}

/// One entry under `repos` in the config.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(missing_docs, reason = "the other fields are the config's settings, which its reference describes")]
pub struct Repo {
    /// The entry's key, as the user wrote it.
    pub key: String,
    /// The entry's directory, relative to the project's root. Its commands run there, and its paths start there.
    #[serde(rename = "inner")]
    pub subdir: PathBuf,
    pub checks: Vec<String>,
    pub setup: Option<String>,
    pub omit: Vec<PathBuf>,
    /// The credentials that the entry's jobs may read, as the config has them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub read: Vec<String>,
    /// What the entry's jobs may write to besides, as the config has it.
    pub write: Vec<String>,
    pub network: Vec<NetworkHost>,
    pub trusted: bool,
    pub pass_env: Vec<String>,
    /// How many of its jobs are checked at once, if more than one.
    pub parallel_checks: Option<usize>,
}

/// What decides whether a worker gets its project's skills, MCP servers and hooks.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TrustInputs {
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
    /// A directory that is among those only because it holds too many files to look at.
    pub too_large: Option<PathBuf>,
}

impl Repo {
    /// Both entries as one, for a directory that the config spells in two ways.
    fn join(mut self, other: Self) -> Self {
        let Self {
            key: _,
            subdir: _,
            checks,
            setup,
            omit,
            read,
            write,
            network,
            trusted,
            pass_env,
            parallel_checks,
        } = other;
        self.checks.extend(checks);
        self.omit.extend(omit);
        self.read.extend(read);
        self.write.extend(write);
        self.network.extend(network);
        self.pass_env.extend(pass_env);
        Self {
            setup: self.setup.or(setup),
            trusted: self.trusted || trusted,
            parallel_checks: self.parallel_checks.or(parallel_checks),
            ..self
        }
    }
}

impl Project {
    /// Gives the project the nearest of the config's `repos` around `dir`. `locate` finds a key's real path.
    pub fn choose_repo(&mut self, dir: &Path, repos: &[Repo], locate: impl Fn(&str) -> Option<PathBuf>) {
        let located = repos.iter().filter_map(|repo| Some((locate(&repo.key)?, repo)));
        let around: Vec<_> = located.filter(|(path, _)| dir.starts_with(path)).collect();
        let nearest = around.iter().map(|(path, _)| path).max_by_key(|path| path.components().count());
        self.repo = nearest.and_then(|nearest| {
            let spellings =
                around.iter().filter(|(path, _)| path == nearest).map(|(_, repo)| (*repo).clone());
            let subdir = nearest.strip_prefix(&self.root).unwrap_or(Path::new("")).to_owned();
            Some(Repo { subdir, ..spellings.reduce(Repo::join)? }.into())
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
        repo.read.extend(grants.read.iter().map(|path| path.to_string_lossy().into_owned()));
        // A worktree has its own copy of each path in the checkout, and shares the repository.
        let to_root: PathBuf = repo.subdir.iter().map(|_| "..").collect();
        let movable = |path: &PathBuf| match resolve_dot_dots(path).strip_prefix(&self.root) {
            Ok(name) if self.is_checkout && !name.starts_with(".git") => {
                Path::new(".").join(&to_root).join(name)
            }
            _ => path.clone(),
        };
        repo.write.extend(grants.write.iter().map(|path| movable(path).to_string_lossy().into_owned()));
    }

    /// Whether the project's entry trusts it.
    pub fn is_trusted(&self) -> bool {
        self.repo.as_ref().is_some_and(|repo| repo.trusted)
    }

    /// The hosts that the project's entry names.
    pub fn network(&self) -> &[NetworkHost] {
        self.repo.as_ref().map_or(&[], |repo| &repo.network)
    }

    /// The secrets that the project's entry names.
    pub fn pass_env(&self) -> &[String] {
        self.repo.as_ref().map_or(&[], |repo| &repo.pass_env)
    }

    /// The line of the config that gives its entry this `setting`. `value` is JSON.
    pub fn config_line(&self, setting: &str, value: &serde_json::Value) -> String {
        let key = self.repo.as_ref().map_or_else(|| self.root.to_string_lossy(), |repo| (&repo.key).into());
        format!(r#""repos": {{ {}: {{ "{setting}": {value} }} }}"#, serde_json::Value::from(key))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_the_nearest_directory_counts() {
        let entry = |key: &str, write: &str, trusted| Repo {
            key: key.into(),
            write: vec![write.into()],
            trusted,
            ..Repo::default()
        };
        let repos = [entry("~/shop", "a", true), entry("/home/shop", "b", false), entry("/home", "c", false)];
        let mut project = Project {
            root: "/home/shop".into(),
            is_checkout: true,
            data_dir: PathBuf::new(),
            repo: None,
            extra_hidden: Vec::new(),
        };
        project.choose_repo("/home/shop/web".as_ref(), &repos, |key| Some(key.replace('~', "/home").into()));
        assert!(project.is_trusted());
        assert_eq!(project.repo.unwrap().write, ["a", "b"]);
    }
}
