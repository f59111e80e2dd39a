//! Where a task goes. A task can say so in several ways, and they are checked against each other here, once.

use crate::{
    Error, Failure, Job, LaneId, ProductId, Result, Status,
    base::{Session, text::listed},
    job::TextHead,
    model::{Config, Lane, ModelOptions, Product, RouteRequest, Task},
};

/// Where a task goes.
#[derive(Debug, Clone, PartialEq)]
pub enum Target<'a> {
    /// To the first of the [`default_lanes`] whose product is signed in.
    DefaultLane,
    /// To a lane that the task names, by itself, by its product or by the job that it follows up.
    Lane(&'a Lane),
    /// Down the ladder, in a lane of its own.
    Ladder(RouteRequest),
    /// To the lane of the routed job that it follows up, and to that job's tier if it can.
    RoutedFollowUp(LaneId, RouteRequest),
}

impl<'a> Target<'a> {
    /// The target of `task`, which follows up `parent` if it names one.
    pub fn of(config: &'a Config, task: &Task, parent: Option<&Job>) -> Result<Self> {
        if let Some(parent) = parent {
            check_follow_up(config, task, parent)?;
            if let Some(routing) = parent.routing() {
                return Ok(Self::RoutedFollowUp(parent.spec().lane.clone(), routing.wish.clone()));
            }
        }
        match &task.wish {
            Some(request) => Ok(Self::Ladder(request.clone())),
            None => Ok(named_lane(config, task, parent)?.map_or(Self::DefaultLane, Self::Lane)),
        }
    }
}

/// The lane for a task that names none, and those to use instead if its product is signed out. That is the first
/// declared lane whose product is installed, or else the lanes of all installed products. `locate` says why a lane's
/// product is not installed.
pub fn default_lanes(
    config: &Config,
    locate: impl Fn(&Lane) -> Result<(), Failure>,
    is_signed_in: impl Fn(&ProductId) -> bool,
) -> Result<(&Lane, Vec<&Lane>)> {
    let (declared, mut reasons) = (config.declared_lanes(), Vec::new());
    let is_installed = |lane: &&Lane| {
        let located = locate(lane);
        reasons.extend(located.clone().err().filter(|reason| !reasons.contains(reason)));
        located.is_ok()
    };
    let mut installed =
        if declared.is_empty() { &config.lanes } else { declared }.iter().filter(is_installed);
    match installed.next() {
        Some(first) if declared.is_empty() && !is_signed_in(&first.product) => {
            Ok((first, installed.collect()))
        }
        Some(first) => Ok((first, Vec::new())),
        // A lane that the user declared gets the job, which then says what it is blocked by.
        None => declared.first().map(|first| (first, Vec::new())).ok_or(Error::NoLane { reasons }),
    }
}

/// `lane` with its product, unless the config has a mistake in that.
pub fn with_product(config: &Config, lane: &Lane) -> Result<(Lane, Product)> {
    Ok((lane.clone(), usable_product(config, &lane.id, &lane.product)?.clone()))
}

/// The product `id` with the settings that `lane` gives it, unless the config lacks it or has a mistake in it.
pub fn usable_product<'a>(config: &'a Config, lane: &LaneId, id: &ProductId) -> Result<&'a Product> {
    let product = config.product_in(lane, id).ok_or_else(|| config.unknown_product(id.as_str()))?;
    config.mistakes_in(product).map_or(Ok(product), |error| Err(error.into()))
}

/// The settings of a routed job's lane, which has no product until the job has a tier.
pub fn routed_lane(id: LaneId) -> (Lane, Product) {
    let product = Product::no_worker();
    let tuning = ModelOptions::default();
    (Lane { id, product: product.id.clone(), role: None, cwd: None, tuning }, product)
}

/// Gives a session's `task` its workspace as the directory, if it has none and the session's jobs work there. A lane
/// that the config gives a directory or a machine keeps that, unless the task is for several lanes, which must all
/// see the same files.
pub fn default_to_workspace(config: &Config, session: &Session, task: &mut Task, is_for_several: bool) {
    if !session.is_default_cwd || task.cwd.is_some() || task.continues.is_some() {
        return;
    }
    // A lane that cannot be found is refused later, with advice.
    let lane = named_lane(config, task, None).ok().flatten().filter(|_| !is_for_several);
    if !lane.is_some_and(|lane| lane.cwd.is_some() || lane.product.machine().is_some()) {
        task.cwd = Some(session.workspace.clone());
    }
}

/// Whether `job` is held, and is what `task` asks for.
pub fn is_held_duplicate(config: &Config, task: &Task, job: &Job) -> bool {
    let is_its_lane = |name: &String| config.find_lane(name).is_ok_and(|lane| lane.id == job.spec().lane);
    job.status() == Status::Held
        && job.input().task == TextHead::of(&task.text)
        && task.product.as_ref().is_some_and(|product| Some(product) == job.spec().executor.product())
        && task.lane.as_ref().is_none_or(is_its_lane)
}

/// The lane that a task names, by itself, by its product or by the job that it continues.
fn named_lane<'a>(config: &'a Config, task: &Task, parent: Option<&Job>) -> Result<Option<&'a Lane>> {
    let name = parent.map(|parent| parent.spec().lane.as_str()).or(task.lane.as_deref());
    let asked = task.product.clone().map(|product| config.product_meant(product));
    let product = parent.and_then(|parent| parent.spec().executor.product()).or(asked.as_ref());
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
            listed(own_lanes.map(|lane| &lane.id)),
        ))),
        None => Ok(Some(lane)),
    }
}

/// Refuses a follow-up that asks to run elsewhere than its `parent`, in whose thread it goes on.
fn check_follow_up(config: &Config, task: &Task, parent: &Job) -> Result<()> {
    let (spec, wish) = (parent.spec(), parent.routing().map(|routing| &routing.wish));
    let is_own_lane = |name: &String| {
        name == spec.lane.as_str() || config.find_lane(name).is_ok_and(|lane| lane.id == spec.lane)
    };
    let product = task.product.clone().map(|product| config.product_meant(product));
    let own = spec.executor.name();
    let choice = if !task.lane.as_ref().is_none_or(is_own_lane) {
        "lane"
    } else if product.is_some_and(|product| product != own && product != own.local()) {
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
