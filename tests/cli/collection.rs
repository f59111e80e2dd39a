//! What jobs keep in git, after `git gc` has deleted all that it can.

use crate::{
    sandbox::Sandbox,
    worktrees::{project, work},
};

fn collect(sandbox: &Sandbox) {
    sandbox.git(&["reflog", "expire", "--expire=now", "--all"]);
    sandbox.git(&["gc", "--quiet", "--prune=now"]);
}

#[test]
fn a_result_is_rebased_and_applied() {
    let sandbox = project();
    sandbox.write("project/unsaved", "first\n");
    work(&sandbox, "$ echo work >>unsaved");
    sandbox.write("project/old", "changed since\n");
    collect(&sandbox);
    sandbox.text(&["rebase", "ext-1"]);
    sandbox.write("project/old", "and again\n");
    collect(&sandbox);
    sandbox.text(&["rebase", "ext-1"]);
    collect(&sandbox);
    sandbox.text(&["apply", "ext-1"]);
    assert_eq!(
        [sandbox.read("project/unsaved"), sandbox.read("project/old")],
        ["first\nwork\n", "and again\n"]
    );
}

#[test]
fn a_job_in_place_is_undone() {
    let sandbox = project();
    sandbox.write("project/unsaved", "first\n");
    sandbox.text(&["run", "$ echo work >unsaved; echo more >>poem"]);
    collect(&sandbox);
    sandbox.text(&["undo", "ext-1"]);
    assert_eq!(sandbox.git(&["status", "--short"]), "?? unsaved\n");
    assert_eq!(sandbox.read("project/unsaved"), "first\n");
}

#[test]
fn a_job_in_place_is_undone_after_what_was_staged_has_been_collected() {
    let sandbox = project();
    sandbox.write("project/poem", "staged\n");
    sandbox.git(&["add", "poem"]);
    sandbox.text(&["run", "$ echo work >poem"]);
    sandbox.commit();
    collect(&sandbox);
    sandbox.text(&["undo", "ext-1"]);
    assert_eq!(sandbox.read("project/poem"), "staged\n");
}
