//! Jobs that have ended, and what they leave behind: threads, worktrees and marks on tiers.

use serde_json::json;

use crate::home::{Home, task};

#[test]
#[ignore = "needs an earlier release; run scripts/upgrade"]
fn jobs_that_ended_in_every_way_are_followed_up_in_their_threads() {
    let home = Home::old(json!({}));
    home.sandbox.write("project/notes", "An attachment.");
    // The store keeps a long text apart from its job's record.
    let long = task("long", "echo >$out/artifact; answer=$(head -c 100000 /dev/zero | tr '\\0' x)");
    let options = ["--file", "notes", "--accept", "Long.", "--effort", "high", "--timeout", "1h"];
    home.expect(&[&["run", &long], &options[..]].concat(), json!({ "status": "completed" }));
    home.expect(&["resume", "ext-1", "More."], json!({ "parentJobId": "ext-1" }));
    home.expect(&["run", "--new-session", "$ echo broken >&2; exit 3"], json!({ "status": "failed" }));
    home.expect(&["run", "--check", "true", "--protect", "notes", "x"], json!({ "verdict": "verified" }));
    let refuted = ["run", "--check", "cat fixed", "--repairs", "1", "x"];
    home.expect(&refuted, json!({ "verdict": "refuted", "repairs": 1 }));
    home.text(&["run", "--detach", "--lane", "b", &task("canceled", "sleep 600")]);
    home.until_begun("ext-6");
    home.text(&["cancel", "ext-6"]);
    home.expect(&["wait", "ext-6"], json!({ "status": "canceled" }));
    home.expect(&["run", "--lane", "b", "--timeout", "2s", "$ sleep 600"], json!({ "status": "retryable" }));
    // The follow-up's worker gets this task again, so it fails only once.
    let signed_out = r#"$ mkdir once && echo '{"error": "not logged in"}' && exit 1"#;
    home.expect(&["run", "--lane", "b", signed_out], json!({ "status": "blocked" }));

    home.upgrade();
    // The lane goes on in the thread that replaced its first one, and ids go on from the highest.
    let thread = &home.json(&["show", "ext-3"])["sessionId"];
    home.expect(&["run", "--lane", "a", "x"], json!({ "id": "ext-9", "sessionId": thread }));
    for parent in (1..=8).map(|number| format!("ext-{number}")) {
        let thread = &home.json(&["show", &parent])["sessionId"];
        let verdict = if parent == "ext-5" { json!({ "verdict": "verified" }) } else { json!({}) };
        let fields = json!({ "resultText": "ok", "parentJobId": parent, "sessionId": thread });
        let job = home.expect(&["resume", &parent, "$ echo >fixed"], fields);
        home.expect(&["show", job["id"].as_str().unwrap()], verdict);
    }
    assert_eq!(home.runs(), ["long", "canceled"]);
}

#[test]
#[ignore = "needs an earlier release; run scripts/upgrade"]
fn worktrees_are_diffed_applied_and_followed_up() {
    let home = Home::old(json!({}));
    home.sandbox.check_out(&[("kept", b"committed\n")]);
    home.sandbox.write("project/kept", "uncommitted\n");
    let write = |file: &str| format!("$ echo {file} >{file}");
    for file in ["open", "applied", "discarded", "first", "continued"] {
        home.text(&["run", "--worktree", "--check", "true", &write(file)]);
    }
    home.text(&["resume", "ext-4", &write("second")]);
    home.text(&["run", "--lane", "b", "--lane", "c", &write("opinion")]);
    home.expect(&["show", "ext-7"], json!({ "group": ["ext-7", "ext-8"] }));
    home.text(&["apply", "ext-2"]);
    home.text(&["discard", "ext-3"]);
    let diffs = || (1..=8).map(|number| home.text(&["diff", &format!("ext-{number}")])).collect::<Vec<_>>();
    let before = diffs();

    home.upgrade();
    assert_eq!(diffs(), before);
    // A follow-up shares an open worktree, and gets a new one after `apply` or `discard`.
    for (parent, file, files) in [
        ("ext-5", "later", json!(["A continued", "A later"])),
        ("ext-2", "after-apply", json!(["A after-apply"])),
        ("ext-3", "after-discard", json!(["A after-discard"])),
    ] {
        let thread = &home.json(&["show", parent])["sessionId"];
        home.expect(
            &["resume", parent, &write(file)],
            json!({ "sessionId": thread, "worktree": { "files": files } }),
        );
    }
    for job in ["ext-1", "ext-6", "ext-7", "ext-9", "ext-10", "ext-11"] {
        home.text(&["apply", job]);
        home.expect(&["show", job], json!({ "worktree": { "state": "applied" } }));
    }
    home.text(&["discard", "ext-8"]);

    let files: Vec<_> = home.sandbox.checkout().into_keys().collect();
    let expected = "after-apply after-discard applied continued first kept later open opinion second";
    assert_eq!(files.join(" "), expected);
    assert_eq!(home.sandbox.read("project/kept"), "uncommitted\n");
    assert_eq!(home.sandbox.git(&["worktree", "list"]).lines().count(), 1);
    assert_eq!(home.sandbox.git(&["for-each-ref", "refs/laneway"]), "");
}

#[test]
#[ignore = "needs an earlier release; run scripts/upgrade"]
fn a_job_in_place_is_undone_if_its_release_recorded_the_change() {
    let home = Home::old(json!({}));
    home.sandbox.check_out(&[("poem", b"one\n")]);
    let is_recorded = home.json(&["run", "$ echo two >>poem"])["change"].is_object();

    home.upgrade();
    home.expect(&["resume", "ext-1", "$ echo >later"], json!({ "change": { "files": ["A later"] } }));
    home.text(&["undo", "ext-2"]);
    if is_recorded {
        assert!(home.text(&["diff", "ext-1"]).contains("\n one\n+two\n"));
        home.text(&["undo", "ext-1"]);
        assert_eq!(home.sandbox.git(&["status", "--porcelain"]), "");
    } else {
        // 0.1.0 recorded no change, so there is nothing to take back.
        assert_eq!(home.output(&["undo", "ext-1"]).status.code(), Some(2));
        assert_eq!(home.sandbox.git(&["status", "--porcelain"]), " M poem\n");
    }
}

#[test]
#[ignore = "needs an earlier release; run scripts/upgrade"]
fn a_routed_job_keeps_its_tier_and_failed_tiers_stay_out() {
    let tiers =
        ["broken", "limited", "sound"].map(|id| json!({ "id": id, "worker": "stand-in", "model": id }));
    let home = Home::old(json!({ "supa": { "ladder": tiers, "tierAttempts": 1 } }));
    let fail_twice = r#"$ mkdir one && exit 1; mkdir two && echo '{"error": "rate limit"}' && exit 1"#;
    let routed = home.expect(&["run", "--difficulty", "10", fail_twice], json!({ "tier": "sound" }));
    home.expect(&["ladder"], json!([{ "state": "marked" }, { "state": "cooling" }, { "state": "usable" }]));

    home.upgrade();
    let fields = json!({ "resultText": "ok", "tier": "sound", "sessionId": routed["sessionId"] });
    home.expect(&["resume", "ext-1", "More."], fields);
    home.expect(&["run", "--difficulty", "10", "x"], json!({ "tier": "sound", "fallbacks": [] }));
    home.text(&["ladder", "retry", "broken"]);
    home.expect(&["run", "--difficulty", "10", "x"], json!({ "resultText": "ok", "tier": "broken" }));
}
