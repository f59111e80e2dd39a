//! What follows a turn: the answer is checked, and the job's change is recorded.

use std::{
    collections::HashSet,
    fs::File,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use futures_util::future::OptionFuture;
use laneway_core::{
    Error, Event, Result,
    base::text::listed_up_to,
    model::{Check, Evidence, Project, RecordedDiff, WorkdirResults, WorkdirSpec, check},
};

use super::{
    in_place::InPlace,
    job_workdir::JobWorkdir,
    obstacle_cause, prepare,
    protected_files::Baseline,
    python_bytecode,
    record_diff::cut_warning,
    shell::{self, CommandResult},
    worktree::WorktreeScan,
};
use crate::{
    disk::{blocking, load_json, open_lock, save_json},
    home::Home,
};

/// How many of the paths that are in no diff a message names.
const MAX_NAMED: usize = 10;
/// The longest pause before a job looks again whether another process has finished checking the same project.
const LOCK_POLL: Duration = Duration::from_millis(25);

/// Takes the events of the commands that Laneway runs for a job.
pub(crate) type EventLog<'a> = &'a mut (dyn FnMut(Event) + Send);

/// Checks and records a job's work. Either step can be left out or cut short, and `finish` works all the same.
pub(crate) struct AfterTurnWork<'a> {
    workdir: JobWorkdir<'a>,
    scan: Option<Result<WorktreeScan<'a>>>,
    /// How many commands the log has been told of.
    count: usize,
    /// Whether commands have run in the worktree since it was last read.
    is_scan_stale: bool,
    /// The file that says what the checks began with, for the keeper that takes over after a crash.
    added_list: Option<PathBuf>,
    findings: WorkdirResults,
}

impl<'a> AfterTurnWork<'a> {
    /// Reads the job's worktree as its worker left it, if it has one.
    pub(super) async fn begin(home: &'a Home, spec: &'a WorkdirSpec) -> Result<Self> {
        let workdir = JobWorkdir::of(home, spec)?;
        let scan = scan(&workdir).await;
        let (count, is_scan_stale, added_list, findings) = Default::default();
        Ok(Self { workdir, scan, count, is_scan_stale, added_list, findings })
    }

    /// Begins, with the note in `file`. If that exists, checks were cut short, and what they added is not the worker's.
    pub async fn begin_or_resume(home: &'a Home, spec: &'a WorkdirSpec, file: &Path) -> Result<Self> {
        let mut work = Self { added_list: Some(file.to_owned()), ..Self::begin(home, spec).await? };
        let Ok(added_by_worker) = load_json::<HashSet<String>>(file) else { return Ok(work) };
        if let Some(Ok(earlier)) = &work.scan {
            earlier.take_out_all_but(&added_by_worker);
            work.scan = scan(&work.workdir).await;
        }
        if let Some(baseline) = Baseline::of(&work.workdir) {
            // Anything else that it finds is found again before the checks.
            baseline.compare_after_checks().await;
        }
        Ok(work)
    }

    /// Runs the job's checks, if it has any.
    pub async fn check(&mut self, log: EventLog<'_>) {
        let spec = self.workdir.spec;
        let Some(plan) = &spec.plan else { return };
        let (baseline, mut found) = (Baseline::of(&self.workdir), Vec::new());
        if let Some(baseline) = baseline.clone() {
            log_call(log, "check", 0, &check::CheckName::Protection.to_string());
            found.push(baseline.compare().await);
            log_result(log, "check", 0, &found[0]);
        }
        // Tests that have been tampered with prove nothing.
        if found.iter().all(|evidence| evidence.passed) && !plan.checks.is_empty() {
            let _lock = wait_to_check(&spec.project).await;
            if baseline.is_some() || self.scan.is_some() {
                self.save_added_files().await;
            }
            let mut runs = self.set_up_and_check(&plan.checks, log).await;
            // The checks ran what the worker wrote, which may have done the tampering.
            if let Some(baseline) = baseline {
                found = vec![baseline.compare_after_checks().await];
            }
            found.append(&mut runs);
        }
        self.findings.evidence = found;
    }

