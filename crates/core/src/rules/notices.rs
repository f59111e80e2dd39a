//! Which notice a reply to a session makes needless, so that the session hears each piece of news once.

use crate::view::JobView;

/// The id of the notice whose news `session` gets from a reply that shows these jobs.
pub fn covered_notice(shown: &[JobView], session: &str) -> Option<String> {
    let job = match shown {
        [only] if !only.ended => only,
        // The one notice of a group tells of all its jobs, and goes by the name of the first.
        [first, ..] if shown.len() >= first.group.len() && shown.iter().all(|job| job.ended) => first,
        _ => shown.iter().find(|job| job.question.is_some())?,
    };
    job.notice_id.clone().filter(|_| job.owner_session_id.as_deref() == Some(session))
}
