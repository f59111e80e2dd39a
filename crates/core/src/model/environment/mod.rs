//! Which of a host's environment variables a worker gets.
//!
//! An inherited API key would turn a subscription into a metered bill, and another agent's session
//! variables would let the worker speak as that agent. Both are withheld.

pub mod endpoints;

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};

use super::Product;
use crate::base::id::fingerprint;

/// Environment variables. `Debug` shows their names only.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Vars(pub BTreeMap<String, String>);

/// The part of a host's environment that a job keeps. It holds no secret, so it may be stored.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Environment {
    /// The ordinary variables.
    pub vars: Vars,
    /// The names of the secrets that the worker gets as well.
    #[serde(rename = "secrets")]
    pub worker_secrets: Vec<String>,
    /// The names of the secrets that its project needs, which its checks get.
    #[serde(default)]
    pub project_secrets: Vec<String>,
    /// The names of the secrets that nothing gets.
    #[serde(default)]
    pub withheld: Vec<String>,
    /// A short digest of each secret that passes, by which its value is told from another of the same name.
    #[serde(default)]
    pub digests: BTreeMap<String, String>,
}

/// The environment of a job's checks.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckEnv {
    /// What the checks get.
    pub vars: Vars,
    /// Which of those are secrets, whose values must stay out of their output.
    pub secrets: Vec<String>,
    /// The names of the host's variables that they do not get.
    pub withheld: Vec<String>,
}

/// A secret's name has one of these as a word, or at the end of one (`PGPASSWORD`, `AUTHTOKEN`).
const SECRET_ENDINGS: [&str; 12] = [
    "APIKEY",
    "ACCESSKEY",
    "SECRETKEY",
    "PRIVATEKEY",
    "TOKEN",
    "SECRET",
    "SECRETS",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "CREDENTIAL",
    "CREDENTIALS",
];
/// Or one of these as a whole word.
const SECRET_WORDS: [&str; 10] =
    ["KEY", "KEYS", "AUTH", "PASS", "PWD", "PAT", "COOKIE", "DSN", "JWT", "HEADERS"];
/// A secret's value starts with one of these,
const SECRET_VALUE_STARTS: [&str; 7] = ["sk-", "ghp_", "gho_", "github_pat_", "glpat-", "xoxb-", "xoxp-"];
/// or has one of these in it, in any letter case.
const SECRET_VALUE_PARTS: [&str; 8] = [
    "private key-----",
    "password=",
    "accountkey=",
    "token=",
    "secret=",
    "api_key=",
    "apikey=",
    "authorization:",
];
/// Names that tie a process to another agent's session start like this. They are withheld from every product, and
/// from checks that follow none.
const SESSION_PREFIXES: [&str; 14] = [
    "CLAUDECODE",
    "CLAUDE_CODE_CHILD",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_MESSAGING",
    "CLAUDE_CODE_SESSION",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_PID",
    "CODEX_SANDBOX",
    "CODEX_SESSION",
    "CODEX_THREAD",
    "DSH_SESSION",
    "DSH_SHELL",
    "DSH_WEB_URL",
    "LANEWAY_WORKER",
];
/// A secret whose name starts or ends like this may be one that an agent would pay its model with.
const MODEL_KEY_STARTS: [&str; 8] =
    ["ANTHROPIC_", "AWS_", "AZURE_", "CLAUDE_", "CODEX_", "GEMINI_", "GOOGLE_", "OPENAI_"];
const MODEL_KEY_ENDINGS: [&str; 4] = ["API_KEY", "APIKEY", "GITHUB_TOKEN", "GH_TOKEN"];
/// A shorter value is too likely to stand in ordinary text by chance, where replacing it would do harm.
const SHORTEST_REDACTED: usize = 16;
/// Starts what stands in for a secret in a text. Its name follows.
pub const REDACTED_START: &str = "[$";
/// Names the socket of the user's ssh agent.
pub const SSH_AGENT: &str = "SSH_AUTH_SOCK";
/// These differ from call to call, and would replace a warm worker for nothing.
const VOLATILE: [&str; 6] = ["_", "PWD", "OLDPWD", "SHLVL", "LINES", "COLUMNS"];

