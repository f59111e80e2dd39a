//! Answers for an attempt that is not running, and finishes one that an earlier keeper left open.

use laneway_core::{
    AttemptId, Event, Failure, FailureKind,
    check::Evidence,
    event::{End, Ending, Progress},
    job::life::CRASH_RETRIES,
    keeper::{Attempt, Reply},
};

use super::{
    Keeper,
    door::Door,
    inspection::AfterTurn,
    job_directory,
    journal::Journal,
    notes::{EndedTurn, Notes},
    ownership::{Conflict, Ownership, Step},
};
use crate::{
    authorship::WorkPeriod,
    drivers::{LastingOut, Placeholders},
    guards::Watch,
};

impl Keeper {
    /// Says how the attempt `id` ended. A supervisor that still has it sends it as `start`, with its secrets.
    pub(super) async fn recall(&mut self, id: AttemptId, start: Option<&Attempt>, door: &mut Door) {
        if let Some((_, entry)) = self.unlogged.as_ref().filter(|(unlogged, _)| *unlogged == id) {
            return door.reply(Reply::Event(entry.clone()));
        }
        if !self.has_begun(id) {
            return door.reply(Reply::Unknown);
        }
        if let Some(entry) = Journal::end_of(&self.logs, id) {
            return door.reply(Reply::Event(entry));
        }
        let notes = Notes::of(&self.logs, id);
        let (out_dir, turn) = (notes.out_dir(), notes.turn());
        let take = |out_dir| Ownership::take(self.bench.home(), out_dir, Step::begun(id.number));
        let ownership = out_dir.as_deref().map(take).transpose();
        if matches!(ownership, Err(Conflict::OtherKeeper)) {
            return self.give_way();
        }
        let mut journal = Journal::reopen(&self.logs, id);
        let failure = Failure::new(FailureKind::Interrupted, "its keeper or the machine died");
        let mut end = End::bare(Ending::Failed(failure), journal.report().clone());
        // The log is not synced as it grows, so it cannot prove that nothing was done.
        end.report.progress = Progress::Underway;

        if let (Err(conflict), Some(out_dir)) = (&ownership, &out_dir) {
            end.answer = turn.map(|turn| turn.end.answer).unwrap_or_default();
            conflict.put_on(&mut end, out_dir);
            return self.close(id, journal, end, None, door);
        }
        tracing::warn!("its keeper or the machine died");
        // Its worker may have lived on, and must not run beside the one that resumes the thread.
        self.sweep().await;
        if let Some(out_dir) = &out_dir {
            LastingOut::give_back(out_dir);
        }
        Placeholders::recover(&self.placeholders);
        self.bench.end_checks(id.job).await;
        for text in Watch::recover(self.bench.home(), id.job).await.warnings {
            journal.record(Event::Warning { text });
        }
        if let Some(turn) = turn {
            end = self.inspect_again(id, turn, start, &mut journal, door).await;
        }
        // What was undone after the turn had been noted is only in the log.
        journal.report().warnings.iter().for_each(|text| end.report.warn(text));
        self.close(id, journal, end, ownership.ok().flatten(), door);
    }

    /// Checks and records the work of a turn that had ended, so that nobody pays for it twice.
    async fn inspect_again(
        &mut self,
        id: AttemptId,
        mut turn: EndedTurn,
        start: Option<&Attempt>,
        journal: &mut Journal,
        door: &mut Door,
    ) -> End {
        let notes = Notes::of(&self.logs, id);
        turn.deaths += 1;
        notes.save_turn(turn.clone()).await;
        let EndedTurn { mut end, mut inspection, roots, timeout, had_secrets, deaths } = turn;
        if let Some(start) = start {
            journal.hide_secrets(start);
            inspection.env = start.inspection.as_ref().map_or(inspection.env, |sent| sent.env.clone());
        }
        let text = "its keeper or the machine died after its turn, which was not repeated".to_owned();
        end.report.warn(&text);
        journal.record(Event::Warning { text });

        let periods: Result<Vec<_>, _> =
            roots.iter().map(|root| WorkPeriod::begin(self.bench.home(), root)).collect();
        let obstacle = match &periods {
            Err(error) => Some(error.to_string()),
            _ if deaths > CRASH_RETRIES => Some("the keeper or the machine died each time".to_owned()),
            _ if start.is_none() && !inspection.env.secrets.is_empty() => {
                Some("the project's secrets were lost in a restart".to_owned())
            }
            Ok(_) => None,
        };
        let unchecked =
            obstacle.filter(|_| end.ending == Ending::Answered && inspection.plan.take().is_some());
        // Reading the work may be what kills its keepers.
        if deaths <= CRASH_RETRIES + 1 {
            let after = AfterTurn { id, inspection: &inspection, timeout, note: notes.checks() };
            after.inspect(&self.bench, &mut end, journal, door).await;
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
        job_directory::list_artifacts(&inspection.out_dir, &mut end);
        end
    }
}
