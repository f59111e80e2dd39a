//! Lets build tools work in a job's sandbox, where the user's own caches cannot be written.
//!
//! Each project gets caches of its own, with links to what the user has already fetched. All of this runs
//! unconfined on files that jobs can write. So it writes only through [`folder::Folder`], and never grants a
//! path because a file of the project names it.

mod cargo;
mod folder;
mod go;
mod logins;
mod maven;
mod npm;
mod outputs;
mod pnpm;
mod poetry;
mod python;
mod registries;
mod survey;
#[cfg(test)]
#[cfg(unix)]
mod tests;
mod user;
mod uv;
mod xdg;
mod yarn;

use std::{
    io,
    path::{Path, PathBuf},
};

use laneway_core::model::environment::Vars;

#[cfg(feature = "acp")]
pub(crate) use self::survey::toml as read_toml;
use self::{folder::Folder, survey::Survey, user::User};
pub(crate) use self::{logins::mixed_settings, registries::registries, survey::read as read_text};

/// The part of a project's cache directory that jobs can write.
const SHARED: &str = "shared";

/// What commands without a network need to be told. uv would ask its index again for what it has cached.
pub(crate) const OFFLINE: [(&str, &str); 1] = [("UV_OFFLINE", "1")];

/// Where a job's commands run.
pub(crate) struct Site {
    /// The real path of their directory.
    pub cwd: PathBuf,
    /// The top of the checkout or worktree that holds `cwd`, or `cwd` itself if there is none.
    pub top: PathBuf,
    /// The part of `top` around `cwd` in which output may be written.
    pub reach: PathBuf,
    /// Whether `cwd` is a lane's own directory, whose many jobs are no projects.
    pub is_lane: bool,
    /// The project's lasting cache directory, shared by its jobs. It may not exist yet.
    pub caches: PathBuf,
    pub worktree: Option<Worktree>,
    /// The real paths of the only credentials that they can read, or `None` if they can read all.
    pub readable: Option<Vec<PathBuf>>,
}

impl Site {
    /// Whether there is a file `credentials`, which its commands cannot read.
    fn hides(&self, credentials: &Path) -> bool {
        let (Some(readable), Ok(real)) = (&self.readable, dunce::canonicalize(credentials)) else {
            return false;
        };
        !readable.iter().any(|path| real.starts_with(path))
    }
}

/// What belongs to a site whose `top` is a worktree.
pub(crate) struct Worktree {
    /// The user's checkout that `top` is a copy of.
    pub checkout: PathBuf,
    /// A lasting directory of this worktree alone, for output that the user keeps outside the project. It may
    /// not exist yet.
    pub build: PathBuf,
    /// A directory that jobs cannot write, for files of ours. It may not exist yet.
    pub support: PathBuf,
}

/// Changes `env` so that the tools work at `site`, and gives the paths besides `cwd` that they must be able to
/// write. Those all exist.
pub(crate) fn provide(site: &Site, env: &mut Vars) -> io::Result<Vec<PathBuf>> {
    let caches = Folder::create(&site.caches.join(SHARED))?;
    let build = site.worktree.as_ref().map(|worktree| Folder::create(&worktree.build)).transpose()?;
    let context = Context {
        site,
        user: User::new(env),
        survey: Survey::of(site),
        caches: &caches,
        build: build.as_ref().unwrap_or(&caches),
    };

    let mut changes = Changes::default();
    xdg::provide(&context, &mut changes);
    logins::provide(&context, &mut changes)?;
    npm::provide(&context, &mut changes);
    pnpm::provide(&context, &mut changes);
    yarn::provide(&context, &mut changes);
    python::provide(&context, &mut changes)?;
    uv::provide(&context, &mut changes);
    poetry::provide(&context, &mut changes);
    cargo::provide(&context, &mut changes);
    go::provide(&context, &mut changes);
    maven::provide(&context, &mut changes);

    let mut writable = vec![caches.path().to_owned()];
    match &build {
        Some(build) => writable.push(build.path().to_owned()),
        None => writable.extend(outputs::outside_cwd(&context)),
    }
    changes.apply(env);
    Ok(writable)
}

/// Takes back what [`provide`] and the tools changed in the user's checkout for the sake of the project's
/// caches. Call it once a job's commands have ended, with the environment that `provide` was given.
pub(crate) fn restore(site: &Site, env: &Vars) {
    if site.worktree.is_none() && pnpm::has_run(site) {
        pnpm::restore(site, &Survey::of(site), &User::new(env));
    }
}

/// Deletes from a worktree's `build` directory whatever its last job installed, so that the next cannot depend on
/// that. Gives Cargo's directories of output there, which stay.
pub(crate) fn forget_job(build: &Path) -> Vec<PathBuf> {
    let (Ok(folder), mut targets) = (Folder::open(build), Vec::new()) else { return Vec::new() };
    for path in crate::paths::entries(build) {
        let name = path.strip_prefix(build).unwrap_or(&path);
        match name.to_str().filter(|_| path.is_dir() && !path.is_symlink()) {
            Some(maven::REPOSITORY) => maven::forget_installed(&folder),
            Some(name) if name.starts_with(cargo::OUTPUT_PREFIX) => targets.push(path),
            _ => folder.remove(name),
        }
    }
    targets
}

/// What each tool's part works from.
struct Context<'a> {
    site: &'a Site,
    user: User<'a>,
    survey: Survey,
    /// For what is fetched, which all of the project's jobs share.
    caches: &'a Folder,
    /// For what is built from the project's code, which no worktree shares.
    build: &'a Folder,
}

impl Context<'_> {
    /// Where the user has the directory that the job has at `path`.
    fn in_checkout(&self, path: &Path) -> PathBuf {
        match (&self.site.worktree, path.strip_prefix(&self.site.top)) {
            (Some(worktree), Ok(rest)) => worktree.checkout.components().chain(rest.components()).collect(),
            _ => path.to_owned(),
        }
    }
}

/// Variables to set. They are applied last, so that every tool's part sees the user's own.
#[derive(Default)]
struct Changes(Vec<(&'static str, String)>);

impl Changes {
    fn set(&mut self, name: &'static str, value: impl AsRef<std::ffi::OsStr>) {
        self.0.push((name, value.as_ref().to_string_lossy().into_owned()));
    }

    fn apply(self, env: &mut Vars) {
        for (name, value) in self.0 {
            // npm and its kin read a name in any letter case.
            env.0.retain(|other, _| !other.eq_ignore_ascii_case(name));
            env.0.insert(name.to_owned(), value);
        }
    }
}
