//! A key and the address that it was made for pass together or not at all.
//!
//! An agent that is pointed at a gateway, and lacks that gateway's key, sends its stored login there instead. One that
//! has the key and lacks the address sends the key to its vendor.

use super::Vars;
use crate::{
    Failure, FailureKind,
    config::{Product, Protocol},
};

/// The variables by which agents are pointed at one vendor's API.
struct Vendor {
    addresses: &'static [&'static str],
    keys: &'static [&'static str],
}

const ANTHROPIC: Vendor = Vendor {
    addresses: &["ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE", "ANTHROPIC_HOST"],
    keys: &["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "ANTHROPIC_CUSTOM_HEADERS"],
};
const OPENAI: Vendor = Vendor {
    addresses: &["OPENAI_BASE_URL", "OPENAI_API_BASE", "OPENAI_HOST"],
    keys: &["OPENAI_API_KEY", "CODEX_API_KEY"],
};
const GOOGLE: Vendor = Vendor {
    addresses: &["GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "GEMINI_API_BASE"],
    keys: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
};
const COPILOT: Vendor = Vendor {
    addresses: &["COPILOT_PROVIDER_BASE_URL"],
    keys: &["COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BEARER_TOKEN"],
};
const KIMI: Vendor = Vendor {
    addresses: &["KIMI_BASE_URL", "KIMI_MODEL_BASE_URL"],
    keys: &["KIMI_API_KEY", "KIMI_MODEL_API_KEY"],
};
const VENDORS: [Vendor; 5] = [ANTHROPIC, OPENAI, GOOGLE, COPILOT, KIMI];

/// Fails if a worker of `product`, with `env` and without the `withheld` variables, would use half of such a pair.
pub fn check(product: &Product, env: &Vars, withheld: &[String]) -> Result<(), Failure> {
    let lacking = |names: &'static [&str]| names.iter().find(|name| withheld.iter().any(|it| it == *name));
    let given = |names: &'static [&str]| names.iter().find(|name| env.get(name).is_some());
    for Vendor { addresses, keys } in read_by(product) {
        // A server on this machine that the config names is the user's own, and may be meant for the login.
        let is_own = |name: &&&str| product.env.get(name).is_some_and(is_on_this_machine);
        let address = lacking(addresses).or(given(addresses).filter(|name| !is_own(name)));
        match (address, lacking(keys), given(keys)) {
            (Some(address), Some(key), None) => return Err(blocked(product, address, key, key)),
            (Some(address), _, Some(key)) if given(addresses).is_none() => {
                return Err(blocked(product, address, key, address));
            }
            _ => {}
        }
    }
    Ok(())
}

/// The addresses whose keys are `withheld`, unless another key of theirs `is_given`.
pub(super) fn of_withheld_keys(
    withheld: &[String],
    is_given: impl Fn(&str) -> bool,
) -> impl Iterator<Item = &'static str> {
    let has_no_key = move |vendor: &&Vendor| {
        vendor.keys.iter().any(|key| withheld.iter().any(|it| it == key))
            && !vendor.keys.iter().any(|key| is_given(key))
    };
    VENDORS.iter().filter(has_no_key).flat_map(|vendor| vendor.addresses).copied()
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

fn is_on_this_machine(url: &str) -> bool {
    let authority = url.split_once("://").and_then(|(_, rest)| rest.split('/').next()).unwrap_or_default();
    let host = authority
        .rsplit_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok())
        .map_or(authority, |it| it.0);
    matches!(host, "localhost" | "127.0.0.1" | "[::1]")
}

fn blocked(product: &Product, address: &str, key: &str, withheld: &str) -> Failure {
    let Product { id, label, .. } = product;
    let message = format!(
        "{address} and {key} go together, but {withheld} is a secret and is withheld, so {label} could send a login \
         to the wrong address. To use both, add this to the config: \
         \"workers\": {{ \"{id}\": {{ \"passEnv\": [\"{withheld}\"] }} }}. To use neither, unset them. Then run the task again"
    );
    Failure::new(FailureKind::KeyWithheld, message)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::environment::Environment;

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
