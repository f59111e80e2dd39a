//! `laneway run` and `laneway resume`. An option of a job is added here, to the arguments and to their `Task`.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    time::Duration,
};

use laneway_core::{
    Authority, JobId, Result, Status, Timestamp,
    api::{Submit, SubmitEach},
    base::text::listed,
    model::{Limit, ModelOptions, Task},
    view::JobView,
};

use super::{
    Cli, CommandError, CommandResult,
    args::{authority, duration, moment, text_or_stdin},
    exit_code,
    jobs::unless_interrupted,
    ladder::RouteOptions,
    render,
};

#[derive(clap::Args)]
pub(super) struct Run {
    /// The task, or - to read it from stdin
    task: String,
    /// The lane; repeat the option for second opinions [default: the first whose product is installed]
    #[arg(long = "lane", value_name = "LANE", conflicts_with_all = ["difficulty", "route"])]
    lanes: Vec<String>,
    #[command(flatten)]
    route: RouteOptions,
    /// The directory to work in
    #[arg(long, value_name = "DIR", default_value = ".")]
    cwd: PathBuf,
    /// Start a new thread, which replaces the lane's
    #[arg(long)]
    new_session: bool,
    #[command(flatten)]
    options: JobOptions,
}

#[derive(clap::Args)]
pub(super) struct Resume {
    job: JobId,
    /// What to do next, or - to read it from stdin
    text: String,
    #[command(flatten)]
    options: JobOptions,
}

#[derive(clap::Args)]
struct JobOptions {
    /// Return once the job is stored, and print its id
    #[arg(long)]
    detach: bool,
    /// A file to inline, or a directory to list
    #[arg(long = "file", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A log whose last lines are inlined
    #[arg(long = "log", value_name = "FILE")]
    logs: Vec<PathBuf>,
    /// An image to attach
    #[arg(long = "image", value_name = "FILE")]
    images: Vec<PathBuf>,
    /// Something that the result must satisfy
    #[arg(long = "accept", value_name = "TEXT")]
    acceptance: Vec<String>,
    /// A link or fact for the worker
    #[arg(long = "reference", value_name = "TEXT")]
    references: Vec<String>,
    /// An earlier job whose answer and diff are inlined
    #[arg(long = "from", value_name = "JOB")]
    from_jobs: Vec<JobId>,
    /// A command, or a check named in the config, that must succeed afterwards
    #[arg(long = "check", value_name = "COMMAND")]
    checks: Vec<String>,
    /// Leave out the checks of the job that is followed up, and those that the config gives this directory
    #[arg(long)]
    no_check: bool,
    /// A path that the worker must leave unchanged
    #[arg(long, value_name = "PATH")]
    protect: Vec<PathBuf>,
    /// How often a refuted result goes back to the worker [default: 2, or what the config says]
    #[arg(long, value_name = "N")]
    repairs: Option<u32>,
    /// Work in a git worktree, to be applied or discarded afterwards
    #[arg(long)]
    worktree: bool,
    /// A job that must succeed before this one starts, and whose answer it is given
    #[arg(long, value_name = "JOB")]
    after: Vec<JobId>,
    /// A lane that reviews the work once its checks pass
    #[arg(long, value_name = "LANE")]
    review: Option<String>,
    /// Work from the tip of this branch, and make the work one commit there
    #[arg(long, value_name = "BRANCH")]
    onto: Option<String>,
    /// Hold the job once it has spent this: '$5' of list price, 2M tokens, or 25% of a plan's longest window
    #[arg(long, value_name = "LIMIT")]
    budget: Vec<Limit>,
    /// Hold the job from this time on, such as 07:00 or 8h
    #[arg(long, value_name = "TIME", value_parser = moment)]
    until: Option<Timestamp>,
    /// The most working time, such as 90s or 1h30m; 0 is unlimited
    #[arg(long, value_parser = duration)]
    timeout: Option<Duration>,
    /// Use another model than the lane's, in a thread of its own
    #[arg(long)]
    model: Option<String>,
    /// Use another effort than the lane's
    #[arg(long)]
    effort: Option<String>,
    /// Use another speed than the lane's
    #[arg(long)]
    speed: Option<String>,
    /// What the worker may change [default: workspace, or what the config says]
    #[arg(long, value_parser = authority())]
    authority: Option<Authority>,
    /// A host that this job's commands may reach, such as api.example.com or localhost:5432
    #[arg(long, value_name = "HOST")]
    allow_net: Vec<String>,
    /// Credentials that this job may read, such as ~/.aws
    #[arg(long, value_name = "PATH")]
    allow_read: Vec<PathBuf>,
    /// A file or directory that this job may write to
    #[arg(long, value_name = "PATH")]
    allow_write: Vec<PathBuf>,
}

