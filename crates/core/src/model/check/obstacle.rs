//! Reads from a failed check's output whether it could run at all.

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regress::{Match, Regex};
use serde_json::json;

use crate::{base::text::has_word, model::Project};

/// What kept a check from saying anything about the work.
#[derive(Debug, Clone, PartialEq, Eq, derive_more::Display)]
pub enum Obstacle {
    /// A program, script, task or installed package of this name is not there.
    #[display("`{_0}` is missing, or cannot be run")]
    Missing(String),
    /// The sandbox refused this path.
    #[display("the sandbox refused {}", _0.display())]
    Refused(PathBuf),
    /// The check needs these credentials of the user's, which it cannot read.
    #[display("{} is closed to it, as your credentials are", _0.display())]
    Credentials(PathBuf),
    /// The check needs this variable, which was withheld as a secret.
    #[display("{_0} is withheld from it, as a secret")]
    Withheld(String),
    /// The disk is full or the network is down, in these words.
    #[display("it met \"{_0}\"")]
    Machine(String),
}

/// A check that failed.
#[derive(Debug, Clone, Copy)]
pub struct FailedCheck<'a> {
    /// The command.
    pub command: &'a str,
    /// What the check printed.
    pub output: &'a str,
    /// The names of the variables that the check did not get.
    pub withheld: &'a [String],
}

pub(super) const MACHINE_REMEDY: &str = "Mend that on this machine.";
const MISSING: &str = include_str!("missing.txt");
/// Node says this of any file, and Python of any program's option. Those count only if the command names them.
const MISSING_IF_NAMED: &str = r"^Error: Cannot find module '(/[^']+)'|^Could not find '(.+)'$|^__main__\.py: error: unrecognized arguments: (--[\w-]+)";
const REFUSAL: &str = r"permission denied|read-only file system|operation not permitted|\b(?:EACCES|EROFS|EPERM)\b|AccessDeniedException";
const PATH: &str = r#"['"`‘]((?:\.[\w.-]*)?/[^'"`’]+)['"`’]|(?:^|[\s=(])((?:\.\.?)?/[^\s:'"`,;()]+)"#;
const MACHINE: &str = r"No space left on device|Disk quota exceeded|Temporary failure in name resolution|Could not resolve host|getaddrinfo EAI_AGAIN";

/// Where tools look for Docker, or for what stands in for it.
pub const DOCKER_SOCKETS: &str =
    "/var/run/docker.sock $XDG_RUNTIME_DIR/docker.sock $XDG_RUNTIME_DIR/podman/podman.sock";
/// How tools say that they have no login without saying where they looked, and where that is.
const NO_LOGIN: [(&str, &str); 19] = [
    ("Unable to locate credentials", "~/.aws"),
    ("Could not load credentials from any providers", "~/.aws"),
    ("The config profile (", "~/.aws"),
    ("failed to refresh cached credentials", "~/.aws"),
    ("default credentials", "~/.config/gcloud"),
    ("az login", "~/.azure"),
    ("Permission denied (publickey", "~/.ssh"),
    ("Host key verification failed", "~/.ssh"),
    ("No secret key", "~/.gnupg"),
    ("could not read Username for", "~/.git-credentials ~/.netrc ~/.config/gh/hosts.yml"),
    ("no password supplied", "~/.pgpass"),
    ("code E401", "~/.npmrc"),
    ("code ENEEDAUTH", "~/.npmrc"),
    ("ERR_PNPM_FETCH_401", "~/.npmrc"),
    ("connect to the Docker daemon", DOCKER_SOCKETS),
    ("Could not find a valid Docker environment", DOCKER_SOCKETS),
    ("Could not find a working container runtime", DOCKER_SOCKETS),
    ("Error while fetching server API version", DOCKER_SOCKETS),
    ("rootless Docker not found", DOCKER_SOCKETS),
];

