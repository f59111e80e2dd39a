//! `check_external_job`.

use futures_util::{StreamExt, stream::FuturesUnordered};
use laneway_core::{
    Error,
    base::text::listed,
    view::{Filter, JobView},
};
use tokio::time::timeout;

use super::{
    Call,
    arguments::{Check, within},
    render,
};
use crate::host::ToolReply;

impl Call<'_> {
    pub(super) async fn check(&self, args: Check) -> Result<ToolReply, Error> {
        let Some(id) = &args.job_id else { return Ok(self.overview(&args).await?.into()) };
        let id = self.job_id(id).await?;
        let (mut jobs, waits) =
            ([self.supervisor.current_job(&self.origin.env, id).await?], args.wait == Some(true));
        let advice = if waits { self.wait(&mut jobs, |_| true).await? } else { String::new() };
        let [mut job] = jobs;
        job.result_text.take_if(|_| args.include_output == Some(false));
        let mut text = render::job(&job);
        if args.include_stderr == Some(true) {
            text += &render::stderr(&job);
        }
        text += &advice;
        // The notice of a job that was one of several tells of the others too.
        let is_covered = waits
            && job.owner_session_id.as_deref() == Some(self.session)
            && (job.group.is_empty() || !job.ended);
        Ok(ToolReply { covers: job.notice_id.filter(|_| is_covered), ..text.into() })
    }

    /// Waits for those of `jobs` that are `awaited`, and reads the whole of those that have ended. A question from
    /// any of them ends the wait, since the model that waits here is the one to answer it.
    ///
    /// Gives what the reply must add if the call's time ran out first.
    pub(super) async fn wait(
        &self,
        jobs: &mut [JobView],
        awaited: fn(&JobView) -> bool,
    ) -> Result<String, Error> {
        let Some(first) = jobs.first().map(|job| job.id) else { return Ok(String::new()) };
        let mut jobs: Vec<_> = jobs.iter_mut().filter(|job| awaited(job) || job.ended).collect();
        let mut waits = FuturesUnordered::new();
        for job in &jobs {
            self.host.narrow_notice_hold(self.request_id, first);
            waits.push(self.supervisor.attend(job.id, None));
        }
        let all = async {
            while let Some(waited) = waits.next().await.transpose()? {
                let is_asking = waited.question.is_some();
                if let Some(index) = jobs.iter().position(|job| job.id == waited.id) {
                    *jobs.remove(index) = waited;
                }
                if is_asking {
                    break;
                }
            }
            Ok::<_, Error>(())
        };
        let time_left = self.defaults.max_wait.saturating_sub(self.started.elapsed());
        let is_time_up = timeout(time_left, all).await.ok().transpose()?.is_none();
        for job in &mut jobs {
            **job = self.supervisor.job(job.id)?;
        }
        Ok(jobs.iter().filter(|job| is_time_up && !job.ended).map(|job| render::wait_again(job.id)).collect())
    }

    async fn overview(&self, args: &Check) -> Result<String, Error> {
        let filter = Filter {
            lane: args.lane.as_deref().map(str::parse).transpose()?,
            product: args.worker.as_deref().map(str::parse).transpose()?,
            status: args.status.as_deref().map(str::parse).transpose()?,
            limit: within(args.limit.unwrap_or(10), 50),
            ..Filter::default()
        };
        let (counts, jobs) = self.supervisor.readable_jobs(&self.reader, &filter).await?;
        let totals = listed(counts.iter().map(|(status, count)| format!("{count} {status}")));
        let jobs = match (counts.is_empty(), jobs.is_empty()) {
            (true, true) => "No job has been delegated yet.".to_owned(),
            (_, true) => format!("In all: {totals}. None matches this filter."),
            (_, false) => format!("In all: {totals}. The newest that match:\n\n{}", render::jobs(&jobs)),
        };
        let plans =
            self.supervisor.quota(&self.origin.env)?.into_iter().filter(|plan| plan.reading.is_some());
        let plans: String = plans.map(|plan| format!("\n{}", render::plan(&plan))).collect();
        let others = match self.supervisor.sessions().iter().filter(|id| *id != self.session).count() {
            0 => String::new(),
            count => format!(", and {count} more"),
        };
        // What is damaged may be another project's, so only the person is told more.
        let damage = if self.supervisor.damage().has_losses() {
            "\n\nLaneway's store is damaged, so jobs may be missing here. Tell the user to run `laneway doctor`."
        } else {
            ""
        };
        Ok(format!(
            "## Jobs\n\n{jobs}{damage}\n\n## Lanes\n\n{}\n{plans}\nSessions with these tools: {}{others}",
            render::lanes(&self.supervisor.readable_lanes(&self.reader, &self.origin.env).await?),
            self.session,
        ))
    }
}
