//! Walks a JSON value and notes every mistake with its path, instead of stopping at the first.
//!
//! A key is a setting if the parser asks for it. So the parser asks for each key of an object, whatever the others hold.

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
    fmt::Display,
    ops::RangeInclusive,
    str::FromStr,
};

use laneway_core::base::{Mistake, text};
use serde_json::Value;

/// What a parser has found so far.
#[derive(Default)]
pub(crate) struct Findings {
    mistakes: RefCell<Vec<Mistake>>,
    /// The keys that were asked of each value.
    asked: RefCell<HashMap<*const Value, BTreeSet<String>>>,
}

/// A place in the config. Its getters give `None` when it is absent or null, and when it is wrong.
pub(crate) struct Node<'a> {
    pub value: &'a Value,
    path: String,
    findings: &'a Findings,
}

impl<'a> Node<'a> {
    pub fn root(value: &'a Value, findings: &'a Findings) -> Self {
        Self { value, path: String::new(), findings }
    }

    /// This place again, with its mistakes collected apart.
    pub fn reporting_to(&self, findings: &'a Findings) -> Self {
        Node { value: self.value, path: self.path.clone(), findings }
    }

    pub fn is_set(&self) -> bool {
        !self.value.is_null()
    }

    pub fn is_text(&self) -> bool {
        self.value.is_string()
    }

    pub fn mistake(&self, rule: impl Display) {
        self.findings.mistakes.borrow_mut().push(Mistake { path: self.path.clone(), rule: rule.to_string() });
    }

    /// Notes a mistake if nothing is here.
    pub fn required(&self) -> &Self {
        if !self.is_set() {
            self.mistake("is required");
        }
        self
    }

    pub fn get(&self, key: &str) -> Self {
        let path = if self.path.is_empty() { key.to_owned() } else { format!("{}.{key}", self.path) };
        self.findings.asked.borrow_mut().entry(self.value).or_default().insert(key.to_owned());
        Self { value: &self.value[key], path, ..*self }
    }

    /// An object's members, less the notes, whose keys start with `_`.
    pub fn members(&self) -> Vec<(&'a str, Self)> {
        let keys = self.expect("an object", Value::as_object).into_iter().flat_map(|object| object.keys());
        keys.filter(|key| !key.starts_with('_')).map(|key| (key.as_str(), self.get(key))).collect()
    }

    /// Accepts `keys` with any value. They have no effect.
    pub fn ignore(&self, keys: &[&str]) {
        keys.iter().for_each(|key| drop(self.get(key)));
    }

    /// Every mistake, once all that is here has been read.
    pub fn into_mistakes(self) -> Vec<Mistake> {
        // A misspelt key comes first, since it may be the cause of the others.
        let others = self.findings.mistakes.take();
        self.refuse_unknown_keys();
        [self.findings.mistakes.take(), others].concat()
    }

    /// A misspelt key must not mean the default.
    fn refuse_unknown_keys(&self) {
        let asked = self.findings.asked.borrow_mut().remove(&std::ptr::from_ref(self.value));
        let Some(known) = asked else {
            let items = if self.value.is_array() { self.items() } else { Vec::new() };
            return items.iter().for_each(Self::refuse_unknown_keys);
        };
        for (key, member) in self.members() {
            let likeness = |name: &&String| strsim::jaro_winkler(&name.to_lowercase(), &key.to_lowercase());
            let nearest = || known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
            if known.contains(key) {
                member.refuse_unknown_keys();
            } else if let Some(name) = nearest().filter(|name| likeness(name) > 0.85) {
                member.mistake(format!("is not a setting; did you mean `{name}`?"));
            } else {
                member.mistake(format!("is not a setting; use one of {}", text::listed(&known)));
            }
        }
    }

    pub fn items(&self) -> Vec<Self> {
        let items = self.expect("a list", Value::as_array).into_iter().flatten().enumerate();
        items.map(|(i, value)| Self { value, path: format!("{}[{i}]", self.path), ..*self }).collect()
    }

    pub fn flag(&self) -> Option<bool> {
        self.expect("true or false", Value::as_bool)
    }

    /// A string, trimmed. A blank one counts as absent.
    pub fn text(&self) -> Option<String> {
        let text = self.expect("a string", Value::as_str)?.trim();
        (!text.is_empty()).then(|| text.to_owned())
    }

    /// A string that can go on a command line as the value of a flag.
    pub fn safe_argument(&self) -> Option<String> {
        let value = self.text()?;
        if !text::is_safe_argument(&value) {
            self.mistake("must be one short line that does not start with `-`");
        }
        Some(value)
    }

    /// A string as it stands, or a number as it is written.
    pub fn raw_string(&self) -> Option<String> {
        self.expect("a string", |value| match value {
            Value::String(text) if !text.contains('\0') => Some(text.clone()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        })
    }

    pub fn strings(&self) -> Vec<String> {
        self.items().iter().filter_map(|item| item.required().raw_string()).collect()
    }

    /// A list of strings that may be absent, but not empty.
    pub fn non_empty_strings(&self) -> Vec<String> {
        if self.value.as_array().is_some_and(Vec::is_empty) {
            self.mistake("must not be empty");
        }
        self.strings()
    }

    pub fn parsed<T: FromStr<Err: Display>>(&self) -> Option<T> {
        self.expect("a string", Value::as_str)?.parse().map_err(|error| self.mistake(error)).ok()
    }

    pub fn number(&self, range: RangeInclusive<f64>) -> Option<f64> {
        let what = format!("a number from {} to {}", range.start(), range.end());
        self.expect(&what, |value| value.as_f64().filter(|number| range.contains(number)))
    }

    pub fn count(&self, range: RangeInclusive<usize>) -> Option<usize> {
        let what = format!("a whole number from {} to {}", range.start(), range.end());
        self.expect(&what, |value| {
            // JSON has one kind of number, so `2.0` is whole too.
            let whole = value.as_f64().filter(|number| *number >= 0.0 && number.fract() == 0.0)?;
            Some(whole as usize).filter(|count| range.contains(count))
        })
    }

    /// One of the named values, in any letter case.
    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Option<T> {
        let what = format!("one of {}", text::listed(choices.iter().map(|(name, _)| name)));
        self.expect(&what, |value| {
            let given = value.as_str()?.trim();
            choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(given)).map(|(_, choice)| *choice)
        })
    }

    fn expect<T>(&self, what: &str, read: impl FnOnce(&'a Value) -> Option<T>) -> Option<T> {
        let found = read(self.value);
        if found.is_none() && self.is_set() {
            self.mistake(format!("must be {what}, not {}", text::clip(&self.value.to_string(), 60)));
        }
        found
    }
}
