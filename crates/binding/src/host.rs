//! The messages of a host that owns sessions. `plugin/src/protocol.ts` is generated from them.
//!
//! Besides answers, a host gets lines with a `method` and no `id`: each is a [`Command`].

use laneway_core::{
    Authority, Status,
    config::{self, ScopeMode},
    text::one_line,
    view::JobView,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What a host can ask, after `hello`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "method", content = "params")]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum HostRequest {
    /// Gives the `Catalogue`. From then on, even after an error, every change to it is pushed.
    #[serde(rename = "host.catalogue")]
    Catalogue,
    /// Has a session's notices delivered here, and gives its open jobs as `JobBrief`s.
    #[serde(rename = "host.attach")]
    Attach { session: String },
    /// Lets a session's notices wait again.
    #[serde(rename = "host.detach")]
    Detach { session: String },
    /// Runs a tool, and gives a `ToolReply`.
    #[serde(rename = "host.tool")]
    Tool(ToolCall),
    /// Gives an `Ending` once the job has ended.
    #[serde(rename = "host.ended")]
    Ended { job: String },
    /// Cancels a job from the host's own list.
    #[serde(rename = "host.cancel")]
    Cancel { job: String },
    /// Gives a few lines about a session's open jobs, or null if it has none.
    #[serde(rename = "host.rebrief")]
    Rebrief { session: String },
    /// Answers a command: for `deliver`, whether the session has the notice for good; for `ask`, the person's
    /// yes or no, or null for neither.
    #[serde(rename = "host.answer")]
    Answer { call: u32, value: Option<bool> },
    /// Stops waiting for an earlier request, which gets no answer. Its job goes on.
    #[serde(rename = "host.abandon")]
    Abandon { request: u32 },
}

/// What the daemon tells a host.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "method", content = "params", rename_all = "camelCase")]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Command {
    /// The catalogue has changed.
    Catalogue(Catalogue),
    /// Give a session a notice, unless it has one with this `id` already. Then answer `call`.
    Deliver { call: u32, session: String, id: String, job: String, summary: String, text: String },
    /// Ask the person behind a session, with exactly these two options. Then answer `call`.
    Ask { call: u32, session: String, header: String, question: String, yes: String, no: String },
    /// The answer to `call` is no longer needed.
    Withdraw { call: u32 },
}

/// The tools, and who gets them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Catalogue {
    /// The tools.
    pub tools: Vec<Tool>,
    /// Which sessions get them.
    pub scope: Scope,
}

/// A tool, as a model is shown it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Tool {
    /// Its name.
    pub name: String,
    /// What it does.
    pub description: String,
    /// A JSON Schema of its arguments.
    #[cfg_attr(test, ts(type = "Record<string, unknown>"))]
    pub parameters: Value,
}

/// Which sessions get the tools: none unless it is enabled, and then all that no list names.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Scope {
    /// Whether any session does.
    pub enabled: bool,
    /// Agent presets.
    pub exclude_presets: Vec<String>,
    /// Directories. Letter case, the direction of slashes and a trailing slash do not count.
    pub exclude_workspaces: Vec<String>,
    /// Session ids.
    pub exclude_session_ids: Vec<String>,
}

/// A model's call of a tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ToolCall {
    /// The tool.
    pub name: String,
    /// Whatever the model gave, unchecked.
    #[cfg_attr(test, ts(type = "unknown"))]
    pub args: Value,
    /// Unique to this call, and the same if it is sent again.
    pub request_id: String,
    /// The session that calls.
    pub session: String,
    /// The directory that the session may write to.
    pub workspace: String,
    /// What the session's own tools may do.
    #[cfg_attr(test, ts(type = r#""read-only" | "workspace" | "full""#))]
    pub authority: Authority,
}

/// What a tool gives back.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ToolReply {
    /// What the model reads. A refusal is text too.
    pub text: String,
    /// The job that the call left open, for the host's own list.
    pub job: Option<JobBrief>,
}

/// A job, for a host's own list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct JobBrief {
    /// Its id.
    pub id: String,
    /// One line that names it.
    pub label: String,
}

/// How a job ended, for a host's own list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Ending {
    /// Its last status.
    #[cfg_attr(test, ts(type = "string"))]
    pub status: Status,
    /// The job, for a model to read.
    pub text: String,
}

impl From<&config::Scope> for Scope {
    fn from(scope: &config::Scope) -> Self {
        match scope.mode {
            ScopeMode::Off => Self::default(),
            ScopeMode::Global => Self { enabled: true, ..Self::default() },
            ScopeMode::PerSession => Self {
                enabled: true,
                exclude_presets: scope.exclude_presets.clone(),
                exclude_workspaces: scope.exclude_workspaces.clone(),
                exclude_session_ids: scope.exclude_session_ids.clone(),
            },
        }
    }
}

impl From<&JobView> for JobBrief {
    fn from(job: &JobView) -> Self {
        let label = format!("{} ({}): {}", job.id, job.lane, one_line(&job.task, 80));
        Self { id: job.id.to_string(), label }
    }
}

#[cfg(test)]
mod tests {
    use laneway_core::limits::FRAME_BYTES;
    use ts_rs::TS;

    use super::*;
    use crate::protocol::{PROTOCOL, Refusal};

    #[test]
    fn the_plugin_has_the_types_of_this_version() {
        let config = ts_rs::Config::default();
        let declarations = [
            HostRequest::decl(&config),
            Command::decl(&config),
            Catalogue::decl(&config),
            Tool::decl(&config),
            Scope::decl(&config),
            ToolCall::decl(&config),
            ToolReply::decl(&config),
            JobBrief::decl(&config),
            Ending::decl(&config),
            Refusal::decl(&config),
        ];
        let mut expected =
            "// Generated from src/host.rs by `UPDATE=1 cargo test -p laneway-binding`.\n".to_owned();
        expected += &format!("\nexport const PROTOCOL = {PROTOCOL};\n");
        expected += &format!("export const FRAME_BYTES = {FRAME_BYTES};\n");
        expected
            .extend(declarations.map(|declaration| format!("\nexport {declaration}\n").replace(" \n", "\n")));
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/plugin/src/protocol.ts");
        if std::env::var_os("UPDATE").is_some() {
            std::fs::write(path, &expected).unwrap();
        }
        assert_eq!(
            std::fs::read_to_string(path).unwrap().replace('\r', ""),
            expected,
            "run again with UPDATE=1"
        );
    }
}
