//! What a worker can say to its job's owner during a turn: a report, a question, or an errand to the ledger.
//!
//! Reports and questions are milestones of the attempt, so they need no supervisor at the time. An answer is a
//! steering message, which the keeper hands to the question that waits.

use std::{path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    Authority, Entry, Error, Event, Job, Timestamp,
    config::Supa,
    limits,
    supa::{ledger::Errand, mail::LetterKind},
    text::fenced,
};

/// What workers call the MCP server that carries these.
pub const SERVER: &str = "laneway_job";
/// No question waits longer, whatever the config says.
const LONGEST_WAIT: Duration = Duration::from_hours(24);
/// A timeout for a product's calls to that server, which never comes before the keeper's own.
pub const CALL_TIMEOUT: Duration = Duration::from_hours(25);

/// What a packet's contract says of it.
pub(crate) const CONTRACT: &str = "If you have the tool `supa_context_request`, it waits for an answer from the \
    job's owner: use it only for what you can neither find out nor safely assume. `supa_report` sends news that \
    cannot wait, and `supa_context` holds the workspace's shared notes. Otherwise decide, and say what you assumed.";

/// One call from a worker. It names no job: that is the one which the worker is running.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Callback {
    /// News that needs no answer.
    Report(Reported),
    /// A question, which waits for one.
    Question(String),
    /// Reading or writing the ledger.
    Errand(Errand),
}

/// What the worker reads next, or why its call was refused.
pub type Response = Result<String, String>;

/// A worker's report.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Reported {
    /// `progress`, `result` or `blocked`.
    pub kind: LetterKind,
    /// What it says.
    pub text: String,
}

/// A question that a worker is waiting on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Asked {
    /// The worker's words.
    pub text: String,
    /// When it goes on without an answer.
    pub until: Timestamp,
}

/// What a job knows of its running attempt's calls.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Contact {
    /// The question that is open.
    pub question: Option<Asked>,
    /// The newest report.
    pub report: Option<Reported>,
    /// The number of the last entry that was taken in. A keeper repeats them for each new supervisor.
    heard: u64,
    /// Whether the last of them is worth a notice.
    pub(crate) is_news: bool,
}

impl Callback {
    /// Refuses a call that is blank or too large.
    pub fn check(&self) -> Result<(), Error> {
        if let Self::Report(Reported { text, .. }) | Self::Question(text) = self
            && text.trim().is_empty()
        {
            return Err(Error::Usage("the message is empty".into()));
        }
        match serde_json::to_vec(self).map_or(0, |json| json.len()) {
            size if size > limits::CALLBACK_BYTES => Err(Error::TooLarge {
                what: "the call".into(),
                size: format!("{size} bytes"),
                limit: format!("{} KiB", limits::CALLBACK_BYTES >> 10),
                advice: "put the material in a file, and name that",
            }),
            _ => Ok(()),
        }
    }
}

/// How long a question waits. It leaves the worker half of what is left of its timeout, to go on by itself.
pub fn wait(configured: Duration, time_left: Option<Duration>) -> Duration {
    configured.min(time_left.map_or(LONGEST_WAIT, |left| left / 2)).min(LONGEST_WAIT)
}

impl Contact {
    /// Whether there has been no call.
    pub fn is_empty(&self) -> bool {
        self.heard == 0
    }
}

impl Job {
    /// Takes in a call of the running attempt, once. Gives the letter for its parent, if it is a child's.
    pub fn hear(&mut self, entry: &Entry) -> Option<(LetterKind, String)> {
        let (id, is_child, contact) = (self.id, self.order.lane.is_child(), &mut self.contact);
        if entry.seq <= contact.heard {
            return None;
        }
        (contact.heard, contact.is_news) = (entry.seq, false);
        let (kind, text) = match &entry.event {
            Event::Question(asked) => {
                contact.question = Some(asked.clone());
                let Asked { text, until } = asked;
                (
                    LetterKind::Question,
                    format!("{text}\n\n({id} waits for supa_context_supply until {until}.)"),
                )
            }
            Event::Report(report) => {
                contact.report = Some(report.clone());
                (report.kind, report.text.clone())
            }
            _ => {
                contact.question = None;
                return None;
            }
        };
        // Letters gather, but each notice wakes a model, and progress is not worth that.
        if !is_child && kind != LetterKind::Progress {
            (contact.is_news, self.announced) = (true, None);
        }
        is_child.then_some((kind, text))
    }

    /// The workspace in whose ledger its worker may run `errand`.
    pub fn ledger_for(&self, errand: &Errand, supa: &Supa) -> Result<PathBuf, Error> {
        let refusal = match errand {
            _ if !supa.enabled => "the ledger is switched off by `supa.enabled` in the config",
            Errand::Write(_) if self.effective_authority() == Authority::ReadOnly => {
                "this job is read-only, so it cannot write in the ledger"
            }
            _ => return Ok(self.workspace.clone().unwrap_or_else(|| self.source())),
        };
        Err(Error::Forbidden(refusal.into()))
    }

    /// How its open question is answered.
    pub(crate) fn how_to_answer(&self) -> Option<String> {
        let (id, until) = (self.id, self.contact.question.as_ref()?.until);
        let way = match (&self.order.owner, self.order.lane.is_child()) {
            (None, _) => format!("`laneway answer {id} TEXT`"),
            (Some(_), true) => format!("supa_context_supply (agent_id \"{id}\")"),
            (Some(_), false) => format!("control_external_job (action \"steer\", job_id \"{id}\")"),
        };
        Some(format!("Answer with {way}. At {until} the worker goes on without an answer."))
    }
}

impl Asked {
    /// For a reader who must be able to tell the worker's words from ours.
    pub fn quoted(&self) -> String {
        format!("The worker asks:\n{}", fenced(&self.text))
    }
}

impl Reported {
    /// For a reader who must be able to tell the worker's words from ours.
    pub fn quoted(&self) -> String {
        format!("The worker's last report ({}):\n{}", self.kind, fenced(&self.text))
    }
}
