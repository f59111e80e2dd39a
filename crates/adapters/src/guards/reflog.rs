//! Tells from git's log of `HEAD` whether a setting came with a switch of branch, a pull or a clone.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use laneway_core::model::Vars;

use super::{files::FileContent, settings::is_in_git_directory};
use crate::{os::run_git, paths};

/// How the log's message starts where `HEAD` moved to what had been committed before. A new worktree's has none.
const NO_NEW_WORK: [&str; 6] = ["checkout", "clone", "merge", "pull", "rebase", "reset"];
/// How many of the latest moves are looked at.
const MOVES: &str = "200";

/// What has happened in the repositories that a job can write to, since it began.
pub(super) struct Reflog<'a> {
    env: &'a Vars,
    /// When the job began, in seconds since 1970.
    began_at: i64,
    /// The moves, by the top of the checkout.
    moves: HashMap<PathBuf, Vec<HeadMove>>,
}

/// One change of a checkout's `HEAD`.
struct HeadMove {
    /// A new checkout had no commit.
    from: Option<String>,
    to: String,
    is_new_work: bool,
}

impl<'a> Reflog<'a> {
    /// `began_at` is in nanoseconds since 1970.
    pub fn new(env: &'a Vars, began_at: i64) -> Self {
        Self { env, began_at: began_at / 1_000_000_000, moves: HashMap::new() }
    }

    /// Whether the file at `path` went from what one commit has to what `HEAD` has, and no commit that was made here
    /// meanwhile changed it. `None` stands for no file.
    pub fn git_changed(&mut self, path: &Path, was: Option<&FileContent>, now: Option<&FileContent>) -> bool {
        let (top, env) = (paths::top_of(path.parent().unwrap_or(path)), self.env);
        let (Ok(name), false) = (path.strip_prefix(top), is_in_git_directory(path)) else { return false };
        let name = name.to_string_lossy().replace('\\', "/");
        let blob =
            |commit: Option<&str>| run_git(top, &["cat-file", "blob", &format!("{}:{name}", commit?)], env);
        let moves = self.moves.entry(top.to_owned()).or_insert_with(|| moves_since(top, self.began_at, env));
        moves.iter().rev().any(|it| is_same(was, blob(it.from.as_deref())))
            && is_same(now, blob(Some("HEAD")))
            && moves.iter().all(|it| !it.is_new_work || blob(it.from.as_deref()) == blob(Some(&it.to)))
    }
}

/// The moves of `HEAD` in `top` since `time`, newest first.
fn moves_since(top: &Path, time: i64, env: &Vars) -> Vec<HeadMove> {
    let args = ["log", "-g", "-n", MOVES, "--no-show-signature", "--date=unix", "--format=%H %gd %gs"];
    let log = String::from_utf8_lossy(&run_git(top, &args, env).unwrap_or_default()).into_owned();
    let entry = |line| {
        let (commit, rest) = str::split_once(line, " HEAD@{")?;
        let (at, message) = rest.split_once('}')?;
        Some((commit, at.parse::<i64>().ok()?, message.trim()))
    };
    let entries: Vec<_> = log.lines().filter_map(entry).collect();
    let recent = entries.iter().enumerate().take_while(|(_, (_, at, _))| *at >= time);
    let moves = recent.map(|(index, (to, _, message))| HeadMove {
        from: entries.get(index + 1).map(|(from, ..)| (*from).to_owned()),
        to: (*to).to_owned(),
        is_new_work: !message.is_empty() && !NO_NEW_WORK.iter().any(|start| message.starts_with(start)),
    });
    moves.collect()
}

fn is_same(file: Option<&FileContent>, blob: Option<Vec<u8>>) -> bool {
    // Git may change line ends as it writes a file.
    let is_kept = |byte: &&u8| **byte != b'\r';
    match (file, blob) {
        (Some(FileContent::File { bytes, .. }), Some(blob)) => {
            bytes.iter().filter(is_kept).eq(blob.iter().filter(is_kept))
        }
        (Some(FileContent::Link(target)), Some(blob)) => target.as_os_str().as_encoded_bytes() == blob,
        (None, None) => true,
        _ => false,
    }
}
