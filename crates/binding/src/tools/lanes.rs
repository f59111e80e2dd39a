//! `worker_config`.

use laneway_core::{
    LaneId, Result,
    api::{LaneFields, ListLanes, ListModels, RemoveLane, SaveLane},
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Call, arguments::needed, render};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ConfigureArgs {
    action: ConfigureAction,
    lane: Option<String>,
    /// The product, for add and models.
    worker: Option<String>,
    role: Option<String>,
    model: Option<String>,
    effort: Option<String>,
    speed: Option<String>,
    /// With set: unset the fields given, or all four.
    clear: Option<bool>,
    /// With models: skip the cache.
    fresh: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ConfigureAction {
    Show,
    Models,
    Set,
    Add,
    Remove,
}

impl Call<'_> {
    pub(super) async fn configure(&self, args: ConfigureArgs) -> Result<String> {
        let (worker, done) = match args.action {
            ConfigureAction::Show => return self.lanes().await,
            ConfigureAction::Models => {
                let models = ListModels { product: args.worker, fresh: args.fresh.unwrap_or(false) };
                return Ok(render::model_lists(&self.call(models).await?));
            }
            ConfigureAction::Set => (None, "changed"),
            ConfigureAction::Add => (Some(needed(args.worker, "worker")?.parse()?), "added"),
            ConfigureAction::Remove => (None, "removed"),
        };
        let lane: LaneId = needed(args.lane, "lane")?.parse()?;
        let mut fields = [args.role, args.model, args.effort, args.speed];
        if args.clear == Some(true) {
            let clears_all = fields.iter().all(Option::is_none);
            fields = fields.map(|field| (clears_all || field.is_some()).then(String::new));
        }
        let [role, model, effort, speed] = fields;
        let fields = LaneFields { role, model, effort, speed };
        match args.action {
            ConfigureAction::Remove => self.call(RemoveLane { lane: lane.clone() }).await?,
            _ => self.call(SaveLane { lane: lane.clone(), worker, fields }).await?,
        }
        Ok(format!("Lane `{lane}` was {done}.\n\n{}", self.lanes().await?))
    }

    async fn lanes(&self) -> Result<String> {
        let (config, lanes) = (self.supervisor.config()?, render::lanes(&self.call(ListLanes {}).await?));
        let mistakes = config.products.iter().filter_map(|product| config.mistakes_in(product));
        let mistakes: String = mistakes.map(|error| format!("\n\n{error}")).collect();
        Ok(format!("{lanes}\n\nThe config is {}.{mistakes}", config.path.display()))
    }
}
