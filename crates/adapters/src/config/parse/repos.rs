//! The config's `repos`: what some directories need beyond the defaults.

use std::path::PathBuf;

use laneway_core::{
    base::limits,
    model::{Repo, check::is_inner_path},
};

use super::Node;

pub(super) fn repos(node: &Node) -> Vec<Repo> {
    node.members().into_iter().map(|(key, node)| repo(key, &node)).collect()
}

fn repo(key: &str, node: &Node) -> Repo {
    let texts = |name: &str| {
        let texts = node.get(name).strings();
        if texts.iter().any(|text| text.trim().is_empty()) {
            node.get(name).mistake("must not hold an empty string");
        }
        texts
    };
    let checks = texts("checks");
    if checks.len() > limits::CHECKS {
        node.get("checks").mistake(format!("takes up to {} checks; combine some", limits::CHECKS));
    }
    let omit: Vec<_> = texts("omit").into_iter().map(PathBuf::from).collect();
    if !omit.iter().all(|path| is_inner_path(path) && !path.to_string_lossy().contains('*')) {
        node.get("omit").mistake("name paths inside that directory, relative to it and without patterns");
    }
    Repo {
        key: key.to_owned(),
        subdir: PathBuf::new(),
        checks,
        setup: node.get("setup").text(),
        omit,
        read: texts("read"),
        write: texts("write"),
        network: node.get("network").items().iter().filter_map(Node::parsed).collect(),
        trusted: node.get("trusted").flag().unwrap_or_default(),
        pass_env: texts("passEnv"),
        parallel_checks: node.get("parallelChecks").count(1..=limits::PARALLEL_CHECKS),
    }
}
