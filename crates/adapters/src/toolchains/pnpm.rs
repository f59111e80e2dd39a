//! pnpm: a store of the project's own.
//!
//! `node_modules` records the store that it was installed from, and pnpm refuses to add to it from another. So
//! the record names the project's store while a job runs, and the user's again afterwards.

use std::path::{Path, PathBuf};

use super::{
    Context, JobDirs, JobEnv, SHARED, project_files::ProjectFiles, read, tool_dir::ToolDir, user::UserDirs,
};

const STORE: &str = "pnpm-store";
const MODULES_FILE: &str = "node_modules/.modules.yaml";
/// A file beside the caches, out of the jobs' reach, with the store that the checkout's record last named.
const SAVED_USER_STORE_FILE: &str = "user-pnpm-store";

pub fn set_up(context: &Context<'_>, env: &mut JobEnv) {
    let Context { dirs, projects, .. } = context;
    if !projects.has("pnpm-lock.yaml") && !projects.has("pnpm-workspace.yaml") {
        return;
    }
    let ours = context.caches.join(STORE);
    // pnpm 10 reads the first, and later versions the second.
    env.set("npm_config_store_dir", &ours);
    env.set("pnpm_config_store_dir", &ours);
    for (record, store) in recorded_stores(projects).filter(|(_, store)| *store != ours) {
        if dirs.worktree.is_none()
            && let Ok(notes) = ToolDir::open(&dirs.caches)
        {
            notes.write(Path::new(SAVED_USER_STORE_FILE), &store.to_string_lossy());
        }
        repoint_record(dirs, &record, &store, &ours);
    }
}

/// Whether any job of the project has been given its store.
pub fn has_project_store(dirs: &JobDirs) -> bool {
    dirs.caches.join(SAVED_USER_STORE_FILE).exists() || dirs.caches.join(SHARED).join(STORE).exists()
}

pub fn restore(dirs: &JobDirs, projects: &ProjectFiles, user: &UserDirs<'_>) {
    for (record, store) in recorded_stores(projects) {
        if dunce::canonicalize(&dirs.caches).is_ok_and(|caches| store == caches.join(SHARED).join(STORE)) {
            repoint_record(dirs, &record, &store, &users_store(dirs, user));
        }
    }
}

/// Each record, and the store that it names, less the version that pnpm appends.
fn recorded_stores(projects: &ProjectFiles) -> impl Iterator<Item = (PathBuf, PathBuf)> {
    projects.with("pnpm-lock.yaml").filter_map(|project| {
        let record = project.join(MODULES_FILE);
        let store = Path::new(&read::setting(&record, "storeDir")?).parent()?.to_owned();
        Some((record, store))
    })
}

fn repoint_record(dirs: &JobDirs, record: &Path, from: &Path, to: &Path) {
    let (Ok(top), Ok(name)) = (ToolDir::open(&dirs.top), record.strip_prefix(&dirs.top)) else { return };
    let (from, to) = (from.to_string_lossy(), to.to_string_lossy());
    let rename =
        |line: &str| if line.contains("storeDir") { line.replacen(&*from, &to, 1) } else { line.into() };
    top.write(name, &read::text(record).split_inclusive('\n').map(rename).collect::<String>());
}

fn users_store(dirs: &JobDirs, user: &UserDirs<'_>) -> PathBuf {
    let noted = read::text(&dirs.caches.join(SAVED_USER_STORE_FILE));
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
        .or_else(|| files.iter().find_map(|(file, key)| Some(user.expand(&read::setting(file, key)?))))
        .unwrap_or_else(|| user.path("PNPM_HOME").unwrap_or_else(|| user.data("pnpm")).join("store"))
}
