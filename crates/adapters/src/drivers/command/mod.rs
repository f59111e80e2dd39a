//! The driver for recipes: one process for each turn, read as its recipe says.

mod failure;
mod output;
mod path;

use std::{path::PathBuf, time::Duration};

use async_trait::async_trait;
use laneway_core::{
    Authority, Event, Failure, FailureKind,
    config::recipe::Recipe,
    driver::{Launch, Link, Outcome, Turn, Worker, is_plain_value},
    view::Model,
};
use serde_json::value::RawValue;

use self::output::Reader;
use super::{
    locate,
    probe::Probe,
    process::{Process, warn_if_cut},
};

/// How long a program may go on in silence after it has printed its one JSON result.
const EXIT_GRACE: Duration = Duration::from_secs(3);

pub(super) struct CommandWorker {
    launch: Launch,
    recipe: Recipe,
    program: Option<PathBuf>,
}

impl CommandWorker {
    pub fn new(launch: &Launch, recipe: &Recipe) -> Self {
        Self { launch: launch.clone(), recipe: recipe.clone(), program: None }
    }

    fn program(&mut self) -> Result<PathBuf, Failure> {
        let Launch { product, env, authority, .. } = &self.launch;
        if *authority == Authority::ReadOnly {
            let message = format!(
                "{} is run from a recipe, and nothing holds a recipe to read-only; \
                 use a Claude Code or Codex lane for this job",
                product.label
            );
            return Err(Failure::new(FailureKind::Config, message));
        }
        let known = self.program.take().filter(|program| program.is_file());
        Ok(self.program.insert(known.map_or_else(|| locate::program(product, env), Ok)?).clone())
    }

    fn spawn(&mut self, turn: &Turn) -> Result<Process, Failure> {
        let mut args = self.recipe.command_line(turn);
        args.extend_from_slice(&self.launch.product.extra_args);
        let mut process = Process::spawn(&self.program()?, &args, &self.launch.env, &turn.cwd)?;
        if self.recipe.stdin {
            process.send(turn.prompt.clone().into_bytes());
        }
        process.close_stdin();
        Ok(process)
    }
}

#[async_trait]
impl Worker for CommandWorker {
    async fn prepare(&mut self, _: &Turn, _: &dyn Link) -> Result<(), Failure> {
        self.program().map(drop)
    }

    async fn run(&mut self, turn: &Turn, link: &dyn Link) -> Outcome {
        let mut process = match self.spawn(turn) {
            Ok(process) => process,
            Err(failure) => return failure.into(),
        };
        link.emit(Event::Worker { pid: process.pid() });
        if let Some(id) = turn.thread.clone().filter(|_| self.recipe.resumes()) {
            link.emit(Event::Thread { id });
        }

        let mut reader = Reader::new(&self.recipe, link);
        let exited = loop {
            let more = tokio::select! {
                more = process.read() => more,
                () = async { tokio::time::sleep(EXIT_GRACE).await }, if reader.has_result() => break false,
            };
            let Some(more) = more else { break true };
            reader.push(&more);
        };
        if !exited {
            link.emit(Event::Warning { text: "the worker printed its result and did not exit".into() });
            process.end().await;
        }

        let said = reader.finish();
        let exit = Some(process.exit()).filter(|exit| exited && exit.code() != Some(0));
        let failure = failure::judge(&said, exit, &self.recipe.output, turn);
        if !said.answer.is_empty() {
            warn_if_cut(&said.answer, link);
            link.emit(Event::Text { text: super::excerpt(&said.answer) });
        }
        process.exit().outcome(said.answer, failure)
    }
}

/// The models that the recipe's `models` command lists.
pub(super) async fn models(probe: &Probe<'_>, recipe: &Recipe) -> Result<Vec<Model>, Failure> {
    let Some(models) = &recipe.models else { return Ok(Vec::new()) };
    let stdout = probe.stdout(&models.command).await?;
    let stdout = stdout.trim_start_matches('\u{feff}');
    let names: Vec<String> = if models.json {
        let path = models.path.as_deref().unwrap_or_default();
        let list = path::find(stdout, path).and_then(|list| serde_json::from_str(list).ok());
        let list: Vec<&RawValue> = list.ok_or_else(|| {
            let message = format!("expected a JSON array at `{path}`; check the recipe's `models`");
            Failure::new(FailureKind::Config, message)
        })?;
        let keys = ["", "id", "slug", "name", "model"];
        list.iter().filter_map(|item| keys.iter().find_map(|key| path::string(item.get(), key))).collect()
    } else {
        let names = stdout.lines().filter_map(|line| match &models.pattern {
            Some(pattern) => pattern.capture(line),
            None => line.split('\t').next(),
        });
        names.map(|name| name.trim().to_owned()).collect()
    };
    Ok(names
        .into_iter()
        .filter(|id| is_plain_value(id))
        .map(|id| Model { id, efforts: Vec::new() })
        .collect())
}
