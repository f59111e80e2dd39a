//! Noticing a turn that someone else has added to a thread.
//!
//! Claude Code locks no thread, and reads one only when it starts. A warm process would go on from its own last
//! turn, and so leave the other on a branch that nothing resumes.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Seek, SeekFrom},
    path::PathBuf,
};

use laneway_core::model::Vars;

use super::{claude_home, message::LineType};
use crate::paths;

/// The file in which Claude Code records one thread.
#[derive(Default)]
pub struct Transcript {
    /// The transcript is in one of the directories in here, named after where the thread began.
    projects: PathBuf,
    name: String,
    /// The transcript's path, and its length at the end of our last turn.
    seen: Option<(PathBuf, u64)>,
}

impl Transcript {
    pub fn new(env: &Vars, thread: &str) -> Self {
        Self { projects: claude_home(env).join("projects"), name: format!("{thread}.jsonl"), seen: None }
    }

    /// Notes that our process knows all that is in it now.
    pub fn end_turn(&mut self) {
        let measure = |path: PathBuf| fs::metadata(&path).ok().map(|file| (path, file.len()));
        let find = || paths::entries(&self.projects).find_map(|project| measure(project.join(&self.name)));
        self.seen = self.seen.take().and_then(|(path, _)| measure(path)).or_else(find);
    }

    /// Whether the thread has had a prompt since, or has been cut or moved. Both sides also add notes that are no turn.
    pub fn has_other_turn(&self) -> bool {
        let Some((path, length)) = &self.seen else { return false };
        let has_prompt = || {
            let mut file = File::open(path)?;
            file.seek(SeekFrom::Start(*length))?;
            let is_prompt =
                |row: &String| serde_json::from_str::<LineType<'_>>(row).is_ok_and(|it| it.kind == "user");
            io::Result::Ok(BufReader::new(file).lines().map_while(Result::ok).any(|row| is_prompt(&row)))
        };
        match fs::metadata(path) {
            Ok(file) if file.len() == *length => false,
            Ok(file) if file.len() > *length => has_prompt().unwrap_or(true),
            _ => true,
        }
    }
}
