//! aider, which takes one message from a file and edits what the model's reply says.

mod config;
mod transcript;

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use async_trait::async_trait;
use ignore::gitignore::Gitignore;
use laneway_core::{
    Authority, Event, Failure, FailureKind,
    model::{Measures, Outcome, Product, ProgramSearch, Sandbox, Traits, Turn, Vars},
    ports::driver::{Driver, Launch, ProductEnv, Worker},
    view::{Model, ProductStatus},
};
use tempfile::NamedTempFile;

use self::{config::Configs, transcript::Transcript};
use super::{
    BuiltIn,
    command::{CommandWorker, Invocation, PerTurnProgram},
    endpoint_vars, named_models,
    program_query::ProgramQuery,
    trust, words,
};
use crate::{
    os_sandbox::OsSandbox,
    paths::{self, entries, top_of},
};

pub const DRIVER: BuiltIn = BuiltIn {
    products: |protocol| vec![Product::built_in("aider", "aider", protocol)],
    logins: &[("aider", "~/.aider/oauth-keys.env ~/.aider.conf.yml")],
    ..BuiltIn::new("aider", &Aider)
};

/// Where aider's threads are: one of its chat histories for each.
const THREADS: &str = "~/.aider/laneway";
/// These keep aider from decorating its output, and from doing anything but the task.
const FLAGS: &str = "--no-pretty --no-stream --no-fancy-input --no-show-model-warnings --no-show-release-notes \
    --no-detect-urls --no-check-update --no-analytics --no-auto-commits --no-dirty-commits --no-gitignore \
    --restore-chat-history";
/// These beat the settings with which a repository's `.aider.conf.yml` or `.env` would name a command to run.
const NO_COMMAND_FLAGS: &str =
    "--no-auto-test --no-auto-lint --no-notifications --load= --test-cmd= --lint-cmd=true";
const MENTIONED_FILES: usize = 20;
const MENTIONED_FILE_BYTES: u64 = 256 * 1024;

struct Aider;

#[async_trait]
impl PerTurnProgram for Aider {
    async fn run(&self, call: Invocation<'_>) -> Result<Outcome, Failure> {
        let Invocation { launch, turn, link, .. } = call;
        let id = turn.thread.clone().unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
        let threads = paths::expand(THREADS, &launch.env);
        let history = threads.join(format!("{id}.md"));
        // It would start afresh without a word.
        if turn.thread.is_some() && !history.is_file() {
            return Err(Failure::new(FailureKind::ThreadLost, format!("{} is gone", history.display())));
        }
        let log = fs::create_dir_all(&threads).and_then(|()| NamedTempFile::new_in(&threads));
        let log = log.map_err(|error| {
            Failure::new(FailureKind::Error, format!("cannot write in {}: {error}", threads.display()))
        })?;

        let _caches = RepoMapCleanup::note(&turn.cwd);
        let configs = Configs::read(&turn.cwd, &launch.env);
        let mut args = arguments(&call, &configs, &history, log.path());
        if !(configs.name_a_command() && trust::is_trusted(launch, link, |_| false)) {
            args.extend(words(NO_COMMAND_FLAGS));
        }
        let mut process = call.spawn(args, &environment(&launch.env), "")?;
        link.emit(Event::Thread { id });
        let mut transcript = Transcript::new(log.as_file());
        while let Some(more) = process.read().await {
            transcript.push(&more);
            if transcript.has_unretryable_failure() {
                process.kill_all().await;
                break;
            }
        }
        let (answer, mut failure) = transcript.finish(&process.exit, link);
        if let Some(failure) = failure.as_mut().filter(|it| it.kind == FailureKind::NeedsLogin) {
            failure.message += "\nName your key's variable, such as OPENAI_API_KEY, in `workers.aider.passEnv`: \
                                keys are withheld otherwise.";
        }
        Ok(call.finish(process, answer, failure).await)
    }
}

#[async_trait]
impl Driver for Aider {
    fn worker(&self, launch: &Launch) -> Box<dyn Worker> {
        CommandWorker::boxed(Self, launch)
    }

    fn traits(&self, _: &Product) -> Traits {
        Traits {
            bin: Some(ProgramSearch::named("aider", "pipx install aider-chat")),
            measures: Measures { dollars: true, ..Measures::TOKENS },
            sandbox: Sandbox::Os,
            state_dirs: words("~/.aider"),
            project_settings: words(config::NAME),
            vendors: endpoint_vars::ALL,
            ..Traits::default()
        }
    }

    async fn fill_status(&self, query: ProductEnv<'_>, status: &mut ProductStatus) -> Result<(), Failure> {
        status.version = Some(ProgramQuery::new(query)?.version().await?);
        OsSandbox::check(query.product.authority)
    }

