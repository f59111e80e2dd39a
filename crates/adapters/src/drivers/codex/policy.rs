//! An authority, as the permissions of a Codex thread.

use std::{iter, path::Path};

use laneway_core::{Authority, Failure, base::text};
use serde_json::{Map, Value, json};

use super::project::{RULES, ThreadSettings};
use crate::{
    drivers::{shell_start, vendor_sandbox, warm::StartContext, worker_files::WorkerFiles},
    paths, toolchains,
};

/// The name of the permission profile that Laneway defines.
const PROFILE: &str = "laneway";

/// Codex ends a command that calls a host which it may not, so build tools must not report their use.
const NO_TELEMETRY: [(&str, &str); 10] = [
    ("ASTRO_TELEMETRY_DISABLED", "1"),
    ("CHECKPOINT_DISABLE", "1"),
    ("DOTNET_CLI_TELEMETRY_OPTOUT", "1"),
    ("DO_NOT_TRACK", "1"),
    ("GATSBY_TELEMETRY_DISABLED", "1"),
    ("NEXT_TELEMETRY_DISABLED", "1"),
    ("NG_CLI_ANALYTICS", "false"),
    ("NUXT_TELEMETRY_DISABLED", "1"),
    ("SCARF_ANALYTICS", "false"),
    ("STORYBOOK_DISABLE_TELEMETRY", "1"),
];

/// Adds the launch's authority to the `params` that open a thread.
/// A project's config can take from that, and only the user's own can add to it.
pub fn confine(
    params: &mut Value,
    start: &StartContext<'_>,
    opening: &ThreadSettings,
    files: &WorkerFiles,
) -> Result<(), Failure> {
    let config = opening.config();
    let mut profile =
        json!({ "extends": built_in_profile(start.launch.authority), "filesystem": users_denials(config) });
    let mut variables = Vec::new();
    let owned = |(name, value): (_, &str)| (name, value.to_owned());
    match start.launch.authority {
        Authority::Full => {
            params["sandbox"] = "danger-full-access".into();
            return Ok(());
        }
        Authority::ReadOnly => variables.extend(toolchains::OFFLINE.map(owned)),
        Authority::Workspace => {
            add_paths(&mut profile["filesystem"], start, config);
            profile["network"] = json!({ "enabled": true, "allow_local_binding": true });
            if !has_open_network(&opening.own) || !has_open_network(config) {
                params["config"]["features.network_proxy"] = true.into();
                profile["network"]["domains"] = domains(start, opening).into();
                variables.extend(NO_TELEMETRY.map(owned));
                variables.extend(rc_files(start, files)?);
            }
        }
    }
    // On Windows, the sandbox that Codex has by default runs no command if it is to deny a file.
    for path in start.launch.guards.hidden.iter().filter(|_| cfg!(unix)) {
        profile["filesystem"][&*path.to_string_lossy()] = "deny".into();
    }
    let mut settings = start.launch.trust.iter().flat_map(|trust| &trust.settings);
    if opening.with_project.is_some() && settings.any(|name| name.ends_with(RULES)) {
        // A project's rules can let a command out of the sandbox, unless that denies it some file.
        profile["filesystem"][&*files.write("denied", "")?.to_string_lossy()] = "deny".into();
    }
    // It reads `AGENTS.md` inside a sandbox that denies files, and would take the placeholder `.git` for the top.
    let (cwd, top) = (&start.turn.cwd, paths::top_of(&start.turn.cwd));
    if cfg!(unix) && top != cwd && config["project_root_markers"] == json!([".git"]) {
        // This path leads to `.git` from the top, and to nothing from anywhere else.
        let to_root = top.iter().skip(1).map(|_| "..").collect::<Vec<_>>().join("/");
        params["config"]["project_root_markers"] = json!([format!("{to_root}{}/.git", top.display())]);
    }
    for (name, value) in variables {
        params["config"][format!("shell_environment_policy.set.{name}")] = value.into();
    }
    params["config"][format!("permissions.{PROFILE}")] = profile;
    params["permissions"] = PROFILE.into();
    Ok(())
}

/// The profile of Codex's own that ours extends at this authority. At `full` there is none.
pub fn built_in_profile(authority: Authority) -> Option<&'static str> {
    match authority {
        Authority::ReadOnly => Some(":read-only"),
        Authority::Workspace => Some(":workspace"),
        Authority::Full => None,
    }
}

