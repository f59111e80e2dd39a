//! A parent's children: spawning them, going on with them, and stopping them.

use std::time::Duration;

use laneway_core::{
    Authority, Error, Job, JobId,
    base::{id::fingerprint, limits},
    model::{
        child::Child,
        ledger::{NoteDraft, NoteQuery},
        origin::Origin,
        task::Task,
    },
    prompt::pack::{self, ChildRequest, ContextPack},
    view::{ChildView, Filter, JobView},
};

use super::{Supervisor, submit::Purpose};
use crate::now;

/// How many supplies to one child are recognised when they are sent again.
const SUPPLIES: usize = 8;
/// How far back statistics go.
const STATS_JOBS: usize = 2000;

impl Supervisor {
    /// Spawns a child. It queues if its parent has as many running as it may.
    pub async fn spawn(&self, origin: &Origin, mut spawn: ChildRequest) -> Result<Spawned, Error> {
        let (config, session, role) = self.as_parent(origin)?;
        if self.context.children.length(&session.id) >= limits::OPEN_CHILDREN {
            let limit = limits::OPEN_CHILDREN;
            return Err(Error::Forbidden(format!(
                "this session has {limit} unfinished children; wait for some, or stop them"
            )));
        }
        let (asked, held) = (spawn.task.authority.unwrap_or_default(), role.level(&config.supa, session));
        if asked > held {
            return Err(Error::Forbidden(format!(
                "this session holds {held} authority, so it cannot give a child {asked}"
            )));
        }
        let find = async |is_wanted: bool, query| {
            if is_wanted { self.notes(origin, query).await.map(Some) } else { Ok(None) }
        };
        let chosen = find(!spawn.notes.is_empty(), NoteQuery::Named(spawn.notes.clone(), pack::NOTES))
            .await?
            .unwrap_or_default();
        let digest = find(spawn.include_ledger, NoteQuery::Last(pack::DIGEST_NOTES)).await?;
        let pack = ContextPack::new(&mut spawn, &chosen, config.supa.pack);
        let mut attachments = self.gather(origin, &spawn.task, pack.inline_limits()).await?;
        if let Some(outside) =
            attachments.files.iter().find(|file| !file.path.starts_with(&session.workspace))
        {
            let path = outside.path.display();
            return Err(Error::Forbidden(format!(
                "{path} is outside the workspace; put what the child needs of it in `extra`"
            )));
        }
        let cuts = pack.finish(&mut attachments, digest.as_ref(), &spawn.messages);

        let task = Task {
            wish: Some(spawn.task.wish.unwrap_or_default()),
            cwd: spawn.task.cwd.or(Some(session.workspace.clone())),
            timeout: spawn.task.timeout.or(Some(config.supa.cli_timeout.unwrap_or(Duration::ZERO))),
            ..spawn.task
        };
        let purpose = Purpose::Child { label: spawn.label, level: asked, attachments };
        Ok(Spawned { cuts, ..spawned(&self.admit(origin, task, purpose).await?) })
    }

    /// Gives a child another job, in its thread and on its tier. Only the task is sent.
    pub async fn continue_child(&self, origin: &Origin, name: &str, task: Task) -> Result<Spawned, Error> {
        let last = self.newest_job(&self.own_child(origin, name)?)?;
        let task = Task {
            continues: Some(last.id),
            wish: None,
            timeout: Some(last.order.timeout.unwrap_or_default()),
            ..task
        };
        Ok(spawned(&self.admit(origin, task, Purpose::Plain).await?))
    }

    /// Gives a child context: in its running turn if that takes messages, and otherwise as its next job.
    /// `name` can also be a running job, a child's or not. If its worker has a question open, this answers it.
    pub async fn supply(
        &self,
        origin: &Origin,
        name: &str,
        text: &str,
        request_id: &str,
    ) -> Result<JobView, Error> {
        // The start of a child's id can be all digits, like a job's number.
        if let Ok(job) = name.parse()
            && (self.context.records.job(job)?.is_some() || self.own_child(origin, name).is_err())
        {
            let job = self.readable(&self.reader(origin)?, job).await?;
            return self.steer(&origin.caller, job, text, Some(request_id.to_owned())).await;
        }
        let (child, records) = (self.own_child(origin, name)?, &self.context.records);
        let (sender, request) = (format!("to {}", child.id), fingerprint([&child.parent, request_id]));
        // A request that is sent again must not take the other way this time.
        let mut batch = records.batch();
        let mut receipts = batch.receipts(&sender)?;
        let steered = receipts.get(&request).and_then(|id| id.parse().ok());
        if let Some(id) = steered.or(records.submitted(&request)?.map(|job| job.id)) {
            return self.job(id);
        }
        let text = format!("Context from your parent:\n\n{text}");
        let running = records.last_started(&child.id)?.map_or_else(|| self.newest_job(&child), Ok)?;
        match self.steer(&origin.caller, running.id, &text, Some(request.clone())).await {
            Err(Error::CannotSteer { .. }) => {
                let task = Task { request_id: Some(request_id.to_owned()), ..Task::new(text) };
                Ok(self.continue_child(origin, name, task).await?.job)
            }
            steered => {
                let job = steered?;
                receipts.add(request, job.id.to_string(), SUPPLIES);
                batch.put_receipts(&sender, &receipts);
                Ok(batch.commit().await.map(|()| job)?)
            }
        }
    }

