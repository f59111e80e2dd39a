//! A file of tasks: storing it, waiting for it, and running it again.

use std::{
    fs::{self, File},
    process::{Child, Stdio},
};

use serde_json::{Value, json};

use crate::{
    host::Host,
    sandbox::{Sandbox, eventually, signal},
};

const PLAN: [&str; 2] = ["plan", "../plan.md"];
const DETACH: [&str; 3] = ["plan", "../plan.md", "--detach"];
const DRY_RUN: [&str; 3] = ["plan", "../plan.md", "--dry-run"];
/// A task's line that waits until [`open_gate`] is called.
const AT_GATE: &str = "$ until [ -e \"$THREADS/gate\" ]; do sleep 0.05; done";

fn with_plan(text: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.check_out(&[("file", b"old\n")]);
    sandbox.write("plan.md", text);
    sandbox
}

fn open_gate(sandbox: &Sandbox) {
    sandbox.write("threads/gate", "");
}

/// One field of each of a plan's tasks.
fn column(plan: &Value, pointer: &str) -> Value {
    let tasks = plan["tasks"].as_array().unwrap();
    tasks.iter().map(|task| task.pointer(pointer).cloned().unwrap_or_default()).collect()
}

fn job_count(sandbox: &Sandbox) -> usize {
    sandbox.json(&["jobs", "--limit", "5000"]).as_array().unwrap().len()
}

/// Starts `laneway plan`, whose output goes to the files `stdout` and `stderr`.
fn start(sandbox: &Sandbox) -> Child {
    let file = |name| File::create(sandbox.path(name)).unwrap();
    sandbox.command(&PLAN).stdout(file("stdout")).stderr(file("stderr")).spawn().unwrap()
}

fn until_printed(sandbox: &Sandbox, text: &str) {
    eventually(text, || sandbox.read("stderr").contains(text).then_some(()));
}

fn exit_code(mut plan: Child) -> Option<i32> {
    eventually("the plan's end", || plan.try_wait().unwrap()).code()
}

#[test]
fn tasks_are_reviewed_and_land_in_their_order() {
    let sandbox = with_plan(
        "---\nonto: night\nlane: a\nreview: b\ncheck: true\n---\nMind the style.\n\n\
         ## docs\nafter: parser\nreview: none\n\nDescribe it\n$ cat parser >docs\n\n\
         ## parser\nParse it\n$ [ -e parser ] || echo weeks >parser; answer='Done.\\nVERDICT: approve'\n",
    );
    let output = sandbox.output(&PLAN);
    let (summary, progress) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && summary.contains("2 of 2 tasks succeeded."), "{output:?}");
    assert_eq!(sandbox.git(&["log", "--format=%s", "main..night"]), "docs: Describe it\nparser: Parse it\n");
    assert_eq!(sandbox.git(&["show", "night:docs"]), "weeks\n");
    for line in
        ["ext-1 parser: in review by ext-3", "ext-1 parser: landed on night as", "ext-2 docs: started"]
    {
        assert_eq!(progress.matches(line).count(), 1, "{line} in {progress}");
    }
    let docs = sandbox.json(&["show", "ext-2"]);
    assert_eq!(
        [&docs["review"], &docs["after"], &docs["foreground"]],
        [&json!(null), &json!(["ext-1"]), &json!(false)]
    );
    let packet = fs::read_to_string(docs["packetPath"].as_str().unwrap()).unwrap();
    assert!(packet.contains("## For every task of the plan\n\nMind the style."), "{packet}");

    // What is done needs no branch that is free.
    sandbox.git(&["checkout", "--quiet", "night"]);
    assert_eq!(column(&sandbox.json(&PLAN), "/action"), json!(["skip", "skip"]));
    assert_eq!(job_count(&sandbox), 3);
}

