//! Adds settings to the config one by one. None replaces the user's own, and none is added twice.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use laneway_core::{
    Error, Result,
    base::{ConfigError, text},
};
use serde_json::Value;

use super::ImportPlan;
use crate::{config, disk::load_json, home::Home};

/// The names of the settings that imports have dealt with, so that one which its user deletes stays deleted.
pub(super) struct ImportedSettings {
    path: PathBuf,
    earlier: BTreeSet<String>,
    now: BTreeSet<String>,
}

impl ImportedSettings {
    pub fn path(home: &Home) -> PathBuf {
        home.path().join("imported.json")
    }

    pub fn open(home: &Home) -> Result<Self> {
        let path = Self::path(home);
        // Whoever deletes the whole config wants to start again.
        let earlier =
            if path.exists() && home.config().exists() { load_json(&path) } else { Ok(BTreeSet::new()) };
        Ok(Self { earlier: earlier.map_err(Error::io("read", &path))?, now: BTreeSet::new(), path })
    }

    pub fn save(&self) -> Result<()> {
        let names = Value::from_iter(self.earlier.union(&self.now).cloned());
        config::replace(&self.path, &format!("{names:#}\n")).map_err(Error::io("write", &self.path))
    }

    pub fn has_earlier(&self, name: &str) -> bool {
        self.earlier.contains(name)
    }
}

impl ImportPlan<'_> {
    /// Offers the config a value from `file`.
    pub(super) fn offer(&mut self, file: &Path, keys: &[&str], value: &Value) {
        let own = Some(self.draft.get(keys).clone()).filter(|own| !own.is_null());
        if !value.is_null() && value.as_array().is_none_or(|list| !list.is_empty()) {
            self.add_unless_set(file, keys.join("."), own, value, |plan| plan.draft.set(keys, value));
        }
    }

    /// Offers the config an item of a list, at `index` or at the end. An item is known by its `id` if it has one.
    pub(super) fn offer_item(&mut self, file: &Path, keys: &[&str], index: Option<usize>, item: &Value) {
        let id = |item: &Value| {
            let id = item.get("id").unwrap_or(item);
            id.as_str().map_or_else(|| id.to_string(), |id| id.trim().to_lowercase())
        };
        let own =
            self.draft.get(keys).as_array().into_iter().flatten().find(|own| id(own) == id(item)).cloned();
        let name = format!("{}[{}]", keys.join("."), id(item));
        self.add_unless_set(file, name, own, item, |plan| plan.draft.insert(keys, index, item));
    }

    /// Offers the config a value that lets a worker do anything, which takes a yes.
    pub(super) fn offer_full_access(&mut self, file: &Path, keys: &[&str], value: &Value) {
        let name = keys.join(".");
        if self.options.keep_full_access {
            self.offer(file, keys, value);
        } else if !self.imported.has_earlier(&name) {
            let text =
                format!("{name}: {value} lifts the sandbox, so it was left out; --keep-full-access keeps it");
            self.note(file, text);
        }
    }

    fn add_unless_set(
        &mut self,
        file: &Path,
        name: String,
        own: Option<Value>,
        value: &Value,
        add: impl FnOnce(&mut Self) -> Result<(), ConfigError>,
    ) {
        if self.imported.has_earlier(&name) {
            return;
        }
        match own {
            Some(own) if own == *value => {}
            Some(_) => {
                let value = value.to_string();
                let text = format!("{name} is set already, so {} was left out", text::clip(&value, 200));
                self.note(file, text);
            }
            None => match add(self) {
                Ok(()) => self.report.settings.push(name.clone()),
                Err(error) => {
                    let mistakes = error.mistakes.iter().take(1).map(|it| match it.path.rsplit_once("].") {
                        Some((_, field)) => format!("`{field}`: {}", it.rule),
                        None => it.rule.clone(),
                    });
                    return self.problem(file, format!("{name}: {}", text::listed(mistakes)));
                }
            },
        }
        self.imported.now.insert(name);
    }
}
