//! Checks a task and reads what it names, before its lane is troubled with it.

use std::sync::Arc;

use laneway_core::{
    Error, Job,
    admission::{self, Admission, Findings},
    config::{Config, Lane},
    environment::{Environment, Vars},
    id::fingerprint,
    packet::Attachments,
    task::{Origin, Task},
    view::JobView,
};

use super::{Supervisor, blocking, new_request_id};
use crate::{
    lane::{LaneActor, Message, Submission},
    now, registry,
};

impl Supervisor {
    /// Stores a task as a job in its lane's queue. Once this returns, no crash loses it.
    pub async fn submit(&self, origin: &Origin, task: Task) -> Result<JobView, Error> {
        let owner = origin.caller.session().map_or("", |session| &session.id);
        let request = fingerprint([owner, &task.request_id.clone().unwrap_or_else(new_request_id)]);
        let job = match self.context.records.submitted(&request)? {
            Some(job) => job,
            None => {
                let submission = Arc::new(self.prepare(origin, task, request).await?);
                let submit = |reply| Message::Submit(Arc::clone(&submission), reply);
                let _numbering = self.context.numbering.read().await;
                self.record(registry::ask::<LaneActor, _>(&self.context, &submission.lane.id, submit).await?)?
            }
        };
        Ok(JobView::brief(&job, now()))
    }

    async fn prepare(&self, origin: &Origin, task: Task, request: String) -> Result<Submission, Error> {
        task.check()?;
        let config = self.context.config()?;
        let parent = task.continues.map(|id| self.record(id)).transpose()?;
        let lane = self.choose_lane(&config, &task, parent.as_ref(), &origin.env)?;
        let product = config.find_product(lane.product.as_str())?;
        config.mistakes_in(product).map_or(Ok(()), Err)?;

        // Paths are expanded without the secrets, since an error would show them to the caller.
        let (environment, secrets) = Environment::split(&origin.env, product);
        let files = &self.context.ports.files;
        let cwd = task.cwd.as_ref().or(parent.as_ref().map(|parent| &parent.cwd));
        let lane_directory = files.lane_directory(&config.workspace_root, &lane.id)?;
        let cwd = cwd.map(|cwd| files.directory(cwd, &origin.cwd, &environment.vars)).transpose()?;
        let (task, attachments) = if task.attachments() == 0 {
            (task, Attachments::default())
        } else {
            let (files, base, vars, limits) =
                (Arc::clone(files), origin.cwd.clone(), environment.vars.clone(), config.inline);
            blocking(move || files.gather(&task, &base, &vars, limits).map(|found| (task, found))).await?
        };

        let findings = Findings {
            lane,
            product,
            parent: parent.as_ref(),
            lane_directory: lane_directory.clone(),
            cwd,
            images: attachments.images.clone(),
            request,
            environment: environment.fingerprint(),
        };
        let admission = Admission::new(&task, &origin.caller, &config, findings);
        let (lane, product) = (lane.clone(), product.clone());
        Ok(Submission { task, admission, lane, product, lane_directory, attachments, environment, secrets })
    }

    fn choose_lane<'a>(
        &self,
        config: &'a Config,
        task: &Task,
        parent: Option<&Job>,
        env: &Vars,
    ) -> Result<&'a Lane, Error> {
        if let Some(lane) = admission::named_lane(config, task, parent)? {
            return Ok(lane);
        }
        let mut reasons = Vec::new();
        for lane in &config.lanes {
            match self.locate(config, lane, env) {
                Ok(_) => return Ok(lane),
                Err(reason) if !reasons.contains(&reason) => reasons.push(reason),
                Err(_) => {}
            }
        }
        // A lane that the user declared gets the job, which then says what it is blocked by.
        config.lanes.first().filter(|_| config.declares_lanes).ok_or(Error::NoLane { reasons })
    }
}
