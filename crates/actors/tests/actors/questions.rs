//! A worker's callbacks. The test plays the worker, with the token that its launch holds.

use std::time::Duration;

use laneway_adapters::keeper::callback_server;
use laneway_core::{
    Authority, Error, Event, FailureKind, JobId, Status,
    api::{Cancel, ReadLog, Steer, Submit, SupplyContext, WaitForQuestion},
    base::limits,
    model::{
        Callback, CallbackResponse, LedgerRequest, NoteDraft, NoteLayout, NoteQuery, Origin, ReportKind,
        Task, Vars, WorkerReport,
    },
    ports::Cursor,
    view::JobView,
};
use serde_json::json;
use tokio::task::JoinHandle;

use crate::{
    family::Family,
    host::{Session, origin},
    notify::{assert_no_more, notifying},
    rig::{Fault, Rig, Strings, WithRequest, now, soon},
};

/// What a worker's bridge is started with.
struct Bridge(Vars);

impl Bridge {
    fn of(strings: &Strings) -> Self {
        Self(strings.launch.callbacks.clone().unwrap().env)
    }

    fn ask(&self, question: &str) -> JoinHandle<CallbackResponse> {
        let (env, call) = (self.0.clone(), Callback::Question(question.into()));
        tokio::spawn(async move { soon(callback_server::call(&env, call)).await })
    }

    async fn report(&self, kind: ReportKind, text: &str) -> CallbackResponse {
        soon(callback_server::call(&self.0, Callback::Report(WorkerReport { kind, text: text.into() }))).await
    }

    async fn note(&self, text: &str) -> CallbackResponse {
        let draft = NoteDraft { kind: "finding".into(), text: text.into(), ..NoteDraft::default() };
        soon(callback_server::call(&self.0, Callback::Ledger(LedgerRequest::Write(draft)))).await
    }

    async fn notes(&self) -> CallbackResponse {
        soon(callback_server::call(
            &self.0,
            Callback::Ledger(LedgerRequest::Show(NoteQuery::Last(9), NoteLayout::OldestFirst)),
        ))
        .await
    }

    fn token(&self) -> &str {
        self.0.get("LANEWAY_JOB_TOKEN").unwrap()
    }
}

async fn start(rig: &mut Rig, origin: &Origin, task: Task) -> (JobId, Strings, Bridge) {
    let id = rig.supervisor.call(origin, Submit(task)).await.unwrap().id;
    let strings = rig.turn().await.work_in("thread");
    let bridge = Bridge::of(&strings);
    (id, strings, bridge)
}

/// A job of a person's.
async fn start_plain(rig: &mut Rig) -> (JobId, Strings, Bridge) {
    start(rig, &rig.origin.clone(), task()).await
}

fn task() -> Task {
    Task { lane: Some("a".into()), ..Task::new("the task") }
}

async fn asked(rig: &Rig, id: JobId) -> JobView {
    soon(rig.call(WaitForQuestion { job: id, seen: None })).await.unwrap()
}

async fn answer(rig: &Rig, id: JobId, text: &str) -> JobView {
    rig.supervisor.call(&rig.origin.with_request(text), Steer { job: id, text: text.into() }).await.unwrap()
}

#[tokio::test]
async fn a_question_reaches_its_owner_and_the_answer_reaches_the_turn_once() {
    let mut rig = Rig::new().await;
    let (owner, mut session) = (origin(&rig, "s", Authority::Workspace), Session::attach(&rig).await);
    let (id, mut strings, bridge) = start(&mut rig, &owner, task()).await;
    assert!(strings.turn.prompt.contains("supa_context_request"));

    let first = bridge.ask("Which port?");
    let notice = session.take().await;
    assert!(
        notice.text.contains("```\nWhich port?\n```") && notice.text.contains("steer"),
        "{}",
        notice.text
    );
    assert_eq!(asked(&rig, id).await.notice_id, Some(notice.id));
    assert!(bridge.ask("And which host?").await.unwrap().unwrap_err().contains("another question is open"));
    let weaker = origin(&rig, "other", Authority::ReadOnly);
    assert!(matches!(
        rig.supervisor.call(&weaker, Steer { job: id, text: "1".into() }).await,
        Err(Error::Forbidden(_))
    ));

    assert_eq!(answer(&rig, id, "8080").await.question, None);
    assert!(first.await.unwrap().unwrap().ends_with("8080"));
    let second = bridge.ask("And which host?");
    assert!(session.take().await.text.contains("And which host?"));
    // A request that is sent again is no answer to the next question.
    assert!(answer(&rig, id, "8080").await.question.is_some());
    answer(&rig, id, "localhost").await;
    assert!(second.await.unwrap().unwrap().ends_with("localhost"));

    assert!(strings.controls.try_recv().is_err());
    strings.answer("done");
    assert_eq!(session.take().await.job, Some((id, Status::Completed)));
}

