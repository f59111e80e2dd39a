//! From a caller's task to a job: its lane, its authority and its settings are settled here, once.

use std::path::{Component, Path, PathBuf};

use itertools::Itertools;

use crate::{
    Authority, Error, Job, JobId, LaneId, Result, Timestamp,
    base::{Caller, LaneAddress},
    job::{Executor, JobInput, JobSpec},
    model::{
        Budget, CheckPlan, Child, Config, Consent, Grants, Isolation, Lane, ModelOptions, Onto, Origin,
        Product, Project, Routing, Snapshot, Task, TurnOptions,
    },
};

/// A task with all that is needed to make its job, short of an id.
#[derive(Debug, Clone, PartialEq)]
#[expect(missing_docs, reason = "they are the parts of a `Job`")]
pub struct Admission {
    pub spec: JobSpec,
    pub input: JobInput,
    pub routing: Option<Routing>,
    /// The job's worktree, if it has one. The input's `cwd` is then the directory that this is a copy of.
    isolation: Option<Isolation>,
}

/// What was looked up for a task.
#[derive(Debug)]
#[expect(missing_docs, reason = "the other fields are the task's own")]
pub struct AdmissionInputs<'a> {
    pub lane: &'a Lane,
    pub product: &'a Product,
    /// The job that the task follows up.
    pub parent: Option<&'a Job>,
    /// The real path of the directory that the lane works in unless it is told otherwise.
    pub lane_directory: PathBuf,
    /// The real path of the directory that it is meant for.
    pub cwd: PathBuf,
    /// The project that this is part of.
    pub project: Project,
    /// The real paths of the task's images.
    pub images: Vec<PathBuf>,
    /// The fingerprint of the task's request id.
    pub request: String,
    /// The fingerprint of the task's environment.
    pub environment_id: String,
}

/// Whether a task works in a worktree: it asks for one, or goes on where a job that had one left off.
pub fn has_worktree(task: &Task, parent: Option<&Job>) -> bool {
    task.worktree
        || task.onto.is_some()
        || (task.cwd.is_none() && parent.is_some_and(|parent| parent.worktree().is_some()))
}

/// The directory that the config gives `lane`, if that counts for `task`, and the one that the task is meant for,
/// if any. `local` finds a directory on this machine, from a base.
pub fn lane_and_task_dirs(
    task: &Task,
    lane: &Lane,
    parent: Option<&Job>,
    (caller, lane_directory): (&Path, &Path),
    local: impl Fn(&Path, &Path) -> Result<PathBuf>,
) -> Result<(Option<PathBuf>, Option<PathBuf>)> {
    // A worktree is always a copy of something here.
    let is_remote = lane.product.machine().is_some() && !task.worktree;
    let find = |path: &Path, usual: Option<&Path>, base| {
        if is_remote { remote_directory(path, usual, base) } else { local(path, base) }
    };
    let usual = lane.cwd.as_ref().filter(|_| is_remote || (task.cwd.is_none() && !task.worktree));
    let usual = usual.map(|cwd| find(cwd.as_ref(), None, lane_directory)).transpose()?;
    let named = task.cwd.clone().or_else(|| parent.map(Job::source));
    let named = named.or_else(|| task.worktree.then(|| caller.to_owned()));
    let named = named.map(|cwd| find(&cwd, usual.as_deref(), caller)).transpose()?;
    Ok((usual, named))
}

/// The directory on another machine that a task `named`. A relative path starts at the lane's `usual` one there,
/// or else at the caller's directory, which that machine is then taken to have too.
fn remote_directory(named: &Path, usual: Option<&Path>, caller: &Path) -> Result<PathBuf> {
    if named.components().any(|part| part == Component::ParentDir) {
        let message = format!("name {} without `..`, since it is on another machine", named.display());
        return Err(Error::Usage(message));
    }
    let base = if named.starts_with("~") { Path::new("") } else { usual.unwrap_or(caller) };
    Ok(base.join(named).components().collect())
}

