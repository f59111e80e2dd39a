//! The daemon's connections to other machines.

use std::{io, sync::Arc, time::Duration};

use laneway_core::{
    Failure, Result,
    model::{Vars, Worktree, environment::SSH_AGENT},
    ports::ConfigSource,
};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

use super::{
    IDLE_TIME, connection_lost, not_ready,
    protocol::{RelayReply, RelayRequest},
    ssh::SshConnection,
};
use crate::{
    disk::{load_json, save_json},
    home::Home,
    os,
    workdir::transfer::LocalRepository,
};

/// How long another machine may take to answer a question.
const REPLY_TIME: Duration = Duration::from_mins(2);

/// Opens connections, and keeps those that are done with.
pub(super) struct ConnectionPool {
    pub home: Home,
    /// What `ssh` and git get.
    pub env: Vars,
    /// The ssh agent of the last host that had one.
    pub latest_ssh_agent: Mutex<Option<String>>,
    pub settings: Arc<dyn ConfigSource>,
    pub idle: Mutex<Vec<(String, Instant, SshConnection)>>,
}

impl ConnectionPool {
    /// A connection that has just answered, for a `caller` with these variables.
    pub async fn take(&self, machine: &str, caller: &Vars) -> Result<SshConnection, Failure> {
        let home_id = self.home_id().map_err(not_ready)?;
        let idle = self.idle.lock().extract_if(.., |(name, ..)| name == machine).next();
        if let Some((.., mut ssh)) = idle
            && ssh.is_alive(&home_id).await
        {
            return Ok(ssh);
        }
        let config = self.settings.load().ok();
        let program = config.as_ref().and_then(|config| config.remote_programs.get(machine));
        SshConnection::open(machine, program.map(String::as_str), &home_id, &self.ssh_env(caller)).await
    }

    /// An agent ends with its user's login, so a job from before that gets the agent of the latest host.
    fn ssh_env(&self, caller: &Vars) -> Vars {
        let (mut env, latest) = (self.env.clone(), self.latest_ssh_agent.lock().clone());
        let agents = [caller.get(SSH_AGENT), latest.as_deref(), self.env.get(SSH_AGENT)];
        let mut agents = agents.into_iter().flatten();
        let agent = agents.clone().find(|agent| os::is_listening(agent.as_ref())).or_else(|| agents.next());
        env.0.extend(agent.map(|agent| (SSH_AGENT.to_owned(), agent.to_owned())));
        env
    }

    pub fn keep(self: &Arc<Self>, machine: &str, ssh: SshConnection) {
        self.idle.lock().push((machine.to_owned(), Instant::now(), ssh));
        let pool = Arc::downgrade(self);
        tokio::spawn(async move {
            tokio::time::sleep(IDLE_TIME).await;
            if let Some(pool) = pool.upgrade() {
                pool.idle.lock().retain(|(_, since, _)| since.elapsed() < IDLE_TIME);
            }
        });
    }

    /// The repository that `worktree` belongs to on this machine.
    pub fn repository<'a>(&self, worktree: &'a Worktree) -> Result<LocalRepository<'a>> {
        LocalRepository::open(&self.home, worktree, &self.env)
    }

    /// The answer to `request`, with the version of the Laneway that gave it.
    pub async fn ask(
        self: &Arc<Self>,
        machine: &str,
        request: RelayRequest,
        caller: &Vars,
    ) -> Result<(String, RelayReply), Failure> {
        let mut ssh = self.take(machine, caller).await?;
        let Ok(Ok(reply)) = timeout(REPLY_TIME, ssh.ask(request, None)).await else {
            return Err(connection_lost(machine));
        };
        let version = ssh.hello.laneway.clone();
        self.keep(machine, ssh);
        Ok((version, reply))
    }

    /// What tells this home's jobs from those of others on the same machine. It is made once.
    fn home_id(&self) -> io::Result<String> {
        let path = self.home.path().join("id");
        // The lock keeps two lanes from each making one.
        let _lock = self.idle.lock();
        if !path.exists() {
            save_json(&path, &&uuid::Uuid::new_v4().simple().to_string()[..12])?;
        }
        load_json(&path)
    }
}
