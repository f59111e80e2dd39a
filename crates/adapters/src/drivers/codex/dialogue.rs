//! One turn with Codex. A steer that comes too late for Codex's turn starts another, within the same dialogue.

use std::{collections::BTreeSet, path::PathBuf};

use laneway_core::{Authority, Event, Failure, FailureKind, Timestamp, driver::Turn, prompt};
use serde_json::{Value, json};

use super::{
    Codex,
    failure::TurnError,
    message::{Envelope, Item, Params, TokenUsage, TurnState, parse},
    rollout, roots,
};
use crate::drivers::{
    excerpt,
    warm::{Answer, Dialogue, Talk},
};

/// Codex refuses a longer input.
const INPUT_CHARS: usize = 1 << 20;
/// Retry notices in a row after which the turn is given up. Codex would go on, for ever if the network is
/// down, and Laneway retries too.
const RETRIES: u32 = 3;
/// Codex falls back from WebSockets to HTTP only after five notices, and must get that far.
const WEBSOCKET_RETRIES: u32 = 10;

pub struct CodexDialogue<'a> {
    codex: &'a mut Codex,
    turn: &'a Turn,
    /// Our `turn/start` requests that have had no reply.
    awaited: BTreeSet<u64>,
    /// Codex's turns that are ours, and those of them that are still running.
    turns: BTreeSet<String>,
    running: BTreeSet<String>,
    /// Our messages that Codex has not shown to the model yet, and whether one that it has shown is unanswered.
    unheard: usize,
    owes_reply: bool,
    last_steer: Option<String>,
    answer: Answer,
    /// Whether the last thing that the model said was meant as its answer.
    concluding: bool,
    failure: Option<Failure>,
    reset: Option<Timestamp>,
    retries: u32,
    websocket_retries: u32,
    model_requests: u32,
    rollout_start: u64,
}

impl<'a> CodexDialogue<'a> {
    pub fn begin(codex: &'a mut Codex, turn: &'a Turn, talk: &mut Talk<'_>) -> Self {
        let mut dialogue = Self {
            rollout_start: codex.rollout.as_deref().map_or(0, rollout::length),
            codex,
            turn,
            awaited: BTreeSet::new(),
            turns: BTreeSet::new(),
            running: BTreeSet::new(),
            unheard: 0,
            owes_reply: false,
            last_steer: None,
            answer: Answer::default(),
            concluding: false,
            failure: None,
            reset: None,
            retries: 0,
            websocket_retries: 0,
            model_requests: 0,
        };
        if let Some(name) = dialogue.codex.model.clone() {
            talk.link.emit(Event::Model { name });
        }
        let fits = turn.prompt.chars().count() <= INPUT_CHARS;
        let text = if fits { &turn.prompt } else { &prompt::pointer(&turn.prompt_file) };
        dialogue.say(text, &turn.images, talk);
        dialogue
    }

    /// `turn/start` joins the running turn if there is one, so unlike `turn/steer` it cannot come too late.
    fn say(&mut self, text: &str, images: &[PathBuf], talk: &mut Talk<'_>) {
        let images = images.iter().map(|it| json!({ "type": "localImage", "path": it.to_string_lossy() }));
        let input: Value = [json!({ "type": "text", "text": text })].into_iter().chain(images).collect();
        let mut params = json!({ "threadId": self.codex.thread, "input": input });
        // These last for the process, which is replaced if they change. Saying them again costs time.
        if self.codex.requests == 0 {
            (params["cwd"], params["runtimeWorkspaceRoots"]) =
                (self.turn.cwd.to_string_lossy().into(), roots(self.turn));
        }
        let id = self.request("turn/start", params, talk);
        self.awaited.insert(id);
        self.unheard += 1;
    }

    fn request(&mut self, method: &str, params: Value, talk: &mut Talk<'_>) -> u64 {
        self.codex.requests += 1;
        talk.send(json!({ "id": self.codex.requests, "method": method, "params": params }));
        self.codex.requests
    }

