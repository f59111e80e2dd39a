//! The driver for programs that are started once for each turn: recipes, aider and agy.

mod agy;
mod aider;
mod failure;
mod output;
mod path;
mod recipe;

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use laneway_core::{
    Event, Failure,
    model::{
        config::Protocol,
        environment::Vars,
        turn::{Outcome, Turn},
    },
    ports::driver::{Launch, Link, Worker},
    view::ProductStatus,
};

pub(super) use self::{agy::Agy, aider::Aider, recipe::models};
use super::{
    locate,
    probe::Probe,
    process::{Leftovers, Process},
};
use crate::os_sandbox::OsSandbox;

/// How one such program is called and read.
#[async_trait]
pub(super) trait Program: Send + Sync {
    /// The OS sandbox to run it in, or why it may not run.
    fn os_sandbox(&self, launch: &Launch, turn: &Turn, home: &Path) -> Result<OsSandbox, Failure> {
        OsSandbox::for_worker(launch, turn, &[], home)
    }

    /// Starts it, and follows it to its end.
    async fn run(&self, call: Call<'_>) -> Result<Outcome, Failure>;
}

/// One turn, ready to start.
pub(super) struct Call<'a> {
    launch: &'a Launch,
    turn: &'a Turn,
    link: &'a dyn Link,
    path: PathBuf,
    os_sandbox: OsSandbox,
}

impl Call<'_> {
    /// Starts the program, with the user's extra arguments after `args`.
    fn spawn(&self, mut args: Vec<String>, env: &Vars, stdin: &str) -> Result<Process, Failure> {
        args.extend_from_slice(&self.launch.product.extra_args);
        let mut process =
            Process::spawn_fenced(&self.path, &args, env, &self.turn.cwd, self.os_sandbox.clone())?;
        process.spares_leftovers = true;
        process.send(stdin.into());
        process.close_stdin();
        self.link.emit(Event::Worker { pid: process.pid() });
        self.os_sandbox.warnings().for_each(|warning| self.link.emit(warning));
        Ok(process)
    }

    /// Ends the turn of a program that has exited, and with it whatever the program has left running.
    async fn finish(&self, process: Process, answer: String, failure: Option<Failure>) -> Outcome {
        Leftovers::stop(&process, self.link).await;
        process.exit().outcome(answer, failure)
    }
}

pub(super) struct CommandWorker<P> {
    program: P,
    launch: Launch,
    home: PathBuf,
    path: Option<PathBuf>,
    /// Made while the turn is prepared, so that a refusal is known to have done no work.
    ready: Option<(PathBuf, OsSandbox)>,
}

impl<P: Program> CommandWorker<P> {
    pub fn new(program: P, launch: &Launch, home: &Path) -> Self {
        Self { program, launch: launch.clone(), home: home.to_owned(), path: None, ready: None }
    }

    fn get_ready(&mut self, turn: &Turn) -> Result<(PathBuf, OsSandbox), Failure> {
        let Launch { product, env, .. } = &self.launch;
        let known = self.path.take().filter(|path| path.is_file());
        let path = self.path.insert(known.map_or_else(|| locate::program(product, env), Ok)?);
        Ok((path.clone(), self.program.os_sandbox(&self.launch, turn, &self.home)?))
    }
}

#[async_trait]
impl<P: Program> Worker for CommandWorker<P> {
    fn stays_warm(&self) -> bool {
        false
    }

    async fn prepare(&mut self, turn: &Turn, _: &dyn Link) -> Result<(), Failure> {
        self.ready = Some(self.get_ready(turn)?);
        Ok(())
    }

    async fn run(&mut self, turn: &Turn, link: &dyn Link) -> Outcome {
        let ran = async {
            let (path, os_sandbox) = self.ready.take().map_or_else(|| self.get_ready(turn), Ok)?;
            self.program.run(Call { launch: &self.launch, turn, link, path, os_sandbox }).await
        };
        ran.await.unwrap_or_else(Outcome::from)
    }
}

pub(super) async fn examine(probe: &Probe<'_>, product_status: &mut ProductStatus) -> Result<(), Failure> {
    let product = probe.product;
    product_status.confined = OsSandbox::is_available();
    // A recipe names no harmless way to run its program: `--version` could be taken for a task.
    if !matches!(product.protocol, Protocol::Command(_)) {
        product_status.version = Some(probe.version().await?);
    }
    if product.protocol == Protocol::Agy { Ok(()) } else { OsSandbox::check(product.authority) }
}
