//! Where each record lives in the store.
//!
//! | Key | Value |
//! |---|---|
//! | `job/<n>` | `Job` |
//! | `text/<n>/<kind>` | a text that is too long for its job's record |
//! | `live/<lane>/<n>`, `lane/<lane>/<n>`, `status/<status>/<n>`, `owner/<owner>/<n>` | indexes of jobs |
//! | `request/<id>` | the job that a submission made |
//! | `last/<lane>` | the last job that a lane started |
//! | `worktree/<opener>/<n>` | an index of the jobs in a worktree |
//! | `next/<earlier>/<n>`, `plan/<id>/<n>` | indexes of the jobs that go on from another, and of a plan's |
//! | `active/<plan>/<n>` | an index of a plan's jobs that go on by themselves |
//! | `told/<plan>` | `PlanNotices` |
//! | `ended/<time>/<n>`, `open/<n>` | indexes of the jobs that have ended, and of those with an open worktree |
//! | `indexed` | those two indexes hold the jobs of earlier releases too |
//! | `spent/<budget>/<n>` | a job's `Spending` |
//! | `applying/<n>` | a job whose worktree is being applied, or whose change is being undone |
//! | `overlap/<n>/<other>` | a job that has written to the directory of a running one |
//! | `thread/<lane>/<hash>` | `Thread` |
//! | `history/<session>/<n>` | `Exchange` |
//! | `env/<hash>` | `Environment` |
//! | `inbox/<owner>/<seq>` | `Notice` |
//! | `outbox/<due>/<seq>` | `OutgoingNotice` |
//! | `undelivered` | `DeliveryFailures` |
//! | `quota/<product>[/<payer>]` | `QuotaReading` |
//! | `tally/<day>/<lane>` | `DailyStats` |
//! | `pruned` | the highest job id when jobs were last pruned, or that a repair has left out |
//! | `doubted` | the highest job id of which a repair could not tell whether it has ended |
//! | `sequence` | about the highest place in any inbox |
//! | `health/routes` | `Health` |
//! | `child/<id>` | `Child` |
//! | `children/<parent>/<time>/<id>` | an index of children |
//! | `session/<owner>` | `SessionRecord` |
//! | `mail/<owner>/<seq>` | `ChildReport` |
//! | `unread/<owner>` | there is mail that its owner has not been woken for |
//! | `receipts/<sender>` | `ReportReceipts` |
//! | `edits` | an `EditReceipt` for each of the last edits of the config |
//! | `inherited/<legacy_id>` | a predecessor's record has been imported |

use crate::{
    Job, JobId, LaneId, ProductId, Status, Timestamp,
    base::id::fingerprint,
    job::TextKind,
    model::{Child, Notice, PlanTask},
    rules::DailyStats,
};

pub(crate) const HEALTH_KEY: &str = "health/routes";
pub(crate) const LEGACY_STATS: &str = "/legacy";
pub(crate) const SIDE_STATS: &str = "/side";
pub(crate) const ID_FLOOR_KEY: &str = "pruned";
pub(crate) const INDEXED_KEY: &str = "indexed";
pub(crate) const UNCERTAIN_KEY: &str = "doubted";

/// Of a fixed width, so that keys sort as the ids do.
pub(crate) fn number(id: JobId) -> String {
    format!("{:016}", id.0)
}

/// The job that a record, or an entry in an index of jobs, belongs to.
pub(crate) fn job_of(key: &str) -> Option<JobId> {
    let number = match key.split_once('/')? {
        ("job" | "text", rest) => rest.split('/').next(),
        ("live" | "lane" | "status" | "owner" | "worktree" | "next" | "plan" | "active" | "spent", rest) => {
            rest.rsplit('/').next()
        }
        ("ended" | "open", rest) => rest.rsplit('/').next(),
        _ => None,
    };
    number?.parse().ok().map(JobId)
}

pub(crate) fn job_key(id: JobId) -> String {
    format!("job/{}", number(id))
}

pub(crate) fn text_key(id: JobId, kind: TextKind) -> String {
    format!("text/{}/{kind}", number(id))
}

pub(crate) fn status_key(status: Status, id: JobId) -> String {
    format!("status/{status}/{}", number(id))
}

pub(crate) fn index_keys(job: &Job) -> [String; 4] {
    let (lane, n) = (&job.spec().lane, number(job.id));
    let request = request_key(&job.spec().request);
    [
        format!("live/{}/{n}", job.queue()),
        format!("lane/{lane}/{n}"),
        status_key(job.status(), job.id),
        request,
    ]
}

