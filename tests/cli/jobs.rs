//! The main job, and the commands around it.

use std::{fs, process::Stdio};

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, eventually, signal};

const HANG: &str = "$ echo >started; sleep 600";

fn started(sandbox: &Sandbox) {
    eventually("the worker to start", || sandbox.path("project/started").exists().then_some(()));
}

#[test]
fn the_answer_goes_to_stdout_and_only_deliverables_are_artifacts() {
    let sandbox = Sandbox::new();
    let task =
        "$ mkdir $out/deep; echo hi >$out/deep/a.txt; ln -s /etc/passwd $out/link; echo >edit; answer=泳道";
    assert_eq!(sandbox.text(&["run", task]), "泳道\n");

    let job = sandbox.json(&["show", "ext-1"]);
    let artifact = sandbox.path("user/.dsh/workers/a/jobs/ext-1/out/deep/a.txt");
    assert_eq!((&job["status"], &job["verdict"]), (&json!("completed"), &json!("unchecked")));
    assert_eq!(job["artifacts"], json!([artifact]));
    let in_project: Vec<_> =
        fs::read_dir(sandbox.path("project")).unwrap().map(|e| e.unwrap().file_name()).collect();
    assert_eq!(in_project, ["edit"]);
}

#[test]
fn the_packet_has_every_section_and_is_what_the_worker_got() {
    let sandbox = Sandbox::new();
    sandbox.write("project/main.rs", "\u{feff}fn main() {} // ```\n");
    sandbox.write("project/test.log", (1..=300).map(|n| format!("line {n}\n")).collect::<String>());
    sandbox.write("user/shot.png", "png");
    let options = "--file main.rs --file . --log test.log --image ~/shot.png --accept builds --reference UTC";
    let job =
        sandbox.json(&[&["run", "/fix {prompt}"], &options.split(' ').collect::<Vec<_>>()[..]].concat());

    let packet = fs::read_to_string(job["packetPath"].as_str().unwrap()).unwrap();
    assert_eq!(packet, sandbox.read(&format!("threads/{}", job["sessionId"].as_str().unwrap())));
    let mut rest = packet.strip_prefix("# Task packet — ext-1\n").unwrap();
    for expected in [
        "## Task\n\n/fix {prompt}",
        "## Acceptance criteria\n\n- builds",
        "## References\n\n- UTC",
        "main.rs`\n\n````\nfn main() {} // ```\n````",
        "(directory listing: 2 of 2 names)",
        "(last 200 lines)\n\n```\nline 101\n",
        "line 300\n```",
        "user/shot.png`",
        "## Output contract",
    ] {
        rest = rest.split_once(expected).unwrap_or_else(|| panic!("no {expected:?} in {rest}")).1;
    }
}

#[test]
fn a_failed_job_exits_1_and_its_own_words_do_not_choose_its_kind() {
    let sandbox = Sandbox::new();
    let task = r#"$ echo '{"answer": "half"}'; echo 'cat: quota.txt: no such file' >&2; exit 3"#;
    assert!(sandbox.stderr(&["run", task], 1).contains("ext-1 failed"));
    assert_eq!(sandbox.output(&["wait", "ext-1"]).status.code(), Some(1));
    let job = sandbox.json(&["show", "1"]);
    assert_eq!(
        [&job["failureKind"], &job["resultText"], &job["exitCode"]],
        [&json!("error"), &json!("half"), &json!(3)]
    );
}

#[test]
fn resume_continues_the_thread_as_a_new_job() {
    let sandbox = Sandbox::new();
    let first = sandbox.json(&["run", "--lane", " B ", "one"]);
    sandbox.text(&["daemon", "stop"]);
    let second = sandbox.json(&["resume", "ext-1", "two"]);
    assert_eq!([&second["id"], &second["parentJobId"], &second["lane"]], ["ext-2", "ext-1", "b"]);
    assert_eq!(second["sessionId"], first["sessionId"]);
}

#[test]
fn a_large_task_and_a_large_answer_are_kept_whole() {
    let sandbox = Sandbox::new();
    let task = format!("$ answer=$(head -c 3000000 /dev/zero | tr '\\0' x)\n{}", "泳道\n".repeat(700_000));
    let output = sandbox.output_with_stdin(&["run", "-"], task.as_bytes());
    assert_eq!((output.status.code(), output.stdout.len()), (Some(0), 3_000_001));
    sandbox.text(&["daemon", "stop"]);

    let job = sandbox.json(&["show", "ext-1"]);
    assert!(job["task"] == task && job["resultText"] == "x".repeat(3_000_000));
    assert_eq!(sandbox.json(&["jobs"])[0]["shortened"], true);
}

