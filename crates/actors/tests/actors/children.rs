//! Spawning, going on with and stopping children, and what each may do.

use std::fs;

use laneway_core::{
    Authority, Error, FailureKind, Status,
    api::{
        AuthorizeChild, Cancel, ContinueChild, FindNotes, GetNudge, GetSessionSetup, GetStats, OptIn,
        PeekReports, RequestApproval, SpawnChild, Steer, StopChildren, Submit, SupplyContext, Wait,
        WriteNote,
    },
    base::id::fingerprint,
    model::{Approval, NoteDraft, NoteQuery, ReportKind, SessionRole, Task},
    prompt::ChildRequest,
    rules::restart,
};
use serde_json::json;

use crate::{
    family::{Family, request},
    host::{Session, origin},
    rig::{Fault, WithRequest, soon},
};

#[tokio::test]
async fn children_over_the_cap_queue_and_start_in_order() {
    let mut family = Family::new(json!({ "maxChildren": 2 })).await;
    let mut jobs = Vec::new();
    for _ in 0..4 {
        jobs.push(family.spawn(1).await.job);
    }
    assert_eq!(
        jobs.iter().map(|job| job.status).collect::<Vec<_>>(),
        [Status::Running, Status::Running, Status::Queued, Status::Queued]
    );
    // Children that run side by side reach their host in any order.
    let mut runs = vec![family.session.run().await, family.session.run().await];
    for (next, behind) in [(&jobs[2], &jobs[3..]), (&jobs[3], &[])] {
        runs.remove(0).answer("done");
        runs.push(family.session.run().await);
        assert_eq!(runs[1].subagent.attempt.job, next.id);
        assert!(behind.iter().all(|job| family.rig.job(job.id).status == Status::Queued));
    }
}

#[tokio::test]
async fn a_pack_has_what_the_parent_chose_and_says_what_was_cut() {
    let mut family = Family::new(json!({ "maxFiles": 1, "maxPackBytes": 300 })).await;
    let supervisor = &family.rig.supervisor;
    for (text, tag) in [("use UTC", "dates"), ("unrelated", "other")] {
        supervisor
            .call(
                &family.parent.with_request(text),
                WriteNote(NoteDraft { tags: vec![tag.into()], text: text.into(), ..NoteDraft::default() }),
            )
            .await
            .unwrap();
    }
    ["a.txt", "b.txt"]
        .iter()
        .for_each(|name| fs::write(family.rig.project().join(name), format!("inside {name}")).unwrap());
    let spawn = ChildRequest {
        task: Task { files: vec!["a.txt".into(), "b.txt".into()], ..request(1).task },
        notes: vec!["dates".into()],
        messages: vec!["old ".repeat(100), "newest message".into()],
        extra: Some("one more thing".into()),
        ..ChildRequest::default()
    };
    assert_eq!(supervisor.call(&family.parent, SpawnChild(spawn)).await.unwrap().cuts.len(), 2);

    let outside = ChildRequest {
        task: Task { files: vec![family.rig.home.config()], ..request(1).task },
        ..ChildRequest::default()
    };
    assert!(matches!(supervisor.call(&family.parent, SpawnChild(outside)).await, Err(Error::Forbidden(_))));
    let run = family.session.run().await;
    for (part, is_there) in [
        ("use UTC", true),
        ("unrelated", false),
        ("inside a.txt", true),
        ("inside b.txt", false),
        ("b.txt\n- 1 older messages", true),
        ("newest message", true),
        ("one more thing", true),
        ("## Output contract", true),
    ] {
        assert_eq!(run.prompt().contains(part), is_there, "{part} in {}", run.prompt());
    }
}

