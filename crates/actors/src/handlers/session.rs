//! A session's role, and the ledger that it shares.

use laneway_core::{
    Result,
    api::*,
    base::id::fingerprint,
    model::{Approval, Note, NoteQuery, Nudge, ReportKind, SessionRole, SessionSetup},
    ports::LedgerPath,
    prompt::session::{approval_note, session_setup},
    rules::SessionRights,
    view::Filter,
};

use super::{Call, Handler, ReadHandler};

handlers! {
    OptIn { on } => |call| call.shared.inboxes.opt_in(&call.session()?.id, on).await;
    OptInSession { session, on } => |call| call.for_session(session)?.perform(OptIn { on }).await;
    FindNotes(query) => |call| call.shared.ledgers.find(&call.ledger()?, query).await;
}

impl Handler for GetSessionSetup {
    async fn handle(self, call: &Call) -> Result<SessionSetup> {
        let (rights, config) = (call.rights()?, call.shared.config.last_valid()?);
        let has_reports = rights.role == SessionRole::Parent
            && !call.shared.records.reports(&rights.session.id, 1)?.is_empty();
        let mut digest = None;
        if rights.has_ledger() && config.supa.digest_notes > 0 {
            // A ledger that cannot be read says why when it is used, and must not cost the session its turn.
            digest = FindNotes(NoteQuery::Last(config.supa.digest_notes)).handle(call).await.ok();
        }
        Ok(session_setup(rights, &config.supa, digest.map(|found| found.digest()), has_reports))
    }
}

impl ReadHandler for IsInScope {
    fn answer(self, call: &Call) -> Result<bool> {
        let includes = |all: bool, session| Ok(all && call.for_session(session)?.rights()?.scope.is_some());
        self.sessions.into_iter().try_fold(true, includes)
    }
}

impl Handler for GetNudge {
    async fn handle(self, call: &Call) -> Result<Option<String>> {
        let (rights, due) = (call.rights()?, Nudge::after_turn(&self.reason, self.has_open_todos));
        let Some(nudge) = due.filter(|_| rights.role == SessionRole::Parent) else { return Ok(None) };
        Ok(call.shared.inboxes.nudge(&rights.session.id, nudge).await?.map(str::to_owned))
    }
}

impl Handler for RequestApproval {
    async fn handle(self, call: &Call) -> Result<Approval> {
        let rights = call.rights()?;
        let last_started = rights.child.as_ref().map(|child| call.shared.records.last_started(&child.id));
        let last_job = last_started.transpose()?.flatten();
        let approval = rights.approval(&call.shared.config.last_valid()?.supa, self.needs, last_job.as_ref());
        let Some(note) = approval_note(approval, self.needs, &self.what) else { return Ok(approval) };
        if approval == Approval::RefuseAndReport {
            let text =
                format!("{}\nTo allow it, use supa_authority, and tell the child to try again.", note.text);
            call.perform(SendReport { kind: ReportKind::Permission, text }).await?;
        }
        // The note is Laneway's own, so it is written whatever the session's authority.
        WriteNote(note).handle(call).await.map(|_| approval)
    }
}

impl ReadHandler for GetSessionStatus {
    fn answer(self, call: &Call) -> Result<SessionStatus> {
        let (rights, config, LedgerPath { workspace, file }) =
            (call.rights()?, call.config()?, call.ledger()?);
        Ok(SessionStatus {
            role: rights.role,
            child: rights.child.clone(),
            mode: config.supa.mode.to_string(),
            ledger: workspace.join(file),
            auto_approve: config.supa.auto_approve,
            continue_when_blocked: config.supa.blocked_nudges.limit > 0,
        })
    }
}

impl ReadHandler for GetSessionJobs {
    fn answer(self, call: &Call) -> Result<SessionJobs> {
        let (Self { session, limit }, records) = (self, &call.shared.records);
        let open = records.open_ids(&session.id)?;
        // A queue can be thousands long, and whatever holds it up is at its head.
        let heads = open.chunk_by(|a, b| a.0 == b.0).flat_map(|alike| alike.iter().take(limit));
        let mut jobs = records.jobs_by_id(heads.map(|(_, id)| *id))?;
        jobs.sort_by_key(|job| {
            (!(job.needs_person() || job.run().callbacks.question.is_some()), job.running().is_none(), job.id)
        });
        let mut ended =
            records.jobs(&Filter { owner: Some(session.id.clone()), limit, ..Filter::default() })?;
        ended.retain(|job| job.has_ended() && jobs.iter().all(|open| open.id != job.id));
        let jobs = jobs.iter().chain(&ended).take(limit).map(|job| call.summary(job)).collect();
        let SessionRights { role, scope, .. } = call.for_session(session)?.rights()?.clone();
        Ok(SessionJobs { role, is_in_scope: scope.is_some(), jobs, open: open.len() })
    }
}

impl Handler for WriteNote {
    async fn handle(self, call: &Call) -> Result<String> {
        let (author, request) = (&call.session()?.id, fingerprint([call.request_id()]));
        let note = Note::new(&self.0, author, &request, call.shared.clock.now())?;
        call.shared.ledgers.write(&call.ledger()?, note, &self.0.replaces).await
    }
}

impl Call {
    fn ledger(&self) -> Result<LedgerPath> {
        Ok(LedgerPath::new(&*self.shared.config.last_valid()?, self.rights()?.ledger_workspace().to_owned()))
    }
}
