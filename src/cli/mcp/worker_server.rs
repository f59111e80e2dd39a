//! A worker's own MCP server. It knows a token and its keeper's socket, and nothing of the daemon.

use std::time::Duration;

use laneway_adapters::keeper::callback_server;
use laneway_binding::{host::ToolReply, tools::worker};
use laneway_core::model::Vars;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, ListToolsResult, PaginatedRequestParams, ServerCapabilities,
        ServerConfig,
    },
    service::RequestContext,
};

use super::{convert, progress::Progress};

const HEARTBEAT: Duration = Duration::from_secs(10);

pub struct WorkerServer(pub Vars);

impl ServerHandler for WorkerServer {
    fn get_info(&self) -> ServerConfig {
        convert::info(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(convert::tools(worker::tools()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        call: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let work = async {
            let callback = worker::callback(&request.name, request.arguments.into());
            callback_server::call(&self.0, callback.map_err(|error| error.to_string())?).await
        };
        let heartbeat = async {
            let mut progress = Progress::of(&call)?;
            loop {
                tokio::time::sleep(HEARTBEAT).await;
                progress.tell("waiting for the job's owner".into()).await?;
            }
        };
        let response =
            convert::unless_cancelled(&call, work, heartbeat).await.unwrap_or(Err("cancelled".into()));
        Ok(convert::result(response.map_or_else(ToolReply::refusal, ToolReply::from), Vec::new()))
    }
}
