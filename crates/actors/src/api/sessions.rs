//! Sessions: where their notices go, and which jobs they have open.

use std::sync::Arc;

use laneway_core::{
    Error, Job, JobId, Status,
    base::caller::{Caller, Session},
    job::Text,
    model::{environment::Vars, origin::Origin, task::Task},
    ports::Host,
};

use super::Supervisor;
use crate::{
    inbox::{self, InboxActor},
    registry,
};

impl Supervisor {
    /// The origin of a model's call from `session`.
    pub fn model_origin(&self, session: Session, env: Arc<Vars>) -> Origin {
        let real =
            self.context.ports.files.directory(&session.workspace, &session.workspace, &Vars::default());
        let workspace = real.unwrap_or(session.workspace);
        Origin { cwd: workspace.clone(), caller: Caller::Model(Session { workspace, ..session }), env }
    }

    /// Sends a session's notices to `host` from now on, starting with those that have waited.
    pub async fn attach(&self, session: &str, host: Arc<dyn Host>) -> Result<(), Error> {
        self.context.hosts.lock().insert(session.to_owned(), host);
        self.context.host_came.notify_waiters();
        inbox::look(&self.context, &session.to_owned()).await
    }

    /// Lets a session's notices wait again, unless another host has taken it over.
    pub async fn detach(&self, session: &str, host: &Arc<dyn Host>) -> Result<(), Error> {
        {
            let mut hosts = self.context.hosts.lock();
            if !hosts.get(session).is_some_and(|current| Arc::ptr_eq(current, host)) {
                return Ok(());
            }
            hosts.remove(session);
        }
        inbox::look(&self.context, &session.to_owned()).await
    }

    /// The sessions that have a host.
    pub fn sessions(&self) -> Vec<String> {
        self.context.hosts.lock().keys().cloned().collect()
    }

    /// A session's unfinished jobs, oldest first.
    pub fn open_jobs(&self, session: &str) -> Result<Vec<Job>, Error> {
        let mut ids: Vec<_> = self.context.records.open_ids(session)?.into_iter().map(|(_, id)| id).collect();
        ids.sort_unstable();
        Ok(self.context.records.jobs_by_id(ids)?)
    }

    /// How many unfinished jobs a session has, and up to `limit` of them: first those that wait for a person or for
    /// an answer, and then those that run.
    pub fn foremost_jobs(&self, session: &str, limit: usize) -> Result<(usize, Vec<Job>), Error> {
        let open = self.context.records.open_ids(session)?;
        // A queue can be thousands long, and whatever holds it up is at its head.
        let heads = open.chunk_by(|a, b| a.0 == b.0).flat_map(|alike| alike.iter().take(limit));
        let mut jobs = self.context.records.jobs_by_id(heads.map(|(_, id)| *id))?;
        jobs.sort_by_key(|job| {
            (!(job.needs_person() || job.contact.question.is_some()), job.running().is_none(), job.id)
        });
        jobs.truncate(limit);
        Ok((open.len(), jobs))
    }

    /// Takes the notices with these ids out of a session's inbox, where they have stayed since its host keeps none.
    pub async fn confirm_notices(&self, session: &str, ids: &[String]) -> Result<(), Error> {
        let confirm = |reply| inbox::Message::Read(ids.to_vec(), reply);
        registry::ask::<InboxActor, _>(&self.context, &session.to_owned(), confirm).await
    }

    /// If the session already has `task` as a held job, asks its person again and names that job. A second
    /// job would do the work twice.
    pub fn ask_again(&self, session: &str, task: &Task) -> Result<Option<JobId>, Error> {
        let config = self.config()?;
        let is_its_lane =
            |name: &String, job: &Job| config.find_lane(name).is_ok_and(|it| it.id == job.order.lane);
        let is_same = |job: &Job| {
            job.status() == Status::Held
                && job.task == Text::of(&task.text)
                && task.product.as_ref() == Some(&job.order.product)
                && task.lane.as_ref().is_none_or(|lane| is_its_lane(lane, job))
        };
        let held = self.open_jobs(session)?.into_iter().find(is_same).map(|job| job.id);
        if let Some((id, host)) = held.zip(self.context.hosts.lock().get(session).cloned()) {
            tokio::spawn(inbox::consult(Arc::clone(&self.context), host, session.to_owned(), id));
        }
        Ok(held)
    }
}
