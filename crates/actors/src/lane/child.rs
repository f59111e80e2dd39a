//! What only a child does: it is routed, it tells the ladder what it finds, and it writes to its parent.

use std::{collections::HashMap, time::Duration};

use laneway_core::{
    AttemptId, Job, JobId, StoreResult, Timestamp,
    base::limits,
    job::TextKind,
    model::{AttemptEnd, ChildReport, Ladder, Measures, Product, ReportKind, WorkdirSpec},
    ports::Subagent,
    records::Batch,
};

use super::{LaneActor, Needs};
use crate::attempt::AttemptStart;

impl LaneActor {
    /// The jobs that a child's unrouted jobs follow up.
    pub(super) fn parent_jobs(&self) -> StoreResult<HashMap<JobId, Job>> {
        let jobs = self.queue.iter().take_while(|_| self.is_child());
        let unrouted = jobs.filter(|job| job.run().attempts == 0);
        let parent_jobs = unrouted.filter_map(|job| self.find(job.input().parent?).transpose());
        parent_jobs.map(|parent| parent.map(|parent| (parent.id, parent))).collect()
    }

    /// Decides what follows an attempt of a routed job.
    pub(super) async fn finish_routed(
        &mut self,
        batch: &mut Batch,
        id: JobId,
        end: &AttemptEnd,
        retry_delay: Duration,
        at: Timestamp,
    ) -> StoreResult<()> {
        let Some((job, tier)) = self.queue.get(id).and_then(|job| Some((job, job.tier()?))) else {
            return Ok(());
        };
        let blame = job.blame(end, at);
        let update = job.health_update(end, &blame, &self.needs.records.health()?, at);
        // This comes before the job's own commit, since a crash in between only has it said twice.
        if let Some(update) = update
            && let Err(error) = self.needs.tier_health.learn(&[(tier.route.clone(), update)]).await
        {
            tracing::warn!("what {id} found out about {tier} is lost: {error}");
        }
        let ladder = ladder_of(&self.needs, job)?;
        let departure =
            self.queue.edit(id, |job| job.finish_routed(end, &blame, &ladder, retry_delay, at)).flatten();
        departure.map_or(Ok(()), |why| self.tell_parent(batch, ReportKind::Retry, format!("{id}: {why}.")))
    }

    /// A person's routed job has no parent, and so no reports.
    pub(super) fn tell_parent(&self, batch: &mut Batch, kind: ReportKind, text: String) -> StoreResult<()> {
        if let Some(child) = batch.child(self.address.id())? {
            self.post(batch, ChildReport::about(&child, kind, text, self.now()));
        }
        Ok(())
    }

    /// Tells a child's parent how a job ended.
    pub(super) fn report_ending(&self, batch: &mut Batch, job: &Job) -> StoreResult<()> {
        if let Some(child) = batch.child(self.address.id())? {
            let limit =
                self.needs.config.last_valid().map_or(limits::NOTE_BYTES, |config| config.supa.result_bytes);
            let answer = batch.text(job, TextKind::Result)?;
            self.post(batch, ChildReport::ending(&child, job, answer.as_deref(), limit, self.now()));
        }
        Ok(())
    }

    /// Where the running attempt of `job` is to be found again.
    pub(super) fn reattach_target(&self, job: &Job) -> StoreResult<AttemptStart> {
        Ok(self.subagent(&self.needs.records.batch(), job, None)?.unwrap_or(AttemptStart::Keeper(None)))
    }

    /// The running attempt of `job` as its host is told of it, if it runs there.
    pub(super) fn subagent(
        &self,
        batch: &Batch,
        job: &Job,
        prompt: Option<String>,
    ) -> StoreResult<Option<AttemptStart>> {
        let (Some(tier), Some(parent), Some(session)) =
            (job.tier().filter(|_| job.is_subagent()), &job.spec().owner, &job.run().thread)
        else {
            return Ok(None);
        };
        let authority = job.effective_authority();
        // Only its checks and its diff have a use for the stored environment.
        let has_commands = job.input().check_plan.is_some()
            || job.input().project.as_ref().is_some_and(|project| project.is_checkout);
        let environment = has_commands.then(|| batch.environment(job)).transpose()?;
        let host = Product::no_worker();
        let workdir_spec = environment.and_then(|stored| {
            WorkdirSpec::of(job, authority, || {
                stored.for_checks(&host, |name| self.needs.secrets.get(job, &stored, name))
            })
        });
        let config = self.needs.config.last_valid();
        let names = config.map(|it| (it.supa.spawn_provider.clone(), it.supa.child_preset.clone()));
        let (provider, preset) = names.unwrap_or_default();
        let subagent = Subagent {
            route: tier.route.clone(),
            parent: parent.clone(),
            session: session.clone(),
            attempt: AttemptId { job: job.id, number: job.run().attempts },
            prompt,
            label: batch.child(self.address.id())?.map_or("a test of a tier".into(), |child| child.label),
            authority,
            provider,
            preset,
        };
        Ok(Some(AttemptStart::Host(subagent.into(), workdir_spec)))
    }

    /// A move between tiers asks nothing of the parent, so it is read with the next report and wakes nobody.
    fn post(&self, batch: &mut Batch, report: ChildReport) {
        let report = ChildReport { seq: self.needs.ids.next_seq(), ..report };
        if report.kind == ReportKind::Retry {
            batch.put_report(&report);
        } else {
            batch.put_waking_report(&report);
        }
    }
}

/// The ladder that `job` was submitted to, as it stands now.
pub(super) fn ladder_of(needs: &Needs, job: &Job) -> StoreResult<Ladder> {
    let can_use_host = job.spec().owner.is_some()
        && job.worktree().is_none()
        && Measures::SUBAGENT.first_missed(&job.input().budgets).is_none();
    job.routing().map_or(Ok(Ladder::default()), |it| needs.products.ladder(&needs.config, it, can_use_host))
}
