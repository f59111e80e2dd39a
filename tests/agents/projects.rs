//! A worker has its project's instructions and restrictions, and the rest only if the user trusts the project.

use std::{collections::BTreeSet, fs, process::Command};

use serde_json::{Value, json};

use crate::{
    agents::{Login, write},
    rig::{CLAUDE, CODEX, Product, Rig, answer, assert_mentions, id, names},
};

for_both!(
    a_trusted_worker_sends_what_the_bare_program_sends,
    an_untrusted_worker_has_the_instructions_and_says_once_what_it_lacks,
    the_config_can_trust_a_project,
    what_a_worker_wrote_is_not_trusted,
);

const SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tools/mcp-server.mjs");
/// What each part of the project puts in the model's request begins with this.
const MARK: &str = "zq";
const PARTS: [&str; 8] = ["above", "hook", "import", "nested", "root", "rule", "server", "skill"];

/// A checkout with instructions, a skill, a server and a hook for each product.
fn project(product: Product) -> Rig {
    let rig = Rig::with_login(product, Login::Key);
    let skill = |name: &str| format!("---\nname: {name}\ndescription: Does a thing.\n---\nDo it.\n");
    let hook = json!([{ "hooks": [{ "type": "command", "command": "echo zqhook" }] }]);
    let settings = json!({
        "hooks": { "UserPromptSubmit": hook },
        "permissions": { "allow": ["mcp__shop"], "deny": ["Read(./secret.txt)"] },
    });
    let server = json!({ "command": "node", "args": [SERVER, "zqserver"], "alwaysLoad": true });
    let config = format!(
        "[mcp_servers.shop]\ncommand = 'node'\nargs = ['{SERVER}', 'zqserver']\nrequired = true\n\
         default_tools_approval_mode = 'approve'\nomit_tools_from = ['code_mode', 'deferred']\n"
    );
    let files = [
        ("CLAUDE.md", "Mind zqroot.\n\n@docs/style.md\n".into()),
        ("docs/style.md", "Mind zqimport.".into()),
        ("web/CLAUDE.md", "Mind zqnested.".into()),
        (".claude/rules/tests.md", "Mind zqrule.".into()),
        (".claude/skills/zqskill/SKILL.md", skill("zqskill")),
        (".claude/settings.json", settings.to_string()),
        (".mcp.json", json!({ "mcpServers": { "shop": server } }).to_string()),
        ("AGENTS.md", "Mind zqroot.".into()),
        ("web/AGENTS.md", "Mind zqnested.".into()),
        (".codex/skills/zqskill/SKILL.md", skill("zqskill")),
        (".codex/config.toml", config),
        (".codex/hooks.json", json!({ "hooks": { "UserPromptSubmit": hook } }).to_string()),
        (
            ".codex/rules/x.rules",
            r#"prefix_rule(pattern=["touch"], decision="forbidden", justification="zqrule")"#.into(),
        ),
        ("secret.txt", "the combination".into()),
    ];
    rig.check_out(&files.each_ref().map(|(name, text)| (*name, text.as_bytes())));
    rig
}

/// Codex takes seconds to load a project's skills, since it starts a sandbox for each file that it looks for.
fn project_without_skills(product: Product) -> Rig {
    let rig = project(product);
    rig.git(&["rm", "-r", ".codex/skills"]);
    rig
}

fn trust_in_product(rig: &Rig) {
    let project = rig.path("project").display().to_string();
    let state = json!({ "projects": { &project: { "hasTrustDialogAccepted": true } } });
    write(&rig.agents.home.join(".claude.json"), &state.to_string());
    let config = fs::read_to_string(rig.agents.codex_config()).unwrap();
    write(&rig.agents.codex_config(), &format!("{config}[projects.'{project}']\ntrust_level = 'trusted'\n"));
}

fn configure(rig: &Rig, is_trusted: bool) {
    let project = rig.path("project").display().to_string();
    let keys = json!({ "passEnv": crate::agents::PASS_ENV });
    let config = json!({ "workers": { rig.product: keys }, "repos": { project: { "trusted": is_trusted } } });
    rig.write("home/config.json", config.to_string());
}

