//! Routing, and what a failure does to a child and to its tier.

use std::time::Duration;

use laneway_core::{
    Authority, Error, FailureKind, Status,
    api::{ClearTiers, ContinueChild, ProbeTiers, RetryTier, SpawnChild},
    model::{ReportKind, Task},
    prompt::ChildRequest,
    records::Records,
    rules::restart,
};
use serde_json::json;

use crate::{
    family::{Family, request},
    quota::{reading, report},
    rig::{Fault, WithRequest},
};

#[tokio::test]
async fn a_failing_tier_is_retried_marked_and_left_and_the_parent_reads_why() {
    let mut family = Family::new(json!({})).await;
    let id = family.spawn(9).await.job.id;
    let first = family.session.run().await;
    let thread = first.subagent.session.clone();
    first.fail(FailureKind::Error);
    let retry = family.session.run().await;
    assert_eq!((retry.model().as_str(), &retry.subagent.session), ("p/big", &thread));
    retry.fail(FailureKind::Error);

    let weaker = family.session.run().await;
    assert!(weaker.model() == "p/mid" && weaker.subagent.session != thread);
    assert!(
        weaker.prompt().contains("the brief") && weaker.prompt().contains("last said: half done"),
        "{}",
        weaker.prompt()
    );
    weaker.answer("done");
    let job = family.rig.wait(id).await;
    assert_eq!(
        (job.status, job.tier.as_deref(), &job.fallbacks[..]),
        (Status::Completed, Some("mid"), &["big".to_owned()][..])
    );
    let reports = family.reports().await;
    assert_eq!(
        reports.iter().map(|report| report.kind).collect::<Vec<_>>(),
        [ReportKind::Retry, ReportKind::Result]
    );
    assert!(
        reports.iter().all(|report| report.text.contains("(error: scripted error) and is marked")),
        "{reports:?}"
    );

    family.restart().await;
    assert_eq!(family.conditions().await, ["marked", "usable", "usable"]);
    assert_eq!(family.spawn(9).await.job.tier.as_deref(), Some("mid"));
}

#[tokio::test]
async fn the_tasks_own_fault_moves_only_that_child_and_only_so_far() {
    let mut family = Family::new(json!({ "maxRouteRetries": 1 })).await;
    let id = family.spawn(10).await.job.id;
    family.session.run().await.fail(FailureKind::Refusal);
    family.session.run().await.fail(FailureKind::Context);
    assert_eq!((family.rig.wait(id).await.status, family.rig.job(id).attempts), (Status::Failed, 2));
    assert_eq!(family.conditions().await, ["usable"; 3]);
}

#[tokio::test]
async fn a_job_that_fails_on_the_weakest_tier_goes_up_and_never_back() {
    let mut family = Family::new(json!({})).await;
    let id = family.spawn(5).await.job.id;
    for model in ["p/mid", "p/small", "p/big"] {
        let run = family.session.run().await;
        assert_eq!(run.model(), model);
        run.fail(FailureKind::Refusal);
    }
    assert_eq!((family.rig.wait(id).await.status, family.rig.job(id).attempts), (Status::Failed, 3));
}

#[tokio::test]
async fn a_move_between_tiers_wakes_nobody() {
    let mut family = Family::new(json!({})).await;
    let id = family.spawn(10).await.job.id;
    family.session.run().await.fail(FailureKind::Refusal);
    let moved = family.session.run().await;
    let records = Records::new(family.rig.store.clone());
    assert_eq!((family.reports().await.len(), records.needs_wake("s")), (1, Ok(false)));

    moved.answer("done");
    family.rig.wait(id).await;
    family.session.is_idle.send_replace(true);
    assert!(family.session.take().await.text.contains("Reports pending: 2"));
}

#[tokio::test]
async fn a_spent_plan_only_cools_a_tier_and_a_child_waits_when_all_are_cooling() {
    let ladder = json!([{ "provider": "p", "model": "only" }]);
    let mut family = Family::new(json!({ "ladder": ladder, "failureCooldownMs": 600 })).await;
    let first = family.spawn(5).await.job.id;
    family.session.run().await.fail(FailureKind::Quota);
    family.rig.wait(first).await;
    assert_eq!(family.conditions().await, ["cooling"]);

    let second = family.spawn(5).await.job;
    assert_eq!((second.status, second.tier), (Status::Waiting, None));
    assert_eq!(family.session.run().await.model(), "p/only");
    assert_eq!(family.conditions().await, ["usable"]);
}