struct ObstaclePatterns {
    missing: Vec<Regex>,
    missing_if_named: Regex,
    refusal: Regex,
    path: Regex,
    machine: Regex,
    colour: Regex,
}

#[expect(clippy::unwrap_used, reason = "the patterns are constants, which the tests compile")]
static PATTERNS: LazyLock<ObstaclePatterns> = LazyLock::new(|| {
    let compile = |pattern| Regex::new(pattern).unwrap();
    ObstaclePatterns {
        missing: MISSING.lines().filter(|line| !line.starts_with('#')).map(compile).collect(),
        missing_if_named: compile(MISSING_IF_NAMED),
        refusal: Regex::with_flags(REFUSAL, "i").unwrap(),
        path: compile(PATH),
        machine: compile(MACHINE),
        colour: compile(r"\x1b\[[\d;]*m"),
    }
});

impl FailedCheck<'_> {
    /// What may have kept the check from running, likeliest first. `refused` gives the real path of one that the output
    /// names, if it is the sandbox that keeps a check from it.
    pub fn obstacles(&self, refused: impl Fn(&Path) -> Option<PathBuf>) -> Vec<Obstacle> {
        let output = PATTERNS.colour.replace_all(self.output, "");
        let lines: Vec<_> = errors(&output).collect();

        let is_needed = |name: &&String| lines.iter().chain([&self.command]).any(|it| has_word(it, name));
        let withheld = self.withheld.iter().filter(is_needed).cloned().map(Obstacle::Withheld);
        let refusals = (0..lines.len()).filter_map(|index| refused(refused_path(&lines[..=index])?));
        let missing = lines.iter().filter_map(|line| self.missing(line));
        let machine = lines.iter().filter_map(|line| Some(PATTERNS.machine.find(line)?.as_str(line)));
        let mut obstacles: Vec<_> = withheld
            .chain(refusals.map(Obstacle::Refused))
            .chain(missing.map(|name| Obstacle::Missing(name.into())))
            .chain(machine.map(|words| Obstacle::Machine(words.into())))
            .collect();
        obstacles.dedup();
        obstacles
    }

    /// The credentials that the check may have failed for. `hidden_in` gives the first that a text names and that a check
    /// cannot read.
    pub fn credentials_obstacle(&self, hidden_in: impl Fn(&str) -> Option<PathBuf>) -> Option<Obstacle> {
        let output = PATTERNS.colour.replace_all(self.output, "");
        let refusals = errors(&output).filter(|line| could_not_open(line));
        let sought = NO_LOGIN.iter().filter(|(words, _)| output.contains(words)).map(|(_, paths)| *paths);
        refusals.chain(sought).chain([self.command]).find_map(hidden_in).map(Obstacle::Credentials)
    }

    fn missing<'a>(&self, line: &'a str) -> Option<&'a str> {
        let name = PATTERNS.missing.iter().find_map(|pattern| first_group(&pattern.find(line)?, line));
        let script = || first_group(&PATTERNS.missing_if_named.find(line)?, line);
        name.or_else(|| script().filter(|path| has_word(self.command, last_part(path))))
    }
}

/// The lines of `output` that may say why a command failed. A tool that only warns has gone on.
fn errors(output: &str) -> impl Iterator<Item = &str> {
    let is_error = |line: &&str| !line.is_empty() && !line.to_ascii_lowercase().contains("warn");
    output.lines().map(str::trim).filter(is_error)
}

/// Whether `line` says that a file or a socket could not be opened. Some sandboxes show a hidden directory as an empty one.
pub fn could_not_open(line: &str) -> bool {
    let lower = line.to_ascii_lowercase();
    PATTERNS.refusal.find(line).is_some()
        || ["no such file", "connect", "econnrefused"].iter().any(|words| lower.contains(words))
}

