//! What Claude Code takes from a project.
//!
//! It finds the instructions itself. Its settings, servers and skills come from `--project-config-root`: the job's
//! directory if the project is trusted, and otherwise a directory of ours that holds the restrictions alone.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use laneway_core::{Event, Failure, environment::Vars, project::Trust};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    drivers::{sandbox::main_checkout, settings, trust, warm::Start, worker_files::WorkerFiles},
    paths,
    toolchains::read_text,
};

/// The parts of a project that only a trusted worker loads.
pub const SETTINGS: [&str; 9] = [
    SHARED,
    LOCAL,
    ".mcp.json",
    ".claude/skills",
    ".claude/agents",
    ".claude/commands",
    ".claude/hooks",
    ".claude/output-styles",
    ".claude/workflows",
];
const SHARED: &str = ".claude/settings.json";
const LOCAL: &str = ".claude/settings.local.json";

/// The lists in a project's settings that can only take something away.
const RESTRICTIONS: [&[&str]; 7] = [
    &["permissions", "deny"],
    &["permissions", "ask"],
    &["sandbox", "filesystem", "denyRead"],
    &["sandbox", "filesystem", "denyWrite"],
    &["sandbox", "network", "deniedDomains"],
    &["sandbox", "network", "deny"],
    &["claudeMdExcludes"],
];

/// The arguments that give a worker its project.
pub fn arguments(start: &Start<'_>, files: &WorkerFiles) -> Result<Vec<String>, Failure> {
    let Start { launch, turn, link, .. } = start;
    let settings = [SHARED, LOCAL].map(|name| read_settings(&turn.cwd.join(name), start));
    let mut args = Vec::new();
    let mut flag = |name: &str, value: &str| args.extend([name.to_owned(), value.to_owned()]);
    if trust::is_trusted(launch, *link, |trust| is_trusted_by_claude(trust, &launch.env)) {
        // Without this flag it would also load skills from the directories below, where a worker can put some.
        flag("--project-config-root", &turn.cwd.to_string_lossy());
        // It passes over a project's `allow` rules unless the trust is its own.
        let rules = list(&settings, &["permissions", "allow"]).filter_map(Value::as_str);
        rules.filter(|rule| rule.starts_with("mcp__")).for_each(|rule| flag("--allowedTools", rule));
    } else {
        let root = files.path().join("project");
        files.write(&format!("project/{SHARED}"), &restrictions(&settings).to_string())?;
        flag("--project-config-root", &root.to_string_lossy());
    }
    let above = launch.trust.iter().flat_map(|trust| instructions_above(&trust.project.root, &turn.cwd));
    let above = above.collect::<Vec<_>>().join("\n\n");
    if !above.is_empty() && !super::has_flag(&launch.product, "--append-system-prompt") {
        flag("--append-system-prompt-file", &files.write("instructions.md", &above)?.to_string_lossy());
    }
    Ok(args)
}

fn read_settings(file: &Path, start: &Start<'_>) -> Value {
    settings::try_json(file).unwrap_or_else(|error| {
        let text = format!("{} cannot be read, so its rules do not apply: {error}", file.display());
        start.link.emit(Event::Warning { text });
        Value::Null
    })
}

fn restrictions(settings: &[Value]) -> Value {
    let mut kept = json!({});
    for keys in RESTRICTIONS {
        let items: Vec<_> = list(settings, keys).cloned().collect();
        if !items.is_empty() {
            *keys.iter().fold(&mut kept, |object, key| &mut object[key]) = items.into();
        }
    }
    kept
}

/// The items of the list under `keys` in each of `settings`.
fn list<'a>(settings: &'a [Value], keys: &'a [&str]) -> impl Iterator<Item = &'a Value> {
    settings.iter().filter_map(|file| keys.iter().fold(file, |object, key| &object[key]).as_array()).flatten()
}

/// Whether the user has said yes in Claude Code's own dialogue, for the job's directory or its checkout.
fn is_trusted_by_claude(Trust { project, directory, .. }: &Trust, env: &Vars) -> bool {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct State {
        projects: BTreeMap<PathBuf, Entry>,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Entry {
        has_trust_dialog_accepted: bool,
    }

    let home = env.get("CLAUDE_CONFIG_DIR").map(PathBuf::from).or_else(|| paths::user_home(env));
    let bytes = home.and_then(|home| fs::read(home.join(".claude.json")).ok()).unwrap_or_default();
    let State { projects } = serde_json::from_slice(&bytes).unwrap_or_default();
    // A yes for a directory of clones says nothing of the next one that is made there.
    let around = directory.ancestors().take_while(|it| it.starts_with(&project.root)).map(Path::to_owned);
    let mut names = around.chain(main_checkout(&project.root));
    names.any(|name| projects.get(&name).is_some_and(|entry| entry.has_trust_dialog_accepted))
}

/// The instructions in the directories above the checkout at `root`, which Claude Code misses from a worktree.
fn instructions_above(root: &Path, cwd: &Path) -> Vec<String> {
    let mut missed: Vec<_> = root.ancestors().skip(1).filter(|it| !cwd.starts_with(it)).collect();
    missed.reverse();
    let files = missed.into_iter().flat_map(|directory| {
        let rules = walkdir::WalkDir::new(directory.join(".claude/rules")).sort_by_file_name();
        let rules = rules.into_iter().flatten().map(walkdir::DirEntry::into_path);
        let rules = rules.filter(|file| file.extension() == Some("md".as_ref()));
        ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"]
            .map(|it| directory.join(it))
            .into_iter()
            .chain(rules)
    });
    let texts = files.map(|file| (read_text(&file), file)).filter(|(text, _)| !text.trim().is_empty());
    texts.map(|(text, file)| format!("The instructions in {}:\n\n{text}", file.display())).collect()
}
