//! Decides whether it is a job's own work that keeps a check from running, as when it has deleted the test script.

use laneway_core::{
    Error, Result,
    base::text::has_word,
    model::{
        Check,
        check::{diff_involvement::DiffInvolvement, obstacle::Obstacle},
    },
};

use super::{git::Git, in_place::InPlace, job_workdir::JobWorkdir, worktree::WorktreeScan};

/// Where a job's work is read from.
enum ChangeSource<'a> {
    Worktree(&'a WorktreeScan<'a>),
    InPlace(Box<InPlace<'a>>),
}

/// The first of `obstacles` that the work has not brought about. In doubt it has not, since a refutation must be true.
pub(super) async fn first_not_caused_by_work(
    workdir: &JobWorkdir<'_>,
    scan: Option<&WorktreeScan<'_>>,
    check: &Check,
    obstacles: &[Obstacle],
) -> Option<Obstacle> {
    let first = obstacles.first()?;
    let find = async {
        let work = match scan {
            Some(scan) => ChangeSource::Worktree(scan),
            None if workdir.spec.records_in_place => {
                ChangeSource::InPlace(InPlace::open(workdir).await?.into())
            }
            None => return Ok(Some(first)),
        };
        let (diff, git) = match &work {
            ChangeSource::Worktree(scan) => (scan.describe().await?.diff, &scan.git),
            ChangeSource::InPlace(in_place) => (in_place.record().await?.0.diff, &in_place.git),
        };
        let mut traces: Vec<_> = obstacles.iter().map(|it| (it, DiffInvolvement::of(it, &diff))).collect();
        traces.retain(|(_, trace)| *trace != DiffInvolvement::AddsModuleElsewhere);
        let untraced = traces.iter().find(|(_, trace)| *trace == DiffInvolvement::None);
        if untraced.is_some() || traces.is_empty() {
            return Ok(untraced.map(|(obstacle, _)| *obstacle));
        }
        let base = match &work {
            ChangeSource::Worktree(scan) => scan.worktree.base.clone(),
            ChangeSource::InPlace(in_place) => in_place.export_base().await?,
        };
        let mut on_base = workdir.try_checks(base, std::slice::from_ref(check), &mut drop).await?;
        let Some(on_base) = on_base.pop().filter(|run| !run.evidence.passed) else { return Ok(None) };
        for (obstacle, trace) in traces {
            let is_old = match trace {
                _ if on_base.obstacles.iter().any(|other| other.is_like(obstacle)) => true,
                // Without the work, the check may have failed before it got as far.
                DiffInvolvement::Mentions(added) => is_named_elsewhere(git, check, obstacle, added).await?,
                _ => false,
            };
            if is_old {
                return Ok(Some(obstacle));
            }
        }
        Ok::<_, Error>(None)
    };
    find.await.unwrap_or(Some(first)).cloned()
}

/// Whether anything but the `added` lines of the work speaks of `obstacle`.
async fn is_named_elsewhere(git: &Git, check: &Check, obstacle: &Obstacle, added: usize) -> Result<bool> {
    let name = obstacle.subject().unwrap_or_default();
    let search = ["grep", "--count", "-h", "-I", "--word-regexp", "--fixed-strings", "-e", &name];
    let counts = git.ask(search).await?.bytes;
    let lines: usize = String::from_utf8_lossy(&counts).lines().flat_map(str::parse::<usize>).sum();
    Ok(lines > added || has_word(&check.command, &name))
}
