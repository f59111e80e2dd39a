//! Finds the directories that callers and the config name, and what belongs to each.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use laneway_core::{
    Result,
    base::{Caller, Session},
    model::{Config, Onto, Origin, Project, Snapshot, Tier, Vars, worktree::no_checkout},
    ports::{Files, Workdirs},
    rules::{Admission, access},
};

#[derive(Clone)]
pub(crate) struct DirectoryResolver {
    pub files: Arc<dyn Files>,
    pub workdirs: Arc<dyn Workdirs>,
}

impl DirectoryResolver {
    /// The real path of a directory. Paths are expanded without the secrets, since an error would show them.
    pub fn find(&self, origin: &Origin, path: &Path, base: &Path) -> Result<PathBuf> {
        self.files.directory(path, base, &origin.env.without_secrets())
    }

    /// The real path of a directory that the config names, if it exists.
    pub fn configured(&self, origin: &Origin, config: &Config, name: &str) -> Option<PathBuf> {
        self.find(origin, name.as_ref(), config.path.parent()?).ok()
    }

    pub fn session_origin(&self, session: Session, env: Arc<Vars>) -> Origin {
        let real = self.files.directory(&session.workspace, &session.workspace, &Vars::default());
        let cwd = real.unwrap_or(session.workspace);
        let caller = Caller::Model(Session { workspace: cwd.clone(), ..session });
        Origin { cwd, caller, env, request_id: None }
    }

    /// The project that `directory` is part of, with the config's exceptions for it.
    pub fn project(&self, origin: &Origin, config: &Config, directory: &Path) -> Result<Project> {
        let projects_dir = self.files.projects_dir(&config.workspace_root)?;
        let mut project = self.workdirs.project(directory, &projects_dir, config, &origin.env);
        project.choose_repo(directory, &config.repos, |key| self.configured(origin, config, key));
        Ok(project)
    }

    /// The ladder of the nearest directory around the caller's that has one, with that directory and its key in the
    /// config.
    pub fn ladder<'a>(&self, from: &Origin, config: &'a Config) -> (Option<(PathBuf, &'a str)>, &'a [Tier]) {
        let around = config.supa.own_ladders.iter().filter_map(|(key, tiers)| {
            let directory = self.files.directory(key.as_ref(), config.path.parent()?, &from.env).ok()?;
            from.cwd.starts_with(&directory).then_some((directory, key, tiers))
        });
        let nearest = around.max_by_key(|(directory, ..)| directory.components().count());
        nearest.map_or((None, &config.supa.ladder), |(directory, key, tiers)| (Some((directory, key)), tiers))
    }

    /// The checkout of `dir` as it is now, which is kept for the worktrees with these `names`.
    pub async fn snapshot(&self, origin: &Origin, dir: &Path, names: &[&str]) -> Result<Option<Snapshot>> {
        access::check_checkout(&origin.caller, dir)?;
        self.workdirs.snapshot(dir, names, &origin.env).await
    }

    /// The branch `name` in the repository of `dir`, and its tip, if the caller can land work there.
    pub async fn branch(&self, origin: &Origin, dir: &Path, name: &str) -> Result<(Onto, Snapshot)> {
        access::check_checkout(&origin.caller, dir)?;
        let (onto, tip) = self.workdirs.find_branch(dir, name, &origin.env).await?;
        // A commit can change any of the checkout's files.
        access::check_checkout(&origin.caller, &tip.base.root)?;
        tip.check_is_free().map(|()| (onto, tip.base))
    }

    /// Gives `admission` a new worktree of its directory, unless it has one of its branch.
    pub async fn add_worktree(&self, origin: &Origin, admission: &mut Admission) -> Result<()> {
        if admission.is_isolated() {
            return Ok(());
        }
        let cwd = &admission.input.cwd;
        let base = self.snapshot(origin, cwd, &[&admission.spec.request]).await?;
        admission.open_worktree(base.ok_or_else(|| no_checkout(cwd))?);
        Ok(())
    }
}
