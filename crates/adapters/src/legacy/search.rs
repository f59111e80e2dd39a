//! Where the predecessors' files are: in their usual places, or anywhere in a folder that a person names.

use std::{
    fs,
    path::{Path, PathBuf},
};

use laneway_core::{Error, Result, model::Vars};
use serde::Serialize;
use serde_json::Value;
use walkdir::WalkDir;

use super::read::entries;
use crate::{disk::load_json, paths};

const WORKERS_PLUGIN: &str = "dsh-external-workers";
pub(super) const LADDER_PLUGIN: &str = "dsh-ladder-superagents";
const STORE: &str = "external_workers.json";
const PATCH: &str = "cordis.patch.yml";
const LEDGER: &str = ".dsh-supa";
const STATE_FILES: [&str; 6] = [
    "models.json",
    "failures.json",
    "sessions.json",
    "cli-sessions.json",
    "codex-models.json",
    "usage.jsonl",
];
/// How many levels of folders are searched below the one that is named.
const DEPTH: usize = 6;

/// The predecessors' files. Where two of a kind disagree, the first counts.
#[derive(Debug, Default)]
pub struct OldFiles {
    pub(super) configs: Vec<PathBuf>,
    pub(super) stores: Vec<PathBuf>,
    /// Directories of API lanes' conversations.
    pub(super) histories: Vec<PathBuf>,
    pub(super) patches: Vec<PathBuf>,
    /// The ladder's state folders.
    pub(super) states: Vec<PathBuf>,
    /// The ladder's folders in workspaces.
    pub(super) ledger_dirs: Vec<PathBuf>,
    /// Workspaces that may have such a folder under the name that a patch gives.
    pub(super) workspaces: Vec<PathBuf>,
    /// Files that could name a command, and that anyone may have put in a repository.
    pub(super) untrusted: Vec<PathBuf>,
}

/// A predecessor that a DSH profile still loads.
#[derive(Debug, Serialize)]
pub struct InstalledPlugin {
    /// The plugin's package.
    pub plugin: &'static str,
    /// The profile's name.
    pub profile: String,
}

impl OldFiles {
    /// The files in DSH's home and profiles, in the workspaces that DSH knows, and in `cwd`.
    pub fn usual(env: &Vars, cwd: &Path) -> Self {
        let mut found = Self::default();
        let homes = [paths::dsh_home(env), paths::user_home(env).map(|home| home.join(".dsh"))];
        for profile in profiles(env) {
            let packages = profile.join("node_modules");
            add(&mut found.configs, packages.join(WORKERS_PLUGIN).join("config.json"));
            // A profile's row replaces the whole config of the package's.
            let has_row = |patch: &PathBuf| fs::read_to_string(patch).is_ok_and(|text| text.contains("supa"));
            let patch =
                [profile.join(PATCH), packages.join(LADDER_PLUGIN).join(PATCH)].into_iter().find(has_row);
            if let Some(patch) = patch {
                add(&mut found.patches, patch);
            }
            add(&mut found.states, profile.join("supa"));
        }
        homes.iter().flatten().for_each(|home| add(&mut found.states, home.join("supa")));
        add(&mut found.workspaces, cwd.to_owned());
        if let Some(storages) = paths::dsh_home(env).map(|home| home.join("storages")) {
            add(&mut found.stores, storages.join(STORE));
            let registry = json_or_null(&storages.join("workspace.json"));
            let known = registry["tables"]["workspaces"].as_object().into_iter().flatten();
            for path in known.filter_map(|(_, workspace)| workspace["path"].as_str()) {
                add(&mut found.workspaces, path.into());
            }
        }
        found.ledger_dirs = found.ledgers_named(LEDGER.as_ref());
        found
    }

    /// The files in and below `root`.
    pub fn within(root: &Path, env: &Vars) -> Result<Self> {
        let (path, role) = (root.to_owned(), "the folder to search");
        let unusable = |error: std::io::Error| Error::Path { path, role, reason: error.to_string() };
        let root = fs::read_dir(root).and(dunce::canonicalize(root)).map_err(unusable)?;
        let dsh_home = paths::dsh_home(env).and_then(|home| dunce::canonicalize(home).ok());
        let mut found = Self::default();
        let mut walk = WalkDir::new(&root).max_depth(DEPTH).sort_by_file_name().into_iter();
        while let Some(entry) = walk.next() {
            let Some(entry) = entry.ok().filter(|it| it.file_type().is_dir()) else { continue };
            let directory = entry.into_path();
            let is_own = dsh_home.as_ref().is_some_and(|home| directory.starts_with(home));
            // A checkout of a plugin is no workspace, if it is the very folder that was named.
            let is_workspace = |up: &Path| has_any(up, &[".git", LEDGER]) && !(up == root && is_plugin(up));
            let mut above = directory.ancestors().take_while(|up| up.starts_with(&root));
            let is_untrusted = !is_own && above.any(is_workspace);
            match name(&directory) {
                ".git" => walk.skip_current_dir(),
                "node_modules" => {
                    found.add_directory(&directory.join(WORKERS_PLUGIN), false, is_untrusted);
                    walk.skip_current_dir();
                }
                _ => found.add_directory(&directory, directory == root, is_untrusted),
            }
        }
        Ok(found)
    }

