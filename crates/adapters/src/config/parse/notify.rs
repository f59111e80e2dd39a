//! The config's `notify`. No mistake repeats its command or URL, since either may hold a token.

use std::time::Duration;

use laneway_core::model::{NotifyConfig, NotifyTarget};
use url::Url;

use super::Node;

const DEFAULT_TIMEOUT_SECONDS: f64 = 30.0;
const ONE_TARGET: &str = "must be an object with either `command` or `url`";

pub(super) fn notify(node: &Node) -> Option<NotifyConfig> {
    if !node.value.is_object() {
        if node.is_set() {
            node.mistake(ONE_TARGET);
        }
        return None;
    }
    let seconds = node.get("timeoutSeconds").number(0.01..=600.0).unwrap_or(DEFAULT_TIMEOUT_SECONDS);
    let (command, url) = (node.get("command"), node.get("url"));
    let target = match (command.is_set(), url.is_set()) {
        (true, false) => NotifyTarget::Command(private_text(&command)?),
        (false, true) => NotifyTarget::Url(address(&url)?),
        _ => {
            node.mistake(ONE_TARGET);
            return None;
        }
    };
    Some(NotifyConfig { target, timeout: Duration::from_secs_f64(seconds) })
}

fn private_text(node: &Node) -> Option<String> {
    let text = if node.is_text() { node.text() } else { None };
    if text.is_none() {
        node.mistake("must be a string that is not empty");
    }
    text
}

fn address(node: &Node) -> Option<String> {
    let text = private_text(node)?;
    if !Url::parse(&text).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
        node.mistake("must be an address that starts with `https://` or `http://`");
    } else if !cfg!(feature = "chat") {
        node.mistake("needs a build with the feature `chat`; use `command` instead");
    }
    Some(text)
}
