//! Gemini CLI obeys all of a directory that it trusts. In any other it loads no instructions and no MCP server.

use std::path::{Path, PathBuf};

use laneway_core::{Failure, model::Vars};
use serde_json::Value;

use super::{
    ProjectLocation, ProjectSettingsLoader, StartOptions,
    instructions::{self, ImportPolicy},
    is_within, json, path_from, server_names, strings, top_of,
};

/// Unlike `--skip-trust`, this is known before the settings are read.
const TRUST: &str = "GEMINI_CLI_TRUST_WORKSPACE";
const SETTINGS: &str = ".gemini/settings.json";

pub struct Gemini;

impl ProjectSettingsLoader for Gemini {
    fn trusts(&self, directory: &Path, env: &Vars) -> bool {
        let moved = env.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH").map(PathBuf::from);
        let record = moved.unwrap_or_else(|| home(env).join(".gemini/trustedFolders.json"));
        json(&home(env).join(SETTINGS))["security"]["folderTrust"]["enabled"] == false
            || is_trusted_folder(&record, directory)
    }

    fn trusted(&self, place: &ProjectLocation<'_>) -> Result<StartOptions, Failure> {
        let servers = server_names(&[place.cwd.join(SETTINGS)]);
        Ok(StartOptions { servers, ..StartOptions::with_env(TRUST, true) })
    }

    fn untrusted(&self, place: &ProjectLocation<'_>) -> Result<StartOptions, Failure> {
        let (project, user) = (json(&place.cwd.join(SETTINGS)), json(&home(place.env).join(SETTINGS)));
        let mut names = instruction_names(&project, &user);
        names.push("GEMINI.md".into());
        let mut files = place.files_named(&names);
        let globs: Vec<_> = names.iter().map(|name| format!("**/{name}")).collect();
        files.extend(instructions::matching(place.cwd, &globs));

        let mut options = StartOptions::with_env(TRUST, false);
        options.instructions = instructions::quote(top_of(place.cwd), files, ImportPolicy::Followed);
        let excluded = strings(&project["tools"]["exclude"]);
        if !excluded.is_empty() {
            let deny = |tool| {
                format!("[[rule]]\ntoolName = {}\ndecision = 'deny'\npriority = 999\n", Value::from(tool))
            };
            let policy =
                place.files.write("project.toml", &String::from_iter(excluded.into_iter().map(deny)))?;
            // The flag replaces the setting.
            let policies =
                strings(&user["adminPolicyPaths"]).into_iter().chain([policy.display().to_string()]);
            options.args = policies.map(|path| format!("--admin-policy={path}")).collect();
        }
        Ok(options)
    }

    fn if_no_settings(&self, _: &ProjectLocation<'_>) -> Result<StartOptions, Failure> {
        Ok(StartOptions { args: vec!["--skip-trust".into()], ..StartOptions::default() })
    }
}

fn home(env: &Vars) -> PathBuf {
    path_from(env, "GEMINI_CLI_HOME", "~")
}

/// The names that the project's settings, or else the user's, give to instruction files. Qwen Code has the same.
pub fn instruction_names(project: &Value, user: &Value) -> Vec<String> {
    let mut names = [project, user].into_iter().map(|settings| strings(&settings["context"]["fileName"]));
    names.find(|names| !names.is_empty()).unwrap_or_default()
}

/// Whether the longest rule for `directory` in a `trustedFolders.json` trusts it. Qwen Code has the same file.
pub fn is_trusted_folder(record: &Path, directory: &Path) -> bool {
    let applies = |(path, level): &(&String, &Value)| {
        let path = Path::new(path);
        is_within(directory, path.parent().filter(|_| *level == "TRUST_PARENT").unwrap_or(path))
    };
    let rules = json(record);
    let longest = rules.as_object().into_iter().flatten().filter(applies).max_by_key(|(path, _)| path.len());
    longest.is_some_and(|(_, level)| level == "TRUST_FOLDER" || level == "TRUST_PARENT")
}
