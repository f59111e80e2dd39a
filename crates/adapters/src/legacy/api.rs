//! API lanes: recipes that ran the script `api-lane.mjs`, and the conversations that it saved.

use std::path::{Path, PathBuf};

use laneway_core::{model::Exchange, records::archive::LegacyData};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    ImportPlan, OldFiles,
    read::{entries, without_nulls},
    search,
};

const KEY: &str = "API_LANE_API_KEY";
const BASE_URL: &str = "API_LANE_BASE_URL";
const DEFAULT_BASE_URL: &str = "https://api.openai.com/v1";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct History {
    session_id: String,
    messages: Vec<Message>,
}

#[derive(Deserialize)]
#[serde(tag = "role", content = "content", rename_all = "lowercase")]
enum Message {
    System(serde::de::IgnoredAny),
    User(String),
    Assistant(String),
}

pub(super) fn is_api_lane(recipe: &Value) -> bool {
    recipe["enabled"] != false && arguments(recipe).any(|argument| argument.ends_with("api-lane.mjs"))
}

/// The recipe with its product's `extraArgs`, where the script's options could be too.
pub(super) fn with_extra_args(recipe: &Value, settings: &Value) -> Value {
    let mut recipe = recipe.clone();
    recipe["args"]["extraArgs"] = settings["extraArgs"].clone();
    recipe
}

pub(super) fn history_dir(recipe: &Value) -> String {
    option(recipe, "--history-dir").unwrap_or(".api-history").to_owned()
}

impl ImportPlan<'_> {
    /// The script took its endpoint from DSH's environment, of which the importer's is the only witness.
    pub(super) fn offer_api_lane(&mut self, file: &Path, id: &str, recipe: &Value) {
        let (env, keys) = (self.options.env, ["products", id]);
        if self.imported.has_earlier(&keys.join(".")) {
            return;
        }
        // Without any sign of that environment, the default could send another vendor's key to OpenAI.
        let Some(base_url) = env.get(BASE_URL).or(env.get(KEY).map(|_| DEFAULT_BASE_URL)) else {
            if self.draft.get(&keys).is_null() {
                let text =
                    format!("products.{id}: its endpoint is not known; set {BASE_URL} and import again");
                self.problem(file, text);
            }
            return;
        };
        let key_file = option(recipe, "--key-file");
        let api = without_nulls(json!({
            "baseUrl": base_url,
            "keyEnv": key_file.is_none().then_some(KEY),
            "keyFile": key_file,
            "model": option(recipe, "--model").filter(|model| !model.contains('{')).or(env.get("API_LANE_MODEL")),
            "system": env.get("API_LANE_SYSTEM"),
        }));
        let product = json!({ "label": recipe["label"], "tool": recipe["tool"], "api": api });
        self.offer(file, &keys, &without_nulls(product));
    }

    /// Each of `templates` may name a directory in each of the directories that jobs have worked in.
    pub(super) fn read_histories(&mut self, old: &OldFiles, templates: &[String], mut cwds: Vec<PathBuf>) {
        let mut directories = old.histories.clone();
        cwds.sort();
        cwds.dedup();
        for template in templates {
            for cwd in &cwds {
                search::add(&mut directories, cwd.join(template.replace("{cwd}", &cwd.to_string_lossy())));
            }
        }
        let files = directories.iter().flat_map(|directory| entries(directory));
        for file in files.filter(|file| file.extension().is_some_and(|extension| extension == "json")) {
            let Ok(History { session_id: session, messages }) = self.json(&file) else { continue };
            let exchanges = messages.array_windows().filter_map(|pair| match pair {
                [Message::User(prompt), Message::Assistant(answer)] => {
                    Some(Exchange { prompt: prompt.clone(), answer: answer.clone() })
                }
                _ => None,
            });
            let history = LegacyData::History { session: session.clone(), exchanges: exchanges.collect() };
            self.add_record(&["history", &session], history);
        }
    }
}

fn arguments(recipe: &Value) -> impl Iterator<Item = &str> {
    let sections = recipe["args"].as_object().into_iter().flat_map(|sections| sections.values());
    sections.filter_map(Value::as_array).flatten().filter_map(Value::as_str)
}

fn option<'a>(recipe: &'a Value, flag: &str) -> Option<&'a str> {
    arguments(recipe).skip_while(|argument| *argument != flag).nth(1)
}
