//! A lane's queue and its jobs' lives, under any order of events. The seed is fixed, so a failure repeats.

#![allow(clippy::unwrap_used, reason = "a failed step should fail its test")]

mod credits;

use std::{collections::BTreeMap, convert::Infallible, time::Duration};

use laneway_core::{
    Failure, FailureKind, Job, JobId, Status, Timestamp,
    job::{
        Executor, FinalStatus, JobInput, JobSpec, StartConditions, State,
        lifecycle::{
            CRASH_RETRIES, MAX_RETRY_RENEWALS, OUTAGE_RETRIES, QUOTA_RETRIES, REAL_WORK_TIME,
            REAL_WORK_TOKENS,
        },
    },
    model::{
        AttemptEnd, AttemptSummary, CheckName, CheckPlan, Consent, Credits, Ending, Evidence, ModelOptions,
        Progress, QuotaReading, Stall, Usage, Verdict, Window,
    },
    rules::{ChangedJob, Queue, Thread},
};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};

const HOUR: Duration = Duration::from_hours(1);
const REPAIRS: u32 = 2;

#[derive(Debug, Clone)]
enum Step {
    Submit { outside: bool },
    Cancel(u64),
    Approve(u64, Consent),
    Read { percent: f64, credits: bool },
    LoseSecret(bool),
    Sleep(Duration),
    End { ending: Ending, work: Work, names_thread: bool, passes: bool },
    NeverBegun,
    Restart,
}

/// What an attempt did before it ended.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Work {
    Unsent,
    /// It waited long for a model that never answered.
    Unanswered,
    TinyStep,
    MuchWritten,
    LongCommand,
}

impl Work {
    fn is_real(self) -> bool {
        matches!(self, Self::MuchWritten | Self::LongCommand)
    }

    fn report(self, thread: Option<String>) -> AttemptSummary {
        let (progress, output_tokens, worked) = match self {
            Self::Unsent => (Progress::Unsent, 0, Duration::ZERO),
            Self::Unanswered => (Progress::Sent, 0, HOUR),
            Self::TinyStep => (Progress::Underway, REAL_WORK_TOKENS - 1, REAL_WORK_TIME / 2),
            Self::MuchWritten => (Progress::Underway, REAL_WORK_TOKENS, Duration::ZERO),
            Self::LongCommand => (Progress::Underway, 0, REAL_WORK_TIME),
        };
        AttemptSummary {
            progress,
            worked,
            thread,
            usage: Usage { output_tokens, ..Usage::default() },
            ..AttemptSummary::default()
        }
    }
}

fn work() -> impl Strategy<Value = Work> {
    select(vec![Work::Unsent, Work::Unanswered, Work::TinyStep, Work::MuchWritten, Work::LongCommand])
}

fn step() -> impl Strategy<Value = Step> {
    use FailureKind::*;
    let kinds = [
        NeedsLogin,
        Billing,
        Quota,
        RateLimit,
        Server,
        Timeout,
        Interrupted,
        ThreadLost,
        ThreadLocked,
        Config,
    ];
    let ending = prop_oneof![
        2 => select(vec![Ending::Answered, Ending::QuotaStop]),
        5 => select(kinds.to_vec()).prop_map(|kind| Ending::Failed(Failure::new(kind, "scripted"))),
    ];
    let consent = select(vec![Consent::Directory, Consent::Quota, Consent::Credits]);
    prop_oneof![
        3 => prop::bool::weighted(0.2).prop_map(|outside| Step::Submit { outside }),
        1 => (1..12u64).prop_map(Step::Cancel),
        3 => (1..12u64, consent).prop_map(|(job, consent)| Step::Approve(job, consent)),
        1 => (select(vec![10.0, 95.0, 100.0]), any::<bool>()).prop_map(|(percent, credits)| Step::Read { percent, credits }),
        1 => prop::bool::weighted(0.3).prop_map(Step::LoseSecret),
        4 => select(vec![Duration::from_secs(30), HOUR]).prop_map(Step::Sleep),
        8 => (ending, work(), any::<(bool, bool)>()).prop_map(|(ending, work, (names_thread, passes))| Step::End { ending, work, names_thread, passes }),
        1 => Just(Step::NeverBegun),
        1 => Just(Step::Restart),
    ]
}

/// What a Lane actor does, with a map for its store.
#[derive(Default)]
struct World {
    queue: Queue,
    stored: BTreeMap<JobId, Job>,
    thread: Thread,
    conditions: StartConditions,
    now: Timestamp,
    /// The yeses that were really given.
    consents: Vec<(JobId, Consent)>,
    final_notices: BTreeMap<JobId, usize>,
}

