//! A parent's children, and the reports that they send it.

use laneway_core::{
    Authority, Error, Job, JobId, Result,
    api::*,
    base::id::fingerprint,
    model::{Child, ChildReport, NoteQuery, Task},
    prompt::{ContextPack, pack, session::level_note},
    rules::{Access, JobAccess, access::only_for_sessions, children, inbox},
    view::{ChildView, JobView},
};

use super::{Call, Handler, ReadHandler, submit::SubmissionPurpose};
use crate::inbox::DrainRequest;

queries! {
    GetChildLabel { lane } => |call| Ok(call.shared.records.child(&lane)?.map(|child| child.label));
    CountReports {} => |call| Ok(call.shared.records.count_reports_by(&call.session()?.id, |report| report.from)?);
}

handlers! {
    DrainReports { ids } => |call| call.take_reports(ids, None).await;
    CompactReports { ids, summary } => |call| Ok(call.take_reports(ids, Some(summary)).await?.text);
}

impl Handler for SpawnChild {
    async fn handle(self, call: &Call) -> Result<SpawnedChild> {
        let (mut request, parent, config) = (self.0, call.rights()?, call.shared.config.last_valid()?);
        let open = call.shared.child_limits.count(&parent.session.id);
        let level = children::check_spawn(parent, &config.supa, open, &request.task)?;

        let find = async |is_wanted: bool, query| {
            if is_wanted { FindNotes(query).handle(call).await.map(Some) } else { Ok(None) }
        };
        let chosen =
            find(!request.notes.is_empty(), NoteQuery::Named(request.notes.clone(), pack::MAX_NOTES)).await?;
        let digest = find(request.include_ledger, NoteQuery::Last(pack::DIGEST_NOTES)).await?;
        let pack = ContextPack::new(&mut request, &chosen.unwrap_or_default(), config.supa.pack);
        let mut attachments = call.read_attachments(&request.task, pack.inline_limits()).await?;
        children::check_files(&parent.session, attachments.files.iter().map(|file| &file.path))?;
        let cuts = pack.finish(&mut attachments, digest.as_ref(), &request.messages);

        let task = children::first_task(request.task, &parent.session, &config.supa);
        let job =
            call.submit(task, SubmissionPurpose::Child { label: request.label, level, attachments }).await?;
        Ok(SpawnedChild { cuts, ..call.spawned(&job) })
    }
}

impl Handler for ContinueChild {
    async fn handle(self, call: &Call) -> Result<SpawnedChild> {
        let last = call.newest_job(&call.own_child(&self.child)?)?;
        Ok(call.spawned(&call.submit(children::next_task(self.task, &last), SubmissionPurpose::Plain).await?))
    }
}

impl Handler for SupplyContext {
    async fn handle(self, call: &Call) -> Result<JobView> {
        let records = &call.shared.records;
        // The start of a child's id can be all digits, like a job's number.
        if let Ok(job) = self.child.parse()
            && (records.job(job)?.is_some() || call.own_child(&self.child).is_err())
        {
            return call.perform(Steer { job, text: self.text }).await;
        }
        let (child, request_id) = (call.own_child(&self.child)?, call.request_id());
        let request = call.fingerprint(&request_id);
        // A request that is sent again must not take the other way this time.
        let job_given_context = records.batch().job_given_context(&child.id, &request)?;
        if let Some(id) = job_given_context.or(records.submitted(&request)?.map(|job| job.id)) {
            return call.view(&call.job(id)?);
        }
        let text = format!("Context from your parent:\n\n{}", self.text);
        let running = records.last_started(&child.id)?.map_or_else(|| call.newest_job(&child), Ok)?;
        call.check(Self::CALLERS, &Access::job(running.id, JobAccess::Control))?;
        match call.steer(&running, &request, &text).await {
            Err(Error::CannotSteer { .. }) => {
                let task = Task { request_id: Some(request_id), ..Task::new(text) };
                Ok(call.perform(ContinueChild { child: self.child, task }).await?.job)
            }
            Err(error) => Err(error),
            Ok(job) => call.shared.lanes.record_supplied_context(&running, &request).await.map(|()| job),
        }
    }
}

