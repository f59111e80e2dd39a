//! What a keeper leaves beside the log of an open attempt, so that its successor can finish that.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use laneway_core::{
    AttemptId,
    model::{AttemptEnd, WorkdirSpec},
};
use serde::{Deserialize, Serialize};

use crate::{
    disk::{blocking, load_json, save_json, save_json_unsynced},
    logs::LogFiles,
};

const OUT_DIR_EXT: &str = "place";
const TURN_EXT: &str = "turn";
const ADDED_FILES_EXT: &str = "checks";

/// The checkpoint of one attempt. Only a successor needs it, so failing to write it does not stop the attempt.
pub(super) struct Checkpoint {
    log: PathBuf,
}

/// A turn that has ended, with what is needed to check and record its work. It holds no secret.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct EndedTurn {
    pub end: AttemptEnd,
    #[serde(rename = "inspection")]
    pub spec: WorkdirSpec,
    /// The directories that the job's commands can write to.
    pub roots: Vec<PathBuf>,
    /// The attempt's time limit.
    pub timeout: Option<Duration>,
    /// Whether the worker had secrets, which its files may now hold.
    pub had_secrets: bool,
    /// How many keepers have died while checking or recording the turn.
    pub deaths: u32,
}

impl Checkpoint {
    pub fn of(logs: &LogFiles, attempt: AttemptId) -> Self {
        Self { log: logs.path(attempt) }
    }

    pub fn save_out_dir(&self, out_dir: &Path) {
        save_json_unsynced(&self.log.with_extension(OUT_DIR_EXT), &out_dir);
    }

    pub fn out_dir(&self) -> Option<PathBuf> {
        load_json(&self.log.with_extension(OUT_DIR_EXT)).ok()
    }

    /// Saves a turn that has ended. Only checks take long enough for a sync to be worth its time.
    pub async fn save_turn(&self, mut turn: EndedTurn) {
        let (path, env) = (self.log.with_extension(TURN_EXT), &mut turn.spec.env);
        env.vars.0.retain(|name, _| !env.secrets.contains(name));
        if turn.spec.plan.is_none() {
            return save_json_unsynced(&path, &turn);
        }
        if let Ok(Err(error)) = blocking(move || save_json(&path, &turn)).await {
            tracing::warn!("the answer would not survive a crash during its checks: {error}");
        }
    }

    pub fn turn(&self) -> Option<EndedTurn> {
        load_json(&self.log.with_extension(TURN_EXT)).ok()
    }

    /// The file that lists the new files which the worktree had before its checks.
    pub fn added_files_path(&self) -> PathBuf {
        self.log.with_extension(ADDED_FILES_EXT)
    }

    /// Deletes the checkpoint, once the log has the attempt's end.
    pub fn remove(&self) {
        for extension in [OUT_DIR_EXT, TURN_EXT, ADDED_FILES_EXT] {
            let _ = fs::remove_file(self.log.with_extension(extension));
        }
    }
}
