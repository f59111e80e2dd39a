//! A user with a project, a scratch home and no settings of Laneway's.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use laneway_core::base::id::fingerprint;
use serde_json::{Value, json};

use crate::{
    projects::Project,
    rig::{CODEX, Product, Rig, answer, assert_has, assert_mentions},
};

pub const RIGHT: u32 = 42;
/// It is longer than the right one, since Python takes a file of the same size and second for unchanged.
pub const WRONG: u32 = 100;

/// The variables that let tools reach their registries, and rustup its toolchains, have one of these in their names.
const INHERITED: [&str; 8] =
    ["CA_BUNDLE", "CERT", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "NPM_REGISTRY", "RUSTUP_", "_INDEX"];
/// What in the home belongs to the agents and to Laneway.
const NOT_THE_USERS: [&str; 5] = [".claude", ".codex", ".config/anthropic", ".config/git", ".dsh"];

/// Runs a command to its end. Codex's plain call gives up waiting after 30 seconds.
const CODEX_SCRIPT: &str = r#"// @exec: {"yield_time_ms": 300000}
    let result = await tools.exec_command({ cmd: COMMAND }), output = result.output;
    while (result.session_id) {
        result = await tools.write_stdin({ session_id: result.session_id, chars: "" });
        output += result.output;
    }
    text(output);"#;

pub struct User {
    rig: Rig,
    pub project: Project,
}

/// One job: which fix it makes, where, and what it runs.
pub struct Job<'a> {
    pub answer: u32,
    pub is_in_member: bool,
    pub options: &'a [&'a str],
    /// What the worker runs after its fix, if anything.
    pub worker_runs: Option<&'a str>,
    pub check: &'a str,
}

impl User {
    /// Has written the project, installed its dependencies and committed it.
    pub fn new(project: Project, product: Product) -> Self {
        let mut user = Self { rig: Rig::new(product), project };
        let is_inherited = |name: &str| INHERITED.iter().any(|part| name.to_uppercase().contains(part));
        user.rig.sandbox.env.extend(env::vars().filter(|(name, _)| is_inherited(name)));
        for (name, value) in project.env {
            let value = user.sh(&format!("printf %s \"{value}\""));
            user.rig.sandbox.env.insert((*name).into(), value);
        }
        user.sh("mkdir -p ~/.config");
        user.sh(project.create);
        user.sh(project.install);
        user.sh(
            "git init; git add --all; git -c user.name=Test -c user.email=test@localhost commit -m First",
        );
        user
    }

    /// Runs commands in the project, which must succeed, and gives their output.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let repository = Path::new(env!("CARGO_MANIFEST_DIR"));
        let mut sh = Command::new("sh");
        sh.args(["-ec", script]).current_dir(self.rig.path("project")).stdin(Stdio::null());
        sh.env_clear().envs(&self.rig.env).envs([
            ("PROJECT", self.rig.path("project")),
            ("PROJECTS", repository.join("tests/ecosystems/projects")),
            ("REGISTRY", self.rig.path("registry")),
            ("TOOLS", repository.join("target/tools")),
        ]);
        let output = sh.output().unwrap();
        let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        assert!(output.status.success(), "{script}\n{stdout}{stderr}");
        stdout.into_owned()
    }

    /// Takes away the registry that is a directory, if the project has one. No sandbox would cut it off.
    pub fn disconnect(&self) {
        self.sh("rm -rf $REGISTRY");
    }

    /// Runs a job, and checks that both the worker's own test and the verdict tell the truth about its fix.
    #[track_caller]
    pub fn delegate(&self, job: &Job<'_>) {
        let Project { member, source, .. } = self.project;
        let (cwd, source) =
            if job.is_in_member { (member, source.into()) } else { (".", format!("{member}/{source}")) };
        let mut command = format!(r"sed -i -E 's/(ANSWER.* = )[0-9]+/\1{}/' {source}", job.answer);
        if let Some(test) = job.worker_runs {
            // The model repeats only the start of a result.
            command += &format!("; log=$({{ {test}; }} 2>&1) && how=passed || how=failed");
            command += r#"; echo "$how: $(echo "$log" | grep -o 'answer is [0-9]*' | head -n 1).""#;
            command += r#"; echo "$log" | tail -c 400"#;
        }
        let task = match self.rig.product {
            CODEX => {
                format!("@@tool exec {}", json!(CODEX_SCRIPT.replace("COMMAND", &json!(command).to_string())))
            }
            _ => format!("@@shell {command}"),
        };
        // The right fix is left its repairs, to show that it needs none.
        let repairs: &[_] = if job.answer == RIGHT { &[] } else { &["--repairs", "0"] };
        let options = [&["--cwd", cwd, "--check", job.check], repairs, job.options].concat();
        let ended: Value = self.rig.run_with(&options, &task);

        let (verdict, how) = if job.answer == RIGHT { ("verified", "passed") } else { ("refuted", "failed") };
        assert_has(&ended, json!({ "verdict": verdict, "attempts": 1 }));
        if job.answer != RIGHT {
            assert_mentions(&ended["checks"][0]["output"], &format!("answer is {}", job.answer));
        }
        if job.worker_runs.is_some() {
            assert_mentions(answer(&ended), &format!("{how}: answer is {}.", job.answer));
        }
    }

    /// The user's caches, environments and settings.
    pub fn home(&self) -> Files {
        Files::of(&self.rig.agents.home, &NOT_THE_USERS)
    }

    pub fn checkout(&self) -> Files {
        Files::of(&self.rig.path("project"), &[".git/"])
    }
}

impl Drop for User {
    /// Go and virtualenv make directories that cannot be deleted as they are.
    fn drop(&mut self) {
        let _ = Command::new("chmod").args(["-R", "u+w"]).arg(&self.rig.agents.home).output();
    }
}

/// A hash of each file in a directory, and of where each link leads.
pub struct Files(BTreeMap<PathBuf, String>);

impl Files {
    fn of(root: &Path, left_out: &[&str]) -> Self {
        let (mut files, mut directories) = (BTreeMap::new(), vec![root.to_owned()]);
        while let Some(directory) = directories.pop() {
            for path in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
                let name = format!("{}/", path.strip_prefix(root).unwrap().display());
                if left_out.iter().any(|start| name.starts_with(start)) {
                    continue;
                }
                let contents = match fs::read_link(&path) {
                    Ok(target) => target.into_os_string().into_encoded_bytes(),
                    Err(_) if path.is_dir() => {
                        directories.push(path.clone());
                        Vec::new()
                    }
                    Err(_) => fs::read(&path).unwrap(),
                };
                files.insert(path, fingerprint([contents]));
            }
        }
        Self(files)
    }

    #[track_caller]
    pub fn assert_same_as(&self, before: &Self) {
        let paths = self.0.keys().chain(before.0.keys());
        let changed: Vec<_> = paths.filter(|path| self.0.get(*path) != before.0.get(*path)).collect();
        assert!(changed.is_empty(), "these have changed: {changed:#?}");
    }
}
