//! Running checks with no model turn: again on a job's work, or on a checkout before any job.

use futures_util::future::OptionFuture;
use laneway_core::{
    Authority, Error, JobId, Status,
    model::{
        check::{CheckPlan, Evidence, check_lines},
        config::{Config, Product},
        origin::Origin,
        task::Task,
        workdir::WorkdirSpec,
        worktree,
    },
    view::JobView,
};
use serde::{Deserialize, Serialize};

use super::{Supervisor, work::Work};

impl Supervisor {
    /// Runs a job's checks again on its work as that is now, and gives the job with its new verdict. `checks`, if
    /// any, take the place of its own. A model's take only the place of those that could not run.
    pub async fn check(&self, origin: &Origin, id: JobId, checks: &[String]) -> Result<JobView, Error> {
        check_lines(checks)?;
        let checks = checks.to_vec();
        self.uninterrupted(origin, async move |this, origin| this.check_again(&origin, id, &checks).await)
            .await
    }

    async fn check_again(&self, origin: &Origin, id: JobId, checks: &[String]) -> Result<JobView, Error> {
        let mut work = self.work(id).await?;
        work.job.may_check(&work.sharers, &origin.caller)?;
        if checks.is_empty() && work.job.plan.is_none() && work.job.evidence.is_empty() {
            return Err(Error::Usage(format!(
                "{id} has no checks; name one, as in `laneway check {id} --check COMMAND`"
            )));
        }
        self.check_work(origin, &mut work, checks).await?;
        self.view(&work.job)
    }

    /// Tries `checks` as a job in a worktree of the caller's directory would run them.
    pub async fn try_checks(&self, origin: &Origin, checks: &[String]) -> Result<CheckResults, Error> {
        check_lines(checks)?;
        let (config, cwd) = (self.context.config()?, self.directory(origin, ".".as_ref(), &origin.cwd)?);
        let project = self.project(origin, &config, &cwd)?;
        let base = self.snapshot(origin, &cwd, &[]).await?.ok_or_else(|| worktree::no_checkout(&cwd))?;
        let task = Task { checks: checks.to_vec(), ..Task::default() };
        let workdir_spec = WorkdirSpec {
            // The processes of checks are ended by their job's number, so this one must be nobody else's.
            job: JobId(uuid::Uuid::new_v4().as_u64_pair().1),
            out_dir: project.store.join("out"),
            authority: Authority::Workspace,
            env: origin.env.for_checks(&Product::none(), project.pass_env()),
            plan: CheckPlan::of(&task, None, true, project.repo.as_deref(), &config.checks),
            worktree: None,
            records_in_place: false,
            renews_ignored: false,
            workspace: None,
            project,
            cwd,
        };
        let findings = self.context.ports.workdirs.try_checks(&workdir_spec, base).await?;
        Ok(CheckResults { checks: findings.evidence, warnings: findings.warnings })
    }

    /// Brings a job's files up to date, runs its checks if it has any, and stores what they found. The config is
    /// read again, since its user may have added what they lacked.
    pub(super) async fn check_work(
        &self,
        origin: &Origin,
        work: &mut Work,
        checks: &[String],
    ) -> Result<(), Error> {
        self.refresh(&origin.env, work).await?;
        let config = self.context.config()?;
        if work.job.worktree.is_none() {
            work.job.renew_protection();
        }
        let plan = work.job.revised_plan(checks, &origin.caller, &config.checks);
        let (product, workdir_spec) = self.workdir_spec(origin, &config, work, plan)?;
        let (ports, job) = (&self.context.ports, &mut work.job);

        let checkout = job.worktree.is_none().then(|| self.context.checkouts.take(job));
        let _checkout = OptionFuture::from(checkout).await;
        let (mut batch, was) = (self.context.records.batch(), job.status());
        let evidence = if product.id.machine().is_some() {
            ports.keepers.check_copy(&job.order.lane, &product, &workdir_spec).await?
        } else {
            ports.workdirs.prepare(&workdir_spec).await?;
            let findings = ports.workdirs.inspect(&workdir_spec).await?;
            if let Some(recording) = findings.recording {
                self.take_recording(&mut batch, &origin.env, job, recording);
            }
            findings.evidence
        };
        (job.plan, job.project) = (workdir_spec.plan.map(Box::new), Some(workdir_spec.project.into()));
        job.take_evidence(evidence);
        self.store(batch, was, job).await
    }

    /// Has the files of a job's worktree be what its record says, if it works on this machine.
    pub(super) async fn update_files(&self, origin: &Origin, work: &Work) -> Result<(), Error> {
        let (product, workdir_spec) = self.workdir_spec(origin, &*self.context.config()?, work, None)?;
        if product.id.machine().is_none() {
            self.context.ports.workdirs.prepare(&workdir_spec).await?;
        }
        Ok(())
    }

    /// The product of a job that has ended, and how `origin` has its work inspected.
    pub(super) fn workdir_spec(
        &self,
        origin: &Origin,
        config: &Config,
        Work { job, sharers, .. }: &Work,
        plan: Option<CheckPlan>,
    ) -> Result<(Product, WorkdirSpec), Error> {
        let mut project = job.project();
        let present = self.project(origin, config, &job.source())?;
        (project.repo, project.credentials) = (present.repo, present.credentials);
        project.grant(&job.order.grants);
        let product =
            config.product_in(&job.order.lane, &job.order.product).cloned().unwrap_or_else(Product::none);
        // The checks of a follow-up that only read are those of the job that wrote, and need as much.
        let writer = sharers.iter().map(|sharer| sharer.authority_on(&product)).max();
        let granted = origin.caller.session().map_or(Authority::Full, |session| session.authority);
        let workdir_spec = WorkdirSpec {
            job: job.id,
            cwd: job.cwd.clone(),
            out_dir: job.out_dir(),
            authority: writer.unwrap_or_else(|| job.authority_on(&product)).min(granted),
            env: origin.env.for_checks(&product, project.pass_env()),
            plan,
            worktree: job.worktree.as_deref().cloned(),
            records_in_place: false,
            renews_ignored: job.status() == Status::Blocked,
            workspace: job.workspace.clone(),
            project,
        };
        Ok((product, workdir_spec))
    }
}