#[tokio::test]
async fn context_reaches_a_running_child_in_its_turn_and_wakes_an_idle_one_in_its_thread() {
    let mut family = Family::new(json!({})).await;
    let job = family.spawn(2).await.job;
    let (child, run) = (job.lane.as_str(), family.session.run().await);
    let thread = run.subagent.session.clone();
    family.call_once("1", SupplyContext { child: child.into(), text: "it is 7".into() }).await.unwrap();
    assert!(family.session.orders.recv().await.unwrap().unwrap().ends_with("it is 7"));
    run.answer("done");
    family.rig.wait(job.id).await;

    assert_eq!(
        family
            .call_once("1", SupplyContext { child: child.into(), text: "it is 7".into() })
            .await
            .unwrap()
            .id,
        job.id
    );
    for _ in 0..2 {
        family
            .call_once("2", SupplyContext { child: child[6..12].into(), text: "now 8".into() })
            .await
            .unwrap();
    }
    assert!(family.session.orders.try_recv().is_err());
    let woken = family.session.run().await;
    assert_eq!((&woken.subagent.session, woken.model().as_str()), (&thread, "p/small"));
    assert!(woken.prompt().contains("now 8") && !woken.prompt().contains("the brief"));
}

#[tokio::test]
async fn two_supplies_to_one_child_at_once_are_both_remembered() {
    let mut family = Family::new(json!({})).await;
    let job = family.spawn(2).await.job;
    let run = family.session.run().await;
    let supply_both = async |family: &Family| {
        let supply = |text: &'static str| {
            family.call_once(text, SupplyContext { child: job.lane.to_string(), text: text.into() })
        };
        let (first, second) = soon(async { tokio::join!(supply("left"), supply("right")) }).await;
        [first.unwrap().id, second.unwrap().id]
    };
    assert_eq!(supply_both(&family).await, [job.id; 2]);
    let mut heard = [(); 2].map(|()| family.session.orders.try_recv().unwrap().unwrap());
    heard.sort_unstable();
    assert!(heard[0].ends_with("left") && heard[1].ends_with("right"), "{heard:?}");
    run.answer("done");
    family.rig.wait(job.id).await;

    // A supply that was forgotten would now become the idle child's next job.
    family.restart().await;
    assert_eq!(supply_both(&family).await, [job.id; 2]);
    assert_eq!(family.rig.supervisor.open_count(), Ok(0));
}

#[tokio::test]
async fn a_child_whose_id_starts_with_digits_is_not_taken_for_a_job() {
    let mut family = Family::new(json!({})).await;
    let short_id = |request: &str| fingerprint(["s", request])[..6].to_owned();
    let mut requests = (0..).map(|number: u32| number.to_string());
    let mut spawn = request(2);
    spawn.task.request_id = requests.find(|request| short_id(request).parse::<u32>().is_ok());
    let name = short_id(spawn.task.request_id.as_ref().unwrap());
    let job = family.call(SpawnChild(spawn)).await.unwrap().job;
    let _run = family.session.run().await;
    assert_eq!(
        family
            .call_once("1", SupplyContext { child: name.clone(), text: "it is 7".into() })
            .await
            .unwrap()
            .id,
        job.id
    );
}

#[tokio::test]
async fn a_stopped_child_can_be_continued() {
    let mut family = Family::new(json!({})).await;
    let job = family.spawn(2).await.job;
    let run = family.session.run().await;
    let thread = run.subagent.session.clone();
    assert_eq!(family.call(StopChildren { child: None }).await.unwrap(), [job.id]);
    assert_eq!(soon(family.session.orders.recv()).await, Some(None));
    run.fail(FailureKind::Interrupted);
    assert_eq!(family.rig.wait(job.id).await.status, Status::Canceled);

    family.call(ContinueChild { child: job.lane.to_string(), task: Task::new("go on") }).await.unwrap();
    assert_eq!(family.session.run().await.subagent.session, thread);
}

#[tokio::test]
async fn a_child_that_a_restart_interrupted_goes_on_when_its_parent_is_back_and_no_tier_is_blamed() {
    let mut family = Family::new(json!({})).await;
    let id = family.spawn(2).await.job.id;
    let thread = family.session.run().await.subagent.session;
    family.rig.restart().await;
    assert_eq!((family.rig.job(id).status, family.rig.supervisor.is_busy()), (Status::Running, Ok(false)));

    family.session = Session::attach(&family.rig).await;
    let asked = family.session.run().await;
    assert_eq!(asked.subagent.prompt, None);
    asked.fail(FailureKind::Interrupted);
    let resumed = family.session.run().await;
    assert!(resumed.subagent.session == thread && resumed.prompt().contains("interrupted"));
    resumed.answer("done");
    assert_eq!(
        (family.rig.wait(id).await.status, family.conditions().await),
        (Status::Completed, vec!["usable"; 3])
    );
}

