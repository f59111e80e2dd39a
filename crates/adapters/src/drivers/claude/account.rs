//! Whose login a worker of Claude Code would use.

use laneway_core::{
    base::id::fingerprint,
    model::{Account, Vars},
};
use serde::Deserialize;
use serde_json::Value;

use super::{LOGIN_VARIABLE, claude_home, settings_file, state_file};
use crate::drivers::account::{account, payer_in};

/// The variables that Claude Code prefers to its stored login.
const KEYS: [&str; 3] = ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", LOGIN_VARIABLE];
/// These have a cloud bill for Claude Code's requests.
const CLOUDS: [&str; 3] = ["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_FOUNDRY", "CLAUDE_CODE_USE_VERTEX"];

/// The part of the state file that names an account. The rest can be large.
#[derive(Deserialize)]
struct StateFile {
    #[serde(rename = "oauthAccount", default)]
    login: Value,
}

pub fn of(env: &Vars) -> Account {
    let keys: Vec<_> = KEYS.iter().filter_map(|name| env.get(name)).collect();
    let signed_in = |StateFile { login }| {
        let organization = login["organizationUuid"].as_str().unwrap_or_default();
        Some(fingerprint([login["accountUuid"].as_str()?, organization]))
    };
    let own = || if keys.is_empty() { payer_in(&state_file(env), signed_in) } else { Some(String::new()) };
    let is_set = |name: &&str| *name != LOGIN_VARIABLE && env.get(name).filter(is_on).is_some();
    let pays_by_use = KEYS.iter().chain(&CLOUDS).any(is_set);
    Account { pays_by_use, ..account(&claude_home(env), &keys, other_payer(env).or_else(own)) }
}

fn is_on(value: &&str) -> bool {
    !matches!(*value, "" | "0" | "false")
}

/// The cloud or the key that pays for Claude Code by `env` or by its user's settings, if any.
fn other_payer(env: &Vars) -> Option<String> {
    let in_settings = |settings: Value| {
        let values = KEYS.iter().chain(&CLOUDS).map(|name| &settings["env"][name]);
        let values = values.chain([&settings["apiKeyHelper"]]).filter_map(Value::as_str).filter(is_on);
        Some(Vec::from_iter(values)).filter(|values| !values.is_empty()).map(fingerprint)
    };
    let cloud = CLOUDS.into_iter().find(|name| env.get(name).filter(is_on).is_some());
    cloud.map(str::to_owned).or_else(|| payer_in(&settings_file(env), in_settings))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use serde_json::json;

    use super::*;

    #[test]
    fn the_plan_does_not_pay_for_a_key_in_the_settings_or_for_a_cloud() {
        let user = tempfile::tempdir().unwrap();
        let with = |settings: Value, bedrock| {
            fs::write(user.path().join("settings.json"), settings.to_string()).unwrap();
            let env = [("CLAUDE_CONFIG_DIR", user.path().to_str().unwrap()), (CLOUDS[0], bedrock)];
            of(&Vars::from_iter(env))
        };
        let plan = with(json!({}), "");
        assert_eq!(with(json!({ "model": "opus", "env": { "A": "b" } }), "0"), plan);
        for other in [
            with(json!({}), "1"),
            with(json!({ "env": { "ANTHROPIC_AUTH_TOKEN": "t" } }), ""),
            with(json!({ "apiKeyHelper": "pass show key" }), ""),
        ] {
            assert!(other.payer != plan.payer && other.profile == plan.profile);
        }
    }
}
