//! The `laneway` binary: the command line, and the daemon and keeper that it starts.

mod archive;
mod args;
mod attach;
mod daemon;
mod damage;
mod jobs;
mod ladder;
mod logging;
mod mcp;
mod opinions;
mod output;
mod question;
mod render;
mod reports;
mod service;
mod work;

use std::{io, process::ExitCode};

use clap::{CommandFactory, Parser};
use laneway_adapters::{home::Home, process_env};
use laneway_binding::{client::CallError, protocol::Refusal};
use laneway_core::Error;

use self::{
    args::{Args, Command, DaemonCommand},
    daemon::Daemon,
    output::Output,
};

/// What every command has.
struct Cli {
    daemon: Daemon,
    out: Output,
}

/// Why a command could not do its work.
#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("cannot reach the daemon: {0}")]
    Daemon(io::Error),
    #[error(transparent)]
    Call(CallError),
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
}

type Outcome = Result<ExitCode, Problem>;

/// Runs the command line.
pub fn main() -> ExitCode {
    let Args { command, json } = match Args::try_parse() {
        Ok(args) => args,
        // The message quotes the arguments, which a script may have taken from a worker.
        Err(mistake) if mistake.use_stderr() => {
            Output::new(false).remark(&mistake.render().to_string());
            return ExitCode::from(2);
        }
        Err(help) => help.exit(),
    };
    let out = Output::new(json);
    // One thread is enough for passing messages, starts sooner and idles smaller.
    let outcome = tokio::runtime::Builder::new_current_thread().enable_all().build().map(|runtime| {
        let outcome = runtime.block_on(run(command, out));
        runtime.shutdown_background();
        outcome
    });
    match outcome.map_err(Problem::Daemon).flatten() {
        Ok(code) => code,
        // The reader has seen enough, as `head` does.
        Err(Problem::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => ExitCode::FAILURE,
        Err(problem) => {
            let usage = matches!(problem, Problem::Refused(Refusal { usage: true, .. }));
            out.error(&Refusal { message: problem.to_string(), usage });
            ExitCode::from(if usage { 2 } else { 1 })
        }
    }
}

async fn run(command: Command, out: Output) -> Outcome {
    let cli = || -> Result<Cli, Problem> {
        let env = process_env();
        Ok(Cli { daemon: Daemon::new(Home::open(&Home::locate(&env)?)?, env), out })
    };
    match command {
        Command::Run(args) => cli()?.run(args).await,
        Command::Resume(args) => cli()?.resume(args).await,
        Command::Attach { job } => cli()?.attach(job).await,
        Command::Jobs { lane, status, limit } => cli()?.jobs(lane, status, limit).await,
        Command::Show { job } => cli()?.show(job).await,
        Command::Wait { job, question: false } => cli()?.wait(job).await,
        Command::Wait { job, question: true } => cli()?.wait_for_question(job).await,
        Command::Logs { job, follow } => cli()?.logs(job, follow).await,
        Command::Steer { job, text } => cli()?.steer(job, text).await,
        Command::Cancel { job: Some(job), .. } => cli()?.cancel(job).await,
        Command::Cancel { job: None, .. } => cli()?.cancel_all().await,
        Command::Approve(args) => cli()?.approve(&args).await,
        Command::Diff { job } => cli()?.diff(job).await,
        Command::Check { job, checks } => cli()?.check(job, checks).await,
        Command::Apply { job, force } => cli()?.apply(job, force).await,
        Command::Rebase { job } => cli()?.rebase(job).await,
        Command::Undo { job } => cli()?.undo(job).await,
        Command::Discard { job } => cli()?.discard(job).await,
        Command::Models { product, fresh } => cli()?.models(product, fresh).await,
        Command::Lanes => cli()?.lanes().await,
        Command::Ladder { command } => cli()?.ladder(command.unwrap_or_default()).await,
        Command::Quota => cli()?.quota().await,
        Command::Stats => cli()?.stats().await,
        Command::Doctor { checks } if checks.is_empty() => cli()?.doctor().await,
        Command::Doctor { checks } => cli()?.try_checks(checks).await,
        Command::Export { file } => cli()?.export(file).await,
        Command::Import(args) => cli()?.import(args).await,
        Command::Mcp(options) => mcp::serve(options).await,
        Command::Prune { older_than: Some(age), jobs: true } => cli()?.prune_jobs(age).await,
        Command::Prune { older_than, .. } => cli()?.prune_logs(older_than).await,
        Command::Daemon(DaemonCommand::Status) => cli()?.daemon_status().await,
        Command::Daemon(DaemonCommand::Start) => cli()?.start_daemon().await,
        Command::Daemon(DaemonCommand::Stop) => cli()?.stop_daemon().await,
        Command::Daemon(DaemonCommand::Run) => service::daemon(cli()?.daemon.home()).await,
        Command::Keeper { home, name } => service::keeper(&Home::open(&home)?, &name).await,
        Command::Relay => service::relay(cli()?.daemon.home()).await,
        Command::Forward { hosts } => service::forward(hosts, out).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::command(), "laneway", &mut script);
            out.line(&String::from_utf8_lossy(&script))?;
            Ok(ExitCode::SUCCESS)
        }
    }
}

impl Cli {
    /// The same with a connection of its own, for waiting on two things at once.
    fn another(&self) -> Self {
        Self { daemon: Daemon::new(self.daemon.home().clone(), process_env()), out: self.out }
    }
}

fn exit_code(success: bool) -> ExitCode {
    if success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self::Refused(error.into())
    }
}
