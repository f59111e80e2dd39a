//! The notices that wait to be delivered to a person.

use super::{Batch, Records, Result};
use crate::model::{DeliveryFailures, OutgoingNotice};

const FAILURES_KEY: &str = "undelivered";

impl Records {
    /// The notice that is due first.
    pub fn next_outgoing(&self) -> Result<Option<OutgoingNotice>> {
        Ok(self.first("outbox/", 1)?.pop())
    }

    /// The tries that have failed since a notice was last delivered, if any have.
    pub fn delivery_failures(&self) -> Result<Option<DeliveryFailures>> {
        self.get(FAILURES_KEY)
    }
}

impl Batch {
    /// Adds a notice to the outbox.
    pub fn put_outgoing(&mut self, outgoing: &OutgoingNotice) {
        self.put(outgoing_key(outgoing), outgoing);
        self.note_sequence(outgoing.seq);
    }

    /// Takes a notice out of the outbox.
    pub fn remove_outgoing(&mut self, outgoing: &OutgoingNotice) {
        self.remove(outgoing_key(outgoing));
    }

    /// Stores the tries that have failed since a notice was last delivered.
    pub fn put_delivery_failures(&mut self, failures: &DeliveryFailures) {
        self.put(FAILURES_KEY.into(), failures);
    }

    /// Forgets the tries that have failed.
    pub fn remove_delivery_failures(&mut self) {
        self.remove(FAILURES_KEY.into());
    }
}

fn outgoing_key(outgoing: &OutgoingNotice) -> String {
    format!("outbox/{:020}/{:020}", outgoing.due_at.0, outgoing.seq)
}
