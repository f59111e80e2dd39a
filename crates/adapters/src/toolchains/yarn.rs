//! Yarn: a cache of the project's own, with links to the user's copies of what its lock files name.

use std::{collections::BTreeSet, path::Path};

use super::{
    Context, JobEnv, read,
    tool_dir::{MirrorMode, ToolDir},
};

/// Yarn 1's cache, and the global folder of later versions.
const CLASSIC: &str = "yarn";
const BERRY: &str = "yarn-berry";
/// Where Yarn 1 keeps the cache of the user `root`.
const ROOT_USER_CACHE: &str = "/usr/local/share/.cache/yarn";

pub fn set_up(context: &Context<'_>, env: &mut JobEnv) {
    let Context { user, caches, .. } = context;
    let locks = context.projects.with("yarn.lock").map(|project| read::text(&project.join("yarn.lock")));
    let (berry, classic): (Vec<_>, Vec<_>) = locks.partition(|lock| lock.contains("\n__metadata:"));

    if !classic.is_empty() {
        // Later versions would take this for the cache that a project keeps in its own directory.
        if berry.is_empty() {
            env.set("YARN_CACHE_FOLDER", caches.join(CLASSIC));
        }
        let theirs =
            user.path("YARN_CACHE_FOLDER").or_else(|| Some(user.cache("yarn")).filter(|it| it.exists()));
        let theirs = theirs.unwrap_or_else(|| ROOT_USER_CACHE.into());
        link_locked(context, &classic, &theirs.join("v6"), &Path::new(CLASSIC).join("v6"));
    }
    if !berry.is_empty() {
        env.set("YARN_GLOBAL_FOLDER", caches.join(BERRY));
        let configured = || read::setting(&user.home.join(".yarnrc.yml"), "globalFolder");
        let theirs = user.path("YARN_GLOBAL_FOLDER").or_else(|| Some(user.expand(&configured()?)));
        let theirs = theirs.or_else(|| Some(user.path("XDG_DATA_HOME")?.join("yarn/berry")));
        let theirs = theirs.unwrap_or_else(|| user.home.join(".yarn/berry"));
        link_locked(context, &berry, &theirs.join("cache"), &Path::new(BERRY).join("cache"));
        for project in context.projects.with("yarn.lock") {
            fix_pnp_paths(context, project, [&theirs, &caches.join(BERRY)]);
        }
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
        if is_locked { MirrorMode::Link } else { MirrorMode::Skip }
    });
}

/// Plug'n'Play finds packages by their paths from the project, which lead elsewhere from a worktree.
fn fix_pnp_paths(context: &Context<'_>, project: &Path, folders: [&Path; 2]) {
    let (top, original) = (&*context.dirs.top, context.in_checkout(project));
    let (Ok(worktree), Ok(name)) = (ToolDir::open(top), project.strip_prefix(top)) else { return };
    for file in [".pnp.cjs", ".pnp.data.json"].into_iter().filter(|_| original != project) {
        let copied = read::text(&project.join(file));
        let mut map = copied.clone();
        for cache in folders.map(|folder| folder.join("cache")) {
            for (old, new) in cache_prefixes(&original, &cache).iter().zip(cache_prefixes(project, &cache)) {
                map = map.replace(old, &new);
            }
        }
        if map != copied {
            worktree.write(&name.join(file), &map);
        }
    }
}

/// How the map of `project` starts a path into `cache`: plainly, and for a package with peer dependencies.
fn cache_prefixes(project: &Path, cache: &Path) -> [String; 2] {
    let mut above = project.ancestors().enumerate();
    let (steps_up, rest) =
        above.find_map(|(steps, it)| Some((steps, cache.strip_prefix(it).ok()?))).unwrap_or((0, cache));
    let rest = rest.display();
    [format!("\"{}{rest}/", "../".repeat(steps_up)), format!("/{}/{rest}/", steps_up + 1)]
}
