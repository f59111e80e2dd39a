//! What a page needs besides the tools' operations: word of changes, a log from its end, and artifacts.

use std::{path::Path, sync::Arc};

use laneway_core::{
    Error, JobId, LaneId,
    model::{child::Child, config::Config, origin::Origin, report::ChildReport},
    ports::{Cursor, LogPage},
    rules::inbox,
    view::JobView,
};
use tokio::sync::watch;

use super::Supervisor;
use crate::{blocking, now};

impl Supervisor {
    /// Changes with every commit from now on.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.context.changes.subscribe()
    }

    /// The config or, while it has a mistake, the last one that had none.
    pub fn working_config(&self) -> Result<Arc<Config>, Error> {
        Ok(self.context.working_config()?)
    }

    /// A job, with long texts shortened.
    pub fn brief(&self, id: JobId) -> Result<JobView, Error> {
        Ok(JobView::brief(&self.record(id)?, now()))
    }

    /// The last few entries of a job's log from `start` on, and before `end` if there is one.
    pub fn log_back(&self, id: JobId, start: Cursor, end: Option<Cursor>) -> Result<LogPage, Error> {
        let last = Cursor { attempts: self.record(id)?.attempts.saturating_sub(1), offset: u64::MAX };
        self.context
            .ports
            .logs
            .read_back(id, start..end.filter(|end| end.attempts <= last.attempts).unwrap_or(last))
    }

    /// The contents of a file in a job's directory, named as in [`JobView::artifacts`].
    pub async fn artifact(&self, id: JobId, path: &Path) -> Result<Vec<u8>, Error> {
        let (job, files) = (self.record(id)?, Arc::clone(&self.context.ports.files));
        let path = job.cwd.join(path);
        blocking(move || files.read_artifact(&job.dir, &path)).await
    }

    /// The child that a lane is, if it is one.
    pub fn child(&self, lane: &LaneId) -> Result<Option<Child>, Error> {
        Ok(self.context.records.child(lane)?)
    }

    /// The oldest reports that wait for a session. Unlike [`Self::peek`], this is not the session's own reading.
    pub fn reports(&self, session: &str) -> Result<Vec<ChildReport>, Error> {
        Ok(self.context.records.reports(session, None, inbox::PAGE.0)?)
    }

    /// `origin`, as if it were in `directory`.
    pub fn origin_in(&self, origin: &Origin, directory: &Path) -> Result<Origin, Error> {
        let cwd =
            self.context.ports.files.directory(directory, &origin.cwd, &origin.env.without_secrets())?;
        Ok(Origin { cwd, ..origin.clone() })
    }

    /// Whether the caller's directory itself has a ladder, instead of sharing one.
    pub fn has_own_ladder(&self, origin: &Origin) -> Result<bool, Error> {
        Ok(self.ladder_at(origin, &*self.config()?).0.is_some_and(|(directory, _)| directory == origin.cwd))
    }
}
