//! The job tools' arguments, and how any tool's are read.

use std::path::PathBuf;

use laneway_core::{Error, JobId, base::text::listed};
use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Delegate {
    pub task: String,
    /// Paths to inline.
    pub context_files: Option<Vec<PathBuf>>,
    /// Paths; tails are inlined.
    pub logs: Option<Vec<PathBuf>>,
    /// Paths.
    pub images: Option<Vec<PathBuf>>,
    pub references: Option<Vec<String>>,
    pub acceptance: Option<Vec<String>>,
    /// Commands that must pass afterwards.
    pub checks: Option<Vec<String>>,
    /// Paths it must not change.
    pub protect: Option<Vec<PathBuf>>,
    /// Isolate it in a git worktree.
    pub worktree: Option<bool>,
    /// Ids; results and diffs are inlined.
    pub from_jobs: Option<Vec<String>>,
    pub lane: Option<String>,
    /// Run on each, of any product.
    pub lanes: Option<Vec<String>>,
    /// Default: the lane's own.
    pub cwd: Option<PathBuf>,
    /// For this job only, as are effort and speed.
    pub model: Option<String>,
    pub effort: Option<String>,
    pub speed: Option<String>,
    /// Replace the lane's thread.
    pub new_session: Option<bool>,
    /// Wait for it, up to an hour.
    pub foreground: Option<bool>,
    /// 0 is unlimited.
    pub timeout_minutes: Option<u32>,
    /// If held for quota, ask the user again.
    pub allow_quota: Option<bool>,
    /// The same, for paid credits.
    pub allow_credits: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Resume {
    pub job_id: String,
    /// What to do next.
    pub instruction: String,
    /// Paths of files to inline.
    pub extra_context: Option<Vec<PathBuf>>,
    pub acceptance: Option<Vec<String>>,
    pub checks: Option<Vec<String>>,
    pub protect: Option<Vec<PathBuf>>,
    /// Wait for the result, up to 60 minutes.
    pub foreground: Option<bool>,
    /// 0 is unlimited.
    pub timeout_minutes: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Check {
    /// Such as ext-12.
    pub job_id: Option<String>,
    /// Wait until it ends or asks, up to 60 minutes.
    pub wait: Option<bool>,
    /// List only this product's jobs.
    pub worker: Option<String>,
    pub lane: Option<String>,
    pub status: Option<String>,
    /// Default true.
    pub include_output: Option<bool>,
    pub include_stderr: Option<bool>,
    /// 1 to 50; default 10.
    pub limit: Option<i64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Control {
    pub action: ControlAction,
    pub job_id: String,
    /// The message, for steer.
    pub text: Option<String>,
    /// For check: commands to use instead.
    pub checks: Option<Vec<String>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum ControlAction {
    Cancel,
    Steer,
    Diff,
    Apply,
    Discard,
    Check,
    Rebase,
    Undo,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Configure {
    pub action: ConfigureAction,
    pub lane: Option<String>,
    /// The product, for add and models.
    pub worker: Option<String>,
    pub role: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub speed: Option<String>,
    /// With set: unset the fields given, or all four.
    pub clear: Option<bool>,
    /// With models: skip the cache.
    pub fresh: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum ConfigureAction {
    Show,
    Models,
    Set,
    Add,
    Remove,
}

/// Reads what a model gave. Models write null or an empty string for an argument that they mean to leave out.
pub(super) fn parse<T: DeserializeOwned>(args: Value) -> Result<T, Error> {
    let mut args = match args {
        Value::Object(args) => args,
        Value::Null => serde_json::Map::new(),
        _ => {
            return Err(Error::Usage(
                "the arguments are not a valid JSON object; call the tool again".into(),
            ));
        }
    };
    let names_what_to_clear = args.get("clear") == Some(&Value::Bool(true));
    args.retain(|_, value| names_what_to_clear || value.as_str().is_none_or(|text| !text.trim().is_empty()));
    args.retain(|_, value| !value.is_null());
    serde_path_to_error::deserialize(Value::Object(args))
        .map_err(|error| Error::Usage(format!("bad arguments: {error}")))
}

/// An argument that only some of a tool's actions need.
pub(super) fn needed<T>(value: Option<T>, name: &str) -> Result<T, Error> {
    value.ok_or_else(|| Error::Usage(format!("this action needs `{name}`")))
}

/// Refuses the arguments that were given, though a call `like` this one has no use for them.
pub(super) fn refuse_unused<const N: usize>(like: &str, given: [(&str, bool); N]) -> Result<(), Error> {
    let names = listed(given.iter().filter(|(_, is_given)| *is_given).map(|(name, _)| format!("`{name}`")));
    if names.is_empty() { Ok(()) } else { Err(Error::Usage(format!("{like}; call again without {names}"))) }
}

/// Whether a list was given with anything in it.
pub(super) fn has_items<T>(list: Option<&Vec<T>>) -> bool {
    list.is_some_and(|list| !list.is_empty())
}

pub(super) fn job_ids(names: Option<Vec<String>>) -> Result<Vec<JobId>, Error> {
    names.iter().flatten().map(|name| Ok(name.parse()?)).collect()
}

/// The count from 1 to `most` that is nearest to what a model gave.
pub(super) fn within(count: i64, most: usize) -> usize {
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
    settings
        .with_transform(RecursiveTransform(simplify))
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value()
}
