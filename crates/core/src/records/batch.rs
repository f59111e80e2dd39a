//! Writing records.

use std::collections::{BTreeMap, BTreeSet};
use strum::VariantArray;

use serde::{Serialize, de::DeserializeOwned};

use super::{IndexEntry, Records, Result, VERSION, damage::none_if_damaged, decode, keys::*};
use crate::{
    Job, JobId, ProductId, Status, StoreError,
    job::{TextHead, TextKind},
    model::{Account, Environment, Notice, QuotaReading, Vars},
    rules::{DailyStats, Thread, thread::allows_account_of},
};

/// Writes that are committed together. Its own reads see them already.
pub struct Batch {
    pub(super) records: Records,
    writes: BTreeMap<String, Option<Vec<u8>>>,
    error: Option<StoreError>,
}

impl Batch {
    pub(super) fn new(records: Records) -> Self {
        Self { records, writes: BTreeMap::new(), error: None }
    }

    /// Returns once all of it is on disk.
    pub async fn commit(self) -> Result<()> {
        match self.error {
            Some(error) => Err(error),
            None if self.writes.is_empty() => Ok(()),
            None => {
                self.records.forget_damage(|key| self.writes.contains_key(key));
                self.records.store.commit(self.writes.into_iter().collect()).await
            }
        }
    }

    /// One of a job's texts, whole. A packet or a diff is acted on, so it is an error if that is lost. Of any other
    /// text that is lost, this gives the start and says so.
    pub fn text(&self, job: &Job, kind: TextKind) -> Result<Option<String>> {
        let Some(TextHead { start, .. }) = job.text(kind) else { return Ok(None) };
        match self.long_text(job, kind) {
            Err(StoreError::Damaged { .. }) if matches!(kind, TextKind::Task | TextKind::Result) => {
                Ok(Some(format!("{start}\n\n[The rest is lost, since its record is damaged.]")))
            }
            long => Ok(long?.or_else(|| Some(start.clone()))),
        }
    }

    /// One of a job's texts, if it is too long for the job's record.
    pub(super) fn long_text(&self, job: &Job, kind: TextKind) -> Result<Option<String>> {
        let long = job.text(kind).filter(|text| !text.is_whole());
        long.map(|_| self.require(text_key(job.id, kind))).transpose()
    }

    /// The thread that belongs to a job's lane, directory and model.
    pub fn thread(&self, job: &Job) -> Result<Thread> {
        Ok(self.get(&self.thread_key(job)?)?.unwrap_or_default())
    }

    /// The environment that a job was submitted with.
    pub fn environment(&self, job: &Job) -> Result<Environment> {
        self.require(environment_key(&job.spec().environment_id))
    }

    /// The environment in which the supervisor runs git for a job.
    pub fn git_vars(&self, job: &Job) -> Result<Vars> {
        let id = job.input().git_environment_id.as_ref().unwrap_or(&job.spec().environment_id);
        Ok(self.require::<Environment>(environment_key(id))?.vars)
    }

    /// Counts a job that has ended. This reads and then writes, so a lane's totals can be in one batch at a time.
    pub fn count_job(&mut self, job: &Job) -> Result<()> {
        let suffix = if job.input().side_queue.is_some() { SIDE_STATS } else { "" };
        self.count(DailyStats::for_job(job), suffix, |stats| stats.add(job))
    }

    pub(super) fn count(
        &mut self,
        empty: DailyStats,
        suffix: &str,
        add: impl FnOnce(&mut DailyStats),
    ) -> Result<()> {
        let key = stats_key(&empty, suffix);
        let mut stats = self.get(&key)?.unwrap_or(empty);
        add(&mut stats);
        self.put(key, &stats);
        Ok(())
    }

    /// Stores a job and keeps its indexes right. `was` is its stored status, if it is stored.
    pub fn put_job(&mut self, was: Option<Status>, job: &Job) {
        let [live, lane, status, request] = index_keys(job);
        if was.is_none() {
            self.put(request, &job.id);
            self.put(live.clone(), &job.id);
            relation_keys(job).for_each(|key| self.put(key, &job.id));
        }
        if job.run().attempts > 0 {
            spent_keys(job).for_each(|key| self.put(key, &job.spending()));
        }
        // A routed job changes its product as it goes.
        if was.is_none() || job.routing().is_some() {
            owner_key(job).into_iter().chain([lane]).for_each(|key| self.put(key, &IndexEntry::of(job)));
        }
        if was != Some(job.status()) || job.routing().is_some() {
            if let Some(was) = was {
                self.remove(status_key(was, job.id));
            }
            self.put(status, &IndexEntry::of(job));
            if job.running().is_some() {
                self.put(last_job_key(&job.spec().lane), &job.id);
                self.put(last_job_key(job.queue()), &job.id);
            }
        }
        if job.has_ended() {
            self.remove(live);
        }
        self.index_activity(job);
        self.put_summary_keys(job);
        self.put(job_key(job.id), job);
    }