#[test]
fn every_mistake_is_reported_once_with_its_line_and_nothing_is_stored() {
    let sandbox = with_plan(
        "---\nreview: nobody\nonto: main\nbudget: lots\n---\n\
         ## one\nafter: two, three\nfile: gone.txt\nGo.\n\
         ## two\nafter: one, ext-99\nlane: z\nGo.\n\
         ## One\nafer: two\ncwd: nowhere\nGo.\n\
         ## empty\n",
    );
    let stderr = sandbox.stderr(&PLAN, 2);
    let expected = [
        "line 2: there is no lane `nobody`",
        "line 3: the branch `main` is checked out",
        "line 4: `budget` cannot be `lots`",
        "line 7: there is no task `three`",
        "line 8: cannot use",
        "line 11: there is no job ext-99",
        "line 11: this is a cycle, `two` after `one` after `two`",
        "line 12: there is no lane `z`",
        "line 14: line 6 has a task `One` too",
        "line 15: `afer` is not a key; write `after:`",
        "line 16: cannot use",
        "line 18: the task `empty` is empty",
    ];
    let lines: Vec<_> = stderr.lines().skip(1).map(str::trim).collect();
    assert_eq!(lines.len(), expected.len(), "{stderr}");
    assert!(lines.iter().zip(expected).all(|(line, start)| line.starts_with(start)), "{stderr}");
    assert_eq!(job_count(&sandbox), 0);
}

#[test]
fn a_file_that_is_no_plan_is_refused() {
    let sandbox = Sandbox::new();
    assert!(sandbox.stderr(&PLAN, 2).contains("plan.md as a plan"));
    for (contents, reason) in [
        (b"\x89PNG\0\0".to_vec(), "is not text"),
        (vec![b'x'; 9 << 20], "over the limit of 8 MiB"),
        ("## a\nGo.\n".repeat(1001).into(), "line 2001: a plan has up to 1000 tasks"),
        (Vec::new(), "has no task"),
    ] {
        sandbox.write("plan.md", contents);
        let stderr = sandbox.stderr(&PLAN, 2);
        assert!(stderr.contains(reason), "{stderr}");
    }
}

