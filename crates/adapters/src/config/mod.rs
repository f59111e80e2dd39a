//! `config.json`: JSON with comments, read again whenever it has changed, and edited in place.

mod draft;
mod edit;
mod parse;

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
    time::Duration,
};

use jsonc_parser::{
    ParseOptions,
    cst::{CstArray, CstNode, CstObject, CstRootNode},
};
use laneway_core::{
    Error, ProductId, Result,
    base::{ConfigError, Mistake},
    model::{Config, Lane, LaneEdit, Product, Protocol, TierEdit},
    ports::ConfigSource,
};
use parking_lot::Mutex;
use serde_json::{Map, Value};

pub(crate) use self::parse::Node;
pub use self::{draft::ConfigDraft, parse::parse};
use crate::{
    drivers::{BUILT_IN_DRIVERS, Drivers},
    os::FileStamp,
};

/// The coarsest that a file system keeps times. Two edits this close together can leave the same stamp.
const TIME_GRAIN: Duration = Duration::from_secs(2);

/// A missing comma or quote is more often a slip than a style, and guessing could change the meaning.
pub(crate) static SYNTAX: LazyLock<ParseOptions> = LazyLock::new(|| ParseOptions {
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
    ..ParseOptions::default()
});

/// The config file at a path.
pub struct ConfigFile {
    path: PathBuf,
    custom: Vec<Product>,
    /// What applies where the file says nothing.
    base: Value,
    workspace_root: Option<String>,
    parsed: Mutex<Option<ParsedConfig>>,
}

/// The text that was last parsed.
struct ParsedConfig {
    text: String,
    config: Arc<Config>,
    /// The file's stamp at that time, if no later edit can have the same.
    stamp: Option<FileStamp>,
}

impl ConfigFile {
    /// The file at `path`. `custom` names the products whose drivers an embedder supplies.
    pub fn new(path: PathBuf, custom: Vec<ProductId>) -> Self {
        let custom =
            custom.into_iter().map(|id| Product::new(id, Protocol::named(Protocol::CUSTOM))).collect();
        let file = Self { path, custom, base: Value::Null, workspace_root: None, parsed: Mutex::default() };
        file.with_drivers(&BUILT_IN_DRIVERS)
    }

    /// Gives the embedder's products the traits that their `drivers` name, instead of the default ones.
    #[must_use]
    pub fn with_drivers(self, drivers: &Drivers) -> Self {
        let custom = self.custom.into_iter().map(|product| drivers.with_defaults(product)).collect();
        Self { custom, ..self }
    }

    /// Lays `base`, an object in the file's own shape, under the file. Each top-level key that the file has replaces
    /// that of `base` whole.
    #[must_use]
    pub fn with_base(self, base: Value) -> Self {
        Self { base, ..self }
    }

    /// Sets the `workspaceRoot` that applies if neither the file nor its base names one.
    #[must_use]
    pub fn with_default_workspace_root(self, root: impl Into<String>) -> Self {
        Self { workspace_root: Some(root.into()), ..self }
    }

    fn read(&self) -> Result<String, ConfigError> {
        match fs::read_to_string(&self.path) {
            Ok(text) => Ok(text.trim_start_matches('\u{feff}').to_owned()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok("{}\n".into()),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                Err(self.unusable("it is not UTF-8 text; save it as UTF-8"))
            }
            Err(error) => Err(self.unusable(format!("it cannot be read: {error}"))),
        }
    }

    fn syntax(&self, text: &str) -> Result<CstRootNode, ConfigError> {
        CstRootNode::parse(text, &SYNTAX)
            .map_err(|error| self.unusable(format!("it is not valid JSON: {error}")))
    }

    fn parse(&self, text: &str) -> Result<Config, ConfigError> {
        let root = self.syntax(text)?;
        // An editor that is half-way through saving must not switch everything to its default.
        let (Some(node), Some(Value::Object(own))) = (root.value(), root.to_serde_value()) else {
            let rule = "it must hold a JSON object; for the defaults, write `{}` or delete it";
            return Err(self.unusable(rule));
        };
        let mut json = match &self.base {
            Value::Null => Map::new(),
            Value::Object(base) => base.clone(),
            _ => return Err(self.unusable("the settings that the program gives must be a JSON object")),
        };
        json.extend(own);
        let mut json = Value::Object(json);
        let given = &mut json["workspaceRoot"];
        if given.is_null() || given.as_str().is_some_and(|it| it.trim().is_empty()) {
            *given = self.workspace_root.clone().into();
        }
        let mut repeated = Vec::new();
        find_repeated_keys(&node, "", &mut repeated);
        match parse(&self.path, &json, &self.custom) {
            Ok(config) if repeated.is_empty() => Ok(config),
            parsed => {
                repeated.extend(parsed.err().into_iter().flat_map(|error| error.mistakes));
                Err(ConfigError { path: self.path.clone(), mistakes: repeated })
            }
        }
    }