#[tokio::test]
async fn a_child_that_panics_recovers_and_one_that_keeps_panicking_leaves_its_sibling_alone() {
    let mut family = Family::new(json!({})).await;
    let (sound, doomed) = (family.spawn(1).await.job, family.spawn(1).await.job);
    let (sounds_run, mut run) = (family.session.run().await, family.session.run().await);
    family.rig.store.inject(&format!("live/{}/", doomed.lane), Fault::PanicBefore, restart::MAX_CRASHES + 1);
    for _ in 0..restart::MAX_CRASHES {
        run.answer("done");
        run = family.session.run().await;
        assert_eq!((run.subagent.attempt.number, &run.subagent.prompt), (1, &None));
    }
    run.answer("done");
    assert!(matches!(soon(family.rig.call(Wait { job: doomed.id })).await, Err(Error::Degraded { .. })));

    family.rig.store.inject(&format!("live/{}/", sound.lane), Fault::PanicAfter, 1);
    sounds_run.answer("sound");
    assert_eq!(family.rig.wait(sound.id).await.status, Status::Completed);
    assert_eq!((family.reports().await.len(), family.rig.store.is_spent()), (1, true));
    family.session.is_idle.send_replace(true);
    assert!(family.session.take().await.text.contains("Reports pending: 1"));
}

#[tokio::test]
async fn a_child_cannot_spawn_delegate_or_reach_a_sibling() {
    let mut family = Family::new(json!({})).await;
    let (_, sibling) = (family.spawn(1).await, family.spawn(1).await.job);
    let run = family.session.run().await;
    let (child, supervisor) = (family.origin_of(&run), &family.rig.supervisor);
    let stranger = origin(&family.rig, "stranger", Authority::Full);
    supervisor.call(&stranger, OptIn { on: true }).await.unwrap();
    let follow_up = || Task { continues: Some(sibling.id), ..Task::new("x") };
    let refusals = [
        supervisor.call(&child, SpawnChild(request(1))).await.err(),
        supervisor.call(&child, Submit(Task::new("x"))).await.err(),
        supervisor
            .call(
                &child.with_request("1"),
                SupplyContext { child: sibling.lane.to_string(), text: "x".into() },
            )
            .await
            .err(),
        supervisor.call(&child, Steer { job: sibling.id, text: "x".into() }).await.err(),
        supervisor.call(&child, Cancel { job: sibling.id }).await.err(),
        supervisor.call(&child, PeekReports {}).await.err(),
        supervisor.call(&stranger, Steer { job: sibling.id, text: "x".into() }).await.err(),
        supervisor.call(&stranger, Submit(follow_up())).await.err(),
    ];
    assert!(refusals.iter().all(|refusal| matches!(refusal, Some(Error::Forbidden(_)))), "{refusals:?}");
}

