//! An attempt that runs at a keeper, followed through lost connections and dead keepers.

use std::{collections::HashMap, sync::Arc, time::Duration};

use laneway_core::{
    AttemptId, Error, Event, Failure, FailureKind, Job, LaneId, ProductId, Result,
    base::id::fingerprint,
    model::{AttemptSummary, CallbackResponse, Ending, LedgerRequest, Note, Progress, Spending, Vars},
    ports::{
        KeeperConnection, LedgerPath,
        keeper_protocol::{Attempt, Reply, Request},
    },
};
use tokio::{
    sync::mpsc::UnboundedReceiver,
    task::JoinSet,
    time::{Instant, sleep_until, timeout},
};
use tracing::Instrument;

use super::{AttemptCommand, AttemptNews, not_running};
use crate::{lane::Needs, tree::registry};

/// How long news of a worker waits for more. A quick turn is over by then, and costs no commit for it.
const NEWS_DELAY: Duration = Duration::from_millis(100);
/// The pause before a keeper that could not be reached is tried again.
const RECONNECT: Duration = Duration::from_secs(2);
/// The pause grows with the outage, up to this.
const LONGEST_RECONNECT: Duration = Duration::from_secs(30);
/// How many connections in a row may end at once, without a word.
const SILENT_CONNECTIONS: usize = 5;
/// A connection that lasted this long was cut, and its keeper may be well.
const HEALTHY_LINK_AGE: Duration = Duration::from_secs(3);
/// How long a cancellation waits for a machine that cannot be reached.
const CANCEL_PATIENCE: Duration = Duration::from_mins(1);

pub(super) struct AttemptFollower<F> {
    needs: Arc<Needs>,
    id: AttemptId,
    lane: LaneId,
    product: ProductId,
    /// What the way to another machine needs of the job's environment.
    env: Vars,
    /// `None` for an attempt that an earlier actor started, and once another machine is known to have it. On this
    /// machine, a keeper that takes over from a dead one needs its secrets.
    start: Option<Box<Attempt>>,
    /// Since when its worker on this machine is known to run.
    running_since: Option<Instant>,
    /// Since when its keeper cannot be reached.
    outage: Option<Instant>,
    canceled: Option<Instant>,
    is_over_budget: bool,
    steers: HashMap<String, (String, registry::Reply<()>)>,
    commands: UnboundedReceiver<AttemptCommand>,
    ledger_requests: JoinSet<(u64, CallbackResponse)>,
    seen: u64,
    /// The sum of the milestones, which do not show what the attempt has spent.
    summary: AttemptSummary,
    /// What the keeper last said of that. It says so only of an attempt with a budget.
    spending: Spending,
    news_due: Option<Instant>,
    tell: F,
}

impl<F: Fn(AttemptId, AttemptNews)> AttemptFollower<F> {
    pub fn new(
        needs: Arc<Needs>,
        job: &Job,
        start: Option<Box<Attempt>>,
        commands: UnboundedReceiver<AttemptCommand>,
        tell: F,
    ) -> Self {
        let stored = job.spec().executor.machine().and_then(|_| needs.records.batch().environment(job).ok());
        Self {
            env: stored.unwrap_or_default().vars,
            needs,
            id: AttemptId { job: job.id, number: job.run().attempts },
            lane: job.queue().clone(),
            product: job.spec().executor.name(),
            start,
            running_since: None,
            outage: None,
            canceled: None,
            is_over_budget: false,
            steers: HashMap::new(),
            commands,
            ledger_requests: JoinSet::new(),
            seen: 0,
            summary: AttemptSummary::default(),
            spending: Spending::default(),
            news_due: None,
            tell,
        }
    }

    pub async fn run(mut self) {
        let span = tracing::error_span!("job", id = %self.id.job, attempt = self.id.number);
        let news = self.follow().instrument(span).await;
        for (_, (_, reply)) in self.steers.drain() {
            let _ = reply.send(Err(not_running(self.id.job)));
        }
        (self.tell)(self.id, news);
    }

