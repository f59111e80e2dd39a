//! A parent that has opted in, on a ladder of three models.

use laneway_actors::Handler;
use laneway_core::{
    Authority, Error,
    api::{ListTiers, OptIn, PeekReports, SpawnChild, SpawnedChild},
    model::{ChildReport, Origin, RouteRequest, Task, TierCondition},
    prompt::ChildRequest,
};
use serde_json::{Value, json};

use crate::{
    host::{Run, Session, origin},
    rig::{Rig, WithRequest},
};

pub struct Family {
    pub rig: Rig,
    pub session: Session,
    pub parent: Origin,
}

impl Family {
    /// With these keys of `supa` replaced.
    pub async fn new(overrides: Value) -> Self {
        let rig = Rig::new().await;
        let tier = |id, ceiling| json!({ "id": id, "provider": "p", "model": id, "ceiling": ceiling });
        let mut supa = json!({ "ladder": [tier("big", 10), tier("mid", 6), tier("small", 3)], "tierRetryDelayMs": 1, "coalesceMs": 1 });
        supa.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
        rig.configure(json!({ "supa": supa }));
        let parent = origin(&rig, "s", Authority::Workspace);
        rig.supervisor.call(&parent, OptIn { on: true }).await.unwrap();
        Self { session: Session::attach(&rig).await, rig, parent }
    }

    pub async fn restart(&mut self) {
        self.rig.restart().await;
        self.session = Session::attach(&self.rig).await;
    }

    /// Calls `operation` as the parent.
    pub async fn call<O: Handler>(&self, operation: O) -> Result<O::Output, Error> {
        self.rig.supervisor.call(&self.parent, operation).await
    }

    /// Calls `operation` as the parent, under a request id that makes it safe to repeat.
    pub async fn call_once<O: Handler>(&self, request: &str, operation: O) -> Result<O::Output, Error> {
        self.rig.supervisor.call(&self.parent.with_request(request), operation).await
    }

    pub async fn spawn(&self, difficulty: u8) -> SpawnedChild {
        self.call(SpawnChild(request(difficulty))).await.unwrap()
    }

    /// The origin of a call from the subagent that `run` is an attempt of.
    pub fn origin_of(&self, run: &Run) -> Origin {
        origin(&self.rig, &run.subagent.session, run.subagent.authority)
    }

    pub async fn reports(&self) -> Vec<ChildReport> {
        self.call(PeekReports {}).await.unwrap()
    }

    /// Each tier's condition, in a word.
    pub async fn conditions(&self) -> Vec<&'static str> {
        let word = |condition| match condition {
            TierCondition::Usable => "usable",
            TierCondition::Off => "off",
            TierCondition::Unavailable { .. } => "unavailable",
            TierCondition::Cooling { .. } => "cooling",
            TierCondition::Marked { .. } => "marked",
        };
        self.call(ListTiers {}).await.unwrap().into_iter().map(|tier| word(tier.condition)).collect()
    }
}

pub fn request(difficulty: u8) -> ChildRequest {
    let wish = Some(RouteRequest { difficulty: Some(difficulty), ..RouteRequest::default() });
    ChildRequest { task: Task { wish, ..Task::new("the brief") }, ..ChildRequest::default() }
}
