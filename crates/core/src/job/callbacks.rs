//! What a job makes of its worker's reports, questions and ledger requests.

use std::path::PathBuf;

use crate::{
    Authority, Entry, Error, Event, Job, Result,
    model::{ChildrenConfig, LedgerRequest, ReportKind, WorkerQuestion},
};

impl Job {
    /// Takes in a call of the running attempt, once. Gives the report for its parent, if it is a child's.
    pub fn take_callback(&mut self, entry: &Entry) -> Option<(ReportKind, String)> {
        let (id, is_child, callbacks) = (self.id, self.routing.is_some(), &mut self.run.callbacks);
        if entry.seq <= callbacks.last_seq {
            return None;
        }
        (callbacks.last_seq, callbacks.is_news) = (entry.seq, false);
        let (kind, text) = match &entry.event {
            Event::Question(asked) => {
                (callbacks.question, callbacks.question_seq) = (Some(asked.clone()), entry.seq);
                let WorkerQuestion { text, until } = asked;
                let text = format!("{text}\n\n({id} waits for supa_context_supply until {until}.)");
                (ReportKind::Question, text)
            }
            Event::Report(report) => {
                callbacks.report = Some(report.clone());
                (report.kind, report.text.clone())
            }
            _ => {
                callbacks.question = None;
                return None;
            }
        };
        // Reports gather, but each notice wakes a model, and progress is not worth that.
        if !is_child && kind != ReportKind::Progress {
            (callbacks.is_news, self.notice_state.announced) = (true, None);
        }
        is_child.then_some((kind, text))
    }

    /// The workspace in whose ledger its worker may make `request`.
    pub fn ledger_workspace(&self, request: &LedgerRequest, config: &ChildrenConfig) -> Result<PathBuf> {
        let refusal = match request {
            _ if !config.enabled => "the ledger is switched off by `supa.enabled` in the config",
            LedgerRequest::Write(_) if self.effective_authority() == Authority::ReadOnly => {
                "this job is read-only, so it cannot write in the ledger"
            }
            _ => return Ok(self.input.workspace.clone().unwrap_or_else(|| self.source())),
        };
        Err(Error::Forbidden(refusal.into()))
    }

    /// How the job's open question is answered.
    pub(crate) fn how_to_answer(&self) -> Option<String> {
        let (id, until) = (self.id, self.run.callbacks.question.as_ref()?.until);
        let way = match (&self.spec.owner, self.routing.is_some()) {
            (None, _) => format!("`laneway answer {id} TEXT`"),
            (Some(_), true) => format!("supa_context_supply (agent_id \"{id}\")"),
            (Some(_), false) => format!("control_external_job (action \"steer\", job_id \"{id}\")"),
        };
        Some(format!("Answer with {way}. At {until} the worker goes on without an answer."))
    }
}
