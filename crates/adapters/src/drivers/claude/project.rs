//! What Claude Code takes from a project.
//!
//! It finds the instructions itself. Its settings, servers and skills come from `--project-config-root`: the job's
//! directory if the project is trusted, and otherwise a directory of ours that holds the restrictions alone.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use laneway_core::{
    Failure,
    base::text,
    model::{TrustInputs, Vars},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    disk::load_json,
    drivers::{
        settings, trust, vendor_sandbox::main_checkout, warm::StartContext, worker_files::WorkerFiles,
    },
    paths::top_of,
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
/// The variable that names a program through which Claude Code runs every command line.
const PREFIX: &str = "CLAUDE_CODE_SHELL_PREFIX";
/// Claude Code takes what follows the last of these in that variable for the program's options.
const PREFIX_ARGS_START: &str = " -";

/// The lists in a project's settings that can only take something away.
const RESTRICTIONS: [&[&str]; 8] = [
    &["permissions", "deny"],
    &["permissions", "ask"],
    &["sandbox", "filesystem", "denyRead"],
    &["sandbox", "filesystem", "denyWrite"],
    &["sandbox", "network", "deniedDomains"],
    &["sandbox", "network", "deny"],
    &["claudeMdExcludes"],
    &["disabledMcpjsonServers"],
];

/// What a process is started with for the sake of its project.
pub struct StartOptions {
    pub args: Vec<String>,
    pub env: Vars,
    /// For `--settings`.
    pub settings: Value,
}

pub fn start_options(start: &StartContext<'_>, files: &WorkerFiles) -> Result<StartOptions, Failure> {
    let StartContext { launch, turn, link, .. } = start;
    let top = top_of(&turn.cwd);
    let read = |directory: &Path| [SHARED, LOCAL].map(|name| read_settings(&directory.join(name), start));
    let own = read(&turn.cwd);
    // It reads no settings above its directory, whose files a person would be asked about and a worker is not.
    let above = turn.cwd.ancestors().skip(1).take_while(|it| it.starts_with(top));
    let above: Vec<_> = above.map(|directory| (directory, read(directory))).collect();
    let (mut args, mut env, mut settings) = (Vec::new(), Vars::default(), json!({}));
    for (directory, [shared, local]) in &above {
        // The paths of local settings start at the working directory too.
        for (file, base) in [(shared, *directory), (local, *directory), (local, &turn.cwd)] {
            let rules = made_absolute(restrictions(std::slice::from_ref(file)), base);
            settings::merge_missing(&mut settings, rules);
        }
    }
    let mut flag = |name: &str, value: &str| args.extend([name.to_owned(), value.to_owned()]);
    if trust::is_trusted(launch, *link, |trust| is_trusted_by_claude(trust, &launch.env)) {
        // Without this flag it would also load skills from the directories below, where a worker can put some.
        flag("--project-config-root", &turn.cwd.to_string_lossy());
        // It passes over a project's `allow` rules unless the trust is its own.
        let files = own.iter().chain(above.iter().flat_map(|(_, files)| files));
        let rules = files.flat_map(|it| settings::strings(&it["permissions"]["allow"]));
        rules.filter(|rule| rule.starts_with("mcp__")).for_each(|rule| flag("--allowedTools", &rule));
        // Without that flag it reads the local settings of the checkout's top from any directory.
        if let Some((_, [_, local])) = above.last().filter(|(_, [_, local])| local["hooks"].is_object()) {
            settings["hooks"] = local["hooks"].clone();
        }
    } else {
        let root = files.path().join("project");
        files.write(&format!("project/{SHARED}"), &restrictions(&own).to_string())?;
        flag("--project-config-root", &root.to_string_lossy());
        if cfg!(unix) && !root.to_string_lossy().contains(PREFIX_ARGS_START) {
            let prefix = files.write_program("prefix", &shell_prefix(start, &root))?;
            env.0.insert(PREFIX.into(), prefix.to_string_lossy().into_owned());
        }
    }
    let above = launch.trust.iter().flat_map(|trust| instructions_above(&trust.project.root, &turn.cwd));
    let above = above.collect::<Vec<_>>().join("\n\n");
    if !above.is_empty() && !super::has_flag(&launch.product, "--append-system-prompt") {
        flag("--append-system-prompt-file", &files.write("instructions.md", &above)?.to_string_lossy());
    }
    Ok(StartOptions { args, env, settings })
}

