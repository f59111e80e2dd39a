//! Whether a worker gets what its project would have it run: skills, MCP servers and hooks.

use std::{
    fs,
    path::{Path, PathBuf},
};

use laneway_core::{
    base::{paths::join_inner, text},
    model::{Traits, TrustInputs},
    ports::driver::{Launch, Link},
};
use walkdir::{DirEntry, WalkDir};

use super::built_in_products;
use crate::{authorship::Authorship, home::Home, os::FileStamp};

/// How many entries of one directory of settings are looked at. A link in it could lead anywhere.
const SETTINGS_ENTRIES: usize = 50_000;
/// Programs fill these by themselves, inside a skill or a plugin.
pub(crate) const GENERATED_DIRS: [&str; 3] = [".venv", "__pycache__", "node_modules"];

/// Whether the user has trusted the project, in Laneway's config or in the product itself, and no worker has
/// written its settings. Otherwise the job is told what is left out.
///
/// `by_product` looks in the product's own record.
pub fn is_trusted(launch: &Launch, link: &dyn Link, by_product: impl FnOnce(&TrustInputs) -> bool) -> bool {
    let Some(trust) = launch.trust.as_deref() else { return false };
    let (project, label) = (&trust.project, &launch.product.label);
    if !project.is_trusted() && !by_product(trust) {
        if !trust.settings.is_empty()
            && try_mark_warned(&project.data_dir, launch.product.id.local().as_str())
        {
            let text = format!(
                "this project is not trusted, so {label} left out any skills, MCP servers and hooks in {}; to trust \
                 it, add {} to the config",
                listed(&trust.settings),
                project.config_line("trusted", &true.into()),
            );
            link.warn(text);
        }
        return false;
    }
    if !trust.worker_written.is_empty() {
        let written = listed(&trust.worker_written);
        let reason = match trust.too_large.as_ref().map(|path| path.display()) {
            Some(path) => format!("{path} holds more than {SETTINGS_ENTRIES} files; move some out"),
            None => format!(
                "a worker may have written {written}; read that, and then save it again or `touch` it"
            ),
        };
        link.warn(format!("{label} left out the project's skills, MCP servers and hooks, since {reason}"));
    }
    trust.worker_written.is_empty()
}

/// Fills in what `trust` knows of the project's settings for a product with these `traits`. `worktree` is the top of the job's own
/// files, if it has any.
pub(crate) fn scan_settings(trust: &mut TrustInputs, traits: &Traits, worktree: Option<&Path>, home: &Home) {
    let root = trust.project.root.clone();
    let inner = trust.directory.strip_prefix(&root).unwrap_or(Path::new("")).to_owned();
    let settings: Vec<_> =
        inner.ancestors().flat_map(|it| settings_names(traits).map(|name| it.join(name))).collect();
    let mut authorship = Authorship::new(home);
    // A worktree's files are copies of the checkout's, whoever wrote those.
    for top in worktree.into_iter().chain([&*root]) {
        for name in &settings {
            let path = join_inner(top, name);
            let mut entries = entries_in(&path);
            let is_optional = !traits.always_loaded.iter().any(|it| name.ends_with(it));
            for (file, changed_at) in entries.by_ref().take(SETTINGS_ENTRIES).filter_map(with_change_time) {
                if is_optional && !trust.settings.contains(name) {
                    trust.settings.push(name.clone());
                }
                trust.changed_at = trust.changed_at.max(changed_at);
                let is_workers = if file.path_is_symlink() {
                    authorship.could_write(file.path(), changed_at)
                } else {
                    authorship.could_write_non_link(file.path(), changed_at)
                };
                if is_workers {
                    trust.worker_written.push(file.into_path());
                }
            }
            if entries.next().is_some() {
                trust.worker_written.push(path.clone());
                trust.too_large = Some(path);
            }
        }
    }
}

/// The files and directories of a project through which it could have any built-in product run something.
pub(crate) fn all_settings() -> impl Iterator<Item = &'static String> {
    built_in_products().iter().flat_map(|product| settings_names(&product.traits))
}

/// The files that the product always obeys are not left out, and it still matters who wrote them.
fn settings_names(traits: &Traits) -> impl Iterator<Item = &String> {
    traits.project_settings.iter().chain(&traits.always_loaded)
}

fn entries_in(path: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    let is_generated = |entry: &DirEntry| GENERATED_DIRS.iter().any(|name| entry.file_name() == *name);
    WalkDir::new(path).follow_links(true).into_iter().filter_entry(move |it| !is_generated(it)).flatten()
}

/// Leaves out directories, and empty files, which are a sandbox's placeholders.
fn with_change_time(entry: DirEntry) -> Option<(DirEntry, i64)> {
    let is_link = entry.path_is_symlink();
    let file = entry.path().metadata().ok().filter(|it| it.len() > 0 && (it.is_file() || is_link))?;
    let link = is_link.then(|| FileStamp::at(entry.path())).flatten();
    let changed_at = FileStamp::of(&file).changed_at.max(link.unwrap_or_default().changed_at);
    Some((entry, changed_at))
}

fn listed(paths: &[PathBuf]) -> String {
    text::listed_up_to(3, paths.iter().map(|path| path.display()))
}

/// Notes in the project's `store` that this product's warning has been given.
fn try_mark_warned(store: &Path, product: &str) -> bool {
    let note = store.join(format!("untrusted-{product}"));
    if note.exists() {
        return false;
    }
    // If it cannot be noted, it is said again.
    let _ = fs::create_dir_all(store).and_then(|()| fs::write(&note, ""));
    true
}
