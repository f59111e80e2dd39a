//! Poetry: a cache of the project's own, and environments that build on the user's.
//!
//! Poetry keeps an environment outside the project, under a name made from the project's path. For each of the
//! user's, a job gets a small one that it can install into, and that sees the packages of the user's.

use std::path::{Path, PathBuf};

use base64::{Engine, prelude::BASE64_URL_SAFE};
use sha2::{Digest, Sha256};

use super::{Context, JobEnv, read, tool_dir::ToolDir};
use crate::paths::{dir_entries, entries};

const ENVIRONMENTS: &str = "environments/poetry";
/// Says which Python a project uses, if the user has chosen one.
const PYTHON_CHOICES_FILE: &str = "envs.toml";
/// A larger file in `bin` is no script.
const SCRIPT_BYTES: u64 = 64 * 1024;

pub fn set_up(context: &Context<'_>, env: &mut JobEnv) {
    let Context { build, .. } = context;
    env.set("POETRY_CACHE_DIR", context.caches.join("pypoetry"));
    env.set("POETRY_VIRTUALENVS_PATH", build.join(ENVIRONMENTS));
    if !context.projects.has("pyproject.toml") {
        return;
    }

    let theirs = users_environments(context);
    let names: Vec<_> = dir_entries(&theirs).filter_map(|it| it.file_name().into_string().ok()).collect();
    let mut choices = read::text(&theirs.join(PYTHON_CHOICES_FILE));
    for project in context.projects.with("pyproject.toml") {
        let (their_hash, our_hash) = (hash(&context.in_checkout(project)), hash(project));
        choices = choices.replace(&their_hash, &our_hash);
        for name in names.iter().filter(|name| name.contains(&their_hash)) {
            let ours = Path::new(ENVIRONMENTS).join(name.replace(&their_hash, &our_hash));
            layer_environment(&theirs.join(name), build, &ours);
        }
    }
    if !choices.is_empty() {
        build.write(&Path::new(ENVIRONMENTS).join(PYTHON_CHOICES_FILE), &choices);
    }
}

fn users_environments(context: &Context<'_>) -> PathBuf {
    let user = &context.user;
    let config =
        user.path("POETRY_CONFIG_DIR").unwrap_or_else(|| user.config("pypoetry")).join("config.toml");
    let setting =
        |name, keys| user.env.get(name).map(String::from).or_else(|| read::toml_string(&config, keys));
    let cache = setting("POETRY_CACHE_DIR", &["cache-dir"][..]);
    let cache = cache.map_or_else(|| user.cache("pypoetry"), |path| user.expand(&path));
    match setting("POETRY_VIRTUALENVS_PATH", &["virtualenvs", "path"]) {
        Some(path) => user.expand(&path.replace("{cache-dir}", &cache.to_string_lossy())),
        None => cache.join("virtualenvs"),
    }
}

/// The part of an environment's name that stands for the project's directory.
fn hash(project: &Path) -> String {
    let digest = Sha256::digest(project.as_os_str().as_encoded_bytes());
    BASE64_URL_SAFE.encode(digest).chars().take(8).collect()
}

/// Makes the environment `name`, with the commands and packages of `theirs`. What jobs have installed in it
/// lasts until the user's packages change.
fn layer_environment(theirs: &Path, build: &ToolDir, name: &Path) {
    let mut candidates = entries(&theirs.join("lib")).map(|python| python.join("site-packages"));
    let Some(packages) = candidates.find(|packages| packages.is_dir()) else { return };
    let Ok(rest) = packages.strip_prefix(theirs) else { return };
    let Ok(quoted) = serde_json::to_string(&packages) else { return };
    // Python reads these files in the order of their names, and what a job installs must come first.
    let path_file = name.join(rest).join("~user.pth");
    if build.is_as_new_as(&packages, &path_file) {
        return;
    }
    build.remove(name);
    build.copy(&theirs.join("pyvenv.cfg"), &name.join("pyvenv.cfg"));
    for command in entries(&theirs.join("bin")) {
        let ours = name.join("bin").join(command.file_name().unwrap_or_default());
        let is_small = command.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() <= SCRIPT_BYTES);
        match is_small.then(|| read::text(&command)).filter(|script| !script.is_empty()) {
            Some(script) => {
                let script = script.replace(&*theirs.to_string_lossy(), &build.join(name).to_string_lossy());
                build.write_like(&command, &ours, &script);
            }
            None => build.link(&command, &ours),
        }
    }
    build.write(&path_file, &format!("import site; site.addsitedir({quoted})\n"));
}
