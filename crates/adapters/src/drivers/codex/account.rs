//! Whose login a worker of Codex would use.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use laneway_core::{
    base::id::fingerprint,
    model::{Account, Vars},
};
use serde_json::Value;

use super::{LOGIN_FILE, codex_home};
use crate::drivers::account::{account, payer_in};

/// The variables that may stand in for Codex's stored login.
const KEYS: [&str; 2] = ["CODEX_ACCESS_TOKEN", "CODEX_API_KEY"];

pub fn of(env: &Vars) -> Account {
    let (home, keys) = (codex_home(env), Vec::from_iter(KEYS.iter().filter_map(|name| env.get(name))));
    let signed_in = |file: Value| {
        let user = subject(file["tokens"]["id_token"].as_str()?).unwrap_or_default();
        Some(fingerprint([&*user, file["tokens"]["account_id"].as_str().unwrap_or_default()]))
    };
    let login = home.join(LOGIN_FILE);
    let payer = payer_in(&login, signed_in);
    // A stored login that names no user is an API key.
    let pays_by_use = payer.is_none() && keys.is_empty() && login.is_file();
    Account { pays_by_use, ..account(&home, &keys, payer) }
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
        let user = tempfile::tempdir().unwrap();
        let signed_in = |home: &str, who: &str| {
            let token = format!("x.{}.x", BASE64_URL_SAFE_NO_PAD.encode(json!({ "sub": who }).to_string()));
            let home = user.path().join(home);
            fs::create_dir_all(&home).unwrap();
            let login = json!({ "tokens": { "id_token": token, "account_id": "team" } });
            fs::write(home.join("auth.json"), login.to_string()).unwrap();
            of(&Vars::from_iter([("CODEX_HOME", home.to_str().unwrap())]))
        };
        let (first, elsewhere, other) =
            (signed_in("a", "one"), signed_in("b", "one"), signed_in("a/", "another"));
        assert!(first.payer == elsewhere.payer && first.profile != elsewhere.profile);
        assert!(first.payer != other.payer && first.profile == other.profile);

        fs::write(user.path().join("auth.json"), json!({ "OPENAI_API_KEY": "k" }).to_string()).unwrap();
        let by_key = of(&Vars::from_iter([("CODEX_HOME", user.path().to_str().unwrap())]));
        assert_eq!((first.pays_by_use, by_key.pays_by_use), (false, true));
    }
}
