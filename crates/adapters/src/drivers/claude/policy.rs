//! An authority, as Claude Code's settings and as answers to its permission requests.
//!
//! Its sandbox holds the shell. Its file tools run outside that, so each edit is put to us: an `ask` rule
//! beats any `allow` rule in the user's settings.

use std::path::{Path, PathBuf};

use laneway_core::{
    Authority, Event,
    base::text,
    model::{Turn, check::obstacle::could_not_open},
    ports::driver::{Guards, Launch},
};
use serde_json::{Value, json};

use crate::{
    drivers::{
        vendor_sandbox::{self, EditablePaths},
        warm::StartContext,
    },
    guards::credentials,
};

/// Nobody is there to answer these, or they would start work after the job has ended.
const ALWAYS_DENIED_TOOLS: &str = "AskUserQuestion,EnterPlanMode,CronCreate,ScheduleWakeup";
/// These reach other sessions, whose authority may be greater, or move the work out of its directory.
const FULL_ONLY_TOOLS: &str = "RemoteTrigger,SendMessage,ListAgents,EnterWorktree";
const EDITORS: [&str; 3] = ["Edit", "Write", "NotebookEdit"];

pub struct Policy {
    pub authority: Authority,
    pub shell: ShellAccess,
    pub guards: Guards,
    pub editable: EditablePaths,
    /// What must not be written although it lies in a directory that may be.
    pub guarded: Vec<PathBuf>,
}

#[derive(PartialEq, Eq)]
pub enum ShellAccess {
    Free,
    Sandboxed,
    /// For this reason.
    Denied(String),
}

impl Policy {
    pub fn new(start: &StartContext<'_>) -> Self {
        let StartContext { launch, turn, .. } = start;
        let mut guarded = vendor_sandbox::home_to_guard(turn, launch);
        let editable = EditablePaths::new(start, []);
        if launch.authority == Authority::ReadOnly {
            guarded.push(turn.cwd.clone());
        }
        let (authority, guards) = (launch.authority, launch.guards.clone());
        let pattern = guarded.iter().chain(&guards.hidden).chain(&guards.frozen).find(|it| is_pattern(it));
        let shell = match pattern {
            _ if authority == Authority::Full => ShellAccess::Free,
            Some(path) => ShellAccess::Denied(format!(
                "its sandbox would take {} for a pattern; rename it",
                path.display()
            )),
            None => ShellAccess::Sandboxed,
        };
        Self { authority, shell, guards, editable, guarded }
    }

    pub fn flags(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let is_confined = self.authority != Authority::Full;
        // `bypassPermissions` is refused to root, so `full` says yes to each request instead.
        let always = [
            ("--permission-mode", "acceptEdits"),
            ("--allowedTools", "Bash,Read,Skill,WebSearch"),
            ("--disallowedTools", ALWAYS_DENIED_TOOLS),
        ];
        always.into_iter().chain(is_confined.then_some(("--disallowedTools", FULL_ONLY_TOOLS)))
    }

    pub fn settings(&self, launch: &Launch) -> Value {
        let unwritable = [&self.guarded[..], &self.guards.frozen].concat();
        let (mut sandbox, ask) = match self.shell {
            ShellAccess::Free => return json!({ "sandbox": { "enabled": false } }),
            ShellAccess::Sandboxed => (sandbox(&unwritable), &["PowerShell"][..]),
            ShellAccess::Denied(_) => (json!({ "enabled": false }), &["PowerShell", "Bash", "Monitor"][..]),
        };
        sandbox["filesystem"]["denyRead"] = texts(&self.guards.hidden).into();
        // It hides `~/.ssh` by itself.
        sandbox["filesystem"]["allowRead"] = texts(&self.guards.readable).into();
        if self.authority == Authority::Workspace {
            let writable = launch.writable.iter().filter(|it| !is_pattern(it)).cloned();
            // Its sandbox has a `$TMPDIR`, but many tests and pnpm's locks name `/tmp` itself.
            sandbox["filesystem"]["allowWrite"] = texts(writable.chain(["/tmp".into()])).into();
            // Only macOS needs the second: on Linux each command has a loopback of its own.
            sandbox["network"] = json!({ "allowedDomains": launch.network, "allowLocalBinding": true });
        }
        // A rule for `WebFetch` opens every port of its host to the shell too.
        let fetchable = launch.network.iter().filter(|host| host.to_string() == host.name());
        let allow: Vec<_> = fetchable.map(|host| format!("WebFetch(domain:{host})")).collect();
        let ask: Vec<_> = ask.iter().chain(&EDITORS).collect();
        let deny: Vec<_> = self.guards.hidden.iter().map(|path| read_rule(path)).collect();
        let directories = texts(&self.editable.stable_out_dir);
        json!({
            "sandbox": sandbox,
            "permissions": { "allow": allow, "ask": ask, "deny": deny, "additionalDirectories": directories },
            // Its notes lie outside the workspace, and would be read by the user's own sessions.
            "autoMemoryEnabled": false,
        })
    }

    /// What the sandbox refused, if the `output` of a failed command shows it.
    pub fn refusal(&self, output: &str, turn: &Turn) -> Option<Event> {
        // A directory that it hides looks empty.
        let names_hidden = |line: &&str| {
            could_not_open(line)
                && credentials::named_in(line, &self.guards.hidden, &turn.cwd, &Default::default()).is_some()
        };
        let denied = |line| Event::Denied { tool: "shell".into(), target: text::one_line(line, 300) };
        vendor_sandbox::blocked_access(output).or_else(|| output.lines().find(names_hidden).map(denied))
    }

    /// The answer to a permission request. `path` is the file that the tool names.
    pub fn allows(&self, tool: &str, path: Option<&str>, turn: &Turn) -> bool {
        match self.authority {
            Authority::Full => true,
            Authority::Workspace if EDITORS.contains(&tool) => {
                let is_plain = |path: &&str| !path.starts_with('~') && path.trim() == *path;
                path.filter(is_plain).is_some_and(|it| self.editable.contains(it.as_ref(), turn))
            }
            _ => false,
        }
    }
}

impl ShellAccess {
    pub fn warning(&self) -> Option<String> {
        let Self::Denied(reason) = self else { return None };
        Some(format!("Claude Code cannot be confined here, so it may run no commands: {reason}"))
    }
}

/// A sandbox that no command can leave, and without which Claude Code does not start.
pub fn sandbox(guarded: &[PathBuf]) -> Value {
    json!({
        "enabled": true,
        "failIfUnavailable": true,
        "allowUnsandboxedCommands": false,
        "filesystem": { "denyWrite": texts(guarded) },
    })
}

/// The rule that keeps its own tools from `path`. A rule has paths as on Unix, with a second slash for the root.
fn read_rule(path: &Path) -> String {
    let below = if path.is_dir() { "/**" } else { "" };
    let path = path.to_string_lossy();
    let path = match path.split_once(":\\").filter(|_| cfg!(windows)) {
        Some((drive, rest)) => format!("/{}/{}", drive.to_ascii_lowercase(), rest.replace('\\', "/")),
        None => path.into_owned(),
    };
    format!("Read(/{}{below})", path.replace(['[', ']', '*'], "?"))
}

fn is_pattern(path: &Path) -> bool {
    path.to_string_lossy().contains(['*', '?', '[', ']'])
}

fn texts(paths: impl IntoIterator<Item: AsRef<Path>>) -> Vec<String> {
    paths.into_iter().map(|path| path.as_ref().to_string_lossy().into_owned()).collect()
}
