//! Watches a job's settings from before its commands until after them, also past the death of its keeper.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, BufReader, Write},
    path::{Path, PathBuf},
};

use laneway_core::{JobId, base::id::fingerprint};

use super::{
    before::{Protection, SettingsBefore},
    settings::WritablePaths,
    undo::{Undone, undo},
};
use crate::{home::Home, paths::entries};

/// The settings within a job's reach, as they were before its commands ran. Dropping it undoes their changes too.
#[derive(Default)]
pub(crate) struct SettingsWatch {
    before: SettingsBefore,
    /// The file in which another keeper finds `before` if this one dies, and the lock which says that it has not.
    record: Option<(PathBuf, File)>,
}

impl SettingsWatch {
    /// Begins to watch for the job that has this `out_dir`.
    pub async fn begin(
        home: &Home,
        job: JobId,
        out_dir: &Path,
        reach: WritablePaths,
        hold: Protection,
    ) -> Self {
        if reach.is_empty() {
            return Self::default();
        }
        let (record, out_dir) = (record_of(home, job), out_dir.to_owned());
        let begin = move || {
            let mut before = SettingsBefore::note(reach, out_dir, hold);
            for other in running_beside(&before, &record) {
                before.adopt(&other);
            }
            let lock = save(&before, &record)
                .inspect_err(|error| tracing::warn!(?record, %error, "cannot note settings"));
            Self { before, record: lock.ok().map(|lock| (record, lock)) }
        };
        tokio::task::spawn_blocking(begin).await.unwrap_or_default()
    }

    /// What the job's sandbox must keep read-only.
    pub fn frozen(&self) -> &[PathBuf] {
        &self.before.frozen
    }

    /// Undoes what has changed. The job's commands must have ended.
    pub async fn end(self) -> Undone {
        self.end_at(i64::MAX).await
    }

    /// Ends the watch that a dead keeper or daemon had for `job`, if there is one.
    pub async fn recover(home: &Home, job: JobId) -> Undone {
        let record = record_of(home, job);
        let Some((before, lock)) = load(&record, |_| true).filter(|(_, lock)| lock.try_lock().is_ok()) else {
            return Undone::default();
        };
        // Days may have passed since a restart of the machine, which no command of the job's has outlived.
        let booted_at =
            sysinfo::System::boot_time().unwrap_or_default().cast_signed().saturating_mul(1_000_000_000);
        let ended_at = if booted_at > before.began_at { booted_at } else { i64::MAX };
        Self { before, record: Some((record, lock)) }.end_at(ended_at).await
    }

    async fn end_at(mut self, ended_at: i64) -> Undone {
        if self.before.reach.is_empty() {
            return Undone::default();
        }
        tokio::task::spawn_blocking(move || self.undo(ended_at)).await.unwrap_or_default()
    }

    fn undo(&mut self, ended_at: i64) -> Undone {
        let before = std::mem::take(&mut self.before);
        let undone = if before.reach.is_empty() { Undone::default() } else { undo(&before, ended_at) };
        if let Some((record, _lock)) = self.record.take() {
            let _ = fs::remove_file(record);
        }
        undone
    }
}

impl Drop for SettingsWatch {
    fn drop(&mut self) {
        self.undo(i64::MAX).warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    }
}

fn record_of(home: &Home, job: JobId) -> PathBuf {
    home.watches().join(fingerprint([&*home.path().to_string_lossy(), &job.to_string()]))
}

/// The reach comes first by itself too, since most readers need no more.
fn save(before: &SettingsBefore, record: &Path) -> io::Result<File> {
    let mut file = File::create(record)?;
    file.lock_shared()?;
    let mut bytes = rmp_serde::to_vec_named(&before.reach).map_err(io::Error::other)?;
    rmp_serde::encode::write_named(&mut bytes, before).map_err(io::Error::other)?;
    file.write_all(&bytes)?;
    Ok(file)
}

fn load(record: &Path, is_wanted: impl Fn(&WritablePaths) -> bool) -> Option<(SettingsBefore, File)> {
    let mut reader = BufReader::new(File::open(record).ok()?);
    rmp_serde::from_read(&mut reader).ok().filter(is_wanted)?;
    Some((rmp_serde::from_read(&mut reader).ok()?, reader.into_inner()))
}

/// What the other running jobs that can change a setting of `ours` have noted, the oldest last.
fn running_beside(ours: &SettingsBefore, record: &Path) -> Vec<SettingsBefore> {
    let owners: BTreeSet<_> = ours.settings.iter().map(|setting| setting.owner.as_os_str()).collect();
    let overlaps = |reach: &WritablePaths| owners.iter().any(|owner| reach.touches(owner.as_ref()));
    let others =
        entries(&record.with_file_name("")).filter(|it| it != record).filter_map(|it| load(&it, overlaps));
    let mut running: Vec<_> =
        others.filter(|(_, lock)| lock.try_lock().is_err()).map(|(before, _)| before).collect();
    running.sort_by_key(|before| std::cmp::Reverse(before.began_at));
    running
}