    /// The one way in which the file is changed, under its top-level `key`. A change that would break it is not saved.
    fn rewrite<T>(&self, key: &str, change: impl FnOnce(&CstObject, &Config) -> Result<T>) -> Result<T> {
        let _one_at_a_time = self.parsed.lock();
        let text = self.read()?;
        let root = self.syntax(&text)?;
        let (config, object) = (self.parse(&text)?, root.object_value_or_set());
        // Once the file has the key, the base's value no longer counts.
        if object.get(key).is_none() {
            edit::set(&object, key, &self.base[key]);
        }
        let outcome = change(&object, &config)?;
        let edited = root.to_string();
        self.parse(&edited)?;
        replace(&self.path, &edited).map_err(Error::io("write", &self.path)).map(|()| outcome)
    }

    fn unusable(&self, rule: impl Into<String>) -> ConfigError {
        let mistakes = vec![Mistake { path: String::new(), rule: rule.into() }];
        ConfigError { path: self.path.clone(), mistakes }
    }
}

impl ConfigSource for ConfigFile {
    fn load(&self) -> Result<Arc<Config>, ConfigError> {
        let is_settled = |file: &fs::Metadata| {
            file.modified().is_ok_and(|at| at.elapsed().is_ok_and(|age| age > TIME_GRAIN))
        };
        let stamp = match fs::metadata(&self.path) {
            Ok(file) => is_settled(&file).then(|| FileStamp::of(&file)),
            Err(error) => (error.kind() == io::ErrorKind::NotFound).then(FileStamp::default),
        };
        let mut parsed = self.parsed.lock();
        if let Some(last) = parsed.as_ref().filter(|last| stamp.is_some() && last.stamp == stamp) {
            return Ok(Arc::clone(&last.config));
        }
        let text = self.read()?;
        let config = match parsed.as_ref().filter(|last| last.text == text) {
            Some(last) => Arc::clone(&last.config),
            None => Arc::new(self.parse(&text)?),
        };
        *parsed = Some(ParsedConfig { text, config: Arc::clone(&config), stamp });
        Ok(config)
    }

    fn edit(&self, edit: &LaneEdit, current: &[Lane]) -> Result<()> {
        self.rewrite("lanes", |root, config| edit::lane(root, config, edit, current))
    }

    fn edit_ladder(&self, edit: &TierEdit, workspace: Option<&str>, copy: Option<&str>) -> Result<String> {
        self.rewrite("supa", |root, config| edit::tier(root, config, edit, workspace, copy))
    }
}

/// JSON lets the later of two equal keys silently undo the earlier.
fn find_repeated_keys(node: &CstNode, path: &str, mistakes: &mut Vec<Mistake>) {
    for (index, item) in node.as_array().iter().flat_map(CstArray::elements).enumerate() {
        find_repeated_keys(&item, &format!("{path}[{index}]"), mistakes);
    }
    let mut seen = HashSet::new();
    for member in node.as_object().iter().flat_map(CstObject::properties) {
        let Some((key, value)) = member.decoded_name().zip(member.value()) else { continue };
        let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
        find_repeated_keys(&value, &path, mistakes);
        if !key.starts_with('_') && !seen.insert(key) {
            mistakes.push(Mistake { path, rule: "is given twice; merge the two".into() });
        }
    }
}

/// Replaces a file in one step. If it is a link, as into a repository of dotfiles, the link stays.
pub(crate) fn replace(path: &Path, text: &str) -> io::Result<()> {
    let target = dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    crate::disk::write_atomically(&target, text.as_bytes())
}

#[cfg(test)]
mod tests {
    use laneway_core::model::LaneChange;

    use super::*;

    fn file_with(contents: impl AsRef<[u8]>) -> (tempfile::TempDir, ConfigFile) {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("config.json");
        fs::write(&path, contents).unwrap();
        (directory, ConfigFile::new(path, Vec::new()))
    }

