//! What Codex takes from a project.
//!
//! It reads a project's config, with its servers, hooks and rules, where a thread is opened, and records in the
//! user's config that the project is trusted. So only a trusted project's threads are opened in it. The others are
//! opened elsewhere, and each turn names its directory. That still finds `AGENTS.md` and `.agents/skills`.

use std::path::{Path, PathBuf};

use laneway_core::{Failure, ports::driver::Launch};
use serde_json::{Value, json};

use super::call;
use crate::{
    drivers::{
        trust,
        vendor_sandbox::main_checkout,
        warm::{JsonPipe, StartContext},
    },
    paths::top_of,
};

/// The parts of a project that only a trusted worker loads.
pub const SETTINGS: [&str; 5] =
    [".codex/config.toml", ".codex/hooks.json", RULES, ".codex/skills", ".codex/agents"];
pub const RULES: &str = ".codex/rules";

/// Where a thread is opened, and with which config.
pub struct ThreadSettings {
    pub cwd: PathBuf,
    /// The user's own config.
    pub own: Value,
    /// The user's config with the project's, if the thread is opened in the project.
    pub with_project: Option<Value>,
    /// The keys to add to the thread's config.
    pub overrides: Vec<(&'static str, Value)>,
}

impl ThreadSettings {
    /// The config that the thread has.
    pub fn config(&self) -> &Value {
        self.with_project.as_ref().unwrap_or(&self.own)
    }
}

/// The arguments that have the process trust a project which Laneway's config trusts.
pub fn trust_args(launch: &Launch) -> Vec<String> {
    let Some(trust) = launch.trust.as_ref().filter(|trust| trust.project.is_trusted()) else {
        return Vec::new();
    };
    // A string of JSON is one of TOML too.
    let root = Value::from(trust.project.root.to_string_lossy());
    vec!["-c".into(), format!(r#"projects={{ {root} = {{ trust_level = "trusted" }} }}"#)]
}

pub async fn read_settings(start: &StartContext<'_>, pipe: &mut JsonPipe) -> Result<ThreadSettings, Failure> {
    let StartContext { launch, turn, link, .. } = start;
    let own = call(pipe, "config/read", json!({})).await?["config"].take();
    let cwd = neutral_directory(&launch.home).to_owned();
    let mut settings = ThreadSettings { cwd, own, with_project: None, overrides: Vec::new() };
    let Some(trust) = launch.trust.as_ref().filter(|it| !it.settings.is_empty()) else { return Ok(settings) };
    let params = json!({ "cwd": trust.directory.to_string_lossy(), "includeLayers": true });
    // A config that Codex cannot read is not trusted by it.
    let mut reply = call(pipe, "config/read", params).await.unwrap_or_default();
    let mut layers = reply["layers"].as_array().into_iter().flatten();
    let is_loaded = layers.any(|it| it["name"]["type"] == "project" && it["disabledReason"].is_null());
    if trust::is_trusted(launch, *link, |_| is_loaded) {
        (settings.cwd, settings.with_project) = (turn.cwd.clone(), Some(reply["config"].take()));
        // From below a worktree's top, Codex asks whether the main checkout is trusted, and would record that it is.
        let tops = [top_of(&turn.cwd).to_owned()].into_iter().chain(main_checkout(&turn.cwd));
        let trusted = |top: PathBuf| (top.display().to_string(), json!({ "trust_level": "trusted" }));
        settings.overrides.push(("projects", tops.map(trusted).collect()));
        if trust.project.is_trusted() {
            settings.overrides.push(("hooks.state", approved_hooks(pipe, &turn.cwd).await));
        }
    }
    Ok(settings)
}

/// Codex runs a hook only once a person has approved its text. Trust in Laneway's config covers the project's.
async fn approved_hooks(pipe: &mut JsonPipe, cwd: &Path) -> Value {
    let list = call(pipe, "hooks/list", json!({ "cwds": [cwd.to_string_lossy()] })).await.unwrap_or_default();
    let hooks = list["data"][0]["hooks"].as_array().into_iter().flatten();
    let approval = |hook: &Value| {
        Some((hook["key"].as_str()?.to_owned(), json!({ "trusted_hash": hook["currentHash"] })))
    };
    Value::Object(hooks.filter(|hook| hook["source"] == "project").filter_map(approval).collect())
}

/// A directory that belongs to no repository, as Codex sees it: any `.git` counts.
pub fn neutral_directory(home: &Path) -> &Path {
    let repository = home.ancestors().filter(|directory| directory.join(".git").exists()).last();
    repository.and_then(Path::parent).unwrap_or(home).ancestors().find(|it| it.is_dir()).unwrap_or(home)
}
