//! A program that the user's config describes.

use async_trait::async_trait;
use laneway_core::{
    Event, Failure, FailureKind,
    model::{config::recipe::Recipe, turn::Outcome},
    view::Model,
};
use serde_json::value::RawValue;

use super::{Call, Program, failure, output::Reader, path};
use crate::drivers::{named_models, probe::Probe};

#[async_trait]
impl Program for Recipe {
    async fn run(&self, call: Call<'_>) -> Result<Outcome, Failure> {
        let Call { launch, turn, link, .. } = call;
        let stdin = if self.stdin { &turn.prompt } else { "" };
        let mut process = call.spawn(self.command_line(turn), &launch.env, stdin)?;
        if let Some(id) = turn.thread.clone().filter(|_| self.resumes()) {
            link.emit(Event::Thread { id });
        }
        let said = Reader::new(&self.output, self.resumes(), link, |_| {}).follow(&mut process).await;
        let mut failure = failure::judge(&said, &self.output, turn);
        if let Some(failure) = failure.as_mut().filter(|it| call.os_sandbox.could_explain(&it.message)) {
            let id = &launch.product.id;
            failure.message += &format!(
                "\nIt is confined. If it needs to write there, name the directory in `products.{id}.state.dir`. \
                 If it signs in with credentials of yours, name them under `read` in the project's `repos` entry."
            );
        }
        Ok(call.finish(process, said.answer, failure).await)
    }
}

/// The models that the recipe's `models` command lists.
pub async fn models(probe: &Probe<'_>, recipe: &Recipe) -> Result<Vec<Model>, Failure> {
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
        names.map(str::to_owned).collect()
    };
    Ok(named_models(names))
}
