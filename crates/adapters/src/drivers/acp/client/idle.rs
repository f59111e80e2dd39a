//! What an agent's lines mean between jobs.

use agent_client_protocol::v1::schema::{ContentBlock, SessionNotification, SessionUpdate};

use super::rpc::Incoming;
use crate::drivers::warm::IdleViolation;

/// The protocol has no message for the start of a turn, so the model's first words stand for it.
pub fn idle_violation(line: &str) -> Option<IdleViolation> {
    let params = match Incoming::parse(line)? {
        Incoming::Request { .. } => return Some(IdleViolation::Request),
        Incoming::Notification { params, .. } => params,
        Incoming::Reply { .. } => return None,
    };
    match serde_json::from_str::<SessionNotification>(params).ok()?.update {
        SessionUpdate::ToolCall(_) => Some(IdleViolation::ToolCall),
        SessionUpdate::AgentMessageChunk(chunk) | SessionUpdate::AgentThoughtChunk(chunk) => {
            // Qwen sends its counts of tokens with an empty text.
            let is_blank = matches!(chunk.content, ContentBlock::Text(it) if it.text.trim().is_empty());
            (!is_blank).then_some(IdleViolation::Turn)
        }
        _ => None,
    }
}
