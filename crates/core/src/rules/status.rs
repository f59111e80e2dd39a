//! Sorts jobs into the parts of a [`StatusView`].

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

use super::causes::{Causes, RelatedJobs};
use crate::{
    Job, JobId, StoreResult, Timestamp,
    base::{id::fingerprint, text::shell_word},
    job::State,
    model::{Budget, Consent, Spent, WorktreeState},
    view::{BudgetView, JobRow, JobState, Need, StatusView},
};

/// The most jobs that a command names one by one.
const NAMED_JOBS: usize = 4;

/// Takes the unfinished jobs, then those that ended lately, then the open worktrees.
pub(crate) struct StatusBuilder<'a, R> {
    related: &'a R,
    now: Timestamp,
    /// The most entries of each list.
    limit: usize,
    view: StatusView,
    /// The jobs that need a person, each with the number of those behind it.
    needs: BTreeMap<JobId, (Job, usize)>,
    /// The jobs that were unfinished when they were read. One that has ended since must not count twice.
    unfinished: HashSet<JobId>,
    budget_ids: HashSet<String>,
}

impl<'a, R: RelatedJobs> StatusBuilder<'a, R> {
    pub fn new(related: &'a R, since: Timestamp, limit: usize, now: Timestamp) -> Self {
        let (view, (needs, unfinished, budget_ids)) =
            (StatusView { since, ..Default::default() }, Default::default());
        Self { related, now, limit, view, needs, unfinished, budget_ids }
    }

    /// Takes all the unfinished `jobs`, oldest first.
    pub fn add_unfinished(&mut self, jobs: &[Job]) -> StoreResult<()> {
        let mut causes = Causes::new(self.related);
        jobs.iter().rev().for_each(|job| self.add_spending(job));
        for job in jobs {
            self.unfinished.insert(job.id);
            match (causes.of(job)?, JobState::of(job), job.state()) {
                (Some(cause), ..) if cause != job.id => self.add_behind(cause)?,
                (Some(_), ..) | (_, JobState::Asking, _) => self.add_need(job),
                // The job that it reviews stands for it.
                _ if job.input().reviewed.is_some() => {}
                (.., State::Waiting(until)) => {
                    self.view.waiting += 1;
                    self.view.resumes_at = self.view.resumes_at.into_iter().chain([*until]).min();
                }
                (_, JobState::Queued, _) => self.view.queued += 1,
                _ => self.view.running.add(self.limit, || JobRow::of(job, self.now)),
            }
        }
        Ok(())
    }

    /// Takes a `job` that has ended lately. The newest comes first.
    pub fn add_ended(&mut self, job: &Job) -> StoreResult<()> {
        if self.unfinished.contains(&job.id) {
            return Ok(());
        }
        self.add_spending(job);
        if job.input().reviewed.is_some() || self.needs.contains_key(&job.id) {
            return Ok(());
        }
        let state = JobState::of(job);
        if state == JobState::Landed {
            self.view.landed.add(self.limit, || JobRow::of(job, self.now));
            return Ok(());
        }
        let is_setback = !job.has_succeeded() || state == JobState::WithBlockers;
        // The list of open worktrees has it.
        if !is_setback && job.open_worktree().is_some() && self.related.successors_of(job.id)?.is_empty() {
            return Ok(());
        }
        let followed_by = if is_setback { self.successor(job)? } else { None };
        if is_setback && followed_by.is_none() && !is_dealt_with(job) {
            self.add_need(job);
        } else {
            *self.view.ended_states.entry(state).or_default() += 1;
            self.view.ended.add(self.limit, || JobRow { followed_by, ..JobRow::of(job, self.now) });
        }
        Ok(())
    }

    /// Takes the last job of each open worktree, with all the jobs in it. The newest comes first.
    pub fn add_worktrees(
        &mut self,
        open: impl Iterator<Item = StoreResult<(Job, Vec<Job>)>>,
    ) -> StoreResult<()> {
        let rows = open.map_ok(|(job, sharers)| JobRow::of_worktree(&job, &sharers, self.now));
        let mut rows = rows.collect::<StoreResult<Vec<_>>>()?;
        rows.sort_by_key(|row| row.changes.is_none());
        rows.into_iter().for_each(|row| self.view.worktrees.add(self.limit, || row));
        Ok(())
    }

