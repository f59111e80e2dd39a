//! Seeded properties of a night's work: any graph of jobs, with reviews, one branch, a user who commits to it, and a
//! merge queue that may die at any step.

#![allow(clippy::unwrap_used, reason = "a failed step should fail its test")]

use std::{
    collections::{BTreeMap, BTreeSet},
    convert::Infallible,
    time::Duration,
};

use laneway_core::{
    Authority, Failure, FailureKind, Job, JobId, Status, Timestamp,
    base::limits,
    job::{Executor, JobInput, JobSpec, LandingAction, State},
    model::*,
    rules::{Admission, after},
};
use proptest::{prelude::*, test_runner::RngSeed};

const NOW: Timestamp = Timestamp(0);
const REPAIRS: u32 = 1;

/// One thing that happens to a job, or to the branch.
#[derive(Debug, Clone, Copy)]
enum Move {
    /// The job takes its next step, which goes well or badly.
    Step {
        goes_well: bool,
    },
    /// The merge queue takes its next step with the job, and dies before the lane has heard of it.
    Crash,
    Cancel,
    FollowUp,
    UserCommits,
    UserChecksOut,
}

#[derive(Default)]
struct Night {
    jobs: BTreeMap<JobId, Job>,
    /// The branch's commits, oldest first. A job's is named `<job> on <parent>`.
    branch: Vec<String>,
    is_checked_out: bool,
    /// The commits whose files have passed their checks, and those whose work was approved.
    checked: BTreeSet<String>,
    approved: BTreeSet<(JobId, u32)>,
    user_commits: usize,
}

impl Night {
    fn tip(&self) -> BranchTip {
        let commit = self.branch.last().map_or("start".into(), |_| format!("tip {}", self.branch.len()));
        let (root, subdir, git_dir, common_dir, taken_at) = Default::default();
        let base =
            Snapshot { root, subdir, git_dir, common_dir, commit, taken_at, branch: Some("night".into()) };
        BranchTip {
            base,
            exists: !self.branch.is_empty(),
            checked_out_in: self.is_checked_out.then(|| "/".into()),
        }
    }

    fn submit(&mut self, after: Vec<JobId>, is_reviewed: bool, parent: Option<JobId>) {
        let id = JobId(self.jobs.len() as u64 + 1);
        let spec = JobSpec {
            grants: Default::default(),
            lane: "lane".parse().unwrap(),
            executor: Executor::Product("product".parse().unwrap()),
            request: id.to_string(),
            owner: None,
            notify: false,
            outside_workspace: false,
            environment_id: String::new(),
            tuning: ModelOptions::default(),
            overrides: ModelOptions::default(),
            options: Default::default(),
            new_session: false,
            foreground: false,
            timeout: None,
        };
        let reviewer = Reviewer {
            lane: spec.lane.clone(),
            product: spec.executor.name(),
            role: None,
            tuning: ModelOptions::default(),
            lane_directory: "/".into(),
            environment_id: String::new(),
        };
        let input = JobInput {
            authority: Authority::Workspace,
            check_plan: Some(CheckPlan { repairs: REPAIRS, ..CheckPlan::default() }.into()),
            reviewer: is_reviewed.then(|| reviewer.into()),
            after,
            parent,
            ..JobInput::default()
        };
        let (mut admission, user) =
            (Admission::of(spec, input), Identity { name: "u".into(), email: "u@".into() });
        let onto = Onto {
            branch: "night".into(),
            start: "start".into(),
            existed: false,
            author: user.clone(),
            committer: user,
        };
        admission.land_on(onto, self.tip().base).unwrap();
        self.jobs.insert(id, admission.job(id, "/lane/jobs/job".into(), NOW));
    }

    fn make(&mut self, id: JobId, step: Move) {
        let mut job = self.jobs[&id].clone();
        match step {
            Move::Step { goes_well } => self.step(&mut job, goes_well),
            Move::Crash => drop(job.is_landing().then(|| self.land(&job, true))),
            Move::Cancel => job.cancel(NOW),
            Move::FollowUp if job.has_ended() && !job.has_succeeded() && self.successors(id).is_empty() => {
                self.submit(job.awaited_jobs().to_vec(), job.input().reviewer.is_some(), Some(id));
            }
            Move::FollowUp => {}
            Move::UserCommits => {
                self.user_commits += 1;
                self.branch.push("the user's".into());
            }
            Move::UserChecksOut => self.is_checked_out = !self.is_checked_out,
        }
        // What is stored is all that a restart has.
        self.jobs.insert(id, rmp_serde::from_slice(&rmp_serde::to_vec_named(&job).unwrap()).unwrap());
    }

