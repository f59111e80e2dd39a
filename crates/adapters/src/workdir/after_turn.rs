//! What follows a turn: the answer is checked, and the job's change is recorded.

use std::{
    collections::HashSet,
    fs::File,
    path::{Path, PathBuf},
    time::Duration,
};

use futures_util::future::OptionFuture;
use laneway_core::{
    Error, Event,
    base::text::listed,
    model::{
        changes::RecordedDiff,
        check::{self, Check, Evidence},
        project::Project,
        workdir::{WorkdirResults, WorkdirSpec},
    },
};

use super::{
    blame, blocking, bytecode,
    command_env::CommandEnv,
    in_place::InPlace,
    open_lock, prepare,
    protect::Baseline,
    record::cut_warning,
    shell::{self, Run},
    worktree::Survey,
};
use crate::{files, home::Home};

/// How many of the paths that are in no diff a message names.
const NAMED: usize = 10;
/// How often a job looks whether another process has finished checking the same project.
const TURN_POLL: Duration = Duration::from_millis(25);

/// Is told of each step.
pub(crate) type Log<'a> = &'a mut (dyn FnMut(Event) + Send);

/// One look at a job's work. Its checks and its recording can be left out or cut short, and it can be finished all the same.
pub(crate) struct AfterTurnWork<'a> {
    place: CommandEnv<'a>,
    survey: Option<Result<Survey<'a>, Error>>,
    /// How many commands the log has been told of.
    count: usize,
    /// Whether commands have run in the worktree since it was last read.
    is_untidy: bool,
    /// The file that says what the checks began with, for a work after the turn that takes over after a crash.
    note: Option<PathBuf>,
    findings: WorkdirResults,
}

impl<'a> AfterTurnWork<'a> {
    /// Reads the job's worktree as its worker left it, if it has one.
    pub(super) async fn begin(home: &'a Home, workdir_spec: &'a WorkdirSpec) -> Result<Self, Error> {
        let place = CommandEnv::of(home, workdir_spec)?;
        let survey = survey(&place).await;
        Ok(Self {
            place,
            survey,
            count: 0,
            is_untidy: false,
            note: None,
            findings: WorkdirResults::default(),
        })
    }

    /// Has it keep its note in `file`. If that exists, checks were cut short, and what they added is not the worker's.
    pub(super) async fn noting_in(mut self, file: &Path) -> Self {
        self.note = Some(file.to_owned());
        let Ok(work) = files::load::<HashSet<String>>(file) else { return self };
        if let Some(Ok(earlier)) = &self.survey {
            earlier.take_out_all_but(&work);
            self.survey = survey(&self.place).await;
        }
        if let Some(baseline) = Baseline::of(self.place.home, self.place.workdir_spec, &self.place.cwd) {
            // Anything else that it finds is found again before the checks.
            baseline.compare_after_checks().await;
        }
        self
    }

    /// Runs the job's checks, if it has any.
    pub async fn check(&mut self, log: Log<'_>) {
        let CommandEnv { home, workdir_spec, .. } = self.place;
        let Some(plan) = &workdir_spec.plan else { return };
        let (baseline, mut found) = (Baseline::of(home, workdir_spec, &self.place.cwd), Vec::new());
        if let Some(baseline) = baseline.clone() {
            log_call(log, "check", 0, &check::CheckName::Protection.to_string());
            found.push(baseline.compare().await);
            log_result(log, "check", 0, &found[0]);
        }
        // Tests that have been tampered with prove nothing.
        if found.iter().all(|evidence| evidence.passed) && !plan.checks.is_empty() {
            let _turn = take_turn(&workdir_spec.project).await;
            if baseline.is_some() || self.survey.is_some() {
                self.save_note().await;
            }
            let mut runs = self.run_commands(&plan.checks, log).await;
            // The checks ran what the worker wrote, which may have done the tampering.
            if let Some(baseline) = baseline {
                found = vec![baseline.compare_after_checks().await];
            }
            found.append(&mut runs);
        }
        self.findings.evidence = found;
    }

