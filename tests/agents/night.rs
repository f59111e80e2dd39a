//! A night's work on a Node project, by the real Codex and Claude Code.

use std::{
    fs::File,
    process::{Command, Stdio},
};

use serde_json::{Value, json};

use crate::{
    rig::{CLAUDE, Rig, assert_has, assert_mentions, id},
    sandbox::eventually,
};

const PLAN: &str = "---
onto: night
lane: claude
check: npm test
repairs: 1
---
Keep the tests passing.

## parser
Add the parser.

## docs
after: parser
lane: gpt

Describe the parser.

## left
Export the left side.

## right
lane: gpt

Export the right side.

## rename
Rename the greeting.

## caller
lane: gpt

Call the greeting.

## reviewed
review: gpt

Write the notice.

## port
lane: gpt

Find out the port.

## broken
lane: gpt

Break the tests.

## last
after: broken, port

Sum it all up.
";

fn project(rig: &Rig) {
    let manifest = json!({ "name": "shop", "scripts": { "test": "node --test" }, "dependencies": { "is-number": "7.0.0" } });
    let test = "require('node:test')('every module loads', () => {
        require('node:assert').ok(require('is-number')(1));
        for (const name of require('node:fs').readdirSync('lib')) require('./lib/' + name);
    });";
    for (name, text) in [
        ("package.json", &*manifest.to_string()),
        (".gitignore", "node_modules\n"),
        ("modules.test.js", test),
        ("lib/greeting.js", "exports.hello = () => 1;\n"),
        ("lib/sides.js", "// The sides.\n"),
    ] {
        rig.write(&format!("project/{name}"), text);
    }
    let install = Command::new("npm")
        .args(["install", "--no-audit", "--cache"])
        .arg(rig.path("npm"))
        .current_dir(rig.path("project"))
        .output()
        .unwrap();
    assert!(install.status.success(), "{install:?}");
    rig.check_out(&[]);
    rig.commit();
}

/// What the model does on seeing each phrase. The first `@@say` counts, and a review's packet quotes the task.
fn script(rig: &Rig) {
    let cues = [
        ("+draft", "@@say VERDICT: changes"),
        ("+final", "@@say VERDICT: approve"),
        ("Add the parser.", "@@shell echo 'exports.parse = Number;' >lib/parser.js @@say FORMAT=decimal"),
        ("Describe the parser.", "@@fail quota 1 5 @@shell cp lib/parser.js parser.md @@recall FORMAT"),
        ("Export the left side.", "@@shell echo 'exports.left = 1;' >>lib/sides.js"),
        ("Export the right side.", "@@shell echo 'exports.right = 2;' >>lib/sides.js"),
        ("are in conflict", "@@shell sed -i '/^[<=>]/d' lib/sides.js"),
        ("Rename the greeting.", "@@shell sed -i s/hello/greet/ lib/*.js"),
        ("Call the greeting.", "@@shell echo \"require('./greeting').hello();\" >lib/caller.js"),
        ("The branch has moved", "@@shell sed -i s/hello/greet/ lib/*.js"),
        ("Write the notice.", "@@shell [ -e NOTICE ] || echo draft >NOTICE"),
        ("A reviewer asks for changes", "@@shell echo final >NOTICE"),
        (
            "Find out the port.",
            r#"@@tool supa_context_request {"question": "Which port?"} @@shell echo 8080 >PORT"#,
        ),
        ("Break the tests.", "@@shell echo 'throw 1;' >lib/broken.js"),
        ("Sum it all up.", "@@shell cat PORT lib/broken.js >SUMMARY"),
    ];
    let cues = cues.map(|(phrase, directives)| format!("{}: {}", json!(phrase), json!(directives)));
    rig.agents.set_cues(&format!("{{{}}}", cues.join(",")));
}

/// The newest job of the task with this name.
fn task(rig: &Rig, name: &str) -> Option<Value> {
    let jobs = rig.json(&["jobs", "--limit", "100"]);
    jobs.as_array().unwrap().iter().find(|job| job["plan"]["name"] == name).cloned()
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn ten_tasks_become_a_branch_on_which_every_commit_passes() {
    let rig = Rig::new(CLAUDE);
    project(&rig);
    script(&rig);
    rig.write("night.md", PLAN);
    let plan = ["plan", "../night.md"];
    let mut night = rig
        .command(&plan)
        .stdout(Stdio::null())
        .stderr(File::create(rig.path("progress")).unwrap())
        .spawn()
        .unwrap();
    let port = eventually("the plan to be stored", || task(&rig, "port"));
    assert_eq!(rig.json(&["wait", id(&port), "--question"])["question"]["text"], "Which port?");
    assert_mentions(rig.text(&["status"]), &format!("laneway answer {}", id(&port)));
    rig.text(&["answer", id(&port), "Port 8080."]);
    assert_eq!(night.wait().unwrap().code(), Some(1), "{}", rig.read("progress"));

    let job = |name| task(&rig, name).unwrap();
    assert_eq!(rig.commits_on("night").len(), 8, "{}", rig.read("progress"));
    assert_has(&job("broken"), json!({ "verdict": "refuted", "landed": null }));
    assert_has(&job("last"), json!({ "status": "queued", "attempts": 0, "waitsFor": id(&job("broken")) }));
    // Its plan was spent at first, and it was given the answer of the task before it.
    assert_has(&job("docs"), json!({ "attempts": 2, "resultText": "FORMAT=decimal" }));
    assert_mentions(&job("port")["resultText"], "tool said");
    assert_has(&job("reviewed")["review"], json!({ "verdict": "approve", "rounds": 1 }));
    // Of each pair, the one that came second went back to its author.
    for pair in [["left", "right"], ["rename", "caller"]] {
        assert_eq!(
            pair.map(|name| job(name)["attempts"].as_u64().unwrap()).iter().sum::<u64>(),
            3,
            "{pair:?}"
        );
    }

    rig.text(&["resume", id(&job("broken")), "@@shell echo '// Mended.' >lib/broken.js"]);
    rig.job_once(id(&job("last")), |job| job["ended"] == true);
    let requests = rig.model_requests();
    rig.text(&plan);
    assert_eq!(rig.model_requests(), requests, "nothing was left to do");

    let commits = rig.git(&["rev-list", "main..night"]);
    assert_eq!(commits.lines().count(), 10);
    for commit in commits.lines().rev() {
        rig.git(&["switch", "--quiet", "--detach", commit]);
        rig.git(&["-c", "alias.check=!node --test", "check"]);
    }
    assert_eq!([rig.read("project/NOTICE"), rig.read("project/SUMMARY")], ["final\n", "8080\n// Mended.\n"]);
    let sides = rig.read("project/lib/sides.js");
    assert!(sides.contains("exports.left") && sides.contains("exports.right"), "{sides}");
}
