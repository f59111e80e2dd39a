//! The commands that have the system start the daemon at login, and no longer.

use laneway_adapters::{autostart::Autostart, os};
use serde_json::json;

use super::{Cli, CommandError, CommandResult};

impl Cli {
    pub(super) async fn install_daemon(self) -> CommandResult {
        let program = os::binary::own().map_err(CommandError::Daemon)?;
        let entry = Autostart::new(&self.daemon.home, &self.daemon.env).install(&program).await?;
        let text = format!("installed: {entry}\nThe daemon starts at each login, and its jobs go on.");
        self.print(&json!({ "installed": true, "entry": entry }), |_| text, true)
    }

    pub(super) async fn uninstall_daemon(self) -> CommandResult {
        let entry = Autostart::new(&self.daemon.home, &self.daemon.env).uninstall().await?;
        let text = match &entry {
            Some(entry) => format!("removed: {entry}"),
            None => format!("not installed: home {}", self.daemon.home.path().display()),
        };
        self.print(&json!({ "installed": false, "entry": entry }), |_| text, true)
    }
}
