//! What is timed. Each name gives the usual size.

use std::fs;

use laneway::{Cursor, JobId, Status, Task, job::Filter, lanes::RouteRequest};
use serde_json::json;

use super::{
    Growth::{Flat, Linear},
    Request, Trial, job_in,
    scene::source,
};
use crate::{
    measure::timed,
    sandbox::{Sandbox, eventually},
};

/// A script ends early if the door lacks a step that the rest needs.
type Script = fn(&mut Trial) -> Option<()>;

/// Each with its rounds, and its doors if it is not for all.
pub const SCRIPTS: [(Script, usize, &[&str]); 12] = [
    (jobs, 15, &[]),
    (reads, 15, &[]),
    (sizes, 5, &[]),
    (queue, 3, &["Library", "Socket"]),
    (checks, 3, &[]),
    (worktrees, 3, &[]),
    (in_place, 3, &[]),
    (fan_out, 3, &[]),
    (remote, 5, &[]),
    (remote_worktree, 3, &["Socket"]),
    (children, 15, &[]),
    (archive, 3, &["CLI"]),
];

impl Trial<'_> {
    /// A task for the first lane, in the project, that is waited for.
    fn task(&self, text: &str) -> Task {
        let cwd = Some(self.scene.sandbox.path("project"));
        Task { lane: Some("l0".into()), cwd, foreground: true, ..Task::new(text) }
    }

    /// A task in the large checkout.
    fn large_task(&self, text: &str) -> Task {
        Task { cwd: Some(self.scene.sandbox.path("project/large")), ..self.task(text) }
    }

    /// A task that changes some files of the large checkout.
    fn editing_task(&self) -> Task {
        self.large_task(&repeat(self.edited_files(), "echo changed >>src/0/$n.txt"))
    }

    fn edited_files(&self) -> usize {
        10 * self.scene.scale - 1
    }

    fn run(
        &mut self,
        name: &'static str,
        growth: super::Growth,
        task: Task,
        expected: &str,
    ) -> Option<JobId> {
        self.ask(name, growth, Request::Submit(task.into()), expected).map(|reply| job_in(&reply))
    }

    fn untimed(&mut self, task: Task) -> Option<JobId> {
        self.door.ask(&Request::Submit(task.into())).map(|(_, reply)| job_in(&reply))
    }

    /// A task in the background that lasts until it is cancelled.
    fn endless_task(&self) -> Task {
        Task { foreground: false, ..self.task("$ : >started; sleep 600") }
    }

    fn await_endless_task(&mut self) {
        eventually("the job to start", || {
            self.door.give_way();
            fs::remove_file(self.scene.sandbox.path("project/started")).ok()
        });
    }
}

fn jobs(trial: &mut Trial) -> Option<()> {
    let job = trial.run("Run a job, after 1,000", Flat, trial.task("task"), "completed")?;
    let follow_up = Task { continues: Some(job), foreground: true, ..Task::new("more") };
    trial.run("Follow it up", Flat, follow_up, "completed");
    let job = trial.run("Submit a job", Flat, trial.endless_task(), "ext-")?;
    trial.await_endless_task();
    trial.ask("Cancel it while it runs", Flat, Request::Cancel { job }, "ext-");
    // The next job would be charged with this one's end.
    trial.untimed(trial.task("task"));
    let routed = Task {
        lane: None,
        wish: Some(RouteRequest { difficulty: Some(1), ..RouteRequest::default() }),
        ..trial.task("task")
    };
    trial.run("Run a job that the ladder routes", Flat, routed, "completed").map(drop)
}

fn reads(trial: &mut Trial) -> Option<()> {
    trial.ask("Show a job, of 1,000", Flat, Request::Job { job: JobId(2) }, "completed");
    // The tools list the lanes too.
    trial.ask("List the newest 25", Flat, Request::Jobs(Filter::default()), "ext-");
    let failed = Filter { status: Some(Status::Failed), ..Filter::default() };
    trial.ask("List those with a status that none has", Flat, Request::Jobs(failed), "");
    trial.ask("List 16 lanes", Linear, Request::Lanes, "l15");
    trial.ask("Totals of 16 lanes", Linear, Request::Stats, "l0");
    trial.ask("Quota", Flat, Request::Quota, "[");
    trial.ask("Doctor", Flat, Request::Doctor, "stand-in");
    trial.ask("The ladder", Flat, Request::Tiers, "stand-in").map(drop)
}

