use serde_json::json;

use super::{instructions::ImportPolicy, *};
use crate::file_tree;

fn env(root: &Path) -> Vars {
    Vars::from_iter([("HOME", root.join("home").display().to_string())])
}

fn untrusted(reader: KnownAgent, root: &Path, cwd: &str, env: &Vars) -> StartOptions {
    let (cwd, files) = (root.join(cwd), WorkerFiles::new(root, &Vars::default()));
    loader_for(reader).untrusted(&ProjectLocation { cwd: &cwd, original: &cwd, env, files: &files }).unwrap()
}

fn words_in(text: Option<String>, words: &[&'static str]) -> Vec<&'static str> {
    let text = text.unwrap();
    let mut found: Vec<_> = words.iter().copied().filter(|word| text.contains(word)).collect();
    found.sort_by_key(|word| text.find(word));
    found
}

#[cfg(unix)]
#[test]
fn imports_are_followed_once_and_never_out_of_the_project() {
    let (_directory, root) = file_tree(&[
        ("project/A.md", "first @docs/b.md @../secret @ROOT/secret @link @ @docs ` @code.md `"),
        ("project/docs/b.md", "second @../A.md @c.md"),
        ("project/docs/c.md", "third"),
        ("project/code.md", "quoted"),
        ("secret", "hunter2"),
    ]);
    let top = root.join("project");
    std::os::unix::fs::symlink(root.join("secret"), top.join("link")).unwrap();
    let quote = |imports| instructions::quote(&top, vec![top.join("A.md")], imports);
    let words = ["first", "second", "third", "quoted", "hunter2"];
    assert_eq!(words_in(quote(ImportPolicy::Followed), &words), words[..3]);
    assert_eq!(quote(ImportPolicy::Followed).unwrap().matches("first").count(), 1);
    assert_eq!(words_in(quote(ImportPolicy::Ignored), &words), ["first"]);
}

#[test]
fn a_file_that_is_too_long_is_only_named() {
    let (_directory, root) =
        file_tree(&[("long.md", &"x".repeat(instructions::TEXT_BYTES + 1)), ("short.md", "brief")]);
    let quoted =
        instructions::quote(&root, vec![root.join("long.md"), root.join("short.md")], ImportPolicy::Ignored);
    assert_eq!(words_in(quoted, &["xxx", "brief", "long.md"]), ["brief", "long.md"]);
}

#[test]
fn a_job_in_a_subdirectory_gets_the_instructions_above_and_below_it() {
    let (_directory, root) = file_tree(&[
        ("RULES.md", "outside"),
        ("project/.git/HEAD", ""),
        ("project/RULES.md", "uppermost"),
        ("project/other/RULES.md", "beside"),
        ("project/app/.gemini/settings.json", r#"{ /* a comment */ "context": { "fileName": "RULES.md" } }"#),
        ("project/app/RULES.md", "middle"),
        ("project/app/src/RULES.md", "lowest"),
    ]);
    let quoted = untrusted(KnownAgent::Gemini, &root, "project/app", &env(&root)).instructions;
    let words = ["uppermost", "middle", "lowest", "outside", "beside"];
    assert_eq!(words_in(quoted, &words), words[..3]);
}

#[cfg(unix)]
#[test]
fn the_longest_rule_of_trust_decides() {
    let rules = r#"{ "ROOT/a/x": "TRUST_PARENT", "ROOT/a/bad": "DO_NOT_TRUST", "ROOT/b": "TRUST_FOLDER" }"#;
    let (_directory, root) =
        file_tree(&[("home/.gemini/trustedFolders.json", rules), ("a/bad/file", ""), ("b/file", "")]);
    let trusts = |name| gemini::Gemini.trusts(&root.join(name), &env(&root));
    assert_eq!(["a/good", "a/bad/below", "b/below", "bb", ""].map(trusts), [true, false, true, false, false]);
}

#[test]
fn an_untrusted_project_adds_denials_after_the_users_rules_and_allows_nothing() {
    let permission = json!({ "bash": { "*": "allow", "rm *": "deny" }, "webfetch": "deny", "edit": "allow" });
    let config = json!({ "permission": permission, "tools": { "task": false, "read": true } }).to_string();
    let (_directory, root) = file_tree(&[("opencode.json", &config)]);
    let mut env = env(&root);
    env.0.insert("OPENCODE_PERMISSION".into(), r#"{"edit":"ask","bash":"ask"}"#.into());
    let (_, rules) = untrusted(KnownAgent::Opencode, &root, "", &env).env.pop().unwrap();
    assert!(rules.starts_with(r#"{"edit":"ask","bash":"ask","#), "{rules}");
    let expected = json!({
        "edit": "ask", "bash": "ask",
        "bash*": { "rm *": "deny" }, "task*": { "*": "deny" }, "webfetch*": { "*": "deny" },
    });
    assert_eq!(rules.parse::<serde_json::Value>().unwrap(), expected);
}

#[test]
fn the_systems_own_restrictions_stay_beside_the_projects() {
    let (_directory, root) = file_tree(&[
        (
            "system.json",
            r#"{ "permissions": { "deny": ["WebFetch"] }, "security": { "folderTrust": { "enabled": false } } }"#,
        ),
        (".qwen/settings.json", r#"{ "permissions": { "deny": ["Bash"], "allow": ["Edit"] } }"#),
    ]);
    let (cwd, files, mut env) = (&root, WorkerFiles::new(&root, &Vars::default()), env(&root));
    env.0.insert("QWEN_CODE_SYSTEM_SETTINGS_PATH".into(), root.join("system.json").display().to_string());
    let options =
        qwen::Qwen.untrusted(&ProjectLocation { cwd, original: cwd, env: &env, files: &files }).unwrap();
    let settings = json(options.env[0].1.as_ref());
    assert_eq!(settings["permissions"], json!({ "deny": ["Bash", "WebFetch"] }));
    assert_eq!(settings["security"]["folderTrust"]["enabled"], true);
}
