//! What a person allows one job beyond its authority and its project's entry in the config.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{NetworkHost, Origin, Task};
use crate::{Authority, Error, Result, base::limits};

/// The hosts and paths of `--allow-net`, `--allow-read` and `--allow-write`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grants {
    /// The hosts that the job's commands may reach.
    pub network: Vec<NetworkHost>,
    /// The credentials that the job may read, spelled as the paths to write to are.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub read: Vec<PathBuf>,
    /// The paths that the job may write to. Each is absolute, or begins with `~` or a variable.
    pub write: Vec<PathBuf>,
}

impl Grants {
    /// The grants that `task` asks for, for a job with this `authority`.
    pub fn of(task: &Task, origin: &Origin, authority: Authority) -> Result<Self> {
        let count = task.allow_net.len() + task.allow_read.len() + task.allow_write.len();
        if count > 0 && origin.caller.session().is_some() {
            return Err(Error::Forbidden("only a person can allow a job more hosts or paths".into()));
        }
        if count > task.allow_read.len() && authority == Authority::ReadOnly {
            let message = "a read-only job can be allowed no hosts, and no paths to write to; give it `workspace` authority";
            return Err(Error::Usage(message.into()));
        }
        if count > limits::GRANTS {
            let limit = limits::GRANTS;
            let message = format!("a job can be allowed up to {limit} hosts and paths; name wider ones");
            return Err(Error::Usage(message));
        }
        if task.allow_read.iter().chain(&task.allow_write).any(|path| path.as_os_str().is_empty()) {
            return Err(Error::Usage("a path to allow is empty; name it".into()));
        }
        let absolute = |path: &PathBuf| {
            let is_expanded_later = path.to_string_lossy().starts_with(['~', '$', '%']);
            if is_expanded_later { path.clone() } else { origin.cwd.join(path) }
        };
        Ok(Self {
            network: task.allow_net.iter().map(|host| host.parse()).collect::<Result<_, _>>()?,
            read: task.allow_read.iter().map(absolute).collect(),
            write: task.allow_write.iter().map(absolute).collect(),
        })
    }

    /// Each host and each path.
    pub fn names(&self) -> impl Iterator<Item = String> {
        let paths = self.read.iter().chain(&self.write).map(|path| path.display().to_string());
        self.network.iter().map(NetworkHost::to_string).chain(paths)
    }

    /// Whether nothing is allowed.
    pub fn is_empty(&self) -> bool {
        self.network.is_empty() && self.read.is_empty() && self.write.is_empty()
    }
}
