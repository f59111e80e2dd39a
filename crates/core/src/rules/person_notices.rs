//! Which notices a person gets for the jobs of one commit.

use super::ChangedJob;
use crate::{Job, job::PersonNews};

/// More jobs than this with the same news share one notice, as when a product stalls with a long queue.
pub(super) const MOST_SEPARATE: usize = 5;

/// The subject of one notice.
#[derive(Debug)]
pub struct NoticeSubject<'a> {
    /// What the notice tells.
    pub news: &'a PersonNews,
    /// The oldest job with that news.
    pub job: &'a Job,
    /// The other jobs that share the notice.
    pub others: Vec<&'a Job>,
}

/// A subject for each notice that `changes` call for.
pub fn subjects(changes: &[ChangedJob]) -> Vec<NoticeSubject<'_>> {
    let mut by_news = Vec::<NoticeSubject>::new();
    for ChangedJob { job, person_news, .. } in changes {
        let Some(news) = person_news else { continue };
        match by_news.iter_mut().find(|it| it.news == news && plan_of(it.job) == plan_of(job)) {
            Some(subject) => subject.others.push(job),
            None => by_news.push(NoticeSubject { news, job, others: Vec::new() }),
        }
    }
    let mut subjects = Vec::new();
    for NoticeSubject { news, job, others } in by_news {
        if others.len() < MOST_SEPARATE {
            let alone = |job| NoticeSubject { news, job, others: Vec::new() };
            subjects.extend([job].into_iter().chain(others).map(alone));
        } else {
            subjects.push(NoticeSubject { news, job, others });
        }
    }
    subjects
}

fn plan_of(job: &Job) -> Option<&str> {
    job.input().plan.as_ref().map(|task| task.id.as_str())
}
