//! From files to typed records. What cannot be used is reported, and costs no more than itself.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use laneway_core::{Timestamp, base::text};
use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::ImportPlan;
use crate::{config::SYNTAX, drivers::fix_surrogates};

const FILE_BYTES: u64 = 256 << 20;

pub(super) type Object = Map<String, Value>;

/// Why a file gave nothing. If it is unusable, that has been reported.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ReadFailure {
    Missing,
    Unusable,
}

/// A time since 1970 in milliseconds. One that would be before 1973 is taken to be in seconds.
#[derive(Clone, Copy)]
pub(super) struct OldTimestamp(pub Timestamp);

impl<'de> Deserialize<'de> for OldTimestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(match u64::deserialize(deserializer)? {
            seconds @ ..100_000_000_000 => Timestamp::from_seconds(seconds),
            millis => Timestamp(millis),
        }))
    }
}

impl ImportPlan<'_> {
    pub(super) fn text(&mut self, file: &Path) -> Result<String, ReadFailure> {
        let text = String::from_utf8(self.bytes(file)?);
        text.map_err(|_| self.unusable(file, "it is not UTF-8 text; save it as UTF-8"))
    }

    /// A file that holds one JSON object.
    pub(super) fn json<T: DeserializeOwned>(&mut self, file: &Path) -> Result<T, ReadFailure> {
        match jsonc_parser::parse_to_serde_value(&fix_surrogates(self.text(file)?), &SYNTAX) {
            Ok(value @ Value::Object(_)) => typed(value).map_err(|error| self.unusable(file, error)),
            Ok(_) => Err(self.unusable(file, "it must hold a JSON object")),
            Err(error) => Err(self.unusable(file, format!("it is not valid JSON: {error}"))),
        }
    }

    /// A file that holds a JSON object on each line.
    pub(super) fn json_lines<T: DeserializeOwned>(&mut self, file: &Path) -> Result<Vec<T>, ReadFailure> {
        let bytes = self.bytes(file)?;
        let lines =
            bytes.split(|byte| *byte == b'\n').zip(1..).filter(|(line, _)| !line.trim_ascii().is_empty());
        let record = |(line, number): (&[u8], usize)| {
            let line = str::from_utf8(line).map_err(|_| "it is not UTF-8 text".to_owned());
            let not_json = |error: serde_json::Error| {
                format!("it is not one JSON object, from column {}", error.column())
            };
            let value =
                line.and_then(|line| serde_json::from_str(&fix_surrogates(line.into())).map_err(not_json));
            value.and_then(typed).map_err(|error| self.problem(file, format!("line {number}: {error}"))).ok()
        };
        Ok(lines.filter_map(record).collect())
    }

    /// One of a file's records.
    pub(super) fn record<T: DeserializeOwned>(&mut self, file: &Path, name: &str, value: Value) -> Option<T> {
        typed(value).map_err(|error| self.problem(file, format!("{}: {error}", text::clip(name, 80)))).ok()
    }

    pub(super) fn unusable(&mut self, file: &Path, reason: impl ToString) -> ReadFailure {
        self.problem(file, reason.to_string());
        ReadFailure::Unusable
    }

    fn bytes(&mut self, file: &Path) -> Result<Vec<u8>, ReadFailure> {
        let bytes = fs::metadata(file).and_then(|metadata| match metadata.len() {
            _ if !metadata.is_file() => Err(io::Error::other("it is not a regular file")),
            ..=FILE_BYTES => fs::read(file),
            _ => Err(io::Error::other(format!("it is over the limit of {} MiB", FILE_BYTES >> 20))),
        });
        let mut bytes = bytes.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => ReadFailure::Missing,
            _ => self.unusable(file, error),
        })?;
        self.report.files.push(file.display().to_string());
        if bytes.starts_with(b"\xef\xbb\xbf") {
            bytes.drain(..3);
        } else if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] = bytes[..] {
            return Err(self.unusable(file, "it is UTF-16; save it as UTF-8"));
        }
        Ok(bytes)
    }
}

fn typed<T: DeserializeOwned>(mut value: Value) -> Result<T, String> {
    floats_to_integers(&mut value);
    serde_path_to_error::deserialize(value).map_err(|error| text::clip(&error.to_string(), 300).into_owned())
}

/// JavaScript sees no difference between `9.0` and `9`.
fn floats_to_integers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(floats_to_integers),
        Value::Object(members) => members.values_mut().for_each(floats_to_integers),
        _ if let Some(number) = value.as_f64().filter(|it| *it == *it as i64 as f64) => {
            *value = (number as i64).into();
        }
        _ => {}
    }
}

/// What a directory holds, in order.
pub(super) fn entries(directory: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = crate::paths::entries(directory).collect();
    paths.sort();
    paths
}

/// A string that is not blank, trimmed. Both plugins write an unset one as empty or as null.
pub(super) fn non_blank(text: &Option<String>) -> Option<String> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned)
}

/// An object less its unset members.
pub(super) fn without_nulls(mut object: Value) -> Value {
    if let Some(members) = object.as_object_mut() {
        members.retain(|_, value| !value.is_null());
    }
    object
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn any_string_that_javascript_writes_is_read(units in proptest::collection::vec(
            proptest::sample::select(vec![0xd83d_u16, 0xde00, 0x5c, 0x75, 0x6cf3]), 0..8,
        )) {
            let escape = |unit: &u16| if *unit == 0x5c { r"\\".into() } else { format!("\\u{unit:04x}") };
            let json = format!("\"{}\"", units.iter().map(escape).collect::<String>());
            let read: String = serde_json::from_str(&fix_surrogates(json)).unwrap();
            assert_eq!(read, String::from_utf16_lossy(&units));
        }
    }
}
