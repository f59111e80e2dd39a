//! What the worktree of a job that lands on a branch holds, on the stand-in and the real git.

use std::{collections::BTreeMap, fs, os::unix::fs::MetadataExt, path::PathBuf};

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, eventually};

/// Answers with the name and the text of each file in the worktree, and with each empty directory.
const LIST: &str = r#"$ answer=$(find . -name .git -prune -o -type f -exec grep -H '' {} + -o -type d -empty -print | LC_ALL=C sort | sed s,^./,, | tr '\n' ' ')"#;

fn project(files: &[(&str, &[u8])]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.provide(&["find", "grep", "sort", "touch"]);
    sandbox.check_out(files);
    sandbox
}

#[track_caller]
fn land(sandbox: &Sandbox, task: &str) -> Value {
    let job = sandbox.json(&["run", "--onto", "night", "--check", "true", task]);
    assert_eq!((&job["status"], &job["warnings"]), (&json!("completed"), &json!([])), "{job:#}");
    job
}

/// What a job on the branch finds in its worktree. It must have no diff.
#[track_caller]
fn on_branch(sandbox: &Sandbox) -> String {
    let job = land(sandbox, LIST);
    assert_eq!(job["worktree"]["files"], json!([]));
    job["resultText"].as_str().unwrap().trim().to_owned()
}

/// What a job in an ordinary worktree finds there, before it runs `task`.
#[track_caller]
fn in_worktree(sandbox: &Sandbox, task: &str) -> String {
    let job = sandbox.json(&["run", "--worktree", &format!("{LIST}\n{task}")]);
    sandbox.text(&["discard", job["id"].as_str().unwrap()]);
    job["resultText"].as_str().unwrap().trim().to_owned()
}

fn files_on_branch(sandbox: &Sandbox) -> String {
    sandbox.git(&["ls-tree", "-r", "--name-only", "night"]).trim().replace('\n', " ")
}

fn slot(sandbox: &Sandbox) -> PathBuf {
    land(sandbox, "$ answer=$(pwd -P)")["resultText"].as_str().unwrap().into()
}

#[test]
fn the_worktree_is_the_tip_with_the_ignored_files_whoever_had_it_last() {
    let sandbox = project(&[
        (".gitignore", b"*.env\n"),
        ("edited", b"old\n"),
        ("unwatched", b"old\n"),
        ("deleted", b"old\n"),
        ("sub/gone", b"old\n"),
    ]);
    sandbox.git(&["update-index", "--skip-worktree", "unwatched"]);
    for name in ["edited", "unwatched", "staged", "new/untracked", "my.env"] {
        sandbox.write(&format!("project/{name}"), "own\n");
    }
    sandbox.git(&["add", "staged"]);
    fs::remove_file(sandbox.path("project/deleted")).unwrap();
    let checkout =
        ".gitignore:*.env edited:own my.env:own new/untracked:own staged:own sub/gone:old unwatched:own";

    let first = ".gitignore:*.env deleted:old edited:old my.env:own sub/gone:old unwatched:old";
    assert_eq!(on_branch(&sandbox), first);
    land(&sandbox, "$ rm -r sub; echo new >sub; echo new >unwatched; mkdir empty");
    let tip = ".gitignore:*.env deleted:old edited:old my.env:own sub:new unwatched:new";
    assert_eq!(on_branch(&sandbox), tip);

    let litter = "$ echo bad >edited; echo bad >my.env; echo bad >its.env; mkdir deep; echo bad >deep/left";
    for _ in 0..2 {
        assert_eq!(in_worktree(&sandbox, litter), checkout);
        assert_eq!(on_branch(&sandbox), tip);
    }
    // With its size and time kept, only the stamp shows that `deleted` has changed.
    let task = format!("{litter}; touch -r deleted time; echo bad >deleted; touch -r time deleted");
    let refuted = sandbox.output(&["run", "--onto", "night", "--check", "false", "--repairs", "0", &task]);
    assert_eq!(refuted.status.code(), Some(1));
    sandbox.text(&["discard", "ext-8"]);
    assert_eq!(on_branch(&sandbox), tip);
    assert_eq!(files_on_branch(&sandbox), ".gitignore deleted edited sub unwatched");
}

