//! What a session is told, and its person asked, about its jobs.

use super::Consent;
use crate::{JobId, ProductId, Status};
use serde::{Deserialize, Serialize};

/// News, kept in its owner's inbox until a host has taken it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    /// An id that is the same for every delivery, and unlike that of any other notice in any home.
    pub id: String,
    /// The session that the notice is for.
    pub owner: String,
    /// The notice's place in the inbox.
    pub seq: u64,
    /// The job that the notice is about, with its status then.
    pub job: Option<(JobId, Status)>,
    /// One short line.
    pub summary: String,
    /// What the session's model reads.
    pub text: String,
}

/// A yes-or-no question that only a person may answer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ConsentQuestion {
    /// The job that waits for it.
    pub job: JobId,
    /// What a yes allows.
    pub consent: Consent,
    /// The product that the question is about. A routed job can move to another while the question is open.
    pub product: ProductId,
    /// The question, with the real numbers.
    pub text: String,
}
