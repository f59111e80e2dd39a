//! Keeps a login from a gateway that a product's own settings name, and whose key is in the user's shell.

use std::path::Path;

use laneway_core::{
    Failure,
    model::{
        config::{Product, Protocol},
        environment::{Vars, endpoints},
    },
};
use serde_json::Value;

use super::{
    claude, codex,
    settings::{fill, json},
};
use crate::toolchains::read_text;

/// Fails if `product`, started in `cwd` with `env` and without the `withheld` variables, would send its login to a gateway.
pub fn check(product: &Product, env: &Vars, withheld: &[String], cwd: Option<&Path>) -> Result<(), Failure> {
    match product.protocol {
        Protocol::Claude => {
            let mut settings = Value::Null;
            let names = [".claude/settings.local.json", ".claude/settings.json"];
            let projects = cwd.iter().flat_map(|cwd| names.map(|name| cwd.join(name)));
            projects.chain([claude::settings_file(env)]).for_each(|file| fill(&mut settings, json(&file)));
            check_claude(product, env, withheld, &settings)
        }
        Protocol::Codex => {
            let file = codex::codex_home(env).join("config.toml");
            let config: toml_edit::DocumentMut = read_text(&file).parse().unwrap_or_default();
            let setting = |name| config.get(name).and_then(toml_edit::Item::as_str);
            let address = setting("openai_base_url")
                .filter(|_| matches!(setting("model_provider"), None | Some("openai")));
            address.map_or(Ok(()), |address| endpoints::check_codex(product, address, env, withheld))
        }
        _ => endpoints::check(product, env, withheld),
    }
}

/// Fails if Claude Code, with the `settings` that are in force, would send its login to a gateway.
pub fn check_claude(
    product: &Product,
    env: &Vars,
    withheld: &[String],
    settings: &Value,
) -> Result<(), Failure> {
    if settings["apiKeyHelper"].is_string() {
        return Ok(());
    }
    let own = settings["env"].as_object().into_iter().flatten();
    let own = own.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())));
    endpoints::check(product, &env.0.clone().into_iter().chain(own).collect(), withheld)
}
