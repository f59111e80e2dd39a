//! The `laneway` binary: the command line, and the daemon and keeper that it starts.

mod archive;
mod args;
mod attach;
mod autostart;
mod awake;
mod background_processes;
mod bulk;
mod daemon_client;
mod examine;
mod jobs;
mod ladder;
mod logging;
mod mcp;
mod output;
mod patch;
mod plan;
mod progress;
mod question;
mod render;
mod run;
mod selection;
mod status;
mod styled;
mod tool_call;
mod wait_many;

use std::{borrow::Borrow, io, process::ExitCode};

use clap::{CommandFactory, Parser};
use laneway_adapters::{autostart::AutostartError, home::Home, process_env};
use laneway_binding::{client::CallError, describe, protocol::Refusal};
use laneway_core::{
    Error,
    api::*,
    model::Consent,
    view::{Filter, JobView},
};
use serde::Serialize;

use self::{
    args::{Args, Command, DaemonCommand, text_or_stdin},
    daemon_client::DaemonClient,
    output::Output,
    selection::Chosen,
};

/// What every command has.
struct Cli {
    daemon: DaemonClient,
    out: Output,
}

/// Why a command could not do its work.
#[derive(Debug, thiserror::Error)]
enum CommandError {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("cannot reach the daemon: {0}")]
    Daemon(io::Error),
    #[error(transparent)]
    Call(CallError),
    #[error(transparent)]
    Autostart(#[from] AutostartError),
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
    /// The person pressed Ctrl-C, and is told what goes on.
    #[error("{0}")]
    Interrupted(String),
}

type CommandResult<T = ExitCode> = Result<T, CommandError>;

