//! One plan of ten tasks, which must come to the same branch however often its processes are killed.
//!
//! `LANEWAY_KILLS` and `LANEWAY_SEED` set how often, and when.

use std::{fs, thread, time::Duration};

use crate::sandbox::{Sandbox, signal};

const PLAN: &str = include_str!("../support/night.md");
const CHECK: &str = r#"for caller in callers/*; do [ "$(cat $caller)" = "$(cat api)" ] || exit 1; done
[ ! -e broken ] || grep -q good broken"#;
const FILES: [(&str, &str); 14] = [
    ("api", "new\n"),
    ("base", "base\n"),
    ("broken", "good\n"),
    ("callers/first", "new\n"),
    ("callers/second", "new\n"),
    ("check.sh", CHECK),
    ("last", "good\nbase\n"),
    ("limited", "\n"),
    ("list", "side.left side.right\n"),
    ("reviewed", "final\n"),
    ("side.left", ""),
    ("side.right", ""),
    ("untouched", "No task is about this.\n"),
    ("uses", "base\n"),
];
/// With more, a plan would be over before most of them.
const KILLS_PER_PLAN: u64 = 25;

/// Makes the sandbox's project the one that the plan is about.
pub fn set_up(sandbox: &Sandbox) {
    sandbox.provide(&["grep"]);
    sandbox.write("threads/every-turn", include_str!("../support/night.sh"));
    let files = [("api", "old\n"), ("callers/first", "old\n"), FILES[5], FILES[12]];
    sandbox.check_out(&files.map(|(name, text)| (name, text.as_bytes())));
}

/// Writes the plan for `branch`, and gives its path.
pub fn write_plan(sandbox: &Sandbox, branch: &str) -> String {
    let name = format!("threads/{branch}.md");
    sandbox.write(&name, PLAN.replace("onto: night", &format!("onto: {branch}")));
    sandbox.path(&name).display().to_string()
}

/// Does what its user would until the plan has succeeded: runs it again, and has the task that fails mended.
pub fn see_through(sandbox: &Sandbox, plan: &str) {
    let mut last = None;
    for _ in 0..40 {
        let output = last.insert(sandbox.output(&["plan", plan]));
        if output.status.success() {
            return;
        }
        let jobs = sandbox.output(&["--json", "jobs", "--limit", "200"]);
        let jobs: Vec<serde_json::Value> = serde_json::from_slice(&jobs.stdout).unwrap_or_default();
        let broken = jobs.iter().find(|job| job["plan"]["name"] == "broken");
        if let Some(id) = broken.filter(|job| job["verdict"] == "refuted").and_then(|job| job["id"].as_str())
        {
            sandbox.output(&["resume", "--detach", id, "Mend it."]);
        }
    }
    panic!("the plan never succeeded: {last:?}");
}

/// Checks that each task is one commit on `branch`, that each commit passes, and that the files are the right ones.
pub fn assert_landed(sandbox: &Sandbox, branch: &str) {
    let subjects = sandbox.commits_on(branch);
    let mut landed: Vec<_> = subjects.iter().filter_map(|subject| subject.split(':').next()).collect();
    let mut tasks: Vec<_> = PLAN.lines().filter_map(|line| line.strip_prefix("## ")).collect();
    landed.sort_unstable();
    tasks.sort_unstable();
    assert_eq!(landed, tasks);

    let names = sandbox.git(&["ls-tree", "-r", "--name-only", branch]);
    let files: Vec<_> =
        names.lines().map(|name| (name, sandbox.git(&["show", &format!("{branch}:{name}")]))).collect();
    assert_eq!(files, FILES.map(|(name, text)| (name, text.to_owned())));
    for commit in sandbox.git(&["rev-list", &format!("main..{branch}")]).lines() {
        sandbox.git(&["switch", "--quiet", "--detach", commit]);
        sandbox.git(&["-c", "alias.check=!sh check.sh", "check"]);
    }
    sandbox.git(&["switch", "--quiet", "main"]);
    sandbox.git(&["fsck", "--no-dangling"]);
}

#[test]
fn each_task_lands_once_however_often_the_daemon_keepers_and_workers_are_killed() {
    let setting = |name, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let (mut kills, mut random) =
        (setting("LANEWAY_KILLS", 100), fastrand::Rng::with_seed(setting("LANEWAY_SEED", 1)));
    let sandbox = Sandbox::new();
    set_up(&sandbox);
    let mut victims = [0; 3];
    for branch in (1..).map(|number| format!("night-{number}")) {
        let plan = write_plan(&sandbox, &branch);
        thread::scope(|scope| {
            let user = scope.spawn(|| see_through(&sandbox, &plan));
            let left_afterwards = kills.saturating_sub(KILLS_PER_PLAN);
            // The pauses are the point here: they put each kill at another moment.
            while kills > left_afterwards && !user.is_finished() {
                let kind = random.usize(..victims.len());
                thread::sleep(Duration::from_millis(random.u64(..200)));
                if let Some(pid) = random.choice(processes_of_kind(&sandbox, kind)) {
                    signal(pid, "KILL");
                    (kills, victims[kind]) = (kills - 1, victims[kind] + 1);
                }
            }
        });
        assert_landed(&sandbox, &branch);
        if kills == 0 && !victims.contains(&0) {
            break;
        }
        kills = kills.max(KILLS_PER_PLAN * u64::from(kills == 0));
    }
    println!("daemons, keepers and workers killed: {victims:?}");
    assert!(!sandbox.path("home/store/damaged").exists(), "a kill was taken for damage");
}

/// The daemon, the keepers or the workers. A worker's subshell has its command line, and is none.
fn processes_of_kind(sandbox: &Sandbox, kind: usize) -> Vec<u32> {
    let (word, all) = ([" daemon run", " keeper ", "stand-in.sh"][kind], sandbox.processes());
    let alike: Vec<_> =
        all.iter().filter(|(_, command)| command.contains(word)).map(|(pid, _)| *pid).collect();
    let is_first = |pid: &u32| {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
        !alike.iter().any(|other| status.contains(&format!("\nPPid:\t{other}\n")))
    };
    alike.iter().copied().filter(is_first).collect()
}
