//! The words of notices, and of the questions that ask for a person's consent.

use crate::{
    Job, Timestamp,
    base::text::{clip, fenced, listed, one_line},
    job::{Group, State},
    model::{ConsentQuestion, Notice},
    view::{JobView, describe_needs},
};

impl Notice {
    /// The notice that `job` last announced, if it has an owner.
    pub fn about(job: &Job, seq: u64, now: Timestamp) -> Option<Self> {
        let view = JobView::of_record(job, now);
        let summary = format!("{} in lane {} is {}", job.id, view.lane, view.status_text());
        let mut lines = vec![format!("[laneway] {summary}. Task: {}", one_line(&view.task, 120))];
        lines.extend(view.remarks(12, 5));
        if let Some(result) = &view.result_text {
            lines.push(format!("The worker's answer:\n{}", clip(result, 700)));
        }
        if job.has_ended() {
            lines.push(format!("Read all of it with check_external_job (job_id \"{}\").", job.id));
        }
        let (id, owner) = (job.notice_id()?, job.spec().owner.clone()?);
        Some(Self { id, owner, seq, job: Some((job.id, view.status)), summary, text: lines.join("\n") })
    }
}

impl ConsentQuestion {
    /// The next thing to ask about a held job.
    pub fn about(job: &Job, now: Timestamp) -> Option<Self> {
        let State::Held(needs) = job.state() else { return None };
        let consent = *needs.first()?;
        let (id, lane, task) = (job.id, &job.spec().lane, one_line(&job.input().task.start, 120));
        let text =
            format!("May {id} in lane {lane} {}? Its task: {task}", describe_needs(job, &[consent], now));
        Some(Self { job: id, consent, product: job.spec().executor.name(), text })
    }
}

/// A few lines that remind a session of its `open` jobs, after its own history was compacted.
pub fn open_jobs_reminder(open: &[Job]) -> Option<String> {
    const SHOWN: usize = 10;
    let line = |job: &Job| {
        let task = one_line(&job.input().task.start, 100);
        format!("\n- {} in lane {} is {}: {task}", job.id, job.spec().lane, job.status())
    };
    let mut lines: String = open.iter().take(SHOWN).map(line).collect();
    if open.len() > SHOWN {
        lines += &format!("\n- and {}", clip(&listed(open[SHOWN..].iter().map(|job| job.id)), 200));
    }
    (!open.is_empty())
        .then(|| format!("[laneway] These jobs of yours are still open. Do not delegate them again.{lines}"))
}

impl Group {
    /// The notice about all of its `jobs`, once they have ended.
    pub fn notice(&self, jobs: &[Job], seq: u64, now: Timestamp) -> Option<Notice> {
        let first = jobs.first().filter(|_| jobs.iter().all(Job::has_ended))?;
        let summary = format!("{} have ended", listed(&self.jobs));
        let mut parts =
            vec![format!("[laneway] {summary}. Task: {}", one_line(&first.input().task.start, 120))];
        for job in jobs.iter().map(|job| JobView::of_record(job, now)) {
            let heading = format!("{} in lane {} is {}.", job.id, job.lane, job.status_text());
            let answer = job.result_text.as_ref().map(|result| fenced(&clip(result, 700)));
            let lines = [heading].into_iter().chain(job.remarks(5, 3)).chain(answer);
            parts.push(lines.collect::<Vec<_>>().join("\n"));
        }
        parts.push("Read all of each with check_external_job.".into());
        let (owner, job) = (first.spec().owner.clone()?, Some((first.id, first.status())));
        Some(Notice { id: self.notice_id(), owner, seq, job, summary, text: parts.join("\n\n") })
    }
}