    /// The view. `spent` gives what has been spent of a budget.
    pub fn finish(
        mut self,
        has_jobs: bool,
        spent: impl Fn(&Budget) -> StoreResult<Spent>,
    ) -> StoreResult<StatusView> {
        for budget in &mut self.view.budgets.items {
            budget.spent = spent(&budget.budget)?;
        }
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (job, behind) in self.needs.values() {
            groups.entry(shared_reason(job).ok_or(job.id)).or_default().push((job, *behind));
        }
        let mut needs: Vec<_> = groups.values().filter_map(|group| need_of(group, self.now)).collect();
        // A question expires, and an unfinished job needs less of a person than one that has failed.
        needs.sort_by_key(|Need { job, behind, .. }| {
            (job.state != JobState::Asking, job.ended, std::cmp::Reverse(*behind), job.id)
        });
        needs.into_iter().for_each(|need| self.view.needs_you.add(self.limit, || need));
        let view = StatusView { has_jobs, ..self.view };
        Ok(StatusView { version: fingerprint([format!("{view:?}").as_str()]), ..view })
    }

    fn add_need(&mut self, job: &Job) {
        self.needs.entry(job.id).or_insert_with(|| (job.clone(), 0));
    }

    fn add_behind(&mut self, cause: JobId) -> StoreResult<()> {
        if !self.needs.contains_key(&cause)
            && let Some(job) = self.related.find(cause)?
        {
            self.add_need(&job);
        }
        self.needs.entry(cause).and_modify(|(_, behind)| *behind += 1);
        Ok(())
    }

    /// The later job that has taken over the task of `job`, whatever has come of it.
    fn successor(&self, job: &Job) -> StoreResult<Option<JobId>> {
        if job.has_succeeded() {
            return Ok(self.related.successors_of(job.id)?.pop());
        }
        let last = self.related.standing(job.id)?.job();
        Ok((last != job.id).then_some(last))
    }

    fn add_spending(&mut self, job: &Job) {
        let (input, output, total) = (job.input(), job.output(), &mut self.view.spent);
        total.usage += output.usage;
        if output.usage.cost_usd.is_none() {
            let tokens = output.usage.input_tokens.saturating_add(output.usage.output_tokens);
            total.unpriced_tokens = total.unpriced_tokens.saturating_add(tokens);
        }
        total.credits += output.credits_spent;
        total.on_credits |= output.on_credits;
        // A review has the budgets of its author, which knows whose they are.
        for budget in input.budgets.iter().filter(|it| it.has_limit() && input.reviewed.is_none()) {
            if self.budget_ids.insert(budget.id.clone()) {
                let plan = input.plan.as_ref().filter(|plan| plan.budget.as_ref() == Some(&budget.id));
                let plan = plan.map(|plan| plan.file.clone());
                let view =
                    || BudgetView { budget: budget.clone(), spent: Spent::default(), job: job.id, plan };
                self.view.budgets.add(self.limit, view);
            }
        }
    }
}

/// Whether someone has cancelled `job`, or has decided what becomes of its work.
fn is_dealt_with(job: &Job) -> bool {
    JobState::of(job) == JobState::Canceled
        || job.worktree().is_some_and(|worktree| worktree.state != WorktreeState::Open)
        || job.output().change.as_ref().is_some_and(|change| change.undone)
}

/// What is the same for all the jobs that one act of a person lets go on, if `job` can be one of several.
fn shared_reason(job: &Job) -> Option<String> {
    let product = job.spec().executor.name();
    match job.state() {
        State::Stalled => Some(format!("{product} {:?}", job.output().failure.as_ref()?.kind)),
        State::Held(needs) if *needs == [Consent::Budget] => Some(job.input().plan.as_ref()?.id.clone()),
        _ => None,
    }
}

/// The one need of a `group` of jobs, each of which comes with the number of those behind it.
fn need_of(group: &[(&Job, usize)], now: Timestamp) -> Option<Need> {
    let ((first, _), others) = group.split_first()?;
    let mut row = JobRow::of_need(first, now);
    if let (State::Held(_), Some(plan), [_, ..]) = (first.state(), &first.input().plan, others) {
        row.commands = vec![if group.len() <= NAMED_JOBS {
            format!("laneway approve {}", group.iter().map(|(job, _)| job.id).join(" "))
        } else {
            let [file, project] =
                [&plan.file, &first.project().root].map(|it| shell_word(&it.to_string_lossy()));
            format!("laneway approve --budget --plan {file} --dir {project}")
        }];
    }
    let alike = others.iter().map(|(job, _)| job.id).collect();
    Some(Need { job: row, alike, behind: group.iter().map(|(_, behind)| behind).sum() })
}