impl World {
    fn take(&mut self, step: Step) {
        let (now, running) = (self.now, self.queue.running().map(|job| job.id));
        if matches!(step, Step::Read { .. } | Step::LoseSecret(_) | Step::End { .. }) {
            self.queue.recheck_parked();
        }
        match (step, running) {
            (Step::Submit { outside }, _) => {
                self.queue.push(job(JobId(self.stored.len() as u64 + 1), outside, now))
            }
            (Step::Cancel(id), _) => drop(self.queue.edit(JobId(id), |job| job.cancel(now))),
            (Step::Approve(id, consent), _) => {
                self.consents.extend(
                    self.queue
                        .edit(JobId(id), |job| job.approve(&[consent], now))
                        .map(|()| (JobId(id), consent)),
                );
            }
            (Step::Read { percent, credits }, _) => {
                let windows = vec![Window {
                    minutes: 300,
                    used_percent: percent,
                    resets_at: Some(now + HOUR),
                    ..Window::default()
                }];
                self.conditions.reading = Some(QuotaReading {
                    at: now,
                    windows,
                    credits: Credits { available: credits, ..Credits::default() },
                    ..QuotaReading::default()
                });
            }
            (Step::LoseSecret(is_lost), _) => self.conditions.missing_secret = is_lost.then(|| "KEY".into()),
            (Step::Sleep(time), _) => self.now = now + time,
            (Step::End { ending, work, names_thread, passes }, Some(id)) => {
                if let Ending::Failed(failure) = &ending {
                    self.conditions.stall = failure.kind.stalls_product().then(|| {
                        let mut stall = Stall::lasting(failure.clone());
                        stall.until = Some(now + HOUR);
                        stall
                    });
                }
                let known = self.queue.get(id).unwrap().run().thread.clone();
                let thread = names_thread.then(|| known.unwrap_or(format!("thread of {id}")));
                let mut end = AttemptEnd::bare(ending, work.report(thread));
                if end.ending == Ending::Answered {
                    let (name, outcome, output) = Default::default();
                    end.evidence.push(Evidence {
                        name: CheckName::Named(name),
                        passed: passes,
                        outcome,
                        output,
                        remedy: None,
                    });
                }
                self.thread.absorb(self.queue.get(id).unwrap(), &end);
                self.queue.edit(id, |job| job.finish_attempt(&end, Duration::from_secs(5), now));
            }
            (Step::NeverBegun, Some(id)) => drop(self.queue.edit(id, |job| job.unstart(now))),
            (Step::Restart, _) => {
                self.queue =
                    Queue::restore(self.stored.values().filter(|job| !job.has_ended()).cloned().collect())
            }
            (Step::End { .. } | Step::NeverBegun, None) => {}
        }
        self.dispatch();
        self.commit();
    }

    fn dispatch(&mut self) {
        let (conditions, now) = (&self.conditions, self.now);
        let Ok(next) = self.queue.next(now, |job| Ok::<_, Infallible>(job.pass_gate(conditions, now)));
        let Some(id) = next.start else {
            let is_stuck = self.queue.running().is_none() && next.wake_at.is_none();
            assert!(
                !is_stuck || self.queue.iter().all(|job| job.has_ended() || job.needs_person()),
                "a job was forgotten"
            );
            return;
        };
        let job = self.queue.get(id).unwrap();
        let is_allowed = |consent| self.consents.contains(&(id, consent));
        let used = conditions
            .reading
            .as_ref()
            .filter(|reading| now < reading.at + HOUR)
            .map(|reading| reading.windows[0].used_percent);
        assert!(used < Some(90.0) || is_allowed(Consent::Quota), "it started past the threshold");
        let has_credits = conditions.reading.as_ref().is_some_and(|reading| reading.credits.available);
        let may_pass =
            if has_credits { is_allowed(Consent::Credits) } else { job.run().quota_override_at.is_some() };
        assert!(used < Some(100.0) || may_pass, "it started on a spent plan");
        assert!(
            !job.spec().outside_workspace || is_allowed(Consent::Directory),
            "it started outside its workspace"
        );
        assert!(conditions.missing_secret.is_none());
        assert!(
            self.queue.iter().all(|other| other.id >= id || other.has_ended() || other.needs_person()),
            "it overtook"
        );

        let session = self.thread.plan_for(job, None).thread;
        assert!(
            job.run().progress < Progress::Underway
                || job.verdict() == Verdict::Refuted
                || (session.is_some() && session == job.run().thread),
            "a blind rerun"
        );
        self.queue.edit(id, |job| job.start(session, false, now));
    }

