//! Checks a task and reads what it names, before its lane is troubled with it.

use std::{path::Path, sync::Arc};

use laneway_core::{
    Authority, Error, Job, LaneId, ProductId, Result,
    api::*,
    model::{
        Child, Config, Environment, InlineLimits, Lane, Origin, Product, Reviewer, Routing, StallRetryCause,
        Task, Tier, Vars,
    },
    prompt::Attachments,
    rules::{Admission, AdmissionInputs, Target, admission, target},
    view::JobView,
};

use super::{Call, Handler};
use crate::{blocking, lane::Submission, shared::Shared};

/// Why a task is submitted.
pub(super) enum SubmissionPurpose {
    /// For its own sake.
    Plain,
    /// To resolve the conflicts that a rebase has just left.
    Conflicts,
    /// To spawn a child, whose pack has been put together.
    Child { label: Option<String>, level: Authority, attachments: Attachments },
    /// As a task of a plan, whose files have been read.
    Plan(Attachments),
    /// To test a tier.
    Probe(Tier),
}

impl Handler for Submit {
    async fn handle(self, call: &Call) -> Result<JobView> {
        let task = call.with_default_directory(self.0, false)?;
        Ok(call.summary(&call.submit(task, SubmissionPurpose::Plain).await?))
    }
}

impl Call {
    /// Stores the job of `task`, unless its request has done so before.
    pub(super) async fn submit(&self, task: Task, purpose: SubmissionPurpose) -> Result<Job> {
        let Shared { records, directories, lanes, checkouts, .. } = &*self.shared;
        let (request, resolves_conflicts) =
            (self.fingerprint_of(&task), matches!(purpose, SubmissionPurpose::Conflicts));
        if let Some(job) = records.submitted(&request)? {
            return Ok(job);
        }
        let parent = task.continues.map(|id| self.job(id)).transpose()?;
        let mut submission = self.prepare(task, parent.as_ref(), purpose, request).await?;
        if let Some(branch) = &submission.task.onto {
            let (onto, tip) =
                directories.branch(&self.origin, &submission.admission.input.cwd, branch).await?;
            submission.admission.land_on(onto, tip)?;
        }
        if let Some(parent) = parent.filter(|parent| parent.worktree().is_some()) {
            let id = checkouts.follow_up(&self.origin, &parent, submission, resolves_conflicts).await?;
            return self.job(id);
        }
        if submission.task.worktree {
            directories.add_worktree(&self.origin, &mut submission.admission).await?;
        }
        self.job(lanes.submit(submission).await?)
    }

    /// The fingerprint by which a submission is known when it is sent again.
    pub(super) fn fingerprint_of(&self, task: &Task) -> String {
        self.fingerprint(&task.request_id.clone().unwrap_or_else(|| self.request_id()))
    }

    pub(super) fn with_default_directory(&self, mut task: Task, is_for_several: bool) -> Result<Task> {
        if let Some(session) = self.origin.caller.session().filter(|session| session.is_default_cwd) {
            target::default_to_workspace(&*self.config()?, session, &mut task, is_for_several);
        }
        Ok(task)
    }

