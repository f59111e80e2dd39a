//! The config as it is now, or as it last was without a mistake.

use std::sync::Arc;

use laneway_core::{base::ConfigError, model::Config, ports::ConfigSource};
use parking_lot::Mutex;

pub(crate) struct CurrentConfig {
    pub file: Arc<dyn ConfigSource>,
    last_good: Mutex<Option<Arc<Config>>>,
}

impl CurrentConfig {
    pub fn new(file: Arc<dyn ConfigSource>) -> Self {
        Self { file, last_good: Mutex::default() }
    }

    /// The config, for a new request.
    pub fn load(&self) -> Result<Arc<Config>, ConfigError> {
        self.file.load().inspect(|config| *self.last_good.lock() = Some(Arc::clone(config)))
    }

    /// The config, for work that was accepted already and should not stop for a half-made edit.
    pub fn last_valid(&self) -> Result<Arc<Config>, ConfigError> {
        self.load().or_else(|error| self.last_good.lock().clone().ok_or(error))
    }

    /// Whether a person wants notices.
    pub fn has_notify(&self) -> bool {
        self.last_valid().is_ok_and(|config| config.notify.is_some())
    }
}
