//! Who writes to each checkout. A job with checks has its checkout to itself, since another's edits would be
//! taken for its own. Other jobs share it, and learn with whom.

use std::{path::PathBuf, sync::Arc};

use laneway_core::{Authority, Error, Job, JobId, Result, model::Project, records::Batch};
use parking_lot::Mutex;
use tokio::sync::Notify;

/// The claims of all checkouts, in the order in which they were made.
#[derive(Clone, Default)]
pub(crate) struct CheckoutClaims(Arc<Mutex<Vec<ClaimEntry>>>);

struct ClaimEntry {
    /// Tells this entry from the others, and is notified when one before it has gone.
    waker: Arc<Notify>,
    job: JobId,
    machine: Option<String>,
    root: PathBuf,
    /// The part of the checkout that the job can write to.
    directory: PathBuf,
    is_exclusive: bool,
    is_writing: bool,
    /// Whether what changes in that part meanwhile goes into its diff.
    records_diff: bool,
}

/// A place among the writers of a checkout. Dropping it lets the next ones in.
pub(crate) struct CheckoutClaim {
    entries: Arc<Mutex<Vec<ClaimEntry>>>,
    waker: Arc<Notify>,
    pub job: JobId,
}

impl CheckoutClaims {
    /// A place at the back for a job that is to start, unless it does not write in place.
    pub fn join(&self, job: &Job, waker: &Arc<Notify>) -> Option<CheckoutClaim> {
        writes_in_place(job).then(|| self.add(ClaimEntry::of(job, waker), false))
    }

    /// A place at the front for a job that is running already, unless it does not write in place.
    pub fn rejoin(&self, job: &Job, waker: &Arc<Notify>) -> Option<CheckoutClaim> {
        writes_in_place(job)
            .then(|| self.add(ClaimEntry { is_writing: true, ..ClaimEntry::of(job, waker) }, true))
    }

    /// The checkout of a job that has ended, all to itself, once those that are there already have gone.
    pub async fn claim_exclusive(&self, job: &Job) -> CheckoutClaim {
        let waker = Arc::default();
        let claim = self.add(ClaimEntry { is_exclusive: true, ..ClaimEntry::of(job, &waker) }, false);
        while claim.waits_for().is_some() {
            waker.notified().await;
        }
        claim.set_writing(true);
        claim
    }

    /// A place for writing the change of `job` to its checkout at once, or taking it out.
    pub fn try_claim_for_apply(&self, batch: &mut Batch, job: &Job) -> Result<CheckoutClaim> {
        let entry = ClaimEntry::of(job, &Arc::default());
        let directory = entry.root.clone();
        let entry =
            ClaimEntry { machine: None, directory, is_exclusive: false, records_diff: false, ..entry };
        let claim = self.add(entry, false);
        if let Some(other) = claim.first_before(|other, _| other.is_exclusive && other.is_writing) {
            return Err(Error::CheckoutBusy(format!(
                "{other} has checks, and is at work in that checkout; wait for it, or cancel it"
            )));
        }
        claim.begin_writing(batch);
        Ok(claim)
    }

    fn add(&self, entry: ClaimEntry, is_first: bool) -> CheckoutClaim {
        let claim =
            CheckoutClaim { entries: Arc::clone(&self.0), waker: Arc::clone(&entry.waker), job: entry.job };
        let mut entries = self.0.lock();
        let place = if is_first { 0 } else { entries.len() };
        entries.insert(place, entry);
        claim
    }
}

impl CheckoutClaim {
    /// The job that must go first, if any.
    pub fn waits_for(&self) -> Option<JobId> {
        self.first_before(|other, own| other.is_exclusive || own.is_exclusive)
    }

    /// Notes in `batch` who else writes to the same directory now, for this job and for each of those.
    pub fn begin_writing(&self, batch: &mut Batch) {
        self.set_writing(true);
        let entries = self.entries.lock();
        let Some(own) = self.index(&entries).map(|index| &entries[index]) else { return };
        let is_beside = |other: &&ClaimEntry| {
            other.is_writing
                && other.job != own.job
                && own.machine == other.machine
                && overlap(&own.directory, &other.directory)
        };
        let pairs = entries.iter().filter(is_beside).flat_map(|other| [(own, other), (other, own)]);
        for (one, other) in pairs.filter(|(one, _)| one.records_diff) {
            batch.put_overlap(one.job, other.job);
        }
    }

    /// The claim stays, for a repair.
    pub fn end_writing(&self) {
        self.set_writing(false);
    }

    fn set_writing(&self, is_writing: bool) {
        let mut entries = self.entries.lock();
        if let Some(index) = self.index(&entries) {
            entries[index].is_writing = is_writing;
        }
    }

    /// The first job before this one in the same checkout that `is_in_the_way` of it.
    fn first_before(&self, is_in_the_way: impl Fn(&ClaimEntry, &ClaimEntry) -> bool) -> Option<JobId> {
        let entries = self.entries.lock();
        let (own, before) = entries[..=self.index(&entries)?].split_last()?;
        Some(before.iter().find(|other| is_in_the_way(other, own) && own.shares_checkout(other))?.job)
    }

    fn index(&self, entries: &[ClaimEntry]) -> Option<usize> {
        entries.iter().position(|entry| entry.job == self.job && Arc::ptr_eq(&entry.waker, &self.waker))
    }
}

impl Drop for CheckoutClaim {
    fn drop(&mut self) {
        let mut entries = self.entries.lock();
        let Some(gone) = self.index(&entries).map(|index| entries.remove(index)) else { return };
        let waiting =
            entries.iter().filter(|other| !other.is_writing && (gone.is_exclusive || other.is_exclusive));
        waiting.filter(|other| gone.shares_checkout(other)).for_each(|other| other.waker.notify_one());
    }
}

impl ClaimEntry {
    fn of(job: &Job, waker: &Arc<Notify>) -> Self {
        let Project { root, is_checkout, .. } = job.project();
        Self {
            waker: Arc::clone(waker),
            job: job.id,
            machine: job.spec().executor.machine().map(str::to_owned),
            directory: if job.input().authority == Authority::Full { root.clone() } else { job.source() },
            root,
            is_exclusive: job.input().check_plan.is_some(),
            is_writing: false,
            records_diff: is_checkout,
        }
    }

    fn shares_checkout(&self, other: &Self) -> bool {
        self.machine == other.machine && overlap(&self.root, &other.root)
    }
}

fn writes_in_place(job: &Job) -> bool {
    job.worktree().is_none() && job.effective_authority() > Authority::ReadOnly && !job.is_probe()
}

fn overlap(a: &std::path::Path, b: &std::path::Path) -> bool {
    a.starts_with(b) || b.starts_with(a)
}
