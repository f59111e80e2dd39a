//! Our tools and replies in MCP's terms.

use laneway_binding::{
    client::mcp,
    host::{self, ToolReply},
};
use rmcp::{
    RoleServer,
    model::{
        CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult, ServerCapabilities,
        ServerConfig, Tool, ToolAnnotations,
    },
    service::RequestContext,
};

pub fn info(capabilities: ServerCapabilities) -> ServerConfig {
    ServerConfig::new(capabilities)
        .with_server_info(Implementation::new("laneway", env!("CARGO_PKG_VERSION")))
}

pub fn tools(tools: impl IntoIterator<Item = host::Tool>) -> ListToolsResult {
    let tool = |tool: host::Tool| {
        let effects = mcp::effects(&tool.name);
        let annotations = ToolAnnotations::new()
            .read_only(effects.is_read_only)
            .destructive(effects.is_destructive)
            .idempotent(effects.is_idempotent)
            .open_world(effects.is_open_world);
        Tool::new(tool.name, tool.description, rmcp::model::object(tool.parameters)).annotate(annotations)
    };
    ListToolsResult::with_all_items(tools.into_iter().map(tool).collect())
}

/// A reply, with each of `more` as a block of its own.
pub fn result(reply: ToolReply, more: Vec<String>) -> CallToolResponse {
    let make = if reply.is_refusal() { CallToolResult::error } else { CallToolResult::success };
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
