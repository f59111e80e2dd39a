//! Asks git whether a setting came with a commit that is not the job's, as in a switch of branch, a pull or a clone.

use std::{path::Path, process::Stdio};

use laneway_core::environment::Vars;

use super::files::Content;
use crate::{drivers::top_of, os, paths};

/// Whether the file at `path` is as `HEAD` has it, by no commit that was made here since `began_at`. `now` is what it
/// holds, unless it is gone.
pub(super) fn explains(path: &Path, now: Option<&Content>, began_at: i64, env: &Vars) -> bool {
    let top = top_of(path.parent().unwrap_or(path));
    let Some(name) = path.strip_prefix(top).ok().filter(|_| !path.iter().any(|part| part == ".git")) else {
        return false;
    };
    let name = name.to_string_lossy().replace('\\', "/");
    let has_commit = |among: &[&str]| {
        let args = [&["rev-list", "-1", "--ignore-missing"], among, &["--", &name]].concat();
        ask(top, &args, env).map(|commit| !commit.is_empty())
    };
    let is_as_committed = match (now, ask(top, &["cat-file", "blob", &format!("HEAD:{name}")], env)) {
        // Git may change line ends as it writes a file.
        (Some(Content::File { bytes, .. }), Some(blob)) => without_returns(bytes).eq(without_returns(&blob)),
        (Some(Content::Link(target)), Some(blob)) => target.as_os_str().as_encoded_bytes() == blob,
        (None, None) => has_commit(&["--all", "--reflog"]) == Some(true),
        _ => false,
    };
    let since = format!("--max-age={}", began_at / 1_000_000_000);
    is_as_committed && has_commit(&[&since, "HEAD", "--not", "--remotes", "FETCH_HEAD"]) == Some(false)
}

/// What git prints in `top`, if it succeeds. The repository may be a job's, so `args` must run nothing that a config names.
pub(super) fn ask(top: &Path, args: &[&str], env: &Vars) -> Option<Vec<u8>> {
    let mut git = os::command(&paths::on_path("git".as_ref(), env)?, env).into_std();
    // A partial clone would fetch what it lacks.
    git.env("GIT_ALLOW_PROTOCOL", "").args(["-c", "core.fsmonitor=false", "--literal-pathspecs"]).args(args);
    let output = git.current_dir(top).stdin(Stdio::null()).output().ok()?;
    output.status.success().then_some(output.stdout)
}

fn without_returns(bytes: &[u8]) -> impl Iterator<Item = &u8> {
    bytes.iter().filter(|byte| **byte != b'\r')
}
