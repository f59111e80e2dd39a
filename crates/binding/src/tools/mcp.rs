//! The tools as an MCP host is shown them: what each may do, and the words that are true only of DSH replaced.

use laneway_core::base::time::span;
use serde_json::Value;

use super::catalogue::WOKEN;
use crate::host::{Defaults, Tool};

/// What a call of a tool can do, by the furthest-reaching of its actions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Effects {
    /// It changes nothing.
    pub is_read_only: bool,
    /// It can remove or replace something.
    pub is_destructive: bool,
    /// The same call again changes nothing more.
    pub is_idempotent: bool,
    /// It can start a product, which reaches its vendor.
    pub is_open_world: bool,
}

/// The effects of the tool with this name.
pub fn effects(tool: &str) -> Effects {
    let (is_read_only, is_destructive, is_idempotent, is_open_world) = match tool {
        "check_external_job" | "supa_status" | "supa_stats" => (true, false, true, false),
        "supa_session" => (false, false, true, false),
        "supa_report" | "supa_context_request" => (false, false, false, false),
        "supa_stop" => (false, true, true, false),
        "supa_context" | "supa_inbox" | "supa_authority" => (false, true, false, false),
        "worker_config" => (false, true, true, true),
        // The others set a worker going.
        _ => (false, true, false, true),
    };
    Effects { is_read_only, is_destructive, is_idempotent, is_open_world }
}

/// `tool`, for a host with these `defaults` that cannot be woken, and shows us no subagents, messages or todos.
pub fn reword(mut tool: Tool, defaults: Defaults) -> Tool {
    tool.description =
        tool.description.replace(WOKEN, "Wait with check_external_job.").replace(", open todos", "");
    let wait = span(defaults.max_wait);
    let parameters = tool.parameters.get_mut("properties").and_then(Value::as_object_mut);
    for (name, schema) in parameters.into_iter().flatten() {
        schema["description"] = match (tool.name.as_str(), name.as_str()) {
            (_, "foreground") => format!("Wait for it, up to {wait}.").into(),
            (_, "wait") => format!("Wait until it ends or asks, up to {wait}.").into(),
            ("supa_spawn", "difficulty") => "1 to 10. Give it or route.".into(),
            ("supa_spawn", "transcript_messages") => "No effect here.".into(),
            ("supa_spawn", _) => continue,
            (_, "cwd") if defaults.works_in_workspace => {
                "Default: this project, if the lane sets none.".into()
            }
            (_, "cwd") => "Default: the lane's own, outside your project.".into(),
            ("supa_models", "kind") => "Only cli, with driver, runs here.".into(),
            _ => continue,
        };
    }
    tool
}
