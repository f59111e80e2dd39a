//! Keeps what is known of a Codex process's plan up to date: from its updates, and by asking where those fall short.

use laneway_core::{Event, Timestamp, model::QuotaReading, ports::driver::Link};
use serde_json::{Value, json};

use super::{
    limits::{AllLimits, Limits},
    message::{Envelope, parse},
};
use crate::drivers::warm::{JsonPipe, QUOTA_READ_TIMEOUT, QuotaAge, TurnIo};

/// The method, which also serves as the request's id.
const READ: &str = "account/rateLimits/read";

#[derive(Default)]
pub struct QuotaReader {
    known: QuotaReading,
    age: QuotaAge,
    is_awaited: bool,
    /// Whether an update has fallen short since the awaited reading was asked for.
    is_wanted_again: bool,
}

impl QuotaReader {
    pub fn new(model: Option<&str>) -> Self {
        Self { known: QuotaReading::empty(Timestamp(0)).adding_models(model), ..Self::default() }
    }

    pub async fn read(&mut self, pipe: &mut JsonPipe, link: &dyn Link) {
        if !self.age.is_stale() {
            return;
        }
        pipe.send(&self.request());
        self.age.renew();
        let reply = pipe.expect(|line| {
            let reply = serde_json::from_str(line).ok().filter(Self::is_reply)?;
            self.take_reply(&reply, link);
            Some(())
        });
        let _ = tokio::time::timeout(QUOTA_READ_TIMEOUT, reply).await;
    }

    pub fn is_reply(message: &Envelope<'_>) -> bool {
        message.method.is_none() && message.id.as_ref().is_some_and(|id| id == READ)
    }

    pub fn hear_reply(&mut self, reply: &Envelope<'_>, io: &mut TurnIo) {
        self.take_reply(reply, io.link);
        if std::mem::take(&mut self.is_wanted_again) {
            io.send(self.request());
        }
    }

    pub fn hear_update(&mut self, limits: Limits, at: Timestamp, io: &mut TurnIo) {
        let is_complete = limits.is_complete();
        self.report(limits.reading(at), io.link);
        if is_complete {
            self.age.renew();
        } else if self.is_awaited {
            self.is_wanted_again = true;
        } else if !self.known.is_empty() {
            // With an API key nothing is ever known, and asking would be of no use.
            io.send(self.request());
        }
    }

    /// Nobody reads a reply between turns, so the next prompt has to ask again.
    pub fn end_turn(&mut self) {
        if self.is_awaited {
            self.age = QuotaAge::default();
        }
        (self.is_awaited, self.is_wanted_again) = (false, false);
    }

    /// When the plan can be used again, if it is spent.
    pub fn spent_until(&self) -> Option<Timestamp> {
        self.known.spent_until(self.known.at)
    }

    fn request(&mut self) -> Value {
        self.is_awaited = true;
        json!({ "id": READ, "method": READ, "params": null })
    }

    fn take_reply(&mut self, reply: &Envelope<'_>, link: &dyn Link) {
        self.is_awaited = false;
        self.report(parse::<AllLimits>(reply.result).ok().and_then(|all| all.reading(crate::now())), link);
    }

    fn report(&mut self, reading: Option<QuotaReading>, link: &dyn Link) {
        if let Some(reading) = reading {
            self.known.merge(reading.clone(), reading.at);
            link.emit(Event::Quota { reading: reading.adding_models(&self.known.models) });
        }
    }
}
