//! A child: a lane of its own, whose jobs are routed, with one parent and no way to its siblings.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{
    AttemptId, Authority, Error, LaneId, Result, Timestamp,
    base::{
        Session,
        text::{listed, one_line},
    },
};

/// What lasts of a child from job to job.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Child {
    /// The lane that the child is.
    pub id: LaneId,
    /// The session that spawned it.
    pub parent: String,
    /// The child's name for people.
    pub label: String,
    /// The child's parent's workspace, whose ledger it shares.
    pub workspace: PathBuf,
    /// What the child may be granted. This is never more than its parent held when it was set.
    pub level: Authority,
    /// What the child's parent's own tools could do then.
    #[serde(rename = "parentSandbox")]
    pub parent_authority: Authority,
    /// When the child was spawned.
    pub created_at: Timestamp,
}

impl Child {
    /// The child in the lane `id` that `parent` spawns, and gives this `level`.
    pub fn new(id: LaneId, parent: &Session, label: &str, level: Authority, now: Timestamp) -> Self {
        let Session { id: parent, workspace, authority: parent_authority, .. } = parent.clone();
        Self { id, parent, label: one_line(label, 48), workspace, level, parent_authority, created_at: now }
    }

    /// The host's id for a subagent that `attempt` starts. The child can be read back from it.
    pub fn subagent_id(child: &LaneId, attempt: AttemptId) -> String {
        format!("{child}-{}-{}", attempt.job.0, attempt.number)
    }

    /// The id of the child whose record says what a host's session is, if the session has a [subagent's id](Self::subagent_id).
    pub fn id_in_subagent(session: &str) -> Option<LaneId> {
        let mut parts = session.rsplitn(3, '-');
        let has_attempt = parts.by_ref().take(2).all(|number| number.parse::<u64>().is_ok());
        parts.next().filter(|_| has_attempt)?.parse().ok().filter(LaneId::is_reserved)
    }

    /// One of a parent's `children`, by its id, its subagent's id, or the start of either with or without `child-`.
    pub fn find(children: Vec<Self>, name: &str) -> Result<Self> {
        let name = Self::id_in_subagent(name).map_or(name.trim().to_ascii_lowercase(), String::from);
        let short = |id: &str| id.trim_start_matches(LaneId::CHILD_PREFIX).to_owned();
        let is_named =
            |child: &Self| !short(&name).is_empty() && short(child.id.as_str()).starts_with(&short(&name));
        let known = listed(children.iter().take(20).map(|child| &child.id));
        match <[Self; 1]>::try_from(children.into_iter().filter(is_named).collect::<Vec<_>>()) {
            Ok([child]) => Ok(child),
            Err(_) if known.is_empty() => Err(Error::Usage("this session has no children".into())),
            Err(_) => Err(Error::Usage(format!(
                "`{name}` does not name one child of this session; the newest are {known}"
            ))),
        }
    }
}
