//! The port for the config.

use std::sync::Arc;

use crate::{
    Result,
    base::ConfigError,
    model::{Config, Lane, LaneEdit, TierEdit},
};

/// The config file.
pub trait ConfigSource: Send + Sync {
    /// What the config says now. This is cheap while the file stays the same, and gives the same `Arc`.
    fn load(&self) -> Result<Arc<Config>, ConfigError>;

    /// Changes it, keeping its comments. `current` names the lanes to write out if it declares none yet.
    fn edit(&self, edit: &LaneEdit, current: &[Lane]) -> Result<()>;

    /// Changes the ladder under the key `workspace`, or else the common one. With `copy`, it changes a copy of
    /// that under this new key instead. Gives the tier's id.
    fn edit_ladder(&self, edit: &TierEdit, workspace: Option<&str>, copy: Option<&str>) -> Result<String>;
}