    pub async fn record(&mut self) {
        // Checks that were cut short have left their watch running.
        self.findings.warnings.extend(self.workdir.end_watch().await);
        match self.record_diff().await {
            Ok(None) => {}
            Ok(Some(recording)) => {
                if let files @ [_, ..] = &recording.capture.unresolved[..] {
                    let text = "still there; resolve each, and remove its markers or the job's own version";
                    self.findings.evidence.push(Evidence::new("conflicts", false, text, files.join("\n")));
                }
                self.findings.warnings.extend(cut_warning(&recording));
                self.findings.recording = Some(recording);
            }
            Err(error) => self.findings.warnings.push(format!("its diff could not be recorded: {error}")),
        }
    }

    /// Gives the evidence, the diff and the warnings.
    pub fn finish(self) -> WorkdirResults {
        self.workdir.undo_tool_changes();
        self.findings
    }

    async fn save_added_files(&mut self) {
        let Some(file) = self.added_list.clone() else { return };
        let added = self.scan.iter().flatten().flat_map(WorktreeScan::added);
        let work: Vec<_> = added.map(|name| name.to_string_lossy().into_owned()).collect();
        let save = move || save_json(&file, &work).map_err(Error::io("write", &file));
        if let Err(error) = blocking(save).await.flatten() {
            tracing::warn!("after a crash, what the checks add would pass for the worker's: {error}");
        }
    }

    async fn record_diff(&mut self) -> Result<Option<RecordedDiff>> {
        self.rescan().await?;
        if let Some(scan) = self.scan.take().transpose()? {
            let names = listed_up_to(MAX_NAMED, scan.work_outside_diff().map(|name| name.display()));
            if !names.is_empty() {
                let reason = "since git ignores them, they are another repository's, or they are too large";
                self.findings.warnings.push(format!("not in the diff, {reason}: {names}"));
            }
            return scan.record().await.map(Some);
        }
        if !self.workdir.spec.records_in_place || !InPlace::has_begun(self.workdir.spec) {
            return Ok(None);
        }
        let (recording, warnings) = InPlace::open(&self.workdir).await?.record().await?;
        self.findings.warnings.extend(warnings);
        Ok(Some(recording))
    }

    async fn set_up_and_check(&mut self, checks: &[Check], log: EventLog<'_>) -> Vec<Evidence> {
        match prepare::set_up(&mut self.workdir, log).await {
            Ok(false) => {}
            Ok(true) => self.scan = scan(&self.workdir).await,
            Err(failure) => {
                let setup = Evidence::new("setup", false, "", "");
                return vec![setup.blocked(failure.message, "Mend that, in the worktree or in the config.")];
            }
        }
        let runs = self.run_checks_watched(checks, log).await;
        // The verdict must be about the files that are recorded, and a formatter or a person may have changed them.
        if self.rescan().await == Ok(true) { self.run_checks_watched(checks, log).await } else { runs }
    }

    async fn run_checks_watched(&mut self, checks: &[Check], log: EventLog<'_>) -> Vec<Evidence> {
        self.workdir.begin_watch().await;
        let found = self.run_checks(checks, log).await;
        self.findings.warnings.extend(self.workdir.end_watch().await);
        found
    }

