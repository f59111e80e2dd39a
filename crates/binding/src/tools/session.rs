//! `supa_session` and `supa_status`.

use laneway_core::{
    Result,
    api::*,
    base::text::one_line,
    model::{NoteQuery, SessionRole},
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Call;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct OptInArgs {
    action: OptInAction,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum OptInAction {
    Status,
    Enable,
    Disable,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("properties" = {}))]
pub(super) struct NoArgs {}

impl Call<'_> {
    pub(super) async fn opt_in_or_out(&self, args: OptInArgs) -> Result<String> {
        let more = match args.action {
            OptInAction::Status => String::new(),
            OptInAction::Enable => {
                self.call(OptIn { on: true }).await?;
                format!("\n\n{}", self.tiers().await?)
            }
            OptInAction::Disable => {
                self.call(OptIn { on: false }).await?;
                let running = self.call(ListChildren {}).await?.iter().filter(|child| !child.idle).count();
                format!("\nChildren still running: {running}. Their reports wait until you enable it again.")
            }
        };
        Ok(self.describe_role(&self.call(GetSessionStatus {}).await?) + &more)
    }

    pub(super) async fn status(&self, _: NoArgs) -> Result<String> {
        let status = self.call(GetSessionStatus {}).await?;
        let notes = self.call(FindNotes(NoteQuery::Last(0))).await?.total;
        let todos: String = self.todos.iter().map(|todo| format!("\n  - {}", one_line(todo, 120))).collect();
        Ok(format!(
            "{}\n\n- Ledger: {} (notes: {notes})\n- Reports pending: {}\n- autoApprove: {}\n\
             - continueWhenBlocked: {}\n- Open todos: {}{todos}\n\n{}",
            self.describe_role(&status),
            status.ledger.display(),
            self.call(CountReports {}).await?.values().sum::<usize>(),
            status.auto_approve,
            status.continue_when_blocked,
            self.todos.len(),
            self.children().await?,
        ))
    }

    fn describe_role(&self, SessionStatus { role, child, mode, .. }: &SessionStatus) -> String {
        let state = match (child, role) {
            (Some(child), _) => format!("on, as a child of {} with {} authority", child.parent, child.level),
            (None, SessionRole::Parent) => "on".to_owned(),
            (None, _) => "off".to_owned(),
        };
        format!("For session {}, the ladder is {state} (mode `{mode}`).", self.session)
    }
}