/// The path that the last of `lines` says was refused.
pub fn refused_path<'a>(lines: &[&'a str]) -> Option<&'a Path> {
    let last_path = |line: &'a str| {
        // A line may start with the path of the program that complains.
        let line =
            line.split_once(": ").filter(|(program, _)| is_program(program)).map_or(line, |(_, rest)| rest);
        PATTERNS.path.find_iter(line).filter_map(|found| first_group(&found, line)).last()
    };
    let path = match *lines {
        [.., line] if PATTERNS.refusal.find(line).is_none() => None,
        [.., failed, "Caused by:", line] => last_path(line).or_else(|| last_path(failed)),
        [.., line] => last_path(line),
        [] => None,
    };
    path.map(Path::new)
}

fn is_program(program: &str) -> bool {
    program.ends_with("sh") || program.contains("/bin/")
}

fn first_group<'a>(found: &Match, line: &'a str) -> Option<&'a str> {
    line.get(found.captures.iter().flatten().next()?.clone())
}

fn last_part(path: &str) -> &str {
    path.trim_end_matches('/').rsplit(['/', '\\']).next().unwrap_or(path)
}

impl Obstacle {
    /// Whether `other` is the same obstacle, perhaps in another copy of the project.
    pub fn is_like(&self, other: &Self) -> bool {
        self.subject() == other.subject()
    }

    /// The word by which a file would speak of the obstacle.
    pub fn subject(&self) -> Option<String> {
        match self {
            Self::Missing(name) => Some(last_part(name).into()),
            Self::Refused(path) | Self::Credentials(path) => Some(last_part(&path.to_string_lossy()).into()),
            Self::Withheld(name) => Some(name.clone()),
            Self::Machine(_) => None,
        }
    }

