//! Lanes on another machine, with the stand-in as the worker and a script as `ssh`. `tests/agents/ssh.rs` has
//! the real ones.

use std::{
    fs,
    os::unix::{fs::symlink, net::UnixListener},
    path::Path,
};

use serde_json::{Value, json};

use crate::{
    host::Host,
    sandbox::{LANEWAY, Sandbox, eventually, signal},
};

/// The lane `far` is on the machine `Box`, whose user's home is `far/`.
fn machines() -> Sandbox {
    let sandbox = Sandbox::new();
    fs::create_dir_all(sandbox.path("far/.cargo/bin")).unwrap();
    fs::create_dir_all(sandbox.path("far/threads")).unwrap();
    symlink(LANEWAY, sandbox.path("far/.cargo/bin/laneway")).unwrap();
    symlink(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/ssh.sh"), sandbox.path("bin/ssh")).unwrap();
    configure(&sandbox, json!({}));
    sandbox
}

fn configure(sandbox: &Sandbox, mut overrides: Value) {
    overrides["lanes"] = json!([
        { "id": "near", "worker": "stand-in" },
        { "id": "far", "worker": "stand-in", "host": "Box" },
        { "id": "there", "worker": "stand-in", "host": "Box", "cwd": "~/threads" },
    ]);
    sandbox.configure(overrides);
}

#[track_caller]
fn run(sandbox: &Sandbox, args: &[&str]) -> Value {
    let job = sandbox.json(&[&["run", "--lane", "far"], args].concat());
    assert_eq!((&job["status"], &job["warnings"]), (&json!("completed"), &json!([])), "{job:#}");
    job
}

fn relays(sandbox: &Sandbox) -> Vec<u32> {
    sandbox
        .processes()
        .into_iter()
        .filter(|(_, command)| command.ends_with(" relay "))
        .map(|(pid, _)| pid)
        .collect()
}

#[test]
fn work_is_reviewed_and_landed_across_machines_and_leaves_no_copy() {
    let sandbox = machines();
    sandbox.check_out(&[("base", b"")]);
    let task = |name: &str| {
        let review = format!(r"[ -e {name} ] && answer='VERDICT: approve'");
        let work = format!("{}; echo >{name}", crate::landing::await_file(&sandbox, "go"));
        format!("Add {name}\n$ case $prompt in *'a review'' of'*) {review};; *) {work};; esac")
    };
    let options =
        |lane, reviewer| ["--lane", lane, "--review", reviewer, "--onto", "night", "--check", "true"];
    let jobs = [("one", "far", "near"), ("two", "near", "far"), ("three", "far", "far")]
        .map(|(name, lane, reviewer)| sandbox.detach_with(&options(lane, reviewer), &task(name)));
    // All start from the same tip, so two are rebased and checked again.
    jobs.iter().for_each(|id| drop(sandbox.job_once(id, |job| job["status"] == "running")));
    sandbox.write("threads/go", "");
    for id in &jobs {
        let job = sandbox.json(&["wait", id]);
        assert_eq!([&job["review"]["verdict"], &job["worktree"]["state"]], ["approve", "landed"], "{job:#}");
    }
    assert_eq!(sandbox.git(&["ls-tree", "--name-only", "night"]), "base\none\nthree\ntwo\n");
    assert_eq!(sandbox.commits_on("night").len(), 3);
    let taken_slots = || {
        let grep = std::process::Command::new("grep")
            .args(["-rl", r#""owner":""#])
            .arg(sandbox.path("far/.dsh/workers"))
            .output();
        String::from_utf8(grep.unwrap().stdout).unwrap()
    };
    eventually("the copies to be given up", || taken_slots().is_empty().then_some(()));
}

#[test]
fn what_a_check_rewrites_on_another_machine_lands_as_it_has_passed() {
    let sandbox = machines();
    sandbox.check_out(&[("count", b"")]);
    let check = "[ ! -e one ] || [ ! -e two ] || echo both >count";
    let task = format!("One\n$ {}; echo >one", crate::landing::await_file(&sandbox, "go"));
    let id = sandbox.detach_with(&["--lane", "far", "--onto", "night", "--check", check], &task);
    sandbox.job_once(&id, |job| job["pid"].is_u64());
    sandbox.text(&["run", "--lane", "near", "--onto", "night", "Two\n$ echo >two"]);
    sandbox.write("threads/go", "");
    sandbox.text(&["wait", &id]);
    assert_eq!(sandbox.git(&["show", "night:count"]), "both\n");
}

#[test]
fn a_job_runs_with_that_machines_environment_and_its_files_come_back() {
    let mut sandbox = machines();
    sandbox.env.insert("ONLY_HERE".into(), "leaked".into());
    sandbox.write("project/shot.png", b"\x89PNG\r\n\x1a\nrest");
    let task = "$ mkdir $out/sub; cat $out/../image-1-shot.png >$out/sub/copy.png; answer=$HOME$ONLY_HERE";
    let job = run(&sandbox, &["--image", "shot.png", "--check", "[ -d $HOME/.cargo ]", task]);
    assert_eq!(Path::new(job["resultText"].as_str().unwrap()), sandbox.path("far"));
    assert_eq!([&job["worker"], &job["verdict"]], ["stand-in@Box", "verified"]);
    let copy = sandbox.path("user/.dsh/workers/far/jobs/ext-1/out/sub/copy.png");
    assert_eq!(
        (&job["artifacts"], fs::read(&copy).unwrap()),
        (&json!([copy]), b"\x89PNG\r\n\x1a\nrest".to_vec())
    );
    let log = sandbox.text(&["logs", "ext-1"]);
    assert!(log.contains("tool    check") && log.ends_with("end     answered\n"), "{log}");

    assert_eq!(sandbox.json(&["resume", "ext-1", "more"])["sessionId"], job["sessionId"]);
    assert_eq!(relays(&sandbox).len(), 1);
    sandbox.text(&["daemon", "stop"]);
    eventually("every process to end", || sandbox.processes().is_empty().then_some(()));
}

#[test]
fn that_machine_stops_a_turn_at_its_end_time_with_no_daemon_here() {
    let sandbox = machines();
    let task = "$ echo $$ >began; sleep 600";
    sandbox.text(&["run", "--lane", "far", "--detach", "--until", "6s", task]);
    let worker: u32 = eventually("the turn to begin", || sandbox.read("project/began").trim().parse().ok());
    signal(sandbox.daemon().unwrap(), "KILL");
    eventually("the worker to end", || {
        sandbox.processes().iter().all(|(pid, _)| *pid != worker).then_some(())
    });

    let held = sandbox.json(&["wait", "ext-1"]);
    assert_eq!((&held["needs"], &held["attempts"]), (&json!(["budget"]), &json!(1)), "{held:#}");
    sandbox.text(&["approve", "ext-1"]);
    let job = sandbox.json(&["wait", "ext-1"]);
    assert_eq!((&job["status"], &job["sessionId"]), (&json!("completed"), &held["sessionId"]));
}

#[test]
fn the_directory_is_one_on_that_machine() {
    let sandbox = machines();
    let at = |args: &[&str]| sandbox.text(&[&["run", "$ answer=$(pwd)"], args].concat()).trim().to_owned();
    assert_eq!(Path::new(&at(&["--lane", "far"])), sandbox.path("project"));
    assert_eq!(Path::new(&at(&["--lane", "there"])), sandbox.path("far/threads"));
    assert_eq!(Path::new(&at(&["--lane", "far", "--cwd", "~/.cargo"])), sandbox.path("far/.cargo"));
    assert!(
        sandbox.stderr(&["run", "--lane", "there", "--cwd", "gone", "x"], 1).contains("has no directory")
    );
    assert!(sandbox.stderr(&["run", "--lane", "there", "--cwd", "../x", "x"], 2).contains("without `..`"));

    let mut host =
        Host::attach(&sandbox.path("home"), "session", &sandbox.path("project"), &sandbox.env).unwrap();
    let mut call = |id, args| host.tool("delegate_stand_in", id, args).unwrap()["text"].to_string();
    let own = call("1", json!({ "task": "$ answer=$(pwd)", "lane": "far", "foreground": true }));
    assert!(own.contains("far/.dsh/workers/.guests/"), "{own}");
    assert!(call("2", json!({ "task": "x", "lane": "far", "cwd": "~" })).contains("is held"));
}

#[test]
fn a_worktree_goes_out_and_its_diff_comes_back() {
    let sandbox = machines();
    sandbox.check_out(&[("kept", b"kept\n"), ("gone", b"gone\n")]);
    sandbox.write("project/unsaved", "unsaved\n");
    let task = "$ cat unsaved >>kept; rm gone; printf '\\0\\1' >binary; answer=$(pwd)";
    let job = run(&sandbox, &["--worktree", "--check", "[ -e binary ] && echo >litter", task]);
    let copy = Path::new(job["resultText"].as_str().unwrap());
    assert!(copy.starts_with(sandbox.path("far")) && copy.exists());
    assert_eq!(job["worktree"]["files"], json!(["A binary", "D gone", "M kept"]));
    assert!(sandbox.text(&["diff", "ext-1"]).contains("\n+unsaved\n"));

    sandbox.text(&["resume", "ext-1", "$ echo more >>kept"]);
    assert_eq!(sandbox.json(&["apply", "ext-2"])["left"], json!([]));
    assert_eq!(
        [sandbox.read("project/kept"), sandbox.read("project/binary")],
        ["kept\nunsaved\nmore\n", "\0\x01"]
    );
    assert!(!sandbox.path("project/gone").exists());

    let both = sandbox.json(&["run", "--lane", "there", "--lane", "near", "$ cat kept >copy"]);
    assert_eq!(
        [&both[0]["worktree"]["summary"], &both[1]["worktree"]["summary"]],
        ["1 file changed, 3 insertions(+)"; 2]
    );
}

#[test]
fn ignored_files_stay_here_and_setup_serves_there() {
    let sandbox = machines();
    sandbox.check_out(&[(".gitignore", b".env\ndeps\n"), ("poem", b"one\n2\n3\n4\nfive\n")]);
    sandbox.write("project/.env", "private");
    let check = "[ ! -e .env ] && . ./deps";
    let job = sandbox.json(&[
        "run",
        "--lane",
        "far",
        "--worktree",
        "--check",
        "./deps",
        "$ sed -i s/one/ONE/ poem",
    ]);
    assert!(job["lastError"].as_str().unwrap().contains(r#""setup": "#), "{job:#}");

    let project = sandbox.path("project").display().to_string();
    configure(&sandbox, json!({ "repos": { project: { "setup": "echo '[ -d ~/.cargo ]' >deps" } } }));
    assert_eq!(sandbox.json(&["check", "ext-1", "--check", check])["verdict"], "verified");

    // The checks of a rebase run there too, on both changes.
    sandbox.write("project/poem", "one\n2\n3\n4\nFIVE\n");
    assert_eq!(sandbox.text(&["rebase", "ext-1"]), "ext-1\n");
    let job = sandbox.json(&["resume", "ext-1", "$ answer=$(tr -d '\\n' <poem)"]);
    assert_eq!([&job["resultText"], &job["verdict"]], ["ONE234FIVE", "verified"]);
    assert_eq!(job["worktree"]["summary"], "1 file changed, 1 insertion(+), 1 deletion(-)");

    run(&sandbox, &["$ echo >in-place"]);
    assert!(sandbox.text(&["diff", "ext-3"]).contains("b/in-place"));
    assert!(sandbox.stderr(&["undo", "ext-3"], 2).contains("on another machine"));
}

#[test]
fn a_worktree_and_its_protection_follow_a_job_from_machine_to_machine() {
    let sandbox = machines();
    sandbox.check_out(&[("test", b"strict\n")]);
    for tier in ["strong --host Box", "weak"] {
        sandbox.text(&format!("ladder add --worker stand-in {tier}").split(' ').collect::<Vec<_>>());
    }
    let run = |args: &[&str]| {
        sandbox.json(&[&["run", "--difficulty", "1", "--worktree", "--repairs", "0"], args].concat())
    };
    let tampered = run(&["--protect", "test", "$ : >test"]);
    assert_eq!([&tampered["tier"], &tampered["verdict"]], ["strong", "refuted"]);

    let climbed = run(&["--check", "[ -d ~/.cargo ]", "$ echo ${HOME##*/} >>trail"]);
    assert_eq!([&climbed["tier"], &climbed["verdict"]], ["strong", "verified"]);
    sandbox.text(&["ladder", "set", "strong", "--enabled", "false"]);
    assert_eq!(
        sandbox.json(&[
            "resume",
            "ext-2",
            "--no-check",
            "$ cat trail >seen; exec echo '{\"answer\": \"ok\"}'"
        ])["tier"],
        "weak"
    );
    assert_eq!(sandbox.json(&["apply", "ext-3"])["kept"], Value::Null);
    assert_eq!(sandbox.read("project/seen"), "user\nfar\n");
}

#[test]
fn a_secret_of_that_machine_stays_out_of_the_diff_on_record() {
    let sandbox = machines();
    sandbox.check_out(&[]);
    fs::create_dir_all(sandbox.path("far/.dsh/laneway")).unwrap();
    configure(
        &sandbox,
        json!({ "workers": { "stand-in": { "env": { "MY_TOKEN": "a-secret-of-some-length" } } } }),
    );
    sandbox.write("far/.dsh/laneway/config.json", sandbox.read("home/config.json"));
    run(&sandbox, &["--worktree", "$ echo $MY_TOKEN >file"]);
    assert!(sandbox.text(&["diff", "ext-1"]).ends_with("+[$MY_TOKEN]\n"));
}

#[test]
fn lost_connections_and_a_killed_daemon_cost_nothing() {
    let sandbox = machines();
    let id = sandbox.detach("far", "$ echo effect >>effects; mkfifo go; cat go; echo >$out/a; answer=once");
    eventually("the worker", || sandbox.path("project/go").exists().then_some(()));
    for _ in 0..2 {
        let relay = eventually("a relay", || relays(&sandbox).pop());
        signal(relay, "KILL");
        eventually("the next", || relays(&sandbox).into_iter().find(|next| *next != relay));
    }
    signal(sandbox.daemon().unwrap(), "KILL");
    fs::write(sandbox.path("project/go"), "").unwrap();
    let job = sandbox.json(&["wait", &id]);
    assert_eq!(
        (&job["resultText"], &job["attempts"], job["artifacts"][0].is_string()),
        (&json!("once"), &json!(1), true)
    );
    assert_eq!(sandbox.read("project/effects"), "effect\n");
    let numbers: Vec<_> = sandbox
        .text(&["--json", "logs", &id])
        .lines()
        .map(|line| line.parse::<Value>().unwrap()["seq"].clone())
        .collect();
    assert_eq!(numbers, (1..=numbers.len()).collect::<Vec<_>>());
}

#[test]
fn a_restored_home_gets_no_earlier_jobs_answer_under_an_id_that_it_gives_out_again() {
    let sandbox = machines();
    run(&sandbox, &["$ answer=earlier"]);
    sandbox.text(&["daemon", "stop"]);
    for name in ["home/store", "home/logs"] {
        fs::remove_dir_all(sandbox.path(name)).unwrap();
    }
    let job = sandbox.json(&["run", "--lane", "there", "$ answer=new"]);
    assert_eq!([&job["id"], &job["resultText"]], ["ext-1", "new"]);
}

#[test]
fn a_job_on_a_machine_that_is_down_keeps_no_other_from_being_told() {
    let sandbox = machines();
    let mut config: Value = sandbox.read("home/config.json").parse().unwrap();
    config["workers"] = json!({ "stand-in": { "maxConcurrent": 1 } });
    sandbox.write("home/config.json", config.to_string());
    let id = sandbox.detach("far", "$ mkfifo go; cat go; answer=whole");
    eventually("the worker", || sandbox.path("project/go").exists().then_some(()));
    sandbox.write("far/down", "");
    signal(relays(&sandbox)[0], "KILL");
    assert_eq!(sandbox.json(&["run", "--lane", "there", "x"])["failureKind"], "unreachable");

    fs::remove_file(sandbox.path("far/down")).unwrap();
    fs::write(sandbox.path("project/go"), "").unwrap();
    assert_eq!(sandbox.json(&["wait", &id])["resultText"], "whole");
}

#[test]
fn a_cancellation_waits_for_the_machine_to_be_back() {
    let sandbox = machines();
    let id = sandbox.detach("far", "$ mkfifo go; cat go");
    eventually("the worker", || sandbox.path("project/go").exists().then_some(()));
    sandbox.write("far/down", "");
    signal(relays(&sandbox)[0], "KILL");
    let mut cancel = sandbox.command(&["cancel", &id]).spawn().unwrap();
    eventually("the wish", || sandbox.text(&["show", &id]).contains("being cancelled").then_some(()));
    fs::remove_file(sandbox.path("far/down")).unwrap();
    assert!(cancel.wait().unwrap().success());
    assert!(!sandbox.processes().iter().any(|(_, command)| command.contains("cat go")));
}

#[test]
fn an_unreachable_machine_cools_all_of_its_tiers_and_doctor_says_why() {
    let sandbox = machines();
    for tier in ["one --host Box --model m1", "two --host Box --model m2", "three"] {
        sandbox.text(&format!("ladder add --worker stand-in {tier}").split(' ').collect::<Vec<_>>());
    }
    let report = sandbox.text(&["doctor"]);
    assert!(
        report.contains("stand-in@Box") && report.contains(concat!("Laneway ", env!("CARGO_PKG_VERSION"))),
        "{report}"
    );
    signal(relays(&sandbox)[0], "KILL");
    sandbox.write("far/down", "");

    let job = sandbox.json(&["run", "--difficulty", "10", "x"]);
    assert_eq!((&job["tier"], &job["fallbacks"]), (&json!("three"), &json!(["one"])));
    assert_eq!(sandbox.text(&["ladder"]).matches("cooling").count(), 2);
    assert_eq!(sandbox.json(&["run", "--lane", "far", "x"])["failureKind"], "unreachable");
    assert!(sandbox.text(&["doctor"]).contains("cannot reach Box: ssh: no route to Box"));

    fs::remove_file(sandbox.path("far/down")).unwrap();
    configure(&sandbox, json!({ "hosts": { "Box": { "laneway": "~/it's gone" } } }));
    assert!(sandbox.text(&["doctor"]).contains("Laneway is not installed on Box"));
    symlink(LANEWAY, sandbox.path("far/it's gone")).unwrap();
    run(&sandbox, &["x"]);
}

#[test]
fn a_host_is_a_name_and_only_a_person_adds_one() {
    let sandbox = machines();
    let add = ["ladder", "add", "t", "--worker", "stand-in", "--host=-oProxyCommand=x"];
    assert!(sandbox.stderr(&add, 2).contains("must be a name that `ssh` knows"));
    let mut host =
        Host::attach(&sandbox.path("home"), "session", &sandbox.path("project"), &sandbox.env).unwrap();
    host.tool("supa_session", "1", json!({ "action": "enable" })).unwrap();
    let mut add = |driver| {
        host.tool("supa_models", driver, json!({ "action": "add", "kind": "cli", "driver": driver }))
            .unwrap()
            .to_string()
    };
    assert!(add("stand-in@elsewhere").contains("only a person"));
    assert!(!add("stand-in@Box").contains("Not done"));
}

#[test]
fn ssh_gets_the_agent_of_the_caller_and_after_a_new_login_the_new_one() {
    let mut sandbox = machines();
    let directory = tempfile::tempdir().unwrap();
    let log_in = |sandbox: &mut Sandbox, name: &str| {
        let path = directory.path().join(name);
        sandbox.env.insert("SSH_AUTH_SOCK".into(), path.to_str().unwrap().into());
        UnixListener::bind(path).unwrap()
    };
    let _daemons = log_in(&mut sandbox, "daemon");
    sandbox.text(&["daemon", "start"]);
    let callers = log_in(&mut sandbox, "caller");
    let job = sandbox.detach("far", "$ until [ -e ~/go ]; do sleep 0.05; done; answer=ok");
    let has_agent = |sandbox: &Sandbox, name| {
        eventually(name, || {
            fs::read_to_string(sandbox.path("far/agent")).ok().filter(|it| it.trim().ends_with(name))
        })
    };
    has_agent(&sandbox, "caller");
    eventually("the worker", || sandbox.json(&["show", &job])["pid"].as_u64());

    drop(callers);
    let _next = log_in(&mut sandbox, "next");
    sandbox.text(&["jobs"]);
    relays(&sandbox).into_iter().for_each(|pid| signal(pid, "KILL"));
    has_agent(&sandbox, "next");
    sandbox.write("far/go", "");
    assert_eq!(sandbox.json(&["wait", &job])["resultText"], "ok");
}
