//! Checks that cannot run: they refute nothing, cost no turn, and say what to do.

use std::fs;

use serde_json::{Value, json};

use crate::{sandbox::Sandbox, worktrees::project};

/// The line of config that a blocked job's message ends with.
#[track_caller]
fn line_to_add(job: &Value) -> Value {
    assert_eq!(
        [&job["status"], &job["verdict"], &job["failureKind"]],
        ["blocked", "unchecked", "cannot-check"]
    );
    assert_eq!((&job["attempts"], &job["resultText"]), (&json!(1), &json!("ok")));
    let (_, line) = job["lastError"].as_str().unwrap().split_once("add this to the config: ").unwrap();
    serde_json::from_str(&format!("{{{line}}}")).unwrap()
}

#[test]
fn a_mistyped_check_costs_no_repair_and_is_replaced_without_a_turn() {
    let sandbox = Sandbox::new();
    let said = sandbox.stderr(&["run", "--check", "gotests", "$ echo turn >>turns"], 1);
    assert!(said.contains("`gotests` is missing") && said.contains("laneway check ext-1"), "{said}");
    assert!(!said.contains("efuted"), "{said}");

    let job = sandbox.json(&["check", "ext-1", "--check", "[ -e turns ]"]);
    assert_eq!(
        (&job["status"], &job["verdict"], &job["lastError"]),
        (&json!("completed"), &json!("verified"), &Value::Null)
    );
    assert_eq!(sandbox.read("project/turns"), "turn\n");
    assert_eq!(sandbox.json(&["jobs", "--status", "blocked"]), json!([]));
}

#[test]
fn it_costs_no_climb() {
    let sandbox = Sandbox::new();
    for tier in ["strong", "weak"] {
        sandbox.text(&["ladder", "add", "--worker", "stand-in", tier]);
    }
    let job = sandbox.json(&["run", "--difficulty", "1", "--repairs", "0", "--check", "gotests", "x"]);
    assert_eq!(
        (&job["status"], &job["tier"], &job["attempts"]),
        (&json!("blocked"), &json!("weak"), &json!(1))
    );
}

#[test]
fn the_line_that_it_prints_lets_a_refused_write_through() {
    for place in [&[][..], &["--worktree"]] {
        let sandbox = project();
        fs::create_dir(sandbox.path("user/.tool")).unwrap();
        let job = sandbox.json(&[&["run", "--check", "echo >~/.tool/state", "$ echo >a"], place].concat());
        sandbox.configure(line_to_add(&job));
        assert_eq!(sandbox.json(&["check", "ext-1"])["verdict"], "verified");
        assert_eq!(sandbox.json(&["run", "$ echo >~/.tool/own && answer=written"])["resultText"], "written");
    }
}

#[test]
fn a_check_that_cannot_remove_an_allowed_directory_refutes_nothing() {
    let sandbox = project();
    sandbox.configure_project(json!({ "write": ["~/state/report"] }));
    let job = sandbox.json(&["run", "--check", "rm -r ~/state/report", "$ echo >a"]);
    sandbox.configure(line_to_add(&job));
    assert_eq!([&job["verdict"], &sandbox.json(&["check", "ext-1"])["verdict"]], ["unchecked", "verified"]);
}

#[test]
fn the_line_that_it_prints_passes_a_withheld_secret_which_stays_out_of_the_record() {
    let mut sandbox = project();
    sandbox.env.insert("DB_PASSWORD".into(), "a-secret-of-some-length".into());
    sandbox.write("project/test.sh", "echo \"${DB_PASSWORD:?}\"");
    let job = sandbox.json(&["run", "--check", "sh test.sh", "x"]);
    sandbox.configure(line_to_add(&job));
    for job in [sandbox.json(&["check", "ext-1"]), sandbox.json(&["resume", "ext-1", "Go on."])] {
        assert_eq!([&job["verdict"], &job["checks"][0]["output"]], ["verified", "[$DB_PASSWORD]\n"]);
    }
}

#[test]
fn what_the_work_itself_has_broken_is_refuted() {
    for place in [&[][..], &["--worktree"]] {
        for (script, task, verdict) in [
            ("true", "$ rm test.sh", "refuted"),
            ("true", "$ echo jestt >test.sh", "refuted"),
            // The work speaks of the program too, but it was missing before.
            ("jestt", "$ echo 'jestt.fn()' >new.js", "unchecked"),
            // Without the work, the check does not get as far as that program.
            ("[ -e new.js ] && jestt", "$ echo '// jestt' >new.js", "unchecked"),
            ("[ -e new.js ] && sh new.js", "$ echo jestt >new.js", "refuted"),
            // The work declares it, and nobody has installed it yet.
            ("[ ! -e package.json ] || jestt", "$ echo jestt >package.json", "unchecked"),
        ] {
            let sandbox = Sandbox::new();
            sandbox.check_out(&[("test.sh", script.as_bytes())]);
            let job =
                sandbox.json(&[&["run", "--check", "sh test.sh", "--repairs", "0", task], place].concat());
            assert_eq!(job["verdict"], verdict, "{task} {place:?}: {job:#}");
            assert_eq!(sandbox.git(&["worktree", "list"]).lines().count(), 1 + place.len());
        }
    }
}

