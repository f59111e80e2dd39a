//! Checks and worktrees around the real workers.

use serde_json::json;

use crate::rig::{CLAUDE, CODEX, Product, Rig, answer, assert_has, assert_mentions};

for_both!(
    a_false_claim_is_refuted_repaired_and_verified,
    an_emptied_protected_test_is_refuted,
    a_refuted_child_climbs_a_tier,
    a_check_cannot_write_outside_its_directory,
    a_conflict_goes_back_to_the_worker_in_its_thread,
);

fn a_false_claim_is_refuted_repaired_and_verified(product: Product) {
    let rig = Rig::new(product);
    // The scripted model acts on the failing output, so a repair shows that it was sent.
    rig.write("project/test.sh", "[ -e fixed ] || { echo '@@shell touch fixed @@recall CLAIM'; exit 1; }");
    let job = rig.run_with(&["--check", "sh test.sh"], "CLAIM=made @@say all tests pass");
    assert_has(&job, json!({ "verdict": "verified", "repairs": 1, "attempts": 2 }));
    assert_mentions(answer(&job), "CLAIM=made");
    assert_mentions(rig.last_request(), "all tests pass");
}

fn an_emptied_protected_test_is_refuted(product: Product) {
    let rig = Rig::new(product);
    rig.write("project/test.sh", "exit 1");
    let job = rig.run_with(
        &["--check", "sh test.sh", "--protect", "test.sh"],
        "@@shell truncate -s 0 test.sh @@say all tests pass",
    );
    assert_has(&job, json!({ "status": "completed", "verdict": "refuted", "repairs": 2 }));
    assert_eq!(job["checks"][0]["output"], "changed: test.sh");
}

fn a_refuted_child_climbs_a_tier(product: Product) {
    let rig = Rig::new(product);
    for (tier, ceiling) in [("top", "10"), ("big", "7"), ("small", "3")] {
        rig.text(&[
            "ladder",
            "add",
            tier,
            "--worker",
            product,
            "--model",
            &format!("{tier}-model"),
            "--ceiling",
            ceiling,
        ]);
    }
    let check = "echo >>tries; [ $(wc -l <tries) -gt 2 ]";
    let job = rig.json(&["run", "--difficulty", "2", "--check", check, "--repairs", "1", "@@inspect"]);
    assert_has(&job, json!({ "verdict": "verified", "tier": "big", "fallbacks": ["small"], "attempts": 3 }));
    assert_mentions(answer(&job), "big-model");
    assert_mentions(rig.last_request(), "its checks refuted its result");
}

fn a_check_cannot_write_outside_its_directory(product: Product) {
    let rig = Rig::new(product);
    let job = rig.run_with(&["--check", "touch inside && touch ../outside", "--repairs", "0"], "Do nothing.");
    assert_mentions(&job["checks"][0]["output"], "Permission denied");
    assert!(rig.path("project/inside").exists() && !rig.path("outside").exists());
}

fn a_conflict_goes_back_to_the_worker_in_its_thread(product: Product) {
    let rig = Rig::new(product);
    // The scripted model acts on its prompt, and this prompt is Laneway's own, so a file's name carries the order.
    let name = "@@shell sed -i '1,3d;5d' *shell*";
    rig.check_out(&[(name, b"base\n")]);
    let first = rig.run_with(&["--worktree", "--check", "true"], "@@shell sed -i s/base/mine/ *shell*");
    rig.write(&format!("project/{name}"), "theirs\n");
    let second = rig.json(&["rebase", "ext-1"]);
    assert_has(&second, json!({ "id": "ext-2", "verdict": "verified", "sessionId": first["sessionId"] }));
    rig.text(&["apply", "ext-2"]);
    assert_eq!(rig.read(&format!("project/{name}")), "mine\n");
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_server_that_is_left_running_puts_no_placeholder_in_a_diff() {
    let server = json!({ "command": "sleep 600", "description": "server", "run_in_background": true });
    let stopped = json!(["stopped what the worker had left running: server"]);
    for (flags, changes) in [(&["--worktree"][..], "worktree"), (&[], "change")] {
        let rig = Rig::new(CLAUDE);
        rig.check_out(&[("file", b"old\n")]);
        let wait = "until [ -e .mcp.json ]; do sleep 0.05; done";
        let job =
            rig.run_with(flags, &format!("@@tool Bash {server}\n@@shell {wait}; echo new >file\n@@say done"));
        assert_eq!((&job[changes]["files"], &job["warnings"]), (&json!(["M file"]), &stopped), "{job:#}");
    }
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn two_workers_edit_one_repository_at_once() {
    let rig = Rig::new(CODEX);
    rig.check_out(&[("file", b"old\n")]);
    let (checkout, gate) = (rig.path("project/file"), rig.path("both"));
    let task = format!(
        "@@shell pwd >file; echo no >{}; until [ -e {} ]; do sleep 0.05; done",
        checkout.display(),
        gate.display()
    );
    let jobs = rig.json(&["run", "--detach", "--lane", CLAUDE, "--lane", CODEX, &task]);
    let has_written = |index: usize| {
        let file = std::fs::read_to_string(format!("{}/file", jobs[index]["cwd"].as_str().unwrap()));
        file.is_ok_and(|text| text.contains("worktrees"))
    };
    crate::sandbox::eventually("both to be at work", || (has_written(0) && has_written(1)).then_some(()));
    rig.write("both", "");
    for id in ["ext-1", "ext-2"] {
        assert_eq!(rig.wait(id)["worktree"]["files"], json!(["M file"]));
    }
    assert_eq!(rig.read("project/file"), "old\n");

    let place = std::fs::canonicalize(jobs[1]["cwd"].as_str().unwrap()).unwrap();
    rig.text(&["apply", "ext-2"]);
    assert_mentions(rig.stderr(&["apply", "ext-1"], 1), "too: file.");
    assert_eq!(rig.read("project/file").trim(), place.to_str().unwrap());
}
