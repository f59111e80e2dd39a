//! What follows a turn: the answer is checked, and the job's change is recorded.

use std::{fs::File, time::Duration};

use laneway_core::{
    Error, Event,
    check::{self, Check, Evidence, Verdict, obstacle::Obstacle},
    inspection::{Findings, Inspection, Recording},
    project::Project,
    text::listed,
    worktree::Snapshot,
};

use super::{
    in_place::InPlace,
    open_lock,
    protect::Baseline,
    record::cut_warning,
    shell::{self, Run},
    trial,
    workplace::Workplace,
    worktree::Survey,
};
use crate::home::Home;

/// How many of the paths that are in no diff a message names.
const NAMED: usize = 10;
/// How often a job looks whether another process has finished checking the same project.
const TURN_POLL: Duration = Duration::from_millis(25);

/// Is told of each step.
pub(crate) type Log<'a> = &'a mut (dyn FnMut(Event) + Send);

/// One look at a job's work. Its checks can be left out or cut short, and it can be finished all the same.
pub(crate) struct Inspector<'a> {
    place: Workplace<'a>,
    survey: Option<Result<Survey<'a>, Error>>,
    has_run_commands: bool,
    findings: Findings,
}

impl<'a> Inspector<'a> {
    /// Reads the job's worktree as its worker left it, if it has one.
    pub(super) async fn begin(home: &'a Home, inspection: &'a Inspection) -> Result<Self, Error> {
        let place = Workplace::of(home, inspection)?;
        let mut survey = None;
        if let Some(worktree) = &inspection.worktree {
            let taken = Survey::take(home, worktree, &inspection.env.vars).await.transpose();
            survey = Some(taken.unwrap_or_else(|| Err(Error::io("open", &worktree.path)("it is gone"))));
        }
        Ok(Self { place, survey, has_run_commands: false, findings: Findings::default() })
    }

    /// Runs the job's checks, if it has any.
    pub async fn check(&mut self, log: Log<'_>) {
        let Workplace { home, inspection, .. } = self.place;
        let Some(plan) = &inspection.plan else { return };
        let (baseline, mut found) = (Baseline::of(home, inspection, &self.place.cwd), Vec::new());
        if let Some(baseline) = baseline.clone() {
            log_call(log, "check", 0, check::PROTECTION);
            found.push(baseline.compare().await);
            log_result(log, "check", 0, &found[0]);
        }
        // Tests that have been tampered with prove nothing.
        if found.iter().all(|evidence| evidence.passed) && !plan.checks.is_empty() {
            let _turn = take_turn(&inspection.project).await;
            self.has_run_commands = true;
            let mut runs = Vec::new();
            for (number, check) in (1..).zip(&plan.checks) {
                log_call(log, "check", number, &check.command);
                let run = shell::run(&self.place, check, inspection.authority).await;
                let evidence = self.judge(check, run).await;
                log_result(log, "check", number, &evidence);
                runs.push(evidence);
            }
            if Verdict::of(&runs) == Verdict::Verified {
                self.confirm(&plan.checks, &mut runs, log).await;
            }
            // The checks ran what the worker wrote, which may have done the tampering.
            if let Some(baseline) = baseline {
                found = vec![baseline.compare_after_checks().await];
            }
            found.append(&mut runs);
        }
        self.findings.evidence = found;
    }

    /// Records the job's change.
    pub async fn finish(mut self) -> Findings {
        match self.record().await {
            Ok(None) => {}
            Ok(Some(recording)) => {
                if let files @ [_, ..] = &recording.capture.unresolved[..] {
                    let outcome = "still there; resolve each conflict, and remove its markers";
                    self.findings.evidence.push(Evidence::new(
                        "conflict markers",
                        false,
                        outcome,
                        files.join("\n"),
                    ));
                }
                self.findings.warnings.extend(cut_warning(&recording));
                self.findings.recording = Some(recording);
            }
            Err(error) => self.findings.warnings.push(format!("its diff could not be recorded: {error}")),
        }
        self.place.restore();
        self.findings
    }