#[tokio::test]
async fn a_lane_that_crashes_announces_no_question_twice_and_still_takes_the_answer() {
    let mut rig = Rig::new().await;
    let (owner, mut session) = (origin(&rig, "s", Authority::Workspace), Session::attach(&rig).await);
    let (id, strings, bridge) = start(&mut rig, &owner, task()).await;
    bridge.report(ReportKind::Blocked, "no network").await.unwrap();
    assert!(session.take().await.text.contains("no network"));
    let question = bridge.ask("Which port?");
    session.take().await;

    rig.store.inject("job/", Fault::PanicBefore, 1);
    let next = rig.submit("a", "crashes the lane").await;
    answer(&rig, id, "8080").await;
    assert!(question.await.unwrap().unwrap().ends_with("8080"));
    rig.call(Cancel { job: next }).await.unwrap();
    strings.answer("done");
    assert_eq!(session.take().await.job, Some((id, Status::Completed)));
}

#[tokio::test]
async fn waiting_is_not_silence_and_is_bounded_and_a_late_answer_steers() {
    let mut rig = Rig::new().await;
    rig.configure(json!({ "limits": { "silenceMinutes": 1.5 / 60.0, "questionMinutes": 2.0 / 60.0 } }));
    let (id, mut strings, bridge) = start_plain(&mut rig).await;
    assert!(bridge.ask("May I delete it?").await.unwrap().unwrap().starts_with("No answer came"));
    assert!(bridge.ask("And the other?").await.unwrap().unwrap_err().starts_with("nobody is answering"));

    answer(&rig, id, "yes").await;
    assert!(soon(strings.controls.recv()).await.is_some());
    strings.answer("done");
    let job = rig.wait(id).await;
    assert_eq!((job.status, &job.question), (Status::Completed, &None));
    assert!(job.warnings[0].contains("no answer"));
}

#[tokio::test]
async fn a_question_leaves_time_to_finish_and_goes_with_its_turn() {
    let mut rig = Rig::new().await;
    let (person, timeout) = (rig.origin.clone(), Duration::from_mins(4));
    let (id, strings, bridge) = start(&mut rig, &person, Task { timeout: Some(timeout), ..task() }).await;
    let withdrawn = bridge.ask("Which port?");
    let question = asked(&rig, id).await.question.unwrap();
    assert!(question.until <= now() + timeout / 2);
    withdrawn.abort();
    assert_eq!(
        soon(rig.call(WaitForQuestion { job: id, seen: Some(question) })).await.unwrap().question,
        None
    );
    strings.answer("done");

    let (id, _strings, bridge) = start_plain(&mut rig).await;
    let open = bridge.ask("Which host?");
    asked(&rig, id).await;
    rig.supervisor.call(&person, Cancel { job: id }).await.unwrap();
    assert!(open.await.unwrap().unwrap().starts_with("No answer came"));
    let job = rig.wait(id).await;
    assert_eq!((job.status, job.question), (Status::Canceled, None));
}

#[tokio::test]
async fn a_child_writes_reports_and_its_parent_supplies_the_answer() {
    let tier = json!({ "worker": "puppet" });
    let mut family = Family::new(json!({ "ladder": [tier] })).await;
    let job = family.spawn(1).await.job;
    let strings = family.rig.turn().await;
    let bridge = Bridge::of(&strings);
    bridge.report(ReportKind::Progress, "half-way").await.unwrap();
    for name in [job.lane.to_string(), job.id.to_string()] {
        let question = bridge.ask("Which port?");
        asked(&family.rig, job.id).await;
        family.call_once(&name, SupplyContext { child: name.clone(), text: "8080".into() }).await.unwrap();
        assert!(question.await.unwrap().unwrap().ends_with("8080"));
    }
    let kinds: Vec<_> = family.reports().await.iter().map(|report| report.kind).collect();
    assert_eq!(kinds, [ReportKind::Progress, ReportKind::Question, ReportKind::Question]);
    assert!(family.session.notices.try_recv().is_err());
}

#[tokio::test]
async fn progress_is_on_the_job_and_wakes_nobody_and_calls_are_bounded() {
    let mut rig = Rig::new().await;
    let (owner, mut session) = (origin(&rig, "s", Authority::Workspace), Session::attach(&rig).await);
    let (id, strings, bridge) = start(&mut rig, &owner, task()).await;
    let long = "x".repeat(limits::CALLBACK_BYTES);
    assert!(bridge.report(ReportKind::Progress, &long).await.unwrap_err().contains("16 KiB"));
    assert!(bridge.ask(" ").await.unwrap().unwrap_err().contains("empty"));
    for step in 1..=limits::CALLBACKS {
        bridge.report(ReportKind::Progress, &format!("step {step}")).await.unwrap();
    }
    assert!(bridge.report(ReportKind::Progress, "more").await.unwrap_err().contains("100 reports"));
    rig.until(id, |job| job.report.as_ref().is_some_and(|report| report.text == "step 100")).await;
    strings.answer("done");
    assert_eq!(session.take().await.job, Some((id, Status::Completed)));
}

