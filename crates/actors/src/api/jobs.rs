//! Reading, awaiting and controlling jobs.

use std::{collections::HashMap, sync::Arc, time::Duration};

use laneway_core::{
    Entry, Error, Job, JobId,
    base::caller::Caller,
    job::{State, TextKind},
    model::{callback::WorkerQuestion, quota::Consent, task::check_message},
    ports::Cursor,
    rules::access,
    view::{Filter, JobView},
};

use super::{Supervisor, new_request_id};
use crate::{
    lane::{self, Message},
    now,
    registry::Reply,
};

/// How often a log is looked at while someone follows it.
const LOG_POLL: Duration = Duration::from_millis(100);

impl Supervisor {
    /// A job, with its whole task and answer.
    pub fn job(&self, id: JobId) -> Result<JobView, Error> {
        self.view(&self.record(id)?)
    }

    /// The newest jobs that match, with long texts shortened.
    pub fn jobs(&self, filter: &Filter) -> Result<Vec<JobView>, Error> {
        let jobs = self.context.records.jobs(&self.resolved(filter)?)?;
        Ok(jobs.iter().map(|job| JobView::brief(job, now())).collect())
    }

    /// `filter`, with the ids that its names mean.
    pub(super) fn resolved(&self, filter: &Filter) -> Result<Filter, Error> {
        let (records, mut filter) = (&self.context.records, filter.clone());
        if let Ok(config) = self.context.config() {
            filter.product = filter.product.map(|product| config.product_meant(product));
            // A lane that has left the config still has its jobs.
            if let Some(lane) = filter.lane.as_mut().filter(|lane| config.lane(lane).is_none())
                && records
                    .jobs(&Filter { lane: Some(lane.clone()), limit: 1, ..Filter::default() })?
                    .is_empty()
            {
                *lane = config.find_lane(lane.as_str())?.id.clone();
            }
        }
        Ok(filter)
    }

    /// A job, once it has ended or needs a person.
    pub async fn wait(&self, id: JobId) -> Result<JobView, Error> {
        self.wait_or(id, |_| false).await
    }

    /// The same, or as soon as its open question is no longer `seen`: a new one was asked, or that one settled.
    pub async fn attend(&self, id: JobId, seen: Option<&WorkerQuestion>) -> Result<JobView, Error> {
        self.wait_or(id, |job| job.contact.question.as_ref() != seen).await
    }

    async fn wait_or(&self, id: JobId, is_enough: impl Fn(&Job) -> bool) -> Result<JobView, Error> {
        let job = self.record(id)?;
        if job.state == State::Stalled {
            self.retry_product(&job).await;
        }
        self.view(&*self.until(id, |job| job.has_ended() || job.needs_person() || is_enough(job)).await?)
    }

    /// A job, once it has ended, however long a person takes.
    pub async fn wait_for_end(&self, id: JobId) -> Result<JobView, Error> {
        self.view(&*self.until(id, Job::has_ended).await?)
    }

    /// The next entries of a job's log. With `follow`, it waits for some, and gives none only once the job has
    /// ended or needs a person.
    pub async fn log(&self, id: JobId, cursor: &mut Cursor, follow: bool) -> Result<Vec<Entry>, Error> {
        let mut watch = self.context.watchers.watch(id);
        loop {
            let job = self.record(id)?;
            let entries = self.context.ports.logs.read(id, job.attempts, cursor)?;
            if !entries.is_empty() || !follow || job.has_ended() || job.needs_person() {
                return Ok(entries);
            }
            if tokio::time::timeout(LOG_POLL, watch.next()).await.is_err() {
                // A lane that is degraded neither starts nor ends the job.
                lane::health(&self.context, &job.order.lane).await?;
            }
        }
    }

    /// Cancels a job. A running one has ended a moment later. One that has ended stays as it is.
    pub async fn cancel(&self, caller: &Caller, id: JobId) -> Result<JobView, Error> {
        let job = self.record(id)?;
        if caller.session().map(|session| &session.id) != job.order.owner.as_ref() {
            access::check_control(caller, &job)?;
        }
        self.order(&job, |reply| Message::Cancel(vec![id], reply)).await
    }

    /// Cancels every unfinished job, and names them.
    pub async fn cancel_all(&self) -> Result<Vec<JobId>, Error> {
        self.cancel_each(self.context.records.live_ids(None)?).await
    }