    async fn follow(&mut self) -> AttemptNews {
        let mut may_have_begun = self.start.is_none();
        let mut silent = 0;
        let failure = loop {
            let mut line = match self.needs.keepers.connect(&self.lane, &self.product, &self.env).await {
                Ok(line) => line,
                Err(failure) if !may_have_begun => break failure,
                // The worker may be running, or have finished. Giving up would lose its result.
                Err(failure) => match self.pause_after(&failure).await {
                    Some(()) => continue,
                    None => return self.cut_short(Ending::Canceled, true),
                },
            };
            may_have_begun = true;
            if self.outage.take().is_some() {
                (self.tell)(self.id, AttemptNews::InReach);
            }
            let (seen, connected) = (self.seen, Instant::now());
            if let Some(news) = self.listen(line.as_mut()).await {
                line.release(self.needs.config.last_valid().map_or(0, |config| config.limits.warm_workers));
                return news;
            }
            silent = if self.seen == seen && connected.elapsed() < HEALTHY_LINK_AGE { silent + 1 } else { 0 };
            if silent == SILENT_CONNECTIONS {
                let message = "the lane's keeper keeps dying; see daemon.log in the home";
                break Failure::new(FailureKind::Interrupted, message);
            }
        };
        self.cut_short(Ending::Failed(failure), may_have_begun)
    }

    /// `None` means that the job has been cancelled.
    async fn pause_after(&mut self, failure: &Failure) -> Option<()> {
        // Each piece of news costs a commit.
        if self.outage.is_none() {
            tracing::warn!(kind = %failure.kind, "its keeper cannot be reached");
            self.summary.warn(&failure.message);
            (self.tell)(self.id, AttemptNews::Progress(self.known_so_far().into()));
            (self.tell)(self.id, AttemptNews::OutOfReach);
        }
        let outage = self.outage.get_or_insert_with(Instant::now).elapsed();
        let longest = if self.canceled.is_some() { RECONNECT } else { LONGEST_RECONNECT };
        match timeout((outage / 10).clamp(RECONNECT, longest), self.commands.recv()).await {
            Ok(Some(AttemptCommand::Steer { id, text, reply })) => _ = self.steers.insert(id, (text, reply)),
            Ok(Some(AttemptCommand::StopForBudget)) => self.is_over_budget = true,
            Ok(_) => drop(self.canceled.get_or_insert_with(Instant::now)),
            Err(_) => {}
        }
        let patience =
            if failure.kind == FailureKind::Unreachable { CANCEL_PATIENCE } else { Duration::ZERO };
        if self.canceled.is_none_or(|canceled| canceled.elapsed() < patience) {
            return Some(());
        }
        let text = "its worker could not be told to stop; that happens when its lane next gets through";
        self.summary.warn(text);
        None
    }

    fn cut_short(&self, ending: Ending, may_have_begun: bool) -> AttemptNews {
        let progress = if may_have_begun { Progress::Underway } else { Progress::Unsent };
        AttemptNews::cut_short(&self.needs, ending, AttemptSummary { progress, ..self.known_so_far() })
    }

    fn known_so_far(&self) -> AttemptSummary {
        let Spending { usage, rises } = self.spending.clone();
        AttemptSummary { usage, rises, ..self.summary.clone() }
    }

