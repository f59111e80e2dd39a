//! An authority, as answers to an agent's requests for permission.
//!
//! The OS sandbox is what holds an agent. The answers cover what it cannot see, such as the tools of an MCP server,
//! and are all that there is on a system without one.

use std::path::{Path, PathBuf};

use agent_client_protocol::v1::schema::ToolKind;
use laneway_core::{Authority, model::Turn};

use super::calls::TrackedCall;
use crate::{
    drivers::{vendor_sandbox::EditablePaths, warm::StartContext},
    guards::credentials,
    home::HOME_MIRRORS,
};

pub struct Policy {
    pub authority: Authority,
    pub is_confined: bool,
    /// What the agent must not read.
    pub hidden: Vec<PathBuf>,
    /// Temporary directories count only inside an OS sandbox.
    pub editable: EditablePaths,
    /// The names of the MCP servers whose tools need no permission: the job's own, and a trusted project's.
    pub servers: Vec<String>,
}

impl Policy {
    pub const NO_SHELL: &str = "this system cannot confine the agent, which takes Linux with Landlock, so it \
        may run no commands; give the job `full` authority if it needs them";

    pub fn new(start: &StartContext<'_>, is_confined: bool, mut servers: Vec<String>) -> Self {
        let launch = start.launch;
        let temporary = ["/tmp"].into_iter().chain(launch.env.get("TMPDIR")).filter(|_| is_confined);
        servers.extend(launch.callbacks.as_ref().map(|server| server.name.clone()));
        Self {
            authority: launch.authority,
            is_confined,
            // The OS sandbox knows the agent's own mirror from the others.
            hidden: launch.guards.hidden.iter().filter(|it| !it.ends_with(HOME_MIRRORS)).cloned().collect(),
            editable: EditablePaths::new(start, temporary.map(Path::new)),
            servers,
        }
    }

    pub fn allows(&self, call: &TrackedCall, turn: &Turn) -> bool {
        if self.authority == Authority::Full || self.servers.iter().any(|it| call.is_of_server(it)) {
            return true;
        }
        let is_readable =
            |path: &PathBuf| credentials::hidden_ancestor_of(&turn.cwd.join(path), &self.hidden).is_none();
        let is_editable = |path: &PathBuf| !path.starts_with("~") && self.editable.contains(path, turn);
        let paths = call.paths();
        match call.kind() {
            ToolKind::Read | ToolKind::Search => paths.iter().all(is_readable),
            ToolKind::Think | ToolKind::Fetch => true,
            ToolKind::Execute => self.is_confined,
            ToolKind::Edit | ToolKind::Delete | ToolKind::Move if self.authority == Authority::Workspace => {
                (self.is_confined || !paths.is_empty()) && paths.iter().all(is_editable)
            }
            _ => false,
        }
    }
}
