//! Lets build tools work in a job's sandbox, where the user's own caches cannot be written.
//!
//! Each project gets caches of its own, with links to what the user has already fetched. All of this runs
//! unconfined on files that jobs can write. So it writes only through [`tool_dir::ToolDir`], and never grants a
//! path because a file of the project names it.

mod cargo;
mod go;
mod logins;
mod maven;
mod npm;
mod outputs;
mod pnpm;
mod poetry;
mod project_files;
mod python;
mod read;
mod registries;
#[cfg(test)]
#[cfg(unix)]
mod tests;
mod tool_dir;
mod user;
mod uv;
mod xdg;
mod yarn;

use std::{
    io,
    path::{Path, PathBuf},
};

use laneway_core::model::Vars;

pub(crate) use self::{
    logins::settings_with_logins,
    read::{TableSection, section, text as read_text, toml as read_toml},
    registries::registries,
};
use self::{project_files::ProjectFiles, tool_dir::ToolDir, user::UserDirs};

const TABLE: &str = include_str!("tools.txt");
/// The part of a project's cache directory that jobs can write.
const SHARED: &str = "shared";

/// What commands without a network need to be told. uv would ask its index again for what it has cached.
pub(crate) const OFFLINE: [(&str, &str); 1] = [("UV_OFFLINE", "1")];

/// Where a job's commands run.
pub(crate) struct JobDirs {
    /// The real path of the job's directory.
    pub cwd: PathBuf,
    /// The top of the checkout or worktree that holds `cwd`, or `cwd` itself if there is none.
    pub top: PathBuf,
    /// The part of `top` around `cwd` in which output may be written.
    pub output_root: PathBuf,
    /// Whether `cwd` is a lane's own directory, whose many jobs are no projects.
    pub is_lane_dir: bool,
    /// The project's lasting cache directory, shared by its jobs. It may not exist yet.
    pub caches: PathBuf,
    pub worktree: Option<WorktreeDirs>,
    /// The real paths of the only credentials that the job can read, or `None` if it can read all.
    pub readable_credentials: Option<Vec<PathBuf>>,
}

impl JobDirs {
    /// Whether there is a file `credentials`, which the job's commands cannot read.
    fn hides(&self, credentials: &Path) -> bool {
        let Some(readable_credentials) = &self.readable_credentials else { return false };
        dunce::canonicalize(credentials)
            .is_ok_and(|real| !readable_credentials.iter().any(|path| real.starts_with(path)))
    }
}

/// The directories of a job whose `top` is a worktree.
pub(crate) struct WorktreeDirs {
    /// The user's checkout that `top` is a copy of.
    pub checkout: PathBuf,
    /// A lasting directory of this worktree alone, for output that the user keeps outside the project. It may
    /// not exist yet.
    pub build: PathBuf,
    /// A directory that jobs cannot write, for files of ours. It may not exist yet.
    pub helper_files: PathBuf,
}

/// Changes `env` so that the tools work in `dirs`, and gives the paths besides `cwd` that they must be able to
/// write. Those all exist.
pub(crate) fn set_up(dirs: &JobDirs, env: &mut Vars) -> io::Result<Vec<PathBuf>> {
    let caches = ToolDir::create(&dirs.caches.join(SHARED))?;
    let build = dirs.worktree.as_ref().map(|worktree| ToolDir::create(&worktree.build)).transpose()?;
    let context = Context {
        dirs,
        user: UserDirs::new(env),
        projects: ProjectFiles::of(dirs),
        caches: &caches,
        build: build.as_ref().unwrap_or(&caches),
    };

    let mut job_env = JobEnv(env.clone());
    xdg::set_up(&context, &mut job_env);
    logins::set_up(&context, &mut job_env)?;
    npm::set_up(&context, &mut job_env);
    pnpm::set_up(&context, &mut job_env);
    yarn::set_up(&context, &mut job_env);
    python::set_up(&context, &mut job_env)?;
    uv::set_up(&context, &mut job_env);
    poetry::set_up(&context, &mut job_env);
    cargo::set_up(&context, &mut job_env);
    go::set_up(&context, &mut job_env);
    maven::set_up(&context, &mut job_env);

    let mut writable = vec![caches.path().to_owned()];
    match &build {
        Some(build) => writable.push(build.path().to_owned()),
        None => writable.extend(outputs::outside_cwd(&context)),
    }
    *env = job_env.0;
    Ok(writable)
}

/// Takes back what [`set_up`] and the tools changed in the user's checkout for the sake of the project's
/// caches. Call it once a job's commands have ended, with the environment that `set_up` was given.
pub(crate) fn restore_checkout(dirs: &JobDirs, env: &Vars) {
    if dirs.worktree.is_none() && pnpm::has_project_store(dirs) {
        pnpm::restore(dirs, &ProjectFiles::of(dirs), &UserDirs::new(env));
    }
}

/// Deletes from a worktree's `build` directory whatever its last job installed, so that the next cannot depend on
/// that. Gives Cargo's directories of output there, which stay.
pub(crate) fn clear_installed(build: &Path) -> Vec<PathBuf> {
    let (Ok(tool_dir), mut targets) = (ToolDir::open(build), Vec::new()) else { return Vec::new() };
    for path in crate::paths::entries(build) {
        let name = path.strip_prefix(build).unwrap_or(&path);
        match name.to_str().filter(|_| path.is_dir() && !path.is_symlink()) {
            Some(maven::REPOSITORY) => maven::delete_installed(&tool_dir),
            Some(name) if name.starts_with(cargo::OUTPUT_PREFIX) => targets.push(path),
            _ => tool_dir.remove(name),
        }
    }
    targets
}

/// What each tool's part works from.
struct Context<'a> {
    dirs: &'a JobDirs,
    user: UserDirs<'a>,
    projects: ProjectFiles,
    /// The directory for what is fetched, which all of the project's jobs share.
    caches: &'a ToolDir,
    /// The directory for what is built from the project's code, which no worktree shares.
    build: &'a ToolDir,
}

impl Context<'_> {
    /// Where the user has the directory that the job has at `path`.
    fn in_checkout(&self, path: &Path) -> PathBuf {
        match (&self.dirs.worktree, path.strip_prefix(&self.dirs.top)) {
            (Some(worktree), Ok(rest)) => worktree.checkout.components().chain(rest.components()).collect(),
            _ => path.to_owned(),
        }
    }
}

/// The job's environment while it is changed. Every tool's part reads the user's own from [`UserDirs`].
struct JobEnv(Vars);

impl JobEnv {
    fn set(&mut self, name: &str, value: impl AsRef<std::ffi::OsStr>) {
        // npm and its kin read a name in any letter case.
        self.0.0.retain(|other, _| !other.eq_ignore_ascii_case(name));
        self.0.0.insert(name.to_owned(), value.as_ref().to_string_lossy().into_owned());
    }
}
