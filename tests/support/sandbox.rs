//! A scratch home and project, and the `laneway` binary pointed at them.

#![allow(dead_code, reason = "each test uses a part of it")]

use std::{
    collections::BTreeMap,
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
    time::{Duration, Instant},
};

use serde_json::{Value, json};

pub const LANEWAY: &str = env!("CARGO_BIN_EXE_laneway");

pub struct Sandbox {
    directory: tempfile::TempDir,
    /// All that commands get of an environment.
    pub env: BTreeMap<String, String>,
}

impl Sandbox {
    /// With no config file, and no agent CLI on its `PATH`.
    pub fn empty() -> Self {
        // Workers may write to the system's temporary directory, so it is no place to test what they may not.
        let directory = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let mut sandbox = Self { directory, env: BTreeMap::new() };
        for name in ["home", "user", "project", "threads", "bin"] {
            fs::create_dir(sandbox.path(name)).unwrap();
        }
        for tool in ["sh", "sed", "tee", "head", "cat", "sleep", "tr", "env", "mkfifo", "ln", "mkdir", "rm"] {
            let path = ["/bin", "/usr/bin"]
                .map(|root| Path::new(root).join(tool))
                .into_iter()
                .find(|path| path.exists());
            std::os::unix::fs::symlink(path.expect(tool), sandbox.path("bin").join(tool)).unwrap();
        }
        for (name, path) in
            [("LANEWAY_HOME", "home"), ("HOME", "user"), ("THREADS", "threads"), ("PATH", "bin")]
        {
            sandbox.env.insert(name.into(), sandbox.path(path).display().to_string());
        }
        sandbox
    }

    /// With the lanes `a` and `b` on the stand-in worker.
    pub fn new() -> Self {
        let sandbox = Self::empty();
        sandbox.configure(json!({}));
        sandbox
    }

    /// Writes the stand-in's config, with these top-level keys replaced.
    pub fn configure(&self, overrides: Value) {
        let mut config = json!({
            "lanes": [{ "id": "a", "worker": "stand-in" }, { "id": "b", "worker": "stand-in" }],
            "limits": { "retrySeconds": 0.01 },
            "products": { "stand-in": {
                "bin": { "names": ["stand-in.sh"], "roots": [concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support")] },
                "stdin": true,
                "args": { "resume": ["{session}"] },
                "output": { "format": "jsonl", "session": "thread", "text": "answer", "error": "error" },
                "state": { "dir": "$THREADS" },
            } },
        });
        config.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
        self.write("home/config.json", config.to_string());
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// Replaces a file in one step, since the daemon may be reading it.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let draft = self.path(&format!("{name}.draft"));
        fs::create_dir_all(draft.parent().unwrap()).unwrap();
        fs::write(&draft, contents).unwrap();
        fs::rename(draft, self.path(name)).unwrap();
    }

    /// Puts a shell script called `name` on the `PATH`.
    pub fn install_script(&self, name: &str, script: &str) {
        // A child writes it, since a file cannot be run while another test's fork has it open for writing.
        let write = r#"printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod +x "$0""#;
        let status =
            Command::new("sh").args(["-c", write]).arg(self.path("bin").join(name)).arg(script).status();
        assert!(status.unwrap().success());
    }

    /// A file's text, which is empty if there is no such file.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// `laneway`, in the project's directory.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(LANEWAY);
        command.args(args).env_clear().envs(&self.env).current_dir(self.path("project")).stdin(Stdio::null());
        command
    }

    pub fn output(&self, args: &[&str]) -> Output {
        self.command(args).output().unwrap()
    }

    pub fn output_with_stdin(&self, args: &[&str], stdin: &[u8]) -> Output {
        let mut child = self
            .command(args)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // It may refuse the input before it has read all of it.
        let _ = child.stdin.take().unwrap().write_all(stdin);
        child.wait_with_output().unwrap()
    }

    /// The stdout of a command that must succeed.
    #[track_caller]
    pub fn text(&self, args: &[&str]) -> String {
        let output = self.output(args);
        assert!(output.status.success(), "laneway {args:?}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// What a command prints with `--json`. Its job may have failed, but the command must not be refused.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        let output = self.output(&[&["--json"], args].concat());
        let value: Value =
            serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{args:?}: {output:?}"));
        assert!(value.get("error").is_none(), "laneway {args:?}: {value}");
        value
    }

    /// The stderr of a command that must exit with `code`.
    #[track_caller]
    pub fn stderr(&self, args: &[&str], code: i32) -> String {
        let output = self.output(args);
        assert_eq!(output.status.code(), Some(code), "laneway {args:?}: {output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    /// Submits a task without waiting for it, and gives the job's id.
    #[track_caller]
    pub fn detach(&self, lane: &str, task: &str) -> String {
        self.text(&["run", "--detach", "--lane", lane, task]).trim().to_owned()
    }

    /// Submits a task with these options of `run`, without waiting for it, and gives the job's id.
    #[track_caller]
    pub fn detach_with(&self, options: &[&str], task: &str) -> String {
        self.text(&[&["run", "--detach", task], options].concat()).trim().to_owned()
    }

    /// The job, once `is_wanted` says so.
    #[track_caller]
    pub fn job_once(&self, id: &str, is_wanted: impl Fn(&Value) -> bool) -> Value {
        eventually(id, || Some(self.json(&["show", id])).filter(&is_wanted))
    }

    /// All the prompts that the stand-in has had in the thread of `job`.
    pub fn prompts(&self, job: &Value) -> String {
        self.read(&format!("threads/{}", job["sessionId"].as_str().unwrap()))
    }

    /// The pid of the daemon, if one runs.
    pub fn daemon(&self) -> Option<u32> {
        self.json(&["daemon", "status"])["pid"].as_u64().map(|pid| pid as u32)
    }

    /// The live processes that were started from this sandbox, with their command lines.
    pub fn processes(&self) -> Vec<(u32, String)> {
        let root = format!("{}/", self.directory.path().display());
        let ours = |entry: fs::DirEntry| {
            let pid = entry.file_name().to_str()?.parse().ok()?;
            let read = |name| {
                Some(String::from_utf8_lossy(&fs::read(entry.path().join(name)).ok()?).replace('\0', " "))
            };
            read("environ")?.contains(&root).then_some((pid, read("cmdline")?))
        };
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(ours).collect()
    }

    /// Kills its processes, and those that they start meanwhile.
    pub fn kill_everything(&self) {
        eventually("every process to die", || {
            let processes = self.processes();
            processes.iter().for_each(|(pid, _)| signal(*pid, "KILL"));
            processes.is_empty().then_some(())
        });
    }

    /// The pids of its keepers.
    pub fn keepers(&self) -> Vec<u32> {
        self.processes()
            .into_iter()
            .filter(|(_, command)| command.contains(" keeper "))
            .map(|(pid, _)| pid)
            .collect()
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        let _ = self.command(&["daemon", "stop"]).output();
        self.processes().into_iter().for_each(|(pid, _)| signal(pid, "KILL"));
    }
}

pub fn signal(pid: u32, name: &str) {
    Command::new("sh").args(["-c", &format!("kill -{name} {pid}")]).stderr(Stdio::null()).status().unwrap();
}

/// Waits for something that another process does, and that gives no signal of its own.
#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        let began = Instant::now();
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "waited in vain for {what}");
        // A look that starts a program must leave the processors to what it waits for.
        std::thread::sleep(
            (3 * began.elapsed()).clamp(Duration::from_millis(10), Duration::from_millis(200)),
        );
    }
}
