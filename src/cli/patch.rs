//! A patch for a person: in colour, or as the lines that it adds to and takes from each file.

use console::{Style, measure_text_width};
use serde::Serialize;

use super::{render::counted, styled::Line};

/// The longest bar of `+` and `-`.
const BAR: usize = 30;

/// What a patch does to one file.
#[derive(Debug, Default, PartialEq, Serialize)]
pub(super) struct FileStat {
    path: String,
    insertions: usize,
    deletions: usize,
    binary: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum LineKind {
    Header,
    HunkStart,
    Added,
    Removed,
    Context,
}

/// The lines of `patch`, in git's colours.
pub(super) fn coloured(patch: &str) -> Vec<Line> {
    let style = |kind| match kind {
        LineKind::Header => Style::new().bold(),
        LineKind::HunkStart => Style::new().cyan(),
        LineKind::Added => Style::new().green(),
        LineKind::Removed => Style::new().red(),
        LineKind::Context => Style::new(),
    };
    classified(patch).map(|(kind, line)| Line::new(&style(kind), line)).collect()
}

pub(super) fn stats(patch: &str) -> Vec<FileStat> {
    let mut files = Vec::<FileStat>::new();
    for (kind, line) in classified(patch) {
        if let Some(paths) = line.strip_prefix("diff --git ") {
            // Unless the file is renamed, its path is there twice.
            let second = paths.get(paths.len() / 2 + 1..).unwrap_or(paths);
            files.push(FileStat { path: second.replacen("b/", "", 1), ..FileStat::default() });
        }
        let Some(file) = files.last_mut() else { continue };
        match kind {
            LineKind::Added => file.insertions += 1,
            LineKind::Removed => file.deletions += 1,
            LineKind::Header if let Some(old) = line.strip_prefix("rename from ") => file.path = old.into(),
            LineKind::Header if let Some(new) = line.strip_prefix("rename to ") => {
                file.path += &format!(" => {new}")
            }
            LineKind::Header => {
                file.binary |= line == "GIT binary patch" || line.starts_with("Binary files ")
            }
            LineKind::HunkStart | LineKind::Context => {}
        }
    }
    files
}

/// A line for each file and one of totals, as `git diff --stat` has them.
pub(super) fn stat_lines(files: &[FileStat], width: usize) -> Vec<Line> {
    let (plain, total) = (Style::new(), |file: &FileStat| file.insertions + file.deletions);
    let most = files.iter().map(total).max().unwrap_or_default();
    let path_width = files.iter().map(|file| measure_text_width(&file.path)).max().unwrap_or_default();
    let path_width = path_width.min(width.saturating_sub(20));
    let digits = most.to_string().len();
    let bar = width.saturating_sub(path_width + digits + 7).clamp(1, BAR);
    let scaled = |count: usize| if most <= bar { count } else { (count * bar).div_ceil(most) };
    let line = |file: &FileStat| {
        let gap = " ".repeat(path_width.saturating_sub(measure_text_width(&file.path)));
        let line = Line::new(&plain, &format!(" {}{gap} | ", file.path));
        match total(file) {
            _ if file.binary => line.and(&plain, "Bin"),
            0 => line.and(&plain, &format!("{:>digits$}", 0)),
            count => line
                .and(&plain, &format!("{count:>digits$} "))
                .and(&Style::new().green(), &"+".repeat(scaled(file.insertions)))
                .and(&Style::new().red(), &"-".repeat(scaled(file.deletions))),
        }
    };
    let sum = |count: fn(&FileStat) -> usize, noun| counted(files.iter().map(count).sum(), noun);
    let (insertions, deletions) = (sum(|it| it.insertions, "insertion"), sum(|it| it.deletions, "deletion"));
    let totals = format!(" {} changed, {insertions}(+), {deletions}(-)", counted(files.len(), "file"));
    files.iter().map(line).chain([Line::new(&plain, &totals)]).collect()
}

/// Inside a hunk, a line that starts with `+++` or `---` is a change and not a header.
fn classified(patch: &str) -> impl Iterator<Item = (LineKind, &str)> {
    let mut is_in_hunk = false;
    patch.lines().map(move |line| {
        is_in_hunk = line.starts_with("@@") || (is_in_hunk && !line.starts_with("diff --git "));
        let kind = match line.as_bytes().first() {
            _ if !is_in_hunk => LineKind::Header,
            Some(b'@') => LineKind::HunkStart,
            Some(b'+') => LineKind::Added,
            Some(b'-') => LineKind::Removed,
            _ => LineKind::Context,
        };
        (kind, line)
    })
}
