//! Notes in a job's own directory which home it belongs to, and how far its attempts have got.
//!
//! A home that was restored or copied knows nothing of what has run since, so the evidence is kept outside it.

use std::{
    fs::{File, TryLockError},
    io::{self, Read, Seek, Write},
    path::{Path, PathBuf},
};

use laneway_core::{
    Failure, FailureKind,
    model::{AttemptEnd, Ending, Progress},
};
use serde::{Deserialize, Serialize};

use super::job_directory;
use crate::home::{Home, HomeIdentity};

/// The record's name in a job's directory.
pub(crate) const FILE: &str = ".attempts";
const RECORD_BYTES: u64 = 16 << 10;

/// The right to run a job's attempt, as a lock on the job's record.
pub(super) struct Ownership {
    home: Option<HomeIdentity>,
    /// The record. A directory that cannot hold a record keeps no job from running.
    file: Option<File>,
}

/// How far a job has got. Later steps are greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct JobProgress {
    attempt: u32,
    has_ended: bool,
}

/// Why a keeper must leave a job alone.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum OwnershipConflict {
    /// Another keeper of this home is running the job, and has lost its socket for the moment.
    OtherKeeper,
    /// The job has got further than this home knows, or is running under another.
    RanElsewhere,
    /// This home is a copy of the one at this path, which would run it too.
    CopyOf(PathBuf),
}

#[derive(Serialize, Deserialize)]
struct OwnershipRecord {
    home: Option<HomeIdentity>,
    step: JobProgress,
}

/// The record of a job that has just been submitted to `home`.
pub(crate) fn first_record(home: &Home) -> Vec<u8> {
    let record = OwnershipRecord { home: home.identity(), step: JobProgress::ended(0) };
    serde_json::to_vec(&record).unwrap_or_default()
}

impl Ownership {
    /// Takes the job whose deliverables go to `out_dir`, which has got no further than `known` for all that `home`
    /// can tell.
    pub fn take(home: &Home, out_dir: &Path, known: JobProgress) -> Result<Self, OwnershipConflict> {
        let (home, file) = (home.identity(), job_directory::open_beside(out_dir, FILE.as_ref()).ok());
        let is_running = matches!(file.as_ref().map(File::try_lock), Some(Err(TryLockError::WouldBlock)));
        let ownership = Self { home, file };
        let Some(OwnershipRecord { home: owner, step }) = ownership.read() else {
            return if is_running { Err(OwnershipConflict::RanElsewhere) } else { Ok(ownership) };
        };
        match owner {
            _ if is_running && owner == ownership.home => Err(OwnershipConflict::OtherKeeper),
            _ if is_running || step > known => Err(OwnershipConflict::RanElsewhere),
            Some(owner) if ownership.home.as_ref().is_some_and(|home| home.is_other_live_home(&owner)) => {
                Err(OwnershipConflict::CopyOf(owner.path))
            }
            _ => Ok(ownership),
        }
    }

    /// Notes that the job has got to `step`. A power cut may lose that, but the home's own records outlast one.
    pub fn note(&self, step: JobProgress) {
        let write = |mut file: &File| -> io::Result<()> {
            let json = serde_json::to_vec(&OwnershipRecord { home: self.home.clone(), step })?;
            file.rewind()?;
            file.write_all(&json)?;
            file.set_len(json.len() as u64)
        };
        if let Some(Err(error)) = self.file.as_ref().map(write) {
            tracing::warn!("a copy of this home could run the job again: {error}");
        }
    }

    fn read(&self) -> Option<OwnershipRecord> {
        serde_json::from_reader(io::BufReader::new(self.file.as_ref()?.take(RECORD_BYTES))).ok()
    }
}

impl Drop for Ownership {
    fn drop(&mut self) {
        // Closing is not enough while another thread's child, which has yet to run its program, shares the file.
        if let Some(file) = &self.file {
            let _ = file.unlock();
        }
    }
}

impl JobProgress {
    pub fn begun(attempt: u32) -> Self {
        Self { attempt, has_ended: false }
    }

    pub fn ended(attempt: u32) -> Self {
        Self { attempt, has_ended: true }
    }
}

impl OwnershipConflict {
    /// Makes `end` that of an attempt which this home leaves alone.
    pub fn apply_to(&self, end: &mut AttemptEnd, out_dir: &Path) {
        let message = if let Self::CopyOf(original) = self {
            format!(
                "it belongs to the home {}, of which this one is a copy; cancel it there and resume it here to move it",
                original.display()
            )
        } else {
            end.summary.progress = Progress::Underway;
            job_directory::list_artifacts(out_dir, end);
            "it has run since this home was backed up or copied, so it is not run again; its answer is in the home \
             that ran it. Look at its files, and resume it only if work is left"
                .to_owned()
        };
        end.ending = Ending::Failed(Failure::new(FailureKind::RanElsewhere, message));
    }
}
