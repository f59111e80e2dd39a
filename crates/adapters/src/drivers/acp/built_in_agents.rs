//! The agents that are built in. `scripts/conformance` runs all of them but Cursor's.

use laneway_core::model::{Product, ProgramSearch, Protocol};
use serde_json::json;

use super::agent::StatusTextKind::{Chatter, Compacted, DoubtfulFailure, Failure, Hiccup, Retry};
use super::agent::{Agent, AgentHome, AgentSetup, KnownAgent, ProjectSettingsFiles, StatusTextKind};
use crate::drivers::{antigravity::GOOGLE_LOGIN, words};

/// Where each agent keeps its login. Some use the system's keyring, which is on the session's bus.
pub const LOGINS: &[(&str, &str)] = &[
    ("gemini", GOOGLE_LOGIN),
    ("qwen", "~/.qwen/oauth_creds.json ~/.qwen/settings.json ~/.qwen/.env"),
    ("qwen", "$QWEN_HOME/oauth_creds.json $QWEN_HOME/settings.json $QWEN_HOME/.env"),
    ("opencode", "{data}/opencode/auth.json {data}/opencode/mcp-auth.json"),
    ("copilot", "~/.copilot/config.json $COPILOT_HOME/config.json"),
    ("copilot", "{config}/github-copilot $XDG_RUNTIME_DIR/bus"),
    ("kimi", "~/.kimi-code/credentials ~/.kimi-code/oauth ~/.kimi-code/config.toml"),
    ("kimi", "$KIMI_CODE_HOME/credentials $KIMI_CODE_HOME/oauth $KIMI_CODE_HOME/config.toml"),
    ("goose", "{config}/goose $XDG_RUNTIME_DIR/bus"),
    ("cursor", "{config}/cursor/auth.json ~/.cursor/auth.json"),
];

/// Each agent as a product.
pub fn built_in(protocol: Protocol) -> Vec<Product> {
    let rows = [
        ("gemini", "Gemini CLI", gemini()),
        ("qwen", "Qwen Code", qwen()),
        ("opencode", "opencode", opencode()),
        ("copilot", "Copilot CLI", copilot()),
        ("kimi", "Kimi Code", kimi()),
        ("goose", "goose", goose()),
        ("cursor", "Cursor CLI", cursor()),
    ];
    let product = |(id, label, agent)| {
        Product::built_in(id, label, Protocol { settings: json!(agent), ..protocol.clone() })
    };
    rows.map(product).into()
}

fn gemini() -> Agent {
    let settings = ".env .gemini/.env .gemini/settings.json .gemini/agents .gemini/policies";
    Agent {
        full: args("--yolo"),
        asking: mode("default"),
        unconfined: Some(AgentSetup::default()),
        project: project(KnownAgent::Gemini, settings),
        homes: vec![home("GEMINI_CLI_HOME", "~", ".gemini/tmp/ .gemini/history/", ".gemini/projects.json")],
        login: Some("gemini".into()),
        key: Some("GEMINI_API_KEY".into()),
        status_texts: status_texts([("[Retry ", Retry), ("_[Stream interrupted.", Chatter)]),
        attach: Some(("--resume".into(), "GEMINI_CLI_HOME".into())),
        counts_all_tokens: true,
        ..Agent::new(npm("gemini", "@google/gemini-cli"), args("--acp --include-directories {jobs}"))
    }
}

fn qwen() -> Agent {
    // A schedule and a thread's title would each ask the model something after the job has ended.
    let variables = [("QWEN_CODE_DISABLE_CRON", "1"), ("QWEN_DISABLE_AUTO_TITLE", "1")];
    let base = AgentSetup { args: words("--acp"), ..env(&variables) };
    let settings = ".qwen/settings.json .qwen/.env .qwen/agents .qwen/skills .agents/skills .mcp.json";
    let shared = "projects/ tmp/ file-history/ usage_record.jsonl";
    Agent {
        full: args("--yolo"),
        asking: mode("default"),
        unconfined: Some(AgentSetup::default()),
        project: project(KnownAgent::Qwen, settings),
        homes: vec![home("QWEN_HOME", "~/.qwen", shared, "extensions extension-store sessions")],
        login: Some("qwen".into()),
        key: Some("OPENAI_API_KEY".into()),
        attach: Some(("--resume".into(), "QWEN_HOME".into())),
        counts_all_tokens: true,
        ..Agent::new(npm("qwen", "@qwen-code/qwen-code"), base)
    }
}

