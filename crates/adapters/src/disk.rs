//! File work that the adapters share: threads, atomic writes, locks and deleting.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use filetime::FileTime;
use futures_util::TryFutureExt;
use laneway_core::{Error, Result};
use serde::{Serialize, de::DeserializeOwned};

use crate::{os, paths::entries};

/// Starts the name of what is waiting to be deleted.
const DELETED: &str = ".deleted-";

/// Starts `work` that may take long, away from the thread that answers requests. The error is its panic.
pub(crate) fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> impl Future<Output = Result<T>> {
    tokio::task::spawn_blocking(work).map_err(Error::io("work on", "a job's files".as_ref()))
}

/// Runs `work` with threads of its own for its parallel iterators, so that an idle process keeps none.
pub(crate) fn in_parallel<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    match rayon::ThreadPoolBuilder::new().build() {
        Ok(threads) => threads.install(work),
        Err(_) => work(),
    }
}

/// Replaces the file at `path`, whole or not at all, and returns once that would survive a power cut.
pub(crate) fn write_atomically(path: &Path, contents: &[u8]) -> io::Result<()> {
    let directory = path.parent().ok_or(ErrorKind::InvalidInput)?;
    let mut draft = tempfile::NamedTempFile::new_in(directory)?;
    draft.write_all(contents)?;
    draft.as_file().sync_data()?;
    draft.persist(path)?;
    os::sync_directory(directory)
}

/// Writes `value` as JSON, with [`write_atomically`].
pub(crate) fn save_json(path: &Path, value: &impl Serialize) -> io::Result<()> {
    write_atomically(path, &serde_json::to_vec(value)?)
}

/// Writes `value` as JSON for the successor of a killed process. A failure is only logged.
pub(crate) fn save_json_unsynced(path: &Path, value: &impl Serialize) {
    if let Err(error) = serde_json::to_vec(value).map_err(Into::into).and_then(|json| fs::write(path, json)) {
        tracing::warn!("cannot write {}: {error}", path.display());
    }
}

pub(crate) fn load_json<T: DeserializeOwned>(path: &Path) -> io::Result<T> {
    Ok(serde_json::from_slice(&fs::read(path)?)?)
}

/// Turns the error that a file is missing into `None`.
pub(crate) fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// The file at `path`, made if need be, for locking.
pub(crate) fn open_lock(path: &Path) -> Result<File> {
    let open = || File::options().read(true).append(true).create(true).open(path);
    let file = open().or_else(|_| fs::create_dir_all(path.with_file_name("")).and_then(|()| open()));
    file.map_err(Error::io("lock", path))
}

/// Locks the file at `path` against other processes too, and blocks this thread until it can.
pub(crate) fn lock_blocking(path: &Path) -> Result<File> {
    let file = open_lock(path)?;
    file.lock().map(|()| file).map_err(Error::io("lock", path))
}

/// Locks the file at `path` against other processes too.
pub(crate) async fn lock(path: PathBuf) -> Result<File> {
    blocking(move || lock_blocking(&path)).await?
}

/// Gives those of `names` in `top` that exist the present time, so that build tools see that they have changed.
pub(crate) fn touch<P: AsRef<Path>>(top: &Path, names: impl IntoIterator<Item = P>) {
    let now = FileTime::now();
    for name in names.into_iter().filter(|name| has_plain_parents(top, name.as_ref())) {
        let _ = filetime::set_symlink_file_times(top.join(name), now, now);
    }
}

/// Waits until the clock that stamps the files in `directory` is past `time`, in nanoseconds since 1970. It is coarse,
/// so until then a file that was written at `time` could change and keep its stamp.
pub(crate) async fn wait_until_past(time: i64, directory: &Path) {
    // No file system's clock is coarser than this, and a time that is further ahead is not worth waiting for.
    const LIMIT: Duration = Duration::from_secs(2);
    let (probe, start) = (directory.join("clock"), Instant::now());
    let now = || fs::write(&probe, b" ").ok().and(os::FileStamp::at(&probe)).map(|it| it.changed_at);
    let is_near = |now: i64| now <= time && Duration::from_nanos(time.abs_diff(now)) < LIMIT;
    while now().is_some_and(is_near) && start.elapsed() < LIMIT {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}

/// Whether no link or file stands on the way from `top` to `name`. A job's commands could have put one there.
pub(crate) fn has_plain_parents(top: &Path, name: &Path) -> bool {
    let mut parents = name.ancestors().skip(1);
    parents.all(|parent| top.join(parent).symlink_metadata().map_or(true, |it| it.is_dir()))
}

/// Deletes whatever is at `path`, if anything, and follows no link.
pub(crate) fn delete(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(()),
        Ok(file) if !file.is_dir() && !file.is_symlink() => fs::remove_file(path),
        _ => fs::remove_dir_all(path)
            .or_else(|_| grant_owner_access_below(path).and_then(|()| fs::remove_dir_all(path))),
    }
}

/// Frees the name `path` at once, and deletes what had it in the background, with whatever an earlier process did
/// not get to there.
pub(crate) fn delete_later(path: &Path) -> Result<()> {
    let doomed = path.with_file_name(format!("{DELETED}{}", uuid::Uuid::new_v4().simple()));
    if_found(fs::rename(path, &doomed)).map_err(Error::io("delete", path))?;
    let is_deleted =
        |path: &PathBuf| path.file_name().unwrap_or_default().to_string_lossy().starts_with(DELETED);
    let all: Vec<_> = entries(&doomed.with_file_name("")).filter(is_deleted).collect();
    if !all.is_empty() {
        // What a failure leaves is tried again the next time.
        let _ = std::thread::Builder::new().spawn(move || all.iter().for_each(|path| drop(delete(path))));
    }
    Ok(())
}

/// Some tools, such as Go, take the write permission from the directories that they make.
fn grant_owner_access_below(directory: &Path) -> io::Result<()> {
    let metadata = directory.symlink_metadata()?;
    if !metadata.is_dir() {
        return Ok(());
    }
    os::files::grant_owner_access(directory, &metadata)?;
    fs::read_dir(directory)?.try_for_each(|entry| grant_owner_access_below(&entry?.path()))
}
