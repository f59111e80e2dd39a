//! Python: pip's cache, and imports from the worktree where an environment names the checkout.

use std::{env, io, path::Path};

use super::{Context, JobEnv, read, tool_dir::ToolDir};

const SITECUSTOMIZE: &str = include_str!("sitecustomize.py");

pub fn set_up(context: &Context<'_>, env: &mut JobEnv) -> io::Result<()> {
    env.set("PIP_CACHE_DIR", context.caches.join("pip"));
    let Some(worktree) = &context.dirs.worktree else { return Ok(()) };

    // Any environment on the machine may have an editable install, and a command can name any of them.
    let helper_files = ToolDir::create(&worktree.helper_files.join("python"))?;
    let paths = serde_json::to_string(&[&worktree.checkout, &context.dirs.top])?;
    let (name, text) = (Path::new("sitecustomize.py"), SITECUSTOMIZE.replace("__PATHS__", &paths));
    if read::text(&helper_files.join(name)) != text {
        helper_files.write(name, &text);
    }
    if !helper_files.has(name) {
        return Err(io::Error::other(format!("{} could not be written", helper_files.join(name).display())));
    }
    let theirs = context.user.env.get("PYTHONPATH").into_iter().flat_map(env::split_paths);
    let path = env::join_paths([helper_files.path().to_owned()].into_iter().chain(theirs));
    env.set("PYTHONPATH", path.map_err(io::Error::other)?);
    Ok(())
}
