//! A keeper's one connection. A new one replaces the old, so a dead supervisor's last words cannot
//! overtake its successor's.

use std::{collections::VecDeque, mem::discriminant, pin::pin};

use laneway_core::{
    AttemptId, Entry, Event,
    base::SteerRefusal,
    model::Spending,
    ports::keeper_protocol::{Reply, Request},
};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

/// One end of a connection.
pub(crate) struct Channel<Out, In> {
    pub sender: UnboundedSender<Out>,
    pub receiver: UnboundedReceiver<In>,
}

pub(crate) type KeeperEnd = Channel<Reply, Request>;
pub(crate) type SupervisorEnd = Channel<Request, Reply>;

pub(crate) fn channels<A, B>() -> (Channel<A, B>, Channel<B, A>) {
    let ((a_sender, a_receiver), (b_sender, b_receiver)) = (unbounded_channel(), unbounded_channel());
    (Channel { sender: a_sender, receiver: b_receiver }, Channel { sender: b_sender, receiver: a_receiver })
}

pub(super) struct SupervisorConnection {
    arrivals: UnboundedReceiver<KeeperEnd>,
    current: Option<KeeperEnd>,
    /// Requests that came too early, and are given out again first.
    deferred: VecDeque<Request>,
    /// Whether the current connection has asked about an attempt that has not ended.
    awaited: bool,
    /// Whether the keeper has been asked to end, and has had no attempt since.
    pub retiring: bool,
    /// The running attempt's milestones that still matter, for a supervisor that comes late.
    milestones: Vec<Entry>,
    /// What the running attempt has spent, if it has an allowance.
    spending: Option<Spending>,
}

impl SupervisorConnection {
    pub fn new() -> (UnboundedSender<KeeperEnd>, Self) {
        let (incoming, arrivals) = unbounded_channel();
        let (current, deferred, milestones, spending) = Default::default();
        (
            incoming,
            Self { arrivals, current, deferred, milestones, spending, awaited: false, retiring: false },
        )
    }

    /// The next request. Safe to use in `select!`.
    pub async fn next(&mut self) -> Request {
        if let Some(request) = self.deferred.pop_front() {
            return request;
        }
        loop {
            let request = async { self.current.as_mut()?.receiver.recv().await };
            tokio::select! {
                biased;
                Some(arrival) = self.arrivals.recv() => (self.current, self.awaited) = (Some(arrival), false),
                Some(request) = request => {
                    match request {
                        Request::Start(_) | Request::Events { .. } => (self.awaited, self.retiring) = (true, false),
                        Request::Retire => self.retiring = true,
                        Request::Steer { .. }
                        | Request::Cancel { .. }
                        | Request::StopForBudget { .. }
                        | Request::LedgerReply { .. } => {}
                    }
                    return request;
                }
                else => std::future::pending().await,
            }
        }
    }

    /// Answers requests until `work` is done. `None` means that the attempt `ours` was cancelled first. Steering
    /// messages and stops for a budget have no effect, unless there is a turn to come for which they are kept in
    /// `for_turn`.
    pub async fn serve_until<T>(
        &mut self,
        ours: AttemptId,
        mut for_turn: Option<&mut Vec<Request>>,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        let mut work = pin!(work);
        loop {
            let request = tokio::select! {
                biased;
                request = self.next() => request,
                done = &mut work => return Some(done),
            };
            match (request, &mut for_turn) {
                (Request::Start(attempt), _) if attempt.id == ours => self.catch_up(0),
                (Request::Events { attempt, after }, _) if attempt == ours => self.catch_up(after),
                (Request::Start(_) | Request::Events { .. }, _) => {
                    self.hang_up();
                    return None;
                }
                (Request::Cancel { attempt }, _) if attempt == ours => return None,
                (it @ (Request::Steer { .. } | Request::StopForBudget { .. }), Some(kept)) => kept.push(it),
                (Request::Steer { id, .. }, None) => self.refuse_steer(id),
                (Request::Retire, _) => self.reply(Reply::Busy),
                _ => {}
            }
        }
    }

    /// Says that no turn is running which could take the steering message `id`.
    pub fn refuse_steer(&self, id: String) {
        self.reply(Reply::Steered { id, result: Err(SteerRefusal::NotRunning) });
    }

    pub fn reply(&self, reply: Reply) {
        if let Some(current) = &self.current {
            let _ = current.sender.send(reply);
        }
    }

    /// Has `requests` come again, for whoever listens next.
    pub fn defer(&mut self, requests: Vec<Request>) {
        self.deferred.extend(requests);
    }

    pub fn hang_up(&mut self) {
        self.current = None;
    }

    pub fn announce(&mut self, milestone: Entry) {
        if self.awaited {
            self.reply(Reply::Event(milestone.clone()));
        }
        self.milestones.retain(|earlier| !supersedes(&milestone.event, &earlier.event));
        self.milestones.push(milestone);
    }

    /// Tells the supervisor what the attempt has spent, if that has changed.
    pub fn announce_spending(&mut self, spending: Spending) {
        if self.spending.as_ref() != Some(&spending) && self.awaited {
            self.reply(Reply::Spent(spending.clone()));
        }
        self.spending = Some(spending);
    }

    pub fn catch_up(&self, after: u64) {
        if let Some(spending) = &self.spending {
            self.reply(Reply::Spent(spending.clone()));
        }
        let missed = self.milestones.iter().filter(|entry| entry.seq > after);
        missed.for_each(|entry| self.reply(Reply::Event(entry.clone())));
    }

    pub fn announce_end(&mut self, end: Entry) {
        self.milestones.clear();
        self.spending = None;
        if std::mem::take(&mut self.awaited) {
            self.reply(Reply::Event(end));
        }
    }

    pub fn is_awaited(&self) -> bool {
        self.awaited && self.current.as_ref().is_some_and(|current| !current.sender.is_closed())
    }
}

fn supersedes(later: &Event, earlier: &Event) -> bool {
    match (later, earlier) {
        (Event::Report(_), _) => false,
        (Event::Answer { .. }, Event::Question(_)) => true,
        _ => discriminant(later) == discriminant(earlier),
    }
}
