//! A ladder's tiers in either of their two forms, with their marks and probes.

use std::{collections::BTreeMap, path::Path};

use laneway_core::{
    model::{ProbeResult, Route, RouteTarget, TierCondition, ladder::TIERS},
    records::archive::LegacyData,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    ImportPlan,
    read::{Object, OldTimestamp, ReadFailure, non_blank, without_nulls},
};

const MOST_TAGS: usize = 8;

#[derive(Deserialize)]
struct Models {
    tiers: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OldTier {
    id: Option<String>,
    label: Option<String>,
    kind: Option<String>,
    driver: Option<String>,
    command: Option<String>,
    provider: Option<String>,
    model: Option<String>,
    reasoning_effort: Option<String>,
    /// The first form has none: there the order is the rank, and the ceiling is free.
    slot: Option<u8>,
    ceiling: Option<u8>,
    tags: Option<Vec<String>>,
    role: Option<String>,
    readonly: Option<bool>,
    enabled: Option<bool>,
}

#[derive(Deserialize)]
struct FailureMark {
    at: OldTimestamp,
    error: String,
}

#[derive(Deserialize)]
struct OldProbes {
    #[serde(default)]
    probes: Object,
}

#[derive(Deserialize)]
struct Probe {
    ok: bool,
    at: OldTimestamp,
    answer: Option<String>,
    error: Option<String>,
}

struct Tier {
    id: String,
    ceiling: u8,
    route: Route,
    old: OldTier,
}

impl ImportPlan<'_> {
    /// Reads the ladder in the user's state folder, or in a `workspace`, where anyone could have written it.
    pub(super) fn read_tiers(&mut self, folder: &Path, workspace: Option<&str>) {
        let file = &folder.join("models.json");
        let mut tiers = match self.json::<Models>(file) {
            Ok(models) => self.tiers(file, models.tiers),
            Err(ReadFailure::Missing) => Vec::new(),
            Err(ReadFailure::Unusable) => return,
        };
        // Health is the same in every ladder, so no workspace has a say in it.
        if workspace.is_none() {
            self.read_probes(&folder.join("codex-models.json"));
            self.read_marks(&folder.join("failures.json"), &mut tiers);
        }
        let keys =
            workspace.map_or(vec!["supa", "ladder"], |path| vec!["supa", "workspaces", path, "ladder"]);
        let is_begun = |tier: &Tier| self.imported.has_earlier(&format!("{}[{}]", keys.join("."), tier.id));
        if self.draft.get(&keys).as_array().is_some_and(|own| !own.is_empty()) && !tiers.iter().any(is_begun)
        {
            // Two ladders shuffled together would be neither's.
            return self.offer(file, &keys, &tiers.iter().map(Tier::entry).collect());
        }
        for (rank, tier) in tiers.iter().enumerate() {
            // One that was corrected after an earlier import goes above those that are weaker.
            let is_weaker = |own: &Value| tiers[rank..].iter().any(|tier| own["id"] == tier.id);
            let index = self.draft.get(&keys).as_array().and_then(|own| own.iter().position(is_weaker));
            self.offer_item(file, &keys, index, &tier.entry());
            let Some(command) = non_blank(&tier.old.command) else { continue };
            let Some(product) = tier.route.product() else { continue };
            if workspace.is_some() {
                let reason = "its command was left out, since no workspace may choose one";
                self.note(file, format!("tier {}: {reason}", tier.id));
            } else {
                self.offer_worker_setting(file, product.as_str(), "cliPath", &command.into());
            }
        }
    }

    /// The tiers that `entries` describe, strongest first.
    fn tiers(&mut self, file: &Path, entries: Vec<Value>) -> Vec<Tier> {
        let has_slots = entries.iter().any(|entry| !entry["slot"].is_null());
        let (mut free, mut tiers): (Vec<u8>, _) = ((1..=TIERS).collect(), BTreeMap::new());
        for (entry, position) in entries.into_iter().zip(1_usize..) {
            let name = format!("tier {position}");
            let Some(old) = self.record::<OldTier>(file, &name, entry) else { continue };
            let wanted = old.slot.filter(|slot| (1..=TIERS).contains(slot)).map_or(position, usize::from);
            let index = free.iter().position(|slot| usize::from(*slot) == wanted).unwrap_or(0);
            match old.route() {
                Err(reason) => self.problem(file, format!("{name}: {reason}")),
                Ok(_) if free.is_empty() => {
                    self.problem(file, format!("{name}: a ladder has at most {TIERS} tiers"))
                }
                Ok(route) => {
                    let slot = free.remove(index);
                    let ceiling = if has_slots { TIERS + 1 - slot } else { old.ceiling.unwrap_or(5) };
                    let id = non_blank(&old.id).map_or(format!("t{position}"), |id| id.to_lowercase());
                    // The plugin's last resort took a slot under a name that Laneway keeps for its own.
                    let id = if id == "fallback" { "last-resort".into() } else { id };
                    tiers.insert(slot, Tier { id, ceiling, route, old });
                }
            }
        }
        tiers.into_values().collect()
    }

