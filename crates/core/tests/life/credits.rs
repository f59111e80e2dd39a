//! The gate against a vendor that bills: two accounts, two models, sparse and late readings, and a clock that jumps.

use std::time::Duration;

use laneway_core::{
    Event, Job, JobId, Timestamp,
    job::{Readiness, StartConditions},
    model::{
        Account, AttemptEnd, AttemptSummary, Consent, Credits, Ending, ModelBilling, QuotaDecision,
        QuotaReading, Window,
    },
};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};

const MODELS: [&str; 2] = ["claude-opus-5", "claude-haiku-5"];
const MINUTE: Duration = Duration::from_mins(1);
/// The windows of a plan: each one's length, and the models that it covers.
const WINDOWS: [(u64, Option<&str>); 3] = [(300, None), (10_080, None), (10_080, Some("opus"))];

#[derive(Debug, Clone)]
enum Step {
    /// Use outside Laneway, an upgrade, or a change of terms.
    Change {
        account: usize,
        plan: Plan,
    },
    /// Some other worker reads these parts of the plan. Its news is `is_late`, or else comes at once.
    Read {
        account: usize,
        parts: [bool; 5],
        is_late: bool,
    },
    Deliver(usize),
    Sleep(u32),
    /// The clock is set to be this many minutes fast.
    Jump(i64),
    SignIn(usize),
    Approve(Consent),
    NewJob(usize),
    /// The job is tried. The plan may be read before its prompt, and may change before each request.
    Attempt {
        can_read: bool,
        changes: Vec<Option<Plan>>,
    },
}

/// What is true of an account.
#[derive(Debug, Clone, Copy, Default)]
struct Plan {
    used: [f64; 3],
    has_credits: bool,
    is_opus_charged: bool,
}

impl Plan {
    fn is_spent_for(&self, model: usize) -> bool {
        self.used[..if model == 0 { 3 } else { 2 }].contains(&100.0)
    }

    fn bills(&self, model: usize) -> bool {
        (self.has_credits && self.is_spent_for(model)) || (self.is_opus_charged && model == 0)
    }
}

/// A reading on its way to the supervisor.
struct News {
    account: usize,
    reading: QuotaReading,
    truth: (Plan, [bool; 5], u64),
}

#[derive(Default)]
struct Book {
    plan: Plan,
    known: Option<QuotaReading>,
    /// The truly newest word on each part that has been delivered, and its place in time.
    told: Plan,
    told_at: [u64; 5],
    /// Whether a jump of the clock has made the order of its readings unknowable.
    is_in_doubt: bool,
    was_ever_high: bool,
}

struct World {
    books: [Book; 2],
    late: Vec<News>,
    true_time: Timestamp,
    minutes_fast: i64,
    has_jumped: bool,
    serial: u64,
    job: Job,
    model: usize,
    account: usize,
    /// The account that a person has allowed this job to spend the credits of.
    allowed: Option<usize>,
}

impl World {
    const START: Timestamp = Timestamp(1_800_000_000_000);

    fn new() -> Self {
        let (books, late) = Default::default();
        let job = super::job(JobId(1), false, Self::START);
        Self {
            books,
            late,
            true_time: Self::START,
            minutes_fast: 0,
            has_jumped: false,
            serial: 0,
            job,
            model: 0,
            account: 0,
            allowed: None,
        }
    }

    fn now(&self) -> Timestamp {
        Timestamp(self.true_time.0.saturating_add_signed(self.minutes_fast * 60_000))
    }

    fn take(&mut self, step: Step) {
        self.true_time = self.true_time + Duration::from_secs(1);
        match step {
            Step::Change { account, plan } => self.change(account, plan),
            Step::Read { account, parts, is_late: true } => {
                let news = self.read(account, parts);
                self.late.push(news);
            }
            Step::Read { account, parts, .. } => {
                let news = self.read(account, parts);
                self.deliver(news);
            }
            Step::Deliver(index) if !self.late.is_empty() => {
                let news = self.late.remove(index % self.late.len());
                self.books[news.account].is_in_doubt |= self.has_jumped;
                self.deliver(news);
            }
            Step::Deliver(_) => {}
            Step::Sleep(minutes) => self.true_time = self.true_time + MINUTE * minutes,
            Step::Jump(minutes) => (self.minutes_fast, self.has_jumped) = (minutes, true),
            Step::SignIn(account) => self.account = account,
            Step::Approve(consent) => {
                self.pass_gate();
                self.job.approve(&[consent], self.now());
                self.allowed = (consent == Consent::Credits).then_some(self.account).or(self.allowed);
            }
            Step::NewJob(model) => {
                (self.job, self.model, self.allowed) = (super::job(JobId(1), false, self.now()), model, None);
            }
            Step::Attempt { can_read, changes } => self.attempt(can_read, &changes),
        }
    }

    fn change(&mut self, account: usize, plan: Plan) {
        let book = &mut self.books[account];
        book.plan = plan;
        book.was_ever_high |= plan.is_opus_charged || plan.used.iter().any(|used| *used >= 90.0);
    }

