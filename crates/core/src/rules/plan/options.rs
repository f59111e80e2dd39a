//! The options of a plan or of one of its tasks: what each value means, and which overrides which.

use std::collections::BTreeMap;

use super::{Findings, Key, LocalTime};
use crate::{
    Authority,
    base::{
        text::{clip, listed},
        time::{parse_duration, parse_moment},
    },
    model::{NetworkHost, Task},
};

/// The keys that choose a lane and a model, and those that leave the choice to the ladder.
const LANE_KEYS: [Key; 4] = [Key::Lane, Key::Model, Key::Effort, Key::Speed];
const LADDER_KEYS: [Key; 3] = [Key::Difficulty, Key::Route, Key::Needs];

/// Options whose values have been checked, as far as that takes nothing but the file.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Options(BTreeMap<Key, Setting>);

#[derive(Debug, Clone, PartialEq)]
struct Setting {
    line: usize,
    /// Without those that are mistakes.
    values: Vec<Value>,
    /// Whether it is `none`, which takes back what the front matter says.
    is_off: bool,
}

/// One value of an option, as it is written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Value {
    /// The value, without any quotes.
    pub text: String,
    /// The value's line, counted from 1.
    pub line: usize,
}

/// A key with its values, which are unchecked. It has none if it is switched off.
pub(super) struct Entry {
    pub key: Key,
    pub line: usize,
    pub values: Vec<Value>,
}

impl Entry {
    pub fn means_none(text: &str) -> bool {
        text.eq_ignore_ascii_case("none")
    }
}

impl Options {
    /// The values of `key`.
    pub fn values(&self, key: Key) -> &[Value] {
        self.0.get(&key).map_or(&[], |setting| &setting.values)
    }

    /// The line that sets `key`, unless it is absent or switched off.
    pub fn line(&self, key: Key) -> Option<usize> {
        self.0.get(&key).filter(|setting| !setting.is_off).map(|setting| setting.line)
    }

    /// Checks `entries`, and keeps the values that are right.
    pub(super) fn read(entries: Vec<Entry>, time: &LocalTime, found: &mut Findings) -> Self {
        let mut settings = BTreeMap::new();
        for Entry { key, line, values } in entries {
            let new = Setting { line, values: Vec::new(), is_off: values.is_empty() };
            let is_repeated = settings.contains_key(&key);
            let setting = settings.entry(key).or_insert(new);
            if is_repeated && (!key.repeats() || setting.is_off || values.is_empty()) {
                found.mistake(line, format!("`{key}` is set on line {} already; keep one", setting.line));
            } else if values.len() > 1 && !key.repeats() {
                found.mistake(line, format!("`{key}` takes one value in a plan; write a task for each"));
            } else {
                for value in values.into_iter().flat_map(|value| split_list(key, value)) {
                    match check(key, std::slice::from_ref(&value), time) {
                        Ok(()) => setting.values.push(value),
                        Err(rule) => found.mistake(value.line, rule),
                    }
                }
            }
        }
        for (key, setting) in &mut settings {
            if let Err(rule) = check(*key, &setting.values, time) {
                found.mistake(setting.line, rule);
                setting.values.clear();
            }
        }
        Self(settings)
    }

    /// A task's own options, with those of the `front_matter` that they do not override.
    pub(super) fn over(mut self, front_matter: &Self, found: &mut Findings) -> Self {
        // A task's budget is its own, and the plan's holds it too.
        let mut overridden = vec![Key::Budget, Key::Until];
        for key in &overridden {
            if let Some(own) = self.0.get(key).filter(|own| own.is_off && front_matter.line(*key).is_some()) {
                found.mistake(
                    own.line,
                    format!("the plan's `{key}` holds every task; set one for each instead"),
                );
            }
        }
        if self.line(Key::Lane).is_some() {
            overridden.extend(LADDER_KEYS);
        }
        if self.line(Key::Difficulty).or(self.line(Key::Route)).is_some() {
            overridden.extend(LANE_KEYS.into_iter().chain([Key::Difficulty, Key::Route]));
        }
        if self.line(Key::Route).is_some() {
            overridden.push(Key::Needs);
        }
        if self.flag(Key::NoCheck) == Some(true) {
            overridden.push(Key::Check);
        }
        for (key, setting) in front_matter.0.iter().filter(|(key, _)| !overridden.contains(key)) {
            self.0.entry(*key).or_insert_with(|| setting.clone());
        }
        self.check_together(found);
        self
    }

    /// Refuses options that contradict each other, at the later one, and takes that out.
    fn check_together(&mut self, found: &mut Findings) {
        if let Some(line) = self.line(Key::Needs).filter(|_| self.line(Key::Difficulty).is_none()) {
            found.mistake(
                line,
                "`needs` names a tier's tag, and takes a `difficulty`; for a task, write `after`",
            );
            self.0.remove(&Key::Needs);
        }
        let mut pairs: Vec<_> = itertools::iproduct!(LANE_KEYS, LADDER_KEYS)
            .map(|(lane, ladder)| (lane, ladder, "the ladder chooses the lane and the model"))
            .collect();
        let is_read_only = |it: &Value| authority(&it.text) == Ok(Authority::ReadOnly);
        if self.values(Key::Authority).iter().any(is_read_only) {
            pairs.push((Key::Authority, Key::Onto, "a read-only job has nothing to land"));
            let closed = "a read-only job has no network, and writes nothing";
            pairs.extend([Key::AllowNet, Key::AllowWrite].map(|key| (Key::Authority, key, closed)));
        }
        if self.flag(Key::Worktree) == Some(false) {
            pairs.push((Key::Worktree, Key::Onto, "a job lands from a worktree"));
        }
        for (one, other, reason) in pairs {
            let Some((first, second)) = self.line(one).zip(self.line(other)) else { continue };
            let (earlier, later) = if first < second { (one, other) } else { (other, one) };
            let advice = format!("leave one out, or write `{earlier}: none`");
            let message = format!("`{later}` does not go with the `{earlier}` of line {}", first.min(second));
            found.mistake(first.max(second), format!("{message}, since {reason}; {advice}"));
            self.0.remove(&later);
        }
    }

