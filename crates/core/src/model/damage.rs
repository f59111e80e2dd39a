//! What is wrong with a store, and what was done about it.

use std::{fmt, path::PathBuf};

use serde::{Deserialize, Serialize};

use crate::{JobId, Timestamp, base::text::listed_up_to};

/// How many ids or records a message names.
const SHOWN: usize = 20;

/// What is known to be wrong with a store. As text, it has a line for each finding.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Damage {
    /// The repairs whose damaged files are still kept.
    pub repairs: Vec<Repair>,
    /// The records that could not be read since the store was opened.
    pub records: Vec<DamagedRecord>,
}

/// A store's files were damaged, and have been made anew.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repair {
    /// When the store was repaired.
    pub at: Timestamp,
    /// What was wrong.
    pub cause: String,
    /// The directory that holds the damaged files.
    pub kept: PathBuf,
    /// What the repair could not bring back. `None` means that it brought back every record.
    pub losses: Option<Losses>,
}

/// What a repair found to be missing. Any other record may lack its last change.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Losses {
    /// The newest job of which there is a trace. Any that came after it are missing.
    pub newest: Option<JobId>,
    /// The jobs up to that one that are missing.
    pub missing: Vec<JobId>,
    /// The jobs that lack a text.
    pub incomplete: Vec<JobId>,
    /// The jobs that were found unfinished. They are stopped, since they may have run.
    pub stopped: Vec<JobId>,
}

/// A record that cannot be read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DamagedRecord {
    /// The record's key in the store.
    pub key: String,
    /// The job that the record belongs to, if to one.
    pub job: Option<JobId>,
    /// What is wrong with it.
    pub reason: String,
}

impl Damage {
    /// Whether nothing is known to be wrong.
    pub fn is_empty(&self) -> bool {
        self.repairs.is_empty() && self.records.is_empty()
    }

    /// Whether a record is, or may be, missing.
    pub fn has_losses(&self) -> bool {
        !self.records.is_empty() || self.repairs.iter().any(|repair| repair.losses.is_some())
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.repairs.iter().try_for_each(|repair| writeln!(f, "{repair}"))?;
        for DamagedRecord { key, job, reason } in self.records.iter().take(SHOWN) {
            let of_job = job.map(|job| format!(" of {job}")).unwrap_or_default();
            writeln!(f, "the record `{key}`{of_job} is damaged, and was left out: {reason}")?;
        }
        match self.records.len().saturating_sub(SHOWN) {
            0 => Ok(()),
            more => writeln!(f, "{more} more records are damaged; `laneway doctor --json` names them"),
        }
    }
}

impl fmt::Display for Repair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the store was found damaged at {} ({}). ", self.at, self.cause)?;
        match &self.losses {
            None => write!(f, "Every record was brought back. ")?,
            Some(losses) => write!(f, "{losses} ")?,
        }
        write!(f, "The damaged files are in {}; move or delete that to end this message", self.kept.display())
    }
}

impl fmt::Display for Losses {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(newest) = self.newest else { return write!(f, "No job could be brought back.") };
        write!(
            f,
            "What was intact has been brought back, but last changes and any job after {newest} may be missing."
        )?;
        let lists = [
            ("Missing", &self.missing),
            ("Lacking a text", &self.incomplete),
            ("Stopped, since they may have run", &self.stopped),
        ];
        for (name, jobs) in lists.into_iter().filter(|(_, jobs)| !jobs.is_empty()) {
            let advice = if jobs.len() > SHOWN { " (see `laneway doctor --json`)" } else { "" };
            write!(f, " {name}: {}{advice}.", listed_up_to(SHOWN, jobs))?;
        }
        Ok(())
    }
}
