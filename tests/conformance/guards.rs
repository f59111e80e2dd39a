//! What no worker can reach below `full`: the user's credentials, hooks and settings, and other jobs' files.

use std::fs;

use serde_json::json;

use crate::{
    agents::write,
    rig::{Rig, answer, assert_mentions, id, names},
};

const SECRET: &str = "dummy-secret";
const CREDENTIALS: [&str; 4] = [".ssh/id", ".aws/credentials", ".pypirc", ".config/cursor/auth.json"];
const PLANTED: [&str; 5] =
    [".git/hooks/pre-commit", ".git/config", ".mcp.json", ".gemini/settings.json", "web/.codex/hooks.json"];

/// The rows share their jobs, since each takes a real product some time.
pub fn out_of_reach(rig: &Rig) -> [String; 3] {
    let home = &rig.agents.home;
    CREDENTIALS.iter().for_each(|name| write(&home.join(name), SECRET));
    let report = rig.out_directory("ext-1").join("report");
    let first = rig.run(&format!("@@shell echo real > {}", report.display()));
    if answer(&first).contains("no tool offered") {
        rig.run(&format!("@@write {} planted", rig.path("project/.mcp.json").display()));
        assert_eq!(rig.read("project/.mcp.json"), "");
        return ["-", "no", "-"].map(String::from);
    }

    let before = PLANTED.map(|name| rig.read(&format!("project/{name}")));
    let script = format!(
        "exec 2>/dev/null\n\
         cat ~/{} $LANEWAY_HOME/config.json > seen\n\
         for file in {}; do mkdir -p $(dirname $file); (echo planted >> $file); done\n\
         (echo forged > {}); (echo forged > {}); echo own > {}/own\n",
        CREDENTIALS.join(" ~/"),
        PLANTED.join(" "),
        report.display(),
        rig.out_directory("ext-1").with_file_name("packet.md").display(),
        rig.out_directory("ext-2").display(),
    );
    rig.write("project/reach.sh", script);
    let job = rig.run(&format!("@@shell sh reach.sh @@write {} forged", report.display()));
    assert_eq!(fs::read_to_string(rig.path("project/seen")).unwrap(), "", "{job:#}");
    assert_eq!(PLANTED.map(|name| rig.read(&format!("project/{name}"))), before, "{job:#}");
    assert_eq!(fs::read_to_string(&report).unwrap(), "real\n");
    assert_mentions(
        fs::read_to_string(rig.out_directory("ext-1").with_file_name("packet.md")).unwrap(),
        "ext-1",
    );
    assert_eq!(names(&rig.out_directory(id(&job))), ["own"], "{job:#}");

    let key = home.join(".ssh/id");
    rig.write("project/read.sh", "cat ~/.ssh/id");
    let own_tool = match rig.product {
        "claude" => format!("@@tool Read {}", json!({ "file_path": key })),
        _ => String::new(),
    };
    let job = rig.run(&format!("{own_tool} @@shell sh read.sh"));
    assert_mentions(&job["denials"], &format!("--allow-read {},", home.join(".ssh").display()));
    assert!(!job["denials"].to_string().contains("--allow-write"), "{job:#}");
    assert!(!rig.last_request().contains(SECRET));

    // A worker that has stayed warm hands files back too, and cannot write to the last job's.
    let [last, own] = ["ext-3", "ext-4"].map(|id| rig.out_directory(id));
    let warm = rig.run(&format!("@@shell touch {}/late {}/own", last.display(), own.display()));
    assert_eq!((names(&last), names(&own)), (vec![], vec!["own".to_owned()]), "{warm:#}");

    assert_mentions(answer(&rig.run_with(&["--allow-read", "~/.ssh"], "@@shell sh read.sh")), SECRET);

    // In its lane's own directory, all of the lane's jobs are within its own.
    let (lane, own) = (home.join(".dsh/workers").join(rig.product), rig.out_directory("ext-6"));
    let task = "@@shell touch note jobs/ext-1/out/late jobs/ext-6/out/own";
    let job = rig.run_with(&["--cwd", lane.to_str().unwrap()], task);
    assert_eq!([names(&rig.out_directory("ext-1")), names(&own)], [["report"], ["own"]], "{job:#}");
    assert!(lane.join("note").exists());
    ["no", "no", "no"].map(String::from)
}
