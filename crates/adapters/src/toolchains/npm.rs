//! npm: a cache of the project's own, with links to the user's copies of what its lock files name.

use std::path::{Path, PathBuf};

use base64::{Engine, prelude::BASE64_STANDARD};

use super::{Context, JobEnv, read};

const CACHE: &str = "npm";

pub fn set_up(context: &Context<'_>, env: &mut JobEnv) {
    let Context { user, caches, .. } = context;
    env.set("npm_config_cache", caches.join(CACHE));
    for project in context.projects.with("package-lock.json") {
        let configured = || read::setting(&user.npmrc(), "cache");
        let theirs = user.path("npm_config_cache").or_else(|| Some(user.expand(&configured()?)));
        let theirs = theirs.unwrap_or_else(|| user.home.join(".npm"));
        for tarball in read::text(&project.join("package-lock.json")).split('"').filter_map(content_path) {
            caches.link(&theirs.join(&tarball), &Path::new(CACHE).join(&tarball));
        }
    }
}

/// Where a cache keeps the tarball with this `integrity`.
fn content_path(integrity: &str) -> Option<PathBuf> {
    let digest = BASE64_STANDARD.decode(integrity.strip_prefix("sha512-")?).ok()?;
    let hex: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    Some(["_cacache/content-v2/sha512", hex.get(..2)?, hex.get(2..4)?, hex.get(4..)?].iter().collect())
}
