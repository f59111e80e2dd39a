//! Where a job's commands really run, and what they need there. Its worker and its checks get the same.

use std::{
    fs,
    path::{Path, PathBuf},
};

use laneway_core::{
    Authority, Error, Result,
    base::{layout, paths::join_inner},
    model::{Sandbox, Vars, WorkdirSpec, Worktree},
};

use super::{
    checkout::Checkout,
    worktree::{Relocation, Slot},
};
use crate::{
    disk::blocking,
    guards::{SettingsWatch, WritablePaths, credentials, is_in_git_directory},
    home::Home,
    paths, toolchains,
};

/// Where one job's commands run.
pub(crate) struct JobWorkdir<'a> {
    pub(super) home: &'a Home,
    pub(super) spec: &'a WorkdirSpec,
    /// The real path of the job's directory.
    pub cwd: PathBuf,
    /// The top of its worktree, or else of its project.
    pub top: PathBuf,
    pub(super) slot: Option<Slot>,
    /// The hooks and settings as they were before the checks, while those run.
    pub(super) watch: SettingsWatch,
}

impl<'a> JobWorkdir<'a> {
    /// Where the commands of a job that has been prepared run.
    pub(super) fn of(home: &'a Home, spec: &'a WorkdirSpec) -> Result<Self> {
        let Some(worktree) = &spec.worktree else { return Ok(Self::new(home, spec)) };
        let slot =
            Slot::find(home, worktree)?.ok_or_else(|| Error::io("open", &worktree.path)("it is gone"))?;
        Ok(Self::new(home, spec).in_slot(slot, worktree))
    }

    /// Where the job's commands run as long as it has no slot.
    pub fn new(home: &'a Home, spec: &'a WorkdirSpec) -> Self {
        let (cwd, top) = (spec.cwd.clone(), spec.project.root.clone());
        Self { home, spec, cwd, top, slot: None, watch: SettingsWatch::default() }
    }

    pub(super) fn in_slot(self, slot: Slot, worktree: &Worktree) -> Self {
        let (cwd, top) = (join_inner(&slot.files, &worktree.base.subdir), slot.files.clone());
        Self { cwd, top, slot: Some(slot), ..self }
    }

    /// Changes `env` for commands that run in `cwd` with `authority`, and gives what else they may write to.
    pub async fn add_tools(&self, cwd: &Path, authority: Authority, env: &mut Vars) -> Result<Vec<PathBuf>> {
        let WorkdirSpec { project, worktree, .. } = self.spec;
        // In place, a command that can do whatever its user can is best served by the user's own caches.
        if authority == Authority::Full && worktree.is_none() {
            return Ok(Vec::new());
        }
        if let Some(worktree) = worktree {
            Relocation::new(&worktree.base.root, &self.top).env(env);
        }
        let (dirs, mut changed) = (self.dirs(cwd, authority, env), std::mem::take(env));
        let caches = dirs.caches.clone();
        let writable;
        (writable, *env) = blocking(move || (toolchains::set_up(&dirs, &mut changed), changed)).await?;
        let mut writable = writable.map_err(Error::io("prepare the tools' caches in", &caches))?;
        if authority == Authority::ReadOnly {
            writable.retain(|path| path.starts_with(&caches));
            return Ok(writable);
        }
        if worktree.is_some() {
            writable.push(self.top.clone());
        }
        let Some(repo) = &project.repo else { return Ok(writable) };
        for name in &repo.write {
            let path = paths::resolve_dot_dots(&self.top.join(&repo.subdir).join(paths::expand(name, env)));
            // A sandbox follows the links in what it is to allow, and a job can make links where it can write.
            let is_allowed = writable.iter().chain([&self.cwd]).any(|root| path.starts_with(root))
                && !is_in_git_directory(&path);
            let is_linked = |name: &Path| name.ancestors().any(|part| self.top.join(part).is_symlink());
            if is_allowed || path.strip_prefix(&self.top).is_ok_and(is_linked) {
                continue;
            }
            // If it cannot be made, a command could not have made it either, and will say so.
            let _ = fs::create_dir_all(&path);
            writable.extend(path.exists().then_some(path));
        }
        Ok(writable)
    }

