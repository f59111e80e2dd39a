//! From the file's JSON to a [`Config`]. The defaults are here.

mod checks;
mod children;
mod notify;
mod products;
mod reader;
mod remote;
mod repos;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, HashSet},
    path::Path,
    time::Duration,
};

use laneway_core::{
    LaneId,
    base::{ConfigError, limits},
    model::{Config, InlineLimits, Lane, Limits, ModelOptions, Product, Scope, ScopeMode},
};
use serde_json::Value;

use self::reader::Findings;
pub(crate) use self::reader::Node;

const MINUTE: f64 = 60.0;
const DAY: f64 = 86_400.0;

/// Checks the contents of the file at `path`. `Value::Null` stands for no file, and `custom` are the products whose
/// drivers an embedder supplies.
pub fn parse(path: &Path, json: &Value, custom: &[Product]) -> Result<Config, ConfigError> {
    let findings = Findings::default();
    let root = Node::root(json, &findings);
    root.ignore(&["$schema"]);
    let products = products::products(&root, custom);
    let entries = root.get("lanes").items();
    let declared = lanes(&entries, &products);
    let mut config = Config {
        path: path.to_owned(),
        workspace_root: root.get("workspaceRoot").text().unwrap_or_else(|| "~/.dsh/workers".into()),
        default_timeout: unless_zero(duration(&root.get("defaultTimeoutMinutes"), MINUTE, 0.0)),
        notify_on_completion: root.get("notifyOnCompletion").flag().unwrap_or(true),
        notify: notify::notify(&root.get("notify")),
        keep_awake: root.get("keepAwake").flag().unwrap_or(true),
        inline: InlineLimits {
            file_bytes: root.get("maxInlineFileBytes").count(0..=limits::TASK_BYTES).unwrap_or(65_536),
            total_bytes: root.get("maxTotalInlineBytes").count(0..=limits::TASK_BYTES).unwrap_or(524_288),
            log_lines: root.get("logTailLines").count(1..=1_000_000).unwrap_or(200),
        },
        scope: scope(&root.get("scope")),
        hold_at_percent: hold_at_percent(&root.get("quota")),
        limits: worker_limits(&root.get("limits")),
        checks: checks::settings(&root),
        repos: repos::repos(&root.get("repos")),
        remote_programs: remote::laneway_paths(&root.get("hosts")),
        supa: children::supa(&root.get("supa"), &products),
        lane_products: lane_products(&entries, &declared, &products),
        declared_lanes: declared.len(),
        lanes: with_default_lanes(declared, &products),
        products,
    };
    remote::add_products(&mut config);
    let mut mistakes = root.into_mistakes();
    if mistakes.is_empty() {
        return Ok(config);
    }
    mistakes.extend(config.products.iter().filter_map(|p| config.mistakes_in(p)).flat_map(|e| e.mistakes));
    Err(ConfigError { path: config.path, mistakes })
}

fn duration(node: &Node, unit_seconds: f64, default: f64) -> Duration {
    Duration::from_secs_f64(node.number(0.0..=1_000_000.0).unwrap_or(default) * unit_seconds)
}

fn unless_zero(duration: Duration) -> Option<Duration> {
    (!duration.is_zero()).then_some(duration)
}

fn scope(node: &Node) -> Scope {
    let modes =
        [("per-session", ScopeMode::PerSession), ("global", ScopeMode::Global), ("off", ScopeMode::Off)];
    Scope {
        mode: node.get("mode").choice(&modes).unwrap_or_default(),
        exclude_presets: node.get("excludePresets").strings(),
        exclude_workspaces: node.get("excludeWorkspaces").strings(),
        exclude_session_ids: node.get("excludeSessionIds").strings(),
    }
}

fn hold_at_percent(node: &Node) -> Option<f64> {
    let percent = node.get("warnAtPercent").number(1.0..=100.0).unwrap_or(90.0);
    node.get("enabled").flag().unwrap_or(true).then_some(percent)
}

fn worker_limits(node: &Node) -> Limits {
    Limits {
        silence: unless_zero(duration(&node.get("silenceMinutes"), MINUTE, 30.0)),
        question_wait: unless_zero(duration(&node.get("questionMinutes"), MINUTE, 10.0)),
        warm_for: duration(&node.get("warmMinutes"), MINUTE, 10.0),
        warm_workers: node.get("warmWorkers").count(0..=10_000).unwrap_or(16),
        retry_delay: duration(&node.get("retrySeconds"), 1.0, Limits::DEFAULT_RETRY_DELAY.as_secs_f64()),
        log_retention: unless_zero(duration(&node.get("logRetentionDays"), DAY, 30.0)),
    }
}

fn lanes(entries: &[Node], products: &[Product]) -> Vec<Lane> {
    let mut seen = HashSet::new();
    let lane = |node: &Node| {
        let id: Option<LaneId> = node.required().get("id").required().parsed();
        if let Some(id) = id.as_ref().filter(|id| !seen.insert((*id).clone())) {
            node.get("id").mistake(format!("`{id}` is already a lane; give each lane its own id"));
        }
        if id.as_ref().is_some_and(LaneId::is_reserved) {
            node.get("id")
                .mistake("`children` and ids that start with `child-` are the ladder's; choose another");
        }
        let product = remote::product_of(node, products);
        let [model, effort, speed] = ["model", "effort", "speed"].map(|key| node.get(key).safe_argument());
        let [role, cwd] = ["role", "cwd"].map(|key| node.get(key).text());
        Some(Lane { id: id?, product: product?, role, cwd, tuning: ModelOptions { model, effort, speed } })
    };
    entries.iter().filter_map(lane).collect()
}

/// The product of each of the `lanes` that has an `env`, with those variables set.
fn lane_products(entries: &[Node], lanes: &[Lane], products: &[Product]) -> BTreeMap<LaneId, Product> {
    let with_env = |node: &Node| {
        let (env, id) = (Some(node.get("env")).filter(Node::is_set)?, node.get("id").text()?.parse().ok()?);
        let lane = lanes.iter().find(|lane| lane.id == id)?;
        if lane.product.machine().is_some() {
            env.mistake(
                "a worker on another machine has that machine's variables; set them in the config there",
            );
        }
        let mut product = products.iter().find(|product| product.id == lane.product)?.clone();
        products::variables(&env, &mut product);
        Some((id, product))
    };
    entries.iter().filter_map(with_env).collect()
}

fn with_default_lanes(mut lanes: Vec<Lane>, products: &[Product]) -> Vec<Lane> {
    for Product { id, .. } in products {
        if lanes.iter().all(|lane| lane.product != *id && lane.id != id.lane()) {
            let tuning = ModelOptions::default();
            lanes.push(Lane { id: id.lane(), product: id.clone(), role: None, cwd: None, tuning });
        }
    }
    lanes
}