    /// Every file and folder that has something to import.
    pub fn places(&self) -> Vec<&PathBuf> {
        let kinds =
            [&self.configs, &self.stores, &self.histories, &self.patches, &self.states, &self.ledger_dirs];
        kinds.into_iter().flatten().collect()
    }

    /// The workspaces' folders of this name that have more than a ledger, which Laneway reads where it is.
    pub(super) fn ledgers_named(&self, name: &Path) -> Vec<PathBuf> {
        let folders = self.workspaces.iter().map(|workspace| workspace.join(name));
        folders.filter(|folder| has_any(folder, &["inbox", "models.json"])).collect()
    }

    fn add_directory(&mut self, directory: &Path, is_search_root: bool, is_untrusted: bool) {
        let name = name(directory);
        if name.ends_with("api-history") {
            return add(&mut self.histories, directory.to_owned());
        }
        if name.ends_with(&LEDGER[1..])
            || (has_any(directory, &["context.jsonl"]) && directory.join("inbox").is_dir())
        {
            return add(&mut self.ledger_dirs, directory.to_owned());
        }
        let has_config =
            is_search_root || is_plugin(directory) || directory.join("storages").join(STORE).exists();
        let is_state = (is_search_root || name == "supa") && has_any(directory, &STATE_FILES);
        for (is_there, kind, path) in [
            (has_config, &mut self.configs, directory.join("config.json")),
            (true, &mut self.stores, directory.join(STORE)),
            (true, &mut self.patches, directory.join(PATCH)),
            (is_state, &mut self.states, directory.to_owned()),
        ] {
            if is_there {
                add(if is_untrusted { &mut self.untrusted } else { kind }, path);
            }
        }
    }
}

/// The predecessors that are still installed.
pub fn installed(env: &Vars) -> Vec<InstalledPlugin> {
    let in_profile = |profile: PathBuf| {
        let manifest = json_or_null(&profile.join("package.json"));
        let is_installed = move |plugin: &&str| !manifest["dependencies"][plugin].is_null();
        let plugins = [WORKERS_PLUGIN, LADDER_PLUGIN].into_iter().filter(is_installed);
        plugins.map(move |plugin| InstalledPlugin { plugin, profile: name(&profile).to_owned() })
    };
    profiles(env).into_iter().flat_map(in_profile).collect()
}

/// The profile that is running, then `web`, then the others.
fn profiles(env: &Vars) -> Vec<PathBuf> {
    let mut profiles = Vec::new();
    let running = env.get("DSH_PROFILE_DIR").map(|path| paths::expand(path, env));
    let all = paths::dsh_home(env).map(|home| home.join("profiles"));
    let others = all.iter().flat_map(|all| [all.join("web")].into_iter().chain(entries(all)));
    running.into_iter().chain(others).for_each(|profile| add(&mut profiles, profile));
    profiles
}

/// Adds a path that exists, once however it is spelt.
pub(super) fn add(paths: &mut Vec<PathBuf>, path: PathBuf) {
    paths.extend(dunce::canonicalize(path).ok().filter(|real| !paths.contains(real)));
}

fn is_plugin(directory: &Path) -> bool {
    let is_named = |name: &str| [WORKERS_PLUGIN, LADDER_PLUGIN].contains(&name);
    is_named(name(directory))
        || (has_any(directory, &["config.json", PATCH])
            && json_or_null(&directory.join("package.json"))["name"].as_str().is_some_and(is_named))
}

fn has_any(directory: &Path, names: &[&str]) -> bool {
    names.iter().any(|name| directory.join(name).exists())
}

pub(super) fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// A JSON file that only points the way, or null.
fn json_or_null(file: &Path) -> Value {
    if file.is_file() { load_json(file).unwrap_or_default() } else { Value::Null }
}
