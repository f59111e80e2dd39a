//! Handing a job's thread to a person.

use laneway_core::{
    Error, Job, JobId, LaneId,
    model::origin::Origin,
    rules::attach::{AttachLock, Terminal, TerminalCommand},
};

use super::Supervisor;
use crate::lane::{self, Message};

impl Supervisor {
    /// Frees a job's thread for a person who has the [holds](Hold) on the job and its lane, and says how to open
    /// it. This waits for the attempt that the lane is running, and ends the lane's worker.
    pub async fn hand_over(&self, origin: &Origin, id: JobId) -> Result<TerminalCommand, Error> {
        let (job, ports) = (self.record(id)?, &self.context.ports);
        let lane = &job.order.lane;
        Terminal::of(&job, &*self.context.config()?, &origin.caller)?;
        if ![AttachLock::Lane(lane), AttachLock::Job(id)].into_iter().all(|hold| ports.files.is_held(hold)) {
            return Err(Error::Usage(format!("{id} and its lane are not held; use `laneway attach {id}`")));
        }
        self.until_idle(lane).await?;

        let handover =
            self.uninterrupted(origin, async move |this, origin| this.handover(&origin, id).await).await?;
        ports.keepers.retire_one(lane, &self.record(id)?.order.product).await?;
        Ok(handover)
    }

    /// Reads the job again, since one that was running may have got its thread, or moved to another product.
    async fn handover(&self, origin: &Origin, id: JobId) -> Result<TerminalCommand, Error> {
        let (work, config) = (self.held_work(id).await?, self.context.config()?);
        let (job, ports) = (&work.job, &self.context.ports);
        let terminal = Terminal::of(job, &config, &origin.caller)?;
        let (mut args, product) = (terminal.args(job)?, terminal.product);
        // A job that was imported has no environment on record.
        let submitted = self.context.records.batch().environment(job).ok();
        let (mut env, withheld) = terminal.env(job, &origin.env, submitted.as_ref());
        let program = ports.products.locate(product, &env)?.unwrap_or_default();
        let cwd = match job.open_worktree() {
            Some(_) => {
                ports.workdirs.enter(&self.workdir_spec(origin, &config, &work, None)?.1, &mut env).await?
            }
            None => self.directory(origin, &job.source(), &origin.cwd)?,
        };
        ports.products.check_gateway(product, &env, &withheld, Some(&cwd))?;
        args.extend(ports.products.usual_settings(product, &env, &cwd).await?);
        args.extend_from_slice(&product.extra_args);
        Ok(TerminalCommand { label: product.label.clone(), program, args, env, cwd })
    }

    /// Returns once a lane that is held runs no attempt.
    async fn until_idle(&self, lane: &LaneId) -> Result<(), Error> {
        loop {
            // Once it has answered, it has seen the hold, and any attempt that it began before that is on record.
            lane::ask(&self.context, lane, |reply| Message::Wake(Some(reply))).await?;
            let Some(attempt) = self.context.records.live(Some(lane))?.iter().find_map(Job::running) else {
                return Ok(());
            };
            self.until(attempt.job, |job| job.running().is_none()).await?;
        }
    }
}
