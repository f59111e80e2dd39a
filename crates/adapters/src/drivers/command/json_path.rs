//! Following a dotted path into JSON, one level at a time, without building a tree of it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::drivers::process::LongText;

/// The string at `path`, unless it is blank.
pub fn string(json: &str, path: &str) -> Option<String> {
    let LongText(text) = serde_json::from_str(find(json, path)?).ok()?;
    (!text.trim().is_empty()).then_some(text)
}

/// The JSON at `path`. Digits index arrays, and the empty path is the whole.
pub fn find<'a>(json: &'a str, path: &str) -> Option<&'a str> {
    path.split_terminator('.').try_fold(json, |json, step| {
        let mut reader = serde_json::Deserializer::from_str(json);
        let found = if json.trim_start().starts_with('[') {
            *Vec::<&RawValue>::deserialize(&mut reader).ok()?.get(step.parse::<usize>().ok()?)?
        } else {
            *BTreeMap::<String, &RawValue>::deserialize(&mut reader).ok()?.get(step)?
        };
        Some(found.get())
    })
}
