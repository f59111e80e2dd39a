//! A thread in a person's hands.
//!
//! Codex resumes a thread with the permissions that it last had. A job's are not the person's, and Codex refuses to
//! resume at all with a profile that only Laneway defines.

use std::{path::Path, time::Duration};

use laneway_core::{Failure, ports::driver::Query};
use serde_json::{Value, json};

use super::{Codex, ask, call, policy};
use crate::drivers::warm::Wire;

/// Codex takes a few milliseconds to record a setting, and the keeper gives a worker a second to end.
const SETTING_PATIENCE: Duration = Duration::from_millis(300);

/// Leaves the thread with a profile that Codex knows by itself, so that it can be resumed without Laneway. The next
/// job names its own again.
pub(super) async fn drop_profile(codex: &Codex, wire: &mut Wire) {
    if let Some(profile) = policy::built_in_profile(codex.authority).filter(|_| codex.requests > 0) {
        let params = json!({ "threadId": codex.thread, "permissions": profile });
        let _ = tokio::time::timeout(SETTING_PATIENCE, call(wire, "thread/settings/update", params)).await;
    }
}

/// The arguments that give a resumed thread the permissions that its user's config has for `cwd`.
pub async fn usual_settings(query: Query<'_>, cwd: &Path) -> Result<Vec<String>, Failure> {
    let config = &ask(query, "config/read", json!({ "cwd": cwd.to_string_lossy() })).await?["config"];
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
