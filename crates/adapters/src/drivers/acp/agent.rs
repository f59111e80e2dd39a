//! Agents that speak the Agent Client Protocol, as data.

use laneway_core::{Authority, model::ProgramSearch};
use serde::{Deserialize, Serialize};

use crate::{config::Node, drivers::locate};

/// How to run one agent.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Agent {
    pub bin: ProgramSearch,
    /// What makes the agent speak the protocol.
    pub base: AgentSetup,
    /// The agent's own way to allow everything, for `full` authority.
    pub full: AgentSetup,
    /// What makes the agent ask for permission, below `full`.
    pub asking: AgentSetup,
    /// What else the agent needs to ask before every edit and command, where the system cannot confine it. Without
    /// this it takes only `full` jobs there.
    #[serde(rename = "unfenced")]
    pub unconfined: Option<AgentSetup>,
    /// The files of a project that can name commands for it.
    pub project: ProjectSettingsFiles,
    /// Where the agent writes when it is confined. Nothing in these should choose a command.
    pub state: Vec<String>,
    /// The agent's directories that hold settings or code as well as state.
    pub homes: Vec<AgentHome>,
    /// The command that signs the agent in.
    pub login: Option<String>,
    /// A variable that can stand in for a login.
    pub key: Option<String>,
    /// What the agent says in the model's voice.
    #[serde(rename = "notices")]
    pub status_texts: Vec<(String, StatusTextKind)>,
    /// Whether the agent is known to count the tokens of all of a turn's requests.
    #[serde(default)]
    pub counts_all_tokens: bool,
    /// Whether the agent counts tokens from the start of the process instead of the turn.
    pub running_totals: bool,
    /// The flag that takes `@FILE` with MCP servers, if it refuses those on stdio in the protocol.
    pub mcp_flag: Option<String>,
    /// The arguments that open a thread for a person, and the variable that says where threads are kept.
    pub attach: Option<(String, String)>,
}

/// One part of an agent's start. `{jobs}` stands for the lane's `jobs` directory, and `{secret}` for a value
/// that nobody else knows.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentSetup {
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    /// The session's mode.
    pub mode: Option<String>,
}

/// A project's files that can have an agent run a command, in the working directory or above it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProjectSettingsFiles {
    /// The files that are left out unless the project is trusted.
    pub settings: Vec<String>,
    /// The files that the agent has no switch against.
    #[serde(rename = "always_obeyed")]
    pub always_loaded: Vec<String>,
    /// Whose switches and record of trust apply.
    pub reader: Option<KnownAgent>,
}

/// The agents whose way of reading a project is known.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum KnownAgent {
    Copilot,
    Gemini,
    Goose,
    Kimi,
    Opencode,
    Qwen,
}

/// A directory of which a confined agent gets a mirror, so that it can keep its state there and still not
/// change the user's settings. What is not listed can only be read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentHome {
    /// The variable that moves the home.
    pub variable: String,
    /// Where the home is without that.
    pub default: String,
    /// What is written for real. One that ends in `/` is a directory that is made if it is missing.
    pub shared: Vec<String>,
    /// Files that are copied, and directories that take new entries. Such changes end with the process.
    #[serde(rename = "own")]
    pub throwaway: Vec<String>,
}

/// What a piece of text means that starts in a certain way.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StatusTextKind {
    /// Nothing.
    Chatter,
    /// A request failed, and the agent will soon give up by itself if it goes on failing.
    Hiccup,
    /// A request failed for the reason given, and the agent would retry for minutes.
    Retry,
    Compacted,
    /// The turn failed, if nothing follows.
    Failure,
    /// The turn failed, if nothing follows, but in words that a model might use too.
    DoubtfulFailure,
}

impl Agent {
    pub fn new(bin: ProgramSearch, base: AgentSetup) -> Self {
        Self { bin, base, ..Self::default() }
    }

    pub fn setup_for(&self, authority: Authority) -> &AgentSetup {
        if authority == Authority::Full { &self.full } else { &self.asking }
    }

    /// What `text` means, if it is one of its status texts.
    pub fn status_text_kind(&self, text: &str) -> Option<StatusTextKind> {
        let text = text.trim_start();
        self.status_texts.iter().find(|(start, _)| text.starts_with(start)).map(|(_, kind)| *kind)
    }
}

/// Reads an entry of `products` that has the key `acp`.
pub(super) fn agent(node: &Node) -> Agent {
    let acp = node.get("acp");
    let setup = |args: Vec<String>, mode| AgentSetup { args, env: Vec::new(), mode };
    Agent {
        full: setup(acp.get("fullArgs").strings(), acp.get("fullMode").text()),
        asking: setup(Vec::new(), acp.get("mode").text()),
        state: acp.get("state").strings(),
        login: acp.get("login").text(),
        ..Agent::new(locate::parse_search(node.get("bin").required()), setup(acp.get("args").strings(), None))
    }
}