/// The budgets of the job of `task`, and those that are waived for it. A follow-up counts towards its `parent`'s. They
/// hold it too if a model asks for it. A person who asks for it has agreed to its cost, and to no later job's.
fn budgets(task: &Task, request: &str, caller: &Caller, parent: Option<&Job>) -> (Vec<Budget>, Vec<Budget>) {
    let theirs =
        parent.iter().flat_map(|parent| parent.input().waived_budgets.iter().chain(&parent.input().budgets));
    let inherited: Vec<_> = theirs.filter(|budget| budget.has_limit()).cloned().collect();
    let own = Budget::new(request, &task.budget, task.until);
    if matches!(caller, Caller::Model(_)) {
        return (inherited.into_iter().chain(own).collect(), Vec::new());
    }
    let without_limit = |budget: &Budget| Budget { id: budget.id.clone(), limits: Vec::new(), until: None };
    (inherited.iter().map(without_limit).chain(own).collect(), inherited)
}

impl Admission {
    /// Settles a task. A follow-up keeps its parent's directory, authority and overrides unless it names others.
    pub fn new(task: &Task, caller: &Caller, config: &Config, found: AdmissionInputs) -> Self {
        let AdmissionInputs { lane, product, parent, cwd, project, .. } = found;
        let mut overrides =
            task.tuning.or(parent.map_or(&ModelOptions::default(), |parent| &parent.spec().overrides));
        overrides.model.take_if(|model| Some(&*model) == lane.tuning.model.as_ref());
        let session = caller.session();
        let is_allowed_there = |parent: &Job| {
            parent.source() == cwd
                && parent.spec().owner.as_ref() == session.map(|session| &session.id)
                && (!parent.spec().outside_workspace || parent.run().consents.contains(&Consent::Directory))
        };
        let spec = JobSpec {
            lane: lane.id.clone(),
            executor: Executor::Product(product.id.clone()),
            request: found.request,
            owner: session.map(|session| session.id.clone()),
            notify: config.notify_on_completion,
            outside_workspace: session.is_some_and(|session| !cwd.starts_with(&session.workspace))
                && !cwd.starts_with(&found.lane_directory)
                && !parent.is_some_and(is_allowed_there),
            environment_id: found.environment_id,
            tuning: overrides.or(&lane.tuning),
            overrides,
            options: TurnOptions { images: found.images },
            new_session: task.new_session,
            foreground: task.foreground,
            timeout: task.timeout.or(config.default_timeout).filter(|timeout| !timeout.is_zero()),
            grants: Grants::default(),
        };
        // Only the config, or a person at a terminal, can raise a job's authority.
        let asked = task.authority.filter(|_| !matches!(caller, Caller::Page { .. }));
        let authority =
            caller.job_authority(product.authority, asked.or(parent.map(|parent| parent.input().authority)));
        let can_write = authority > Authority::ReadOnly && product.traits.has_tools;
        let plan = CheckPlan::of(task, parent, can_write, project.repo.as_deref(), &config.checks);
        // A follow-up of a job that never began must not overtake what that waited for.
        let awaited = parent.map_or(&task.after[..], Job::awaited_jobs);
        let (budgets, waived_budgets) = budgets(task, &spec.request, caller, parent);
        let input = JobInput {
            after: awaited.iter().copied().unique().collect(),
            budgets,
            waived_budgets,
            cwd,
            workspace: session.map(|session| session.workspace.clone()),
            parent: parent.map(|parent| parent.id),
            authority,
            project: Some(project.into()),
            check_plan: plan.map(Box::new),
            ..JobInput::default()
        };
        Self::of(spec, input)
    }

    /// A job that is neither routed nor isolated, as yet.
    pub fn of(spec: JobSpec, input: JobInput) -> Self {
        Self { spec, input, routing: None, isolation: None }
    }

