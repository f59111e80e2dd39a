//! `supa_context`.

use laneway_core::{
    Error,
    supa::ledger::{Draft, Note, Query},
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
        let limit = within(args.limit.unwrap_or(10), LISTED);
        let find = |query| self.supervisor.notes(&self.origin, query);
        let write = async |replaces| {
            let (kind, tags) = (args.kind.unwrap_or(Kind::Note).name().into(), args.tags.unwrap_or_default());
            let draft = Draft { kind, tags, text: needed(args.text, "text")?, replaces };
            Ok(format!("Written as {}.", self.supervisor.note(&self.origin, &draft, self.request_id).await?))
        };
        let notes = match args.action {
            Action::Write => return write(Vec::new()).await,
            Action::Compact => return write(needed(args.ids.filter(|ids| !ids.is_empty()), "ids")?).await,
            Action::Digest => return Ok(find(Query::Last(limit.min(DIGESTED))).await?.digest()),
            Action::Read => find(Query::Named(vec![needed(args.id, "id")?], 1)).await?.notes,
            Action::Search => find(Query::Search(needed(args.query, "query")?, limit)).await?.notes,
            Action::List => find(Query::Last(limit)).await?.notes.into_iter().rev().collect(),
        };
        if notes.is_empty() {
            return Ok("The ledger has no such note.".into());
        }
        Ok(notes.iter().map(Note::render).collect::<Vec<_>>().join("\n\n"))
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
