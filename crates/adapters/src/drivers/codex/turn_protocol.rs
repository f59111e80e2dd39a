//! One turn with Codex. A steer that comes too late for Codex's turn starts another, within the same turn protocol.
//! The turns of subagents and goals belong to it too.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    mem::take,
    path::PathBuf,
};

use laneway_core::{
    Authority, Event, Failure, FailureKind, Timestamp,
    model::{Turn, turn},
};
use serde_json::{Value, json};

use super::{
    Codex,
    background_work::BackgroundWork,
    failure::TurnError,
    message::{Envelope, Goal, Item, Params, TokenUsage, TurnState, parse},
    quota_reader::QuotaReader,
    requests::{InputRequest, decide},
    retries::Retries,
    roots, thread_files,
    unseen_ends::EndsUnseenByModel,
};
use crate::drivers::{
    excerpt,
    vendor_sandbox::EditablePaths,
    warm::{TurnIo, TurnProtocol, blocked_prompt, blocked_steer, subagent_text, with_login_advice},
};

/// How many turns Codex may start by itself for goals, in one attempt.
const GOAL_TURNS: u32 = 20;
/// Codex refuses a longer input.
const INPUT_CHARS: usize = 1 << 20;
/// Codex ends its turn when a hook blocks a steer, so this is said in the steer's place.
const GO_ON: &str = "Go on with your task.";
/// The notifications that are read. Others give their fields other types.
const NOTIFICATIONS: [&str; 13] = [
    "account/rateLimits/updated",
    "error",
    "hook/completed",
    "item/completed",
    "item/started",
    "model/rerouted",
    "thread/closed",
    "thread/goal/cleared",
    "thread/goal/updated",
    "thread/tokenUsage/updated",
    "turn/completed",
    "turn/started",
    "warning",
];

pub struct CodexTurn<'a> {
    codex: &'a mut Codex,
    turn: &'a Turn,
    /// Our requests that have had no reply.
    awaited: BTreeMap<u64, PendingRequest>,
    /// Codex's turns that are ours, and those of them that are still running, with their threads.
    turns: BTreeSet<String>,
    running: BTreeMap<String, String>,
    background: BackgroundWork,
    goal_turns: u32,
    unreported: EndsUnseenByModel,
    /// The open questions, oldest first. One without a request is answered by a message.
    questions: VecDeque<Option<InputRequest>>,
    has_heard_prompt: bool,
    is_interrupted: bool,
    /// Our messages that Codex has not shown to the model yet, and whether one that it has shown is unanswered.
    unheard: usize,
    model_owes_reply: bool,
    last_steer: Option<String>,
    /// Whether the last thing that the model said was meant as its answer.
    concluding: bool,
    failure: Option<Failure>,
    /// The retry notices in a row, by thread.
    retries: BTreeMap<String, Retries>,
    model_requests: u32,
    /// The edits that are allowed if Codex asks about them.
    edits_of_out: BTreeSet<String>,
    rollout_start: u64,
}

#[derive(PartialEq, Eq)]
enum PendingRequest {
    Turn,
    /// The list of this thread's background commands.
    Commands(String),
    Ack,
}

impl<'a> CodexTurn<'a> {
    pub fn begin(codex: &'a mut Codex, turn: &'a Turn, io: &mut TurnIo) -> Self {
        let mut protocol = Self {
            rollout_start: codex.rollout.as_deref().map_or(0, thread_files::length),
            codex,
            turn,
            awaited: BTreeMap::new(),
            turns: BTreeSet::new(),
            running: BTreeMap::new(),
            background: BackgroundWork::default(),
            goal_turns: 0,
            unreported: EndsUnseenByModel::default(),
            questions: VecDeque::new(),
            has_heard_prompt: false,
            is_interrupted: false,
            unheard: 0,
            model_owes_reply: false,
            last_steer: None,
            concluding: false,
            failure: None,
            retries: BTreeMap::new(),
            model_requests: 0,
            edits_of_out: BTreeSet::new(),
        };
        if let Some(name) = protocol.codex.model.clone() {
            io.emit(Event::Model { name });
        }
        let fits = turn.prompt.chars().count() <= INPUT_CHARS;
        let text = if fits { &turn.prompt } else { &turn::read_file_prompt(&turn.prompt_file) };
        protocol.say(text, &turn.options.images, io);
        protocol
    }

