//! When a person is told of a job.

use serde::{Deserialize, Serialize};

use super::State;
use crate::{Job, Status, model::Consent};

/// What a person must be told of a job.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PersonNews {
    /// The job has begun to wait for this.
    Needs(Need),
    /// The job has ended with this status, and nobody waits for it.
    Ended(Status),
}

/// What a job needs of a person.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Need {
    /// A yes to each of these.
    Approval(Vec<Consent>),
    /// The end of its product's stall.
    Product,
    /// A secret that was lost in a restart.
    Secret,
    /// Whatever keeps its work from landing.
    Landing,
    /// The answer to the question with this number in the attempt's log.
    Answer(u64),
}

impl Need {
    /// Whether one cause can give this need to many jobs.
    pub fn can_be_shared(&self) -> bool {
        !matches!(self, Self::Answer(_))
    }
}

impl Job {
    /// Whether the job is unfinished, and waits for no person.
    pub(crate) fn goes_on_by_itself(&self) -> bool {
        !self.has_ended() && !self.needs_person()
    }

    /// What a person must be told of the job now. It gives each need once for as long as that lasts.
    pub(crate) fn take_person_news(&mut self) -> Option<PersonNews> {
        let Some(need) = self.need() else {
            // A stalled product and a landing are tried again and again, and each try ends the need for a moment.
            let is_landing = self.is_landing();
            self.notice_state.told_need.take_if(|told| *told != Need::Product && !is_landing);
            return (self.has_ended() && self.is_detached()).then(|| PersonNews::Ended(self.status()));
        };
        let told = self.notice_state.told_need.replace(need.clone());
        (told.as_ref() != Some(&need)).then_some(PersonNews::Needs(need))
    }

    /// What the job itself needs. One that only waits behind another job needs nothing: that job's notice has the cause.
    pub(crate) fn need(&self) -> Option<Need> {
        match &self.state {
            State::Held(consents) => Some(Need::Approval(consents.clone())),
            State::Stalled => Some(Need::Product),
            State::NeedsSecret => Some(Need::Secret),
            State::CannotLand => Some(Need::Landing),
            State::Running if self.run.callbacks.question.is_some() => {
                Some(Need::Answer(self.run.callbacks.question_seq))
            }
            _ => None,
        }
    }

    /// Whether a person submitted the job by itself, and did not wait for it.
    fn is_detached(&self) -> bool {
        let is_part = self.input.plan.is_some() || self.input.reviewed.is_some();
        self.spec.owner.is_none() && !self.spec.foreground && !is_part
    }
}
