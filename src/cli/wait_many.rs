//! `wait` for several jobs, on one connection however many they are.

use std::collections::HashMap;

use laneway_core::{
    JobId,
    api::{GetJobSummary, GetProgress, GetStoredJob, RetryParked},
    base::text::{listed, one_line},
    view::{Filter, JobRow, JobState, JobView},
};

use super::{
    Cli, CommandResult, bulk::Outcomes, exit_code, jobs::unless_interrupted, progress, question::SPINNERS,
    render, run::describe_group,
};

impl Cli {
    /// Waits for the jobs with these `ids`, and prints their answers.
    pub(super) async fn wait_for_several(
        mut self,
        ids: Vec<JobId>,
        returns_on_question: bool,
    ) -> CommandResult {
        let (mut outcomes, mut known) = (Outcomes::default(), Vec::new());
        for job in ids {
            let found = self.daemon.call(GetJobSummary { job }).await;
            known.extend(outcomes.unless_refused(&self, job, found)?.map(|job| job.id));
        }
        self.follow_all(&known, returns_on_question).await?;
        for job in known {
            outcomes.done.push(self.daemon.call(GetStoredJob { job }).await?);
        }
        self.out.exact_result(&outcomes.json(), |_| describe_group(&outcomes.done))?;
        Ok(outcomes.refusal_code().unwrap_or(exit_code(outcomes.done.iter().all(JobView::succeeded))))
    }

    /// Waits for the jobs that match, and lists them.
    pub(super) async fn wait_for_matching(
        mut self,
        filter: Filter,
        returns_on_question: bool,
    ) -> CommandResult {
        let found = self.find_jobs(filter.for_waiting()).await?;
        // A review counts through the job that it reviews.
        let ids: Vec<_> =
            found.iter().rev().filter(|job| job.review_of.is_none()).map(|job| job.id).collect();
        self.follow_all(&ids, returns_on_question).await?;
        let mut jobs = Vec::new();
        for job in ids {
            jobs.push(self.daemon.call(GetStoredJob { job }).await?);
        }
        let setbacks = jobs.iter().filter(|job| !job.succeeded()).count();
        let describe = |jobs: &[JobView]| {
            if jobs.is_empty() { "No unfinished job matches.".into() } else { render::jobs(jobs) }
        };
        let code = self.print(&jobs[..], describe, setbacks == 0)?;
        if setbacks > 0 {
            self.out.eprint(&format!(
                "{setbacks} of {} did not succeed. `laneway status` says what to do.",
                jobs.len()
            ));
        }
        Ok(code)
    }

    /// Tells of each change of state, until no job goes on by itself.
    async fn follow_all(&mut self, ids: &[JobId], returns_on_question: bool) -> CommandResult<()> {
        let follow = async {
            self.daemon.call(RetryParked { jobs: ids.to_vec() }).await?;
            let spinner = progress::spinner(render::counted(ids.len(), "job"));
            let (mut request, mut states) = (GetProgress { jobs: ids.to_vec(), seen: None }, HashMap::new());
            loop {
                let progress = self.daemon.call(request.clone()).await?;
                for job in &progress.jobs {
                    let question = job.detail.clone().filter(|_| job.state == JobState::Asking);
                    let before = states.insert(job.id, (job.state, question.clone()));
                    // How things stood at the start is no news, but a question must be seen.
                    if before.map_or(question.is_some(), |before| before != (job.state, question)) {
                        SPINNERS.suspend(|| self.out.eprint(&news(job)));
                    }
                }
                let is_asked = progress.jobs.iter().any(|job| job.state == JobState::Asking);
                if progress.is_settled || (is_asked && returns_on_question) {
                    return Ok(());
                }
                spinner.set_message(tally(states.values().map(|(state, _)| *state)));
                request.jobs = progress.jobs.iter().filter(|job| !job.ended).map(|job| job.id).collect();
                request.seen = Some(progress.version);
            }
        };
        unless_interrupted(follow, "The jobs go on. `laneway status` shows them.".into()).await
    }
}

fn news(job: &JobRow) -> String {
    let JobRow { id, state, .. } = job;
    let name = job.name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    match (state, &job.detail) {
        (JobState::Asking, Some(question)) => {
            format!("{id}{name} asks: {question}\nTo answer: laneway answer {id} TEXT")
        }
        (_, Some(detail)) => format!("{id}{name}: {}. {}", state.describe(), one_line(detail, 200)),
        (_, None) => format!("{id}{name}: {}", state.describe()),
    }
}

/// How many jobs have each state.
fn tally(states: impl Iterator<Item = JobState>) -> String {
    let mut counts = std::collections::BTreeMap::<_, usize>::new();
    states.for_each(|state| *counts.entry(state).or_default() += 1);
    listed(counts.iter().map(|(state, count)| format!("{count} {}", state.describe())))
}
