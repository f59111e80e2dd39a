//! The tools that start, follow up and control jobs.

use std::{path::PathBuf, time::Duration};

use laneway_core::{
    Error, ProductId,
    model::{task::Task, turn::ModelOptions},
    rules::admission,
    view::{JobView, QuotaView},
};

use super::{
    Call,
    arguments::{Control, ControlAction, Delegate, Resume, has_items, job_ids, refuse_unused},
    render,
};
use crate::host::ToolReply;

impl Call<'_> {
    pub(super) async fn delegate(&self, product: ProductId, args: Delegate) -> Result<ToolReply, Error> {
        let mut task = Task {
            product: Some(product),
            lane: args.lane,
            cwd: args.cwd,
            acceptance: args.acceptance.unwrap_or_default(),
            references: args.references.unwrap_or_default(),
            files: args.context_files.unwrap_or_default(),
            logs: args.logs.unwrap_or_default(),
            images: args.images.unwrap_or_default(),
            tuning: ModelOptions { model: args.model, effort: args.effort, speed: args.speed },
            checks: args.checks.unwrap_or_default(),
            protect: args.protect.unwrap_or_default(),
            worktree: args.worktree.unwrap_or(false),
            from_jobs: job_ids(args.from_jobs)?,
            new_session: args.new_session.unwrap_or(false),
            ..self.task(args.task, args.foreground, args.timeout_minutes)
        };
        let lanes = args.lanes.unwrap_or_default();
        if task.cwd.is_none() {
            task.cwd = self.default_directory(&task, &lanes)?;
        }
        // These flags allow nothing. A job that needs a yes is held, and its person is asked.
        if [args.allow_quota, args.allow_credits].contains(&Some(true))
            && let Some(held) = self.supervisor.ask_again(self.session, &task)?
        {
            return Ok(self.reply(&self.supervisor.job(held)?));
        }
        if lanes.is_empty() { self.submit(task).await } else { self.submit_each(task, &lanes).await }
    }

    /// The workspace, if the host's jobs work there. A lane that the config gives a directory or a machine keeps
    /// that, unless it is one of several `lanes`, which must all see the same files.
    fn default_directory(&self, task: &Task, lanes: &[String]) -> Result<Option<PathBuf>, Error> {
        if !self.defaults.works_in_workspace {
            return Ok(None);
        }
        let config = self.supervisor.config()?;
        // A lane that cannot be found is refused at submission, with advice.
        let lane = admission::named_lane(&config, task, None).ok().flatten().filter(|_| lanes.is_empty());
        let has_its_place = lane.is_some_and(|lane| lane.cwd.is_some() || lane.product.machine().is_some());
        Ok((!has_its_place).then(|| self.origin.cwd.clone()))
    }

    pub(super) async fn resume(&self, args: Resume) -> Result<ToolReply, Error> {
        let task = Task {
            continues: Some(args.job_id.parse()?),
            files: args.extra_context.unwrap_or_default(),
            acceptance: args.acceptance.unwrap_or_default(),
            checks: args.checks.unwrap_or_default(),
            protect: args.protect.unwrap_or_default(),
            ..self.task(args.instruction, args.foreground, args.timeout_minutes)
        };
        self.submit(task).await
    }

    pub(super) async fn control(&self, args: Control) -> Result<ToolReply, Error> {
        let (id, caller) = (self.job_id(&args.job_id).await?, &self.origin.caller);
        if !matches!(args.action, ControlAction::Check) {
            refuse_unused(
                "only the action `check` runs checks",
                [("checks", has_items(args.checks.as_ref()))],
            )?;
        }
        let text = match args.action {
            ControlAction::Cancel => match self.supervisor.cancel(caller, id).await? {
                job if job.ended => format!("{id} is {}.", job.status),
                _ => format!("{id} is being cancelled."),
            },
            ControlAction::Steer => {
                let request_id = Some(self.request_id.to_owned());
                self.supervisor.steer(caller, id, &args.text.unwrap_or_default(), request_id).await?;
                format!("The worker of {id} has the message.")
            }
            ControlAction::Diff => render::diff(id, &self.supervisor.diff(&self.origin.env, id).await?),
            ControlAction::Apply => self.supervisor.apply(&self.origin, id).await?.describe(),
            ControlAction::Discard => self.supervisor.discard(&self.origin, id).await?.describe(),
            ControlAction::Check => render::verdict(
                &self.supervisor.check(&self.origin, id, &args.checks.unwrap_or_default()).await?,
            ),
            ControlAction::Rebase => {
                match self.supervisor.rebase(&self.origin, id, Some(self.request_id.into())).await? {
                    job if job.id == id => {
                        format!("{id} is on the checkout as it is now.\n\n{}", render::verdict(&job))
                    }
                    job => {
                        let mut reply = self.reply(&job);
                        reply.text = format!(
                            "{id} had conflicts. {} resolves them, and is the job to apply.\n\n{}",
                            job.id, reply.text
                        );
                        return Ok(reply);
                    }
                }
            }
            ControlAction::Undo => self.supervisor.undo(&self.origin, id).await?.describe_undo(),
        };
        Ok(text.into())
    }

    fn task(&self, text: String, foreground: Option<bool>, timeout_minutes: Option<u32>) -> Task {
        Task {
            foreground: foreground.unwrap_or(false),
            timeout: timeout_minutes.map(|minutes| Duration::from_mins(minutes.into())),
            request_id: Some(self.request_id.to_owned()),
            ..Task::new(text)
        }
    }

    async fn submit(&self, task: Task) -> Result<ToolReply, Error> {
        let mut jobs = [self.supervisor.submit(&self.origin, task).await?];
        let advice = self.wait(&mut jobs, |job| job.foreground).await?;
        let [job] = jobs;
        let reply = self.reply(&job);
        Ok(ToolReply { text: reply.text + &advice, covers: job.notice_id, ..reply })
    }

    async fn submit_each(&self, task: Task, lanes: &[String]) -> Result<ToolReply, Error> {
        let mut jobs = self.supervisor.submit_each(&self.origin, task, lanes).await?;
        let advice = self.wait(&mut jobs, |job| job.foreground).await?;
        let text = jobs.iter().map(|job| self.reply(job).text).collect::<Vec<_>>().join("\n\n") + &advice;
        // Their one notice goes by the name of the first.
        let (first, is_over) = (jobs.first(), jobs.iter().all(|job| job.ended));
        let asker = jobs.iter().find(|job| job.question.is_some());
        let covers = first.filter(|_| is_over).or(asker).and_then(|job| job.notice_id.clone());
        Ok(ToolReply { text, job: first.filter(|_| !is_over).map(Into::into), covers })
    }

    fn reply(&self, job: &JobView) -> ToolReply {
        if job.ended {
            return render::job(job).into();
        }
        let plans = self.supervisor.quota(&self.origin.env).unwrap_or_default();
        let is_its = |plan: &QuotaView| {
            plan.product == job.worker && plan.lane.as_ref().is_none_or(|lane| *lane == job.lane)
        };
        // A lane's own plan comes after its product's.
        let plan = plans.into_iter().rfind(is_its).filter(|plan| plan.reading.is_some());
        ToolReply { text: render::open_job(job, plan.as_ref()), job: Some(job.into()), covers: None }
    }
}
