//! Tells whose login a worker of Claude Code or Codex would use, without starting one.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use laneway_core::{config::Protocol, environment::Vars, id::fingerprint, quota::Account};
use parking_lot::Mutex;
use serde::Deserialize;

use super::{claude, codex};
use crate::os::Stamp;

/// The variables that Claude Code prefers to its stored login.
const CLAUDE_KEYS: [&str; 3] = ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"];
/// Those that may stand in for Codex's.
const CODEX_KEYS: [&str; 2] = ["CODEX_ACCESS_TOKEN", "CODEX_API_KEY"];

/// Who each file of a login names, for as long as that file stays the same.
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
            Protocol::Claude if !keys.is_empty() => Some(with_keys("")),
            _ => self.signed_in(&file).map(|login| with_keys(&login)),
        };
        Account { payer: payer.unwrap_or_else(|| profile.clone()), profile }
    }

    fn signed_in(&self, file: &Path) -> Option<String> {
        let stamp = Stamp::of(&file.metadata().ok()?);
        let mut known = self.0.lock();
        // A file that is half written says nothing, and must not pass for a change of account.
        if known.get(file).is_none_or(|(read, _)| *read != stamp)
            && let Some(login) =
                fs::read(file).ok().and_then(|bytes| serde_json::from_slice::<LoginFile>(&bytes).ok())
        {
            known.insert(file.to_owned(), (stamp, login.name()));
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
    Some(serde_json::from_slice::<serde_json::Value>(&claims).ok()?["sub"].as_str()?.to_owned())
}

#[cfg(test)]
mod tests {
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
}