    fn step(&mut self, job: &mut Job, goes_well: bool) {
        match *job.state() {
            State::AwaitsJob { .. } => {
                let find = |id| Ok::<_, Infallible>(self.jobs.get(&id).cloned());
                job.take_standing(
                    after::standing(job.awaited_jobs()[0], find, |id| Ok(self.successors(id))).unwrap(),
                );
            }
            State::Queued => {
                for earlier in &job.input().after {
                    assert!(self.has_landed(*earlier), "{} starts before {earlier} has landed", job.id);
                }
                if job.input().has_late_base {
                    job.take_late_base(self.tip().base);
                }
                job.start(Some("thread".into()), false, NOW);
            }
            State::Running | State::Canceling => {
                let ending = if goes_well || !job.run().attempts.is_multiple_of(3) {
                    Ending::Answered
                } else {
                    Ending::Failed(Failure::new(FailureKind::Error, "scripted"))
                };
                let summary = AttemptSummary { progress: Progress::Underway, ..AttemptSummary::default() };
                let (evidence, capture) = (self.check(job, goes_well), Some(recording().capture));
                let end = AttemptEnd { evidence, capture, ..AttemptEnd::bare(ending, summary) };
                job.finish_attempt(&end, Duration::ZERO, NOW);
            }
            State::ReviewDue => job.begin_review(Ok(JobId(0)), NOW),
            State::InReview { .. } => {
                let mut review =
                    job.review_job(job.input().reviewer.as_ref().unwrap(), JobId(0), "/".into(), NOW);
                review.start(None, false, NOW);
                let end = AttemptEnd::bare(Ending::Answered, AttemptSummary::default());
                review.finish_attempt(&end, Duration::ZERO, NOW);
                self.approved.extend(goes_well.then_some((job.id, job.run().attempts)));
                job.take_review(
                    Some(&review),
                    if goes_well { "VERDICT: approve" } else { "VERDICT: changes" },
                    NOW,
                );
            }
            State::Landing | State::CannotLand => job.take_landing_step(self.land(job, goes_well), NOW),
            _ => {}
        }
    }

    /// Does what the merge queue would do next for `job`.
    fn land(&mut self, job: &Job, goes_well: bool) -> LandingStep {
        let tip = self.tip();
        match job.next_landing_action(&tip, tip.base.commit == job.worktree().unwrap().base.commit) {
            Err(error) => LandingStep::Blocked(Failure::new(FailureKind::CannotLand, error.to_string())),
            Ok(LandingAction::DropMove) => LandingStep::NotMoved,
            Ok(LandingAction::LandNothing) => LandingStep::Landed(None),
            Ok(LandingAction::Rebase) => {
                let conflicts = Vec::from_iter((!goes_well).then(|| "file".to_owned()));
                let work = RebasedWork { commit: String::new(), conflicts };
                LandingStep::Rebased { base: tip.base, work, recording: recording() }
            }
            Ok(LandingAction::Check) => {
                LandingStep::Checked { evidence: self.check(job, goes_well), recording: None }
            }
            Ok(LandingAction::Commit(_)) => {
                LandingStep::Moving(tip.move_to(format!("{} on {}", job.id, tip.base.commit)))
            }
            Ok(LandingAction::Move(pending)) if self.branch.contains(&pending.to) => {
                LandingStep::Landed(Some(pending.to))
            }
            Ok(LandingAction::Move(pending)) if tip.move_to(pending.to.clone()) != pending => {
                LandingStep::NotMoved
            }
            Ok(LandingAction::Move(pending)) => {
                assert!(!self.is_checked_out, "a branch that is checked out was moved");
                assert!(self.checked.contains(&pending.to), "{} was not checked as it stands", pending.to);
                let is_approved = self.approved.contains(&(job.id, job.run().attempts));
                assert!(
                    is_approved || job.input().reviewer.is_none(),
                    "{} was not approved as it is",
                    job.id
                );
                self.branch.push(pending.to.clone());
                LandingStep::Landed(Some(pending.to))
            }
        }
    }

