//! From a caller's task to a job: its lane, its authority and its settings are settled here, once.

use std::path::{Component, Path, PathBuf};

use crate::{
    Authority, Error, Job, JobId, Timestamp,
    base::caller::Caller,
    job::JobSpec,
    model::{
        check::CheckPlan,
        child::Child,
        config::{Config, Lane, Product},
        grants::Grants,
        ladder::routing::Routing,
        project::Project,
        quota::Consent,
        task::Task,
        turn::ModelOptions,
        worktree::Isolation,
    },
};

/// A task with all that is needed to make its job, short of an id.
#[derive(Debug, Clone, PartialEq)]
pub struct Admission {
    /// What is settled.
    pub order: JobSpec,
    /// Where the job works.
    pub cwd: PathBuf,
    /// The workspace of the session that owns it.
    pub workspace: Option<PathBuf>,
    /// What the job may change.
    pub authority: Authority,
    /// The job that the job follows up.
    pub parent: Option<JobId>,
    /// The job's way down the ladder, if it is routed.
    pub routing: Option<Routing>,
    /// The project that the job works on.
    pub project: Project,
    /// How the job's answers are checked.
    pub plan: Option<CheckPlan>,
    /// The job's worktree, if it has one. `cwd` is then the directory that this is a copy of.
    pub isolation: Option<Isolation>,
}

/// What was looked up for a task.
#[derive(Debug)]
pub struct Lookups<'a> {
    /// The task's lane.
    pub lane: &'a Lane,
    /// That lane's product.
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
    pub environment: String,
}

/// The lane that a task names, by itself, by its product or by the job that it continues.
pub fn named_lane<'a>(
    config: &'a Config,
    task: &Task,
    parent: Option<&Job>,
) -> Result<Option<&'a Lane>, Error> {
    let name = parent.map(|parent| parent.order.lane.as_str()).or(task.lane.as_deref());
    let asked = task.product.clone().map(|product| config.product_meant(product));
    let product = parent.map(|parent| &parent.order.product).or(asked.as_ref());
    // A follow-up must stay on its machine.
    let is_own = |lane: &Lane| {
        product.is_some_and(|id| *id == lane.product || (parent.is_none() && *id == lane.product.local()))
    };
    let mut own_lanes = config.lanes.iter().filter(|lane| is_own(lane));
    let lane = match (name, product) {
        (None, None) => return Ok(None),
        (Some(name), _) => config.find_lane(name)?,
        (None, Some(product)) => own_lanes.next().ok_or_else(|| {
            Error::Usage(format!("`{product}` has no lane; add one to `lanes` in {}", config.path.display()))
        })?,
    };
    match product.filter(|_| !is_own(lane)) {
        Some(product) => Err(Error::Usage(format!(
            "lane `{}` belongs to `{}`, not to `{product}`, whose lanes are: {}",
            lane.id,
            lane.product,
            crate::base::text::listed(own_lanes.map(|lane| &lane.id)),
        ))),
        None => Ok(Some(lane)),
    }
}

/// Whether a task works in a worktree: it asks for one, or goes on where a job that had one left off.
pub fn has_worktree(task: &Task, parent: Option<&Job>) -> bool {
    task.worktree || (task.cwd.is_none() && parent.is_some_and(|parent| parent.worktree.is_some()))
}

/// The directory that the config gives `lane`, if that counts for `task`, and the one that the task is meant for,
/// if any. `local` finds a directory on this machine, from a base.
pub fn directories(
    task: &Task,
    lane: &Lane,
    parent: Option<&Job>,
    (caller, lane_directory): (&Path, &Path),
    local: impl Fn(&Path, &Path) -> Result<PathBuf, Error>,
) -> Result<(Option<PathBuf>, Option<PathBuf>), Error> {
    // A worktree is always a copy of something here.
    let is_remote = lane.product.machine().is_some() && !task.worktree;
    let find = |path: &Path, usual: Option<&Path>, base| {
        if is_remote { remote_directory(path, usual, base) } else { local(path, base) }
    };
    let usual = lane.cwd.as_ref().filter(|_| is_remote || (task.cwd.is_none() && !task.worktree));
    let usual = usual.map(|cwd| find(cwd.as_ref(), None, lane_directory)).transpose()?;
    let named = task
        .cwd
        .clone()
        .or_else(|| parent.map(Job::source))
        .or_else(|| task.worktree.then(|| caller.to_owned()));
    let named = named.map(|cwd| find(&cwd, usual.as_deref(), caller)).transpose()?;
    Ok((usual, named))
}