fn add_paths(rules: &mut Value, StartContext { launch, turn, .. }: &StartContext<'_>, config: &Value) {
    let mut add = |path: &Path, access: &str| {
        let rule = &mut rules[&*path.to_string_lossy()];
        if rule.is_null() {
            *rule = access.into();
        }
    };
    for path in vendor_sandbox::home_to_guard(turn, launch).iter().chain(&launch.guards.frozen) {
        add(path, "read");
    }
    for (key, path) in [("exclude_slash_tmp", ":slash_tmp"), ("exclude_tmpdir_env_var", ":tmpdir")] {
        if config["sandbox_workspace_write"][key] == true {
            add(path.as_ref(), "read");
        }
    }
    for path in &launch.writable {
        add(path, "write");
        // Codex would guard the settings in a file as it does in a directory, and then run no command.
        if path.is_file() {
            vendor_sandbox::SETTINGS.iter().for_each(|name| add(&path.join(name), "write"));
        }
    }
}

/// The job's hosts, the user's own rules for hosts, and the project's denials. Codex knows no ports.
fn domains(start: &StartContext<'_>, opening: &ThreadSettings) -> Map<String, Value> {
    let rules = |config| {
        let tables = users_profiles(config).filter_map(|profile| profile["network"]["domains"].as_object());
        tables.rev().flatten().map(|(name, rule)| (name.clone(), rule.clone()))
    };
    let ours = start.launch.network.iter().map(|host| (host.name().to_owned(), "allow".into()));
    let denials = rules(opening.config()).filter(|(_, rule)| rule == "deny");
    ours.chain(rules(&opening.own)).chain(denials).collect()
}

/// Whether a config gives commands the whole network.
fn has_open_network(config: &Value) -> bool {
    let proxy = &config["features"]["network_proxy"];
    let is_enabled = users_profiles(config).find_map(|profile| profile["network"]["enabled"].as_bool());
    is_enabled.unwrap_or(config["sandbox_workspace_write"]["network_access"] == true)
        && *proxy != true
        && proxy["enabled"] != true
}

/// The rules of the user's own permission profile that keep a path from being read.
fn users_denials(config: &Value) -> Value {
    let is_denial = |rule: &Value| rule == "deny" || rule == "none";
    let mut denials = json!({});
    let tables = users_profiles(config).filter_map(|profile| profile["filesystem"].as_object());
    for (path, rule) in tables.flatten() {
        // A rule for what lies below a path is a table of its own.
        for (inner, rule) in rule.as_object().into_iter().flatten().filter(|(_, rule)| is_denial(rule)) {
            if !denials[path].is_string() {
                denials[path][inner] = rule.clone();
            }
        }
        if is_denial(rule) || (path == "glob_scan_max_depth" && rule.is_u64()) {
            denials[path] = rule.clone();
        }
    }
    denials
}

/// The profile that the user has chosen, and then those that it extends.
fn users_profiles(config: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    let named = |name: &Value| config["permissions"].get(name.as_str()?);
    let chain = iter::successors(named(&config["default_permissions"]), |profile| named(&profile["extends"]));
    // A chain may be a cycle.
    chain.take(16).collect::<Vec<_>>().into_iter()
}

/// Has `bash` and `zsh` read [`shell_start`] before each command, and gives the variables that do so.
fn rc_files(start: &StartContext<'_>, files: &WorkerFiles) -> Result<[(&'static str, String); 2], Failure> {
    let env = &start.launch.env;
    // Shells within the command get the user's own values again.
    let restore = |name: &str| match env.get(name) {
        Some(value) => format!("export {name}={}\n", text::shell_word(value)),
        None => format!("unset {name}\n"),
    };
    let script = [restore("BASH_ENV"), restore("ZDOTDIR"), shell_start::script(start.launch)].concat();
    let zshenv = paths::path_from(env, "ZDOTDIR", "~").join(".zshenv");
    files.write(".zshenv", &(script.clone() + &shell_start::include(&zshenv.to_string_lossy())))?;
    let theirs = env.get("BASH_ENV").map(shell_start::include).unwrap_or_default();
    let bash = files.write("start.sh", &(script + &theirs))?;
    Ok([("BASH_ENV", bash.display().to_string()), ("ZDOTDIR", files.path().display().to_string())])
}
