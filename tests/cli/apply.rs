//! Bringing a worktree into its checkout: all of it or none.

use std::{fs, os::unix::fs::PermissionsExt, process::Stdio};

use serde_json::json;

use crate::{
    host::Host,
    sandbox::{eventually, signal},
    worktrees::{place, project, work},
};

#[test]
fn a_conflict_changes_nothing_and_names_its_files() {
    let sandbox = project();
    work(&sandbox, "$ sed -i s/one/ONE/ poem");
    work(&sandbox, "$ sed -i s/one/uno/ poem; echo >new; rm gone");
    work(&sandbox, "$ sed -i s/six/SIX/ poem");
    work(&sandbox, "$ rm .gitignore; echo theirs >my.env");
    sandbox.write("project/my.env", "mine");
    sandbox.text(&["apply", "ext-1"]);
    let before = sandbox.checkout();
    assert!(sandbox.stderr(&["apply", "ext-2"], 1).contains("differ in the checkout too: poem."));
    assert!(sandbox.stderr(&["apply", "ext-4"], 1).contains("too: my.env."));
    assert_eq!(sandbox.checkout(), before);
    assert_eq!(sandbox.json(&["show", "ext-2"])["worktree"]["state"], "open");

    sandbox.text(&["apply", "ext-3"]);
    assert_eq!(sandbox.read("project/poem"), "ONE\ntwo\nthree\nfour\nfive\nSIX\n");
    let job = sandbox.json(&["discard", "ext-2"]);
    assert!(!place(&job).exists() && sandbox.text(&["diff", "ext-2"]).contains("+uno"));
    assert!(sandbox.stderr(&["apply", "ext-2"], 2).contains("was discarded"));
}

#[test]
fn an_apply_that_fails_half_way_is_taken_back() {
    let sandbox = project();
    work(&sandbox, "$ echo >a; echo seven >>poem; rm gone; echo >z.fails");
    let before = sandbox.checkout();
    sandbox.write("project/.git/info/attributes", "*.fails filter=broken\n");
    for (key, value) in [("smudge", "exit 1"), ("clean", "cat"), ("required", "true")] {
        sandbox.git(&["config", &format!("filter.broken.{key}"), value]);
    }
    assert!(sandbox.stderr(&["apply", "ext-1"], 1).contains("z.fails"));
    assert_eq!(sandbox.checkout(), before);
}

#[test]
fn an_apply_that_a_kill_cut_short_is_finished() {
    for kills_git in [false, true] {
        let sandbox = project();
        work(&sandbox, "$ echo seven >>poem; rm gone");
        let pause = "case $* in *checkout-index*) rm .git/before; mkfifo .git/go; cat .git/go;; esac\n";
        sandbox.write("project/.git/before", pause);
        let mut apply = sandbox.command(&["apply", "ext-1"]).spawn().unwrap();
        eventually("the apply", || sandbox.path("project/.git/go").exists().then_some(()));
        let daemon = sandbox.daemon().unwrap();
        apply.kill().unwrap();
        apply.wait().unwrap();
        signal(daemon, "KILL");
        if kills_git {
            sandbox.processes().into_iter().for_each(|(pid, _)| signal(pid, "KILL"));
        } else {
            fs::write(sandbox.path("project/.git/go"), "").unwrap();
        }
        eventually("its end", || {
            (sandbox.json(&["show", "ext-1"])["worktree"]["state"] == "applied").then_some(())
        });
        assert_eq!(sandbox.git(&["diff", "--numstat"]), "0\t1\tgone\n1\t0\tpoem\n");
    }
}

#[test]
fn refuted_work_needs_force_and_no_message_says_so() {
    let sandbox = project();
    let ending = sandbox.stderr(&["run", "--worktree", "--check", "false", "--repairs", "0", "$ echo >a"], 1);
    let refusal = sandbox.stderr(&["apply", "ext-1"], 1);
    assert!(refusal.contains("its checks refuted it"), "{refusal}");
    for said in [ending, sandbox.text(&["show", "ext-1"])] {
        assert!(!said.contains("apply") && !refusal.contains("force"), "{said}");
    }
    // Asking about it does not wash the verdict off.
    sandbox.text(&["resume", "ext-1", "--authority", "read-only", "Why?"]);
    assert!(sandbox.stderr(&["apply", "ext-2"], 1).contains("its checks refuted it"));
    assert!(!sandbox.path("project/a").exists());
    sandbox.text(&["apply", "--force", "ext-2"]);
    assert!(sandbox.path("project/a").exists());
}

#[test]
fn it_is_refused_in_the_middle_of_a_rebase_or_a_merge() {
    let sandbox = project();
    sandbox.git(&["branch", "topic"]);
    for branch in ["main", "topic"] {
        sandbox.git(&["checkout", "--quiet", branch]);
        sandbox.write("project/both", branch);
        sandbox.commit();
    }
    work(&sandbox, "$ echo seven >>poem; echo >new");
    for operation in ["rebase", "merge"] {
        let mut git = std::process::Command::new(sandbox.path("bin/git"));
        git.args([operation, "main"]).env_clear().envs(&sandbox.env).current_dir(sandbox.path("project"));
        assert!(!git.output().unwrap().status.success());
        let before = sandbox.checkout();
        assert!(sandbox.stderr(&["apply", "ext-1"], 1).contains(&format!("in the middle of a {operation}")));
        assert_eq!(sandbox.checkout(), before);
        sandbox.git(&[operation, "--abort"]);
    }
    sandbox.text(&["apply", "ext-1"]);
    assert!(sandbox.read("project/poem").ends_with("seven\n"));
}

#[test]
fn a_file_that_is_saved_meanwhile_is_merged_too() {
    let sandbox = project();
    fs::set_permissions(sandbox.path("project/poem"), fs::Permissions::from_mode(0o600)).unwrap();
    work(&sandbox, "$ sed -i s/one/ONE/ poem; echo >a");
    let pause = "case $* in *checkout-index*) rm .git/before; mkfifo .git/go; cat .git/go;; esac\n";
    sandbox.write("project/.git/before", pause);
    let mut apply = sandbox.command(&["apply", "ext-1"]).stdout(Stdio::null()).spawn().unwrap();
    eventually("the apply", || sandbox.path("project/.git/go").exists().then_some(()));
    fs::write(sandbox.path("project/poem"), sandbox.read("project/poem") + "mine\n").unwrap();
    fs::write(sandbox.path("project/.git/go"), "").unwrap();

    assert!(apply.wait().unwrap().success());
    assert_eq!(sandbox.read("project/poem"), "ONE\ntwo\nthree\nfour\nfive\nsix\nmine\n");
    assert_eq!(sandbox.path("project/poem").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_model_applies_only_what_lies_in_its_workspace() {
    let sandbox = project();
    sandbox.write("project/sub/own", "");
    sandbox.text(&["daemon", "start"]);
    let workspace = sandbox.path("project/sub");
    let mut host = Host::attach(&sandbox.path("home"), "session", &workspace, &sandbox.env).unwrap();
    let mut call = |name, id, args| host.tool(name, id, args).unwrap()["text"].to_string();
    let task = json!({ "task": "$ echo >own; echo >../outside", "worktree": true, "foreground": true });
    assert!(call("delegate_stand_in", "1", task).contains("A outside"));
    let refusal = call("control_external_job", "2", json!({ "action": "apply", "job_id": "ext-1" }));
    assert!(refusal.contains("outside this session's workspace, to outside"), "{refusal}");
    assert!(!sandbox.path("project/outside").exists());
}
