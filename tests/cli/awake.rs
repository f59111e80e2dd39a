//! Keeping the machine awake, with a stand-in for `systemd-inhibit`.

use std::fs;

use serde_json::json;

use crate::sandbox::{Sandbox, eventually, signal};

/// Logs its lock, and holds it while its command runs, unless the file `refused` names it.
const INHIBIT: &str = r#"lock=$1; shift 3
[ "$lock" != "$(cat ~/refused)" ] || exit 1
echo "take $lock" >>~/locks; "$@"; echo release >>~/locks"#;
const PAUSING: &str = "$ mkfifo go; cat go; rm go";

fn with_inhibit() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.install_script("systemd-inhibit", INHIBIT);
    sandbox
}

#[track_caller]
fn wait_for_locks(sandbox: &Sandbox, locks: &str) {
    eventually(locks, || (sandbox.read("user/locks") == locks).then_some(()));
}

#[test]
fn the_machine_is_kept_awake_while_a_job_runs_and_released_when_it_ends() {
    let sandbox = with_inhibit();
    sandbox.detach("a", PAUSING);
    wait_for_locks(&sandbox, "take --what=sleep\n");
    sandbox.text(&["run", "--lane", "b", "x"]);
    fs::write(sandbox.path("project/go"), "").unwrap();
    wait_for_locks(&sandbox, "take --what=sleep\nrelease\n");
    assert!(sandbox.daemon().is_some());
}

#[test]
fn a_killed_daemon_releases_the_machine_and_the_next_takes_it_again() {
    let sandbox = with_inhibit();
    sandbox.detach("a", PAUSING);
    wait_for_locks(&sandbox, "take --what=sleep\n");
    // This lane's keeper starts while the lock is held, and must not inherit it.
    sandbox.detach("b", "$ mkfifo other; cat other");
    eventually("the second job", || sandbox.path("project/other").exists().then_some(()));
    signal(sandbox.daemon().unwrap(), "KILL");
    wait_for_locks(&sandbox, "take --what=sleep\nrelease\n");

    sandbox.write("user/refused", "--what=sleep");
    sandbox.text(&["daemon", "start"]);
    wait_for_locks(&sandbox, "take --what=sleep\nrelease\ntake --what=idle\n");
}

#[test]
fn a_long_job_takes_no_lock_without_the_program_or_with_keep_awake_off() {
    let (missing, off, on) = (Sandbox::new(), with_inhibit(), with_inhibit());
    off.configure(json!({ "keepAwake": false }));
    for sandbox in [&missing, &off, &on] {
        sandbox.detach("a", PAUSING);
    }
    // The other two daemons began earlier, so they have looked at their jobs by then.
    wait_for_locks(&on, "take --what=sleep\n");
    fs::write(on.path("project/go"), "").unwrap();
    wait_for_locks(&on, "take --what=sleep\nrelease\n");
    for sandbox in [missing, off] {
        fs::write(sandbox.path("project/go"), "").unwrap();
        assert_eq!(sandbox.text(&["wait", "ext-1"]), "ok\n");
        assert_eq!([sandbox.read("user/locks"), sandbox.read("home/daemon.log")], ["", ""]);
    }
}
