//! Undoes the changes to hooks and settings that no sandbox could prevent.
//!
//! Nothing says who made such a change. It stays if a sandbox would have stopped the job from making it, if git brought
//! it with somebody else's commit, or if it is newer than a restart of the machine. Any other is undone, and what it
//! wrote is kept in the job's directory.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use laneway_core::{
    base::text,
    model::{CheckPlan, Evidence},
};

use super::{
    files::{self, FileContent},
    git_config,
    reflog::Reflog,
    settings::{LinkPolicy, SettingKind, SettingsPath, is_in_git_directory},
    settings_snapshot::{STASH, SettingsBefore, is_huskys_own},
};
use crate::{keeper::job_directory, os::FileStamp, toolchains::read_text};

/// The directory in a job's that keeps what was undone.
const UNDONE_DIR: &str = "undone";
/// How many files a warning names.
const MAX_NAMED: usize = 5;

/// What came of a watch.
#[derive(Default)]
pub(crate) struct UndoResult {
    pub warnings: Vec<String>,
    /// The files in the job's directory that were put back, and that may have been a part of the work.
    files: Vec<PathBuf>,
}

impl UndoResult {
    /// Takes the blame off the work for each check of `plan` that may have failed for the lack of a file that was
    /// undone.
    pub fn block_affected_checks(&self, plan: Option<&CheckPlan>, evidence: &mut [Evidence]) {
        for failed in evidence.iter_mut().filter(|it| it.refutes()) {
            let mut checks = plan.iter().flat_map(|plan| &plan.checks);
            let Some(check) = checks.find(|it| failed.name == (&it.name).into()) else { continue };
            // One further down is most likely a test's data, which a failure need not name.
            let is_needed = |file: &&PathBuf| {
                let name = file.file_name().unwrap_or_default().to_string_lossy();
                !file.to_string_lossy().starts_with('.')
                    || check.command.contains(&*name)
                    || failed.output.contains(&*name)
            };
            if let Some(file) = self.files.iter().find(is_needed) {
                let name = text::shell_word(&file.to_string_lossy());
                *failed = failed.clone().blocked(
                    format!("it may need the change to {name}, which was undone"),
                    format!("If that is a part of the work, run the task again with --allow-write {name}"),
                );
            }
        }
    }
}

/// Puts back what has changed since `before`. The job's commands cannot have run after `ended_at`.
pub(super) fn undo(before: &SettingsBefore, ended_at: i64) -> UndoResult {
    let (missing, undone, committed, problems) = Default::default();
    let reflog = Reflog::new(&before.writable.env, before.began_at);
    let mut undoing = Undoer { before, reflog, ended_at, missing, undone, committed, problems };
    before.settings.iter().for_each(|setting| undoing.undo(setting));
    // Git can be asked for its index only now that its config is the user's again.
    let mut found = before.writable.nested(LinkPolicy::Stop);
    if FileStamp::at(&before.writable.in_git("index")) != before.index {
        found.extend(before.writable.of_submodules());
    }
    found.difference(&before.settings).for_each(|setting| undoing.undo(setting));
    undoing.finish()
}

struct Undoer<'a> {
    before: &'a SettingsBefore,
    reflog: Reflog<'a>,
    ended_at: i64,
    missing: files::MissingPaths,
    undone: BTreeSet<PathBuf>,
    /// What has changed and stays, since it came with a commit.
    committed: BTreeSet<PathBuf>,
    problems: Vec<String>,
}

