//! The jobs in the store of `dsh-external-workers`.

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
    time::Duration,
};

use laneway_core::{
    Authority, Failure, FailureKind, Job, JobId, LaneId, ProductId, Status,
    base::{limits, text},
    job::{Executor, FinalStatus, JobInput, JobOutput, JobRun, JobSpec, TextHead, TextKind},
    model::{ModelOptions, Progress, TurnOptions},
    records::archive::{HIGHEST_ID, LegacyData, LegacyRecord},
};
use serde::Deserialize;

use super::{
    ImportPlan,
    lanes::{OldLanes, real_path},
    read::{Object, OldTimestamp, non_blank},
};

/// What a lane needs to know of one of its jobs.
pub(super) struct JobSummary {
    pub legacy_id: String,
    pub lane: LaneId,
    pub session: Option<String>,
    pub cwd: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OldJob {
    id: JobId,
    worker: ProductId,
    lane: Option<String>,
    status: Status,
    task: String,
    instruction: Option<String>,
    parent_job_id: Option<JobId>,
    job_dir: PathBuf,
    packet_path: Option<String>,
    cwd: PathBuf,
    session_id: Option<String>,
    model: Option<String>,
    actual_model: Option<String>,
    effort: Option<String>,
    speed: Option<String>,
    owner_session_id: Option<String>,
    last_error: Option<String>,
    failure_kind: Option<FailureKind>,
    result_text: Option<String>,
    credits_spent: Option<f64>,
    timeout_minutes: Option<f64>,
    created_at: OldTimestamp,
    started_at: Option<OldTimestamp>,
    finished_at: Option<OldTimestamp>,
    attempts: u32,
    /// Windows has codes above `i32::MAX`.
    exit_code: Option<i64>,
    new_session: Option<bool>,
    foreground: Option<bool>,
    images: Option<Vec<PathBuf>>,
    denials: Option<Vec<String>>,
    artifacts: Option<Vec<PathBuf>>,
}

impl ImportPlan<'_> {
    /// Gives them oldest first. If the lanes are known only in part, those that name no lane are left for later.
    pub(super) fn read_jobs(&mut self, file: &Path, table: Object, lanes: &OldLanes) -> Vec<JobSummary> {
        let mut jobs = Vec::new();
        for (key, record) in table {
            let Some(old) = self.record::<OldJob>(file, &key, record) else { continue };
            match non_blank(&old.lane).map(|lane| lane.parse()).transpose() {
                Err(error) => self.problem(file, format!("{key}: {error}")),
                Ok(_) if old.id > HIGHEST_ID => self.problem(file, format!("{key}: its number is too high")),
                Ok(None) if lanes.is_partial => {}
                Ok(lane) => jobs.push((lanes.lane_of(lane, &old.worker), old)),
            }
        }
        jobs.sort_by_key(|(_, old)| old.id);
        let last = jobs.last().map_or(JobId(0), |(_, old)| old.id);
        let (mut origins, mut summaries) = (HashMap::new(), Vec::new());
        for (lane, old) in jobs {
            let name = ["job", &old.id.to_string(), &old.created_at.0.to_rfc3339()];
            let parent = old.parent_job_id.and_then(|parent| origins.get(&parent).cloned());
            // A follow-up has its parent's authority, which must be no more than the config gives now.
            let product = self.draft.config().product(&old.worker);
            let (job, texts) = old.into_job(lane.clone(), product.map(|it| it.authority).unwrap_or_default());
            let legacy_id = LegacyRecord::legacy_id(&name);
            origins.insert(job.id, legacy_id.clone());
            let (session, cwd) = (job.run().thread.clone(), job.input().cwd.clone());
            summaries.push(JobSummary { legacy_id, lane, session, cwd });
            self.add_record(&name, LegacyData::Job { job: job.into(), texts, parent, last });
        }
        summaries
    }
}

