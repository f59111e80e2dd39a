//! The commands that work on the whole store.

mod predecessors;

use std::{
    fs::File,
    io::{self, BufRead, BufReader, BufWriter, Read, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use laneway_core::{Error, api, base::limits, records::archive::Imported};
use serde::Serialize;

use super::{Cli, CommandResult, exit_code, output};

/// About how much is imported in one commit.
const IMPORT_BYTES: usize = 1 << 20;
/// Past this many, refused lines are only counted.
const SHOWN_REFUSALS: usize = 20;

#[derive(clap::Args)]
pub(super) struct Import {
    /// An export, or - for stdin [default: the files of dsh-external-workers and dsh-ladder-superagents]
    file: Option<PathBuf>,
    #[command(flatten)]
    predecessors: predecessors::Options,
}

#[derive(Default, Serialize)]
struct ImportReport {
    added: usize,
    skipped: usize,
    refused: usize,
}

impl Cli {
    pub(super) async fn export(mut self, file: Option<PathBuf>) -> CommandResult {
        let Some(path) = file.filter(|path| path != Path::new("-")) else {
            self.write_export(io::stdout().lock()).await?;
            return Ok(self.warn_of_omissions().await);
        };
        // An earlier export stays whole until this one is, and this one is as private as the store.
        let directory =
            path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let draft = tempfile::NamedTempFile::new_in(directory).map_err(Error::io("write", &path))?;
        let records = self.write_export(draft.as_file()).await?;
        draft.as_file().sync_all()?;
        draft.persist(&path).map_err(Error::io("write", &path))?;
        let report = serde_json::json!({ "records": records });
        self.out.result(&report, |_| format!("Wrote {records} records to {}.", path.display()))?;
        Ok(self.warn_of_omissions().await)
    }

    /// Names the records that an export has left out. Whoever relies on it as a backup has to notice those.
    async fn warn_of_omissions(&mut self) -> ExitCode {
        exit_code(self.daemon.tell_of_damage().await.records.is_empty())
    }

    /// Says how many records there were.
    async fn write_export(&mut self, target: impl Write) -> CommandResult<usize> {
        let (mut target, mut after, mut lines) = (BufWriter::new(target), None, 0);
        loop {
            let page = self.daemon.call(api::Export { after }).await?;
            page.lines.iter().try_for_each(|line| writeln!(target, "{}", output::printable_json(line)))?;
            (lines, after) = (lines + page.lines.len(), page.next);
            if after.is_none() {
                target.flush()?;
                return Ok(lines.saturating_sub(2));
            }
        }
    }

    pub(super) async fn import(mut self, args: Import) -> CommandResult {
        let Some(path) = &args.file else { return self.import_predecessors(args.predecessors).await };
        let unreadable = |error: io::Error| Error::Path {
            path: path.clone(),
            role: "an export",
            reason: error.to_string(),
        };
        let mut source: Box<dyn BufRead> = match path.to_str() {
            Some("-") => Box::new(io::stdin().lock()),
            _ => Box::new(BufReader::new(File::open(path).map_err(unreadable)?)),
        };
        let (mut report, mut number, mut is_whole) = (ImportReport::default(), 0, false);
        loop {
            let lines = read_lines(&mut source).map_err(unreadable)?;
            if lines.is_empty() {
                break;
            }
            for outcome in self.daemon.call(api::Import { lines }).await? {
                number += 1;
                match outcome {
                    Imported::Added | Imported::Renumbered { .. } => report.added += 1,
                    Imported::Known => report.skipped += 1,
                    Imported::Blank => {}
                    Imported::End => is_whole = true,
                    Imported::Refused(reason) => {
                        report.refused += 1;
                        if report.refused <= SHOWN_REFUSALS {
                            self.out.eprint(&format!("line {number}: {reason}"));
                        }
                    }
                }
            }
        }
        self.out.result(&report, |ImportReport { added, skipped, refused }| {
            format!("Added {added} records; {skipped} were there already, and {refused} lines were refused.")
        })?;
        if !is_whole {
            self.out.eprint("This is not a whole export: its last line is missing. Export it again.");
        }
        Ok(exit_code(is_whole && report.refused == 0))
    }
}

/// The next lines, or none at the end.
fn read_lines(source: &mut impl BufRead) -> io::Result<Vec<String>> {
    let longest = limits::FRAME_BYTES / 2;
    let (mut lines, mut bytes) = (Vec::new(), 0);
    while bytes < IMPORT_BYTES {
        let mut line = String::new();
        match source.by_ref().take(longest as u64).read_line(&mut line)? {
            0 => break,
            length if length == longest => {
                return Err(io::Error::other(format!("a line is over {} MiB", longest >> 20)));
            }
            length => bytes += length,
        }
        lines.push(line);
    }
    Ok(lines)
}
