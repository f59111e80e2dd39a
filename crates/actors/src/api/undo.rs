//! Taking back what a job has changed in its checkout.

use laneway_core::{Error, JobId, model::origin::Origin, ports::Patch, view::JobView};

use super::Supervisor;

impl Supervisor {
    /// Takes the change of a job in place out of its checkout: all of it or none, and nothing else.
    pub async fn undo(&self, origin: &Origin, id: JobId) -> Result<JobView, Error> {
        self.uninterrupted(origin, async move |this, origin| this.take_back(&origin, id).await).await
    }

    async fn take_back(&self, origin: &Origin, id: JobId) -> Result<JobView, Error> {
        let mut work = self.work(id).await?;
        let (job, records) = (&mut work.job, &self.context.records);
        let Some(change) = job.change_to_undo(&origin.caller)? else { return self.view(job) };
        let (project, (after, before)) = (job.project(), (&change.capture.commit, change.capture.parent()));
        let within = origin.caller.session().map(|session| &*session.workspace);
        let write = async {
            let mut batch = records.batch();
            let _writing = self.context.checkouts.write_now(&mut batch, job)?;
            batch.put_applying(id, true);
            batch.commit().await?;
            let patch = Patch { project: &project, from: after, to: &before, within };
            self.context.ports.workdirs.apply(patch, &origin.env).await
        };
        let written = write.await;
        let mut batch = records.batch();
        batch.put_applying(id, false);
        match job.change.as_mut().filter(|_| written.is_ok()) {
            Some(change) => {
                change.undone = true;
                self.store(batch, job.status(), job).await?;
            }
            None => batch.commit().await?,
        }
        match written {
            Ok(()) => self.view(job),
            Err(Error::Conflict { files }) => Err(Error::ChangedSince { job: id, files }),
            Err(error) => Err(error),
        }
    }
}
