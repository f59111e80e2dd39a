//! Who writes to each checkout. A job with checks has its checkout to itself, since another's edits would be
//! taken for its own. Other jobs share it, and learn with whom.

use std::{path::PathBuf, sync::Arc};

use laneway_core::{Authority, Error, Job, JobId};
use parking_lot::Mutex;
use tokio::sync::Notify;

/// The claims of all checkouts, in the order in which they were made.
#[derive(Default)]
pub(crate) struct Checkouts(Arc<Mutex<Vec<Entry>>>);

struct Entry {
    /// Tells it from the others, and is rung when one before it has gone.
    bell: Arc<Notify>,
    job: JobId,
    machine: Option<String>,
    root: PathBuf,
    /// The part of the checkout that it can write to.
    directory: PathBuf,
    is_exclusive: bool,
    is_writing: bool,
    /// The jobs that wrote to that part while it did.
    others: Vec<JobId>,
}

/// A place among the writers of a checkout. Dropping it lets the next ones in.
pub(crate) struct Claim {
    entries: Arc<Mutex<Vec<Entry>>>,
    bell: Arc<Notify>,
    job: JobId,
}

impl Checkouts {
    /// A place at the back for a job that is to start, unless it does not write in place.
    pub fn join(&self, job: &Job, bell: &Arc<Notify>) -> Option<Claim> {
        writes_in_place(job).then(|| self.add(Entry::of(job, bell), false))
    }

    /// A place at the front for a job that is running already, unless it does not write in place.
    pub fn rejoin(&self, job: &Job, bell: &Arc<Notify>) -> Option<Claim> {
        writes_in_place(job).then(|| self.add(Entry::of(job, bell), true)).inspect(Claim::begin_writing)
    }

    /// The checkout of a job that has ended, all to itself, once those that are there already have gone.
    pub async fn take(&self, job: &Job) -> Claim {
        let bell = Arc::default();
        let claim = self.add(Entry { is_exclusive: true, ..Entry::of(job, &bell) }, false);
        while claim.waits_for().is_some() {
            bell.notified().await;
        }
        claim
    }

    /// A place for writing the change of `job` to its checkout at once, or taking it out.
    pub fn write_now(&self, job: &Job) -> Result<Claim, Error> {
        let entry = Entry::of(job, &Arc::default());
        let entry = Entry { machine: None, directory: entry.root.clone(), is_exclusive: false, ..entry };
        let claim = self.add(entry, false);
        match claim.first_before(|other, _| other.is_exclusive && other.is_writing) {
            Some(other) => Err(Error::CheckoutBusy(format!(
                "{other} has checks, and is at work in that checkout; wait for it, or cancel it"
            ))),
            None => {
                claim.begin_writing();
                Ok(claim)
            }
        }
    }

    fn add(&self, entry: Entry, is_first: bool) -> Claim {
        let claim = Claim { entries: Arc::clone(&self.0), bell: Arc::clone(&entry.bell), job: entry.job };
        let mut entries = self.0.lock();
        let place = if is_first { 0 } else { entries.len() };
        entries.insert(place, entry);
        claim
    }
}

impl Claim {
    pub fn job(&self) -> JobId {
        self.job
    }

    /// The job that must go first, if any.
    pub fn waits_for(&self) -> Option<JobId> {
        self.first_before(|other, own| other.is_exclusive || own.is_exclusive)
    }

    pub fn begin_writing(&self) {
        let mut entries = self.entries.lock();
        let Some(index) = self.index(&entries) else { return };
        entries[index].is_writing = true;
        for other in (0..entries.len()).filter(|other| *other != index) {
            if let Ok([own, other]) = entries.get_disjoint_mut([index, other])
                && other.is_writing
                && own.machine == other.machine
                && overlap(&own.directory, &other.directory)
            {
                own.others.push(other.job);
                other.others.push(own.job);
            }
        }
    }

    /// Gives the jobs that have written to the same directory meanwhile. The claim stays, for a repair.
    pub fn end_writing(&self) -> Vec<JobId> {
        let mut entries = self.entries.lock();
        let Some(own) = self.index(&entries).map(|index| &mut entries[index]) else { return Vec::new() };
        own.is_writing = false;
        std::mem::take(&mut own.others)
    }

    /// The first job before this one in the same checkout that `is_in_the_way` of it.
    fn first_before(&self, is_in_the_way: impl Fn(&Entry, &Entry) -> bool) -> Option<JobId> {
        let entries = self.entries.lock();
        let (own, before) = entries[..=self.index(&entries)?].split_last()?;
        before
            .iter()
            .find(|other| is_in_the_way(other, own) && own.shares_checkout(other))
            .map(|other| other.job)
    }

    fn index(&self, entries: &[Entry]) -> Option<usize> {
        entries.iter().position(|entry| entry.job == self.job && Arc::ptr_eq(&entry.bell, &self.bell))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut entries = self.entries.lock();
        let Some(gone) = self.index(&entries).map(|index| entries.remove(index)) else { return };
        let waiting =
            entries.iter().filter(|other| !other.is_writing && (gone.is_exclusive || other.is_exclusive));
        waiting.filter(|other| gone.shares_checkout(other)).for_each(|other| other.bell.notify_one());
    }
}

impl Entry {
    fn of(job: &Job, bell: &Arc<Notify>) -> Self {
        let root = job.project().root;
        Self {
            bell: Arc::clone(bell),
            job: job.id,
            machine: job.order.product.machine().map(str::to_owned),
            directory: if job.authority == Authority::Full { root.clone() } else { job.source() },
            root,
            is_exclusive: job.plan.is_some(),
            is_writing: false,
            others: Vec::new(),
        }
    }

    fn shares_checkout(&self, other: &Self) -> bool {
        self.machine == other.machine && overlap(&self.root, &other.root)
    }
}

fn writes_in_place(job: &Job) -> bool {
    job.worktree.is_none() && job.effective_authority() > Authority::ReadOnly && !job.is_probe()
}

fn overlap(a: &std::path::Path, b: &std::path::Path) -> bool {
    a.starts_with(b) || b.starts_with(a)
}
