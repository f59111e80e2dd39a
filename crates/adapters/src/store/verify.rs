//! Looks for damage that sled would pass over or make worse, before sled opens its files.
//!
//! As a rule this reads only the end of the log, which sled is about to read anyway. Damage before that is safe from
//! sled, which reports it when a record there is read.

use std::path::Path;

use super::{
    COMMIT_KEY, FIRST_COMMIT, SLED, StoreContents,
    copy::{CLOSED, COPY, CommitHeader, CopyContents},
    error::DbError,
    sled_log::{BATCH, LogMessage, SledLog},
    sled_pages,
};

/// Fails if sled would lose what was acknowledged. A commit that a crash has torn was not. Gives the number of a
/// commit that sled must have.
pub(super) fn verify(directory: &Path) -> Result<u64, DbError> {
    let [copy, closed] = [COPY, CLOSED].map(|name| CommitHeader::read_last(&directory.join(name)));
    let acknowledged = copy.iter().chain(&closed).map(|header| header.commit).max().unwrap_or(0);
    let log = SledLog::open(&directory.join(SLED))?;
    let mut commits = log.simulate_recovery(log.snapshot, sled_pages::commit_in)?;
    if commits.picked.is_empty() {
        commits = log.simulate_recovery(0, sled_pages::commit_in)?;
    }
    let commit = commits.picked.pop().unwrap_or(FIRST_COMMIT);
    if commit < acknowledged || commits.end < log.snapshot {
        return Err(DbError::Corrupt("sled/db is missing, or cannot be read to its end".into()));
    }
    let has_lost_records = match copy.filter(|copy| copy.commit == commit) {
        Some(copy) if log.len >= copy.log_bytes && !commits.has_holes => false,
        // sled shortens its file by itself too, and a crash can leave holes in what it no longer needs.
        Some(_) => differs_from_copy(directory, &log)?,
        None => drops_commits(&log, if commits.has_holes { log.snapshot } else { commits.end })?,
    };
    if has_lost_records {
        return Err(DbError::Corrupt("a part of sled/db cannot be read".into()));
    }
    Ok(acknowledged)
}

fn differs_from_copy(directory: &Path, log: &SledLog) -> Result<bool, DbError> {
    let copied = CopyContents::read(directory)?;
    if !copied.is_whole {
        return drops_commits(log, log.snapshot);
    }
    let mut contents = StoreContents::new();
    sled_pages::replay(&log.simulate_recovery(0, |message| Some(message.to_vec()))?.picked, &mut contents);
    contents.remove(COMMIT_KEY);
    Ok(contents != copied.contents)
}

/// Whether sled would drop more commits after the position `from` than a crash explains. A commit begins only once
/// the one before it is on disk, so a crash tears one at most.
fn drops_commits(log: &SledLog, from: u64) -> Result<bool, DbError> {
    let batch =
        |message: LogMessage<&[u8]>| (message.kind == BATCH && message.position >= from).then_some(());
    let intact = log.salvage(from, batch)?.len();
    Ok(intact > 1 && intact > log.simulate_recovery(from, batch)?.picked.len() + 1)
}
