//! `laneway plan`: runs a file of tasks, and follows its jobs.

mod text;

use std::{collections::HashSet, path::PathBuf};

use jiff::{fmt::temporal::DateTimePrinter, tz::TimeZone};
use laneway_core::{
    api::{PlanCursor, ReadPlanNews, SubmitPlan, WaitForPlan},
    base::text::shell_word,
    model::task_key,
    view::{PlanAction, PlanEvent, PlanView},
};

use super::{Cli, CommandResult, jobs::unless_interrupted};

#[derive(clap::Args)]
pub(super) struct Plan {
    /// A Markdown file with a heading `## name` for each task
    file: PathBuf,
    /// Check the file and show what would be done, without storing anything
    #[arg(long)]
    dry_run: bool,
    /// Return once the jobs are stored, and print them
    #[arg(long)]
    detach: bool,
}

/// Prints each piece of news of a plan's tasks once.
struct Progress {
    cli: Cli,
    plan: String,
    cursor: Option<PlanCursor>,
    /// The keys of the tasks that were left to do.
    tasks: HashSet<String>,
    printed: HashSet<PlanEvent>,
}

impl Cli {
    pub(super) async fn plan(mut self, Plan { file, dry_run, detach }: Plan) -> CommandResult {
        let name = shell_word(&file.to_string_lossy());
        let again = format!("laneway plan {name}");
        let submitted = self.daemon.call(SubmitPlan { file, dry_run, time_zone: Some(time_zone()) });
        let advice = format!("The plan is stored whole or not at all. `{again} --dry-run` says which.");
        let plan = if dry_run { submitted.await? } else { unless_interrupted(submitted, advice).await? };
        plan.warnings.iter().for_each(|warning| self.out.eprint(&format!("warning: {warning}")));
        if dry_run {
            return self.print(&plan, text::dry_run, true);
        }
        if detach {
            return self.print(&plan, text::jobs, true);
        }
        self.out.eprint(&text::counts(&plan));
        let advice = format!(
            "The plan goes on. `laneway wait --plan {name}` waits for it again, and `laneway cancel --plan {name}` ends it."
        );
        let plan = unless_interrupted(self.wait_for_plan(plan), advice).await?;
        self.print(&plan, |plan| text::summary(plan, &again), plan.succeeded)
    }

    async fn wait_for_plan(&mut self, plan: PlanView) -> CommandResult<PlanView> {
        let left = plan.tasks.iter().filter(|task| task.action != PlanAction::Skip);
        let mut progress = Progress {
            cli: self.with_new_connection(),
            plan: plan.id.clone(),
            cursor: None,
            tasks: left.map(|task| task_key(&task.name)).collect(),
            printed: HashSet::new(),
        };
        progress.print_news(false).await?;
        let follow = async {
            loop {
                if let Err(error) = progress.print_news(true).await {
                    return error;
                }
            }
        };
        let plan = tokio::select! {
            settled = self.daemon.call(WaitForPlan(plan)) => settled?,
            error = follow => return Err(error),
        };
        // The connection that was following may still be owed its answer.
        progress.cli = self.with_new_connection();
        progress.print_news(false).await.map(|()| plan)
    }
}

impl Progress {
    async fn print_news(&mut self, follow: bool) -> CommandResult<()> {
        let read = ReadPlanNews { plan: self.plan.clone(), cursor: self.cursor.clone(), follow };
        let news = self.cli.daemon.send(read, None, true).await?;
        for event in news.events.into_iter().filter(|event| self.tasks.contains(&task_key(&event.task))) {
            let line = text::event(&event);
            if self.printed.insert(event) {
                self.cli.out.eprint(&line);
            }
        }
        self.cursor = Some(news.cursor);
        Ok(())
    }
}

/// This process's time zone, which may not be the daemon's. One with no name goes by its present offset.
fn time_zone() -> String {
    let zone = TimeZone::system();
    let offset = |_| jiff::Timestamp::now().to_zoned_datetime(zone.clone()).strftime("%:z").to_string();
    DateTimePrinter::new().time_zone_to_string(&zone).unwrap_or_else(offset)
}