impl Environment {
    /// Splits a host's variables into what a job of `product` stores, and the secrets that it needs. Its project
    /// needs those in `project_secrets`.
    pub fn split(host: &Vars, product: &Product, project_secrets: &[String]) -> (Self, Vars) {
        let (mut kept, mut secrets) = (Self::default(), Vars::default());
        // A worker on another machine has that machine's. Only the way there needs anything of the host.
        if product.id.machine().is_some() {
            kept.vars = host.only([&SSH_AGENT.to_owned()]);
            return (kept, secrets);
        }
        for (name, value) in host.0.iter().filter(|(name, _)| !product.env.0.contains_key(*name)) {
            let upper = name.to_ascii_uppercase();
            let is_secret = !value.is_empty() && host.is_secret(&upper, value);
            let is_in = |names: &[String]| names.iter().any(|named| named.eq_ignore_ascii_case(name));
            // A proxy's address can hold a password, and without it nothing has a network.
            let for_project = is_in(project_secrets) || (is_secret && upper.ends_with("_PROXY"));
            let for_worker = is_in(&product.pass_env)
                || product.traits.login_variable.as_ref() == Some(&upper)
                || (for_project && !(is_secret && is_model_key(&upper)));
            if for_project {
                kept.project_secrets.push(name.clone());
            }
            if for_worker {
                kept.worker_secrets.push(name.clone());
            }
            if for_project || for_worker {
                kept.digests.insert(name.clone(), digest(name, value));
                secrets.0.insert(name.clone(), value.clone());
            } else if is_secret {
                kept.withheld.push(name.clone());
            } else if !is_session_or_volatile(&upper, product) {
                kept.vars.0.insert(name.clone(), value.clone());
            }
        }
        (kept, secrets)
    }

    /// The name that the environment is stored under.
    pub fn fingerprint(&self) -> String {
        let vars = self.vars.0.iter().chain(&self.digests).flat_map(|(name, value)| [name.as_str(), value]);
        let lists = [&self.worker_secrets, &self.project_secrets, &self.withheld];
        let names =
            lists.into_iter().flat_map(|names| [""].into_iter().chain(names.iter().map(String::as_str)));
        fingerprint(vars.chain(names))
    }

    /// The names of the secrets that a job of `product` cannot do without.
    pub fn needed_secrets(&self, product: &Product) -> impl Iterator<Item = &String> {
        let passed = self.worker_secrets.iter().chain(&self.project_secrets);
        passed.filter(|name| !product.env.0.contains_key(*name))
    }

    /// Whether `value` is the one that the secret `name` had. `None` if there is no digest to tell by.
    pub fn matches_digest(&self, name: &str, value: &str) -> Option<bool> {
        self.digests.get(name).map(|own| *own == digest(name, value))
    }

    /// The keys and addresses of models' vendors that a worker of `product` does not get.
    pub fn withheld_api_vars(&self, product: &Product) -> Vec<String> {
        let for_checks_only = self.project_secrets.iter().filter(|name| !self.worker_secrets.contains(name));
        let secrets: Vec<_> = self.withheld.iter().chain(for_checks_only).cloned().collect();
        let is_given =
            |name: &str| self.worker_secrets.iter().any(|it| it == name) || product.env.get(name).is_some();
        let mut names = Vec::new();
        for vendor in product.traits.all_vendors {
            let is_its = |name: &&String| vendor.keys.iter().chain(vendor.address_vars).any(|it| it == name);
            names.extend(secrets.iter().filter(is_its).cloned());
            // A gateway is withheld with its key, unless another of its keys is given.
            if secrets.iter().any(|name| vendor.keys.contains(&name.as_str())) && !vendor.has_key(is_given) {
                let is_gateway = |name: &&&str| self.vars.get(name).is_some_and(|url| !vendor.is_at(url));
                names.extend(vendor.address_vars.iter().filter(is_gateway).map(ToString::to_string));
            }
        }
        names.retain(|name| !product.env.0.contains_key(name));
        names
    }

    /// The variables of a worker of `product` whose values must stay out of logs.
    pub fn names_to_redact(&self, product: &Product) -> Vec<String> {
        self.worker_secrets.iter().chain(product.env.secret_names()).cloned().collect()
    }

    /// A worker's environment, with those secrets that `secret` knows.
    pub fn for_worker(&self, product: &Product, secret: impl Fn(&str) -> Option<String>) -> Vars {
        let secrets = self.worker_secrets.iter().filter_map(|name| Some((name.clone(), secret(name)?)));
        let mut vars = self.merged_vars(product, secrets);
        for name in self.withheld_api_vars(product) {
            vars.0.remove(&name);
        }
        vars
    }

    /// The environment of that worker's checks: none of its secrets but those that its project needs.
    pub fn for_checks(&self, product: &Product, secret: impl Fn(&str) -> Option<String>) -> CheckEnv {
        let mut vars = self.merged_vars(product, []).without_secrets();
        vars.0.extend(self.project_secrets.iter().filter_map(|name| Some((name.clone(), secret(name)?))));
        let withheld =
            self.withheld.iter().chain(&self.worker_secrets).filter(|it| !vars.0.contains_key(*it));
        CheckEnv { withheld: withheld.cloned().collect(), secrets: self.project_secrets.clone(), vars }
    }

