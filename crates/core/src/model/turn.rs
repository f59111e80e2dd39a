//! One prompt to a worker, and how its turn ended.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::TurnOptions;
use crate::{Failure, JobId, base::text::listed};

/// One prompt, with every setting that applies to it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    /// The job that the turn belongs to.
    pub job: JobId,
    /// What to send.
    pub prompt: String,
    /// A file that holds the prompt, for a product that cannot take it on stdin.
    pub prompt_file: PathBuf,
    /// The directory to work in.
    pub cwd: PathBuf,
    /// Where deliverables go: `<lane directory>/jobs/<job>/out`.
    pub out_dir: PathBuf,
    /// The thread to continue, or `None` to start one.
    pub thread: Option<String>,
    /// Model, effort and speed.
    pub tuning: ModelOptions,
    /// What the task asks of its worker besides.
    #[serde(flatten)]
    pub options: TurnOptions,
    /// How long the turn may take. The keeper enforces it.
    pub timeout: Option<Duration>,
    /// The thread so far, oldest first, for a product that remembers nothing itself.
    #[serde(default)]
    pub history: Vec<Exchange>,
}

/// One finished turn of a thread that Laneway keeps.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exchange {
    /// What was sent.
    pub prompt: String,
    /// What came back.
    pub answer: String,
}

/// Model, effort and speed, in the product's own words. `None` leaves the choice to the product.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct ModelOptions {
    /// A model's name or alias.
    pub model: Option<String>,
    /// A reasoning effort, such as `high`.
    pub effort: Option<String>,
    /// A service tier, such as `fast`.
    pub speed: Option<String>,
}

impl ModelOptions {
    /// These choices, with the gaps filled from `other`.
    #[must_use]
    pub fn or(&self, other: &Self) -> Self {
        let pick = |own: &Option<String>, other: &Option<String>| own.as_ref().or(other.as_ref()).cloned();
        Self {
            model: pick(&self.model, &other.model),
            effort: pick(&self.effort, &other.effort),
            speed: pick(&self.speed, &other.speed),
        }
    }

    /// The choices that are made, on one line.
    pub fn describe(&self) -> Option<String> {
        let chosen = listed(self.fields().into_iter().filter_map(|(_, value)| value.as_ref()));
        (!chosen.is_empty()).then_some(chosen)
    }

    /// Each choice under its name.
    pub fn fields(&self) -> [(&'static str, &Option<String>); 3] {
        [("model", &self.model), ("effort", &self.effort), ("speed", &self.speed)]
    }
}

/// How a turn ended.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Outcome {
    /// The final answer, or as much of one as there is. A blank one counts as a failure.
    pub answer: String,
    /// Why the turn failed, if it did.
    pub failure: Option<Failure>,
    /// How the worker's process exited, if it did.
    pub exit_code: Option<i32>,
    /// The end of the worker's stderr.
    pub stderr: String,
}

impl Outcome {
    /// A turn that ended well.
    pub fn answer(answer: impl Into<String>) -> Self {
        Self { answer: answer.into(), ..Self::default() }
    }
}

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Self {
        Self { failure: Some(failure), ..Self::default() }
    }
}

/// For a product that takes its prompt as an argument, which is too small for a packet.
pub fn read_file_prompt(file: &Path) -> String {
    format!("Your task is in the file {}. Read all of it, and do what it says.", file.display())
}
