//! What an MCP host asks: the list of tools, and calls of them.

use std::{borrow::Cow, sync::Arc, time::Duration};

use laneway_binding::{
    host::{CallTool, Catalogue, GetCatalogue, ToolReply},
    protocol::OnBehalfOf,
};
use laneway_core::{
    api::{GetSessionSetup, Rebrief},
    base::caller,
};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, ListToolsResult, PaginatedRequestParams, ProtocolVersion,
        ServerCapabilities, ServerConfig,
    },
    service::{NotificationContext, RequestContext},
};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout};

use super::{commands, consent, convert, overdue_calls, progress, session::Session};
use crate::cli::{CommandResult, DaemonClient, daemon_client::unique_id};

const INSTRUCTIONS: &str = "Laneway hands long tasks to other coding agents. Nothing can wake you here: a notice \
    comes with the reply to your next call of any of these tools. To wait for a job, delegate with `foreground`, or \
    call check_external_job with `wait`, and again if the job outlasts the call. Cancelling a call leaves its job running.";
const INSPECT_TOOL: &str = "check_external_job";
/// How long the daemon has, after a wait is over, to reply with the job as it stands.
const GRACE: Duration = Duration::from_secs(5);

pub struct Server(pub Arc<Session>);

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build();
        convert::info(capabilities).with_instructions(INSTRUCTIONS)
    }

    /// Later versions let a server ask only inside a call, and a job can come to need consent at any time.
    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        ProtocolVersion::known_up_to(&ProtocolVersion::LATEST_WITH_INITIALIZE).into()
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        tokio::spawn(commands::stay_attached(Arc::clone(&self.0), context.peer));
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        self.tools().await.map_err(|problem| ErrorData::internal_error(problem.to_string(), None))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        call: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let work = self.run(&request.name, request.arguments.into(), &call);
        let Some(mut reply) = convert::unless_cancelled(&call, work, progress::show(&self.0, &call)).await
        else {
            self.queue_rebrief().await;
            return Ok(convert::result(ToolReply::refusal("cancelled"), Vec::new()));
        };
        if request.name == "supa_session" {
            let _ = call.peer.notify_tool_list_changed().await;
        }
        let notices = self.0.notices.take(call.id, reply.covered_notice.take());
        Ok(convert::result(reply, notices))
    }
}

impl Server {
    async fn tools(&self) -> CommandResult<ListToolsResult> {
        let mut daemon = self.0.daemon();
        let Catalogue { tools, .. } = daemon.send(GetCatalogue {}, None, true).await?;
        let setup =
            daemon.send(GetSessionSetup {}, Some(OnBehalfOf::Session(self.0.caller.clone())), true).await?;
        let tools =
            tools.into_iter().filter(|tool| !setup.is_out_of_scope && tool.roles.contains(&setup.role));
        Ok(convert::tools(tools.map(|tool| convert::reword(tool, &self.0))))
    }

    /// Runs a tool, and replies before the host gives up on it, whatever the tool is waiting for.
    async fn run(&self, name: &str, args: Value, request: &RequestContext<RoleServer>) -> ToolReply {
        let job = args["job_id"].as_str().and_then(|id| id.parse().ok());
        let call = Call {
            session: Arc::clone(&self.0),
            daemon: self.0.daemon(),
            caller: self.0.caller_of(&request.meta),
            can_ask: consent::is_possible(&request.peer),
            started: Instant::now(),
        };
        let waits = name == INSPECT_TOOL && args["wait"] == true;
        if waits && timeout(call.time_left(), self.0.overdue_calls.wait(job)).await.is_err() {
            return "Your earlier call still goes on. Call this again to wait for it.".to_owned().into();
        }
        let (limit, tool) = (call.time_left().saturating_add(GRACE), name.to_owned());
        let mut work =
            Box::pin(async move { call.run(&tool, args).await.unwrap_or_else(ToolReply::refusal) });
        let reply = timeout(limit, &mut work).await;
        reply.unwrap_or_else(|_| overdue_calls::continue_in_background(Arc::clone(&self.0), name, job, work))
    }

    /// A cancelled call may have left a job whose id the model never got.
    async fn queue_rebrief(&self) {
        let rebrief = Rebrief { session: self.0.caller.id.clone() };
        if let Ok(Some(text)) = self.0.daemon().send(rebrief, None, true).await {
            self.0.notices.add_or_replace(unique_id(), text);
        }
    }
}

/// One call of a tool. It holds all that it needs, since it may outlive its request.
struct Call {
    session: Arc<Session>,
    daemon: DaemonClient,
    caller: caller::Session,
    /// Whether the host can put a question to its person.
    can_ask: bool,
    started: Instant,
}

impl Call {
    /// If the tool leaves a job held, the call stays open while the person is asked, and then goes on.
    async fn run(mut self, name: &str, args: Value) -> CommandResult<ToolReply> {
        let reply = self.tool(name, args).await?;
        let Some(job) = reply.job.as_ref().filter(|_| self.can_ask) else { return Ok(reply) };
        let (job, time_left) = (job.id, self.time_left());
        let settled = consent::await_consent(&self.session, &mut self.daemon, job);
        let Ok(Some(job)) = timeout(time_left, settled).await else { return Ok(reply) };
        if let Some(id) = reply.covered_notice {
            self.session.notices.discard(id);
        }
        let then = self.tool(INSPECT_TOOL, json!({ "job_id": job.id, "wait": job.foreground })).await?;
        let text = format!("{}\n\nThat has been settled since.\n\n{}", reply.text, then.text);
        Ok(ToolReply { text, ..then })
    }

    async fn tool(&mut self, name: &str, args: Value) -> CommandResult<ToolReply> {
        let (name, max_wait) = (name.to_owned(), Some(self.time_left()));
        let call = CallTool { name, args, messages: Vec::new(), todos: Vec::new(), max_wait };
        self.daemon.send(call, Some(OnBehalfOf::Session(self.caller.clone())), false).await
    }

    fn time_left(&self) -> Duration {
        self.session.max_wait.saturating_sub(self.started.elapsed())
    }
}