    async fn record(&mut self) -> Result<Option<Recording>, Error> {
        if let Some(survey) = self.survey.take() {
            let mut survey = survey?;
            if self.has_run_commands {
                survey.put_back()?;
                survey.tidy().await?;
            }
            let names = listed(survey.stray_work().take(NAMED).map(|name| name.display()));
            if !names.is_empty() {
                let reason =
                    "since git ignores them, they are another repository's, or they are large and untracked";
                self.findings.warnings.push(format!("not in the diff, {reason}: {names}"));
            }
            return survey.record().await.map(Some);
        }
        if !self.place.inspection.records_in_place || !InPlace::has_begun(self.place.inspection) {
            return Ok(None);
        }
        let (recording, warnings) = InPlace::open(&self.place).await?.record().await?;
        self.findings.warnings.extend(warnings);
        Ok(Some(recording))
    }

    /// The evidence of a check that has run. A failure is no refutation if something else than the work is at fault.
    async fn judge(&self, check: &Check, Run { evidence, obstacles }: Run) -> Evidence {
        let Some(obstacle) = self.not_the_works(check, obstacles).await else { return evidence };
        let remedy = obstacle.remedy(&self.place.inspection.project, self.place.slot.is_some());
        evidence.blocked(obstacle, remedy)
    }

    /// The first of `obstacles` that the work has not brought about.
    async fn not_the_works(&self, check: &Check, obstacles: Vec<Obstacle>) -> Option<Obstacle> {
        let first = obstacles.first()?.clone();
        // Without a diff, nothing shows that the work is at fault.
        let Ok(Some((diff, base))) = self.diff_and_base(&obstacles).await else { return Some(first) };
        if let Some(obstacle) = obstacles.iter().find(|obstacle| !obstacle.may_come_from(&diff)) {
            return Some(obstacle.clone());
        }
        let Workplace { home, inspection, .. } = self.place;
        let runs = trial::run(home, inspection, base, std::slice::from_ref(check), &mut drop).await;
        let Ok([on_base]) = runs.as_deref() else { return Some(first) };
        obstacles.into_iter().find(|obstacle| on_base.obstacles.iter().any(|other| other.is_like(obstacle)))
    }

    /// The job's diff so far and what it began with, if that diff could explain any of `obstacles`.
    async fn diff_and_base(&self, obstacles: &[Obstacle]) -> Result<Option<(String, Snapshot)>, Error> {
        let inspection = self.place.inspection;
        if let Some((Ok(survey), worktree)) = self.survey.as_ref().zip(inspection.worktree.as_ref()) {
            return Ok(Some((survey.describe().await?.diff, worktree.base.clone())));
        }
        if !inspection.records_in_place {
            return Ok(None);
        }
        let in_place = InPlace::open(&self.place).await?;
        let diff = in_place.record().await?.0.diff;
        // Its base has to be copied into the user's repository, so that is done only when it is needed.
        if !obstacles.iter().all(|obstacle| obstacle.may_come_from(&diff)) {
            return Ok(None);
        }
        Ok(Some((diff, in_place.base().await?)))
    }

    /// Runs `checks` again without the worktree's changes that no diff holds, if it has any. One that fails then
    /// would fail in the checkout too, once the work is applied.
    async fn confirm(&self, checks: &[Check], found: &mut [Evidence], log: Log<'_>) {
        let (Some(Ok(survey)), has_setup) = (&self.survey, self.place.setup().is_some()) else { return };
        let unapplied = survey.unapplied(has_setup);
        if unapplied.is_empty() {
            return;
        }
        if let Err(error) = survey.set_aside(has_setup).await {
            found[0] = found[0].clone().blocked(error, "Mend that on this machine.");
            return;
        }
        for (index, check) in checks.iter().enumerate() {
            let (number, input) =
                (checks.len() + index + 1, format!("{} (with the diff alone)", check.command));
            log_call(log, "check", number, &input);
            let evidence = shell::run(&self.place, check, self.place.inspection.authority).await.evidence;
            log_result(log, "check", number, &evidence);
            if !evidence.passed {
                let names = listed(unapplied.iter().take(NAMED).map(|name| name.display()));
                let outcome = format!("passes only with changes that are in no diff: {names}");
                let remedy = "Make those changes in the checkout too, or have the check build and install what it needs.";
                found[index] = Evidence { outcome, remedy: Some(remedy.into()), ..evidence };
            }
        }
        // If that fails, it is tried again before the change is recorded, and reported then.
        let _ = survey.put_back();
    }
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
