//! The commands that start, show and control jobs.

use std::{
    io::{self, IsTerminal, Read},
    process::ExitCode,
    time::Duration,
};

use indicatif::{ProgressBar, ProgressStyle};
use laneway_binding::protocol::{LogEntries, Request};
use laneway_core::{
    Entry, Error, JobId, LaneId, Status,
    base::{encoding, limits, text::one_line},
    model::{quota::Consent, task::Task, turn::ModelOptions},
    ports::Cursor,
    view::{Filter, JobView},
};

use super::{
    Cli, Outcome, Problem,
    args::{Approve, JobOptions, Resume, Run},
    exit_code,
    output::printable,
    question::SPINNERS,
    render,
};

/// The usual exit code after Ctrl-C.
pub(super) const INTERRUPTED: u8 = 130;

impl Cli {
    pub(super) async fn run(self, Run { task, mut lanes, wish, cwd, new_session, options }: Run) -> Outcome {
        let task = Task { wish: wish.into(), cwd: Some(cwd), new_session, ..options.task(task)? };
        if lanes.len() > 1 {
            return self.run_each(task, lanes).await;
        }
        self.submit(Task { lane: lanes.pop(), ..task }).await
    }

    pub(super) async fn resume(self, Resume { job, text, options }: Resume) -> Outcome {
        self.submit(Task { continues: Some(job), ..options.task(text)? }).await
    }

    async fn submit(mut self, task: Task) -> Outcome {
        task.validate()?;
        let detach = !task.foreground;
        let job: JobView = self.daemon.call(&Request::Submit(task.into())).await?;
        if !detach {
            // On a terminal the spinner says it.
            job.note
                .iter()
                .filter(|_| {
                    matches!(job.status, Status::Queued | Status::Waiting) && !io::stderr().is_terminal()
                })
                .for_each(|note| self.out.remark(note));
            return self.wait(job.id).await;
        }
        self.print_change(&job, |job| job.id.to_string())
    }

    pub(super) async fn wait(mut self, id: JobId) -> Outcome {
        let out = self.out;
        let job = tokio::select! {
            biased;
            Ok(()) = tokio::signal::ctrl_c() => {
                out.remark(&format!("{id} goes on. `laneway wait {id}` waits for it, and `laneway cancel {id}` ends it."));
                return Ok(ExitCode::from(INTERRUPTED));
            }
            job = self.watch(id) => job?,
        };
        self.print_ending(&job)
    }

    pub(super) async fn wait_for_question(mut self, job: JobId) -> Outcome {
        let job = self.daemon.call(&Request::Attend { job, seen: None }).await?;
        self.print_ending(&job)
    }

    fn print_ending(&self, job: &JobView) -> Outcome {
        let out = self.out;
        out.exact_result(job, |job| job.result_text.clone().unwrap_or_default())?;
        if !out.is_json() || !job.succeeded() {
            out.remark(&render::ending(job));
        }
        Ok(exit_code(job.succeeded()))
    }

    /// Waits for a job, and shows what it is doing if a person is looking.
    pub(super) async fn watch(&mut self, job: JobId) -> Result<JobView, Problem> {
        if io::stderr().is_terminal() {
            let style = ProgressStyle::with_template("{spinner} {prefix} {elapsed} {wide_msg}");
            let spinner =
                SPINNERS.add(ProgressBar::new_spinner()).with_prefix(job.to_string()).with_message("queued");
            let spinner = spinner.with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
            let spinner = spinner.with_finish(indicatif::ProgressFinish::AndClear);
            let now: JobView = self.daemon.call(&Request::Job { job }).await?;
            if !now.ended {
                let set_state =
                    |state: String| spinner.set_message(printable(&one_line(&state, 400)).into_owned());
                now.note.into_iter().for_each(set_state);
                spinner.enable_steady_tick(Duration::from_millis(100));
                let show = |entry: &Entry| {
                    let (step, state) = render::progress(&entry.event);
                    step.iter().for_each(|step| spinner.println(printable(step)));
                    state.into_iter().for_each(set_state);
                    Ok(())
                };
                let mut reader = self.another();
                return Ok(tokio::try_join!(self.attend(job), reader.read_log(job, true, show))?.0);
            }
        }
        self.attend(job).await
    }

