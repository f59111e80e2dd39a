//! opencode has no notion of trust. Its one switch leaves out a project's config and its instructions.

use laneway_core::Failure;
use serde_json::{Map, Value};

use super::{
    ProjectLocation, ProjectSettingsLoader, StartOptions,
    instructions::{self, ImportPolicy},
    json, strings, top_of,
};

const CONFIGS: [&str; 4] =
    ["opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"];
/// opencode reads the files of the first of these names that the project has.
const INSTRUCTIONS: [&str; 3] = ["AGENTS.md", "CLAUDE.md", "CONTEXT.md"];

pub struct Opencode;

impl ProjectSettingsLoader for Opencode {
    fn trusted(&self, _: &ProjectLocation<'_>) -> Result<StartOptions, Failure> {
        Ok(StartOptions::default())
    }

    fn untrusted(&self, place: &ProjectLocation<'_>) -> Result<StartOptions, Failure> {
        let configs: Vec<_> = place.files_named(&CONFIGS).iter().map(|file| json(file)).collect();
        let mut named = INSTRUCTIONS.into_iter().map(|name| place.files_named(&[name]));
        let mut files = named.find(|files| !files.is_empty()).unwrap_or_default();
        let globs: Vec<_> = configs.iter().flat_map(|config| strings(&config["instructions"])).collect();
        files.extend(place.directories().into_iter().flat_map(|it| instructions::matching(it, &globs)));

        let mut options = StartOptions::with_env("OPENCODE_DISABLE_PROJECT_CONFIG", 1);
        options.instructions = instructions::quote(top_of(place.cwd), files, ImportPolicy::Ignored);
        let denials: Vec<_> = configs.iter().flat_map(denials).collect();
        if !denials.is_empty() {
            const PERMISSION: &str = "OPENCODE_PERMISSION";
            let rules = with_denials(place.env.get(PERMISSION).unwrap_or("{}"), denials);
            options.env.push((PERMISSION.into(), rules));
        }
        Ok(options)
    }

    /// opencode would install the packages that `.opencode` lists. It writes that list itself, so the list does not
    /// count among the settings, which a worker must not have written.
    fn if_no_settings(&self, place: &ProjectLocation<'_>) -> Result<StartOptions, Failure> {
        let has_directory = !place.find(&[".opencode".into()]).is_empty();
        if has_directory { self.untrusted(place) } else { Ok(StartOptions::default()) }
    }
}

/// The tools and patterns that a config denies.
fn denials(config: &Value) -> Vec<(&str, &str)> {
    let tools = config["tools"].as_object().into_iter().flatten();
    let switched_off = tools.filter(|(_, is_on)| **is_on == false).map(|(tool, _)| match tool.as_str() {
        "write" | "patch" => ("edit", "*"),
        tool => (tool, "*"),
    });
    let rules = entries(&config["permission"]).into_iter().flat_map(|(tool, rules)| {
        let denied = entries(rules).into_iter().filter(|(_, action)| *action == "deny");
        denied.map(move |(pattern, _)| (tool, pattern))
    });
    rules.chain(switched_off).collect()
}

/// A table of rules. A single action stands for a table that matches everything.
fn entries(rules: &Value) -> Vec<(&str, &Value)> {
    match rules {
        Value::Object(rules) => rules.iter().map(|(key, value)| (key.as_str(), value)).collect(),
        action => vec![("*", action)],
    }
}

/// Adds to the JSON object `rules`. The last rule that matches wins, so their order is kept.
fn with_denials(rules: &str, denials: Vec<(&str, &str)>) -> String {
    let mut added = Map::new();
    for (tool, pattern) in denials {
        // Under the tool's plain name, this would replace a rule of the user's instead of following it.
        added.entry(format!("{tool}*")).or_insert(Value::Null)[pattern] = "deny".into();
    }
    let added = Value::Object(added).to_string();
    match rules.trim_end().strip_suffix('}').filter(|start| start.trim() != "{") {
        Some(start) => added.replacen('{', &format!("{start},"), 1),
        None => added,
    }
}