pub(crate) fn owner_key(job: &Job) -> Option<String> {
    Some(owner_prefix("owner", job.spec().owner.as_ref()?) + &number(job.id))
}

pub(crate) fn sharers_prefix(opener: JobId) -> String {
    format!("worktree/{}/", number(opener))
}

pub(crate) fn successors_prefix(earlier: JobId) -> String {
    format!("next/{}/", number(earlier))
}

pub(crate) fn plan_prefix(plan: &str) -> String {
    format!("plan/{plan}/")
}

/// A job's entries in the indexes of its worktree, of the job that it goes on from, and of its plan.
pub(crate) fn relation_keys(job: &Job) -> impl Iterator<Item = String> {
    let input = job.input();
    let prefixes = [
        job.worktree().map(|worktree| sharers_prefix(worktree.opener)),
        input.parent.or(input.replaces).map(successors_prefix),
        input.plan.as_ref().map(|plan| plan_prefix(&plan.id)),
    ];
    prefixes.into_iter().flatten().map(|prefix| prefix + &number(job.id))
}

pub(crate) fn active_prefix(task: &PlanTask) -> String {
    format!("active/{}/", task.id)
}

pub(crate) fn active_key(job: &Job) -> Option<String> {
    Some(active_prefix(job.input().plan.as_ref()?) + &number(job.id))
}

pub(crate) fn plan_notices_key(plan: &str) -> String {
    format!("told/{plan}")
}

pub(crate) fn ended_key(at: Timestamp, id: JobId) -> String {
    format!("ended/{:020}/{}", at.0, number(id))
}

pub(crate) fn open_key(id: JobId) -> String {
    format!("open/{}", number(id))
}

/// A job's entries in the indexes of ends and of open worktrees. An unfinished job has none.
pub(crate) fn summary_keys(job: &Job) -> impl Iterator<Item = String> {
    let ended = job.run().finished_at.map(|at| ended_key(at, job.id));
    ended.into_iter().chain(job.open_worktree().map(|_| open_key(job.id))).filter(|_| job.has_ended())
}

pub(crate) fn spent_prefix(budget: &str) -> String {
    format!("spent/{budget}/")
}

pub(crate) fn spent_keys(job: &Job) -> impl Iterator<Item = String> {
    job.input().budgets.iter().map(|budget| spent_prefix(&budget.id) + &number(job.id))
}

pub(crate) fn last_job_key(lane: &LaneId) -> String {
    format!("last/{lane}")
}

pub(crate) fn request_key(request: &str) -> String {
    format!("request/{request}")
}

pub(crate) fn imported_key(legacy_id: &str) -> String {
    format!("inherited/{legacy_id}")
}

pub(crate) fn thread_key(key: &str) -> String {
    format!("thread/{key}")
}

pub(crate) fn exchange_key(session: &str, index: u64) -> String {
    format!("{}{index:016}", owner_prefix("history", session))
}

/// The predecessors' jobs and those of side queues are counted beside a lane's own, each under a `suffix`, so that
/// every key has one writer.
pub(crate) fn stats_key(stats: &DailyStats, suffix: &str) -> String {
    format!("tally/{}/{}{suffix}", stats.day, stats.lane)
}

pub(crate) fn environment_key(fingerprint: &str) -> String {
    format!("env/{fingerprint}")
}

pub(crate) fn quota_key(product: &ProductId, payer: &str) -> String {
    if payer.is_empty() { format!("quota/{product}") } else { format!("quota/{product}/{payer}") }
}

pub(crate) fn notice_key(notice: &Notice) -> String {
    format!("{}{:020}", owner_prefix("inbox", &notice.owner), notice.seq)
}

/// A host's id can hold any character, so keys have its fingerprint.
pub(crate) fn owner_prefix(kind: &str, owner: &str) -> String {
    format!("{kind}/{}/", fingerprint([owner]))
}

pub(crate) fn child_key(id: &LaneId) -> String {
    format!("child/{id}")
}

pub(crate) fn children_key(child: &Child) -> String {
    format!("{}{:016}/{}", owner_prefix("children", &child.parent), child.created_at.0, child.id)
}

/// Of what a child has sent, and of what it was sent.
pub(crate) fn receipts_keys(child: &LaneId) -> [String; 2] {
    [owner_prefix("receipts", child.as_str()), owner_prefix("receipts", &format!("to {child}"))]
}

pub(crate) fn session_key(id: &str) -> String {
    owner_prefix("session", id)
}

pub(crate) fn report_key(owner: &str, seq: u64) -> String {
    format!("{}{seq:020}", owner_prefix("mail", owner))
}
