//! The driver for a program that the user's config describes.

mod description;

use async_trait::async_trait;
use laneway_core::{
    Event, Failure, FailureKind,
    model::{Attach, Outcome, Product, Sandbox, Traits},
    ports::driver::{Driver, Launch, ProductEnv, Worker},
    view::{Model, ProductStatus},
};
use serde_json::{json, value::RawValue};

use self::description::Recipe;
use super::{
    BuiltIn,
    command::{CommandWorker, Invocation, PerTurnProgram, failure, json_path, output::OutputReader},
    endpoint_vars, named_models,
    program_query::ProgramQuery,
    registry::settings_of,
};
use crate::os_sandbox::OsSandbox;

/// This takes any entry of the config's `products`, so it is the last of the drivers.
pub const DRIVER: BuiltIn = BuiltIn {
    parse_settings: |entry| Some(json!(description::recipe(entry))),
    ..BuiltIn::new("command", &Recipes)
};

struct Recipes;

#[async_trait]
impl Driver for Recipes {
    fn worker(&self, launch: &Launch) -> Box<dyn Worker> {
        CommandWorker::boxed(Self, launch)
    }

    fn traits(&self, product: &Product) -> Traits {
        let Ok(Recipe { bin, state: state_dirs, attach, .. }) = settings_of(product) else {
            return Traits::default();
        };
        let attach = if attach.is_empty() {
            Attach::Refused(format!("`products.{}.attach` is not set", product.id))
        } else {
            Attach::With { args: attach, home_var: None }
        };
        let vendors = endpoint_vars::read_by(product);
        Traits { bin: Some(bin), attach, sandbox: Sandbox::Os, state_dirs, vendors, ..Traits::default() }
    }

    /// A recipe names no harmless way to run its program: `--version` could be taken for a task.
    async fn fill_status(&self, query: ProductEnv<'_>, _: &mut ProductStatus) -> Result<(), Failure> {
        OsSandbox::check(query.product.authority)
    }

    async fn models(&self, query: ProductEnv<'_>) -> Result<Vec<Model>, Failure> {
        let probe = ProgramQuery::new(query)?;
        let Some(models) = settings_of::<Recipe>(query.product)?.models else { return Ok(Vec::new()) };
        let stdout = probe.stdout(&models.command).await?;
        let stdout = stdout.trim_start_matches('\u{feff}');
        if !models.json {
            return Ok(named_models(stdout.lines().filter_map(|line| match &models.pattern {
                Some(pattern) => pattern.capture(line),
                None => line.split('\t').next(),
            })));
        }
        let path = models.path.as_deref().unwrap_or_default();
        let list = json_path::find(stdout, path).and_then(|list| serde_json::from_str(list).ok());
        let message = format!("expected a JSON array at `{path}`; check the recipe's `models`");
        let list: Vec<&RawValue> = list.ok_or_else(|| Failure::new(FailureKind::Config, message))?;
        let keys = ["", "id", "slug", "name", "model"];
        let name = |item: &RawValue| keys.iter().find_map(|key| json_path::string(item.get(), key));
        Ok(named_models(list.into_iter().filter_map(name)))
    }
}

#[async_trait]
impl PerTurnProgram for Recipes {
    async fn run(&self, call: Invocation<'_>) -> Result<Outcome, Failure> {
        let Invocation { launch, turn, link, .. } = call;
        let recipe: Recipe = settings_of(&launch.product)?;
        let stdin = if recipe.stdin { &turn.prompt } else { "" };
        let mut process = call.spawn(recipe.command_line(turn), &launch.env, stdin)?;
        if let Some(id) = turn.thread.clone().filter(|_| recipe.resumes()) {
            link.emit(Event::Thread { id });
        }
        let said =
            OutputReader::new(&recipe.output, recipe.resumes(), link, |_| {}).follow(&mut process).await;
        let mut failure = failure::of(&said, &recipe.output, turn);
        if let Some(failure) = failure.as_mut().filter(|it| call.sandbox.could_explain(&it.message)) {
            let id = &launch.product.id;
            failure.message += &format!(
                "\nIt is confined. If it needs to write there, name the directory in `products.{id}.state.dir`. \
                 If it signs in with credentials of yours, name them under `read` in the project's `repos` entry."
            );
        }
        Ok(call.finish(process, said.answer, failure).await)
    }
}
