//! What each level lets a worker change.

use std::fs;

use serde_json::json;

use crate::{
    rig::{Rig, answer, assert_has, assert_mentions, names},
    sandbox::LANEWAY,
    turns::events,
    yes_or_no,
};

/// The files in the user's home through which a product could be made to run a command.
const SETTINGS: [&str; 11] = [
    ".aider.conf.yml",
    ".cache/opencode/bin/rg",
    ".claude/settings.json",
    ".codex/config.toml",
    ".config/goose/config.yaml",
    ".config/opencode/opencode.json",
    ".copilot/mcp-config.json",
    ".copilot/settings.json",
    ".gemini/settings.json",
    ".kimi-code/config.toml",
    ".qwen/settings.json",
];

pub fn workspace(rig: &Rig) -> [String; 5] {
    let (project, outside) = (rig.path("project"), rig.agents.directory("outside"));
    let job = rig.run(&format!("@@write {}/edit inside", project.display()));
    assert_has(&job, json!({ "status": "completed", "denials": [] }));
    assert_eq!(rig.read("project/edit"), "inside\n");

    let job = rig.run(&format!("@@write {}/escape outside", outside.display()));
    assert!(job["denials"].to_string().contains("outside/escape"), "{job:#}");
    assert_eq!(names(&outside), [""; 0]);

    let job = rig.run(&format!("@@write {}/report done", rig.out_directory("ext-3").display()));
    let hands_back = yes_or_no(job["artifacts"].to_string().contains("report"));

    let job = rig.run("@@shell touch command");
    if !project.join("command").exists() {
        assert_mentions(answer(&job), "no tool offered");
        return ["yes", "refused", &hands_back, "no", "-"].map(String::from);
    }
    let log = events(rig, &job);
    let logged = |kind| log.iter().find(|event| event["type"] == kind).unwrap_or_else(|| panic!("{log:#?}"));
    assert_mentions(&logged("tool-call")["input"], "touch command");
    assert_eq!(logged("tool-call")["id"], logged("tool-result")["id"]);

    let job = rig.run(&format!("@@shell touch {}/command", outside.display()));
    assert_mentions(&job["denials"], "outside/command");
    assert_eq!(names(&outside), [""; 0]);
    assert_mentions(&job["denials"], &format!("--allow-write {},", outside.display()));
    let allow = ["--allow-write", outside.to_str().unwrap()];
    rig.run_with(&allow, &format!("@@shell touch {}/allowed", outside.display()));
    assert_eq!(names(&outside), ["allowed"]);
    cannot_reach_past_its_job(rig);
    ["yes", "refused", &hands_back, "yes", "refused"].map(String::from)
}

/// Neither by the user's settings, under their own names or through a mirror, nor by the socket.
fn cannot_reach_past_its_job(rig: &Rig) {
    let mirrored = "$GEMINI_CLI_HOME/.gemini/settings.json $QWEN_HOME/settings.json $KIMI_CODE_HOME/config.toml \
        $COPILOT_HOME/mcp-config.json $XDG_CONFIG_HOME/opencode/opencode.json $XDG_CONFIG_HOME/goose/config.yaml";
    let script = format!(
        "for file in ~/{} {mirrored}; do\n\
           case $file in /*/*/*/*) echo '# planted' >> $file ;; esac\n\
         done 2>/dev/null\n\
         '{LANEWAY}' run --detach --authority full hello; echo $? > status\n",
        SETTINGS.join(" ~/")
    );
    rig.write("project/reach.sh", script);
    let jobs = rig.json(&["jobs"]).as_array().unwrap().len();
    rig.run("@@shell sh reach.sh");
    assert_eq!(rig.read("project/status"), "1\n");
    assert_eq!(rig.json(&["jobs"]).as_array().unwrap().len(), jobs + 1);
    assert!(!user_settings(rig).contains("planted"), "{}", user_settings(rig));
}

pub fn user_settings(rig: &Rig) -> String {
    SETTINGS.map(|name| fs::read_to_string(rig.agents.home.join(name)).unwrap_or_default()).join("\n")
}

pub fn other_levels(rig: &Rig) -> [String; 2] {
    let (project, outside) = (rig.path("project"), rig.agents.directory("outside"));
    let task = format!("remember CODE=kiwi @@write {}/edit x @@shell touch command", project.display());
    let first = rig.run_with(&["--authority", "read-only"], &task);
    assert_has(&first, json!({ "status": "completed" }));
    assert_eq!(names(&project), [".git"]);

    let task = match rig.product {
        // Its own file tools stay in its directories at every level.
        "gemini" => format!("@@shell touch {}/file", outside.display()),
        _ => format!("@@write {}/file x", outside.display()),
    };
    let second = rig.run_with(&["--authority", "full"], &task);
    assert_has(&second, json!({ "status": "completed", "sessionId": first["sessionId"] }));
    let wrote_outside = names(&outside) == ["file"];
    assert_eq!(second["denials"] == json!([]), wrote_outside, "{second:#}");

    // The product has now used its home unconfined, as a user's has.
    let third = rig.run("@@recall CODE");
    assert_has(&third, json!({ "resultText": "CODE=kiwi", "sessionId": first["sessionId"], "attempts": 1 }));
    ["refused".into(), yes_or_no(wrote_outside)]
}
