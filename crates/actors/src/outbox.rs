//! The Outbox actor: it delivers the notices that are stored for a person, one at a time.
//!
//! No other actor waits for it, so a delivery that fails or hangs holds up no job.

use std::{sync::Arc, time::Duration};

use laneway_core::{
    StoreResult,
    base::time::duration_text,
    model::{DeliveryError, Limits, NotifyConfig, OutgoingNotice},
    ports::{Clock, Notifier},
    records::{Batch, Records},
};
use ractor::ActorRef;
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    shared::CurrentConfig,
    spawn_owned,
    tree::registry::{RegistryHandle, SupervisedActor},
};

/// The longest sleep. Timers stand still while a laptop is shut, and a lane can fail between a commit and its wake-up.
const LONGEST_SLEEP: Duration = Duration::from_mins(1);

needs! {
    records: Records, clock: Arc<dyn Clock>, config: Arc<CurrentConfig>, notifier: Arc<dyn Notifier>,
    outbox: OutboxHandle,
}

pub(crate) struct OutboxActor {
    needs: Arc<Needs>,
    myself: ActorRef<DeliverNext>,
    timer: Option<AbortOnDropHandle<()>>,
}

#[derive(Clone)]
pub(crate) struct OutboxHandle {
    pub address: RegistryHandle<OutboxActor>,
    pub waker: Arc<Notify>,
}

/// Has the actor deliver the first notice if that is due, and then look again.
pub(crate) struct DeliverNext;

impl OutboxHandle {
    /// Tells the actor that a notice has been committed.
    pub fn wake(&self) {
        self.waker.notify_one();
    }
}

impl SupervisedActor for OutboxActor {
    type Key = ();
    type Needs = Needs;
    type Message = DeliverNext;

    fn name((): &()) -> String {
        "the delivery of notices".into()
    }

    fn load(needs: Arc<Needs>, (): (), myself: ActorRef<DeliverNext>) -> StoreResult<Self> {
        let _ = myself.cast(DeliverNext);
        Ok(Self { needs, myself, timer: None })
    }

    async fn handle(&mut self, DeliverNext: DeliverNext) -> StoreResult<()> {
        let now = self.needs.clock.now();
        let pause = match self.needs.records.next_outgoing()? {
            Some(outgoing) if outgoing.due_at <= now => {
                self.needs.try_delivery(&outgoing).await?;
                Duration::ZERO
            }
            Some(outgoing) => outgoing.due_at.since(now).min(LONGEST_SLEEP),
            None => LONGEST_SLEEP,
        };
        let (myself, waker) = (self.myself.clone(), Arc::clone(&self.needs.outbox.waker));
        self.timer = Some(spawn_owned(async move {
            let _ = tokio::time::timeout(pause, waker.notified()).await;
            let _ = myself.cast(DeliverNext);
        }));
        Ok(())
    }
}

impl Needs {
    /// Tries `outgoing` once, with the config as it is now, and commits what came of that.
    async fn try_delivery(&self, outgoing: &OutgoingNotice) -> StoreResult<()> {
        let config = self.config.last_valid();
        let outcome = match config.as_deref().map(|config| &config.notify) {
            Ok(Some(notify)) => self.deliver(notify, outgoing).await,
            // The person has taken `notify` out of the config, and wants no more notices.
            Ok(None) => Ok(()),
            Err(_) => Err(DeliveryError::new("the config has mistakes")),
        };
        let mut batch = self.records.batch();
        batch.remove_outgoing(outgoing);
        match outcome {
            Ok(()) => batch.remove_delivery_failures(),
            Err(error) => {
                let pause = config.map_or(Limits::DEFAULT_RETRY_DELAY, |config| config.limits.retry_delay);
                self.note_failure(&mut batch, outgoing, error, pause)?;
            }
        }
        batch.commit().await
    }

    async fn deliver(&self, notify: &NotifyConfig, outgoing: &OutgoingNotice) -> Result<(), DeliveryError> {
        let delivery = self.notifier.deliver(&notify.target, &outgoing.notice);
        tokio::time::timeout(notify.timeout, delivery).await.unwrap_or_else(|_| {
            Err(DeliveryError::new(format!("it took longer than {}", duration_text(notify.timeout))))
        })
    }

    /// Puts `outgoing` back for a later try, or gives it up.
    fn note_failure(
        &self,
        batch: &mut Batch,
        outgoing: &OutgoingNotice,
        error: DeliveryError,
        first_pause: Duration,
    ) -> StoreResult<()> {
        let (id, now) = (&outgoing.notice.id, self.clock.now());
        let mut failures = self.records.delivery_failures()?.unwrap_or_default();
        if let Some(again) = outgoing.after_failure(first_pause, now) {
            tracing::warn!("cannot deliver the notice {id} to `notify` yet: {error}");
            batch.put_outgoing(&again);
        } else {
            tracing::error!("gave up delivering the notice {id} to `notify`: {error}");
            failures.given_up += 1;
        }
        (failures.tries, failures.last_at, failures.last_error) = (failures.tries + 1, now, error);
        batch.put_delivery_failures(&failures);
        Ok(())
    }
}
