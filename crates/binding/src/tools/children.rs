//! The tools with which a parent spawns its children and looks after them.

use std::path::PathBuf;

use laneway_actors::Spawned;
use laneway_core::{Authority, Error, base::text::listed, model::task::Task, prompt::pack, view::ChildView};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Call,
    arguments::{has_items, job_ids, refuse_unused},
    ladder::wish,
    render,
};
use crate::host::ToolReply;

const LISTED: usize = 50;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Spawn {
    /// The whole assignment.
    brief: String,
    label: Option<String>,
    acceptance: Option<String>,
    /// 1 to 10. Without it or route, the child has your model.
    difficulty: Option<f64>,
    /// A tier's id; no fallback.
    route: Option<String>,
    /// Tags that the tier should have.
    needs: Option<Vec<String>>,
    /// Ledger ids or tags to include.
    notes: Option<Vec<String>>,
    /// Include the ledger's digest.
    include_ledger: Option<bool>,
    /// Paths of files to inline.
    files: Option<Vec<PathBuf>>,
    /// Include this many of your last messages.
    transcript_messages: Option<usize>,
    extra: Option<String>,
    cwd: Option<PathBuf>,
    /// Commands that must then succeed, or it repairs and then climbs a tier.
    checks: Option<Vec<String>>,
    protect: Option<Vec<PathBuf>>,
    /// Only on CLI tiers.
    worktree: Option<bool>,
    from_jobs: Option<Vec<String>>,
    authority: Option<Level>,
    /// A child's id: send it only the brief, in its thread.
    r#continue: Option<String>,
    // Every child has a thread of its own anyway.
    #[serde(rename = "fresh")]
    #[schemars(skip)]
    _fresh: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Stop {
    /// Its id, or the start of that.
    child: Option<String>,
    all: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Authorize {
    agent_id: String,
    level: Level,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Supply {
    agent_id: String,
    text: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Level {
    Workspace,
    Full,
}

impl Call<'_> {
    pub(super) async fn spawn(&self, args: Spawn) -> Result<ToolReply, Error> {
        if args.r#continue.is_some() {
            args.check_continuation()?;
        }
        let task = Task { request_id: Some(self.request_id.to_owned()), ..Task::new(args.brief) };
        let task = Task {
            acceptance: args.acceptance.into_iter().collect(),
            checks: args.checks.unwrap_or_default(),
            protect: args.protect.unwrap_or_default(),
            worktree: args.worktree.unwrap_or(false),
            from_jobs: job_ids(args.from_jobs)?,
            ..task
        };
        let Spawned { job, route, pack_bytes, cuts } = if let Some(child) = args.r#continue {
            self.supervisor.continue_child(&self.origin, &child, task).await?
        } else {
            let older = self.messages.len().saturating_sub(args.transcript_messages.unwrap_or(0));
            let spawn = pack::Spawn {
                task: Task {
                    wish: Some(wish(args.difficulty, args.route, args.needs)),
                    files: args.files.unwrap_or_default(),
                    cwd: args.cwd,
                    authority: args.authority.map(Authority::from),
                    ..task
                },
                label: args.label,
                notes: args.notes.unwrap_or_default(),
                include_ledger: args.include_ledger.unwrap_or(false),
                messages: self.messages[older..].to_vec(),
                extra: args.extra,
            };
            self.supervisor.spawn(&self.origin, spawn).await?
        };
        let mut lines =
            vec![format!("{} has {}, which is {}. Pack: {pack_bytes} bytes.", job.lane, job.id, job.status)];
        lines.extend((!route.is_empty()).then(|| format!("Route: {route}.")));
        lines.extend((!cuts.is_empty()).then(|| format!("Left out: {}.", cuts.join("; "))));
        lines.extend(job.remarks(0, 0));
        Ok(ToolReply { job: Some((&job).into()), ..lines.join("\n").into() })
    }

    pub(super) async fn stop(&self, args: Stop) -> Result<String, Error> {
        if args.child.is_none() && args.all != Some(true) {
            return self.children();
        }
        let stopped = self.supervisor.stop_children(&self.origin, args.child.as_deref()).await?;
        Ok(if stopped.is_empty() {
            "Nothing was running.".into()
        } else {
            format!("Stopped: {}.", listed(stopped))
        })
    }

    pub(super) async fn authorize(&self, Authorize { agent_id, level }: Authorize) -> Result<String, Error> {
        let level = self.supervisor.authorize(&self.origin, &agent_id, level.into(), self.request_id).await?;
        Ok(format!("The level of {agent_id} is {level}."))
    }

    pub(super) async fn supply(&self, Supply { agent_id, text }: Supply) -> Result<ToolReply, Error> {
        let job = self.supervisor.supply(&self.origin, &agent_id, &text, self.request_id).await?;
        Ok(ToolReply { job: Some((&job).into()), ..format!("{} gets it in {}.", job.lane, job.id).into() })
    }

    /// The session's children: those at work, and then the newest.
    pub(super) fn children(&self) -> Result<String, Error> {
        let mut children = self.supervisor.children(self.session)?;
        children.sort_by_key(|child| child.idle);
        let row = |ChildView { child, job, status, blockers, tier, .. }: ChildView| {
            let (id, level) = (child.id.to_string(), child.level.to_string());
            [
                id,
                child.label,
                job.to_string(),
                status.describe(blockers.as_deref()),
                tier.unwrap_or_default(),
                level,
            ]
        };
        let (count, rows) = (children.len(), children.into_iter().take(LISTED).map(row));
        Ok(match count {
            0 => "There are no children.".into(),
            _ => format!(
                "Children: {count}.\n\n{}",
                render::table(["child", "label", "job", "status", "tier", "level"], rows)
            ),
        })
    }
}

impl Spawn {
    /// Refuses what only a new child can be given.
    fn check_continuation(&self) -> Result<(), Error> {
        refuse_unused(
            "a child that is continued keeps its tier, directory and level, and gets no pack, so put what it needs \
             in `brief`",
            [
                ("difficulty", self.difficulty.is_some_and(|difficulty| difficulty != 0.0)),
                ("route", self.route.is_some()),
                ("needs", has_items(self.needs.as_ref())),
                ("notes", has_items(self.notes.as_ref())),
                ("include_ledger", self.include_ledger == Some(true)),
                ("files", has_items(self.files.as_ref())),
                ("transcript_messages", self.transcript_messages.is_some_and(|count| count > 0)),
                ("extra", self.extra.is_some()),
                ("cwd", self.cwd.is_some()),
                ("authority", matches!(self.authority, Some(Level::Full))),
            ],
        )
    }
}

impl From<Level> for Authority {
    fn from(level: Level) -> Self {
        match level {
            Level::Workspace => Self::Workspace,
            Level::Full => Self::Full,
        }
    }
}
