//! `dsh-external-workers`: its `config.json`, whose keys are also Laneway's, and then its store.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::{ImportPlan, OldFiles, api, read::Object};

/// Any of these sets a product's authority.
const AUTHORITY_KEYS: [&str; 3] = ["authority", "permissionMode", "sandboxMode"];
/// What the agent CLIs' ways of lifting their sandbox or approvals have in their names.
const FULL_ACCESS: [&str; 5] = ["bypass", "danger", "yolo", "allow-all", "full"];

/// What the config has besides settings.
#[derive(Default)]
pub(super) struct OldConfig {
    /// The entries of `lanes`, with their files.
    pub lanes: Vec<(PathBuf, Object)>,
    /// The ids of the config's recipes.
    pub recipes: Vec<String>,
    /// Where API lanes keep their conversations, with `{cwd}` still to be filled in.
    pub history_dirs: Vec<String>,
    /// Whether a file could not be read, so that its lanes are not known.
    pub is_partial: bool,
}

/// DSH's envelope.
#[derive(Deserialize)]
struct OldStore {
    unit: StoreHeader,
    #[serde(default)]
    tables: Tables,
}

#[derive(Deserialize)]
struct StoreHeader {
    name: String,
    version: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Tables {
    jobs: Object,
    workers: Object,
}

impl ImportPlan<'_> {
    pub(super) fn read_workers_plugin(&mut self, sources: &OldFiles) {
        let mut declared = OldConfig::default();
        for file in &sources.configs {
            match self.json(file) {
                Ok(config) => self.read_config(file, config, &mut declared),
                Err(_) => declared.is_partial = true,
            }
        }
        let mut directories = Vec::new();
        for file in sources.stores.iter().skip(1) {
            self.problem(file, "this is a second store of jobs; import its folder by itself, with --from");
        }
        if let Some(file) = sources.stores.first().or(sources.configs.first()) {
            let tables = sources.stores.first().map_or(Some(Tables::default()), |file| self.read_store(file));
            if tables.is_none() || declared.is_partial {
                self.note(file, "the lanes wait until the config and the store can both be read");
            }
            if let Some(Tables { jobs, workers }) = tables {
                let old_lanes = self.read_lanes(file, &declared, workers);
                let jobs = self.read_jobs(file, jobs, &old_lanes);
                if !declared.is_partial {
                    self.offer_lanes(file, &old_lanes, &jobs);
                }
                directories.extend(old_lanes.directories().chain(jobs.iter().map(|job| job.cwd.clone())));
            }
        }
        self.read_histories(sources, &declared.history_dirs, directories);
    }

    fn read_store(&mut self, file: &Path) -> Option<Tables> {
        let OldStore { unit: StoreHeader { name, version }, tables } = self.json(file).ok()?;
        if (name.as_str(), version) != ("external_workers", 1) {
            let text = format!("it holds `{name}` version {version}, not `external_workers` version 1");
            self.problem(file, text);
            return None;
        }
        Some(tables)
    }

    fn read_config(&mut self, file: &Path, mut config: Object, declared: &mut OldConfig) {
        let mut section = |key: &str| config.shift_remove(key).unwrap_or_default();
        let (products, workers, lanes) = (section("products"), section("workers"), section("lanes"));
        let mut replaced = Vec::new();
        for (id, recipe) in self.members(file, "products", products) {
            if api::is_api_lane(&recipe) {
                let recipe = api::with_extra_args(&recipe, &workers[&id]);
                declared.history_dirs.push(api::history_dir(&recipe));
                self.offer_api_lane(file, &id, &recipe);
                replaced.push(id.clone());
            } else {
                self.offer_recipe(file, &id, &recipe);
            }
            declared.recipes.extend((recipe["enabled"] != false).then_some(id));
        }
        for (id, settings) in self.members(file, "workers", workers) {
            for (key, value) in self.members(file, &format!("workers.{id}"), settings) {
                // The program and its arguments were the recipe's.
                if !replaced.contains(&id) || key == "enabled" {
                    self.offer_worker_setting(file, &id, &key, &value);
                }
            }
        }
        for (key, value) in self.members(file, "", config.into()) {
            if !["scope", "quota"].contains(&key.as_str()) {
                self.offer(file, &[&key], &value);
                continue;
            }
            for (field, value) in self.members(file, &key, value) {
                let keys = [key.as_str(), &field];
                match value.as_array() {
                    // A session that either config excludes stays excluded.
                    Some(items) => items.iter().for_each(|item| self.offer_item(file, &keys, None, item)),
                    None => self.offer(file, &keys, &value),
                }
            }
        }
        let lanes = self.record::<Option<Vec<Value>>>(file, "lanes", lanes);
        declared.is_partial |= lanes.is_none();
        for (index, lane) in lanes.flatten().into_iter().flatten().enumerate() {
            let lane = self.record(file, &format!("lanes[{index}]"), lane);
            declared.lanes.extend(lane.map(|lane| (file.to_owned(), lane)));
        }
    }

    fn offer_recipe(&mut self, file: &Path, id: &str, recipe: &Value) {
        let was_absent = self.draft.get(&["products", id]).is_null();
        self.offer(file, &["products", id], recipe);
        let config = self.draft.config();
        let Some(product) = config.find_product(id).ok().filter(|_| was_absent) else { return };
        let (mistakes, is_enabled) = (config.mistakes_in(product), product.enabled);
        for mistake in mistakes.into_iter().flat_map(|error| error.mistakes) {
            let text = format!("{mistake}; the recipe was copied, and takes no job until that is fixed");
            self.problem(file, text);
        }
        if is_enabled && recipe["state"]["dir"].is_null() {
            let advice = "if its program keeps files of its own, name their folder in `state.dir`";
            self.note(file, format!("products.{id} can now write only where its job works; {advice}"));
        }
    }

    pub(super) fn offer_worker_setting(&mut self, file: &Path, id: &str, key: &str, value: &Value) {
        let (keys, words) = (["workers", id, key], value.to_string().to_lowercase());
        let is_authority = AUTHORITY_KEYS.contains(&key);
        let is_set = |other: &&str| *other != key && !self.draft.get(&["workers", id, other]).is_null();
        if is_authority && AUTHORITY_KEYS.iter().any(is_set) {
            self.note(file, format!("the authority of `{id}` is set already, so {value} was left out"));
        } else if (id, key) == ("gpt", "extraArgs") && !suits_app_server(value) {
            self.note(file, format!("workers.gpt.extraArgs: {value} was left out; Codex now runs as `codex app-server`, which takes only -c, --enable and --disable"));
        } else if (is_authority || key == "extraArgs") && FULL_ACCESS.iter().any(|word| words.contains(word))
        {
            self.offer_full_access(file, &keys, value);
        } else {
            self.offer(file, &keys, value);
        }
    }

    /// An object's members, less the notes, whose keys start with `_`.
    pub(super) fn members(&mut self, file: &Path, name: &str, object: Value) -> Vec<(String, Value)> {
        let object = self.record::<Option<Object>>(file, name, object).flatten().unwrap_or_default();
        object.into_iter().filter(|(key, _)| !key.starts_with('_')).collect()
    }
}

fn suits_app_server(args: &Value) -> bool {
    let mut flags =
        args.as_array().into_iter().flatten().filter_map(Value::as_str).filter(|arg| arg.starts_with('-'));
    flags.all(|flag| matches!(flag.split('=').next(), Some("-c" | "--config" | "--enable" | "--disable")))
}
