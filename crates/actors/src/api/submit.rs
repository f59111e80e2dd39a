//! Checks a task and reads what it names, before its lane is troubled with it.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use futures_util::future::OptionFuture;
use laneway_core::{
    Authority, Error, Job, LaneId, ProductId,
    base::{id::fingerprint, text::one_line},
    model::{
        child::Child,
        config::{Config, InlineLimits, Lane, Product},
        environment::{Environment, Vars},
        grants::Grants,
        guards,
        ladder::{Tier, routing::Routing},
        origin::Origin,
        project::Project,
        task::Task,
        turn::ModelOptions,
    },
    prompt::packet::Attachments,
    rules::{
        access,
        admission::{self, Admission, Lookups},
    },
    view::JobView,
};

use super::{Supervisor, new_request_id};
use crate::{
    blocking, ladder,
    lane::{self, Message, Submission},
    now,
};

/// Children try a stalled product no more often than this, since each try uses up one of their moves.
const STALL_REST: Duration = Duration::from_mins(1);

/// Why a task is submitted.
pub(super) enum Purpose {
    /// For its own sake.
    Plain,
    /// To spawn a child, whose pack has been put together.
    Child { label: Option<String>, level: Authority, attachments: Attachments },
    /// To test a tier.
    Probe(Tier),
}

impl Supervisor {
    /// Stores a task as a job in its lane's queue. Once this returns, no crash loses it.
    pub async fn submit(&self, origin: &Origin, task: Task) -> Result<JobView, Error> {
        Ok(JobView::brief(&self.admit(origin, task, Purpose::Plain).await?, now()))
    }

    pub(super) async fn admit(&self, origin: &Origin, task: Task, purpose: Purpose) -> Result<Job, Error> {
        let request = request_of(origin, &task);
        if let Some(job) = self.context.records.submitted(&request)? {
            return Ok(job);
        }
        self.check_named_jobs(origin, &task).await?;
        let parent = task.continues.map(|id| self.record(id)).transpose()?;
        // The worktree that it joins must not be applied or discarded meanwhile.
        let joined = parent.filter(|parent| parent.worktree.is_some());
        let _work = OptionFuture::from(joined.as_ref().map(|parent| self.context.work.lock(parent))).await;
        self.admit_new(origin, task, purpose, request).await
    }

    /// Stores a submission that is not known yet. Its caller holds the lock of the worktree that it joins, if any.
    pub(super) async fn admit_new(
        &self,
        origin: &Origin,
        task: Task,
        purpose: Purpose,
        request: String,
    ) -> Result<Job, Error> {
        let mut submission = self.prepare(origin, task, purpose, request).await?;
        self.isolate(origin, &mut submission).await?;
        let submission = Arc::new(submission);
        let submit = |reply| Message::Submit(Arc::clone(&submission), reply);
        let _numbering = self.context.numbering.read().await;
        self.record(lane::ask(&self.context, &submission.admission.order.lane, submit).await?)
    }

    pub(super) async fn prepare(
        &self,
        origin: &Origin,
        mut task: Task,
        mut purpose: Purpose,
        request: String,
    ) -> Result<Submission, Error> {
        task.check()?;
        let config = self.context.config()?;
        let parent = task.continues.map(|id| self.record(id)).transpose()?;
        access::check_caller(&origin.caller, parent.as_ref())?;
        if let Some(parent) = &parent {
            admission::check_follow_up(&config, &task, parent)?;
        }
        task.no_check |= matches!(purpose, Purpose::Probe(_));
        task.worktree = admission::has_worktree(&task, parent.as_ref());
        let mut routing = self.routing(origin, &config, &task, parent.as_ref(), &purpose).await?;
        let (lane, product) = match &routing {
            None => self.choose_lane(&config, &task, parent.as_ref(), &origin.env).await?,
            Some(_) => {
                let id = parent
                    .as_ref()
                    .map_or_else(|| LaneId::child(&request), |parent| parent.order.lane.clone());
                let lane = Lane {
                    id,
                    product: ProductId::host(),
                    role: None,
                    cwd: None,
                    tuning: ModelOptions::default(),
                };
                (lane, Product::none())
            }
        };

        let mut attachments = match &mut purpose {
            Purpose::Child { attachments, .. } => std::mem::take(attachments),
            _ => self.gather(origin, &task, config.inline).await?,
        };
        attachments.sections.extend(self.earlier_jobs(&task, config.inline)?);
        let lane_directory = self.context.ports.files.lane_directory(&config.workspace_root, &lane.id)?;
        let local = |path: &Path, base: &Path| self.directory(origin, path, base);
        let (usual, cwd) =
            admission::directories(&task, &lane, parent.as_ref(), (&origin.cwd, &lane_directory), local)?;
        let usual = usual.unwrap_or_else(|| lane_directory.clone());
        let cwd = cwd.unwrap_or_else(|| usual.clone());
        let project = self.project(origin, &config, &cwd)?;
        let (environments, secrets) = environments(origin, &config, &product, &project, routing.as_mut());
        let findings = Lookups {
            lane: &lane,
            product: &product,
            parent: parent.as_ref(),
            lane_directory: usual,
            cwd,
            project,
            images: attachments.images.clone(),
            request,
            environment: environments[0].1.clone(),
        };
        let mut admission = Admission::new(&task, &origin.caller, &config, findings);
        let child = match (origin.caller.session(), purpose) {
            (Some(session), Purpose::Child { label, level, .. }) => Some(Child {
                id: lane.id.clone(),
                parent: session.id.clone(),
                label: one_line(&label.unwrap_or_else(|| task.text.clone()), 48),
                workspace: session.workspace.clone(),
                level,
                parent_sandbox: session.authority,
                created_at: now(),
            }),
            _ => None,
        };
        if let Some(routing) = routing {
            let stored = self.context.records.child(&lane.id)?;
            admission.route(routing, &origin.caller, child.as_ref().or(stored.as_ref()));
        }
        admission.order.grants = Grants::of(&task, origin, admission.authority)?;
        admission.project.grant(&admission.order.grants);
        let worker = admission.routing.is_none().then_some((lane, product));
        Ok(Submission { task, admission, worker, child, lane_directory, attachments, environments, secrets })
    }

