//! Adds a person's notices to the commit of the changes that they tell of.

use std::collections::BTreeMap;

use laneway_core::{
    Job, StoreResult,
    job::PersonNews,
    model::{OutgoingNotice, PersonNotice, PlanTask},
    records::Batch,
    rules::{
        ChangedJob,
        person_notices::{NoticeSubject, subjects},
    },
};

use super::LaneActor;
use crate::shared_records::SharedRecordUpdate;

impl LaneActor {
    /// Puts the notices about `changes` in `batch`, if the config has `notify`. Those that depend on a plan's other
    /// lanes go into `shared`. Says whether there may be any.
    pub(super) fn put_person_notices(
        &self,
        batch: &mut Batch,
        shared: &mut Vec<SharedRecordUpdate>,
        changes: &[ChangedJob],
    ) -> StoreResult<bool> {
        let (subjects, mut stopped) = (subjects(changes), BTreeMap::new());
        for ChangedJob { job, .. } in changes {
            if self.needs.records.has_just_stopped(job)? {
                stopped.extend(job.input().plan.as_deref().map(|task| (&task.id, task)));
            }
        }
        if (subjects.is_empty() && stopped.is_empty()) || !self.needs.config.has_notify() {
            return Ok(false);
        }
        for subject in subjects {
            let NoticeSubject { news, job, .. } = subject;
            let (task, seq) = (plan_task_of(batch, job)?, self.needs.ids.next_seq());
            let notice = PersonNotice::about_jobs(&subject, task.as_ref(), seq, self.now());
            let outgoing = OutgoingNotice::new(notice, seq);
            match (task, news) {
                (Some(task), PersonNews::Needs(need)) if need.can_be_shared() => {
                    shared.push(SharedRecordUpdate::PlanNeeds(task, need.clone(), outgoing.into()));
                }
                _ => batch.put_outgoing(&outgoing),
            }
        }
        shared.extend(stopped.into_values().cloned().map(SharedRecordUpdate::PlanJobStopped));
        Ok(true)
    }
}

/// The task of a plan that `job` carries out, or whose work it reviews.
fn plan_task_of(batch: &Batch, job: &Job) -> StoreResult<Option<PlanTask>> {
    let author = job.input().reviewed.as_ref().map(|reviewed| batch.job(reviewed.job)).transpose()?.flatten();
    Ok(author.as_ref().unwrap_or(job).input().plan.as_deref().cloned())
}
