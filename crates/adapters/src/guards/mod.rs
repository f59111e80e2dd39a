//! Keeps a job below `full` authority from the user's credentials, from what the user's git or agent would run, and
//! from other jobs' files.
//!
//! This finds the paths. The OS sandbox and the products' own sandboxes enforce them, and a [`SettingsWatch`] undoes
//! what they cannot prevent.

pub(crate) mod credentials;
mod files;
mod git_config;
pub(crate) mod known_paths;
mod reflog;
mod settings;
mod settings_snapshot;
mod undo;
mod watch;

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use laneway_core::{
    Authority,
    base::layout,
    model::{Project, Vars},
    ports::{driver::Launch, keeper_protocol::Attempt},
};

pub(crate) use self::{
    settings::{WritablePaths, is_in_git_directory},
    watch::SettingsWatch,
};
use crate::{drivers, home::Home, paths};

/// Tells `launch` what its worker cannot read. `top` is that of the job's worktree, if it has one.
///
/// This reads the user's own variables, so it comes before those of the project's caches replace them.
pub(crate) fn hide_credentials(launch: &mut Launch, top: Option<&Path>, home: &Home) {
    let Launch { product, env, authority, trust, guards, .. } = launch;
    if let Some(trust) = trust.as_ref().filter(|_| *authority < Authority::Full && product.traits.has_tools) {
        let (project, cwd) = (&trust.project, &trust.directory);
        let process = credentials::GuardedProcess { product: Some(product), project, cwd, top };
        *guards = process.apply_guards(home, env);
    }
}

/// Tells the attempt's launch what its worker cannot change, and begins to watch for what it changes all the same.
pub(crate) async fn watch_worker(attempt: &mut Attempt, home: &Home) -> SettingsWatch {
    let Attempt { launch, turn, .. } = attempt;
    if launch.authority == Authority::Full || !launch.product.traits.has_tools {
        return SettingsWatch::default();
    }
    let mut roots = drivers::state_directories(&launch.product, &launch.env);
    if launch.authority == Authority::Workspace {
        roots.extend(launch.writable.iter().chain([&turn.cwd]).cloned());
    }
    let project = launch.trust.as_ref().map(|trust| &trust.project);
    let writable = WritablePaths::new(&turn.cwd, &roots, project, &launch.env);
    let watch =
        SettingsWatch::begin(home, turn.job, &turn.out_dir, writable, launch.product.traits.sandbox).await;
    let jobs = read_only_job_dirs(&turn.out_dir, &roots, &launch.env);
    launch.guards.frozen = [watch.frozen(), &jobs].concat();
    watch
}

/// Gives the directories that hold jobs' files in the lane that has `out_dir` and in the lanes beside it, as far as a
/// job with `roots` could write there. Makes those that another lane may need meanwhile.
pub(crate) fn read_only_job_dirs(out_dir: &Path, roots: &[PathBuf], env: &Vars) -> Vec<PathBuf> {
    let Some(own) = layout::lane_of_out_dir(out_dir).and_then(paths::resolve) else { return Vec::new() };
    let mut jobs = BTreeSet::new();
    for lane in lanes_within(&own.with_file_name(""), roots, env) {
        // Only what exists can be closed.
        if lane != own && lane.join(layout::JOBS).is_dir() {
            let _ = fs::create_dir(lane.join(layout::LIVE_OUT_DIR));
            jobs.insert(lane.join(layout::LIVE_OUT_DIR));
        }
        jobs.insert(lane.join(layout::JOBS));
    }
    jobs.into_iter().filter(|path| path.is_dir() && !path.is_symlink()).collect()
}

/// The directories in `lanes` that lie in one of `roots` or in a temporary directory. That is so for a job which works
/// in its lane's own directory.
fn lanes_within(lanes: &Path, roots: &[PathBuf], env: &Vars) -> Vec<PathBuf> {
    let temporary = ["/tmp"].into_iter().chain(env.get("TMPDIR")).map(Path::new);
    let roots: Vec<_> =
        roots.iter().map(PathBuf::as_path).chain(temporary).filter_map(paths::resolve).collect();
    if roots.iter().any(|root| lanes.starts_with(root)) {
        return paths::entries(lanes).collect();
    }
    roots.into_iter().filter(|root| root.parent() == Some(lanes)).collect()
}

/// The real paths that a list in the entry of `project` names. Relative ones start in `top`.
fn named_paths<'a>(
    names: impl IntoIterator<Item = &'a String>,
    project: &Project,
    top: &Path,
    env: &Vars,
) -> Vec<PathBuf> {
    let base = project.repo.as_ref().map_or_else(|| top.to_owned(), |repo| top.join(&repo.subdir));
    let holds_home = paths::user_home(env).is_some_and(|home| home.starts_with(top));
    let real = |name: &String| {
        let path = paths::resolve_dot_dots(&base.join(paths::expand(name, env)));
        // A job can make links in its project.
        paths::resolve(&path).filter(|real| *real == path || holds_home || !path.starts_with(top))
    };
    names.into_iter().filter_map(real).collect()
}