impl Undoer<'_> {
    fn undo(&mut self, setting: &SettingsPath) {
        let before = self.before;
        if before.was_read_only(&setting.path) {
            return;
        }
        let mut now = files::list(setting, &mut self.missing);
        now.retain(|path, file| {
            let is_jobs_change = !self.undone.contains(path)
                && before.has_changed(setting, path, file)
                && !self.accept(path, Some(&FileContent::of(path, file)));
            if is_jobs_change {
                self.mark_undone(path, self.move_to_job_dir(setting, path, file));
            }
            !is_jobs_change
        });
        // A project or repository that is gone needs no settings.
        if setting.owner.symlink_metadata().is_ok_and(|it| it.is_dir()) {
            for (path, was) in before.below(&setting.path).filter(|(path, _)| !now.contains_key(*path)) {
                // Git takes a submodule or a worktree away by removing its pointer.
                if self.undone.contains(path)
                    || (setting.kind != SettingKind::GitPointer && !self.accept(path, None))
                {
                    self.mark_undone(path, was.content.write(path));
                }
            }
        }
    }

    /// Accepts the change that has left `path` with the content `now`, or has removed it, if it is somebody else's.
    /// Says whether it did.
    fn accept(&mut self, path: &Path, now: Option<&FileContent>) -> bool {
        let is_later =
            path.ancestors().find_map(FileStamp::at).is_some_and(|it| it.changed_at > self.ended_at);
        if is_later || self.before.was_read_only(path) {
            return true;
        }
        let was = self.before.below(path).next().map(|(_, noted)| &noted.content);
        let is_committed = self.reflog.git_changed(path, was, now);
        if is_committed {
            self.committed.insert(path.to_owned());
        }
        is_committed
    }

    /// Moves a file to the job's directory, under a name which no program takes for a setting. A config of git's
    /// keeps the entries that run nothing.
    fn move_to_job_dir(&self, setting: &SettingsPath, path: &Path, file: &fs::Metadata) -> io::Result<()> {
        let name = path.to_string_lossy().replace(['/', '\\', ':'], "%");
        let name = format!("{}{}", FileStamp::of(file).changed_at, text::tail(&name, 200));
        let keep = || {
            let mut copy = job_directory::create_beside(&self.before.out_dir, &self.undone_dir().join(name))?;
            if file.is_symlink() {
                return writeln!(copy, "A link to {}", fs::read_link(path)?.display());
            }
            io::copy(&mut File::open(path)?, &mut copy).and_then(|_| copy.sync_all())
        };
        let harmless = FileContent::of(path, file).with_text(git_config::without_commands);
        files::grant_access_to_parent(path);
        keep()
            .and_then(|()| fs::remove_file(path))
            .or_else(|_| fs::rename(path, path.with_added_extension(UNDONE_DIR)))?;
        let harmless = harmless.filter(|_| setting.kind == SettingKind::GitConfig);
        harmless.map_or(Ok(()), |content| content.write(path))
    }

    fn undone_dir(&self) -> PathBuf {
        self.before.out_dir.with_file_name(UNDONE_DIR)
    }

    fn mark_undone(&mut self, path: &Path, outcome: io::Result<()>) {
        self.undone.insert(path.to_owned());
        if let Err(error) = outcome {
            self.problems
                .push(format!("{} could not be put back as it was: {error}; look at it", path.display()));
        }
    }

    fn finish(mut self) -> UndoResult {
        let SettingsBefore { writable, stash, frozen, .. } = self.before;
        let named =
            |paths: &BTreeSet<PathBuf>| text::listed_up_to(MAX_NAMED, paths.iter().map(|it| it.display()));
        self.undone.retain(|path| !writable.is_worktrees_pointer(path));
        let mut warnings = Vec::new();
        if !self.undone.is_empty() {
            warnings.push(format!(
                "a change to hooks or settings that your git or agent would run was undone. What was written is kept \
                 in {}; if it is yours, copy it back. To let a job change such a file, name it with --allow-write",
                self.undone_dir().display()
            ));
            // A long warning is cut, so the names have one of their own.
            warnings.push(format!("undone: {}", named(&self.undone)));
        }
        if !self.committed.is_empty() {
            let names = named(&self.committed);
            warnings
                .push(format!("git changed hooks or settings to what a commit has, and they stay: {names}"));
        }
        // `git stash` stops halfway at a changed file that is read-only, and `git stash pop` then refuses.
        let now = read_text(&writable.in_git(STASH));
        if !frozen.is_empty() && !now.is_empty() && now != *stash {
            let text =
                "git's stash has a new entry, which may hold uncommitted work of yours; see `git stash list`";
            warnings.push(text.into());
        }
        warnings.append(&mut self.problems);
        let inside = self.undone.iter().filter_map(|path| path.strip_prefix(&writable.cwd).ok());
        let files = inside.filter(|path| !is_in_git_directory(path) && !is_huskys_own(path));
        UndoResult { warnings, files: files.map(Path::to_owned).collect() }
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use laneway_core::model::{Sandbox, Vars};

    use super::*;
    use crate::guards::WritablePaths;

    #[test]
    fn what_was_changed_after_the_job_must_have_ended_stays() {
        let directory = tempfile::tempdir().unwrap();
        let top = dunce::canonicalize(directory.path()).unwrap();
        let (project, out) = (top.join("project"), top.join("lane/jobs/ext-1/out"));
        let [added, deleted, users] = [".mcp.json", ".aider.conf.yml", ".husky"].map(|it| project.join(it));
        fs::create_dir(&project).and_then(|()| fs::write(&deleted, "old")).unwrap();
        let writable = WritablePaths::new(&project, std::slice::from_ref(&project), None, &Vars::default());
        let before = SettingsBefore::note(writable, out, Sandbox::Nothing);

        fs::write(&added, "new").unwrap();
        let ended_at = FileStamp::at(&added).unwrap().changed_at;
        // A file's times move in ticks.
        while FileStamp::at(&users).is_none_or(|it| it.changed_at == ended_at) {
            fs::write(&users, "mine").unwrap();
        }
        fs::remove_file(&deleted).unwrap();
        undo(&before, ended_at);
        assert_eq!([added, deleted, users].map(|it| it.exists()), [false, false, true]);
    }
}