    /// `None` means that the connection ended first.
    async fn listen(&mut self, line: &mut dyn KeeperConnection) -> Option<AttemptNews> {
        let attempt = self.id;
        line.send(self.start.clone().map_or(Request::Events { attempt, after: self.seen }, Request::Start));
        if self.canceled.is_some() {
            line.send(Request::Cancel { attempt });
        }
        if self.is_over_budget {
            line.send(Request::StopForBudget { attempt });
        }
        for (id, (text, _)) in &self.steers {
            line.send(Request::Steer { attempt, id: id.clone(), text: text.clone() });
        }
        loop {
            let news_due = self.news_due;
            tokio::select! {
                reply = line.receive() => if let Some(news) = self.take_news(reply?) {
                    return Some(news);
                },
                Some(command) = self.commands.recv() => line.send(match command {
                    AttemptCommand::Cancel => {
                        self.canceled.get_or_insert_with(Instant::now);
                        Request::Cancel { attempt }
                    }
                    AttemptCommand::StopForBudget => {
                        self.is_over_budget = true;
                        Request::StopForBudget { attempt }
                    }
                    AttemptCommand::Steer { id, text, reply } => {
                        self.steers.insert(id.clone(), (text.clone(), reply));
                        Request::Steer { attempt, id, text }
                    }
                }),
                Some(Ok((id, response))) = self.ledger_requests.join_next() => {
                    line.send(Request::LedgerReply { attempt, id, response });
                }
                () = async { sleep_until(news_due.unwrap_or_else(Instant::now)).await }, if news_due.is_some() => {
                    self.news_due = None;
                    (self.tell)(attempt, AttemptNews::Progress(self.known_so_far().into()));
                }
            }
        }
    }

    fn note_seen(&mut self, seq: u64) {
        self.seen = seq;
        match self.product.machine() {
            Some(_) => self.start = None,
            None => drop(self.running_since.get_or_insert_with(Instant::now)),
        }
    }

    fn take_news(&mut self, reply: Reply) -> Option<AttemptNews> {
        match reply {
            Reply::Event(entry) => match entry.event {
                Event::End(mut end) => {
                    // A keeper that was frozen logged nothing, while its worker used up the job's time.
                    if matches!(&end.ending, Ending::Failed(failure) if failure.kind == FailureKind::Interrupted)
                    {
                        let worked = self.running_since.map(|since| since.elapsed()).unwrap_or_default();
                        end.summary.worked = end.summary.worked.max(worked);
                    }
                    return Some(AttemptNews::Ended(end, entry.at));
                }
                // A start that is sent again has the keeper repeat every milestone.
                _ if entry.seq <= self.seen => {}
                ref event if event.is_callback() => {
                    self.note_seen(entry.seq);
                    (self.tell)(self.id, AttemptNews::Callback(entry.into()));
                }
                event => {
                    self.note_seen(entry.seq);
                    self.summary.absorb(&event);
                    self.news_due.get_or_insert_with(|| Instant::now() + NEWS_DELAY);
                }
            },
            Reply::Unknown => return Some(AttemptNews::NeverBegun),
            Reply::Steered { id, result } => {
                let (_, reply) = self.steers.remove(&id)?;
                let _ =
                    reply.send(result.map_err(|refusal| Error::CannotSteer { job: self.id.job, refusal }));
            }
            Reply::Ledger { id, ledger_request } => {
                let (needs, attempt) = (Arc::clone(&self.needs), self.id);
                self.ledger_requests.spawn(async move {
                    let done = serve_ledger(&needs, attempt, id, ledger_request).await;
                    (id, done.map_err(|error| error.to_string()))
                });
            }
            Reply::Spent(spending) => {
                self.spending = spending;
                self.news_due = Some(Instant::now());
            }
            Reply::Busy => {}
        }
        None
    }
}

/// Does what the worker of `attempt` wants of the ledger with its request numbered `id`, and gives what it reads next.
async fn serve_ledger(needs: &Needs, attempt: AttemptId, id: u64, request: LedgerRequest) -> Result<String> {
    let (config, job) = (needs.config.last_valid()?, needs.records.job(attempt.job)?.ok_or(Error::Stopped)?);
    let file = LedgerPath::new(&config, job.ledger_workspace(&request, &config.supa)?);
    match request {
        LedgerRequest::Write(draft) => {
            let request = fingerprint([format!("{attempt}.{id}")]);
            let note = Note::new(&draft, &job.id.to_string(), &request, needs.clock.now())?;
            Ok(format!("Written as {}.", needs.ledgers.write(&file, note, &draft.replaces).await?))
        }
        LedgerRequest::Show(query, layout) => Ok(needs.ledgers.find(&file, query).await?.render(layout)),
    }
}
