//! What a session is told about its jobs without asking.

use serde::{Deserialize, Serialize};

use crate::{
    FailureKind, Job, JobId, ProductId, Status, Timestamp,
    job::State,
    quota::Consent,
    text::{clip, listed, one_line},
    view::JobView,
};

/// News, kept in its owner's inbox until a host has taken it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    /// The same for every delivery, and unlike that of any other notice in any home.
    pub id: String,
    /// The session that it is for.
    pub owner: String,
    /// Its place in the inbox.
    pub seq: u64,
    /// The job that it is about, with its status then.
    pub job: Option<(JobId, Status)>,
    /// One short line.
    pub summary: String,
    /// What the session's model reads.
    pub text: String,
}

/// A yes-or-no question that only a person may answer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Question {
    /// The job that waits for it.
    pub job: JobId,
    /// What a yes allows.
    pub consent: Consent,
    /// The product that it is about. A routed job can move to another while the question is open.
    pub product: ProductId,
    /// The question, with the real numbers.
    pub text: String,
}

impl Job {
    /// The id of the notice that tells of its present status, if there is one.
    pub fn notice_id(&self) -> Option<String> {
        (self.announced == Some(self.status())).then(|| match &self.group {
            Some(group) if self.has_ended() => group.notice_id(),
            _ => format!("{}.{}.{}", self.id, self.notices, self.order.request),
        })
    }

    /// Whether its owner must be told of its status now. It says so once for each piece of news.
    pub(crate) fn announce(&mut self) -> bool {
        let is_news = match self.state {
            State::Ended(_) => self.order.notify,
            // A short pause between retries is over before anyone could act on it.
            State::Waiting(_) => self
                .failure
                .as_ref()
                .is_none_or(|failure| failure.kind == FailureKind::Quota || failure.retry_at.is_some()),
            State::Running => self.contact.is_news,
            _ => self.needs_person(),
        };
        let announce = is_news && self.order.owner.is_some() && self.announced != Some(self.status());
        if announce {
            self.announced = Some(self.status());
            self.notices += 1;
        }
        announce
    }
}

impl Notice {
    /// The notice that `job` last announced, if it has an owner.
    pub fn about(job: &Job, seq: u64, now: Timestamp) -> Option<Self> {
        let view = JobView::brief(job, now);
        let summary = format!("{} in lane {} is {}", job.id, view.lane, view.standing());
        let mut lines = vec![format!("[laneway] {summary}. Task: {}", one_line(&view.task, 120))];
        lines.extend(view.remarks(12, 5));
        if let Some(result) = &view.result_text {
            lines.push(format!("The worker's answer:\n{}", clip(result, 700)));
        }
        if job.has_ended() {
            lines.push(format!("Read all of it with check_external_job (job_id \"{}\").", job.id));
        }
        Some(Self {
            id: job.notice_id()?,
            owner: job.order.owner.clone()?,
            seq,
            job: Some((job.id, view.status)),
            summary,
            text: lines.join("\n"),
        })
    }
}

impl Question {
    /// The next thing to ask about a held job.
    pub fn about(job: &Job, now: Timestamp) -> Option<Self> {
        let State::Held(needs) = &job.state else { return None };
        let consent = *needs.first()?;
        let (id, lane, task) = (job.id, &job.order.lane, one_line(&job.task.start, 120));
        let text = format!("May {id} in lane {lane} {}? Its task: {task}", wish(job, &[consent], now));
        Some(Self { job: id, consent, product: job.order.product.clone(), text })
    }
}

/// What a held job wants to do, with the real numbers.
pub(crate) fn wish(job: &Job, needs: &[Consent], now: Timestamp) -> String {
    let wishes = needs.iter().map(|need| match need {
        Consent::Directory => format!("work in {}, outside its session's workspace", job.cwd.display()),
        Consent::Quota => format!("use what is left of the {} plan", job.order.product),
        Consent::Credits => "spend paid credits".to_owned(),
    });
    let wishes = wishes.collect::<Vec<_>>().join(" and ");
    match &job.quota {
        Some(reading) => format!("{wishes} ({})", reading.describe(now)),
        None => wishes,
    }
}

/// A few lines that remind a session of its `open` jobs, after its own history was compacted.
pub fn rebrief(open: &[Job]) -> Option<String> {
    const SHOWN: usize = 10;
    let line = |job: &Job| {
        format!(
            "\n- {} in lane {} is {}: {}",
            job.id,
            job.order.lane,
            job.status(),
            one_line(&job.task.start, 100)
        )
    };
    let lines: String = open.iter().take(SHOWN).map(line).collect();
    let more = open.get(SHOWN..).filter(|more| !more.is_empty());
    let more = more.map(|more| format!("\n- and {}", clip(&listed(more.iter().map(|job| job.id)), 200)));
    (!open.is_empty()).then(|| {
        format!(
            "[laneway] These jobs of yours are still open. Do not delegate them again.{lines}{}",
            more.unwrap_or_default()
        )
    })
}