    pub(super) async fn prepare(
        &self,
        mut task: Task,
        parent: Option<&Job>,
        mut purpose: SubmissionPurpose,
        request: String,
    ) -> Result<Submission> {
        let (Shared { records, files, directories, clock, .. }, origin) = (&*self.shared, &self.origin);
        task.validate()?;
        // A plan's tasks name each other before they have jobs.
        if !matches!(purpose, SubmissionPurpose::Plan(_)) {
            task.after.iter().try_for_each(|id| self.job(*id).map(drop))?;
        }
        let config = self.config()?;
        let target =
            Target::of(&config, &task, parent).map_err(|error| self.suggest_offered(error, &config))?;
        task.worktree = admission::has_worktree(&task, parent);
        let mut routing = self.routing(&config, &task, parent, &target, &purpose).await?;
        let (lane, product) = match target {
            Target::DefaultLane => target::with_product(&config, self.default_lane(&config).await?)?,
            Target::Lane(lane) => target::with_product(&config, lane)?,
            Target::Ladder(_) => target::routed_lane(LaneId::child(&request)),
            Target::RoutedFollowUp(lane, _) => target::routed_lane(lane),
        };

        let mut attachments = match &mut purpose {
            SubmissionPurpose::Child { attachments, .. } | SubmissionPurpose::Plan(attachments) => {
                std::mem::take(attachments)
            }
            _ => self.read_attachments(&task, config.inline).await?,
        };
        attachments.sections.extend(self.earlier_jobs(&task, config.inline)?);
        let lane_dir = files.lane_directory(&config.workspace_root, &lane.id)?;
        let local = |path: &Path, base: &Path| directories.find(origin, path, base);
        let (usual, cwd) =
            admission::lane_and_task_dirs(&task, &lane, parent, (&origin.cwd, &lane_dir), local)?;
        let usual = usual.unwrap_or_else(|| lane_dir.clone());
        let cwd = cwd.unwrap_or_else(|| usual.clone());
        let project = directories.project(origin, &config, &cwd)?;
        let (mut environments, pass_env) = (Environments::default(), project.pass_env().to_owned());
        let (images, environment_id) =
            (attachments.images.clone(), environments.add(origin, &product, &pass_env));
        if let Some(routing) = &mut routing {
            routing.environments.insert(product.id.clone(), environment_id.clone());
            for product in routing.tiers.iter().filter_map(|tier| config.product(tier.route.product()?)) {
                routing.environments.insert(product.id.clone(), environments.add(origin, product, &pass_env));
            }
        }
        let lookups = AdmissionInputs {
            lane: &lane,
            product: &product,
            parent,
            lane_directory: usual,
            cwd,
            project,
            images,
            request,
            environment_id,
        };
        let mut admission = Admission::new(&task, &origin.caller, &config, lookups);

        let child = match (origin.caller.session(), purpose) {
            (Some(parent), SubmissionPurpose::Child { label, level, .. }) => {
                let label = label.as_ref().unwrap_or(&task.text);
                Some(Child::new(lane.id.clone(), parent, label, level, clock.now()))
            }
            _ => None,
        };
        if let Some(routing) = routing {
            admission.route(routing, &origin.caller, child.clone().or(records.child(&lane.id)?).as_ref());
        }
        admission.grant(&task, origin)?;
        if let Some(parent) = parent {
            admission.inherit(&mut task, &records.last_writer(parent)?);
            if let Some(newer) =
                admission.input.plan.as_ref().map(|it| records.replacement(parent, it)).transpose()?.flatten()
            {
                let id = parent.id;
                return Err(Error::WrongState(format!(
                    "its plan has given the task of {id} to {newer}; go on with that"
                )));
            }
        }
        if let Some(name) = &task.review {
            let reviewer = config.find_lane(name).map_err(|error| self.suggest_offered(error, &config))?;
            let (Lane { id, role, tuning, .. }, reviews) = target::with_product(&config, reviewer)?;
            let reviewer = Reviewer {
                environment_id: environments.add(origin, &reviews, &pass_env),
                lane_directory: files.lane_directory(&config.workspace_root, &id)?,
                lane: id,
                product: reviews.id,
                role,
                tuning,
            };
            reviewer.check_can_read(product.id.machine(), task.worktree)?;
            admission.input.reviewer = Some(reviewer.into());
        }
        // A product on another machine keeps nothing of this one's environment.
        if task.onto.is_some() || (task.worktree && !admission.input.after.is_empty()) {
            admission.input.git_environment_id = Some(environments.add(origin, &Product::no_worker(), &[]));
        }
        let Environments { each: environments, secrets } = environments;
        let fixed_lane = admission.routing.is_none().then_some((lane, product));
        let mut submission =
            Submission { task, admission, fixed_lane, child, lane_dir, attachments, environments, secrets };
        self.check_budgets(&config, &mut submission, parent)?;
        Ok(submission)
    }

