//! A second lane reviews a job's work.

use serde_json::json;

use crate::{host::Host, landing::await_file, sandbox::Sandbox, worktrees::project};

/// Has each review run `script`, in place of the task that its packet quotes.
fn reviews_run(sandbox: &Sandbox, script: &str) {
    sandbox.write("threads/every-turn", format!("case $prompt in *'a review of'*) {script}; prompt=;; esac"));
}

#[test]
fn findings_go_back_to_the_authors_thread_and_the_checks_run_again() {
    for place in [&["--worktree"][..], &[]] {
        let sandbox = project();
        let script = r"if [ $(cat text) = final ]; then answer='VERDICT: approve'
            else echo spoiled >text; answer='Finish it:\n$ echo final >text\nVERDICT: changes'; fi";
        reviews_run(&sandbox, &format!("set +e; {script}"));
        let options = ["run", "--lane", "a", "--review", "a", "--check", "[ -s text ]", "$ echo draft >text"];
        let job = sandbox.json(&[&options, place].concat());
        assert_eq!(
            [&job["status"], &job["verdict"], &job["review"]["verdict"]],
            ["completed", "verified", "approve"]
        );
        assert_eq!((&job["attempts"], &job["review"]["jobs"]), (&json!(2), &json!(["ext-2", "ext-3"])));
        assert!(sandbox.prompts(&job).contains("A reviewer asks for changes"));
        assert_eq!(sandbox.text(&["logs", "ext-1"]).matches("tool    check").count(), 2);

        let reviews = ["ext-2", "ext-3"].map(|id| sandbox.json(&["show", id]));
        assert_eq!([&reviews[0]["authority"], &reviews[0]["reviewOf"]], ["read-only", "ext-1"]);
        assert!(sandbox.prompts(&reviews[0]).contains("+draft"), "it is shown the diff");
        let threads = [&job, &reviews[0], &reviews[1]].map(|job| job["sessionId"].as_str().unwrap());
        assert!(threads[0] != threads[1] && threads[1] != threads[2], "{threads:?}");
        if place.is_empty() {
            assert_eq!(sandbox.json(&["run", "--lane", "a", "next"])["sessionId"], threads[0]);
        } else {
            sandbox.text(&["apply", "ext-1"]);
        }
        assert_eq!(sandbox.read("project/text"), "final\n");
    }
}

#[test]
fn work_that_is_not_approved_does_not_land_and_its_rounds_are_bounded() {
    for (script, verdict, attempts) in [
        ("answer='VERDICT: changes'", "changes", 3),
        ("answer='It looks fine to me.'", "none", 1),
        (r#"echo '{"error": "broken"}'; exit 1"#, "none", 1),
    ] {
        let sandbox = project();
        reviews_run(&sandbox, script);
        let complaint = sandbox.stderr(&["run", "--review", "b", "--onto", "night", "$ echo >new"], 1);
        assert!(complaint.contains("It has not succeeded: its review"), "{complaint}");
        let job = sandbox.json(&["show", "ext-1"]);
        assert_eq!((&job["review"]["verdict"], &job["attempts"]), (&json!(verdict), &json!(attempts)));
        assert_eq!(sandbox.git(&["branch", "--list", "night"]), "");

        reviews_run(&sandbox, "answer='VERDICT: approve'");
        let mended = sandbox.json(&["resume", "ext-1", "Go on."]);
        assert_eq!([&mended["review"]["verdict"], &mended["worktree"]["state"]], ["approve", "landed"]);
    }
}

#[test]
fn work_that_is_changed_after_its_checks_and_then_cut_short_is_not_verified() {
    let sandbox = project();
    reviews_run(&sandbox, r#"answer='More:\n$ rm new; exit 1\nVERDICT: changes'"#);
    let job = sandbox.json(&["run", "--worktree", "--review", "b", "--check", "[ -e new ]", "$ echo >new"]);
    assert_eq!([&job["status"], &job["verdict"]], ["failed", "stale"]);
}

#[test]
fn refuted_work_is_not_reviewed() {
    let sandbox = project();
    let job = sandbox.json(&["run", "--review", "b", "--check", "false", "--repairs", "0", "work"]);
    assert_eq!((&job["verdict"], &job["review"]["jobs"]), (&json!("refuted"), &json!([])));
}

#[test]
fn the_next_job_in_place_waits_for_the_review_and_a_cancelled_job_takes_its_review_along() {
    let sandbox = project();
    reviews_run(&sandbox, &await_file(&sandbox, "never"));
    let author = sandbox.detach_with(&["--lane", "a", "--review", "b"], "$ echo >new");
    let review = sandbox.job_once(&author, |job| job["waitsFor"].is_string())["waitsFor"].clone();
    let next = sandbox.detach("a", "next");
    assert_eq!(sandbox.json(&["show", &next])["status"], "queued");

    assert_eq!(sandbox.json(&["cancel", &author])["status"], "canceled");
    assert_eq!(sandbox.json(&["wait", review.as_str().unwrap()])["status"], "canceled");
    assert_eq!(sandbox.json(&["wait", &next])["status"], "completed");
}

#[test]
fn a_model_that_chooses_another_reviewer_does_not_settle_the_task() {
    let sandbox = project();
    reviews_run(&sandbox, "answer='No verdict.'");
    sandbox.stderr(&["run", "--lane", "a", "--review", "b", "work"], 1);
    let later = sandbox.detach_with(&["--after", "ext-1"], "later");
    reviews_run(&sandbox, "answer='VERDICT: approve'");
    let mut host =
        Host::attach(&sandbox.path("home"), "session", &sandbox.path("project"), &sandbox.env).unwrap();
    for (reviewer, status) in [("a", "queued"), ("b", "completed")] {
        let args =
            json!({ "job_id": "ext-1", "instruction": "Go on.", "review": reviewer, "foreground": true });
        let reply = host.tool("resume_external_job", reviewer, args).unwrap().to_string();
        assert!(reply.contains("Review: approved"), "{reply}");
        assert_eq!(sandbox.json(&["wait", &later])["status"], status);
    }
}
