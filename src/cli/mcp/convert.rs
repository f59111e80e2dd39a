//! Our tools and replies in MCP's terms.

use laneway_binding::{
    host::{self, ToolReply},
    tools::NO_POLLING_ADVICE,
};
use laneway_core::base::time::duration_text;
use rmcp::{
    RoleServer,
    model::{
        CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult, ServerCapabilities,
        ServerConfig, Tool, ToolAnnotations,
    },
    service::RequestContext,
};
use serde_json::Value;

use super::session::Session;

pub fn info(capabilities: ServerCapabilities) -> ServerConfig {
    ServerConfig::new(capabilities)
        .with_server_info(Implementation::new("laneway", env!("CARGO_PKG_VERSION")))
}

pub fn tools(tools: impl IntoIterator<Item = host::Tool>) -> ListToolsResult {
    let tool = |tool: host::Tool| {
        let annotations = annotations(&tool.name);
        Tool::new(tool.name, tool.description, rmcp::model::object(tool.parameters)).annotate(annotations)
    };
    ListToolsResult::with_all_items(tools.into_iter().map(tool).collect())
}

/// What a call of a tool can do, by the furthest-reaching of its actions. The world is open to one that can start a
/// product, which reaches its vendor.
fn annotations(tool: &str) -> ToolAnnotations {
    let (read_only, destructive, idempotent, open_world) = match tool {
        "check_external_job" | "supa_status" | "supa_stats" => (true, false, true, false),
        "supa_session" => (false, false, true, false),
        "supa_report" | "supa_context_request" => (false, false, false, false),
        "supa_stop" => (false, true, true, false),
        "supa_context" | "supa_inbox" | "supa_authority" => (false, true, false, false),
        "worker_config" => (false, true, true, true),
        // The others set a worker going.
        _ => (false, true, false, true),
    };
    let annotations = ToolAnnotations::new().read_only(read_only).destructive(destructive);
    annotations.idempotent(idempotent).open_world(open_world)
}

/// `tool`, for a host that cannot be woken, and shows us no subagents, messages or todos.
pub fn reword(mut tool: host::Tool, session: &Session) -> host::Tool {
    let description = tool.description.replace(NO_POLLING_ADVICE, "Wait with check_external_job.");
    tool.description = description.replace(", open todos", "");
    let wait = duration_text(session.max_wait);
    let parameters = tool.parameters.get_mut("properties").and_then(Value::as_object_mut);
    for (name, schema) in parameters.into_iter().flatten() {
        schema["description"] = match (tool.name.as_str(), name.as_str()) {
            (_, "foreground") => format!("Wait for it, up to {wait}.").into(),
            (_, "wait") => format!("Wait until it ends or asks, up to {wait}.").into(),
            ("supa_spawn", "difficulty") => "1 to 10. Give it or route.".into(),
            ("supa_spawn", "transcript_messages") => "No effect here.".into(),
            ("supa_spawn", _) => continue,
            (_, "cwd") if session.caller.is_default_cwd => {
                "Default: this project, if the lane sets none.".into()
            }
            (_, "cwd") => "Default: the lane's own, outside your project.".into(),
            ("supa_models", "kind") => "Only cli, with driver, runs here.".into(),
            _ => continue,
        };
    }
    tool
}

/// A reply, with each of `more` as a block of its own.
pub fn result(reply: ToolReply, more: Vec<String>) -> CallToolResponse {
    let make = if reply.refused { CallToolResult::error } else { CallToolResult::success };
    make([reply.text].into_iter().chain(more).map(ContentBlock::text).collect()).into()
}

/// The result of `work`, unless the client cancels the call first. `progress` runs beside it.
pub async fn unless_cancelled<T>(
    call: &RequestContext<RoleServer>,
    work: impl Future<Output = T>,
    progress: impl Future<Output = Option<std::convert::Infallible>>,
) -> Option<T> {
    tokio::select! {
        biased;
        () = call.ct.cancelled() => None,
        done = work => Some(done),
        Some(never) = progress => match never {},
    }
}
