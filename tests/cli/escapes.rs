//! Text from a worker gives no orders to a terminal, and still reaches a program as it is.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// Sets the window's title, clears the screen by a C1 control, and reverses what follows.
const HOSTILE: &str = "<\u{1b}]0;title\u{7}\u{9b}2J\u{202e}>";
const HARMLESS: &str = "<]0;title2J>";

#[track_caller]
fn assert_harmless(what: &str, output: &str) {
    assert!(
        !output.contains("\u{1b}]") && !output.contains(['\u{7}', '\u{9b}', '\u{202e}']),
        "{what}: {output:?}"
    );
}

/// A sandbox whose job `ext-1` has the text in its task, its answer and its diff.
fn after_a_hostile_job() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("hostile", format!("{HOSTILE}\n"));
    sandbox.write("answer", json!(HOSTILE).to_string().trim_matches('"'));
    sandbox.check_out(&[("file", b"")]);
    let task = format!("{HOSTILE}\n$ cat ../hostile > file; answer=$(cat ../answer)");
    assert_eq!(sandbox.output(&["run", &task]).stdout, format!("{HOSTILE}\n").as_bytes());
    sandbox
}

#[test]
fn no_command_passes_a_control_character_to_a_terminal() {
    let sandbox = after_a_hostile_job();
    let missing = format!("run --file '{HOSTILE}' task");
    let commands = ["wait ext-1", "show ext-1", "logs ext-1", "diff ext-1", &missing];
    let unparsed = format!("show 'title{HOSTILE}'");
    let others = ["jobs", "--json show ext-1", "export", &unparsed];
    for arguments in commands.into_iter().chain(others) {
        let mut terminal = sandbox.in_terminal(arguments);
        terminal.exit_code();
        assert_harmless(arguments, &terminal.raw());
        let expected = if commands.contains(&arguments) { HARMLESS } else { "title" };
        assert!(terminal.raw().contains(expected), "{arguments}: {}", terminal.raw());
    }
}

#[test]
fn a_pipe_gets_a_diff_and_json_exactly_and_nothing_else_with_a_control_character() {
    let sandbox = after_a_hostile_job();
    assert!(sandbox.text(&["diff", "ext-1"]).contains(&format!("+{HOSTILE}")));
    let json = sandbox.text(&["--json", "show", "ext-1"]);
    assert_harmless("JSON", &json);
    assert_eq!(serde_json::from_str::<Value>(&json).unwrap()["resultText"], HOSTILE);
    for command in ["show", "logs"] {
        assert_harmless(command, &sandbox.text(&[command, "ext-1"]));
    }
}
