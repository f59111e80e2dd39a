//! The store as a whole: totals, export, import and pruning.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
    time::Duration,
};

use laneway_core::{
    Error, Job,
    model::check::Verdict,
    ports::LogKind,
    records::archive::{self, Imported, Importer, Page},
    rules::stats::DailyStats,
    view::Filter,
};
use serde::{Deserialize, Serialize};

use super::Supervisor;
use crate::{blocking, context::Context, inbox, ladder, now};

/// Start-up comes first.
const FIRST_TRIM: Duration = Duration::from_secs(30);
/// How many jobs are deleted in one commit.
const PRUNE_PAGE: usize = 500;

impl Supervisor {
    /// The totals of the jobs that have ended, by day and lane.
    pub fn stats(&self) -> Result<Vec<DailyStats>, Error> {
        Ok(self.context.records.all_stats()?)
    }

    /// A part of the store as lines of JSON: the first, or the one that an earlier part named as next.
    pub fn export(&self, after: Option<&str>) -> Result<Page, Error> {
        archive::export(&self.context.records, after)
    }

    /// Adds exported lines to the store, and says what became of each.
    pub async fn import(&self, lines: &[String]) -> Result<Vec<Imported>, Error> {
        let context = &self.context;
        let _numbering = context.numbering.write().await;
        let _all_stats = context.shared_records.lock().await;
        let next_seq = || context.next_seq();
        let mut importer = Importer::new(&context.records, &next_seq, now())?;
        let outcomes = lines.iter().map(|line| importer.take(line)).collect::<Result<_, _>>()?;
        let (findings, batch) = importer.finish();
        // Learning a thing twice does no harm, so this goes before the commit that says it was imported.
        if !findings.is_empty() {
            ladder::learn(context, &findings).await?;
        }
        batch.commit().await?;
        context.sync_ids()?;
        let attached: Vec<_> = context.hosts.lock().keys().cloned().collect();
        attached.iter().for_each(|session| inbox::nudge(context, session));
        Ok(outcomes)
    }

    /// Deletes the logs of jobs that ended longer ago than `age`, which is the config's retention by default.
    pub async fn prune_logs(&self, age: Option<Duration>) -> Result<Pruned, Error> {
        Ok(Pruned { logs: trim_logs(&self.context, age).await?, jobs: 0 })
    }

    /// Deletes those jobs' records as well, with the threads and sessions that are left without a job. Their
    /// directories, with their artifacts, stay.
    pub async fn prune_jobs(&self, age: Duration) -> Result<Pruned, Error> {
        let mut pruned = self.prune_logs(Some(age)).await?;
        let (cutoff, highest) = (now().before(age), self.context.sync_ids()?);
        // An open worktree can only be applied through its job.
        let is_due =
            |job: &&Job| job.finished_at.is_some_and(|time| time <= cutoff) && job.open_worktree().is_none();
        let mut filter = Filter { limit: PRUNE_PAGE, ..Filter::default() };
        // Whether each thread still has a job.
        let mut threads = BTreeMap::<String, bool>::new();
        loop {
            let page = self.context.records.jobs(&filter)?;
            let Some(oldest) = page.last() else { break };
            for (job, session) in page.iter().filter_map(|job| Some((job, job.session.clone()?))) {
                *threads.entry(session).or_default() |= !is_due(&job);
            }
            filter.before = Some(oldest.id);
            let mut batch = self.context.records.batch();
            for job in page.iter().filter(is_due) {
                batch.remove_job(job, highest);
                pruned.jobs += 1;
            }
            batch.commit().await?;
            self.forget_children(&page).await?;
            tokio::task::yield_now().await;
        }
        let mut batch = self.context.records.batch();
        threads
            .iter()
            .filter(|(_, has_job)| !**has_job)
            .try_for_each(|(session, _)| batch.remove_history(session))?;
        let _no_submissions = self.context.numbering.write().await;
        let attached: Vec<_> = self.context.hosts.lock().keys().cloned().collect();
        batch.remove_unused_threads()?;
        batch.remove_dead_sessions(&attached, cutoff)?;
        Ok(batch.commit().await.map(|()| pruned)?)
    }

    /// Forgets those children of `jobs` that have no job left.
    async fn forget_children(&self, jobs: &[Job]) -> Result<(), Error> {
        let records = &self.context.records;
        let mut batch = records.batch();
        for lane in jobs.iter().map(|job| &job.order.lane).filter(|lane| lane.is_child()) {
            if records.routed_jobs(Some(std::slice::from_ref(lane)), 1)?.is_empty() {
                records.child(lane)?.iter().for_each(|child| batch.remove_child(child));
            }
        }
        Ok(batch.commit().await?)
    }
}

pub(super) async fn trim_logs_daily(context: Arc<Context>) {
    tokio::time::sleep(FIRST_TRIM).await;
    loop {
        if let Err(error) = trim_logs(&context, None).await {
            tracing::warn!("cannot trim old logs: {error}");
        }
        tokio::time::sleep(Duration::from_hours(24)).await;
    }
}

/// Forgets unused environments on the way, since the filter may have missed a secret in one, and the keepers of idle
/// children.
async fn trim_logs(context: &Context, age: Option<Duration>) -> Result<usize, Error> {
    {
        let _no_submissions = context.numbering.write().await;
        let mut batch = context.records.batch();
        batch.remove_unused_environments()?;
        batch.commit().await?;
        context.ports.keepers.forget_idle(context.records.busy_lanes()?).await;
    }
    let Some(age) =
        age.map_or_else(|| context.config().map(|config| config.limits.log_retention), |age| Ok(Some(age)))?
    else {
        return Ok(0);
    };
    // The log of an unfinished job is what its recovery reads, and so is that of a job newer than this list.
    let highest = context.sync_ids()?;
    let live: HashSet<_> = context.records.live_ids(None)?.into_iter().collect();
    let (logs, cutoff) = (Arc::clone(&context.ports.logs), now().before(age));
    // What an unfinished job has noted of its checkout is as old as that job.
    let oldest = context.records.jobs_by_id(live.iter().min().copied())?.pop().map(|job| job.created_at);
    if let Ok(config) = context.config() {
        let stores = context.ports.files.stores(&config.workspace_root)?;
        context
            .ports
            .workdirs
            .trim(&stores, oldest.map_or(cutoff, |oldest| cutoff.min(oldest.before(Duration::from_secs(1)))))
            .await;
    }
    let records = context.records.clone();
    let is_open_to_follow_up = move |job| {
        records.job(job).map_or(true, |job| {
            job.is_some_and(|job| job.verdict() != Verdict::Verified || job.open_worktree().is_some())
        })
    };
    let keep = move |job, kind| {
        job > highest || live.contains(&job) || (kind == LogKind::Baseline && is_open_to_follow_up(job))
    };
    blocking(move || logs.trim(cutoff, &keep)).await
}
