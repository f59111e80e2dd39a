//! A job's project, and the directories that the job is about.

use std::path::PathBuf;

use crate::{
    Authority, Job, Status,
    model::{CheckEnv, Origin, Product, Project, TrustInputs, WorkdirSpec},
};

impl Job {
    /// The directories whose contents it may tell of: the one that it works on, unless that is its lane's own, and
    /// the workspace that its task came from.
    pub(crate) fn related_dirs(&self) -> Vec<PathBuf> {
        let source = Some(self.source()).filter(|source| !source.starts_with(self.lane_directory()));
        let mut related_dirs: Vec<_> = source.into_iter().chain(self.input.workspace.clone()).collect();
        related_dirs.dedup();
        related_dirs
    }

    /// The job's project. A job from a store that knew of no projects has one to itself.
    pub fn project(&self) -> Project {
        self.input.project.as_deref().cloned().unwrap_or_else(|| Project {
            root: self.worktree.as_ref().map_or(&self.input.cwd, |worktree| &worktree.base.root).clone(),
            is_checkout: false,
            data_dir: self.lane_directory().join(".project"),
            repo: None,
            extra_hidden: Vec::new(),
        })
    }

    /// What decides whether the job's worker trusts its project. The keeper looks at the settings.
    pub fn trust(&self) -> TrustInputs {
        TrustInputs {
            project: self.project(),
            directory: self.source(),
            settings: Vec::new(),
            changed_at: 0,
            worker_written: Vec::new(),
            too_large: None,
        }
    }
}

impl WorkdirSpec {
    /// What prepares the directory of `job`, which has ended, for the caller at `origin`. It has no checks yet.
    /// `fresh` is its project as the config has it now.
    pub fn after_end(job: &Job, sharers: &[Job], origin: &Origin, product: &Product, fresh: Project) -> Self {
        let mut project = Project { repo: fresh.repo, extra_hidden: fresh.extra_hidden, ..job.project() };
        project.grant(&job.spec.grants);
        // The checks of a follow-up that only read are those of the job that wrote, and need as much.
        let writer = sharers.iter().map(|sharer| sharer.authority_on(product)).max();
        let granted = origin.caller.session().map_or(Authority::Full, |session| session.authority);
        Self {
            job: job.id,
            cwd: job.input.cwd.clone(),
            out_dir: job.out_dir(),
            authority: writer.unwrap_or_else(|| job.authority_on(product)).min(granted),
            env: origin.env.for_checks(product, project.pass_env()),
            plan: None,
            worktree: job.worktree().cloned(),
            records_in_place: false,
            recopies_ignored: job.status() == Status::Blocked,
            is_landing: false,
            workspace: job.input.workspace.clone(),
            project,
        }
    }

    /// What is done around a turn of `job`, unless that is nothing. Its worker has `authority`.
    pub fn of(job: &Job, authority: Authority, env: impl FnOnce() -> CheckEnv) -> Option<Box<Self>> {
        let (project, can_write) = (job.project(), authority > Authority::ReadOnly);
        let mut plan = job.input.check_plan.as_deref().filter(|plan| !plan.for_follow_ups).cloned();
        // A project's own checks are for jobs that can write, and a routed job learns that only on its tier.
        if let Some(plan) = plan.as_mut().filter(|_| !can_write) {
            plan.checks.retain(|check| check.directory.is_none());
        }
        let records_in_place = can_write && project.is_checkout && job.worktree.is_none();
        let has_commands = plan.is_some() || job.worktree_in_use().is_some() || records_in_place;
        (can_write || has_commands).then(|| {
            Box::new(Self {
                job: job.id,
                cwd: job.input.cwd.clone(),
                out_dir: job.out_dir(),
                authority,
                env: if has_commands { env() } else { CheckEnv::default() },
                project,
                plan,
                worktree: job.worktree_in_use().cloned(),
                records_in_place,
                recopies_ignored: false,
                is_landing: job.is_landing(),
                workspace: job.input.workspace.clone(),
            })
        })
    }
}
