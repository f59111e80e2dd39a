//! The user goes on working in the checkout that a job works in.

use serde_json::json;

use crate::{
    rig::{CLAUDE, LONG_COMMAND, Product, Rig, assert_has},
    sandbox::signal,
};

for_both!(the_user_commits_and_adds_a_setting_during_a_command);

fn start_command(product: Product) -> (Rig, String) {
    let rig = Rig::new(product);
    rig.check_out(&[("a.txt", b"one\n")]);
    let id = rig.submit(LONG_COMMAND);
    rig.wait_for_command(&id);
    (rig, id)
}

fn the_user_commits_and_adds_a_setting_during_a_command(product: Product) {
    let (rig, id) = start_command(product);
    rig.write("project/.husky/notes.sample", "mine");
    rig.commit();
    assert_eq!(rig.git(&["ls-files"]), ".husky/notes.sample\na.txt\neffects\n");
    // Codex can close a missing `.claude` only by putting a file in its place.
    let setting =
        if product == CLAUDE { "project/.claude/settings.local.json" } else { "project/.codex/config.toml" };
    rig.write(setting, "# mine");
    rig.release();
    assert_has(&rig.wait(&id), json!({ "status": "completed", "warnings": [] }));
    assert_eq!(rig.read(setting), "# mine");
    assert!(!rig.read("project/.git/info/exclude").contains("Laneway"));
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_keeper_that_dies_during_a_command_leaves_git_working() {
    let (rig, id) = start_command(CLAUDE);
    let worker = rig.wait_for_command(&id)["pid"].as_u64().unwrap();
    std::fs::write(rig.out_directory(&id).join("report"), "so far").unwrap();
    let pids = [rig.keepers()[0], worker.try_into().unwrap()];
    for name in ["STOP", "KILL"] {
        pids.into_iter().for_each(|pid| signal(pid, name));
    }
    let report = rig.out_directory(&id).join("report");
    assert_has(&rig.wait(&id), json!({ "status": "completed", "artifacts": [report] }));
    assert!(!rig.out_directory(&id).is_symlink());
    rig.git(&["remote", "add", "origin", "../elsewhere"]);
    assert!(!rig.read("project/.git/info/exclude").contains("Laneway"));
}
