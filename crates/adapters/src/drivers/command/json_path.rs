//! Following a dotted path into JSON without building a tree of it.

use std::{borrow::Cow, fmt};

use serde::{
    Deserializer,
    de::{MapAccess, SeqAccess, Visitor},
};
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
        serde_json::Deserializer::from_str(json).deserialize_any(PathSegment(step)).ok()?.map(RawValue::get)
    })
}

struct PathSegment<'a>(&'a str);

impl<'de> Visitor<'de> for PathSegment<'_> {
    type Value = Option<&'de RawValue>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut found = None;
        while let Some((key, value)) = map.next_entry::<Cow<'_, str>, _>()? {
            found = if key == self.0 { Some(value) } else { found };
        }
        Ok(found)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let (wanted, mut index, mut found) = (self.0.parse().ok(), 0usize, None);
        while let Some(item) = items.next_element()? {
            found = if wanted == Some(index) { Some(item) } else { found };
            index += 1;
        }
        Ok(found)
    }
}
