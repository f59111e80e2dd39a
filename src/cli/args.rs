//! The command line's grammar. The comments are its help text.

use std::{path::PathBuf, time::Duration};

use super::ladder::{LadderCommand, RouteOptions};
use clap::{Parser, Subcommand, builder::PossibleValuesParser, builder::TypedValueParser};
use laneway_core::{Authority, JobId, LaneId, Status, model::network::Host};

/// Hands long tasks to coding agents, and makes sure that they come back.
#[derive(Parser)]
#[command(
    name = "laneway",
    version,
    after_help = "Start with `laneway doctor`, then `laneway run \"a task\"`."
)]
pub(super) struct Args {
    #[command(subcommand)]
    pub command: Command,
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
    /// Open a job's thread in its product's own terminal program. The lane waits until you quit
    Attach { job: JobId },
    /// List jobs, newest first
    Jobs {
        /// Only this lane's
        #[arg(long)]
        lane: Option<LaneId>,
        /// Only those with this status
        #[arg(long)]
        status: Option<Status>,
        /// At most this many
        #[arg(long, default_value_t = 25, value_parser = clap::value_parser!(u32).range(1..))]
        limit: u32,
    },
    /// Show a job
    Show { job: JobId },
    /// Wait until a job ends or needs a person, and print its answer
    Wait {
        job: JobId,
        /// Also return, with exit code 1, when its worker asks a question
        #[arg(long)]
        question: bool,
    },
    /// Show what a job's worker said and did
    Logs {
        job: JobId,
        /// Go on until the job ends or needs a person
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
    /// Cancel a job, and end every process that it started
    Cancel {
        #[arg(required_unless_present = "all")]
        job: Option<JobId>,
        /// Every unfinished job
        #[arg(long, conflicts_with = "job")]
        all: bool,
    },
    /// Let a held job go on. Paid credits need --credits
    Approve(Approve),
    /// Print what a job changed, as a patch
    Diff { job: JobId },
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
        /// Even if its checks refuted it
        #[arg(long)]
        force: bool,
    },
    /// Move a job's work onto the checkout as it is now, check it, and print the job to apply
    Rebase { job: JobId },
    /// Take back what a job without a worktree changed in the checkout
    Undo { job: JobId },
    /// Delete a job's worktree
    Discard { job: JobId },
    /// List the models of one product, or of every installed one
    Models {
        product: Option<String>,
        /// Ask again, even if the list is recent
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
        /// Instead, try this check in a fresh worktree of the current directory
        #[arg(long = "check", value_name = "COMMAND")]
        checks: Vec<String>,
    },
    /// Write the whole store as JSON Lines
    Export {
        /// Where to, instead of stdout
        file: Option<PathBuf>,
    },
    /// Bring in the data of the two plugins that Laneway replaces, or an export
    Import(super::archive::Import),
    /// Delete the logs of old jobs. Results stay, unless --jobs is given
    Prune {
        /// How old, such as 7d [default: the config's logRetentionDays]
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
    Forward { hosts: Vec<Host> },
}

#[derive(Subcommand)]
pub(super) enum DaemonCommand {
    /// Say whether it runs
    Status,
    /// Start it, as any other command would
    Start,
    /// Stop it and the idle workers. Running jobs go on
    Stop,
    /// Run it in the foreground
    Run,
}

#[derive(clap::Args)]
pub(super) struct Run {
    /// The task, or - to read it from stdin
    pub task: String,
    /// The lane; repeat it for second opinions [default: the first whose product is installed]
    #[arg(long = "lane", value_name = "LANE", conflicts_with_all = ["difficulty", "route"])]
    pub lanes: Vec<String>,
    #[command(flatten)]
    pub wish: RouteOptions,
    /// The directory to work in
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub cwd: PathBuf,
    /// Start a new thread, which replaces the lane's
    #[arg(long)]
    pub new_session: bool,
    #[command(flatten)]
    pub options: JobOptions,
}

#[derive(clap::Args)]
pub(super) struct Resume {
    pub job: JobId,
    /// What to do next, or - to read it from stdin
    pub text: String,
    #[command(flatten)]
    pub options: JobOptions,
}

#[derive(clap::Args)]
pub(super) struct JobOptions {
    /// Return once the job is stored, and print its id
    #[arg(long)]
    pub detach: bool,
    /// A file to inline, or a directory to list
    #[arg(long = "file", value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// A log whose last lines are inlined
    #[arg(long = "log", value_name = "FILE")]
    pub logs: Vec<PathBuf>,
    /// An image to attach
    #[arg(long = "image", value_name = "FILE")]
    pub images: Vec<PathBuf>,
    /// Something that the result must satisfy
    #[arg(long = "accept", value_name = "TEXT")]
    pub acceptance: Vec<String>,
    /// A link or fact for the worker
    #[arg(long = "reference", value_name = "TEXT")]
    pub references: Vec<String>,
    /// An earlier job whose answer and diff are inlined
    #[arg(long = "from", value_name = "JOB")]
    pub from_jobs: Vec<JobId>,
    /// A command, or a check named in the config, that must succeed afterwards
    #[arg(long = "check", value_name = "COMMAND")]
    pub checks: Vec<String>,
    /// Leave out the checks of the job that is followed up, and those that the config gives this directory
    #[arg(long)]
    pub no_check: bool,
    /// A path that the worker must leave unchanged
    #[arg(long, value_name = "PATH")]
    pub protect: Vec<PathBuf>,
    /// How often a refuted result goes back to the worker [default: 2, or what the config says]
    #[arg(long, value_name = "N")]
    pub repairs: Option<u32>,
    /// Work in a git worktree, to be applied or discarded afterwards
    #[arg(long)]
    pub worktree: bool,
    /// The most working time, such as 90s or 1h30m; 0 is unlimited
    #[arg(long, value_parser = duration)]
    pub timeout: Option<Duration>,
    /// Another model than the lane's, in a thread of its own
    #[arg(long)]
    pub model: Option<String>,
    /// Another effort than the lane's
    #[arg(long)]
    pub effort: Option<String>,
    /// Another speed than the lane's
    #[arg(long)]
    pub speed: Option<String>,
    /// What the worker may change [default: workspace, or what the config says]
    #[arg(long, value_parser = authority())]
    pub authority: Option<Authority>,
    /// A host that this job's commands may reach, such as api.example.com or localhost:5432
    #[arg(long, value_name = "HOST")]
    pub allow_net: Vec<String>,
    /// Credentials that this job may read, such as ~/.aws
    #[arg(long, value_name = "PATH")]
    pub allow_read: Vec<PathBuf>,
    /// A file or directory that this job may write to
    #[arg(long, value_name = "PATH")]
    pub allow_write: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub(super) struct Approve {
    pub job: JobId,
    /// Allow using the last of the plan
    #[arg(long)]
    pub quota: bool,
    /// Allow paid credits or overage
    #[arg(long)]
    pub credits: bool,
}

pub(super) fn authority() -> impl TypedValueParser<Value = Authority> {
    let level =
        |name: String| Authority::NAMES.into_iter().find(|(known, _)| *known == name).map(|(_, level)| level);
    PossibleValuesParser::new(Authority::NAMES.map(|(name, _)| name))
        .try_map(move |name| level(name).ok_or("unknown"))
}

pub(super) fn duration(text: &str) -> Result<Duration, &'static str> {
    let span = if text == "0" { Some(jiff::Span::new()) } else { text.to_ascii_lowercase().parse().ok() };
    let duration = span.and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok());
    duration
        .and_then(|duration| duration.try_into().ok())
        .ok_or("write a time with its unit, such as 90s, 1h30m or 7d")
}
