//! The latest news of plans' jobs, so that whoever follows a plan reads only what has changed.

use std::{collections::VecDeque, sync::Arc};

use laneway_core::{Job, api::PlanCursor, ports::Clock, view::PlanEvent};
use tokio::sync::watch;

/// How many events are kept. A reader that falls further behind reads the jobs instead.
const KEPT_EVENTS: usize = 4096;

pub(crate) struct RecentPlanNews {
    clock: Arc<dyn Clock>,
    /// Tells this start of the runtime from the others.
    runtime: String,
    latest: watch::Sender<Latest>,
}

#[derive(Default)]
pub(crate) struct Latest {
    /// Each event, with the fingerprint of its plan.
    events: VecDeque<(String, PlanEvent)>,
    /// How many came before those.
    dropped: u64,
}

impl RecentPlanNews {
    pub fn new(clock: Arc<dyn Clock>) -> Self {
        Self { clock, runtime: uuid::Uuid::new_v4().simple().to_string(), latest: watch::Sender::default() }
    }

    /// Notes where `job` stands, if it is a plan's.
    pub fn note(&self, job: &Job) {
        let Some(plan) = &job.input().plan else { return };
        let Some(event) = PlanEvent::of(job, self.clock.now()) else { return };
        self.latest.send_modify(|latest| {
            if latest.events.len() == KEPT_EVENTS {
                latest.events.pop_front();
                latest.dropped += 1;
            }
            latest.events.push_back((plan.id.clone(), event));
        });
    }

    /// Changes with each event.
    pub fn changes(&self) -> watch::Receiver<Latest> {
        self.latest.subscribe()
    }

    /// The events of `plan` since `cursor`, unless some of them are no longer known, and the place after the last.
    pub fn read(&self, plan: &str, cursor: Option<&PlanCursor>) -> (Option<Vec<PlanEvent>>, PlanCursor) {
        let Latest { events, dropped } = &*self.latest.borrow();
        let end = PlanCursor { runtime: self.runtime.clone(), events: dropped + events.len() as u64 };
        let cursor =
            cursor.filter(|it| it.runtime == end.runtime && (*dropped..=end.events).contains(&it.events));
        let since = |cursor: &PlanCursor| {
            let unread = events.range((cursor.events - dropped) as usize..);
            unread.filter(|(id, _)| id == plan).map(|(_, event)| event.clone()).collect()
        };
        (cursor.map(since), end)
    }
}
