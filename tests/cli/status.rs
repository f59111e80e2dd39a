//! The morning after: `status`, the states and filters of `jobs`, and commands on many jobs.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    process::{Command, Stdio},
};

use serde_json::{Value, json};

use crate::{
    sandbox::{Sandbox, eventually},
    terminal::CTRL_C,
};

const GIVES_UP: &str = r"$ answer='No.\n## BLOCKERS\nThe database is down.'";
const CHINESE: &str = "让日期解析器接受国际标准周日期，并为闰年和跨年的情况补充完整的测试与文档";

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.check_out(&[("text", b"one\n")]);
    sandbox
}

/// A command that lasts until the test writes the file `name`.
fn until_file(sandbox: &Sandbox, name: &str) -> String {
    format!("until [ -e {} ]; do sleep 0.02; done", sandbox.path(name).display())
}

fn ids(jobs: &Value) -> Vec<&str> {
    jobs.as_array().unwrap().iter().map(|job| job["id"].as_str().unwrap()).collect()
}

/// The id, state and commands of each entry in one list of the status.
fn entries(sandbox: &Sandbox, list: &str) -> Vec<String> {
    let entry = |job: &Value| {
        let commands = job["commands"].as_array().unwrap().iter();
        let words = [&job["id"], &job["state"]].into_iter().chain(commands);
        words.map(|word| word.as_str().unwrap()).collect::<Vec<_>>().join(" | ")
    };
    sandbox.json(&["status"])[list]["items"].as_array().unwrap().iter().map(entry).collect()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in parts {
        assert!(words.contains(part), "no {part:?} in:\n{text}");
    }
}

fn await_state(sandbox: &Sandbox, job: &str, state: &str) {
    sandbox.job_once(job, |job| job["state"] == state);
}

/// A job that is held for its budget. Once it is approved, it completes.
fn held(sandbox: &Sandbox, options: &[&str]) -> String {
    // Its time ends during its first turn, or else before its repair.
    let limit = ["--until", "1s", "--check", "[ -e tried ] || { : >tried; false; }"];
    let job = sandbox.detach_with(&[options, &limit].concat(), "Migrate the schema.\n$ sleep 2");
    await_state(sandbox, &job, "held");
    job
}

/// Has each review run `script`, in place of the task that its packet quotes.
fn reviews_run(sandbox: &Sandbox, script: &str) {
    sandbox.write("threads/every-turn", format!("case $prompt in *'a review of'*) {script}; prompt=;; esac"));
}

