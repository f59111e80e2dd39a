//! What recipes, aider and agy share: a program that is started once for each turn.

pub mod failure;
pub mod json_path;
pub mod output;

use std::path::PathBuf;

use async_trait::async_trait;
use laneway_core::{
    Event, Failure,
    model::{Outcome, Turn, Vars},
    ports::driver::{Launch, Link, Worker},
};

use super::{
    locate,
    process::{LeftoverProcesses, Process},
};
use crate::os_sandbox::OsSandbox;

/// How one such program is called and read.
#[async_trait]
pub(super) trait PerTurnProgram: Send + Sync + 'static {
    /// Whether the program's own permissions hold it on a system without an OS sandbox. Any other is refused there.
    const RUNS_UNCONFINED: bool = false;

    /// Starts the program, and follows it to its end.
    async fn run(&self, call: Invocation<'_>) -> Result<Outcome, Failure>;
}

/// One turn, ready to start.
pub(super) struct Invocation<'a> {
    pub launch: &'a Launch,
    pub turn: &'a Turn,
    pub link: &'a dyn Link,
    path: PathBuf,
    pub sandbox: OsSandbox,
}

impl Invocation<'_> {
    /// Starts the program, with the user's extra arguments after `args`.
    pub fn spawn(&self, mut args: Vec<String>, env: &Vars, stdin: &str) -> Result<Process, Failure> {
        args.extend_from_slice(&self.launch.product.extra_args);
        let mut process =
            Process::spawn_confined(&self.path, &args, env, &self.turn.cwd, self.sandbox.clone())?;
        process.spares_leftovers = true;
        process.send(stdin.into());
        process.close_stdin();
        self.link.emit(Event::Worker { pid: process.pid });
        self.sandbox.warnings().for_each(|warning| self.link.emit(warning));
        Ok(process)
    }

    /// Ends the turn of a program that has exited, and with it whatever the program has left running.
    pub async fn finish(&self, process: Process, answer: String, failure: Option<Failure>) -> Outcome {
        LeftoverProcesses::stop(&process, self.link).await;
        process.exit.outcome(answer, failure)
    }
}

pub(super) struct CommandWorker<P> {
    program: P,
    launch: Launch,
    path: Option<PathBuf>,
    /// Made while the turn is prepared, so that a refusal is known to have done no work.
    ready: Option<(PathBuf, OsSandbox)>,
}

impl<P: PerTurnProgram> CommandWorker<P> {
    pub fn boxed(program: P, launch: &Launch) -> Box<dyn Worker> {
        Box::new(Self { program, launch: launch.clone(), path: None, ready: None })
    }

    fn get_ready(&mut self, turn: &Turn) -> Result<(PathBuf, OsSandbox), Failure> {
        let Launch { product, env, .. } = &self.launch;
        let known = self.path.take().filter(|path| path.is_file());
        let path = self.path.insert(known.map_or_else(|| locate::program(product, env), Ok)?);
        if P::RUNS_UNCONFINED && !OsSandbox::is_available() {
            return Ok((path.clone(), OsSandbox::default()));
        }
        Ok((path.clone(), OsSandbox::for_worker(&self.launch, turn, &[], &self.launch.home)?))
    }
}

#[async_trait]
impl<P: PerTurnProgram> Worker for CommandWorker<P> {
    fn stays_warm(&self) -> bool {
        false
    }

    async fn prepare(&mut self, turn: &Turn, _: &dyn Link) -> Result<(), Failure> {
        self.ready = Some(self.get_ready(turn)?);
        Ok(())
    }

    async fn run(&mut self, turn: &Turn, link: &dyn Link) -> Outcome {
        let ran = async {
            let (path, sandbox) = self.ready.take().map_or_else(|| self.get_ready(turn), Ok)?;
            self.program.run(Invocation { launch: &self.launch, turn, link, path, sandbox }).await
        };
        ran.await.unwrap_or_else(Outcome::from)
    }
}