#[tokio::test]
async fn with_every_tier_marked_the_fallback_stands_in_and_a_retry_brings_a_tier_back() {
    let ladder = json!([{ "id": "only", "provider": "p", "model": "only" }]);
    let mut family = Family::new(json!({ "ladder": ladder, "tierAttempts": 1 })).await;
    family.spawn(5).await;
    family.session.run().await.fail(FailureKind::Error);
    let fallback = family.session.run().await;
    assert_eq!(fallback.model(), "deepseek-official/deepseek-flash@high");
    fallback.answer("done");

    for (request, works, condition) in [("1", false, "marked"), ("2", true, "usable")] {
        let worker = async {
            let run = family.session.run().await;
            if works { run.answer("ok") } else { run.fail(FailureKind::Server) }
        };
        let origin = family.parent.with_request(request);
        let (probe, ()) =
            tokio::join!(family.rig.supervisor.call(&origin, RetryTier { id: "only".into() }), worker);
        assert_eq!((probe.unwrap().ok, family.conditions().await), (Some(works), vec![condition]));
    }
}

#[tokio::test]
async fn with_no_tier_to_use_and_none_marked_a_child_has_its_parents_route() {
    let off = json!({ "provider": "p", "model": "m", "enabled": false });
    for ladder in [json!([]), json!([off]), json!([{ "provider": "unknown", "model": "m" }])] {
        let mut family = Family::new(json!({ "ladder": ladder })).await;
        family.spawn(5).await;
        assert_eq!(family.session.run().await.model(), "the parent's model");
    }
}

#[tokio::test]
async fn a_products_tier_has_the_gate_its_own_secrets_and_the_same_inbox() {
    let mut family = Family::new(json!({})).await;
    let ladder = json!([{ "worker": "puppet", "model": "m", "effort": "high", "readonly": true }, { "provider": "p", "model": "low" }]);
    family.rig.configure(
        json!({ "supa": { "ladder": ladder }, "workers": { "puppet": { "passEnv": ["MY_TOKEN"] } } }),
    );
    report(&mut family.rig, reading(95.0, Duration::from_hours(1), None)).await;

    let job = family.spawn(10).await.job;
    assert_eq!((job.status, family.session.take().await.job), (Status::Held, Some((job.id, Status::Held))));
    family.session.answer(true).await;
    let turn = family.rig.turn().await;
    assert_eq!(
        (turn.turn.tuning.describe().unwrap().as_str(), turn.launch.authority),
        ("m, high", Authority::ReadOnly)
    );
    assert!(turn.launch.env.get("MY_TOKEN").is_some() && turn.turn.cwd == family.rig.project());
    turn.emit(reading(100.0, Duration::from_hours(1), None));
    turn.answer("from the product");
    family.rig.wait(job.id).await;
    assert!(family.reports().await[0].text.contains("from the product"));

    assert_eq!(family.conditions().await, ["cooling", "usable"]);
    assert_eq!(family.spawn(10).await.job.tier.as_deref(), Some("t2"));
}

#[tokio::test]
async fn a_pin_is_one_gated_call_for_each_route_and_a_pass_is_reused() {
    let ladder = json!([{ "worker": "puppet", "effort": "high" }, { "worker": "puppet", "effort": "high" }, { "worker": "puppet" }]);
    let mut family = Family::new(json!({ "ladder": ladder })).await;
    let (supervisor, person) = (family.rig.supervisor.clone(), family.rig.origin.clone());
    let worker = async {
        let turn = family.rig.turn().await;
        turn.emit(reading(95.0, Duration::from_hours(1), None));
        turn.answer("ok");
    };
    let origin = person.with_request("1");
    let (probes, ()) = tokio::join!(
        supervisor.call(&origin, ProbeTiers { product: None, model: None, force: false }),
        worker
    );
    let verdicts = |probes: Vec<laneway_core::view::Probe>| -> Vec<_> {
        probes.into_iter().map(|p| (p.route, p.job.is_some(), p.ok)).collect()
    };
    assert_eq!(
        verdicts(probes.unwrap()),
        [("puppet@high".into(), true, Some(true)), ("puppet".into(), true, None)]
    );
    assert_eq!(
        verdicts(
            supervisor
                .call(&person.with_request("2"), ProbeTiers { product: None, model: None, force: false })
                .await
                .unwrap()
        )[0],
        ("puppet@high".into(), false, Some(true))
    );
}

#[tokio::test]
async fn a_ladder_that_panics_keeps_its_marks_and_one_that_is_degraded_stops_no_child() {
    let mut family = Family::new(json!({ "tierAttempts": 1 })).await;
    family.rig.store.inject("health/", Fault::PanicBefore, 1);
    family.spawn(10).await;
    family.session.run().await.fail(FailureKind::Error);
    let on_mid = family.session.run().await;
    assert_eq!(family.conditions().await, ["marked", "usable", "usable"]);

    family.rig.store.inject("health/", Fault::PanicBefore, restart::MAX_CRASHES);
    on_mid.fail(FailureKind::Error);
    assert_eq!(family.session.run().await.model(), "p/small");
    assert!(matches!(
        family.call(ClearTiers { id: None, switch_on: false, own_ladder: false }).await,
        Err(Error::Degraded { .. })
    ));
    assert_eq!(family.spawn(10).await.job.tier.as_deref(), Some("mid"));
}