/// Imports `count` copies of the job `ext-1` from the id `first` on, each as `change` leaves it.
fn import_copies(sandbox: &Sandbox, first: u64, count: u64, change: impl Fn(&mut Value)) {
    let export = sandbox.text(&["export"]);
    let mut job: Value =
        serde_json::from_str(export.lines().find(|it| it.starts_with(r#"{"job""#)).unwrap()).unwrap();
    let mut lines = format!("{}\n", export.lines().next().unwrap());
    for id in first..first + count {
        let record = &mut job["job"]["record"];
        (record["id"], record["order"]["request"]) =
            (json!(format!("ext-{id}")), json!(format!("copy-{id}")));
        change(record);
        lines += &format!("{job}\n");
    }
    let output = sandbox.output_with_stdin(&["import", "-", "--json"], lines.as_bytes());
    assert_eq!(
        ids(&sandbox.json(&["jobs", "--limit", "1"])),
        [format!("ext-{}", first + count - 1)],
        "{output:?}"
    );
}

#[test]
fn with_no_jobs_it_says_how_to_start() {
    let sandbox = Sandbox::new();
    assert_has(&sandbox.text(&[]), &["no jobs yet", "laneway run \"a task\"", "laneway --help"]);
    assert_eq!(sandbox.json(&[])["hasJobs"], false);
    sandbox.text(&["run", "x"]);
    assert_has(&sandbox.text(&[]), &["Nothing needs you.", "ext-1 completed x"]);
    assert_has(&sandbox.text(&["status", "--since", "0"]), &["No job is unfinished, and none has ended"]);
}

#[test]
fn the_morning_after_reads_at_sixty_columns() {
    let sandbox = project();
    let run = |options: &[&str], task: &str| sandbox.output(&[&["run", task], options].concat());
    run(&["--onto", "night", "--check", "true"], "Accept ISO weeks in parseDate.\n$ echo two >weeks");
    run(&["--worktree", "--check", "true"], &format!("{CHINESE}\n$ echo three >>text"));
    let check = ["--worktree", "--repairs", "0", "--check", "echo 2 tests failed; false"];
    run(&check, "Speed up the \u{1b}]0;title\u{7}index.\n$ echo fast >index");
    let blocked = GIVES_UP.replace("The database is down.", &CHINESE.repeat(4));
    run(&["--worktree", "--check", "true"], &format!("Load the fixtures.\n{blocked}"));
    held(&sandbox, &["--lane", "b"]);
    sandbox.detach_with(&["--after", "5"], "behind");
    sandbox.detach_with(&["--after", "6"], "further behind");
    sandbox.detach(
        "a",
        &format!("Describe the new format in the manual, with examples.\n$ {}", until_file(&sandbox, "go")),
    );
    sandbox.detach("a", "queued");
    await_state(&sandbox, "ext-8", "running");
    sandbox.job_once("ext-7", |job| job["needsPerson"] == true);

    assert_eq!(
        entries(&sandbox, "needsYou"),
        [
            "ext-5 | held | laneway approve ext-5",
            "ext-3 | refuted | laneway resume ext-3 \"Make the checks pass.\"",
            "ext-4 | with-blockers | laneway resume ext-4 \"Go on.\"",
        ]
    );
    assert_eq!(
        entries(&sandbox, "worktrees"),
        [
            "ext-3 | refuted | laneway diff ext-3 | laneway discard ext-3",
            "ext-2 | completed | laneway apply ext-2 | laneway discard ext-2",
            "ext-4 | with-blockers | laneway discard ext-4",
        ]
    );
    assert_eq!(sandbox.json(&["status"])["ended"]["count"], 0);
    let mut terminal = sandbox.in_terminal_of(60, "status");
    assert_eq!(terminal.exit_code(), 0);
    let (text, commit) = (terminal.text(), sandbox.git(&["rev-parse", "--short=7", "night"]));
    let landed = format!("ext-1 night {} Accept ISO weeks", commit.trim());
    assert_has(
        &text,
        &[
            "2 jobs wait behind it.",
            "ext-8 working",
            "1 job queued.",
            &landed,
            "2 tests failed",
            "Budget of ext-5",
        ],
    );
    assert!(
        text.starts_with("Needs you (3)") && !text.contains("ext-6") && !text.contains("ext-7"),
        "{text}"
    );
    for line in text.lines() {
        let columns: usize = line.chars().map(|c| if c >= '\u{3000}' { 2 } else { 1 }).sum();
        assert!(columns <= 60, "{line}");
    }
    assert!(terminal.raw().contains("\u{1b}[36m") && !terminal.raw().contains("\u{1b}]"));
    assert!(!sandbox.text(&["status"]).contains(['\u{1b}', '\u{7}']));

    sandbox.text(&["apply", "2"]);
    let list = sandbox.text(&["jobs"]);
    assert_has(
        &list,
        &["ext-1 a landed", "ext-2 a applied", "ext-3 a refuted", "ext-4 a completed with blockers"],
    );
    assert!(!list.contains("blockers, verified"), "{list}");
    for (status, expected) in [
        ("landed", &["ext-1"][..]),
        ("applied", &["ext-2"]),
        ("refuted", &["ext-3"]),
        ("open", &["ext-4", "ext-3"]),
        ("completed", &["ext-4", "ext-3", "ext-2", "ext-1"]),
        ("asking", &[]),
    ] {
        assert_eq!(ids(&sandbox.json(&["jobs", "--status", status])), expected, "{status}");
    }
    assert_has(&sandbox.stderr(&["jobs", "--status", "nope"], 2), &["`nope` is not a status", "refuted"]);
}

#[test]
fn a_setback_needs_you_until_it_is_mended_or_its_work_is_thrown_away() {
    let sandbox = project();
    sandbox.stderr(&["run", "$ exit 1"], 1);
    sandbox.stderr(&["run", "--worktree", "--repairs", "0", "--check", "false", "$ echo x >new"], 1);
    sandbox.stderr(&["resume", "1", "$ exit 1"], 1);
    assert_eq!(ids(&sandbox.json(&["status"])["needsYou"]["items"]), ["ext-2", "ext-3"]);

    // However long ago it ended, it is shown while it holds up another, and so is an open worktree.
    sandbox.stderr(&["run", "--after", "1", "later"], 1);
    let status = sandbox.json(&["status", "--since", "0"]);
    assert_eq!(
        (ids(&status["needsYou"]["items"]), ids(&status["worktrees"]["items"])),
        (vec!["ext-3"], vec!["ext-2"])
    );
    assert_eq!(status["needsYou"]["items"][0]["behind"], 1);

    sandbox.text(&["resume", "3", "Go on."]);
    sandbox.text(&["wait", "4"]);
    sandbox.text(&["discard", "2"]);
    assert_has(&sandbox.text(&["status"]), &["Nothing needs you.", "ext-5 took over."]);
    assert_eq!(sandbox.json(&["status"])["worktrees"]["count"], 0);
}

#[test]
fn jobs_that_are_stalled_for_one_reason_are_one_entry() {
    let sandbox = Sandbox::new();
    let signed_out = r#"[ -e "$THREADS/signed-in" ] || { echo '{"error": "not logged in"}'; exit 1; }"#;
    sandbox.write("threads/every-turn", signed_out);
    let jobs = ["x", "y", "z", "w"].map(|task| sandbox.detach("a", task));
    await_state(&sandbox, &jobs[3], "stalled");
    let status = sandbox.json(&["status"]);
    let need = &status["needsYou"]["items"][0];
    assert_eq!((&need["state"], &status["queued"]), (&json!("stalled"), &json!(0)), "{status:#}");
    assert_eq!(need["alike"].as_array().unwrap().last().unwrap(), "ext-4");
    assert_eq!(need["commands"][0], format!("laneway wait {}", need["id"].as_str().unwrap()));
    assert_has(&sandbox.text(&["status"]), &["The same goes for", "not logged in"]);
    sandbox.write("threads/signed-in", "");
    sandbox.text(&["wait", "3", "4"]);
}

#[test]
fn a_question_comes_first_with_the_command_that_answers_it() {
    let sandbox = Sandbox::new();
    let stand_in = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/acp-stand-in.sh");
    sandbox.install_script("agent", &format!("tee {} | {stand_in}", sandbox.path("project/sent").display()));
    sandbox.configure(json!({
        "lanes": [{ "id": "a", "worker": "agent" }],
        "products": { "agent": { "label": "Agent", "bin": { "names": ["agent"] }, "acp": { "args": [] } } },
    }));
    sandbox.write("project/script", "await go");
    sandbox.detach_with(&["--authority", "full"], "Pick a name.");
    // The test is the worker's MCP client, and starts the server that the worker is given.
    let sent = eventually("the prompt", || {
        Some(sandbox.read("project/sent")).filter(|it| it.contains("session/prompt"))
    });
    let session: Value =
        serde_json::from_str(sent.lines().find(|it| it.contains("session/new")).unwrap()).unwrap();
    let mut server = sandbox.command(&["mcp", "--job"]);
    for variable in session["params"]["mcpServers"][0]["env"].as_array().unwrap() {
        server.env(variable["name"].as_str().unwrap(), variable["value"].as_str().unwrap());
    }
    let mut server = server.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let client = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "t", "version": "1" } });
    let call = json!({ "name": "supa_context_request", "arguments": { "question": "Tabs or spaces?" } });
    for message in [
        json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client }),
        json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }),
        json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call }),
    ] {
        writeln!(server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }
    await_state(&sandbox, "ext-1", "asking");
    assert_has(
        &sandbox.text(&["status"]),
        &["ext-1 asking Pick a name. Tabs or spaces? laneway answer ext-1 TEXT"],
    );
    assert_eq!(ids(&sandbox.json(&["jobs", "--status", "asking"])), ["ext-1"]);
    assert_has(&sandbox.stderr(&["wait", "--all", "--question"], 1), &["ext-1 asks: Tabs or spaces?"]);
    sandbox.text(&["answer", "ext-1", "Tabs."]);
    assert_eq!(entries(&sandbox, "running"), ["ext-1 | running"]);
    server.kill().unwrap();
    server.wait().unwrap();
}

