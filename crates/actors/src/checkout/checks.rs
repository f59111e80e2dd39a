//! Checking a job's work again with no model turn, also after moving it onto its checkout as that is now.

use futures_util::future::OptionFuture;
use laneway_core::{
    Result,
    model::{CheckPlan, Config, Product, Verdict, WorkdirSpec, worktree},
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
        let evidence = if product.id.machine().is_some() {
            needs.keepers.run_remote_checks(&self.job.spec().lane, &product, &spec).await?
        } else {
            needs.workdirs.prepare(&spec).await?;
            let results = needs.workdirs.check_and_record(&spec).await?;
            if let Some(recording) = results.recording {
                self.take_recording(&mut batch, recording);
            }
            results.evidence
        };
        self.job.take_evidence(spec, evidence);
        self.store(batch, was).await
    }

    /// The job's product, and how its directory is prepared and checked for this caller.
    pub fn workdir_spec(&self, config: &Config, plan: Option<CheckPlan>) -> Result<(Product, WorkdirSpec)> {
        let present = self.needs.directories.project(self.origin, config, &self.job.source())?;
        let product =
            self.job.spec().executor.product().and_then(|id| config.product_in(&self.job.spec().lane, id));
        let product = product.cloned().unwrap_or_else(Product::no_worker);
        let spec = WorkdirSpec::after_end(&self.job, &self.sharers, self.origin, &product, present);
        Ok((product, WorkdirSpec { plan, ..spec }))
    }
}
