//! The variables by which agents are pointed at the vendors' APIs.

use laneway_core::model::{Product, environment::endpoints::Vendor};

const HEADERS: &str = "ANTHROPIC_CUSTOM_HEADERS";
/// Only `codex exec` sends this in the place of its login.
pub const CODEX_KEY: &str = "CODEX_API_KEY";

pub const ANTHROPIC: Vendor = Vendor {
    host: "api.anthropic.com",
    address_vars: &["ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE", "ANTHROPIC_HOST"],
    keys: &["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", HEADERS],
    headers_var: Some(HEADERS),
};
pub const OPENAI: Vendor = Vendor {
    host: "api.openai.com",
    address_vars: &["OPENAI_BASE_URL", "OPENAI_API_BASE", "OPENAI_HOST"],
    keys: &["OPENAI_API_KEY", CODEX_KEY],
    headers_var: None,
};
pub const GOOGLE: Vendor = Vendor {
    host: "generativelanguage.googleapis.com",
    address_vars: &["GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "GEMINI_API_BASE"],
    keys: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    headers_var: None,
};
const COPILOT: Vendor = Vendor {
    host: "api.githubcopilot.com",
    address_vars: &["COPILOT_PROVIDER_BASE_URL"],
    keys: &["COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BEARER_TOKEN"],
    headers_var: None,
};
const KIMI: Vendor = Vendor {
    host: "api.kimi.com",
    address_vars: &["KIMI_BASE_URL", "KIMI_MODEL_BASE_URL"],
    keys: &["KIMI_API_KEY", "KIMI_MODEL_API_KEY"],
    headers_var: None,
};
pub const ALL: &[Vendor] = &[ANTHROPIC, OPENAI, GOOGLE, COPILOT, KIMI];

/// The vendors whose variables an ACP agent or a recipe's program may read.
pub fn read_by(product: &Product) -> &'static [Vendor] {
    match product.id.as_str() {
        "gemini" => &[GOOGLE],
        "copilot" => &[COPILOT],
        "kimi" => &[KIMI, OPENAI],
        _ => ALL,
    }
}

#[cfg(test)]
mod tests {
    use laneway_core::{
        Failure,
        model::{Environment, Vars, environment::endpoints::check_paired},
    };

    use super::*;
    use crate::drivers::warm::replay::built_in;

    const GATEWAY: (&str, &str) = ("ANTHROPIC_BASE_URL", "https://gateway.example");
    const TOKEN: (&str, &str) = ("ANTHROPIC_AUTH_TOKEN", "t");

    /// The names that the worker gets, or the one that its job is told to pass.
    fn launch(product: &Product, host: &[(&str, &str)]) -> Result<Vec<String>, String> {
        let (kept, secrets) = Environment::split(&host.iter().copied().collect(), product, &[]);
        let env = kept.for_worker(product, |name| secrets.0.get(name).cloned());
        let advice = |failure: Failure| failure.message.split('"').nth(7).unwrap().to_owned();
        check_paired(product, &env, &kept.withheld_api_vars(product)).map_err(advice)?;
        Ok(env.0.into_keys().collect())
    }

    fn passing(name: &str) -> Product {
        Product { pass_env: vec![name.into()], ..built_in("claude") }
    }

    #[test]
    fn a_pair_passes_whole_or_blocks_the_job() {
        assert_eq!(launch(&built_in("claude"), &[GATEWAY, TOKEN]), Err(TOKEN.0.into()));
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
        assert_eq!(launch(&built_in("claude"), &[GATEWAY, headers]), Err(HEADERS.into()));
        assert_eq!(launch(&passing(HEADERS), &[GATEWAY, headers]).unwrap().len(), 2);
    }

    #[test]
    fn a_vendors_own_address_is_no_gateway() {
        let at = |url| launch(&built_in("claude"), &[(GATEWAY.0, url), TOKEN]);
        assert_eq!(at("https://api.anthropic.com/"), Ok(vec![GATEWAY.0.into()]));
        assert_eq!(at("https://api.anthropic.com.example"), Err(TOKEN.0.into()));
    }

    #[test]
    fn a_product_with_one_vendors_key_goes_on_without_anothers_pair() {
        let key = ("OPENAI_API_KEY", "k");
        let any = Product { pass_env: vec![key.0.into()], ..built_in("aider") };
        assert_eq!(launch(&any, &[GATEWAY, TOKEN]), Err(TOKEN.0.into()));
        assert_eq!(launch(&any, &[GATEWAY, TOKEN, key]), Ok(vec![key.0.into()]));
    }

    #[test]
    fn half_a_pair_is_no_pair() {
        assert_eq!(launch(&built_in("claude"), &[TOKEN]), Ok(vec![]));
        assert_eq!(launch(&built_in("claude"), &[GATEWAY, (TOKEN.0, "")]).unwrap().len(), 2);
    }

    #[test]
    fn a_product_that_reads_neither_gets_neither() {
        assert_eq!(launch(&built_in("gpt"), &[GATEWAY, TOKEN]), Ok(vec![]));
    }

    #[test]
    fn an_address_in_the_config_needs_its_key_too_unless_it_is_this_machines() {
        let at = |url| {
            launch(&Product { env: Vars::from_iter([(GATEWAY.0, url)]), ..built_in("claude") }, &[TOKEN])
        };
        assert_eq!(at("http://127.0.0.1:4000/v1"), Ok(vec![GATEWAY.0.into()]));
        assert_eq!(at("http://localhost:1@gateway.example"), Err(TOKEN.0.into()));
    }
}