    /// `turn/start` joins the running turn if there is one, so unlike `turn/steer` it cannot come too late.
    fn say(&mut self, text: &str, images: &[PathBuf], io: &mut TurnIo) {
        let images = images.iter().map(|it| json!({ "type": "localImage", "path": it.to_string_lossy() }));
        let input: Value = [json!({ "type": "text", "text": text })].into_iter().chain(images).collect();
        let mut params = json!({ "threadId": self.codex.thread, "input": input });
        // These last for the process, and saying them again costs time.
        let Codex { requests, authority, editable: EditablePaths { stable_out_dir, .. }, .. } = &self.codex;
        if *requests == 0 || (*authority == Authority::Workspace && stable_out_dir.is_none()) {
            (params["cwd"], params["runtimeWorkspaceRoots"]) =
                (self.turn.cwd.to_string_lossy().into(), roots(self.turn, stable_out_dir.as_deref()));
        }
        let id = self.request("turn/start", params, io);
        self.awaited.insert(id, PendingRequest::Turn);
        self.unheard += 1;
    }

    fn request(&mut self, method: &str, params: Value, io: &mut TurnIo) -> u64 {
        self.codex.requests += 1;
        io.send(json!({ "id": self.codex.requests, "method": method, "params": params }));
        self.codex.requests
    }

    /// Makes a request about a whole thread. The turn protocol is not over before its reply.
    fn request_for(&mut self, thread: &str, method: &str, awaited: PendingRequest, io: &mut TurnIo) {
        let id = self.request(method, json!({ "threadId": thread }), io);
        self.awaited.insert(id, awaited);
    }

    fn read(&mut self, line: &str, io: &mut TurnIo) -> serde_json::Result<()> {
        let message: Envelope<'_> = serde_json::from_str(line)?;
        let is_delta =
            |method: &str| method.starts_with("item/") && method.to_ascii_lowercase().ends_with("delta");
        match (message.method.as_deref(), &message.id) {
            (Some("item/tool/requestUserInput"), Some(id)) => {
                let Params { questions, .. } = parse(message.params).unwrap_or_default();
                let request = InputRequest { id: id.clone(), questions };
                self.ask(request.text(), Some(request), io);
            }
            (Some(_), Some(_)) => decide(&message, &mut self.edits_of_out, io),
            (Some(method), None) if NOTIFICATIONS.contains(&method) => {
                let at = message.emitted_at_ms.map_or_else(crate::now, Timestamp);
                self.on_notification(method, parse(message.params)?, at, io);
            }
            (Some(method), None) if is_delta(method) => _ = self.retries.remove(&self.codex.thread),
            _ if QuotaReader::is_reply(&message) => self.codex.plan.hear_reply(&message, io),
            (None, Some(id)) => self.on_reply(id, &message, io),
            _ => {}
        }
        Ok(())
    }

    fn ask(&mut self, text: String, request: Option<InputRequest>, io: &mut TurnIo) {
        // A question that is not passed on is in the log all the same.
        io.emit(Event::Text { text: excerpt(&text) });
        if !self.is_interrupted {
            self.questions.push_back(request);
            io.ask(text);
        }
    }

    fn on_reply(&mut self, id: &Value, reply: &Envelope<'_>, io: &mut TurnIo) {
        let Some(awaited) = id.as_u64().and_then(|id| self.awaited.remove(&id)) else { return };
        let result: Params<'_> = parse(reply.result).unwrap_or_default();
        match (awaited, &reply.error, result.turn) {
            (PendingRequest::Turn, None, Some(turn)) => {
                self.track_turn(&turn.id, &self.codex.thread.clone());
            }
            (PendingRequest::Turn, Some(error), _) => io.abandon(error.failure()),
            (PendingRequest::Turn, None, None) => {
                io.abandon(Failure::new(FailureKind::Error, "Codex started no turn"))
            }
            (PendingRequest::Commands(thread), ..) => {
                self.background.confirm_commands(&thread, |id| result.data.iter().any(|it| it.item_id == id));
            }
            (PendingRequest::Ack, ..) => {}
        }
    }

