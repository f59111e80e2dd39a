//! A sandbox with one release installed in it, which another can replace.

use std::{
    fs,
    path::Path,
    process::{Command, Output, Stdio},
    sync::mpsc::channel,
    time::Duration,
};

use serde_json::{Value, json};

use crate::{
    sandbox::{LANEWAY, Sandbox, eventually, signal},
    snapshot::{Snapshot, differences},
};

pub const TIME_LIMIT: Duration = Duration::from_secs(60);
/// A command for a task, which waits until the test calls [`Home::release_workers`].
pub const UNTIL_RELEASED: &str = "until [ -e $THREADS/released ]; do sleep 0.05; done";

pub struct Home {
    /// For files and processes only: the sandbox's own commands always run the new binary.
    pub sandbox: Sandbox,
}

impl Home {
    /// Has the old release, and the lanes `a`, `b` and `c` on the stand-in. `overrides` replaces top-level keys.
    pub fn old(overrides: Value) -> Self {
        let binary = std::env::var_os("LANEWAY_OLD_BINARY");
        let binary = binary.expect("LANEWAY_OLD_BINARY names no earlier release; run scripts/upgrade");
        let home = Self::with_binary(Path::new(&binary));
        let worker = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/upgrade/worker.sh");
        let mut config = json!({
            "lanes": (["a", "b", "c"].map(|id| json!({ "id": id, "worker": "stand-in" }))),
            "workers": { "stand-in": { "cliPath": worker } },
        });
        config.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
        home.sandbox.configure(config);
        home
    }

    pub fn with_binary(binary: &Path) -> Self {
        let home = Self { sandbox: Sandbox::empty() };
        home.install(binary);
        home
    }

    /// Installs the new binary over the old one. Both the home and its export must then show what they did before.
    pub fn upgrade(&self) {
        self.upgrade_from(&Snapshot::take(self), &[]);
    }

    /// Upgrades a home that may have been stopped or killed since `before` was taken. `except` names what must
    /// have changed because of that.
    pub fn upgrade_from(&self, before: &Snapshot, except: &[&str]) {
        let old_version = self.text(&["--version"]);
        let old_daemon = self.daemon();
        self.sandbox.write("threads/paused", "");
        self.install(Path::new(LANEWAY));
        // Only a higher version takes over by itself.
        if self.text(&["--version"]) == old_version {
            self.text(&["daemon", "stop"]);
        }
        self.text(&["jobs"]);
        assert_ne!(self.daemon(), old_daemon, "the old daemon still serves the home");
        before.assert_shown_by(self, except);
        before.assert_export_imports(self);
        fs::remove_file(self.sandbox.path("threads/paused")).unwrap();
    }

    fn install(&self, binary: &Path) {
        // A child writes the copy, since a file that this process has open for writing cannot be run.
        let script = r#"rm -f "$1" && { ln -L "$0" "$1" 2>/dev/null || cp "$0" "$1"; }"#;
        let status = Command::new("sh")
            .args(["-c", script])
            .arg(binary)
            .arg(self.sandbox.path("bin/laneway"))
            .status();
        assert!(status.unwrap().success(), "cannot install {binary:?}");
    }

    /// Ends the daemon, the keepers and the workers as a power cut would.
    pub fn kill_everything(&self) {
        // Stopped first, so that none of them sees another die.
        for (pid, _) in self.sandbox.processes() {
            signal(pid, "STOP");
        }
        eventually("every process to end", || {
            let processes = self.sandbox.processes();
            for (pid, _) in &processes {
                signal(*pid, "KILL");
            }
            processes.is_empty().then_some(())
        });
    }

    pub fn release_workers(&self) {
        self.sandbox.write("threads/released", "");
    }

    /// The names of the [`task`]s that workers have begun, in order.
    pub fn runs(&self) -> Vec<String> {
        self.sandbox.read("threads/runs").lines().map(str::to_owned).collect()
    }

    /// The installed `laneway`, in the project's directory.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(self.sandbox.path("bin/laneway"));
        command.args(args).env_clear().envs(&self.sandbox.env).current_dir(self.sandbox.path("project"));
        command.stdin(Stdio::null());
        command
    }

    #[track_caller]
    pub fn output(&self, args: &[&str]) -> Output {
        let (mut command, (sender, receiver)) = (self.command(args), channel());
        std::thread::spawn(move || sender.send(command.output().unwrap()));
        let Ok(output) = receiver.recv_timeout(TIME_LIMIT) else { panic!("laneway {args:?} did not end") };
        output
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
        match serde_json::from_slice::<Value>(&output.stdout) {
            Ok(value) if value.get("error").is_none() => value,
            _ => panic!("laneway {args:?}: {output:?}"),
        }
    }

    /// Waits until a job has these fields, and gives the job.
    #[track_caller]
    pub fn until(&self, job: &str, fields: Value) -> Value {
        eventually(&format!("{job} to have {fields}"), || {
            Some(self.json(&["show", job])).filter(|job| differences(&fields, job).is_empty())
        })
    }

    /// Waits until a job's worker has named its thread, and gives that thread.
    #[track_caller]
    pub fn until_begun(&self, job: &str) -> Value {
        let thread = || Some(self.json(&["show", job])["sessionId"].take()).filter(Value::is_string);
        eventually(&format!("the worker of {job} to begin"), thread)
    }

    /// Runs a command whose JSON must have these fields, and gives that JSON.
    #[track_caller]
    pub fn expect(&self, args: &[&str], fields: Value) -> Value {
        let found = self.json(args);
        let differences = differences(&fields, &found);
        assert!(differences.is_empty(), "laneway {args:?}:\n{}\nin {found:#}", differences.join("\n"));
        found
    }

    fn daemon(&self) -> Value {
        self.json(&["daemon", "status"])["pid"].take()
    }
}

/// A task that adds its name to [`Home::runs`], runs `commands`, and answers with its name.
pub fn task(name: &str, commands: &str) -> String {
    format!("$ echo {name} >>$THREADS/runs; answer={name}; {commands}")
}