    /// What a command with `authority` cannot read. Call it before [`Self::add_tools`] changes `env`.
    pub(super) fn hide_credentials(&self, authority: Authority, env: &mut Vars) -> Vec<PathBuf> {
        if authority == Authority::Full {
            return Vec::new();
        }
        let (project, top) = (&self.spec.project, self.slot.as_ref().map(|_| &*self.top));
        let process = credentials::GuardedProcess { product: None, project, cwd: &self.cwd, top };
        process.apply_guards(self.home, env).hidden
    }

    /// Begins to watch the hooks and settings that the job's checks could change.
    pub(super) async fn begin_watch(&mut self) {
        let WorkdirSpec { job, out_dir, authority, env, project, .. } = self.spec;
        if *authority == Authority::Workspace {
            // If this fails, so does each check before it starts.
            let mut roots =
                self.add_tools(&self.cwd, *authority, &mut env.vars.clone()).await.unwrap_or_default();
            roots.push(self.cwd.clone());
            let writable = WritablePaths::new(&self.cwd, &roots, Some(project), &env.vars);
            self.watch = SettingsWatch::begin(self.home, *job, out_dir, writable, Sandbox::Os).await;
        }
    }

    /// Undoes what the checks have changed in the hooks and settings, and gives the warnings for the job.
    pub(super) async fn end_watch(&mut self) -> Vec<String> {
        std::mem::take(&mut self.watch).end().await.warnings
    }

    /// Takes back what [`Self::add_tools`] has changed in the user's own files, once the job's commands have ended.
    pub(super) fn undo_tool_changes(&self) {
        let WorkdirSpec { authority, env, .. } = self.spec;
        toolchains::restore_checkout(&self.dirs(&self.cwd, *authority, &env.vars), &env.vars);
    }

    fn dirs(&self, cwd: &Path, authority: Authority, env: &Vars) -> toolchains::JobDirs {
        let WorkdirSpec { project, worktree, out_dir, workspace, .. } = self.spec;
        let worktree =
            self.slot.as_ref().zip(worktree.as_ref()).map(|(slot, worktree)| toolchains::WorktreeDirs {
                checkout: worktree.base.root.clone(),
                build: slot.build_dir(),
                helper_files: slot.meta_path("support"),
            });
        // A job that can only read has no output above its directory.
        let top = if authority == Authority::ReadOnly && worktree.is_none() { cwd } else { &self.top };
        let workspace = workspace.as_deref().filter(|it| cwd.starts_with(it) && it.starts_with(top));
        toolchains::JobDirs {
            cwd: cwd.to_owned(),
            top: top.to_owned(),
            output_root: workspace.unwrap_or(top).to_owned(),
            is_lane_dir: layout::lane_of_out_dir(out_dir) == Some(cwd),
            // No job leaves anything in what one with more authority runs.
            caches: project.data_dir.join(layout::CACHES).join(authority.to_string()),
            worktree,
            readable_credentials: (authority < Authority::Full).then(|| credentials::readable(project, env)),
        }
    }

    /// The slot of the job's worktree, and the checkout whose files that stands in for.
    pub(super) fn slot_and_checkout(&self) -> Option<(&Slot, &Path)> {
        let (slot, base) = (self.slot.as_ref()?, &self.spec.worktree.as_ref()?.base);
        let holds_home = Relocation::new(&base.root, &slot.files).holds_user_home(&self.spec.env.vars);
        (!Checkout::of(base).is_bare() && !holds_home && base.root.exists()).then_some((slot, &base.root))
    }

    /// The project's `setup`, if this is a worktree.
    pub(super) fn setup(&self) -> Option<&str> {
        self.slot.as_ref().and(self.spec.project.repo.as_ref()?.setup.as_deref())
    }
}
