//! The command line's grammar. The comments are its help text.

use std::{
    io::{self, Read},
    path::PathBuf,
    time::Duration,
};

use clap::{Parser, Subcommand, builder::PossibleValuesParser, builder::TypedValueParser};
use laneway_core::{
    Authority, Error, JobId, Result,
    base::time::{BadMoment, parse_moment},
    base::{encoding, limits},
    model::NetworkHost,
};

use super::{
    ladder::LadderCommand,
    run::{Resume, Run},
    selection::{FilterOptions, Selection},
    status::StatusOptions,
};

/// Hands long tasks to coding agents, and makes sure that they come back.
#[derive(Parser)]
#[command(
    name = "laneway",
    version,
    after_help = "Start with `laneway doctor`, then `laneway run \"a task\"`."
)]
pub(super) struct Args {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Give a lane a task, and print its answer
    Run(Run),
    /// Follow up a job, in its thread and directory
    Resume(Resume),
    /// Run a file of tasks, and wait for them. Running it again does only what is left
    Plan(super::plan::Plan),
    /// Open a job's thread in its product's own terminal program. The lane waits until you quit
    Attach { job: JobId },
    /// Show what needs you, what runs, what has ended, the open worktrees and what was spent
    Status(StatusOptions),
    /// List jobs, newest first
    Jobs {
        #[command(flatten)]
        filter: FilterOptions,
        /// List at most this many jobs
        #[arg(long, default_value_t = 25, value_parser = clap::value_parser!(u32).range(1..))]
        limit: u32,
    },
    /// Show a job
    Show { job: JobId },
    /// Wait until jobs end or need a person, and print their answers
    Wait {
        #[command(flatten)]
        jobs: Selection,
        /// Also return, with exit code 1, when a job's worker asks a question
        #[arg(long)]
        question: bool,
    },
    /// Show what a job's worker said and did
    Logs {
        job: JobId,
        /// Go on printing until the job ends or needs a person
        #[arg(long, short)]
        follow: bool,
    },
    /// Add a message to a job's running turn, or answer its worker's question
    #[command(visible_alias = "answer")]
    Steer {
        job: JobId,
        /// The message, or - to read it from stdin
        text: String,
    },
    /// Cancel jobs, and end every process that they started
    Cancel(Selection),
    /// Let held jobs go on. Paid credits need --credits
    Approve {
        #[command(flatten)]
        jobs: Selection,
        /// Allow going on past the budget, to the job's end
        #[arg(long)]
        budget: bool,
        /// Allow using the last of the plan
        #[arg(long)]
        quota: bool,
        /// Allow paid credits or overage
        #[arg(long)]
        credits: bool,
    },
    /// Print what a job changed, as a patch
    Diff {
        job: JobId,
        /// Print only how many lines changed in each file
        #[arg(long)]
        stat: bool,
    },
    /// Run a job's checks again, with no model turn
    Check {
        job: JobId,
        /// A command, or a check named in the config, to use instead of the job's
        #[arg(long = "check", value_name = "COMMAND")]
        checks: Vec<String>,
    },
    /// Write a job's worktree to the checkout, all of it or none, and delete the worktree
    Apply {
        job: JobId,
        /// Apply the work even if its checks refuted it
        #[arg(long)]
        force: bool,
    },
    /// Move a job's work onto the checkout as it is now, check it, and print the job to apply
    Rebase { job: JobId },
    /// Take back what a job without a worktree changed in the checkout
    Undo { job: JobId },
    /// Delete the worktrees of jobs
    Discard(Selection),
    /// List the models of one product, or of every installed one
    Models {
        product: Option<String>,
        /// Ask the product again, even if its list is recent
        #[arg(long)]
        fresh: bool,
    },
    /// List the lanes
    Lanes,
    /// Show, change or test the ladder of this directory
    Ladder {
        #[command(subcommand)]
        command: Option<LadderCommand>,
    },
    /// Show how much of each plan is used
    Quota,
    /// Show jobs, time, tokens and cost by day and lane
    Stats,
    /// Say what is installed, signed in and confined, and how to fix the rest
    Doctor {
        /// Only try this check, in a fresh worktree of the current directory
        #[arg(long = "check", value_name = "COMMAND")]
        checks: Vec<String>,
    },
    /// Write the whole store as JSON Lines
    Export {
        /// The file to write, instead of stdout
        file: Option<PathBuf>,
    },
    /// Bring in the data of the two plugins that Laneway replaces, or an export
    Import(super::archive::Import),
    /// Delete the logs of old jobs. Results stay, unless --jobs is given
    Prune {
        /// The age from which a job is pruned, such as 7d [default: the config's logRetentionDays]
        #[arg(long, value_name = "AGE", value_parser = duration)]
        older_than: Option<Duration>,
        /// Delete the jobs' records and results too
        #[arg(long, requires = "older_than")]
        jobs: bool,
    },
    /// Serve the tools to an MCP host, on stdio
    Mcp(super::mcp::Options),
    /// Look at, start or stop the background process
    #[command(subcommand)]
    Daemon(DaemonCommand),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    #[command(hide = true)]
    Keeper { home: PathBuf, name: String },
    #[command(hide = true)]
    Relay,
    #[command(hide = true)]
    Forward { hosts: Vec<NetworkHost> },
}

#[derive(Subcommand)]
pub(super) enum DaemonCommand {
    /// Say whether the daemon runs
    Status,
    /// Start the daemon, as any other command would
    Start,
    /// Stop the daemon and the idle workers. Running jobs go on
    Stop,
    /// Run the daemon in the foreground
    Run,
    /// Have the system start the daemon at login, so that jobs go on after a reboot
    Install,
    /// Have the system no longer start the daemon at login
    Uninstall,
    /// Start the daemon of this home, for a service manager that cannot set LANEWAY_HOME
    #[command(hide = true)]
    StartIn { home: PathBuf },
}

pub(super) fn authority() -> impl TypedValueParser<Value = Authority> {
    PossibleValuesParser::new(Authority::NAMES.map(|(name, _)| name))
        .try_map(|name| serde_json::from_value(name.into()))
}

pub(super) fn duration(text: &str) -> Result<Duration, &'static str> {
    laneway_core::base::time::parse_duration(text)
}

pub(super) fn moment(text: &str) -> Result<laneway_core::Timestamp, BadMoment> {
    parse_moment(text, laneway_adapters::now(), &jiff::tz::TimeZone::system())
}

/// The text that an argument gives, which is stdin's if the argument is `-`.
pub(super) fn text_or_stdin(argument: String) -> Result<String> {
    if argument != "-" {
        return Ok(argument);
    }
    let mut bytes = Vec::new();
    let read = io::stdin().take(limits::TASK_BYTES as u64 + 1).read_to_end(&mut bytes);
    let unusable = |reason: String| Error::Usage(format!("the text on stdin {reason}"));
    if read.map_err(|error| unusable(format!("cannot be read: {error}")))? > limits::TASK_BYTES {
        let limit = limits::TASK_BYTES >> 20;
        return Err(unusable(format!(
            "is over the limit of {limit} MiB; put the material in a file, and name that"
        )));
    }
    let binary = || unusable("is binary; name the file with --file or --image instead".into());
    Ok(encoding::decode(&bytes).ok_or_else(binary)?.into_owned())
}
