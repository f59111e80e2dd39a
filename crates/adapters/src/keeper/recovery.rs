//! Answers for an attempt that is not running, and finishes one that an earlier keeper left open.

use laneway_core::{
    AttemptId, Event, Failure, FailureKind,
    job::lifecycle::CRASH_RETRIES,
    model::{
        attempt::{AttemptEnd, Ending, Progress},
        check::Evidence,
    },
    ports::keeper_protocol::{Attempt, Reply},
};

use super::{
    Keeper,
    checkpoint::{Checkpoint, EndedTurn},
    connection::SupervisorConnection,
    job_directory,
    log_writer::LogWriter,
    ownership::{Conflict, Ownership, Step},
    workdir::AfterTurn,
};
use crate::{
    authorship::WorkPeriod,
    drivers::{Placeholders, StableOutDir},
    guards::SettingsWatch,
};

impl Keeper {
    /// Says how the attempt `id` ended. A supervisor that still has it sends it as `start`, with its secrets.
    pub(super) async fn recovery(
        &mut self,
        id: AttemptId,
        start: Option<&Attempt>,
        connection: &mut SupervisorConnection,
    ) {
        if let Some((_, entry)) = self.unlogged.as_ref().filter(|(unlogged, _)| *unlogged == id) {
            return connection.reply(Reply::Event(entry.clone()));
        }
        if !self.has_begun(id) {
            return connection.reply(Reply::Unknown);
        }
        if let Some(entry) = LogWriter::end_of(&self.logs, id) {
            return connection.reply(Reply::Event(entry));
        }
        let notes = Checkpoint::of(&self.logs, id);
        let (out_dir, turn) = (notes.out_dir(), notes.turn());
        let take = |out_dir| Ownership::take(self.bench.home(), out_dir, Step::begun(id.number));
        let ownership = out_dir.as_deref().map(take).transpose();
        if matches!(ownership, Err(Conflict::OtherKeeper)) {
            return self.give_way();
        }
        let mut log_writer = LogWriter::reopen(&self.logs, id);
        let failure = Failure::new(FailureKind::Interrupted, "its keeper or the machine died");
        let mut end = AttemptEnd::bare(Ending::Failed(failure), log_writer.report().clone());
        // The log is not synced as it grows, so it cannot prove that nothing was done.
        end.report.progress = Progress::Underway;

        if let (Err(conflict), Some(out_dir)) = (&ownership, &out_dir) {
            end.answer = turn.map(|turn| turn.end.answer).unwrap_or_default();
            conflict.put_on(&mut end, out_dir);
            return self.close(id, log_writer, end, None, connection);
        }
        tracing::warn!("its keeper or the machine died");
        // Its worker may have lived on, and must not run beside the one that resumes the thread.
        self.sweep().await;
        if let Some(out_dir) = &out_dir {
            StableOutDir::give_back(out_dir);
        }
        Placeholders::recover(&self.placeholders);
        self.bench.end_checks(id.job).await;
        for text in SettingsWatch::recover(self.bench.home(), id.job).await.warnings {
            log_writer.record(Event::Warning { text });
        }
        if let Some(turn) = turn {
            end = self.inspect_again(id, turn, start, &mut log_writer, connection).await;
        }
        // What was undone after the turn had been noted is only in the log.
        log_writer.report().warnings.iter().for_each(|text| end.report.warn(text));
        self.close(id, log_writer, end, ownership.ok().flatten(), connection);
    }

    /// Checks and records the work of a turn that had ended, so that nobody pays for it twice.
    async fn inspect_again(
        &mut self,
        id: AttemptId,
        mut turn: EndedTurn,
        start: Option<&Attempt>,
        log_writer: &mut LogWriter,
        connection: &mut SupervisorConnection,
    ) -> AttemptEnd {
        let notes = Checkpoint::of(&self.logs, id);
        turn.deaths += 1;
        notes.save_turn(turn.clone()).await;
        let EndedTurn { mut end, mut workdir_spec, roots, timeout, had_secrets, deaths } = turn;
        if let Some(start) = start {
            log_writer.hide_secrets(start);
            workdir_spec.env = start.workdir_spec.as_ref().map_or(workdir_spec.env, |sent| sent.env.clone());
        }
        let text = "its keeper or the machine died after its turn, which was not repeated".to_owned();
        end.report.warn(&text);
        log_writer.record(Event::Warning { text });

        let periods: Result<Vec<_>, _> =
            roots.iter().map(|root| WorkPeriod::begin(self.bench.home(), root)).collect();
        let obstacle = match &periods {
            Err(error) => Some(error.to_string()),
            _ if deaths > CRASH_RETRIES => Some("the keeper or the machine died each time".to_owned()),
            _ if start.is_none() && !workdir_spec.env.secrets.is_empty() => {
                Some("the project's secrets were lost in a restart".to_owned())
            }
            Ok(_) => None,
        };
        let unchecked =
            obstacle.filter(|_| end.ending == Ending::Answered && workdir_spec.plan.take().is_some());
        // Reading the work may be what kills its keepers.
        if deaths <= CRASH_RETRIES + 1 {
            let after = AfterTurn { id, workdir_spec: &workdir_spec, timeout, note: notes.checks() };
            after.inspect(&self.bench, &mut end, log_writer, connection).await;
        }
        if let Some(reason) = unchecked {
            end.evidence.push(Evidence::not_run(id.job, reason));
        }
        if start.is_none() && had_secrets && !std::mem::take(&mut end.diff).is_empty() {
            end.report.warn(
                "the text of the diff is left out, since the secrets to hide in it were lost in a restart; \
                 the change itself is whole",
            );
        }
        job_directory::list_artifacts(&workdir_spec.out_dir, &mut end);
        end
    }
}