    /// Says whether the turn is new.
    fn track_turn(&mut self, turn: &str, thread: &str) -> bool {
        self.turns.insert(turn.to_owned())
            && self.running.insert(turn.to_owned(), thread.to_owned()).is_none()
    }

    fn on_notification(&mut self, method: &str, params: Params<'_>, at: Timestamp, io: &mut TurnIo) {
        // Subagents have threads of their own, and an earlier job's items can come after its end.
        let thread = params.thread_id.clone().unwrap_or_else(|| self.codex.thread.clone());
        let in_thread = thread == self.codex.thread;
        let is_ours = params.turn_id.as_ref().is_some_and(|id| self.turns.contains(id));
        match (method, params) {
            ("turn/started", Params { turn: Some(turn), .. }) => self.on_start(&turn.id, &thread, io),
            ("turn/completed", Params { turn: Some(turn), .. }) => self.on_end(&turn, &thread, at, io),
            ("item/started", Params { item: Some(item), .. }) if is_ours => {
                let Some((name, input)) = item.call() else { return };
                match &*item.kind {
                    "subAgentActivity" => self.background.note_subagent(&item),
                    "fileChange" if self.is_edit_of_out(&item) => {
                        self.edits_of_out.insert(item.id.clone());
                    }
                    "commandExecution" => self.background.begin_command(&item.id, &thread, &input),
                    _ => {}
                }
                self.concluding &= !in_thread || item.activity.is_some();
                io.emit(Event::ToolCall { id: item.id, name, input });
            }
            ("item/completed", Params { item: Some(item), .. }) if is_ours => self.on_item(item, &thread, io),
            ("thread/goal/updated" | "thread/goal/cleared", Params { goal, .. }) => {
                if let Some(text) = goal.as_ref().and_then(Goal::warning) {
                    io.warn(text);
                }
                self.background.set_goal(thread, goal);
                self.limit_goals(io);
            }
            ("thread/closed", _) => {
                self.running.retain(|_, its_thread| *its_thread != thread);
                self.background.end_subagent_turn(&thread);
            }
            ("hook/completed", Params { run: Some(run), .. }) if is_ours && in_thread => {
                let Some(reason) = run.objection() else { return };
                (self.unheard, self.model_owes_reply) = (self.unheard.saturating_sub(1), !self.concluding);
                self.last_steer = self.last_steer.take().map(|_| GO_ON.to_owned());
                if self.has_heard_prompt {
                    io.warn(blocked_steer(&reason));
                } else {
                    self.failure.get_or_insert(blocked_prompt(&reason));
                }
            }
            ("thread/tokenUsage/updated", Params { token_usage: Some(TokenUsage { total, last }), .. }) => {
                // The same count is sent again with each new reading of the plan.
                let is_new =
                    self.codex.input_totals.insert(thread, total.input_tokens) != Some(total.input_tokens);
                if is_new && (is_ours || !in_thread) {
                    self.model_requests += 1;
                    if in_thread {
                        self.unreported.end_request(at);
                    }
                    io.emit(Event::Usage(last));
                }
            }
            ("account/rateLimits/updated", Params { rate_limits: Some(limits), .. }) => {
                self.codex.plan.hear_update(limits, at, io);
            }
            ("error", Params { error: Some(error), will_retry: true, turn_id: Some(turn), .. })
                if is_ours =>
            {
                self.on_retry(&error, &thread, &turn, io)
            }
            ("model/rerouted", Params { to_model: Some(name), .. }) if is_ours && in_thread => {
                io.warn(format!("Codex switched to {name}"));
                io.emit(Event::Model { name });
            }
            ("warning", Params { message: Some(message), .. }) if in_thread => io.warn(message),
            _ => {}
        }
    }

    fn on_start(&mut self, turn: &str, thread: &str, io: &mut TurnIo) {
        if !self.track_turn(turn, thread) {
            return;
        }
        if thread != self.codex.thread {
            self.background.begin_subagent_turn(thread);
        } else if !self.awaited.values().any(|it| *it == PendingRequest::Turn) {
            io.answer.allow_rewrite();
            self.concluding = false;
        }
        self.goal_turns += u32::from(self.background.goals.contains_key(thread));
        self.limit_goals(io);
        if self.is_interrupted {
            self.request("turn/interrupt", json!({ "threadId": thread, "turnId": turn }), io);
        }
    }

