//! Qwen Code trusts every directory unless a setting says otherwise, and only the system's settings beat a project's.

use std::path::{Path, PathBuf};

use laneway_core::{Failure, model::Vars};
use serde_json::{Map, Value, json};

use super::{
    ProjectLocation, ProjectSettingsLoader, StartOptions,
    gemini::{instruction_names, is_trusted_folder},
    instructions::{self, ImportPolicy},
    json, path_from, strings, top_of,
};
use crate::drivers::settings::merge_missing;

const SETTINGS: &str = ".qwen/settings.json";
const SYSTEM_SETTINGS: &str = "QWEN_CODE_SYSTEM_SETTINGS_PATH";
const SYSTEM_DEFAULTS: &str = "QWEN_CODE_SYSTEM_DEFAULTS_PATH";
const TRUSTED_FOLDERS: &str = "QWEN_CODE_TRUSTED_FOLDERS_PATH";
const SYSTEM_FILE: &str = if cfg!(windows) {
    r"C:\ProgramData\qwen-code\settings.json"
} else if cfg!(target_os = "macos") {
    "/Library/Application Support/QwenCode/settings.json"
} else {
    "/etc/qwen-code/settings.json"
};

pub struct Qwen;

impl ProjectSettingsLoader for Qwen {
    fn trusts(&self, directory: &Path, env: &Vars) -> bool {
        let moved = env.get(TRUSTED_FOLDERS).map(PathBuf::from);
        is_trusted_folder(&moved.unwrap_or_else(|| home(env).join("trustedFolders.json")), directory)
    }

    /// A project's servers wait for an approval that is tied to the directory. The system's need none.
    fn trusted(&self, place: &ProjectLocation<'_>) -> Result<StartOptions, Failure> {
        let approvals = json(&home(place.env).join("mcpApprovals.json"));
        let approvals = &approvals[&*place.original.to_string_lossy()];
        let files = [".mcp.json", SETTINGS].map(|name| json(&place.cwd.join(name)));
        let listed = files.iter().filter_map(|file| file["mcpServers"].as_object()).flatten();
        let wanted = listed.filter(|(name, _)| approvals[name]["status"] != "rejected");
        let servers: Map<_, _> = wanted.map(|(name, server)| (name.clone(), server.clone())).collect();
        let names = servers.keys().cloned().collect();
        let settings = json!({ "security": { "folderTrust": { "enabled": false } }, "mcpServers": servers });
        Ok(StartOptions { servers: names, ..with_system_settings(place, json!({}), settings)? })
    }

    fn untrusted(&self, place: &ProjectLocation<'_>) -> Result<StartOptions, Failure> {
        let (project, user) = (json(&place.cwd.join(SETTINGS)), json(&home(place.env).join("settings.json")));
        let settings = json!({
            "security": { "folderTrust": { "enabled": true } },
            "permissions": { "deny": strings(&project["permissions"]["deny"]) },
            "tools": { "exclude": strings(&project["tools"]["exclude"]), "disabled": strings(&project["tools"]["disabled"]) },
        });
        let mut options = with_system_settings(place, settings, json!({}))?;
        let record = json!({ place.cwd.to_string_lossy(): "DO_NOT_TRUST" }).to_string();
        let record = place.files.write("trustedFolders.json", &record)?;
        options.env.push((TRUSTED_FOLDERS.into(), record.display().to_string()));

        let mut names = instruction_names(&project, &user);
        if names.is_empty() {
            names = vec!["QWEN.md".into(), "AGENTS.md".into()];
        }
        let (top, mut files) = (top_of(place.cwd), place.files_named(&names));
        files.push(top.join(".qwen/QWEN.local.md"));
        files.extend(instructions::matching(&top.join(".qwen/rules"), &["**/*.md".into()]));
        Ok(StartOptions { instructions: instructions::quote(top, files, ImportPolicy::Followed), ..options })
    }

    fn if_no_settings(&self, place: &ProjectLocation<'_>) -> Result<StartOptions, Failure> {
        with_system_settings(place, json!({}), json!({}))
    }
}

fn home(env: &Vars) -> PathBuf {
    path_from(env, "QWEN_HOME", "~/.qwen")
}

/// Gives Qwen Code a copy of the system's settings, with `limits` over them and `extras` under them.
fn with_system_settings(
    place: &ProjectLocation<'_>,
    limits: Value,
    extras: Value,
) -> Result<StartOptions, Failure> {
    // Each of these asks the model something after a turn has ended.
    let mut settings = json!({
        "ui": { "enableFollowupSuggestions": false },
        "memory": { "enableManagedAutoMemory": false, "enableManagedAutoDream": false, "enableAutoSkill": false },
    });
    let real = path_from(place.env, SYSTEM_SETTINGS, SYSTEM_FILE);
    for layer in [limits, json(&real), extras] {
        merge_missing(&mut settings, layer);
    }
    let copy = place.files.write("system-settings.json", &settings.to_string())?;
    let mut options = StartOptions::with_env(SYSTEM_SETTINGS, copy.display());
    if place.env.get(SYSTEM_DEFAULTS).is_none() {
        // It would look for these beside the copy.
        let defaults = real.with_file_name("system-defaults.json").display().to_string();
        options.env.push((SYSTEM_DEFAULTS.into(), defaults));
    }
    Ok(options)
}