#[test]
fn a_real_failure_beside_it_is_repaired() {
    let sandbox = Sandbox::new();
    let real = "[ -e fixed ] || ! echo '$ echo >fixed'";
    let job = sandbox.json(&["run", "--check", "gotests", "--check", real, "x"]);
    assert_eq!((&job["status"], &job["repairs"]), (&json!("blocked"), &json!(1)));
    let thread = sandbox.read(&format!("threads/{}", job["sessionId"].as_str().unwrap()));
    assert!(!thread.contains("could not run"), "{thread}");
}

#[test]
fn doctor_tries_a_check_in_a_fresh_worktree_and_leaves_nothing() {
    let sandbox = project();
    sandbox.write("project/my.env", "");
    let (before, doctor) = (sandbox.checkout(), |check| sandbox.output(&["doctor", "--check", check]));
    for (check, code, words) in [
        ("[ -e my.env ] && echo >litter", 0, "passes in a fresh worktree"),
        ("[ -e litter ]", 1, "runs in a fresh worktree, and fails there"),
        ("gotests", 1, "could not run: `gotests` is missing"),
    ] {
        let output = doctor(check);
        assert!(
            output.status.code() == Some(code) && String::from_utf8_lossy(&output.stdout).contains(words),
            "{output:?}"
        );
    }
    assert_eq!((sandbox.checkout(), sandbox.json(&["jobs"])), (before, json!([])));
    assert_eq!(sandbox.git(&["worktree", "list"]).lines().count(), 1);
}

#[test]
fn a_projects_entry_gives_checks_setup_and_omissions() {
    let sandbox = Sandbox::new();
    sandbox.check_out(&[(".gitignore", b"data\nmade\n"), ("sub/a", b""), ("top", b"")]);
    sandbox.write("project/data/large", "");
    let check = "[ -e top ] && [ -e made ] && [ ! -e data ]";
    sandbox.configure_project(json!({ "checks": [check], "setup": "echo >>made", "omit": ["data/"] }));
    let job = sandbox.json(&["run", "--worktree", "--cwd", "sub", "$ [ -e ../made ] || exit 1"]);
    assert_eq!((&job["verdict"], &job["warnings"]), (&json!("verified"), &json!([])), "{job:#}");
    assert_eq!(sandbox.json(&["resume", "ext-1", "$ answer=$(sed -n '$=' ../made)"])["resultText"], "1");
    for flags in [&["--no-check"][..], &["--authority", "read-only"]] {
        assert_eq!(sandbox.json(&[&["run", "x"], flags].concat())["checks"], json!([]));
    }

    sandbox.configure_project(json!({ "setup": "echo no registry; exit 3" }));
    let job = sandbox.json(&["run", "--worktree", "x"]);
    assert_eq!(
        (&job["status"], &job["failureKind"], &job["sessionId"]),
        (&json!("blocked"), &json!("setup"), &Value::Null)
    );
    assert!(job["lastError"].as_str().unwrap().ends_with("exited with code 3\nno registry"), "{job:#}");

    sandbox.configure_project(json!({ "chekcs": [], "omit": ["../x"], "parallelChecks": 0 }));
    let said = sandbox.stderr(&["run", "x"], 2);
    for mistake in ["did you mean `checks`", "omit: name paths inside", "parallelChecks: must be"] {
        assert!(said.contains(mistake), "{said}");
    }
}

#[test]
fn what_the_user_then_installs_in_the_checkout_reaches_the_worktree() {
    let sandbox = project();
    let task = "$ echo mine >poem; echo >new; echo notes >>.gitignore; echo >notes";
    let job = sandbox.json(&["run", "--worktree", "--check", "sh tool.env", task]);
    assert_eq!(job["status"], "blocked");
    sandbox.write("project/tool.env", "[ $(cat poem) = mine ] && [ -e gone ] && [ ! -e later ]");
    sandbox.write("project/poem", "theirs\n");
    sandbox.write("project/later", "");
    sandbox.write("project/.gitignore", "*.env\nvenv\n");
    fs::remove_file(sandbox.path("project/gone")).unwrap();
    let job = sandbox.json(&["check", "ext-1"]);
    assert_eq!(
        (&job["verdict"], &job["worktree"]["files"]),
        (&json!("verified"), &json!(["M .gitignore", "A new", "M poem"]))
    );
    assert!(crate::worktrees::place(&job).join("notes").exists());
}

#[test]
fn what_setup_has_made_is_not_set_aside_and_what_the_worker_adds_to_it_is() {
    let sandbox = Sandbox::new();
    sandbox.check_out(&[(".gitignore", b"logs\nvenv\n"), ("code", b"old\n")]);
    let install = |name| {
        let record = format!("venv/lib/site-packages/{name}-1.dist-info");
        format!(
            r#"mkdir -p {record}; echo '{{"dir_info": {{}}}}' >{record}/direct_url.json; echo >venv/{name}"#
        )
    };
    sandbox.configure_project(
        json!({ "setup": format!("mkdir logs; {}; echo >venv/pyvenv.cfg", install("helper")) }),
    );
    let run =
        |check, task: &str| sandbox.json(&["run", "--worktree", "--repairs", "0", "--check", check, task]);
    assert_eq!(run("[ -e venv/helper ] && echo >logs/b.log", "$ echo >logs/a.log")["verdict"], "verified");
    assert_eq!(run("[ -e venv/own ]", &format!("$ {}", install("own")))["verdict"], "unchecked");
    assert_eq!(run("[ -e snap ] || ! echo >snap", "$ echo >logs/a.log")["verdict"], "refuted");
}
