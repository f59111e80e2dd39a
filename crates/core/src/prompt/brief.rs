//! Which thread a job's next attempt goes to, and all that it is told.

use std::path::PathBuf;

use super::retry;
use crate::{
    Job, JobId, Status, StoreError, StoreResult,
    job::TextKind,
    model::{Progress, Traits},
    rules::Thread,
};

/// How far back a chain of follow-ups is searched for packets that no thread has seen.
const UNSEEN_PARENTS: usize = 8;

/// What a job's next attempt is sent.
#[derive(Debug)]
pub struct Brief {
    /// The prompt.
    pub prompt: String,
    /// The job's packet, when the prompt only refers to it.
    pub packet: Option<String>,
    /// The file that is to hold the prompt.
    pub prompt_file: PathBuf,
    /// The thread to continue.
    pub thread: Option<String>,
    /// Whether the prompt reminds the thread of its earlier jobs.
    pub is_rebrief: bool,
}

impl Brief {
    /// The brief of `job`, whose lane has `thread`. `find` gives another job, and `text_of` one of a job's texts.
    ///
    /// A product that remembers nothing has no use for a continuation, and has done nothing that could repeat.
    pub fn new(
        job: &Job,
        thread: &Thread,
        traits: &Traits,
        find: impl Fn(JobId) -> StoreResult<Option<Job>>,
        text_of: impl Fn(&Job, TextKind) -> StoreResult<String>,
    ) -> StoreResult<Self> {
        let packet_of = |job: &Job| text_of(job, TextKind::Packet);
        let remembers = !traits.needs_history;
        let parent_of = |job: &Job| job.input().parent.map_or(Ok(None), &find);
        let parent = parent_of(job)?;
        let placement = thread.plan_for(job, parent.as_ref());
        let mut packet = packet_of(job)?;
        let mut answers = Vec::new();
        for earlier in job.run().after_done.iter().filter_map(|id| find(*id).ok().flatten()) {
            let answer = text_of(&earlier, TextKind::Result)?;
            answers.push((earlier, answer));
        }
        if !answers.is_empty() {
            retry::add_answers(&mut packet, &answers);
        }
        retry::add_tier_sections(&mut packet, job, traits);

        // A thread that Laneway keeps holds only the jobs that were answered.
        let is_unseen = |job: &Job| {
            let is_untouched = job.run().progress < Progress::Underway;
            job.has_ended() && if remembers { is_untouched } else { job.status() != Status::Completed }
        };
        let mut unseen = parent.filter(|parent| placement.needs_parent_packet || is_unseen(parent));
        for _ in 0..UNSEEN_PARENTS {
            let Some(parent) = unseen else { break };
            retry::add_parent(&mut packet, &parent, &packet_of(&parent)?);
            unseen = parent_of(&parent)?.filter(is_unseen);
        }

        let (mut prompt, packet, prompt_file) = match retry::continuation_prompt(job).filter(|_| remembers) {
            Some((prompt, file)) => (prompt, Some(packet), job.input().dir.join(file)),
            None => (packet, None, job.packet_path()),
        };
        retry::add_rework(&mut prompt, job);
        retry::add_refutation(&mut prompt, job);
        // A re-brief does without a job whose record is damaged.
        let earlier = placement.rebrief.iter().filter_map(|id| find(*id).transpose());
        let earlier = earlier.filter(|job| !matches!(job, Err(StoreError::Damaged { .. })));
        let earlier = earlier.collect::<Result<Vec<_>, _>>()?;
        if !earlier.is_empty() {
            retry::add_rebrief(&mut prompt, &earlier);
        }
        Ok(Self { prompt, packet, prompt_file, thread: placement.thread, is_rebrief: !earlier.is_empty() })
    }
}