#[tokio::test]
async fn a_request_within_the_level_is_granted_and_noted_and_one_above_it_goes_up() {
    let mut family = Family::new(json!({ "autoApprove": true })).await;
    let job = family.spawn(1).await.job;
    let run = family.session.run().await;
    let (child, supervisor) = (family.origin_of(&run), &family.rig.supervisor);
    assert_eq!(
        supervisor
            .call(
                &child.with_request("1"),
                RequestApproval { needs: Authority::Workspace, what: "bash: build".into() }
            )
            .await,
        Ok(Approval::Grant)
    );
    assert_eq!(
        supervisor
            .call(
                &child.with_request("2"),
                RequestApproval { needs: Authority::Full, what: "bash: install".into() }
            )
            .await,
        Ok(Approval::RefuseAndReport)
    );
    assert_eq!(
        supervisor
            .call(
                &family.parent.with_request("3"),
                RequestApproval { needs: Authority::Full, what: "bash: install".into() }
            )
            .await,
        Ok(Approval::LeaveToHost)
    );
    assert_eq!(
        family.reports().await.iter().map(|report| report.kind).collect::<Vec<_>>(),
        [ReportKind::Permission]
    );
    let kinds: Vec<_> = supervisor
        .call(&child, FindNotes(NoteQuery::Last(9)))
        .await
        .unwrap()
        .notes
        .into_iter()
        .map(|note| note.kind)
        .collect();
    assert_eq!(kinds, ["auto-approval", "escalation"]);

    let full = ChildRequest {
        task: Task { authority: Some(Authority::Full), ..request(1).task },
        ..ChildRequest::default()
    };
    assert!(matches!(supervisor.call(&family.parent, SpawnChild(full)).await, Err(Error::Forbidden(_))));
    assert_eq!(
        supervisor
            .call(
                &family.parent.with_request("4"),
                AuthorizeChild { child: job.lane.to_string(), level: Authority::Full }
            )
            .await,
        Ok(Authority::Workspace)
    );
    let trusted = origin(&family.rig, "s", Authority::Full);
    assert_eq!(
        supervisor
            .call(
                &trusted.with_request("5"),
                AuthorizeChild { child: job.lane.to_string(), level: Authority::Full }
            )
            .await,
        Ok(Authority::Full)
    );
    family.restart().await;
    assert_eq!(
        family
            .rig
            .supervisor
            .call(
                &child.with_request("6"),
                RequestApproval { needs: Authority::Full, what: "bash: install".into() }
            )
            .await,
        Ok(Approval::Grant)
    );
}

#[tokio::test]
async fn a_choice_is_remembered_and_switching_off_is_a_soft_stop() {
    let mut family = Family::new(json!({ "mode": "all" })).await;
    let id = family.spawn(1).await.job.id;
    family.call(OptIn { on: false }).await.unwrap();
    family.restart().await;
    let supervisor = family.rig.supervisor.clone();
    assert_eq!(
        supervisor.call(&family.parent, GetSessionSetup {}).await.map(|briefing| briefing.role),
        Ok(SessionRole::NotOptedIn)
    );
    assert_eq!(
        supervisor
            .call(&origin(&family.rig, "other", Authority::Workspace), GetSessionSetup {})
            .await
            .map(|briefing| briefing.role),
        Ok(SessionRole::Parent)
    );
    assert!(matches!(
        supervisor.call(&family.parent, SpawnChild(request(1))).await,
        Err(Error::Forbidden(_))
    ));

    family.session.run().await.answer("done");
    assert_eq!(family.rig.wait(id).await.status, Status::Completed);
    family.session.is_idle.send_replace(true);
    supervisor.call(&family.parent, OptIn { on: true }).await.unwrap();
    assert!(family.session.take().await.text.contains("Reports pending: 1"));
}

#[tokio::test]
async fn nudges_are_capped_across_a_restart_and_todo_nudges_are_off_by_default() {
    let mut family = Family::new(json!({ "maxBlockedNudges": 2 })).await;
    let ended = |reason: &str| GetNudge { reason: reason.into(), has_open_todos: true };
    assert_eq!(family.call(ended("aborted")).await.unwrap(), None);
    let mut sent = Vec::new();
    for reason in ["blocked", "completed", "blocked", "blocked"] {
        sent.push(family.call(ended(reason)).await.unwrap().is_some());
        family.restart().await;
    }
    assert_eq!(sent, [true, false, true, false]);
    family.rig.configure(json!({ "supa": { "maxBlockedNudges": 2, "nudgeWindowMs": 0 } }));
    assert!(family.call(ended("blocked")).await.unwrap().is_some());
}

#[tokio::test]
async fn children_that_end_together_are_all_counted() {
    let mut family = Family::new(json!({ "maxChildren": 20 })).await;
    let mut children = Vec::new();
    for _ in 0..20 {
        children.push((family.spawn(1).await.job.id, family.session.run().await));
    }
    let ids: Vec<_> = children.iter().map(|(id, _)| *id).collect();
    children.into_iter().for_each(|(_, run)| run.answer("done"));
    for id in ids {
        family.rig.wait(id).await;
    }
    assert_eq!(family.rig.query(GetStats {}).unwrap()[0].jobs, 20);
}
