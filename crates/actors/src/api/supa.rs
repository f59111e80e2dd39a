//! What a session does as a parent or a child, short of spawning: its role, its mail and its ledger.

use std::{collections::BTreeMap, sync::Arc};

use laneway_core::{
    Authority, Error,
    base::{caller::Session, id::fingerprint, text::one_line},
    model::{
        child::Child,
        config::Config,
        ledger::{self, FoundNotes, LedgerRequest, NoteDraft, NoteQuery},
        origin::Origin,
        report::{ChildReport, ReportKind},
        session::{Approval, Briefing, Nudge, Role},
    },
    rules::inbox as inbox_rules,
};

use super::Supervisor;
use crate::{
    inbox::{self, Drained, InboxActor, Post, Take},
    ledger::Place,
    now, registry,
};

/// A caller's config, session and role.
type Standing<'a> = (Arc<Config>, &'a Session, Role);

impl Supervisor {
    /// What a host needs to know before a session's next step.
    pub async fn briefing(&self, origin: &Origin) -> Result<Briefing, Error> {
        let (config, session, role) = self.standing(origin)?;
        let has_mail =
            role == Role::Parent && !self.context.records.reports(&session.id, None, 1)?.is_empty();
        let wants_digest = role.is_active() && config.supa.digest_notes > 0;
        // A ledger that cannot be read says why when it is used, and must not cost the session its turn.
        let digest = if wants_digest {
            self.notes(origin, NoteQuery::Last(config.supa.digest_notes)).await.ok()
        } else {
            None
        };
        Ok(role.briefing(&config.supa, digest.map(|found| found.digest()), has_mail))
    }

    /// Switches a session on or off, for good. Off is a soft stop: children go on, and their reports wait.
    pub async fn opt_in(&self, origin: &Origin, is_on: bool) -> Result<(), Error> {
        let (_, session, _) = self.as_role(origin, |role| matches!(role, Role::Off | Role::Parent))?;
        registry::ask::<InboxActor, _>(&self.context, &session.id, |reply| {
            inbox::Message::OptIn(is_on, reply)
        })
        .await
    }

