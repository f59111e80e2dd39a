//! The tools with which a parent looks after its children.

use laneway_core::{
    Authority, Result,
    api::{AuthorizeChild, ListChildren, StopChildren, SupplyContext},
    base::text::listed,
    view::ChildView,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Call, render};
use crate::host::ToolReply;

const LISTED: usize = 50;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct StopArgs {
    child: Option<String>,
    all: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct AuthorizeArgs {
    agent_id: String,
    level: GrantedAuthority,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SupplyContextArgs {
    agent_id: String,
    text: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum GrantedAuthority {
    Workspace,
    Full,
}

impl Call<'_> {
    pub(super) async fn stop(&self, args: StopArgs) -> Result<String> {
        if args.child.is_none() && args.all != Some(true) {
            return self.children().await;
        }
        let stopped = self.call(StopChildren { child: args.child }).await?;
        if stopped.is_empty() {
            return Ok("Nothing was running.".into());
        }
        Ok(format!("Stopped: {}.", listed(stopped)))
    }

    pub(super) async fn authorize(&self, AuthorizeArgs { agent_id, level }: AuthorizeArgs) -> Result<String> {
        let level = self.call(AuthorizeChild { child: agent_id.clone(), level: level.into() }).await?;
        Ok(format!("The level of {agent_id} is {level}."))
    }

    pub(super) async fn supply(&self, args: SupplyContextArgs) -> Result<ToolReply> {
        let SupplyContextArgs { agent_id, text } = args;
        let job = self.call(SupplyContext { child: agent_id, text }).await?;
        Ok(ToolReply { job: Some((&job).into()), ..format!("{} gets it in {}.", job.lane, job.id).into() })
    }

    /// The session's children: those at work, and then the newest.
    pub(super) async fn children(&self) -> Result<String> {
        let mut children = self.call(ListChildren {}).await?;
        children.sort_by_key(|child| child.idle);
        let row = |ChildView { child, job, status, blockers, tier, .. }: ChildView| {
            let (status, tier) = (status.describe(blockers.as_deref()), tier.unwrap_or_default());
            [child.id.to_string(), child.label, job.to_string(), status, tier, child.level.to_string()]
        };
        if children.is_empty() {
            return Ok("There are no children.".into());
        }
        let (count, rows) = (children.len(), children.into_iter().take(LISTED).map(row));
        let table = render::table(["child", "label", "job", "status", "tier", "level"], rows);
        Ok(format!("Children: {count}.\n\n{table}"))
    }
}

impl From<GrantedAuthority> for Authority {
    fn from(level: GrantedAuthority) -> Self {
        match level {
            GrantedAuthority::Workspace => Self::Workspace,
            GrantedAuthority::Full => Self::Full,
        }
    }
}