    /// Records the job's change.
    pub async fn record(&mut self) {
        // Checks that were cut short have left their watch running.
        self.findings.warnings.extend(self.place.end_watch().await);
        match self.take_recording().await {
            Ok(None) => {}
            Ok(Some(recording)) => {
                if let files @ [_, ..] = &recording.capture.unresolved[..] {
                    let outcome =
                        "still there; resolve each, and remove its markers or the job's own version";
                    self.findings.evidence.push(Evidence::new("conflicts", false, outcome, files.join("\n")));
                }
                self.findings.warnings.extend(cut_warning(&recording));
                self.findings.recording = Some(recording);
            }
            Err(error) => self.findings.warnings.push(format!("its diff could not be recorded: {error}")),
        }
    }

    /// Gives what it has found.
    pub fn finish(self) -> WorkdirResults {
        self.place.restore();
        self.findings
    }

    async fn save_note(&mut self) {
        let Some(file) = self.note.clone() else { return };
        let work: Vec<_> = self
            .survey
            .iter()
            .flatten()
            .flat_map(Survey::added)
            .map(|it| it.to_string_lossy().into_owned())
            .collect();
        let save = move || files::save_synced(&file, &work).map_err(Error::io("write", &file));
        if let Err(error) = blocking(save).await {
            tracing::warn!("after a crash, what the checks add would pass for the worker's: {error}");
        }
    }

    async fn take_recording(&mut self) -> Result<Option<RecordedDiff>, Error> {
        self.tidy().await?;
        if let Some(survey) = self.survey.take().transpose()? {
            let names = listed(survey.stray_work().take(NAMED).map(|name| name.display()));
            if !names.is_empty() {
                let reason = "since git ignores them, they are another repository's, or they are too large";
                self.findings.warnings.push(format!("not in the diff, {reason}: {names}"));
            }
            return survey.record().await.map(Some);
        }
        if !self.place.workdir_spec.records_in_place || !InPlace::has_begun(self.place.workdir_spec) {
            return Ok(None);
        }
        let (recording, warnings) = InPlace::open(&self.place).await?.record().await?;
        self.findings.warnings.extend(warnings);
        Ok(Some(recording))
    }

    async fn run_commands(&mut self, checks: &[Check], log: Log<'_>) -> Vec<Evidence> {
        match prepare::set_up(&mut self.place, log).await {
            Ok(false) => {}
            Ok(true) => self.survey = survey(&self.place).await,
            Err(failure) => {
                let setup = Evidence::new("setup", false, "", "");
                return vec![setup.blocked(failure.message, "Mend that, in the worktree or in the config.")];
            }
        }
        let runs = self.judge_watched(checks, log).await;
        // The verdict must be about the files that are recorded, and a formatter or a person may have changed them.
        if self.tidy().await == Ok(true) { self.judge_watched(checks, log).await } else { runs }
    }

    async fn judge_watched(&mut self, checks: &[Check], log: Log<'_>) -> Vec<Evidence> {
        self.place.begin_watch().await;
        let found = self.judge(checks, log).await;
        self.findings.warnings.extend(self.place.end_watch().await);
        found
    }

