//! Where a job's commands really run, and what they need there. Its worker and its checks get the same.

use std::{
    fs,
    path::{Path, PathBuf},
};

use laneway_core::{
    Authority, Error, environment::Vars, inspection::Inspection, job::layout, worktree::below,
};

use super::{
    blocking,
    checkout::Checkout,
    worktree::{Relocation, Slot},
};
use crate::{home::Home, paths, toolchains};

pub(crate) struct Workplace<'a> {
    pub(super) home: &'a Home,
    pub(super) inspection: &'a Inspection,
    /// The real path of the job's directory.
    pub cwd: PathBuf,
    /// The top of its worktree, or else of its project.
    pub(super) top: PathBuf,
    pub(super) slot: Option<Slot>,
}

impl<'a> Workplace<'a> {
    /// The place of a job that has been prepared.
    pub(super) fn of(home: &'a Home, inspection: &'a Inspection) -> Result<Self, Error> {
        let Some(worktree) = &inspection.worktree else { return Ok(Self::with(home, inspection, None)) };
        let slot =
            Slot::find(home, worktree)?.ok_or_else(|| Error::io("open", &worktree.path)("it is gone"))?;
        Ok(Self::with(home, inspection, Some(slot)))
    }

    pub(super) fn with(home: &'a Home, inspection: &'a Inspection, slot: Option<Slot>) -> Self {
        let (cwd, top) = match slot.as_ref().zip(inspection.worktree.as_ref()) {
            Some((slot, worktree)) => (below(&slot.files, &worktree.base.inner), slot.files.clone()),
            None => (inspection.cwd.clone(), inspection.project.root.clone()),
        };
        Self { home, inspection, cwd, top, slot }
    }

    /// Changes `env` for commands that run in `cwd` with `authority`, and gives what else they may write to.
    pub async fn equip(
        &self,
        cwd: &Path,
        authority: Authority,
        env: &mut Vars,
    ) -> Result<Vec<PathBuf>, Error> {
        let Inspection { project, worktree, .. } = self.inspection;
        // In place, a command that can do whatever its user can is best served by the user's own caches.
        if authority == Authority::Full && worktree.is_none() {
            return Ok(Vec::new());
        }
        if let Some(worktree) = worktree {
            Relocation::new(&worktree.base.root, &self.top).env(env);
        }
        let (site, mut changed) = (self.site(cwd, authority), std::mem::take(env));
        let caches = site.caches.clone();
        let mut writable;
        (writable, *env) = blocking(move || {
            let writable = toolchains::provide(&site.borrow(), &mut changed);
            Ok((writable.map_err(Error::io("prepare the tools' caches in", &site.caches))?, changed))
        })
        .await?;
        if authority == Authority::ReadOnly {
            writable.retain(|path| path.starts_with(&caches));
            return Ok(writable);
        }
        if worktree.is_some() {
            writable.push(self.top.clone());
        }
        for (repo, path) in
            project.repo.iter().flat_map(|repo| repo.write.iter().map(move |path| (repo, path)))
        {
            let path = self.top.join(&repo.inner).join(paths::expand(path, env));
            // If it cannot be made, a command could not have made it either, and will say so.
            let _ = fs::create_dir_all(&path);
            writable.extend(path.exists().then_some(path));
        }
        Ok(writable)
    }

    /// Takes back what [`Self::equip`] has changed in the user's own files, once the job's commands have ended.
    pub(super) fn restore(&self) {
        let Inspection { authority, env, .. } = self.inspection;
        toolchains::restore(&self.site(&self.cwd, *authority).borrow(), &env.vars);
    }

    fn site(&self, cwd: &Path, authority: Authority) -> OwnedSite {
        let Inspection { project, worktree, out_dir, .. } = self.inspection;
        let worktree = self.slot.as_ref().zip(worktree.as_ref());
        let worktree = worktree
            .map(|(slot, worktree)| [worktree.base.root.clone(), slot.note("build"), slot.note("support")]);
        // A job that can only read has no output above its directory, and leaves nothing in what others build with.
        let is_read_only = authority == Authority::ReadOnly;
        OwnedSite {
            cwd: cwd.to_owned(),
            top: if is_read_only && worktree.is_none() { cwd.to_owned() } else { self.top.clone() },
            is_lane: layout::lane_around(out_dir) == Some(cwd),
            caches: project.store.join(layout::CACHES).join(authority.min(Authority::Workspace).to_string()),
            worktree,
        }
    }

    /// The slot of its worktree, and the checkout whose files that stands in for.
    pub(super) fn original(&self) -> Option<(&Slot, &Path)> {
        let (slot, base) = (self.slot.as_ref()?, &self.inspection.worktree.as_ref()?.base);
        let holds_home = Relocation::new(&base.root, &slot.files).holds_home(&self.inspection.env.vars);
        (!Checkout::of(base).is_bare() && !holds_home && base.root.exists()).then_some((slot, &base.root))
    }

    /// The project's `setup`, if this is a worktree.
    pub(super) fn setup(&self) -> Option<&str> {
        self.slot.as_ref().and(self.inspection.project.repo.as_ref()?.setup.as_deref())
    }
}

/// A [`toolchains::Site`] that another thread can take.
struct OwnedSite {
    cwd: PathBuf,
    top: PathBuf,
    is_lane: bool,
    caches: PathBuf,
    worktree: Option<[PathBuf; 3]>,
}

impl OwnedSite {
    fn borrow(&self) -> toolchains::Site<'_> {
        let Self { cwd, top, is_lane, caches, worktree } = self;
        let worktree = worktree.as_ref().map(|[checkout, build, support]| toolchains::Worktree {
            checkout,
            build,
            support,
        });
        toolchains::Site { cwd, top, is_lane: *is_lane, caches, worktree }
    }
}
