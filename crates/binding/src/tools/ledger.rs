//! `supa_context`.

use laneway_core::{
    Error,
    model::ledger::{LedgerRequest, NoteDraft, NoteLayout, NoteQuery},
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Call,
    arguments::{needed, within},
};

const LISTED: usize = 50;
const DIGESTED: usize = 20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Context {
    action: Action,
    text: Option<String>,
    kind: Option<Kind>,
    tags: Option<Vec<String>>,
    /// For read.
    id: Option<String>,
    query: Option<String>,
    ids: Option<Vec<String>>,
    /// 1 to 50; default 10.
    limit: Option<i64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Write,
    Read,
    Search,
    List,
    Digest,
    Compact,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    Note,
    Decision,
    Finding,
    Assumption,
    Handoff,
    AutoApproval,
}

impl Call<'_> {
    pub(super) async fn context(&self, args: Context) -> Result<String, Error> {
        self.supervisor.ledger_request(&self.origin, args.into_ledger_request()?, self.request_id).await
    }
}

impl Context {
    pub(super) fn into_ledger_request(self) -> Result<LedgerRequest, Error> {
        let limit = within(self.limit.unwrap_or(10), LISTED);
        let write = |replaces| {
            let (kind, tags) = (self.kind.unwrap_or(Kind::Note).name().into(), self.tags.unwrap_or_default());
            Ok(LedgerRequest::Write(NoteDraft { kind, tags, text: needed(self.text, "text")?, replaces }))
        };
        let (query, layout) = match self.action {
            Action::Write => return write(Vec::new()),
            Action::Compact => return write(needed(self.ids.filter(|ids| !ids.is_empty()), "ids")?),
            Action::Digest => (NoteQuery::Last(limit.min(DIGESTED)), NoteLayout::Digest),
            Action::Read => (NoteQuery::Named(vec![needed(self.id, "id")?], 1), NoteLayout::OldestFirst),
            Action::Search => {
                (NoteQuery::Search(needed(self.query, "query")?, limit), NoteLayout::OldestFirst)
            }
            Action::List => (NoteQuery::Last(limit), NoteLayout::NewestFirst),
        };
        Ok(LedgerRequest::Show(query, layout))
    }
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Decision => "decision",
            Self::Finding => "finding",
            Self::Assumption => "assumption",
            Self::Handoff => "handoff",
            Self::AutoApproval => "auto-approval",
        }
    }
}
