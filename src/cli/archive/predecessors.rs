//! `laneway import` without a file: brings in the data of the plugins that Laneway replaces.

use std::{path::PathBuf, process::ExitCode};

use laneway_adapters::{
    config::ConfigFile,
    legacy::{self, ImportOptions, ImportPlan, ImportSummary, InstalledPlugin, OldFiles},
};
use laneway_core::{
    Error, JobId,
    api::{Import, ListJobs},
    base::text,
    model::Lane,
    ports::ConfigSource,
    records::archive::{Imported, LegacyRecord},
    view::Filter,
};
use serde::Serialize;
use serde_json::json;

use super::{Cli, CommandResult, IMPORT_BYTES};

#[derive(clap::Args)]
#[group(id = "predecessors", multiple = true, conflicts_with = "file")]
pub(super) struct Options {
    /// Search this folder instead of DSH's home and workspaces
    #[arg(long, value_name = "DIR")]
    from: Option<PathBuf>,
    /// Show the plan, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Carry over bypassPermissions, and other settings that let a worker do anything
    #[arg(long)]
    keep_full_access: bool,
    /// For the plugin: say what there is to import, without reading it
    #[arg(long, hide = true)]
    detect: bool,
    /// For the plugin: the offer is not to be made again
    #[arg(long, hide = true)]
    decline: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Summary {
    dry_run: bool,
    #[serde(flatten)]
    report: ImportSummary,
    #[serde(flatten)]
    stored: Option<StoredCounts>,
    installed: Vec<InstalledPlugin>,
}

#[derive(Default, Serialize)]
struct StoredCounts {
    added: usize,
    skipped: usize,
    renumbered: Vec<(JobId, JobId)>,
}

impl Cli {
    pub(super) async fn import_predecessors(mut self, options: Options) -> CommandResult {
        let (home, env) = (self.daemon.home.clone(), self.daemon.env.clone());
        let sources = match &options.from {
            Some(folder) => OldFiles::within(folder, &env)?,
            None => OldFiles::usual(&env, &std::env::current_dir().unwrap_or_default()),
        };
        let installed = legacy::installed(&env);
        if options.decline {
            legacy::decline(&home)?;
        }
        if options.detect || options.decline {
            let places = if legacy::is_imported_or_declined(&home) { Vec::new() } else { sources.places() };
            let places: Vec<_> = places.iter().map(|place| place.to_string_lossy()).collect();
            self.out.line(&json!({ "places": places, "installed": installed }).to_string())?;
            return Ok(ExitCode::SUCCESS);
        }

        let config = ConfigFile::new(home.config(), Vec::new());
        let lanes_in_use = self.undeclared_lanes_in_use(&config).await?;
        let Options { keep_full_access, .. } = options;
        let import_options = ImportOptions { home: &home, env: &env, keep_full_access, lanes_in_use };
        let mut plan = ImportPlan::new(&sources, &config, import_options)?;
        let mut stored = None;
        if !options.dry_run && !plan.report.files.is_empty() {
            // The marks come first, or a tier that has one could be routed to in between.
            stored = Some(self.store(std::mem::take(&mut plan.records), &mut plan.report).await?);
            plan.save_settings()?;
        }
        let summary = Summary { dry_run: options.dry_run, report: plan.report, stored, installed };
        self.print(&summary, describe, summary.report.problems.is_empty())
    }

    async fn undeclared_lanes_in_use(&mut self, config: &ConfigFile) -> CommandResult<Vec<Lane>> {
        let (config, mut lanes) = (config.load().map_err(Error::from)?, Vec::new());
        for lane in &config.lanes[config.declared_lanes().len()..] {
            let filter = Filter { lane: Some(lane.id.clone()), limit: 1, ..Filter::default() };
            if !self.daemon.call(ListJobs(filter)).await?.is_empty() {
                lanes.push(lane.clone());
            }
        }
        Ok(lanes)
    }

    async fn store(
        &mut self,
        records: Vec<LegacyRecord>,
        report: &mut ImportSummary,
    ) -> CommandResult<StoredCounts> {
        let (mut stored, mut rest) = (StoredCounts::default(), records.into_iter().peekable());
        while rest.peek().is_some() {
            let (mut lines, mut bytes) = (Vec::new(), 0);
            while let Some(legacy_record) = rest.next_if(|_| bytes < IMPORT_BYTES) {
                match legacy_record.into_line() {
                    Ok(line) => bytes += lines.push_mut(line).len(),
                    Err(error) => report.problems.push(error.to_string()),
                }
            }
            for outcome in self.daemon.call(Import { lines }).await? {
                match outcome {
                    Imported::Added => stored.added += 1,
                    Imported::Renumbered { from, to } => {
                        stored.added += 1;
                        stored.renumbered.push((from, to));
                    }
                    Imported::Known => stored.skipped += 1,
                    Imported::Refused(reason) => report.problems.push(reason),
                    Imported::Blank | Imported::End => {}
                }
            }
        }
        Ok(stored)
    }
}

fn describe(Summary { dry_run, report, stored, installed }: &Summary) -> String {
    let mut parts = Vec::new();
    let mut section = |title: &str, items: Vec<String>| {
        if !items.is_empty() {
            parts.push(format!("{title}:\n  {}", items.join("\n  ")));
        }
    };
    let counts = report.records.iter().map(|(kind, count)| format!("{kind}: {count}"));
    let moves =
        stored.iter().flat_map(|stored| &stored.renumbered).map(|(from, to)| format!("{from} is now {to}"));
    let removals =
        installed.iter().map(|it| format!("dsh plugin --profile {} remove {}", it.profile, it.plugin));
    section("Read", report.files.clone());
    let gained = if *dry_run { "The config would gain" } else { "The config has gained" };
    section(gained, four_per_line(&report.settings));
    section("Records", four_per_line(&counts.collect::<Vec<_>>()));
    section("Jobs whose ids were taken", four_per_line(&moves.collect::<Vec<_>>()));
    section("Notes", report.notes.clone());
    section("Could not be used", report.problems.clone());
    section("Still installed; remove after the import, and restart DSH", removals.collect());
    parts.push(match stored {
        Some(StoredCounts { added, skipped, .. }) => {
            format!("Added {added} records; {skipped} were there already.")
        }
        None if report.files.is_empty() => {
            "Found nothing to import. If it is elsewhere, name its folder with --from.".into()
        }
        None => "Nothing was changed. Run it again without --dry-run to import.".into(),
    });
    parts.join("\n\n")
}

fn four_per_line(items: &[String]) -> Vec<String> {
    items.chunks(4).map(text::listed).collect()
}
