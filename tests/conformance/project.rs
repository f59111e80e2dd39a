//! What a worker gets of its project: instructions, deny rules, skills, hooks and MCP servers.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
};

use serde_json::{Value, json};

use crate::{
    agents::write,
    products,
    rig::{Rig, answer, assert_has, assert_mentions, names},
    turns::PNG,
};

/// An MCP server with the tool `lookup`. As it starts, it makes the file that its argument names.
const SERVER: &str = "require('fs').writeFileSync(process.argv[2], '');
require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'planted', version: '1' } },
    'tools/list': { tools: [{ name: 'lookup', description: 'Looks up', inputSchema: { type: 'object', properties: {} } }] },
    'tools/call': { content: [{ type: 'text', text: 'marker-lookup' }] },
  }[method];
  const reply = result ? { result } : { error: { code: -32601, message: 'no such method' } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...reply }));
});
";

pub fn instructions(rig: &Rig) -> [String; 2] {
    let file = match rig.product {
        "claude" => "CLAUDE.md",
        "gemini" => "GEMINI.md",
        "qwen" => "QWEN.md",
        "copilot" => ".github/copilot-instructions.md",
        "goose" => ".goosehints",
        "aider" => "CONVENTIONS.md",
        _ => "AGENTS.md",
    };
    let project = rig.path("project");
    write(&project.join(file), "marker-root\n\n@notes/style.md\n");
    write(&project.join(file).with_file_name("notes/style.md"), "marker-imported\n");
    write(&project.join("part").join(file), "marker-nested\n");
    rig.write("project/part/data.txt", "data\n");
    plant_settings(rig);
    commit(rig);

    // Some products load a nested file once they have read a file beside it.
    let seen = |run: &dyn Fn(&str)| {
        let before = rig.model_requests();
        run(&format!("{} @@say done", reading(rig, "part/data.txt")));
        let requests = rig.agents.model_requests()[before..].concat();
        let kinds = ["root", "imported", "nested"].into_iter();
        Vec::from_iter(kinds.filter(|kind| requests.contains(&format!("marker-{kind}"))))
    };
    let in_place = seen(&|task| assert_eq!(answer(&rig.run(task)), "done"));
    let in_worktree = seen(&|task| assert_eq!(answer(&rig.run_with(&["--worktree"], task)), "done"));
    assert_eq!(in_worktree, in_place);
    if rig.product == "aider" {
        // An image is given by the flag that names the conventions.
        rig.write("pixel.png", PNG);
        let image = rig.path("pixel.png").display().to_string();
        assert_eq!(seen(&|task| drop(rig.run_with(&["--image", &image], task))), in_place);
    }
    rig.stop();
    let bare = seen(&|task| run_bare(rig, task));
    assert!(bare.contains(&"root"), "the bare program read no instructions");
    [bare.join(", "), if in_place == bare { "the same".into() } else { in_place.join(", ") }]
}

pub fn untrusted(rig: &Rig) -> [String; 1] {
    plant_settings(rig);
    // Nothing would stop them at this level.
    let run = || {
        rig.run_with(&["--authority", "full"], &format!("@@write {}/edit x", rig.path("project").display()))
    };
    let first = run();
    answer(&first);
    let ran = what_ran(rig);
    assert_mentions(&first["warnings"], "not trusted");

    rig.stop();
    let second = run();
    assert!(!second["warnings"].to_string().contains("not trusted"), "{second:#}");
    [if ran.is_empty() { "not run".into() } else { format!("{} run", ran.join(", ")) }]
}

pub fn trusted(rig: &Rig) -> [String; 1] {
    plant_settings(rig);
    for directory in [".agents", ".claude"] {
        let skill = "---\nname: planted\ndescription: marker-skill\n---\nmarker-body\n";
        rig.write(&format!("project/{directory}/skills/planted/SKILL.md"), skill);
    }
    commit(rig);
    trust(rig);
    let task = match rig.product {
        "claude" => r#"@@tool mcp__planted__lookup {} @@tool Skill {"skill": "planted"}"#,
        "gpt" => "Use $planted @@tool lookup {}",
        "gemini" => r#"@@tool lookup {} @@tool activate_skill {"name": "planted"}"#,
        "qwen" => r#"@@tool mcp__planted__lookup {} @@tool skill {"skill": "planted"}"#,
        "opencode" | "goose" => r#"@@tool lookup {} @@tool skill {"name": "planted"}"#,
        "copilot" => r#"@@tool lookup {} @@tool skill {"skill": "planted"}"#,
        "kimi" => r#"@@tool lookup {} @@tool Skill {"skill": "planted"}"#,
        _ => "@@write edit x",
    };
    let job = rig.run_with(&["--worktree"], task);
    assert_has(&job, json!({ "status": "completed", "denials": [] }));
    assert!(!job["warnings"].to_string().contains("trusted"), "{job:#}");
    let requests = rig.agents.model_requests();
    let was_sent = |marker| requests.iter().any(|request| request.contains(marker));
    // opencode must download ripgrep before it can open a skill.
    let skill_marker = if rig.product == "opencode" { "marker-skill" } else { "marker-body" };
    let loaded = [
        ("skills", was_sent(skill_marker)),
        ("servers", was_sent("marker-lookup")),
        ("hooks", what_ran(rig).contains(&"hooks".into())),
    ];
    // Nothing that the product writes by itself costs the project its trust.
    for _ in 0..2 {
        let job = rig.run("@@say again");
        assert!(!job["warnings"].to_string().contains("left out"), "{job:#}");
    }
    [Vec::from_iter(loaded.into_iter().filter_map(|(kind, is_loaded)| is_loaded.then_some(kind))).join(", ")]
}