    /// Clears the goals while their last turn runs, so that no other follows it.
    fn limit_goals(&mut self, io: &mut TurnIo) {
        if self.goal_turns >= GOAL_TURNS {
            for objective in self.clear_goals(io) {
                io.warn(format!(
                    "stopped a goal after {GOAL_TURNS} turns; resume the job to go on with it: {objective}"
                ));
            }
        }
    }

    /// Clears every goal, and gives the goals' objectives.
    fn clear_goals(&mut self, io: &mut TurnIo) -> Vec<String> {
        let goals = take(&mut self.background.goals);
        for thread in goals.keys() {
            self.request_for(thread, "thread/goal/clear", PendingRequest::Ack, io);
        }
        goals.into_values().collect()
    }

    fn on_message(&mut self, item: Item<'_>, io: &mut TurnIo) {
        if item.questions.is_some() {
            return self.ask(item.text.0, None, io);
        }
        io.emit(Event::Text { text: excerpt(&item.text.0) });
        self.model_owes_reply = false;
        let is_aside = item.phase.as_deref() == Some("commentary") || item.delivery.is_some();
        if !(is_aside && self.concluding) {
            (io.answer.latest, self.concluding) = (item.text.0, !is_aside);
        }
        if item.phase.as_deref() == Some("partial_answer") {
            io.answer.conclude();
        }
    }

    fn on_item(&mut self, item: Item<'_>, thread: &str, io: &mut TurnIo) {
        self.retries.remove(thread);
        let in_thread = thread == self.codex.thread;
        match &*item.kind {
            "userMessage" if in_thread => {
                (self.unheard, self.model_owes_reply) = (self.unheard.saturating_sub(1), true);
                self.has_heard_prompt = true;
                if take(&mut self.concluding) {
                    io.answer.conclude();
                }
            }
            "agentMessage" if in_thread => self.on_message(item, io),
            "agentMessage" => {
                let name = self.background.hear_subagent(thread, &item.text.0);
                io.emit(Event::Text { text: subagent_text(&name, &item.text.0) });
            }
            "reasoning" if !item.summary.is_empty() => {
                io.emit(Event::Reasoning { text: excerpt(&item.summary.join("\n\n")) });
            }
            "contextCompaction" if in_thread => io.emit(Event::Compacted),
            _ => {
                let Some((tool, target)) = item.call() else { return };
                io.emit(item.tool_result());
                match self.background.end_command(&item) {
                    Some((text, true)) if !self.is_in_turn() => self.unreported.add_between_turns(text),
                    Some((text, _)) if in_thread => self.unreported.add(text, item.ended_at()),
                    _ => {}
                }
                if item.was_declined() {
                    io.emit(Event::Denied { tool, target });
                }
            }
        }
    }

    /// Whether Codex would ask about this edit only because the job's `out/` is a link.
    fn is_edit_of_out(&self, edit: &Item<'_>) -> bool {
        let editable = &self.codex.editable;
        editable.stable_out_dir.is_some()
            && edit.edited().any(|path| path.starts_with(&self.turn.out_dir))
            && edit.edited().all(|path| editable.contains(path, self.turn))
    }

    fn is_in_turn(&self) -> bool {
        self.running.values().any(|thread| *thread == self.codex.thread)
    }

    fn on_retry(&mut self, error: &TurnError, thread: &str, turn: &str, io: &mut TurnIo) {
        if self.retries.entry(thread.to_owned()).or_default().count_and_allow(error) {
            io.warn(format!("a request failed and was retried: {}", error.cause()));
        } else if thread == self.codex.thread {
            io.abandon(self.explain(error));
        } else {
            let failure = error.failure();
            let name = self.background.hear_subagent(thread, &format!("It failed: {failure}"));
            io.warn(format!("{name} failed: {failure}"));
            self.request("turn/interrupt", json!({ "threadId": thread, "turnId": turn }), io);
        }
    }