#[test]
fn a_thousand_jobs_make_a_short_page_and_old_ones_do_not_count() {
    let sandbox = Sandbox::new();
    sandbox.stderr(&["run", "$ exit 1"], 1);
    let usage = json!({ "inputTokens": 2000, "outputTokens": 100, "costUsd": 0.01 });
    import_copies(&sandbox, 2, 999, |job| (job["usage"], job["creditsSpent"]) = (usage.clone(), json!(0.5)));
    import_copies(&sandbox, 2000, 500, |job| {
        (job["usage"], job["finishedAt"]) = (usage.clone(), json!(1000))
    });
    let text = sandbox.text(&["status"]);
    assert!(text.lines().count() < 40, "{text}");
    let spent = "2.0M tokens in, 99.9k out. $9.99 at list price. 499.50 paid credits.";
    assert_has(&text, &["Needs you (1000)", "995 more: laneway status --all", spent]);
    assert_eq!(sandbox.text(&["status", "--all"]).matches("laneway resume").count(), 1000);
}

#[test]
fn the_jobs_of_an_earlier_release_are_found() {
    let sandbox = Sandbox::new();
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/store-1.tar.gz");
    assert!(
        Command::new("tar")
            .args(["-xzf", fixture, "-C"])
            .arg(sandbox.path("home"))
            .status()
            .unwrap()
            .success()
    );
    let status = sandbox.json(&["status", "--since", "36500d"]);
    let shown = [&status["needsYou"], &status["ended"]].map(|list| ids(&list["items"])).concat();
    let jobs = sandbox.json(&["jobs"]);
    let ended: Vec<_> = jobs.as_array().unwrap().iter().filter(|job| job["ended"] == true).collect();
    assert!(ended.len() >= 6, "{jobs}");
    for job in ended {
        assert!(shown.contains(&job["id"].as_str().unwrap()), "{} is not in {status:#}", job["id"]);
    }
}

