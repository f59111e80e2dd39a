//! Where a request comes from.

use super::Vars;
use crate::base::Caller;
use std::{path::PathBuf, sync::Arc};

/// Where a request comes from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Origin {
    /// Who makes it.
    pub caller: Caller,
    /// What the request's relative paths start from.
    pub cwd: PathBuf,
    /// The host's whole environment, secrets included.
    pub env: Arc<Vars>,
    /// Makes the request safe to repeat: with the same id, it has its effect once.
    pub request_id: Option<String>,
}

impl Origin {
    /// The origin of a person in the directory `cwd`.
    pub fn person(cwd: PathBuf, env: Arc<Vars>) -> Self {
        Self { caller: Caller::Person, cwd, env, request_id: None }
    }
}