    /// The environment's variables, `secrets`, and what the config sets, in which a leading `~/` is the user's home.
    fn merged_vars(&self, product: &Product, secrets: impl IntoIterator<Item = (String, String)>) -> Vars {
        let home = self.vars.get("HOME").or(self.vars.get("USERPROFILE"));
        let settings = product.env.0.iter().map(|(name, value)| match value.strip_prefix("~/").zip(home) {
            Some((rest, home)) => (name.clone(), format!("{home}/{rest}")),
            None => (name.clone(), value.clone()),
        });
        Vars(self.vars.0.clone().into_iter().chain(secrets).chain(settings).collect())
    }
}

impl Vars {
    /// The environment that a worker of `product` would get from this host, for looking at the product.
    #[must_use]
    pub fn for_product(&self, product: &Product) -> Self {
        let (kept, secrets) = Environment::split(self, product, &[]);
        kept.for_worker(product, |name| secrets.0.get(name).cloned())
    }

    /// The environment that the checks of a job of `product` would get from this host.
    #[doc(hidden)]
    pub fn for_checks(&self, product: &Product, project_secrets: &[String]) -> CheckEnv {
        let (kept, secrets) = Environment::split(self, product, project_secrets);
        kept.for_checks(product, |name| secrets.0.get(name).cloned())
    }

    /// Only the variables with these names.
    #[must_use]
    pub fn only<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Self {
        names.into_iter().filter_map(|name| self.0.get_key_value(name)).collect()
    }

    /// Replaces each of its values in `text` by the variable's name.
    pub fn redact(&self, text: &mut String) {
        for (name, value) in &self.0 {
            if value.len() >= SHORTEST_REDACTED && text.contains(value) {
                *text = text.replace(value, &format!("{REDACTED_START}{name}]"));
            }
        }
    }

    /// All the variables but what looks like a secret.
    #[must_use]
    pub fn without_secrets(&self) -> Self {
        let plain = self.0.iter().filter(|(name, value)| !self.is_secret(&name.to_ascii_uppercase(), value));
        plain.collect()
    }

    /// A variable's value, unless it is empty. Windows spells `PATH` as `Path`, so case is the second choice.
    pub fn get(&self, name: &str) -> Option<&str> {
        let any_case =
            || self.0.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value);
        self.0.get(name).or_else(any_case).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The names of the variables that look like secrets.
    pub fn secret_names(&self) -> impl Iterator<Item = &String> {
        let secrets = self.0.iter().filter(|(name, value)| self.is_secret(&name.to_ascii_uppercase(), value));
        secrets.map(|(name, _)| name)
    }