#[test]
fn watching_follows_the_jobs_on_a_terminal_and_in_a_pipe() {
    let sandbox = Sandbox::new();
    sandbox.detach("a", &format!("Slow.\n$ {}", until_file(&sandbox, "go")));
    let mut terminal = sandbox.in_terminal_of(60, "status --watch");
    let log = fs::File::create(sandbox.path("views")).unwrap();
    let mut piped = sandbox.command(&["status", "--watch", "--json"]).stdout(log).spawn().unwrap();
    let has_view = |list: &str| {
        let views = sandbox.read("views");
        views
            .lines()
            .flat_map(serde_json::from_str::<Value>)
            .any(|view| view[list]["count"] == 1)
            .then_some(())
    };
    terminal.wait_for("ext-1 working Slow.");
    eventually("a view of the running job", || has_view("running"));
    sandbox.write("go", "");
    terminal.wait_for("ext-1 completed Slow.");
    eventually("a view of its end", || has_view("ended"));
    terminal.press(CTRL_C);
    assert_eq!(terminal.exit_code(), 130);
    assert!(!terminal.raw().contains("\u{1b}[2J") && terminal.raw().contains("\u{1b}[?1049l"));
    piped.kill().unwrap();
    piped.wait().unwrap();
}

#[test]
fn cancelling_many_starts_none_and_goes_on_past_a_refusal() {
    let sandbox = Sandbox::new();
    sandbox.write("project/inner/file", "");
    for _ in 0..2 {
        for lane in ["a", "b"] {
            sandbox.detach(lane, "$ sleep 600");
        }
    }
    sandbox.detach_with(&["--lane", "b", "--cwd", "inner"], "$ sleep 600");
    await_state(&sandbox, "ext-1", "running");
    let output = sandbox.output(&["cancel", "1", "99", "3", "--json"]);
    let jobs: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), ids(&jobs)), (Some(2), vec!["ext-1", "ext-3", "ext-99"]));
    assert_eq!(
        [&jobs[1]["status"], &jobs[1]["attempts"], &jobs[2]["error"]["usage"]],
        [&json!("canceled"), &json!(0), &json!(true)]
    );

    assert_eq!(sandbox.text(&["cancel", "--dir", "inner"]), "ext-5 is canceled.\n");
    let jobs = sandbox.json(&["cancel", "--lane", "b"]);
    assert_eq!((ids(&jobs), &jobs[0]["attempts"]), (vec!["ext-4", "ext-2"], &json!(0)));
    assert_eq!(sandbox.text(&["cancel", "--lane", "b"]), "No unfinished job matches.\n");
    sandbox.stderr(&["cancel"], 2);
    sandbox.stderr(&["cancel", "1", "--lane", "a"], 2);
}