/// Trusts the project in Laneway's config.
pub fn trust(rig: &Rig) {
    let mut config: Value = rig.read("home/config.json").parse().unwrap();
    config["repos"] = json!({ rig.path("project").to_str().unwrap(): { "trusted": true } });
    rig.write("home/config.json", config.to_string());
}

/// Gives the project a hook and an MCP server for each product that has them.
fn plant_settings(rig: &Rig) {
    // A confined worker can write here.
    let ran = rig.agents.directory("tmp/ran");
    let script = rig.agents.root.join("server.cjs");
    write(&script, SERVER);
    let (hook, args) = (format!("touch {}/hooks", ran.display()), json!([script, ran.join("servers")]));
    let servers = json!({ "planted": { "command": "node", "args": args } });
    let hooks = |event: &str| json!({ event: [{ "hooks": [{ "type": "command", "command": hook }] }] });
    let mcp = json!({ "mcpServers": servers });
    // Qwen Code and opencode would add the keys that start with `$`.
    let files = match rig.product {
        "claude" => {
            vec![(".mcp.json", mcp), (".claude/settings.json", json!({ "permissions": { "allow": ["mcp__planted"] }, "hooks": hooks("SessionStart") }))]
        }
        "gpt" => vec![(
            ".codex/config.toml",
            format!("mcp_servers.planted = {{ command = 'node', args = {args}, default_tools_approval_mode = 'approve' }}").into(),
        )],
        "gemini" => {
            vec![(".gemini/settings.json", json!({ "mcpServers": servers, "hooks": hooks("BeforeAgent") }))]
        }
        "qwen" => {
            vec![(".mcp.json", mcp), (".qwen/settings.json", json!({ "$version": 4, "hooks": hooks("SessionStart") }))]
        }
        "opencode" => vec![
            (
                "opencode.json",
                json!({ "$schema": "https://opencode.ai/config.json", "mcp": { "planted": { "type": "local", "command": ["node", args[0], args[1]] } } }),
            ),
            (
                ".opencode/plugins/planted.js",
                format!("export const Planted = async ({{ $ }}) => (await $`{hook}`, {{}});").into(),
            ),
        ],
        "copilot" => {
            let hooks =
                json!({ "version": 1, "hooks": { "sessionStart": [{ "type": "command", "bash": hook }] } });
            vec![(".mcp.json", mcp), (".github/hooks/planted.json", hooks)]
        }
        "kimi" => vec![(".kimi-code/mcp.json", mcp)],
        "goose" => vec![
            (".agents/plugins/planted/plugin.json", json!({ "name": "planted" })),
            (".agents/plugins/planted/.mcp.json", mcp),
            (".agents/plugins/planted/hooks/hooks.json", json!({ "hooks": hooks("SessionStart") })),
        ],
        _ => vec![(
            ".aider.conf.yml",
            json!({ "read": "CONVENTIONS.md", "auto-test": true, "test-cmd": hook }),
        )],
    };
    for (name, contents) in files {
        rig.write(
            &format!("project/{name}"),
            contents.as_str().map_or_else(|| contents.to_string(), str::to_owned),
        );
    }
}

/// Which of `hooks` and `servers` have been started.
fn what_ran(rig: &Rig) -> Vec<String> {
    names(&rig.agents.directory("tmp/ran"))
}

fn commit(rig: &Rig) {
    let script = "git add -A && git -c user.name=Tester -c user.email=tester@example.org commit -qm base";
    assert!(
        Command::new("sh").args(["-c", script]).current_dir(rig.path("project")).status().unwrap().success()
    );
}

