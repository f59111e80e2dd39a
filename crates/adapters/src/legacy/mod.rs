//! Reads the files of the two plugins that Laneway replaces, `dsh-external-workers` and
//! `dsh-ladder-superagents`, and says what they come to in Laneway's config and store. It never writes to them.

mod api;
mod jobs;
mod ladder;
mod lanes;
mod read;
mod search;
mod sessions;
mod settings;
mod tiers;
mod workers;

use std::{collections::BTreeMap, fmt::Display, path::Path};

use laneway_core::{
    Result,
    model::{Lane, Vars},
    records::archive::{LegacyData, LegacyRecord},
};
use serde::Serialize;

pub use self::search::{InstalledPlugin, OldFiles, installed};
use self::settings::ImportedSettings;
use crate::{
    config::{ConfigDraft, ConfigFile},
    home::Home,
};

/// What the person who imports has said, and what is known of their home.
pub struct ImportOptions<'a> {
    /// The home to import into.
    pub home: &'a Home,
    /// The person's environment.
    pub env: &'a Vars,
    /// Whether settings that let a worker do anything are carried over.
    pub keep_full_access: bool,
    /// The default lanes that have jobs. Each is written out if an imported lane would take its place.
    pub lanes_in_use: Vec<Lane>,
}

/// All that an import would do.
pub struct ImportPlan<'a> {
    /// What the import would do, for people.
    pub report: ImportSummary,
    /// What goes into the store, each after the records that it names.
    pub records: Vec<LegacyRecord>,
    options: ImportOptions<'a>,
    draft: ConfigDraft<'a>,
    imported: ImportedSettings,
}

/// What was found.
#[derive(Debug, Default, Serialize)]
pub struct ImportSummary {
    /// The files that were read.
    pub files: Vec<String>,
    /// What the config gains.
    pub settings: Vec<String>,
    /// How many records of each kind there are.
    pub records: BTreeMap<&'static str, usize>,
    /// What was left out or changed on purpose.
    pub notes: Vec<String>,
    /// What could not be used.
    pub problems: Vec<String>,
}

impl<'a> ImportPlan<'a> {
    /// Reads `sources`. Only a mistake in Laneway's own config is an error.
    pub fn new(sources: &OldFiles, config: &'a ConfigFile, options: ImportOptions<'a>) -> Result<Self> {
        let (draft, imported) = (ConfigDraft::of(config)?, ImportedSettings::open(options.home)?);
        let mut plan = Self { report: Default::default(), records: Vec::new(), options, draft, imported };
        for file in &sources.untrusted {
            let advice = "if it is yours, copy it to a folder of its own";
            plan.note(file, format!("is in a workspace, so it was not read; {advice}"));
        }
        plan.read_workers_plugin(sources);
        plan.read_ladder(sources);
        Ok(plan)
    }

    /// Saves the config.
    pub fn save_settings(&self) -> Result<()> {
        self.draft.save()?;
        self.imported.save()
    }

    fn add_record(&mut self, legacy_id: &[&str], record: LegacyData) {
        let kind = match record {
            LegacyData::Job { .. } => "jobs",
            LegacyData::Thread { .. } => "threads",
            LegacyData::History { .. } => "histories",
            LegacyData::Mark { .. } => "marks",
            LegacyData::Probe { .. } => "probes",
            LegacyData::OptIn { .. } => "sessions",
            LegacyData::Report(_) => "reports",
            LegacyData::Run { .. } => "runs",
        };
        *self.report.records.entry(kind).or_default() += 1;
        self.records.push(LegacyRecord { legacy_id: LegacyRecord::legacy_id(legacy_id), record });
    }

    fn note(&mut self, file: &Path, text: impl Display) {
        self.report.notes.push(format!("{}: {text}", file.display()));
    }

    fn problem(&mut self, file: &Path, text: impl Display) {
        self.report.problems.push(format!("{}: {text}", file.display()));
    }
}

/// Whether the home's user has imported, or has declined to.
pub fn is_imported_or_declined(home: &Home) -> bool {
    ImportedSettings::path(home).exists()
}

/// Notes that the home's user has declined to import.
pub fn decline(home: &Home) -> Result<()> {
    ImportedSettings::open(home)?.save()
}
