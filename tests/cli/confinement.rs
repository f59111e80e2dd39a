//! What a confined worker cannot do.

use std::{fs, path::Path};

use serde_json::json;

use crate::{
    host::Host,
    sandbox::{LANEWAY, Sandbox},
};

/// Has the stand-in run `commands` under `authority`, and says which of them succeed.
fn succeeds(sandbox: &Sandbox, authority: &str, commands: &[&str]) -> Vec<bool> {
    let lines = commands.iter().map(|command| format!("$ ({command}) >&2; answer=\"$answer $?\"\n"));
    let task = format!("Try these.\n{}", lines.collect::<String>());
    let job = sandbox.json(&["run", "--lane", "a", "--authority", authority, &task]);
    let answer = job["resultText"].as_str().unwrap_or_else(|| panic!("{job:#}"));
    answer.split(' ').skip(1).map(|code| code == "0").collect()
}

#[test]
fn a_recipe_writes_only_where_its_authority_and_its_state_allow() {
    let sandbox = Sandbox::new();
    let writes =
        ["echo >edit", "echo >$out/file", "echo >$THREADS/state", "echo >~/x", "echo >$LANEWAY_HOME/x"];
    assert_eq!(succeeds(&sandbox, "read-only", &writes), [false, true, true, false, false]);
    assert_eq!(succeeds(&sandbox, "workspace", &writes), [true, true, true, false, false]);
    assert_eq!(succeeds(&sandbox, "full", &writes), [true; 5]);
}

#[test]
fn a_recipe_that_misses_its_state_directory_is_told_so() {
    let sandbox = Sandbox::new();
    let job = sandbox.json(&["run", "Save.\n$ mkdir ~/.fig || exit 1"]);
    assert!(job["lastError"].as_str().unwrap().contains("`products.stand-in.state.dir`"), "{job:#}");
}

#[test]
fn a_workers_shell_can_neither_submit_nor_approve_wherever_the_home_is() {
    let temporary = tempfile::tempdir_in("/tmp").unwrap();
    for home in [Path::new("home"), Path::new("project/.dsh/laneway"), temporary.path()] {
        let mut sandbox = Sandbox::new();
        let home = sandbox.path("").join(home);
        fs::create_dir_all(&home).unwrap();
        fs::write(home.join("config.json"), sandbox.read("home/config.json")).unwrap();
        sandbox.env.insert("LANEWAY_HOME".into(), home.display().to_string());

        sandbox.text(&["daemon", "start"]);
        let mut host = Host::attach(&home, "session", &sandbox.path("project"), &sandbox.env).unwrap();
        let elsewhere = json!({ "task": "Wait.", "lane": "b", "cwd": sandbox.path("user") });
        host.tool("delegate_stand_in", "1", elsewhere).unwrap();

        let (submit, approve) =
            (format!("'{LANEWAY}' run --detach hello"), format!("'{LANEWAY}' approve ext-1"));
        let commands = [&submit, &approve, "echo {} >$LANEWAY_HOME/config.json"];
        assert_eq!(succeeds(&sandbox, "workspace", &commands), [false; 3], "{home:?}");
        assert_eq!(sandbox.json(&["jobs"]).as_array().unwrap().len(), 2);
        assert_eq!(sandbox.json(&["show", "ext-1"])["status"], "held");

        // It is the fence that stops them.
        assert_eq!(succeeds(&sandbox, "full", &commands[..2]), [true; 2], "{home:?}");
    }
}

#[test]
fn a_directory_that_is_made_anew_between_two_jobs_can_be_written() {
    let sandbox = Sandbox::new();
    for _ in 0..2 {
        std::fs::remove_dir_all(sandbox.path("project")).unwrap();
        std::fs::create_dir(sandbox.path("project")).unwrap();
        sandbox.text(&["run", "$ echo made >file"]);
        assert_eq!(sandbox.read("project/file"), "made\n");
    }
}
