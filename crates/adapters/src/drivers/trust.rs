//! Whether a worker gets what its project would have it run: skills, MCP servers and hooks.

use std::{
    fs,
    path::{Path, PathBuf},
};

use laneway_core::{
    Event,
    config::Protocol,
    driver::{Launch, Link},
    project::Trust,
    text,
    worktree::below,
};
use walkdir::{DirEntry, WalkDir};

use super::{claude, codex, command::Aider};
use crate::{authorship::Authorship, home::Home, os::Stamp};

/// How many entries of one directory of settings are looked at. A link in it could lead anywhere.
const SETTINGS_ENTRIES: usize = 10_000;

/// Whether the user has trusted the project, in Laneway's config or in the product itself, and no worker has
/// written its settings. Otherwise the job is told what is left out.
///
/// `is_trusted_by_product` looks in the product's own record.
pub fn is_trusted(
    launch: &Launch,
    link: &dyn Link,
    is_trusted_by_product: impl FnOnce(&Trust) -> bool,
) -> bool {
    let Some(trust) = launch.trust.as_deref() else { return false };
    let (project, label) = (&trust.project, &launch.product.label);
    if !project.is_trusted() && !is_trusted_by_product(trust) {
        if !trust.settings.is_empty() && is_first_time(&project.store, launch.product.id.local().as_str()) {
            let text = format!(
                "this project is not trusted, so {label} left out any skills, MCP servers and hooks in {}; to trust \
                 it, add {} to the config",
                listed(&trust.settings),
                project.config_line("trusted", &true.into()),
            );
            link.emit(Event::Warning { text });
        }
        return false;
    }
    if !trust.worker_written.is_empty() {
        let text = format!(
            "{label} left out the project's skills, MCP servers and hooks, since a worker may have written {}; read \
             that, and then save it again or `touch` it",
            listed(&trust.worker_written)
        );
        link.emit(Event::Warning { text });
    }
    trust.worker_written.is_empty()
}

/// Fills in what `trust` knows of the project's settings for this protocol. `worktree` is the top of the job's own
/// files, if it has any.
pub(crate) fn survey(trust: &mut Trust, protocol: &Protocol, worktree: Option<&Path>, home: &Home) {
    let root = trust.project.root.clone();
    let inner = trust.directory.strip_prefix(&root).unwrap_or(Path::new("")).to_owned();
    // These are not left out, and it still matters who wrote them.
    let obeyed = if let Protocol::Acp(agent) = protocol { &agent.project.always_obeyed[..] } else { &[] };
    let names = [settings_names(protocol), obeyed.iter().map(String::as_str).collect()].concat();
    let settings: Vec<_> = inner.ancestors().flat_map(|it| names.iter().map(|name| it.join(name))).collect();
    let mut authorship = Authorship::new(home);
    // A worktree's files are copies of the checkout's, whoever wrote those.
    for top in worktree.into_iter().chain([&*root]) {
        for name in &settings {
            for (file, changed_at) in files_in(&below(top, name)) {
                if !trust.settings.contains(name) && !obeyed.iter().any(|it| name.ends_with(it)) {
                    trust.settings.push(name.clone());
                }
                trust.changed_at = trust.changed_at.max(changed_at);
                // Many files share a directory, which is then looked up once.
                let is_plain = file.depth() > 0 && !file.path_is_symlink();
                let place = file.path().parent().filter(|_| is_plain).unwrap_or(file.path());
                if authorship.could_write(place, changed_at) {
                    trust.worker_written.push(file.into_path());
                }
            }
        }
    }
}

/// The files and directories of a project through which it could have this protocol's product run something.
fn settings_names(protocol: &Protocol) -> Vec<&str> {
    match protocol {
        Protocol::Claude => claude::PROJECT_SETTINGS.into(),
        Protocol::Codex => codex::PROJECT_SETTINGS.into(),
        Protocol::Acp(agent) => agent.project.settings.iter().map(String::as_str).collect(),
        Protocol::Aider => vec![Aider::PROJECT_SETTINGS],
        _ => Vec::new(),
    }
}

/// Each file at or below `path`, and when it was last changed. An empty one is a sandbox's placeholder.
fn files_in(path: &Path) -> impl Iterator<Item = (DirEntry, i64)> + use<> {
    // Neither holds settings, and programs fill them by themselves.
    let is_generated = |name| name == "node_modules" || name == "__pycache__";
    let walk = WalkDir::new(path).follow_links(true).into_iter();
    let walk = walk.filter_entry(move |it| !is_generated(it.file_name().to_owned()));
    walk.take(SETTINGS_ENTRIES).flatten().filter_map(|entry| {
        let file = entry
            .path()
            .metadata()
            .ok()
            .filter(|it| it.len() > 0 && (it.is_file() || entry.path_is_symlink()))?;
        let link = entry.path_is_symlink().then(|| Stamp::at(entry.path())).flatten();
        let changed_at = Stamp::of(&file).changed_at.max(link.unwrap_or_default().changed_at);
        Some((entry, changed_at))
    })
}

fn listed(paths: &[PathBuf]) -> String {
    const SHOWN: usize = 3;
    let names = text::listed(paths.iter().take(SHOWN).map(|path| path.display()));
    match paths.len().saturating_sub(SHOWN) {
        0 => names,
        more => format!("{names} and {more} more"),
    }
}

/// Notes in the project's `store` that this product's warning has been given.
fn is_first_time(store: &Path, product: &str) -> bool {
    let note = store.join(format!("untrusted-{product}"));
    if note.exists() {
        return false;
    }
    // If it cannot be noted, it is said again.
    let _ = fs::create_dir_all(store).and_then(|()| fs::write(&note, ""));
    true
}
