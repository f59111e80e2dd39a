//! Follows one attempt until it ends, at a keeper or at a host. Lanes and children share this.

mod keeper;
mod subagent;

use std::sync::Arc;

use laneway_core::{
    AttemptId, Entry, Job, Timestamp,
    job::State,
    model::{
        attempt::{AttemptEnd, AttemptSummary},
        workdir::WorkdirSpec,
    },
    ports::{Subagent, keeper_protocol::Attempt},
};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use crate::{OwnedTask, context::Context, registry::Reply};

/// The handle to an attempt that is being followed. Dropping it leaves the attempt running.
pub(crate) struct Following {
    orders: UnboundedSender<JobSpec>,
    _task: OwnedTask,
}

/// Where an attempt runs, and what starts it unless an earlier actor has seen to that.
pub(crate) enum Venue {
    Keeper(Option<Box<Attempt>>),
    Host(Box<Subagent>, Option<Box<WorkdirSpec>>),
}

/// What its owner hears of an attempt.
pub(crate) enum News {
    /// What is known so far.
    Progress(Box<AttemptSummary>),
    /// The worker has reported or asked, or its question is settled.
    Callback(Box<Entry>),
    /// It ended at this time.
    Ended(Box<AttemptEnd>, Timestamp),
    /// Its keeper cannot be reached.
    OutOfReach,
    /// Its keeper can be reached again.
    InReach,
    /// Nobody ever got it.
    NeverBegun,
}

enum JobSpec {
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
            let _ = orders.send(JobSpec::Cancel);
        }
        let context = Arc::clone(context);
        let task = match venue {
            Venue::Keeper(start) => {
                OwnedTask::spawn(keeper::Follower::new(context, job, start, receiver, tell).run())
            }
            Venue::Host(subagent, workdir_spec) => OwnedTask::spawn(async move {
                let news = subagent::follow(&context, &subagent, workdir_spec.as_deref(), receiver).await;
                tell(subagent.attempt, news);
            }),
        };
        Self { orders, _task: task }
    }

    pub fn cancel(&self) {
        let _ = self.orders.send(JobSpec::Cancel);
    }

    pub fn steer(&self, id: String, text: String, reply: Reply<()>) {
        let _ = self.orders.send(JobSpec::Steer { id, text, reply });
    }
}