#[test]
fn cancel_and_timeout_end_the_whole_tree() {
    let sandbox = Sandbox::new();
    let stubborn = "$ trap '' TERM; /usr/bin/setsid sleep 600 & echo >started; sleep 600";
    let sleepers = || sandbox.processes().iter().filter(|(_, command)| command.starts_with("sleep")).count();
    let id = sandbox.detach("a", stubborn);
    eventually("both sleepers", || (sleepers() == 2).then_some(()));
    assert_eq!(sandbox.text(&["cancel", &id]), "ext-1 is canceled.\n");
    assert_eq!(sleepers(), 0);

    let job = sandbox.json(&["run", "--timeout", "300ms", stubborn]);
    assert_eq!([&job["status"], &job["failureKind"]], ["retryable", "timeout"]);
    assert_eq!(sleepers(), 0);
}

#[test]
fn cancel_all_starts_nothing_on_its_way() {
    let sandbox = Sandbox::new();
    sandbox.detach("a", HANG);
    (0..3).for_each(|_| drop(sandbox.detach("a", "queued")));
    let jobs = sandbox.json(&["cancel", "--all"]);
    let outcome = |job: &Value| (job["status"] == "canceled", job["attempts"].as_u64().unwrap());
    assert_eq!(
        jobs.as_array().unwrap().iter().map(outcome).collect::<Vec<_>>(),
        [(true, 0), (true, 0), (true, 0), (true, 1)]
    );
}

#[test]
fn ctrl_c_leaves_the_job_running_and_says_how_to_cancel() {
    let sandbox = Sandbox::new();
    let run = sandbox.command(&["run", HANG]).stderr(Stdio::piped()).spawn().unwrap();
    started(&sandbox);
    signal(run.id(), "INT");
    let output = run.wait_with_output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("`laneway cancel ext-1`"), "{output:?}");
    assert_eq!(sandbox.json(&["show", "ext-1"])["status"], "running");
}

#[test]
fn a_product_that_cannot_be_steered_says_what_to_do_instead() {
    let sandbox = Sandbox::new();
    let id = sandbox.detach("a", HANG);
    started(&sandbox);
    assert!(sandbox.stderr(&["steer", &id, "left"], 1).contains("resume the job"));
}

#[test]
fn following_a_log_goes_through_every_attempt_and_ends_with_the_job() {
    let sandbox = Sandbox::new();
    let id = sandbox.detach("a", "$ kill -9 $$");
    let log = sandbox.text(&["logs", &id, "--follow", "--json"]);
    let entries = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let steps = entries.filter(|entry| entry["type"] == "prompt" || entry["type"] == "end");
    let steps: Vec<_> =
        steps.map(|entry| format!("{} {}", entry["attempt"], entry["type"].as_str().unwrap())).collect();
    assert_eq!(steps, ["1 prompt", "1 end", "2 prompt", "2 end"]);
    assert!(sandbox.text(&["logs", &id]).ends_with("end     answered\n"));
}

#[test]
fn tables_show_jobs_lanes_and_totals() {
    let sandbox = Sandbox::new();
    sandbox.text(&["run", "--lane", "b", "first\ntask \u{1b}[2J"]);
    sandbox.detach("a", HANG);
    sandbox.detach("a", "later");
    let rows = |args: &[&str], columns| -> Vec<String> {
        let row = |line: &str| line.split_whitespace().take(columns).collect::<Vec<_>>().join(" ");
        sandbox.text(args).lines().skip(1).map(row).collect()
    };
    assert_eq!(rows(&["jobs"], 3), ["ext-3 a queued", "ext-2 a running", "ext-1 b completed"]);
    assert_eq!(rows(&["jobs", "--lane", "a", "--status", "Running", "--limit", "5"], 1), ["ext-2"]);
    assert!(sandbox.text(&["jobs"]).ends_with("first task [2J\n"));
    assert_eq!(rows(&["lanes"], 6), ["a stand-in - runs ext-2 1", "b stand-in - ready 0 ext-1"]);
    assert!(rows(&["stats"], 4)[0].ends_with(" b 1 completed"));
    assert!(sandbox.text(&["completions", "bash"]).contains("--new-session"));
}

#[test]
fn a_job_directory_from_another_home_is_left_alone() {
    let sandbox = Sandbox::new();
    fs::create_dir_all(sandbox.path("user/.dsh/workers/a/jobs/ext-1/out")).unwrap();
    sandbox.write("user/.dsh/workers/a/jobs/ext-1/out/old.txt", "old");
    let job = sandbox.json(&["run", "x"]);
    assert_eq!((&job["id"], &job["artifacts"]), (&json!("ext-2"), &json!([])));
}

#[test]
fn a_link_that_a_worker_plants_does_not_lead_the_next_packet_outside() {
    let sandbox = Sandbox::new();
    sandbox.write("user/precious", "mine");
    sandbox
        .detach("a", "$ mkfifo go; echo >started; cat go; ln -s $HOME/precious $out/../../ext-2/packet.md");
    let next = sandbox.detach("a", "x");
    started(&sandbox);
    fs::write(sandbox.path("project/go"), "").unwrap();
    assert_eq!(
        (sandbox.text(&["wait", &next]), sandbox.read("user/precious")),
        ("ok\n".into(), "mine".into())
    );
}
