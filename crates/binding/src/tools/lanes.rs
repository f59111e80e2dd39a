//! `worker_config`.

use laneway_core::{
    Error,
    model::config::{LaneChange, LaneEdit, Product},
};

use super::{
    Call,
    arguments::{Configure, ConfigureAction, needed},
    render,
};

impl Call<'_> {
    pub(super) async fn configure(&self, args: Configure) -> Result<String, Error> {
        let (change, done) = match args.action {
            ConfigureAction::Show => return self.roster().await,
            ConfigureAction::Models => {
                return self.models(args.worker.as_deref(), args.fresh.unwrap_or(false)).await;
            }
            ConfigureAction::Set => (LaneChange::Set, "changed"),
            ConfigureAction::Add => (LaneChange::Add(needed(args.worker, "worker")?.parse()?), "added"),
            ConfigureAction::Remove => (LaneChange::Remove, "removed"),
        };
        let mut fields =
            vec![("role", args.role), ("model", args.model), ("effort", args.effort), ("speed", args.speed)];
        let clear = args.clear.unwrap_or(false);
        if !clear || fields.iter().any(|(_, value)| value.is_some()) {
            fields.retain(|(_, value)| value.is_some());
        }
        fields.iter_mut().filter(|_| clear).for_each(|(_, value)| *value = None);
        let edit = LaneEdit { lane: needed(args.lane, "lane")?.parse()?, change, fields };
        self.supervisor.edit_lane(&self.origin, &edit, self.request_id).await?;
        Ok(format!("Lane `{}` was {done}.\n\n{}", edit.lane, self.roster().await?))
    }

    async fn roster(&self) -> Result<String, Error> {
        let config = self.supervisor.config()?;
        let lanes = render::lanes(&self.supervisor.readable_lanes(&self.reader, &self.origin.env).await?);
        let mistakes = config.products.iter().filter_map(|product| config.mistakes_in(product));
        let mistakes: String = mistakes.map(|error| format!("\n\n{error}")).collect();
        Ok(format!("{lanes}\n\nThe config is {}.{mistakes}", config.path.display()))
    }

    async fn models(&self, name: Option<&str>, fresh: bool) -> Result<String, Error> {
        let config = self.supervisor.config()?;
        let products = match name {
            Some(name) => vec![config.find_product(name)?],
            None => self.supervisor.offered_products(&config, &self.origin.env),
        };
        let list = async |product: &Product| {
            let models = self.supervisor.models(product, &self.origin.env, fresh).await;
            format!(
                "## {}\n\n{}",
                product.id,
                models.map_or_else(|error| error.to_string(), |models| render::models(&models))
            )
        };
        Ok(futures_util::future::join_all(products.into_iter().map(list)).await.join("\n\n"))
    }
}
