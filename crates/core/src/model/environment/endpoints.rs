//! A key and the address that it was made for pass together or not at all.
//!
//! An agent that is pointed at a gateway, and lacks that gateway's key, sends its stored login there instead. One that
//! has the key and lacks the address sends the key to its vendor.

use super::Vars;
use crate::{
    Failure, FailureKind,
    model::config::{Product, Protocol},
};

/// The variables by which agents are pointed at one vendor's API.
struct Vendor {
    /// Its own host, for which its logins were made.
    host: &'static str,
    addresses: &'static [&'static str],
    keys: &'static [&'static str],
}

/// These may hold a gateway's key. They are sent beside a login, and not in its place.
const HEADERS: &str = "ANTHROPIC_CUSTOM_HEADERS";
/// Only `codex exec` sends this in the place of its login.
const CODEX_KEY: &str = "CODEX_API_KEY";
const ANTHROPIC: Vendor = Vendor {
    host: "api.anthropic.com",
    addresses: &["ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE", "ANTHROPIC_HOST"],
    keys: &["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", HEADERS],
};
const OPENAI: Vendor = Vendor {
    host: "api.openai.com",
    addresses: &["OPENAI_BASE_URL", "OPENAI_API_BASE", "OPENAI_HOST"],
    keys: &["OPENAI_API_KEY", CODEX_KEY],
};
const GOOGLE: Vendor = Vendor {
    host: "generativelanguage.googleapis.com",
    addresses: &["GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "GEMINI_API_BASE"],
    keys: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
};
const COPILOT: Vendor = Vendor {
    host: "api.githubcopilot.com",
    addresses: &["COPILOT_PROVIDER_BASE_URL"],
    keys: &["COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BEARER_TOKEN"],
};
const KIMI: Vendor = Vendor {
    host: "api.kimi.com",
    addresses: &["KIMI_BASE_URL", "KIMI_MODEL_BASE_URL"],
    keys: &["KIMI_API_KEY", "KIMI_MODEL_API_KEY"],
};
const VENDORS: [Vendor; 5] = [ANTHROPIC, OPENAI, GOOGLE, COPILOT, KIMI];

/// Fails if a worker of `product`, with `env` and without the `withheld` variables, would use half of such a pair.
pub fn check(product: &Product, env: &Vars, withheld: &[String]) -> Result<(), Failure> {
    let lacking = |names: &'static [&str]| names.iter().find(|name| withheld.iter().any(|it| it == *name));
    let given = |names: &'static [&str]| names.iter().filter(|name| env.get(name).is_some());
    let has_key = |vendor: &Vendor| given(vendor.keys).any(|key| *key != HEADERS);
    let vendors = read_by(product);
    for vendor @ Vendor { addresses, keys, .. } in vendors {
        // A server on this machine that the config names is the user's own, and may be meant for the login.
        let is_gateway = |name: &&&str| {
            !product.env.get(name).is_some_and(is_on_this_machine)
                && !env.get(name).is_some_and(|it| vendor.is_at(it))
        };
        // A product that has been given another vendor's key can do without a pair that is withheld whole.
        let missed = lacking(addresses).filter(|_| !vendors.iter().any(has_key));
        if let Some((address, key)) = given(addresses).find(is_gateway).or(missed).zip(lacking(keys))
            && !has_key(vendor)
        {
            return Err(blocked(product, address, key, key));
        }
        if let Some((address, key)) = lacking(addresses).zip(given(keys).next())
            && given(addresses).next().is_none()
        {
            return Err(blocked(product, address, key, address));
        }
    }
    Ok(())
}

/// Fails if Codex, whose config has this `address` for OpenAI, would send its login there in the place of a key.
pub fn check_codex(product: &Product, address: &str, env: &Vars, withheld: &[String]) -> Result<(), Failure> {
    let has_key = env.get(CODEX_KEY).is_some() || withheld.iter().any(|name| name == CODEX_KEY);
    if !has_key || OPENAI.is_at(address) || is_on_this_machine(address) {
        return Ok(());
    }
    let message = format!(
        "Codex would send your login to its `openai_base_url`, since only `codex exec` uses {CODEX_KEY}. Make that \
         address a `model_providers` entry with `env_key = \"{CODEX_KEY}\"`, and add this to the config: {}",
        passing(product, CODEX_KEY)
    );
    Err(Failure::new(FailureKind::KeyWithheld, message))
}

/// The gateways in `vars` whose keys are `withheld`, unless another key of theirs `is_given`.
pub(super) fn of_withheld_keys(
    vars: &Vars,
    withheld: &[String],
    is_given: impl Fn(&str) -> bool,
) -> impl Iterator<Item = &'static str> {
    let has_no_key = move |vendor: &&Vendor| {
        vendor.keys.iter().any(|key| withheld.iter().any(|it| it == key))
            && !vendor.keys.iter().any(|key| *key != HEADERS && is_given(key))
    };
    VENDORS.iter().filter(has_no_key).flat_map(|vendor| {
        vendor.addresses.iter().copied().filter(|name| vars.get(name).is_some_and(|it| !vendor.is_at(it)))
    })
}

pub(super) fn is_known(name: &str) -> bool {
    VENDORS.iter().any(|vendor| vendor.addresses.contains(&name) || vendor.keys.contains(&name))
}