    fn check(&mut self, job: &Job, passes: bool) -> Vec<Evidence> {
        let files = format!("{} on {}", job.id, job.worktree().unwrap().base.commit);
        _ = if passes { self.checked.insert(files) } else { self.checked.remove(&files) };
        vec![Evidence::new("check", passes, "", "")]
    }

    fn successors(&self, id: JobId) -> Vec<JobId> {
        self.jobs.values().filter(|job| job.input().parent == Some(id)).map(|job| job.id).collect()
    }

    fn commits_of(&self, id: JobId) -> usize {
        self.branch.iter().filter(|commit| commit.starts_with(&format!("{id} on"))).count()
    }

    /// Whether the branch has the work of the job, or of one that follows it up.
    fn has_landed(&self, id: JobId) -> bool {
        self.commits_of(id) > 0 || self.successors(id).into_iter().any(|next| self.has_landed(next))
    }

    /// Lets every step go well, until nothing changes.
    fn settle(&mut self) {
        self.is_checked_out = false;
        loop {
            let before = self.jobs.clone();
            before.keys().for_each(|id| self.make(*id, Move::Step { goes_well: true }));
            if self.jobs == before {
                return;
            }
        }
    }
}

fn recording() -> RecordedDiff {
    let capture = CapturedFiles { summary: "1 file changed".into(), ..CapturedFiles::empty("work".into()) };
    RecordedDiff { capture, diff: String::new() }
}

fn any_move() -> impl Strategy<Value = Move> {
    prop_oneof![
        40 => Just(Move::Step { goes_well: true }),
        10 => Just(Move::Step { goes_well: false }),
        8 => Just(Move::Crash),
        1 => Just(Move::Cancel),
        2 => Just(Move::FollowUp),
        2 => Just(Move::UserCommits),
        1 => Just(Move::UserChecksOut),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn each_task_lands_once_in_order_and_checked_and_a_failure_holds_up_only_what_is_after_it(
        tasks in prop::collection::vec((any::<u8>(), any::<u8>(), any::<bool>()), 1..8),
        moves in prop::collection::vec((any::<prop::sample::Index>(), any_move()), 0..250),
    ) {
        let mut night = Night::default();
        for (count, (first, second, is_reviewed)) in tasks.iter().enumerate() {
            let after = (0..count).filter(|earlier| (first & second) >> earlier & 1 == 1);
            night.submit(after.map(|earlier| JobId(earlier as u64 + 1)).collect(), *is_reviewed, None);
        }
        for (job, step) in moves {
            night.make(JobId(job.index(night.jobs.len()) as u64 + 1), step);
        }
        night.settle();

        prop_assert_eq!(night.branch.iter().filter(|commit| *commit == "the user's").count(), night.user_commits);
        let most_attempts = (1 + REPAIRS) * (1 + limits::REVIEW_ROUNDS + limits::LANDING_REWORKS);
        for job in night.jobs.values() {
            prop_assert_eq!(night.commits_of(job.id), usize::from(job.has_succeeded()), "{:?}", job);
            prop_assert_eq!(job.output().landed.is_some(), job.has_succeeded());
            prop_assert!(job.run().attempts <= most_attempts);
            if !job.has_ended() {
                prop_assert!(job.status() == Status::Queued && job.needs_person());
                prop_assert!(job.input().after.iter().any(|earlier| !night.has_landed(*earlier)));
            }
        }

        // Following up whatever failed lets all the rest go on.
        while let Some(id) = night.jobs.values().find(|job| job.has_ended() && !night.has_landed(job.id) && night.successors(job.id).is_empty()).map(|job| job.id) {
            night.make(id, Move::FollowUp);
            night.settle();
        }
        prop_assert!(night.jobs.keys().all(|id| night.has_landed(*id)));
        prop_assert_eq!(night.branch.len(), tasks.len() + night.user_commits);
    }
}