    /// How the task is routed, unless it goes to a lane. A request that no tier could meet is refused here.
    async fn routing(
        &self,
        config: &Config,
        task: &Task,
        parent: Option<&Job>,
        target: &Target<'_>,
        purpose: &SubmissionPurpose,
    ) -> Result<Option<Routing>> {
        let Shared { directories, products, .. } = &*self.shared;
        let (Target::Ladder(request) | Target::RoutedFollowUp(_, request)) = target else { return Ok(None) };
        if let SubmissionPurpose::Probe(tier) = purpose {
            products.allow_retries_on([tier], StallRetryCause::Asked);
            return Ok(Some(Routing::probe(tier.clone(), config.supa.rules)));
        }
        // The ladder is that of the directory where the work is, which for a session is its workspace.
        let mut origin = self.origin.clone();
        let cwd = task.cwd.clone().or_else(|| parent.map(Job::source));
        if let Some(cwd) = cwd.filter(|_| self.rights.is_none()) {
            origin.cwd = directories.find(&origin, &cwd, &origin.cwd)?;
        }
        let tiers = directories.ladder(&origin, config).1;
        let cause = if task.foreground { StallRetryCause::Asked } else { StallRetryCause::Routed };
        products.allow_retries_on(tiers, cause);
        let mut routing = self.routing_among(config, tiers, request.clone()).await?;
        if self.rights.is_none() {
            routing.rule_out_subagents("it runs inside DSH");
        } else if task.worktree {
            routing.rule_out_subagents("it cannot work in a worktree");
        }
        if task.onto.is_some() {
            routing.rule_out_read_only();
        }
        // A follow-up may be able to stay on its tier, whatever else is usable.
        if let Target::Ladder(request) = target {
            let can_use_host = self.origin.caller.has_subagents() && !task.worktree;
            products.ladder(&self.shared.config, &routing, can_use_host)?.choose(request)?;
        }
        Ok(Some(routing))
    }

    /// A product that is signed in goes before one that is not.
    pub(super) async fn default_lane<'a>(&self, config: &'a Config) -> Result<&'a Lane> {
        let (products, env) = (&self.shared.products, &self.origin.env);
        let locate = |lane: &Lane| {
            config.product(&lane.product).map_or(Ok(()), |it| products.locate(it, env).map(drop))
        };
        let (first, others) =
            target::default_lanes(config, locate, |id| products.known_signed_out(id) == Some(false))?;
        for lane in others.first().map(|_| first).into_iter().chain(others) {
            if let Some(product) = config.product(&lane.product)
                && !products.is_signed_out(product, env).await
            {
                return Ok(lane);
            }
        }
        Ok(first)
    }

    /// Keeps the lanes of products that are not installed out of an error's suggestions.
    pub(super) fn suggest_offered(&self, mut error: Error, config: &Config) -> Error {
        if let Error::UnknownLane { known, .. } = &mut error {
            let offered = self.shared.products.offered_lanes(config, &self.origin.env);
            *known = offered.iter().map(|lane| lane.id.clone()).collect();
        }
        error
    }

    /// Reads what a task attaches.
    pub(super) async fn read_attachments(&self, task: &Task, limits: InlineLimits) -> Result<Attachments> {
        if task.attachments() == 0 {
            return Ok(Attachments::default());
        }
        let (logs, images) = (task.logs.clone(), task.images.clone());
        let paths = Task { files: task.files.clone(), logs, images, ..Task::default() };
        let (files, base, vars) =
            (Arc::clone(&self.shared.files), self.origin.cwd.clone(), self.origin.env.without_secrets());
        blocking(move || files.gather(&paths, &base, &vars, limits)).await
    }
}

/// Each product that a job could go to gets its own part of the environment, and no other's secrets.
#[derive(Default)]
struct Environments {
    each: Vec<(ProductId, String, Environment)>,
    secrets: Vars,
}

impl Environments {
    /// Adds the part for `product`, with the secrets that its project names in `pass_env`, and gives its fingerprint.
    fn add(&mut self, origin: &Origin, product: &Product, pass_env: &[String]) -> String {
        let (environment, secrets) = Environment::split(&origin.env, product, pass_env);
        let fingerprint = environment.fingerprint();
        self.each.push((product.id.clone(), fingerprint.clone(), environment));
        self.secrets.0.extend(secrets.0);
        fingerprint
    }
}
