//! One turn with an ACP agent. A steer that cannot join the agent's turn starts another, within the same turn protocol.

use std::{collections::BTreeMap, mem};

use agent_client_protocol::{
    JsonRpcMessage,
    v1::schema::{
        self, CancelNotification, ContentBlock, Error, PermissionOptionId, PermissionOptionKind,
        PromptRequest, PromptResponse, RequestPermissionOutcome, RequestPermissionRequest,
        RequestPermissionResponse, SelectedPermissionOutcome, SessionNotification, SessionUpdate, StopReason,
        ToolCallUpdate,
    },
};
use laneway_core::{Authority, Event, Failure, FailureKind, model::Turn};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Acp,
    calls::OpenCalls,
    failure,
    rpc::{self, Incoming},
    steering,
    text_chunks::{ChunkKind, TextChunks},
};
use crate::drivers::warm::{TurnIo, TurnProtocol, with_login_advice};

/// Some agents take a refusal for a person's wish to stop, and end their turn.
const CONTINUE_AFTER_REFUSAL: &str = "That call was refused because it is beyond this job's authority; nobody asked you to stop. \
    Do not try to get around it. Go on with the rest of the task, and say in your answer what you could not do.";
/// How often one job is told so.
const MAX_CONTINUES: u32 = 8;

pub struct AcpTurn<'a> {
    acp: &'a mut Acp,
    turn: &'a Turn,
    /// The request of the prompt that is running.
    prompt: Option<u64>,
    /// Steers that the agent has not answered for, by request, and those that wait for a chance.
    unanswered_steers: BTreeMap<u64, String>,
    waiting: Vec<String>,
    chunks: TextChunks,
    calls: OpenCalls,
    /// Whether the running prompt has had any tool call, and a refused one.
    has_called: bool,
    was_refused: bool,
    continues: u32,
    is_interrupted: bool,
    failure: Option<Failure>,
}

impl<'a> AcpTurn<'a> {
    pub fn begin(acp: &'a mut Acp, turn: &'a Turn, prompt: Vec<ContentBlock>, io: &mut TurnIo) -> Self {
        let mut protocol = Self {
            acp,
            turn,
            prompt: None,
            unanswered_steers: BTreeMap::new(),
            waiting: Vec::new(),
            chunks: TextChunks::default(),
            calls: OpenCalls::default(),
            has_called: false,
            was_refused: false,
            continues: 0,
            is_interrupted: false,
            failure: None,
        };
        protocol.say(prompt, io);
        protocol
    }

    fn say(&mut self, prompt: Vec<ContentBlock>, io: &mut TurnIo) {
        let request = PromptRequest::new(self.acp.session.clone(), prompt);
        self.prompt = Some(self.request(request.method(), &request, io));
        (self.has_called, self.was_refused) = (false, false);
        self.chunks.keep_in_answer(io);
    }

    fn request(&mut self, method: &str, params: impl Serialize, io: &mut TurnIo) -> u64 {
        self.acp.requests += 1;
        io.send(rpc::request(self.acp.requests, method, params));
        self.acp.requests
    }

    /// Sends the steers that no turn has taken, once the agent is idle.
    fn send_waiting_steers(&mut self, io: &mut TurnIo) {
        if self.is_over() && self.failure.is_none() && !self.is_interrupted && !self.waiting.is_empty() {
            // At the start of a prompt, a `/` would make it one of the agent's own commands.
            let text = format!("More on this task:\n\n{}", mem::take(&mut self.waiting).join("\n\n"));
            self.say(vec![text.into()], io);
        }
    }

