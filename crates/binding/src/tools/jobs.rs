//! The tools that read, await and control jobs.

use futures_util::{StreamExt, stream::FuturesUnordered};
use laneway_core::{
    Error, Result,
    api::*,
    base::text::listed,
    rules::notices::covered_notice,
    view::{Filter, JobView, QuotaView},
};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::timeout;

use super::{
    Call,
    arguments::{clamp_count, has_items, refuse_unused},
    render,
};
use crate::{describe, host::ToolReply};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct InspectArgs {
    job_id: Option<String>,
    /// Wait until it ends or asks, up to an hour.
    wait: Option<bool>,
    /// List only this product's jobs.
    worker: Option<String>,
    lane: Option<String>,
    status: Option<String>,
    /// Default true.
    include_output: Option<bool>,
    include_stderr: Option<bool>,
    /// 1 to 50; default 10.
    limit: Option<i64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ControlArgs {
    action: ControlAction,
    job_id: String,
    /// For steer.
    text: Option<String>,
    /// For check: commands to use instead.
    checks: Option<Vec<String>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ControlAction {
    Cancel,
    Steer,
    Diff,
    Apply,
    Discard,
    Check,
    Rebase,
    Undo,
}

impl Call<'_> {
    pub(super) async fn inspect(&self, args: InspectArgs) -> Result<ToolReply> {
        let Some(id) = &args.job_id else { return Ok(self.overview(&args).await?.into()) };
        let mut jobs = [self.call(GetJob { job: id.parse()? }).await?];
        let (advice, covered_notice) = match args.wait {
            Some(true) => (self.wait(&mut jobs, |_| true).await?, covered_notice(&jobs, self.session)),
            _ => Default::default(),
        };
        let [mut job] = jobs;
        job.result_text.take_if(|_| args.include_output == Some(false));
        let stderr = if args.include_stderr == Some(true) { render::stderr(&job) } else { String::new() };
        Ok(ToolReply { covered_notice, ..(render::job(&job) + &stderr + &advice).into() })
    }

    pub(super) async fn control(&self, args: ControlArgs) -> Result<ToolReply> {
        let job = args.job_id.parse()?;
        if !matches!(args.action, ControlAction::Check) {
            let given = [("checks", has_items(args.checks.as_ref()))];
            refuse_unused("only the action `check` runs checks", given)?;
        }
        let text = match args.action {
            ControlAction::Cancel => match self.call(Cancel { job }).await? {
                now if now.ended => format!("{job} is {}.", now.status),
                _ => format!("{job} is being cancelled."),
            },
            ControlAction::Steer => {
                describe::steered(self.call(Steer { job, text: args.text.unwrap_or_default() }).await?.id)
            }
            ControlAction::Diff => render::diff(job, &self.call(Diff { job }).await?),
            ControlAction::Apply => describe::closed_worktree(&self.call(Apply { job }).await?),
            ControlAction::Discard => describe::closed_worktree(&self.call(Discard { job }).await?),
            ControlAction::Check => {
                render::verdict(&self.call(Check { job, checks: args.checks.unwrap_or_default() }).await?)
            }
            ControlAction::Rebase => {
                let next = self.call(Rebase { job }).await?;
                if next.id != job {
                    let news =
                        format!("{job} had conflicts. {} resolves them, and is the job to apply.", next.id);
                    let reply = self.reply(&next);
                    return Ok(ToolReply { text: format!("{news}\n\n{}", reply.text), ..reply });
                }
                format!("{job} is on the checkout as it is now.\n\n{}", render::verdict(&next))
            }
            ControlAction::Undo => describe::undone(&self.call(Undo { job }).await?),
        };
        Ok(text.into())
    }

    /// The reply that shows a job which the call has started.
    pub(super) fn reply(&self, job: &JobView) -> ToolReply {
        if job.ended {
            return render::job(job).into();
        }
        let plans = self.supervisor.query(self.origin, GetQuota {}).unwrap_or_default();
        ToolReply { job: Some(job.into()), ..render::open_job(job, QuotaView::of_job(&plans, job)).into() }
    }

    /// Waits for those of `jobs` that are `awaited`, and reads the whole of those that have ended. A question from
    /// any of them ends the wait, since the model that waits here is the one to answer it.
    ///
    /// Gives what the reply must add if the call's time ran out first.
    pub(super) async fn wait(&self, jobs: &mut [JobView], awaited: fn(&JobView) -> bool) -> Result<String> {
        let Some(first) = jobs.first().map(|job| job.id) else { return Ok(String::new()) };
        let mut jobs: Vec<_> = jobs.iter_mut().filter(|job| awaited(job) || job.ended).collect();
        let mut waits = FuturesUnordered::new();
        for job in &jobs {
            self.hold.narrow_to(first);
            waits.push(self.call(WaitForQuestion { job: job.id, seen: None }));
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
        let time_left = self.max_wait.saturating_sub(self.started.elapsed());
        let is_time_up = timeout(time_left, all).await.ok().transpose()?.is_none();
        for job in &mut jobs {
            **job = self.call(GetStoredJob { job: job.id }).await?;
        }
        Ok(jobs.iter().filter(|job| is_time_up && !job.ended).map(|job| render::wait_again(job.id)).collect())
    }

    async fn overview(&self, args: &InspectArgs) -> Result<String> {
        let filter = Filter {
            lane: args.lane.as_deref().map(str::parse).transpose()?,
            product: args.worker.as_deref().map(str::parse).transpose()?,
            status: args.status.as_deref().map(str::parse).transpose()?,
            limit: clamp_count(args.limit.unwrap_or(10), 50),
            ..Filter::default()
        };
        let JobsOverview { counts, jobs, other_sessions, has_losses } =
            self.call(GetOverview(filter)).await?;
        let totals = listed(counts.iter().map(|(status, count)| format!("{count} {status}")));
        let mut jobs = match (counts.is_empty(), jobs.is_empty()) {
            (true, true) => "No job has been delegated yet.".to_owned(),
            (_, true) => format!("In all: {totals}. None matches this filter."),
            (_, false) => format!("In all: {totals}. The newest that match:\n\n{}", render::jobs(&jobs)),
        };
        if has_losses {
            jobs += "\n\nLaneway's store is damaged, so jobs may be missing here. Tell the user to run `laneway doctor`.";
        }
        let plans = self.call(GetQuota {}).await?.into_iter().filter(|plan| plan.reading.is_some());
        let plans: String = plans.map(|plan| format!("\n{}", render::plan(&plan))).collect();
        let others = if other_sessions == 0 { String::new() } else { format!(", and {other_sessions} more") };
        let (lanes, session) = (render::lanes(&self.call(ListLanes {}).await?), self.session);
        Ok(format!(
            "## Jobs\n\n{jobs}\n\n## Lanes\n\n{lanes}\n{plans}\nSessions with these tools: {session}{others}"
        ))
    }
}
