//! Adds to a refused host or path the line of the config, and the option, that would allow it.

use std::path::{Path, PathBuf};

use laneway_core::{
    Authority,
    base::text,
    model::{check::obstacle::refused_path, environment::Vars, network::Host, project::Project},
    ports::keeper_protocol::Attempt,
};
use serde_json::json;

use crate::{drivers::is_setting, guards::credentials, os, paths};

/// The tools whose target is a host or a URL, and those whose target is a path that they write to.
const FETCHERS: [&str; 3] = ["network", "SandboxNetworkAccess", "WebFetch"];
const WRITERS: [&str; 4] = ["edit", "Edit", "NotebookEdit", "Write"];

/// Adds the advice to each of an attempt's `denials`. `home` is Laneway's.
pub(super) fn advise(Attempt { launch, turn, .. }: &Attempt, home: &Path, denials: &mut [String]) {
    let Some(trust) = &launch.trust else { return };
    let (project, hidden, env) = (&trust.project, &launch.guards.hidden, &launch.env);
    let has_own_sandbox = launch.product.traits.has_own_sandbox();
    let refused =
        Refused { project, authority: launch.authority, hidden, cwd: &turn.cwd, home, env, has_own_sandbox };
    denials.iter_mut().for_each(|denial| refused.advise(denial));
}

/// Where a job was refused something.
struct Refused<'a> {
    project: &'a Project,
    authority: Authority,
    /// What it cannot read.
    hidden: &'a [PathBuf],
    cwd: &'a Path,
    /// Laneway's home, which nothing opens.
    home: &'a Path,
    env: &'a Vars,
    /// Such a sandbox opens no socket, whatever is allowed.
    has_own_sandbox: bool,
}

impl Refused<'_> {
    /// `denial` is a tool's name and its target, as a report has them.
    fn advise(&self, denial: &mut String) {
        let Some((tool, target)) = denial.split_once(": ") else { return };
        let mut advice = "allow it";
        let (setting, option, value) =
            if let Some(path) = credentials::named_in(target, self.hidden, self.cwd, self.env) {
                // Nobody should be led to let a job write there.
                if credentials::is_record(&path, self.home)
                    || WRITERS.contains(&tool)
                    || (self.has_own_sandbox && os::files::is_socket(&path))
                {
                    return;
                }
                advice = "allow reading it";
                ("read", "--allow-read", path.to_string_lossy().into_owned())
            } else if self.authority != Authority::Workspace || tool == "read" {
                return;
            } else if FETCHERS.contains(&tool) {
                let Ok(host) = target.parse::<Host>() else { return };
                ("network", "--allow-net", host.to_string())
            } else {
                let path = if WRITERS.contains(&tool) {
                    target.split(", ").next().map(Path::new)
                } else {
                    refused_path(&[target])
                };
                let Some(path) = path.and_then(|path| self.path_to_allow(path)) else { return };
                // A path that is allowed and missing is made as a directory.
                if !path.exists()
                    && !target.contains(&format!("{}/", path.display()))
                    && !target.contains("mkdir")
                {
                    advice = "create it, and allow it";
                }
                ("write", "--allow-write", path.to_string_lossy().into_owned())
            };
        let line = self.project.config_line(setting, &json!([value]));
        *denial +=
            &format!(" ({advice} with {option} {}, or {line} in the config)", text::shell_word(&value));
    }

    /// What must be writable for a write to `path` to succeed, unless no setting would help.
    fn path_to_allow(&self, path: &Path) -> Option<PathBuf> {
        let path = paths::resolve(&dunce::simplified(self.cwd).join(path))?;
        if path.starts_with(self.cwd) || path.starts_with(self.home) || path.iter().any(is_setting) {
            return None;
        }
        // What the user cannot write to either was not refused by a sandbox.
        path.ancestors().find(|it| it.exists()).filter(|it| os::files::can_write(it))?;
        // A tool that writes one file of the project above the job's directory goes on to write others.
        if self.cwd.starts_with(&self.project.root) && path.starts_with(&self.project.root) {
            return Some(self.project.root.clone());
        }
        let first_missing = path.ancestors().take_while(|it| !it.exists()).last();
        let is_too_wide = |it: &Path| paths::user_home(self.env).is_some_and(|home| home.starts_with(it));
        let allowed = match (first_missing, path.parent()) {
            (Some(missing), Some(parent)) if missing == path && !is_too_wide(parent) => parent,
            (missing, _) => missing.unwrap_or(&path),
        };
        Some(allowed.to_owned())
    }
}
