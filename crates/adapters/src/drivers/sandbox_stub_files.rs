//! The empty files and directories that a product's sandbox puts where settings could be, while it runs.

use std::{
    fs,
    io::{self, Read, Seek, Write},
    path::{Path, PathBuf},
};

use cap_std::{
    ambient_authority,
    fs::{Dir, OpenOptions},
};
use laneway_core::base::id::fingerprint;
use serde::{Deserialize, Serialize};

use super::vendor_sandbox::{SETTINGS, main_checkout};
use crate::{
    disk::load_json,
    paths::{entries, top_of},
};

const EXCLUDES: &str = ".git/info/exclude";

/// Knows which settings a directory lacked before a worker came, to take their placeholders away again.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SandboxStubFiles {
    cwd: PathBuf,
    missing: Vec<PathBuf>,
    in_claude_before: Vec<PathBuf>,
    /// The `.claude` that each directory between `cwd` and the top of its worktree lacks.
    between: Vec<PathBuf>,
    /// The top of the job's worktree and of the main checkout, in which Claude Code stages too.
    tops: Vec<PathBuf>,
    /// The comment around the lines that keep the user's own `git add -A` from taking them in during a turn.
    mark: Option<String>,
    /// Each worker in the checkout has a shared lock on this during its turn. It lists the placeholders to remove.
    turn_lock: PathBuf,
}

impl SandboxStubFiles {
    /// A sandbox also guards the directories that are `writable`, above `cwd` or elsewhere in its checkout.
    pub fn snapshot(home: &Path, cwd: &Path, writable: &[PathBuf]) -> Self {
        let top = top_of(cwd);
        let is_missing = |path: &PathBuf| path.symlink_metadata().is_err();
        let is_writable = |directory: &&Path| writable.iter().any(|it| directory.starts_with(it));
        let mut above: Vec<_> = cwd.ancestors().skip(1).take_while(is_writable).collect();
        let others = writable.iter().map(PathBuf::as_path).filter(|it| it.starts_with(top));
        let directories = above.iter().copied().chain(others).chain([cwd]);
        let settings = directories.flat_map(|directory| SETTINGS.map(|it| directory.join(it)));
        // Git changes no config while this is there.
        let lock = main_checkout(cwd).unwrap_or_else(|| top.to_owned()).join(".git/config.lock");
        let missing = settings.chain([lock]).filter(is_missing).collect();
        let tops = above.pop().map(Path::to_owned).into_iter().chain(main_checkout(cwd)).collect();
        let between = above.iter().map(|directory| directory.join(".claude")).filter(is_missing).collect();
        let in_claude_before = entries(&cwd.join(".claude")).collect();
        let turn_lock = home.join("run").join(fingerprint([top.as_os_str().as_encoded_bytes()]) + ".turn");
        Self { cwd: cwd.to_owned(), missing, in_claude_before, between, tops, mark: None, turn_lock }
    }

    /// For a sandbox whose placeholders are files, which git would see.
    pub fn hidden_from_git(self) -> Self {
        let id = uuid::Uuid::new_v4();
        let mark = format!("\n# Laneway removes the lines between these marks after its job ({id}).\n");
        Self { mark: Some(mark), ..self }
    }

    /// Gives a lock that keeps other workers from removing placeholders here.
    pub fn begin_turn(&self) -> Option<fs::File> {
        if let Some(mark) = &self.mark {
            let add = |text: &str| [text, mark, &patterns(&self.cwd, &[]), mark].concat();
            let _ = edit_excludes(top_of(&self.cwd), add);
        }
        // Claude Code would put directories there, which Cargo would take for members of `crates/*`.
        for path in &self.between {
            let _ = fs::File::create_new(path);
        }
        self.open_turn_lock().ok().filter(|lock| lock.lock_shared().is_ok())
    }

    /// The file in Laneway's `home` that keeps this knowledge while the worker with this tag lives.
    pub fn record_path(home: &Path, tag: &str) -> PathBuf {
        home.join("run").join(format!("{tag}.placeholders"))
    }

    /// Removes those of a worker whose keeper died. Its commands must have ended.
    pub fn recover(record: &Path) {
        if let Ok(placeholders) = load_json::<Self>(record) {
            placeholders.end_turn();
            placeholders.remove();
        }
        let _ = fs::remove_file(record);
    }