    fn read_marks(&mut self, file: &Path, tiers: &mut [Tier]) {
        for (key, record) in self.json::<Object>(file).unwrap_or_default() {
            let Some(FailureMark { at, error: reason }) = self.record(file, &key, record) else { continue };
            let by_id = || Some(tiers.iter().find(|tier| tier.id.eq_ignore_ascii_case(&key))?.route.clone());
            let Some(route) = key.strip_prefix("route:").map_or_else(by_id, route_named) else {
                self.note(file, format!("{key}: no tier has this mark, so it was left out"));
                continue;
            };
            // The plugin switched off a tier that it marked. Here the mark alone keeps it out, until it is cleared.
            let mut on_route = tiers.iter_mut().filter(|tier| tier.route == route).peekable();
            let mut is_marked = on_route.peek().is_none();
            on_route.for_each(|tier| is_marked |= tier.old.enabled.replace(true) == Some(false));
            let until = at.0 + self.draft.config().supa.rules.cooldown;
            let condition = if is_marked {
                TierCondition::Marked { reason }
            } else {
                TierCondition::Cooling { reason, until }
            };
            self.add_record(&["mark", &key, &at.0.to_rfc3339()], LegacyData::Mark { route, condition });
        }
    }

    fn read_probes(&mut self, file: &Path) {
        for (key, record) in self.json::<OldProbes>(file).map(|it| it.probes).unwrap_or_default() {
            let Some(Probe { ok, at, answer, error }) = self.record(file, &key, record) else { continue };
            let Some(route) = route_named(&format!("codex {key}")) else { continue };
            let pin = ProbeResult { ok, at: at.0, text: answer.or(error).unwrap_or_default() };
            self.add_record(&["probe", &key, &at.0.to_rfc3339()], LegacyData::Probe { route, pin });
        }
    }
}

impl OldTier {
    fn route(&self) -> Result<Route, String> {
        let product = |driver: &str| {
            product_of(driver).parse().map(RouteTarget::Product).map_err(|error| format!("{error}"))
        };
        let target = match non_blank(&self.kind).map(|kind| kind.to_lowercase()).as_deref() {
            Some("codex") => product("codex")?,
            Some("cli") => product(&non_blank(&self.driver).ok_or("it names no `driver`")?.to_lowercase())?,
            Some(kind) if kind != "llm" => {
                return Err(format!("kind: `{kind}` is not `llm`, `cli` or `codex`"));
            }
            _ => RouteTarget::Provider(non_blank(&self.provider).ok_or("it names no `provider`")?),
        };
        Ok(Route { target, model: non_blank(&self.model), effort: non_blank(&self.reasoning_effort) })
    }
}

impl Tier {
    /// The tier as the config has it.
    fn entry(&self) -> Value {
        let Self { id, ceiling, route, old } = self;
        let is_readonly = old.readonly == Some(true) || old.role.as_deref() == Some("brain");
        without_nulls(json!({
            "id": id,
            "label": non_blank(&old.label),
            "worker": route.product(),
            "provider": if let RouteTarget::Provider(provider) = &route.target { Some(provider) } else { None },
            "model": route.model,
            "effort": route.effort,
            "ceiling": ceiling,
            "tags": old.tags.as_ref().filter(|tags| !tags.is_empty()).map(|tags| &tags[..tags.len().min(MOST_TAGS)]),
            "readonly": is_readonly.then_some(true),
            "enabled": old.enabled.filter(|enabled| !enabled),
        }))
    }
}

/// Laneway's name for one of the plugin's drivers.
pub(super) fn product_of(driver: &str) -> &str {
    if driver == "codex" { "gpt" } else { driver }
}

/// Reads `provider/model[@effort]` or `driver[ model][@effort]`.
fn route_named(name: &str) -> Option<Route> {
    let (name, effort) = name.rsplit_once('@').map_or((name, None), |(name, effort)| (name, Some(effort)));
    let (head, model) = name.split_once([' ', '/']).map_or((name, None), |(head, model)| (head, Some(model)));
    let target = match name[head.len()..].starts_with('/') {
        true => RouteTarget::Provider(head.into()),
        false => RouteTarget::Product(product_of(head).parse().ok()?),
    };
    Some(Route { target, model: model.map(Into::into), effort: non_blank(&effort.map(Into::into)) })
}
