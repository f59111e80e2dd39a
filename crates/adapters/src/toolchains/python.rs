//! Python: pip's cache, and imports from the worktree where an environment names the checkout.

use std::{env, io, path::Path};

use super::{Context, JobEnv, read, tool_dir::ToolDir};

const SITECUSTOMIZE: &str = include_str!("sitecustomize.py");

pub fn provide(context: &Context<'_>, env: &mut JobEnv) -> io::Result<()> {
    env.set("PIP_CACHE_DIR", context.caches.join("pip"));
    let Some(worktree) = &context.dirs.worktree else { return Ok(()) };

    // Any environment on the machine may have an editable install, and a command can name any of them.
    let support = ToolDir::create(&worktree.support.join("python"))?;
    let paths = serde_json::to_string(&[&worktree.checkout, &context.dirs.top])?;
    let (name, text) = (Path::new("sitecustomize.py"), SITECUSTOMIZE.replace("__PATHS__", &paths));
    if read::text(&support.join(name)) != text {
        support.write(name, &text);
    }
    if !support.has(name) {
        return Err(io::Error::other(format!("{} could not be written", support.join(name).display())));
    }
    let theirs = context.user.env.get("PYTHONPATH").into_iter().flat_map(env::split_paths);
    let path = env::join_paths([support.path().to_owned()].into_iter().chain(theirs));
    env.set("PYTHONPATH", path.map_err(io::Error::other)?);
    Ok(())
}
