//! What `dsh-ladder-superagents` knew of its sessions: which had opted in, their unread reports, and their runs.

use std::{collections::HashSet, path::Path, time::Duration};

use laneway_core::{
    Status, Timestamp,
    base::{limits, text},
    model::{ChildReport, ReportKind, Usage},
    records::archive::LegacyData,
};
use serde::Deserialize;
use serde_json::Value;

use super::{
    ImportPlan,
    read::{OldTimestamp, ReadFailure, entries, non_blank},
    search::name,
};

#[derive(Deserialize)]
struct Sessions {
    enabled: Vec<Value>,
}

#[derive(Deserialize)]
struct OldReport {
    id: String,
    at: String,
    lane: String,
    from: Option<String>,
    kind: ReportKind,
    text: String,
}

#[derive(Deserialize)]
struct OldDrainMark {
    id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OldRunEvent {
    at: OldTimestamp,
    kind: RunEventKind,
    child: Option<String>,
    route: Option<String>,
    ms: Option<u64>,
    input_tokens: Option<u64>,
    cached_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum RunEventKind {
    Start,
    Done,
    Failed,
}

impl ImportPlan<'_> {
    /// Gives the sessions that had opted in.
    pub(super) fn read_sessions(&mut self, file: &Path) -> Vec<String> {
        let listed = self.json(file).map(|sessions: Sessions| sessions.enabled).unwrap_or_default();
        let sessions: Vec<String> =
            listed.into_iter().filter_map(|id| self.record(file, "enabled", id)).collect();
        for session in &sessions {
            self.add_record(&["session", session], LegacyData::OptIn { session: session.clone() });
        }
        sessions
    }

    /// A file is named after its session, with `_` for any odd character. `sessions` has the true spellings.
    pub(super) fn read_inboxes(&mut self, directory: &Path, sessions: &[String]) {
        let is_odd = |c: char| !c.is_ascii_alphanumeric() && !".-_".contains(c);
        for file in entries(directory) {
            let stem = name(&file).strip_suffix(".jsonl");
            let Some(stem) = stem.filter(|stem| !stem.ends_with(".drained")) else { continue };
            let drained = self.json_lines::<OldDrainMark>(&directory.join(format!("{stem}.drained.jsonl")));
            if let Err(ReadFailure::Unusable) = drained {
                continue;
            }
            let drained: HashSet<_> = drained.into_iter().flatten().map(|drained| drained.id).collect();
            let owner = sessions.iter().find(|id| id.replace(is_odd, "_") == stem).map_or(stem, |id| id);
            let reports = self.json_lines::<OldReport>(&file).unwrap_or_default();
            for report in reports.into_iter().filter(|report| !drained.contains(&report.id)) {
                match report.convert(owner) {
                    Ok(new) => self.add_record(&["report", stem, &report.id], LegacyData::Report(new)),
                    Err(error) => self.problem(&file, format!("{}: at: {error}", report.id)),
                }
            }
        }
    }

    pub(super) fn read_usage(&mut self, file: &Path) {
        for run in self.json_lines::<OldRunEvent>(file).unwrap_or_default() {
            let status = match run.kind {
                RunEventKind::Start => continue,
                RunEventKind::Done => Status::Completed,
                RunEventKind::Failed => Status::Failed,
            };
            let usage = Usage {
                input_tokens: run.input_tokens.unwrap_or(0),
                cached_input_tokens: run.cached_input_tokens.unwrap_or(0),
                output_tokens: run.output_tokens.unwrap_or(0),
                cost_usd: None,
            };
            let worked = Duration::from_millis(run.ms.unwrap_or(0));
            let [child, route] = [run.child, run.route].map(Option::unwrap_or_default);
            let legacy_id = ["run", &run.at.0.to_rfc3339(), &child, &route];
            self.add_record(&legacy_id, LegacyData::Run { at: run.at.0, status, worked, usage });
        }
    }
}

impl OldReport {
    fn convert(&self, owner: &str) -> Result<ChildReport, jiff::Error> {
        let at = Timestamp(self.at.parse::<jiff::Timestamp>()?.as_millisecond().try_into().unwrap_or(0));
        let from = text::one_line(non_blank(&self.from).as_ref().unwrap_or(&self.lane), limits::NAME_BYTES);
        let text = text::clip_middle(&self.text, limits::NOTE_BYTES).into_owned();
        Ok(ChildReport { owner: owner.into(), seq: 0, from, child: None, kind: self.kind, text, at })
    }
}
