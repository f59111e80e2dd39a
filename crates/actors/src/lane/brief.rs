//! What a job's next attempt is told, from the records.

use std::path::PathBuf;

use laneway_core::{
    Job, JobId, Status, StoreError,
    job::TextKind,
    model::{attempt::Progress, config::Traits},
    prompt::retry,
    records::Batch,
};

use super::Lane;

/// How far back a chain of follow-ups is searched for packets that no thread has seen.
const UNSEEN_PARENTS: usize = 8;

pub(super) struct Brief {
    pub prompt: String,
    /// The job's packet, when the prompt only refers to it.
    pub packet: Option<String>,
    pub prompt_file: PathBuf,
    /// The thread to continue.
    pub session: Option<String>,
    pub is_rebrief: bool,
}

impl Lane {
    /// A product that remembers nothing has no use for a continuation, and has done nothing that could repeat.
    pub(super) fn brief(&self, batch: &Batch, job: &Job, traits: &Traits) -> Result<Brief, StoreError> {
        let remembers = !traits.needs_history;
        let parent = self.parent_of(job)?;
        let placement = batch.thread(job)?.place(job, parent.as_ref());

        let mut packet = batch.text(job, TextKind::Packet)?.unwrap_or_default();
        retry::add_route(&mut packet, job, traits);
        // A thread that Laneway keeps holds only the jobs that were answered.
        let is_unseen = |job: &Job| {
            job.has_ended()
                && if remembers {
                    job.progress < Progress::Underway
                } else {
                    job.status() != Status::Completed
                }
        };
        let mut unseen = parent.filter(|parent| placement.needs_parent || is_unseen(parent));
        for _ in 0..UNSEEN_PARENTS {
            let Some(parent) = unseen else { break };
            retry::add_parent(
                &mut packet,
                &parent,
                &batch.text(&parent, TextKind::Packet)?.unwrap_or_default(),
            );
            unseen = self.parent_of(&parent)?.filter(is_unseen);
        }
        let (mut prompt, packet, prompt_file) = match retry::sequel(job).filter(|_| remembers) {
            Some((prompt, file)) => (prompt, Some(packet), job.dir.join(file)),
            None => (packet, None, job.packet_path()),
        };
        retry::add_refutation(&mut prompt, job);
        // A re-brief does without a job whose record is damaged.
        let earlier = placement.rebrief.iter().filter_map(|id| self.find(*id).transpose());
        let earlier = earlier.filter(|job| !matches!(job, Err(StoreError::Damaged { .. })));
        let earlier = earlier.collect::<Result<Vec<_>, _>>()?;
        if !earlier.is_empty() {
            retry::add_rebrief(&mut prompt, &earlier);
        }
        Ok(Brief { prompt, packet, prompt_file, session: placement.session, is_rebrief: !earlier.is_empty() })
    }

    pub(super) fn parent_of(&self, job: &Job) -> Result<Option<Job>, StoreError> {
        job.parent.map_or(Ok(None), |parent| self.find(parent))
    }

    /// The queue comes first, since the job that has just ended is not committed yet.
    fn find(&self, id: JobId) -> Result<Option<Job>, StoreError> {
        self.queue.get(id).map_or_else(|| self.context.records.job(id), |job| Ok(Some(job.clone())))
    }
}
