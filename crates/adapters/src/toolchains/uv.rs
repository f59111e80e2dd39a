//! uv: a cache of the project's own, with links to all that the user has fetched.
//!
//! A lock file does not name the backend that builds the project, so it cannot say what is needed.

use std::path::Path;

use super::{Changes, Context, folder::Take, survey};

const CACHE: &str = "uv";

pub fn provide(context: &Context<'_>, changes: &mut Changes) {
    let Context { site, user, caches, .. } = context;
    changes.set("UV_CACHE_DIR", caches.join(CACHE));
    // A hard link would let a job write to the user's copy.
    changes.set("UV_LINK_MODE", "copy");

    // `uv run` installs the project into its environment, so one outside the project cannot serve.
    if user.path("UV_PROJECT_ENVIRONMENT").is_some_and(|it| it.is_absolute() && !it.starts_with(site.top)) {
        changes.set("UV_PROJECT_ENVIRONMENT", context.build.join("uv-environment"));
    }

    if context.survey.has("pyproject.toml") {
        let configured = || survey::toml_string(&user.config("uv/uv.toml"), &["cache-dir"]);
        let theirs = user.path("UV_CACHE_DIR").or_else(|| Some(user.expand(&configured()?)));
        let theirs = theirs.unwrap_or_else(|| user.cache("uv"));
        caches.mirror(&theirs, Path::new(CACHE), |entry| choose(entry, &theirs));
    }
}

fn choose(entry: &walkdir::DirEntry, cache: &Path) -> Take {
    let mut parts = entry.path().strip_prefix(cache).into_iter().flatten().map(|part| part.to_string_lossy());
    let (bucket, source) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let name = entry.file_name().to_string_lossy();
    match bucket.split_once("-v").map(|(kind, _version)| kind) {
        Some("archive") if entry.depth() == 2 => Take::Link,
        // These were built from the user's own directories.
        Some("sdists") if source == "editable" || source == "path" => Take::Skip,
        Some("sdists") if name == "src" => Take::Link,
        Some("archive" | "sdists" | "simple" | "wheels") if entry.file_type().is_dir() => Take::Enter,
        Some("sdists" | "simple" | "wheels") if !name.ends_with(".lock") => Take::Link,
        _ => Take::Skip,
    }
}
