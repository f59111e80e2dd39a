//! What an MCP host asks: the list of tools, and calls of them.

use std::{borrow::Cow, sync::Arc};

use laneway_binding::host::{Briefing, Caller, Catalogue, HostRequest, ToolCall, ToolReply};
use laneway_core::Error;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, ListToolsResult, PaginatedRequestParams, ProtocolVersion,
        ServerCapabilities, ServerConfig,
    },
    service::{NotificationContext, RequestContext},
};
use serde_json::{Value, json};

use super::{commands, consent, progress, session::Session, wire};
use crate::cli::{Daemon, Problem, jobs::request_id};

const INSTRUCTIONS: &str = "Laneway hands long tasks to other coding agents. Nothing can wake you here: a notice \
    comes with the reply to your next call of any of these tools. To wait for a job, delegate with `foreground`, or \
    call check_external_job with `wait`. Give `cwd` for work on this project. Cancelling a call leaves its job running.";

pub struct Server(pub Arc<Session>);

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build();
        wire::info(capabilities).with_instructions(INSTRUCTIONS)
    }

    /// Later versions let a server ask only inside a call, and a job can come to need consent at any time.
    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        ProtocolVersion::known_up_to(&ProtocolVersion::LATEST_WITH_INITIALIZE).into()
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        tokio::spawn(commands::obey(Arc::clone(&self.0), context.peer));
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
        let Some(reply) = wire::unless_cancelled(&call, work, progress::show(&self.0, &call)).await else {
            self.remind().await;
            return Ok(wire::result(ToolReply::refusal("cancelled"), Vec::new()));
        };
        let mut reply = reply.unwrap_or_else(ToolReply::refusal);
        reply.covers.take().into_iter().for_each(|id| self.0.notices.cover(id));
        if request.name == "supa_session" {
            let _ = call.peer.notify_tool_list_changed().await;
        }
        Ok(wire::result(reply, self.0.notices.take()))
    }
}

impl Server {
    async fn tools(&self) -> Result<ListToolsResult, Problem> {
        let mut daemon = self.0.daemon();
        let Catalogue { tools, scope } = daemon.send(&HostRequest::Catalogue, true).await?;
        let Briefing { role, .. } = daemon.send(&HostRequest::Briefing(self.0.caller.clone()), true).await?;
        Ok(wire::tools(
            tools.into_iter().filter(|tool| scope.includes(&self.0.caller) && tool.roles.contains(&role)),
        ))
    }

    /// Runs a tool. If that leaves a job held, the call stays open while the person is asked, and then goes on.
    async fn run(
        &self,
        name: &str,
        args: Value,
        call: &RequestContext<RoleServer>,
    ) -> Result<ToolReply, Problem> {
        let (mut daemon, caller) = (self.0.daemon(), self.0.caller_of(&call.meta));
        // The host may have listed the tools before the scope was narrowed.
        let Catalogue { scope, .. } = daemon.send(&HostRequest::Catalogue, true).await?;
        if !scope.includes(&caller) {
            return Ok("Not done: the config's `scope` leaves this session out".to_owned().into());
        }
        let mut reply = tool(&mut daemon, &caller, name, args).await?;
        if let Some(job) = reply.job.as_ref().filter(|_| consent::is_possible(&call.peer))
            && let Some(job) =
                consent::settled(&self.0, &mut daemon, job.id.parse().map_err(Error::from)?).await
        {
            reply.covers.into_iter().for_each(|id| self.0.notices.cover(id));
            let args = json!({ "job_id": job.id, "wait": job.foreground });
            let then = tool(&mut daemon, &caller, "check_external_job", args).await?;
            reply = ToolReply {
                text: format!("{}\n\nThat has been settled since.\n\n{}", reply.text, then.text),
                ..then
            };
        }
        Ok(reply)
    }

    /// A cancelled call may have left a job whose id the model never got.
    async fn remind(&self) {
        let rebrief = HostRequest::Rebrief { session: self.0.caller.session.clone() };
        if let Ok(Some(text)) = self.0.daemon().send(&rebrief, true).await {
            self.0.notices.add(request_id(), text);
        }
    }
}

async fn tool(daemon: &mut Daemon, caller: &Caller, name: &str, args: Value) -> Result<ToolReply, Problem> {
    let (name, caller, (messages, todos)) = (name.to_owned(), caller.clone(), Default::default());
    let call = ToolCall { name, args, request_id: request_id(), caller, messages, todos };
    daemon.send(&HostRequest::Tool(call), false).await
}
