//! Tool calls. An agent tells of one in pieces, and is not sure to name its tool or its kind.

use std::{collections::BTreeMap, path::PathBuf};

use agent_client_protocol::v1::schema::{
    ContentBlock, ToolCallContent, ToolCallStatus, ToolCallUpdate, ToolKind,
};
use laneway_core::{Event, base::text};
use serde_json::Value;

use crate::drivers::{excerpt, warm::TurnIo};

/// More than any model has open at once.
const OPEN_CALLS: usize = 256;
/// The tools of goose, which gives none a kind, and the one with which Gemini reads a skill.
const KINDS: [(&str, ToolKind); 11] = [
    ("activate_skill", ToolKind::Read),
    ("analyze", ToolKind::Read),
    ("edit", ToolKind::Edit),
    ("load", ToolKind::Read),
    ("load_skill", ToolKind::Read),
    ("read_image", ToolKind::Read),
    ("shell", ToolKind::Execute),
    // Its subagents ask for nothing.
    ("delegate", ToolKind::Execute),
    ("todo__todo_write", ToolKind::Think),
    ("tree", ToolKind::Read),
    ("write", ToolKind::Edit),
];

/// The arguments with which agents let a call go on after its result.
const BACKGROUND_ARGUMENTS: [&str; 4] = ["async", "background", "is_background", "run_in_background"];
/// The tools that do so unless they are told otherwise: Kimi's goals, and the rest Qwen's.
const BACKGROUND_TOOLS: [&str; 5] = ["CreateGoal", "agent", "monitor", "send_message", "workflow"];

/// The calls that have not ended, by id.
#[derive(Default)]
pub struct OpenCalls(BTreeMap<String, TrackedCall>);

#[derive(Default)]
pub struct TrackedCall {
    id: String,
    kind: ToolKind,
    /// The tool's own name, where the agent has a field for it.
    name: Option<String>,
    /// Some agents begin with the tool's name here, and go on to a description.
    first_title: String,
    title: String,
    input: Value,
    locations: Vec<PathBuf>,
    output: String,
    status: ToolCallStatus,
    is_announced: bool,
    is_refused: bool,
}

impl OpenCalls {
    pub fn update(&mut self, update: ToolCallUpdate) -> &mut TrackedCall {
        let id = text::head(&update.tool_call_id.0, 256).to_owned();
        if self.0.len() >= OPEN_CALLS && !self.0.contains_key(&id) {
            self.0.pop_first();
        }
        let call = self.0.entry(id.clone()).or_insert_with(|| TrackedCall { id, ..TrackedCall::default() });
        call.absorb(update);
        call
    }

    /// Takes in news of a call, and logs its start and its end. Gives the call once it has ended.
    pub fn update_and_log(&mut self, update: ToolCallUpdate, io: &TurnIo) -> Option<TrackedCall> {
        let call = self.update(update);
        if call.status == ToolCallStatus::Pending {
            return None;
        }
        call.announce(io);
        if call.status == ToolCallStatus::InProgress {
            return None;
        }
        let (id, failed) = (call.id.clone(), call.status == ToolCallStatus::Failed);
        io.emit(Event::ToolResult { id: id.clone(), output: call.output.clone(), failed });
        self.0.remove(&id)
    }

    /// Logs those that are still open, since they may have done something.
    pub fn log_unfinished(self, io: &mut TurnIo) {
        for mut call in self.0.into_values() {
            call.announce(io);
            call.note_background_work(io);
        }
    }
}

impl TrackedCall {
    fn absorb(&mut self, update: ToolCallUpdate) {
        let (fields, meta) = (update.fields, Value::Object(update.meta.unwrap_or_default()));
        // A request to leave the directory comes as a read, even when the call is an edit.
        if self.kind == ToolKind::Other {
            self.kind = fields.kind.unwrap_or_default();
        }
        let text_at = |pointer| meta.pointer(pointer).and_then(Value::as_str).map(str::to_owned);
        let gemini = text_at("/gemini-cli/mcp/server_name").zip(text_at("/gemini-cli/mcp/tool_name"));
        let name = fields.name.or(text_at("/toolName")).or(text_at("/goose/toolCall/toolName"));
        // Gemini names its own tools only in a call's id.
        let name = name.or_else(|| self.id.starts_with("activate_skill__").then(|| "activate_skill".into()));
        self.name = name.or(gemini.map(|(server, tool)| format!("{server}__{tool}"))).or(self.name.take());
        if let Some(title) = fields.title {
            self.title = excerpt(&title);
        }
        if self.first_title.is_empty() {
            self.first_title = text::one_line(&self.title, 80);
        }
        let shown = fields.content.iter().flatten().filter_map(content_text).collect::<Vec<_>>().join("\n");
        // Kimi asks before it gives the input, but has shown it as text.
        let early =
            || (self.input.is_null() && fields.status == Some(ToolCallStatus::Pending)).then_some(&shown);
        if let Some(Value::Object(input)) = fields.raw_input.or_else(|| serde_json::from_str(early()?).ok()) {
            let short = |value: &Value| value.as_str().map_or_else(|| value.clone(), |it| excerpt(it).into());
            self.input = input.iter().map(|(key, value)| (key.clone(), short(value))).collect();
        }
        if let Some(locations) = fields.locations.filter(|it| !it.is_empty()) {
            self.locations = locations.into_iter().map(|location| location.path).collect();
        }
        self.status = fields.status.unwrap_or(self.status);
        if !shown.is_empty() {
            self.output = excerpt(&shown);
        } else if let Some(output) = fields.raw_output {
            self.output = excerpt(&output.as_str().map_or_else(|| output.to_string(), Into::into));
        }
    }

