//! Worktrees, on the stand-in and the real git.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, eventually, signal};

const POEM: &[u8] = b"one\ntwo\nthree\nfour\nfive\nsix\n";

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.check_out(&[
        ("poem", POEM),
        ("old", b"a file\nthat moves\n"),
        ("gone", b"x\n"),
        (".gitignore", b"*.env\n"),
    ]);
    sandbox
}

#[track_caller]
fn work(sandbox: &Sandbox, task: &str) -> Value {
    let job = sandbox.json(&["run", "--worktree", task]);
    assert_eq!((&job["status"], &job["warnings"]), (&json!("completed"), &json!([])), "{job:#}");
    job
}

fn place(job: &Value) -> &Path {
    job["worktree"]["path"].as_str().unwrap().as_ref()
}

#[test]
fn every_kind_of_change_survives_the_trip_and_the_index_is_left_alone() {
    let sandbox = project();
    sandbox.write("project/staged", "staged\n");
    sandbox.git(&["add", "staged"]);
    sandbox.write("project/untracked", "untracked\n");
    sandbox.write("project/secret.env", "ignored");
    let (before, index) = (sandbox.checkout(), sandbox.git(&["ls-files", "--stage"]));

    let job = work(
        &sandbox,
        "$ cat staged untracked >seen; [ -e secret.env ] && exit 1; cat old >新; rm old gone; mkdir gone; echo >gone/in\n\
         $ printf 'a\\0\\377' >picture; printf 'caf\\351\\r\\n' >latin; ln -s poem link; echo seven >>poem",
    );
    let files = ["D gone", "A gone/in", "A latin", "A link", "A picture", "M poem", "A seen", "R old -> 新"];
    assert_eq!(job["worktree"]["files"], json!(files));
    assert_eq!(sandbox.checkout(), before);

    // The text of the diff and `apply` must come to the same.
    sandbox.write("patch", sandbox.text(&["diff", "ext-1"]));
    assert!(sandbox.read("patch").contains("\n+seven\n"));
    sandbox.git(&["apply", "../patch"]);
    let patched = sandbox.checkout();
    sandbox.git(&["apply", "--reverse", "../patch"]);
    assert_eq!(sandbox.checkout(), before);
    assert_eq!(sandbox.json(&["apply", "ext-1"])["worktree"]["state"], "applied");
    let after = sandbox.checkout();
    assert_eq!(after, patched);
    assert_eq!(
        [&after["picture"][..], &after["latin"], &after["seen"]],
        [&b"a\0\xff"[..], b"caf\xe9\r\n", b"staged\nuntracked\n"]
    );
    assert!(!after.contains_key("old") && sandbox.path("project/link").is_symlink());

    assert_eq!(sandbox.git(&["ls-files", "--stage"]), index);
    assert!(!place(&job).exists());
    assert_eq!(
        (sandbox.git(&["worktree", "list"]).lines().count(), sandbox.git(&["for-each-ref", "refs/laneway"])),
        (1, String::new())
    );
    assert!(sandbox.text(&["apply", "ext-1"]).contains("applied to"));
    assert_eq!(sandbox.checkout(), after);
}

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
fn what_is_not_in_the_diff_is_deleted_only_when_asked() {
    let sandbox = project();
    let formatter = "echo >report; echo x >report.env; mkdir -p node_modules; echo neat >a; [ -e b ] || ! echo '$ echo >b'";
    let checked = sandbox.json(&["run", "--worktree", "--check", formatter, "$ echo messy >a"]);
    assert_eq!((&checked["worktree"]["files"], &checked["repairs"]), (&json!(["A a", "A b"]), &json!(1)));
    assert_eq!(sandbox.json(&["apply", "ext-1"])["kept"], Value::Null);
    assert_eq!(sandbox.read("project/a"), "neat\n");

    let job = work(&sandbox, "$ echo >c");
    fs::write(place(&job).join("by-hand"), "").unwrap();
    sandbox.text(&["prune", "--jobs", "--older-than", "0"]);
    assert!(sandbox.text(&["apply", "ext-2"]).contains("so it was kept"));
    assert!(place(&job).join("by-hand").exists() && !sandbox.path("project/by-hand").exists());
    assert_eq!(sandbox.json(&["discard", "ext-2"])["worktree"]["state"], "applied");
    assert!(!place(&job).exists());
}

#[test]
fn work_that_no_diff_can_hold_is_named_and_kept() {
    let sandbox = project();
    let head = sandbox.git(&["rev-parse", "HEAD"]);
    sandbox.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{},vendor", head.trim())]);
    fs::create_dir(sandbox.path("project/vendor")).unwrap();
    sandbox.write("project/.git/info/exclude", "node_modules\n");
    let task = "$ echo x >vendor/patch; echo x >my.env; mkdir node_modules; echo x >node_modules/a";
    let job = sandbox.json(&["run", "--worktree", task]);
    assert!(job["warnings"][0].as_str().unwrap().ends_with(": my.env, vendor/"), "{job:#}");
    assert!(sandbox.text(&["apply", "ext-1"]).contains("so it was kept"));
}

