//! Finds the jobs of a filter that the entries of the indexes cannot answer alone.

use std::{collections::BTreeSet, path::Path};

use itertools::Itertools;

use super::{IndexEntry, LAST, Records, Result};
use crate::{Job, JobId, Status, ports::Direction, rules::causes::RelatedJobs, view::Filter};

/// How many candidates are taken from the index of a status at once.
const CANDIDATES: usize = 512;

impl Records {
    /// The newest jobs that match a `filter` which [needs their records](Filter::needs_records).
    pub(super) fn search(&self, filter: &Filter) -> Result<Vec<Job>> {
        let candidates = match &filter.plan {
            Some(file) => self.ids_in_plan_file(file, filter)?,
            None if filter.unfinished => self.live_ids(None)?.into_iter().collect(),
            None if filter.open && self.has_summary_indexes()? => {
                self.all::<JobId>("open/")?.into_iter().collect()
            }
            None => return self.search_by_status(filter),
        };
        let newest =
            candidates.into_iter().rev().filter(|id| filter.before.is_none_or(|before| *id < before));
        newest.map(|id| self.if_matching(id, filter)).flatten_ok().take(filter.limit).collect()
    }

    /// A job of each plan that was read from `file`. There is one such plan for each project that it was run in.
    pub fn plans_of_file(&self, file: &Path) -> Result<Vec<Job>> {
        let (mut firsts, mut from) = (Vec::new(), None::<String>);
        while let Some(first) = self.iter::<JobId>("plan/", from.as_deref(), Direction::Forward, 1).next() {
            let (key, id) = first?;
            let job = self.find(id)?;
            let Some(plan) = job.as_ref().and_then(|job| job.input().plan.as_ref()) else {
                from = Some(key);
                continue;
            };
            from = Some(key.max(format!("plan/{}/{LAST}", plan.id)));
            if plan.file == file {
                firsts.extend(job);
            }
        }
        Ok(firsts)
    }

    /// The jobs of the plans that were read from `file`, with their reviews.
    fn ids_in_plan_file(&self, file: &Path, filter: &Filter) -> Result<BTreeSet<JobId>> {
        let mut ids = BTreeSet::new();
        let firsts = self.plans_of_file(file)?;
        let plans = firsts.iter().filter_map(|job| job.input().plan.as_ref());
        for plan in plans.filter(|plan| filter.plan_id.as_ref().is_none_or(|id| *id == plan.id)) {
            let jobs = if filter.current {
                self.current_jobs_of(&plan.id)?
            } else {
                self.jobs_by_id(self.plan_ids(&plan.id)?)?
            };
            for job in jobs {
                ids.insert(job.id);
                ids.extend(job.output().review.iter().flat_map(|review| &review.jobs));
            }
        }
        Ok(ids)
    }

    fn search_by_status(&self, filter: &Filter) -> Result<Vec<Job>> {
        let only_status = match filter.state.map_or(Status::ALL, |state| state.statuses()) {
            [status] => Some(*status),
            _ => None,
        };
        let mut page = Filter { status: filter.status.or(only_status), limit: CANDIDATES, ..filter.clone() };
        let mut jobs = Vec::new();
        while jobs.len() < filter.limit {
            let ids = self.newest_ids(&page)?;
            let Some(oldest) = ids.last() else { break };
            page.before = Some(*oldest);
            let matching = ids.iter().map(|id| self.if_matching(*id, filter)).flatten_ok();
            jobs.extend(matching.take(filter.limit - jobs.len()).collect::<Result<Vec<_>>>()?);
        }
        Ok(jobs)
    }

    fn if_matching(&self, id: JobId, filter: &Filter) -> Result<Option<Job>> {
        let is_match = |job: &Job| filter.matches_record(job) && IndexEntry::of(job).matches(filter);
        let Some(job) = self.find(id)?.filter(is_match) else { return Ok(None) };
        Ok((!filter.open || self.sharers_if_last(&job)?.is_some()).then_some(job))
    }
}
