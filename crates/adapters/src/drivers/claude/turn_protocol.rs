//! One turn with Claude Code, and those that it starts by itself when its background tasks report.

use std::{collections::BTreeSet, mem::take};

use laneway_core::{Event, Failure, FailureKind, model::Turn};
use serde_json::{Value, from_str, json};

use super::{
    Claude,
    limits::RateLimitEvent,
    message::{
        self, Block, ChatMessage, ControlRequest, FailureCause, LineType, SentMessageStatus, System, ToolUse,
        TurnResult,
    },
    policy::ShellAccess,
    tasks::Tasks,
    usage_counter::UsageCounter,
    wants_fast,
};
use crate::drivers::{
    excerpt,
    warm::{TurnIo, TurnProtocol, blocked_prompt, blocked_steer, subagent_text, with_login_advice},
};

pub struct ClaudeTurn<'a> {
    claude: &'a mut Claude,
    turn: &'a Turn,
    /// The ids of our messages that no result has named yet. Messages and results are not one to one.
    pending: Vec<String>,
    /// Whether the prompt has had its result.
    has_result: bool,
    tasks: Tasks,
    usage: UsageCounter,
    failure: Option<Failure>,
    cause: FailureCause,
    model: Option<String>,
    /// The model that spoke last, which may be a subagent's.
    last_model: Option<String>,
    /// The model of the subagent that it has called, until another speaks.
    subagent_model: Option<String>,
    /// Whether the last thing in the turn was a text of its own model's.
    ends_in_text: bool,
    /// The calls whose refusal has been reported. The result lists them again.
    denied: BTreeSet<String>,
}

impl<'a> ClaudeTurn<'a> {
    pub fn new(claude: &'a mut Claude, turn: &'a Turn, io: &mut TurnIo) -> Self {
        let (pending, tasks, cause, denied) = Default::default();
        Self {
            claude,
            turn,
            pending,
            has_result: false,
            tasks,
            usage: UsageCounter::before_prompt(io),
            failure: None,
            cause,
            model: None,
            last_model: None,
            subagent_model: None,
            ends_in_text: false,
            denied,
        }
    }

    pub fn say(&mut self, text: &str, mut blocks: Vec<Value>, io: &mut TurnIo) {
        // A message that begins with a slash would be run as a command.
        let lead = if text.trim_start().starts_with('/') { "Message:\n" } else { "" };
        let mut block = json!({ "type": "text" });
        block["text"] = [lead, text].concat().into();
        blocks.push(block);
        let id = uuid::Uuid::new_v4().to_string();
        let mut message = json!({ "type": "user", "uuid": id, "message": { "role": "user" } });
        message["message"]["content"] = blocks.into();
        io.send(message);
        self.pending.push(id);
    }

