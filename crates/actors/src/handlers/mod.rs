//! Carries out each of core's operations. A handler reads the records and asks actors: it decides nothing, and commits
//! nothing. Reads go straight to the store, so that no busy lane can delay them.

/// Implements [`Handler`] for operations that one expression carries out.
macro_rules! handlers {
    ($($name:ident $fields:tt => |$call:ident| $output:expr;)*) => {$(
        impl Handler for $name {
            async fn handle(self, $call: &Call) -> Result<Self::Output> {
                let $name $fields = self;
                $output
            }
        }
    )*};
}

/// Implements [`ReadHandler`] for operations that one expression answers.
macro_rules! queries {
    ($($name:ident $fields:tt => |$call:ident| $output:expr;)*) => {$(
        impl ReadHandler for $name {
            fn answer(self, $call: &Call) -> Result<Self::Output> {
                let $name $fields = self;
                $output
            }
        }
    )*};
}

mod budgets;
mod children;
mod groups;
mod job_changes;
mod jobs;
mod ladder;
mod lanes;
mod plans;
mod session;
mod status;
mod submit;
mod upkeep;

use std::{collections::BTreeMap, sync::Arc};

use laneway_core::{
    Error, Job, JobId, Result, Status, StoreError,
    api::Operation,
    base::{Session, id::fingerprint},
    job::TextKind,
    model::{Child, Config, Origin, Repair},
    rules::{Access, Callers, ReadScope, SessionRights, access},
    view::{Filter, JobView},
};

use crate::{blocking, shared::Shared};

/// How many jobs are suggested in place of one that does not exist.
const SUGGESTIONS: usize = 15;

/// An operation that the supervisor carries out.
pub trait Handler: Operation {
    /// Carries the operation out for a `call` that has been checked.
    fn handle(self, call: &Call) -> impl Future<Output = Result<Self::Output>> + Send;
}

/// An operation that is answered from the records, without waiting.
pub trait ReadHandler: Operation {
    /// Answers a `call` that has been checked.
    fn answer(self, call: &Call) -> Result<Self::Output>;
}

impl<Q: ReadHandler> Handler for Q {
    async fn handle(self, call: &Call) -> Result<Self::Output> {
        self.answer(call)
    }
}

/// One request, with who makes it.
#[derive(Clone)]
pub struct Call {
    shared: Arc<Shared>,
    origin: Origin,
    /// What the caller may do, if it is a model's session.
    rights: Option<SessionRights>,
}

impl Call {
    pub(crate) fn new(shared: &Arc<Shared>, origin: &Origin) -> Result<Self> {
        if shared.stopped.is_cancelled() {
            return Err(Error::Stopped);
        }
        let rights_of = |session: &Session| {
            let (config, records) = (shared.config.last_valid()?, &shared.records);
            let scope = ReadScope::new(&config.scope, session, |name| {
                shared.directories.configured(origin, &config, name)
            });
            let child =
                Child::id_in_subagent(&session.id).map(|id| records.child(&id)).transpose()?.flatten();
            let record = records.session(&session.id)?;
            Ok::<_, Error>(SessionRights::new(&config.supa, session.clone(), scope, &record, child))
        };
        let rights = origin.caller.session().map(rights_of).transpose()?;
        Ok(Self { shared: Arc::clone(shared), origin: origin.clone(), rights })
    }

    pub(crate) fn check(&self, callers: Callers, access: &Access) -> Result<()> {
        access::check((&self.origin.caller, self.rights.as_ref()), (callers, access), |id| self.job(id))
    }

    /// Carries out `operation`, if the caller may.
    pub(crate) async fn perform<O: Handler>(&self, operation: O) -> Result<O::Output> {
        let Err(mut error) = self.check(O::CALLERS, &operation.access()) else {
            return operation.handle(self).await;
        };
        // Finding jobs to suggest to a session can take a while.
        if let Error::UnknownJob { newest, .. } = &mut error
            && let Ok((_, jobs)) =
                self.readable_jobs(Filter { limit: SUGGESTIONS, ..Filter::default() }).await
        {
            *newest = jobs.iter().map(|job| job.id).collect();
        }
        Err(error)
    }