impl JobOptions {
    fn task(self, text: String) -> Result<Task> {
        Ok(Task {
            files: self.files,
            logs: self.logs,
            images: self.images,
            acceptance: self.acceptance,
            references: self.references,
            from_jobs: self.from_jobs,
            checks: self.checks,
            no_check: self.no_check,
            protect: self.protect,
            repairs: self.repairs,
            worktree: self.worktree,
            after: self.after,
            review: self.review,
            onto: self.onto,
            budget: self.budget,
            until: self.until,
            timeout: self.timeout,
            tuning: ModelOptions { model: self.model, effort: self.effort, speed: self.speed },
            authority: self.authority,
            allow_net: self.allow_net,
            allow_read: self.allow_read,
            allow_write: self.allow_write,
            foreground: !self.detach,
            ..Task::new(text_or_stdin(text)?)
        })
    }
}

impl Cli {
    pub(super) async fn run(self, run: Run) -> CommandResult {
        let Run { task, mut lanes, route, cwd, new_session, options } = run;
        let wish = Some(route.into()).filter(|route| *route != Default::default());
        let task = Task { wish, cwd: Some(cwd), new_session, ..options.task(task)? };
        if lanes.len() > 1 {
            return self.submit_each(task, lanes).await;
        }
        self.submit(Task { lane: lanes.pop(), ..task }).await
    }

    pub(super) async fn resume(self, Resume { job, text, options }: Resume) -> CommandResult {
        self.submit(Task { continues: Some(job), ..options.task(text)? }).await
    }

    async fn submit(mut self, task: Task) -> CommandResult {
        task.validate()?;
        let waits = task.foreground;
        let job = self.daemon.call(Submit(task)).await?;
        if !waits {
            return self.print_with_remarks(&job, |job| job.id.to_string());
        }
        // On a terminal the spinner shows the note.
        if let (Some(note), Status::Queued | Status::Waiting) = (&job.note, job.status)
            && !io::stderr().is_terminal()
        {
            self.out.eprint(&format!("{}: {note}", job.id));
        }
        self.wait(job.id).await
    }

    async fn submit_each(mut self, task: Task, lanes: Vec<String>) -> CommandResult {
        task.validate()?;
        let waits = task.foreground;
        let mut jobs = self.daemon.call(SubmitEach { task, lanes }).await?;
        let ids: Vec<_> = jobs.iter().map(|job| job.id.to_string()).collect();
        if !waits {
            return self.print(&jobs, |_| ids.join("\n"), true);
        }
        // All are watched at once, since any of them may have a question.
        let watch = |job: &JobView| {
            let (mut cli, id) = (self.with_new_connection(), job.id);
            tokio::spawn(async move { cli.watch(id).await })
        };
        let all = async {
            for (watching, job) in jobs.iter().map(watch).collect::<Vec<_>>().into_iter().zip(&mut jobs) {
                *job = watching.await.map_err(|panic| CommandError::Daemon(panic.into()))??;
            }
            Ok(())
        };
        let advice = "`laneway wait` waits for one, and `laneway cancel` ends it";
        unless_interrupted(all, format!("{} go on. {advice}.", listed(&ids))).await?;
        self.out.exact_result(&jobs[..], describe_group)?;
        Ok(exit_code(jobs.iter().all(JobView::succeeded)))
    }
}

pub(super) fn describe_group(jobs: &[JobView]) -> String {
    let answer = |job: &JobView| {
        let answer = job.result_text.as_deref().map(|text| format!("\n\n{}", text.trim_end()));
        format!("== {}{}\n\n", render::ending(job), answer.unwrap_or_default())
    };
    let row = |job: &JobView| {
        let changes = job.worktree.as_ref().and_then(|worktree| worktree.summary.clone());
        let changes = changes.filter(|summary| !summary.is_empty()).unwrap_or_else(|| "-".into());
        [job.id.to_string(), job.lane.to_string(), job.status_text(), job.verdict.to_string(), changes]
    };
    jobs.iter().map(answer).collect::<String>()
        + &render::table(["JOB", "LANE", "STATUS", "VERDICT", "CHANGES"], jobs.iter().map(row))
}
