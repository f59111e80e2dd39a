//! Follows one attempt until it ends, at a keeper or at a host. Lanes and children share this.

mod keeper;
mod subagent;

use std::sync::Arc;

use laneway_core::{
    AttemptId, Entry, Error, Job, JobId, Timestamp,
    base::SteerRefusal,
    job::State,
    model::{AttemptEnd, AttemptSummary, Ending, WorkdirSpec},
    ports::{Subagent, keeper_protocol::Attempt},
};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio_util::task::AbortOnDropHandle;

use crate::{lane::Needs, spawn_owned, tree::registry::Reply};

/// The handle to an attempt that is being followed. Dropping it leaves the attempt running.
pub(crate) struct AttemptHandle {
    commands: UnboundedSender<AttemptCommand>,
    _task: AbortOnDropHandle<()>,
    _budget_watch: Option<AbortOnDropHandle<()>>,
}

/// Where an attempt runs, and what starts it unless an earlier actor has seen to that.
pub(crate) enum AttemptStart {
    Keeper(Option<Box<Attempt>>),
    Host(Box<Subagent>, Option<Box<WorkdirSpec>>),
}

/// What its owner hears of an attempt.
pub(crate) enum AttemptNews {
    /// What is known so far.
    Progress(Box<AttemptSummary>),
    /// The worker has reported or asked, or its question is settled.
    Callback(Box<Entry>),
    /// The attempt ended at this time.
    Ended(Box<AttemptEnd>, Timestamp),
    /// The attempt's keeper cannot be reached.
    OutOfReach,
    /// The attempt's keeper can be reached again.
    InReach,
    /// No keeper or host ever got the attempt.
    NeverBegun,
}

enum AttemptCommand {
    Cancel,
    /// One of the job's budgets has been reached, perhaps by other jobs.
    StopForBudget,
    Steer {
        id: String,
        text: String,
        reply: Reply<()>,
    },
}

impl AttemptNews {
    /// The news of an attempt that ends now, with no word from its worker.
    fn cut_short(needs: &Needs, ending: Ending, report: AttemptSummary) -> Self {
        Self::Ended(AttemptEnd::bare(ending, report).into(), needs.clock.now())
    }
}

pub(crate) fn not_running(job: JobId) -> Error {
    Error::CannotSteer { job, refusal: SteerRefusal::NotRunning }
}

impl AttemptHandle {
    /// Follows `job`'s running attempt.
    pub fn new(
        needs: &Arc<Needs>,
        job: &Job,
        start: AttemptStart,
        tell: impl Fn(AttemptId, AttemptNews) + Send + 'static,
    ) -> Self {
        let (commands, receiver) = unbounded_channel();
        if *job.state() == State::Canceling {
            let _ = commands.send(AttemptCommand::Cancel);
        }
        let _budget_watch = stop_when_spent(needs, job, &commands);
        let needs = Arc::clone(needs);
        let task = match start {
            AttemptStart::Keeper(start) => {
                spawn_owned(keeper::AttemptFollower::new(needs, job, start, receiver, tell).run())
            }
            AttemptStart::Host(subagent, workdir_spec) => spawn_owned(async move {
                let news = subagent::follow(&needs, &subagent, workdir_spec.as_deref(), receiver).await;
                tell(subagent.attempt, news);
            }),
        };
        Self { commands, _task: task, _budget_watch }
    }

    pub fn cancel(&self) {
        let _ = self.commands.send(AttemptCommand::Cancel);
    }

    pub fn steer(&self, id: String, text: String, reply: Reply<()>) {
        let _ = self.commands.send(AttemptCommand::Steer { id, text, reply });
    }
}

/// Has the attempt of `job` stopped once one of its budgets is reached. A keeper sees only its own attempt's spending,
/// and a subagent has no keeper.
fn stop_when_spent(
    needs: &Needs,
    job: &Job,
    commands: &UnboundedSender<AttemptCommand>,
) -> Option<AbortOnDropHandle<()>> {
    let binding = job.binding_budgets().to_vec();
    if binding.is_empty() {
        return None;
    }
    let (budgets, clock, commands) = (Arc::clone(&needs.budgets), Arc::clone(&needs.clock), commands.clone());
    Some(spawn_owned(async move {
        budgets.wait_until_reached(&binding, &*clock).await;
        let _ = commands.send(AttemptCommand::StopForBudget);
    }))
}