#[tokio::test]
async fn children_start_move_finish_and_report_while_the_tier_health_actor_is_degraded() {
    let mut family = Family::new(json!({ "tierAttempts": 1 })).await;
    let earlier = family.spawn(1).await.job;
    let earlier_run = family.session.run().await;
    let clear = || ClearTiers { id: None, switch_on: false, own_ladder: false };
    family.rig.store.inject("health/", Fault::PanicBefore, restart::MAX_CRASHES + 1);
    assert!(matches!(family.call(clear()).await, Err(Error::Degraded { .. })));

    earlier_run.answer("from before");
    assert_eq!(family.rig.wait(earlier.id).await.status, Status::Completed);
    let later = family.spawn(10).await.job.id;
    family.session.run().await.fail(FailureKind::Error);
    family.session.run().await.answer("from below");
    let later = family.rig.wait(later).await;
    assert_eq!((later.status, later.tier.as_deref()), (Status::Completed, Some("mid")));
    let kinds: Vec<_> = family.reports().await.iter().map(|report| report.kind).collect();
    assert_eq!(kinds, [ReportKind::Result, ReportKind::Retry, ReportKind::Result]);

    family.call(ContinueChild { child: earlier.lane.to_string(), task: Task::new("more") }).await.unwrap();
    assert!(family.session.run().await.prompt().contains("more"));
    assert!(matches!(family.call(clear()).await, Err(Error::Degraded { .. })));
}

#[tokio::test]
async fn a_named_tier_has_no_fallback_and_an_unknown_one_is_refused() {
    let mut family = Family::new(json!({})).await;
    let named = |tier: &str| {
        let wish =
            laneway_core::model::ladder::RouteRequest { tier: Some(tier.into()), ..Default::default() };
        ChildRequest { task: Task { wish: Some(wish), ..request(1).task }, ..ChildRequest::default() }
    };
    let refused = family.call(SpawnChild(named("huge"))).await.unwrap_err();
    assert!(refused.to_string().contains("use one of big, mid, small"), "{refused}");
    let id = family.call(SpawnChild(named("BIG"))).await.unwrap().job.id;
    family.session.run().await.fail(FailureKind::Refusal);
    assert_eq!((family.rig.wait(id).await.status, family.rig.job(id).attempts), (Status::Failed, 1));
}

#[tokio::test]
async fn a_signed_out_products_tier_is_passed_over_until_it_is_retried() {
    let ladder = json!([{ "id": "cli", "worker": "puppet" }, { "provider": "p", "model": "low" }]);
    let mut family = Family::new(json!({ "ladder": ladder })).await;
    let mut turns = Vec::new();
    for _ in 0..7 {
        family.spawn(10).await;
        turns.push(family.rig.turn().await);
    }
    for turn in turns {
        turn.fail(FailureKind::NeedsLogin);
        family.session.run().await.answer("done");
    }
    assert_eq!(
        (family.conditions().await, family.spawn(10).await.job.tier),
        (vec!["cooling", "usable"], Some("t2".into()))
    );

    let supervisor = family.rig.supervisor.clone();
    let origin = family.parent.with_request("1");
    let (probe, ()) = tokio::join!(supervisor.call(&origin, RetryTier { id: "cli".into() }), async {
        family.rig.turn().await.answer("ok")
    });
    assert_eq!((probe.unwrap().ok, family.conditions().await), (Some(true), vec!["usable"; 2]));
}

#[tokio::test]
async fn neither_a_fall_nor_a_follow_up_gets_more_authority_than_its_tier_gives() {
    let tier = |id, readonly, enabled| json!({ "id": id, "provider": "p", "model": id, "readonly": readonly, "enabled": enabled });
    let mut family =
        Family::new(json!({ "ladder": [tier("big", true, true), tier("small", false, true)] })).await;
    family.spawn(10).await;
    family.session.run().await.fail(FailureKind::Refusal);
    let fallen = family.session.run().await;
    assert_eq!((fallen.model().as_str(), fallen.subagent.authority), ("p/small", Authority::ReadOnly));

    let job = family.spawn(1).await.job;
    family.session.run().await.answer("done");
    for (small, expected) in [(tier("small", true, true), "p/small"), (tier("small", false, false), "p/big")]
    {
        family.rig.configure(json!({ "supa": { "ladder": [tier("big", true, true), small] } }));
        family.call(ContinueChild { child: job.lane.to_string(), task: Task::new("more") }).await.unwrap();
        let run = family.session.run().await;
        assert_eq!((run.model().as_str(), run.subagent.authority), (expected, Authority::ReadOnly));
        run.answer("done");
    }
}
