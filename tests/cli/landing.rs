//! Work that lands on a branch, through that branch's merge queue.

use std::fs;

use serde_json::{Value, json};

use crate::{
    host::Host,
    sandbox::{Sandbox, eventually},
    worktrees::{place, project},
};

/// A command that waits until the test has written `threads/<name>`.
pub fn await_file(sandbox: &Sandbox, name: &str) -> String {
    format!("until [ -e {} ]; do sleep 0.02; done", sandbox.path("threads").join(name).display())
}

/// Starts a job for `night` whose worker runs `work` once the test has written `threads/<gate>`.
fn begin(sandbox: &Sandbox, gate: &str, options: &[&str], work: &str) -> String {
    let task = format!("Do {gate}\n$ {}; {work}", await_file(sandbox, gate));
    let id = sandbox.detach_with(&[&["--lane", "a", "--onto", "night"], options].concat(), &task);
    sandbox.job_once(&id, |job| job["pid"].is_u64());
    id
}

fn finish(sandbox: &Sandbox, gate: &str, id: &str) -> Value {
    sandbox.write(&format!("threads/{gate}"), "");
    sandbox.json(&["wait", id])
}

fn tip(sandbox: &Sandbox) -> String {
    sandbox.git(&["rev-parse", "night"]).trim().to_owned()
}

/// Commits an empty file to `night` as its user would, in a checkout of their own.
fn commit_as_user(sandbox: &Sandbox, name: &str) {
    let place = sandbox.path("own").display().to_string();
    sandbox.git(&["worktree", "add", "--quiet", &place, "night"]);
    sandbox.write(&format!("own/{name}"), "");
    sandbox.git(&["-C", &place, "add", "."]);
    sandbox.git(&["-C", &place, "commit", "--quiet", "-m", name]);
    sandbox.git(&["worktree", "remove", &place]);
}

#[test]
fn work_becomes_one_commit_of_the_users_and_the_checkout_is_left_alone() {
    let sandbox = project();
    sandbox.write("project/poem", "uncommitted");
    sandbox.write("project/untracked", "");
    let before = (sandbox.checkout(), sandbox.git(&["status", "--porcelain", "--branch"]));
    let task = "Add a file\n\n$ echo new >new; rm gone";
    let job = sandbox.json(&["run", "--onto", "night", "--check", "[ ! -e untracked ]", task]);
    assert_eq!(
        [&job["verdict"], &job["landed"], &job["worktree"]["state"]],
        ["verified", &tip(&sandbox), "landed"]
    );
    assert_eq!(
        sandbox.git(&["show", "--name-status", "--format=%an %ce%n%B", "night"]),
        format!("Test test@localhost\n{task}\n\nLaneway-Job: ext-1\n\n\nD\tgone\nA\tnew\n")
    );
    assert_eq!(sandbox.git(&["rev-parse", "night^"]), sandbox.git(&["rev-parse", "main"]));
    assert_eq!((sandbox.checkout(), sandbox.git(&["status", "--porcelain", "--branch"])), before);
    assert_eq!(sandbox.git(&["for-each-ref", "refs/laneway"]), "");
    assert!(sandbox.stderr(&["apply", "ext-1"], 2).contains("landed on its branch"));

    // A follow-up starts from the tip, and one that changes nothing needs no commit.
    let next = sandbox.json(&["resume", "ext-1", "$ answer=$(cat new)"]);
    assert_eq!(
        [&next["resultText"], &next["landed"], &next["shortfall"]],
        [&json!("new"), &json!(null), &json!(null)]
    );
    sandbox.text(&["resume", "ext-2", "More\n$ echo >more"]);
    assert_eq!(sandbox.commits_on("night"), ["Add a file", "More"]);
}