    pub fn kind(&self) -> ToolKind {
        let named = KINDS.iter().find(|(name, _)| self.name.as_deref() == Some(name)).map(|(_, kind)| *kind);
        named.filter(|_| self.kind == ToolKind::Other).unwrap_or(self.kind)
    }

    /// The files that the call names.
    pub fn paths(&self) -> Vec<PathBuf> {
        let named = ["path", "file_path", "filePath"].into_iter().filter_map(|key| self.input[key].as_str());
        self.locations.iter().cloned().chain(named.map(PathBuf::from)).collect()
    }

    /// Whether the call's tool is one of this MCP server's. The title of a command or an edit is the model's to choose.
    pub fn is_of_server(&self, server: &str) -> bool {
        let name = self.name.as_ref().unwrap_or(&self.first_title);
        let tool = name.strip_prefix("mcp__").unwrap_or(name).strip_prefix(server);
        self.kind() == ToolKind::Other && tool.is_some_and(|tool| tool.starts_with(['_', '-']))
    }

    /// Has the process end with the turn, if the call has started something that goes on after its result. The
    /// protocol does not say when that ends.
    pub fn note_background_work(&self, io: &mut TurnIo) {
        let tool = self.name.as_ref().unwrap_or(&self.first_title);
        let asked = BACKGROUND_ARGUMENTS.iter().find_map(|key| self.input[key].as_bool());
        let has_started = matches!(self.status, ToolCallStatus::InProgress | ToolCallStatus::Completed);
        if !has_started || self.is_refused || !asked.unwrap_or(BACKGROUND_TOOLS.contains(&tool.as_str())) {
            return;
        }
        io.process_ends_at = Some(tokio::time::Instant::now());
        // A command is named if it is found running.
        if self.input["command"].is_null() {
            io.warn(format!(
                "`{tool}` worked in the background, and was stopped at the job's end unless it had finished: {}",
                text::one_line(&self.target(), 200)
            ));
        }
    }

    pub fn announce(&mut self, io: &TurnIo) {
        if !std::mem::replace(&mut self.is_announced, true) {
            io.emit(Event::ToolCall { id: self.id.clone(), name: self.tool(), input: self.target() });
        }
    }

    pub fn refuse(&mut self, io: &TurnIo) {
        self.is_refused = true;
        io.emit(Event::Denied { tool: self.tool(), target: self.target() });
    }

    /// The read or write that an OS sandbox or the agent itself blocked, if the output shows one. Nothing else reports it.
    pub fn denial_in_output(&self) -> Option<Event> {
        let is_denial = |line: &&str| {
            line.to_ascii_lowercase().contains(": permission denied") || line.contains("(os error 13)")
        };
        let target = match self.kind() {
            _ if self.is_refused => return None,
            ToolKind::Execute => text::one_line(unwrapped(&self.output).lines().find(is_denial)?, 300),
            ToolKind::Edit | ToolKind::Read if self.status == ToolCallStatus::Failed => {
                let signs = ["not in workspace", "ermission denied", "PermissionDenied"];
                signs.iter().find(|sign| self.output.contains(*sign))?;
                text::one_line(&self.output, 300)
            }
            _ => return None,
        };
        Some(Event::Denied { tool: self.tool(), target })
    }

    /// The tool's name in the log, which is the same for every product where the kind is known.
    fn tool(&self) -> String {
        match self.kind() {
            ToolKind::Execute => "shell".into(),
            ToolKind::Edit | ToolKind::Delete | ToolKind::Move => "edit".into(),
            ToolKind::Read => "read".into(),
            _ => self.name.clone().unwrap_or_else(|| self.first_title.clone()),
        }
    }

    fn target(&self) -> String {
        let path = self.paths().first().map(|path| path.display().to_string());
        let has_input = self.input.as_object().is_some_and(|input| !input.is_empty());
        match (self.kind(), self.input["command"].as_str(), path) {
            (ToolKind::Execute, Some(command), _) => command.to_owned(),
            (ToolKind::Edit | ToolKind::Delete | ToolKind::Move | ToolKind::Read, _, Some(path)) => path,
            _ if has_input => excerpt(&self.input.to_string()),
            _ => self.title.clone(),
        }
    }
}

/// Gemini gives a command's output as a terminal shows it, with long lines broken.
fn unwrapped(output: &str) -> String {
    const COLUMNS: usize = 80;
    output.lines().flat_map(|line| [line, if line.chars().count() == COLUMNS { "" } else { "\n" }]).collect()
}

fn content_text(content: &ToolCallContent) -> Option<String> {
    match content {
        ToolCallContent::Content(block) => match &block.content {
            ContentBlock::Text(text) => Some(excerpt(&text.text)),
            _ => None,
        },
        ToolCallContent::Diff(diff) => Some(format!("changed {}", diff.path.display())),
        _ => None,
    }
}
