//! Reads tools' settings and lock files. A file that cannot be read counts as empty.

use std::{fs, io::Read, path::Path, sync::LazyLock};

/// No lock file or config is larger.
const FILE_BYTES: u64 = 64 << 20;

/// A [`section`] of one of this crate's tables, which is read when it is first used.
pub type TableSection = LazyLock<Vec<&'static str>>;

/// The lines under the heading `[name]` in a table that is compiled in, less comments and empty ones.
pub fn section(table: &'static str, name: &str) -> Vec<&'static str> {
    let mut lines = table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    assert!(lines.any(|line| line == format!("[{name}]")), "a table has no section `{name}`");
    lines.take_while(|line| !line.starts_with('[')).collect()
}

/// The text of a regular file, or nothing. Opening a pipe or a device could wait for ever.
pub fn text(path: &Path) -> String {
    let mut text = String::new();
    if fs::metadata(path).is_ok_and(|it| it.is_file() && it.len() <= FILE_BYTES) {
        let _ = fs::File::open(path).and_then(|file| file.take(FILE_BYTES).read_to_string(&mut text));
    }
    text
}

/// The parts of `text` that are in no XML comment.
pub fn outside_xml_comments(text: &str) -> impl Iterator<Item = &str> {
    text.split("-->").filter_map(|part| part.split("<!--").next())
}

/// What is under `keys` in a TOML file, which may be nothing.
pub fn toml(path: &Path, keys: &[&str]) -> toml_edit::Item {
    let Ok(document) = toml_edit::Document::parse(text(path)) else { return toml_edit::Item::None };
    keys.iter().try_fold(document.as_item(), |item, key| item.get(key)).cloned().unwrap_or_default()
}

pub fn toml_string(path: &Path, keys: &[&str]) -> Option<String> {
    toml(path, keys).as_str().map(str::to_owned)
}

/// An entry of a lock file. A field that it lacks is empty.
pub struct Package {
    pub name: String,
    pub version: String,
    pub source: String,
}

/// The packages in a lock file of Cargo's or uv's.
pub fn locked(path: &Path) -> Vec<Package> {
    let package = |table: &toml_edit::Table| {
        let field = |key| table.get(key).and_then(|it| it.as_str()).unwrap_or_default().to_owned();
        Package { name: field("name"), version: field("version"), source: field("source") }
    };
    toml(path, &["package"]).as_array_of_tables().into_iter().flatten().map(package).collect()
}

/// The last value of `key` in a file whose lines are a key, `=` or `:`, and a value. Both may be in quotes.
pub fn setting(path: &Path, key: &str) -> Option<String> {
    let unquoted = |text: &str| text.trim().trim_end_matches(',').trim_matches(['"', '\'']).to_owned();
    let text = self::text(path);
    let mut pairs = text.lines().filter_map(|line| line.split_once(['=', ':']));
    let (_, value) = pairs.rfind(|(name, _)| unquoted(name) == key)?;
    Some(unquoted(value)).filter(|it| !it.is_empty())
}
