//! Who may call an operation. [`check`] is the one place that decides it.

use std::path::Path;

use self::CallerKind::{ExcludedSession, Page, Person, Session};
use super::SessionRights;
use crate::{
    Error, Job, JobId, Result,
    base::{Caller, limits},
    model::{
        SessionRole::{self, Child, LadderOff, NotOptedIn, Parent},
        Task,
    },
};

/// The sorts of caller that an operation is for.
pub type Callers = &'static [CallerKind];

/// A person at a terminal, or an embedder.
pub const PERSON: Callers = &[Person];
/// A person, there or at a host's page.
pub const PERSON_OR_PAGE: Callers = &[Person, Page];
/// People, and the sessions that can hand work to a lane.
pub const DELEGATORS: Callers = &[Person, Page, Session(LadderOff), Session(NotOptedIn), Session(Parent)];
/// Those, without a page: it has no way to check, rebase or undo a job.
pub const DELEGATORS_BUT_PAGE: Callers = &[Person, Session(LadderOff), Session(NotOptedIn), Session(Parent)];
/// The sessions that can hand work to a lane.
pub const DELEGATING_SESSIONS: Callers = &[Session(LadderOff), Session(NotOptedIn), Session(Parent)];
/// People, and the sessions that lead children.
pub const PERSON_OR_PARENT: Callers = &[Person, Page, Session(Parent)];
/// A session that leads children.
pub const PARENT: Callers = &[Session(Parent)];
/// A session that works for a parent.
pub const CHILD: Callers = &[Session(Child)];
/// The sessions that share a ledger.
pub const PARENT_OR_CHILD: Callers = &[Session(Parent), Session(Child)];
/// The sessions that can switch the ladder on and off.
pub const POSSIBLE_PARENTS: Callers = &[Session(NotOptedIn), Session(Parent)];
/// The sessions for which the config does not switch the ladder off.
pub const LADDER_ELIGIBLE: Callers = &[Session(NotOptedIn), Session(Parent), Session(Child)];
/// Every session, even one that the config's scope leaves out.
pub const ALL_SESSIONS: Callers =
    &[ExcludedSession, Session(LadderOff), Session(NotOptedIn), Session(Parent), Session(Child)];

/// A sort of caller.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CallerKind {
    /// A person at a terminal, or an embedder.
    Person,
    /// A person at a host's web page.
    Page,
    /// A model's session with this role.
    Session(SessionRole),
    /// A model's session that the config's scope leaves out.
    ExcludedSession,
}

/// What one request needs of its caller.
#[derive(Debug, Clone, Default)]
pub struct Access {
    /// The jobs that the request names, and what it does with each.
    jobs: Vec<(JobId, JobAccess)>,
    /// What the request changes, in words, if a read-only session may not.
    write_action: Option<&'static str>,
}

/// What a request does with a job. A session must also be one that reads the job.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JobAccess {
    /// The request only reads the job.
    Read,
    /// The request goes on in the job's thread.
    FollowUp,
    /// The request cancels the job, which its owner always may.
    Cancel,
    /// The request directs the job or its work, so its caller must have been able to start the job.
    Control,
    /// The request controls the job, and copies or changes its checkout.
    Checkout,
}

impl Access {
    /// The access of a request that does this with one job.
    pub fn job(job: JobId, access: JobAccess) -> Self {
        Self { jobs: vec![(job, access)], write_action: None }
    }

    /// The access of a request that reads one job.
    pub fn read(job: JobId) -> Self {
        Self::job(job, JobAccess::Read)
    }

    /// The access of a request that submits `task`.
    pub fn task(task: &Task) -> Self {
        let parent = task.continues.map(|job| (job, JobAccess::FollowUp));
        let (inlined, awaited) = (task.from_jobs.iter(), task.after.iter());
        let earlier = inlined.take(limits::JOBS_PER_TASK).chain(awaited.take(limits::PLAN_TASKS));
        let earlier = earlier.map(|job| (*job, JobAccess::Read));
        Self { jobs: parent.into_iter().chain(earlier).collect(), write_action: None }
    }

    /// This access, for a request that a read-only session is told it cannot `action`.
    #[must_use]
    pub fn needs_write_to(self, action: &'static str) -> Self {
        Self { write_action: Some(action), ..self }
    }
}

