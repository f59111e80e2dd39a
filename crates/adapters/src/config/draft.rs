//! Many additions to the config, each checked by itself, and saved together or not at all.

use jsonc_parser::cst::CstObject;
use laneway_core::{Error, Result, base::ConfigError, model::Config};
use serde_json::Value;

use super::{ConfigFile, edit, replace};

/// The config as it would be saved. It never has a mistake.
pub struct ConfigDraft<'a> {
    file: &'a ConfigFile,
    original: String,
    text: String,
    json: Value,
    config: Config,
}

impl<'a> ConfigDraft<'a> {
    /// Starts from what `file` holds now.
    pub fn of(file: &'a ConfigFile) -> Result<Self, ConfigError> {
        let text = file.read()?;
        let (config, json) = (file.parse(&text)?, file.syntax(&text)?.to_serde_value().unwrap_or_default());
        Ok(Self { file, original: text.clone(), text, json, config })
    }

    /// What the draft means.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// What is written under these keys, or null.
    pub fn get(&self, keys: &[&str]) -> &Value {
        keys.iter().fold(&self.json, |value, key| &value[key])
    }

    /// Sets a value, unless that would be a mistake.
    pub fn set(&mut self, keys: &[&str], value: &Value) -> Result<(), ConfigError> {
        self.change(keys, |object, key| edit::set(object, key, value))
    }

    /// Puts an item in a list, at `index` or else at the end, unless that would be a mistake.
    pub fn insert(&mut self, keys: &[&str], index: Option<usize>, item: &Value) -> Result<(), ConfigError> {
        self.change(keys, |object, key| {
            let list = object.array_value_or_set(key);
            list.ensure_multiline();
            list.insert(index.unwrap_or_else(|| list.elements().len()), edit::to_cst_value(item));
        })
    }

    /// Writes the file, if there is a change.
    pub fn save(&self) -> Result<()> {
        let path = &self.file.path;
        if self.text == self.original {
            return Ok(());
        }
        if self.file.read()? != self.original {
            return Err(Error::io("write", path)("it was edited meanwhile; try again"));
        }
        replace(path, &self.text).map_err(Error::io("write", path))
    }

    fn change(&mut self, keys: &[&str], change: impl FnOnce(&CstObject, &str)) -> Result<(), ConfigError> {
        let Some((last, above)) = keys.split_last() else { return Ok(()) };
        let root = self.file.syntax(&self.text)?;
        let holder = above.iter().fold(root.object_value_or_set(), |it, key| it.object_value_or_set(key));
        change(&holder, last);
        let text = root.to_string();
        self.config = self.file.parse(&text)?;
        (self.text, self.json) = (text, root.to_serde_value().unwrap_or_default());
        Ok(())
    }
}
