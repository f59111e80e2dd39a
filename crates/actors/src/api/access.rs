//! Jobs as a model's session may see them. The rule is core's [`ReadScope`].

use std::collections::BTreeMap;

use laneway_core::{
    Error, JobId, Status,
    model::{environment::Vars, origin::Origin, task::Task},
    rules::access::ReadScope,
    view::{Filter, JobView, LaneView},
};

use super::Supervisor;
use crate::{blocking, now};

/// How many jobs are suggested in place of one that does not exist.
const SUGGESTED: usize = 15;

impl Supervisor {
    /// The session behind `origin` as a reader of jobs, unless the config's scope leaves it out.
    pub fn reader(&self, origin: &Origin) -> Result<ReadScope, Error> {
        let session = origin
            .caller
            .session()
            .ok_or_else(|| Error::Usage("only a host's session can do that".into()))?;
        let config = self.context.working_config()?;
        let locate = |name: &str| self.directory(origin, name.as_ref(), config.path.parent()?).ok();
        ReadScope::new(&config.scope, session, locate)
    }

    /// Gives `id` back if `reader` reads that job. Every id that a model names goes through here.
    pub async fn readable(&self, reader: &ReadScope, id: JobId) -> Result<JobId, Error> {
        if let Some(job) = self.context.records.job(id)? {
            return reader.check(&job).map(|()| id);
        }
        let (_, newest) =
            self.readable_jobs(reader, &Filter { limit: SUGGESTED, ..Filter::default() }).await?;
        Err(Error::UnknownJob { job: id, newest: newest.iter().map(|job| job.id).collect() })
    }

    /// How many jobs of each status `reader` reads, and the newest of them that match.
    pub async fn readable_jobs(
        &self,
        reader: &ReadScope,
        filter: &Filter,
    ) -> Result<(BTreeMap<Status, u64>, Vec<JobView>), Error> {
        let (records, reader, filter) =
            (self.context.records.clone(), reader.clone(), self.resolved(filter)?);
        blocking(move || {
            let (counts, ids) = records.readable(&reader, &filter)?;
            Ok((counts, records.jobs_by_id(ids)?.iter().map(|job| JobView::brief(job, now())).collect()))
        })
        .await
    }

    /// The lanes on offer, less what they tell of jobs that `reader` does not read.
    pub async fn readable_lanes(&self, reader: &ReadScope, env: &Vars) -> Result<Vec<LaneView>, Error> {
        let mut lanes = self.lanes(env).await?;
        for lane in &mut lanes {
            if !self.context.records.jobs_by_id(lane.last_job_id)?.iter().any(|job| reader.reads(job)) {
                (lane.running, lane.last_job_id) = (None, None);
                (lane.session_id, lane.cwd, lane.last_model) = (None, None, None);
            }
        }
        Ok(lanes)
    }

    /// Refuses a model's task that follows up, or takes as context, a job that its session does not read.
    pub(super) async fn check_named_jobs(&self, origin: &Origin, task: &Task) -> Result<(), Error> {
        if origin.caller.session().is_some() {
            for id in task.continues.iter().chain(&task.from_jobs) {
                self.readable(&self.reader(origin)?, *id).await?;
            }
        }
        Ok(())
    }
}
