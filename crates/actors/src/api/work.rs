//! The work of a job as it is now: its diff, and what every operation on that work starts from.

use laneway_core::{
    Error, Job, JobId, Status,
    job::TextKind,
    model::{changes::RecordedDiff, environment::Vars, origin::Origin},
    records::Batch,
    rules::attach,
    view::JobView,
};

use super::Supervisor;
use crate::locks::Guard;

/// A job whose work nobody else is changing, with all the jobs that share its worktree.
pub(super) struct Work {
    pub job: Job,
    pub sharers: Vec<Job>,
    _guard: Guard,
}

impl Supervisor {
    /// What a job has changed, as a patch for `git apply`. For an open worktree, that is what is in it now.
    pub async fn diff(&self, env: &Vars, id: JobId) -> Result<String, Error> {
        let job = self.record(id)?;
        if job.running().is_some() {
            return self.peek_diff(env, id).await;
        }
        // While its checks run, its worktree holds what they add too.
        let Some(mut work) = self.try_work(&job)? else { return self.recorded_diff(&job) };
        self.refresh(env, &mut work).await?;
        self.recorded_diff(&work.job)
    }

    /// What [`Self::diff`] gives, with no change to any record.
    pub async fn peek_diff(&self, env: &Vars, id: JobId) -> Result<String, Error> {
        let job = self.record(id)?;
        let now = match job.open_worktree() {
            Some(worktree) if job.running().is_some() || self.is_newest(&job)? => {
                self.context.ports.workdirs.survey(worktree, env).await?
            }
            _ => None,
        };
        now.map_or_else(|| self.recorded_diff(&job), |recording| Ok(self.redacted(env, &job, recording).diff))
    }

    /// A job, after a look at whether its worktree has been edited since its checks ran.
    pub async fn current_job(&self, env: &Vars, id: JobId) -> Result<JobView, Error> {
        let job = self.record(id)?;
        if job.has_ended()
            && job.open_worktree().is_some()
            && let Some(mut work) = self.try_work(&job)?
            && let Err(error) = self.refresh(env, &mut work).await
        {
            let mut view = self.view(&job)?;
            view.warnings.push(format!("its worktree cannot be read: {error}"));
            return Ok(view);
        }
        self.job(id)
    }

    /// The work of the job `id`, once no other operation has it. It is refused while a person is attached there.
    pub(super) async fn work(&self, id: JobId) -> Result<Work, Error> {
        let work = self.held_work(id).await?;
        attach::check_is_unheld(&work.sharers, |hold| self.context.ports.files.is_held(hold))?;
        Ok(work)
    }

    /// The work of the job `id` for the person who is attached to it, once no operation has it.
    pub(super) async fn held_work(&self, id: JobId) -> Result<Work, Error> {
        let guard = self.context.work.lock(&self.record(id)?).await;
        self.work_under(guard, id)
    }

    fn try_work(&self, job: &Job) -> Result<Option<Work>, Error> {
        self.context.work.try_lock(job).map(|guard| self.work_under(guard, job.id)).transpose()
    }

    fn work_under(&self, guard: Guard, id: JobId) -> Result<Work, Error> {
        let job = self.record(id)?;
        let sharers =
            job.worktree.as_ref().map(|worktree| self.context.records.sharers(worktree)).transpose()?;
        Ok(Work { job, sharers: sharers.unwrap_or_default(), _guard: guard })
    }

    /// Records what has changed in a job's worktree since its capture, unless that is a later job's doing.
    pub(super) async fn refresh(&self, env: &Vars, work: &mut Work) -> Result<(), Error> {
        let Work { job, sharers, .. } = work;
        let Some(worktree) = job.open_worktree().filter(|_| job.is_newest(sharers)) else {
            return Ok(());
        };
        let workdirs = &self.context.ports.workdirs;
        let Some(recording) = workdirs.survey(worktree, env).await? else { return Ok(()) };
        workdirs.keep(worktree, &recording.capture, env).await?;
        let (mut batch, status) = (self.context.records.batch(), job.status());
        self.take_recording(&mut batch, env, job, recording);
        self.store(batch, status, job).await
    }

    /// Makes `recording` the result of the worktree of `job`.
    pub(super) fn take_recording(
        &self,
        batch: &mut Batch,
        env: &Vars,
        job: &mut Job,
        recording: RecordedDiff,
    ) {
        let RecordedDiff { capture, diff } = self.redacted(env, job, recording);
        job.diff = Some(batch.put_text(job.id, TextKind::Diff, &diff));
        job.take_capture(capture);
    }

    /// Commits `batch` with `job`, which has ended and had the status `was`.
    pub(super) async fn store(&self, batch: Batch, was: Status, job: &Job) -> Result<(), Error> {
        Ok(self.context.revise(batch, vec![(was, job.clone())]).await?)
    }

    /// Runs `operation` to its end even if its caller goes away, which must not leave files half written.
    pub(super) async fn uninterrupted<T, F>(
        &self,
        origin: &Origin,
        operation: impl FnOnce(Self, Origin) -> F,
    ) -> Result<T, Error>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        tokio::spawn(operation(self.clone(), origin.clone())).await.unwrap_or(Err(Error::Stopped))
    }

    fn is_newest(&self, job: &Job) -> Result<bool, Error> {
        Ok(job.is_newest(&self.context.records.sharers(job.own_worktree()?)?))
    }

    fn recorded_diff(&self, job: &Job) -> Result<String, Error> {
        self.context.records.text(job, TextKind::Diff)?.ok_or_else(|| job.no_diff())
    }

    /// A keeper keeps a worker's secrets out of the diffs that it records, and so must the supervisor.
    fn redacted(&self, env: &Vars, job: &Job, mut recording: RecordedDiff) -> RecordedDiff {
        let config = self.context.working_config();
        let product = config.as_ref().ok().and_then(|config| config.product(&job.order.product));
        for vars in [env].into_iter().chain(product.map(|product| &product.env)) {
            vars.only(vars.secret_names()).redact(&mut recording.diff);
        }
        recording
    }
}
