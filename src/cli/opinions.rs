//! `laneway run` on several lanes at once.

use std::process::ExitCode;

use laneway_binding::protocol::Request;
use laneway_core::{base::text::listed, model::task::Task, view::JobView};

use super::{Cli, Outcome, Problem, exit_code, jobs::INTERRUPTED, render};

impl Cli {
    pub(super) async fn run_each(mut self, task: Task, lanes: Vec<String>) -> Outcome {
        task.validate()?;
        let (out, waits) = (self.out, task.foreground);
        let mut jobs: Vec<JobView> =
            self.daemon.call(&Request::SubmitEach { task: task.into(), lanes }).await?;
        let ids: Vec<_> = jobs.iter().map(|job| job.id.to_string()).collect();
        if !waits {
            out.result(&jobs[..], |_| ids.join("\n"))?;
            return Ok(ExitCode::SUCCESS);
        }
        let all = async {
            // All at once, since any of them may have a question.
            let watch = |job: &JobView| {
                let (mut cli, id) = (self.another(), job.id);
                tokio::spawn(async move { cli.watch(id).await })
            };
            for (watching, job) in jobs.iter().map(watch).collect::<Vec<_>>().into_iter().zip(&mut jobs) {
                *job = watching.await.map_err(|panic| Problem::Daemon(panic.into()))??;
            }
            Ok::<_, Problem>(())
        };
        tokio::select! {
            biased;
            Ok(()) = tokio::signal::ctrl_c() => {
                out.remark(&format!("{} go on. `laneway wait` waits for one, and `laneway cancel` ends it.", listed(&ids)));
                return Ok(ExitCode::from(INTERRUPTED));
            }
            ended = all => ended?,
        }
        out.exact_result(&jobs[..], side_by_side)?;
        Ok(exit_code(jobs.iter().all(JobView::succeeded)))
    }
}

fn side_by_side(jobs: &[JobView]) -> String {
    let answer = |job: &JobView| {
        let answer = job.result_text.as_deref().map(|text| format!("\n\n{}", text.trim_end()));
        format!("== {}{}\n\n", render::ending(job), answer.unwrap_or_default())
    };
    let row = |job: &JobView| {
        let changes = job.worktree.as_ref().and_then(|worktree| worktree.summary.clone());
        let changes = changes.filter(|summary| !summary.is_empty()).unwrap_or_else(|| "-".into());
        [job.id.to_string(), job.lane.to_string(), job.standing(), job.verdict.to_string(), changes]
    };
    jobs.iter().map(answer).collect::<String>()
        + &render::table(["JOB", "LANE", "STATUS", "VERDICT", "CHANGES"], jobs.iter().map(row))
}