    fn commit(&mut self) {
        for ChangedJob { was, job, announce, .. } in self.queue.take_changes() {
            let before = self.stored.get(&job.id);
            assert_eq!(was, before.map(Job::status), "an index would go stale");
            assert!(before.is_none_or(|before| !before.has_ended()), "an ended job changed");
            if before.is_some_and(|before| *before.state() == State::Canceling) {
                assert!(matches!(
                    job.state(),
                    State::Canceling | State::Ended(FinalStatus::Canceled | FinalStatus::Completed)
                ));
            }
            let retries = job.run().retries;
            assert!(
                retries.crashes <= CRASH_RETRIES
                    && retries.outages <= OUTAGE_RETRIES
                    && retries.quota_waits <= QUOTA_RETRIES
                    && retries.repairs <= REPAIRS
                    && retries.renewals <= MAX_RETRY_RENEWALS
            );
            if job.status() == Status::Completed {
                let was_canceling = before.is_some_and(|before| *before.state() == State::Canceling);
                assert!(
                    job.verdict() == Verdict::Verified || retries.repairs == REPAIRS || was_canceling,
                    "it gave up early"
                );
            }
            *self.final_notices.entry(job.id).or_default() += usize::from(announce && job.has_ended());
            self.stored.insert(job.id, job);
        }
        assert!(
            self.queue.iter().all(|job| self.stored[&job.id].state() == job.state()),
            "a change was not committed"
        );
        assert!(self.stored.values().filter(|job| job.running().is_some()).count() <= 1);
    }
}

fn job(id: JobId, outside_workspace: bool, now: Timestamp) -> Job {
    let spec = JobSpec {
        grants: Default::default(),
        lane: "lane".parse().unwrap(),
        executor: Executor::Product("product".parse().unwrap()),
        request: id.to_string(),
        owner: Some("session".into()),
        notify: true,
        outside_workspace,
        environment_id: String::new(),
        tuning: ModelOptions::default(),
        overrides: ModelOptions::default(),
        options: Default::default(),
        new_session: false,
        foreground: false,
        timeout: None,
    };
    let plan = CheckPlan { repairs: REPAIRS, ..CheckPlan::default() };
    let input = JobInput {
        created_at: now,
        cwd: "/cwd".into(),
        dir: "/dir".into(),
        check_plan: Some(plan.into()),
        ..JobInput::default()
    };
    Job::new(id, spec, input, None)
}

/// Has one job's attempts end with these faults. Gives the seconds that it pauses after each, until it gives up.
fn pauses(faults: impl IntoIterator<Item = (FailureKind, Work)>) -> Vec<u64> {
    let now = Timestamp::default();
    let mut job = job(JobId(1), false, now);
    let pause = |(kind, work): (FailureKind, Work)| {
        job.start(None, false, now);
        let end = AttemptEnd::bare(
            Ending::Failed(Failure::new(kind, "scripted")),
            work.report(Some("thread".into())),
        );
        job.finish_attempt(&end, Duration::from_secs(5), now);
        match job.state() {
            State::Waiting(until) => Some(until.since(now).as_secs()),
            State::Queued => Some(0),
            _ => None,
        }
    };
    faults.into_iter().map_while(pause).collect()
}

#[test]
fn real_work_starts_the_pauses_afresh_and_tiny_steps_do_not() {
    let outages = |works: &[Work]| pauses(works.iter().map(|work| (FailureKind::Server, *work)));
    let (tiny, real) = (Work::TinyStep, Work::MuchWritten);
    assert_eq!(outages(&[tiny; 9]), [5, 20, 80]);
    assert_eq!(outages(&[tiny, tiny, tiny, real, tiny, tiny, tiny, tiny]), [5, 20, 80, 5, 20, 80]);
    assert_eq!(outages(&[real; 1000]).len(), (MAX_RETRY_RENEWALS + OUTAGE_RETRIES) as usize);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_job_keeps_the_rules_and_ends_with_one_notice(steps in prop::collection::vec(step(), 0..120)) {
        let mut world = World::default();
        world.conditions.hold_at_percent = Some(90.0);
        steps.into_iter().for_each(|step| world.take(step));

        // Once nothing is in the way any more, everything finishes.
        world.take(Step::LoseSecret(false));
        for id in 1..=world.stored.len() as u64 {
            world.take(Step::Approve(id, Consent::Directory));
        }
        for _ in 0..world.stored.len() {
            world.take(Step::Sleep(HOUR));
            world.take(Step::End { ending: Ending::Answered, work: Work::TinyStep, names_thread: true, passes: true });
        }
        prop_assert!(world.queue.is_empty() && world.stored.values().all(Job::has_ended));
        prop_assert!(world.final_notices.values().all(|count| *count == 1));
    }

    #[test]
    fn a_job_gives_up_exactly_when_one_kind_of_fault_has_lasted(
        faults in prop::collection::vec((select(vec![FailureKind::Server, FailureKind::Interrupted]), work()), 0..=MAX_RETRY_RENEWALS as usize),
    ) {
        let has_lasted = |index: &usize| {
            let kind = faults[*index].0;
            let since = faults[..=*index].iter().rposition(|(_, work)| work.is_real()).unwrap_or(0);
            let count = faults[since..=*index].iter().filter(|(other, _)| *other == kind).count();
            count > if kind == FailureKind::Server { OUTAGE_RETRIES } else { CRASH_RETRIES } as usize
        };
        let retried = (0..faults.len()).find(has_lasted).unwrap_or(faults.len());
        prop_assert_eq!(pauses(faults).len(), retried);
    }
}