/// Runs the command line.
pub fn main() -> ExitCode {
    let Args { command, json } = match Args::try_parse() {
        Ok(args) => args,
        // The message quotes the arguments, which a script may have taken from a worker.
        Err(mistake) if mistake.use_stderr() => {
            Output::TEXT.eprint(&mistake.render().to_string());
            return ExitCode::from(2);
        }
        Err(help) => help.exit(),
    };
    let out = Output { json };
    // One thread is enough for passing messages, starts sooner and idles smaller.
    let outcome = tokio::runtime::Builder::new_current_thread().enable_all().build().map(|runtime| {
        let outcome = runtime.block_on(run(command, out));
        runtime.shutdown_background();
        outcome
    });
    match outcome.map_err(CommandError::Daemon).flatten() {
        Ok(code) => code,
        // The reader has seen enough, as `head` does.
        Err(CommandError::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => ExitCode::FAILURE,
        Err(CommandError::Interrupted(advice)) => {
            out.eprint(&advice);
            ExitCode::from(130)
        }
        Err(problem) => {
            let is_usage_error = matches!(&problem, CommandError::Refused(it) if it.kind.is_usage());
            out.error(&problem.to_string(), is_usage_error);
            refusal_code(is_usage_error)
        }
    }
}

async fn run(command: Option<Command>, out: Output) -> CommandResult {
    let cli = || -> CommandResult<Cli> {
        let env = process_env();
        Ok(Cli { daemon: DaemonClient::new(Home::open(&Home::locate(&env)?)?, env), out })
    };
    let Some(command) = command else { return cli()?.status_with_hint().await };
    match command {
        Command::Run(args) => cli()?.run(args).await,
        Command::Resume(args) => cli()?.resume(args).await,
        Command::Plan(args) => cli()?.plan(args).await,
        Command::Attach { job } => cli()?.attach(job).await,
        Command::Status(options) => cli()?.status(options).await,
        Command::Jobs { filter, limit } => {
            cli()?.jobs(Filter { limit: limit as usize, ..filter.filter() }).await
        }
        Command::Show { job } => cli()?.print_call(GetJob { job }, render::job).await,
        Command::Wait { jobs, question } => match jobs.chosen() {
            Chosen::One(job) if question => cli()?.wait_for_question(job).await,
            Chosen::One(job) => cli()?.wait(job).await,
            Chosen::Several(jobs) => cli()?.wait_for_several(jobs, question).await,
            Chosen::Matching(filter) => cli()?.wait_for_matching(filter, question).await,
        },
        Command::Logs { job, follow } => cli()?.logs(job, follow).await,
        Command::Steer { job, text } => {
            let steered = |job: &JobView| describe::steered(job.id);
            cli()?.print_call(Steer { job, text: text_or_stdin(text)? }, steered).await
        }
        Command::Cancel(jobs) => cli()?.cancel(jobs.chosen()).await,
        Command::Approve { jobs, budget, quota, credits } => {
            let flags = [(budget, Consent::Budget), (quota, Consent::Quota), (credits, Consent::Credits)];
            let consents = flags.into_iter().filter_map(|(is_given, consent)| is_given.then_some(consent));
            cli()?.approve(jobs.chosen(), consents.collect()).await
        }
        Command::Diff { job, stat: false } => cli()?.diff(job).await,
        Command::Diff { job, stat: true } => cli()?.diff_stat(job).await,
        Command::Check { job, checks } => cli()?.check(job, checks).await,
        Command::Apply { job, force: false } => {
            cli()?.print_call(Apply { job }, describe::closed_worktree).await
        }
        Command::Apply { job, force: true } => {
            cli()?.print_call(ApplyAnyway { job }, describe::closed_worktree).await
        }
        Command::Rebase { job } => cli()?.rebase(job).await,
        Command::Undo { job } => cli()?.print_call(Undo { job }, describe::undone).await,
        Command::Discard(jobs) => cli()?.discard(jobs.chosen()).await,
        Command::Models { product, fresh } => {
            cli()?.print_call(ListModels { product, fresh }, render::models).await
        }
        Command::Lanes => cli()?.print_call(ListLanes {}, render::lanes).await,
        Command::Ladder { command } => cli()?.ladder(command.unwrap_or_default()).await,
        Command::Quota => cli()?.print_call(GetQuota {}, render::quota).await,
        Command::Stats => cli()?.print_call(GetStats {}, render::stats).await,
        Command::Doctor { checks } if checks.is_empty() => cli()?.doctor().await,
        Command::Doctor { checks } => cli()?.try_checks(checks).await,
        Command::Export { file } => cli()?.export(file).await,
        Command::Import(args) => cli()?.import(args).await,
        Command::Mcp(options) => mcp::serve(options).await,
        Command::Prune { older_than: Some(age), jobs: true } => {
            cli()?.print_call(PruneJobs { age }, render::pruned_jobs).await
        }
        Command::Prune { older_than: age, .. } => {
            cli()?.print_call(PruneLogs { age }, render::pruned_logs).await
        }
        Command::Daemon(DaemonCommand::Status) => cli()?.daemon_status().await,
        Command::Daemon(DaemonCommand::Start) => cli()?.start_daemon().await,
        Command::Daemon(DaemonCommand::Stop) => cli()?.stop_daemon().await,
        Command::Daemon(DaemonCommand::Run) => background_processes::daemon(&cli()?.daemon.home).await,
        Command::Daemon(DaemonCommand::Install) => cli()?.install_daemon().await,
        Command::Daemon(DaemonCommand::Uninstall) => cli()?.uninstall_daemon().await,
        Command::Daemon(DaemonCommand::StartIn { home }) => {
            Cli { daemon: DaemonClient::new(Home::open(&home)?, process_env()), out }.start_daemon().await
        }
        Command::Keeper { home, name } => background_processes::keeper(&Home::open(&home)?, &name).await,
        Command::Relay => background_processes::relay(&cli()?.daemon.home).await,
        Command::Forward { hosts } => background_processes::forward(hosts, out).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::command(), "laneway", &mut script);
            out.line(&String::from_utf8_lossy(&script))?;
            Ok(ExitCode::SUCCESS)
        }
    }
}

impl Cli {
    /// Calls one operation, and prints its result.
    async fn print_call<O, T>(mut self, operation: O, describe: impl FnOnce(&T) -> String) -> CommandResult
    where
        O: Operation<Output: Borrow<T>>,
        T: Serialize + ?Sized,
    {
        let result = self.daemon.call(operation).await?;
        self.print(result.borrow(), describe, true)
    }

    /// Prints a command's result, and gives its exit code.
    fn print<T: Serialize + ?Sized>(
        &self,
        result: &T,
        describe: impl FnOnce(&T) -> String,
        succeeded: bool,
    ) -> CommandResult {
        self.out.result(result, describe)?;
        Ok(exit_code(succeeded))
    }

    /// A copy with a connection of its own, for waiting on two things at once.
    fn with_new_connection(&self) -> Self {
        Self { daemon: DaemonClient::new(self.daemon.home.clone(), process_env()), out: self.out }
    }
}

fn exit_code(success: bool) -> ExitCode {
    if success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn refusal_code(is_usage_error: bool) -> ExitCode {
    ExitCode::from(if is_usage_error { 2 } else { 1 })
}

impl From<Error> for CommandError {
    fn from(error: Error) -> Self {
        Self::Refused(error.into())
    }
}
