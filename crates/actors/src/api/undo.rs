//! Taking back what a job has changed in its checkout.

use laneway_core::{Error, JobId, inspection::Patch, task::Origin, view::JobView};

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
        let (project, after) = (job.project(), &change.capture.commit);
        let within = origin.caller.session().map(|session| &*session.workspace);
        let write = async {
            let _writing = self.context.checkouts.write_now(job)?;
            let mut batch = records.batch();
            batch.put_applying(id, true);
            batch.commit().await?;
            let patch = Patch { project: &project, from: after, to: &format!("{after}^"), within };
            self.context.ports.workbench.apply(patch, &origin.env).await
        };
        let written = write.await;
        if let Some(change) = &mut job.change {
            change.undone = written.is_ok();
        }
        let mut batch = records.batch();
        batch.put_applying(id, false);
        self.store(batch, job.status(), job).await?;
        match written {
            Ok(()) => self.view(job),
            Err(Error::Conflict { files }) => Err(Error::ChangedSince { job: id, files }),
            Err(error) => Err(error),
        }
    }
}