#[test]
fn approving_and_waiting_for_many_follows_a_line_to_its_end() {
    let sandbox = Sandbox::new();
    held(&sandbox, &[]);
    sandbox.detach_with(&["--after", "1", "--lane", "b"], "$ answer=second");
    sandbox.detach_with(&["--after", "2"], "$ answer=third");
    assert_has(&sandbox.stderr(&["wait", "--all"], 1), &["3 of 3 did not succeed"]);

    assert_eq!(sandbox.json(&["approve", "--all", "--quota"]), json!([]));
    assert_has(&sandbox.stderr(&["approve", "2", "3"], 2), &["error: ext-2", "error: ext-3"]);
    assert_eq!(ids(&sandbox.json(&["approve", "--all", "--budget"])), ["ext-1"]);
    assert_has(&sandbox.text(&["wait", "3", "2"]), &["third", "second"]);

    sandbox.detach("a", "$ exit 1");
    sandbox.stderr(&["wait", "3", "4"], 1);
    assert_eq!(sandbox.text(&["wait", "--all"]), "No unfinished job matches.\n");
}

#[test]
fn discarding_by_filter_takes_only_the_worktrees_whose_last_job_matches() {
    let sandbox = project();
    let refuted = ["run", "--worktree", "--repairs", "0", "--check", "[ -e good ]", "$ echo x >bad"];
    sandbox.stderr(&refuted, 1);
    sandbox.stderr(&refuted, 1);
    sandbox.text(&["resume", "1", "$ echo x >good"]);
    sandbox.text(&["run", "in place"]);
    assert_eq!(ids(&sandbox.json(&["discard", "--status", "refuted"])), ["ext-2"]);
    assert_eq!(ids(&sandbox.json(&["jobs", "--status", "open"])), ["ext-3"]);
    assert_has(&sandbox.stderr(&["discard", "4", "3"], 2), &["error: ext-4", "had no worktree"]);
    assert_eq!(sandbox.text(&["discard", "--status", "open"]), "No open worktree matches.\n");
}

