//! How a tool's arguments are read, and described to a model.

use laneway_core::{Error, Result, base::text::listed};
use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde::de::DeserializeOwned;
use serde_json::Value;

const NO_OBJECT: &str = "the arguments are not a valid JSON object; call the tool again";

/// Reads what a model gave. Models write null or an empty string for an argument that they mean to leave out.
pub(super) fn parse<T: DeserializeOwned>(args: Value) -> Result<T> {
    let mut args = match args {
        Value::Object(args) => args,
        Value::Null => serde_json::Map::new(),
        _ => return Err(Error::Usage(NO_OBJECT.into())),
    };
    let names_what_to_clear = args.get("clear") == Some(&Value::Bool(true));
    args.retain(|_, value| names_what_to_clear || value.as_str().is_none_or(|text| !text.trim().is_empty()));
    args.retain(|_, value| !value.is_null());
    serde_path_to_error::deserialize(Value::Object(args))
        .map_err(|error| Error::Usage(format!("bad arguments: {error}")))
}

/// An argument that only some of a tool's actions need.
pub(super) fn needed<T>(value: Option<T>, name: &str) -> Result<T> {
    value.ok_or_else(|| Error::Usage(format!("this action needs `{name}`")))
}

/// Refuses the arguments that were given, though a call `like` this one has no use for them.
pub(super) fn refuse_unused<const N: usize>(like: &str, given: [(&str, bool); N]) -> Result<()> {
    let names = listed(given.iter().filter(|(_, is_given)| *is_given).map(|(name, _)| format!("`{name}`")));
    if names.is_empty() { Ok(()) } else { Err(Error::Usage(format!("{like}; call again without {names}"))) }
}

/// Whether a list was given with anything in it.
pub(super) fn has_items<T>(list: Option<&Vec<T>>) -> bool {
    list.is_some_and(|list| !list.is_empty())
}

/// The count from 1 to `most` that is nearest to what a model gave.
pub(super) fn clamp_count(count: i64, most: usize) -> usize {
    usize::try_from(count).unwrap_or(0).clamp(1, most)
}

/// The schema of `T`, in the small part of JSON Schema that every DSH preset and provider understands.
pub(super) fn schema<T: JsonSchema>() -> Value {
    const KEYWORDS: [&str; 7] =
        ["type", "properties", "required", "additionalProperties", "items", "enum", "description"];
    let simplify = |schema: &mut Schema| {
        let Some(schema) = schema.as_object_mut() else { return };
        schema.retain(|keyword, _| KEYWORDS.contains(&keyword.as_str()));
        if let Some(Value::Array(values)) = schema.get_mut("enum") {
            values.retain(|value| !value.is_null());
        }
        if let Some(Value::Array(types)) = schema.get("type") {
            let plain = types.iter().find(|name| *name != "null").cloned();
            schema.insert("type".into(), plain.unwrap_or_default());
        }
    };
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let generator = settings.with_transform(RecursiveTransform(simplify)).into_generator();
    generator.into_root_schema_for::<T>().to_value()
}
