//! The command that opens a job's thread in its product's own terminal program.

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
};

use laneway_adapters::{attach_locks::AttachLocks, keeper::started_by_worker, os};
use laneway_core::{
    Error, JobId, Status,
    api::{Attach, GetJob, ListJobs},
    rules::{TerminalCommand, attach},
    view::{Filter, JobView},
};

use super::{Cli, CommandResult};

impl Cli {
    pub(super) async fn attach(mut self, job: JobId) -> CommandResult {
        if started_by_worker::is_inside_worker() {
            return Err(attach::only_a_person().into());
        }
        if !(io::stdin().is_terminal() && io::stdout().is_terminal()) {
            let advice =
                format!("`laneway attach` needs a terminal; without one, use `laneway resume {job} TEXT`");
            return Err(Error::Usage(advice).into());
        }
        let JobView { lane, worktree, .. } = self.daemon.call(GetJob { job }).await?;
        let _locks = AttachLocks::take(&self.daemon.home, &lane, job)?;

        let running = Filter { lane: Some(lane.clone()), status: Some(Status::Running), ..Filter::default() };
        let mut running = self.daemon.call(ListJobs(running)).await?;
        // Each worktree has a queue of its own.
        let place = worktree.map(|worktree| worktree.path);
        running
            .retain(|it| it.review_of.is_none() && it.worktree.as_ref().map(|it| &it.path) == place.as_ref());
        for JobView { id, .. } in running {
            self.out.eprint(&format!(
                "Waiting for {id}, which lane `{lane}` is running. `laneway cancel {id}` ends it, and Ctrl-C gives up."
            ));
        }
        let TerminalCommand { label, program, args, env, cwd } = self.daemon.call(Attach { job }).await?;
        self.out
            .eprint(&format!("Opening {label} in {}. Lane `{lane}` waits until you quit.", cwd.display()));
        // The locks need no daemon, so it may leave.
        drop(self);

        let mut command = os::command(&program, &env);
        command.args(args).current_dir(cwd);
        let code = os::foreground::run(command).await.map_err(Error::io("run", &program))?;
        Ok(u8::try_from(code).map_or(ExitCode::FAILURE, ExitCode::from))
    }
}
