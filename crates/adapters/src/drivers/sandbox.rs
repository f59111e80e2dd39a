//! What the products' sandboxes must be told, and what they leave behind.

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
};

use laneway_core::{
    Event,
    check::obstacle::refused_path,
    driver::{Launch, Turn},
    text,
};
use serde::{Deserialize, Serialize};

use super::settings::top_of;
use crate::paths::{entries, resolve};

/// Settings through which a file could make some later program run a command. While a sandboxed command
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

/// The parts of Laneway's `home` that a sandbox would let `turn` write to, and must not.
pub fn exposed_home(home: &Path, turn: &Turn, launch: &Launch) -> Vec<PathBuf> {
    let Some(home) = resolve(home) else { return Vec::new() };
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

/// All that a worker's own tools must not edit, although it may lie in a directory that they can.
pub fn guarded(home: &Path, turn: &Turn, launch: &Launch) -> Vec<PathBuf> {
    [&exposed_home(home, turn, launch)[..], &launch.guards.hidden, &launch.guards.frozen].concat()
}

/// Whether `path` really lies in the turn's `out`, or else in its directory or one that is `writable` without being
/// `guarded`. A file of settings does not count.
pub fn may_edit(path: &Path, turn: &Turn, writable: &[PathBuf], guarded: &[PathBuf]) -> bool {
    let Some(path) = resolve(&turn.cwd.join(path)) else { return false };
    let is_in = |root: &PathBuf| {
        resolve(root).is_some_and(|root| path.strip_prefix(root).is_ok_and(|it| !it.iter().any(is_setting)))
    };
    is_in(&turn.out_dir)
        || (writable.iter().chain([&turn.cwd]).any(is_in) && !guarded.iter().any(|it| path.starts_with(it)))
}

/// Whether this part of a path is one of the [`SETTINGS`].
pub fn is_setting(part: &OsStr) -> bool {
    SETTINGS.iter().any(|name| part.eq_ignore_ascii_case(name))
}

/// The read or write that the sandbox blocked, if a failed command's `output` shows one. Products report nothing else.
pub fn blocked_write(output: &str) -> Option<Event> {
    let is_refusal = |line: &&str| {
        // zsh, Node and Go write it in lower case.
        let lower = line.to_ascii_lowercase();
        lower.contains("read-only file system")
            || (lower.contains("permission denied") && refused_path(&[line]).is_some_and(Path::is_absolute))
    };
    let line = output.lines().find(is_refusal)?;
    Some(Event::Denied { tool: "shell".into(), target: text::one_line(line, 300) })
}

/// Knows which settings a directory lacked before a worker came, to take their placeholders away again.
#[derive(Serialize, Deserialize)]
pub struct Placeholders {
    cwd: PathBuf,
    missing: Vec<PathBuf>,
    in_claude_before: Vec<PathBuf>,
    /// The `.claude` that each directory between `cwd` and the top of its worktree lacks.
    #[serde(default)]
    between: Vec<PathBuf>,
    /// The top of its worktree and of the main checkout, in which Claude Code stages too.
    #[serde(default)]
    tops: Vec<PathBuf>,
}

impl Placeholders {
    /// A sandbox also guards the directories above `cwd` that are `writable`.
    pub fn note(cwd: &Path, writable: &[PathBuf]) -> Self {
        let is_missing = |path: &PathBuf| path.symlink_metadata().is_err();
        let is_writable = |directory: &&Path| writable.iter().any(|it| directory.starts_with(it));
        let mut above: Vec<_> = cwd.ancestors().skip(1).take_while(is_writable).collect();
        let settings = above.iter().chain([&cwd]).flat_map(|directory| SETTINGS.map(|it| directory.join(it)));
        let missing = settings.filter(is_missing).collect();
        let tops = above.pop().map(Path::to_owned).into_iter().chain(main_checkout(cwd)).collect();
        let between = above.iter().map(|directory| directory.join(".claude")).filter(is_missing).collect();
        let in_claude_before = entries(&cwd.join(".claude")).collect();
        Self { cwd: cwd.to_owned(), missing, in_claude_before, between, tops }
    }

    /// Puts files where Claude Code would put directories, which Cargo would take for members of `crates/*`.
    pub fn begin_turn(&self) {
        for path in &self.between {
            let _ = fs::File::create_new(path);
        }
    }

    /// The file in Laneway's `home` that keeps this knowledge while the worker with this tag lives.
    pub fn record(home: &Path, tag: &str) -> PathBuf {
        home.join("run").join(format!("{tag}.placeholders"))
    }

    pub fn save(&self, record: &Path) {
        if let Err(error) = serde_json::to_vec(self).map_err(Into::into).and_then(|it| fs::write(record, it))
        {
            tracing::debug!(?record, %error, "placeholders would outlast a crash");
        }
    }

    /// Removes those of a worker whose keeper died. Its commands must have ended.
    pub fn recover(record: &Path) {
        if let Some(placeholders) =
            fs::read(record).ok().and_then(|it| serde_json::from_slice::<Self>(&it).ok())
        {
            placeholders.end_turn();
            placeholders.remove();
        }
        let _ = fs::remove_file(record);
    }

    /// Removes the files of [`Self::begin_turn`], and the empty staging directories that Claude Code makes for
    /// every command and never removes.
    pub fn end_turn(&self) {
        for path in self.between.iter().filter(|path| is_empty(path)) {
            let _ = fs::remove_file(path);
        }
        for claude in self.tops.iter().chain([&self.cwd]).map(|directory| directory.join(".claude")) {
            if fs::remove_dir(claude.join(".cc-writes")).is_ok() {
                // It stays if there is anything in it.
                let _ = fs::remove_dir(claude);
            }
        }
    }

    pub fn any_left(&self) -> bool {
        self.candidates().any(|path| is_empty(&path))
    }

    /// Removes those of a killed worker. Each guards its path for as long as a command still runs.
    pub fn remove(&self) {
        for path in self.candidates().filter(|path| is_empty(path)) {
            if let Err(error) = fs::remove_dir(&path).or_else(|_| fs::remove_file(&path)) {
                tracing::debug!(?path, %error, "a placeholder stays");
            }
        }
    }

    fn candidates(&self) -> impl Iterator<Item = PathBuf> {
        let in_claude = entries(&self.cwd.join(".claude")).filter(|it| !self.in_claude_before.contains(it));
        in_claude.chain(self.missing.iter().cloned())
    }
}

/// The checkout that `cwd` is in a linked worktree of, if it is.
pub fn main_checkout(cwd: &Path) -> Option<PathBuf> {
    let git = top_of(cwd).join(".git");
    let text = if git.is_file() { fs::read_to_string(git).ok()? } else { return None };
    let (checkout, _name) = text.strip_prefix("gitdir: ")?.rsplit_once("/.git/worktrees/")?;
    Some(checkout.into())
}

/// Whether `name`, in the directory `top`, looks like what a sandbox leaves while a command runs.
pub fn is_placeholder(top: &Path, name: &Path) -> bool {
    name.iter().any(|part| SETTINGS.iter().any(|setting| part == *setting)) && is_empty(&top.join(name))
}

fn is_empty(path: &Path) -> bool {
    path.symlink_metadata()
        .is_ok_and(|it| if it.is_dir() { entries(path).next().is_none() } else { it.len() == 0 })
}
