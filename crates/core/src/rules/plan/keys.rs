//! The keys of a plan's options, and the words that were probably meant to be one.

use strum::{Display, IntoStaticStr, VariantArray};

use crate::base::text::{clip, listed};

/// An option of `laneway run`, under its name there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Display, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[expect(missing_docs, reason = "`Task` describes them")]
pub enum Key {
    After,
    Lane,
    Review,
    Onto,
    Check,
    NoCheck,
    Protect,
    Repairs,
    Budget,
    Until,
    Timeout,
    Worktree,
    Cwd,
    NewSession,
    File,
    Log,
    Image,
    Accept,
    Reference,
    From,
    Model,
    Effort,
    Speed,
    Difficulty,
    Route,
    Needs,
    Authority,
    AllowNet,
    AllowRead,
    AllowWrite,
}

pub(super) const ALL: &[Key] = Key::VARIANTS;

/// What other tools, and Laneway's own JSON, call some of the options.
const OTHER_NAMES: [(&str, Key); 10] = [
    ("depends", Key::After),
    ("dependson", Key::After),
    ("dependencies", Key::After),
    ("deps", Key::After),
    ("requires", Key::After),
    ("branch", Key::Onto),
    ("reviewer", Key::Review),
    ("worker", Key::Lane),
    ("dir", Key::Cwd),
    ("deadline", Key::Until),
];

impl Key {
    /// The key that `word` spells, in any letter case and with or without `-` or `_`.
    pub(super) fn named(word: &str) -> Option<Self> {
        let word = bare(word);
        ALL.iter().copied().find(|key| key.letters().eq(word.chars()))
    }

    /// The key that `word` is a slip of the pen for, or another name of.
    pub(super) fn resembling(word: &str) -> Option<Self> {
        let word = bare(&word.replace(['*', '`'], ""));
        let distance = |key: &Self| strsim::osa_distance(&word, &key.letters().collect::<String>());
        let nearest = ALL.iter().copied().min_by_key(distance);
        let other = OTHER_NAMES.iter().find(|(name, _)| *name == word).map(|(_, key)| *key);
        other.or(nearest.filter(|key| distance(key) <= if key.letters().count() < 8 { 1 } else { 2 }))
    }

    /// Whether the option can have several values.
    pub(super) fn repeats(self) -> bool {
        use Key::*;
        matches!(self, After | Check | Protect | Budget | File | Log | Image | Accept | Reference | From)
            || matches!(self, Needs | AllowNet | AllowRead | AllowWrite)
    }

    /// Whether the option's value is a command or prose, in which `#` may be meant.
    pub(super) fn takes_free_text(self) -> bool {
        matches!(self, Self::Check | Self::Accept | Self::Reference)
    }

    fn letters(self) -> impl Iterator<Item = char> {
        <&str>::from(self).chars().filter(|c| *c != '-')
    }
}

/// What to say of `word`, which stands where a key does and is none.
pub(super) fn unknown(word: &str) -> String {
    if let Some(key) = Key::named(word) {
        return format!("write `{key}:`, with a colon");
    }
    let advice = match Key::resembling(word) {
        Some(key) => format!("write `{key}:`"),
        None if matches!(bare(word).as_str(), "detach" | "dryrun" | "json") => {
            "give it on the command line".to_owned()
        }
        None => format!("the keys are {}", listed(ALL)),
    };
    format!("`{}` is not a key; {advice}", clip(word.trim(), 80))
}

fn bare(word: &str) -> String {
    word.replace(|c: char| c.is_whitespace() || matches!(c, '-' | '_'), "").to_lowercase()
}