    fn is_secret(&self, upper_name: &str, value: &str) -> bool {
        // Git's numbered settings only work as a whole, and their `KEY` is a setting's name.
        let is_git_setting = |name: &str| {
            let Some(rest) = name.strip_prefix("GIT_CONFIG_") else { return false };
            ["COUNT", "KEY_", "VALUE_"].iter().any(|part| rest.starts_with(part))
        };
        if is_git_setting(upper_name) {
            return self.0.iter().any(|(name, value)| is_git_setting(name) && is_secret_value(value));
        }
        is_secret_name(upper_name) || is_secret_value(value)
    }
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Vars {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

impl fmt::Debug for Vars {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

/// A digest is stored, so it is no longer than it must be for two values not to meet by chance.
fn digest(name: &str, value: &str) -> String {
    fingerprint([name, value])[..10].to_owned()
}

/// Whether a variable's name, in capitals, is that of a secret.
pub fn is_secret_name(upper_name: &str) -> bool {
    let is_secret_word = |word: &str| {
        SECRET_WORDS.contains(&word) || SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending))
    };
    // Where to get a token is not a token.
    let name = upper_name.replace("TOKEN_URL", "URL").replace("AUTH_URL", "URL");
    name.split(|c: char| !c.is_ascii_alphabetic()).any(is_secret_word)
}

/// Whether a value looks like a secret, or holds one.
pub fn is_secret_value(value: &str) -> bool {
    let has_login = |(_, rest): (&str, &str)| rest.split('/').next().is_some_and(|host| host.contains('@'));
    let lower = value.to_ascii_lowercase();
    value.split_once("://").is_some_and(has_login)
        || SECRET_VALUE_STARTS.iter().any(|start| value.starts_with(start))
        || SECRET_VALUE_PARTS.iter().any(|part| lower.contains(part))
}

fn is_model_key(upper_name: &str) -> bool {
    MODEL_KEY_STARTS.iter().any(|start| upper_name.starts_with(start))
        || MODEL_KEY_ENDINGS.iter().any(|ending| upper_name.ends_with(ending))
}

fn is_session_or_volatile(upper_name: &str, product: &Product) -> bool {
    let mut prefixes = SESSION_PREFIXES.iter().chain(product.traits.session_prefixes);
    VOLATILE.contains(&upper_name) || prefixes.any(|prefix| upper_name.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_login() -> Product {
        let mut product = Product::no_worker();
        product.traits.login_variable = Some("CLAUDE_CODE_OAUTH_TOKEN".into());
        product
    }

    fn names(vars: &Vars) -> Vec<&str> {
        vars.0.keys().map(String::as_str).collect()
    }

    #[test]
    fn secrets_and_other_sessions_are_withheld() {
        let withheld = [
            "ANTHROPIC_API_KEY",
            "ANTHROPIC_AUTH_TOKEN",
            "CODEX_API_KEY",
            "AWS_SECRET_ACCESS_KEY",
            "PGPASSWORD",
            "MINIO_SECRETKEY",
            "GITHUB_TOKEN2",
            "npm_config__authToken",
            "SSH_AUTH_SOCK",
            "CLAUDE_CODE_OAUTH_TOKEN",
            "CLAUDECODE",
            "CLAUDE_CODE_SESSION_ID",
            "CODEX_THREAD_ID",
        ];
        let kept = [
            "CODEX_HOME",
            "CODEX_REFRESH_TOKEN_URL_OVERRIDE",
            "GIT_AUTHOR_NAME",
            "MAX_THINKING_TOKENS",
            "PATH",
            "TOKENIZERS_PARALLELISM",
        ];
        let mut host: Vars = withheld.iter().chain(&kept).map(|name| (*name, "x")).collect();
        host.0.insert("DATABASE_URL".into(), "postgres://app:hunter2@db/app".into());
        assert_eq!(names(&host.for_product(&Product::no_worker())), kept);
    }

    #[test]
    fn a_secret_is_known_by_its_value_too() {
        let host = Vars::from_iter([
            ("A", "ghp_abc"),
            ("B", "jdbc:pg://db/app?Password=x"),
            ("C", "Name=n;AccountKey=k"),
        ]);
        assert_eq!(host.without_secrets(), Vars::default());
    }

    #[test]
    fn gits_numbered_settings_pass_or_are_withheld_together() {
        let git = |value| {
            Vars::from_iter([
                ("GIT_CONFIG_COUNT", "1"),
                ("GIT_CONFIG_KEY_0", "a.b"),
                ("GIT_CONFIG_VALUE_0", value),
            ])
        };
        assert_eq!(git("main").without_secrets(), git("main"));
        assert_eq!(git("Authorization: Basic x").without_secrets(), Vars::default());
    }

    #[test]
    fn a_projects_secret_reaches_its_checks_and_its_worker_unless_that_could_pay_with_it() {
        let host: Vars = ["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "DB_PASSWORD", "NPM_TOKEN"]
            .into_iter()
            .map(|name| (name, "x"))
            .collect();
        let (product, needed) = (with_login(), ["db_password".into(), "ANTHROPIC_API_KEY".into()]);
        let (kept, secrets) = Environment::split(&host, &product, &needed);
        let worker = kept.for_worker(&product, |name| secrets.0.get(name).cloned());
        let checks = host.for_checks(&product, &needed);
        assert_eq!(names(&worker), ["CLAUDE_CODE_OAUTH_TOKEN", "DB_PASSWORD"]);
        assert_eq!(names(&checks.vars), ["ANTHROPIC_API_KEY", "DB_PASSWORD"]);
        assert_eq!(checks.withheld, ["NPM_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"]);
    }

    #[test]
    fn what_passes_as_a_secret_is_never_in_the_stored_part() {
        let mut product = with_login();
        product.pass_env.push("MY_SETTING".into());
        let host: Vars = [
            ("CLAUDE_CODE_OAUTH_TOKEN", "t"),
            ("MY_SETTING", "s"),
            ("https_proxy", "http://u:p@proxy"),
            ("LANG", "C"),
        ]
        .into_iter()
        .collect();
        let (kept, secrets) = Environment::split(&host, &product, &[]);
        assert_eq!(names(&kept.vars), ["LANG"]);
        assert_eq!(kept.for_worker(&product, |name| secrets.0.get(name).cloned()), host);
    }
}
