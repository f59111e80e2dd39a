//! Checking a job's work again with no model turn, also after moving it onto its checkout as that is now.

use futures_util::future::OptionFuture;
use laneway_core::{
    Job, Result,
    model::{CheckPlan, Config, Evidence, Product, RecordedDiff, Verdict, WorkdirSpec, worktree},
    ports::{Keepers, Workdirs},
};

use super::WorktreeJobs;

impl WorktreeJobs<'_> {
    pub async fn check(mut self, checks: &[String]) -> Result<()> {
        self.job.may_check(&self.sharers, checks)?;
        self.run_checks(checks).await
    }

    pub async fn rebase(mut self, request: &str) -> Result<Option<Vec<String>>> {
        let Self { needs, origin, .. } = self;
        if needs.records.submitted(request)?.is_some() {
            return Ok(None);
        }
        self.job.may_rebase(&self.sharers)?;
        self.update_capture().await?;
        let (mut conflicts, source) = (self.job.require_capture()?.unresolved.clone(), self.job.source());
        let base = needs.directories.snapshot(origin, &source, &[]).await?;
        let base = base.ok_or_else(|| worktree::no_checkout(&source))?;
        if let Some((rebased, recording)) =
            needs.workdirs.rebase(self.job.require_worktree()?, &base, &origin.env).await?
        {
            let mut batch = needs.records.batch();
            self.job.renew_baseline();
            self.take_recording(&mut batch, recording);
            // Whichever job is followed up, the follow-up must find the worktree on its new base.
            self.store_all(batch, |job| job.take_rebase(&base, &rebased)).await?;
            conflicts = rebased.conflicts;
        }
        if conflicts.is_empty() {
            if self.job.verdict() != Verdict::Verified {
                self.run_checks(&[]).await?;
            }
            return Ok(None);
        }
        // A person may resolve the conflicts before the follow-up starts, and must find the markers there.
        let (product, spec) = self.workdir_spec(&*needs.config.load()?, None)?;
        if product.id.machine().is_none() {
            needs.workdirs.prepare(&spec).await?;
        }
        Ok(Some(conflicts))
    }

    /// Brings the job's files up to date, runs its checks if it has any, and stores what they found. The config is
    /// read again, since its user may have added what they lacked.
    async fn run_checks(&mut self, checks: &[String]) -> Result<()> {
        self.update_capture().await?;
        let (needs, is_in_place) = (self.needs, self.job.worktree().is_none());
        let config = needs.config.load()?;
        if is_in_place {
            self.job.renew_baseline();
        }
        let plan = self.job.revised_plan(checks, &self.origin.caller, &config.checks);
        let (product, spec) = self.workdir_spec(&config, plan)?;
        let _claim =
            OptionFuture::from(is_in_place.then(|| needs.checkout_claims.claim_exclusive(&self.job))).await;
        let (mut batch, was) = (needs.records.batch(), self.job.status());
        let (evidence, recording) =
            check_work(&*needs.workdirs, &*needs.keepers, &self.job, &product, &spec).await?;
        if let Some(recording) = recording {
            self.take_recording(&mut batch, recording);
        }
        self.job.take_evidence(spec, evidence);
        self.store(batch, was).await
    }

    /// The job's product, and how its directory is prepared and checked for this caller.
    pub fn workdir_spec(&self, config: &Config, plan: Option<CheckPlan>) -> Result<(Product, WorkdirSpec)> {
        let present = self.needs.directories.project(self.origin, config, &self.job.source())?;
        let product = self.job.product(config);
        let spec = WorkdirSpec::after_end(&self.job, &self.sharers, self.origin, &product, present);
        Ok((product, WorkdirSpec { plan, ..spec }))
    }
}

/// Runs the checks of `spec` wherever `product` has the files of `job`. Gives what they found, and the work as they
/// left it if that is on this machine.
pub(crate) async fn check_work(
    workdirs: &dyn Workdirs,
    keepers: &dyn Keepers,
    job: &Job,
    product: &Product,
    spec: &WorkdirSpec,
) -> Result<(Vec<Evidence>, Option<RecordedDiff>)> {
    if product.id.machine().is_some() {
        return Ok((keepers.run_remote_checks(job.queue(), product, spec).await?, None));
    }
    workdirs.prepare(spec).await?;
    let results = workdirs.check_and_record(spec).await?;
    Ok((results.evidence, results.recording))
}