    /// How the task is routed, unless it goes to a lane. A wish that no tier could meet is refused here.
    async fn routing(
        &self,
        origin: &Origin,
        config: &Config,
        task: &Task,
        parent: Option<&Job>,
        purpose: &Purpose,
    ) -> Result<Option<Routing>, Error> {
        let rules = config.supa.rules;
        if let Purpose::Probe(tier) = purpose {
            self.retry_now([tier], Duration::ZERO);
            return Ok(Some(Routing::probe(tier.clone(), rules)));
        }
        let earlier = parent.and_then(|parent| parent.routing.as_deref());
        let Some(wish) =
            earlier.map(|routing| &routing.wish).or(task.wish.as_ref().filter(|_| parent.is_none()))
        else {
            return Ok(None);
        };
        // The ladder is that of the directory where the work is, which for a session is its workspace.
        let cwd = task
            .cwd
            .clone()
            .or_else(|| parent.map(Job::source))
            .filter(|_| origin.caller.session().is_none());
        let cwd = cwd.map(|cwd| self.directory(origin, &cwd, &origin.cwd)).transpose()?;
        let origin = &Origin { cwd: cwd.unwrap_or_else(|| origin.cwd.clone()), ..origin.clone() };
        self.retry_now(
            self.ladder_at(origin, config).1,
            if task.foreground { Duration::ZERO } else { STALL_REST },
        );
        let mut reach = self.reach(origin, config).await?;
        if task.worktree {
            let hosted = reach.tiers.iter().filter(|tier| tier.route.product().is_none());
            reach
                .unavailable
                .extend(hosted.map(|tier| (tier.id.clone(), "it cannot work in a worktree".into())));
            reach.ladder =
                ladder::survey(&self.context, &reach.tiers, &reach.unavailable, &reach.accounts, false)?;
        }
        // A follow-up may be able to stay on its tier, whatever else is usable.
        if earlier.is_none() {
            reach.ladder.choose(wish)?;
        }
        let routing = Routing::new(wish.clone(), reach.tiers, reach.unavailable, rules);
        Ok(Some(Routing { accounts: reach.accounts, ..routing }))
    }

    /// The project that `directory` is part of, with the config's exceptions for it.
    pub(super) fn project(
        &self,
        origin: &Origin,
        config: &Config,
        directory: &Path,
    ) -> Result<Project, Error> {
        let ports = &self.context.ports;
        let mut project = ports.workdirs.project(directory, &ports.files.stores(&config.workspace_root)?);
        let locate = |key: &str| self.directory(origin, key.as_ref(), config.path.parent()?).ok();
        project.choose_repo(directory, &config.repos, locate);
        project.credentials = guards::credentials_elsewhere(config, &origin.env);
        Ok(project)
    }

    /// The real path of a directory. Paths are expanded without the secrets, since an error would show them.
    pub(super) fn directory(&self, origin: &Origin, path: &Path, base: &Path) -> Result<PathBuf, Error> {
        self.context.ports.files.directory(path, base, &origin.env.without_secrets())
    }

    /// Reads what a task attaches.
    pub(super) async fn gather(
        &self,
        origin: &Origin,
        task: &Task,
        limits: InlineLimits,
    ) -> Result<Attachments, Error> {
        if task.attachments() == 0 {
            return Ok(Attachments::default());
        }
        let paths = Task {
            files: task.files.clone(),
            logs: task.logs.clone(),
            images: task.images.clone(),
            ..Task::default()
        };
        let (files, base, vars) =
            (Arc::clone(&self.context.ports.files), origin.cwd.clone(), origin.env.without_secrets());
        blocking(move || files.gather(&paths, &base, &vars, limits)).await
    }
}

/// Each product that a job could go to gets its own part of the environment, and no other's secrets. The first is
/// `product`'s.
fn environments(
    origin: &Origin,
    config: &Config,
    product: &Product,
    project: &Project,
    routing: Option<&mut Routing>,
) -> (Vec<(ProductId, String, Environment)>, Vars) {
    let tiers = routing.iter().flat_map(|routing| &routing.tiers);
    let (mut environments, mut secrets) = (Vec::new(), Vars::default());
    for product in [product].into_iter().chain(tiers.filter_map(|tier| config.product(tier.route.product()?)))
    {
        let (environment, own_secrets) = Environment::split(&origin.env, product, project.pass_env());
        environments.push((product.id.clone(), environment.fingerprint(), environment));
        secrets.0.extend(own_secrets.0);
    }
    if let Some(routing) = routing {
        routing.environments =
            environments.iter().map(|(product, name, _)| (product.clone(), name.clone())).collect();
    }
    (environments, secrets)
}

/// The fingerprint by which a submission is known when it is sent again.
pub(super) fn request_of(origin: &Origin, task: &Task) -> String {
    let owner = origin.caller.session().map_or("", |session| &session.id);
    fingerprint([owner, &task.request_id.clone().unwrap_or_else(new_request_id)])
}
