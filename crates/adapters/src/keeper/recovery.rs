//! Answers for an attempt that is not running, and finishes one that an earlier keeper left open.

use laneway_core::{
    AttemptId, Event, Failure, FailureKind,
    job::lifecycle::CRASH_RETRIES,
    model::{AttemptEnd, Ending, Evidence, Progress},
    ports::keeper_protocol::{Attempt, Reply},
};

use super::{
    Keeper,
    checkpoint::{Checkpoint, EndedTurn},
    job_directory,
    log_writer::LogWriter,
    ownership::{JobProgress, Ownership, OwnershipConflict},
    workdir::AfterTurn,
};
use crate::{
    authorship::WorkPeriod,
    drivers::{SandboxStubFiles, StableOutDir},
    guards::SettingsWatch,
    os::tree,
    workdir::end_checks,
};

impl Keeper {
    /// Says how the attempt `id` ended. A supervisor that still has it sends it as `start`, with its secrets.
    pub(super) async fn recover(&mut self, id: AttemptId, start: Option<&Attempt>) {
        if let Some((_, entry)) = self.unlogged.as_ref().filter(|(unlogged, _)| *unlogged == id) {
            return self.connection.reply(Reply::Event(entry.clone()));
        }
        if !self.has_begun(id) {
            return self.connection.reply(Reply::Unknown);
        }
        if let Some(entry) = LogWriter::end_of(&self.logs, id) {
            return self.connection.reply(Reply::Event(entry));
        }
        let checkpoint = Checkpoint::of(&self.logs, id);
        let (out_dir, turn) = (checkpoint.out_dir(), checkpoint.turn());
        let take = |out_dir| Ownership::take(&self.home, out_dir, JobProgress::begun(id.number));
        let ownership = out_dir.as_deref().map(take).transpose();
        if matches!(ownership, Err(OwnershipConflict::OtherKeeper)) {
            return self.yield_to_other_keeper();
        }
        let mut log = LogWriter::reopen(&self.logs, id);
        let failure = Failure::new(FailureKind::Interrupted, "its keeper or the machine died");
        let mut end = AttemptEnd::bare(Ending::Failed(failure), log.summary.clone());
        // The log is not synced as it grows, so it cannot prove that nothing was done.
        end.summary.progress = Progress::Underway;

        if let (Err(conflict), Some(out_dir)) = (&ownership, &out_dir) {
            end.answer = turn.map(|turn| turn.end.answer).unwrap_or_default();
            conflict.apply_to(&mut end, out_dir);
            return self.end_attempt(id, log, end, None);
        }
        tracing::warn!("its keeper or the machine died");
        // Its worker may have lived on, and must not run beside the one that resumes the thread.
        tree::kill_tagged(self.worker.tag.clone()).await;
        if let Some(out_dir) = &out_dir {
            StableOutDir::restore_job_out_dir(out_dir);
        }
        SandboxStubFiles::recover(&SandboxStubFiles::record_path(self.home.path(), &self.worker.tag));
        end_checks(&self.home, id.job).await;
        for text in SettingsWatch::recover(&self.home, id.job).await.warnings {
            log.record(Event::Warning { text });
        }
        if let Some(turn) = turn {
            end = self.redo_checks_and_capture(id, turn, start, &mut log).await;
        }
        // What was undone after the turn had been noted is only in the log.
        log.summary.warnings.iter().for_each(|text| end.summary.warn(text));
        self.end_attempt(id, log, end, ownership.ok().flatten());
    }

    /// Checks and records the work of a turn that had ended, so that nobody pays for it twice.
    async fn redo_checks_and_capture(
        &mut self,
        id: AttemptId,
        mut turn: EndedTurn,
        start: Option<&Attempt>,
        log: &mut LogWriter,
    ) -> AttemptEnd {
        turn.deaths += 1;
        Checkpoint::of(&self.logs, id).save_turn(turn.clone()).await;
        let EndedTurn { mut end, mut spec, roots, timeout, had_secrets, deaths } = turn;
        if let Some(start) = start {
            log.secrets = start.launch.env.only(&start.secret_names);
            spec.env = start.workdir_spec.as_ref().map_or(spec.env, |sent| sent.env.clone());
        }
        let text = "its keeper or the machine died after its turn, which was not repeated".to_owned();
        end.summary.warn(&text);
        log.record(Event::Warning { text });

        let periods: Result<Vec<_>, _> = roots.iter().map(|it| WorkPeriod::begin(&self.home, it)).collect();
        let obstacle = match &periods {
            Err(error) => Some(error.to_string()),
            _ if deaths > CRASH_RETRIES => Some("the keeper or the machine died each time".to_owned()),
            _ if start.is_none() && !spec.env.secrets.is_empty() => {
                Some("the project's secrets were lost in a restart".to_owned())
            }
            Ok(_) => None,
        };
        let unchecked = obstacle.filter(|_| end.ending == Ending::Answered && spec.plan.take().is_some());
        // Reading the work may be what kills its keepers.
        if deaths <= CRASH_RETRIES + 1 {
            let (home, connection) = (&self.home, &mut self.connection);
            AfterTurn { id, spec: &spec, timeout, home, connection }.run(&mut end, log).await;
        }
        if let Some(reason) = unchecked {
            end.evidence.push(Evidence::not_run(id.job, reason));
        }
        if start.is_none() && had_secrets && !std::mem::take(&mut end.diff).is_empty() {
            end.summary.warn(
                "the text of the diff is left out, since the secrets to hide in it were lost in a restart; \
                 the change itself is whole",
            );
        }
        job_directory::list_artifacts(&spec.out_dir, &mut end);
        end
    }
}
