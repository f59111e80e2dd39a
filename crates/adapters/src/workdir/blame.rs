//! Decides whether it is a job's own work that keeps a check from running, as when it has deleted the test script.

use laneway_core::{
    Error,
    base::text::has_word,
    model::check::{Check, obstacle::Obstacle, trace::Trace},
};

use super::{command_env::CommandEnv, git::Git, in_place::InPlace, shell::Run, try_checks, worktree::Survey};

/// Where a job's work is read from.
enum Work<'a> {
    Worktree(&'a Survey<'a>),
    InPlace(Box<InPlace<'a>>),
}

/// The first of `obstacles` that the work has not brought about. In doubt it has not, since a refutation must be true.
pub(super) async fn not_the_works(
    place: &CommandEnv<'_>,
    survey: Option<&Survey<'_>>,
    check: &Check,
    obstacles: &[Obstacle],
) -> Option<Obstacle> {
    let first = obstacles.first()?;
    let find = async {
        let work = match survey {
            Some(survey) => Work::Worktree(survey),
            None if place.workdir_spec.records_in_place => Work::InPlace(InPlace::open(place).await?.into()),
            None => return Ok(Some(first)),
        };
        work.first_not_caused(place, check, obstacles).await
    };
    find.await.unwrap_or(Some(first)).cloned()
}

impl Work<'_> {
    async fn first_not_caused<'o>(
        &self,
        place: &CommandEnv<'_>,
        check: &Check,
        obstacles: &'o [Obstacle],
    ) -> Result<Option<&'o Obstacle>, Error> {
        let (diff, git) = match self {
            Self::Worktree(survey) => (survey.describe().await?.diff, survey.git()),
            Self::InPlace(in_place) => (in_place.record().await?.0.diff, in_place.git()),
        };
        let mut traces: Vec<_> = obstacles.iter().map(|it| (it, Trace::of(it, &diff))).collect();
        traces.retain(|(_, trace)| *trace != Trace::Misplaces);
        let untraced = traces.iter().find(|(_, trace)| *trace == Trace::None);
        if untraced.is_some() || traces.is_empty() {
            return Ok(untraced.map(|(obstacle, _)| *obstacle));
        }
        let Some(on_base) = self.run_on_base(place, check).await?.filter(|run| !run.evidence.passed) else {
            return Ok(None);
        };
        for (obstacle, trace) in traces {
            let is_old = match trace {
                _ if on_base.obstacles.iter().any(|other| other.is_like(obstacle)) => true,
                // Without the work, the check may have failed before it got as far.
                Trace::Mentions(added) => was_needed(git, check, obstacle, added).await?,
                _ => false,
            };
            if is_old {
                return Ok(Some(obstacle));
            }
        }
        Ok(None)
    }

    async fn run_on_base(&self, place: &CommandEnv<'_>, check: &Check) -> Result<Option<Run>, Error> {
        let base = match self {
            Self::Worktree(survey) => survey.base().clone(),
            Self::InPlace(in_place) => in_place.base().await?,
        };
        let checks = std::slice::from_ref(check);
        Ok(try_checks::run(place.home, place.workdir_spec, base, checks, &mut drop).await?.pop())
    }
}

/// Whether anything but the `added` lines of the work speaks of `obstacle`.
async fn was_needed(git: &Git, check: &Check, obstacle: &Obstacle, added: usize) -> Result<bool, Error> {
    let name = obstacle.subject().unwrap_or_default();
    let search =
        git.command(["grep", "--count", "-h", "-I", "--word-regexp", "--fixed-strings", "-e", &name]);
    let counts = git.run(search, &[], usize::MAX).await?.bytes;
    let lines: usize = String::from_utf8_lossy(&counts).lines().flat_map(str::parse::<usize>).sum();
    Ok(lines > added || has_word(&check.command, &name))
}