    /// Forgets a job that has ended. No id up to `highest` will be given out again.
    pub fn remove_job(&mut self, job: &Job, highest: JobId) {
        let texts = TextKind::VARIANTS.iter().map(|kind| text_key(job.id, *kind));
        let indexes = index_keys(job).into_iter().chain(owner_key(job)).chain(relation_keys(job));
        let indexes = indexes
            .chain(spent_keys(job))
            .chain(job.input().plan.as_ref().map(|task| plan_notices_key(&task.id)));
        let indexes = indexes.chain(summary_keys(job));
        indexes.chain(texts).chain([job_key(job.id)]).for_each(|key| self.remove(key));
        self.put(ID_FLOOR_KEY.into(), &highest);
    }

    /// Stores whatever of a text does not fit a job's record, and gives what does.
    pub fn put_text(&mut self, job: JobId, kind: TextKind, whole: &str) -> TextHead {
        let text = TextHead::of(whole);
        if !text.is_whole() {
            self.put(text_key(job, kind), &whole);
        }
        text
    }

    /// Stores the thread that belongs to a job's lane, directory and model.
    pub fn put_thread(&mut self, job: &Job, thread: &Thread) -> Result<()> {
        self.put(self.thread_key(job)?, thread);
        Ok(())
    }

    /// The first account to use a lane has its thread under the plain key, and any other beside that.
    fn thread_key(&self, job: &Job) -> Result<String> {
        let plain = thread_key(&Thread::key(job));
        let own = format!("{plain}.{}", job.run().account.profile);
        let is_taken =
            self.get::<Thread>(&plain)?.is_some_and(|thread| !allows_account_of(&thread.profile, job));
        Ok(if is_taken || self.get::<Thread>(&own)?.is_some() { own } else { plain })
    }

    /// Stores an environment under its fingerprint, once.
    pub fn put_environment(&mut self, fingerprint: &str, environment: &Environment) -> Result<()> {
        self.put_if_absent(environment_key(fingerprint), environment).map(drop)
    }

    /// Forgets the environments that no unfinished job has.
    pub fn remove_unused_environments(&mut self) -> Result<()> {
        let live = self.records.live(None)?;
        let used: BTreeSet<_> =
            live.iter().flat_map(Job::environment_ids).map(|name| environment_key(name)).collect();
        let unused = self.records.keys("env/")?.into_iter().filter(|key| !used.contains(key));
        unused.for_each(|key| self.remove(key));
        Ok(())
    }

    /// Adds a notice to its owner's inbox.
    pub fn put_notice(&mut self, notice: &Notice) {
        self.put(notice_key(notice), notice);
        self.note_sequence(notice.seq);
    }

    /// Takes a notice out of its owner's inbox.
    pub fn remove_notice(&mut self, notice: &Notice) {
        self.remove(notice_key(notice));
    }

    /// Stores an account's reading, in place of any whose account is not known.
    pub fn put_reading(&mut self, product: &ProductId, account: &Account, reading: &QuotaReading) {
        self.remove(quota_key(product, ""));
        self.put(quota_key(product, &account.payer), reading);
    }

    pub(super) fn note_sequence(&mut self, seq: u64) {
        if self.get::<u64>("sequence").is_ok_and(|highest| highest < Some(seq)) {
            self.put("sequence".into(), &seq);
        }
    }

    /// A job, unless it is absent or damaged.
    pub fn job(&self, id: JobId) -> Result<Option<Job>> {
        self.get(&job_key(id))
    }

    /// Stores `value` if the record under `key` is absent or damaged, and says whether it was.
    pub(crate) fn put_if_absent<T: Serialize + DeserializeOwned>(
        &mut self,
        key: String,
        value: &T,
    ) -> Result<bool> {
        let is_absent = !self.is_pending(&key) && self.records.get::<T>(&key)?.is_none();
        if is_absent {
            self.put(key, value);
        }
        Ok(is_absent)
    }

    pub(super) fn adds_key_in(&self, keys: std::ops::Range<String>) -> bool {
        self.writes.range(keys).any(|(_, value)| value.is_some())
    }

    pub(super) fn is_pending(&self, key: &str) -> bool {
        self.writes.contains_key(key)
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        none_if_damaged(self.get_or_damaged(key))
    }

    fn get_or_damaged<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        match self.writes.get(key) {
            Some(pending) => pending.as_ref().map(|bytes| decode(key, bytes)).transpose(),
            None => self.records.get_or_damaged(key),
        }
    }

    fn require<T: DeserializeOwned>(&self, key: String) -> Result<T> {
        let record = self.get_or_damaged(&key)?;
        self.records.note_damage(record.ok_or(StoreError::Damaged { key, reason: "it is missing".into() }))
    }

    pub(crate) fn put(&mut self, key: String, value: &impl Serialize) {
        let mut bytes = vec![VERSION];
        match rmp_serde::encode::write_named(&mut bytes, value) {
            Ok(()) => drop(self.writes.insert(key, Some(bytes))),
            Err(why) => self.error = Some(StoreError::Unavailable(format!("cannot encode `{key}`: {why}"))),
        }
    }

    pub(super) fn remove(&mut self, key: String) {
        self.writes.insert(key, None);
    }
}
