//! Tells whose login a worker of Claude Code or Codex would use, without starting one.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use laneway_core::{
    base::id::fingerprint,
    model::{config::Protocol, environment::Vars, quota::Account},
};
use parking_lot::Mutex;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{claude, codex};
use crate::{os::Stamp, toolchains::read_text};

/// The variables that Claude Code prefers to its stored login.
const CLAUDE_KEYS: [&str; 3] = ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"];
/// These have a cloud bill for Claude Code's requests.
const CLAUDE_CLOUDS: [&str; 3] =
    ["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_FOUNDRY", "CLAUDE_CODE_USE_VERTEX"];
/// Those that may stand in for Codex's.
const CODEX_KEYS: [&str; 2] = ["CODEX_ACCESS_TOKEN", "CODEX_API_KEY"];

/// Who each file of a login or of settings names, for as long as that file stays the same.
#[derive(Default)]
pub struct Accounts(Mutex<HashMap<PathBuf, (Stamp, Option<String>)>>);

/// The parts of Claude Code's state file, and of Codex's login file, that name an account.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LoginFile {
    oauth_account: Option<ClaudeLogin>,
    tokens: Option<CodexLogin>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClaudeLogin {
    account_uuid: String,
    #[serde(default)]
    organization_uuid: String,
}

#[derive(Deserialize)]
struct CodexLogin {
    id_token: String,
    account_id: Option<String>,
}

impl Accounts {
    pub fn of(&self, protocol: &Protocol, env: &Vars) -> Account {
        let (home, file, names) = match protocol {
            Protocol::Claude => (claude::claude_home(env), claude::state_file(env), &CLAUDE_KEYS[..]),
            Protocol::Codex => {
                (codex::codex_home(env), codex::codex_home(env).join(codex::LOGIN_FILE), &CODEX_KEYS[..])
            }
            _ => return Account::default(),
        };
        let keys: Vec<_> = names.iter().filter_map(|name| env.get(name)).collect();
        let with_keys = |part: &str| fingerprint(keys.iter().copied().chain([part]));
        // It may not exist yet, so links are not followed.
        let profile = with_keys(&PathBuf::from_iter(home.components()).to_string_lossy());
        let payer = match protocol {
            Protocol::Claude if let Some(other) = self.other_payer(env) => Some(with_keys(&other)),
            Protocol::Claude if !keys.is_empty() => Some(with_keys("")),
            _ => self.named_in(&file, LoginFile::name).map(|login| with_keys(&login)),
        };
        Account { payer: payer.unwrap_or_else(|| profile.clone()), profile }
    }

    /// The cloud or the key that pays for Claude Code by `env` or by its user's settings, if any.
    fn other_payer(&self, env: &Vars) -> Option<String> {
        let is_on = |value: &&str| !matches!(*value, "" | "0" | "false");
        let in_settings = |settings: Value| {
            let values = CLAUDE_KEYS.iter().chain(&CLAUDE_CLOUDS).map(|name| &settings["env"][name]);
            let values = values.chain([&settings["apiKeyHelper"]]).filter_map(Value::as_str).filter(is_on);
            Some(Vec::from_iter(values)).filter(|values| !values.is_empty()).map(fingerprint)
        };
        let cloud = CLAUDE_CLOUDS.into_iter().find(|name| env.get(name).filter(is_on).is_some());
        cloud.map(str::to_owned).or_else(|| self.named_in(&claude::settings_file(env), in_settings))
    }

    fn named_in<T: DeserializeOwned>(
        &self,
        file: &Path,
        name: impl Fn(T) -> Option<String>,
    ) -> Option<String> {
        let stamp = Stamp::of(&file.metadata().ok()?);
        let mut known = self.0.lock();
        // A file that is half written says nothing, and must not pass for a change of account.
        if known.get(file).is_none_or(|(read, _)| *read != stamp)
            && let Ok(contents) = serde_json::from_str(read_text(file).trim_start_matches('\u{feff}'))
        {
            known.insert(file.to_owned(), (stamp, name(contents)));
        }
        known.get(file)?.1.clone()
    }
}

impl LoginFile {
    fn name(self) -> Option<String> {
        let claude = self.oauth_account.map(|it| [it.account_uuid, it.organization_uuid]);
        let codex =
            self.tokens.map(|it| [subject(&it.id_token), it.account_id].map(Option::unwrap_or_default));
        claude.or(codex).map(fingerprint)
    }
}

/// The user that a JSON web token is about. The members of one workspace share its account id, and not their plans.
fn subject(token: &str) -> Option<String> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    Some(serde_json::from_slice::<Value>(&claims).ok()?["sub"].as_str()?.to_owned())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use serde_json::json;

    use super::*;

    #[test]
    fn a_payer_is_who_is_signed_in_and_a_profile_is_where() {
        let (user, accounts) = (tempfile::tempdir().unwrap(), Accounts::default());
        let signed_in = |home: &str, who: &str| {
            let token = format!("x.{}.x", BASE64_URL_SAFE_NO_PAD.encode(json!({ "sub": who }).to_string()));
            let home = user.path().join(home);
            fs::create_dir_all(&home).unwrap();
            let login = json!({ "tokens": { "id_token": token, "account_id": "team" } });
            fs::write(home.join("auth.json"), login.to_string()).unwrap();
            accounts.of(&Protocol::Codex, &Vars::from_iter([("CODEX_HOME", home.to_str().unwrap())]))
        };
        let (first, elsewhere, other) =
            (signed_in("a", "one"), signed_in("b", "one"), signed_in("a/", "another"));
        assert!(first.payer == elsewhere.payer && first.profile != elsewhere.profile);
        assert!(first.payer != other.payer && first.profile == other.profile);
    }

    #[test]
    fn the_plan_does_not_pay_for_a_key_in_the_settings_or_for_a_cloud() {
        let (user, accounts) = (tempfile::tempdir().unwrap(), Accounts::default());
        let with = |settings: Value, bedrock| {
            fs::write(user.path().join("settings.json"), settings.to_string()).unwrap();
            let env = [("CLAUDE_CONFIG_DIR", user.path().to_str().unwrap()), (CLAUDE_CLOUDS[0], bedrock)];
            accounts.of(&Protocol::Claude, &Vars::from_iter(env))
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