impl OldJob {
    fn into_job(self, lane: LaneId, authority: Authority) -> (Job, BTreeMap<TextKind, String>) {
        let (status, failure) = self.ending();
        let packet = self.packet();
        let [started, finished] = [self.started_at, self.finished_at].map(|time| time.map(|time| time.0));
        let minutes = self.timeout_minutes.filter(|minutes| *minutes > 0.0);
        let mut options = TurnOptions::default();
        options.images = self.images.unwrap_or_default();
        let [model, effort, speed] = [&self.model, &self.effort, &self.speed].map(non_blank);
        let spec = JobSpec {
            grants: Default::default(),
            lane,
            executor: Executor::Product(self.worker),
            request: String::new(),
            owner: self.owner_session_id,
            notify: false,
            outside_workspace: false,
            environment_id: String::new(),
            tuning: ModelOptions { model, effort, speed },
            overrides: ModelOptions::default(),
            options,
            new_session: self.new_session.unwrap_or(false),
            foreground: self.foreground.unwrap_or(false),
            timeout: minutes.and_then(|minutes| Duration::try_from_secs_f64(minutes * 60.0).ok()),
        };
        let mut texts = BTreeMap::new();
        let mut keep = |kind, whole: &str| {
            let whole = text::clip_middle(whole, limits::ANSWER_BYTES);
            let text = TextHead::of(&whole);
            texts.extend((!text.is_whole()).then(|| (kind, whole.into_owned())));
            text
        };
        let (cwd, session) = (real_path(&self.cwd), non_blank(&self.session_id));
        let input = JobInput {
            created_at: self.created_at.0,
            dir: real_path(&self.job_dir),
            cwd: cwd.clone(),
            authority,
            task: keep(TextKind::Task, &self.task),
            packet: keep(TextKind::Packet, &packet),
            ..JobInput::default()
        };
        let run = JobRun {
            attempts: self.attempts,
            // One that failed before its thread had an id leaves the lane's thread to its follow-up.
            progress: match (&session, self.status) {
                (Some(_), _) | (_, Status::Running) => Progress::Underway,
                _ => Progress::Unsent,
            },
            thread: session,
            started_at: started,
            finished_at: finished.or(started).or(Some(self.created_at.0)),
            worked: finished.zip(started).map(|(end, start)| end.since(start)).unwrap_or_default(),
            ..JobRun::default()
        };
        let output = JobOutput {
            result: self.result_text.map(|result| keep(TextKind::Result, &result)),
            failure,
            artifacts: self.artifacts.iter().flatten().map(|path| cwd.join(path)).collect(),
            denials: self.denials.unwrap_or_default(),
            actual_model: self.actual_model,
            credits_spent: self.credits_spent.unwrap_or(0.0),
            on_credits: self.credits_spent.is_some_and(|credits| credits > 0.0),
            exit_code: self.exit_code.map(|code| code as i32),
            ..JobOutput::default()
        };
        (Job::new(self.id, spec, input, None).into_imported(status, run, output), texts)
    }

    fn ending(&self) -> (FinalStatus, Option<Failure>) {
        let status = match self.status {
            Status::Completed => return (FinalStatus::Completed, None),
            Status::Queued | Status::Running | Status::Held | Status::Waiting => {
                let message = "it was unfinished when it was imported; resume it if it did not finish there";
                return (FinalStatus::Retryable, Some(Failure::new(FailureKind::Interrupted, message)));
            }
            Status::Failed => FinalStatus::Failed,
            Status::Blocked => FinalStatus::Blocked,
            Status::Retryable => FinalStatus::Retryable,
            Status::Canceled => FinalStatus::Canceled,
        };
        let kind = self.failure_kind.unwrap_or(FailureKind::Error);
        (status, Some(Failure::new(kind, non_blank(&self.last_error).unwrap_or_else(|| kind.to_string()))))
    }

    /// What a new thread is told of it. The saved packet is only named, since its worker could have replaced it.
    fn packet(&self) -> String {
        let pointer =
            non_blank(&self.packet_path).map(|path| format!("Its whole packet was saved as {path}."));
        let parts = [Some(self.task.clone()), non_blank(&self.instruction), pointer];
        Vec::from_iter(parts.into_iter().flatten()).join("\n\n")
    }
}