    /// Cancels the unfinished jobs of one child, or of all, and names them. A child can be continued afterwards.
    pub async fn stop_children(&self, origin: &Origin, name: Option<&str>) -> Result<Vec<JobId>, Error> {
        let (_, session, _) = self.as_parent(origin)?;
        let children = name.map_or_else(
            || Ok(self.context.records.children(&session.id)?),
            |name| self.own_child(origin, name).map(|child| vec![child]),
        )?;
        let mut ids = Vec::new();
        for child in children {
            ids.extend(self.context.records.live_ids(Some(&child.id))?);
        }
        self.cancel_each(ids).await
    }

    /// Sets a child's level, as far as its parent holds it, and gives the result. It applies to the child's next
    /// request and its next job.
    pub async fn authorize(
        &self,
        origin: &Origin,
        name: &str,
        asked: Authority,
        request_id: &str,
    ) -> Result<Authority, Error> {
        let (config, session, role) = self.as_parent(origin)?;
        let child = Child {
            level: Child::clamp(asked, role.level(&config.supa, session)),
            parent_sandbox: session.authority,
            ..self.own_child(origin, name)?
        };
        let text = format!(
            "{} ({}) was given {} authority; {asked} was asked for.",
            child.id, child.label, child.level
        );
        self.audit(
            origin,
            &NoteDraft {
                kind: "escalation".into(),
                tags: vec!["permission".into()],
                text,
                replaces: Vec::new(),
            },
            request_id,
        )
        .await?;
        let mut batch = self.context.records.batch();
        batch.put_child(&child);
        batch.commit().await?;
        Ok(child.level)
    }

    /// A session's children, newest first.
    pub fn children(&self, session: &str) -> Result<Vec<ChildView>, Error> {
        let view = |child: Child| self.newest_job(&child).map(|job| ChildView::new(child, &job));
        self.context.records.children(session)?.into_iter().map(view).collect()
    }

    /// The routed jobs of one session or of all, newest first, that are no older than `age`.
    pub fn routed_jobs(&self, session: Option<&str>, age: Option<Duration>) -> Result<Vec<Job>, Error> {
        let lanes = session.map(|session| self.context.records.children(session)).transpose()?;
        let lanes: Option<Vec<_>> =
            lanes.map(|children| children.into_iter().map(|child| child.id).collect());
        let mut jobs = self.context.records.routed_jobs(lanes.as_deref(), STATS_JOBS)?;
        jobs.retain(|job| age.is_none_or(|age| job.created_at >= now().before(age)));
        Ok(jobs)
    }

    fn own_child(&self, origin: &Origin, name: &str) -> Result<Child, Error> {
        let (records, parent) = (&self.context.records, &self.as_parent(origin)?.1.id);
        let exact = name.parse().ok().map(|id| records.child(&id)).transpose()?.flatten();
        exact
            .filter(|child| child.parent == *parent)
            .map_or_else(|| Child::find(records.children(parent)?, name), Ok)
    }

    fn newest_job(&self, child: &Child) -> Result<Job, Error> {
        let newest = self
            .context
            .records
            .jobs(&Filter { lane: Some(child.id.clone()), limit: 1, ..Filter::default() })?
            .pop();
        newest.ok_or_else(|| {
            Error::Usage(format!("the jobs of {} have been pruned; spawn another child", child.id))
        })
    }
}

fn spawned(job: &Job) -> Spawned {
    let why = job.routing.as_ref().map(|routing| routing.why.clone()).unwrap_or_default();
    let route = job.tier().map_or(why.clone(), |tier| format!("{tier}: {why}"));
    Spawned { job: JobView::brief(job, now()), route, pack_bytes: job.packet.len, cuts: Vec::new() }
}
