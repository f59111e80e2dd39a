//! Budgets and end times, before a turn and during it.

use std::{process::Command, time::Duration};

use laneway_core::{
    Authority, Event, FailureKind, JobId, Status,
    api::{Approve, SpawnChild, Submit},
    model::{Consent, Limit, Origin, Task, Usage, Vars},
    prompt::ChildRequest,
    view::JobView,
};
use serde_json::json;

use crate::{
    family::{Family, request},
    host::origin,
    quota::{HOUR, reading},
    rig::{Rig, Strings, now, soon},
};

fn spend(turn: &Strings, input_tokens: u64) {
    turn.emit(Event::Usage(Usage { input_tokens, ..Usage::default() }));
}

fn within(tokens: u64) -> Task {
    Task::new("x").budget(Limit::Tokens(tokens))
}

#[track_caller]
fn assert_held(job: &JobView, attempts: u32, reason: &str) {
    assert_eq!((job.status, job.attempts, &job.needs[..]), (Status::Held, attempts, &[Consent::Budget][..]));
    assert!(job.note.as_ref().unwrap().contains(reason), "{:?}", job.note);
}

async fn follow_up_as(rig: &Rig, caller: &Origin, parent: JobId, task: Task) -> JobId {
    rig.supervisor.call(caller, Submit(Task { continues: Some(parent), ..task })).await.unwrap().id
}

#[tokio::test]
async fn all_attempts_count_and_a_yes_lifts_the_limit() {
    let mut rig = Rig::new().await;
    let id = rig.submit_task(within(100)).await;
    let first = rig.turn().await.work_in("t");
    spend(&first, 60);
    first.fail(FailureKind::Server);
    let second = rig.turn().await;
    spend(&second, 40);
    assert_held(&rig.wait(id).await, 2, "100 of 100 tokens");

    rig.restart().await;
    rig.call(Approve { job: id, consents: Vec::new() }).await.unwrap();
    let third = rig.turn().await;
    assert_eq!(third.turn.thread.as_deref(), Some("t"));
    spend(&third, 900);
    third.emit(Event::Thread { id: "seen".into() });
    rig.until(id, |job| job.session_id.as_deref() == Some("seen")).await;
    third.answer("done");
    let job = rig.wait(id).await;
    assert_eq!((job.status, job.usage.input_tokens), (Status::Completed, 1000));
}

#[tokio::test]
async fn a_turn_may_finish_its_answer_but_not_go_on_after_it() {
    let mut rig = Rig::new().await;
    for has_more_to_do in [false, true] {
        let id = rig.submit_task(within(100)).await;
        let turn = rig.turn().await;
        turn.set_concluding(true);
        spend(&turn, 500);
        // The supervisor hears of the thread after the spending.
        let turn = turn.work_in(&format!("thread-{id}"));
        rig.until(id, |job| job.session_id == Some(format!("thread-{id}"))).await;
        if has_more_to_do {
            turn.set_concluding(false);
            assert_held(&rig.wait(id).await, 1, "500 of 100 tokens");
        } else {
            turn.answer("whole");
            assert_eq!(rig.wait(id).await.status, Status::Completed);
        }
    }
}

#[tokio::test]
async fn an_end_time_stops_a_silent_turn_and_holds_the_job_behind_it() {
    let mut rig = Rig::new().await;
    let task = Task::new("x").until(now() + Duration::from_secs(2));
    let (running, behind) = (rig.submit_task(task.clone()).await, rig.submit_task(task).await);
    let _turn = rig.turn().await.work_in("t");
    assert_held(&rig.wait(running).await, 1, "its time ended at");
    assert_held(&rig.wait(behind).await, 0, "its time ended at");
}

#[tokio::test]
async fn a_share_of_a_plan_is_measured_by_its_rise() {
    let mut rig = Rig::new().await;
    let id = rig.submit_task(Task::new("x").budget(Limit::Percent(5.0))).await;
    let turn = rig.turn().await.work_in("t");
    [40.0, 44.0, 46.0].into_iter().for_each(|used| turn.emit(reading(used, HOUR, None)));
    assert_held(&rig.wait(id).await, 1, "6% of 5%");
}

