//! `supa_session` and `supa_status`.

use laneway_core::{
    Error,
    base::text::one_line,
    model::{ledger::NoteQuery, session::Role},
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Call;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Switch {
    action: SwitchAction,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum SwitchAction {
    Status,
    Enable,
    Disable,
}

#[derive(JsonSchema)]
#[schemars(extend("properties" = {}))]
pub(super) struct Nothing {}

impl Call<'_> {
    pub(super) async fn switch(&self, args: Switch) -> Result<String, Error> {
        match args.action {
            SwitchAction::Status => self.standing(),
            SwitchAction::Enable => {
                self.supervisor.opt_in(&self.origin, true).await?;
                Ok(format!("{}\n\n{}", self.standing()?, self.tiers().await?))
            }
            SwitchAction::Disable => {
                self.supervisor.opt_in(&self.origin, false).await?;
                let running =
                    self.supervisor.children(self.session)?.iter().filter(|child| !child.idle).count();
                let note = "Their reports wait until you enable it again.";
                Ok(format!("{}\nChildren still running: {running}. {note}", self.standing()?))
            }
        }
    }

    pub(super) async fn status(&self) -> Result<String, Error> {
        let supa = &self.supervisor.config()?.supa;
        let notes = self.supervisor.notes(&self.origin, NoteQuery::Last(0)).await?.total;
        let todos: String = self.todos.iter().map(|todo| format!("\n  - {}", one_line(todo, 120))).collect();
        Ok(format!(
            "{}\n\n- Ledger: {} (notes: {notes})\n- Reports pending: {}\n- autoApprove: {}\n\
             - continueWhenBlocked: {}\n- Open todos: {}{todos}\n\n{}",
            self.standing()?,
            self.supervisor.ledger_path(&self.origin)?.display(),
            self.supervisor.pending(self.session)?.values().sum::<usize>(),
            supa.auto_approve,
            supa.blocked_nudges.limit > 0,
            self.todos.len(),
            self.children()?,
        ))
    }

    fn standing(&self) -> Result<String, Error> {
        let state = match self.supervisor.role(&self.origin)? {
            Role::Outside | Role::Off => "off".to_owned(),
            Role::Parent => "on".to_owned(),
            Role::Child(child) => {
                format!("on, as a child of {} with {} authority", child.parent, child.level)
            }
        };
        let mode = format!("{:?}", self.supervisor.config()?.supa.mode).to_lowercase();
        Ok(format!("For session {}, the ladder is {state} (mode `{mode}`).", self.session))
    }
}