    pub(super) async fn cancel_each(&self, mut ids: Vec<JobId>) -> Result<Vec<JobId>, Error> {
        ids.sort_unstable_by(|a, b| b.cmp(a));
        let mut lanes = HashMap::<_, (bool, Vec<_>)>::new();
        for job in self.context.records.jobs_by_id(ids.clone())? {
            let (is_running, ids) = lanes.entry(job.order.lane.clone()).or_default();
            *is_running |= job.running().is_some();
            ids.push(job.id);
        }
        // Lanes that wait for a worker go first, so that none starts a job because another has made room.
        let mut lanes: Vec<_> = lanes.into_iter().collect();
        lanes.sort_unstable_by_key(|(_, (is_running, _))| *is_running);
        for (lane, (_, ids)) in lanes {
            lane::ask(&self.context, &lane, |reply| Message::Cancel(ids.clone(), reply)).await?;
        }
        Ok(ids)
    }

    /// Adds a message to a job's running turn. It returns once the worker has it, which happens once for each
    /// `request_id`. If the worker has a question open, this is the answer.
    pub async fn steer(
        &self,
        caller: &Caller,
        id: JobId,
        text: &str,
        request_id: Option<String>,
    ) -> Result<JobView, Error> {
        check_message("the message", text)?;
        let job = self.record(id)?;
        access::check_control(caller, &job)?;
        let request_id = request_id.unwrap_or_else(new_request_id);
        let steer = |reply| Message::Steer { job: id, id: request_id.clone(), text: text.to_owned(), reply };
        let steered = self.order(&job, steer).await?;
        if steered.question.is_none() {
            return Ok(steered);
        }
        // The news that the question is settled may still be in the lane's mailbox.
        self.order(&job, |reply| Message::Wake(Some(reply))).await
    }

    /// Records a person's yes to `consents`. With none named, it is a yes to all that the job is held for
    /// but paid credits. Never call this on a model's word.
    pub async fn approve(&self, id: JobId, consents: &[Consent]) -> Result<JobView, Error> {
        let job = self.record(id)?;
        let consents = job.consents_to_approve(consents)?;
        self.order(&job, |reply| Message::Approve(id, consents.clone(), reply)).await
    }

    pub(super) fn record(&self, id: JobId) -> Result<Job, Error> {
        let records = &self.context.records;
        if let Some(job) = records.job(id)? {
            return Ok(job);
        }
        self.check_not_lost(id)?;
        let newest = records.jobs(&Filter { limit: 15, ..Filter::default() })?;
        Err(Error::UnknownJob { job: id, newest: newest.iter().map(|job| job.id).collect() })
    }

    pub(super) fn view(&self, job: &Job) -> Result<JobView, Error> {
        let (job, mut long) = self.context.records.with_texts(job, &[TextKind::Task, TextKind::Result])?;
        let mut view = JobView::brief(&job, now());
        if std::mem::take(&mut view.shortened) {
            let mut whole = |kind| long.remove(&kind).or_else(|| Some(job.text(kind)?.start.clone()));
            (view.task, view.result_text) =
                (whole(TextKind::Task).unwrap_or_default(), whole(TextKind::Result));
        }
        Ok(view)
    }

    async fn order(&self, job: &Job, message: impl Fn(Reply<()>) -> Message) -> Result<JobView, Error> {
        lane::ask(&self.context, &job.order.lane, message).await?;
        Ok(JobView::brief(&self.record(job.id)?, now()))
    }

    pub(super) async fn until(&self, id: JobId, is_done: impl Fn(&Job) -> bool) -> Result<Arc<Job>, Error> {
        let mut watch = self.context.watchers.watch(id);
        let mut job = Arc::new(self.record(id)?);
        while !is_done(&job) {
            job = tokio::select! {
                biased;
                job = watch.next() => job,
                error = self.stopped() => return Err(error),
                // A lane that is degraded, or whose last commit failed, tells of no change.
                () = tokio::time::sleep(Duration::from_secs(2)) => {
                    lane::health(&self.context, &job.order.lane).await?;
                    self.context.records.job(id).ok().flatten().map_or(job, Arc::new)
                }
            };
        }
        Ok(job)
    }

    /// Whoever asks after a stalled job may well have just fixed its product.
    async fn retry_product(&self, job: &Job) {
        self.context.products.retry_now(&job.order.product, Duration::ZERO);
        lane::wake_parked(&self.context).await;
    }
}