/// The directory on another machine that a task `named`. A relative path starts at the lane's `usual` one there,
/// or else at the caller's directory, which that machine is then taken to have too.
fn remote_directory(named: &Path, usual: Option<&Path>, caller: &Path) -> Result<PathBuf, Error> {
    if named.components().any(|part| part == Component::ParentDir) {
        return Err(Error::Usage(format!(
            "name {} without `..`, since it is on another machine",
            named.display()
        )));
    }
    let base = if named.starts_with("~") { Path::new("") } else { usual.unwrap_or(caller) };
    Ok(base.join(named).components().collect())
}

impl Admission {
    /// Settles a task. A follow-up keeps its parent's directory, authority and overrides unless it names others.
    pub fn new(task: &Task, caller: &Caller, config: &Config, found: Lookups) -> Self {
        let Lookups { lane, product, parent, cwd, project, .. } = found;
        let mut overrides =
            task.tuning.or(parent.map_or(&ModelOptions::default(), |parent| &parent.order.overrides));
        overrides.model.take_if(|model| Some(&*model) == lane.tuning.model.as_ref());
        let session = caller.session();
        let is_allowed_there = |parent: &Job| {
            parent.source() == cwd
                && parent.order.owner.as_ref() == session.map(|session| &session.id)
                && (!parent.order.outside_workspace || parent.consents.contains(&Consent::Directory))
        };
        let order = JobSpec {
            lane: lane.id.clone(),
            product: product.id.clone(),
            request: found.request,
            owner: session.map(|session| session.id.clone()),
            notify: config.notify_on_completion,
            outside_workspace: session.is_some_and(|session| !cwd.starts_with(&session.workspace))
                && !cwd.starts_with(&found.lane_directory)
                && !parent.is_some_and(is_allowed_there),
            environment: found.environment,
            tuning: overrides.or(&lane.tuning),
            overrides,
            options: task.turn_options(found.images),
            new_session: task.new_session,
            foreground: task.foreground,
            timeout: task.timeout.or(config.default_timeout).filter(|timeout| !timeout.is_zero()),
            grants: Grants::default(),
        };
        let authority =
            caller.grant(product.authority, task.authority.or(parent.map(|parent| parent.authority)));
        let can_write = authority > Authority::ReadOnly && product.traits.has_tools;
        let plan = CheckPlan::of(task, parent, can_write, project.repo.as_deref(), &config.checks);
        let parent = parent.map(|parent| parent.id);
        let workspace = session.map(|session| session.workspace.clone());
        Self { order, cwd, workspace, authority, parent, routing: None, project, plan, isolation: None }
    }

    /// Makes the job a routed job. A child's has the child's level, as far as its caller's own tools reach.
    pub fn route(&mut self, routing: Routing, caller: &Caller, child: Option<&Child>) {
        if let Some((session, child)) = caller.session().zip(child) {
            self.authority = child.level.min(session.authority);
        }
        // A child's ending is a report, and a probe's is the answer to its caller.
        self.order.notify &= child.is_none() && !routing.is_probe;
        self.routing = Some(routing);
    }

    /// The job, with its texts still to be filled in.
    pub fn job(&self, id: JobId, dir: PathBuf, now: Timestamp) -> Job {
        let job = Job::new(id, self.order.clone(), self.cwd.clone(), dir, now);
        let routing = self.routing.clone().map(Box::new);
        let plan = self.plan.clone().map(Box::new);
        let project = Some(self.project.clone().into());
        let mut job = Job { authority: self.authority, parent: self.parent, routing, project, plan, ..job };
        job.workspace.clone_from(&self.workspace);
        self.isolation.iter().for_each(|isolation| isolation.place(&mut job));
        job.tier().cloned().into_iter().for_each(|tier| job.move_to(tier));
        job
    }
}

/// Refuses a follow-up that asks to run elsewhere than its `parent`, in whose thread it goes on.
pub fn check_follow_up(config: &Config, task: &Task, parent: &Job) -> Result<(), Error> {
    let (order, wish) = (&parent.order, parent.routing.as_ref().map(|routing| &routing.wish));
    let is_own_lane = |name: &String| {
        name == order.lane.as_str() || config.find_lane(name).is_ok_and(|lane| lane.id == order.lane)
    };
    let product = task.product.clone().map(|product| config.product_meant(product));
    let choice = if !task.lane.as_ref().is_none_or(is_own_lane) {
        "lane"
    } else if product.is_some_and(|product| product != order.product && product != order.product.local()) {
        "product"
    } else if task.wish.is_some() && task.wish.as_ref() != wish {
        "difficulty or tier"
    } else if wish.is_some() && task.tuning != ModelOptions::default() {
        "model, effort or speed"
    } else {
        return Ok(());
    };
    let id = parent.id;
    Err(Error::Usage(format!(
        "a follow-up runs where {id} did, so it cannot have another {choice}; leave that out, or start a new job \
         that takes {id} as an earlier job"
    )))
}
