//! Answers what a person's client asks.

use laneway_core::{Error, model::origin::Origin};

use super::{Answer, Connection, json};
use crate::protocol::{DaemonStatus, LogEntries, Request};

impl Connection {
    pub(super) async fn answer_person(&self, request: Request) -> Answer {
        let (supervisor, Origin { caller, env, .. }) = (&self.server.supervisor, &self.origin);
        match request {
            Request::Submit(task) => json(supervisor.submit(&self.origin, *task).await?),
            Request::SubmitEach { task, lanes } => {
                json(supervisor.submit_each(&self.origin, *task, &lanes).await?)
            }
            Request::Diff { job } => json(supervisor.diff(env, job).await?),
            Request::Apply { job, force: false } => json(supervisor.apply(&self.origin, job).await?),
            Request::Apply { job, force: true } => json(supervisor.apply_anyway(&self.origin, job).await?),
            Request::Check { job, checks } => json(supervisor.check(&self.origin, job, &checks).await?),
            Request::Rebase { job, request_id } => {
                json(supervisor.rebase(&self.origin, job, Some(request_id)).await?)
            }
            Request::Undo { job } => json(supervisor.undo(&self.origin, job).await?),
            Request::TryChecks { checks } => json(supervisor.try_checks(&self.origin, &checks).await?),
            Request::Discard { job } => json(supervisor.discard(&self.origin, job).await?),
            Request::Job { job } => json(supervisor.current_job(env, job).await?),
            Request::Jobs(filter) => json(supervisor.jobs(&filter)?),
            Request::Wait { job } => json(supervisor.wait(job).await?),
            Request::Attend { job, seen } => json(supervisor.attend(job, seen.as_ref()).await?),
            Request::Log { job, mut cursor, follow } => {
                json(LogEntries { entries: supervisor.log(job, &mut cursor, follow).await?, cursor })
            }
            Request::Steer { job, text, request_id } => {
                json(supervisor.steer(caller, job, &text, Some(request_id)).await?)
            }
            Request::Attach { job } => json(supervisor.hand_over(&self.origin, job).await?),
            Request::Cancel { job } => json(supervisor.cancel(caller, job).await?),
            Request::CancelAll => json(supervisor.cancel_all().await?),
            Request::Approve { job, consents } => json(supervisor.approve(job, &consents).await?),
            Request::Lanes => json(supervisor.lanes(env).await?),
            Request::Tiers => json(supervisor.tiers(&self.origin).await?),
            Request::DryRun(wish) => json(supervisor.dry_run(&self.origin, &wish).await?),
            Request::EditLadder { edit, request_id } => {
                json(supervisor.edit_ladder(&self.origin, &edit, &request_id).await?)
            }
            Request::ClearTiers { id } => json(supervisor.clear_tiers(&self.origin, id.as_deref()).await?),
            Request::Models { product, fresh } => {
                json(supervisor.model_lists(&self.origin, product.as_deref(), fresh).await?)
            }
            Request::Pin { model, force, request_id } => {
                json(supervisor.pin(&self.origin, model.as_deref(), force, &request_id).await?)
            }
            Request::RetryTier { id, request_id } => {
                json(supervisor.retry_tier(&self.origin, &id, &request_id).await?)
            }
            Request::Doctor => json(supervisor.doctor(env).await?),
            Request::Damage => json(supervisor.damage()),
            Request::CheckStore => json(supervisor.check_store().await?),
            Request::Quota => json(supervisor.quota(env)?),
            Request::Stats => json(supervisor.stats()?),
            Request::Export { after } => json(supervisor.export(after.as_deref())?),
            Request::Import { lines } => json(supervisor.import(&lines).await?),
            Request::PruneLogs { age } => json(supervisor.prune_logs(age).await?),
            Request::PruneJobs { age } => json(supervisor.prune_jobs(age).await?),
            Request::Status => {
                let clients = *self.server.clients.borrow();
                let version = env!("CARGO_PKG_VERSION").into();
                json(DaemonStatus {
                    pid: std::process::id(),
                    version,
                    clients,
                    open_jobs: supervisor.open_count()?,
                })
            }
            Request::Hello { .. } | Request::Stop => Err(Error::Usage("`hello` is sent only once".into())),
        }
    }
}