    fn edit(file: &ConfigFile, lane: &str, change: LaneChange, model: Option<&str>) -> Result<()> {
        let edit =
            LaneEdit { lane: lane.parse().unwrap(), change, fields: vec![("model", model.map(Into::into))] };
        file.edit(&edit, &file.load().unwrap().lanes[..2])
    }

    #[test]
    fn a_file_as_windows_saves_it_is_read() {
        let (_directory, file) = file_with("\u{feff}{\r\n  // ours\r\n  \"logTailLines\": 7,\r\n}\r\n");
        assert_eq!(file.load().unwrap().inline.log_lines, 7);
    }

    #[test]
    fn the_very_next_lookup_sees_an_edit_of_the_same_size_and_a_deletion() {
        let (_directory, file) = file_with(r#"{"logTailLines": 1}"#);
        filetime::set_file_mtime(&file.path, filetime::FileTime::from_unix_time(1, 0)).unwrap();
        assert!(Arc::ptr_eq(&file.load().unwrap(), &file.load().unwrap()));
        for lines in 2..10 {
            fs::write(&file.path, format!(r#"{{"logTailLines": {lines}}}"#)).unwrap();
            assert_eq!(file.load().unwrap().inline.log_lines, lines);
        }
        fs::remove_file(&file.path).unwrap();
        assert_eq!(file.load().unwrap().inline, file.parse("{}").unwrap().inline);
    }

    #[test]
    fn a_broken_file_never_means_defaults() {
        let cases: [(&[u8], &str); 5] = [
            (b"{\n\"lanes\": []\n\"quota\": {}}", "line 2"),
            (b"", "must hold a JSON object"),
            (b"\xff\xfe{\0}\0", "save it as UTF-8"),
            (br#"{"scope": {"mode": "off"}, "scope": {}}"#, "scope: is given twice"),
            (br#"{"workspaceRoot": "C:\Users\me"}"#, "escape"),
        ];
        for (contents, expected) in cases {
            let error = file_with(contents).1.load().unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }

    #[test]
    fn edits_keep_comments_and_the_lanes_that_were_implied() {
        let (_directory, file) = file_with("{\n  // keep me\n  \"logTailLines\": 7\n}\n");
        edit(&file, "deep", LaneChange::Add("gpt".parse().unwrap()), Some("big \"one\"")).unwrap();
        edit(&file, "gpt", LaneChange::Set, Some("small")).unwrap();
        edit(&file, "claude", LaneChange::Remove, None).unwrap();
        let config = file.load().unwrap();
        let lanes: Vec<_> = config
            .declared_lanes()
            .iter()
            .map(|lane| (lane.id.as_str(), lane.tuning.model.as_deref()))
            .collect();
        assert_eq!(lanes, [("gpt", Some("small")), ("deep", Some("big \"one\""))]);
        assert!(fs::read_to_string(&file.path).unwrap().contains("// keep me"));
    }

    #[test]
    fn the_file_wins_over_its_base_key_by_key_and_an_edit_keeps_the_bases_lanes() {
        let (_directory, file) = file_with(r#"{"limits": {"repairs": 1}}"#);
        let lanes = serde_json::json!([{ "id": "deep", "worker": "gpt" }]);
        let base = serde_json::json!({ "limits": { "warmWorkers": 1 }, "logTailLines": 7, "lanes": lanes });
        let file = file.with_base(base).with_default_workspace_root("jobs");
        edit(&file, "deep", LaneChange::Set, Some("big")).unwrap();
        let config = file.load().unwrap();
        assert_eq!((config.checks.repairs, config.limits.warm_workers, config.inline.log_lines), (1, 16, 7));
        assert_eq!((&*config.workspace_root, config.lanes[0].tuning.model.as_deref()), ("jobs", Some("big")));
        assert_eq!(file.parse(r#"{"workspaceRoot": "own"}"#).unwrap().workspace_root, "own");
        let error = file.with_base(serde_json::json!({ "lane": [] })).parse("{}").unwrap_err();
        assert_eq!(error.mistakes[0].path, "lane");
    }

    #[test]
    fn an_edit_that_would_break_the_file_changes_nothing() {
        let (_directory, file) = file_with("{}");
        assert!(matches!(edit(&file, "gpt", LaneChange::Set, Some("--yolo")), Err(Error::Config(_))));
        assert_eq!(fs::read_to_string(&file.path).unwrap(), "{}");
    }
}