    /// How many jobs of each status the session reads, and the newest of them that match.
    async fn readable_jobs(&self, filter: Filter) -> Result<(BTreeMap<Status, u64>, Vec<Job>)> {
        let scope = self.rights()?.scope.clone().ok_or(Error::OutOfScope)?;
        let records = self.shared.records.clone();
        blocking(move || {
            let (counts, ids) = records.readable(&scope, &filter)?;
            Ok((counts, records.jobs_by_id(ids)?))
        })
        .await
    }

    /// Whether the caller may know of `job`.
    fn may_read(&self, job: &Job) -> bool {
        self.rights.as_ref().is_none_or(|rights| rights.scope.as_ref().is_some_and(|scope| scope.reads(job)))
    }

    /// The rights of the caller of an operation that is only for sessions.
    fn rights(&self) -> Result<&SessionRights> {
        self.rights.as_ref().ok_or_else(access::only_for_sessions)
    }

    fn session(&self) -> Result<&Session> {
        Ok(&self.rights()?.session)
    }

    /// This request, as if `session` made it.
    fn for_session(&self, session: Session) -> Result<Self> {
        let origin = self.shared.directories.session_origin(session, Arc::clone(&self.origin.env));
        Self::new(&self.shared, &Origin { request_id: self.origin.request_id.clone(), ..origin })
    }

    /// The request's id, or a new one if it cannot be sent again.
    fn request_id(&self) -> String {
        self.origin.request_id.clone().unwrap_or_else(|| uuid::Uuid::new_v4().simple().to_string())
    }

    /// The fingerprint by which the caller's request with this id is known when it is sent again.
    fn fingerprint(&self, request_id: &str) -> String {
        fingerprint([self.origin.caller.session().map_or("", |session| &session.id), request_id])
    }

    fn config(&self) -> Result<Arc<Config>> {
        Ok(self.shared.config.load()?)
    }

    /// A job. The error for one that does not exist suggests others, but only to a person.
    fn job(&self, id: JobId) -> Result<Job> {
        let Shared { records, store, .. } = &*self.shared;
        if let Some(job) = records.job(id)? {
            return Ok(job);
        }
        if self.rights.is_some() {
            return Err(Error::UnknownJob { job: id, newest: Vec::new() });
        }
        let is_its_loss =
            |repair: &Repair| repair.losses.as_ref().is_some_and(|losses| losses.missing.contains(&id));
        if let Some(Repair { at, .. }) = store.repairs().into_iter().find(is_its_loss) {
            let reason = format!("it was lost at {at}");
            return Err(StoreError::Damaged { key: id.to_string(), reason }.into());
        }
        let newest = records.jobs(&Filter { limit: SUGGESTIONS, ..Filter::default() })?;
        Err(Error::UnknownJob { job: id, newest: newest.iter().map(|job| job.id).collect() })
    }

    /// The view of `job`, with long texts shortened.
    fn summary(&self, job: &Job) -> JobView {
        JobView::of_record(job, self.shared.clock.now())
    }

    fn summaries(&self, jobs: &[Job]) -> Vec<JobView> {
        jobs.iter().map(|job| self.summary(job)).collect()
    }

    /// The view of `job`, with its whole task and answer.
    fn view(&self, job: &Job) -> Result<JobView> {
        let (job, mut long) = self.shared.records.with_texts(job, &[TextKind::Task, TextKind::Result])?;
        let mut view = self.summary(&job);
        let spent = view.budgets.iter().map(|budget| self.shared.budgets.peek(budget));
        view.budgets_spent = spent.collect::<Result<_, _>>()?;
        if std::mem::take(&mut view.shortened) {
            let mut whole = |kind| long.remove(&kind).or_else(|| Some(job.text(kind)?.start.clone()));
            view.task = whole(TextKind::Task).unwrap_or_default();
            view.result_text = whole(TextKind::Result);
        }
        Ok(view)
    }
}
