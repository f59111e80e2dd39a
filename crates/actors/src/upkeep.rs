//! The Upkeep actor: it adds the records that an import brings, and deletes those that are old. It changes none.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
    time::Duration,
};

use laneway_core::{
    Job, Result, StoreResult,
    ports::{Clock, Files, Keepers, LogKind, Logs, Workdirs},
    records::{
        Records,
        archive::{Imported, Importer},
    },
    view::Filter,
};
use ractor::ActorRef;

use crate::{
    blocking,
    inbox::InboxHandle,
    shared::{CurrentConfig, Hosts, Ids},
    tier_health::TierHealthHandle,
    tree::registry::{RegistryHandle, Reply, SupervisedActor},
};

/// Start-up comes first.
const FIRST_TRIM: Duration = Duration::from_secs(30);
const TRIM_INTERVAL: Duration = Duration::from_hours(24);
/// How many jobs are deleted in one commit.
const PRUNE_PAGE: usize = 500;

needs! {
    records: Records, clock: Arc<dyn Clock>, config: Arc<CurrentConfig>, ids: Arc<Ids>, hosts: Arc<Hosts>,
    files: Arc<dyn Files>, keepers: Arc<dyn Keepers>, logs: Arc<dyn Logs>, workdirs: Arc<dyn Workdirs>,
    inboxes: InboxHandle, tier_health: TierHealthHandle,
}

pub(crate) struct UpkeepActor {
    needs: Arc<Needs>,
    myself: ActorRef<Message>,
}

pub(crate) struct UpkeepHandle(pub RegistryHandle<UpkeepActor>);

pub(crate) enum Message {
    Import(Arc<[String]>, Reply<Vec<Imported>>),
    PruneLogs(Option<Duration>, Reply<usize>),
    PruneJobs(Duration, Reply<usize>),
    IndexOldJobs(Reply<()>),
    DailyTrim,
}

impl UpkeepHandle {
    pub async fn import(&self, lines: Arc<[String]>) -> Result<Vec<Imported>> {
        self.0.ask(&(), |reply| Message::Import(Arc::clone(&lines), reply)).await
    }

    /// Says how many logs were deleted.
    pub async fn trim_logs_and_unused(&self, age: Option<Duration>) -> Result<usize> {
        self.0.ask(&(), |reply| Message::PruneLogs(age, reply)).await
    }

    /// Adds the jobs of earlier releases to the indexes that those did not keep.
    pub async fn index_old_jobs(&self) -> Result<()> {
        self.0.ask(&(), Message::IndexOldJobs).await
    }

    /// Says how many jobs were deleted.
    pub async fn prune_jobs(&self, age: Duration) -> Result<usize> {
        self.0.ask(&(), |reply| Message::PruneJobs(age, reply)).await
    }
}

impl SupervisedActor for UpkeepActor {
    type Key = ();
    type Needs = Needs;
    type Message = Message;

    fn name((): &()) -> String {
        "the upkeep of the store".into()
    }

    fn load(needs: Arc<Needs>, (): (), myself: ActorRef<Message>) -> StoreResult<Self> {
        myself.send_after(FIRST_TRIM, || Message::DailyTrim);
        Ok(Self { needs, myself })
    }

    async fn handle(&mut self, message: Message) -> StoreResult<()> {
        let Self { needs, myself } = self;
        match message {
            Message::Import(lines, reply) => drop(reply.send(needs.import(&lines).await)),
            Message::PruneLogs(age, reply) => drop(reply.send(needs.trim_logs_and_unused(age).await)),
            Message::PruneJobs(age, reply) => drop(reply.send(needs.prune_jobs(age).await)),
            Message::IndexOldJobs(reply) => drop(reply.send(needs.index_old_jobs().await)),
            Message::DailyTrim => {
                if let Err(error) = needs.trim_logs_and_unused(None).await {
                    tracing::warn!("cannot trim old logs: {error}");
                }
                myself.send_after(TRIM_INTERVAL, || Message::DailyTrim);
            }
        }
        Ok(())
    }
}

impl Needs {
    async fn import(&self, lines: &[String]) -> Result<Vec<Imported>> {
        let _no_submissions = self.ids.submission_lock.write().await;
        let next_seq = || self.ids.next_seq();
        let mut importer = Importer::new(&self.records, &next_seq, self.clock.now())?;
        let outcomes = lines.iter().map(|line| importer.take(line)).collect::<Result<_, _>>()?;
        let (changes, batch) = importer.finish();
        // Making these changes twice does no harm, so they go before the commit that says they were imported.
        if !changes.health.is_empty() {
            self.tier_health.learn(&changes.health).await?;
        }
        for session in &changes.opted_in {
            self.inboxes.opt_in(session, true).await?;
        }
        batch.commit().await?;
        self.ids.skip_stored()?;
        self.hosts.sessions().iter().for_each(|session| self.inboxes.notify(session));
        Ok(outcomes)
    }