    /// What the user of `project` can do about the obstacle. `in_worktree` says that the check ran in a worktree.
    pub fn remedy(&self, project: &Project, in_worktree: bool) -> String {
        let add =
            |setting, value| format!("add this to the config: {}", project.config_line(setting, &value));
        match self {
            Self::Missing(_) if in_worktree && project.repo.as_ref().is_none_or(|repo| repo.setup.is_none()) => {
                let setup = add("setup", json!("THE COMMAND THAT INSTALLS IT"));
                format!("Correct the check, or install or activate what it lacks in the checkout. If each worktree must install it, {setup}")
            }
            Self::Missing(_) => "Correct the check, or install or activate what it lacks.".into(),
            Self::Refused(path) if in_worktree && path.starts_with(&project.root) && !path.iter().any(|part| part == ".git") => {
                "That is in the checkout, and a worktree's checks must use the worktree. Change what points there, \
                 or run the job without a worktree."
                    .into()
            }
            Self::Refused(path) => format!("To allow that, {}", add("write", json!([path.to_string_lossy()]))),
            Self::Credentials(path) => format!("To allow that, {}", add("read", json!([path.to_string_lossy()]))),
            Self::Withheld(name) => format!("To pass it on, {}", add("passEnv", json!([name]))),
            Self::Machine(_) => MACHINE_REMEDY.into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{Obstacle::*, *};

    fn obstacles(command: &str, output: &str) -> Vec<Obstacle> {
        let outside =
            |path: &Path| (!path.starts_with("/job") && !path.starts_with(".")).then(|| path.into());
        FailedCheck { command, output, withheld: &["DATABASE_URL".into()] }.obstacles(outside)
    }

    #[test]
    fn what_tools_say_when_they_cannot_start_is_known() {
        let missing = [
            ("/bin/sh: 1: gotests: not found", "gotests"),
            ("./t.sh: line 3: jest: command not found", "jest"),
            ("/bin/sh: 1: ./t.sh: Permission denied", "./t.sh"),
            ("sh: 0: cannot open t.sh: No such file", "t.sh"),
            ("/usr/bin/env: ‘node’: No such file or directory", "node"),
            ("make: *** No rule to make target 'tset'.  Stop.", "tset"),
            ("npm error Missing script: \"tset\"", "tset"),
            ("\x1b[1merror\x1b[0m: no such command: `tset`", "tset"),
            ("/usr/bin/python3: No module named pytest", "pytest"),
            ("E   ModuleNotFoundError: No module named 'requests'", "requests"),
            ("pytest: error: unrecognized arguments: --cov=shop", "--cov"),
            ("Error: Cannot find module 'left-pad'", "left-pad"),
            ("Error: Cannot find module '/job/tset.js'", "/job/tset.js"),
        ];
        for (output, name) in missing {
            assert_eq!(obstacles("node tset.js", output), [Missing(name.into())], "{output}");
        }
        let refused = [
            ("/bin/sh: 1: cannot create ../out: Permission denied", "../out"),
            ("PermissionError: [Errno 13] Permission denied: '/home/u/my cache'", "/home/u/my cache"),
            ("go: mkdir /home/u/go: read-only file system", "/home/u/go"),
            ("mkdir: cannot create directory ‘/opt/x’: Read-only file system", "/opt/x"),
            ("/bin/bash: line 1: /opt/x: Read-only file system", "/opt/x"),
            ("(eval):1: read-only file system: /opt/x", "/opt/x"),
            ("Error: EROFS: read-only file system, open '/opt/x'", "/opt/x"),
            ("Error: EROFS: read-only file system, open '.husky/pre-push'", ".husky/pre-push"),
            (
                "error: failed to open `/home/u/a`\n\nCaused by:\n  Permission denied (os error 13)",
                "/home/u/a",
            ),
        ];
        for (output, path) in refused {
            assert_eq!(obstacles("x", output), [Refused(path.into())], "{output}");
        }
        assert_eq!(obstacles("x", "KeyError: 'DATABASE_URL'"), [Withheld("DATABASE_URL".into())]);
        assert_eq!(obstacles("psql \"$DATABASE_URL\"", ""), [Withheld("DATABASE_URL".into())]);
    }

    #[test]
    fn credentials_are_known_by_a_refusal_by_a_tools_words_or_by_the_command() {
        let hidden_in = |text: &str| text.contains("~/.aws").then(|| PathBuf::from("~/.aws"));
        let is_found = |command, output| {
            FailedCheck { command, output, withheld: &[] }.credentials_obstacle(hidden_in).is_some()
        };
        assert!(is_found("x", "cat: ~/.aws/config: Permission denied"));
        assert!(is_found("x", "NoCredentialsError: Unable to locate credentials"));
        assert!(is_found("grep -qs key ~/.aws/config", ""));
        assert!(!is_found(
            "x",
            "WARNING: ~/.aws: Permission denied\nread ~/.aws\nHost key verification failed"
        ));
    }

    #[test]
    fn an_ordinary_failure_has_no_obstacle() {
        let outputs = [
            "expected 200, got 404: not found",
            "AssertionError: 'Permission denied' != 'ok'",
            "/bin/sh: 1: cannot create out: Permission denied",
            "PermissionError: [Errno 13] Permission denied: '/job/locked'",
            "PytestCacheWarning: could not create cache path /home/u/x: Permission denied",
            "ModuleNotFoundError: No module named 'shop.cart'",
            "Error: Cannot find module './cart'",
            "Error: Cannot find module '/job/cart.js'",
            "make: *** No rule to make target 'cart.c', needed by 'app'.  Stop.",
            "__main__.py: error: unrecognized arguments: --verbose",
            "MY_DATABASE_URL_2 is wrong",
        ];
        for output in outputs {
            assert_eq!(obstacles("node test.js", output), [], "{output}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_name_is_found_among_any_other_lines(noise in "[a-z泳 :'/\n]{0,200}", name in "[a-z泳]{1,9}") {
            let output = format!("{noise}\nsh: 1: x{name}x: not found\n{noise}");
            prop_assume!(!output.contains("warn"));
            let expected = Missing(format!("x{name}x"));
            prop_assert!(obstacles("x", &output).contains(&expected));
        }
    }
}
