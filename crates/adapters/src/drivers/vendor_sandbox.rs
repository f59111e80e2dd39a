//! What the products' sandboxes must be told, and what they leave behind.

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
};

use laneway_core::{
    Event,
    base::text,
    model::{Turn, check::obstacle::refused_path},
    ports::driver::Launch,
};

use super::warm::StartContext;
use crate::paths::{entries, resolve, top_of};

/// Settings through which a file could make some later program run a command. While a sandbox
/// runs, an empty placeholder stands in for each that does not exist.
pub const SETTINGS: [&str; 17] = [
    ".agents",
    ".aws",
    ".bash_profile",
    ".bashrc",
    ".claude",
    ".codex",
    ".git",
    ".gitconfig",
    ".gitmodules",
    ".husky",
    ".idea",
    ".mcp.json",
    ".profile",
    ".ripgreprc",
    ".vscode",
    ".zprofile",
    ".zshrc",
];

/// The parts of Laneway's home that a sandbox would let `turn` write to, and must not.
pub fn home_to_guard(turn: &Turn, launch: &Launch) -> Vec<PathBuf> {
    let Some(home) = resolve(&launch.home) else { return Vec::new() };
    let granted = [&turn.cwd, &turn.out_dir].into_iter().chain(&launch.writable);
    let granted: Vec<_> = granted.filter_map(|path| resolve(path)).collect();
    let temporary =
        ["/tmp"].into_iter().chain(launch.env.get("TMPDIR")).filter_map(|path| resolve(path.as_ref()));
    if !granted.iter().cloned().chain(temporary).any(|root| home.starts_with(root)) {
        return Vec::new();
    }
    let holds_work = |path: &Path| granted.iter().any(|directory| directory.starts_with(path));
    if holds_work(&home) { entries(&home).filter(|entry| !holds_work(entry)).collect() } else { vec![home] }
}

/// What a worker's own tools may edit. Its paths are resolved once, since it could put a link on the way to them.
#[derive(Default)]
pub struct EditablePaths {
    pub roots: Vec<PathBuf>,
    /// What lies in those and must not be changed.
    pub guarded: Vec<PathBuf>,
    /// Where the `out/` of each of its jobs is, if that is one place.
    pub stable_out_dir: Option<PathBuf>,
}

impl EditablePaths {
    /// The job's directories, what its launch lets it write to, and `more`.
    pub fn new<'a>(start: &'a StartContext<'_>, more: impl IntoIterator<Item = &'a Path>) -> Self {
        let StartContext { launch, turn, stable_out_dir, .. } = start;
        let roots = launch.writable.iter().chain([&turn.cwd]).map(PathBuf::as_path).chain(more);
        Self {
            roots: roots.filter_map(resolve).collect(),
            guarded: [&home_to_guard(turn, launch)[..], &launch.guards.hidden, &launch.guards.frozen]
                .concat(),
            stable_out_dir: stable_out_dir.map(Path::to_owned),
        }
    }

    /// Whether `path` really lies in the turn's `out`, or else in a root and in nothing that is guarded. A file of
    /// settings does not count.
    pub fn contains(&self, path: &Path, turn: &Turn) -> bool {
        let Some(path) = resolve(&turn.cwd.join(path)) else { return false };
        let is_in = |root: &PathBuf| path.strip_prefix(root).is_ok_and(|it| !it.iter().any(is_setting));
        self.stable_out_dir.clone().or_else(|| resolve(&turn.out_dir)).is_some_and(|out| is_in(&out))
            || (self.roots.iter().any(is_in) && !self.guarded.iter().any(|it| path.starts_with(it)))
    }
}

/// Whether this part of a path is one of the [`SETTINGS`].
pub fn is_setting(part: &OsStr) -> bool {
    SETTINGS.iter().any(|name| part.eq_ignore_ascii_case(name))
}

/// The read or write that the sandbox blocked, if a failed command's `output` shows one. Products report nothing else.
pub fn blocked_access(output: &str) -> Option<Event> {
    let is_refusal = |line: &&str| {
        // zsh, Node and Go write it in lower case.
        let lower = line.to_ascii_lowercase();
        lower.contains("read-only file system")
            || (lower.contains("permission denied") && refused_path(&[line]).is_some_and(Path::is_absolute))
    };
    let line = output.lines().find(is_refusal)?;
    Some(Event::Denied { tool: "shell".into(), target: text::one_line(line, 300) })
}

/// The checkout that `cwd` is in a linked worktree of, if it is.
pub fn main_checkout(cwd: &Path) -> Option<PathBuf> {
    let top = top_of(cwd);
    let git = top.join(".git");
    let text = if git.is_file() { fs::read_to_string(git).ok()? } else { return None };
    let (checkout, _name) = text.strip_prefix("gitdir: ")?.rsplit_once("/.git/worktrees/")?;
    // Git can be set to write a relative path there.
    resolve(&top.join(checkout))
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;
    use crate::drivers::warm::replay::turn;

    #[test]
    fn a_link_that_takes_the_place_of_an_editable_directory_opens_nothing() {
        let top = tempfile::tempdir().unwrap();
        let [root, out, outside] =
            ["root", "out", "outside"].map(|name| resolve(&top.path().join(name)).unwrap());
        let editable = EditablePaths {
            roots: vec![root.clone()],
            guarded: Vec::new(),
            stable_out_dir: Some(out.clone()),
        };
        fs::create_dir(&outside).unwrap();
        for directory in [root, out] {
            assert!(editable.contains(&directory.join("file"), &turn()));
            std::os::unix::fs::symlink(&outside, &directory).unwrap();
            assert!(!editable.contains(&directory.join("file"), &turn()));
        }
    }
}