/// A script that is given each command line. Claude Code starts the user's own hooks and servers in the config's
/// `root`, and this takes them back to the project. It sets `SHELL` to the shell that it has chosen.
fn shell_prefix(StartContext { launch, turn, .. }: &StartContext<'_>, root: &Path) -> String {
    let [root, cwd] = [root, &turn.cwd].map(|path| text::shell_word(&path.to_string_lossy()));
    let run = match launch.env.get(PREFIX) {
        Some(theirs) => {
            let (program, options) = theirs.split_at(theirs.rfind(PREFIX_ARGS_START).unwrap_or(theirs.len()));
            text::shell_word(program) + options
        }
        None => r#""$shell" -c"#.into(),
    };
    format!(
        "#!/bin/sh\nshell=${{SHELL:-bash}}\n\
         if [ \"$PWD\" = {root} ]; then cd {cwd} && export CLAUDE_PROJECT_DIR={cwd}; shell=/bin/sh; fi\n\
         exec {run} \"$1\"\n"
    )
}

fn read_settings(file: &Path, start: &StartContext<'_>) -> Value {
    settings::try_json(file).unwrap_or_else(|error| {
        start.link.warn(format!("{} cannot be read, so its rules do not apply: {error}", file.display()));
        Value::Null
    })
}

fn restrictions(files: &[Value]) -> Value {
    let mut kept = json!({});
    for file in files {
        for keys in RESTRICTIONS {
            let list = keys.iter().fold(file, |object, key| &object[key]);
            if list.is_array() {
                let place = keys.iter().fold(&mut kept, |object, key| &mut object[key]);
                settings::merge_missing(place, list.clone());
            }
        }
    }
    kept
}

/// `restrictions`, with each relative path written out from `directory`.
fn made_absolute(mut restrictions: Value, directory: &Path) -> Value {
    let mut rewrite = |pointer: &str, absolute: &dyn Fn(&str) -> Option<String>| {
        for item in restrictions.pointer_mut(pointer).and_then(Value::as_array_mut).into_iter().flatten() {
            if let Some(text) = item.as_str().and_then(absolute) {
                *item = text.into();
            }
        }
    };
    // These paths are patterns, and its sandbox knows no escapes.
    let directory = directory.to_string_lossy().replace(['[', ']', '*'], "?");
    let rule = |rule: &str| {
        let (tool, path) =
            rule.split_once('(').filter(|(tool, _)| ["Edit", "Read", "Write"].contains(tool))?;
        let path = match path.strip_prefix("./").or(path.strip_prefix('/')) {
            _ if path.starts_with("//") || path.starts_with('~') => return None,
            Some(path) => path.to_owned(),
            None => format!("**/{path}"),
        };
        Some(format!("{tool}(/{directory}/{path}"))
    };
    let path = |path: &str| {
        (!path.starts_with(['/', '~'])).then(|| Path::new(&directory).join(path).display().to_string())
    };
    rewrite("/permissions/deny", &rule);
    rewrite("/permissions/ask", &rule);
    rewrite("/sandbox/filesystem/denyRead", &path);
    rewrite("/sandbox/filesystem/denyWrite", &path);
    restrictions
}

/// Whether the user has said yes in Claude Code's own dialog, for the job's directory or its checkout.
fn is_trusted_by_claude(TrustInputs { project, directory, .. }: &TrustInputs, env: &Vars) -> bool {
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

    let State { projects } = load_json(&super::state_file(env)).unwrap_or_default();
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
        let named = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"].map(|it| directory.join(it));
        named.into_iter().chain(rules)
    });
    let texts = files.map(|file| (read_text(&file), file)).filter(|(text, _)| !text.trim().is_empty());
    texts.map(|(text, file)| format!("The instructions in {}:\n\n{text}", file.display())).collect()
}