    /// The vendor's windows reset by its own clock, after the longest run.
    fn read(&mut self, account: usize, parts: [bool; 5]) -> News {
        let (plan, mut reading) = (self.books[account].plan, QuotaReading::empty(self.now()));
        for (part, (minutes, model)) in WINDOWS.into_iter().enumerate().filter(|(part, _)| parts[*part]) {
            let (resets_at, model) = (Some(Self::START + MINUTE * 290), model.map(str::to_owned));
            reading.windows.push(Window {
                minutes,
                used_percent: plan.used[part],
                resets_at,
                model,
                read_at: None,
            });
        }
        if parts[3] {
            reading.credits = Credits { available: plan.has_credits, ..Credits::default() };
        }
        if parts[4] {
            reading.charges.push(ModelBilling {
                model: MODELS[0].into(),
                on_credits: plan.is_opus_charged,
                read_at: None,
            });
        }
        self.serial += 1;
        News { account, reading, truth: (plan, parts, self.serial) }
    }

    fn deliver(&mut self, News { account, reading, truth: (plan, parts, serial) }: News) {
        let (now, book) = (self.now(), &mut self.books[account]);
        book.known.get_or_insert_default().merge(QuotaReading { models: Vec::new(), ..reading }, now);
        for part in (0..5).filter(|part| parts[*part]) {
            if book.told_at[part] < serial {
                book.told_at[part] = serial;
                match part {
                    3 => book.told.has_credits = plan.has_credits,
                    4 => book.told.is_opus_charged = plan.is_opus_charged,
                    window => book.told.used[window] = plan.used[window],
                }
            }
        }
    }

    fn pass_gate(&mut self) -> (Readiness, StartConditions) {
        let account = Account { profile: "home".into(), payer: self.account.to_string(), pays_by_use: false };
        let reading = self.books[self.account].known.clone();
        let conditions =
            StartConditions { account, reading, hold_at_percent: Some(90.0), ..StartConditions::default() };
        (self.job.pass_gate(&conditions, self.now()), conditions)
    }

    /// What a lane and its keeper do. The job names no model, so only its worker knows which it has.
    fn attempt(&mut self, can_read: bool, changes: &[Option<Plan>]) {
        let (account, now) = (self.account, self.now());
        let (readiness, conditions) = self.pass_gate();
        if readiness != Readiness::Ready {
            let is_innocent = !self.job.has_ended() && !self.books[account].was_ever_high;
            return assert!(!is_innocent, "another account's plan held it up");
        }
        let (spending_policy, mut report) =
            (self.job.spending_policy(Some(90.0)).unwrap(), AttemptSummary::default());
        let reading = self.job.reading(&conditions).unwrap_or(QuotaReading::empty(now));
        self.job.start(None, false, now);
        report.absorb(&Event::Quota { reading: reading.adding_models([MODELS[self.model]]) });
        if can_read {
            self.hear(&mut report);
        }
        let mut is_stopped = spending_policy.gate(report.quota.as_ref().unwrap(), now) != QuotaDecision::Open;
        let (book, is_allowed) = (&self.books[account], self.allowed == Some(account));
        let is_in_doubt = book.is_in_doubt || now >= Self::START + MINUTE * 290;
        let is_known_to_bill = book.told.bills(self.model) && (can_read || !is_in_doubt);
        assert!(is_stopped || is_allowed || !is_known_to_bill, "it started on credits without a yes");

        let mut paid = 0;
        for change in changes {
            if is_stopped {
                break;
            }
            change.iter().for_each(|plan| self.change(account, *plan));
            paid += u32::from(self.books[account].plan.bills(self.model));
            self.hear(&mut report);
            is_stopped = spending_policy.must_stop_turn(report.quota.as_ref().unwrap(), now);
        }
        assert!(is_allowed || paid <= 1, "it went on after the request that showed credits paying");
        let ending = if is_stopped { Ending::QuotaStop } else { Ending::Answered };
        self.job.finish_attempt(&AttemptEnd::bare(ending, report), MINUTE, now);
    }

    /// The job's own worker reads the whole plan.
    fn hear(&mut self, report: &mut AttemptSummary) {
        let news = self.read(self.account, [true; 5]);
        report.absorb(&Event::Quota { reading: news.reading });
        self.deliver(News { reading: report.quota.clone().unwrap(), ..news });
    }
}

fn plan() -> impl Strategy<Value = Plan> {
    let used = prop::array::uniform3(select(vec![5.0, 5.0, 50.0, 95.0, 100.0]));
    (used, prop::bool::weighted(0.7), prop::bool::weighted(0.2))
        .prop_map(|(used, has_credits, is_opus_charged)| Plan { used, has_credits, is_opus_charged })
}

fn step() -> impl Strategy<Value = Step> {
    let changes = prop::collection::vec(prop::option::weighted(0.2, plan()), 1..4);
    prop_oneof![
        3 => (0..2usize, plan()).prop_map(|(account, plan)| Step::Change { account, plan }),
        5 => (0..2usize, any::<[bool; 5]>(), any::<bool>()).prop_map(|(account, parts, is_late)| Step::Read { account, parts, is_late }),
        3 => any::<usize>().prop_map(Step::Deliver),
        1 => (0..4u32).prop_map(Step::Sleep),
        1 => select(vec![-1440, -60, -2, 0, 1, 60, 1440]).prop_map(Step::Jump),
        1 => (0..2usize).prop_map(Step::SignIn),
        3 => select(vec![Consent::Quota, Consent::Quota, Consent::Credits]).prop_map(Step::Approve),
        3 => (0..2usize).prop_map(Step::NewJob),
        6 => (any::<bool>(), changes).prop_map(|(can_read, changes)| Step::Attempt { can_read, changes }),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_attempt_starts_or_goes_on_while_credits_pay_without_that_yes(steps in prop::collection::vec(step(), 1..60)) {
        let mut world = World::new();
        steps.into_iter().for_each(|step| world.take(step));
    }
}
