//! What a person can do on the page. Each is an operation that a tool or the command line has too.

use std::{path::PathBuf, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use laneway_core::{
    Error, JobId, ProductId,
    base::text::clip_middle,
    model::{
        changes,
        config::{LaneChange, LaneEdit, TierChange, TierEdit},
        ladder::{Route, RouteRequest},
        quota::Consent,
        task::Task,
    },
    ports::Cursor,
};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{LadderPlace, Panel, TEXT_BYTES};
use crate::{
    host::Caller,
    server::{Answer, json},
};

/// Something to do once.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Action {
    /// Stores a job with the config's authority, and gives it.
    Submit {
        #[cfg_attr(test, ts(type = "Partial<Task>"))]
        task: Box<Task>,
    },
    /// The same on each of several lanes.
    SubmitEach {
        #[cfg_attr(test, ts(type = "Partial<Task>"))]
        task: Box<Task>,
        lanes: Vec<String>,
    },
    /// Adds a message to a job's running turn.
    Steer { job: JobId, text: String },
    /// Cancels a job.
    Cancel { job: JobId },
    /// Records the person's yes.
    Approve { job: JobId, consents: Vec<Consent> },
    /// Gives what a job changed in its worktree, or as much of that as a page can show.
    Diff { job: JobId },
    /// Writes that to the checkout. Gives the job, with what is `kept` here and `left` on other machines.
    Apply { job: JobId },
    /// Deletes the worktree, and gives the same.
    Discard { job: JobId },
    /// Gives the `LogPage` of a job's log that ends at `end`.
    Earlier { job: JobId, end: Cursor },
    /// Gives a file in a job's directory, in Base64.
    Artifact { job: JobId, path: PathBuf },
    /// Switches the ladder on or off for a session.
    OptIn { caller: Caller, on: bool },
    /// Changes a lane, or with a `worker` adds it.
    SaveLane { lane: String, worker: Option<ProductId>, fields: LaneFields },
    /// Takes a lane out of the config.
    RemoveLane { lane: String },
    /// Gives a product's models.
    Models { product: String },
    /// Gives a status of each product.
    Doctor,
    /// Changes a ladder. A workspace that shares one gets a copy first.
    EditTier {
        place: LadderPlace,
        id: Option<String>,
        change: TierChange,
        #[cfg_attr(test, ts(type = "Record<string, unknown>"))]
        fields: Map<String, Value>,
    },
    /// Lifts a tier's mark or cool-down without testing it.
    ClearTier { place: LadderPlace, id: String },
    /// Makes one real call of a tier, and gives the `Probe`.
    RetryTier { place: LadderPlace, id: String },
    /// Gives the `RouteChoice` for a task of this difficulty.
    DryRun { place: LadderPlace, difficulty: u8 },
    /// Gives every installed product's models.
    Scan,
    /// Makes one real call of each of these routes, and gives the `Probe`s.
    Pin { place: LadderPlace, routes: Vec<Route> },
}

/// A lane's settings. One that is left out stays as it is, and an empty one is unset.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[expect(missing_docs, reason = "they are the keys of a lane in the config")]
pub struct LaneFields {
    pub role: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub speed: Option<String>,
}

impl Panel<'_> {
    pub(super) async fn act(&self, action: Action, request_id: String) -> Answer {
        let Self { supervisor, origin } = *self;
        let person_at = |place: &LadderPlace| self.person_in(place.directory.as_deref());
        let own = |task| Task { request_id: Some(request_id.clone()), authority: None, ..task };
        match action {
            Action::Submit { task } => json(supervisor.submit(origin, own(*task)).await?),
            Action::SubmitEach { task, lanes } => {
                json(supervisor.submit_each(origin, own(*task), &lanes).await?)
            }
            Action::Steer { job, text } => {
                json(supervisor.steer(&origin.caller, job, &text, Some(request_id)).await?)
            }
            Action::Cancel { job } => json(supervisor.cancel(&origin.caller, job).await?),
            Action::Approve { job, consents } => json(supervisor.approve(job, &consents).await?),
            Action::Diff { job } => {
                json(clip_middle(&changes::readable(&supervisor.diff(&origin.env, job).await?), TEXT_BYTES))
            }
            Action::Apply { job } => json(supervisor.apply(origin, job).await?),
            Action::Discard { job } => json(supervisor.discard(origin, job).await?),
            Action::Earlier { job, end } => json(supervisor.log_back(job, Cursor::default(), Some(end))?),
            Action::Artifact { job, path } => {
                json(BASE64_STANDARD.encode(supervisor.artifact(job, &path).await?))
            }
            Action::OptIn { caller, on } => json(
                supervisor
                    .opt_in(&supervisor.model_origin(caller.into(), Arc::clone(&origin.env)), on)
                    .await?,
            ),
            Action::SaveLane { lane, worker, fields } => {
                let change = worker.map_or(LaneChange::Set, LaneChange::Add);
                let edit = LaneEdit { lane: lane.parse()?, change, fields: fields.into_changes() };
                json(supervisor.edit_lane(origin, &edit, &request_id).await?)
            }
            Action::RemoveLane { lane } => {
                let edit = LaneEdit { lane: lane.parse()?, change: LaneChange::Remove, fields: Vec::new() };
                json(supervisor.edit_lane(origin, &edit, &request_id).await?)
            }
            Action::Models { product } => json(
                supervisor.models(supervisor.config()?.find_product(&product)?, &origin.env, false).await?,
            ),
            Action::Doctor => json(supervisor.doctor(&origin.env).await?),
            Action::EditTier { place, id, change, fields } => {
                let edit = TierEdit { id, change, fields, own_ladder: place.directory.is_some() };
                json(supervisor.edit_ladder(&person_at(&place)?, &edit, &request_id).await?)
            }
            Action::ClearTier { place, id } => {
                json(supervisor.clear_tiers(&person_at(&place)?, Some(&id)).await?)
            }
            Action::RetryTier { place, id } => self.retry_tier(&place, &id, &request_id).await,
            Action::DryRun { place, difficulty } => {
                let wish = RouteRequest { difficulty: Some(difficulty), ..RouteRequest::default() };
                json(supervisor.dry_run(&self.session_in(&place)?, &wish).await?)
            }
            Action::Scan => json(supervisor.scan(origin).await?),
            Action::Pin { place, routes } => {
                json(supervisor.pin_routes(&person_at(&place)?, routes, false, &request_id).await?)
            }
        }
    }

    /// A tier on one of the host's own models is called as a subagent of the session that is open.
    async fn retry_tier(&self, place: &LadderPlace, id: &str, request_id: &str) -> Answer {
        let mut origin = self.person_in(place.directory.as_deref())?;
        let tiers = self.supervisor.tiers(&origin).await?;
        if tiers.iter().any(|view| view.tier.id == id && view.tier.route.product().is_none()) {
            if !self.supervisor.sessions().iter().any(|open| Some(open) == place.session.as_ref()) {
                return Err(Error::Usage(format!("tier `{id}` runs inside a session; open one, and retry")));
            }
            origin = self.session_in(place)?;
        }
        json(self.supervisor.retry_tier(&origin, id, request_id).await?)
    }
}

impl LaneFields {
    fn into_changes(self) -> Vec<(&'static str, Option<String>)> {
        let Self { role, model, effort, speed } = self;
        let fields = [("role", role), ("model", model), ("effort", effort), ("speed", speed)];
        let unless_empty = |value: &str| (!value.is_empty()).then(|| value.to_owned());
        fields.into_iter().filter_map(|(key, value)| Some((key, unless_empty(value?.trim())))).collect()
    }
}
