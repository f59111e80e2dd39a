//! A thread in a person's hands.
//!
//! Codex resumes a thread with the permissions that it last had. A job's are not the person's, and Codex refuses to
//! resume at all with a profile that only Laneway defines.

use std::path::Path;

use laneway_core::{Failure, ports::driver::ProductEnv};
use serde_json::{Value, json};

use super::ask_once;

/// The arguments that give a resumed thread the permissions that its user's config has for `cwd`.
pub async fn terminal_args(query: ProductEnv<'_>, cwd: &Path) -> Result<Vec<String>, Failure> {
    let config = &ask_once(query, "config/read", json!({ "cwd": cwd.to_string_lossy() })).await?["config"];
    let sandbox =
        if config["default_permissions"].is_null() { "sandbox_mode" } else { "default_permissions" };
    let defaults =
        [(sandbox, "workspace-write"), ("approval_policy", "on-request"), ("approvals_reviewer", "user")];
    let setting = |(key, default): (&str, &str)| match &config[key] {
        Value::Null => overrides(key, &default.into()),
        value => overrides(key, value),
    };
    Ok(defaults.into_iter().flat_map(setting).collect())
}

/// The arguments that set `key`. Their values are TOML, which writes all but tables as JSON does.
fn overrides(key: &str, value: &Value) -> Vec<String> {
    match value {
        Value::Object(table) => {
            table.iter().flat_map(|(name, value)| overrides(&format!("{key}.{name}"), value)).collect()
        }
        value => vec!["-c".into(), format!("{key}={value}")],
    }
}