    fn on_end(&mut self, turn: &TurnState, thread: &str, at: Timestamp, io: &mut TurnIo) {
        if self.running.remove(&turn.id).is_none() {
            return;
        }
        if self.background.has_commands_in(thread) && !self.is_interrupted {
            let commands = PendingRequest::Commands(thread.to_owned());
            self.request_for(thread, "thread/backgroundTerminals/list", commands, io);
        }
        if thread != self.codex.thread {
            if let Some(error) = &turn.error {
                io.warn(format!("a subagent failed: {}", error.failure()));
            }
            return match self.background.end_subagent_turn(thread) {
                Some(text) if self.is_in_turn() => self.unreported.add(text, at),
                Some(text) => self.unreported.add_between_turns(text),
                None => {}
            };
        }
        // Codex drops a request with its turn.
        self.questions.iter_mut().for_each(|request| *request = None);
        let failure = match (turn.status.as_deref(), &turn.error) {
            (Some("completed"), _) => return,
            (_, Some(error)) => self.explain(error),
            (Some("interrupted"), _) => Failure::new(FailureKind::Interrupted, "Codex interrupted the turn"),
            _ => Failure::new(FailureKind::Error, "Codex failed the turn, and gave no reason"),
        };
        // A job that has failed waits for nothing more.
        if self.is_over() && self.background.names().is_empty() {
            self.failure.get_or_insert(failure);
            self.unreported.take();
        } else {
            io.abandon(failure);
        }
    }

    fn explain(&self, error: &TurnError) -> Failure {
        let failure = error.failure();
        match failure.kind {
            FailureKind::Quota => Failure { retry_at: self.codex.plan.spent_until(), ..failure },
            _ => with_login_advice(failure, &self.codex.advice),
        }
    }
}

impl TurnProtocol for CodexTurn<'_> {
    fn running(&self) -> Vec<String> {
        self.background.names()
    }

    fn take_unseen_ends(&mut self) -> Vec<String> {
        self.unreported.take()
    }

    fn stop_background_work(&mut self, io: &mut TurnIo) {
        for thread in BTreeSet::from_iter(self.background.take_commands()) {
            self.request_for(&thread, "thread/backgroundTerminals/clean", PendingRequest::Ack, io);
        }
    }

    fn hear(&mut self, line: &str, io: &mut TurnIo) {
        if let Err(error) = self.read(line, io) {
            io.skip(line, error);
        }
        // Codex can accept a steer in the instant in which it ends the turn.
        if self.is_over()
            && let Some(steer) = self.last_steer.take()
            && self.failure.is_none()
            && (self.unheard > 0 || self.model_owes_reply)
        {
            self.say(&steer, &[], io);
        }
    }

    fn steer(&mut self, text: String, io: &mut TurnIo) {
        // A refusal would cost the whole turn.
        let room = INPUT_CHARS - 64;
        if text.len() > room {
            io.warn("the steer was longer than Codex takes, so its middle was cut");
        }
        let text = laneway_core::base::text::clip_middle(&text, room).into_owned();
        self.say(&text, &[], io);
        self.last_steer = Some(text);
    }

    fn interrupt(&mut self, io: &mut TurnIo) {
        self.awaited.clear();
        self.questions.clear();
        (self.last_steer, self.is_interrupted) = (None, true);
        self.clear_goals(io);
        for (turn, thread) in self.running.clone() {
            self.request("turn/interrupt", json!({ "threadId": thread, "turnId": turn }), io);
        }
    }

    fn hear_answer(&mut self, text: String, io: &mut TurnIo) {
        if let Some(request) = self.questions.pop_front().flatten() {
            io.send(request.reply(&text));
        } else {
            // What the model said without the answer is not its last word.
            io.answer.allow_rewrite();
            self.steer(text, io);
        }
    }

    fn is_over(&self) -> bool {
        self.awaited.is_empty()
            && self.running.is_empty()
            && self.questions.is_empty()
            && !self.background.keeps_model_busy()
    }

    fn is_concluding(&self) -> bool {
        let has_more = self.unheard > 0 || self.model_owes_reply || !self.questions.is_empty();
        let is_quiet = !self.background.keeps_model_busy() && self.background.names().is_empty();
        self.concluding && !has_more && is_quiet
    }

    fn finish(self, io: &mut TurnIo) -> Option<Failure> {
        // With one request to the model, no tool was called.
        if let Some(file) = self.codex.rollout.as_deref()
            && self.model_requests > 1
            && self.codex.authority != Authority::Full
        {
            thread_files::denials(file, self.rollout_start).into_iter().for_each(|denial| io.emit(denial));
        }
        self.failure
    }
}
