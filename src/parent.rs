//! The embedder as a parent of routed children.

use std::{path::Path, sync::Arc};

use laneway_core::{
    Authority, LaneId,
    model::Notice,
    ports::{Host, HostAway},
};

use crate::JobOutcome::{Asking, InProgress};
use crate::children::{ChildReport, ChildRequest, FoundNotes, NoteDraft, NoteQuery, SpawnedChild};
use crate::{Job, JobId, Result, Runtime, Task, op, op::Session, runtime::calls};

/// A session that leads children, with their inbox and ledger. Made by [`Runtime::parent`]. A child is named by the lane
/// of its jobs. Children go on when the parent is dropped, and their reports wait.
#[derive(Debug, Clone)]
pub struct Parent {
    id: String,
    as_person: Runtime,
    as_session: Runtime,
}

impl Runtime {
    /// Opens the parent session `id`, with the children and reports that it has had. Its children work in the
    /// directory `workspace`, which also holds their ledger.
    pub async fn parent(&self, id: &str, workspace: impl AsRef<Path>) -> Result<Parent> {
        let workspace = self.supervisor.origin_in(&self.origin, Some(workspace.as_ref()))?.cwd;
        let session = Session { id: id.into(), workspace, lacks_subagents: true, ..Session::default() };
        let session = Session { authority: Authority::Full, ..session };
        let origin = self.supervisor.session_origin(session, self.origin.env.clone());
        let as_session = Self { origin, ..self.clone() };
        as_session.call(op::OptIn { on: true }).await?;
        self.supervisor.attach_host(id, Arc::new(EmbedderHost)).await?;
        Ok(Parent { id: id.into(), as_person: self.clone(), as_session })
    }
}

impl Parent {
    /// Carries out any [operation](op) as this session, such as [`op::ListChildren`].
    pub async fn call<O: op::Handler>(&self, operation: O) -> Result<O::Output> {
        self.as_session.call(operation).await
    }

    /// Waits until the inbox has a report. Gives `false` if it has none, and every child has ended or needs a person.
    /// Dropping this future loses nothing.
    pub async fn wait_for_reports(&self) -> Result<bool> {
        let mut changes = self.as_person.supervisor.changes();
        let goes_on = |job: &Job| matches!(job.outcome(), InProgress { .. } | Asking(_));
        loop {
            // A child's end and its report are one commit, so in this order of reading no report is missed.
            let open = self.as_person.call(op::ListOpenJobs { session: self.id.clone() }).await?;
            let has_reports = !self.call(op::CountReports {}).await?.is_empty();
            if has_reports || !open.iter().any(goes_on) {
                return Ok(has_reports);
            }
            self.as_person.stopped.run_until_cancelled(changes.changed()).await;
        }
    }

    /// Takes the oldest reports out of the inbox, for good: up to 200, or about 48 KiB.
    pub async fn drain(&self) -> Result<Vec<ChildReport>> {
        Ok(self.call(op::DrainReports { ids: Vec::new() }).await?.reports)
    }
}

calls! { Parent:
    /// Spawns a child on the tier that the task's difficulty calls for. A [`ChildRequest`] adds a label and notes.
    spawn(request: impl Into<ChildRequest>) -> SpawnedChild = op::SpawnChild(request.into());
    /// Gives a child another job, in its thread and on its tier.
    continue_child(child: &LaneId, task: Task) -> SpawnedChild
        = op::ContinueChild { child: child.to_string(), task };
    /// Answers a child's question, or gives it context: in its running turn if it can, and else as its next job.
    supply(child: &LaneId, text: &str) -> Job
        = op::SupplyContext { child: child.to_string(), text: text.into() };
    /// Cancels the unfinished jobs of one child, or with `None` of all, and names them.
    stop(child: Option<&LaneId>) -> Vec<JobId> = op::StopChildren { child: child.map(LaneId::to_string) };
    /// Writes a note in the workspace's ledger, and gives its id.
    write_note(note: NoteDraft) -> String = op::WriteNote(note);
    /// Looks notes up in the workspace's ledger.
    find_notes(query: NoteQuery) -> FoundNotes = op::FindNotes(query);
}

/// The host of a [`Parent`]. Notices are for a model to read, so it acknowledges each and keeps none.
struct EmbedderHost;

#[async_trait::async_trait]
impl Host for EmbedderHost {
    async fn deliver(&self, _: &Notice) -> Result<(), HostAway> {
        Ok(())
    }
}
