//! The port through which a person is told.

use async_trait::async_trait;

use crate::model::{DeliveryError, NotifyTarget, PersonNotice};

/// Delivers a person's notices.
#[async_trait]
pub trait Notifier: Send + Sync {
    /// Tries once to give `notice` to `target`. Dropping the future ends the try, with any process that it started.
    async fn deliver(&self, target: &NotifyTarget, notice: &PersonNotice) -> Result<(), DeliveryError>;
}
