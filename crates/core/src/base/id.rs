//! Names and numbers that identify things. Each is checked once, when it is made.

use std::{ops::RangeInclusive, str::FromStr};

use derive_more::{Display, Into};
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use sha2::{Digest, Sha256};

/// A job's number, written `ext-N`. Later jobs have higher numbers.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Display, SerializeDisplay, DeserializeFromStr,
)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(type = "string"))]
#[display("ext-{_0}")]
pub struct JobId(pub u64);

/// One try at a job. Results and timers carry it, so that a late one is recognised.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display)]
#[display("{job}.{number}")]
pub struct AttemptId {
    /// The job that is tried.
    pub job: JobId,
    /// Counted from 1.
    pub number: u32,
}

/// A lane, with what sort it is.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LaneAddress {
    /// A lane of the config.
    Configured(LaneId),
    /// A lane that was made for a routed job and its follow-ups, such as a child's.
    Routed(LaneId),
    /// A queue beside a configured lane's own, for the jobs of one worktree or for one review.
    Side(LaneId),
}

/// Text that is not a valid id.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{text}` is not a {what}; {rule}")]
pub struct BadId {
    text: String,
    what: &'static str,
    rule: &'static str,
}

impl BadId {
    fn new(text: &str, what: &'static str, rule: &'static str) -> Self {
        Self { text: crate::base::text::clip(text, 80).into_owned(), what, rule }
    }
}

impl FromStr for JobId {
    type Err = BadId;

    fn from_str(text: &str) -> Result<Self, BadId> {
        let lower = text.trim().to_ascii_lowercase();
        // Numbers stay within what JSON readers hold exactly.
        let number = lower.strip_prefix("ext-").unwrap_or(&lower).parse().ok().filter(|n| *n < 1 << 53);
        number.map(Self).ok_or_else(|| BadId::new(text, "job id", "ids look like `ext-12`"))
    }
}

macro_rules! name {
    ($(#[$doc:meta])* $name:ident, $what:literal, $rule:literal, $parse:expr) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Display, Into, Serialize, DeserializeFromStr)]
        #[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
        pub struct $name(String);

        impl $name {
            /// The name, in lower case.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = BadId;

            fn from_str(text: &str) -> Result<Self, BadId> {
                let parse: fn(&str) -> Option<String> = $parse;
                parse(text.trim()).map(Self).ok_or_else(|| BadId::new(text, $what, $rule))
            }
        }
    };
}

name!(
    /// A lane's name. It is safe as a file name.
    LaneId,
    "lane id",
    "use 1 to 32 letters, digits, `-` or `_`, starting with a letter or digit",
    |name| parse_name(name, 1..=32, u8::is_ascii_alphanumeric)
);

name!(
    /// A product's name, such as `claude` or `gpt`, or `gpt@buildbox` for one on another machine. It is safe as a file name.
    ProductId,
    "product id",
    "use 2 to 24 letters, digits, `-` or `_`, starting with a letter",
    |text| {
        let (name, machine) = text.split_at(text.find('@').unwrap_or(text.len()));
        let name = parse_name(name, 2..=24, u8::is_ascii_alphabetic)?;
        (machine.is_empty() || is_safe_host(&machine[1..])).then(|| name + machine)
    }
);

fn parse_name(name: &str, length: RangeInclusive<usize>, may_start: fn(&u8) -> bool) -> Option<String> {
    let is_plain = name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b));
    (is_plain && length.contains(&name.len()) && name.as_bytes().first().is_some_and(may_start))
        .then(|| name.to_ascii_lowercase())
}

/// Whether `ssh` can be given `name` as a destination, and could take it for nothing else.
pub fn is_safe_host(name: &str) -> bool {
    name.len() <= 100
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.@".contains(&b))
}

impl LaneId {
    /// Starts the id of every child, and of no lane in a config.
    pub const CHILD_PREFIX: &str = "child-";
    /// The name under which all routed jobs are counted, and have their directories.
    pub const ALL_CHILDREN: &str = "children";

    /// Starts the name of every side queue.
    pub(crate) const SIDE_PREFIX: &str = "side-";

    /// The side queue that the submission with this fingerprint opens. Its keeper has that name too.
    pub(crate) fn side(request: &str) -> Self {
        Self(format!("{}{}", Self::SIDE_PREFIX, crate::base::text::head(request, 12)))
    }

    /// The lane under which all routed jobs are counted.
    pub(crate) fn all_children() -> Self {
        Self(Self::ALL_CHILDREN.into())
    }

    /// Whether the name is kept for the lanes that Laneway makes, so that a config cannot use it.
    pub fn is_reserved(&self) -> bool {
        self.0.starts_with(Self::CHILD_PREFIX) || self.0 == Self::ALL_CHILDREN
    }

    /// The child that the submission with this fingerprint spawns.
    #[doc(hidden)]
    pub fn child(request: &str) -> Self {
        Self(format!("{}{}", Self::CHILD_PREFIX, crate::base::text::head(request, 12)))
    }
}

impl ProductId {
    pub(crate) fn built_in(name: &'static str) -> Self {
        Self(name.to_owned())
    }

    /// The lane that is named after this product.
    pub fn lane(&self) -> LaneId {
        LaneId(self.local().0)
    }

    /// The other machine that the product runs on, as `ssh` knows it.
    pub fn machine(&self) -> Option<&str> {
        self.0.split_once('@').map(|(_, machine)| machine)
    }

    /// The product `name`, on the machine that this one runs on.
    pub(crate) fn renamed(&self, name: &Self) -> Self {
        self.machine().map_or_else(|| name.clone(), |machine| Self(format!("{name}@{machine}")))
    }

    /// The product's name on the machine that it runs on.
    #[must_use]
    pub fn local(&self) -> Self {
        Self(self.0.split('@').next().unwrap_or_default().to_owned())
    }
}

/// A stable 32-digit name for a sequence of values.
pub fn fingerprint<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_be_bytes());
        hasher.update(part);
    }
    let number =
        hasher.finalize().iter().take(16).fold(0u128, |number, byte| number << 8 | u128::from(*byte));
    format!("{number:032x}")
}

impl LaneAddress {
    pub(crate) fn new(lane: &LaneId, is_routed: bool, side_queue: Option<&LaneId>) -> Self {
        match side_queue {
            _ if is_routed => Self::Routed(lane.clone()),
            Some(queue) => Self::Side(queue.clone()),
            None => Self::Configured(lane.clone()),
        }
    }

    /// Whether the lane was made for a routed job.
    pub fn is_routed(&self) -> bool {
        matches!(self, Self::Routed(_))
    }

    /// The name of the queue, and of its keeper.
    pub fn id(&self) -> &LaneId {
        let (Self::Configured(id) | Self::Routed(id) | Self::Side(id)) = self;
        id
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_read_as_people_type_them() {
        assert_eq!(" EXT-12 ".parse(), Ok(JobId(12)));
        assert_eq!("12".parse(), Ok(JobId(12)));
        assert_eq!(" Review ".parse::<LaneId>().unwrap().as_str(), "review");
    }

    #[test]
    fn a_name_cannot_be_a_path() {
        for name in ["", "..", "a/b", "a\\b", "-a", "a b", &"a".repeat(33)] {
            assert!(name.parse::<LaneId>().is_err(), "{name}");
        }
    }

    #[test]
    fn a_fingerprint_sees_where_parts_end() {
        assert_ne!(fingerprint(["ab", "c"]), fingerprint(["a", "bc"]));
    }
}