    /// Runs `checks` on the work as it would be in the checkout. If one fails, and the worktree has changes that no
    /// diff holds, it runs with those too, to tell whether the work is wrong or only incomplete.
    async fn run_checks(&mut self, checks: &[Check], log: EventLog<'_>) -> Vec<Evidence> {
        let Self { workdir, scan, count, is_scan_stale, .. } = self;
        let scan = scan.as_ref().and_then(|scan| scan.as_ref().ok());
        *is_scan_stale = true;
        python_bytecode::delete_stale(workdir, scan).await;
        let aside = match OptionFuture::from(scan.map(|it| it.set_aside(workdir.setup().is_some()))).await {
            Some(Err(error)) => {
                return vec![Evidence::new("worktree", false, "", "").blocked_by_machine(error)];
            }
            aside => aside.and_then(Result::ok).flatten(),
        };
        let mut run = async |check: &Check, note: &str| {
            *count += 1;
            log_call(log, "check", *count, &format!("{}{note}", check.command));
            let run = shell::run(workdir, check, workdir.spec.authority).await;
            log_result(log, "check", *count, &run.evidence);
            run
        };
        let mut runs = Vec::new();
        for check in checks {
            runs.push(run(check, "").await);
        }
        let unapplied =
            aside.map(|aside| listed_up_to(MAX_NAMED, aside.names.iter().map(|name| name.display())));

        // A check must not pass the second time for what it has written itself. A failure here shows again in `rescan`.
        let runs_again = unapplied.is_some() && runs.iter().any(|run| !run.evidence.passed);
        if let Some(scan) = scan.filter(|_| runs_again) {
            let _ = scan.take_out_newer().await;
        }

        let mut found = Vec::new();
        for (check, CommandResult { evidence, obstacles }) in checks.iter().zip(runs) {
            if let Some(names) = unapplied.as_ref().filter(|_| !evidence.passed)
                && run(check, " (with the changes that are in no diff)").await.evidence.passed
            {
                let outcome = format!("passes only with changes that are in no diff: {names}");
                let remedy = "Make those changes in the checkout too, or have the check build and install what it needs.";
                found.push(Evidence { outcome, remedy: Some(remedy.into()), ..evidence });
            } else if let Some(obstacle) =
                obstacle_cause::first_not_caused_by_work(workdir, scan, check, &obstacles).await
            {
                let remedy = obstacle.remedy(&workdir.spec.project, workdir.slot.is_some());
                found.push(evidence.blocked(obstacle, remedy));
            } else {
                found.push(evidence);
            }
        }
        found
    }

    /// Reads the worktree again if commands have run there, and says whether that has changed the work.
    async fn rescan(&mut self) -> Result<bool> {
        let (Some(Ok(scan)), true) = (&mut self.scan, self.is_scan_stale) else { return Ok(false) };
        let has_changed = scan.rescan().await?;
        self.is_scan_stale = false;
        self.findings.is_rewritten |= has_changed;
        Ok(has_changed)
    }
}

/// Reads the worktree of `workdir`, if it has one.
async fn scan<'a>(workdir: &JobWorkdir<'a>) -> Option<Result<WorktreeScan<'a>>> {
    let JobWorkdir { home, spec, .. } = *workdir;
    let worktree = spec.worktree.as_ref()?;
    let taken = WorktreeScan::read(home, worktree, &spec.env.vars).await.transpose();
    Some(taken.unwrap_or_else(|| Err(Error::io("open", &worktree.path)("it is gone"))))
}

/// Waits until few enough other jobs are checking `project`, since checks may share a port or a test database.
/// A data directory that cannot be locked keeps no check from running.
pub(super) async fn wait_to_check(project: &Project) -> Option<File> {
    let count = project.repo.as_ref().and_then(|repo| repo.parallel_checks).unwrap_or(1);
    let locks = (1..=count).map(|number| open_lock(&project.data_dir.join(format!("checks.{number}.lock"))));
    let mut locks = locks.collect::<Result<Vec<_>, _>>().ok()?;
    let start = Instant::now();
    loop {
        let is_ours = |lock: &File| !matches!(lock.try_lock(), Err(std::fs::TryLockError::WouldBlock));
        if let Some(index) = locks.iter().position(is_ours) {
            return Some(locks.swap_remove(index));
        }
        // A short check is not followed by a long pause.
        tokio::time::sleep((start.elapsed() / 8).clamp(Duration::from_millis(1), LOCK_POLL)).await;
    }
}

pub(super) fn log_call(log: EventLog<'_>, tool: &str, number: usize, input: &str) {
    log(Event::ToolCall { id: format!("{tool}-{number}"), name: tool.into(), input: input.into() });
}

pub(super) fn log_result(log: EventLog<'_>, tool: &str, number: usize, evidence: &Evidence) {
    let Evidence { passed, outcome, output, .. } = evidence;
    let (id, output) = (format!("{tool}-{number}"), format!("{outcome}\n{output}"));
    log(Event::ToolResult { id, output, failed: !passed });
}
