//! Copilot CLI loads a project's instructions, skills and hooks anywhere, and its MCP servers where it is trusted.

use std::path::Path;

use laneway_core::{Failure, model::Vars};

use super::{
    ProjectLocation, ProjectSettingsLoader, StartOptions,
    instructions::{self, ImportPolicy},
    is_within, json, path_from, server_names, strings, top_of,
};

const INSTRUCTIONS: [&str; 4] = [".github/copilot-instructions.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md"];

pub struct Copilot;

impl ProjectSettingsLoader for Copilot {
    fn trusts(&self, directory: &Path, env: &Vars) -> bool {
        let config = json(&path_from(env, "COPILOT_HOME", "~/.copilot").join("config.json"));
        strings(&config["trustedFolders"]).iter().any(|folder| is_within(directory, folder.as_ref()))
    }

    /// Copilot's own switch for trust would also stop it from asking for permission.
    fn trusted(&self, place: &ProjectLocation<'_>) -> Result<StartOptions, Failure> {
        let mut files = place.files_named(&[".github/mcp.json", ".mcp.json"]);
        // It would not start with a file that it cannot read.
        files.retain(|file| json(file)["mcpServers"].is_object());
        let args = files.iter().map(|file| format!("--additional-mcp-config=@{}", file.display())).collect();
        Ok(StartOptions { args, servers: server_names(&files), ..self.if_no_settings(place)? })
    }

    fn untrusted(&self, place: &ProjectLocation<'_>) -> Result<StartOptions, Failure> {
        self.if_no_settings(place)
    }

    /// Copilot finds the instructions of subdirectories in a terminal, and not over ACP.
    fn if_no_settings(&self, place: &ProjectLocation<'_>) -> Result<StartOptions, Failure> {
        let nested = instructions::matching(place.cwd, &INSTRUCTIONS.map(|name| format!("*/**/{name}")));
        let instructions = instructions::quote(top_of(place.cwd), nested, ImportPolicy::Followed);
        Ok(StartOptions { instructions, ..StartOptions::default() })
    }
}