    fn on_request(&mut self, id: &Value, method: &str, params: &str, io: &mut TurnIo) {
        let reply = if RequestPermissionRequest::matches_method(method) {
            let outcome = match serde_json::from_str(params).ok().and_then(|it| self.decide(it, io)) {
                Some(option) => RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option)),
                None => RequestPermissionOutcome::Cancelled,
            };
            rpc::reply(id, RequestPermissionResponse::new(outcome))
        } else if method == steering::FETCH_STEERS {
            rpc::reply(id, steering::fetch_reply(&mem::take(&mut self.waiting)))
        } else {
            rpc::no_such_method(id)
        };
        io.send(reply);
    }

    /// Answers a request for permission, and never with an option that lasts: the agent would save that in the
    /// user's settings.
    fn decide(&mut self, request: RequestPermissionRequest, io: &mut TurnIo) -> Option<PermissionOptionId> {
        if self.is_interrupted {
            return None;
        }
        self.on_tool(io);
        let call = self.calls.update(request.tool_call);
        call.announce(io);
        let option = |kind| request.options.iter().find(|option| option.kind == kind);
        let allowed =
            option(PermissionOptionKind::AllowOnce).filter(|_| self.acp.policy.allows(call, self.turn));
        if allowed.is_none() {
            call.refuse(io);
            self.was_refused = true;
        }
        Some(allowed.or_else(|| option(PermissionOptionKind::RejectOnce))?.option_id.clone())
    }

    fn on_tool(&mut self, io: &mut TurnIo) {
        self.has_called = true;
        self.chunks.on_tool_call(io);
    }

    fn on_update(&mut self, update: SessionUpdate, io: &mut TurnIo) {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                // Qwen counts here, for each request.
                let count =
                    chunk.meta.as_ref().and_then(|meta| schema::Usage::deserialize(meta.get("usage")?).ok());
                self.log_new_tokens(count.as_ref(), io);
                self.chunks.hear(ChunkKind::Message, chunk, &self.acp.agent, io);
            }
            SessionUpdate::AgentThoughtChunk(chunk) => {
                self.chunks.hear(ChunkKind::Thought, chunk, &self.acp.agent, io)
            }
            SessionUpdate::ToolCall(call) => self.on_call(call.into(), io),
            SessionUpdate::ToolCallUpdate(update) => self.on_call(update, io),
            SessionUpdate::UsageUpdate(update) => {
                self.acp.usage.events_of(&update).for_each(|it| io.emit(it))
            }
            SessionUpdate::SessionInfoUpdate(update) => {
                self.acp.steering.track_goose_run(&update.meta.unwrap_or_default())
            }
            _ => {}
        }
    }

    fn on_call(&mut self, update: ToolCallUpdate, io: &mut TurnIo) {
        self.on_tool(io);
        let Some(ended) = self.calls.update_and_log(update, io) else { return };
        if let Some(denial) =
            ended.denial_in_output().filter(|_| self.acp.policy.authority != Authority::Full)
        {
            io.emit(denial);
        }
        ended.note_background_work(io);
    }

    /// Logs the tokens that are new, and says whether there were any.
    fn log_new_tokens(&mut self, count: Option<&schema::Usage>, io: &TurnIo) -> bool {
        let usage = count.and_then(|count| self.acp.usage.new_tokens(count));
        usage.map(|usage| io.emit(Event::Usage(usage))).is_some()
    }

    fn on_end(&mut self, result: Result<&str, Error>, io: &mut TurnIo) -> Result<(), Failure> {
        let response: PromptResponse = serde_json::from_str(result.map_err(|error| failure::of(&error))?)
            .map_err(|error| rpc::unreadable_reply("session/prompt", &error))?;
        let was_billed = self.log_new_tokens(response.usage.as_ref(), io);
        // Gemini says which model its router picked.
        let meta = Value::Object(response.meta.unwrap_or_default());
        if let Some(name) = meta.pointer("/quota/model_usage/0/model").and_then(Value::as_str) {
            io.emit(Event::Model { name: name.to_owned() });
        }
        self.chunks.end(was_billed && !self.has_called, io).map_or(Ok(()), Err)?;

        let was_stopped = self.was_refused && !self.chunks.spoke_since_tool_call && !self.is_interrupted;
        let (kind, message) = match response.stop_reason {
            StopReason::EndTurn | StopReason::Cancelled if was_stopped && self.continues < MAX_CONTINUES => {
                self.continues += 1;
                self.say(vec![CONTINUE_AFTER_REFUSAL.to_owned().into()], io);
                return Ok(());
            }
            _ if was_stopped => {
                (FailureKind::Error, "the agent kept asking for what the job's authority forbids")
            }
            StopReason::EndTurn => return Ok(()),
            StopReason::Cancelled => (FailureKind::Interrupted, "the agent cancelled the turn"),
            StopReason::Refusal => (FailureKind::Refusal, "the model declined the task"),
            StopReason::MaxTokens => {
                (FailureKind::Context, "the model ran out of tokens before it had finished")
            }
            _ => (FailureKind::Error, "the agent stopped at its limit of requests; resume the job to go on"),
        };
        Err(Failure::new(kind, message))
    }
}

impl TurnProtocol for AcpTurn<'_> {
    fn hear(&mut self, line: &str, io: &mut TurnIo) {
        match Incoming::parse(line) {
            Some(Incoming::Request { id, method, params }) => self.on_request(&id, &method, params, io),
            Some(Incoming::Notification { method, .. }) if !SessionNotification::matches_method(&method) => {}
            Some(Incoming::Notification { params, .. }) => {
                match serde_json::from_str::<SessionNotification>(params) {
                    Ok(news) if news.session_id == self.acp.session => self.on_update(news.update, io),
                    Ok(_) => {}
                    Err(error) => io.skip(line, error),
                }
            }
            Some(Incoming::Reply { id, result }) if self.prompt.is_some_and(|prompt| id == prompt) => {
                self.prompt = None;
                self.failure = self.on_end(result, io).err();
            }
            Some(Incoming::Reply { id, result }) => {
                let steer = id.as_u64().and_then(|id| self.unanswered_steers.remove(&id));
                self.waiting.extend(steer.filter(|_| !result.is_ok_and(steering::was_taken)));
            }
            None => io.skip(line, "it is not JSON-RPC"),
        }
        self.send_waiting_steers(io);
    }

    fn steer(&mut self, text: String, io: &mut TurnIo) {
        let can_join = self.prompt.is_some() && self.waiting.is_empty();
        match self.acp.steering.request(&self.acp.session, &text).filter(|_| can_join) {
            Some((method, params)) => {
                let id = self.request(method, params, io);
                self.unanswered_steers.insert(id, text);
            }
            None => self.waiting.push(text),
        }
        self.send_waiting_steers(io);
    }

    fn interrupt(&mut self, io: &mut TurnIo) {
        self.is_interrupted = true;
        self.unanswered_steers.clear();
        io.send(rpc::notification(&CancelNotification::new(self.acp.session.clone())));
    }

    fn is_over(&self) -> bool {
        self.prompt.is_none() && self.unanswered_steers.is_empty()
    }

    fn finish(mut self, io: &mut TurnIo) -> Option<Failure> {
        self.chunks.end(false, io);
        self.calls.log_unfinished(io);
        if !self.waiting.is_empty() {
            io.warn("the turn ended before the model was given the last steer");
        }
        self.failure.map(|failure| with_login_advice(failure, &self.acp.advice))
    }
}
