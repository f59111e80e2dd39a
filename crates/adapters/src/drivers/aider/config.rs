//! What must be known of aider's own config files.

use std::path::{Path, PathBuf};

use laneway_core::model::Vars;
use serde_json::Value;

use crate::{
    drivers::settings::{strings, yaml},
    paths::{self, top_of},
};

pub const NAME: &str = ".aider.conf.yml";
/// The settings that name a command.
const COMMANDS: [&str; 4] = ["test-cmd", "lint-cmd", "load", "notifications-command"];

/// The configs of the directory and of its repository, and the user's, in the order in which they win.
pub struct Configs {
    project: [Value; 2],
    user: Value,
}

impl Configs {
    pub fn read(cwd: &Path, env: &Vars) -> Self {
        let read = |directory: &Path| yaml(&directory.join(NAME));
        let user = paths::user_home(env).map(|home| read(&home)).unwrap_or_default();
        Self { project: [cwd, top_of(cwd)].map(read), user }
    }

    /// Whether the project's config names a command.
    pub fn name_a_command(&self) -> bool {
        self.project.iter().any(|config| COMMANDS.iter().any(|key| !config[key].is_null()))
    }

    /// The files that aider always reads, such as a project's conventions.
    pub fn always_read_files(&self) -> Vec<PathBuf> {
        let read = self.project.iter().chain([&self.user]).find_map(|config| config.get("read"));
        read.map(strings).into_iter().flatten().map(PathBuf::from).collect()
    }
}
