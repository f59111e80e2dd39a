//! Watches a job's settings from before its commands until after them, also past the death of its keeper.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, BufReader, Write},
    path::{Path, PathBuf},
};

use laneway_core::{JobId, model::Sandbox};

use super::{
    settings::WritablePaths,
    settings_snapshot::SettingsBefore,
    undo::{UndoResult, undo},
};
use crate::{disk::blocking, home::Home, paths::entries};

/// The settings that a job can write to, as they were before its commands ran. Dropping it undoes their changes too.
#[derive(Default)]
pub(crate) struct SettingsWatch {
    before: SettingsBefore,
    /// The file in which another keeper finds `before` if this one dies, and the lock which says that it has not.
    record: Option<(PathBuf, File)>,
}

impl SettingsWatch {
    /// Begins to watch for the job that has this `out`, and whose commands run in `sandbox`.
    pub async fn begin(home: &Home, job: JobId, out: &Path, paths: WritablePaths, sandbox: Sandbox) -> Self {
        if paths.is_empty() {
            return Self::default();
        }
        let (record, out) = (record_of(home, job), out.to_owned());
        let begin = move || {
            let mut before = SettingsBefore::note(paths, out, sandbox);
            for other in running_beside(&before, &record) {
                before.adopt(&other);
            }
            let lock = save(&before, &record)
                .inspect_err(|error| tracing::warn!(?record, %error, "cannot note settings"));
            Self { before, record: lock.ok().map(|lock| (record, lock)) }
        };
        blocking(begin).await.unwrap_or_default()
    }

    /// What the job's sandbox must keep read-only.
    pub fn frozen(&self) -> &[PathBuf] {
        &self.before.frozen
    }

    /// Undoes what has changed. The job's commands must have ended.
    pub async fn end(self) -> UndoResult {
        self.end_at(i64::MAX).await
    }

    /// Ends the watch that a dead keeper or daemon had for `job`, if there is one.
    pub async fn recover(home: &Home, job: JobId) -> UndoResult {
        let record = record_of(home, job);
        let Some((before, lock)) = load(&record, |_| true).filter(|(_, lock)| lock.try_lock().is_ok()) else {
            return UndoResult::default();
        };
        // Days may have passed since a restart of the machine, which no command of the job's has outlived.
        let booted_at =
            sysinfo::System::boot_time().unwrap_or_default().cast_signed().saturating_mul(1_000_000_000);
        let ended_at = if booted_at > before.began_at { booted_at } else { i64::MAX };
        Self { before, record: Some((record, lock)) }.end_at(ended_at).await
    }

    async fn end_at(mut self, ended_at: i64) -> UndoResult {
        if self.before.writable.is_empty() {
            return UndoResult::default();
        }
        blocking(move || self.undo(ended_at)).await.unwrap_or_default()
    }

    fn undo(&mut self, ended_at: i64) -> UndoResult {
        let before = std::mem::take(&mut self.before);
        let undone = if before.writable.is_empty() { UndoResult::default() } else { undo(&before, ended_at) };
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
    home.watches().join(home.unique_name(&job.to_string()))
}

/// Saves `before`. The writable paths come first by itself too, since most readers need no more.
fn save(before: &SettingsBefore, record: &Path) -> io::Result<File> {
    let mut file = File::create(record)?;
    file.lock_shared()?;
    let mut bytes = rmp_serde::to_vec_named(&before.writable).map_err(io::Error::other)?;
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
    let overlaps = |writable: &WritablePaths| owners.iter().any(|owner| writable.touches(owner.as_ref()));
    let others =
        entries(&record.with_file_name("")).filter(|it| it != record).filter_map(|it| load(&it, overlaps));
    let mut running: Vec<_> =
        others.filter(|(_, lock)| lock.try_lock().is_err()).map(|(before, _)| before).collect();
    running.sort_by_key(|before| std::cmp::Reverse(before.began_at));
    running
}