    fn read(&mut self, line: &str, io: &mut TurnIo) -> serde_json::Result<()> {
        match &*from_str::<LineType<'_>>(line)?.kind {
            "system" => self.on_system(from_str(line)?, io),
            "assistant" => self.on_assistant(from_str(line)?, io),
            "user" => {
                self.ends_in_text = false;
                let blocks = match from_str::<ChatMessage<'_>>(line) {
                    Err(_) if message::is_plain_text(line) => return Ok(()),
                    speech => speech?.message.content,
                };
                blocks.iter().filter(|it| it.kind == "tool_result").for_each(|it| self.on_output(it, io));
                // A tool can be called before its request has ended, and so before that has a price.
                self.usage.report_so_far(io);
            }
            "control_response" => self.on_response(line, io),
            "control_request" => self.on_request(&from_str(line)?, io),
            "command_lifecycle" => self.on_lifecycle(&from_str(line)?),
            "rate_limit_event" => {
                let event: RateLimitEvent = from_str(line)?;
                self.cause.limit_resets_at = event.limit_resets_at();
                let (answered, subagent) = (self.last_model.as_deref(), self.subagent_model.as_deref());
                self.claude.plan.hear_event(&event, answered, subagent, io.link);
            }
            "result" => {
                // The result repeats the last text, which may be too large to hold twice.
                io.answer.latest = excerpt(&io.answer.latest);
                let result = from_str(line).inspect_err(|error| {
                    let message = format!("cannot read Claude Code's result: {error}");
                    io.abandon(Failure::new(FailureKind::Error, message));
                })?;
                self.on_result(result, io);
            }
            _ => {}
        }
        Ok(())
    }

    /// The reply with the running totals has the plan too, but perhaps an older reading than the last event's.
    fn on_response(&mut self, line: &str, io: &mut TurnIo) {
        if !self.usage.hear_response(line, io) {
            self.claude.plan.hear_response(line, io.link);
        }
    }

    fn on_system(&mut self, system: System, io: &mut TurnIo) {
        match &*system.subtype {
            "init" => {
                self.tasks.begin_turn();
                if system.sandbox_enabled == Some(false) && self.claude.policy.shell == ShellAccess::Sandboxed
                {
                    let message = "Claude Code started without its sandbox; see whether `extraArgs` or managed \
                                   settings switch that off";
                    io.abandon(Failure::new(FailureKind::Config, message));
                } else if wants_fast(self.turn) && system.fast_mode_state.is_some_and(|state| state != "on") {
                    io.warn(
                        "fast mode is not available for this model or account, so it ran at standard speed",
                    );
                }
            }
            "api_retry" => {
                let error = system.error.as_str().unwrap_or_default();
                io.warn(format!("a request failed ({error}) and was retried"));
            }
            "model_fallback" | "model_refusal_fallback" => {
                io.warn(system.content.as_str().unwrap_or("it fell back to another model"))
            }
            "background_tasks_changed" => self.tasks.replace(system.tasks),
            "session_state_changed" => self.tasks.is_idle = system.state == "idle",
            "informational" => {
                let Some(outcome) = system.prompt_submit_outcome.filter(|it| it.is_by_hook()) else { return };
                let reason = outcome.reason.unwrap_or_default();
                if self.has_result || self.model.is_some() {
                    io.warn(blocked_steer(&reason));
                } else {
                    self.failure = Some(blocked_prompt(&reason));
                }
            }
            "compact_boundary" => io.emit(Event::Compacted),
            _ => {}
        }
    }

    /// No result names a steer that a hook has taken out of a running turn.
    fn on_lifecycle(&mut self, SentMessageStatus { command_uuid, state }: &SentMessageStatus) {
        let is_in_others_turn = |at: &usize| *at > 0 || (self.has_result && self.tasks.keep_model_busy());
        let steer = self.pending.iter().position(|id| id == command_uuid).filter(is_in_others_turn);
        if let Some(at) = steer.filter(|_| state == "completed") {
            self.pending.remove(at);
        }
    }

    fn on_assistant(&mut self, speech: ChatMessage<'_>, io: &mut TurnIo) {
        let is_main = speech.parent_tool_use_id.is_none();
        if is_main {
            self.cause.error.clone_from(&speech.error);
        }
        let model = speech.message.model.filter(|name| name != "<synthetic>");
        let Some(name) = model.filter(|_| speech.error.is_none()) else { return };
        (self.last_model, self.subagent_model) = (Some(name.clone()), None);
        if is_main && self.model.as_ref() != Some(&name) {
            self.model = Some(name.clone());
            io.emit(Event::Model { name });
        }
        if let Some((id, tokens)) = speech.message.id.zip(speech.message.usage) {
            self.usage.hear_message(id, tokens);
        }
        // The request that gives the final answer is reported by the result, so that no budget cuts that answer off.
        if !is_main || speech.message.content.iter().any(|block| block.kind == "tool_use") {
            self.usage.report_so_far(io);
        }
        for Block { kind, text, id, name, input, .. } in speech.message.content {
            self.ends_in_text = is_main && kind == "text";
            match &*kind {
                "text" if is_main => {
                    io.emit(Event::Text { text: excerpt(&text.0) });
                    io.answer.latest = text.0;
                }
                "text" => {
                    let name = speech.task_description.as_deref().unwrap_or_default();
                    io.emit(Event::Text { text: subagent_text(&format!("subagent {name}"), &text.0) });
                }
                "thinking" if !text.0.is_empty() => io.emit(Event::Reasoning { text: excerpt(&text.0) }),
                "tool_use" => {
                    let input = input.map_or("", |input| input.get());
                    if matches!(&*name, "Agent" | "Task") {
                        self.subagent_model =
                            self.claude.plan.subagents_model(&from_str(input).unwrap_or_default());
                    }
                    io.emit(Event::ToolCall { id, name, input: excerpt(input) });
                }
                _ => {}
            }
        }
    }

    fn on_output(&self, block: &Block<'_>, io: &mut TurnIo) {
        let output = excerpt(&block.output());
        let is_suspect = block.is_error && self.claude.policy.shell == ShellAccess::Sandboxed;
        // The model would go on without a shell. No command can print this first, since its exit code leads.
        if is_suspect && output.starts_with("Sandbox is required but failed to initialize") {
            let message = format!("{output} The machine may be too busy, or the path in TMPDIR too long.");
            io.abandon(Failure::new(FailureKind::Interrupted, message));
        }
        let denial = is_suspect.then(|| self.claude.policy.refusal(&output, self.turn)).flatten();
        io.emit(Event::ToolResult { id: block.id.clone(), output, failed: block.is_error });
        if let Some(denial) = denial {
            io.emit(denial);
        }
    }

    fn on_request(&mut self, ControlRequest { request_id, request }: &ControlRequest, io: &mut TurnIo) {
        let authority = self.claude.policy.authority;
        let answer = |answer| json!({ "subtype": "success", "request_id": request_id, "response": answer });
        let response = if request.subtype != "can_use_tool" {
            json!({ "subtype": "error", "request_id": request_id, "error": "nobody is here to answer" })
        } else if self.claude.policy.allows(&request.tool_name, request.file(), self.turn) {
            answer(json!({ "behavior": "allow", "updatedInput": request.input }))
        } else {
            self.report_denial(request, io);
            let message = format!("This job's authority is {authority}, which does not allow that.");
            answer(json!({ "behavior": "deny", "message": message }))
        };
        io.send(json!({ "type": "control_response", "response": response }));
    }

    fn report_denial(&mut self, call: &ToolUse, io: &TurnIo) {
        if self.denied.insert(call.tool_use_id.clone()) || call.tool_use_id.is_empty() {
            io.emit(Event::Denied { tool: call.tool_name.clone(), target: excerpt(call.target()) });
        }
    }

    fn on_result(&mut self, result: TurnResult, io: &mut TurnIo) {
        self.usage.hear_result(result.usage.values().copied(), io);
        result.permission_denials.iter().for_each(|call| self.report_denial(call, io));
        self.tasks.is_in_turn = false;
        let (cause, said) = (take(&mut self.cause), take(&mut io.answer.latest));

        let waiting = self.pending.len();
        let names_nobody = result.user_message_uuids.is_empty() && result.origin.is_none();
        self.pending.retain(|id| !names_nobody && !result.user_message_uuids.contains(id));
        match (self.pending.len() < waiting, self.has_result) {
            (true, _) => self.has_result = true,
            // A background task has reported, and the model has had more to say.
            (false, true) => {
                io.answer.allow_rewrite();
                if self.tasks.count_turn_hits_limit() {
                    io.stop_background_work(self);
                }
            }
            // That turn began before the prompt, so what was said in it is not our answer.
            (false, false) => return,
        }
        match result.failure(&cause) {
            Some(failure) => {
                io.answer.latest = said;
                self.fail(failure, io);
            }
            // The text is then the hook's, and not the model's.
            None if result.prompt_ending.is_some_and(|ending| ending.is_by_hook()) => {}
            None => io.answer.latest = result.result.unwrap_or_default().0,
        }
        io.answer.conclude();
    }

    fn fail(&mut self, failure: Failure, io: &mut TurnIo) {
        let failure = with_login_advice(failure, &self.claude.advice);
        // A job that has failed does not wait for its tasks.
        if self.tasks.names().is_empty() {
            self.failure.get_or_insert(failure);
        } else {
            io.abandon(failure);
        }
    }
}

