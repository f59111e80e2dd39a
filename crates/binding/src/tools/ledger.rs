//! `supa_context`.

use laneway_core::{
    Result,
    api::{FindNotes, WriteNote},
    model::{LedgerRequest, NoteDraft, NoteLayout, NoteQuery},
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Call,
    arguments::{clamp_count, needed},
};

const LISTED: usize = 50;
const DIGESTED: usize = 20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct LedgerArgs {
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

#[derive(Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
enum Kind {
    Note,
    Decision,
    Finding,
    Assumption,
    Handoff,
    AutoApproval,
}

impl Call<'_> {
    pub(super) async fn use_ledger(&self, args: LedgerArgs) -> Result<String> {
        Ok(match args.into_ledger_request()? {
            LedgerRequest::Write(draft) => format!("Written as {}.", self.call(WriteNote(draft)).await?),
            LedgerRequest::Show(query, layout) => self.call(FindNotes(query)).await?.render(layout),
        })
    }
}

impl LedgerArgs {
    pub(super) fn into_ledger_request(self) -> Result<LedgerRequest> {
        let limit = clamp_count(self.limit.unwrap_or(10), LISTED);
        let write = |replaces| {
            let (kind, tags) = (self.kind.unwrap_or(Kind::Note).to_string(), self.tags.unwrap_or_default());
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
