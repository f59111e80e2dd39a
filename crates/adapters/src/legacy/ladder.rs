//! `dsh-ladder-superagents`: its row in a profile's patch, its state folder, and its folders in workspaces.

use std::path::Path;

use laneway_core::rules::Thread;
use serde::Deserialize;
use serde_json::Value;

use super::{
    ImportPlan, OldFiles,
    lanes::real_path,
    read::{Object, non_blank},
    search,
    tiers::product_of,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Conversation {
    session_id: String,
}

impl ImportPlan<'_> {
    pub(super) fn read_ladder(&mut self, sources: &OldFiles) {
        sources.patches.iter().for_each(|file| self.read_patch(file));
        let mut ledger_dirs = sources.ledger_dirs.clone();
        let renamed = sources.ledgers_named(&self.draft.config().supa.ledger_dir);
        renamed.into_iter().for_each(|folder| search::add(&mut ledger_dirs, folder));

        let mut sessions = Vec::new();
        let mut ladders = sources.states.iter().filter(|folder| folder.join("models.json").exists());
        if let Some(folder) = ladders.next().or(sources.states.first()) {
            self.read_tiers(folder, None);
        }
        ladders.for_each(|it| self.note(it, "its ladder was left out, since all profiles now share one"));
        for folder in &sources.states {
            self.read_conversations(&folder.join("cli-sessions.json"));
            self.read_usage(&folder.join("usage.jsonl"));
            sessions.extend(self.read_sessions(&folder.join("sessions.json")));
        }
        for folder in &ledger_dirs {
            let name = &self.draft.config().supa.ledger_dir;
            let levels = if folder.ends_with(name) { name.iter().count() } else { 1 };
            let workspace = real_path(folder.ancestors().nth(levels).unwrap_or(folder));
            self.read_tiers(folder, Some(&workspace.to_string_lossy()));
            self.read_inboxes(&folder.join("inbox"), &sessions);
        }
    }

    fn read_patch(&mut self, file: &Path) {
        let Ok(text) = self.text(file) else { return };
        // As a tag of its own, an expression stays apart from the strings, and no setting accepts it.
        let patch = serde_norway::from_str::<serde_norway::Value>(&text.replace("!!js", "!js"));
        let patch = match patch.map(serde_json::to_value) {
            Ok(Ok(patch)) => patch,
            Ok(Err(error)) => return self.problem(file, format!("it is not valid YAML: {error}")),
            Err(error) => return self.problem(file, format!("it is not valid YAML: {error}")),
        };
        let patch = self.record::<Option<Vec<Value>>>(file, "the patch", patch).flatten().unwrap_or_default();
        let rows =
            patch.iter().flat_map(|entry| entry["insert"].as_array().into_iter().flatten().chain([entry]));
        let is_ladders = |row: &&Value| {
            row["id"].as_str().is_some_and(|id| id.eq_ignore_ascii_case("supa"))
                || row["name"] == search::LADDER_PLUGIN
        };
        let mut configs = rows.filter(is_ladders).filter_map(|row| row.get("config"));
        for (key, value) in self.members(file, "config", configs.next_back().cloned().unwrap_or_default()) {
            let is_full = value.as_str().is_some_and(|level| level.trim().eq_ignore_ascii_case("full"));
            match (key.strip_suffix("Command"), key.as_str()) {
                (Some(_), _) if value == "" => {}
                (Some(driver), _) => self.offer_worker_setting(file, product_of(driver), "cliPath", &value),
                (_, "authority") if is_full => self.offer_full_access(file, &["supa", "authority"], &value),
                _ => self.offer(file, &["supa", &key], &value),
            }
        }
    }

    /// All Claude tiers shared one conversation in each directory. Children now have a thread each, so a lane gets it.
    fn read_conversations(&mut self, file: &Path) {
        for (key, record) in self.json::<Object>(file).unwrap_or_default() {
            let Some(Conversation { session_id, .. }) = self.record(file, &key, record) else { continue };
            let (driver, cwd) = key.split_once('|').unwrap_or_default();
            let lane = self.draft.config().lanes.iter().find(|it| it.product.as_str() == product_of(driver));
            match lane.zip(non_blank(&Some(session_id))) {
                Some((lane, session)) => {
                    let key = Thread::key_of(&lane.id, &lane.product, &real_path(cwd.as_ref()), None);
                    self.add_thread(key, session, Vec::new());
                }
                None => self.note(file, format!("{key}: no lane is there to go on with this conversation")),
            }
        }
    }
}