fn opencode() -> Agent {
    // It also serves HTTP on loopback, where a confined worker could otherwise order an unconfined one about.
    let base = AgentSetup { args: words("acp"), ..env(&[("OPENCODE_SERVER_PASSWORD", "{secret}")]) };
    let settings = "opencode.json opencode.jsonc .opencode/opencode.json .opencode/opencode.jsonc .opencode/agent .opencode/agents \
        .opencode/command .opencode/commands .opencode/plugin .opencode/plugins .opencode/skill .opencode/skills \
        .opencode/tool .opencode/tools";
    let state =
        "~/.local/share/opencode $XDG_DATA_HOME/opencode ~/.local/state/opencode $XDG_STATE_HOME/opencode";
    Agent {
        unconfined: Some(env(&[("OPENCODE_PERMISSION", r#"{"edit":"ask","bash":"ask"}"#)])),
        project: project(KnownAgent::Opencode, settings),
        state: words(state),
        homes: vec![
            home("XDG_CONFIG_HOME", "~/.config", "", "opencode"),
            home("XDG_CACHE_HOME", "~/.cache", "", "opencode/bin"),
        ],
        login: Some("opencode auth login".into()),
        attach: Some(("--session".into(), "XDG_DATA_HOME".into())),
        ..Agent::new(npm("opencode", "opencode-ai"), base)
    }
}

fn copilot() -> Agent {
    let always_loaded = words(".github/hooks .github/copilot .github/lsp.json");
    Agent {
        full: args("--allow-all"),
        project: ProjectSettingsFiles {
            always_loaded,
            ..project(KnownAgent::Copilot, ".mcp.json .github/mcp.json")
        },
        unconfined: Some(AgentSetup::default()),
        homes: vec![
            home("COPILOT_HOME", "~/.copilot", "session-state/ logs/", ""),
            // It unpacks its own code here.
            home("XDG_CACHE_HOME", "~/.cache", "", "copilot/pkg/linux-x64 copilot/pkg/linux-arm64"),
        ],
        login: Some("copilot login".into()),
        key: Some("COPILOT_GITHUB_TOKEN".into()),
        status_texts: status_texts([
            ("Info: Operation cancelled by user", Chatter),
            ("Info: Request failed due to", Hiccup),
            ("Error: No response was returned. Send", Failure),
            ("Error: ", DoubtfulFailure),
        ]),
        running_totals: true,
        mcp_flag: Some("--additional-mcp-config".into()),
        attach: Some(("--resume".into(), "COPILOT_HOME".into())),
        counts_all_tokens: true,
        ..Agent::new(npm("copilot", "@github/copilot"), args("--acp --no-ask-user"))
    }
}

fn kimi() -> Agent {
    // It would give up on a question to the job's owner after a minute, and a schedule would outlast the job.
    let variables = [("KIMI_MCP_TOOL_TIMEOUT_MS", "3600000"), ("KIMI_DISABLE_CRON", "1")];
    let base = AgentSetup { args: words("acp"), ..env(&variables) };
    let shared = "sessions/ database/ locks/ logs/ file-history/ credentials oauth";
    let throwaway = "session_index.jsonl projects.json workspace-trust";
    Agent {
        project: project(KnownAgent::Kimi, ".mcp.json .kimi-code/mcp.json .kimi-code/local.toml"),
        full: mode("auto"),
        asking: mode("default"),
        unconfined: Some(AgentSetup::default()),
        homes: vec![home("KIMI_CODE_HOME", "~/.kimi-code", shared, throwaway)],
        login: Some("kimi login".into()),
        key: Some("KIMI_MODEL_API_KEY".into()),
        status_texts: status_texts([
            ("Model request failed; retrying (", Retry),
            ("Compacting conversation context…", Chatter),
            ("Compaction completed.\n", Compacted),
        ]),
        attach: Some(("--session".into(), "KIMI_CODE_HOME".into())),
        ..Agent::new(npm("kimi", "@moonshot-ai/kimi-code"), base)
    }
}

fn goose() -> Agent {
    // A login that is renewed and not saved is lost.
    let logins = "goose/chatgpt_codex goose/databricks goose/gemini_oauth goose/githubcopilot \
                  goose/huggingface goose/kimicode goose/xai_oauth";
    Agent {
        full: mode("auto"),
        asking: mode("approve"),
        project: project(KnownAgent::Goose, ".agents/plugins"),
        unconfined: Some(AgentSetup::default()),
        state: words("~/.local/state/goose $XDG_STATE_HOME/goose"),
        homes: vec![
            home("XDG_CONFIG_HOME", "~/.config", logins, "goose"),
            home("XDG_DATA_HOME", "~/.local/share", "goose/sessions/", "goose/apps"),
        ],
        login: Some("goose configure".into()),
        status_texts: status_texts([
            ("Ran into this error: ", Failure),
            ("The model returned an empty response. Please resend", Failure),
        ]),
        attach: Some(("session --resume --session-id".into(), "XDG_DATA_HOME".into())),
        ..Agent::new(npm("goose", "@aaif/goose-acp"), args("acp"))
    }
}

/// From its documentation alone. It edits without asking.
fn cursor() -> Agent {
    let always_loaded = words(".cursor/hooks.json .cursor/mcp.json");
    Agent {
        full: args("--force"),
        project: ProjectSettingsFiles { always_loaded, ..ProjectSettingsFiles::default() },
        homes: vec![home("CURSOR_CONFIG_DIR", "~/.cursor", "chats/ acp-sessions/", "")],
        state: words("~/.cursor/projects"),
        login: Some("cursor-agent login".into()),
        key: Some("CURSOR_API_KEY".into()),
        ..Agent::new(ProgramSearch::named("cursor-agent", "see cursor.com/cli"), args("acp"))
    }
}

fn npm(name: &str, package: &str) -> ProgramSearch {
    ProgramSearch::named(name, &format!("npm install -g {package}"))
}

fn args(text: &str) -> AgentSetup {
    AgentSetup { args: words(text), ..AgentSetup::default() }
}

fn env(variables: &[(&str, &str)]) -> AgentSetup {
    let env = variables.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    AgentSetup { env, ..AgentSetup::default() }
}

fn mode(id: &str) -> AgentSetup {
    AgentSetup { mode: Some(id.into()), ..AgentSetup::default() }
}

fn project(reader: KnownAgent, settings: &str) -> ProjectSettingsFiles {
    ProjectSettingsFiles { settings: words(settings), always_loaded: Vec::new(), reader: Some(reader) }
}

fn home(variable: &str, default: &str, shared: &str, throwaway: &str) -> AgentHome {
    let [shared, throwaway] = [shared, throwaway].map(words);
    AgentHome { variable: variable.into(), default: default.into(), shared, throwaway }
}

fn status_texts<const N: usize>(rows: [(&str, StatusTextKind); N]) -> Vec<(String, StatusTextKind)> {
    rows.map(|(start, notice)| (start.to_owned(), notice)).into()
}
