//! Adds to a refused host or path the line of the config, and the option, that would allow it.

use std::path::{Path, PathBuf};

use laneway_core::{environment::Vars, network::Host, project::Project, text};
use serde_json::json;

use crate::{drivers::is_setting, paths};

/// The tools whose target is a host or a URL, and those whose target is a path that they write to.
const FETCHERS: [&str; 3] = ["network", "SandboxNetworkAccess", "WebFetch"];
const WRITERS: [&str; 4] = ["edit", "Edit", "NotebookEdit", "Write"];

/// Where a job at `workspace` authority was refused something.
pub(super) struct Refused<'a> {
    pub project: &'a Project,
    pub cwd: &'a Path,
    /// Laneway's home, which nothing opens.
    pub home: &'a Path,
    pub env: &'a Vars,
}

impl Refused<'_> {
    /// `denial` is a tool's name and its target, as a report has them.
    pub fn advise(&self, denial: &mut String) {
        let Some((tool, target)) = denial.split_once(": ") else { return };
        let mut advice = "allow it";
        let (setting, option, value) = if FETCHERS.contains(&tool) {
            let Ok(host) = target.parse::<Host>() else { return };
            ("network", "--allow-net", host.to_string())
        } else {
            let path = if WRITERS.contains(&tool) { target.split(", ").next() } else { failed_path(target) };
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
    fn path_to_allow(&self, path: &str) -> Option<PathBuf> {
        let path = paths::resolve(&dunce::simplified(self.cwd).join(path))?;
        if path.starts_with(self.cwd) || path.starts_with(self.home) || path.iter().any(is_setting) {
            return None;
        }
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

/// The path in a command's complaint about a file system that is read-only.
fn failed_path(line: &str) -> Option<&str> {
    if !line.contains("Read-only file system") && !line.contains("EROFS:") {
        return None;
    }
    let quoted = line.split(['\'', '"', '`', '‘', '’']).skip(1).step_by(2).last();
    quoted.or_else(|| line.rsplit(": ").nth(1).and_then(|before| before.rsplit(' ').next()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_is_found_in_each_tools_complaint() {
        for line in [
            "touch: cannot touch '/opt/x': Read-only file system",
            "mkdir: cannot create directory ‘/opt/x’: Read-only file system",
            "/bin/bash: line 1: /opt/x: Read-only file system",
            "sh: 1: cannot create /opt/x: Read-only file system",
            "OSError: [Errno 30] Read-only file system: '/opt/x'",
            "Error: EROFS: read-only file system, open '/opt/x'",
        ] {
            assert_eq!(failed_path(line), Some("/opt/x"), "{line}");
        }
        assert_eq!(failed_path("/bin/bash -c 'touch /opt/x'"), None);
    }
}