#[tokio::test]
async fn an_answer_that_was_not_counted_has_a_warning() {
    let mut rig = Rig::new().await;
    let (_, job) = rig.complete(Task::new("x").budget(Limit::Dollars(1.0)), "t").await;
    assert!(job.warnings[0].contains("reports no price"), "{:?}", job.warnings);
}

#[tokio::test]
async fn jobs_that_run_side_by_side_are_all_stopped_by_their_sum() {
    let mut rig = Rig::new().await;
    for args in ["init -q", "-c user.name=t -c user.email=t@t commit -q --allow-empty -m Start"] {
        assert!(
            Command::new("git").args(args.split(' ')).current_dir(rig.project()).status().unwrap().success()
        );
    }
    rig.origin.env = Vars::from_iter([("PATH", std::env::var("PATH").unwrap())]).into();
    let (_, parent) = rig.complete(within(100).cwd(rig.project()), "t").await;
    let model = origin(&rig, "s", Authority::Workspace);
    let mut running = Vec::new();
    for _ in 0..3 {
        let task = Task { worktree: true, ..Task::new("x") };
        running.push((follow_up_as(&rig, &model, parent.id, task).await, rig.turn().await));
    }
    spend(&running[0].1, 60);
    spend(&running[1].1, 60);
    for (id, _) in &running {
        assert_held(&rig.wait(*id).await, 1, "120 of 100 tokens");
    }
}

#[tokio::test]
async fn only_a_person_s_follow_up_is_free_of_its_parent_s_budget() {
    let mut rig = Rig::new().await;
    let model = origin(&rig, "s", Authority::Workspace);
    let parent = rig.submit_task(within(100)).await;
    let turn = rig.turn().await.work_in("t");
    spend(&turn, 70);
    turn.answer("done");
    rig.wait(parent).await;

    let raised = follow_up_as(&rig, &model, parent, within(1_000_000)).await;
    let turn = rig.turn().await.work_in("t");
    spend(&turn, 30);
    assert_held(&rig.wait(raised).await, 1, "100 of 100 tokens");
    assert!(rig.supervisor.call(&model, Approve { job: raised, consents: Vec::new() }).await.is_err());

    // A yes is for that job alone.
    rig.call(Approve { job: raised, consents: Vec::new() }).await.unwrap();
    rig.turn().await.answer("done");
    rig.wait(raised).await;
    assert_held(&rig.wait(follow_up_as(&rig, &model, raised, Task::new("x")).await).await, 0, "100 of 100");

    let own = follow_up_as(&rig, &rig.origin, raised, Task::new("x")).await;
    let turn = rig.turn().await;
    assert_eq!(turn.turn.job, own);
    turn.answer("done");
    rig.wait(own).await;
    assert_held(&rig.wait(follow_up_as(&rig, &model, own, Task::new("x")).await).await, 0, "100 of 100");
}

#[tokio::test]
async fn an_end_time_interrupts_a_subagent() {
    let mut family = Family::new(json!({})).await;
    let task = request(1).task.until(now() + Duration::from_secs(2));
    let id = family.call(SpawnChild(ChildRequest { task, ..request(1) })).await.unwrap().job.id;
    let run = family.session.run().await;
    assert_eq!(soon(family.session.orders.recv()).await, Some(None));
    run.fail(FailureKind::Interrupted);
    assert_held(&family.rig.wait(id).await, 1, "its time ended at");
    assert_eq!(family.conditions().await, ["usable"; 3]);
}

#[tokio::test]
async fn a_routed_job_goes_only_where_its_budget_is_measured() {
    let in_dollars =
        || SpawnChild(ChildRequest { task: request(1).task.budget(Limit::Dollars(5.0)), ..request(1) });
    let refusal = Family::new(json!({})).await.call(in_dollars()).await.unwrap_err().to_string();
    assert!(refusal.contains("it cannot measure a budget of $5"), "{refusal}");

    let weak = json!({ "id": "weak", "provider": "p", "model": "m", "ceiling": 3 });
    let mut family = Family::new(json!({ "ladder": [{ "id": "cli", "worker": "puppet" }, weak] })).await;
    let job = family.call(in_dollars()).await.unwrap().job;
    assert_eq!((job.tier.as_deref(), family.rig.turn().await.turn.job), (Some("cli"), job.id));
}