#[test]
fn a_lane_runs_worktrees_side_by_side_and_the_later_is_checked_again_on_the_earlier() {
    let sandbox = project();
    let jobs =
        ["one", "two"].map(|name| begin(&sandbox, name, &["--check", "echo *"], &format!("echo >{name}")));
    assert_eq!(sandbox.json(&["lanes"])[0]["state"], "busy");
    finish(&sandbox, "two", &jobs[1]);
    commit_as_user(&sandbox, "mine");
    let job = finish(&sandbox, "one", &jobs[0]);
    let seen = job["checks"][0]["output"].as_str().unwrap();
    assert!(
        ["one", "two", "mine"].iter().all(|name| seen.split_whitespace().any(|it| it == *name)),
        "{seen}"
    );
    assert_eq!((&job["attempts"], &job["worktree"]["files"]), (&json!(1), &json!(["A one"])));
    assert_eq!(sandbox.commits_on("night"), ["Do two", "mine", "Do one"]);
    assert_eq!(sandbox.json(&["stats"]).to_string().matches(r#""completed":2"#).count(), 1);
}

#[test]
fn a_conflict_goes_back_to_its_author() {
    let sandbox = project();
    sandbox.write("threads/every-turn", "case $prompt in *'in conflict'*) sed -i '/^[<=>]/d' list;; esac");
    let jobs = ["one", "two"].map(|name| begin(&sandbox, name, &[], &format!("echo {name} >list")));
    finish(&sandbox, "one", &jobs[0]);
    let job = finish(&sandbox, "two", &jobs[1]);
    assert_eq!((&job["attempts"], &job["landed"]), (&json!(2), &json!(tip(&sandbox))), "{job:#}");
    assert!(sandbox.prompts(&job).contains("```\nlist\n```"));
    assert_eq!(sandbox.git(&["show", "night:list"]), "one\ntwo\n");
}

#[test]
fn conflict_markers_never_land() {
    let sandbox = project();
    let jobs = ["one", "two"].map(|name| begin(&sandbox, name, &[], &format!("echo {name} >list")));
    finish(&sandbox, "one", &jobs[0]);
    assert_eq!(finish(&sandbox, "two", &jobs[1])["verdict"], "refuted");
    assert_eq!(sandbox.commits_on("night"), ["Do one"]);
}

#[test]
fn work_that_passes_alone_and_fails_on_the_branch_does_not_land_until_it_is_mended() {
    let sandbox = project();
    let check = ["--check", "[ ! -e one ] || [ ! -e two ] || [ -e both ]", "--repairs", "1"];
    let jobs = ["one", "two"].map(|name| begin(&sandbox, name, &check, &format!("echo >{name}")));
    finish(&sandbox, "one", &jobs[0]);
    let job = finish(&sandbox, "two", &jobs[1]);
    assert_eq!(
        [&job["verdict"], &job["attempts"], &job["landed"]],
        [&json!("refuted"), &json!(2), &json!(null)]
    );
    assert!(sandbox.prompts(&job).contains("## The branch has moved"));

    let mended = sandbox.json(&["resume", &jobs[1], "$ echo >both"]);
    assert_eq!(mended["worktree"]["files"], json!(["A both", "A two"]));
    assert_eq!(sandbox.commits_on("night"), ["Do one", "Do two"]);
    let earlier = sandbox.job_once(&jobs[1], |job| job["worktree"]["state"] == "landed");
    assert_eq!((&earlier["worktree"]["appliedFollowUp"], &earlier["landed"]), (&mended["id"], &json!(null)));
}

#[test]
fn a_commit_that_the_user_makes_during_the_checks_is_kept_and_checked_with() {
    let sandbox = project();
    let check = format!("if [ -e first ]; then {}; fi; echo *", await_file(&sandbox, "checked"));
    sandbox.git(&["branch", "night"]);
    let id = begin(&sandbox, "one", &["--check", &check], "echo >one");
    commit_as_user(&sandbox, "first");
    sandbox.write("threads/one", "");
    sandbox.job_once(&id, |job| job["verdict"] == "stale");
    commit_as_user(&sandbox, "second");
    let job = finish(&sandbox, "checked", &id);
    assert!(job["checks"][0]["output"].as_str().unwrap().contains("second"), "{job:#}");
    assert_eq!(sandbox.commits_on("night"), ["first", "second", "Do one"]);
}

#[test]
fn a_job_that_is_cancelled_in_the_merge_queue_does_not_land_and_holds_up_no_other() {
    let sandbox = project();
    let check = format!("[ ! -e two ] || {}", await_file(&sandbox, "never"));
    let slow = begin(&sandbox, "one", &["--check", &check], "echo >one");
    sandbox.text(&["run", "--onto", "night", "Two\n$ echo >two"]);
    sandbox.write("threads/one", "");
    sandbox.job_once(&slow, |job| job["verdict"] == "stale");
    assert!(sandbox.stderr(&["resume", &slow, "more"], 2).contains("still to be reviewed or landed"));
    assert_eq!(sandbox.json(&["cancel", &slow])["status"], "canceled");
    sandbox.text(&["run", "--onto", "night", "Three\n$ echo >three"]);
    assert_eq!(sandbox.commits_on("night"), ["Two", "Three"]);
    let is_checking = || sandbox.processes().iter().any(|(_, command)| command.contains("never"));
    eventually("its check to end", || (!is_checking()).then_some(()));
}

#[test]
fn a_branch_that_is_checked_out_is_never_moved() {
    let sandbox = project();
    assert!(sandbox.stderr(&["run", "--onto", "main", "work"], 2).contains("`main` is checked out in"));
    let id = begin(&sandbox, "one", &[], "echo >one");
    sandbox.git(&["switch", "--quiet", "--create", "night"]);
    let job = finish(&sandbox, "one", &id);
    assert_eq!([&job["status"], &job["failureKind"]], ["blocked", "cannot-land"]);
    assert_eq!((&job["ended"], sandbox.commits_on("night").len()), (&json!(false), 0));

    sandbox.git(&["switch", "--quiet", "main"]);
    let job = sandbox.json(&["wait", &id]);
    assert_eq!((&job["landed"], &job["attempts"]), (&json!(tip(&sandbox)), &json!(1)));
}

#[test]
fn a_branch_that_was_deleted_does_not_come_back_without_its_commits() {
    let sandbox = project();
    let first = begin(&sandbox, "one", &[], "echo >one");
    let options = ["--onto", "night", "--after", &first];
    let second =
        sandbox.detach_with(&options, &format!("Do two\n$ {}; echo >two", await_file(&sandbox, "two")));
    finish(&sandbox, "one", &first);
    sandbox.job_once(&second, |job| job["pid"].is_u64());
    sandbox.git(&["branch", "--move", "night", "kept"]);
    assert!(finish(&sandbox, "two", &second)["lastError"].as_str().unwrap().contains("has been deleted"));
    sandbox.git(&["branch", "night", "kept"]);
    sandbox.text(&["wait", &second]);
    assert_eq!(sandbox.commits_on("night"), ["Do one", "Do two"]);
}

#[test]
fn a_branch_that_is_being_rebased_is_not_moved() {
    let sandbox = project();
    sandbox.text(&["run", "--onto", "night", "First\n$ echo >first"]);
    let id = begin(&sandbox, "one", &[], "echo >one");
    sandbox.git(&["-c", "sequence.editor=sed -i s/^pick/edit/", "rebase", "--interactive", "main", "night"]);
    assert_eq!(finish(&sandbox, "one", &id)["failureKind"], "cannot-land");
    sandbox.git(&["rebase", "--abort"]);
    sandbox.git(&["switch", "--quiet", "main"]);
    sandbox.text(&["wait", &id]);
    assert_eq!(sandbox.commits_on("night"), ["First", "Do one"]);
}

#[test]
fn a_setup_that_fails_on_the_merged_work_ends_the_job() {
    let sandbox = project();
    sandbox.configure_project(json!({ "setup": "[ ! -e one ] || [ ! -e two ]" }));
    let jobs =
        ["one", "two"].map(|name| begin(&sandbox, name, &["--check", "true"], &format!("echo >{name}")));
    finish(&sandbox, "one", &jobs[0]);
    let job = finish(&sandbox, "two", &jobs[1]);
    assert_eq!((&job["failureKind"], &job["ended"]), (&json!("setup"), &json!(true)));
}

#[test]
fn what_killed_checks_have_left_in_the_worktree_does_not_land() {
    let sandbox = project();
    let check = format!("[ ! -e two ] || {{ echo >report; {}; }}", await_file(&sandbox, "checked"));
    let id = begin(&sandbox, "one", &["--check", &check], "echo >one");
    sandbox.text(&["run", "--onto", "night", "Two\n$ echo >two"]);
    sandbox.write("threads/one", "");
    let report = place(&sandbox.json(&["show", &id])).join("report");
    eventually("the check to begin", || report.exists().then_some(()));
    sandbox.kill_everything();
    assert_eq!(finish(&sandbox, "checked", &id)["worktree"]["files"], json!(["A one"]));
}

#[test]
fn what_could_never_land_is_refused_before_any_turn() {
    let sandbox = project();
    sandbox.git(&["branch", "team/one"]);
    for (options, cause) in [
        (&["--onto", "a..b"][..], "git allows no branch called"),
        (&["--onto", "team"], "refs/heads/team/one is in the way"),
        (&["--onto", "team/one/two"], "refs/heads/team/one is in the way"),
        (&["--onto", "night", "--authority", "read-only"], "nothing to land"),
        (&["--onto", "night", "--lane", "a", "--lane", "b"], "cannot land on a branch"),
        (&["--onto", "night", "--cwd", "/"], "is in no git checkout"),
        (&["--review", "nobody"], "there is no lane `nobody`"),
    ] {
        let complaint = sandbox.stderr(&[&["run", "work"], options].concat(), 2);
        assert!(complaint.contains(cause), "{options:?}: {complaint}");
    }
    sandbox.git(&["config", "--unset", "user.email"]);
    sandbox.git(&["config", "user.useConfigOnly", "true"]);
    assert!(sandbox.stderr(&["run", "--onto", "night", "work"], 2).contains("git config user.email"));
    assert_eq!(sandbox.json(&["jobs"]), json!([]));
}

#[test]
fn a_session_cannot_land_on_a_checkout_that_is_wider_than_its_workspace() {
    let sandbox = project();
    fs::create_dir(sandbox.path("project/part")).unwrap();
    sandbox.text(&["daemon", "start"]);
    let mut host =
        Host::attach(&sandbox.path("home"), "session", &sandbox.path("project/part"), &sandbox.env).unwrap();
    let reply = host.tool("delegate_stand_in", "1", json!({ "task": "work", "cwd": ".", "onto": "night" }));
    let reply = format!("{reply:?}");
    assert!(reply.contains("outside this session's workspace"), "{reply}");
}

#[test]
fn a_routed_job_is_reviewed_and_lands() {
    let sandbox = project();
    sandbox.text(&["ladder", "add", "only", "--worker", "stand-in", "--ceiling", "10"]);
    let task = "Routed\n$ case $prompt in *'a review'' of'*) answer='VERDICT: approve';; *) echo >new;; esac";
    let job = sandbox.json(&["run", "--difficulty", "3", "--review", "b", "--onto", "night", task]);
    assert_eq!(
        [&job["tier"], &job["review"]["verdict"], &job["landed"]],
        ["only", "approve", &tip(&sandbox)]
    );
}

#[test]
fn a_daemon_that_dies_around_the_move_of_the_branch_lands_the_job_once() {
    // Git has moved the branch, or holds its lock, when the daemon is killed.
    let lock = r#"for to; do case $to in ????????????????????????????????????????) break;; esac; done
        echo $to >$GIT_DIR/refs/heads/night.lock"#;
    for before_death in [r#"git "$@""#, lock] {
        let sandbox = project();
        let id = begin(&sandbox, "one", &[], "echo >one");
        let hook = format!(
            "case $* in *update-ref*refs/heads/night*) rm $before; {before_death}\necho >$GIT_DIR/reached; exec sleep 600;; esac"
        );
        sandbox.write("project/.git/before", hook);
        sandbox.write("threads/one", "");
        eventually("the move", || sandbox.path("project/.git/reached").exists().then_some(()));
        sandbox.kill_everything();
        assert_eq!(sandbox.json(&["wait", &id])["landed"], tip(&sandbox));
        assert_eq!(sandbox.commits_on("night"), ["Do one"]);
    }
}

#[test]
fn new_rules_of_the_branch_neither_add_files_to_work_nor_drop_any() {
    let sandbox = project();
    sandbox.text(&["run", "--onto", "night", "Ignore\n$ echo built >.gitignore"]);
    let id = begin(&sandbox, "one", &["--check", "true"], "echo >built; echo >seed.log");
    sandbox.text(&["run", "--onto", "night", "Ignore others\n$ echo '*.log' >.gitignore"]);
    assert_eq!(finish(&sandbox, "one", &id)["verdict"], "verified");
    assert_eq!(sandbox.git(&["show", "--name-status", "--format=", "night"]), "A\tseed.log\n");
}

#[test]
fn a_branch_that_was_there_at_submission_is_not_made_again() {
    let sandbox = project();
    sandbox.text(&["run", "--onto", "night", "Unwanted\n$ echo >unwanted"]);
    let id = begin(&sandbox, "one", &[], "echo >one");
    sandbox.git(&["branch", "--delete", "--force", "night"]);
    assert!(finish(&sandbox, "one", &id)["lastError"].as_str().unwrap().contains("has been deleted"));
    assert_eq!(sandbox.git(&["branch", "--list", "night"]), "");
}

#[test]
fn work_whose_check_could_not_run_can_be_checked_again_and_then_lands() {
    let sandbox = project();
    let job = sandbox.json(&["run", "--onto", "night", "--check", "touch -c poem", "Add\n$ echo >new"]);
    assert_eq!(job["failureKind"], "cannot-check");
    sandbox.provide(&["touch"]);
    assert_eq!(sandbox.json(&["check", "ext-1"])["verdict"], "verified");
    sandbox.text(&["resume", "ext-1", "Go on."]);
    assert_eq!(sandbox.commits_on("night"), ["Add"]);
}
