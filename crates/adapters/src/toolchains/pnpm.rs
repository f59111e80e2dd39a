//! pnpm: a store of the project's own.
//!
//! `node_modules` records the store that it was installed from, and pnpm refuses to add to it from another. So
//! the record names the project's store while a job runs, and the user's again afterwards.

use std::path::{Path, PathBuf};

use super::{
    Changes, Context, SHARED, Site,
    folder::Folder,
    survey::{self, Survey},
    user::User,
};

const STORE: &str = "pnpm-store";
const RECORD: &str = "node_modules/.modules.yaml";
/// A file beside the caches, out of the jobs' reach, with the store that the checkout's record last named.
const NOTE: &str = "user-pnpm-store";

pub fn provide(context: &Context<'_>, changes: &mut Changes) {
    let Context { site, survey, .. } = context;
    if !survey.has("pnpm-lock.yaml") && !survey.has("pnpm-workspace.yaml") {
        return;
    }
    let ours = context.caches.join(STORE);
    // pnpm 10 reads the first, and later versions the second.
    changes.set("npm_config_store_dir", &ours);
    changes.set("pnpm_config_store_dir", &ours);
    for (record, store) in records(survey).filter(|(_, store)| *store != ours) {
        if site.worktree.is_none()
            && let Ok(notes) = Folder::open(&site.caches)
        {
            notes.write(Path::new(NOTE), &store.to_string_lossy());
        }
        rename_store(site, &record, &store, &ours);
    }
}

/// Whether any job of the project has been given its store.
pub fn has_run(site: &Site) -> bool {
    site.caches.join(NOTE).exists() || site.caches.join(SHARED).join(STORE).exists()
}

pub fn restore(site: &Site, survey: &Survey, user: &User<'_>) {
    for (record, store) in records(survey) {
        if dunce::canonicalize(&site.caches).is_ok_and(|caches| store == caches.join(SHARED).join(STORE)) {
            rename_store(site, &record, &store, &users_store(site, user));
        }
    }
}

/// Each record, and the store that it names, less the version that pnpm appends.
fn records(survey: &Survey) -> impl Iterator<Item = (PathBuf, PathBuf)> {
    survey.with("pnpm-lock.yaml").filter_map(|project| {
        let record = project.join(RECORD);
        let store = Path::new(&survey::setting(&record, "storeDir")?).parent()?.to_owned();
        Some((record, store))
    })
}

fn rename_store(site: &Site, record: &Path, from: &Path, to: &Path) {
    let (Ok(top), Ok(name)) = (Folder::open(&site.top), record.strip_prefix(&site.top)) else { return };
    let (from, to) = (from.to_string_lossy(), to.to_string_lossy());
    let rename =
        |line: &str| if line.contains("storeDir") { line.replacen(&*from, &to, 1) } else { line.into() };
    top.write(name, &survey::read(record).split_inclusive('\n').map(rename).collect::<String>());
}

fn users_store(site: &Site, user: &User<'_>) -> PathBuf {
    let noted = survey::read(&site.caches.join(NOTE));
    if !noted.is_empty() {
        return noted.into();
    }
    let files = [
        (user.config("pnpm/config.yaml"), "storeDir"),
        (user.config("pnpm/rc"), "store-dir"),
        (user.home.join(".npmrc"), "store-dir"),
    ];
    user.path("pnpm_config_store_dir")
        .or_else(|| user.path("npm_config_store_dir"))
        .or_else(|| files.iter().find_map(|(file, key)| Some(user.expand(&survey::setting(file, key)?))))
        .unwrap_or_else(|| user.path("PNPM_HOME").unwrap_or_else(|| user.data("pnpm")).join("store"))
}
