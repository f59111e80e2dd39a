//! The quota gate, on a scripted plan.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::{
    rig::{CODEX, Product, Rig, answer, assert_has, assert_mentions, id},
    sandbox::eventually,
};

for_both!(
    a_nearly_spent_plan_holds_every_job_until_it_is_approved,
    only_a_person_opens_the_gate,
    paid_credits_need_their_own_yes,
    a_turn_that_spills_into_credits_is_stopped,
    a_spent_plan_waits_for_its_reset_across_a_restart,
);

/// The lane's row of `laneway quota`.
fn plan(rig: &Rig) -> Value {
    rig.json(&["quota"])
        .as_array()
        .unwrap()
        .iter()
        .find(|plan| plan["product"] == rig.product)
        .unwrap()
        .clone()
}

fn a_nearly_spent_plan_holds_every_job_until_it_is_approved(product: Product) {
    let rig = Rig::new(product);
    assert_has(&plan(&rig), json!({ "reading": null, "ageSeconds": null }));
    let first = rig.run("WORD=kiwi @@limits 95 40");
    answer(&first);
    let requests = rig.model_requests();
    let assert_held = |job: &Value| {
        assert_has(job, json!({ "status": "held", "needs": ["quota"], "attempts": 0 }));
        ["5h 95%", "7d 40%", "laneway approve"].iter().for_each(|part| assert_mentions(&job["note"], part));
    };
    let held = rig.run("@@recall WORD");
    assert_held(&held);
    assert_held(&rig.json(&["resume", id(&first), "hello"]));
    rig.stop();
    assert_held(&rig.wait(id(&held)));
    assert_held(&rig.run_with(&["--new-session"], "hello"));
    assert_eq!(rig.model_requests(), requests);

    assert_mentions(rig.text(&["quota"]), "5h 95% (resets in 2h");
    eventually("the reading to age", || {
        plan(&rig)["ageSeconds"].as_u64().filter(|age| (1..300).contains(age))
    });

    rig.text(&["approve", id(&held)]);
    assert_eq!(answer(&rig.wait(id(&held))), "WORD=kiwi");
    assert_held(&rig.wait("ext-3"));
    assert_eq!(rig.model_requests(), requests + 1);
}

fn only_a_person_opens_the_gate(product: Product) {
    let rig = Rig::new(product);
    answer(&rig.run("@@limits 95 40"));
    let (requests, mut host) = (rig.model_requests(), rig.host());
    let args = json!({ "task": "@@say allowed", "allow_quota": true, "allow_credits": true });
    let job = rig.delegate(&mut host, "first", args.clone());
    assert_eq!(rig.delegate(&mut host, "again", args), job);

    let question = host.command("ask").unwrap();
    assert_mentions(&question["question"], "5h 95%");
    assert_has(&rig.wait(&job), json!({ "status": "held", "attempts": 0 }));
    assert_eq!(rig.model_requests(), requests);

    host.answer(&question, Some(true)).unwrap();
    assert_eq!(answer(&rig.wait_for(&job, "completed")), "allowed");
}

fn paid_credits_need_their_own_yes(product: Product) {
    let rig = Rig::new(product);
    // The request that crosses the line gives the whole answer, so there is nothing to hold.
    assert_has(&rig.run("@@limits 100 40 50"), json!({ "status": "completed", "onCredits": true }));
    let requests = rig.model_requests();

    let held = rig.run("@@limits 100 40 47.5 @@say paid");
    let job = id(&held);
    assert_has(&held, json!({ "status": "held", "needs": ["quota", "credits"] }));
    rig.text(&["approve", job]);
    assert_has(&rig.wait(job), json!({ "status": "held", "needs": ["credits"], "attempts": 0 }));
    assert_mentions(rig.stderr(&["approve", job], 2), "--credits");
    assert_eq!(rig.model_requests(), requests);

    rig.text(&["approve", job, "--credits"]);
    // Claude Code reports that it is on overage, but no balance.
    let spent = (product == CODEX).then_some(2.5);
    assert_has(&rig.wait(job), json!({ "resultText": "paid", "onCredits": true, "creditsSpent": spent }));
    assert_mentions(
        rig.text(&["show", job]),
        if product == CODEX { "Credits spent: 2.5" } else { "overage" },
    );
}

fn a_turn_that_spills_into_credits_is_stopped(product: Product) {
    let rig = Rig::new(product);
    let first = rig.run("@@limits 80 40 50");
    // The stall gives the stop time to land before the next reply, however busy the machine is.
    let held =
        rig.run("@@limits 100 40 49 @@stall 2000 @@shell echo done >> effects @@shell true @@shell true");
    assert_has(
        &held,
        json!({ "status": "held", "needs": ["quota", "credits"], "attempts": 1, "onCredits": true }),
    );
    assert_eq!(held["creditsSpent"], json!((product == CODEX).then_some(1.0)));
    assert!(rig.model_requests() <= 3, "it went on for {} requests", rig.model_requests());

    rig.text(&["approve", id(&held), "--quota", "--credits"]);
    assert_has(&rig.wait(id(&held)), json!({ "status": "completed", "sessionId": first["sessionId"] }));
    assert!(rig.read("project/effects").lines().count() <= 1);
}

fn a_spent_plan_waits_for_its_reset_across_a_restart(product: Product) {
    let rig = Rig::new(product);
    let first = rig.run("WORD=kiwi");
    let job = rig.submit("@@fail quota 1 8 @@recall WORD");
    let waiting = rig.wait_for(&job, "waiting");
    assert_has(&waiting, json!({ "failureKind": "quota", "attempts": 1 }));
    assert_mentions(&waiting["note"], "5h 100%");
    let behind = rig.submit("@@say behind");

    rig.stop();
    let resumed = rig.wait(&job);
    assert_eq!(answer(&resumed), "WORD=kiwi");
    assert_has(&resumed, json!({ "attempts": 2, "sessionId": first["sessionId"], "failureKind": null }));
    assert!(resumed["finishedAt"].as_u64().unwrap() >= waiting["resumesAt"].as_u64().unwrap());
    assert_has(&rig.wait(&behind), json!({ "resultText": "behind", "attempts": 1 }));
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn use_of_codex_outside_laneway_counts() {
    let rig = Rig::new(CODEX);
    answer(&rig.run("@@limits 10 10"));
    let mut codex = Command::new("codex");
    codex.args(["exec", "--skip-git-repo-check", "@@limits 20 97"]).env_clear().envs(&rig.env);
    let output = codex.current_dir(&rig.agents.root).stdin(Stdio::null()).output().unwrap();
    assert!(output.status.success(), "{output:?}");

    assert_mentions(&plan(&rig)["summary"], "7d 97%");
    assert_has(&rig.run("hello"), json!({ "status": "held", "attempts": 0 }));
}
