//! Makes the submissions of a plan's tasks. What several tasks name is looked up once, and each mistake gets its line.

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    sync::Arc,
};

use laneway_core::{
    Error, ErrorKind, JobId, Result,
    base::{PlanError, PlanMistake, limits},
    model::{Budget, Config, Lane, Onto, PlanTask, Snapshot, Task, worktree::no_checkout},
    prompt::Attachments,
    rules::{
        admission::has_worktree,
        plan::{self, Key, PlannedTask, Prerequisite, SHARED_TEXT_TITLE, Value, rerun, rerun::Decision},
        target,
    },
};

use super::PlanRun;
use crate::{
    handlers::{Call, submit::SubmissionPurpose},
    lane::Submission,
    shared_records::NewPlanJob,
};

/// The options that name something outside the file, other than the directory and the branch.
const LOOKED_UP: [Key; 7] = [Key::Lane, Key::Review, Key::File, Key::Log, Key::Image, Key::From, Key::After];

/// Stands in a task's `after` until the plan is stored, when the jobs of its other tasks get their ids.
const NEW_JOB: JobId = JobId(0);

pub(super) struct Drafter<'a> {
    call: &'a Call,
    run: &'a PlanRun,
    config: Arc<Config>,
    /// The budget that all the jobs share.
    budget: Option<Budget>,
    mistakes: Vec<PlanMistake>,
    /// The mistakes that have no option to blame, each of which is reported for the first task that has it.
    unplaced: HashSet<String>,
    default_lane: Option<String>,
    looked_up: HashMap<(Key, &'a str), Result<()>>,
    attachments: HashMap<[&'a [PathBuf]; 3], Attachments>,
    branches: HashMap<(PathBuf, &'a str), Result<(Onto, Snapshot)>>,
}

impl<'a> Drafter<'a> {
    pub fn new(call: &'a Call, run: &'a PlanRun, budget: Option<Budget>) -> Result<Self> {
        let (unplaced, default_lane, looked_up, attachments, branches) = Default::default();
        let (config, mistakes) = (call.config()?, run.plan.mistakes.clone());
        Ok(Self {
            call,
            run,
            config,
            budget,
            mistakes,
            unplaced,
            default_lane,
            looked_up,
            attachments,
            branches,
        })
    }

    /// The job of each task that gets a new one, in the plan's order. Or else all the plan's mistakes.
    pub async fn draft_all(mut self, decisions: &[Decision]) -> Result<Vec<NewPlanJob>> {
        let (mut jobs, mut bytes) = (Vec::new(), 0);
        // What a task that starts after each of the tasks so far waits for.
        let mut awaited = Vec::<Option<Prerequisite>>::new();
        for (task, decision) in self.run.plan.tasks.iter().zip(decisions) {
            if !decision.action.makes_job() {
                awaited.push(decision.job.map(Prerequisite::Job));
                continue;
            }
            let resolve = |prerequisite: &Prerequisite| match *prerequisite {
                Prerequisite::Task(place) => awaited[place],
                job @ Prerequisite::Job(_) => Some(job),
            };
            let after = task.after.iter().filter_map(resolve).collect();
            awaited.push(Some(Prerequisite::Task(jobs.len())));
            let Some(submission) = self.draft(task, decision.job).await? else { continue };
            bytes += submission.material_bytes();
            if bytes > limits::PLAN_PACKET_BYTES {
                let limit = limits::PLAN_PACKET_BYTES >> 20;
                let advice = "name large files in the text instead of attaching them, or split the plan";
                self.note(task.line, format!("the packets up to here hold over {limit} MiB; {advice}"));
                break;
            }
            jobs.push(NewPlanJob { submission, after });
            // The daemon has one thread, and other requests must not wait for a thousand tasks.
            tokio::task::yield_now().await;
        }
        if self.mistakes.is_empty() {
            return Ok(jobs);
        }
        Err(PlanError { path: self.run.file.clone(), mistakes: PlanError::in_order(self.mistakes).collect() }
            .into())
    }

    /// The submission of `planned`, unless that has a mistake.
    async fn draft(
        &mut self,
        planned: &'a PlannedTask,
        replaces: Option<JobId>,
    ) -> Result<Option<Submission>> {
        let mut is_sound = !planned.task.text.is_empty();
        for key in LOOKED_UP {
            for value in planned.options.values(key) {
                is_sound &= self.look_up_once(key, value).await?;
            }
        }
        let branch = match self.local_directory(planned)? {
            Some(directory) => self.branch(planned, directory).await?,
            None => None,
        };
        if !is_sound {
            return Ok(None);
        }
        let mut submission = match self.prepare(planned, replaces).await {
            Ok(submission) => submission,
            Err(error) => return self.note_unplaced(planned, error).map(|()| None),
        };
        let admission = &mut submission.admission;
        if let Some((onto, tip)) = branch {
            self.blame(planned.line_of(Key::Onto), admission.land_on(onto, tip))?;
        } else if planned.task.worktree && !admission.input.project.as_ref().is_some_and(|it| it.is_checkout)
        {
            self.note(planned.line_of(Key::Worktree), no_checkout(&admission.input.cwd).to_string());
        }
        admission.input.budgets.extend(self.budget.clone());
        admission.input.replaces = replaces;
        admission.input.plan = Some(Box::new(PlanTask {
            id: self.run.id.clone(),
            file: self.run.file.clone(),
            name: planned.name.clone(),
            work: planned.work.clone(),
            definition: planned.definition.clone(),
            run: self.run.request.clone(),
            budget: self.budget.as_ref().map(|budget| budget.id.clone()),
        }));
        self.check_shared_budget(&mut submission)?;
        Ok(Some(submission))
    }

    /// Notes, once for each product, that it cannot measure the plan's budget.
    fn check_shared_budget(&mut self, submission: &mut Submission) -> Result<()> {
        let Some(line) = self.run.plan.options.line(Key::Budget) else { return Ok(()) };
        match self.call.check_budgets(&self.config, submission, None) {
            Err(error) if !is_mistake(&error) || self.unplaced.insert(error.to_string()) => {
                self.blame::<()>(line, Err(error)).map(drop)
            }
            _ => Ok(()),
        }
    }

    async fn prepare(&mut self, planned: &'a PlannedTask, replaces: Option<JobId>) -> Result<Submission> {
        let mut task = planned.task.clone();
        task.after.extend(planned.after.first().map(|_| NEW_JOB));
        if task.lane.is_none() && task.wish.is_none() {
            if self.default_lane.is_none() {
                self.default_lane = Some(self.call.default_lane(&self.config).await?.id.to_string());
            }
            task.lane.clone_from(&self.default_lane);
        }
        let paths = [&planned.task.files[..], &planned.task.logs, &planned.task.images];
        let mut attachments = match self.attachments.get(&paths) {
            Some(known) => known.clone(),
            None => {
                let read = self.call.read_attachments(&task, self.config.inline).await?;
                self.attachments.entry(paths).or_insert(read).clone()
            }
        };
        attachments.sections.push((SHARED_TEXT_TITLE, self.run.plan.shared_text.clone()));
        let request = rerun::request(&self.run.id, &planned.name, replaces);
        self.call.prepare(task, None, SubmissionPurpose::Plan(attachments), request).await
    }

    /// Whether what `value` names can be used.
    async fn look_up_once(&mut self, key: Key, value: &'a Value) -> Result<bool> {
        let found = match self.looked_up.get(&(key, &*value.text)) {
            Some(known) => known.clone(),
            None => {
                let found = self.look_up(key, &value.text).await;
                self.looked_up.entry((key, &value.text)).or_insert(found).clone()
            }
        };
        Ok(self.blame(value.line, found)?.is_some())
    }

    async fn look_up(&self, key: Key, text: &str) -> Result<()> {
        let (Self { call, config, .. }, mut task) = (self, Task::default());
        match key {
            Key::Lane | Key::Review => {
                let lane = config.find_lane(text).map_err(|error| call.suggest_offered(error, config))?;
                target::with_product(config, lane)?;
            }
            Key::After => {
                text.split(',').filter_map(plan::job_named).try_for_each(|id| call.job(id).map(drop))?;
            }
            Key::From => task.from_jobs.push(text.parse()?),
            Key::File => task.files.push(text.into()),
            Key::Log => task.logs.push(text.into()),
            Key::Image => task.images.push(text.into()),
            _ => {}
        }
        call.earlier_jobs(&task, config.inline)?;
        call.read_attachments(&task, config.inline).await.map(drop)
    }

    /// The real path of the directory of `planned`, unless that is missing or on another machine.
    fn local_directory(&mut self, planned: &PlannedTask) -> Result<Option<PathBuf>> {
        let (task, origin) = (&planned.task, &self.call.origin);
        let is_remote = |lane: &Lane| lane.product.machine().is_some();
        let may_be_remote = match &task.lane {
            Some(name) => self.config.find_lane(name).is_ok_and(is_remote),
            None => self.config.lanes.iter().any(is_remote),
        };
        let Some(cwd) = task.cwd.as_ref().filter(|_| !may_be_remote || has_worktree(task, None)) else {
            return Ok(None);
        };
        let found = self.call.shared.directories.find(origin, cwd, &origin.cwd);
        self.blame(planned.line_of(Key::Cwd), found)
    }

    /// The branch of `planned` in `directory` with its tip, if it has one that can be landed on.
    async fn branch(
        &mut self,
        planned: &'a PlannedTask,
        directory: PathBuf,
    ) -> Result<Option<(Onto, Snapshot)>> {
        let (directories, origin) = (&self.call.shared.directories, &self.call.origin);
        let Some(name) = &planned.task.onto else { return Ok(None) };
        let key = (directory, name.as_str());
        let found = match self.branches.get(&key) {
            Some(known) => known.clone(),
            None => {
                let found = directories.branch(origin, &key.0, name).await;
                self.branches.entry(key).or_insert(found).clone()
            }
        };
        self.blame(planned.line_of(Key::Onto), found)
    }

    /// What was `found`. An error becomes a mistake at `line`, unless no change to the file could help.
    fn blame<T>(&mut self, line: usize, found: Result<T>) -> Result<Option<T>> {
        match found {
            Ok(found) => Ok(Some(found)),
            Err(error) if is_mistake(&error) => {
                self.note(line, error.to_string());
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// Notes an error that has come of a task as a whole, at the option that is the likeliest cause.
    fn note_unplaced(&mut self, planned: &PlannedTask, error: Error) -> Result<()> {
        let line = match &error {
            Error::Path { .. } => planned.options.line(Key::Cwd),
            _ => planned.options.line(Key::Route).or(planned.options.line(Key::Difficulty)),
        };
        if line.is_none() && is_mistake(&error) && !self.unplaced.insert(error.to_string()) {
            return Ok(());
        }
        self.blame::<()>(line.unwrap_or(planned.line), Err(error)).map(drop)
    }

    fn note(&mut self, line: usize, message: String) {
        self.mistakes.push(PlanMistake { line, message });
    }
}

fn is_mistake(error: &Error) -> bool {
    !matches!(error, Error::NoLane { .. } | Error::Store(_) | Error::Io { .. })
        && (error.kind() != ErrorKind::Unavailable || matches!(error, Error::Product(_)))
}

impl Submission {
    /// About how much of the job's packet is the user's.
    fn material_bytes(&self) -> usize {
        let Attachments { files, logs, sections, .. } = &self.attachments;
        let inlined = files.iter().chain(logs).map(|excerpt| &excerpt.text);
        let texts = inlined.chain(sections.iter().map(|(_, text)| text)).chain([&self.task.text]);
        texts.chain(&self.task.acceptance).chain(&self.task.references).map(String::len).sum()
    }
}
