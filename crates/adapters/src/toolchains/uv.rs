//! uv: a cache of the project's own, with links to the user's copies of what is locked and of what builds it.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use super::{Context, JobEnv, read, tool_dir::MirrorMode};
use crate::paths::{dir_entries, entries};

const CACHE: &str = "uv";
/// What build backends ask for only once they run, or what stands in for none.
const IMPLICIT_BUILD_REQUIREMENTS: [&str; 3] = ["editables", "setuptools", "wheel"];

/// An unpacked wheel in the user's cache.
struct UnpackedWheel {
    name: String,
    version: String,
    dist_info: PathBuf,
}

pub fn set_up(context: &Context<'_>, env: &mut JobEnv) {
    let Context { dirs, user, caches, .. } = context;
    env.set("UV_CACHE_DIR", caches.join(CACHE));
    // Any other mode would put the cache's links into an environment.
    env.set("UV_LINK_MODE", "copy");

    // `uv run` installs the project into its environment, so one outside the project cannot serve.
    if user.path("UV_PROJECT_ENVIRONMENT").is_some_and(|it| it.is_absolute() && !it.starts_with(&dirs.top)) {
        env.set("UV_PROJECT_ENVIRONMENT", context.build.join("environments/uv"));
    }

    if context.projects.has("uv.lock") {
        let configured = || read::toml_string(&user.config("uv/uv.toml"), &["cache-dir"]);
        let theirs = user.path("UV_CACHE_DIR").or_else(|| Some(user.expand(&configured()?)));
        let theirs = theirs.unwrap_or_else(|| user.cache("uv"));
        caches.mirror(&theirs, Path::new(CACHE), |entry| choose_record(entry, &theirs));
        link_archives(context, &theirs);
    }
}

/// Takes all of uv's records of what it has fetched. It passes over one whose archive is missing.
fn choose_record(entry: &walkdir::DirEntry, cache: &Path) -> MirrorMode {
    let mut parts = entry.path().strip_prefix(cache).into_iter().flatten().map(|part| part.to_string_lossy());
    let (bucket, source) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let name = entry.file_name().to_string_lossy();
    let is_record = ["sdists-", "simple-", "wheels-"].iter().any(|kind| bucket.starts_with(kind));
    let is_from_users_code = source == "editable" || source == "path";
    let is_opened_to_write = name.starts_with('.') || name.ends_with(".lock");
    if !is_record || is_from_users_code || is_opened_to_write || name == "src" {
        MirrorMode::Skip
    } else if entry.file_type().is_dir() {
        MirrorMode::Enter
    } else {
        MirrorMode::Link
    }
}

fn link_archives(context: &Context<'_>, theirs: &Path) {
    let buckets = dir_entries(theirs).filter(|it| it.file_name().to_string_lossy().starts_with("archive-"));
    let unpacked = buckets.flat_map(|bucket| entries(&bucket.path()));
    let archives: Vec<_> = unpacked.filter_map(|it| UnpackedWheel::at(&it)).collect();
    let locks = context.projects.with("uv.lock").flat_map(|project| read::locked(&project.join("uv.lock")));
    let locked: BTreeSet<_> = locks.map(|package| (normal_name(&package.name), package.version)).collect();
    let builders = build_requirements(context, &archives);

    for UnpackedWheel { name, version, dist_info } in archives {
        if (builders.contains(&name) || locked.contains(&(name, version)))
            && let Some(archive) = dist_info.parent()
            && let Ok(rest) = archive.strip_prefix(theirs)
        {
            // uv cannot install from a link to a directory.
            context.caches.link_files(archive, &Path::new(CACHE).join(rest));
        }
    }
}

/// The names of the build backends and of all that they need, which no lock file has.
fn build_requirements(context: &Context<'_>, archives: &[UnpackedWheel]) -> BTreeSet<String> {
    let mut wanted = IMPLICIT_BUILD_REQUIREMENTS.map(String::from).to_vec();
    for project in context.projects.with("pyproject.toml") {
        let requires = read::toml(&project.join("pyproject.toml"), &["build-system", "requires"]);
        wanted
            .extend(requires.as_array().into_iter().flatten().filter_map(|it| it.as_str()).map(normal_name));
    }
    let mut names = BTreeSet::new();
    while let Some(name) = wanted.pop() {
        for archive in archives.iter().filter(|archive| archive.name == name && !names.contains(&name)) {
            let metadata = read::text(&archive.dist_info.join("METADATA"));
            let requirements = metadata.lines().filter_map(|line| line.strip_prefix("Requires-Dist: "));
            wanted.extend(requirements.filter(|it| !it.contains("extra ==")).map(normal_name));
        }
        names.insert(name);
    }
    names
}

impl UnpackedWheel {
    fn at(directory: &Path) -> Option<Self> {
        let dist_info = entries(directory).find(|it| it.extension() == Some("dist-info".as_ref()))?;
        let (name, version) = dist_info.file_stem()?.to_str()?.rsplit_once('-')?;
        Some(Self { name: normal_name(name), version: version.to_owned(), dist_info })
    }
}

/// The package that a requirement starts with, in one spelling.
fn normal_name(requirement: &str) -> String {
    let name = requirement.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).next();
    name.unwrap_or_default().to_ascii_lowercase().replace(['_', '.'], "-")
}