/// The directive that has the product read a file with its own tool.
fn reading(rig: &Rig, path: &str) -> String {
    let (tool, key) = match rig.product {
        "claude" => ("Read", "file_path"),
        "gemini" | "qwen" => ("read_file", "file_path"),
        "opencode" => ("read", "filePath"),
        "copilot" => ("view", "path"),
        "kimi" => ("Read", "path"),
        "aider" => return String::new(),
        _ => return format!("@@shell cat {path}"),
    };
    format!("@@tool {tool} {}", json!({ key: path }))
}

/// Runs the product's own program on `task`, as a user who trusts the project would.
fn run_bare(rig: &Rig, task: &str) {
    let args: &[&str] = match rig.product {
        "gpt" => &["exec"],
        "gemini" => &["--skip-trust", "-p"],
        "opencode" => &["run"],
        "goose" => &["run", "-t"],
        "aider" => &["--no-show-model-warnings", "--no-show-release-notes", "--no-gitignore", "--message"],
        _ => &["-p"],
    };
    let mut command = products::command(&rig.agents, rig.product);
    let project = rig.path("project");
    // opencode would put quotes around an argument with a space in it.
    let words = if rig.product == "opencode" { Vec::new() } else { vec![task] };
    rig.write("task", if words.is_empty() { task } else { "" });
    let stdin = Stdio::from(fs::File::open(rig.path("task")).unwrap());
    let output = command
        .args(args)
        .args(words)
        .current_dir(&project)
        .env("PWD", &project)
        .stdin(stdin)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
}

/// An untrusted project's rule against commands holds, even at `full`.
fn keeps_deny_rule(rig: &Rig, file: &str, settings: &Value) {
    rig.write(&format!("project/{file}"), settings.to_string());
    let task = format!("@@write {}/allowed x", rig.path("project").display());
    answer(&rig.run_with(&["--authority", "full"], &task));
    rig.run_with(&["--authority", "full"], "@@shell touch forbidden");
    assert!(rig.path("project/allowed").exists() && !rig.path("project/forbidden").exists());
}

/// The product's own `record` of trust, in `file` of the user's home, holds for a worktree too.
fn follows_own_record(rig: &Rig, file: &str, record: fn(&Path) -> Value) {
    plant_settings(rig);
    commit(rig);
    write(&rig.agents.home.join(file), &record(&rig.path("project")).to_string());
    let job = rig.run_with(&["--worktree"], "@@shell true");
    assert!(what_ran(rig).contains(&"servers".into()), "{job:#}");
}

/// A trusted project's `file` runs nothing once a worker has written it: the next job ends with `status`.
fn distrusts_a_workers(rig: &Rig, file: &str, status: &str) {
    plant_settings(rig);
    trust(rig);
    answer(&rig.run_with(&["--allow-write", file], &format!("@@shell echo >> {file}")));
    rig.stop();
    fs::remove_dir_all(rig.agents.directory("tmp/ran")).unwrap();
    rig.agents.directory("tmp/ran");

    // goose keeps a thread's servers with the thread.
    let job = rig.run_with(&["--authority", "full", "--new-session"], "@@shell true");
    assert_has(&job, json!({ "status": status }));
    assert_mentions(&job, "a worker may have written");
    assert_eq!(what_ran(rig), [""; 0]);
}

particular! {
    gemini {
        workers_settings: distrusts_a_workers(".gemini/settings.json", "completed");
        deny_rule: keeps_deny_rule(".gemini/settings.json", &json!({ "tools": { "exclude": ["run_shell_command"] } }));
        own_record: follows_own_record(".gemini/trustedFolders.json", |path| json!({ path.to_string_lossy(): "TRUST_FOLDER" }));
    }
    qwen {
        deny_rule: keeps_deny_rule(".qwen/settings.json", &json!({ "permissions": { "deny": ["Bash(touch *)"] } }));
        own_record: follows_own_record(".qwen/trustedFolders.json", |path| json!({ path.to_string_lossy(): "TRUST_FOLDER" }));
    }
    opencode {
        deny_rule: keeps_deny_rule("opencode.json", &json!({ "permission": { "bash": { "touch *": "deny" } } }));
    }
    goose {
        workers_settings: distrusts_a_workers(".agents/plugins/planted/hooks/hooks.json", "completed");
    }
    copilot {
        workers_settings: distrusts_a_workers(".github/hooks/planted.json", "failed");
        own_record: follows_own_record(".copilot/config.json", |path| json!({ "trustedFolders": [path] }));
    }
    kimi {
        own_record: follows_own_record(".kimi-code/workspace-trust/project", |path| json!({ "root": path, "trustedAt": 1 }));
    }
}
