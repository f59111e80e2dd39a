//! `cancel`, `approve` and `discard`, of one job or of many.

use std::process::ExitCode;

use laneway_binding::{describe, protocol::Refusal};
use laneway_core::{
    JobId, Status,
    api::*,
    model::Consent,
    view::{Filter, JobView},
};
use serde::Serialize;
use serde_json::json;

use super::{Cli, CommandError, CommandResult, output::error_json, refusal_code, render, selection::Chosen};

/// What has come of a command for each of several jobs.
pub(super) struct Outcomes<T> {
    pub done: Vec<T>,
    refused: Vec<(JobId, Refusal)>,
}

impl<T> Default for Outcomes<T> {
    fn default() -> Self {
        Self { done: Vec::new(), refused: Vec::new() }
    }
}

impl<T> Outcomes<T> {
    /// Gives what a call about `job` gave, unless it was refused. That is reported, and does not stop the command.
    pub fn unless_refused<U>(
        &mut self,
        cli: &Cli,
        job: JobId,
        result: CommandResult<U>,
    ) -> CommandResult<Option<U>> {
        match result {
            Err(CommandError::Refused(refusal)) => {
                cli.out.eprint(&format!("error: {job}: {}", refusal.message));
                self.refused.push((job, refusal));
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    fn add(&mut self, cli: &Cli, job: JobId, result: CommandResult<T>) -> CommandResult<()> {
        let done = self.unless_refused(cli, job, result)?;
        self.done.extend(done);
        Ok(())
    }

    /// One entry for each job.
    pub fn json(&self) -> Vec<serde_json::Value>
    where
        T: Serialize,
    {
        let refusal = |(job, it): &(JobId, Refusal)| json!({ "id": job, "error": error_json(&it.message, it.kind.is_usage()) });
        self.done.iter().map(|done| json!(done)).chain(self.refused.iter().map(refusal)).collect()
    }

    /// The exit code of the refusals, if there are any.
    pub fn refusal_code(&self) -> Option<ExitCode> {
        let is_usage_error = self.refused.iter().all(|(_, refusal)| refusal.kind.is_usage());
        (!self.refused.is_empty()).then(|| refusal_code(is_usage_error))
    }
}

impl Cli {
    pub(super) async fn cancel(mut self, chosen: Chosen) -> CommandResult {
        // A daemon that starts for this must not start the jobs first.
        self.daemon.wakes_no_jobs = true;
        let (mut outcomes, mut none) = (Outcomes::default(), "No unfinished job matches.");
        let canceled = match chosen {
            Chosen::One(job) => {
                self.daemon.call(Cancel { job }).await?;
                return self.print_call(Wait { job }, render::status).await;
            }
            Chosen::Matching(filter) if is_everything(&filter) => {
                none = "No job is unfinished.";
                self.daemon.call(CancelAll {}).await?
            }
            Chosen::Matching(filter) => {
                let jobs = self.find_jobs(Filter { unfinished: true, ..filter }).await?;
                self.daemon.call(CancelEach { jobs: jobs.iter().map(|job| job.id).collect() }).await?
            }
            Chosen::Several(jobs) => {
                self.daemon.call(CancelEach { jobs: jobs.clone() }).await?;
                jobs
            }
        };
        for job in canceled {
            let ended = self.daemon.call(Wait { job }).await;
            outcomes.add(&self, job, ended)?;
        }
        self.print_outcomes(&outcomes, render::status, none)
    }

    pub(super) async fn approve(mut self, chosen: Chosen, consents: Vec<Consent>) -> CommandResult {
        let approvals = match chosen {
            Chosen::One(job) => {
                let job = self.daemon.call(Approve { job, consents }).await?;
                return self.print_with_remarks(&job, render::status);
            }
            Chosen::Several(jobs) => {
                jobs.into_iter().map(|job| Approve { job, consents: consents.clone() }).collect()
            }
            Chosen::Matching(filter) => self.approvals_of(filter, &consents).await?,
        };
        let mut outcomes = Outcomes::default();
        for approval in approvals {
            let (job, approved) = (approval.job, self.daemon.call(approval).await);
            outcomes.add(&self, job, approved)?;
        }
        let describe = |job: &JobView| match job.note.as_ref().filter(|_| job.status == Status::Held) {
            Some(note) => format!("{} {note}", render::status(job)),
            None => render::status(job),
        };
        self.print_outcomes(
            &outcomes,
            describe,
            "No job was approved, since none that matches is held for that.",
        )
    }

    /// The approvals of the held jobs that match, oldest first. It says which it passes over for their credits.
    async fn approvals_of(&mut self, filter: Filter, named: &[Consent]) -> CommandResult<Vec<Approve>> {
        let mut approvals = Vec::new();
        for job in self.find_jobs(Filter { unfinished: true, ..filter }).await?.iter().rev() {
            match job.consents_in_bulk(named) {
                Some(consents) => approvals.push(Approve { job: job.id, consents }),
                None if job.needs.contains(&Consent::Credits) => {
                    self.out.eprint(&format!("{} stays held: paid credits need --credits.", job.id));
                }
                None => {}
            }
        }
        Ok(approvals)
    }

    pub(super) async fn discard(mut self, chosen: Chosen) -> CommandResult {
        let jobs = match chosen {
            Chosen::One(job) => return self.print_call(Discard { job }, describe::closed_worktree).await,
            Chosen::Several(jobs) => jobs,
            Chosen::Matching(filter) => self
                .find_jobs(Filter { open: true, ..filter })
                .await?
                .iter()
                .rev()
                .map(|job| job.id)
                .collect(),
        };
        let mut outcomes = Outcomes::default();
        for job in jobs {
            let closed = self.daemon.call(Discard { job }).await;
            outcomes.add(&self, job, closed)?;
        }
        self.print_outcomes(&outcomes, describe::closed_worktree, "No open worktree matches.")
    }

    fn print_outcomes<T: Serialize>(
        &self,
        outcomes: &Outcomes<T>,
        describe: impl Fn(&T) -> String,
        none: &str,
    ) -> CommandResult {
        let lines: Vec<_> = outcomes.done.iter().map(describe).collect();
        self.out
            .result(&outcomes.json(), |all| if all.is_empty() { none.into() } else { lines.join("\n") })?;
        Ok(outcomes.refusal_code().unwrap_or(ExitCode::SUCCESS))
    }
}

/// Whether `filter` leaves no job out, but for its limit.
pub(super) fn is_everything(filter: &Filter) -> bool {
    *filter == Filter { limit: filter.limit, ..Filter::default() }
}
