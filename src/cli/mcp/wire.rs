//! Our tools and replies in MCP's terms.

use laneway_binding::host::{self, ToolReply};
use rmcp::{
    RoleServer,
    model::{
        CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult, ServerCapabilities,
        ServerConfig, Tool,
    },
    service::RequestContext,
};

pub fn info(capabilities: ServerCapabilities) -> ServerConfig {
    ServerConfig::new(capabilities)
        .with_server_info(Implementation::new("laneway", env!("CARGO_PKG_VERSION")))
}

pub fn tools(tools: impl IntoIterator<Item = host::Tool>) -> ListToolsResult {
    let tool =
        |tool: host::Tool| Tool::new(tool.name, tool.description, rmcp::model::object(tool.parameters));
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
