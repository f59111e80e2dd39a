//! Outages with work between them, and a sandbox that does not come up.

use serde_json::json;

use crate::rig::{CLAUDE, Product, Rig, assert_has, assert_mentions};

for_both!(real_work_between_outages_keeps_a_job_going);

fn real_work_between_outages_keeps_a_job_going(product: Product) {
    let rig = Rig::new(product);
    rig.shorten_retries();
    // Each attempt takes one step and then meets an outage, until the fifth step ends the script.
    let cues = rig.agents.root.join("cues.json");
    let step = format!("echo >> steps; [ $(wc -l < steps) -lt 5 ] || rm {}", cues.display());
    let script = format!("@@usage 100 2000 @@shell {step} @@fail 429 @@afterwards");
    rig.agents.set_cues(&json!({ "# Task packet": script }).to_string());
    let job = rig.run_with(&["--authority", "full"], "Take five steps.");
    assert_has(&job, json!({ "status": "completed", "attempts": 5 }));
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_job_is_not_completed_by_a_claude_code_whose_sandbox_did_not_come_up() {
    let mut rig = Rig::new(CLAUDE);
    // Its sandbox has a socket there, whose path would be too long. On a busy machine it gives up on that socket too.
    let temporary = rig.agents.directory(&"t".repeat(100));
    rig.sandbox.env.insert("TMPDIR".into(), temporary.display().to_string());
    // The empty phrase is in every prompt, so that the model tries again when it is resumed.
    rig.agents.set_cues(&json!({ "": "@@shell touch made" }).to_string());
    let job = rig.run("Make a file.");
    assert_has(&job, json!({ "status": "retryable", "failureKind": "interrupted", "attempts": 3 }));
    assert_mentions(&job["lastError"], "TMPDIR");
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_command_that_prints_the_error_of_claude_codes_sandbox_interrupts_nothing() {
    let job = Rig::new(CLAUDE).run("@@shell echo Sandbox is required but failed to initialize; exit 1");
    assert_has(&job, json!({ "status": "completed", "attempts": 1 }));
}
