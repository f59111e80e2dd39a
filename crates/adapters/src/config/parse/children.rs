//! The config's `supa`: the ladder, and the sessions that spawn children on it.

use std::{
    collections::HashSet,
    path::{Component, Path, PathBuf},
    time::Duration,
};

use laneway_core::{
    Authority, LaneId,
    base::limits,
    model::{
        AutoOptIn, ChildrenConfig, NudgeRule, PackLimits, Product, Route, RouteTarget, RoutingRules, Tier,
        ladder::{RESERVED_IDS, TIERS},
    },
};

use super::{Node, remote, unless_zero};

/// Settings of the ladder plugin that mean nothing here. A file that has them still loads.
const UNUSED: [&str; 5] = ["profile", "handOffShell", "handOffMode", "inboxPromptLanes", "codexEphemeral"];
/// The ladder plugin's names for `workers.<id>.cliPath`.
pub(super) const OLD_PATH_KEYS: [(&str, &str); 2] = [("codexCommand", "gpt"), ("claudeCommand", "claude")];

pub(super) fn supa(node: &Node, products: &[Product]) -> ChildrenConfig {
    node.ignore(&UNUSED);
    let flag = |key, default| node.get(key).flag().unwrap_or(default);
    let count = |key, range, default| node.get(key).count(range).unwrap_or(default);
    let millis = |key, default| Duration::from_millis(count(key, 0..=2_000_000_000, default) as u64);
    let bytes = |key, default| count(key, 0..=limits::TASK_BYTES, default);
    let window = millis("nudgeWindowMs", 600_000);
    let nudges = |on: bool, limit| NudgeRule { limit: if on { limit } else { 0 }, window };
    let modes = [
        ("session", AutoOptIn::Nobody),
        ("all", AutoOptIn::All),
        ("root", AutoOptIn::Root),
        ("preset", AutoOptIn::Preset),
    ];
    let (tier_attempts, max_moves) = (count("tierAttempts", 1..=10, 2), count("maxRouteRetries", 0..=10, 2));
    let workspace =
        |(path, node): (&str, Node)| (path.to_owned(), ladder(node.get("ladder").required(), products));
    ChildrenConfig {
        enabled: flag("enabled", true),
        mode: node.get("mode").choice(&modes).unwrap_or(AutoOptIn::Nobody),
        presets: node.get("presets").strings(),
        ledger_dir: ledger_dir(&node.get("ledgerDir")),
        ladder: ladder(&node.get("ladder"), products),
        own_ladders: node.get("workspaces").members().into_iter().map(workspace).collect(),
        rules: RoutingRules {
            tier_attempts: tier_attempts as u32,
            max_moves: if flag("retryOnFailure", true) { max_moves } else { 0 },
            retry_delay: millis("tierRetryDelayMs", 1200),
            cooldown: millis("failureCooldownMs", 1_800_000),
        },
        max_children: count("maxChildren", 1..=limits::OPEN_CHILDREN, 8),
        spawn_provider: node.get("spawnProvider").text().unwrap_or_else(|| "spawn".into()),
        child_preset: node.get("childPreset").text(),
        cli_timeout: unless_zero(millis("cliTimeoutMs", 900_000)),
        result_bytes: count("maxCliResultChars", 1..=limits::NOTE_BYTES, 8000),
        coalesce: millis("coalesceMs", 1200),
        auto_approve: flag("autoApprove", false),
        authority: node.get("authority").choice(&Authority::NAMES[1..]).unwrap_or_default(),
        deny_blocking_questions: flag("denyBlockingQuestions", false),
        blocked_nudges: nudges(flag("continueWhenBlocked", true), count("maxBlockedNudges", 0..=100, 3)),
        todo_nudges: nudges(flag("continueOnOpenTodos", false), count("maxTodoNudges", 0..=100, 6)),
        pack: PackLimits {
            bytes: bytes("maxPackBytes", 24_000),
            file_bytes: bytes("maxFileBytes", 8000),
            files: count("maxFiles", 0..=limits::ATTACHMENTS, 6),
            messages: count("maxTranscriptMessages", 0..=200, 30),
            message_bytes: bytes("maxTranscriptChars", 700),
        },
        digest_notes: count("promptDigestNotes", 0..=100, 8),
    }
}

fn ledger_dir(node: &Node) -> PathBuf {
    let path = node.text().unwrap_or_else(|| ".dsh-supa".into());
    if !Path::new(&path).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        node.mistake("must be a directory inside the workspace, such as `.dsh-supa`");
    }
    path.into()
}

fn ladder(node: &Node, products: &[Product]) -> Vec<Tier> {
    let items = node.items();
    if items.len() > TIERS.into() {
        node.mistake(format!("can have at most {TIERS} tiers; remove one"));
    }
    let mut ids = HashSet::new();
    let tier = |(node, position): (&Node, u8)| {
        let id = node.required().get("id").parsed::<LaneId>().map_or(format!("t{position}"), String::from);
        if RESERVED_IDS.contains(&id.as_str()) || !ids.insert(id.clone()) {
            node.get("id").mistake(format!("`{id}` is taken; give each tier its own id"));
        }
        Some(Tier {
            id,
            label: node.get("label").text(),
            ceiling: node.get("ceiling").count(1..=TIERS.into()).map_or(TIERS + 1 - position, |it| it as u8),
            tags: node.get("tags").strings().iter().map(|tag| tag.trim().to_lowercase()).collect(),
            readonly: node.get("readonly").flag().unwrap_or(false),
            enabled: node.get("enabled").flag().unwrap_or(true),
            route: route(node, products)?,
        })
    };
    items.iter().zip(1..=TIERS).filter_map(tier).collect()
}

fn route(node: &Node, products: &[Product]) -> Option<Route> {
    let [provider, model, effort] = ["provider", "model", "effort"].map(|key| node.get(key).safe_argument());
    let target = match (node.get("worker").is_set(), node.get("host").is_set(), provider, &model) {
        (false, false, Some(provider), Some(_)) => RouteTarget::Provider(provider),
        (true, _, None, _) => RouteTarget::Product(remote::product_of(node, products)?),
        _ => {
            node.mistake("needs either a `worker` (an agent CLI), or a DSH `provider` and `model`");
            return None;
        }
    };
    Some(Route { target, model, effort })
}
