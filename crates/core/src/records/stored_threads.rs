//! The threads of products that remember nothing themselves.

use super::{Batch, Result, keys::*, under};
use crate::{base::limits, model::Exchange, ports::Direction};

impl Batch {
    /// The newest exchanges of a thread, oldest first: more than any model takes, if it has that many.
    pub fn history(&self, session: &str) -> Result<Vec<Exchange>> {
        let (mut history, mut bytes) = (Vec::new(), 0);
        for index in (0..self.history_len(session)?).rev() {
            let Some(exchange) = self.get::<Exchange>(&exchange_key(session, index))? else { continue };
            bytes += exchange.prompt.len() + exchange.answer.len();
            history.push(exchange);
            if bytes > limits::HISTORY_BYTES {
                break;
            }
        }
        history.reverse();
        Ok(history)
    }

    /// Adds an exchange to the end of a thread.
    pub fn push_exchange(&mut self, session: &str, exchange: &Exchange) -> Result<()> {
        self.put(exchange_key(session, self.history_len(session)?), exchange);
        Ok(())
    }

    /// Forgets a thread, if it is one that is kept here.
    pub fn remove_history(&mut self, session: &str) -> Result<()> {
        (0..self.history_len(session)?).for_each(|index| self.remove(exchange_key(session, index)));
        Ok(())
    }

    fn history_len(&self, session: &str) -> Result<u64> {
        let stored = self.records.scan(under(&owner_prefix("history", session)), Direction::Backward, 1)?;
        let last = stored.first().and_then(|(key, _)| key.rsplit('/').next()?.parse::<u64>().ok());
        let mut len = last.map_or(0, |last| last + 1);
        while self.is_pending(&exchange_key(session, len)) {
            len += 1;
        }
        Ok(len)
    }
}