#[tokio::test]
async fn a_worker_shares_its_owner_s_ledger_and_cannot_write_there_if_read_only() {
    let mut rig = Rig::new().await;
    let owner = origin(&rig, "s", Authority::Workspace);
    let (id, strings, bridge) = start(&mut rig, &owner, task()).await;
    bridge.note("the port is 8080").await.unwrap();
    let ledger = std::fs::read_to_string(rig.project().join(".dsh-supa/context.jsonl")).unwrap();
    assert!(ledger.contains("the port is 8080") && ledger.contains(&id.to_string()), "{ledger}");
    strings.answer("done");

    let reader = origin(&rig, "s", Authority::ReadOnly);
    let (_, _strings, bridge) = start(&mut rig, &reader, task()).await;
    assert!(bridge.notes().await.unwrap().contains("the port is 8080"));
    assert!(bridge.note("mine").await.unwrap_err().contains("read-only"));
}

#[tokio::test]
async fn a_token_holds_only_for_its_own_worker_during_a_turn() {
    let mut rig = Rig::new().await;
    let is_void =
        async |bridge: &Bridge| bridge.notes().await.is_err_and(|why| why.contains("no running job"));
    // These lanes are in a temporary directory, where a new one's jobs have to be closed to a worker anew.
    let person = rig.origin.clone();
    let (_, _running, other) = start(&mut rig, &person, Task { lane: Some("b".into()), ..task() }).await;
    let (id, strings, first) = start_plain(&mut rig).await;
    let mut borrowed = Bridge(first.0.clone());
    borrowed.0.0.insert("LANEWAY_JOB_TOKEN".into(), other.token().into());
    assert!(is_void(&borrowed).await && !is_void(&first).await);
    strings.answer("done");
    rig.wait(id).await;
    assert!(is_void(&first).await);

    // A warm worker keeps its server, and a new one gets a new token.
    let (id, strings, warm) = start_plain(&mut rig).await;
    assert_eq!(warm.0, first.0);
    strings.fail(FailureKind::Error);
    rig.wait(id).await;
    let (_, _strings, fresh) = start_plain(&mut rig).await;
    assert!(is_void(&first).await && !is_void(&fresh).await);
}

#[tokio::test]
async fn a_token_reaches_no_log_or_record() {
    let mut rig = Rig::new().await;
    let (person, cwd) = (rig.origin.clone(), Some(rig.project()));
    let (id, strings, bridge) = start(&mut rig, &person, Task { cwd, ..task() }).await;
    let leak = format!("it is {}", bridge.token());
    strings.emit(Event::Text { text: leak.clone() });
    bridge.note(&leak).await.unwrap();
    let _question = bridge.ask(&leak);
    let (asking, notes) = (asked(&rig, id).await, bridge.notes().await);
    strings.answer(&leak);
    let ended = rig.wait(id).await;
    let log = rig.call(ReadLog { job: id, cursor: Cursor::default(), follow: false }).await.unwrap().entries;
    for kept in [format!("{asking:?}"), format!("{notes:?}"), format!("{ended:?}"), format!("{log:?}")] {
        assert!(kept.contains("it is [$LANEWAY_JOB_TOKEN]") && !kept.contains(bridge.token()), "{kept}");
    }
}

#[tokio::test]
async fn with_no_time_for_questions_a_worker_gets_no_server() {
    let mut rig = Rig::new().await;
    rig.configure(json!({ "limits": { "questionMinutes": 0 } }));
    rig.submit("a", "the task").await;
    assert_eq!(rig.turn().await.launch.callbacks, None);
}

#[tokio::test]
async fn a_person_is_told_of_each_question_once_and_of_no_report() {
    let mut rig = notifying(Rig::new().await);
    let owner = origin(&rig, "s", Authority::Workspace);
    let (id, _strings, bridge) = start(&mut rig, &owner, task()).await;
    for reply in ["80", "81"] {
        bridge.report(ReportKind::Blocked, "no port").await.unwrap();
        let question = bridge.ask("Which port?");
        let notice = rig.person.take().await;
        assert_eq!(notice.summary, "ext-1 in lane a asks a question: the task");
        assert_eq!(notice.text, "The worker asks:\n```\nWhich port?\n```");
        assert_eq!(notice.command, "laneway answer ext-1 TEXT");
        answer(&rig, id, reply).await;
        assert!(question.await.unwrap().unwrap().contains(reply));
    }
    assert_no_more(&rig).await;
}
