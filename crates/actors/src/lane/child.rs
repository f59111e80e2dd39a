//! What only a child does: it is routed, it tells the ladder what it finds, and it writes to its parent.

use std::{collections::HashMap, time::Duration};

use laneway_core::{
    AttemptId, Job, JobId, StoreError, Timestamp,
    base::limits,
    job::{Blame, TextKind},
    model::{
        attempt::{AttemptEnd, Ending},
        config::Product,
        ladder::{Condition, HealthUpdate, Ladder},
        report::{ChildReport, ReportKind},
        workdir::WorkdirSpec,
    },
    ports::Subagent,
    records::Batch,
};

use super::Lane;
use crate::{attempt::Venue, context::Context, ladder, now};

impl Lane {
    /// The jobs that a child's unrouted jobs follow up.
    pub(super) fn parents(&self) -> Result<HashMap<JobId, Job>, StoreError> {
        let jobs = self.id.is_child().then(|| self.queue.iter()).into_iter().flatten();
        let parents = jobs.filter(|job| job.attempts == 0).filter_map(|job| self.parent_of(job).transpose());
        parents.map(|parent| parent.map(|parent| (parent.id, parent))).collect()
    }

    /// Decides what follows an attempt of a routed job.
    pub(super) async fn finish_routed(
        &mut self,
        batch: &mut Batch,
        id: JobId,
        end: &AttemptEnd,
        retry_delay: Duration,
        at: Timestamp,
    ) -> Result<(), StoreError> {
        let Some((job, tier)) = self.queue.get(id).and_then(|job| Some((job, job.tier()?))) else {
            return Ok(());
        };
        let blame = job.blame(end, at);
        let finding = match (&blame, job.probed(end, at)) {
            (Blame::Leave(Some(trouble)), _) => Some(HealthUpdate::Trouble(trouble.clone())),
            (_, Some(pin)) => Some(HealthUpdate::Probed(pin)),
            _ if end.ending == Ending::Answered => {
                let condition = self.context.records.health()?.condition(&tier.route, at);
                matches!(condition, Condition::Cooling { .. }).then_some(HealthUpdate::Cleared)
            }
            _ => None,
        };
        // This comes before the job's own commit, since a crash in between only has it said twice.
        if let Some(finding) = finding
            && let Err(error) = ladder::learn(&self.context, &[(tier.route.clone(), finding)]).await
        {
            tracing::warn!("what {id} found out about {tier} is lost: {error}");
        }
        let ladder = ladder_of(&self.context, job)?;
        let departure =
            self.queue.edit(id, |job| job.finish_routed(end, &blame, &ladder, retry_delay, at)).flatten();
        departure
            .map_or(Ok(()), |story| self.write_to_parent(batch, ReportKind::Retry, format!("{id}: {story}.")))
    }

    /// A person's routed job has no parent, and so no reports.
    pub(super) fn write_to_parent(
        &self,
        batch: &mut Batch,
        kind: ReportKind,
        text: String,
    ) -> Result<(), StoreError> {
        if let Some(child) = batch.child(&self.id)? {
            self.post(batch, ChildReport::about(&child, kind, text, now()));
        }
        Ok(())
    }

    /// Tells a child's parent how a job ended.
    pub(super) fn post_ending(&self, batch: &mut Batch, job: &Job) -> Result<(), StoreError> {
        if let Some(child) = self.id.is_child().then(|| batch.child(&self.id)).transpose()?.flatten() {
            let limit =
                self.context.working_config().map_or(limits::NOTE_BYTES, |config| config.supa.result_bytes);
            let answer = batch.text(job, TextKind::Result)?;
            self.post(batch, ChildReport::ending(&child, job, answer.as_deref(), limit, now()));
        }
        Ok(())
    }

    /// Where the running attempt of `job` is to be found again.
    pub(super) fn venue_of(&self, job: &Job) -> Result<Venue, StoreError> {
        Ok(self.subagent(&self.context.records.batch(), job, None)?.unwrap_or(Venue::Keeper(None)))
    }

    /// The running attempt of `job` as its host is told of it, if it runs there.
    pub(super) fn subagent(
        &self,
        batch: &Batch,
        job: &Job,
        prompt: Option<String>,
    ) -> Result<Option<Venue>, StoreError> {
        let (Some(tier), Some(parent), Some(session)) =
            (job.tier().filter(|_| job.is_subagent()), &job.order.owner, &job.session)
        else {
            return Ok(None);
        };
        let authority = job.effective_authority();
        // Only its checks and its diff have a use for the stored environment.
        let has_commands =
            job.plan.is_some() || job.project.as_ref().is_some_and(|project| project.is_checkout);
        let environment = has_commands.then(|| batch.environment(job)).transpose()?;
        let host = Product::none();
        let workdir_spec = environment.and_then(|stored| {
            WorkdirSpec::of(job, authority, || {
                stored.for_checks(&host, |name| self.context.secrets.get(job, &stored, name))
            })
        });
        let supa = self
            .context
            .working_config()
            .ok()
            .map(|config| (config.supa.spawn_provider.clone(), config.supa.child_preset.clone()));
        let (provider, preset) = supa.unwrap_or_default();
        let subagent = Subagent {
            route: tier.route.clone(),
            parent: parent.clone(),
            session: session.clone(),
            attempt: AttemptId { job: job.id, number: job.attempts },
            prompt,
            label: batch.child(&self.id)?.map_or("a test of a tier".into(), |child| child.label),
            authority,
            provider,
            preset,
        };
        Ok(Some(Venue::Host(subagent.into(), workdir_spec)))
    }

    /// A move between tiers asks nothing of the parent, so it is read with the next report and wakes nobody.
    fn post(&self, batch: &mut Batch, report: ChildReport) {
        let report = ChildReport { seq: self.context.next_seq(), ..report };
        if report.kind == ReportKind::Retry {
            batch.put_report(&report);
        } else {
            batch.put_unread_report(&report);
        }
    }
}

/// The ladder that `job` was submitted to, as it stands now.
pub(super) fn ladder_of(context: &Context, job: &Job) -> Result<Ladder, StoreError> {
    let Some(routing) = &job.routing else { return Ok(Ladder::default()) };
    ladder::survey(
        context,
        &routing.tiers,
        &routing.unavailable,
        &routing.accounts,
        job.order.owner.is_some() && job.worktree.is_none(),
    )
}
