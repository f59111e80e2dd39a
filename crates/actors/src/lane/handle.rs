//! The way to the Lane and Child actors.

use std::{collections::BTreeSet, sync::Arc};

use laneway_core::{
    Job, JobId, Result, StoreResult,
    base::LaneAddress,
    model::{Child, Consent, LandingStep},
    records::Records,
};
use tokio_util::sync::CancellationToken;

use super::{LaneActor, Message, Submission};
use crate::{
    shared::{Ids, Wakeups},
    tree::registry::{RegistryHandle, Reply},
};

#[derive(Clone)]
pub(crate) struct LaneHandle {
    pub configured: RegistryHandle<LaneActor>,
    pub children: RegistryHandle<LaneActor>,
    records: Records,
    ids: Arc<Ids>,
    wakeups: Arc<Wakeups>,
}

impl LaneHandle {
    pub fn new(stopped: &CancellationToken, records: Records, ids: Arc<Ids>, wakeups: Arc<Wakeups>) -> Self {
        let (configured, children) = (RegistryHandle::new(stopped), RegistryHandle::new(stopped));
        Self { configured, children, records, ids, wakeups }
    }

    /// Queues the job of `submission`, unless it has one already.
    pub async fn submit(&self, submission: Submission) -> Result<JobId> {
        let (lane, submission) = (submission.admission.address(), Arc::new(submission));
        let _submitting = self.ids.submission_lock.read().await;
        self.ask(&lane, |reply| Message::Submit(Arc::clone(&submission), reply)).await
    }

    /// Queues jobs that have been stored together with those of other lanes.
    pub async fn adopt(&self, lane: &LaneAddress, jobs: &[JobId]) -> Result<()> {
        self.ask(lane, |reply| Message::Adopt(jobs.to_vec(), reply)).await
    }

    pub async fn cancel_unless_begun(&self, lane: &LaneAddress, jobs: &[JobId]) -> Result<()> {
        self.ask(lane, |reply| Message::CancelUnlessBegun(jobs.to_vec(), reply)).await
    }

    pub async fn cancel(&self, lane: &LaneAddress, jobs: &[JobId]) -> Result<()> {
        self.ask(lane, |reply| Message::Cancel(jobs.to_vec(), reply)).await
    }

    pub async fn approve(&self, job: &Job, consents: &[Consent]) -> Result<()> {
        self.ask(&job.address(), |reply| Message::Approve(job.id, consents.to_vec(), reply)).await
    }

    /// Adds a message to the running turn of `job`, once for each `id`.
    pub async fn steer(&self, job: &Job, id: &str, text: &str) -> Result<()> {
        let steer = |reply| Message::Steer { job: job.id, id: id.into(), text: text.into(), reply };
        self.ask(&job.address(), steer).await
    }

    /// Commits a step of the landing of `job`, unless that is no longer landing.
    pub async fn take_landing_step(&self, job: &Job, step: LandingStep) -> Result<()> {
        // A step that is sent again after its commit would be taken twice, so its sender reads the job instead.
        let (address, id) = (job.address(), job.id);
        let request = |reply| Message::Landing(id, step.into(), reply);
        self.registry_of(&address).ask_once(&address, request).await.unwrap_or(Ok(()))
    }

    pub async fn save_child(&self, child: &Child) -> Result<()> {
        let lane = LaneAddress::Routed(child.id.clone());
        self.ask(&lane, |reply| Message::SaveChild(child.clone().into(), reply)).await
    }

    pub async fn record_supplied_context(&self, job: &Job, request: &str) -> Result<()> {
        self.ask(&job.address(), |reply| Message::ContextSupplied(request.into(), job.id, reply)).await
    }

    /// Has a lane look again at what can start. Once it has, it has also handled all earlier messages.
    pub async fn wake(&self, lane: &LaneAddress) -> Result<()> {
        self.ask(lane, |reply| Message::Wake(Some(reply))).await
    }

    /// Fails if the lane's actor is degraded.
    pub async fn health(&self, lane: &LaneAddress) -> Result<()> {
        self.registry_of(lane).health(lane).await
    }

    /// The lanes with unfinished jobs that `is_wanted` picks, oldest job first.
    pub fn live(&self, is_wanted: impl Fn(&LaneAddress) -> bool) -> StoreResult<Vec<LaneAddress>> {
        Ok(self.records.live_lanes()?.into_iter().filter(is_wanted).collect())
    }

    /// Has the parked lanes look again at what can start, and waits until they have. Call it after the change.
    pub async fn wake_parked(&self) {
        self.wake_each(self.wakeups.next_round()).await;
    }

    /// Wakes the parked lanes, and before them those with unfinished jobs that `is_concerned` picks.
    pub async fn wake_live(&self, is_concerned: impl Fn(&LaneAddress) -> bool) {
        let mut parked = BTreeSet::from_iter(self.wakeups.next_round());
        // If the store cannot be read, each lane that waits still has its timer.
        let mut lanes = self.live(is_concerned).unwrap_or_default();
        for lane in &lanes {
            parked.remove(lane);
        }
        lanes.extend(parked);
        self.wake_each(lanes).await;
    }

    async fn wake_each(&self, lanes: Vec<LaneAddress>) {
        if lanes.is_empty() {
            return;
        }
        let this = self.clone();
        // A caller that goes away must not leave the rest of the lanes waiting.
        let waking = tokio::spawn(async move {
            for lane in lanes {
                // A lane that cannot be woken says why to whoever uses it next.
                let _ = this.wake(&lane).await;
            }
        });
        let _ = waking.await;
    }

    async fn ask<T>(&self, lane: &LaneAddress, request: impl Fn(Reply<T>) -> Message) -> Result<T> {
        self.registry_of(lane).ask(lane, request).await
    }

    fn registry_of(&self, lane: &LaneAddress) -> &RegistryHandle<LaneActor> {
        if lane.is_routed() { &self.children } else { &self.configured }
    }
}
