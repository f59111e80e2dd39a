//! The one session that an MCP server stands for.

use std::{path::Path, sync::atomic::AtomicUsize, time::Duration};

use laneway_adapters::{files::LocalFiles, home::Home};
use laneway_core::{
    Authority, Error, Result,
    base::{Session as Caller, text::is_safe_argument},
    model::Vars,
    ports::Files,
};
use rmcp::model::RequestMetaObject;

use super::{Options, notices::Notices, overdue_calls::OverdueCalls};
use crate::cli::{DaemonClient, daemon_client::unique_id};

pub struct Session {
    pub caller: Caller,
    /// How long after its start a call stops waiting for a job.
    pub max_wait: Duration,
    pub notices: Notices,
    pub overdue_calls: OverdueCalls,
    /// How many questions its person has been asked, and has not yet dealt with.
    pub open_consents: AtomicUsize,
    home: Home,
    env: Vars,
}

impl Session {
    pub fn new(options: Options, env: Vars) -> Result<Self> {
        let home = Home::open(&Home::locate(&env)?)?;
        let cwd = std::env::current_dir().map_err(Error::io("read", Path::new(".")))?;
        // Desktop programs start their servers there, and then no directory would need a yes.
        if options.workspace.is_none() && cwd.parent().is_none() {
            let problem = "this was started in the root directory; name the project with --workspace";
            return Err(Error::Usage(problem.into()));
        }
        let files = LocalFiles::new(home.clone(), env.clone());
        let workspace = files.directory(options.workspace.as_ref().unwrap_or(&cwd), &cwd, &env)?;
        // Others start them in the user's home, which is no project for a worker to be let loose in.
        let user_home = files.directory("~".as_ref(), &cwd, &env);
        let is_default_cwd =
            options.workspace.is_some() || !user_home.is_ok_and(|it| it.starts_with(&workspace));

        // With this, a conversation of Claude Code's keeps its session when it is resumed.
        let inherited = env.get("CLAUDE_CODE_SESSION_ID").map(str::to_owned);
        let id = format!("mcp-{}", options.session.or(inherited).unwrap_or_else(unique_id));
        if !is_safe_argument(&id) {
            return Err(Error::Usage("the session's name must be one short line".into()));
        }
        let Options { authority, max_wait, .. } = options;
        let usual = Caller { lacks_subagents: true, ..Caller::default() };
        let caller = Caller { id, workspace, authority, is_default_cwd, ..usual };
        let (notices, overdue_calls, open_consents) = Default::default();
        Ok(Self { caller, max_wait, notices, overdue_calls, open_consents, home, env })
    }

    /// A way to the daemon. Each call has its own, so dropping that is all it takes to stop waiting.
    pub fn daemon(&self) -> DaemonClient {
        DaemonClient::new(self.home.clone(), self.env.clone())
    }

    /// The session as it is for one call. Codex says when its own sandbox is read-only.
    pub fn caller_of(&self, call: &RequestMetaObject) -> Caller {
        let is_read_only =
            call.get("x-codex-turn-metadata").is_some_and(|turn| turn["sandbox_mode"] == "read-only");
        let authority = if is_read_only { Authority::ReadOnly } else { self.caller.authority };
        Caller { authority, ..self.caller.clone() }
    }
}
