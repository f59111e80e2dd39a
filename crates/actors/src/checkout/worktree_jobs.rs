//! The work of a job as it is now, which every request to a Checkout actor starts from.

use std::sync::Arc;

use laneway_core::{
    Error, Job, JobId, Result, Status,
    job::TextKind,
    model::{Origin, RecordedDiff, Vars},
    ports::driver::GatewayCheck,
    records::Batch,
    rules::{AttachableProduct, TerminalCommand, attach},
};

use super::Needs;
use crate::{lane::Submission, shared::CurrentConfig};

/// A job and all the jobs that share its worktree, for one request.
pub(super) struct WorktreeJobs<'a> {
    pub needs: &'a Needs,
    pub origin: &'a Origin,
    pub job: Job,
    pub sharers: Vec<Job>,
}

impl<'a> WorktreeJobs<'a> {
    pub fn load(needs: &'a Needs, origin: &'a Origin, id: JobId) -> Result<Self> {
        let job = needs.records.job(id)?.ok_or(Error::UnknownJob { job: id, newest: Vec::new() })?;
        let sharers = job.worktree().map(|worktree| needs.records.sharers(worktree)).transpose()?;
        Ok(Self { needs, origin, job, sharers: sharers.unwrap_or_default() })
    }

    /// This work, unless a person is attached to it.
    pub fn unattached(self) -> Result<Self> {
        attach::check_nobody_attached(&self.sharers, |it| self.needs.files.is_lock_taken(it)).map(|()| self)
    }

    /// Records what has changed in the worktree since its capture, unless that is a later job's doing.
    pub async fn update_capture(&mut self) -> Result<()> {
        let (workdirs, env) = (&self.needs.workdirs, &self.origin.env);
        let Some(worktree) = self.job.open_worktree().filter(|_| self.job.is_newest_and_idle(&self.sharers))
        else {
            return Ok(());
        };
        let Some(recording) = workdirs.read_changes(worktree, env).await? else { return Ok(()) };
        workdirs.save_capture(worktree, &recording.capture, env).await?;
        let mut batch = self.needs.records.batch();
        self.take_recording(&mut batch, recording);
        self.store(batch, self.job.status()).await
    }

    /// Queues a follow-up: in this worktree if it asks for one and this is open, and otherwise in a new one.
    pub async fn follow_up(self, mut submission: Submission, resolves_conflicts: bool) -> Result<JobId> {
        let Submission { task, admission, .. } = &mut submission;
        if let Some(job) = self.needs.records.submitted(&admission.spec.request)? {
            return Ok(job.id);
        }
        if resolves_conflicts {
            self.job.may_rebase(&self.sharers)?;
        }
        // Only the newest job knows of what its landing has done to the worktree.
        let newest = self.sharers.last().unwrap_or(&self.job);
        match newest.open_worktree().filter(|_| task.cwd.is_none()) {
            Some(_) => {
                newest.check_no_review_or_landing_is_left()?;
                admission.share_worktree(newest);
            }
            None if task.worktree => self.needs.directories.add_worktree(self.origin, admission).await?,
            None => {}
        }
        self.needs.lanes.submit(submission).await
    }

    pub async fn terminal_command(self) -> Result<TerminalCommand> {
        let Self { needs, origin, job, .. } = &self;
        let (config, products) = (needs.config.load()?, &needs.products.port);
        let terminal = AttachableProduct::of(job, &config, &origin.caller)?;
        let (mut args, product) = (terminal.args(job)?, terminal.product);
        // A job that was imported has no environment on record.
        let submitted = needs.records.batch().environment(job).ok();
        let (mut env, withheld) = terminal.env(job, &origin.env, submitted.as_ref());
        let program = products.locate(product, &env)?.unwrap_or_default();
        let cwd = match job.open_worktree() {
            Some(_) => needs.workdirs.open_for_attach(&self.workdir_spec(&config, None)?.1, &mut env).await?,
            None => needs.directories.find(origin, &job.source(), &origin.cwd)?,
        };
        products.check_gateway(GatewayCheck { product, env: &env, withheld: &withheld, cwd: Some(&cwd) })?;
        args.extend(products.terminal_args(product, &env, &cwd).await?);
        args.extend_from_slice(&product.extra_args);
        Ok(TerminalCommand { label: product.label.clone(), program, args, env, cwd })
    }

    /// Makes `recording` the result of the job's worktree.
    pub fn take_recording(&mut self, batch: &mut Batch, RecordedDiff { capture, diff }: RecordedDiff) {
        let diff = redacted(&self.needs.config, &self.origin.env, &self.job, diff);
        self.job.take_capture(capture, batch.put_text(self.job.id, TextKind::Diff, &diff));
    }

    /// Commits `batch` with the job, which had the status `was`, and tells those who watch it.
    pub async fn store(&self, mut batch: Batch, was: Status) -> Result<()> {
        batch.put_job(Some(was), &self.job);
        batch.commit().await?;
        self.needs.watchers.publish(&Arc::new(self.job.clone()));
        Ok(())
    }

    /// Commits `batch` with a `change` to each job in the worktree.
    pub async fn store_all(&mut self, mut batch: Batch, change: impl Fn(&mut Job)) -> Result<()> {
        let id = self.job.id;
        for other in self.sharers.iter_mut().filter(|other| other.id != id) {
            change(other);
            batch.put_job(Some(other.status()), other);
        }
        change(&mut self.job);
        self.store(batch, self.job.status()).await
    }
}

/// A keeper keeps a worker's secrets out of the diffs that it records, and so must the supervisor.
pub(crate) fn redacted(config: &CurrentConfig, env: &Vars, job: &Job, mut diff: String) -> String {
    let config = config.last_valid();
    let product = config.as_ref().ok().and_then(|config| config.product(job.spec().executor.product()?));
    for vars in [env].into_iter().chain(product.map(|product| &product.env)) {
        vars.only(vars.secret_names()).redact(&mut diff);
    }
    diff
}
