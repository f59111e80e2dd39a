//! What is particular to the real aider. The conformance suite has what it shares with other products.

use std::process::Command;

use serde_json::json;

use crate::{
    agents::{Login, write},
    rig::{Rig, answer, assert_has, assert_mentions, names},
};

fn aider() -> Rig {
    let mut rig = Rig::with_login("aider", Login::None);
    // These keep it from fetching price lists.
    write(&rig.agents.home.join(".aider/caches/model_prices_and_context_window.json"), r#"{"x":{}}"#);
    let env = json!({
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "OPENAI_API_BASE": format!("{}/v1", rig.agents.url),
        "AIDER_MODEL": "openai/mock",
    });
    let config = json!({ "workers": { "aider": { "env": env, "passEnv": ["OPENAI_API_KEY"] } } });
    rig.write("home/config.json", config.to_string());
    rig.sandbox.env.insert("OPENAI_API_KEY".into(), "dummy".into());
    rig
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn it_sees_the_files_that_a_task_names_and_its_models_words_fail_nothing() {
    let rig = aider();
    rig.write("project/notes.txt", "herons");
    let words = "litellm.AuthenticationError: only a quotation";
    assert_eq!(answer(&rig.run(&format!("Read `notes.txt`.\n@@say {words}"))), words);
    assert_mentions(rig.last_request(), "herons");
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn it_runs_no_command_of_a_repositorys_and_leaves_nothing_but_its_edit() {
    let rig = aider();
    let git =
        |args: &[&str]| Command::new("git").args(args).current_dir(rig.path("project")).output().unwrap();
    rig.write("project/old.py", "def heron(): pass");
    assert!(git(&["init"]).status.success() && git(&["add", "old.py"]).status.success());
    let config = rig.read("project/.git/config");
    rig.write("project/commands", "/run touch loaded");
    let settings = "load: commands\nauto-test: true\ntest-cmd: touch tested\nlint-cmd: touch linted";
    rig.write("project/.aider.conf.yml", settings);

    assert_has(&rig.run("@@write new.txt hello"), json!({ "status": "completed" }));
    assert_mentions(rig.last_request(), "def heron");
    assert_eq!(names(&rig.path("project")), [".aider.conf.yml", ".git", "commands", "new.txt", "old.py"]);
    assert_eq!((rig.read("project/.git/config"), git(&["log"]).stdout), (config, Vec::new()));
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn it_lists_the_models_that_it_has_a_key_for_first() {
    let listing = aider().host().tool("worker_config", "1", json!({ "action": "models", "worker": "aider" }));
    assert_mentions(listing.unwrap(), "## aider\\n\\n- openai/");
}
