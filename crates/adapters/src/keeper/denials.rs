//! Adds to a refused host or path the line of the config, and the option, that would allow it.

use std::path::{Path, PathBuf};

use laneway_core::{
    Authority,
    base::text,
    model::{check::obstacle::refused_path, network::Host, project::Project},
    ports::{driver::Launch, keeper_protocol::Attempt},
};
use serde_json::json;

use crate::{drivers::is_setting, guards::credentials, os, paths};

/// The tools whose target is a host or a URL, and those whose target is a path that they write to.
const FETCHERS: [&str; 3] = ["network", "SandboxNetworkAccess", "WebFetch"];
const WRITERS: [&str; 4] = ["edit", "Edit", "NotebookEdit", "Write"];

/// Adds the advice to each of an attempt's `denials`. `home` is Laneway's.
pub(super) fn add_advice(Attempt { launch, turn, .. }: &Attempt, home: &Path, denials: &mut [String]) {
    let Some(trust) = &launch.trust else { return };
    let has_own_sandbox = launch.product.traits.has_own_sandbox();
    let adviser = Adviser { launch, project: &trust.project, cwd: &turn.cwd, home, has_own_sandbox };
    denials.iter_mut().for_each(|denial| adviser.add_advice(denial));
}

struct Adviser<'a> {
    launch: &'a Launch,
    project: &'a Project,
    cwd: &'a Path,
    /// Laneway's home, which nothing opens.
    home: &'a Path,
    /// A product's own sandbox opens no socket, whatever is allowed.
    has_own_sandbox: bool,
}

impl Adviser<'_> {
    /// Adds the advice to `denial`, which is a tool's name and its target, as a report has them.
    fn add_advice(&self, denial: &mut String) {
        let Some((tool, target)) = denial.split_once(": ") else { return };
        let launch = self.launch;
        let mut advice = "allow it";
        let hidden = credentials::named_in(target, &launch.guards.hidden, self.cwd, &launch.env);
        let (setting, option, value) = if let Some(path) = hidden {
            let stays_closed = self.has_own_sandbox && os::files::is_socket(&path);
            // Nobody should be led to let a job write there.
            if credentials::is_record(&path, self.home) || WRITERS.contains(&tool) || stays_closed {
                return;
            }
            advice = "allow reading it";
            ("read", "--allow-read", path.to_string_lossy().into_owned())
        } else if launch.authority != Authority::Workspace || tool == "read" {
            return;
        } else if FETCHERS.contains(&tool) {
            let Ok(host) = target.parse::<Host>() else { return };
            ("network", "--allow-net", host.to_string())
        } else {
            let written = target.split(", ").next().filter(|_| WRITERS.contains(&tool)).map(Path::new);
            let Some(path) =
                written.or_else(|| refused_path(&[target])).and_then(|it| self.path_to_allow(it))
            else {
                return;
            };
            // A path that is allowed and missing is made as a directory.
            let is_directory = target.contains(&format!("{}/", path.display())) || target.contains("mkdir");
            if !path.exists() && !is_directory {
                advice = "create it, and allow it";
            }
            ("write", "--allow-write", path.to_string_lossy().into_owned())
        };
        let (word, line) = (text::shell_word(&value), self.project.config_line(setting, &json!([value])));
        *denial += &format!(" ({advice} with {option} {word}, or {line} in the config)");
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
        let is_too_wide =
            |it: &Path| paths::user_home(&self.launch.env).is_some_and(|home| home.starts_with(it));
        let allowed = match (first_missing, path.parent()) {
            (Some(missing), Some(parent)) if missing == path && !is_too_wide(parent) => parent,
            (missing, _) => missing.unwrap_or(&path),
        };
        Some(allowed.to_owned())
    }
}
