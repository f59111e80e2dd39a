//! The commands that await a job, list jobs and read their logs.

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
};

use laneway_core::{
    Entry, JobId,
    api::*,
    base::text::one_line,
    ports::Cursor,
    view::{Filter, JobView},
};

use super::{
    Cli, CommandError, CommandResult, bulk::is_everything, exit_code, output::printable, progress, render,
};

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
        let (now, out) = (self.daemon.call(GetJobSummary { job }).await?, self.out);
        if now.ended {
            return self.wait_with_questions(job).await;
        }
        let stages = self.with_new_connection();
        if !io::stderr().is_terminal() {
            return stages
                .telling_of_stages(&now, |line| out.eprint(line), self.wait_with_questions(job))
                .await;
        }
        let spinner = progress::spinner(job.to_string());
        let set_state = |state: &str| spinner.set_message(printable(&one_line(state, 400)).into_owned());
        now.note.iter().for_each(|note| set_state(note));
        let tell = |line: &str| {
            spinner.println(printable(line));
            set_state(line.trim_start_matches(&format!("{job} is ")));
        };
        let show = |entry: &Entry| {
            let (step, state) = progress::of_event(&entry.event);
            if let Some(step) = step {
                spinner.println(printable(&format!("{job} {step}")));
            }
            // The log of a job that is already in review or landing holds only what is past.
            if let Some(state) = state.filter(|_| entry.attempt > now.attempts || !now.state.is_finishing()) {
                set_state(&state);
            }
            Ok(())
        };
        let mut reader = self.with_new_connection();
        let work = async {
            Ok(tokio::try_join!(self.wait_with_questions(job), reader.read_log(job, true, show))?.0)
        };
        stages.telling_of_stages(&now, tell, work).await
    }

    pub(super) async fn jobs(mut self, filter: Filter) -> CommandResult {
        let is_filtered = !is_everything(&filter);
        let jobs = self.find_jobs(filter).await?;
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
        if follow && !out.json {
            let (now, stages) = (self.daemon.call(GetJobSummary { job }).await?, self.with_new_connection());
            stages
                .telling_of_stages(&now, |line| out.eprint(line), self.read_log(job, follow, print))
                .await?;
        } else {
            self.read_log(job, follow, print).await?;
        }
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