#[test]
fn a_dry_run_shows_the_plan_and_stores_nothing() {
    let text = "---\nonto: night\nreview: b\nbudget: 2M\n---\n## b\nafter: a\ncheck: make\nGo.\n## a\nworktree: true\nonto: none\nGo.\n";
    let sandbox = with_plan(text);
    let refusal = sandbox.stderr(&DRY_RUN, 2);
    assert_eq!(
        refusal.matches("line 4: the reviewer, stand-in, reports no full count").count(),
        1,
        "{refusal}"
    );
    sandbox
        .configure(json!({ "lanes": [{ "id": "a", "worker": "claude" }, { "id": "b", "worker": "gpt" }] }));
    let shown = sandbox.text(&DRY_RUN);
    let rows: Vec<_> =
        shown.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(rows[1..3], ["a start - a b worktree - -", "b start a a b onto night make -"]);
    assert_eq!(rows[4], "Tasks: 2 to start. Limits for all together: 2M. Nothing was stored.");
    assert_eq!((job_count(&sandbox), sandbox.git(&["for-each-ref"]).lines().count()), (0, 1));

    let from_windows = format!("\u{feff}{}", text.replace('\n', " \r\n"));
    sandbox.write("plan.md", from_windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_eq!(sandbox.text(&DRY_RUN), shown);
}

#[test]
fn until_is_read_in_the_callers_time_zone() {
    let mut sandbox = with_plan("---\nuntil: 2099-01-01 07:00\n---\n## a\nGo.\n");
    sandbox.env.insert("TZ".into(), "UTC0".into());
    assert!(sandbox.text(&DRY_RUN).contains("until 2099-01-01T07:00:00Z"));
    sandbox.env.insert("TZ".into(), "JST-9".into());
    assert!(sandbox.text(&DRY_RUN).contains("until 2098-12-31T22:00:00Z"));
}

#[test]
fn running_again_does_only_what_is_left() {
    let plan = |shared: &str, first: &str| {
        format!(
            "{shared}\n## first\n$ echo {first} >>done\n## flaky\n$ [ -e \"$THREADS/gate\" ] || exit 1\n\
             ## last\nafter: first, flaky\n$ echo last >>done\n"
        )
    };
    let sandbox = with_plan(&plan("", "first"));
    let output = sandbox.output(&PLAN);
    let summary = String::from_utf8_lossy(&output.stdout);
    assert_eq!(output.status.code(), Some(1));
    for part in [
        "1 of 3 tasks succeeded.",
        "cannot start until ext-2",
        "laneway resume ext-2",
        "`laneway plan ../plan.md`",
    ] {
        assert!(summary.contains(part), "{part} in {summary}");
    }

    open_gate(&sandbox);
    assert_eq!(column(&sandbox.json(&DRY_RUN), "/action"), json!(["skip", "retry", "keep"]));
    let again = sandbox.json(&PLAN);
    assert_eq!(column(&again, "/job/id"), json!(["ext-1", "ext-4", "ext-3"]));
    assert_eq!((&again["succeeded"], &*sandbox.read("project/done")), (&json!(true), "first\nlast\n"));

    sandbox.write("plan.md", plan("---\nlane: b\n---\nMore for all.", "first").replace('\n', "  \r\n"));
    assert_eq!(column(&sandbox.json(&PLAN), "/action"), json!(["skip", "skip", "skip"]));
    sandbox.write("plan.md", plan("", "changed"));
    assert_eq!(column(&sandbox.json(&PLAN), "/action"), json!(["redo", "skip", "skip"]));
    assert_eq!(sandbox.read("project/done"), "first\nlast\nchanged\n");
}

#[test]
fn a_follow_up_stands_in_for_its_task() {
    let sandbox = with_plan("## a\n$ exit 1\n## b\nafter: a\nGo.\n");
    sandbox.stderr(&PLAN, 1);
    // The follow-up is of a job that a second run has replaced.
    sandbox.stderr(&PLAN, 1);
    sandbox.text(&["resume", "ext-1", "--detach", AT_GATE]);
    let waiting = start(&sandbox);
    until_printed(&sandbox, "ext-4 a: started");
    open_gate(&sandbox);
    assert_eq!(exit_code(waiting), Some(0));
    let plan = sandbox.json(&PLAN);
    assert_eq!(
        [column(&plan, "/action"), column(&plan, "/job/id")],
        [json!(["skip", "skip"]), json!(["ext-4", "ext-2"])]
    );
}

#[test]
fn a_changed_task_is_replaced_unless_it_has_begun() {
    let plan = |word: &str, more: &str| {
        format!(
            "## busy\n{AT_GATE} # {word}\n## next\n$ echo {word} >>done\n## last\nafter: next\n$ echo last >>done\n{more}"
        )
    };
    let sandbox = with_plan(&plan("old", "## dropped\nGo.\n"));
    sandbox.text(&DETACH);
    sandbox.job_once("ext-1", |job| job["status"] == "running");
    sandbox.write("plan.md", plan("new", ""));
    let again = sandbox.json(&DETACH);
    assert_eq!(column(&again, "/action"), json!(["keep", "replace", "keep"]));
    let warnings = again["warnings"].to_string();
    assert!(
        warnings.contains("ext-1 has begun") && warnings.contains("`laneway cancel ext-4` ends it"),
        "{warnings}"
    );
    assert_eq!(sandbox.json(&["show", "ext-2"])["status"], "canceled");
    open_gate(&sandbox);
    sandbox.text(&["wait", "ext-5"]);
    sandbox.write("plan.md", plan("new", "").replace("# new", "# old"));
    sandbox.text(&PLAN);
    assert_eq!(sandbox.read("project/done"), "new\nlast\n");
}

#[test]
fn runs_at_the_same_time_make_each_task_once() {
    let sandbox =
        with_plan(&format!("---\nworktree: true\nuntil: 8h\n---\n## a\n{AT_GATE}\n## b\nafter: a\nGo.\n"));
    let run = |_| sandbox.command(&DETACH).stdout(Stdio::null()).spawn().unwrap();
    for run in (0..4).map(run).collect::<Vec<_>>() {
        assert_eq!(exit_code(run), Some(0));
    }
    assert_eq!(job_count(&sandbox), 2);
    open_gate(&sandbox);
    assert!(sandbox.text(&PLAN).contains("2 of 2 tasks succeeded."));
}

#[test]
fn a_request_that_is_sent_again_does_not_retry_the_job_that_it_made() {
    let sandbox = with_plan("## a\n$ exit 1\n");
    let submit = |id: &str| {
        sandbox.text(&["daemon", "start"]);
        let mut host =
            Host::attach(&sandbox.path("home"), "s", &sandbox.path("project"), &sandbox.env).unwrap();
        let request = json!({ "method": "submitPlan", "params": { "file": "../plan.md" }, "requestId": id });
        column(&host.request(request).unwrap(), "/job/id")
    };
    assert_eq!(submit("one"), json!(["ext-1"]));
    sandbox.stderr(&["wait", "ext-1"], 1);
    signal(sandbox.daemon().unwrap(), "KILL");
    assert_eq!([submit("one"), submit("two")], [json!(["ext-1"]), json!(["ext-2"])]);
}

#[test]
fn replacing_a_plans_last_job_is_not_told_of_as_its_end() {
    let sandbox = with_plan("## a\nOld.\n");
    sandbox.configure(json!({ "notify": { "command": "cat >>notices" } }));
    sandbox.detach("a", AT_GATE);
    sandbox.text(&DETACH);
    sandbox.write("plan.md", "## a\nNew.\n");
    assert_eq!(column(&sandbox.json(&DETACH), "/action"), json!(["replace"]));
    open_gate(&sandbox);
    let first_end = eventually("the plan's notice", || {
        let notices = sandbox.read("home/notices");
        notices.lines().flat_map(serde_json::from_str::<Value>).find(|notice| notice["counts"].is_object())
    });
    assert_eq!(first_end["counts"]["succeeded"], 1, "{first_end}");
}

#[test]
fn the_ladder_routes_the_tasks_that_name_no_lane() {
    let tasks = "## easy\nGo.\n## hard\nafter: easy\ndifficulty: 9\nGo.\n## fixed\nlane: b\nGo.\n";
    let sandbox = with_plan(&format!("---\ndifficulty: 2\n---\n{tasks}"));
    let stderr = sandbox.stderr(&PLAN, 2);
    assert!(stderr.contains("\n  line 2: ") && stderr.contains("\n  line 8: "), "{stderr}");
    for (tier, ceiling) in [("big", "10"), ("small", "4")] {
        sandbox.text(&["ladder", "add", tier, "--worker", "stand-in", "--model", tier, "--ceiling", ceiling]);
    }
    let plan = sandbox.json(&PLAN);
    assert_eq!(
        [&column(&plan, "/job/tier"), &plan["succeeded"]],
        [&json!(["small", "big", null]), &json!(true)]
    );
}

#[test]
fn the_shared_budget_lasts_as_long_as_a_job_is_unfinished() {
    let plan = |more: &str| format!("---\nuntil: 8h\n---\n## a\nuntil: 9h\n{AT_GATE}\n{more}");
    let sandbox = with_plan(&plan(""));
    let first = sandbox.json(&DETACH)["tasks"][0]["job"]["budgets"].clone();
    assert_eq!(first.as_array().unwrap().len(), 2);
    let shared_id = |plan: Value, task: usize| plan["tasks"][task]["job"]["budgets"][0]["id"].clone();
    sandbox.write("plan.md", plan("## b\nGo.\n"));
    assert_eq!(shared_id(sandbox.json(&DETACH), 1), first[1]["id"]);
    open_gate(&sandbox);
    sandbox.text(&PLAN);
    sandbox.write("plan.md", plan("## b\nGo.\n## c\nGo.\n"));
    let next = shared_id(sandbox.json(&PLAN), 2);
    assert!(next.is_string() && next != first[1]["id"], "{next}");
}

#[test]
fn a_held_task_ends_the_wait_and_says_how_to_go_on() {
    let sandbox = with_plan("---\nbudget: 0\n---\n## a\nGo.\n## b\nafter: a\nGo.\n");
    let output = sandbox.output(&PLAN);
    assert_eq!(output.status.code(), Some(1));
    assert!(
        String::from_utf8_lossy(&output.stdout).contains("a: held: `laneway approve ext-1` lets it"),
        "{output:?}"
    );
    sandbox.write("plan.md", "## a\nGo.\n## b\nafter: a\nGo.\n");
    let plan = sandbox.json(&PLAN);
    assert_eq!(
        [column(&plan, "/action"), column(&plan, "/succeeded")],
        [json!(["replace", "replace"]), json!([true, true])]
    );
}

#[test]
fn waiting_survives_a_killed_daemon_and_ctrl_c_leaves_the_plan_running() {
    let sandbox = with_plan(&format!("## a\n{AT_GATE}\n## b\nafter: a\nGo.\n"));
    let interrupted = start(&sandbox);
    until_printed(&sandbox, "ext-1 a: started");
    signal(interrupted.id(), "INT");
    assert_eq!(exit_code(interrupted), Some(130));
    assert!(sandbox.read("stderr").contains("The plan goes on."));

    let waiting = start(&sandbox);
    until_printed(&sandbox, "ext-1 a: started");
    signal(sandbox.daemon().unwrap(), "KILL");
    open_gate(&sandbox);
    assert_eq!(exit_code(waiting), Some(0));
    let progress = sandbox.read("stderr");
    assert!(
        progress.matches("a: started\n").count() == 1 && progress.contains("ext-2 b: succeeded"),
        "{progress}"
    );
    assert_eq!(job_count(&sandbox), 2);
}

#[test]
fn a_failure_at_the_head_of_the_longest_chain_ends_the_wait() {
    let chain = (2..=1000).map(|n| format!("## t{n}\nafter: t{}\nGo.\n", n - 1));
    let sandbox = with_plan(&format!("## t1\n$ exit 1\n{}", chain.collect::<String>()));
    let plan = sandbox.json(&PLAN);
    assert_eq!(plan["tasks"][999]["progress"], "cannot start until ext-999 has succeeded");
    assert_eq!(job_count(&sandbox), 1000);
}

#[test]
fn a_task_whose_work_was_discarded_is_done_again() {
    let sandbox = with_plan("---\nlane: a\nworktree: true\n---\n## edit\nEdit it\n$ echo new >file\n");
    sandbox.text(&PLAN);
    assert_eq!(column(&sandbox.json(&DRY_RUN), "/action"), json!(["skip"]));
    sandbox.text(&["discard", "--plan", "../plan.md"]);
    assert_eq!(column(&sandbox.json(&DRY_RUN), "/action"), json!(["redo"]));
    sandbox.text(&PLAN);
    assert_eq!(column(&sandbox.json(&DRY_RUN), "/action"), json!(["skip"]));
}

#[test]
fn a_follow_up_on_another_branch_does_not_settle_a_task() {
    let sandbox = with_plan(
        "---\nlane: a\nonto: night\ncheck: '[ -e right ]'\nrepairs: 0\n---\n## edit\nEdit it\n$ echo >wrong\n",
    );
    sandbox.stderr(&PLAN, 1);
    sandbox.text(&["resume", "ext-1", "--onto", "other", "Mend it\n$ echo >right"]);
    sandbox.stderr(&["wait", "--plan", "../plan.md"], 1);
}

#[test]
fn a_file_that_was_run_in_two_projects_means_the_callers() {
    let sandbox = with_plan(&format!("---\nlane: a\nworktree: true\n---\n## wait\nWait\n{AT_GATE}\n"));
    sandbox.git(&["clone", "--quiet", ".", "../other"]);
    sandbox.text(&DETACH);
    assert!(sandbox.command(&DETACH).current_dir(sandbox.path("other")).output().unwrap().status.success());
    let outside =
        sandbox.command(&["cancel", "--plan", "plan.md"]).current_dir(sandbox.path("")).output().unwrap();
    assert!(String::from_utf8_lossy(&outside.stderr).contains("choose one with `--dir`"), "{outside:?}");
    sandbox.text(&["cancel", "--plan", "../plan.md"]);
    open_gate(&sandbox);
    assert_eq!(
        ["ext-1", "ext-2"].map(|id| sandbox.json(&["wait", id])["status"].clone()),
        ["canceled", "completed"]
    );
}

#[test]
fn a_task_that_was_taken_out_no_longer_fails_the_plan() {
    let kept = "---\nlane: a\n---\n## good\nDo it\n";
    let sandbox = with_plan(&format!("{kept}## bad\ncheck: false\nrepairs: 0\n\nFail\n"));
    let wait = ["wait", "--plan", "../plan.md"];
    sandbox.stderr(&PLAN, 1);
    sandbox.stderr(&wait, 1);
    sandbox.write("plan.md", kept);
    sandbox.text(&PLAN);
    assert_eq!(sandbox.json(&wait).as_array().unwrap().len(), 1);
    sandbox.text(&wait);
}

#[test]
fn an_option_without_its_colon_is_not_passed_over_in_silence() {
    let sandbox = with_plan("## a\nDo it\n## b\nafter a\n\nDo that\n");
    let warnings = sandbox.json(&DRY_RUN)["warnings"].to_string();
    assert!(warnings.contains("line 4") && warnings.contains("write `after:`"), "{warnings}");
}