    async fn index_old_jobs(&self) -> Result<()> {
        let mut after = None;
        while !self.records.has_summary_indexes()? {
            let records = self.records.clone();
            let (batch, last) = blocking(move || Ok(records.index_more(after)?)).await?;
            batch.commit().await?;
            after = last;
        }
        Ok(())
    }

    async fn prune_jobs(&self, age: Duration) -> Result<usize> {
        let (records, cutoff, highest) =
            (&self.records, self.clock.now().before(age), self.ids.skip_stored()?);
        let (mut filter, mut pruned) = (Filter { limit: PRUNE_PAGE, ..Filter::default() }, 0);
        let needed = records.needed_ids()?;
        let is_pruned = |job: &Job| job.can_be_pruned(cutoff) && !needed.contains(&job.id);
        // Whether each thread still has a job.
        let mut threads = BTreeMap::<String, bool>::new();
        loop {
            let page = records.jobs(&filter)?;
            let Some(oldest) = page.last() else { break };
            filter.before = Some(oldest.id);
            let mut batch = records.batch();
            for job in &page {
                if let Some(thread) = &job.run().thread {
                    *threads.entry(thread.clone()).or_default() |= !is_pruned(job);
                }
                if is_pruned(job) {
                    batch.remove_job(job, highest);
                    pruned += 1;
                }
            }
            batch.commit().await?;
            self.forget_children(&page).await?;
            tokio::task::yield_now().await;
        }
        let mut batch = records.batch();
        for (thread, _) in threads.iter().filter(|(_, has_job)| !**has_job) {
            batch.remove_history(thread)?;
        }
        let _no_submissions = self.ids.submission_lock.write().await;
        batch.remove_unused_threads()?;
        batch.remove_dead_sessions(&self.hosts.sessions(), cutoff)?;
        batch.commit().await?;
        Ok(pruned)
    }

    /// Forgets those children of `jobs` that have no job left.
    async fn forget_children(&self, jobs: &[Job]) -> StoreResult<()> {
        let _no_submissions = self.ids.submission_lock.write().await;
        let mut batch = self.records.batch();
        for lane in jobs.iter().filter(|job| job.routing().is_some()).map(|job| &job.spec().lane) {
            if self.records.routed_jobs(Some(std::slice::from_ref(lane)), 1)?.is_empty()
                && let Some(child) = self.records.child(lane)?
            {
                batch.remove_child(&child);
            }
        }
        batch.commit().await
    }

    /// Forgets the environments that no job needs, since the filter may have missed a secret in one, and the keepers of
    /// idle lanes that are not in the config.
    async fn forget_unused_environments_and_keepers(&self) -> StoreResult<()> {
        let _no_submissions = self.ids.submission_lock.write().await;
        let mut batch = self.records.batch();
        batch.remove_unused_environments()?;
        batch.commit().await?;
        if let Ok(config) = self.config.last_valid() {
            let mut keep = self.records.busy_lanes()?;
            keep.extend(config.lanes.iter().map(|lane| lane.id.clone()));
            self.keepers.remove_old_locks(keep).await;
        }
        Ok(())
    }

    async fn trim_logs_and_unused(&self, age: Option<Duration>) -> Result<usize> {
        self.forget_unused_environments_and_keepers().await?;
        let age = if age.is_some() { age } else { self.config.load()?.limits.log_retention };
        let Some(cutoff) = age.map(|age| self.clock.now().before(age)) else { return Ok(0) };
        // The log of an unfinished job is what its recovery reads, and so is that of a job newer than this list.
        let highest = self.ids.skip_stored()?;
        let live: HashSet<_> = self.records.live_ids(None)?.into_iter().collect();
        // A home that has had no job has no projects, and asking for their directory would make it.
        if highest.0 > 0
            && let Ok(config) = self.config.load()
        {
            // What an unfinished job has noted of its checkout is as old as that job.
            let oldest = self.records.jobs_by_id(live.iter().min().copied())?.pop();
            let noted = oldest.map_or(cutoff, |job| job.input().created_at.before(Duration::from_secs(1)));
            self.workdirs.trim(&self.files.projects_dir(&config.workspace_root)?, cutoff.min(noted)).await;
        }
        let (records, logs) = (self.records.clone(), Arc::clone(&self.logs));
        let must_keep_baseline =
            move |job| records.job(job).map_or(true, |job| job.is_some_and(|job| job.must_keep_baseline()));
        let keep = move |job, kind| {
            job > highest || live.contains(&job) || (kind == LogKind::Baseline && must_keep_baseline(job))
        };
        blocking(move || logs.trim(cutoff, &keep)).await
    }
}