impl TurnProtocol for ClaudeTurn<'_> {
    fn running(&self) -> Vec<String> {
        self.tasks.names()
    }

    fn stop_background_work(&mut self, io: &mut TurnIo) {
        for id in self.tasks.stop() {
            io.send(message::control_request(json!({ "subtype": "stop_task", "task_id": id })));
        }
    }

    fn hear(&mut self, line: &str, io: &mut TurnIo) {
        if let Err(error) = self.read(line, io) {
            io.skip(line, error);
        }
    }

    fn steer(&mut self, text: String, io: &mut TurnIo) {
        self.say(&text, Vec::new(), io);
    }

    fn interrupt(&mut self, io: &mut TurnIo) {
        io.send(message::control_request(json!({ "subtype": "interrupt", "cancel_queued": true })));
        self.stop_background_work(io);
        // The steers that are still queued will get no result.
        self.pending.truncate(1);
    }

    fn is_over(&self) -> bool {
        self.pending.is_empty() && !self.tasks.keep_model_busy()
    }

    fn is_concluding(&self) -> bool {
        let has_tasks = self.tasks.keep_model_busy() || !self.tasks.names().is_empty();
        self.ends_in_text && self.pending.len() <= 1 && !has_tasks
    }

    fn finish(mut self, io: &mut TurnIo) -> Option<Failure> {
        self.usage.report_messages(io);
        self.failure
    }
}