#[test]
fn a_plans_jobs_are_named_and_chosen_by_its_file() {
    let sandbox = project();
    sandbox.stderr(&["run", "$ exit 1"], 1);
    sandbox.write(
        "project/night.md",
        "---\nonto: night\nuntil: 8h\n---\n## parser\n$ exit 1\n\n## docs\nafter: parser\n\n$ echo x >docs\n",
    );
    assert_has(&sandbox.stderr(&["wait", "--plan", "night.md"], 2), &["night.md has no jobs"]);
    sandbox.text(&["plan", "night.md", "--detach"]);
    sandbox.stderr(&["wait", "--plan", "night.md"], 1);
    assert_has(
        &sandbox.text(&["status"]),
        &["ext-2 failed parser:", "1 job waits behind it.", "Budget of night.md: until"],
    );
    assert_eq!(ids(&sandbox.json(&["jobs", "--plan", "./night.md"])), ["ext-3", "ext-2"]);

    sandbox.text(&["resume", "2", "--detach", "$ echo x >parser"]);
    assert_has(&sandbox.text(&["wait", "--plan", "night.md"]), &["ext-3 a landed", "ext-4 a landed"]);
    fs::remove_file(sandbox.path("project/night.md")).unwrap();
    assert_eq!(ids(&sandbox.json(&["jobs", "--plan", "night.md", "--status", "landed"])), ["ext-4", "ext-3"]);
}

#[test]
fn a_review_and_a_landing_are_told_of_and_never_with_advice_to_apply() {
    let sandbox = project();
    reviews_run(
        &sandbox,
        &format!(r"{}; answer='Well named.\nVERDICT: approve'", until_file(&sandbox, "go")),
    );
    let options =
        ["run", "--review", "b", "--onto", "night", "--until", "8h", "--check", "true", "$ echo x >new"];
    let mut run = sandbox.command(&options).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    eventually("the review", || sandbox.output(&["show", "2"]).status.success().then_some(()));
    let mut terminal = sandbox.in_terminal("wait 1");
    terminal.wait_for("ext-1 is in review.");
    terminal.wait_for("ext-1 check true");
    let mut said = BufReader::new(run.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(said.next().unwrap(), "ext-1 is in review. Lane b reads it, as ext-2.");
    assert_eq!(entries(&sandbox, "running"), ["ext-1 | in-review"]);
    assert!(!sandbox.text(&["show", "1"]).contains("apply"));
    sandbox.write("go", "");
    assert_eq!((run.wait().unwrap().code(), terminal.exit_code()), (Some(0), 0));
    let commit = format!("Landed on night as {}", &sandbox.git(&["rev-parse", "night"])[..10]);
    for text in [said.collect::<Vec<_>>().join("\n"), sandbox.text(&["show", "1"])] {
        assert_has(&text, &["Review: approved", "Well named.", &commit, "Budget", "until"]);
        assert!(!text.contains("apply"), "{text}");
    }

    reviews_run(&sandbox, r"answer='Name it better.\nVERDICT: changes'");
    let ending = sandbox.stderr(&["run", "--review", "b", "--onto", "night", "$ echo y >new"], 1);
    assert!(ending.contains("Name it better.") && !ending.contains("apply"), "{ending}");
    assert_has(&sandbox.text(&["jobs"]), &["ext-3 a not approved"]);
    assert_eq!(
        entries(&sandbox, "needsYou"),
        ["ext-3 | unapproved | laneway resume ext-3 \"Address the review.\" --from ext-6"]
    );
}

#[test]
fn a_diff_has_colour_only_on_a_terminal_and_can_be_counted() {
    let mut sandbox = project();
    sandbox.text(&["run", "--worktree", r"$ printf '++ b\n' >text; echo x >'泳 道'; printf '\0' >blob"]);
    let patch = sandbox.text(&["diff", "1"]);
    assert!(patch.contains("-one\n+++ b\n") && !patch.contains('\u{1b}'), "{patch}");
    let on_terminal = |sandbox: &Sandbox| {
        let mut terminal = sandbox.in_terminal("diff 1");
        assert_eq!(terminal.exit_code(), 0);
        terminal.raw()
    };
    assert!(on_terminal(&sandbox).contains("\u{1b}[32m+++ b\u{1b}[0m"));
    sandbox.env.insert("NO_COLOR".into(), "1".into());
    assert_eq!(on_terminal(&sandbox).replace('\r', ""), patch);
    assert_eq!(
        sandbox.text(&["diff", "1", "--stat"]),
        " blob  | Bin\n text  | 2 +-\n 泳 道 | 1 +\n 3 files changed, 2 insertions(+), 1 deletion(-)\n"
    );
}
