//! Follows one attempt until it ends, at a keeper or at a host. Lanes and children share this.

mod keeper;
mod subagent;

use std::sync::Arc;

use laneway_core::{
    AttemptId, Entry, Job, Timestamp,
    event::{End, Report},
    inspection::Inspection,
    job::State,
    keeper::Attempt,
    ports::Subagent,
};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use crate::{OwnedTask, context::Context, registry::Reply};

/// The handle to an attempt that is being followed. Dropping it leaves the attempt running.
pub(crate) struct Following {
    orders: UnboundedSender<Order>,
    _task: OwnedTask,
}

/// Where an attempt runs, and what starts it unless an earlier actor has seen to that.
pub(crate) enum Venue {
    Keeper(Option<Box<Attempt>>),
    Host(Box<Subagent>, Option<Box<Inspection>>),
}

/// What its owner hears of an attempt.
pub(crate) enum News {
    /// What is known so far.
    Progress(Box<Report>),
    /// The worker has reported or asked, or its question is settled.
    Callback(Box<Entry>),
    /// It ended at this time.
    Ended(Box<End>, Timestamp),
    /// Its keeper cannot be reached.
    OutOfReach,
    /// Its keeper can be reached again.
    InReach,
    /// Nobody ever got it.
    NeverBegun,
}

enum Order {
    Cancel,
    Steer { id: String, text: String, reply: Reply<()> },
}

impl Following {
    /// Follows `job`'s running attempt.
    pub fn new(
        context: &Arc<Context>,
        job: &Job,
        venue: Venue,
        tell: impl Fn(AttemptId, News) + Send + 'static,
    ) -> Self {
        let (orders, receiver) = unbounded_channel();
        if job.state == State::Canceling {
            let _ = orders.send(Order::Cancel);
        }
        let context = Arc::clone(context);
        let task = match venue {
            Venue::Keeper(start) => {
                OwnedTask::spawn(keeper::Follower::new(context, job, start, receiver, tell).run())
            }
            Venue::Host(subagent, inspection) => OwnedTask::spawn(async move {
                let news = subagent::follow(&context, &subagent, inspection.as_deref(), receiver).await;
                tell(subagent.attempt, news);
            }),
        };
        Self { orders, _task: task }
    }

    pub fn cancel(&self) {
        let _ = self.orders.send(Order::Cancel);
    }

    pub fn steer(&self, id: String, text: String, reply: Reply<()>) {
        let _ = self.orders.send(Order::Steer { id, text, reply });
    }
}