    /// Makes the job a routed job. A child's has the child's level, as far as its caller's own tools reach.
    pub fn route(&mut self, routing: Routing, caller: &Caller, child: Option<&Child>) {
        if let Some((session, child)) = caller.session().zip(child) {
            self.input.authority = child.level.min(session.authority);
        }
        // A child's ending is a report, and a probe's is the answer to its caller.
        self.spec.notify &= child.is_none() && !routing.is_probe;
        self.spec.executor = Executor::Host;
        self.routing = Some(routing);
    }

    /// The job's lane, with what sort it is.
    pub fn address(&self) -> LaneAddress {
        LaneAddress::new(&self.spec.lane, self.routing.is_some(), self.input.side_queue.as_ref())
    }

    /// Has a follow-up that can do its `parent`'s work go the same way: to its reviewer, its branch and its plan.
    pub fn inherit(&mut self, task: &mut Task, parent: &Job) {
        let earlier = parent.input();
        let only_asks =
            self.input.authority == Authority::ReadOnly && earlier.authority > Authority::ReadOnly;
        if only_asks || task.cwd.is_some() {
            return;
        }
        let reviewer = earlier.reviewer.as_ref().map(|reviewer| reviewer.lane.to_string());
        let branch = earlier.onto.as_ref().map(|onto| onto.branch.clone());
        task.review = task.review.take().or_else(|| reviewer.clone());
        task.onto = task.onto.take().or_else(|| branch.clone());
        let is_same_review = reviewer.is_none() || task.review == reviewer || self.spec.owner.is_none();
        if is_same_review && (branch.is_none() || task.onto == branch) {
            self.input.plan.clone_from(&earlier.plan);
        }
    }

    /// Gives the job a new worktree. It has a thread of its own there, so it need not wait for its lane's other jobs.
    pub fn open_worktree(&mut self, base: Snapshot) {
        self.input.side_queue = self.routing.is_none().then(|| LaneId::side(&self.spec.request));
        self.input.has_late_base = base.branch.is_some() || !self.input.after.is_empty();
        self.isolation = Some(Isolation::New(base));
    }

    /// Has the job go on in the worktree of `sharer`, and behind it.
    pub fn share_worktree(&mut self, sharer: &Job) {
        self.input.side_queue.clone_from(&sharer.input().side_queue);
        self.input.has_late_base = sharer.input().has_late_base;
        self.isolation = sharer.worktree().map(|worktree| Isolation::Shared(worktree.clone().into()));
    }

    /// Whether the job has been given a worktree.
    pub fn is_isolated(&self) -> bool {
        self.isolation.is_some()
    }

    /// Has the job land on a branch whose tip is `tip`, in a new worktree unless it is given another.
    pub fn land_on(&mut self, onto: Onto, tip: Snapshot) -> Result<()> {
        if self.input.authority == Authority::ReadOnly {
            let rule = "a read-only job has nothing to land; give it `workspace` authority, or no branch";
            return Err(Error::Usage(rule.into()));
        }
        self.input.onto = Some(onto.into());
        self.open_worktree(tip);
        Ok(())
    }

    /// Adds the hosts and paths that `task` asks to be allowed.
    pub fn grant(&mut self, task: &Task, origin: &Origin) -> Result<()> {
        self.spec.grants = Grants::of(task, origin, self.input.authority)?;
        if let Some(project) = &mut self.input.project {
            project.grant(&self.spec.grants);
        }
        Ok(())
    }

    /// The job, with its texts still to be filled in.
    pub fn job(&self, id: JobId, dir: PathBuf, now: Timestamp) -> Job {
        let input = JobInput { created_at: now, dir, ..self.input.clone() };
        let mut job = Job::new(id, self.spec.clone(), input, self.routing.clone());
        if let Some(isolation) = &self.isolation {
            isolation.place(&mut job);
        }
        job
    }
}