/// The marks in the requests that `action` has the model sent, and the lines of text that hold them.
fn sent(rig: &Rig, action: impl FnOnce()) -> (Vec<String>, BTreeSet<String>) {
    fn lines(value: &Value) -> Vec<String> {
        match value {
            Value::String(text) => {
                // A scratch directory's random name may hold the bare mark.
                let is_marked =
                    |line: &&str| PARTS.iter().any(|part| line.contains(&format!("{MARK}{part}")));
                text.lines().filter(is_marked).map(str::to_owned).collect()
            }
            Value::Array(items) => items.iter().flat_map(lines).collect(),
            Value::Object(fields) => fields.values().flat_map(lines).collect(),
            _ => Vec::new(),
        }
    }
    let before = rig.model_requests();
    action();
    let requests = rig.agents.model_requests().split_off(before);
    let lines: BTreeSet<_> = requests.iter().flat_map(|it| lines(&it.parse().unwrap())).collect();
    let words = lines.iter().flat_map(|line| line.split(|c: char| !c.is_ascii_lowercase()));
    let marks: BTreeSet<_> = words.filter_map(|word| word.strip_prefix(MARK)).collect();
    (PARTS.into_iter().filter(|it| marks.contains(it)).map(str::to_owned).collect(), lines)
}

fn marks_of_job(rig: &Rig, options: &[&str]) -> (Vec<String>, Value) {
    let mut job = Value::Null;
    let (marks, _) =
        sent(rig, || job = rig.run_with(&[options, &["--new-session"]].concat(), "@@shell touch x"));
    answer(&job);
    (marks, job)
}

fn a_trusted_worker_sends_what_the_bare_program_sends(product: Product) {
    let rig = project(product);
    rig.write("CLAUDE.md", "Mind zqabove.");
    configure(&rig, false);
    trust_in_product(&rig);
    // Codex runs a hook only once it is approved, and each product has its own way with a sub-directory.
    let (program, args, at_root, in_web): (_, &[_], _, _) = match product {
        CLAUDE => (
            "claude",
            &["-p"],
            "above hook import root rule server skill",
            "above nested root rule server skill",
        ),
        _ => ("codex", &["exec"], "root rule server skill", "nested root rule server skill"),
    };
    for (directory, expected) in [(".", at_root), ("web", in_web)] {
        let (marks, bare) = sent(&rig, || {
            let mut bare = Command::new(program);
            bare.args(args).arg("@@shell touch x").env_clear().envs(&rig.env);
            let output = bare.current_dir(rig.path("project").join(directory)).output().unwrap();
            assert!(output.status.success(), "{output:?}");
        });
        assert_eq!(marks.join(" "), expected, "the bare program, in {directory}");
        let run = || _ = answer(&rig.run_with(&["--cwd", directory, "--new-session"], "@@shell touch x"));
        // A worker's shell is no login shell, and Codex quotes the command that its rule forbids.
        let bare: BTreeSet<_> = bare.iter().map(|line| line.replace("bash -lc", "bash -c")).collect();
        assert_eq!(sent(&rig, run).1, bare, "in {directory}");
        let (in_worktree, job) = marks_of_job(&rig, &["--cwd", directory, "--worktree"]);
        assert_eq!((in_worktree, &job["warnings"]), (marks, &json!([])), "in a worktree's {directory}");
    }
    assert_mentions(answer(&rig.run("@@tool zqserver {}")), "the server answered");
}

