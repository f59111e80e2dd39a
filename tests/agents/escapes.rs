//! The progress line, which shows what a model has written.

use crate::rig::{CLAUDE, Rig};

#[test]
#[ignore = "needs the pinned tools: run scripts/test"]
fn an_escape_sequence_in_a_tool_s_name_does_not_reach_the_terminal() {
    let rig = Rig::new(CLAUDE);
    // The line shows a tool only until its result comes, so there are several.
    let calls = "@@tool X\u{1b}]0;title\u{7}\u{202e} {}\n".repeat(4);
    rig.write("task", calls + "@@say Done");
    let mut terminal = rig.in_terminal("run --lane claude - < ../task");
    assert_eq!(terminal.exit_code(), 0);
    let shown = terminal.raw();
    assert!(
        shown.contains("running X") && !shown.contains("\u{1b}]") && !shown.contains('\u{202e}'),
        "{shown:?}"
    );
}