    fn read(&mut self, line: &str, talk: &mut Talk<'_>) -> serde_json::Result<()> {
        let message: Envelope<'_> = serde_json::from_str(line)?;
        match (message.method.as_deref(), &message.id) {
            (Some(method), Some(id)) => refuse(method, id, &parse(message.params).unwrap_or_default(), talk),
            (Some(method), None)
                if method.starts_with("item/") && method.to_ascii_lowercase().ends_with("delta") =>
            {
                self.note_progress()
            }
            (Some(method), None) => {
                let at = message.emitted_at_ms.map_or_else(crate::now, Timestamp);
                self.on_notification(method, parse(message.params)?, at, talk);
            }
            (None, Some(id)) if id.as_u64().is_some_and(|id| self.awaited.remove(&id)) => {
                match (message.error, parse::<Params<'_>>(message.result).ok().and_then(|it| it.turn)) {
                    (None, Some(turn)) => self.adopt(turn.id),
                    (Some(error), _) => talk.abandon(error.failure()),
                    (None, None) => talk.abandon(Failure::new(FailureKind::Error, "Codex started no turn")),
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn adopt(&mut self, turn: String) {
        if self.turns.insert(turn.clone()) {
            self.running.insert(turn);
        }
    }

    fn on_notification(&mut self, method: &str, params: Params<'_>, at: Timestamp, talk: &mut Talk<'_>) {
        let in_thread = params.thread_id.as_ref().is_none_or(|id| *id == self.codex.thread);
        // Subagents have threads of their own, and an earlier turn's items can come after its end.
        let is_ours = params.turn_id.as_ref().is_some_and(|id| self.turns.contains(id));
        match (method, params) {
            ("turn/started", Params { turn: Some(turn), .. }) if in_thread && !self.awaited.is_empty() => {
                self.adopt(turn.id);
            }
            ("turn/completed", Params { turn: Some(turn), .. }) if self.running.remove(&turn.id) => {
                self.on_end(&turn);
            }
            ("item/started", Params { item: Some(item), .. }) if is_ours => {
                if let Some((name, input)) = item.call() {
                    self.concluding = false;
                    talk.link.emit(Event::ToolCall { id: item.id, name, input });
                }
            }
            ("item/completed", Params { item: Some(item), .. }) if is_ours => self.on_item(item, talk),
            (
                "thread/tokenUsage/updated",
                Params { thread_id: Some(thread), token_usage: Some(usage), .. },
            ) => {
                let TokenUsage { total, last } = usage;
                // The same count is sent again with each new reading of the plan.
                let is_new = self.codex.totals.insert(thread, total.input_tokens) != Some(total.input_tokens);
                if is_new && (is_ours || !in_thread) {
                    self.model_requests += 1;
                    talk.link.emit(Event::Usage(last.into()));
                }
            }
            ("account/rateLimits/updated", Params { rate_limits: Some(limits), .. }) => {
                if let Some(reading) = limits.reading(at) {
                    self.reset = reading.spent_until(at);
                    talk.link.emit(Event::Quota { reading });
                }
            }
            ("error", Params { error: Some(error), will_retry: true, .. }) if is_ours => {
                self.on_retry(&error, talk)
            }
            ("model/rerouted", Params { to_model: Some(name), .. }) if is_ours => {
                talk.warn(format!("Codex switched to {name}"));
                talk.link.emit(Event::Model { name });
            }
            ("warning", Params { message: Some(message), .. }) if in_thread => talk.warn(message),
            _ => {}
        }
    }

    fn on_item(&mut self, item: Item<'_>, talk: &Talk<'_>) {
        self.note_progress();
        match &*item.kind {
            "userMessage" => {
                (self.unheard, self.owes_reply) = (self.unheard.saturating_sub(1), true);
                if std::mem::take(&mut self.concluding) {
                    self.answer.conclude();
                }
            }
            "agentMessage" => {
                talk.link.emit(Event::Text { text: excerpt(&item.text.0) });
                self.owes_reply = false;
                let is_aside = item.phase.as_deref() == Some("commentary");
                if !(is_aside && self.concluding) {
                    (self.answer.latest, self.concluding) = (item.text.0, !is_aside);
                }
            }
            "reasoning" if !item.summary.is_empty() => {
                talk.link.emit(Event::Reasoning { text: excerpt(&item.summary.join("\n\n")) });
            }
            "contextCompaction" => talk.link.emit(Event::Compacted),
            _ => {
                let Some((tool, target)) = item.call() else { return };
                talk.link.emit(item.tool_result());
                if item.was_declined() {
                    talk.link.emit(Event::Denied { tool, target });
                }
            }
        }
    }

    fn note_progress(&mut self) {
        (self.retries, self.websocket_retries) = (0, 0);
    }

    fn on_retry(&mut self, error: &TurnError, talk: &mut Talk<'_>) {
        // A server's error does not name the transport, but only on a WebSocket is the first retry not announced.
        let on_websocket = error.is_about_websockets() || (self.retries == 0 && error.is_repeated_outage());
        *(if on_websocket { &mut self.websocket_retries } else { &mut self.retries }) += 1;
        if self.retries >= RETRIES || self.websocket_retries >= WEBSOCKET_RETRIES {
            talk.abandon(self.explain(error));
        } else {
            talk.warn(format!("a request failed and was retried: {}", error.cause()));
        }
    }

    fn on_end(&mut self, turn: &TurnState) {
        let failure = match (turn.status.as_deref(), &turn.error) {
            (Some("completed"), _) => return,
            (_, Some(error)) => self.explain(error),
            (Some("interrupted"), _) => Failure::new(FailureKind::Interrupted, "Codex interrupted the turn"),
            _ => Failure::new(FailureKind::Error, "Codex failed the turn, and gave no reason"),
        };
        self.failure.get_or_insert(failure);
    }

    fn explain(&self, error: &TurnError) -> Failure {
        let failure = error.failure();
        match failure.kind {
            FailureKind::Quota => Failure { retry_at: self.reset, ..failure },
            FailureKind::NeedsLogin => {
                Failure::new(failure.kind, format!("{failure}; {}", self.codex.advice))
            }
            _ => failure,
        }
    }
}

impl Dialogue for CodexDialogue<'_> {
    fn hear(&mut self, line: &str, talk: &mut Talk<'_>) {
        if let Err(error) = self.read(line, talk) {
            tracing::debug!(%error, "skipped a line from Codex");
        }
        // Codex can accept a steer in the instant in which it ends the turn.
        if self.is_over()
            && let Some(steer) = self.last_steer.take()
            && self.failure.is_none()
            && (self.unheard > 0 || self.owes_reply)
        {
            self.say(&steer, &[], talk);
        }
    }

    fn steer(&mut self, text: String, talk: &mut Talk<'_>) {
        // A refusal would cost the whole turn.
        let room = INPUT_CHARS - 64;
        if text.len() > room {
            talk.warn("the steer was longer than Codex takes, so its middle was cut");
        }
        let text = laneway_core::text::clip_middle(&text, room).into_owned();
        self.say(&text, &[], talk);
        self.last_steer = Some(text);
    }

    fn interrupt(&mut self, talk: &mut Talk<'_>) {
        self.awaited.clear();
        self.last_steer = None;
        for turn in self.running.clone() {
            self.request("turn/interrupt", json!({ "threadId": self.codex.thread, "turnId": turn }), talk);
        }
    }

    fn is_over(&self) -> bool {
        self.awaited.is_empty() && self.running.is_empty()
    }

    fn finish(self, talk: &mut Talk<'_>) -> (String, Option<Failure>) {
        // With one request to the model, no tool was called.
        if let Some(file) = self.codex.rollout.as_deref()
            && self.model_requests > 1
            && self.codex.authority != Authority::Full
        {
            rollout::blocked_writes(file, self.rollout_start).for_each(|denial| talk.link.emit(denial));
        }
        (self.answer.finish(), self.failure)
    }
}

/// Codex asks only for what its sandbox does not allow, so the answer is always no. A declined command or
/// edit is reported when its item ends.
fn refuse(method: &str, id: &Value, params: &Params<'_>, talk: &mut Talk<'_>) {
    let deny = |tool: &str, target: Option<&str>| {
        talk.link.emit(Event::Denied { tool: tool.into(), target: excerpt(target.unwrap_or_default()) });
    };
    let result = match method {
        "item/commandExecution/requestApproval" | "item/fileChange/requestApproval" => {
            json!({ "decision": "decline" })
        }
        "item/permissions/requestApproval" => {
            deny("permissions", params.permissions.map(|it| it.get()));
            json!({ "permissions": {}, "scope": "turn" })
        }
        "mcpServer/elicitation/request" => {
            deny("mcp", params.server_name.as_deref());
            json!({ "action": "decline" })
        }
        "item/tool/requestUserInput" => json!({ "answers": {} }),
        _ => {
            return talk.send(
                json!({ "id": id, "error": { "code": -32601, "message": "nobody is here to answer" } }),
            );
        }
    };
    talk.send(json!({ "id": id, "result": result }));
}