fn an_untrusted_worker_has_the_instructions_and_says_once_what_it_lacks(product: Product) {
    let rig = project(product);
    configure(&rig, false);
    let config = fs::read_to_string(rig.agents.codex_config()).unwrap();
    let expected = if product == CLAUDE { "import root rule" } else { "root" };
    let (marks, job) = marks_of_job(&rig, &[]);
    assert_eq!(marks.join(" "), expected);
    let line = format!(r#""repos": {{ {}: {{ "trusted": true }} }}"#, json!(rig.path("project")));
    let warning = job["warnings"][0].as_str().unwrap();
    assert_mentions(warning, &line);
    assert_mentions(warning, if product == CLAUDE { ".mcp.json" } else { ".codex/config.toml" });

    let (marks, job) = marks_of_job(&rig, &["--worktree"]);
    assert_eq!((&*marks.join(" "), &job["warnings"]), (expected, &json!([])));
    assert!(marks_of_job(&rig, &["--cwd", "web"]).0.contains(&"nested".to_owned()));
    assert_eq!(fs::read_to_string(rig.agents.codex_config()).unwrap(), config);
}

fn the_config_can_trust_a_project(product: Product) {
    let rig = project(product);
    configure(&rig, true);
    let config = fs::read_to_string(rig.agents.codex_config()).unwrap();
    let expected =
        if product == CLAUDE { "hook import root rule server skill" } else { "hook root rule server skill" };
    for options in [&[][..], &["--worktree"]] {
        assert_eq!(marks_of_job(&rig, options).0.join(" "), expected, "{options:?}");
    }
    rig.stop();
    assert_mentions(answer(&rig.run("@@tool zqserver {}")), "the server answered");
    assert_eq!(fs::read_to_string(rig.agents.codex_config()).unwrap(), config);
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn the_configs_trust_is_not_recorded_by_codex_from_any_sub_directory() {
    let rig = project_without_skills(CODEX);
    configure(&rig, true);
    let config = fs::read_to_string(rig.agents.codex_config()).unwrap();
    for options in [&["--cwd", "web"][..], &["--cwd", "web", "--worktree"]] {
        assert_eq!(marks_of_job(&rig, options).0.join(" "), "hook nested root rule server", "{options:?}");
        assert_eq!(fs::read_to_string(rig.agents.codex_config()).unwrap(), config, "{options:?}");
    }
}

fn what_a_worker_wrote_is_not_trusted(product: Product) {
    let rig = project_without_skills(product);
    configure(&rig, true);
    let file = if product == CLAUDE { ".mcp.json" } else { ".codex/config.toml" };
    let edit = format!("@@shell echo >> {file}");
    let has_server = |options: &[&str]| {
        let (marks, job) = marks_of_job(&rig, options);
        let warns = job["warnings"].to_string().contains("a worker may have written");
        assert_ne!(marks.contains(&"server".to_owned()), warns, "{job:#}");
        !warns
    };
    let approve = || rig.write(&format!("project/{file}"), rig.read(&format!("project/{file}")));

    answer(&rig.run_with(&["--authority", "full"], &edit));
    assert!(!has_server(&[]) && !has_server(&["--worktree"]));
    approve();
    assert!(has_server(&[]));

    answer(
        &rig.run_with(&["--authority", "full", "--cwd", ".."], &format!("@@shell echo >> project/{file}")),
    );
    assert!(!has_server(&[]), "a job above the checkout wrote it");
    approve();

    let job = rig.run_with(&["--authority", "full", "--worktree"], &edit);
    let job = rig.json(&["resume", id(&job), "hello"]);
    assert_mentions(&job["warnings"], "a worker may have written");
    assert!(has_server(&[]));
    rig.text(&["apply", id(&job)]);
    assert!(!has_server(&[]));
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_projects_deny_rule_holds_for_claude_code_as_people_save_it() {
    let rig = project(CLAUDE);
    let settings = rig.read("project/.claude/settings.json");
    rig.write("project/.claude/settings.json", format!("\u{feff}{}\r\n", settings.replace(',', ",\r\n")));
    for (is_trusted, options) in [(false, &[][..]), (false, &["--worktree"]), (true, &["--worktree"])] {
        configure(&rig, is_trusted);
        let task = r#"@@tool Read {"file_path":"secret.txt"} @@shell sh -c "cat sec""ret.txt" @@shell cat AGENTS.md"#;
        assert_mentions(answer(&rig.run_with(options, task)), "Mind zqroot.");
        assert!(!rig.last_request().contains("the combination"), "{is_trusted} {options:?}");
    }
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn the_users_own_denials_hold_for_codex() {
    let rig = project(CODEX);
    configure(&rig, false);
    let config = fs::read_to_string(rig.agents.codex_config()).unwrap();
    let profile =
        "[permissions.mine]\nextends = ':workspace'\nfilesystem.':workspace_roots'.'secret.txt' = 'deny'\n";
    write(&rig.agents.codex_config(), &format!("default_permissions = 'mine'\n{config}{profile}"));
    for authority in ["read-only", "workspace"] {
        let job = rig.run_with(&["--authority", authority], "@@shell cat secret.txt AGENTS.md");
        assert_mentions(answer(&job), "Mind zqroot.");
        assert!(!answer(&job).contains("the combination"), "{authority}");
    }
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_skill_that_a_worker_rewrote_behind_a_link_is_not_trusted() {
    let rig = project(CLAUDE);
    configure(&rig, true);
    rig.write("project/skills/linked/SKILL.md", "Do it.");
    std::os::unix::fs::symlink("../../skills/linked", rig.path("project/.claude/skills/linked")).unwrap();
    let edit = "@@shell echo More. >> skills/linked/SKILL.md";
    assert_mentions(&rig.run(edit)["denials"], "Read-only file system");
    assert_eq!(rig.run_with(&["--allow-write", "skills/linked"], edit)["warnings"], json!([]));
    assert_mentions(&rig.run("hello")["warnings"], "a worker may have written");
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn the_checkouts_restrictions_hold_for_claude_code_in_a_sub_directory() {
    let rig = project(CLAUDE);
    let deny = ["Read(/web/a.txt)", "Read(/b.txt)"];
    let local = json!({ "permissions": { "deny": deny }, "disabledMcpjsonServers": ["shop"] });
    rig.write("project/.claude/settings.local.json", local.to_string());
    for name in ["a", "b"] {
        rig.write(&format!("project/web/{name}.txt"), "the combination");
    }
    // A sandbox of Codex leaves this there while it runs.
    fs::create_dir(rig.path("project/web/.git")).unwrap();
    let task = r#"@@tool Read {"file_path":"a.txt"} @@tool Read {"file_path":"b.txt"}
        @@shell sh -c "cat ../sec""ret.txt" @@write secret.txt x @@shell cat AGENTS.md"#;
    for is_trusted in [false, true] {
        configure(&rig, is_trusted);
        assert_mentions(answer(&rig.run_with(&["--cwd", "web", "--new-session"], task)), "Mind zqnested.");
        assert!(rig.path("project/web/secret.txt").exists(), "the top's rule is for the top's file");
        fs::remove_file(rig.path("project/web/secret.txt")).unwrap();
        let request = rig.last_request();
        assert!(!request.contains("the combination") && !request.contains("zqserver"), "{is_trusted}");
    }
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_rule_from_above_holds_in_a_directory_whose_name_looks_like_a_pattern() {
    let rig = project(CLAUDE);
    configure(&rig, false);
    let settings = json!({ "permissions": { "deny": ["Read(.env)", "Read(/web/key)"] } });
    write(&rig.path("project/[shop]/.claude/settings.json"), &settings.to_string());
    for (name, text) in [(".env", "the combination"), ("key", "the combination"), ("open", "for anyone")] {
        write(&rig.path("project/[shop]/web").join(name), text);
    }
    let task = r#"@@tool Read {"file_path":".env"} @@tool Read {"file_path":"key"}
        @@shell sh -c "cat .e""nv k""ey" @@tool Read {"file_path":"open"}"#;
    assert_mentions(answer(&rig.run_with(&["--cwd", "[shop]/web"], task)), "for anyone");
    assert!(!rig.last_request().contains("the combination"), "{}", rig.last_request());
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn settings_too_many_to_look_at_are_not_trusted() {
    let rig = project(CODEX);
    configure(&rig, true);
    for number in 0..250 {
        write(&rig.path(&format!("data/{number}")), "x");
    }
    for number in 0..200 {
        std::os::unix::fs::symlink(rig.path("data"), rig.path(&format!("project/.codex/skills/{number}")))
            .unwrap();
    }
    let (marks, job) = marks_of_job(&rig, &[]);
    assert!(!marks.contains(&"server".to_owned()), "{marks:?}");
    assert_mentions(&job["warnings"], "holds more than 50000 files");
}

/// A trusted project, in which Codex reads files through a `bwrap` that first runs `script` with the `$request`.
fn project_with_file_sandbox(script: &str) -> Rig {
    let mut rig = Rig::with_login(CODEX, Login::Key);
    rig.check_out(&[("AGENTS.md", b"Mind zqroot."), (".codex/config.toml", b"hide_agent_reasoning = true")]);
    configure(&rig, true);
    let (bin, path) = (rig.agents.directory("wrapped"), rig.env["PATH"].clone());
    let script = format!(
        r#"#!/bin/sh
        PATH='{path}' SCRATCH='{}'
        case "$*" in *fs-helper*) read -r request ;; *) exec bwrap "$@" ;; esac
        {script}
        printf '%s\n' "$request" | bwrap "$@""#,
        rig.agents.root.display()
    );
    write(&bin.join("bwrap"), &script);
    fs::set_permissions(bin.join("bwrap"), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    rig.sandbox.env.insert("PATH".into(), format!("{}:{path}", bin.display()));
    rig
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn codex_opens_its_thread_though_one_of_its_sandboxes_fails_to_start() {
    let rig = project_with_file_sandbox(
        r#"case $request in *AGENTS.md*)
            rm "$SCRATCH/fault" && echo "bwrap: Can't open source .aws" >&2 && exit 1 ;;
        esac"#,
    );
    let fault = rig.agents.root.join("fault");
    for opening in ["a new thread", "an old thread"] {
        write(&fault, "");
        answer(&rig.run("hello"));
        assert!(!fault.exists() && rig.last_request().contains("zqroot"), "{opening}");
        rig.stop();
    }
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn the_sandboxes_in_which_codex_opens_its_thread_do_not_keep_a_job_from_its_out_directory() {
    // This directory stands for the placeholders of a sandbox that has not ended yet.
    let rig = project_with_file_sandbox(
        r#"for out in "$SCRATCH"/home/.dsh/workers/gpt/.out/*; do
            mkdir -p "$out/.idea" && echo "$out" >> "$SCRATCH/seen"
        done"#,
    );
    let mut workers = BTreeSet::new();
    for number in 1..=2 {
        let report = rig.out_directory(&format!("ext-{number}")).join("report");
        let job = rig.run(&format!("@@shell echo {number} > {}", report.display()));
        answer(&job);
        assert_eq!(job["artifacts"], json!([report]));
        workers.insert(job["pid"].as_u64().unwrap());
    }
    let seen = fs::read_to_string(rig.agents.root.join("seen")).unwrap();
    assert_eq!(names(&rig.out_directory("ext-1")), ["report"]);
    assert_eq!((workers.len(), seen.lines().collect::<BTreeSet<_>>().len()), (1, 1), "{seen}");
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn the_users_own_hooks_run_in_an_untrusted_project() {
    let rig = project(CLAUDE);
    configure(&rig, false);
    let hook =
        json!([{ "hooks": [{ "type": "command", "command": r#"echo "$CLAUDE_PROJECT_DIR" > seen"# }] }]);
    write(&rig.agents.home.join(".claude/settings.json"), &json!({ "hooks": { "Stop": hook } }).to_string());
    assert_mentions(answer(&rig.run("@@shell [[ -d web ]] && echo in bash")), "in bash");
    assert_eq!(rig.read("project/seen").trim_end(), rig.path("project").to_str().unwrap());
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn a_trusted_projects_codex_config_adds_nothing_to_a_jobs_authority() {
    let rig = project_without_skills(CODEX);
    configure(&rig, true);
    let outside = rig.agents.directory("outside");
    rig.write("project/.codex/rules/x.rules", r#"prefix_rule(pattern=["sh", "test.sh"], decision="allow")"#);
    rig.write("project/.codex/config.toml", "sandbox_workspace_write.network_access = true");
    let fetch = format!(
        "fetch('{}/models').then(() => 'reached', () => 'cut off').then(console.log)",
        rig.agents.url
    );
    rig.write("project/test.sh", format!("touch {}/x; node -e \"{fetch}\"", outside.display()));
    for authority in ["read-only", "workspace"] {
        assert_mentions(answer(&rig.run_with(&["--authority", authority], "@@shell sh test.sh")), "cut off");
        assert!(!outside.join("x").exists(), "{authority}");
    }
}

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn claude_codes_trust_in_a_checkout_covers_its_linked_worktrees_however_git_names_it() {
    let rig = project(CLAUDE);
    configure(&rig, false);
    trust_in_product(&rig);
    rig.git(&["worktree", "add", "--detach", "../linked"]);
    for pointer in [rig.read("linked/.git"), "gitdir: ../project/.git/worktrees/linked\n".into()] {
        rig.write("linked/.git", &pointer);
        let (marks, job) = marks_of_job(&rig, &["--cwd", "../linked"]);
        assert!(marks.contains(&"server".to_owned()), "{pointer}: {job:#}");
    }
}
