//! Adds to a refused host or path the line of the config, and the option, that would allow it.

use std::path::{Path, PathBuf};

use laneway_core::{
    Authority,
    base::text,
    model::{NetworkHost, check::obstacle::refused_path},
    ports::keeper_protocol::Attempt,
};
use serde_json::json;

use crate::{drivers::is_setting, guards::credentials, os, paths};

/// The tools whose target is a host or a URL, and those whose target is a path that they write to.
const FETCHERS: [&str; 3] = ["network", "SandboxNetworkAccess", "WebFetch"];
const WRITERS: [&str; 4] = ["edit", "Edit", "NotebookEdit", "Write"];

/// Adds the advice to each of an attempt's `denials`. `home` is Laneway's, which nothing opens.
pub(super) fn add_advice(attempt: &Attempt, home: &Path, denials: &mut [String]) {
    for denial in denials {
        denial.extend(advice_on(denial, attempt, home));
    }
}

/// The advice on `denial`, which is a tool's name and its target, as a report has them.
fn advice_on(denial: &str, attempt: &Attempt, home: &Path) -> Option<String> {
    let (launch, (tool, target)) = (&attempt.launch, denial.split_once(": ")?);
    let project = &launch.trust.as_ref()?.project;
    let mut advice = "allow it";
    let hidden = credentials::named_in(target, &launch.guards.hidden, &attempt.turn.cwd, &launch.env);
    let (setting, option, value) = if let Some(path) = hidden {
        // A product's own sandbox opens no socket, whatever is allowed.
        let stays_closed = launch.product.traits.has_own_sandbox() && os::files::is_socket(&path);
        // Nobody should be led to let a job write there.
        if credentials::is_home_private(&path, home) || WRITERS.contains(&tool) || stays_closed {
            return None;
        }
        advice = "allow reading it";
        ("read", "--allow-read", path.to_string_lossy().into_owned())
    } else if launch.authority != Authority::Workspace || tool == "read" {
        return None;
    } else if FETCHERS.contains(&tool) {
        ("network", "--allow-net", target.parse::<NetworkHost>().ok()?.to_string())
    } else {
        let written = target.split(", ").next().filter(|_| WRITERS.contains(&tool)).map(Path::new);
        let path = path_to_allow(written.or_else(|| refused_path(&[target]))?, attempt, &project.root, home)?;
        // A path that is allowed and missing is made as a directory.
        let is_directory = target.contains(&format!("{}/", path.display())) || target.contains("mkdir");
        if !path.exists() && !is_directory {
            advice = "create it, and allow it";
        }
        ("write", "--allow-write", path.to_string_lossy().into_owned())
    };
    let (word, line) = (text::shell_word(&value), project.config_line(setting, &json!([value])));
    Some(format!(" ({advice} with {option} {word}, or {line} in the config)"))
}

/// What must be writable for a write to `path` to succeed, unless no setting would help.
fn path_to_allow(path: &Path, attempt: &Attempt, project: &Path, home: &Path) -> Option<PathBuf> {
    let (cwd, env) = (&attempt.turn.cwd, &attempt.launch.env);
    let path = paths::resolve(&dunce::simplified(cwd).join(path))?;
    if path.starts_with(cwd) || path.starts_with(home) || path.iter().any(is_setting) {
        return None;
    }
    // What the user cannot write to either was not refused by a sandbox.
    path.ancestors().find(|it| it.exists()).filter(|it| os::files::can_write(it))?;
    // A tool that writes one file of the project above the job's directory goes on to write others.
    if cwd.starts_with(project) && path.starts_with(project) {
        return Some(project.to_owned());
    }
    let first_missing = path.ancestors().take_while(|it| !it.exists()).last();
    let is_too_wide = |it: &Path| paths::user_home(env).is_some_and(|home| home.starts_with(it));
    let allowed = match (first_missing, path.parent()) {
        (Some(missing), Some(parent)) if missing == path && !is_too_wide(parent) => parent,
        (missing, _) => missing.unwrap_or(&path),
    };
    Some(allowed.to_owned())
}
