//! How a job comes into being: from a submission, or from an import.

use crate::{
    Job, JobId,
    job::{
        group::Group,
        run::{Delivery, JobOutput, JobRun},
        spec::{JobInput, JobSpec},
        state::{FinalStatus, State},
        text::Text,
    },
    model::{Consent, Routing},
};

impl Job {
    /// A job that is queued, or held if it would work outside its owner's workspace.
    pub fn new(id: JobId, spec: JobSpec, input: JobInput, routing: Option<Routing>) -> Self {
        let state =
            if spec.outside_workspace { State::Held(vec![Consent::Directory]) } else { State::Queued };
        let (worktree, run, output, delivery) = Default::default();
        let routing = routing.map(Box::new);
        let mut job = Self { id, spec, input, routing, worktree, state, run, output, delivery };
        if let Some(tier) = job.tier().cloned() {
            job.move_to(tier);
        }
        job
    }

    /// Gives a new job its task and its packet, which names the job.
    pub fn set_texts(&mut self, task: Text, packet: Text) {
        (self.input.task, self.input.packet) = (task, packet);
    }

    /// Makes a new job one of several that were given the same task.
    pub fn join_group(&mut self, group: Group, warning: Option<String>) {
        self.input.group = Some(group.into());
        self.output.warnings.extend(warning);
    }

    /// Has a new job stay queued while its product is stalled, unless its caller waits for it.
    pub fn queue_through_stall(&mut self) {
        self.run.survives_stall = !self.spec.foreground;
    }

    /// This job, as one that another program has run to its end, and has told its owner of.
    #[must_use]
    pub fn ended_elsewhere(self, status: FinalStatus, run: JobRun, output: JobOutput) -> Self {
        let state = State::Ended(status);
        Self {
            delivery: Delivery { announced: Some(state.status()), notices: 0 },
            state,
            run,
            output,
            ..self
        }
    }

    /// Gives an imported job the request, the parent and the id that it has in this store.
    pub(crate) fn adopt(&mut self, request: String, parent: Option<JobId>, id: JobId) {
        if id != self.id {
            self.output.warnings.push(format!("it was {} before it was imported", self.id));
        }
        (self.spec.request, self.input.parent, self.id) = (request, parent, id);
    }
}
