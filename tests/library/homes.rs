//! Where a home keeps its work.

use std::fs;

use laneway::{Event, Runtime, Task, Verdict};

use crate::{
    rig::{answer, builder, checkout, in_project, soon, until},
    sandbox::Sandbox,
};

#[tokio::test]
async fn a_confined_worker_works_in_the_home_and_cannot_reach_its_records() {
    let sandbox = Sandbox::new();
    let runtime = soon(builder(&sandbox).open()).await;
    let script =
        "$ answer=; echo >here && echo >$out/made && cat here $out/../packet.md >/dev/null && answer=works
$ cat ../../config.json >/dev/null 2>&1 && answer=$answer-config
$ cat ../../logs/* >/dev/null 2>&1 && answer=$answer-logs
$ (echo >../../new) 2>/dev/null && answer=$answer-home
$ (echo >../new) 2>/dev/null && answer=$answer-root";
    let job = soon(runtime.run(Task::new(script))).await;
    assert_eq!((answer(&job), &job.warnings[..]), ("works".into(), &[][..]));
    assert_eq!(
        (job.cwd, job.artifacts),
        (sandbox.path("home/workers/a"), vec!["jobs/ext-1/out/made".into()])
    );
    assert!(!sandbox.path("user/.dsh").exists());
    runtime.shutdown().await;
}

#[tokio::test]
async fn a_worktree_in_the_home_is_checked_and_applied() {
    let sandbox = checkout();
    let runtime = soon(builder(&sandbox).open()).await;
    let task =
        in_project(&sandbox, "$ echo >>poem; answer=$(git status --short)").worktree().check("git diff");
    let job = soon(runtime.run(task)).await;
    assert_eq!((answer(&job).trim(), job.verdict, &job.warnings[..]), ("M poem", Verdict::Verified, &[][..]));
    assert!(job.cwd.canonicalize().unwrap().starts_with(sandbox.path("home/workers")));
    soon(runtime.apply(job.id)).await;
    assert_eq!(sandbox.read("project/poem"), "roses\n\n");
    assert!(!sandbox.path("user/.dsh").exists());
    runtime.shutdown().await;
}

#[tokio::test]
async fn an_ignored_home_inside_the_project_stays_out_of_its_jobs_diffs() {
    let sandbox = checkout();
    sandbox.write("project/.gitignore", ".laneway\n");
    sandbox.write("project/.laneway/config.json", sandbox.read("home/config.json"));
    let runtime =
        soon(Runtime::builder(sandbox.path("project/.laneway")).env(sandbox.env.clone()).open()).await;
    for task in [in_project(&sandbox, "$ echo >>poem").worktree(), in_project(&sandbox, "$ echo >>poem")] {
        let job = soon(runtime.run(task)).await;
        assert_eq!((answer(&job), job.changed_files()), ("ok".into(), &["M poem".to_owned()][..]));
    }
    runtime.shutdown().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_home_that_has_worked_in_the_shared_root_goes_on_there() {
    let sandbox = checkout();
    let runtime = soon(builder(&sandbox).workspace_root("~/.dsh/workers").open()).await;
    let first = soon(runtime.run(Task::new("$ echo kept >memo"))).await;
    let open = soon(runtime.run(in_project(&sandbox, "$ echo >one").lane("b").worktree())).await;
    let unfinished = soon(runtime.submit(Task::new("$ sleep 600"))).await.id;
    until(&runtime, unfinished, |event| matches!(event, Event::Thread { .. })).await;
    runtime.shutdown().await;

    let runtime = soon(builder(&sandbox).open()).await;
    assert_eq!(answer(&soon(runtime.wait(unfinished)).await), "ok");
    let next = soon(runtime.run(Task::new("$ answer=$(cat memo)"))).await;
    assert_eq!((answer(&next), next.session_id), ("kept".into(), first.session_id));
    let more = soon(runtime.run(Task::new("$ echo >two").continues(open.id))).await;
    soon(runtime.apply(more.id)).await;
    assert!(sandbox.path("project/one").exists() && sandbox.path("project/two").exists());
    assert!(!sandbox.path("home/workers").exists());
    runtime.shutdown().await;
}

#[tokio::test]
async fn a_home_keeps_its_own_root_after_a_job_in_the_shared_one() {
    let sandbox = checkout();
    let runtime = soon(builder(&sandbox).open()).await;
    let open = soon(runtime.run(in_project(&sandbox, "$ echo >one").worktree())).await;
    runtime.shutdown().await;

    // The daemon would do the same, if the command line were used on this home.
    let runtime = soon(builder(&sandbox).workspace_root("~/.dsh/workers").open()).await;
    let more = soon(runtime.run(Task::new("$ echo >two").continues(open.id))).await;
    soon(runtime.apply(more.id)).await;
    assert!(sandbox.path("project/one").exists() && sandbox.path("project/two").exists());
    runtime.shutdown().await;

    let runtime = soon(builder(&sandbox).open()).await;
    assert_eq!(soon(runtime.run(Task::new("Go."))).await.cwd, sandbox.path("home/workers/a"));
    runtime.shutdown().await;
}

#[tokio::test]
async fn a_home_whose_root_was_deleted_makes_it_again() {
    let sandbox = Sandbox::new();
    for _ in 0..2 {
        let runtime = soon(builder(&sandbox).open()).await;
        assert_eq!(soon(runtime.run(Task::new("Go."))).await.cwd, sandbox.path("home/workers/a"));
        runtime.shutdown().await;
        fs::remove_dir_all(sandbox.path("home/workers")).unwrap();
    }
}

#[cfg(feature = "cli")]
#[test]
fn the_daemon_keeps_the_shared_root() {
    let sandbox = Sandbox::new();
    let job = sandbox.json(&["run", "Go."]);
    assert_eq!(job["jobDir"].as_str(), sandbox.path("user/.dsh/workers/a/jobs/ext-1").to_str());
}