fn sizes(trial: &mut Trial) -> Option<()> {
    let (scale, bytes) = (trial.scene.scale, trial.scene.sized(100_000));
    trial.run(
        "A task of 100 KB",
        Linear,
        trial.task(&"a line of some task\n".repeat(bytes / 20)),
        "completed",
    );
    let answer = format!("$ answer=$(head -c {bytes} /dev/zero | tr '\\0' x)");
    trial.run("An answer of 100 KB", Linear, trial.task(&answer), "xxxx");
    let files = (0..10 * scale).map(|n| trial.scene.sandbox.path("project").join(source(n))).collect();
    trial.run("10 files inlined", Linear, Task { files, ..trial.task("task") }, "completed");
    let from_jobs = (1..=scale as u64).map(JobId).collect();
    trial.run("1 earlier job inlined", Linear, Task { from_jobs, ..trial.task("task") }, "completed");
    trial.run("10 artifacts", Linear, trial.task(&artifacts(10 * scale)), "out/1");
    let lines = repeat(trial.scene.sized(1000), r#"echo "{\"answer\": \"step $n\"}""#);
    trial.run("A worker that prints 1,000 lines", Linear, trial.task(&lines), "completed").map(drop)
}

/// A task that runs `command` with `$n` from 1 to `times`.
fn repeat(times: usize, command: &str) -> String {
    format!("$ n=0; while [ $((n += 1)) -le {times} ]; do {command}; done")
}

fn artifacts(files: usize) -> String {
    repeat(files, "echo made >$out/$n")
}

fn queue(trial: &mut Trial) -> Option<()> {
    let first = trial.untimed(trial.endless_task())?;
    trial.await_endless_task();
    let task = Task { foreground: false, ..trial.task("task") };
    let submit = |_| trial.door.ask(&Request::Submit(task.clone().into()));
    let replies: Vec<_> = (0..trial.scene.sized(200)).map(submit).collect::<Option<_>>()?;
    let took = replies.iter().map(|(took, _)| took).sum();
    trial.record("Queue 200 jobs in one lane", Linear, (took, replies.last()?.1.clone()), "queued");
    let cancel = |(_, reply): &(_, String)| trial.door.ask(&Request::Cancel { job: job_in(reply) });
    let replies: Vec<_> = replies.iter().map(cancel).collect::<Option<_>>()?;
    let took = replies.iter().map(|(took, _)| took).sum();
    trial.record("Cancel each of them", Linear, (took, replies.last()?.1.clone()), "canceled");
    trial.door.ask(&Request::Cancel { job: first });
    trial.untimed(trial.task("task")).map(drop)
}

fn checks(trial: &mut Trial) -> Option<()> {
    let checks = (0..2 * trial.scene.scale).map(|n| format!("[ {n} ]")).collect();
    let job = trial.run("2 checks", Linear, Task { checks, ..trial.task("task") }, "verified")?;
    let log = Request::Log { job, cursor: Cursor::default(), follow: false };
    trial.ask("Read that job's log", Linear, log, "[ 1 ]");
    trial.ask("Run its checks again", Linear, Request::Check { job, checks: Vec::new() }, "verified");
    let task = Task { checks: vec!["true".into()], protect: vec!["src".into()], ..trial.large_task("task") };
    trial.run("1,000 protected files", Linear, task, "verified").map(drop)
}

fn worktrees(trial: &mut Trial) -> Option<()> {
    let task = Task { worktree: true, ..trial.editing_task() };
    let job = trial.run("A job in a worktree of 1,000 files", Linear, task.clone(), "completed")?;
    trial.ask("Its diff, of 9 files", Linear, Request::Diff { job }, "+changed");
    trial.ask("Apply it", Linear, Request::Apply { job }, "appl");
    assert!(trial.scene.sandbox.git(&["-C", "large", "diff"]).contains("+changed"));
    trial.scene.sandbox.git(&["-C", "large", "checkout", "."]);
    let job = trial.untimed(task)?;
    // The checkout gets one of the job's changes, so a rebase leaves the job with one fewer.
    let file = format!("project/{}", source(1));
    trial.scene.sandbox.write(&file, trial.scene.sandbox.read(&file) + "changed\n");
    let rest = format!("{} files changed", trial.edited_files() - 1);
    trial.ask("Rebase such a job", Linear, Request::Rebase { job }, &rest);
    trial.scene.sandbox.git(&["-C", "large", "checkout", "."]);
    trial.ask("Discard such a worktree", Linear, Request::Discard { job }, "discard").map(drop)
}

fn in_place(trial: &mut Trial) -> Option<()> {
    let job =
        trial.run("A job in place, among 1,000 files", Linear, trial.editing_task(), "files changed")?;
    trial.ask("Undo it", Linear, Request::Undo { job }, "files changed");
    assert_eq!(trial.scene.sandbox.git(&["-C", "large", "diff"]), "");
    Some(())
}

fn fan_out(trial: &mut Trial) -> Option<()> {
    // Sixteen is the limit.
    let lanes: Vec<_> = (0..(2 * trial.scene.scale).min(16)).map(|n| format!("l{n}")).collect();
    let (count, task) = (lanes.len() as u64, Task { lane: None, ..trial.task("$ echo new >file") }.into());
    let request = Request::SubmitEach { task, lanes };
    let last =
        job_in(&trial.ask("One task on 2 lanes (16), with worktrees", Linear, request, "completed")?);
    (0..count).try_for_each(|n| trial.door.ask(&Request::Discard { job: JobId(last.0 - n) }).map(drop))
}

fn remote(trial: &mut Trial) -> Option<()> {
    let far = |task| Task { lane: Some("far".into()), ..task };
    trial.run("A job on a remote lane", Flat, far(trial.task("task")), "completed");
    let task = far(trial.task(&artifacts(10 * trial.scene.scale)));
    trial.run("The same with 10 artifacts", Linear, task, "out/1").map(drop)
}

fn remote_worktree(trial: &mut Trial) -> Option<()> {
    let task =
        Task { lane: Some("far".into()), worktree: true, ..trial.large_task("$ echo changed >>src/0/1.txt") };
    let job = trial.run("The same in a worktree of 1,000 files", Linear, task, "1.txt")?;
    trial.door.ask(&Request::Discard { job }).map(drop)
}

fn children(trial: &mut Trial) -> Option<()> {
    let spawn = ("supa_spawn", json!({ "brief": "task", "difficulty": 1 }));
    let job = job_in(&trial.tool("Spawn a child", Flat, spawn, "child-")?);
    trial.scene.sandbox.text(&["wait", &job.to_string()]);
    trial.tool("The parent's status", Flat, ("supa_status", json!({})), "ledger");
    trial.tool("Drain its inbox", Flat, ("supa_inbox", json!({ "action": "drain" })), "");
    trial.tool("Sum up all routed jobs", Flat, ("supa_stats", json!({ "scope": "all" })), "stand-in");
    let note = json!({ "action": "write", "text": format!("Spawned {job}.") });
    trial.tool("Write a note, after 1,000", Flat, ("supa_context", note), "n-");
    let search = json!({ "action": "search", "query": "FINDING 7:" });
    trial.tool("Search 1,000 notes", Linear, ("supa_context", search), "finding 7").map(drop)
}

fn archive(trial: &mut Trial) -> Option<()> {
    let (home, other) = (&trial.scene.sandbox, Sandbox::new());
    let file = other.path("export.jsonl").display().to_string();
    other.text(&["daemon", "start"]);
    trial.record(
        "Export 1,000 jobs, and those above",
        Linear,
        timed(|| home.text(&["export", &file])),
        "wrote",
    );
    trial.record("Import them", Linear, timed(|| other.text(&["--json", "import", &file])), "added");
    trial.record(
        "Prune them",
        Linear,
        timed(|| other.text(&["prune", "--jobs", "--older-than", "0"])),
        "job",
    );
    assert_eq!(other.json(&["jobs", "--status", "canceled"]), json!([]));
    Some(())
}
