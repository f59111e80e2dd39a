//! Makes sled's files anew from all that is intact, and keeps the damaged ones.
//!
//! Nothing is taken away before the new files and the kept ones are on disk, so a crash only repeats a repair.

use std::{
    fs, io,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use futures_util::FutureExt;
use laneway_core::{
    StoreResult,
    model::{Losses, Repair},
    ports::{Direction, Store},
    records::Records,
};

use super::{
    COMMIT_KEY, SLED, StoreContents,
    copy::{CLOSED, COPY, CopyContents},
    database::{Database, Rows, Writes},
    error::DbError,
    sled_log::SledLog,
    sled_pages, write_synced,
};
use crate::{
    disk::{if_found, load_json},
    now, os,
    paths::{dir_entries, entries},
};

/// sled's new directory while it is written, and once it is whole.
const DRAFT: &str = "sled.draft";
const READY: &str = "sled.ready";
/// Holds a directory for each repair, with the damaged files and a report.
const DAMAGED: &str = "damaged";
const REPORT: &str = "report.json";

/// Repairs the store in `directory`. `last_commit` is the last one that was acknowledged, if that is known.
pub(super) fn repair(directory: &Path, cause: String, last_commit: Option<u64>) -> Result<(), DbError> {
    let (contents, is_complete) = salvage_records(directory, last_commit)?;
    let draft = directory.join(DRAFT);
    if_found(fs::remove_dir_all(&draft))?;
    let repaired = rebuild(directory, contents, is_complete).and_then(|losses| {
        let repair = keep_damaged_files(directory, cause, losses)?;
        fs::rename(&draft, directory.join(READY))?;
        tracing::error!("{repair}");
        Ok(finish(directory)?)
    });
    // It may be what has filled the disk.
    let _ = fs::remove_dir_all(&draft);
    repaired
}

/// Puts a repair's new files in the place of the damaged ones, if there are any.
pub(super) fn finish(directory: &Path) -> io::Result<()> {
    if !directory.join(READY).exists() {
        return Ok(());
    }
    os::sync_directory(directory)?;
    if_found(fs::remove_dir_all(directory.join(SLED)))?;
    if_found(fs::remove_file(directory.join(COPY)))?;
    if_found(fs::remove_file(directory.join(CLOSED)))?;
    fs::rename(directory.join(READY), directory.join(SLED))
}

/// The repairs whose damaged files are still kept, oldest first.
pub(super) fn reports(directory: &Path) -> Vec<Repair> {
    let read = |kept: PathBuf| {
        let repair = load_json(&kept.join(REPORT)).ok()?;
        // The home may have been moved since.
        Some(Repair { kept, ..repair })
    };
    let mut repairs: Vec<_> = entries(&directory.join(DAMAGED)).filter_map(read).collect();
    repairs.sort_unstable_by_key(|repair| repair.at);
    repairs
}

/// The newest intact version of each record, and whether that is certain to be all that was acknowledged.
fn salvage_records(directory: &Path, last_commit: Option<u64>) -> io::Result<(StoreContents, bool)> {
    let (log, copied) = (SledLog::open(&directory.join(SLED))?, CopyContents::read(directory)?);
    let in_log = log.salvage(0, sled_pages::commit_in)?.into_iter().max();
    let is_complete = copied.is_whole && Some(copied.commit) == last_commit.or(in_log);
    let is_copy_newer = copied.commit >= in_log.unwrap_or(1);
    if is_complete || (copied.is_whole && is_copy_newer) {
        return Ok((copied.contents, is_complete));
    }
    let none = StoreContents::new();
    let (mut contents, newer) = if is_copy_newer { (none, copied.contents) } else { (copied.contents, none) };
    sled_pages::replay(&log.salvage(0, |message| Some(message.to_vec()))?, &mut contents);
    contents.extend(newer);
    contents.remove(COMMIT_KEY);
    Ok((contents, false))
}

fn rebuild(directory: &Path, contents: StoreContents, is_complete: bool) -> Result<Option<Losses>, DbError> {
    let database = Database::open(directory, DRAFT)?;
    database.fill(contents)?;
    if is_complete {
        return Ok(None);
    }
    let records = Records::new(Arc::new(DraftStore(database)));
    let Some(losses) = records.rebuild().now_or_never() else {
        unreachable!("a draft's commit does not wait")
    };
    Ok(Some(losses?))
}

fn keep_damaged_files(directory: &Path, cause: String, losses: Option<Losses>) -> io::Result<Repair> {
    let (at, all_kept) = (now(), directory.join(DAMAGED));
    let kept = all_kept.join(format!("{}-{}", at.day(), at.0));
    fs::create_dir_all(kept.join(SLED))?;
    let of_sled = dir_entries(&directory.join(SLED));
    let names =
        of_sled.map(|entry| Path::new(SLED).join(entry.file_name())).chain([COPY.into(), CLOSED.into()]);
    for (from, to) in names.map(|name| (directory.join(&name), kept.join(&name))) {
        // A link takes no space, but not every file system has them.
        if from.is_file() && fs::hard_link(&from, &to).is_err() {
            fs::copy(&from, &to)?;
            fs::File::options().write(true).open(&to)?.sync_all()?;
        }
    }
    let repair = Repair { at, cause, kept: kept.clone(), losses };
    write_synced(&kept.join(REPORT), &serde_json::to_vec_pretty(&repair)?)?;
    [&kept.join(SLED), &kept, &all_kept, directory].into_iter().try_for_each(os::sync_directory)?;
    Ok(repair)
}

/// The new database, while only the repair has it.
struct DraftStore(Database);

#[async_trait]
impl Store for DraftStore {
    fn get(&self, key: &str) -> StoreResult<Option<Vec<u8>>> {
        Ok(self.0.get(key)?)
    }

    fn scan(&self, keys: Range<&str>, direction: Direction, limit: usize) -> StoreResult<Rows> {
        Ok(self.0.scan(keys, direction, limit)?)
    }

    async fn commit(&self, writes: Writes) -> StoreResult<()> {
        Ok(self.0.commit(&writes.into_iter().collect(), None)?)
    }
}