    /// aider knows thousands, so those of the providers whose keys it gets come first.
    async fn models(&self, query: ProductEnv<'_>) -> Result<Vec<Model>, Failure> {
        let nowhere = if cfg!(windows) { "nul" } else { "/dev/null" };
        let args = words(&format!("{FLAGS} --no-git --chat-history-file {nowhere} --list-models /"));
        let listing = ProgramQuery::new(query)?.stdout(&args).await?;
        let mut models = named_models(listing.lines().filter_map(|line| line.strip_prefix("- ")));
        models.sort_by_cached_key(|model| {
            let provider = model.id.split('/').next().unwrap_or_default();
            query.env.get(&format!("{provider}_API_KEY")).is_none()
        });
        Ok(models)
    }
}

fn arguments(call: &Invocation<'_>, configs: &Configs, history: &Path, log: &Path) -> Vec<String> {
    let Invocation { launch, turn, .. } = call;
    let mut args = words(FLAGS);
    let mut files = vec![
        ("message-file", turn.prompt_file.clone()),
        ("chat-history-file", history.to_owned()),
        ("input-history-file", history.with_extension("commands")),
        ("llm-history-file", log.to_owned()),
    ];
    if !turn.options.images.is_empty() {
        // The flag replaces the setting.
        let read = configs.always_read_files().into_iter().chain(turn.options.images.clone());
        files.extend(read.map(|file| ("read", file)));
    }
    // Below a repository's root, or in a linked worktree, git would have to write outside the directory.
    if !paths::has_git_directory(&turn.cwd) {
        args.push("--no-git".into());
        files.extend(mentioned_files(turn).into_iter().map(|file| ("file", file)));
    }
    args.extend(files.iter().map(|(flag, path)| format!("--{flag}={}", path.display())));
    args.extend(turn.tuning.model.iter().map(|model| format!("--model={model}")));
    args.extend(turn.tuning.effort.iter().map(|effort| format!("--reasoning-effort={effort}")));
    args.extend((launch.authority == Authority::ReadOnly).then(|| "--chat-mode=ask".into()));
    args
}

/// Without git aider knows of no file, and its model would rewrite one that it has never seen.
fn mentioned_files(turn: &Turn) -> BTreeSet<PathBuf> {
    let words = turn.prompt.split(|c: char| c.is_whitespace() || "\"'`*(),;!?".contains(c));
    let mut seen = BTreeSet::new();
    let words = words.map(|word| word.trim_end_matches(['.', ':'])).filter(|word| seen.insert(*word));
    let is_small_file =
        |path: &PathBuf| path.metadata().is_ok_and(|it| it.is_file() && it.len() <= MENTIONED_FILE_BYTES);
    let files = words.map(|word| turn.cwd.join(word)).filter(is_small_file);
    let real = files.filter_map(|path| dunce::canonicalize(path).ok());
    // Without git it would not read this file.
    let (ignored, _) = Gitignore::new(top_of(&turn.cwd).join(".aiderignore"));
    let is_wanted = |path: &PathBuf| {
        path.starts_with(&turn.cwd) && !ignored.matched_path_or_any_parents(path, false).is_ignore()
    };
    real.filter(is_wanted).take(MENTIONED_FILES).collect()
}

fn environment(env: &Vars) -> Vars {
    let own = [
        // It would wrap its messages, and open any address in one of them.
        ("COLUMNS", "100000"),
        ("BROWSER", "true"),
        ("PYTHONUTF8", "1"),
        // Finding no author, it would write a placeholder into the repository's config.
        ("GIT_CONFIG_PARAMETERS", "'user.name=aider' 'user.email=aider@localhost'"),
    ];
    env.0.iter().map(|(name, value)| (name.as_str(), value.as_str())).chain(own).collect()
}

/// Removes the map of the repository that aider leaves in it, unless the user's own aider had made one.
struct RepoMapCleanup<'a> {
    cwd: &'a Path,
    before: Vec<PathBuf>,
}

impl<'a> RepoMapCleanup<'a> {
    fn note(cwd: &'a Path) -> Self {
        Self { cwd, before: Self::find(cwd).collect() }
    }

    fn find(cwd: &Path) -> impl Iterator<Item = PathBuf> {
        let is_cache = |name: &std::ffi::OsStr| name.to_string_lossy().starts_with(".aider.tags.cache.");
        entries(cwd).filter(move |path| path.file_name().is_some_and(is_cache))
    }
}

impl Drop for RepoMapCleanup<'_> {
    fn drop(&mut self) {
        for cache in Self::find(self.cwd).filter(|cache| !self.before.contains(cache)) {
            let _ = fs::remove_dir_all(cache);
        }
    }
}
