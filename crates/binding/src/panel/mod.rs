//! What a host's web page asks. It acts as a person, so its word counts as consent.
//!
//! A page never polls. It names a [`View`] and the stamp of what it shows, and is answered once that is stale.

mod actions;
mod views;

use std::path::{Path, PathBuf};

use laneway_actors::Supervisor;
use laneway_core::{
    Authority, Error,
    base::caller::{Caller, Session},
    model::origin::Origin,
};
use serde::Deserialize;

pub use self::{
    actions::{Action, LaneFields},
    views::{
        ChildCard, Children, JobPage, LadderView, ProductCard, QuotaCard, SessionView, Setup, Span, Update,
        View,
    },
};
use crate::server::{Answer, json};

/// The most of a task, an answer or a diff. A browser would stall on megabytes.
const TEXT_BYTES: usize = 128 << 10;

/// What a host can ask for its page, after `hello`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "method", content = "params")]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum PanelRequest {
    /// Gives an `Update`, once a view's stamp is another than `seen`.
    #[serde(rename = "panel.watch")]
    Watch { view: View, seen: Option<String> },
    /// Does something. A job, a message, an edit or a probe is made once for each `request_id`.
    #[serde(rename = "panel.act", rename_all = "camelCase")]
    Act { action: Box<Action>, request_id: String },
}

/// Which ladder is meant, and who would run its subagents.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct LadderPlace {
    /// A workspace. With none, it is the common ladder.
    pub directory: Option<PathBuf>,
    /// The session that the page has open.
    pub session: Option<String>,
}

/// One connection's page.
pub(crate) struct Panel<'a> {
    pub supervisor: &'a Supervisor,
    pub origin: &'a Origin,
}

impl Panel<'_> {
    pub async fn answer(&self, request: PanelRequest) -> Answer {
        match request {
            PanelRequest::Watch { view, seen } => json(self.watch(&view, seen.as_deref()).await),
            PanelRequest::Act { action, request_id } => self.act(*action, request_id).await,
        }
    }

    /// The person, in a workspace or in none.
    fn person_in(&self, directory: Option<&Path>) -> Result<Origin, Error> {
        let nowhere = || Ok(Origin { cwd: PathBuf::new(), ..self.origin.clone() });
        directory.map_or_else(nowhere, |directory| self.supervisor.origin_in(self.origin, directory))
    }

    /// A session there. Unlike a person, it can reach the tiers on its host's own models.
    fn session_in(&self, place: &LadderPlace) -> Result<Origin, Error> {
        let person = self.person_in(place.directory.as_deref())?;
        let session = Session {
            id: place.session.clone().unwrap_or_default(),
            authority: Authority::ReadOnly,
            workspace: person.cwd.clone(),
            ..Session::default()
        };
        Ok(Origin { caller: Caller::Model(session), ..person })
    }
}