    /// What to wake a session with whose turn has ended for this reason, if anything.
    pub async fn nudge(&self, origin: &Origin, nudge: Nudge) -> Result<Option<&'static str>, Error> {
        let (_, session, Role::Parent) = self.standing(origin)? else { return Ok(None) };
        registry::ask::<InboxActor, _>(&self.context, &session.id, |reply| {
            inbox::Message::Nudge(nudge, reply)
        })
        .await
    }

    /// Decides on a session's request for something that needs `needs`, and records the decision. `what` is the
    /// tool and its reason.
    pub async fn approval(
        &self,
        origin: &Origin,
        needs: Authority,
        what: &str,
        request_id: &str,
    ) -> Result<Approval, Error> {
        let (config, session, mut role) = self.standing(origin)?;
        if let Role::Child(child) = &mut role {
            self.context.records.last_started(&child.id)?.iter().for_each(|job| child.bound_by(job));
        }
        let (approval, what) = (role.approval(&config.supa, session, needs), one_line(what, 400));
        let (kind, text) = match approval {
            Approval::Pass => return Ok(approval),
            Approval::Grant => ("auto-approval", format!("Granted once, with {needs} authority: {what}")),
            Approval::Park => ("escalation", format!("Refused, since it needs {needs} authority: {what}")),
        };
        if approval == Approval::Park {
            let report = format!("{text}\nTo allow it, use supa_authority, and tell the child to try again.");
            self.report(origin, ReportKind::Permission, report, request_id).await?;
        }
        let draft =
            NoteDraft { kind: kind.into(), tags: vec!["permission".into()], text, replaces: Vec::new() };
        self.audit(origin, &draft, request_id).await?;
        Ok(approval)
    }

    /// Puts a child's report in its parent's inbox, once for each `request_id`, and gives its id.
    pub async fn report(
        &self,
        origin: &Origin,
        kind: ReportKind,
        text: String,
        request_id: &str,
    ) -> Result<String, Error> {
        let child = match self.standing(origin)?.2 {
            Role::Child(child) => child,
            _ => return Err(Role::Parent.refusal()),
        };
        let (report, request) = (ChildReport::new(&child, kind, text, now())?, fingerprint([request_id]));
        let post =
            |reply| Post { report: report.clone(), child: child.id.clone(), request: request.clone(), reply };
        registry::ask::<InboxActor, _>(&self.context, &child.parent, |reply| {
            inbox::Message::Post(post(reply).into())
        })
        .await
    }

    /// How many reports are pending from each child.
    pub fn pending(&self, session: &str) -> Result<BTreeMap<String, usize>, Error> {
        Ok(self.context.records.pending(session)?)
    }

    /// The oldest reports of a parent, as many as fit one reading. They stay pending.
    pub fn peek(&self, origin: &Origin) -> Result<Vec<ChildReport>, Error> {
        let owner = &self.as_parent(origin)?.1.id;
        let reports = inbox_rules::page(self.context.records.reports(owner, None, inbox_rules::PAGE.0)?);
        self.context.peeked.lock().extend(reports.last().map(|last| (owner.clone(), last.seq)));
        Ok(reports)
    }

    /// Takes out the reports with these ids, or else the oldest. The same `request_id` gives the same reports.
    pub async fn drain(&self, origin: &Origin, ids: Vec<String>, request_id: &str) -> Result<Drained, Error> {
        self.take(origin, Take { ids, summary: None, request: fingerprint([request_id]) }).await
    }

    /// Replaces the reports with these ids, or else those that were peeked at and all that report progress, by the parent's summary of them.
    pub async fn compact_mail(
        &self,
        origin: &Origin,
        ids: Vec<String>,
        summary: String,
        request_id: &str,
    ) -> Result<String, Error> {
        Ok(self
            .take(origin, Take { ids, summary: Some(summary), request: fingerprint([request_id]) })
            .await?
            .text)
    }

    /// Writes a note in the session's ledger, once for each `request_id`, and gives its id.
    pub async fn note(&self, origin: &Origin, draft: &NoteDraft, request_id: &str) -> Result<String, Error> {
        origin.caller.check_writes("write in the ledger")?;
        self.audit(origin, draft, request_id).await
    }

    /// Looks notes up in that ledger.
    pub async fn notes(&self, origin: &Origin, query: NoteQuery) -> Result<FoundNotes, Error> {
        self.ledger_of(origin)?.find(&self.context, query).await
    }

    /// Does either, and gives what the session's model reads.
    pub async fn ledger_request(
        &self,
        origin: &Origin,
        ledger_request: LedgerRequest,
        request_id: &str,
    ) -> Result<String, Error> {
        if let LedgerRequest::Write(_) = ledger_request {
            origin.caller.check_writes("write in the ledger")?;
        }
        self.ledger_of(origin)?
            .run(&self.context, &self.standing(origin)?.1.id, ledger_request, request_id)
            .await
    }

    /// Where that ledger is.
    pub fn ledger_path(&self, origin: &Origin) -> Result<std::path::PathBuf, Error> {
        self.ledger_of(origin).map(|place| place.workspace.join(place.file))
    }

    /// A session's role.
    pub fn role(&self, origin: &Origin) -> Result<Role, Error> {
        Ok(self.standing(origin)?.2)
    }

    /// Writes a note of our own about the session, whatever its authority.
    pub(super) async fn audit(
        &self,
        origin: &Origin,
        draft: &NoteDraft,
        request_id: &str,
    ) -> Result<String, Error> {
        self.ledger_of(origin)?.write(&self.context, &self.standing(origin)?.1.id, draft, request_id).await
    }

    pub(super) fn as_parent<'a>(&self, origin: &'a Origin) -> Result<Standing<'a>, Error> {
        self.as_role(origin, |role| *role == Role::Parent)
    }

    async fn take(&self, origin: &Origin, take: Take) -> Result<Drained, Error> {
        let owner = &self.as_parent(origin)?.1.id;
        registry::ask::<InboxActor, _>(&self.context, owner, |reply| {
            inbox::Message::Take(take.clone(), reply)
        })
        .await
    }

    fn ledger_of(&self, origin: &Origin) -> Result<Place, Error> {
        let (config, session, role) = self.as_role(origin, Role::is_active)?;
        let workspace =
            if let Role::Child(child) = role { child.workspace } else { session.workspace.clone() };
        Ok(Place { workspace, file: config.supa.ledger_dir.join(ledger::FILE) })
    }

    fn as_role<'a>(
        &self,
        origin: &'a Origin,
        is_allowed: impl Fn(&Role) -> bool,
    ) -> Result<Standing<'a>, Error> {
        let standing = self.standing(origin)?;
        if is_allowed(&standing.2) { Ok(standing) } else { Err(standing.2.refusal()) }
    }

    fn standing<'a>(&self, origin: &'a Origin) -> Result<Standing<'a>, Error> {
        let session = origin
            .caller
            .session()
            .ok_or_else(|| Error::Usage("only a host's session can do that".into()))?;
        let (config, records) = (self.context.working_config()?, &self.context.records);
        if self.reader(origin).is_err() {
            return Ok((config, session, Role::Outside));
        }
        let child = Child::behind(&session.id).map(|id| records.child(&id)).transpose()?.flatten();
        let role = Role::of(&config.supa, session, &records.session(&session.id)?, child);
        Ok((config, session, role))
    }
}
