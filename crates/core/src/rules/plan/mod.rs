//! A plan: a Markdown file that is a list of jobs. Reading one gives as much of it as makes sense, and its mistakes.

mod front_matter;
mod heading_options;
mod keys;
mod options;
mod order;
mod outline;
mod overview;
pub mod rerun;
pub mod waiting;

use std::collections::{HashMap, hash_map::Entry};

use itertools::Itertools;
use jiff::tz::TimeZone;

use self::outline::{Outline, Section};
use crate::{
    JobId, Timestamp,
    base::{PlanMistake, id::fingerprint, limits, text::clip},
    model::{Limit, Task, task_key},
};

pub use self::{
    keys::Key,
    options::{Options, Value},
};

/// The title of the packet's section that holds the text before a plan's first heading.
pub const SHARED_TEXT_TITLE: &str = "For every task of the plan";

/// What a plan's file says.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Plan {
    /// The options of the front matter.
    pub options: Options,
    /// The text before the first heading.
    pub shared_text: String,
    /// What all the tasks together may spend.
    pub budget: Vec<Limit>,
    /// The time from which all the tasks are held.
    pub until: Option<Timestamp>,
    /// The tasks, each behind those that it starts after, and otherwise in the file's order.
    pub tasks: Vec<PlannedTask>,
    /// What is wrong. A plan with any mistake must not be stored.
    pub mistakes: Vec<PlanMistake>,
    /// What is allowed, but may not be what its writer meant.
    pub warnings: Vec<PlanMistake>,
}

/// One task of a plan.
#[derive(Debug, Clone, PartialEq)]
pub struct PlannedTask {
    /// The task's heading.
    pub name: String,
    /// The heading's line.
    pub line: usize,
    /// The text and the options, without `after` and without the plan's budget.
    pub task: Task,
    /// What the task starts after.
    pub after: Vec<Prerequisite>,
    /// The options that hold for the task, each with its line.
    pub options: Options,
    /// The fingerprint of the task's own text and its branch.
    pub work: String,
    /// The fingerprint of all that the file says of the task.
    pub definition: String,
}

/// What a task starts after.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Prerequisite {
    /// The task at this earlier place in the same list.
    Task(usize),
    /// A job that exists.
    Job(JobId),
}

/// The time and the zone in which a plan's `until` is read.
#[derive(Debug, Clone)]
#[expect(missing_docs, reason = "their names say it")]
pub struct LocalTime {
    pub now: Timestamp,
    pub zone: TimeZone,
}

/// The mistakes and warnings that have been found so far.
#[derive(Default)]
struct Findings {
    mistakes: Vec<PlanMistake>,
    warnings: Vec<PlanMistake>,
}

impl Plan {
    /// Reads the text of a plan's file.
    pub fn parse(text: &str, time: &LocalTime) -> Self {
        let mut found = Findings::default();
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let Some(Outline { front_matter, preamble, sections }) = Outline::of(&text, &mut found) else {
            return Self { mistakes: found.mistakes, ..Self::default() };
        };
        let options = Options::read(front_matter::entries(&front_matter, &mut found), time, &mut found);
        let shared_text = heading_options::shared_text(&preamble, &mut found);
        let Task { budget, until, .. } = options.task(String::new(), time);

        let shared = fingerprint([trimmed(&shared_text), options.spelling(&[Key::Budget, Key::Until])]);
        let read = |section| read_task(section, &options, &shared, time, &mut found);
        let mut tasks: Vec<_> = sections.iter().map(read).collect();
        link(&mut tasks, &options, &mut found);
        let tasks = order::sorted(tasks, &mut found);
        let Findings { mistakes, warnings } = found;
        Self { options, shared_text, budget, until, tasks, mistakes, warnings }
    }
}

impl PlannedTask {
    /// The line that sets `key` for the task, or else its heading's.
    pub fn line_of(&self, key: Key) -> usize {
        self.options.line(key).unwrap_or(self.line)
    }

    /// The places of the tasks that it starts after.
    pub fn earlier_tasks(&self) -> impl Iterator<Item = usize> {
        self.after
            .iter()
            .filter_map(|it| if let Prerequisite::Task(place) = it { Some(*place) } else { None })
    }
}