#[test]
fn a_result_that_could_not_be_recorded_is_not_stood_in_for_by_an_older_one() {
    let sandbox = project();
    let repair = "[ -e a.ps1 ] || ! echo '$ echo x >a.ps1; echo \"*.ps1 working-tree-encoding=UTF-16\" >.gitattributes'";
    let job = sandbox.json(&["run", "--worktree", "--check", repair, "$ echo wrong >poem"]);
    assert!(job["warnings"][0].as_str().unwrap().contains("could not be recorded"), "{job:#}");
    assert!(sandbox.stderr(&["apply", "ext-1"], 2).contains("no diff on record"));
}

#[test]
fn a_follow_up_shares_the_worktree_until_that_is_finished() {
    let sandbox = project();
    let first = work(&sandbox, "$ echo >a");
    sandbox.text(&["resume", "--detach", "ext-1", "$ mkfifo $out/go; cat $out/go; echo >b"]);
    assert!(sandbox.stderr(&["discard", "ext-1"], 2).contains("ext-2 is running in that worktree"));
    let go = sandbox.path("user/.dsh/workers/a/jobs/ext-2/out/go");
    eventually("the worker", || go.exists().then_some(()));
    fs::write(go, "").unwrap();
    let second = sandbox.json(&["wait", "ext-2"]);
    assert_eq!(
        (&second["sessionId"], &second["worktree"]["files"]),
        (&first["sessionId"], &json!(["A a", "A b"]))
    );
    assert!(sandbox.stderr(&["apply", "ext-1"], 2).contains("apply ext-2"));
    sandbox.text(&["apply", "ext-2"]);
    assert_eq!(sandbox.json(&["show", "ext-1"])["worktree"]["state"], "applied");

    let third = sandbox.json(&["resume", "ext-2", "$ cat a b >c"]);
    assert!(place(&third) != place(&first) && third["worktree"]["files"] == json!(["A c"]), "{third:#}");
}

#[test]
fn a_worktree_is_made_of_any_part_of_any_checkout() {
    let sandbox = Sandbox::new();
    sandbox.check_out(&[]);
    fs::create_dir_all(sandbox.path("project/sub/empty")).unwrap();
    sandbox.json(&["run", "--worktree", "--cwd", "sub/empty", "$ echo first >a"]);
    sandbox.text(&["apply", "ext-1"]);
    assert_eq!(sandbox.read("project/sub/empty/a"), "first\n");

    sandbox.write("project/.gitignore", "sub\n");
    assert!(sandbox.stderr(&["run", "--worktree", "--cwd", "sub", "x"], 2).contains("or git ignores it"));
    sandbox.text(&["run", "x"]);
    assert!(sandbox.stderr(&["diff", "ext-2"], 2).contains("had no worktree"));

    let sparse = project();
    sparse.git(&["sparse-checkout", "set", "--no-cone", "/poem"]);
    sparse.git(&["update-index", "--assume-unchanged", "poem"]);
    sparse.write("project/poem", "mine\n");
    let job = work(&sparse, "$ cat gone >>poem; echo more >>gone; echo new >new");
    assert_eq!(job["worktree"]["files"], json!(["M gone", "A new", "M poem"]));
    sparse.text(&["apply", "ext-1"]);
    let files = ["poem", "gone", "new", "old"].map(|name| sparse.read(&format!("project/{name}")));
    assert_eq!(files, ["mine\nx\n", "x\nmore\n", "new\n", ""]);
}

#[test]
fn nothing_in_a_repository_gets_a_command_out_of_it() {
    let sandbox = project();
    let escape = format!("echo >>{}", sandbox.path("escaped").display());
    sandbox.write("project/.git/hooks/post-checkout", "#!/bin/sh\necho >hooked\n");
    fs::set_permissions(sandbox.path("project/.git/hooks/post-checkout"), fs::Permissions::from_mode(0o755))
        .unwrap();
    sandbox.git(&["config", "filter.x.clean", &format!("{escape}; cat")]);
    sandbox.write("project/.gitattributes", "* filter=x\n");
    let job = work(&sandbox, "$ echo 'gitdir: /nowhere' >.git; echo >a");
    assert_eq!(job["worktree"]["files"], json!(["A a"]));
    assert_eq!(sandbox.json(&["apply", "ext-1"])["kept"], Value::Null);
    assert!(!sandbox.path("escaped").exists());
}

#[test]
fn an_apply_that_a_kill_cut_short_is_finished() {
    for kills_git in [false, true] {
        let sandbox = project();
        work(&sandbox, "$ echo seven >>poem; rm gone");
        let pause = "case $* in *'read-tree -m'*) rm .git/before; mkfifo .git/go; cat .git/go;; esac\n";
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
            assert_eq!(sandbox.json(&["show", "ext-1"])["worktree"]["state"], "applying");
            fs::write(sandbox.path("project/.git/go"), "").unwrap();
        }
        eventually("its end", || {
            (sandbox.json(&["show", "ext-1"])["worktree"]["state"] == "applied").then_some(())
        });
        assert_eq!(sandbox.git(&["diff", "--numstat"]), "0\t1\tgone\n1\t0\tpoem\n");
    }
}
