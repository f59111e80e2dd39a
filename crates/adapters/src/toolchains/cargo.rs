//! Cargo: a home of the project's own, with links to the user's settings and to the crates that are locked.

use std::path::{Path, PathBuf};

use laneway_core::base::id::fingerprint;

use super::{Context, JobEnv, logins, read, tool_dir::MirrorMode};
use crate::paths::{entries, resolve};

/// Starts the name of a directory of output that stands in for one which a job cannot write.
pub const OUTPUT_PREFIX: &str = "cargo-";
const SETTINGS: [&str; 5] = ["bin", "config", "config.toml", "credentials", "credentials.toml"];
/// The directories of output that a user can move: the key under `build`, and the variables that set it.
const OUTPUTS: [(&str, &[&str]); 2] = [
    ("target-dir", &["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"]),
    ("build-dir", &["CARGO_BUILD_BUILD_DIR"]),
];

pub fn set_up(context: &Context<'_>, env: &mut JobEnv) {
    let Context { dirs, caches, .. } = context;
    let Some(project) = context.projects.with("Cargo.toml").next() else { return };
    let theirs = context.user.path_or("CARGO_HOME", ".cargo");
    // Cargo also reads each `.cargo` above its directory, and would double the lists in a config that it read twice.
    let finds_config = dirs.cwd.ancestors().any(|directory| directory.join(".cargo") == theirs);
    let ours = Path::new(if finds_config { "cargo-without-config" } else { "cargo" });
    env.set("CARGO_HOME", caches.join(ours));
    // Cargo rebuilds a crate whose source has moved, as it has with another home. This variable goes into the
    // names of its output, so that a job's lies beside the user's and replaces none of it. A worktree then also
    // runs no copied test that has the checkout's path compiled in.
    env.set("__CARGO_DEFAULT_LIB_METADATA", fingerprint([dirs.top.as_os_str().as_encoded_bytes()]));

    for name in SETTINGS {
        if finds_config && name.starts_with("config") {
            caches.remove(&ours.join(name));
        } else if name.starts_with("credentials") && dirs.hides(&theirs.join(name)) {
            let tokens = logins::cargo_credentials(&theirs.join(name));
            caches.write_like(&theirs.join(name), &ours.join(name), &tokens);
        } else {
            caches.force_link(&theirs.join(name), &ours.join(name));
        }
    }
    for project in context.projects.with("Cargo.toml") {
        link_locked(context, &theirs, ours, &project.join("Cargo.lock"));
    }

    for (key, variables) in OUTPUTS {
        let default = || (key == "target-dir").then(|| project.join("target"));
        let Some(output) = configured(context, &theirs, key, variables).or_else(default) else { continue };
        if !resolve(&output).is_some_and(|real| real.starts_with(&dirs.output_root)) {
            env.set(variables[0], context.build.join(format!("{OUTPUT_PREFIX}{key}")));
        }
    }
}

/// The top directory of the workspace that `cwd` is in, if that is above it.
pub fn workspace_above<'a>(context: &'a Context<'_>) -> Option<&'a Path> {
    let cwd = &*context.dirs.cwd;
    let projects: Vec<_> = context.projects.with("Cargo.toml").filter(|it| cwd.starts_with(it)).collect();
    let is_workspace = |project: &&&Path| read::text(&project.join("Cargo.toml")).contains("[workspace");
    projects.iter().rfind(is_workspace).or(projects.last()).copied().filter(|root| *root != cwd)
}

fn configured(context: &Context<'_>, home: &Path, key: &str, variables: &[&str]) -> Option<PathBuf> {
    let cwd = &*context.dirs.cwd;
    let in_file = |directory: PathBuf| {
        let value = |file| read::toml_string(&directory.join(file), &["build", key]);
        Some((directory.parent()?.to_owned(), value("config").or_else(|| value("config.toml"))?))
    };
    let in_variable =
        variables.iter().find_map(|name| Some((cwd.to_owned(), context.user.env.get(name)?.into())));
    let mut directories = cwd.ancestors().map(|it| it.join(".cargo")).chain([home.to_owned()]);
    let (base, value): (PathBuf, String) = in_variable.or_else(|| directories.find_map(in_file))?;
    Some(base.join(value.replace("{workspace-root}", &cwd.to_string_lossy())))
}

fn link_locked(context: &Context<'_>, theirs: &Path, ours: &Path, lock: &Path) {
    let registries: Vec<_> = entries(&theirs.join("registry/index")).collect();
    for read::Package { name, version, source } in read::locked(lock) {
        if let Some(url) = source.strip_prefix("git+") {
            copy_repository(context, theirs, ours, url);
            continue;
        }
        for registry in registries.iter().filter_map(|it| it.file_name()?.to_str()) {
            // Cargo writes to the index in place.
            for file in ["config.json".to_owned(), format!(".cache/{}", index_path(&name))] {
                let file = format!("registry/index/{registry}/{file}");
                context.caches.copy(&theirs.join(&file), &ours.join(&file));
            }
            let archive = format!("registry/cache/{registry}/{name}-{version}.crate");
            context.caches.link(&theirs.join(&archive), &ours.join(&archive));
        }
    }
}

/// Copies the user's clone of a git dependency. Cargo fetches into it, and checks out from it.
fn copy_repository(context: &Context<'_>, theirs: &Path, ours: &Path, url: &str) {
    let path = url.split(['?', '#']).next().unwrap_or_default().trim_end_matches('/');
    let name = path.rsplit('/').next().unwrap_or_default().trim_end_matches(".git");
    for clone in entries(&theirs.join("git/db")) {
        let Ok(rest) = clone.strip_prefix(theirs) else { continue };
        let stem = clone.file_name().and_then(|it| it.to_str()?.rsplit_once('-'));
        if stem.is_some_and(|(stem, _hash)| stem.eq_ignore_ascii_case(name)) {
            let ours = ours.join(rest);
            // Git takes a directory for a repository only if it has this, which may be empty.
            context.caches.make_directory(&ours.join("refs"));
            context.caches.mirror_files(&clone, &ours, MirrorMode::Copy);
        }
    }
}

/// Where a registry's index lists a crate.
fn index_path(name: &str) -> String {
    let name = name.to_ascii_lowercase();
    let part = |range| name.get(range).unwrap_or_default();
    match name.len() {
        length @ 0..=2 => format!("{length}/{name}"),
        3 => format!("3/{}/{name}", part(0..1)),
        _ => format!("{}/{}/{name}", part(0..2), part(2..4)),
    }
}
