//! The tools with which children write to their parent, and with which it reads.

use laneway_core::{Result, api::*, model::ReportKind, prompt::reports};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Call, arguments::needed};
use crate::host::ToolReply;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ReportArgs {
    text: String,
    kind: Option<Kind>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Progress,
    Result,
    Blocked,
    Question,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ContextRequestArgs {
    question: String,
    needed_for: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct InboxArgs {
    action: Action,
    /// Default: all.
    ids: Option<Vec<String>>,
    text: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Peek,
    Drain,
    Stats,
    Compact,
}

impl ReportArgs {
    pub(super) fn into_report(self) -> (ReportKind, String) {
        let kind = match self.kind {
            None | Some(Kind::Progress) => ReportKind::Progress,
            Some(Kind::Result) => ReportKind::Result,
            Some(Kind::Blocked) => ReportKind::Blocked,
            Some(Kind::Question) => ReportKind::Question,
        };
        (kind, self.text)
    }
}

impl From<ContextRequestArgs> for ReportArgs {
    fn from(ContextRequestArgs { question, needed_for }: ContextRequestArgs) -> Self {
        let purpose = needed_for.map(|purpose| format!("\nNeeded for: {purpose}")).unwrap_or_default();
        Self { text: question + &purpose, kind: Some(Kind::Question) }
    }
}

impl Call<'_> {
    pub(super) async fn report(&self, args: ReportArgs) -> Result<String> {
        let (kind, text) = args.into_report();
        let id = self.call(SendReport { kind, text }).await?;
        Ok(format!("It is in your parent's inbox as {id}."))
    }

    pub(super) async fn request_context(&self, args: ContextRequestArgs) -> Result<String> {
        let sent = self.report(args.into()).await?;
        Ok(format!("{sent} Go on with what you can, or end your turn: the answer wakes you."))
    }

    pub(super) async fn inbox(&self, args: InboxArgs) -> Result<ToolReply> {
        let ids = args.ids.unwrap_or_default();
        let text = match args.action {
            Action::Drain => {
                let DrainedReports { text, notice_id, .. } = self.call(DrainReports { ids }).await?;
                return Ok(ToolReply { covered_notice: Some(notice_id), ..text.into() });
            }
            Action::Peek => {
                format!("{}\n\n{}", reports::render(&self.call(PeekReports {}).await?), self.report_counts()?)
            }
            Action::Stats => self.report_counts()?,
            Action::Compact => self.call(CompactReports { ids, summary: needed(args.text, "text")? }).await?,
        };
        Ok(text.trim_start().to_owned().into())
    }

    fn report_counts(&self) -> Result<String> {
        let pending = self.supervisor.query(self.origin, CountReports {})?;
        let children: String = pending.iter().map(|(from, count)| format!("\n- {from}: {count}")).collect();
        Ok(format!("Pending: {}.{children}", pending.values().sum::<usize>()))
    }
}