impl Findings {
    /// Whether no more mistakes would be reported, so that looking for them only takes time.
    fn is_full(&self) -> bool {
        self.mistakes.len() >= limits::PLAN_MISTAKES
    }

    fn mistake(&mut self, line: usize, message: impl Into<String>) {
        self.mistakes.push(PlanMistake { line, message: message.into() });
    }

    fn warning(&mut self, line: usize, message: impl Into<String>) {
        self.warnings.push(PlanMistake { line, message: message.into() });
    }
}

/// `shared` is the fingerprint of what the plan gives every task besides the `inherited` options.
fn read_task(
    section: &Section,
    inherited: &Options,
    shared: &str,
    time: &LocalTime,
    found: &mut Findings,
) -> PlannedTask {
    let (name, line) = (clip(&section.name, limits::NAME_BYTES).into_owned(), section.line);
    if section.name.is_empty() || section.name.len() > limits::NAME_BYTES {
        found.mistake(line, format!("give the task a name of 1 to {} bytes", limits::NAME_BYTES));
    } else if job_named(&name).is_some() {
        found.mistake(line, format!("`{name}` is how jobs are named; give the task another name"));
    }
    let (entries, text) = heading_options::split(&section.body, found);
    if text.is_empty() {
        found.mistake(line, format!("the task `{name}` is empty; say what the worker should do"));
    }
    let options = Options::read(entries, time, found).over(inherited, found);
    let own_text = trimmed(&text);
    let task = options.task(text, time);
    let work = fingerprint([own_text.as_str(), task.onto.as_deref().unwrap_or_default()]);
    let definition = fingerprint([&work, shared, &options.spelling(keys::ALL)]);
    PlannedTask { name, line, task, after: Vec::new(), options, work, definition }
}

/// Finds what each task's `after` names. The places are those in the file.
fn link(tasks: &mut [PlannedTask], front_matter: &Options, found: &mut Findings) {
    let mut places = HashMap::<_, usize>::new();
    for (place, PlannedTask { name, line, .. }) in tasks.iter().enumerate() {
        match places.entry(task_key(name)) {
            Entry::Occupied(first) if !name.is_empty() => {
                let first = tasks[*first.get()].line;
                found.mistake(*line, format!("line {first} has a task `{name}` too; rename one of them"));
            }
            entry => drop(entry.or_insert(place)),
        }
    }
    let named = |name: &str| {
        let task = places.get(&task_key(name)).map(|place| Prerequisite::Task(*place));
        task.or_else(|| job_named(name).map(Prerequisite::Job))
    };
    let mut find_all = |options: &Options| {
        let mut all = Vec::new();
        for Value { text, line } in options.values(Key::After) {
            // A heading may have a comma in it.
            let names = if named(text).is_some() { vec![text.as_str()] } else { text.split(',').collect() };
            for name in names.into_iter().map(str::trim).filter(|name| !name.is_empty()) {
                let Some(prerequisite) = named(name) else {
                    let name = clip(name, 80);
                    let advice = "name a heading of this file, or a job such as ext-12";
                    found.mistake(*line, format!("there is no task `{name}`; {advice}"));
                    continue;
                };
                all.push(prerequisite);
            }
        }
        all.into_iter().unique().collect::<Vec<_>>()
    };
    let for_all = find_all(front_matter);
    for (place, task) in tasks.iter_mut().enumerate() {
        task.after = if task.options.line(Key::After) == front_matter.line(Key::After) {
            for_all.iter().copied().filter(|it| *it != Prerequisite::Task(place)).collect()
        } else {
            find_all(&task.options)
        };
    }
}

/// The job that `name` means in an `after`, where a bare number is a heading.
pub fn job_named(name: &str) -> Option<JobId> {
    name.parse().ok().filter(|_| name.trim().starts_with(['e', 'E']))
}

/// `text` without the spaces at its lines' ends, which editors add and remove unasked.
fn trimmed(text: &str) -> String {
    text.lines().map(str::trim_end).join("\n")
}
