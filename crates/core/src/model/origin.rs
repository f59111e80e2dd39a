//! Where a request comes from.

use std::path::PathBuf;

use super::environment::Vars;
use crate::base::caller::Caller;

/// Where a request comes from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Origin {
    /// Who makes it.
    pub caller: Caller,
    /// What its relative paths start from.
    pub cwd: PathBuf,
    /// The host's whole environment, secrets included.
    pub env: std::sync::Arc<Vars>,
}
