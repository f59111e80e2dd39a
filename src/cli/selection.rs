//! The arguments that choose jobs: their ids, or a filter.

use std::path::{Path, PathBuf};

use laneway_core::{
    JobId, LaneId, Status,
    api::FindJobs,
    base::text::listed,
    view::{Filter, JobState, JobView},
};

use super::{Cli, CommandResult};

/// Keeps each answer far below the socket's limit.
const PAGE: usize = 1000;

#[derive(clap::Args)]
#[group(id = "filter", multiple = true)]
pub(super) struct FilterOptions {
    /// Only this lane's jobs
    #[arg(long)]
    lane: Option<LaneId>,
    /// Only the jobs with this status, or in a state such as asking, refuted, landed or applied; `open` for open worktrees
    #[arg(long, value_parser = status_filter)]
    status: Option<Filter>,
    /// Only the jobs of the plan in this file
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Only the jobs for this directory, or for one inside it
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(super) struct Selection {
    /// The jobs, unless options choose them
    #[arg(value_name = "JOB", required_unless_present_any = ["all", "filter"], conflicts_with_all = ["all", "filter"])]
    jobs: Vec<JobId>,
    /// Every job that the command applies to
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    filter: FilterOptions,
}

/// The jobs that a command is about.
pub(super) enum Chosen {
    One(JobId),
    /// The command applies to each, or is refused for it.
    Several(Vec<JobId>),
    /// The command passes over those that it does not apply to.
    Matching(Filter),
}

impl FilterOptions {
    /// The filter, with no limit.
    pub fn filter(self) -> Filter {
        let Self { lane, status, plan, dir } = self;
        let (plan, dir) = (plan.as_deref().map(real_path), dir.as_deref().map(real_path));
        Filter { lane, plan, dir, limit: usize::MAX, ..status.unwrap_or_default() }
    }
}

impl Selection {
    pub fn chosen(self) -> Chosen {
        match self.jobs[..] {
            [] => Chosen::Matching(self.filter.filter()),
            [job] => Chosen::One(job),
            _ => {
                let mut seen = std::collections::HashSet::new();
                Chosen::Several(self.jobs.into_iter().filter(|job| seen.insert(*job)).collect())
            }
        }
    }
}

impl Cli {
    /// The jobs that match, newest first.
    pub(super) async fn find_jobs(&mut self, filter: Filter) -> CommandResult<Vec<JobView>> {
        let mut jobs = Vec::<JobView>::new();
        loop {
            let (limit, before) = (PAGE.min(filter.limit - jobs.len()), jobs.last().map(|job| job.id));
            let page = self.daemon.call(FindJobs(Filter { before, limit, ..filter.clone() })).await?;
            let is_last = page.len() < PAGE;
            jobs.extend(page);
            if is_last {
                return Ok(jobs);
            }
        }
    }
}

/// A status keeps its meaning, so `completed` also chooses the jobs that have landed or were refuted.
fn status_filter(text: &str) -> Result<Filter, String> {
    let (name, any) = (text.trim().to_lowercase(), Filter::default());
    let state =
        JobState::ALL.iter().copied().find(|state| state.to_string() == name || state.describe() == name);
    match name.parse::<Status>() {
        Ok(status) => Ok(Filter { status: Some(status), ..any }),
        Err(_) if name == "open" => Ok(Filter { open: true, ..any }),
        Err(_) if state.is_some() => Ok(Filter { state, ..any }),
        Err(_) => Err(format!("`{text}` is not a status; use one of {}, open", listed(JobState::ALL))),
    }
}

/// Jobs outlive their plan's file and their directory, so a path that is gone is no mistake.
fn real_path(path: &Path) -> PathBuf {
    let in_real_parent =
        || Some(dunce::canonicalize(Path::new(".").join(path).parent()?).ok()?.join(path.file_name()?));
    let real = dunce::canonicalize(path).ok().or_else(in_real_parent);
    real.or_else(|| std::path::absolute(path).ok()).unwrap_or_else(|| path.to_owned())
}
