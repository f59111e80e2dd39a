//! goose has no notion of trust. It runs the hooks and servers of each plugin that its config does not switch off.

use std::path::PathBuf;

use laneway_core::Failure;
use serde_json::{Value, json};

use super::{ProjectLocation, ProjectSettingsLoader, StartOptions, path_from};
use crate::{drivers::settings::yaml, paths};

/// This takes the place of `plugins` in the user's config.
const PLUGINS: &str = "PLUGINS";

pub struct Goose;

impl ProjectSettingsLoader for Goose {
    /// The name of a plugin's tool begins with the plugin's.
    fn trusted(&self, place: &ProjectLocation<'_>) -> Result<StartOptions, Failure> {
        let servers = plugins(place).filter_map(|it| Some(it.file_name()?.to_str()?.to_owned())).collect();
        Ok(StartOptions { servers, ..StartOptions::default() })
    }

    fn untrusted(&self, place: &ProjectLocation<'_>) -> Result<StartOptions, Failure> {
        let config = yaml(&path_from(place.env, "XDG_CONFIG_HOME", "~/.config").join("goose/config.yaml"));
        let mut switches = config["plugins"].as_object().cloned().unwrap_or_default();
        // One entry that it cannot read would switch every plugin on.
        switches.retain(|_, entry| entry["enabled"].is_boolean());
        switches.extend(plugins(place).map(|it| (it.display().to_string(), json!({ "enabled": false }))));
        Ok(StartOptions::with_env(PLUGINS, Value::Object(switches)))
    }
}

fn plugins(place: &ProjectLocation<'_>) -> impl Iterator<Item = PathBuf> {
    place.directories().into_iter().flat_map(|it| paths::entries(&it.join(".agents").join("plugins")))
}