/// The vendors whose variables `product` may read. Codex takes its address from its own config alone.
fn read_by(product: &Product) -> &'static [Vendor] {
    match (&product.protocol, product.id.as_str()) {
        (Protocol::Codex | Protocol::Chat(_) | Protocol::Custom | Protocol::Skipped(_), _) => &[],
        (Protocol::Claude, _) => &[ANTHROPIC],
        (Protocol::Agy, _) | (_, "gemini") => &[GOOGLE],
        (_, "copilot") => &[COPILOT],
        (_, "kimi") => &[KIMI, OPENAI],
        _ => &VENDORS,
    }
}

impl Vendor {
    fn is_at(&self, url: &str) -> bool {
        host_of(url).eq_ignore_ascii_case(self.host)
    }
}

fn is_on_this_machine(url: &str) -> bool {
    matches!(host_of(url), "localhost" | "127.0.0.1" | "[::1]")
}

fn host_of(url: &str) -> &str {
    let authority = url.split_once("://").and_then(|(_, rest)| rest.split('/').next()).unwrap_or_default();
    authority.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(authority, |it| it.0)
}

fn blocked(product: &Product, address: &str, key: &str, withheld: &str) -> Failure {
    let message = format!(
        "{address} and {key} go together, but {withheld} is a secret and is withheld, so {} could send a login to \
         the wrong address. To use both, add this to the config: {}. To use neither, unset them. Then run the task again",
        product.label,
        passing(product, withheld)
    );
    Failure::new(FailureKind::KeyWithheld, message)
}

/// The line of the config that passes the variable `name` to `product`.
fn passing(product: &Product, name: &str) -> String {
    format!(r#""workers": {{ "{}": {{ "passEnv": ["{name}"] }} }}"#, product.id)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::environment::Environment;

    const GATEWAY: (&str, &str) = ("ANTHROPIC_BASE_URL", "https://gateway.example");
    const TOKEN: (&str, &str) = ("ANTHROPIC_AUTH_TOKEN", "t");

    /// The names that the worker gets, or the one that its job is told to pass.
    fn launch(product: &Product, host: &[(&str, &str)]) -> Result<Vec<String>, String> {
        let (kept, secrets) = Environment::split(&host.iter().copied().collect(), product, &[]);
        let env = kept.complete(product, |name| secrets.0.get(name).cloned());
        let advice = |failure: Failure| failure.message.split('"').nth(7).unwrap().to_owned();
        check(product, &env, &kept.withheld_from(product)).map_err(advice)?;
        Ok(env.0.into_keys().collect())
    }

    fn passing(name: &str) -> Product {
        Product { pass_env: vec![name.into()], ..Product::claude() }
    }

    #[test]
    fn a_pair_passes_whole_or_blocks_the_job() {
        assert_eq!(launch(&Product::claude(), &[GATEWAY, TOKEN]), Err(TOKEN.0.into()));
        assert_eq!(launch(&passing(TOKEN.0), &[GATEWAY, TOKEN]), Ok(vec![TOKEN.0.into(), GATEWAY.0.into()]));
        assert_eq!(
            launch(&passing(TOKEN.0), &[(GATEWAY.0, "https://me:pw@gateway.example"), TOKEN]),
            Err(GATEWAY.0.into())
        );
    }

    #[test]
    fn headers_stand_in_for_no_key() {
        let headers = (HEADERS, "X-Team: a");
        assert_eq!(launch(&passing(HEADERS), &[GATEWAY, TOKEN, headers]), Err(TOKEN.0.into()));
        assert_eq!(launch(&Product::claude(), &[GATEWAY, headers]), Err(HEADERS.into()));
        assert_eq!(launch(&passing(HEADERS), &[GATEWAY, headers]).unwrap().len(), 2);
    }

    #[test]
    fn a_vendors_own_address_is_no_gateway() {
        let at = |url| launch(&Product::claude(), &[(GATEWAY.0, url), TOKEN]);
        assert_eq!(at("https://api.anthropic.com/"), Ok(vec![GATEWAY.0.into()]));
        assert_eq!(at("https://api.anthropic.com.example"), Err(TOKEN.0.into()));
    }

    #[test]
    fn a_product_with_one_vendors_key_goes_on_without_anothers_pair() {
        let key = ("OPENAI_API_KEY", "k");
        let any = Product { protocol: Protocol::Aider, ..passing(key.0) };
        assert_eq!(launch(&any, &[GATEWAY, TOKEN]), Err(TOKEN.0.into()));
        assert_eq!(launch(&any, &[GATEWAY, TOKEN, key]), Ok(vec![key.0.into()]));
    }

    #[test]
    fn half_a_pair_is_no_pair() {
        assert_eq!(launch(&Product::claude(), &[TOKEN]), Ok(vec![]));
        assert_eq!(launch(&Product::claude(), &[GATEWAY, (TOKEN.0, "")]).unwrap().len(), 2);
    }

    #[test]
    fn a_product_that_reads_neither_gets_neither() {
        assert_eq!(launch(&Product::codex(), &[GATEWAY, TOKEN]), Ok(vec![]));
    }

    #[test]
    fn an_address_in_the_config_needs_its_key_too_unless_it_is_this_machines() {
        let at = |url| {
            launch(&Product { env: Vars::from_iter([(GATEWAY.0, url)]), ..Product::claude() }, &[TOKEN])
        };
        assert_eq!(at("http://127.0.0.1:4000/v1"), Ok(vec![GATEWAY.0.into()]));
        assert_eq!(at("http://localhost:1@gateway.example"), Err(TOKEN.0.into()));
    }
}
