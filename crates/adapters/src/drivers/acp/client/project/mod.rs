//! What an agent gets of its project: always the instructions and the restrictions, and what can run a command only
//! if the user has trusted the project.

mod copilot;
mod gemini;
mod goose;
mod instructions;
mod kimi;
mod opencode;
mod qwen;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use laneway_core::{Authority, Failure, FailureKind, base::text, model::Vars};

use super::agent::{KnownAgent, ProjectSettingsFiles};
use crate::{
    drivers::{
        settings::{json, strings},
        trust,
        warm::StartContext,
        worker_files::WorkerFiles,
    },
    paths::{self, path_from, top_of},
};

/// What a project adds to an agent's start.
#[derive(Default)]
pub struct StartOptions {
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    /// The instructions that the agent will not load by itself.
    pub instructions: Option<String>,
    /// The names of a trusted project's MCP servers.
    pub servers: Vec<String>,
    pub warning: Option<String>,
}

/// One agent's ways to load a project's settings, and to leave them out.
trait ProjectSettingsLoader {
    /// Whether the user has trusted `directory` in the agent itself.
    fn trusts(&self, _directory: &Path, _env: &Vars) -> bool {
        false
    }

    fn trusted(&self, place: &ProjectLocation<'_>) -> Result<StartOptions, Failure>;

    /// For an untrusted project that has settings.
    fn untrusted(&self, place: &ProjectLocation<'_>) -> Result<StartOptions, Failure>;

    /// For an untrusted project that has none.
    fn if_no_settings(&self, _place: &ProjectLocation<'_>) -> Result<StartOptions, Failure> {
        Ok(StartOptions::default())
    }
}

/// Where an agent is about to start.
struct ProjectLocation<'a> {
    /// The real path of the agent's directory.
    cwd: &'a Path,
    /// Where that directory is in the user's own checkout.
    original: &'a Path,
    env: &'a Vars,
    files: &'a WorkerFiles,
}

/// Decides how the agent starts in this project. `is_unconfined` says that only its own good will would hold it.
pub fn start_options(
    start: &StartContext<'_>,
    project: &ProjectSettingsFiles,
    env: &Vars,
    files: &WorkerFiles,
    is_unconfined: bool,
) -> Result<StartOptions, Failure> {
    let StartContext { launch, turn, link, .. } = start;
    let cwd = dunce::canonicalize(&turn.cwd).unwrap_or_else(|_| turn.cwd.clone());
    let original = launch.trust.as_ref().map_or(&cwd, |trust| &trust.directory);
    let place = ProjectLocation { cwd: &cwd, original, env, files };
    let loader = project.reader.map(loader_for);
    let (optional, obeyed) = (place.find(&project.settings), place.find(&project.always_loaded));
    let is_trusted_by_agent = loader.is_some_and(|it| it.trusts(original, env));

    // These two have no switch against a project that they trust.
    let cannot_distrust =
        is_trusted_by_agent && matches!(project.reader, Some(KnownAgent::Copilot | KnownAgent::Kimi));
    let written = launch.trust.iter().flat_map(|trust| &trust.worker_written);
    let is_written =
        |name: &&PathBuf| written.clone().flat_map(|it| it.ancestors()).any(|it| it.ends_with(name));
    if let Some(name) = obeyed.iter().chain(optional.iter().filter(|_| cannot_distrust)).find(is_written) {
        let message = format!(
            "the agent would run the commands in {}, which a worker may have written; read that, and then save it again or `touch` it",
            name.display()
        );
        return Err(Failure::new(FailureKind::Config, message));
    }

    let is_trusted = trust::is_trusted(launch, *link, |_| is_trusted_by_agent);
    let mut options = match loader {
        Some(loader) if is_trusted => loader.trusted(&place)?,
        Some(loader) if optional.is_empty() => loader.if_no_settings(&place)?,
        Some(loader) => loader.untrusted(&place)?,
        None => StartOptions::default(),
    };
    if launch.authority == Authority::ReadOnly {
        // Nothing says which of a server's tools only read.
        options.servers.clear();
    }
    if !is_trusted && !obeyed.is_empty() {
        let names = text::listed(obeyed.iter().map(|name| name.display()));
        if is_unconfined {
            let message = format!(
                "the agent would run the commands in {names}, and this system cannot confine them; \
                 trust the project, use another product, or give the job `full` authority"
            );
            return Err(Failure::new(FailureKind::Config, message));
        }
        options.warning = Some(format!("the agent runs the commands in {names}, with the job's authority"));
    }
    Ok(options)
}

fn loader_for(reader: KnownAgent) -> &'static dyn ProjectSettingsLoader {
    match reader {
        KnownAgent::Copilot => &copilot::Copilot,
        KnownAgent::Gemini => &gemini::Gemini,
        KnownAgent::Goose => &goose::Goose,
        KnownAgent::Kimi => &kimi::Kimi,
        KnownAgent::Opencode => &opencode::Opencode,
        KnownAgent::Qwen => &qwen::Qwen,
    }
}

impl ProjectLocation<'_> {
    /// The `names` that are in the directory or above it. What is in the user's home is the user's.
    fn find(&self, names: &[String]) -> Vec<PathBuf> {
        let user = paths::real_user_home(self.env);
        let directories = self.cwd.ancestors().take_while(|it| Some(*it) != user.as_deref());
        let exists = |name: &&String| directories.clone().any(|directory| directory.join(name).exists());
        names.iter().filter(exists).map(PathBuf::from).collect()
    }

    /// The directories from the top of the repository down to the agent's own.
    fn directories(&self) -> Vec<&Path> {
        let top = top_of(self.cwd);
        let mut directories: Vec<_> = self.cwd.ancestors().take_while(|it| it.starts_with(top)).collect();
        directories.reverse();
        directories
    }

    /// The files of these names in [`Self::directories`], outermost first.
    fn files_named(&self, names: &[impl AsRef<Path>]) -> Vec<PathBuf> {
        let files = self.directories().into_iter().flat_map(|it| names.iter().map(|name| it.join(name)));
        files.filter(|file| file.is_file()).collect()
    }
}

impl StartOptions {
    fn with_env(name: &str, value: impl ToString) -> Self {
        Self { env: vec![(name.to_owned(), value.to_string())], ..Self::default() }
    }
}

/// The names of the MCP servers in these files.
fn server_names(files: &[PathBuf]) -> Vec<String> {
    let names = |file: &PathBuf| Some(Vec::from_iter(json(file)["mcpServers"].as_object()?.keys().cloned()));
    files.iter().filter_map(names).flatten().collect()
}

/// Whether `directory` is `folder`, or lies in it.
fn is_within(directory: &Path, folder: &Path) -> bool {
    folder.is_absolute() && dunce::canonicalize(folder).is_ok_and(|folder| directory.starts_with(folder))
}
