//! Reading a product's own settings, and its project's.

use std::path::Path;

use serde_json::Value;

use crate::{config::SYNTAX, toolchains::read_text};

/// A file of JSON with comments. One that is missing or broken is null.
pub fn json(file: &Path) -> Value {
    try_json(file).unwrap_or_default()
}

/// A file of JSON with comments. One that is missing is null.
pub fn try_json(file: &Path) -> Result<Value, jsonc_parser::errors::ParseError> {
    jsonc_parser::parse_to_serde_value(read_text(file).trim_start_matches('\u{feff}'), &SYNTAX)
}

/// A file of YAML. One that is missing or broken is null.
pub fn yaml(file: &Path) -> Value {
    serde_norway::from_str(&read_text(file)).unwrap_or_default()
}

/// A setting that is a string or a list of them.
pub fn strings(value: &Value) -> Vec<String> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(Value::as_str).map(str::to_owned).collect()
}

/// Adds what `settings` lacks of `more`, and joins their lists.
pub fn merge_missing(settings: &mut Value, more: Value) {
    match (settings, more) {
        (Value::Object(settings), Value::Object(more)) => {
            for (key, value) in more {
                merge_missing(settings.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(settings), Value::Array(more)) => settings.extend(more),
        (missing @ Value::Null, more) => *missing = more,
        _ => {}
    }
}
