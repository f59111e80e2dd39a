//! A file of tasks, through the library.

use laneway::{
    Error, op,
    plan::{Plan, PlanAction},
};

use crate::rig::{builder, checkout, soon};

fn actions(plan: &Plan) -> Vec<PlanAction> {
    plan.tasks.iter().map(|task| task.action).collect()
}

#[tokio::test]
async fn a_plan_is_refused_with_its_lines_or_run_to_its_end() {
    let sandbox = checkout();
    let (runtime, file) = (soon(builder(&sandbox).open()).await, sandbox.path("plan.md"));
    let write = |after: &str| {
        let top = format!("---\ncwd: {}\nonto: night\n---\n", sandbox.path("project").display());
        sandbox.write(
            "plan.md",
            format!("{top}## b\nafter: {after}\nCopy\n$ cat a >b\n## a\nWrite\n$ echo new >a\n"),
        );
    };
    write("c");
    let Err(Error::Plan(refusal)) = runtime.submit_plan(&file).await else { panic!("it was not refused") };
    assert_eq!(refusal.mistakes.iter().map(|mistake| mistake.line).collect::<Vec<_>>(), [6]);

    write("a");
    let dry_run =
        soon(runtime.call(op::SubmitPlan { file: file.clone(), dry_run: true, time_zone: None })).await;
    assert!(runtime.wait_for_plan(dry_run).await.is_err_and(|error| error.is_usage()));
    let submitted = soon(runtime.submit_plan(&file)).await;
    assert_eq!(actions(&submitted), [PlanAction::Start; 2]);
    assert!(soon(runtime.wait_for_plan(submitted)).await.succeeded);
    assert_eq!(sandbox.git(&["show", "night:b"]), "new\n");
    assert_eq!(actions(&soon(runtime.submit_plan(&file)).await), [PlanAction::Skip; 2]);
    runtime.shutdown().await;
}
