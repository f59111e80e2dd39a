//! The commands that await, list and control jobs.

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
    time::Duration,
};

use indicatif::{ProgressBar, ProgressStyle};
use laneway_core::{
    Entry, JobId, LaneId, Status,
    api::*,
    base::text::one_line,
    model::Consent,
    ports::Cursor,
    view::{Filter, JobView},
};

use super::{Cli, CommandError, CommandResult, exit_code, output::printable, question::SPINNERS, render};

impl Cli {
    pub(super) async fn wait(mut self, id: JobId) -> CommandResult {
        let advice =
            format!("{id} goes on. `laneway wait {id}` waits for it, and `laneway cancel {id}` ends it.");
        let job = unless_interrupted(self.watch(id), advice).await?;
        self.print_ending(&job)
    }

    pub(super) async fn wait_for_question(mut self, job: JobId) -> CommandResult {
        let job = self.daemon.call(WaitForQuestion { job, seen: None }).await?;
        self.print_ending(&job)
    }

    fn print_ending(&self, job: &JobView) -> CommandResult {
        let out = self.out;
        out.exact_result(job, |job| job.result_text.clone().unwrap_or_default())?;
        if !out.json || !job.succeeded() {
            out.eprint(&render::ending(job));
        }
        Ok(exit_code(job.succeeded()))
    }

    /// Waits for a job, and shows what it is doing if a person is looking.
    pub(super) async fn watch(&mut self, job: JobId) -> CommandResult<JobView> {
        if io::stderr().is_terminal() {
            let style = ProgressStyle::with_template("{spinner} {prefix} {elapsed} {wide_msg}");
            let spinner =
                SPINNERS.add(ProgressBar::new_spinner()).with_prefix(job.to_string()).with_message("queued");
            let spinner = spinner.with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
            let spinner = spinner.with_finish(indicatif::ProgressFinish::AndClear);
            let now = self.daemon.call(GetJob { job }).await?;
            if !now.ended {
                let set_state =
                    |state: String| spinner.set_message(printable(&one_line(&state, 400)).into_owned());
                if let Some(note) = now.note {
                    set_state(note);
                }
                spinner.enable_steady_tick(Duration::from_millis(100));
                let show = |entry: &Entry| {
                    let (step, state) = render::progress(&entry.event);
                    if let Some(step) = step {
                        spinner.println(printable(&step));
                    }
                    if let Some(state) = state {
                        set_state(state);
                    }
                    Ok(())
                };
                let mut reader = self.with_new_connection();
                let log = reader.read_log(job, true, show);
                return Ok(tokio::try_join!(self.wait_with_questions(job), log)?.0);
            }
        }
        self.wait_with_questions(job).await
    }

    pub(super) async fn jobs(
        mut self,
        lane: Option<LaneId>,
        status: Option<Status>,
        limit: u32,
    ) -> CommandResult {
        /// Keeps each answer far below the socket's limit.
        const PAGE: usize = 1000;
        let is_filtered = lane.is_some() || status.is_some();
        let mut jobs = Vec::<JobView>::new();
        loop {
            let (limit, before) = (PAGE.min(limit as usize - jobs.len()), jobs.last().map(|job| job.id));
            let filter = Filter { lane: lane.clone(), status, before, limit, ..Filter::default() };
            let page = self.daemon.call(ListJobs(filter)).await?;
            let is_last = page.len() < PAGE;
            jobs.extend(page);
            if is_last {
                break;
            }
        }
        let describe = |jobs: &[JobView]| match (jobs, is_filtered) {
            ([], true) => "No job matches.".into(),
            ([], false) => "There are no jobs yet. Start one with `laneway run \"a task\"`.".into(),
            _ => render::jobs(jobs),
        };
        self.print(&jobs[..], describe, true)
    }

    pub(super) async fn logs(mut self, job: JobId, follow: bool) -> CommandResult {
        let (out, mut is_empty) = (self.out, true);
        let print = |entry: &Entry| {
            is_empty = false;
            out.result(entry, render::entry)
        };
        self.read_log(job, follow, print).await?;
        if is_empty {
            out.eprint(&format!(
                "{job} has no log: it has not started, was imported, or its log was pruned."
            ));
        }
        Ok(ExitCode::SUCCESS)
    }

    async fn read_log(
        &mut self,
        job: JobId,
        follow: bool,
        mut each: impl FnMut(&Entry) -> io::Result<()>,
    ) -> CommandResult<()> {
        let mut cursor = Cursor::default();
        loop {
            let page = self.daemon.call(ReadLog { job, cursor, follow }).await?;
            if page.entries.is_empty() {
                return Ok(());
            }
            page.entries.iter().try_for_each(&mut each)?;
            cursor = page.cursor;
        }
    }

    pub(super) async fn cancel(mut self, job: JobId) -> CommandResult {
        self.daemon.call(Cancel { job }).await?;
        self.print_call(Wait { job }, render::status).await
    }

    pub(super) async fn cancel_all(mut self) -> CommandResult {
        let mut jobs = Vec::new();
        for job in self.daemon.call(CancelAll {}).await? {
            jobs.push(self.daemon.call(Wait { job }).await?);
        }
        let lines = jobs.iter().map(render::status).collect::<Vec<_>>().join("\n");
        self.print(&jobs, |_| if lines.is_empty() { "No job is unfinished.".into() } else { lines }, true)
    }

    pub(super) async fn approve(mut self, job: JobId, quota: bool, credits: bool) -> CommandResult {
        let consents = [quota.then_some(Consent::Quota), credits.then_some(Consent::Credits)];
        let job =
            self.daemon.call(Approve { job, consents: consents.into_iter().flatten().collect() }).await?;
        self.print_with_remarks(&job, render::status)
    }

    pub(super) fn print_with_remarks(
        &self,
        job: &JobView,
        describe: impl FnOnce(&JobView) -> String,
    ) -> CommandResult {
        self.out.result(job, describe)?;
        if !job.ended {
            job.remarks(0, 0).iter().for_each(|remark| self.out.eprint(remark));
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// The result of `work`, unless the person presses Ctrl-C first, and is then given `advice`.
pub(super) async fn unless_interrupted<T>(
    work: impl Future<Output = CommandResult<T>>,
    advice: String,
) -> CommandResult<T> {
    tokio::select! {
        biased;
        Ok(()) = tokio::signal::ctrl_c() => Err(CommandError::Interrupted(advice)),
        done = work => done,
    }
}