    /// The task that has these options. As with `laneway run`, it works in the caller's directory by default.
    pub(super) fn task(&self, text: String, time: &LocalTime) -> Task {
        let mut task = Task::new(text).cwd(".");
        for (key, setting) in &self.0 {
            for value in &setting.values {
                // Each value was checked when it was read.
                let _ = apply(*key, &value.text, &mut task, time);
            }
        }
        task
    }

    /// The values of `keys` as they are written. `until: 8h` is the same each time, though its moment is not.
    pub(super) fn spelling(&self, keys: &[Key]) -> String {
        let each =
            |key: &Key| self.values(*key).iter().map(|it| format!("{key}:{}\0", it.text)).collect::<String>();
        keys.iter().map(each).collect()
    }

    fn flag(&self, key: Key) -> Option<bool> {
        flag(&self.values(key).first()?.text).ok()
    }
}

/// The values in `a, b`, where a single one has no comma. `$1,000` is one value, and is refused.
fn split_list(key: Key, value: Value) -> Vec<Value> {
    let separator = match key {
        Key::Budget => ", ",
        Key::From | Key::Needs | Key::AllowNet => ",",
        _ => return vec![value],
    };
    value.text.split(separator).map(|text| Value { text: text.trim().to_owned(), line: value.line }).collect()
}

/// Says what is wrong with a task that has only these `values` of `key`.
fn check(key: Key, values: &[Value], time: &LocalTime) -> Result<(), String> {
    let mut task = Task::new("A task.");
    values.iter().try_for_each(|value| apply(key, &value.text, &mut task, time))?;
    task.validate().map_err(|error| error.to_string())
}

fn apply(key: Key, text: &str, task: &mut Task, time: &LocalTime) -> Result<(), String> {
    if matches!(text, "" | "~" | "null") {
        return Err(format!("`{key}` has no value; give it one, or write `none`"));
    }
    let bad = |rule: String| format!("`{key}` cannot be `{}`; {rule}", clip(text, 80));
    let not_a_number = |_| bad("write a small whole number".into());
    match key {
        // The names are looked up once all the headings are known.
        Key::After => {}
        Key::Lane => task.lane = Some(text.into()),
        Key::Review | Key::Onto if matches!(text.to_lowercase().as_str(), "false" | "no" | "off") => {
            return Err(bad("write `none` to switch it off".into()));
        }
        Key::Review => task.review = Some(text.into()),
        Key::Onto => task.onto = Some(text.into()),
        Key::Check => task.checks.push(text.into()),
        Key::NoCheck => task.no_check = flag(text).map_err(bad)?,
        Key::Protect => task.protect.push(text.into()),
        Key::Repairs => task.repairs = Some(text.parse().map_err(not_a_number)?),
        Key::Budget => {
            task.budget.push(text.parse().map_err(|_| bad("write $5, 2M for tokens, or 25%".into()))?);
        }
        Key::Until => {
            task.until = Some(parse_moment(text, time.now, &time.zone).map_err(|it| bad(it.to_string()))?);
        }
        Key::Timeout => task.timeout = Some(parse_duration(text).map_err(|rule| bad(rule.into()))?),
        Key::Worktree => task.worktree = flag(text).map_err(bad)?,
        Key::Cwd => task.cwd = Some(text.into()),
        Key::NewSession => task.new_session = flag(text).map_err(bad)?,
        Key::File => task.files.push(text.into()),
        Key::Log => task.logs.push(text.into()),
        Key::Image => task.images.push(text.into()),
        Key::Accept => task.acceptance.push(text.into()),
        Key::Reference => task.references.push(text.into()),
        Key::From => {
            let rule = "name a job that has ended, such as ext-12; `after` passes on a task's answer";
            task.from_jobs.push(text.parse().map_err(|_| bad(rule.into()))?);
        }
        Key::Model => task.tuning.model = Some(text.into()),
        Key::Effort => task.tuning.effort = Some(text.into()),
        Key::Speed => task.tuning.speed = Some(text.into()),
        Key::Difficulty => {
            task.wish.get_or_insert_default().difficulty = Some(text.parse().map_err(not_a_number)?);
        }
        Key::Route => task.wish.get_or_insert_default().tier = Some(text.into()),
        Key::Needs => task.wish.get_or_insert_default().needs.push(text.into()),
        Key::Authority => task.authority = Some(authority(text).map_err(bad)?),
        Key::AllowNet => {
            text.parse::<NetworkHost>().map_err(|error| error.to_string())?;
            task.allow_net.push(text.into());
        }
        Key::AllowRead => task.allow_read.push(text.into()),
        Key::AllowWrite => task.allow_write.push(text.into()),
    }
    Ok(())
}

fn flag(text: &str) -> Result<bool, String> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "on" => Ok(true),
        "false" | "no" | "off" => Ok(false),
        _ => Err("write `true` or `false`".into()),
    }
}

fn authority(text: &str) -> Result<Authority, String> {
    let named = Authority::NAMES.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
    let names = || listed(Authority::NAMES.map(|(name, _)| name));
    named.map(|(_, level)| level).ok_or_else(|| format!("write one of {}", names()))
}
