//! A model behind an OpenAI-compatible endpoint, as a product.

use laneway_core::{base::limits, model::environment};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::config::Node;

/// The fields of a request that the driver depends on.
const OWN_FIELDS: [&str; 4] = ["messages", "model", "stream", "tools"];

/// The `api` of an entry in the config's `products`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Endpoint {
    /// The address that `/chat/completions` and `/models` are below.
    pub base_url: String,
    /// Where the endpoint's key is. A server of one's own may need none.
    pub key: Option<Key>,
    /// The model of a lane that names none.
    pub model: Option<String>,
    /// The system message, instead of Laneway's.
    pub system: Option<String>,
    /// How much of a thread's past is sent with a turn, at most.
    pub history_bytes: usize,
    /// More fields for each request. Null takes one out.
    pub body: Map<String, Value>,
}

/// Where a key is kept.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Key {
    /// In this environment variable.
    Variable(String),
    /// In this file, as the path is written.
    File(String),
}

/// Reads an entry of `products` that has the key `api`. No mistake repeats a value that could be a key.
pub(super) fn endpoint(product: &Node) -> Endpoint {
    let node = product.get("api");
    let field = |(name, field): (&str, Node)| {
        if OWN_FIELDS.contains(&name) {
            field.mistake("is Laneway's to set; remove it");
        }
        (name.to_owned(), field.value.clone())
    };
    Endpoint {
        base_url: base_url(node.get("baseUrl").required()),
        key: key(&node),
        model: node.get("model").safe_argument(),
        system: node.get("system").text(),
        history_bytes: node.get("historyBytes").count(0..=limits::HISTORY_BYTES).unwrap_or(400_000),
        body: node.get("body").members().into_iter().map(field).collect(),
    }
}

fn base_url(node: &Node) -> String {
    let url = node.text().unwrap_or_default();
    let lower = url.to_ascii_lowercase();
    if environment::is_secret_value(&url) || lower.contains("key=") {
        node.mistake("must not hold a login or a key; use `keyEnv` or `keyFile`");
    } else if node.is_set() && !lower.starts_with("https://") && !lower.starts_with("http://") {
        node.mistake("must start with `https://` or `http://`");
    }
    url
}

fn key(node: &Node) -> Option<Key> {
    let (variable, file) = (node.get("keyEnv").text(), node.get("keyFile").text());
    // Under any other name it would count as an ordinary variable, and be stored with other products' jobs.
    let is_withheld = |name: &String| {
        name.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit() || b == b'_')
            && environment::is_secret_name(name)
    };
    if !variable.iter().all(is_withheld) {
        node.get("keyEnv").mistake("must name a variable, in capitals and with `KEY` or `TOKEN` as a word");
    }
    if file.as_deref().is_some_and(environment::is_secret_value) {
        node.get("keyFile").mistake("must be the path of a file that holds the key, not the key");
    }
    if variable.is_some() && file.is_some() {
        node.mistake("has both `keyEnv` and `keyFile`; keep one");
    }
    variable.map(Key::Variable).or(file.map(Key::File))
}
