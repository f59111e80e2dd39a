//! Worktrees, on the stand-in and the real git.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, eventually, signal};

const POEM: &[u8] = b"one\ntwo\nthree\nfour\nfive\nsix\n";

pub fn project() -> Sandbox {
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
pub fn work(sandbox: &Sandbox, task: &str) -> Value {
    let job = sandbox.json(&["run", "--worktree", task]);
    assert_eq!((&job["status"], &job["warnings"]), (&json!("completed"), &json!([])), "{job:#}");
    job
}

pub fn place(job: &Value) -> &Path {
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
        "$ cat staged untracked >seen; [ -e secret.env ] || exit 1; cat old >新; rm old gone; mkdir gone; echo >gone/in\n\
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
fn what_is_not_in_the_diff_is_deleted_only_when_asked() {
    let sandbox = project();
    let formatter = "echo >report >report.log; echo x >report.env; mkdir -p node_modules; echo neat >a; [ -e b ] || ! echo '$ echo >b'";
    let checked = sandbox.json(&["run", "--worktree", "--check", formatter, "$ echo messy >a"]);
    assert_eq!((&checked["worktree"]["files"], &checked["repairs"]), (&json!(["A a", "A b"]), &json!(1)));
    let applied = sandbox.json(&["apply", "ext-1"]);
    assert_eq!((&applied["kept"], &applied["verdict"]), (&Value::Null, &json!("verified")));
    assert_eq!(sandbox.read("project/a"), "neat\n");

    let job = work(&sandbox, "$ echo >c");
    fs::write(place(&job).join("by-hand.env"), "").unwrap();
    sandbox.text(&["prune", "--jobs", "--older-than", "0"]);
    assert!(sandbox.text(&["apply", "ext-2"]).contains("so it was kept"));
    assert!(place(&job).join("by-hand.env").exists() && !sandbox.path("project/by-hand.env").exists());
    assert_eq!(sandbox.json(&["discard", "ext-2"])["worktree"]["state"], "applied");
    assert!(!place(&job).exists());
}

#[test]
fn a_spare_worktree_keeps_no_env_file_and_the_next_job_has_it_again() {
    let sandbox = project();
    ["project/.env", "project/web/.env"].iter().for_each(|name| sandbox.write(name, "dummy"));
    sandbox.write("project/web/page", "");
    for id in ["ext-1", "ext-2"] {
        let job = work(&sandbox, "$ answer=$(cat .env web/.env)");
        assert_eq!(job["resultText"], "dummydummy");
        let files = place(&job).canonicalize().unwrap();
        sandbox.text(&["discard", id]);
        assert_eq!(
            ["web/page", ".env", "web/.env"].map(|name| files.join(name).exists()),
            [true, false, false]
        );
    }
}

#[test]
fn a_persons_edit_is_in_the_diff_and_makes_the_verdict_stale_until_it_is_checked() {
    let sandbox = project();
    let job = sandbox.json(&["run", "--worktree", "--check", "[ $(cat new) != wrong ]", "$ echo draft >new"]);
    assert_eq!(job["verdict"], "verified");
    fs::write(place(&job).join("new"), "wrong\n").unwrap();
    assert_eq!(sandbox.json(&["show", "ext-1"])["verdict"], "stale");
    assert!(sandbox.stderr(&["wait", "ext-1"], 1).contains("Next: laneway check ext-1"));
    assert_eq!(sandbox.json(&["check", "ext-1"])["verdict"], "refuted");

    fs::write(place(&job).join("new"), "by-hand\n").unwrap();
    assert!(sandbox.text(&["diff", "ext-1"]).contains("+by-hand"));
    assert!(sandbox.stderr(&["apply", "ext-1"], 1).contains("have not run since it was edited"));
    let job = sandbox.json(&["check", "ext-1"]);
    assert_eq!((&job["verdict"], &job["attempts"]), (&json!("verified"), &json!(1)));
    fs::write(place(&job).join("last"), "").unwrap();
    assert!(sandbox.text(&["apply", "ext-1"]).contains("changed since its checks ran"));
    assert!(sandbox.read("project/new") == "by-hand\n" && sandbox.path("project/last").exists());
}

#[test]
fn the_diff_of_a_running_job_is_what_its_worktree_holds() {
    let sandbox = project();
    let task = "$ echo early >a; : >.mcp.json; mkfifo $out/go; cat $out/go";
    sandbox.text(&["run", "--detach", "--worktree", task]);
    eventually("the worker", || sandbox.path("user/.dsh/workers/a/jobs/ext-1/out/go").exists().then_some(()));
    let diff = sandbox.text(&["diff", "ext-1"]);
    assert!(diff.contains("+early") && !diff.contains(".mcp.json"), "{diff}");
}

#[test]
fn a_queued_worktree_starts_from_the_checkout_as_it_was_submitted_whatever_git_collects() {
    let sandbox = project();
    sandbox.detach("a", "$ mkfifo $out/go; cat $out/go");
    sandbox.write("project/unsaved", "then\n");
    sandbox.write("project/sub/moved", "");
    sandbox.text(&["run", "--detach", "--worktree", "$ answer=$(echo * */* $(cat unsaved my.env))"]);
    sandbox.write("project/unsaved", "now\n");
    sandbox.write("project/later", "");
    sandbox.write("project/my.env", "ignored");
    fs::remove_file(sandbox.path("project/gone")).unwrap();
    fs::rename(sandbox.path("project/sub"), sandbox.path("project/renamed")).unwrap();
    sandbox.git(&["gc", "--quiet", "--prune=now"]);
    let go = sandbox.path("user/.dsh/workers/a/jobs/ext-1/out/go");
    eventually("the worker", || go.exists().then_some(()));
    fs::write(go, "").unwrap();

    let job = sandbox.json(&["wait", "ext-2"]);
    assert_eq!(job["resultText"], "gone my.env old poem sub unsaved sub/moved then ignored");
    assert_eq!((&job["worktree"]["files"], &job["warnings"]), (&json!([]), &json!([])));
}

#[test]
fn a_worktree_whose_making_a_kill_cut_short_is_discarded_whole() {
    let sandbox = project();
    // Git has added the worktree, and the keeper has yet to point that at the files.
    let pause = "case $* in *'worktree add'*) PATH=/usr/bin:/usr/local/bin git \"$@\"; mkfifo $GIT_DIR/go; cat $GIT_DIR/go;; esac";
    sandbox.write("project/.git/before", pause);
    sandbox.text(&["run", "--detach", "--worktree", "x"]);
    eventually("git", || sandbox.path("project/.git/go").exists().then_some(()));
    assert_eq!(sandbox.git(&["worktree", "list"]).lines().count(), 2);
    signal(sandbox.keepers()[0], "KILL");
    assert_eq!(sandbox.json(&["wait", "ext-1"])["status"], "retryable");
    sandbox.text(&["discard", "ext-1"]);
    assert_eq!(sandbox.git(&["worktree", "list"]).lines().count(), 1);
    assert_eq!(sandbox.git(&["for-each-ref", "refs/laneway"]), "");

    fs::remove_file(sandbox.path("project/.git/before")).unwrap();
    assert_eq!(work(&sandbox, "$ cat gone >copy")["worktree"]["files"], json!(["A copy"]));
}

#[test]
fn a_worktree_that_has_its_files_under_its_own_name_is_followed_up_and_applied() {
    let sandbox = project();
    let job = work(&sandbox, "$ echo first >a");
    let (path, export) = (place(&job).to_str().unwrap(), sandbox.text(&["export"]));
    let refs = sandbox.git(&["for-each-ref", "--format=%(refname) %(objectname)", "refs/laneway"]);
    sandbox.text(&["discard", "ext-1"]);
    sandbox.text(&["daemon", "stop"]);
    fs::remove_dir_all(sandbox.path("home/store")).unwrap();

    // Format 1 began with neither pools nor projects.
    fn strip(value: &mut Value) {
        if let Some(fields) = value.as_object_mut() {
            fields.retain(|name, _| !["pool", "project", "takenAt", "rebased"].contains(&name.as_str()));
            fields.values_mut().for_each(strip);
        }
    }
    let lines = export.lines().map(|line| {
        let mut value = serde_json::from_str(line).unwrap();
        strip(&mut value);
        format!("{value}\n")
    });
    sandbox.write("export", lines.collect::<String>());
    sandbox.text(&["import", "../export"]);
    for (name, commit) in refs.lines().map(|line| line.split_once(' ').unwrap()) {
        sandbox.git(&["update-ref", name, commit]);
    }
    sandbox.git(&["worktree", "add", "--quiet", "--detach", path]);
    fs::write(place(&job).join("a"), "first\n").unwrap();

    let next = sandbox.json(&["resume", "ext-1", "--check", "[ -e b ]", "$ cat a >b; answer=$(pwd -P)"]);
    assert_eq!([&next["resultText"], &next["verdict"]], [path, "verified"]);
    assert_eq!(sandbox.json(&["apply", "ext-2"])["kept"], Value::Null);
    assert_eq!([sandbox.read("project/a"), sandbox.read("project/b")], ["first\n"; 2]);
    assert!(!place(&job).exists() && sandbox.git(&["worktree", "list"]).lines().count() == 1);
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
    assert!(job["warnings"][0].as_str().unwrap().ends_with(": my.env, vendor/patch"), "{job:#}");
    assert!(sandbox.text(&["apply", "ext-1"]).contains("so it was kept"));
}

#[test]
fn a_result_that_could_not_be_recorded_is_not_stood_in_for_by_an_older_one() {
    let sandbox = project();
    let repair = "[ -e a.ps1 ] || ! echo '$ echo x >a.ps1; echo \"*.ps1 working-tree-encoding=UTF-16\" >.gitattributes'";
    let job = sandbox.json(&["run", "--worktree", "--check", repair, "$ echo wrong >poem"]);
    assert!(job["warnings"][0].as_str().unwrap().contains("could not be recorded"), "{job:#}");
    assert!(sandbox.stderr(&["apply", "--force", "ext-1"], 1).contains("a.ps1"));
    assert_eq!(sandbox.read("project/poem").as_bytes(), POEM);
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
fn a_job_whose_follow_up_was_applied_does_not_pass_for_applied_itself() {
    let sandbox = project();
    work(&sandbox, "$ echo wrong >a");
    sandbox.text(&["resume", "ext-1", "$ echo right >a"]);
    sandbox.text(&["apply", "ext-2"]);
    assert!(sandbox.stderr(&["apply", "ext-1"], 2).contains("ext-2 went on from ext-1"));
    assert!(
        sandbox.text(&["show", "ext-1"]).contains("ext-2 went on from this, and was applied in its place")
    );
    assert_eq!(sandbox.json(&["show", "ext-1"])["worktree"]["appliedFollowUp"], "ext-2");
    assert!(sandbox.json(&["apply", "ext-2"])["worktree"]["appliedFollowUp"].is_null());
    assert_eq!(sandbox.read("project/a"), "right\n");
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
    sandbox.text(&["run", "--cwd", "sub", "x"]);
    assert!(sandbox.stderr(&["diff", "ext-2"], 2).contains("is in no git checkout"));

    let sparse = project();
    sparse.git(&["sparse-checkout", "set", "--no-cone", "/poem"]);
    sparse.git(&["update-index", "--assume-unchanged", "poem"]);
    sparse.write("project/poem", "mine\n");
    let job = work(&sparse, "$ echo * >>poem; echo more >gone; echo new >new");
    assert_eq!(job["worktree"]["files"], json!(["M gone", "A new", "M poem"]));
    sparse.text(&["apply", "ext-1"]);
    let files = ["poem", "gone", "new", "old"].map(|name| sparse.read(&format!("project/{name}")));
    assert_eq!(files, ["mine\npoem\n", "more\n", "new\n", ""]);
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
fn the_verdict_is_about_the_files_as_the_checks_leave_them() {
    let sandbox = project();
    let run =
        |check| sandbox.json(&["run", "--worktree", "--repairs", "0", "--check", check, "$ echo raw >new"]);
    assert_eq!(run("[ $(cat new) = raw ] && echo spoilt >new")["verdict"], "refuted");
    // Some formatters fail whenever they change a file.
    let job = run("[ $(cat new) = neat ] || { echo neat >new; echo >litter; false; }");
    assert_eq!((&job["verdict"], &job["worktree"]["files"]), (&json!("verified"), &json!(["A new"])));
}

#[test]
fn files_that_are_aside_when_the_daemon_dies_are_put_back() {
    let sandbox = project();
    let check = "[ -e own.env ] || [ ! -e ~/hold ] || { mkfifo aside; sleep 600; }";
    let job = sandbox.json(&["run", "--worktree", "--check", check, "$ echo precious >own.env; echo >a"]);
    sandbox.write("user/hold", "");
    let mut checking = sandbox.command(&["check", "ext-1"]).spawn().unwrap();
    eventually("the second run", || place(&job).join("aside").exists().then_some(()));
    checking.kill().and_then(|()| checking.wait()).unwrap();
    signal(sandbox.daemon().unwrap(), "KILL");
    eventually("the daemon's end", || sandbox.daemon().is_none().then_some(()));

    assert_ne!(sandbox.json(&["apply", "ext-1"])["kept"], Value::Null);
    assert_eq!(fs::read_to_string(place(&job).join("own.env")).unwrap(), "precious\n");
}