impl Handler for StopChildren {
    async fn handle(self, call: &Call) -> Result<Vec<JobId>> {
        let children = match &self.child {
            Some(name) => vec![call.own_child(name)?],
            None => call.shared.records.children(&call.session()?.id)?,
        };
        let mut ids = Vec::new();
        for child in children {
            ids.extend(call.shared.records.live_ids(Some(&child.id))?);
        }
        call.cancel_each(ids).await
    }
}

impl Handler for AuthorizeChild {
    async fn handle(self, call: &Call) -> Result<Authority> {
        let config = call.shared.config.last_valid()?;
        let child =
            children::with_level(call.own_child(&self.child)?, call.rights()?, &config.supa, self.level);
        WriteNote(level_note(&child, self.level)).handle(call).await?;
        call.shared.lanes.save_child(&child).await?;
        Ok(child.level)
    }
}

impl ReadHandler for ListChildren {
    fn answer(self, call: &Call) -> Result<Vec<ChildView>> {
        let view = |child: Child| call.newest_job(&child).map(|job| ChildView::new(child, &job));
        call.shared.records.children(&call.session()?.id)?.into_iter().map(view).collect()
    }
}

impl ReadHandler for GetChildCards {
    fn answer(self, call: &Call) -> Result<ChildCards> {
        let (records, session) = (&call.shared.records, &self.session);
        let children = records.children(session)?;
        let reports = records.reports(session, inbox::PAGE_REPORTS)?;
        let pending = records.count_reports_by(session, |report| report.child)?;
        let card = |child: &Child| {
            let id = Some(child.id.clone());
            Ok(ChildCard {
                label: child.label.clone(),
                job: call.summary(&call.newest_job(child)?),
                reports: reports.iter().filter(|report| report.child == id).cloned().collect(),
                pending: pending.get(&id).copied().unwrap_or(0),
            })
        };
        let cards = children.iter().take(self.limit).map(card).collect::<Result<_>>()?;
        Ok(ChildCards { children: cards, total: children.len() })
    }
}

impl Handler for SendReport {
    async fn handle(self, call: &Call) -> Result<String> {
        let child = call.rights()?.child.as_ref().ok_or_else(only_for_sessions)?;
        let report = ChildReport::new(child, self.kind, self.text, call.shared.clock.now())?;
        call.shared.inboxes.post(&child.id, &report, &fingerprint([call.request_id()])).await
    }
}

impl Handler for PeekReports {
    async fn handle(self, call: &Call) -> Result<Vec<ChildReport>> {
        let session = &call.session()?.id;
        match call.shared.inboxes.peek(session).await {
            // The inbox is only asked so that it knows what was seen. The reports can be read without it.
            Err(Error::Degraded { .. }) => {
                Ok(inbox::page(call.shared.records.reports(session, inbox::PAGE_REPORTS)?))
            }
            peeked => peeked,
        }
    }
}

impl Call {
    async fn take_reports(&self, ids: Vec<String>, summary: Option<String>) -> Result<DrainedReports> {
        let drain = DrainRequest { ids, summary, request: fingerprint([self.request_id()]) };
        self.shared.inboxes.drain(&self.session()?.id, drain).await
    }

    fn own_child(&self, name: &str) -> Result<Child> {
        let (records, parent) = (&self.shared.records, &self.session()?.id);
        let exact = name.parse().ok().map(|id| records.child(&id)).transpose()?.flatten();
        let own = exact.filter(|child| child.parent == *parent);
        own.map_or_else(|| Child::find(records.children(parent)?, name), Ok)
    }

    fn newest_job(&self, Child { id, .. }: &Child) -> Result<Job> {
        self.newest_in(id)?.ok_or_else(|| {
            Error::WrongState(format!("the jobs of {id} have been pruned; spawn another child"))
        })
    }

    fn spawned(&self, job: &Job) -> SpawnedChild {
        let why = job.routing().map(|routing| routing.why.clone()).unwrap_or_default();
        let route = job.tier().map_or(why.clone(), |tier| format!("{tier}: {why}"));
        SpawnedChild { job: self.summary(job), route, pack_bytes: job.input().packet.len, cuts: Vec::new() }
    }
}
