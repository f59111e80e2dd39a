//! Starting the daemon at login, with a stand-in for `systemctl`.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
};

use serde_json::json;

use crate::sandbox::{LANEWAY, Sandbox, eventually, signal};

fn with_systemctl() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.install_script("systemctl", r#"echo "$@" >>~/calls"#);
    sandbox
}

/// Installs the unit, and gives its path.
fn install(sandbox: &Sandbox) -> String {
    sandbox.json(&["daemon", "install"])["entry"].as_str().unwrap().to_owned()
}

fn units(sandbox: &Sandbox) -> usize {
    fs::read_dir(sandbox.path("user/.config/systemd/user")).unwrap().count()
}

#[test]
fn each_home_has_one_unit_until_it_is_uninstalled() {
    let mut sandbox = with_systemctl();
    let first = install(&sandbox);
    assert_eq!((install(&sandbox), units(&sandbox), sandbox.daemon()), (first.clone(), 1, None));
    let unit = fs::read_to_string(&first).unwrap();
    for line in ["KillMode=process", "Restart=on-abnormal", "WantedBy=default.target"] {
        assert!(unit.lines().any(|it| it == line), "{unit}");
    }
    sandbox.env.insert("LANEWAY_HOME".into(), sandbox.path("other").display().to_string());
    let second = install(&sandbox);
    assert_eq!(units(&sandbox), 2);

    assert_eq!(sandbox.text(&["daemon", "uninstall"]), format!("removed: {second}\n"));
    assert!(sandbox.text(&["daemon", "uninstall"]).starts_with("not installed"));
    assert_eq!((units(&sandbox), Path::new(&first).exists()), (1, true));
    let [first, second] = [&first, &second].map(|path| path.rsplit('/').next().unwrap());
    let calls = [("enable", first), ("enable", first), ("enable", second), ("disable", second)];
    assert_eq!(
        sandbox.read("user/calls"),
        calls.map(|(verb, unit)| format!("--user {verb} {unit}\n")).concat()
    );
}

#[test]
fn odd_paths_are_quoted_and_a_line_break_is_refused() {
    let mut sandbox = with_systemctl();
    let (root, odd) = (sandbox.path("").display().to_string(), r#"a b %h $X "c" 'd' \e"#);
    fs::create_dir(sandbox.path(odd)).unwrap();
    std::os::unix::fs::symlink(LANEWAY, sandbox.path(odd).join("laneway")).unwrap();
    sandbox.env.insert("PATH".into(), format!("{root}bin:.:{root}{odd}"));
    sandbox.env.insert("LANEWAY_HOME".into(), format!("{root}{odd}/home"));
    let unit = fs::read_to_string(install(&sandbox)).unwrap();
    for line in [
        format!(r#"ExecStart=/bin/sh -c 'exec "$$0" daemon run' "{root}a b %%h $$X \"c\" 'd' \\e/laneway""#),
        format!(r#"Environment="LANEWAY_HOME={root}a b %%h $X \"c\" 'd' \\e/home""#),
        format!(r#"Environment="PATH={root}bin:{root}a b %%h $X \"c\" 'd' \\e""#),
    ] {
        assert!(unit.lines().any(|it| it == line), "{line}\n{unit}");
    }
    sandbox.env.insert("LANEWAY_HOME".into(), format!("{root}two\nlines"));
    assert!(sandbox.stderr(&["daemon", "install"], 1).contains("not plain text on one line"));
}

#[test]
fn without_a_working_systemd_nothing_is_left_installed() {
    let sandbox = Sandbox::new();
    assert!(sandbox.stderr(&["daemon", "install"], 1).contains("`systemctl` is not on PATH"));
    sandbox.install_script("systemctl", "echo Failed to connect to bus >&2; exit 1");
    assert!(sandbox.stderr(&["daemon", "install"], 1).contains("failed: Failed to connect to bus"));
    assert_eq!(units(&sandbox), 0);
}

#[test]
fn the_daemon_that_the_unit_starts_finishes_the_stored_jobs_with_no_client_and_exits() {
    let sandbox = with_systemctl();
    sandbox.configure(json!({ "limits": { "warmMinutes": 0, "retrySeconds": 0.01 } }));
    let unit = fs::read_to_string(install(&sandbox)).unwrap();
    sandbox.detach("a", "$ mkfifo never && cat never");
    sandbox.detach("a", "$ echo ran >queued");
    eventually("the first job", || sandbox.path("project/never").exists().then_some(()));
    // As in a reboot, the daemon goes first, so that it starts nothing again.
    signal(sandbox.daemon().unwrap(), "KILL");
    eventually("every process to end", || {
        let processes = sandbox.processes();
        processes.iter().for_each(|(pid, _)| signal(*pid, "KILL"));
        processes.is_empty().then_some(())
    });

    // With these plain paths, a shell splits the unit's command as systemd does.
    let line = unit.lines().find_map(|line| line.strip_prefix("ExecStart=")).unwrap().replace("$$", "$");
    let vars =
        unit.lines().filter_map(|line| line.strip_prefix("Environment=")?.trim_matches('"').split_once('='));
    let mut command = Command::new("/bin/sh");
    command.args(["-c", &line]).env_clear().env("HOME", sandbox.path("user")).envs(vars);
    let mut daemon = command.current_dir(sandbox.path("user")).stdout(Stdio::null()).spawn().unwrap();
    assert!(eventually("the daemon to exit", || daemon.try_wait().unwrap()).success());
    assert_eq!(sandbox.read("project/queued"), "ran\n");
    let jobs = sandbox.json(&["jobs"]);
    assert_eq!([&jobs[0]["status"], &jobs[1]["status"]], ["completed"; 2]);
}

#[test]
fn start_in_names_the_home_without_a_variable() {
    let mut sandbox = Sandbox::new();
    let home = sandbox.env.remove("LANEWAY_HOME").unwrap();
    let status = sandbox.json(&["daemon", "start-in", &home]);
    sandbox.env.insert("LANEWAY_HOME".into(), home);
    assert_eq!(status["pid"], sandbox.daemon().unwrap());
}
