//! Changes to the config's syntax tree, which leave its comments and layout alone.

use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject};
use laneway_core::{
    Error, LaneId, Result,
    model::{Config, Lane, LaneChange, LaneEdit, TierChange, TierEdit},
};
use serde_json::{Value, json};

/// The `current` lanes that the file does not declare yet are written out, which keeps their order.
pub fn lane(root: &CstObject, config: &Config, edit: &LaneEdit, current: &[Lane]) -> Result<()> {
    let lanes = root.array_value_or_set("lanes");
    let implied = current.iter().filter(|lane| !config.declared_lanes().contains(lane));
    let added = if let LaneChange::Add(product) = &edit.change { Some((&edit.lane, product)) } else { None };
    for (id, product) in implied.map(|lane| (&lane.id, &lane.product)).chain(added) {
        lanes.append(to_cst_value(&json!({ "id": id, "worker": product })));
    }
    let id = |entry: &CstObject| entry.get("id")?.to_serde_value()?.as_str()?.parse::<LaneId>().ok();
    let entry = entries(&lanes).into_iter().find(|entry| id(entry).as_ref() == Some(&edit.lane));
    let entry = entry.ok_or_else(|| Error::Usage(format!("there is no lane `{}`", edit.lane)))?;
    edit.fields.iter().for_each(|(key, value)| set(&entry, key, &json!(value)));
    if edit.change == LaneChange::Remove {
        entry.remove();
    }
    Ok(())
}

/// Gives the tier's id.
pub fn tier(
    root: &CstObject,
    config: &Config,
    edit: &TierEdit,
    workspace: Option<&str>,
    copy: Option<&str>,
) -> Result<String> {
    let own = config.supa.own_ladders.iter().find(|(key, _)| Some(key.as_str()) == workspace);
    let tiers = own.map_or(&config.supa.ladder, |(_, tiers)| tiers);
    let (id, index) = edit.locate(tiers)?;

    let supa = root.object_value_or_set("supa");
    let holder_of = |key| supa.object_value_or_set("workspaces").object_value_or_set(key);
    let mut ladder = workspace.map_or(supa.clone(), holder_of).array_value_or_set("ladder");
    if let Some(holder) = copy.map(holder_of) {
        set(&holder, "ladder", &ladder.to_serde_value().unwrap_or_default());
        ladder = holder.array_value_or_set("ladder");
    }
    // An id that is not written down comes from the position, and would change with it.
    for (entry, tier) in entries(&ladder).iter().zip(tiers).filter(|(entry, _)| entry.get("id").is_none()) {
        entry.insert(0, "id", tier.id.as_str().into());
    }
    if let TierChange::Add(_) = edit.change {
        ladder.insert(index, to_cst_value(&json!({ "id": id })));
    }
    let Some(entry) = entries(&ladder).into_iter().nth(index) else { return Ok(id) };
    edit.fields.iter().for_each(|(key, value)| set(&entry, key, value));
    match edit.change {
        TierChange::Remove => entry.remove(),
        TierChange::Move(position) => {
            let mut order: Vec<_> = ladder.elements().iter().map(ToString::to_string).collect();
            order.swap(index, position - 1);
            ladder.sort_elements().by_key(|entry| order.iter().position(|text| *text == entry.to_string()));
        }
        TierChange::Add(_) | TierChange::Set => {}
    }
    Ok(id)
}

fn entries(list: &CstArray) -> Vec<CstObject> {
    list.elements().iter().filter_map(CstNode::as_object).collect()
}

/// Null takes the key out.
pub fn set(object: &CstObject, key: &str, value: &Value) {
    match (object.get(key), value) {
        (Some(field), Value::Null) => field.remove(),
        (Some(field), value) => field.set_value(to_cst_value(value)),
        (None, Value::Null) => {}
        (None, value) => drop(object.append(key, to_cst_value(value))),
    }
}

pub fn to_cst_value(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_cst_value).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(key, value)| (key.clone(), to_cst_value(value))).collect(),
        ),
    }
}