#[test]
fn the_branchs_own_rules_say_what_is_ignored() {
    let sandbox = project(&[(".gitignore", b"dist/\nvendor/\nnode_modules\n")]);
    for name in ["dist/app", "vendor/pinned", "vendor/other", "node_modules/a", "mine.tmp"] {
        sandbox.write(&format!("project/{name}"), "own\n");
    }
    sandbox.git(&["switch", "--quiet", "--create", "night"]);
    sandbox.write("project/.gitignore", "vendor/\n*.tmp\n");
    sandbox.write("project/vendor/pinned", "new\n");
    sandbox.git(&["add", "--force", ".gitignore", "vendor/pinned"]);
    sandbox.git(&["commit", "--quiet", "-m", "Other rules"]);
    sandbox.git(&["switch", "--quiet", "main"]);
    sandbox.write("project/vendor/pinned", "own\n");

    let tip = ".gitignore:*.tmp .gitignore:vendor/ node_modules/a:own vendor/other:own vendor/pinned:new";
    assert_eq!(on_branch(&sandbox), tip);
    land(&sandbox, "$ mkdir dist; echo new >dist/app; echo newer >vendor/pinned");
    assert_eq!(sandbox.git(&["show", "night:dist/app", "night:vendor/pinned"]), "new\nnewer\n");
    sandbox.json(&["run", "--onto", "night", "$ echo >its.tmp; echo >last"]);
    assert_eq!(files_on_branch(&sandbox), ".gitignore dist/app last vendor/pinned");
}

#[test]
fn only_what_has_changed_since_the_slots_last_use_is_written() {
    let sandbox = project(&[("same", b"old\n"), ("edited", b"old\n"), ("later", b"old\n")]);
    land(&sandbox, "$ echo new >edited; echo new >added");
    let slot = slot(&sandbox);
    let stamps = || -> BTreeMap<_, _> {
        let stamp =
            |name| slot.join(name).metadata().map(|it| (it.ino(), it.ctime(), it.ctime_nsec())).unwrap();
        ["same", "edited", "added"].map(|name| (name, stamp(name))).into()
    };
    let before = stamps();
    sandbox.write("project/same", "own\n");
    land(&sandbox, "$ echo new >later");
    assert_eq!(on_branch(&sandbox), "added:new edited:new later:new same:old");
    assert_eq!(stamps(), before);
}

#[test]
fn changes_are_found_in_directories_that_were_not_listed_again() {
    let sandbox = project(&[("a/b/edited", b"old\n"), ("a/c/kept", b"old\n"), ("a/d/gone", b"old\n")]);
    let slot = slot(&sandbox);
    let age = || slot.join("a").metadata().unwrap().modified().unwrap().elapsed().unwrap_or_default();
    eventually("stamps that can be trusted", || (age().as_millis() > 100).then_some(()));
    let task = "$ echo raw >a/b/edited; echo new >a/c/added; rm a/d/gone";
    sandbox.json(&["run", "--onto", "night", "--check", "echo new >a/b/edited; echo >a/b/litter", task]);
    assert_eq!(on_branch(&sandbox), "a/b/edited:new a/c/added:new a/c/kept:old");
}

#[test]
fn rebased_work_is_checked_on_just_the_new_tip() {
    let sandbox = project(&[("kept", b"old\n"), ("theirs", b"old\n"), ("ours", b"old\n")]);
    sandbox.write("project/untracked", "own\n");
    let check = "echo * $(cat kept)";
    let task = "$ rm ours; echo new >mine; mkfifo $out/go; cat $out/go";
    sandbox.text(&["run", "--detach", "--onto", "night", "--check", check, task]);
    let go = sandbox.path("user/.dsh/workers/a/jobs/ext-1/out/go");
    eventually("the worker", || go.exists().then_some(()));
    sandbox.json(&["run", "--lane", "b", "--onto", "night", "$ rm theirs; echo new >kept; echo new >other"]);
    fs::write(go, "").unwrap();

    let job = sandbox.json(&["wait", "ext-1"]);
    assert_eq!(job["checks"][0]["output"].as_str().unwrap().trim(), "kept mine other new", "{job:#}");
    assert_eq!(job["worktree"]["files"], json!(["A mine", "D ours"]));
    assert_eq!(on_branch(&sandbox), "kept:new mine:new other:new");
}