    pub(super) async fn jobs(mut self, lane: Option<LaneId>, status: Option<Status>, limit: u32) -> Outcome {
        /// Keeps each answer far below the socket's limit.
        const PAGE: usize = 1000;
        let is_filtered = lane.is_some() || status.is_some();
        let mut jobs = Vec::<JobView>::new();
        loop {
            let (limit, before) = (PAGE.min(limit as usize - jobs.len()), jobs.last().map(|job| job.id));
            let filter = Filter { lane: lane.clone(), status, before, limit, ..Filter::default() };
            let page: Vec<JobView> = self.daemon.call(&Request::Jobs(filter)).await?;
            let is_last = page.len() < PAGE;
            jobs.extend(page);
            if is_last {
                break;
            }
        }
        self.out.result(&jobs[..], |jobs| match (jobs, is_filtered) {
            ([], true) => "No job matches.".into(),
            ([], false) => "There are no jobs yet. Start one with `laneway run \"a task\"`.".into(),
            _ => render::jobs(jobs),
        })?;
        Ok(ExitCode::SUCCESS)
    }

    pub(super) async fn show(self, job: JobId) -> Outcome {
        self.report(&Request::Job { job }, render::job).await
    }

    pub(super) async fn logs(mut self, job: JobId, follow: bool) -> Outcome {
        let (out, mut is_empty) = (self.out, true);
        let print = |entry: &Entry| {
            is_empty = false;
            out.result(entry, render::entry)
        };
        self.read_log(job, follow, print).await?;
        if is_empty {
            out.remark(&format!("{job} has no log: it has not started, or its log was pruned."));
        }
        Ok(ExitCode::SUCCESS)
    }

    async fn read_log(
        &mut self,
        job: JobId,
        follow: bool,
        mut each: impl FnMut(&Entry) -> io::Result<()>,
    ) -> Result<(), Problem> {
        let mut cursor = Cursor::default();
        loop {
            let page: LogEntries = self.daemon.call(&Request::Log { job, cursor, follow }).await?;
            if page.entries.is_empty() {
                return Ok(());
            }
            page.entries.iter().try_for_each(&mut each)?;
            cursor = page.cursor;
        }
    }

    pub(super) async fn steer(self, job: JobId, text: String) -> Outcome {
        let request = Request::Steer { job, text: text_or_stdin(text)?, request_id: request_id() };
        self.report(&request, |_: &JobView| format!("The worker of {job} has the message.")).await
    }

    pub(super) async fn cancel(mut self, job: JobId) -> Outcome {
        self.daemon.call::<JobView>(&Request::Cancel { job }).await?;
        self.report(&Request::Wait { job }, render::status).await
    }

    pub(super) async fn cancel_all(mut self) -> Outcome {
        let mut jobs = Vec::<JobView>::new();
        for job in self.daemon.call::<Vec<JobId>>(&Request::CancelAll).await? {
            jobs.push(self.daemon.call(&Request::Wait { job }).await?);
        }
        self.out.result(&jobs[..], |jobs| match jobs {
            [] => "No job is unfinished.".into(),
            _ => jobs.iter().map(render::status).collect::<Vec<_>>().join("\n"),
        })?;
        Ok(ExitCode::SUCCESS)
    }

    pub(super) async fn approve(mut self, &Approve { job, quota, credits }: &Approve) -> Outcome {
        let consents = [quota.then_some(Consent::Quota), credits.then_some(Consent::Credits)];
        let job = self
            .daemon
            .call(&Request::Approve { job, consents: consents.into_iter().flatten().collect() })
            .await?;
        self.print_change(&job, render::status)
    }

    fn print_change(&self, job: &JobView, describe: impl FnOnce(&JobView) -> String) -> Outcome {
        self.out.result(job, describe)?;
        job.remarks(0, 0).iter().filter(|_| !job.ended).for_each(|remark| self.out.remark(remark));
        Ok(ExitCode::SUCCESS)
    }
}

impl JobOptions {
    fn task(self, text: String) -> Result<Task, Error> {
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
            timeout: self.timeout,
            tuning: ModelOptions { model: self.model, effort: self.effort, speed: self.speed },
            authority: self.authority,
            allow_net: self.allow_net,
            allow_read: self.allow_read,
            allow_write: self.allow_write,
            request_id: Some(request_id()),
            foreground: !self.detach,
            ..Task::new(text_or_stdin(text)?)
        })
    }
}

pub(super) fn request_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

fn text_or_stdin(argument: String) -> Result<String, Error> {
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
    let text = encoding::decode(&bytes);
    Ok(text
        .ok_or_else(|| unusable("is binary; name the file with --file or --image instead".into()))?
        .into_owned())
}