/// Refuses a request unless its `caller` is one of `callers` and has `access`. A model's session has `rights`, and
/// `find` gives a job.
pub fn check(
    (caller, rights): (&Caller, Option<&SessionRights>),
    (callers, access): (Callers, &Access),
    find: impl Fn(JobId) -> Result<Job>,
) -> Result<()> {
    let kind = match (rights, caller) {
        (Some(SessionRights { scope: None, .. }), _) | (None, Caller::Model(_)) => ExcludedSession,
        (Some(rights), _) => Session(rights.role),
        (None, Caller::Page { .. }) => Page,
        (None, Caller::Person) => Person,
    };
    if !callers.contains(&kind) {
        return Err(refusal(kind, callers));
    }
    for &(id, needed) in &access.jobs {
        if rights.is_some() || needed == JobAccess::FollowUp {
            check_job(caller, rights, &find(id)?, needed, access.write_action)?;
        }
    }
    access.write_action.map_or(Ok(()), |action| caller.refuse_if_read_only(action))
}

/// The roles of the sessions among `callers`.
pub fn roles(callers: Callers) -> impl Iterator<Item = SessionRole> {
    callers.iter().filter_map(|kind| if let Session(role) = kind { Some(*role) } else { None })
}

/// The error for a person who calls an operation that is only for sessions.
pub fn only_for_sessions() -> Error {
    Error::Usage("only a host's session can do that".into())
}

fn refusal(kind: CallerKind, callers: Callers) -> Error {
    let is_for_people = callers.contains(&Person);
    Error::Forbidden(String::from(match kind {
        ExcludedSession => return Error::OutOfScope,
        Page if is_for_people => "a page cannot do that",
        Person | Page => return only_for_sessions(),
        Session(_) if roles(callers).next().is_none() => "only a person can do that",
        Session(LadderOff) => "the ladder is switched off by `supa.enabled` or `scope` in the config",
        Session(NotOptedIn) if callers != CHILD => {
            "this session has not opted in; call supa_session with action `enable` first"
        }
        Session(NotOptedIn | Parent) => "only a child can do that, and this session has no parent",
        Session(Child) => "a child cannot do that; ask your parent with supa_report",
    }))
}

fn check_job(
    caller: &Caller,
    rights: Option<&SessionRights>,
    job: &Job,
    needed: JobAccess,
    write_action: Option<&str>,
) -> Result<()> {
    if rights.and_then(|rights| rights.scope.as_ref()).is_some_and(|scope| !scope.reads(job)) {
        return Err(Error::OtherWorkspace { job: job.id });
    }
    write_action.map_or(Ok(()), |action| caller.refuse_if_read_only(action))?;
    let (id, authority, session) = (job.id, job.input().authority, caller.session());
    let is_owner = job.spec().owner.as_ref() == session.map(|session| &session.id);
    match (needed, session) {
        // A person can go on with a child on a product, but only its parent has a way to one inside a host.
        (JobAccess::FollowUp, _)
            if job.routing().is_some() && !is_owner && (session.is_some() || job.is_subagent()) =>
        {
            let message = format!("{id} is a child's job, and only the child's parent can go on with it");
            Err(Error::Forbidden(message))
        }
        (JobAccess::Read | JobAccess::FollowUp, _) | (_, None) => Ok(()),
        (JobAccess::Cancel, _) if is_owner => Ok(()),
        (_, Some(session)) => {
            let place = job.source();
            let is_nearby = place.starts_with(job.lane_directory()) || place.starts_with(&session.workspace);
            // Nobody but its parent has a way to a child.
            let is_in_reach = is_owner || (is_nearby && job.routing().is_none());
            if !is_in_reach || authority > session.authority {
                return Err(Error::Forbidden(format!(
                    "{id} works in {} with {authority} authority, which is more than this session has; a person can do it with `laneway`",
                    place.display(),
                )));
            }
            if needed == JobAccess::Checkout { check_checkout(caller, &place) } else { Ok(()) }
        }
    }
}

/// Refuses a model that would copy or change a checkout which is not its own.
pub fn check_checkout(caller: &Caller, directory: &Path) -> Result<()> {
    caller.refuse_if_read_only("make a worktree")?;
    if caller.session().is_none_or(|session| directory.starts_with(&session.workspace)) {
        return Ok(());
    }
    Err(Error::Forbidden(format!(
        "{} is outside this session's workspace, so only a person can copy or change that checkout",
        directory.display()
    )))
}
