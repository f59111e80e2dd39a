//! Yarn: a cache of the project's own, with links to the user's copies of what its lock files name.

use std::{collections::BTreeSet, path::Path};

use super::{Changes, Context, folder::Take, survey};

/// Yarn 1's cache, and the global folder of later versions.
const CLASSIC: &str = "yarn";
const BERRY: &str = "yarn-berry";

pub fn provide(context: &Context<'_>, changes: &mut Changes) {
    let Context { user, caches, .. } = context;
    let locks = context.survey.with("yarn.lock").map(|project| survey::read(&project.join("yarn.lock")));
    let (berry, classic): (Vec<_>, Vec<_>) = locks.partition(|lock| lock.contains("\n__metadata:"));

    if !classic.is_empty() {
        // Later versions would take this for the cache that a project keeps in its own directory.
        if berry.is_empty() {
            changes.set("YARN_CACHE_FOLDER", caches.join(CLASSIC));
        }
        let theirs = user.path("YARN_CACHE_FOLDER").unwrap_or_else(|| user.cache("yarn"));
        link_locked(context, &classic, &theirs.join("v6"), &Path::new(CLASSIC).join("v6"));
    }
    if !berry.is_empty() {
        changes.set("YARN_GLOBAL_FOLDER", caches.join(BERRY));
        let configured = || survey::setting(&user.home.join(".yarnrc.yml"), "globalFolder");
        let theirs = user.path("YARN_GLOBAL_FOLDER").or_else(|| Some(user.expand(&configured()?)));
        let theirs = theirs.or_else(|| Some(user.path("XDG_DATA_HOME")?.join("yarn/berry")));
        let theirs = theirs.unwrap_or_else(|| user.home.join(".yarn/berry"));
        link_locked(context, &berry, &theirs.join("cache"), &Path::new(BERRY).join("cache"));
    }
}

/// Links to the entries whose names have a version that is locked. That takes a few too many, but needs no
/// knowledge of how each Yarn spells a package's name.
fn link_locked(context: &Context<'_>, locks: &[String], theirs: &Path, name: &Path) {
    let lines = locks.iter().flat_map(|lock| lock.lines());
    let versions = lines.filter_map(|line| line.strip_prefix("  version"));
    let versions: BTreeSet<_> =
        versions.filter_map(|it| it.trim_matches([':', ' ', '"']).split('-').next()).collect();
    context.caches.mirror(theirs, name, |entry| {
        let is_locked = entry.file_name().to_string_lossy().split('-').any(|part| versions.contains(part));
        if is_locked { Take::Link } else { Take::Skip }
    });
}