    /// Takes back [`Self::begin_turn`], and removes the empty staging directories that Claude Code makes for
    /// every command and never removes.
    pub fn end_turn(&self) {
        if let Some(mark) = &self.mark {
            let _ = edit_excludes(top_of(&self.cwd), |text| text.split(mark).step_by(2).collect());
        }
        self.between.iter().for_each(|path| remove_if_empty(path));
        // The last turn in the checkout removes what killed workers have listed meanwhile.
        if let Some(lock) = self.open_turn_lock().ok().filter(|lock| lock.try_lock().is_ok()) {
            for path in serde_json::Deserializer::from_reader(&lock).into_iter::<PathBuf>().flatten() {
                remove_if_empty(&path);
            }
            let _ = lock.set_len(0);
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

    /// Removes those of a killed worker. During another's turn they may guard its command, and are only listed.
    pub fn remove(&self) {
        let list: Vec<_> = self.candidates().flat_map(|path| serde_json::to_vec(&path)).flatten().collect();
        match self.open_turn_lock() {
            Ok(mut lock) if lock.try_lock().is_err() => drop(lock.write_all(&list)),
            _ => self.candidates().for_each(|path| remove_if_empty(&path)),
        }
    }

    fn open_turn_lock(&self) -> io::Result<fs::File> {
        fs::File::options().read(true).append(true).create(true).open(&self.turn_lock)
    }

    fn candidates(&self) -> impl Iterator<Item = PathBuf> {
        let in_claude = entries(&self.cwd.join(".claude")).filter(|it| !self.in_claude_before.contains(it));
        in_claude.chain(self.missing.iter().cloned())
    }
}

/// Git's patterns for the placeholders that a sandbox may put in `cwd` and above it, and for `more` names there.
pub fn patterns(cwd: &Path, more: &[&str]) -> String {
    let top = top_of(cwd);
    // What is empty may be another worker's placeholder.
    let is_unused = |path: &Path| !path.exists() || is_empty(path);
    let mut patterns = String::from("\n");
    for (directory, inner) in cwd.ancestors().filter_map(|it| Some((it, it.strip_prefix(top).ok()?))) {
        let escape = |c: char| if c == '/' || c.is_alphanumeric() { c.into() } else { format!("\\{c}") };
        let start: String =
            Path::new("/").join(inner).join("").to_string_lossy().chars().map(escape).collect();
        let missing = SETTINGS.into_iter().filter(|name| is_unused(&directory.join(name)));
        // A real directory of such a name stays in sight, and an empty one is nothing to git.
        patterns.extend(missing.map(|name| format!("{start}{name}\n!{start}{name}/\n")));
        patterns.extend(more.iter().map(|name| format!("{start}{name}\n")));
    }
    patterns
}

/// Whether `name`, in the directory `top`, looks like a sandbox's placeholder.
pub fn is_placeholder(top: &Path, name: &Path) -> bool {
    name.iter().any(|part| SETTINGS.iter().any(|setting| part == *setting)) && is_empty(&top.join(name))
}

/// Removes what may be a placeholder: an empty file or directory.
pub fn remove_if_empty(path: &Path) {
    // Git's own lock is empty for a moment too, and is not read-only.
    let is_writable = || path.metadata().is_ok_and(|it| !it.permissions().readonly());
    if is_empty(path) && !(path.ends_with("config.lock") && is_writable()) {
        let _ = fs::remove_dir(path).or_else(|_| fs::remove_file(path));
    }
}

fn is_empty(path: &Path) -> bool {
    path.symlink_metadata()
        .is_ok_and(|it| if it.is_dir() { entries(path).next().is_none() } else { it.len() == 0 })
}

/// Changes the patterns that git ignores in the checkout at `top`. A job can make links there, so none is followed out.
fn edit_excludes(top: &Path, edit: impl FnOnce(&str) -> String) -> io::Result<()> {
    let top = Dir::open_ambient_dir(top, ambient_authority())?;
    if !top.symlink_metadata(EXCLUDES)?.is_file() {
        return Ok(());
    }
    let mut file = top.open_with(EXCLUDES, OpenOptions::new().read(true).write(true))?.into_std();
    let mut text = String::new();
    file.lock().and_then(|()| file.read_to_string(&mut text))?;
    let edited = edit(&text);
    if edited != text {
        file.rewind().and_then(|()| file.write_all(edited.as_bytes()))?;
        file.set_len(edited.len() as u64)?;
    }
    Ok(())
}