#[test]
fn a_submodule_is_as_the_user_has_it_and_its_commit_on_the_branch_stays() {
    let sandbox = project(&[("top", b"old\n")]);
    let in_submodule = |args: &[&str]| {
        sandbox.git(&[&["-C", "lib", "-c", "user.name=T", "-c", "user.email=t@localhost"], args].concat())
    };
    sandbox.write("project/lib/code", "old\n");
    for args in [&["init"][..], &["add", "code"], &["commit", "-m", "First"]] {
        in_submodule(args);
    }
    sandbox.commit();
    sandbox.write("project/lib/code", "own\n");
    in_submodule(&["commit", "--all", "-m", "Second"]);

    assert_eq!(on_branch(&sandbox), "lib/code:own top:old");
    assert_eq!(land(&sandbox, "$ echo new >top")["worktree"]["files"], json!(["M top"]));
    assert_eq!(sandbox.git(&["rev-parse", "night:lib"]), sandbox.git(&["rev-parse", "main:lib"]));
}

#[test]
fn a_sparse_checkout_stays_sparse_and_filters_apply() {
    let sandbox = project(&[(".gitattributes", b"*.key filter=rot\n"), ("far/away", b"old\n")]);
    for direction in ["clean", "smudge"] {
        sandbox.git(&["config", &format!("filter.rot.{direction}"), "tr a-z n-za-m"]);
    }
    sandbox.git(&["sparse-checkout", "set", "near"]);
    land(&sandbox, "$ echo secret >a.key");
    assert_eq!(sandbox.git(&["show", "night:a.key"]), "frperg\n");
    assert_eq!(on_branch(&sandbox), ".gitattributes:*.key filter=rot a.key:secret");
    assert_eq!(files_on_branch(&sandbox), ".gitattributes a.key far/away");
}

#[test]
fn what_setup_or_the_users_build_made_is_not_taken_for_the_tip() {
    let sandbox = project(&[(".gitignore", b"*.o\n"), ("lock", b"old\n"), ("source", b"old\n")]);
    sandbox.configure_project(json!({ "setup": "echo more >>lock" }));
    land(&sandbox, "$ echo >a");
    sandbox.write("project/source", "own\n");
    sandbox.write("project/source.o", "own\n");
    let job = land(&sandbox, "$ answer=$(echo $(cat lock source; find source -newer source.o))");
    assert_eq!(job["resultText"], "old more old source");
    assert_eq!(sandbox.git(&["show", "night:lock"]), "old\n");
}

#[test]
fn git_works_in_a_slot_that_is_used_again_however_the_refs_are_stored() {
    for is_reftable in [false, true] {
        let sandbox = project(&[("a", b"old\n")]);
        let mut migrate = std::process::Command::new(sandbox.path("bin/git"));
        migrate.args(["refs", "migrate", "--ref-format=reftable"]).current_dir(sandbox.path("project"));
        // Git before 2.46 cannot do that.
        if is_reftable && !migrate.env_clear().envs(&sandbox.env).output().unwrap().status.success() {
            continue;
        }
        land(&sandbox, "$ echo new >a");
        sandbox.git(&["pack-refs", "--all"]);
        let tip = sandbox.git(&["rev-parse", "night"]);
        let job = land(&sandbox, "$ echo >b; answer=$(echo $(git rev-parse HEAD; git status --short))");
        assert_eq!(job["resultText"], format!("{} ?? b", tip.trim()));
        assert_eq!(files_on_branch(&sandbox), "a b");
        assert_eq!(sandbox.git(&["worktree", "list"]).lines().count(), 1);
    }
}

#[test]
fn a_link_can_take_the_place_of_a_directory() {
    let sandbox = project(&[("old/file", b"1\n"), ("new/file", b"2\n")]);
    land(&sandbox, "$ rm -r old; ln -s new old");
    assert_eq!(files_on_branch(&sandbox), "new/file old");
    assert_eq!(on_branch(&sandbox), "new/file:2");
}

#[test]
fn files_are_written_again_when_the_branch_changes_their_line_endings() {
    let sandbox = project(&[("deep/text", b"line\n")]);
    let has_crlf = || land(&sandbox, "$ answer=$(grep -c 'line.' deep/text)")["resultText"] == "1";
    land(&sandbox, "$ echo 'text eol=crlf' >.gitattributes");
    assert!(has_crlf());
    land(&sandbox, "$ rm .gitattributes");
    assert!(!has_crlf());
}