    /// Runs `checks` on the work as it would be in the checkout. If one fails, and the worktree has changes that no
    /// diff holds, it runs with those too, to tell whether the work is wrong or only incomplete.
    async fn judge(&mut self, checks: &[Check], log: Log<'_>) -> Vec<Evidence> {
        let Self { place, survey, count, is_untidy, .. } = self;
        let survey = survey.as_ref().and_then(|survey| survey.as_ref().ok());
        *is_untidy = true;
        bytecode::forget(place, survey).await;
        let aside = match OptionFuture::from(survey.map(|it| it.set_aside(place.setup().is_some()))).await {
            Some(Err(error)) => {
                return vec![Evidence::new("worktree", false, "", "").blocked_by_machine(error)];
            }
            Some(Ok(aside)) => aside,
            None => None,
        };
        let mut run = async |check: &Check, note: &str| {
            *count += 1;
            log_call(log, "check", *count, &format!("{}{note}", check.command));
            let run = shell::run(place, check, place.workdir_spec.authority).await;
            log_result(log, "check", *count, &run.evidence);
            run
        };
        let mut runs = Vec::new();
        for check in checks {
            runs.push(run(check, "").await);
        }
        let unapplied = aside.map(|aside| listed(aside.names.iter().take(NAMED).map(|name| name.display())));

        // A check must not pass the second time for what it has written itself. A failure here shows again in `tidy`.
        if let Some(survey) =
            survey.filter(|_| unapplied.is_some() && runs.iter().any(|run| !run.evidence.passed))
        {
            let _ = survey.take_out_added().await;
        }

        let mut found = Vec::new();
        for (check, Run { evidence, obstacles }) in checks.iter().zip(runs) {
            if let Some(names) = unapplied.as_ref().filter(|_| !evidence.passed)
                && run(check, " (with the changes that are in no diff)").await.evidence.passed
            {
                let outcome = format!("passes only with changes that are in no diff: {names}");
                let remedy = "Make those changes in the checkout too, or have the check build and install what it needs.";
                found.push(Evidence { outcome, remedy: Some(remedy.into()), ..evidence });
            } else if let Some(obstacle) = blame::not_the_works(place, survey, check, &obstacles).await {
                let remedy = obstacle.remedy(&place.workdir_spec.project, place.slot.is_some());
                found.push(evidence.blocked(obstacle, remedy));
            } else {
                found.push(evidence);
            }
        }
        found
    }

    /// Reads the worktree again if commands have run there, and says whether that has changed the work.
    async fn tidy(&mut self) -> Result<bool, Error> {
        let (Some(Ok(survey)), true) = (&mut self.survey, self.is_untidy) else { return Ok(false) };
        let has_changed = survey.tidy().await?;
        self.is_untidy = false;
        Ok(has_changed)
    }
}

/// Reads the worktree of `place`, if it has one.
async fn survey<'a>(place: &CommandEnv<'a>) -> Option<Result<Survey<'a>, Error>> {
    let CommandEnv { home, workdir_spec, .. } = *place;
    let worktree = workdir_spec.worktree.as_ref()?;
    let taken = Survey::take(home, worktree, &workdir_spec.env.vars).await.transpose();
    Some(taken.unwrap_or_else(|| Err(Error::io("open", &worktree.path)("it is gone"))))
}

/// Waits until few enough other jobs are checking `project`, since checks may share a port or a test database.
/// A store that cannot be locked keeps no check from running.
pub(super) async fn take_turn(project: &Project) -> Option<File> {
    let count = project.repo.as_ref().and_then(|repo| repo.parallel_checks).unwrap_or(1);
    let locks = (1..=count).map(|number| open_lock(&project.store.join(format!("checks.{number}.lock"))));
    let mut locks = locks.collect::<Result<Vec<_>, _>>().ok()?;
    loop {
        let is_ours = |lock: &File| !matches!(lock.try_lock(), Err(std::fs::TryLockError::WouldBlock));
        if let Some(index) = locks.iter().position(is_ours) {
            return Some(locks.swap_remove(index));
        }
        tokio::time::sleep(TURN_POLL).await;
    }
}

pub(super) fn log_call(log: Log<'_>, tool: &str, number: usize, input: &str) {
    log(Event::ToolCall { id: format!("{tool}-{number}"), name: tool.into(), input: input.into() });
}

pub(super) fn log_result(log: Log<'_>, tool: &str, number: usize, evidence: &Evidence) {
    let Evidence { passed, outcome, output, .. } = evidence;
    log(Event::ToolResult {
        id: format!("{tool}-{number}"),
        output: format!("{outcome}\n{output}"),
        failed: !passed,
    });
}
